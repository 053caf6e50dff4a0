"""A detector on a whole set: its matches, and the thesis's table (notebook 08)."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from waldlab.arrays import Integers
from waldlab.compiled import spread
from waldlab.datasets.annotated import Dataset, Photo
from waldlab.datasets.objects import Objects
from waldlab.datasets.synthesis import Copies, Frame, Synthesis, plan
from waldlab.detection import Detections, Detector
from waldlab.detection.classifier import ACCEPTED, REJECTED
from waldlab.detection.scan import ROUNDS, VERDICT, scan
from waldlab.evaluation import Matches, match
from waldlab.features import Windows

LENGTHS = 50, 100, 300, 500  # of the classifier, in the thesis's tables


def detect_all(
    detector: Detector,
    dataset: Dataset,
    threads: int = 1,
    progress: Callable[[], Any] | None = None,
) -> list[Detections]:
    """Every detection in every photo, weak ones too."""

    def detect(photo: Photo) -> Detections:
        found = detector.detect(photo.pixels(), threshold=0)
        if progress:
            progress()
        return found

    return spread(detect, dataset.photos, threads)


def evaluate(detector: Detector, dataset: Dataset, threads: int = 1) -> Matches:
    return match(dataset, detect_all(detector, dataset, threads))


def crops(detector: Detector, dataset: Dataset) -> tuple[Windows, Copies]:
    """For each labelled object, the one window that has the detector's box on it."""
    family = detector.classifier.family
    x, y, width, height = detector.box
    frame = Frame(family.width, family.height)
    filling = plan(Objects.of(dataset), Synthesis.off(), frame, np.random.default_rng(0))
    centred = filling.moved(np.zeros(2), scales=np.sqrt(frame.area / (width * height)))
    copies = centred.moved(frame.centre - [x + width / 2, y + height / 2])
    return Windows.of_patches(family, copies.patches(dataset)), copies


def table_lengths(detector: Detector) -> list[int]:
    """The thesis's lengths that the classifier exceeds, and then its own."""
    whole = len(detector.classifier)
    return [*(length for length in LENGTHS if length < whole), whole]


def thesis_table(
    detector: Detector,
    faces: Dataset,
    background: Dataset,
    lengths: Sequence[int] = (),
    threads: int = 1,
) -> list[dict[str, float]]:
    """A row for each length of the classifier: its early decisions, and weak classifiers a window.

    FN and TP are shares of one crop a face. FP is a count, and TN a share, of all windows from
    24 px at scale step 1.25 in the photos of `background`, which must show no face.
    """
    classifier = detector.classifier
    on_faces = _Stops(len(classifier))
    decisions = classifier.decide(crops(detector, faces)[0])
    on_faces.add(decisions.rounds, decisions.verdicts)
    on_background = _Stops(len(classifier))
    for stops in spread(partial(background_stops, detector), background.photos, threads):
        on_background.counts += stops.counts

    rows = []
    for length in [n for n in lengths if n <= len(classifier)] or [len(classifier)]:
        row = {
            "length": length,
            "FN": on_faces.within(length, REJECTED) / on_faces.windows,
            "TP": on_faces.within(length, ACCEPTED) / on_faces.windows,
            "speed_faces": on_faces.speed(length),
            "FP": on_background.within(length, ACCEPTED),
            "TN": on_background.within(length, REJECTED) / on_background.windows,
            "speed_background": on_background.speed(length),
            "windows": on_background.windows,
        }
        rows.append(row)
    return rows


class _Stops:
    """How many windows got each verdict in each round."""

    def __init__(self, rounds: int) -> None:
        self.counts = np.zeros((3, rounds + 1), int)

    def add(self, rounds: Integers, verdicts: Integers) -> None:
        cells = np.ravel_multi_index((verdicts - REJECTED, rounds), self.counts.shape)
        self.counts += np.bincount(cells, minlength=self.counts.size).reshape(self.counts.shape)

    @property
    def windows(self) -> int:
        """At least 1, so that a share of no windows is 0."""
        return max(int(self.counts.sum()), 1)

    def within(self, length: int, verdict: int) -> int:
        return int(self.counts[verdict - REJECTED, : length + 1].sum())

    def speed(self, length: int) -> float:
        """The mean number of weak classifiers that a window meets, of the first `length`."""
        rounds = np.arange(self.counts.shape[1]).clip(max=length)
        return int(self.counts.sum(0) @ rounds) / self.windows


def background_stops(detector: Detector, photo: Photo) -> _Stops:
    classifier = detector.classifier
    search = replace(detector.search, min_size=24, max_size=None, scale_step=1.25, overhang=0)
    stops = _Stops(len(classifier))
    pyramid = detector.pyramid(photo.pixels(), search)
    for tile in pyramid.tiles:
        found = scan(classifier, pyramid.planes(tile), tile.rows, tile.columns, rejected=True)
        stops.add(found[:, ROUNDS], found[:, VERDICT])
    return stops
