"""Maximal confidence: each box moves to where a classifier likes it best (notebook 04)."""

from dataclasses import replace

import numpy as np

from waldlab.arrays import Floats
from waldlab.compiled import spread
from waldlab.datasets.annotated import Dataset
from waldlab.datasets.boxes import areas, around, centres
from waldlab.datasets.objects import Objects
from waldlab.datasets.synthesis import Copies, Frame, Synthesis, plan
from waldlab.detection.classifier import VOTE_UNIT, Classifier
from waldlab.errors import InputError
from waldlab.features import Windows
from waldlab.learning.bootstrap import Bootstrap
from waldlab.learning.preparation import Material

PILOT_ROUNDS = 100  # of the classifier that aligns a training's faces
PILOT_RATIO_WINDOWS = 10**6
BATCH = 128  # copies whose moves are cut at once


def moves(frame: Frame, reach: float) -> Floats:
    """(k, 3) shifts in x and y, and scales, that move a box's edge by up to `reach` pixels each."""
    steps = min(int(np.ceil(reach)), 3)  # each way
    shifts = np.linspace(-reach, reach, 2 * steps + 1)
    scales = np.exp(np.array([-2, 0, 2]) * reach / np.sqrt(frame.area))
    grid = np.stack(np.meshgrid(shifts, shifts, scales, indexing="ij"), axis=-1).reshape(-1, 3)
    distances = np.abs(grid - [0, 0, 1]).sum(1).round(6)
    return grid[np.argsort(distances, kind="stable")]  # so that the smallest move wins a tie


def confidences(
    classifier: Classifier, dataset: Dataset, copies: Copies, grid: Floats, threads: int = 1
) -> Floats:
    """(copies, moves): H over all rounds, for each move of each copy."""

    def work(first: int) -> Floats:
        batch = np.arange(len(copies))[first : first + BATCH]
        tried = np.tile(grid, (len(batch), 1))
        moved = copies[batch.repeat(len(grid))].moved(tried[:, :2], tried[:, 2])
        windows = Windows.of_patches(classifier.family, moved.patches(dataset))
        return classifier.paths(windows)[:, -1] / VOTE_UNIT

    scores = np.concatenate(spread(work, range(0, len(copies), BATCH), threads))
    return scores.reshape(-1, len(grid))


def most_confident(
    classifier: Classifier,
    dataset: Dataset,
    objects: Objects,
    frame: Frame,
    reach: float,
    threads: int = 1,
) -> tuple[Objects, Floats]:
    """The objects with their best boxes, and the confidence of each. No landmarks are needed."""
    copies = plan(objects, Synthesis.off(), frame, np.random.default_rng(0))
    grid = moves(frame, reach)
    scores = confidences(classifier, dataset, copies, grid, threads)
    best = grid[scores.argmax(1)]
    zoom = np.sqrt(areas(objects.boxes) / frame.area)[:, None]  # the photo's pixels to a window's
    middles = centres(objects.boxes) + best[:, :2] * zoom
    sizes = objects.boxes[:, 2:] * best[:, 2:]
    return replace(objects, boxes=around(middles, sizes)), scores.max(1)


def realigned(material: Material, threads: int) -> Material:
    """With each box moved by a pilot classifier, and without the `outliers`."""
    config = material.config
    pilot = _pilot(material, threads)
    objects, confidence = most_confident(
        pilot, material.dataset, material.objects, material.frame, config.realign, threads
    )
    if config.outliers is None:
        return replace(material, objects=objects)
    kept = confidence >= config.outliers
    if kept.sum() < 2:
        raise InputError(
            f"outliers = {config.outliers:g} drops every face; the best has {confidence.max():.1f}"
        )
    note = f"dropped {(~kept).sum()} objects with a confidence under {config.outliers:g}"
    return replace(material, objects=objects[kept], notes=(*material.notes, note))


def _pilot(material: Material, threads: int) -> Classifier:
    """A short, one-sided classifier from the boxes as they are."""
    config = material.config
    quick = replace(
        config,
        rounds=min(config.rounds, PILOT_ROUNDS),
        beta=0,
        ratio_windows=min(config.ratio_windows, PILOT_RATIO_WINDOWS),
    )
    run = Bootstrap(replace(material, config=quick), threads)
    for _ in run:
        pass
    return run.classifier
