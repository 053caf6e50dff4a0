"""A CSV of boxes, one a row, with a header that says which column is which."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from waldlab.datasets.formats.annotation import Annotation, Edges, Mark
from waldlab.datasets.formats.parsing import flagged, glimpse, reading, stated_size, text_of
from waldlab.errors import InputError

NAME = "CSV"

# The headings that each column may have, as `_heading` spells them. The first that is there wins.
_PHOTO = ("filename", "imagepath", "imagename", "imagefile", "filepath", "image", "file", "path",
          "photo", "img", "imageid")  # fmt: skip
_LABEL = ("label", "labelname", "class", "classname", "category", "name", "classid")
_BOX = {
    ("xmin", "ymin", "xmax", "ymax"): Edges.from_points,
    ("x1", "y1", "x2", "y2"): Edges.from_points,
    ("left", "top", "right", "bottom"): Edges.from_points,
    ("cx", "cy", "width", "height"): Edges.from_centre,
    ("xcenter", "ycenter", "width", "height"): Edges.from_centre,
    ("centerx", "centery", "width", "height"): Edges.from_centre,
    ("x", "y", "width", "height"): Edges.from_corner,
    ("left", "top", "width", "height"): Edges.from_corner,
    ("xmin", "ymin", "width", "height"): Edges.from_corner,
}
_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}(?P<mark>[.,])\d{3}")

Row = dict[str, str]


class _Header(NamedTuple):
    line: int
    separator: str
    headings: list[str]
    photo: str
    label: str
    box: tuple[str, str, str, str]

    @property
    def size(self) -> tuple[str, str]:
        """The headings of the photo's own width and height."""
        return ("imagewidth", "imageheight") if "width" in self.box else ("width", "height")


def has_labels(path: Path) -> bool:
    header = _find_header(path)
    return header is not None and "score" not in header.headings


def has_scores(path: Path) -> bool:
    header = _find_header(path)
    return header is not None and "score" in header.headings


def read(path: Path) -> list[Annotation] | None:
    """None for a file that has no header of a table of boxes."""
    header = _find_header(path)
    if header is None:
        return None
    for name in (header.photo, *header.box):
        if header.headings.count(name) > 1:
            raise InputError(f"{path}: two columns could be the {name}; rename one")
    rows = _rows(path, header)
    points = _decimal_points(list(rows.values()), header)
    by_photo: dict[str, Annotation] = {}
    for line, row in rows.items():
        with reading(path, line):
            photo = row.get(header.photo)
            if not photo:
                raise ValueError("names no photo")
            if photo not in by_photo:
                size = stated_size(*(_decimal(row.get(name, ""), points) for name in header.size))
                by_photo[photo] = Annotation(NAME, path, photo, size=size)
            box = [_decimal(row.get(name, ""), points) for name in header.box]
            if any(box):  # a row without a box lists a photo without objects
                mark = Mark(row.get(header.label, ""), _BOX[header.box](box), flagged(row.items()))
                by_photo[photo].marks.append(mark)
    return list(by_photo.values())


def _records(path: Path, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each record."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}: {error}") from error


def _find_header(path: Path) -> _Header | None:
    """The first record that names a photo and a box. Titles may precede it."""
    text = glimpse(path)  # a table of something else may be in any encoding
    for separator in ",;\t|":
        for line, cells in islice(_records(path, text, separator), 20):
            headings = [_heading(cell) for cell in cells]
            photo = next((name for name in _PHOTO if name in headings), None)
            label = next((name for name in _LABEL if name in headings), "label")
            box = next((names for names in _BOX if set(names) <= set(headings)), None)
            if photo and box:
                return _Header(line, separator, headings, photo, label, box)
    return None


def _heading(cell: str) -> str:
    """In lower case, without spaces, punctuation, units or a leading "bbox"."""
    name = re.sub(r"\(.*?\)|[\W_]", "", cell.lower())
    name = re.sub(r"^b?box", "", name)
    return {"w": "width", "h": "height"}.get(name, name)


def _rows(path: Path, header: _Header) -> dict[int, Row]:
    """By line number, without blank rows, or the repeated headers of tables that were joined."""
    rows = {}
    for line, cells in _records(path, text_of(path), header.separator):
        if line <= header.line or not any(cells):
            continue
        if any(cells[len(header.headings) :]):
            raise InputError(f"{path}, line {line}: more cells than the header has")
        row = dict(zip(header.headings, cells, strict=False))
        if any(_heading(cell) != name for name, cell in row.items()):
            rows[line] = row
    return rows


def _decimal_points(rows: list[Row], header: _Header) -> set[str]:
    """Which of "." and "," the table is seen to use before fractions, and not for thousands."""
    cells = [row[name] for row in rows for name in header.box if row.get(name)]
    telling = "".join(cell for cell in cells if not _MAYBE_THOUSANDS.fullmatch(cell))
    seen = {mark for mark in ".," if mark in telling or all(mark in cell for cell in cells)}
    # Semicolons come from the countries where 1.234 is a whole number.
    return seen if seen or header.separator == ";" else {"."}


def _decimal(cell: str, points: set[str]) -> str:
    doubtful = _MAYBE_THOUSANDS.fullmatch(cell)
    if doubtful and doubtful["mark"] not in points:
        raise ValueError(f"{cell} could be thousands or a fraction; use no thousands separator")
    return cell.replace(",", ".")
