"""What a label file says of one photo, before it is checked against the photo itself."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from waldlab.datasets.formats.parsing import lines_of, number


class Edges(NamedTuple):
    """An upright box. The first pixel covers 0 to 1 both ways, as in `Boxes`."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def from_points(cls, coordinates: Iterable[Any]) -> "Edges":
        """The box around x, y, x, y, ..."""
        values = [number(value) for value in coordinates]
        if len(values) % 2:
            raise ValueError("a point lacks its second coordinate")
        xs, ys = values[::2], values[1::2]
        return cls(min(xs), min(ys), max(xs), max(ys)) if values else NO_AREA

    @classmethod
    def from_corner(cls, box: Iterable[Any]) -> "Edges":
        x, y, width, height = map(number, box)
        return cls(x, y, x + width, y + height)

    @classmethod
    def from_centre(cls, box: Iterable[Any]) -> "Edges":
        x, y, width, height = map(number, box)
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)


NO_AREA = Edges(0, 0, 0, 0)


class Mark(NamedTuple):
    label: str  # empty in formats that have none
    edges: Edges
    ignore: bool = False  # the region is neither object nor background


@dataclass
class Annotation:
    format: str
    file: Path
    photo: str  # its path as the file spells it, if it does
    marks: list[Mark] = field(default_factory=list)
    size: tuple[float, float] | None = None  # the photo's width and height, if stated
    sidecar: bool = False  # the file is named after its photo
    relative: bool = False  # edges are shares of the photo's width and height
    upright: bool = False  # the tool is known to show a photo turned as its EXIF tag says

    @property
    def photo_name(self) -> str:
        """What to call the photo in a message."""
        return self.photo or self.file.stem


def read_photo_list(path: Path) -> list[Annotation]:
    """A file of one photo a line, such as bg.txt or VOC's ImageSets/Main/val.txt."""
    return [Annotation("list", path, line.strip('"')) for _, line in lines_of(path)]
