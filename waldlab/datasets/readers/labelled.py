"""A set that a labelling tool saved: which label files and photos belong to the path named."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from waldlab.datasets import formats
from waldlab.datasets.annotated import Dataset
from waldlab.datasets.formats import csv_table, opencv, yolo
from waldlab.datasets.formats.annotation import Annotation, read_photo_list
from waldlab.datasets.images import is_image
from waldlab.datasets.readers.assembly import assemble
from waldlab.datasets.readers.crops import read_crops, speaks_of
from waldlab.datasets.readers.folder import (
    LABEL_FOLDERS,
    ROLE_FOLDERS,
    Folder,
    Located,
    missing_photos,
)
from waldlab.datasets.readers.names import folded
from waldlab.errors import InputError


def read_labelled(path: Path, label: str | None) -> Dataset:
    """The set at `path`: a folder, a part of one such as images/val, or one file of it."""
    if path.is_dir():
        return _read_folder(path, label)
    if is_image(path):
        raise InputError(f"{path}: one photo is not a set; give its folder or its labels")
    if yolo.is_settings(path):
        folder = Folder(path.parent)
        dataset = _read_yolo_settings(path, folder, label)
    else:
        folder = Folder(_root(path.parent))
        dataset = _read_file(path, folder, label)
    return replace(dataset, name=folder.root.name)


def _read_folder(path: Path, label: str | None) -> Dataset:
    folder = Folder(path)
    photos = folder.photos
    annotations = _annotations(folder, folder.files)
    if not (annotations and photos) and (root := _root(path, photos)) != path:
        folder = Folder(root)
        annotations = annotations or _annotations(folder, folder.top_files)
    dataset = _read_part(path, folder, annotations, photos, label)
    return read_crops(path, folder, label) if dataset is None else dataset


def _read_yolo_settings(path: Path, folder: Folder, label: str | None) -> Dataset:
    annotations = [item for item in _annotations(folder, folder.files) if item.format == yolo.NAME]
    dataset = _read_part(path, folder, annotations, folder.photos, label)
    if dataset is None:
        raise InputError(f"{path}: no YOLO labels in its folder; give the set's folder")
    return dataset


def _read_file(path: Path, folder: Folder, label: str | None) -> Dataset:
    annotations = formats.read(path)
    if annotations is None and path.suffix.lower() in formats.TEXT_SUFFIXES:
        annotations = csv_table.read(path)
        if annotations is None:
            return _read_photo_list(path, folder, label)
    if annotations is None:
        raise InputError(f"{path}: {formats.UNKNOWN}")
    return assemble(path, folder.locate_all(_completed(annotations, folder, path)), label)


def _read_photo_list(path: Path, folder: Folder, label: str | None) -> Dataset:
    listed = read_photo_list(path)
    located, _ = folder.locate(listed)
    if not located:
        raise InputError(f"{path}: {formats.UNKNOWN}")
    photos = [photo for photo, _ in folder.locate_all(listed)]
    dataset = _read_part(path, folder, _annotations(folder, folder.files), photos, label)
    if dataset is None:
        raise InputError(f"{path}: lists photos that have no labels")
    return dataset


def _root(start: Path, photos: Sequence[Path] = ()) -> Path:
    """The folder that holds both photos and labels, when `start` has only one of them."""
    for folder in (start, start.parent):
        if folded(folder.name) in ROLE_FOLDERS:
            return folder.parent
    if photos:
        for beside in start.parent.iterdir():
            with suppress(OSError):  # the neighbours need not be ours to read
                if folded(beside.name) in LABEL_FOLDERS or speaks_of(beside, photos):
                    return start.parent
    return start


def _annotations(folder: Folder, files: list[Path]) -> list[Annotation]:
    return [annotation for path in files for annotation in folder.read(path) or []]


def _completed(annotations: list[Annotation], folder: Folder, source: Path) -> list[Annotation]:
    """With what their format keeps in other files: YOLO's class names, OpenCV's backgrounds."""
    names = {annotation.format for annotation in annotations}
    if yolo.NAME in names:
        above = sorted(folder.root.parent.glob("data.y*ml"))  # Roboflow's, seen from its train/
        return yolo.with_class_names(annotations, [source, *folder.files, *above])
    if opencv.NAME in names:
        return annotations + opencv.backgrounds_beside(annotations)
    return annotations


def _read_part(
    source: Path,
    folder: Folder,
    annotations: list[Annotation],
    photos: list[Path],
    label: str | None,
) -> Dataset | None:
    """The set of `photos`, and of any others that the label files below `source` speak of.

    None if there are no labels for any of them.
    """
    if not annotations:
        return None
    chosen, *others = sorted({item.format for item in annotations}, key=formats.NAMES.index)
    annotations = [item for item in annotations if item.format == chosen]
    located, lost = folder.locate(_completed(annotations, folder, source))

    part = source.parent if yolo.is_settings(source) else source
    if names := [item.photo_name for item in lost if item.file.is_relative_to(part)]:
        raise missing_photos(source, names, len(located))
    wanted = set(photos)
    located = [
        (path, item) for path, item in located if path in wanted or item.file.is_relative_to(part)
    ]
    if not located:
        return None

    notes = [f"read the {chosen} labels, and not the {other} ones" for other in others]
    files = sorted({item.file.name for _, item in located if item.marks and not item.sidecar})
    if len(files) > 1:
        notes.append(f"joined the labels of {', '.join(files)}")
    if chosen == yolo.NAME and (empty := _without_label_files(wanted, located)):
        notes.append(f"photos without a label file, taken as background: {len(empty)}")
        located += [(path, Annotation(yolo.NAME, source, path.name)) for path in empty]
    if unlabelled := wanted - {path for path, _ in located}:
        notes.append(f"photos left out because no labels mention them: {len(unlabelled)}")
    return assemble(source, located, label, notes)


def _without_label_files(photos: set[Path], located: Located) -> list[Path]:
    """The unlabelled photos among labelled ones. In YOLO, a photo without objects needs no file."""
    labelled = {path for path, _ in located}
    folders = {path.parent for path in labelled}
    return sorted(path for path in photos - labelled if path.parent in folders)
