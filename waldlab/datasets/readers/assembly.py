"""From annotations to a set: one label, sound boxes and one order, whatever the format was."""

from collections import defaultdict
from collections.abc import Sequence
from enum import Enum
from pathlib import Path

import numpy as np

from waldlab.arrays import Boxes
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.formats.annotation import Edges, Mark
from waldlab.datasets.images import Header, read_headers
from waldlab.datasets.readers.folder import Located
from waldlab.datasets.readers.names import choose_label, folded, photo_names, tally
from waldlab.datasets.readers.orientation import Doubt, tool_habit, upright_marks
from waldlab.datasets.readers.repeats import group_copies
from waldlab.errors import InputError

SMALLEST_SIDE = 2  # anything less is a stray click
_IGNORE_LABELS = {"__ignore__", "dontcare", "ignore", "ignored"}

_Box = tuple[float, float, float, float]  # x, y, width, height


class _Fate(Enum):
    """What becomes of a mark, as the notes put it."""

    OBJECT = "objects"
    REPEATED = "boxes dropped as repeats"
    TINY = f"shapes dropped for being under {SMALLEST_SIDE} px"
    OUTSIDE = "boxes dropped for lying outside their photo"
    CUT_OFF = "boxes ignored for lying mostly outside their photo"
    FLAGGED = "regions ignored as crowd, difficult or unnamed"


def assemble(
    source: Path, located: Located, label: str | None, notes: Sequence[str] = ()
) -> Dataset:
    """The set of one label. `source` is the folder or file that the user named."""
    headers = read_headers(path for path, _ in located)
    labels = [mark.label for _, annotation in located for mark in annotation.marks]
    labels = [name for name in labels if folded(name) not in _IGNORE_LABELS]
    wanted = choose_label(source, labels, label)
    if others := [name for name in labels if folded(name) not in (wanted, "")]:
        notes = [*notes, f"other labels, taken as background: {tally(others)}"]

    marks, left_out = _marks_by_photo(located, headers, wanted)
    if len(marks) < len(headers) / 2:
        raise InputError(f"{source}: too few photos remain; {'; '.join(left_out)}")
    photos, skipped = _photos(marks, headers)
    notes = (*notes, *left_out, *skipped)
    if not any(len(photo.boxes) for photo in photos):
        raise InputError("; ".join([f"{source}: no usable boxes", *notes]))
    return Dataset(source.name, group_copies(photos), notes=notes)


def _marks_by_photo(
    located: Located, headers: dict[Path, Header], wanted: str
) -> tuple[dict[Path, list[Mark]], list[str]]:
    """The upright marks that bear on the wanted label, and notes on the photos left out."""
    habit = tool_habit((annotation, headers[path]) for path, annotation in located)
    marks: dict[Path, list[Mark]] = defaultdict(list)
    doubted: dict[str, list[Path]] = defaultdict(list)
    for path, annotation in located:
        relevant = _relevant(annotation.marks, wanted)
        try:
            marks[path] += upright_marks(relevant, annotation, headers[path], habit)
        except Doubt as doubt:
            doubted[str(doubt)].append(path)
    notes = []
    for cause, paths in doubted.items():
        notes.append(f"left out {', '.join(path.name for path in paths)}: {cause}")
        for path in paths:
            marks.pop(path, None)
    return marks, notes


def _relevant(marks: list[Mark], wanted: str) -> list[Mark]:
    """The wanted label's marks, and the regions to ignore. Other labels are background."""
    relevant = []
    for mark in marks:
        label = folded(mark.label)
        if label == wanted:
            relevant.append(mark)
        elif not label or label in _IGNORE_LABELS:
            relevant.append(mark._replace(ignore=True))
    return relevant


def _photos(
    marks: dict[Path, list[Mark]], headers: dict[Path, Header]
) -> tuple[list[Photo], list[str]]:
    """The photos, sorted by name, and notes on the marks that did not become objects."""
    photos = []
    met: dict[_Fate, list[str]] = {fate: [] for fate in _Fate}
    for name, path in photo_names(marks):
        judged = _judged(marks[path], headers[path].upright_size)
        for _, fate in judged:
            met[fate].append(name)
        objects = _boxes(judged, _Fate.OBJECT)
        ignored = _boxes(judged, _Fate.CUT_OFF, _Fate.FLAGGED)
        photos.append(Photo(name, path, objects, ignored))
    del met[_Fate.OBJECT]
    return photos, [f"{fate.value}: {_counted(names)}" for fate, names in met.items() if names]


def _judged(marks: list[Mark], size: tuple[int, int]) -> list[tuple[_Box, _Fate]]:
    """Each mark's box and what becomes of it, sorted by box."""
    judged = []
    previous = None
    for box, ignore in sorted((_rounded(mark.edges, size), mark.ignore) for mark in marks):
        fate = _Fate.REPEATED if (box, ignore) == previous else _fate(box, ignore, size)
        judged.append((box, fate))
        previous = box, ignore
    return judged


def _rounded(edges: Edges, size: tuple[int, int]) -> _Box:
    # Shares written with six decimals, as YOLO's are, must give the pixels that they came from.
    noise = 1e-6 * max(size)

    def rounded(value: float) -> float:
        return round(value) if abs(value - round(value)) < noise else round(100 * value) / 100

    left, top, right, bottom = edges
    return rounded(left), rounded(top), rounded(right - left), rounded(bottom - top)


def _fate(box: _Box, ignore: bool, size: tuple[int, int]) -> _Fate:
    x, y, width, height = box
    width_inside = min(x + width, size[0]) - max(x, 0)
    height_inside = min(y + height, size[1]) - max(y, 0)
    if min(width, height) < SMALLEST_SIDE:
        return _Fate.TINY
    if min(width_inside, height_inside) <= 0:
        return _Fate.OUTSIDE
    if ignore:
        return _Fate.FLAGGED
    if width_inside * height_inside < width * height / 2:
        return _Fate.CUT_OFF
    return _Fate.OBJECT


def _boxes(judged: list[tuple[_Box, _Fate]], *fates: _Fate) -> Boxes:
    return np.array([box for box, fate in judged if fate in fates], float).reshape(-1, 4)


def _counted(photos: list[str]) -> str:
    """How many cases there are, and the first few photos to look at."""
    names = list(dict.fromkeys(photos))
    more = " and others" if len(names) > 3 else ""
    return f"{len(photos)}, in {', '.join(names[:3])}{more}"
