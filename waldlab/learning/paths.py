"""Classifying by the path: a Markov chain of each class's bins (thesis 7.1, notebook 07)."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from waldlab.arrays import Array, Boxes, Floats, Integers
from waldlab.compiled import kernel
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.boxes import overlaps
from waldlab.detection import Detections, Detector
from waldlab.detection.classifier import VOTE_UNIT, Classifier
from waldlab.detection.merging import merge
from waldlab.detection.pyramid import boxes_at
from waldlab.detection.scan import COLUMN, ROW, SUM, scan
from waldlab.errors import InputError
from waldlab.evaluation import HIT_OVERLAP, NEAR_OVERLAP, Matches, match, unjudged
from waldlab.features import BINS, Windows

BACKGROUND, FACE, NEITHER = 0, 1, -1
FEWEST_PATHS = 20  # of each class


class Survivors(NamedTuple):
    """The windows of one photo that were not rejected."""

    boxes: Boxes
    scores: Floats  # H, less the detector's cutoff
    sides: Integers  # FACE, BACKGROUND or NEITHER
    bins: Array  # (T, n): each column is a path


def survivors(
    detector: Detector, dataset: Dataset, rounds: int | None = None, most: int | None = None
) -> Iterator[Survivors]:
    """Photo by photo, the windows that last `rounds` rounds (or all), each with its whole path.

    Nothing is accepted early, and no head moves a box. A photo gives at `most` so many of a class.
    """
    classifier = detector.classifier[:rounds].one_sided()
    rng = np.random.default_rng(0)
    for photo in dataset.photos:
        windows, boxes, sums = _scanned(detector, classifier, photo)
        sides = _sides(photo, boxes)
        kept = np.arange(len(sides))
        if most:
            faces = rng.permutation(kept[sides == FACE])[:most]
            background = rng.permutation(kept[sides == BACKGROUND])[:most]
            kept = np.append(faces, background)
        scores = (sums[kept] - detector.cutoff) / VOTE_UNIT
        bins = windows[kept].bins(detector.classifier.features)
        yield Survivors(boxes[kept], scores, sides[kept], bins)


def _scanned(
    detector: Detector, classifier: Classifier, photo: Photo
) -> tuple[Windows, Boxes, Floats]:
    """The windows of the detector's search that `classifier` keeps, their boxes and their sums."""
    family = classifier.family
    pyramid = detector.pyramid(photo.pixels())
    windows = [Windows.empty(family, 0)]
    boxes: list[Boxes] = [np.empty((0, 4))]
    sums: list[Array] = [np.empty(0)]
    for tile in pyramid.tiles:
        planes = pyramid.planes(tile)
        found = scan(classifier, planes, tile.rows, tile.columns)
        if len(found):
            rows, columns = found[:, ROW], found[:, COLUMN]
            windows.append(Windows.in_planes(family, planes, rows, columns))
            boxes.append(boxes_at(tile, family.step, detector.box, rows, columns))
            sums.append(found[:, SUM])
    return Windows.joined(family, windows), np.concatenate(boxes), np.concatenate(sums)


def _sides(photo: Photo, boxes: Boxes) -> Integers:
    """A box on a face is one, and a box well clear of all is background."""
    overlap = overlaps(boxes, photo.boxes).max(1, initial=0)
    clear = (overlap < NEAR_OVERLAP) & ~unjudged(photo, boxes)
    return np.select([overlap > HIT_OVERLAP, clear], [FACE, BACKGROUND], NEITHER)


@dataclass(frozen=True, eq=False)
class Chains:
    """How often each class stepped from one bin to another. Every path starts from bin 0."""

    counts: Integers  # (2, T, 16, 16): class, round, the bin before, the bin

    @classmethod
    def of(cls, photos: Iterable[Survivors]) -> Self:
        counts = np.zeros((2, 0, BINS, BINS), int)
        for found in photos:
            if not counts.size:
                counts = np.zeros((2, len(found.bins), BINS, BINS), int)
            _count(found.bins, found.sides, counts)
        background, faces = counts[:, :1].sum((1, 2, 3))
        if min(background, faces) < FEWEST_PATHS:
            raise InputError(
                f"{faces} paths of faces and {background} of background are too few: "
                f"a chain needs {FEWEST_PATHS}"
            )
        return cls(counts)

    def steps(self, smoothing: float = 100) -> Floats:
        """P(bin | the bin before, class), shaped like `counts`.

        Each row leans toward P(bin | class) with the weight of `smoothing` paths.
        """
        steps = self.counts + smoothing * self.shares()
        return steps / steps.sum(3, keepdims=True)

    def shares(self) -> Floats:
        """P(bin | class), shaped like `counts`: a chain that forgets the bin before."""
        bins = self.counts.sum(2, keepdims=True) + 1
        return np.broadcast_to(bins / bins.sum(3, keepdims=True), self.counts.shape)


def evidence(steps: Floats, photos: Iterable[Survivors]) -> Floats:
    """½ log P(path | face) / P(path | background) of every window, under chains with `steps`."""
    tables = (0.5 * np.log(steps[FACE] / steps[BACKGROUND])).astype(np.float32)
    return np.concatenate([_along(tables, found.bins) for found in photos])


def rescored(dataset: Dataset, photos: list[Survivors], scores: Floats) -> Matches:
    """The matches when the set's surviving windows are ranked by `scores` instead of by H.

    Each window takes the H that held its rank. Merging adds scores, so it would otherwise be moved
    by their mere scale and offset.
    """
    old = np.concatenate([own.scores for own in photos])
    ranked = np.empty(len(scores))
    ranked[scores.argsort(kind="stable")] = np.sort(old)
    ends = np.cumsum([len(own.scores) for own in photos])[:-1]
    found = []
    for own, new in zip(photos, np.split(ranked, ends), strict=True):
        merged = merge(np.column_stack([own.boxes, new])[new > 0])
        found.append(Detections(merged[:, :4], merged[:, 4], roll=np.zeros(len(merged))))
    return match(dataset, found)


@kernel
def _count(bins: Array, sides: Integers, counts: Integers) -> None:
    for t in range(len(bins)):
        for i in range(len(sides)):
            if sides[i] != NEITHER:
                before = bins[t - 1, i] if t else 0
                counts[sides[i], t, before, bins[t, i]] += 1


@kernel
def _along(tables: Floats, bins: Array) -> Floats:
    totals = np.zeros(bins.shape[1])
    for t in range(len(bins)):
        for i in range(len(totals)):
            before = bins[t - 1, i] if t else 0
            totals[i] += tables[t, before, bins[t, i]]
    return totals
