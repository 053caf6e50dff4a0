"""The photos that training never sees, and the default threshold that they give."""

from dataclasses import replace

import numpy as np

from waldlab.datasets import Dataset
from waldlab.detection import Detector
from waldlab.evaluation import Matches
from waldlab.measuring import evaluate

SPLITS_TRIED = 19


def split(
    dataset: Dataset, backgrounds: Dataset | None, share: float
) -> tuple[Dataset, Dataset | None, Dataset]:
    """The photos and backgrounds to train on, and those of both that are held out."""
    rest, held_out = _fair_split(dataset, share)
    if backgrounds:
        backgrounds, others = backgrounds.split(share)
        held_out += others
    return rest, backgrounds, replace(held_out, layout="boxes")


def _fair_split(dataset: Dataset, share: float) -> tuple[Dataset, Dataset]:
    """In a small set, chance may hold out no object, or most of them. So try several splits."""
    most = max(2 * share, 0.5) * dataset.objects
    for seed in range(SPLITS_TRIED if share else 0):
        rest, held_out = dataset.split(share, seed)
        if 0 < held_out.objects <= most:
            return rest, held_out
    return dataset.split(0)


def with_threshold(
    detector: Detector, held_out: Dataset, false_alarms: float | None, threads: int
) -> Detector:
    """With the threshold that gives `false_alarms` a photo on `held_out`, or else the best F1.

    Only the photos in which every object is labelled count for the rate.
    """
    matches = evaluate(detector, held_out, threads)
    complete = sum(photo.complete for photo in held_out.photos)
    if false_alarms is None:
        threshold = best_f1(matches)
    else:
        threshold = matches.threshold_at(false_alarms * complete / len(held_out))
    hits = matches.hits[matches.scores >= threshold]
    results = {
        "photos": len(held_out),
        "objects": held_out.objects,
        "precision": float(hits.mean()) if len(hits) else 1.0,
        "recall": float(hits.sum() / held_out.objects),
        "false_alarms": float((~hits).sum() / max(complete, 1)),
        "average_precision": matches.average_precision(),
    }
    return replace(detector, threshold=threshold, about=detector.about | {"held_out": results})


def best_f1(matches: Matches) -> float:
    """The middle of the scores that do about as well as the best: few objects cannot tell more."""
    precision, recall = matches.precision_recall()
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    if not f1.any():
        return 0.0
    tolerance = 0.25 / np.sqrt(matches.objects.sum())
    good = np.flatnonzero((f1 >= f1.max() - tolerance) & (f1 > 0))
    scores = np.append(matches.thresholds, 0)
    return float(scores[good[0]] + scores[good[-1] + 1]) / 2
