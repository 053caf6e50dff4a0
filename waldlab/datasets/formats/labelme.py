"""LabelMe: one JSON file a photo."""

import math
from itertools import chain
from pathlib import Path

from waldlab.datasets.formats.annotation import NO_AREA, Annotation, Edges, Mark
from waldlab.datasets.formats.parsing import flagged, number, stated_size

NAME = "LabelMe"


def read(path: Path, content: dict) -> list[Annotation]:
    photo = str(content.get("imagePath") or "")
    marks = [_mark(shape) for shape in content["shapes"]]
    size = stated_size(content.get("imageWidth"), content.get("imageHeight"))
    return [Annotation(NAME, path, photo, marks, size, sidecar=True, upright=True)]


def _mark(shape: dict) -> Mark:
    flags = shape.get("flags") or {}
    ignore = flagged(shape.items()) or flagged(flags.items())
    return Mark(str(shape["label"] or ""), _edges(shape), ignore)


def _edges(shape: dict) -> Edges:
    kind = shape.get("shape_type")
    if kind in ("point", "points", "line", "linestrip"):
        return NO_AREA
    if kind == "circle":
        centre, rim = ([number(value) for value in point] for point in shape["points"])
        diameter = 2 * math.dist(centre, rim)
        return Edges.from_centre([*centre, diameter, diameter])
    return Edges.from_points(chain(*shape["points"]))
