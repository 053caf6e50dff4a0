"""The thesis's Algorithm 3: selectors that meet one example at a time (notebook 07).

A selector has a pool of M weak classifiers, and votes with the one of least weighted error. An
example passes from each selector to the next with its weight λ, which the vote raises or lowers.
Responses are measured in bins. Side 0 is y = −1, and side 1 is y = +1.
"""

import math
from typing import NamedTuple

import numpy as np

from waldlab.arrays import Floats, Integers
from waldlab.compiled import kernel
from waldlab.features.rules import BINS

PRIOR = 1.0  # the weight that every bin and class starts with
LEAST_VARIANCE = 0.01  # of a Gaussian, in bins squared
LARGEST_VOTE = 2.0  # two Gaussians' log ratio has no bound of its own
MEAN, VARIANCE = 0, 1  # the rows of a Gaussian model


class Selectors(NamedTuple):
    """The state of N selectors."""

    pools: Integers  # (N, M) the response that each weak classifier reads
    models: Floats  # (N, 2, 16, M) weights of the bins, or (N, 2, 2, M) means and variances
    seen: Floats  # (N, 2) the sum of λ for each class
    wrong: Floats  # (N, M) the sum of λ over the examples that each got wrong
    chosen: Integers  # (N,) the place in its pool of each selector's best
    unit: Floats  # (1,) what λ = 1 weighs now. To forget, this grows; nothing else need shrink.


def untaught(pools: Integers, gaussian: bool) -> Selectors:
    count, size = pools.shape
    models = np.zeros((count, 2, 2 if gaussian else BINS, size))
    if gaussian:
        models[:, :, MEAN] = BINS / 2
        models[:, :, VARIANCE] = (BINS / 4) ** 2
    return Selectors(
        pools,
        models,
        seen=np.zeros((count, 2)),
        wrong=np.zeros((count, size)),
        chosen=np.zeros(count, int),
        unit=np.ones(1),
    )


@kernel
def update(state: Selectors, examples: Floats, sides: Integers, real: bool, growth: float) -> None:
    """Algorithm 3, or Oza's boosting unless `real`. Each example weighs `growth` times the last.

    All of a pool meet the same λ, so the least λ_wrong is the least error.
    """
    pools, models, seen, wrong, chosen, unit = state
    x = np.empty(pools.shape[1])
    for example, side in zip(examples, sides):  # noqa: B905 (Numba has no `strict`)
        unit[0] *= growth
        if unit[0] > 1e30:
            _rescale(models, seen, wrong, unit)
        weight = unit[0]
        prior = PRIOR * unit[0]
        y = 2 * side - 1
        for n in range(len(pools)):
            # Teach every weak classifier of the pool.
            for m in range(len(x)):
                x[m] = example[np.uint64(pools[n, m])]
            seen[n, side] += weight
            if _is_binned(models[n]):
                _update_bins(models[n], wrong[n], x, side, weight)
            else:
                totals = seen[n, 0] + prior, seen[n, 1] + prior
                _update_gaussians(models[n], wrong[n], x, side, weight, totals)

            # Select the best, and let its vote reweigh the example.
            best = chosen[n] = wrong[n].argmin()
            vote = _vote(models[n], seen[n], best, x[best], prior)
            if real:
                weight *= math.exp(-y * vote)
            else:
                error = _error(wrong[n, best], seen[n], prior)
                weight /= 2 * (1 - error) if y * vote > 0 else 2 * error


@kernel
def sums(state: Selectors, examples: Floats, real: bool) -> Floats:
    """H of each example: Σ h, or Σ α sign(h) unless `real`."""
    pools, models, seen, wrong, chosen, unit = state
    totals = np.zeros(len(examples))
    prior = PRIOR * unit[0]
    for n, best in enumerate(chosen):
        error = _error(wrong[n, best], seen[n], prior)
        alpha = max(0.5 * math.log((1 - error) / error), 0)
        for i in range(len(examples)):
            vote = _vote(models[n], seen[n], best, examples[i, pools[n, best]], prior)
            totals[i] += vote if real else alpha * np.sign(vote)
    return totals


@kernel
def _vote(model: Floats, seen: Floats, m: int, response: float, prior: float) -> float:
    """h: half the log ratio of the classes' weights at this response."""
    if _is_binned(model):
        j = _bin(response)
        return 0.5 * math.log((model[1, j, m] + prior) / (model[0, j, m] + prior))
    distances, ratio = _gaussian_terms(model, m, response)
    odds = (seen[1] + prior) / (seen[0] + prior)
    vote = 0.25 * (distances + math.log(odds * odds * ratio))
    return min(max(vote, -LARGEST_VOTE), LARGEST_VOTE)


@kernel
def _error(wrong: float, seen: Floats, prior: float) -> float:
    return (wrong + prior) / (seen[0] + seen[1] + 2 * prior)


@kernel
def _is_binned(model: Floats) -> bool:
    return model.shape[1] == BINS


@kernel
def _bin(response: float) -> int:
    return int(min(max(response, 0.0), BINS - 1.0))


@kernel
def _update_bins(model: Floats, wrong: Floats, x: Floats, side: int, weight: float) -> None:
    for m in range(len(x)):
        j = _bin(x[m])
        model[side, j, m] += weight
        mistaken = model[side, j, m] <= model[1 - side, j, m]
        wrong[m] += weight * mistaken  # a branch would be a coin toss


@kernel
def _gaussian_terms(model: Floats, m: int, response: float) -> tuple[float, float]:
    """(d, r) for which the log ratio of the two densities is (d + log r) / 2."""
    minus = model[0, VARIANCE, m] + LEAST_VARIANCE
    plus = model[1, VARIANCE, m] + LEAST_VARIANCE
    ratio = minus / plus
    distances = (response - model[0, MEAN, m]) ** 2 - ratio * (response - model[1, MEAN, m]) ** 2
    return distances / minus, ratio


@kernel
def _update_gaussians(
    model: Floats, wrong: Floats, x: Floats, side: int, weight: float, totals: tuple[float, float]
) -> None:
    """A Kalman filter for a constant that is measured with noise 1/λ has the gain λ / Σλ."""
    gain = weight / totals[side]
    means = model[side, MEAN]
    variances = model[side, VARIANCE]
    for m in range(len(x)):
        surprise = x[m] - means[m]
        means[m] += gain * surprise
        variances[m] = (1 - gain) * (variances[m] + gain * surprise**2)

    terms = np.empty((2, len(x)))
    for m in range(len(x)):  # apart from the logarithms, so that this loop runs on vectors
        terms[0, m], terms[1, m] = _gaussian_terms(model, m, x[m])
    odds = totals[1] / totals[0]
    y = 2 * side - 1
    for m in range(len(x)):
        vote = terms[0, m] + math.log(odds * odds * terms[1, m])
        mistaken = y * vote <= 0
        wrong[m] += weight * mistaken


@kernel
def _rescale(models: Floats, seen: Floats, wrong: Floats, unit: Floats) -> None:
    """Bring the unit back to 1, before it overflows. Means and variances do not depend on it."""
    if _is_binned(models[0]):
        models /= unit[0]
    seen /= unit[0]
    wrong /= unit[0]
    unit[0] = 1
