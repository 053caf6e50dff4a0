"""dlib's imglab: one XML file a set."""

from pathlib import Path
from xml.etree.ElementTree import Element

from waldlab.datasets.formats.annotation import Annotation, Edges, Mark
from waldlab.datasets.formats.parsing import flagged, stated_size

NAME = "imglab"


def read(path: Path, root: Element) -> list[Annotation]:
    return [_annotation(path, image) for image in root.iter("image")]


def _annotation(path: Path, image: Element) -> Annotation:
    marks = [_mark(box) for box in image.iter("box")]
    size = stated_size(image.get("width"), image.get("height"))
    return Annotation(NAME, path, image.attrib["file"], marks, size)


def _mark(box: Element) -> Mark:
    edges = Edges.from_corner(box.attrib[name] for name in ("left", "top", "width", "height"))
    return Mark(box.findtext("label", ""), edges, flagged(box.attrib.items()))
