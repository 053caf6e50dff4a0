"""Marks on the photo as a viewer shows it, whether or not the labelling tool obeyed EXIF."""

from collections.abc import Iterable

from waldlab.datasets.formats.annotation import Annotation, Edges, Mark
from waldlab.datasets.images import Header
from waldlab.errors import InputError

_OVERHANG = 1.02  # a box still fits its photo if it reaches this far
_UNSURE = (
    "the EXIF tag turns it, and the labels do not say whether they follow; "
    "save it the way up that it was labelled, without the tag"
)


class Doubt(InputError):
    """It cannot be told where a photo's marks lie."""


def tool_habit(photos: Iterable[tuple[Annotation, Header]]) -> bool | None:
    """Whether the set's tool obeys EXIF, if all the turned photos that can be told agree."""
    verdicts = {
        _drawn_upright(annotation, header) for annotation, header in photos if header.is_turned
    }
    verdicts.discard(None)
    return verdicts.pop() if len(verdicts) == 1 else None


def upright_marks(
    marks: list[Mark], annotation: Annotation, header: Header, habit: bool | None
) -> list[Mark]:
    """Some of an annotation's marks, in pixels of the upright photo."""
    if annotation.size not in (None, header.size, header.upright_size):
        raise Doubt("the labels were drawn on a photo of another size")
    drawn_upright = _drawn_upright(annotation, header) if header.is_turned and marks else True
    if drawn_upright is None:
        drawn_upright = habit
    if drawn_upright is None:
        raise Doubt(_UNSURE)
    size = header.upright_size if drawn_upright else header.size
    if annotation.relative:
        marks = [mark._replace(edges=_in_pixels(mark.edges, size)) for mark in marks]
    if header.is_turned and not annotation.upright and not _fit(marks, size):
        raise Doubt(_UNSURE)
    if drawn_upright:
        return marks
    return [mark._replace(edges=_turned(mark.edges, header)) for mark in marks]


def _drawn_upright(annotation: Annotation, header: Header) -> bool | None:
    """Whether the marks were drawn on the upright photo or the stored one, if that shows."""
    if header.upright_size != header.size and not annotation.relative:
        if annotation.size:
            fits_upright = annotation.size == header.upright_size
            fits_stored = annotation.size == header.size
        else:
            fits_upright = _fit(annotation.marks, header.upright_size)
            fits_stored = _fit(annotation.marks, header.size)
        if fits_upright != fits_stored:
            return fits_upright
    return True if annotation.upright else None


def _fit(marks: list[Mark], size: tuple[int, int]) -> bool:
    width, height = size
    return all(
        mark.edges.right <= _OVERHANG * width and mark.edges.bottom <= _OVERHANG * height
        for mark in marks
    )


def _in_pixels(shares: Edges, size: tuple[int, int]) -> Edges:
    left, top, right, bottom = shares
    width, height = size
    return Edges(left * width, top * height, right * width, bottom * height)


def _turned(edges: Edges, header: Header) -> Edges:
    """Edges in the stored photo, moved as its EXIF orientation moves the pixels."""
    left, top, right, bottom = edges
    width, height = header.upright_size
    if header.orientation > 4:
        left, top, right, bottom = top, left, bottom, right
    if header.orientation in (2, 3, 6, 7):
        left, right = width - right, width - left
    if header.orientation in (3, 4, 7, 8):
        top, bottom = height - bottom, height - top
    return Edges(left, top, right, bottom)
