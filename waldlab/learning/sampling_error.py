"""How far a probability, a ratio and θB are off when counted on a finite set (notebook 05)."""

from dataclasses import replace

import numpy as np

from waldlab.arrays import Floats, Integers
from waldlab.learning.thresholds import Tally, wald_ceiling

Numbers = Floats | float


def relative_error(p: Numbers, n: Numbers) -> Floats:
    """The standard deviation of k / n over p, for k binomial."""
    return np.sqrt((1 - p) / (p * n))


def ratio_error_bound(p1: Numbers, n1: Numbers, p2: Numbers, n2: Numbers) -> Floats:
    """The thesis's error of P1 / P2, over P1 / P2: as if both always erred the worst way round."""
    return relative_error(p1, n1) + relative_error(p2, n2)


def ratio_error(p1: Numbers, n1: Numbers, p2: Numbers, n2: Numbers) -> Floats:
    """The standard deviation of P1 / P2 over P1 / P2, to first order, for independent counts."""
    return np.hypot(relative_error(p1, n1), relative_error(p2, n2))


def accepted_shares(
    world: Tally,
    windows: int,
    alpha: float,
    beta: float,
    bayesian: bool,
    draws: int,
    rng: np.random.RandomState,
) -> Floats:
    """(draws, 2): the shares of the world's faces and background that an estimated θB accepts.

    Each θB comes from all of the world's faces and `windows` independent draws of its background.
    """
    samples = _multinomial(windows, world.background, draws, rng)
    ceilings = [wald_ceiling(replace(world, background=k), alpha, beta, bayesian) for k in samples]
    shares = np.vstack([np.column_stack(world.above()), [0, 0]])  # a last row for no θB at all
    return shares[world.sums.searchsorted(ceilings)]


def _multinomial(size: int, counts: Integers, draws: int, rng: np.random.RandomState) -> Integers:
    """(draws, bins), one binomial a bin, since NumPy's own multinomial differs by version."""
    samples = np.zeros((draws, len(counts)), int)
    left = np.full(draws, size)
    from_here = counts[::-1].cumsum()[::-1]
    for i in np.flatnonzero(counts):
        samples[:, i] = rng.binomial(left, counts[i] / from_here[i])
        left -= samples[:, i]
    return samples
