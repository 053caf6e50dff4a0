"""Fitting heads: ridge regression on the bins of the first weak classifiers (notebook 06)."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from waldlab.arrays import Array, Floats, Integers
from waldlab.compiled import kernel, spread
from waldlab.datasets.boxes import centres, face_rolls
from waldlab.datasets.synthesis import Copies
from waldlab.detection.classifier import REJECTED, Classifier
from waldlab.detection.heads import UNITS, Heads
from waldlab.detection.pyramid import Box
from waldlab.features import BINS, Windows
from waldlab.learning.preparation import Material

EXAMPLES = 300_000  # loosely placed copies, of which the classifier keeps about half
PENALTY = 30  # of the ridge regression, for each copy of an object: copies are no new evidence
BATCH = 4096  # copies whose windows are in memory at once
STEPS = 48  # of conjugate gradients


def ridge(bins: Array, targets: Floats, penalty: float) -> Floats:
    """(K, 16) tables whose entries, summed down each column of (K, n) `bins`, fit `targets`."""
    tables = _solve(np.ascontiguousarray(bins), targets - targets.mean(), float(penalty))
    return tables + targets.mean() / len(tables)


def as_heads(tables: dict[str, Floats]) -> Heads:
    return Heads({name: np.rint(table / UNITS[name]).astype(int) for name, table in tables.items()})


def surviving(
    classifier: Classifier,
    copies: Copies,
    cut: Callable[[Copies, int], Windows],
    rounds: int,
    threads: int,
) -> tuple[Copies, Array]:
    """The n copies that a scan would not reject, and their (`rounds`, n) bins.

    `cut` gives the windows of a batch of copies. It is also told the index of the batch's first.
    """

    def work(first: int) -> tuple[Integers, Array]:
        windows = cut(copies[first : first + BATCH], first)
        kept = np.flatnonzero(classifier.decide(windows).verdicts != REJECTED)
        return first + kept, windows[kept].bins(classifier.features[:rounds])

    kept, bins = zip(*spread(work, range(0, len(copies), BATCH), threads), strict=True)
    return copies[np.concatenate(kept)], np.concatenate(bins, axis=1)


def box_heads(classifier: Classifier, material: Material, threads: int = 1) -> Heads:
    """Heads that move a window's box to its object's, and read the roll where landmarks give it."""
    config = material.config
    usual = config.synthesis
    count = max(1, min(EXAMPLES // len(material.objects), 3 * (usual.copies or 1)))
    loose = replace(usual, copies=count, shift=usual.shift + 1.5, scale=min(usual.scale + 0.15, 1))

    def cut(batch: Copies, _: int) -> Windows:
        return material.windows(batch, loose, threads=1)

    copies = material.copies(loose, np.random.default_rng([config.seed, 10]))
    copies, bins = surviving(classifier, copies, cut, config.head_rounds, threads)

    def fit(values: Floats) -> Floats:
        known = np.isfinite(values)
        return ridge(bins[:, known], values[known], PENALTY * count)

    targets = _targets(copies, material.box)
    tables = spread(fit, targets.values(), threads)
    return as_heads(dict(zip(targets, tables, strict=True)))


def _targets(copies: Copies, box: Box) -> dict[str, Floats]:
    """What each head should answer for each copy, whose window has its own box at `box`."""
    own = np.array(box)
    boxes = copies.boxes
    x, y = ((centres(boxes) - centres(own)) / own[2:]).T
    width, height = np.log(boxes[:, 2:] / own[2:]).T
    roll = face_rolls(copies.landmarks)
    targets = {"x": x, "y": y, "width": width, "height": height, "roll": roll}
    return {name: values for name, values in targets.items() if np.isfinite(values).any()}


@kernel
def _solve(bins: Array, residuals: Floats, penalty: float) -> Floats:
    """Conjugate gradients on the normal equations, scaled by each bin's count."""
    tables = np.zeros((len(bins), BINS))
    sizes = _added_by_bin(np.full_like(tables, penalty), bins, np.ones_like(residuals))
    direction = np.zeros_like(tables)
    last_steepness = 1.0
    first_error = (residuals * residuals).sum()
    for _ in range(STEPS):
        slope = _added_by_bin(-penalty * tables, bins, residuals)
        steepness = (slope * slope / sizes).sum()
        if steepness <= 1e-20 * first_error:  # solved: steps on mere rounding errors would diverge
            break
        direction = slope / sizes + steepness / last_steepness * direction
        last_steepness = steepness
        change = _answers(direction, bins)
        curvature = (change * change).sum() + penalty * (direction * direction).sum()
        step = steepness / curvature
        tables += step * direction
        residuals -= step * change
    return tables


@kernel
def _answers(tables: Floats, bins: Array) -> Floats:
    """For each column of (K, n) `bins`, the sum of its entries in (K, 16) `tables`."""
    totals = np.zeros(bins.shape[1])
    for t in range(len(bins)):
        for i in range(len(totals)):
            totals[i] += tables[t, bins[t, i]]
    return totals


@kernel
def _added_by_bin(tables: Floats, bins: Array, values: Floats) -> Floats:
    """`tables`, with each example's value added in place to the entry of each of its bins."""
    for t in range(len(bins)):
        for i in range(len(values)):
            tables[t, bins[t, i]] += values[i]
    return tables
