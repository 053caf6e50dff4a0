"""Scoring detections against labels: matching, ROC, average precision, intervals (notebook 08)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from waldlab.arrays import Array, Boxes, Flags, Floats, Integers
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.boxes import areas, intersections
from waldlab.datasets.objects import convention, redrawn
from waldlab.errors import InputError

HIT_OVERLAP = 0.5
NEAR_OVERLAP = 0.25  # close enough to show how a detector draws its boxes
_CHORDS = 128  # an ellipse's share of a box is summed over this many rows


class Found(Protocol):
    """What any detector reports for one photo."""

    @property
    def boxes(self) -> Boxes: ...

    @property
    def scores(self) -> Array: ...


@dataclass(frozen=True, eq=False)
class Matches:
    """The verdict on each detection in a set, best score first.

    Each figure takes `weights`, the number of times that each photo counts: see `resamplings`.
    To store one, `np.savez(path, **asdict(matches))`; to load it, `Matches(**np.load(path))`.
    """

    scores: Floats  # (detections,)
    hits: Flags  # (detections,)
    photos: Integers  # (detections,) index of the photo
    objects: Integers  # (photos,) number of labelled objects

    @cached_property
    def _ends(self) -> Integers:
        """How many detections each threshold keeps: equal scores stand or fall together."""
        return np.flatnonzero(np.diff(self.scores, prepend=np.inf, append=-np.inf))

    @property
    def thresholds(self) -> Floats:
        """The lowest score kept at each point of the curves. The first point keeps nothing."""
        return np.append(np.inf, self.scores)[self._ends]

    def _counts(self, weights: Array | None) -> tuple[Array, Array, float]:
        """False positives and hits at each threshold, and the objects there are to find."""
        weights = np.ones(len(self.objects), int) if weights is None else weights
        counted = weights[self.photos]
        kept = np.append(0, counted.cumsum())[self._ends]
        hits = np.append(0, (counted * self.hits).cumsum())[self._ends]
        return kept - hits, hits, float(weights @ self.objects) or 1.0

    def roc(self, weights: Array | None = None) -> tuple[Array, Floats]:
        """(false positives, recall) at each of `thresholds`."""
        false_positives, hits, objects = self._counts(weights)
        return false_positives, hits / objects

    def precision_recall(self, weights: Array | None = None) -> tuple[Floats, Floats]:
        """(precision, recall) at each of `thresholds`. Keeping nothing has precision 1."""
        false_positives, hits, objects = self._counts(weights)
        kept = hits + false_positives
        return np.divide(hits, kept, out=np.ones(len(kept)), where=kept > 0), hits / objects

    def recall_at(self, false_positives: float, weights: Array | None = None) -> float:
        """The share of objects found with at most this many false positives in the whole set."""
        counts, recall = self.roc(weights)
        return float(recall[counts.searchsorted(false_positives, "right") - 1])

    def average_precision(self, weights: Array | None = None) -> float:
        """The area under the best precision reachable at each recall, as in Pascal VOC 2010."""
        precision, recall = self.precision_recall(weights)
        best = np.maximum.accumulate(precision[::-1])[::-1]
        return float(np.diff(recall) @ best[1:])

    def threshold_at(self, false_positives_per_photo: float) -> float:
        """The lowest score to keep (score >= threshold) within this rate of false positives."""
        allowed = false_positives_per_photo * len(self.objects)
        point = self.roc()[0].searchsorted(allowed, "right") - 1
        if point == 0 and len(self.scores):  # keep nothing, by a threshold that can be stored
            return float(np.nextafter(np.float32(self.scores[0]), np.float32(np.inf)))
        return float(self.thresholds[point])

    def interval(
        self, figure: Callable[[Array], float], draws: int = 1000, level: float = 0.95
    ) -> tuple[float, float]:
        """The bootstrap interval over photos of `figure(weights)`, such as `average_precision`."""
        values = [figure(weights) for weights in resamplings(len(self.objects), draws)]
        low, high = np.quantile(values, [(1 - level) / 2, (1 + level) / 2])
        return float(low), float(high)

    def share_interval(
        self, figure: Callable[[Array], float], draws: int = 1000
    ) -> tuple[float, float]:
        """`interval` for a recall or a precision.

        At exactly 0 or 1 all resamplings agree, so the exact binomial bound over photos stands in.
        """
        low, high = self.interval(figure, draws)
        bound = 0.025 ** (1 / max(int(np.count_nonzero(self.objects)), 1))
        return (bound if low == 1 else low), (1 - bound if high == 0 else high)


def resamplings(photos: int, draws: int = 1000, seed: int = 0) -> Iterator[Integers]:
    """Bootstrap weights, each (photos,). Give the same ones to two detectors to pair them."""
    random = np.random.default_rng(seed)
    for _ in range(draws):
        yield np.bincount(random.integers(photos, size=photos), minlength=photos)


def usual_false_positives(dataset: Dataset) -> tuple[int, ...]:
    """The counts at which recall is reported: MIT+CMU's own, or 0.035, 0.1 and 0.35 a photo."""
    if dataset.layout == "mit_cmu":
        return (10, 31, 65, 167)
    return tuple(sorted({round(rate * len(dataset)) for rate in (0.035, 0.1, 0.35)}))


def match(dataset: Dataset, found: Sequence[Found], fit_convention: bool | None = None) -> Matches:
    """Let detections claim objects in order of score, at an overlap above a half.

    Any other detection is a false positive, unless it lies where the labels say nothing.
    With `fit_convention`, one shift and stretch first brings the detector's way of drawing boxes
    to the set's. That is the default for FDDB and MIT+CMU only.
    """
    if len(found) != len(dataset):
        raise InputError(f"{dataset.name} has {len(dataset)} photos, but {len(found)} results")
    if fit_convention is None:
        fit_convention = dataset.layout in ("fddb", "mit_cmu")
    ranked = [_ranked(result) for result in found]
    if fit_convention:
        shift, stretch = box_convention(dataset, [boxes for boxes, _ in ranked])

    rows = [np.empty((0, 3))]
    for index, photo in enumerate(dataset.photos):
        boxes, scores = ranked[index]
        if fit_convention:
            boxes = redrawn(boxes, shift, stretch)
        hits = claims(photo, boxes) >= 0
        judged = hits | ~unjudged(photo, boxes)
        rows.append(np.column_stack([scores, hits, np.full(len(boxes), index)])[judged])
    table = np.concatenate(rows)
    table = table[np.argsort(-table[:, 0], kind="stable")]
    return Matches(
        scores=table[:, 0].copy(),
        hits=table[:, 1].astype(bool),
        photos=table[:, 2].astype(np.int32),
        objects=np.array([len(photo.boxes) for photo in dataset.photos], np.int32),
    )


def _ranked(found: Found) -> tuple[Boxes, Floats]:
    """The boxes and scores as arrays, best first."""
    boxes = np.asarray(found.boxes, float).reshape(-1, 4)
    scores = np.asarray(found.scores, float).reshape(-1)
    order = np.argsort(-scores, kind="stable")
    return boxes[order], scores[order]


def claims(photo: Photo, boxes: Boxes) -> Integers:
    """For boxes in order of falling score, the index of the object that each claims, or -1."""
    overlap = _overlaps(photo, boxes)
    claimed = np.full(len(boxes), -1)
    for index in np.flatnonzero((overlap > HIT_OVERLAP).any(1)):
        best = overlap[index].argmax()
        if overlap[index, best] > HIT_OVERLAP:
            claimed[index] = best
            overlap[:, best] = 0
    return claimed


def unjudged(photo: Photo, boxes: Boxes) -> Flags:
    """Boxes mostly inside an ignored region, or off the objects of a partly labelled photo."""
    unknown = np.zeros(len(boxes), bool)
    if len(photo.ignored):
        unknown |= intersections(boxes, photo.ignored).max(1) > areas(boxes) / 2
    if not photo.complete:
        unknown |= ~intersections(boxes, photo.boxes).any(1)
    return unknown


def box_convention(dataset: Dataset, boxes: Sequence[Boxes]) -> tuple[Floats, Floats]:
    """The median (shift, stretch) in x and y from each object's first near box to the object.

    `boxes` holds each photo's detections, best first. The shift is in widths and heights.
    """
    pairs = []
    for photo, own in zip(dataset.photos, boxes, strict=True):
        near = _overlaps(photo, own) > NEAR_OVERLAP
        seen = near.any(0)
        if seen.any():
            first_near = near.argmax(0)[seen]
            pairs.append([own[first_near], photo.boxes[seen]])
    if not pairs:
        return np.zeros(2), np.ones(2)
    return convention(*np.concatenate(pairs, axis=1))


def _overlaps(photo: Photo, boxes: Boxes) -> Floats:
    """Intersection over union of each box with each object, which may be an ellipse."""
    shared = intersections(boxes, photo.boxes)
    sizes = areas(photo.boxes)
    if photo.ellipses is not None:
        box, face = np.nonzero(shared)
        shared[box, face] = _inside_ellipses(boxes[box], photo.ellipses[face])
        sizes = np.pi * photo.ellipses[:, 0] * photo.ellipses[:, 1]
    return shared / (areas(boxes)[:, None] + sizes - shared)


def _inside_ellipses(boxes: Boxes, ellipses: Floats) -> Floats:
    """The area of each box that lies in its ellipse, by the midpoint rule over rows."""
    major, minor, angle = ellipses[:, :3].T[..., None]
    left, top = (boxes[:, :2] - ellipses[:, 3:]).T[..., None]
    right, bottom = left + boxes[:, 2:3], top + boxes[:, 3:]
    # The ellipse is the unit disc under x = width * u + shear * v, y = height * v.
    height = np.hypot(major * np.sin(angle), minor * np.cos(angle))
    width = major * minor / height
    shear = (major**2 - minor**2) * np.sin(2 * angle) / (2 * height)
    first, last = (top / height).clip(-1, 1), (bottom / height).clip(-1, 1)
    v = first + (last - first) * (np.arange(_CHORDS) + 0.5) / _CHORDS
    half = width * np.sqrt(1 - v**2)
    chords = np.minimum(shear * v + half, right) - np.maximum(shear * v - half, left)
    return chords.clip(0).mean(1) * ((last - first) * height)[:, 0]
