"""Building a ladder of thresholds, and calibrating it on held-out faces (notebook 08)."""

import math
from dataclasses import replace

import numpy as np

from waldlab.arrays import Integers
from waldlab.datasets.annotated import Dataset
from waldlab.detection import Classifier, Detector
from waldlab.detection.classifier import NO_CEILING
from waldlab.detection.ladder import Ladder
from waldlab.features import Windows
from waldlab.learning.thresholds import Tally, spent_by, spread_floor
from waldlab.measuring import crops

ALPHAS = 0, 0.005, 0.015, 0.04, 0.1, 0.2, 0.4, 0.7  # of the ratio faces, for the stored rungs
MOST_FACES = 30_000
BATCH = 2048  # faces whose 32-bit paths are in memory at once


def ladder_for(classifier: Classifier, ratio_faces: Windows) -> Ladder:
    """The spread rule at each of ALPHAS. It promises nothing until it is calibrated."""
    faces = ratio_faces[:: math.ceil(len(ratio_faces) / MOST_FACES)]
    batches = (faces[first : first + BATCH] for first in range(0, len(faces), BATCH))
    sums_by_round = np.concatenate([_paths(classifier, batch).T for batch in batches], axis=1)
    rungs = np.empty((len(ALPHAS), len(classifier)), int)
    alive = np.ones((len(ALPHAS), len(faces)), bool)
    for t, sums in enumerate(sums_by_round):
        spent = spent_by(t + 1, len(classifier))
        floor = int(sums.min()) - 1
        for k, alpha in enumerate(ALPHAS):  # no rung lies under the one before
            undecided = sums[alive[k] & (sums < NO_CEILING)]
            if len(undecided):
                tally = Tally.of(undecided, undecided[:0], len(undecided) / len(faces))
                lost = 1 - alive[k].mean()
                floor = max(floor, spread_floor(tally, alpha * spent - lost))
            floor = min(floor, int(classifier.ceilings[t]) - 1)
            rungs[k, t] = floor
            alive[k] &= sums > floor
    return Ladder(rungs, losses=np.empty(0, int))


def calibrated(detector: Detector, ladder: Ladder, dataset: Dataset) -> Detector:
    """With a ladder that knows where it loses each face of `dataset`, which training never saw."""
    paths = _paths(detector.classifier, _independent_faces(detector, dataset))
    return replace(detector, ladder=Ladder(ladder.rungs, ladder.losses_of(paths)))


def _independent_faces(detector: Detector, dataset: Dataset) -> Windows:
    """One unsynthesised face of a size searched for from each photo, or group of photos.

    Faces of one photo are alike, and a promise needs independent ones.
    """
    windows, copies = crops(detector, dataset)
    usable = np.flatnonzero(copies.objects.sizes >= detector.search.min_size)
    usable = np.random.default_rng(0).permutation(usable)
    photos = [dataset.photos[i] for i in copies.objects.photos[usable]]
    _, firsts = np.unique([photo.group or photo.name for photo in photos], return_index=True)
    return windows[usable[firsts]]


def _paths(classifier: Classifier, windows: Windows) -> Integers:
    """(n, T) running sums, held at the maximum once a face is accepted and cannot be lost."""
    paths = classifier.paths(windows).clip(-NO_CEILING + 1, NO_CEILING).astype(np.int16)
    accepted = np.logical_or.accumulate(paths >= classifier.ceilings, axis=1)
    paths[accepted] = NO_CEILING
    return paths
