"""CVAT for images: one XML file a set."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element

from waldlab.datasets.formats.annotation import NO_AREA, Annotation, Edges, Mark
from waldlab.datasets.formats.parsing import flagged, number, stated_size

NAME = "CVAT"


def read(path: Path, root: Element) -> list[Annotation]:
    if root.find("track") is not None:
        raise ValueError('holds video tracks; export it as "CVAT for images"')
    return [_annotation(path, image) for image in root.iter("image")]


def _annotation(path: Path, image: Element) -> Annotation:
    marks = [_mark(shape) for shape in image if shape.tag != "tag"]
    size = stated_size(image.get("width"), image.get("height"))
    return Annotation(NAME, path, image.attrib["name"], marks, size)


def _mark(shape: Element) -> Mark:
    ignore = flagged((item.get("name"), item.text) for item in shape.iter("attribute"))
    return Mark(shape.get("label", ""), _edges(shape), ignore)


def _edges(shape: Element) -> Edges:
    def values(*names: str) -> list[float]:
        return [number(shape.attrib[name]) for name in names]

    angle = math.radians(number(shape.get("rotation", 0)))
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    if shape.tag == "box":
        left, top, right, bottom = Edges.from_points(values("xtl", "ytl", "xbr", "ybr"))
        width, height = right - left, bottom - top
        size = width * cos + height * sin, width * sin + height * cos
        return Edges.from_centre([(left + right) / 2, (top + bottom) / 2, *size])
    if shape.tag == "ellipse":
        x, y, rx, ry = values("cx", "cy", "rx", "ry")
        size = 2 * math.hypot(rx * cos, ry * sin), 2 * math.hypot(rx * sin, ry * cos)
        return Edges.from_centre([x, y, *size])
    if shape.tag == "mask":
        return Edges.from_corner(values("left", "top", "width", "height"))
    if shape.tag == "polygon":
        return Edges.from_points(shape.attrib["points"].replace(";", ",").split(","))
    return NO_AREA
