"""A detector's results on labelled photos, with its worst mistakes cut out (notebook 10)."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from waldlab.arrays import Boxes, Floats
from waldlab.compiled import spread
from waldlab.datasets import Dataset, Photo, read_colour
from waldlab.datasets.boxes import areas, centres, intersections
from waldlab.detection import Detections, Detector
from waldlab.evaluation import Matches, claims, match, unjudged

LABELLED = "#00c853"
FOUND = "#ffc400"


@dataclass(frozen=True, eq=False)
class Mistake:
    """An object that was missed, or a detection without a label."""

    photo: Photo
    box: Floats
    score: float  # of a miss: that of its weak detection, or 0
    found: Boxes  # the photo's detections at the threshold
    missed: bool

    @property
    def cause(self) -> str:
        others = self.found if self.missed else self.photo.boxes
        smaller = np.minimum(areas(self.box), areas(others))
        if (intersections(self.box[None], others) > smaller / 2).any():
            return "boxes disagree"
        if not self.missed:
            return "no label here"
        return "score too low" if self.score else "not found"

    def picture(self, side: int = 160) -> Image.Image:
        """The box and its surroundings, with labels in green and detections in yellow."""
        reach = self.box[2:].max()
        left, top = (centres(self.box) - reach).round()
        span = max(round(2 * reach), 1)
        crop = read_colour(self.photo.source).crop((left, top, left + span, top + span))
        picture = crop.resize((side, side), Image.Resampling.BICUBIC)
        pen = ImageDraw.Draw(picture)
        for boxes, colour in (self.photo.boxes, LABELLED), (self.found, FOUND):
            for x, y, width, height in (boxes - [left, top, 0, 0]) * side / span:
                pen.rectangle((x, y, x + width, y + height), outline=colour, width=2)
        return picture


@dataclass(frozen=True, eq=False)
class Review:
    dataset: Dataset
    matches: Matches
    threshold: float
    misses: list[Mistake]  # worst first
    false_alarms: list[Mistake]
    seconds: float  # of one core, for the median photo once it is decoded

    def figures(self) -> dict[str, tuple[float, float, float]]:
        """Each with the ends of its 95 % interval over photos."""
        matches = self.matches
        point = (matches.thresholds >= self.threshold).sum() - 1
        figures = {
            "precision": lambda weights=None: matches.precision_recall(weights)[0][point],
            "recall": lambda weights=None: matches.precision_recall(weights)[1][point],
            "average precision": matches.average_precision,
        }
        draws = 1000 if len(matches.scores) < 20_000 else 200
        return {
            name: (float(figure()), *matches.share_interval(figure, draws))
            for name, figure in figures.items()
        }


def review(detector: Detector, dataset: Dataset, threads: int = 1) -> Review:
    def detect(photo: Photo) -> tuple[Detections, float]:
        pixels = photo.pixels()
        start = time.thread_time()
        return detector.detect(pixels, threshold=0), time.thread_time() - start

    results = spread(detect, dataset.photos, threads)
    detections = [found for found, _ in results]
    times = [seconds for _, seconds in results]
    mistakes = [
        mistake
        for photo, found in zip(dataset.photos, detections, strict=True)
        for mistake in _mistakes(photo, found, detector.threshold)
    ]
    misses = [mistake for mistake in mistakes if mistake.missed]
    false_alarms = [mistake for mistake in mistakes if not mistake.missed]
    return Review(
        dataset=dataset,
        matches=match(dataset, detections, fit_convention=False),
        threshold=detector.threshold,
        misses=sorted(misses, key=lambda miss: (miss.score, -areas(miss.box))),
        false_alarms=sorted(false_alarms, key=lambda alarm: -alarm.score),
        seconds=float(np.median(times)) if times else 0.0,
    )


def _mistakes(photo: Photo, found: Detections, threshold: float) -> Iterator[Mistake]:
    claimed = claims(photo, found.boxes)  # each detection's label, or -1
    kept = found.scores >= threshold
    shown = found.boxes[kept]
    scores = np.zeros(len(photo.boxes))
    scores[claimed[claimed >= 0]] = found.scores[claimed >= 0]
    for i in np.setdiff1d(np.arange(len(photo.boxes)), claimed[kept]):
        yield Mistake(photo, photo.boxes[i], scores[i], shown, missed=True)
    for i in np.flatnonzero(kept & (claimed < 0) & ~unjudged(photo, found.boxes)):
        yield Mistake(photo, found.boxes[i], found.scores[i], shown, missed=False)
