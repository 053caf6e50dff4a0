"""Pascal VOC: one XML file a photo."""

from pathlib import Path
from xml.etree.ElementTree import Element

from waldlab.datasets.formats.annotation import Annotation, Edges, Mark
from waldlab.datasets.formats.parsing import flagged, stated_size

NAME = "Pascal VOC"


def read(path: Path, root: Element) -> list[Annotation]:
    items = [item for item in root.iter("object") if item.findtext("deleted", "").strip() != "1"]
    marks = [_mark(item) for item in items]
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return [Annotation(NAME, path, root.findtext("filename", ""), marks, size, sidecar=True)]


def _mark(item: Element) -> Mark:
    ignore = flagged((child.tag, child.text) for child in item)
    return Mark(item.findtext("name", ""), _edges(item), ignore)


def _edges(item: Element) -> Edges:
    if item.find("bndbox") is None:  # LabelMe's web tool writes outlines in the same frame
        return Edges.from_points(point.findtext(axis) for point in item.iter("pt") for axis in "xy")
    sides = {side.tag: side.text for side in item.iterfind("bndbox/*")}
    box = Edges.from_points(sides[name] for name in ("xmin", "ymin", "xmax", "ymax"))
    return Edges(box.left - 1, box.top - 1, box.right, box.bottom)  # 1-based, both ends included
