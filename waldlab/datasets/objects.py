"""A set's objects as one table, with the box that training aligns each to (notebook 04)."""

from dataclasses import dataclass, fields

import numpy as np

from waldlab.arrays import Boxes, Flags, Floats, Integers
from waldlab.datasets.annotated import Dataset
from waldlab.datasets.boxes import Alignment, Landmarks, around, centres, face_boxes


@dataclass(frozen=True, eq=False)
class Objects:
    """One row an object. Landmarks and yaws are NaN where the set has none."""

    photos: Integers  # index into the set's photos
    labelled: Boxes  # what a detector should report
    boxes: Boxes  # what a window is aligned to
    landmarks: Landmarks
    yaws: Floats

    @classmethod
    def of(
        cls, dataset: Dataset, alignment: Alignment | None = None, box_scale: float = 1
    ) -> "Objects":
        """Without `alignment`, or in a set without landmarks, an object keeps its labelled box."""
        counts = [len(photo.boxes) for photo in dataset.photos]
        photos = np.repeat(np.arange(len(counts)), counts)
        labelled = _column(dataset, "boxes", 4)
        landmarks = _usable(_column(dataset, "landmarks", 4, 2))
        aligned = labelled if alignment is None else _aligned(labelled, landmarks, alignment)
        boxes = around(centres(aligned), box_scale * aligned[:, 2:])
        return cls(photos, labelled, boxes, landmarks, _column(dataset, "yaws"))

    def __len__(self) -> int:
        return len(self.photos)

    def __getitem__(self, which: slice | Integers | Flags) -> "Objects":
        return Objects(*(getattr(self, column.name)[which] for column in fields(self)))

    @property
    def sizes(self) -> Floats:
        """The shorter side of each labelled box."""
        return self.labelled[:, 2:].min(1)


def convention(boxes: Boxes, goals: Boxes) -> tuple[Floats, Floats]:
    """The median shift, in widths and heights, and stretch that take each box to its goal."""
    shifts = (centres(goals) - centres(boxes)) / boxes[:, 2:]
    return np.median(shifts, axis=0), np.median(goals[:, 2:] / boxes[:, 2:], axis=0)


def redrawn(boxes: Boxes, shift: Floats, stretch: Floats) -> Boxes:
    """The boxes in another `convention`."""
    return around(centres(boxes) + shift * boxes[:, 2:], stretch * boxes[:, 2:])


def _column(dataset: Dataset, name: str, *shape: int) -> Floats:
    """One field of all photos, (objects, *shape), with NaN for the photos that lack it."""
    parts = [np.empty((0, *shape))]
    for photo in dataset.photos:
        part = getattr(photo, name)
        parts.append(np.full((len(photo.boxes), *shape), np.nan) if part is None else part)
    return np.concatenate(parts)


def _aligned(labelled: Boxes, landmarks: Landmarks, alignment: Alignment) -> Boxes:
    """Each face's box by its landmarks. Those that have none are redrawn as the others are."""
    boxes = face_boxes(landmarks, alignment)
    marked = np.isfinite(boxes[:, 0])
    if not marked.any():
        return labelled
    if not marked.all():
        boxes[~marked] = redrawn(labelled[~marked], *convention(labelled[marked], boxes[marked]))
    return boxes


def _usable(landmarks: Landmarks) -> Landmarks:
    """NaN for a face whose eyes coincide, or whose mouth is not below the line through them."""
    across = landmarks[:, 1] - landmarks[:, 0]
    down = landmarks[:, 3] - landmarks[:, 0]
    folded = across[:, 0] * down[:, 1] <= across[:, 1] * down[:, 0]
    return np.where(folded[:, None, None], np.nan, landmarks)
