"""A set's folder, and which photo in it an annotation means. Its path may be another machine's."""

import os
import re
import sys
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from waldlab.datasets import formats
from waldlab.datasets.formats.annotation import Annotation
from waldlab.datasets.images import files_below, is_image
from waldlab.datasets.readers.names import folded
from waldlab.errors import InputError

# Folders that say what kind of file they hold, and not which part of a set.
LABEL_FOLDERS = {"ann", "annotation", "annotations", "labels", "xml", "xmls"}
ROLE_FOLDERS = {*LABEL_FOLDERS, "images", "imagesets", "img", "jpegimages"}

Located = list[tuple[Path, Annotation]]  # annotations, each with its photo
_Key = tuple[str, ...]  # folded parts of a path


class _Match(NamedTuple):
    """A photo that an annotation may mean. A better match compares greater."""

    ending: int  # how many parts end both its path and the one that the annotation spells
    hints: int  # how many of its folders are named in the path of the annotation's file
    photo: Path


_CERTAIN = sys.maxsize


class Folder:
    """A set's root. It is listed only if need be, as a lone CSV may lie in a home folder."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def files(self) -> list[Path]:
        return files_below(self.root)

    @cached_property
    def photos(self) -> list[Path]:
        return [path for path in self.files if is_image(path)]

    @property
    def top_files(self) -> list[Path]:
        """The files in the root itself and its role folders. The rest may be other sets'."""
        depth = len(self.root.parts)
        return [
            path
            for path in self.files
            if path.parent == self.root or folded(path.parts[depth]) in ROLE_FOLDERS
        ]

    def read(self, path: Path) -> list[Annotation] | None:
        """The annotations in a file that was found here, or None if it is no label file."""
        if not formats.may_hold_labels(path) or formats.is_detector_output(path):
            return None
        return formats.read(path, named_after_photo=(folded(path.stem),) in self._by_ending)

    def locate(self, annotations: list[Annotation]) -> tuple[Located, list[Annotation]]:
        """(those whose photo is here, the others)."""
        matches = [self._match(annotation) for annotation in annotations]
        # If train/1.jpg is gone, its labels must not land on val/1.jpg, which has better claims.
        best: dict[Path, _Match] = {}
        for claim in filter(None, matches):
            best[claim.photo] = max(claim, best.get(claim.photo, claim))
        located, lost = [], []
        for match, annotation in zip(matches, annotations, strict=True):
            if match and match == best[match.photo]:
                located.append((match.photo, annotation))
            else:
                lost.append(annotation)
        return located, lost

    def locate_all(self, annotations: list[Annotation]) -> Located:
        located, lost = self.locate(annotations)
        if lost:
            raise missing_photos(lost[0].file, [item.photo_name for item in lost], len(located))
        return located

    def _match(self, annotation: Annotation) -> _Match | None:
        # A sidecar's own name goes first: the name inside it is stale once files are renamed.
        twins = self._twins.get(_twin_key(annotation.file), []) if annotation.sidecar else []
        if len(twins) == 1:
            return _Match(_CERTAIN, 0, twins[0])
        spelt = PurePosixPath(annotation.photo.strip().replace("\\", "/"))
        for base in (annotation.file.parent, self.root):
            if os.path.isfile(base / spelt):  # noqa: PTH113, as it takes any text
                return _Match(_CERTAIN, 0, Path(os.path.normpath(base / spelt)))
        for ending in _endings_to_try(annotation, spelt):
            if ending in self._by_ending:
                return _likeliest(self._by_ending[ending], len(ending), annotation.file)
        return None

    @cached_property
    def _twins(self) -> dict[_Key, list[Path]]:
        twins = defaultdict(list)
        for path in self.photos:
            twins[_twin_key(path)].append(path)
        return twins

    @cached_property
    def _by_ending(self) -> dict[_Key, list[Path]]:
        """The photos by each ending of their paths, and by their stems."""
        photos = defaultdict(list)
        for path in self.photos:
            for ending in (*_endings(path.parts), (folded(path.stem),)):
                photos[ending].append(path)
        return photos


def missing_photos(source: Path, names: list[str], found: int) -> InputError:
    if len(names) > 10 and not found:
        return InputError(f"{source}: found none of its {len(names)} photos, such as {names[0]!r}")
    return InputError(f"{source}: photos not found: {', '.join(map(repr, names))}")


def _twin_key(path: Path) -> _Key:
    """The same for labels/val/a.txt and images/val/a.jpg."""
    parts = map(folded, (*path.parts[:-1], path.stem))
    return tuple("" if part in ROLE_FOLDERS else part for part in parts)


def _endings(parts: Sequence[str]) -> list[_Key]:
    """From the whole path down to the file's name."""
    key = tuple(map(folded, parts))
    return [key[start:] for start in range(len(key))]


def _endings_to_try(annotation: Annotation, spelt: PurePosixPath) -> list[_Key]:
    endings = _endings(spelt.parts)
    if not annotation.sidecar:
        return endings
    own_name = folded(annotation.file.stem)
    if own_name in (folded(spelt.stem), folded(spelt.name)):
        return [*endings, (own_name,)]
    return [(own_name,), *endings]


def _likeliest(photos: list[Path], ending: int, file: Path) -> _Match:
    """Of photos with one ending, that below the file's folder, or in val/ for labels_val.json."""
    photos = _below(file.parent, photos) or photos
    words = {*file.parts, *re.split(r"[\W_]", str(file))}
    hints = [len(words.intersection(photo.parts[:-1])) for photo in photos]
    most = max(hints)
    first, *rivals = (photo for photo, count in zip(photos, hints, strict=True) if count == most)
    if rivals:
        raise InputError(f"{file}: its photo could be {first} or {rivals[0]}")
    return _Match(ending, most, first)


def _below(folder: Path, paths: list[Path]) -> list[Path]:
    """By bisection of sorted `paths`, as each of a thousand clips may have its own 1.jpg."""

    def start(path: Path) -> tuple[str, ...]:
        return path.parts[: len(folder.parts)]

    first = bisect_left(paths, folder.parts, key=start)
    return paths[first : bisect_right(paths, folder.parts, key=start)]
