"""YOLO: one text file a photo, and the names of the classes in a file of their own."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import yaml

from waldlab.datasets.formats.annotation import Annotation, Edges, Mark
from waldlab.datasets.formats.parsing import lines_of, number, reading, text_of

NAME = "YOLO"
LINE = re.compile(r"\d+(\.0*)?([\s,]+[-+.\de]+){4}", re.IGNORECASE)


def read(path: Path) -> list[Annotation]:
    marks = []
    for line_number, line in lines_of(path):
        with reading(path, line_number):
            marks.append(_mark(line))
    return [Annotation(NAME, path, "", marks, sidecar=True, relative=True)]


def is_settings(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def with_class_names(annotations: list[Annotation], files: Iterable[Path]) -> list[Annotation]:
    """With each class's number replaced by its name in the first of `files` that lists any."""
    names = next(filter(None, map(_class_names, files)), {})

    def named(marks: list[Mark]) -> list[Mark]:
        return [Mark(names.get(mark.label, mark.label), mark.edges) for mark in marks]

    return [replace(annotation, marks=named(annotation.marks)) for annotation in annotations]


def _mark(line: str) -> Mark:
    label, *values = map(number, line.split())
    if len(values) in (4, 5):  # a fifth is a confidence or a track
        edges = Edges.from_centre(values[:4])
    elif len(values) >= 6 and len(values) % 2 == 0:
        edges = Edges.from_points(values)
    else:
        raise ValueError("expected a class, then centre x, centre y, width and height")
    if max(edges) > 1.5:
        raise ValueError("YOLO's coordinates are shares of the photo's size, from 0 to 1")
    return Mark(f"{label:g}", edges)


def _class_names(path: Path) -> dict[str, str]:
    """By their numbers. Empty for a file that lists none."""
    names = None
    if is_settings(path):
        names = _settings(path).get("names")
    elif path.suffix.lower() == ".names" or path.name.lower() in ("classes.txt", "labels.txt"):
        names = text_of(path).strip().splitlines()
    if isinstance(names, list):
        names = dict(enumerate(names))
    return {str(key): str(name) for key, name in names.items()} if isinstance(names, dict) else {}


def _settings(path: Path) -> dict:
    with reading(path):
        try:
            settings = yaml.load(path.read_bytes(), yaml.BaseLoader)  # a class may be called "no"
        except yaml.YAMLError as error:
            raise ValueError(" ".join(str(error).split())) from error
        if not isinstance(settings, dict):
            return {}
        if "kpt_shape" in settings:
            raise ValueError("describes key points; export the set for detection")
        return settings
