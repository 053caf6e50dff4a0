"""The formats that labelling tools save, one a module, and telling which of them a file is in."""

import json
from pathlib import Path
from xml.etree import ElementTree

from waldlab.datasets.formats import coco, csv_table, cvat, imglab, labelme, opencv, voc, yolo
from waldlab.datasets.formats.annotation import Annotation
from waldlab.datasets.formats.parsing import glimpse, reading
from waldlab.errors import InputError

# Of several formats in one folder the first is read: the later ones are usually made from it.
NAMES = [module.NAME for module in (cvat, labelme, voc, coco, imglab, yolo, opencv, csv_table)]
UNKNOWN = (
    f"not labels in a known format ({', '.join(NAMES)}); "
    "a CSV needs a header such as image,x,y,width,height or image,xmin,ymin,xmax,ymax"
)
TEXT_SUFFIXES = (".txt", ".dat", ".info", ".lst")
TABLE_SUFFIXES = (".csv", ".tsv")
_SUFFIXES = (".xml", ".json", *TABLE_SUFFIXES, *TEXT_SUFFIXES)
_XML_ROOTS = {"annotation": voc.read, "annotations": cvat.read, "dataset": imglab.read}


def may_hold_labels(path: Path) -> bool:
    return path.suffix.lower() in _SUFFIXES and not opencv.lists_backgrounds(path)


def is_detector_output(path: Path) -> bool:
    return path.suffix.lower() in TABLE_SUFFIXES and csv_table.has_scores(path)


def holds_labels(path: Path) -> bool:
    """Whether a file is someone's labels, as opposed to detections or anything else."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        return csv_table.has_labels(path)
    try:
        return bool(read(path))
    except InputError:  # such as detections that were saved as .json
        return False


def read(path: Path, named_after_photo: bool = False) -> list[Annotation] | None:
    """What a file says of each of its photos, or None if it is in no known format."""
    if not may_hold_labels(path):
        return None
    suffix = path.suffix.lower()
    with reading(path):
        if suffix == ".xml":
            return _read_xml(path)
        if suffix == ".json":
            return _read_json(path)
        if suffix in TABLE_SUFFIXES:
            return csv_table.read(path)
        return _read_text(path, named_after_photo)


def _read_xml(path: Path) -> list[Annotation] | None:
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()  # without its namespace
    return _XML_ROOTS[root.tag](path, root) if root.tag in _XML_ROOTS else None


def _read_json(path: Path) -> list[Annotation] | None:
    try:
        content = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error}") from error
    if not isinstance(content, dict):
        return None
    if "shapes" in content:
        return labelme.read(path, content)
    return coco.read(path, content) if coco.holds_objects(content) else None


def _read_text(path: Path, named_after_photo: bool) -> list[Annotation] | None:
    first_lines = [line.strip() for line in glimpse(path).splitlines()[:20]]
    if any(map(opencv.LINE.fullmatch, first_lines)):
        return opencv.read(path)
    if named_after_photo or any(map(yolo.LINE.match, first_lines)):
        return yolo.read(path)
    return None
