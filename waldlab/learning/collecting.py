"""More training photos: harvested by a detector, or from a set drawn another way (notebook 04)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from waldlab.arrays import Boxes, Pixels
from waldlab.compiled import spread
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.boxes import face_boxes, overlaps
from waldlab.datasets.objects import Objects, convention, redrawn
from waldlab.detection import Detector
from waldlab.errors import InputError

# One of ours, at its default threshold; or anyone's, as a function from grey pixels to boxes.
Finder = Detector | Callable[[Pixels], Boxes]

SAME_OBJECT = 0.1  # a low overlap, since two conventions may differ threefold in size
FEWEST_PAIRS = 10
PHOTOS_TRIED = 500  # to measure a convention


def harvested(
    finder: Finder, photos: Dataset, *, missed_by: Finder | None = None, threads: int = 1
) -> Dataset:
    """The photos in which `finder` sees an object, with its boxes in place of any labels.

    A finder misses objects, so these photos give no background. A box that touches the photo's edge
    may be cut, and is left out. With `missed_by`, so is every object that this second finder sees.
    """

    def labelled(photo: Photo) -> Photo:
        pixels = photo.pixels()
        boxes = _found(finder, pixels)
        top_left = boxes[:, :2]
        bottom_right = top_left + boxes[:, 2:]
        inside = (top_left > 0) & (bottom_right < np.flip(pixels.shape) - 1e-6)
        boxes = boxes[inside.all(1)]
        if missed_by is not None and len(boxes):
            seen = (overlaps(boxes, _found(missed_by, pixels)) > SAME_OBJECT).any(1)
            boxes = boxes[~seen]
        return Photo(photo.name, photo.source, boxes, complete=False, group=photo.group)

    kept = tuple(photo for photo in spread(labelled, photos.photos, threads) if len(photo.boxes))
    return Dataset(f"harvest of {photos.name}", kept)


def conformed(
    dataset: Dataset, reference: Dataset, finder: Finder | None = None, *, threads: int = 1
) -> Dataset:
    """`dataset` with its boxes drawn as `reference` draws them, so that the two can be added.

    The sets need no photo in common. Each one's boxes are compared with what `finder` sees in its
    photos or, without a finder, with its landmarks. All boxes get the same shift and stretch.
    """
    to_anchors = convention(*_anchored(dataset, finder, threads))
    boxes, anchors = _anchored(reference, finder, threads)
    from_anchors = convention(anchors, boxes)
    photos = (
        replace(photo, boxes=redrawn(redrawn(photo.boxes, *to_anchors), *from_anchors))
        for photo in dataset.photos
    )
    return replace(dataset, photos=tuple(photos))


def _found(finder: Finder, pixels: Pixels) -> Boxes:
    boxes = finder.detect(pixels).boxes if isinstance(finder, Detector) else finder(pixels)
    return np.asarray(boxes, float).reshape(-1, 4)


def _anchored(dataset: Dataset, finder: Finder | None, threads: int) -> tuple[Boxes, Boxes]:
    """Labelled boxes, and for each a box that does not depend on who labelled it."""
    if finder is None:
        return _by_landmarks(dataset)
    return _by_finder(dataset, finder, threads)


def _by_landmarks(dataset: Dataset) -> tuple[Boxes, Boxes]:
    objects = Objects.of(dataset)
    anchors = face_boxes(objects.landmarks)
    marked = np.isfinite(anchors).all(1)
    if not marked.any():
        raise InputError(f"{dataset.name} has no landmarks: give a detector to compare boxes by")
    return objects.labelled[marked], anchors[marked]


def _by_finder(dataset: Dataset, finder: Finder, threads: int) -> tuple[Boxes, Boxes]:
    def pairs(photo: Photo) -> Boxes:
        found = _found(finder, photo.pixels())
        overlap = overlaps(photo.boxes, found)
        best = overlap.max(1, keepdims=True, initial=0)
        own, seen = np.nonzero((overlap == best) & (best > SAME_OBJECT))
        return np.stack([photo.boxes[own], found[seen]])

    photos = [photo for photo in dataset.photos if len(photo.boxes)]
    tried = photos[:: 1 + len(photos) // PHOTOS_TRIED]
    boxes, anchors = np.concatenate([np.empty((2, 0, 4)), *spread(pairs, tried, threads)], axis=1)
    if len(boxes) < FEWEST_PAIRS:
        raise InputError(
            f"the detector finds {len(boxes)} objects of {dataset.name}, and comparing boxes "
            f"needs {FEWEST_PAIRS}"
        )
    return boxes, anchors
