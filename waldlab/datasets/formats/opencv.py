"""OpenCV's cascade trainer: info.dat has a photo and its boxes on each line, bg.txt the rest."""

import re
from collections.abc import Iterable
from pathlib import Path

from waldlab.datasets.formats.annotation import Annotation, Edges, Mark, read_photo_list
from waldlab.datasets.formats.parsing import lines_of, number, reading
from waldlab.datasets.images import SUFFIXES

NAME = "OpenCV"
_SUFFIX = "|".join(map(re.escape, SUFFIXES))
LINE = re.compile(rf'"?(?P<photo>.+(?:{_SUFFIX}))"?\s+(?P<numbers>\d.*)', re.IGNORECASE)


def read(path: Path) -> list[Annotation]:
    annotations = []
    for line_number, line in lines_of(path):
        with reading(path, line_number):
            annotations.append(_annotation(path, line))
    return annotations


def lists_backgrounds(path: Path) -> bool:
    return path.name.lower() in ("bg.txt", "neg.txt", "negatives.txt")


def backgrounds_beside(annotations: Iterable[Annotation]) -> list[Annotation]:
    """The photos in the lists of backgrounds that lie beside these annotations' files."""
    folders = {annotation.file.parent for annotation in annotations}
    lists = sorted(path for folder in folders for path in folder.iterdir())
    return [photo for path in filter(lists_backgrounds, lists) for photo in read_photo_list(path)]


def _annotation(path: Path, line: str) -> Annotation:
    parts = LINE.fullmatch(line)
    if not parts:
        raise ValueError("expected a photo, a count, then x y width height for each object")
    count, *values = map(number, parts["numbers"].split())
    if len(values) != 4 * count:
        raise ValueError(f"{count:g} objects need {4 * count:g} numbers, not {len(values)}")
    boxes = [values[start : start + 4] for start in range(0, len(values), 4)]
    marks = [Mark("", Edges.from_corner(box)) for box in boxes]
    return Annotation(NAME, path, parts["photo"], marks)
