"""Finding the feature that best separates two weighted classes: the least Z (Algorithm 1).

Counts on a few thousand examples, drawn by weight, screen the whole pool. The best few are then
fitted and judged on every example with its true weight.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from waldlab.arrays import Array, Floats
from waldlab.compiled import kernel, spread
from waldlab.features.lane_access import load
from waldlab.features.lanes import LANES, bits, count_bits
from waldlab.features.rules import BINS, Columns, Features
from waldlab.features.windows import Windows

if TYPE_CHECKING:
    from waldlab.features.family import Family

FITTING_BLOCKS = 2  # of each class, for the rough bin edges that screening needs


class Weighted(NamedTuple):
    """One class of the training set."""

    windows: Windows
    weights: Floats  # (n,), summing to 1

    def drawn(self, count: int, rng: np.random.Generator) -> Windows:
        """`count` windows in random order; each appears its expected number of times, rounded."""
        marks = (np.arange(count) + rng.random()) / count
        chosen = np.searchsorted(self.weights.cumsum(), marks).clip(max=len(self.weights) - 1)
        return self.windows[rng.permutation(chosen)]


def z_value(faces: Floats, background: Floats) -> Floats:
    """Z = 2 Σ √(W₊ W₋) over the last axis, for classes that weigh ½ each. 1 is useless."""
    return np.sqrt(faces * background).sum(-1) / np.sqrt(faces.sum(-1) * background.sum(-1))


def best_feature(
    family: Family,
    pool: Features,
    classes: tuple[Weighted, Weighted],
    rng: np.random.Generator,
    threads: int,
) -> Features:
    """The chosen feature, as a table of one row."""
    if family.shortlist < len(pool):
        z = _screen(family, pool, classes, rng, threads)
        pool = pool[np.sort(np.argsort(z, kind="stable")[: family.shortlist])]
    features, z = judge(family, pool, classes, threads)
    return features[[z.argmin()]]


def judge(
    family: Family, pool: Features, classes: tuple[Weighted, Weighted], threads: int = 1
) -> tuple[Features, Floats]:
    """The pool fitted to all examples, and each feature's exact Z."""
    faces, background = classes
    both = faces.windows + background.windows
    examples = both.columns(threads)

    def work(first: int) -> tuple[Features, Floats]:
        features = family.fitted(pool[first : first + 64], examples, len(both))
        bins = family.bins(features, examples)
        of_faces = histograms(bins, 0, faces.weights)
        of_background = histograms(bins, len(faces.weights), background.weights)
        return features, z_value(of_faces, of_background)

    features, z = zip(*spread(work, range(0, len(pool), 64), threads), strict=True)
    return np.concatenate(features), np.concatenate(z)


def drawn_columns(
    classes: tuple[Weighted, Weighted], count: int, rng: np.random.Generator, threads: int
) -> Columns:
    """About `count` examples drawn by weight. Faces fill the first half of the blocks."""
    faces, background = (side.drawn(count // (2 * LANES) * LANES, rng) for side in classes)
    return (faces + background).columns(threads)


def _screen(
    family: Family,
    pool: Features,
    classes: tuple[Weighted, Weighted],
    rng: np.random.Generator,
    threads: int,
) -> Floats:
    """A rough Z for every feature in the pool."""
    examples = drawn_columns(classes, family.draws, rng, threads)
    sides = np.split(examples, 2)
    few = np.concatenate([examples[:FITTING_BLOCKS], examples[-FITTING_BLOCKS:]])

    def work(first: int) -> Floats:
        features = family.fitted(pool[first : first + 1024], few, len(few) * LANES)
        counts = np.zeros((2, len(features), BINS))
        for side, tally in zip(sides, counts, strict=True):
            for block in range(0, len(side), 4):  # few at a time, so the bins stay in the cache
                _count(family.bins(features, side[block : block + 4]), tally)
        return z_value(*counts)

    return np.concatenate(spread(work, range(0, len(pool), 1024), threads))


@kernel
def _count(bins: Array, counts: Floats) -> None:
    """Add how often each bin occurs in each row."""
    rows, length = bins.shape
    for row in range(rows):
        for at in range(row * length, (row + 1) * length, LANES):
            lanes = load(bins, at)
            for b in range(BINS):
                counts[row, b] += count_bits(bits(lanes == b))


@kernel
def histograms(bins: Array, first: int, weights: Floats) -> Floats:
    """(features, 16): the weight in each bin, of the examples from column `first` on."""
    totals = np.zeros((len(bins), BINS))
    for row in range(len(bins)):
        own = bins[row, first : first + len(weights)]
        partial = np.zeros((4, BINS))  # four in turn, so that one sum need not wait for the last
        for i in range(len(weights)):
            partial[i & 3, own[i]] += weights[i]
        for b in range(BINS):
            totals[row, b] = partial[0, b] + partial[1, b] + partial[2, b] + partial[3, b]
    return totals
