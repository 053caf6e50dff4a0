"""The detector: a classifier, where it looks, and what it reports."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from waldlab.arrays import Boxes, Flags, Floats, Integers, Pixels
from waldlab.compiled import spread
from waldlab.datasets.images import ImageSource, read_grey
from waldlab.detection import model_file, turning
from waldlab.detection.classifier import NO_CEILING, NO_FLOOR, Classifier
from waldlab.detection.heads import Heads
from waldlab.detection.ladder import Ladder
from waldlab.detection.merging import merge
from waldlab.detection.pyramid import Box, Pyramid, Search, Tile, boxes_at
from waldlab.detection.rows import NO_ROWS, SCORE, YAW, clipped, described, rolls
from waldlab.detection.scan import COLUMN, NO_HEADS, ROW, scan
from waldlab.errors import InputError


@dataclass(frozen=True, eq=False)
class Detections:
    """What was found in one image, best first. Angles are in degrees."""

    boxes: Boxes
    scores: Floats
    roll: Floats  # clockwise; the box is that of the object turned upright about its centre
    yaw: Floats | None = None  # positive looks to the picture's left; None if the model has no pose

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, which: slice | Integers | Flags) -> "Detections":
        yaw = None if self.yaw is None else self.yaw[which]
        return Detections(self.boxes[which], self.scores[which], self.roll[which], yaw)


@dataclass(frozen=True, eq=False)
class Detector:
    """Finds one kind of object. It never changes, so threads can share it."""

    classifier: Classifier
    box: Box  # where the object lies in the classifier's window
    search: Search = field(default_factory=Search)
    cutoff: int = 0  # a window counts by how far its final sum exceeds this
    threshold: float = 0.0  # the least score that is reported by default
    heads: Heads = NO_HEADS
    ladder: Ladder | None = field(default=None, repr=False)
    about: dict[str, Any] = field(default_factory=dict, repr=False)  # settings, data, results
    history: tuple[dict[str, Any], ...] = field(default=(), repr=False)  # from training; not saved

    def __post_init__(self) -> None:
        family = self.classifier.family
        size = np.array([family.width, family.height])
        corner, sides = np.reshape(self.box, (2, 2)) / size
        if not ((abs(corner) <= 4).all() and (sides >= 1 / 8).all() and (sides <= 8).all()):
            raise InputError(f"the box {self.box} does not belong to a {size[0]}×{size[1]} window")
        if not len(self.classifier) or len(self.heads.packed) > len(self.classifier):
            raise InputError("a detector needs a weak classifier, and as many as its heads read")
        if self.ladder and self.ladder.rungs.shape[1] != len(self.classifier):
            raise InputError("the ladder and the classifier differ in length")
        if not NO_FLOOR <= self.cutoff < NO_CEILING or not math.isfinite(self.threshold):
            raise InputError("the cutoff must fit a 16-bit sum, and the threshold be finite")

    @classmethod
    def load(cls, model: str | Path = "faces") -> "Detector":
        """A model file, or a bundled model: "faces", "faces-fast" or "faces-haar"."""
        return model_file.read(model, cls)

    def save(self, path: str | Path) -> None:
        model_file.write(self, path)

    def detect(
        self,
        image: ImageSource,
        threads: int = 1,
        *,
        threshold: float | None = None,
        min_size: float | None = None,
        max_size: float | None = None,
        max_roll: float = 0,
    ) -> Detections:
        """Find objects in a file, a Pillow image or an array. `threshold=0` keeps weak ones too."""
        search = self.searching(min_size, max_size)
        turns = turning.angles(max_roll)
        if not isinstance(threads, Integral) or threads < 1:
            raise InputError(f"threads must be 1 or more, not {threads}")
        if threshold is not None and math.isnan(threshold):
            raise InputError(f"threshold must be a number, not {threshold}")
        least = float(self.threshold if threshold is None else threshold)
        pixels = read_grey(image)
        windows_in = partial(self.windows, search=search, threads=threads)
        if len(turns) == 1:
            found = clipped(merge(windows_in(pixels)), least, *pixels.shape)
        else:
            tilted = turning.raised(least, len(turns)) if threshold is None else least
            found = turning.detect_turned(windows_in, pixels, turns, least, tilted)
        yaw = found[:, YAW] if "yaw" in self.heads.tables else None
        return Detections(found[:, :4], found[:, SCORE], rolls(found), yaw)

    def retuned(self, alpha: float) -> "Detector":
        """The same detector, rejecting early at most `alpha` of faces like its held-out ones.

        That holds with 95 % confidence, for the one window on each face. A larger α is faster.
        """
        if self.ladder is None:
            raise InputError("this model cannot be retuned: it was trained with hold_out = 0")
        floors = self.ladder.floors(self.ladder.position(alpha))
        classifier = replace(self.classifier, floors=floors)
        return replace(self, classifier=classifier, about=self.about | {"retuned": alpha})

    def searching(self, min_size: float | None = None, max_size: float | None = None) -> Search:
        """The model's own search, with other sizes where they are given."""
        if min_size is None and max_size is None:
            return self.search
        low = self.search.min_size if min_size is None else min_size
        high = self.search.max_size if max_size is None else max_size
        search = replace(self.search, min_size=low, max_size=high)
        if high is not None and high < low:
            raise InputError(f"max_size {high:g} is below min_size {low:g}")
        return search

    def pyramid(self, pixels: Pixels, search: Search | None = None) -> Pyramid:
        return Pyramid(pixels, self.classifier.family, self.box, search or self.search)

    def windows(self, pixels: Pixels, search: Search | None = None, threads: int = 1) -> Floats:
        """Before merging: rows of x, y, width, height, score, the roll's cosine and sine, yaw."""
        pyramid = self.pyramid(pixels, search)
        classifier = self._with_cutoff
        step = classifier.family.step
        top_sum = classifier.reach[1] + len(classifier) + 1  # so accepted windows outrank all

        def work(tile: Tile) -> Floats:
            planes = pyramid.planes(tile)
            found = scan(classifier, planes, tile.rows, tile.columns, heads=self.heads)
            if not len(found):
                return NO_ROWS
            boxes = boxes_at(tile, step, self.box, found[:, ROW], found[:, COLUMN])
            return described(found, boxes, self.cutoff, top_sum)

        return np.concatenate([NO_ROWS, *spread(work, pyramid.tiles, threads)])

    @cached_property
    def _with_cutoff(self) -> Classifier:
        """The classifier, rejecting in its last round what does not exceed the cutoff."""
        floors = self.classifier.floors.copy()
        floors[-1] = min(max(floors[-1], self.cutoff), self.classifier.ceilings[-1] - 1)
        return replace(self.classifier, floors=floors)
