"""From a path to a `Dataset`: recognising how a set is laid out, and reading it (docs/data.md).

The readers are imported on first use, so that a program that only detects does not wait for them.
"""

import os
from pathlib import Path

from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.images import image_files
from waldlab.datasets.sample import sample_backgrounds, sample_set
from waldlab.errors import InputError


def load_dataset(path: str | Path, label: str | None = None) -> Dataset:
    """The set in a folder or a label file, with the boxes of one label.

    "sample" stands for the sample set, unless there is such a path.
    """
    from waldlab.datasets.formats.parsing import reading
    from waldlab.datasets.readers.face_sets import read_face_set
    from waldlab.datasets.readers.labelled import read_labelled

    if not Path(path).exists():
        if str(path) == "sample":
            return sample_set()
        raise InputError(f"{path}: no such file or folder")
    path = _absolute(path)
    with reading(path):
        faces = read_face_set(path)
        return read_labelled(path, label) if faces is None else faces


def load_backgrounds(source: str | Path) -> Dataset:
    """Every image below a folder, or in a list such as bg.txt, as photos that show no object."""
    from waldlab.datasets.formats.annotation import read_photo_list
    from waldlab.datasets.readers.folder import Folder

    if str(source) == "sample" and not Path(source).exists():  # as in `load_dataset`
        return sample_backgrounds()
    source = _absolute(source)
    if source.is_dir():
        paths = {path.relative_to(source).as_posix(): path for path in image_files([source])}
    else:
        listed = Folder(source.parent).locate_all(read_photo_list(source))
        paths = {annotation.photo: path for path, annotation in listed}
    if not paths:
        raise InputError(f"{source}: holds no images")
    photos = tuple(Photo(name, path) for name, path in paths.items())
    return Dataset(source.name, photos, "backgrounds")


def _absolute(path: str | Path) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100, as a link keeps the name the user gave it
