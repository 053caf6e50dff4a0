"""A folder without label files: each image is one object, and subfolders are labels."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from waldlab.datasets import formats
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.formats.parsing import glimpse
from waldlab.datasets.images import read_headers
from waldlab.datasets.readers.folder import Folder
from waldlab.datasets.readers.names import choose_label, folded, photo_names
from waldlab.datasets.readers.repeats import group_copies
from waldlab.errors import InputError

_SCORED = (
    "has a score column, as a detector's output does; "
    "name it to use it as labels, or move it away if the images are crops"
)


def read_crops(part: Path, folder: Folder, label: str | None) -> Dataset:
    """The images below `part`, which is `folder` or lies in it."""
    paths = [path for path in folder.photos if path.is_relative_to(part)]
    _refuse_unread_labels(part, folder, paths)
    if not paths:
        raise InputError(f"{part}: holds neither labels nor images")
    if any(path.parent != part for path in paths):
        labels = {path: _label(path, part) for path in paths}
        wanted = choose_label(part, list(labels.values()), label)
        paths = [path for path in paths if folded(labels[path]) == wanted]
    headers = read_headers(paths)
    photos = [
        Photo(name, path, np.array([[0, 0, *headers[path].upright_size]], float), complete=False)
        for name, path in photo_names(paths)
    ]
    note = "no labels found, so each image is taken as a crop of one object"
    return Dataset(part.name, group_copies(photos), "crops", (note,))


def speaks_of(path: Path, photos: Sequence[Path]) -> bool:
    """Whether a text file is named after one of the photos, or holds the name of one."""
    if not formats.may_hold_labels(path):
        return False
    text = glimpse(path)
    some = photos[:: len(photos) // 50 + 1]
    return any(photo.stem == path.stem or photo.name in text for photo in some)


def _label(path: Path, part: Path) -> str:
    return part.name if path.parent == part else path.relative_to(part).parts[0]


def _refuse_unread_labels(part: Path, folder: Folder, photos: list[Path]) -> None:
    """Labels that were not understood must not pass for a lack of them."""
    below = [path for path in folder.files if path.is_relative_to(part)]
    for path in folder.top_files + below:
        if speaks_of(path, photos) and folder.read(path) is None:
            cause = _SCORED if formats.is_detector_output(path) else formats.UNKNOWN
            raise InputError(f"{path}: {cause}")
        if path.parent == part and _is_failed_export(path, folder):
            raise InputError(f"{path}: holds no labels; remove it if the images are crops")


def _is_failed_export(path: Path, folder: Folder) -> bool:
    """Whether a file is a bare header, or is blank and has a suffix that only labels have."""
    if folder.read(path) == []:
        return True
    return path.suffix.lower() in (".dat", *formats.TABLE_SUFFIXES) and not glimpse(path).strip()
