"""Figures of an arm with 95 % intervals that cover both seeds and test photos (notebook 08).

A figure is a table with a row for each seed. Column 0 is its value, and each further column its
value on a resampling of the photos. All arms get the same resamplings, and tables line up by
seed, so `recall(first) - recall(second)` is the paired difference.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
import pandas as pd
from scipy import stats

from waldlab.arrays import Array, Floats, Integers
from waldlab.errors import InputError
from waldlab.evaluation import Matches, resamplings
from waldlab.lab.sweeps.runs import Run, Runs
from waldlab.lab.uncertainty import Estimate

DRAWS = 500
Arm = Sequence[Run]


def interval(figure: pd.DataFrame) -> Estimate:
    """(mean, low, high). One seed says nothing of the next, so it gives no bounds.

    The variances from seeds and from photos add. Few seeds estimate theirs badly, which
    Student's t allows for, with Satterthwaite's degrees of freedom.
    """
    values = figure.dropna().to_numpy(float)
    seeds = len(values)
    mean = float(values[:, 0].mean()) if seeds else math.nan
    if seeds < 2:
        return mean, math.nan, math.nan
    of_seeds = values[:, 0].var(ddof=1) / seeds
    of_photos = values[:, 1:].mean(0).var() if values.shape[1] > 1 else 0
    freedom = (seeds - 1) * (1 + of_photos / of_seeds) ** 2 if of_seeds else math.inf
    reach = float(stats.t.ppf(0.975, freedom) * math.sqrt(of_seeds + of_photos))
    return mean, mean - reach, mean + reach


def by_seed(arm: Arm, figure: Callable[[Run], float | Floats]) -> pd.DataFrame:
    """Any figure of a run. If it is one number, its interval covers the seeds alone."""
    return pd.DataFrame([np.atleast_1d(figure(run)) for run in arm], [run.seed for run in arm])


def recall(arm: Arm, test: str | None = None, one_sided: bool = False) -> pd.DataFrame:
    """Per cent of objects found: the mean over a set's usual false positives, or over all sets."""
    tests = [test] if test else arm[0].tests
    return by_seed(arm, lambda run: np.mean([_recall(run, name, one_sided) for name in tests], 0))


def early(arm: Arm, photos: str, what: str, length: int | None = None) -> pd.DataFrame:
    """A cell of the thesis's table: FN, TP or TN in per cent, FP a million windows, or speed.

    `photos` is a test set, "held_out" or "background". `length` is by default the whole classifier.
    """

    def figure(run: Run) -> Floats:
        lengths = run.scores["lengths"]
        if f"{photos}/{what}" not in run.scores:
            raise InputError(f"arm {run.arm} has no {what} on {photos}")
        if length is not None and length not in lengths:
            return np.full(1 + DRAWS, np.nan)
        row = -1 if length is None else lengths.searchsorted(length)
        counts = run.scores[f"{photos}/{what}"][row]
        windows = run.scores[f"{photos}/windows"][row]
        weights = _weights(photos, len(counts))
        unit = {"speed": 1, "FP": 1e6}.get(what, 100)
        return unit * (weights @ counts) / np.maximum(weights @ windows, 1)

    return by_seed(arm, figure)


def roc(arm: Arm, test: str, false_positives: Array, one_sided: bool = False) -> Floats:
    """(seeds, counts): per cent recall at each count of false positives."""
    return 100 * np.array([_found(run.matches(test, one_sided), false_positives) for run in arm])


def log_bound(run: Run, column: str = "z_ratio") -> Floats:
    """By round, the logarithm of boosting's bound on the error: the product of Z so far."""
    return np.log(run.history[column].to_numpy()).cumsum()


def compared(runs: Runs, reference: str, arms: Sequence[str] = ()) -> pd.DataFrame:
    """Each arm's recall, and its difference from the reference's on the seeds that both have."""
    rows = {}
    for arm in arms or runs:
        own = recall(runs[arm])
        rows[arm] = interval(own)[0], *interval(own - recall(runs[reference]))
    columns = ["recall", "difference", "low", "high"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("arm")


@lru_cache(4096)
def _recall(run: Run, test: str, one_sided: bool) -> Floats:
    """(1 + DRAWS,)"""
    matches = run.matches(test, one_sided)
    usual = run.scores[f"{test}/false_positives"]
    # No resampling reads the curve this far out, and most detections lie beyond.
    near = (~matches.hits).cumsum() <= 3 * usual.max() + 100
    matches = Matches(
        matches.scores[near], matches.hits[near], matches.photos[near], matches.objects
    )
    draws = _weights(test, len(matches.objects))
    return 100 * np.array([_found(matches, usual, weights).mean() for weights in draws])


def _found(matches: Matches, false_positives: Array, weights: Integers | None = None) -> Floats:
    """`Matches.recall_at` for many counts, from one curve."""
    counts, found = matches.roc(weights)
    return found[counts.searchsorted(false_positives, "right") - 1]


@cache
def _weights(name: str, photos: int) -> Integers:
    """(1 + DRAWS, photos). Each set has resamplings of its own."""
    seed = zlib.crc32(name.encode())
    return np.array([np.ones(photos, int), *resamplings(photos, DRAWS, seed)])
