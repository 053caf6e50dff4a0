"""Arms of a sweep side by side: ROC bands, differences, and error bounds (notebook 08)."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from waldlab.arrays import Array, Floats
from waldlab.lab import style
from waldlab.lab.plots.shared import plain_log_ticks
from waldlab.lab.sweeps.comparison import Arm, log_bound, roc
from waldlab.lab.uncertainty import Estimate

_SET_NAMES = {"mit_cmu": "MIT+CMU", "fddb": "FDDB", "held_out": "the held-out photos"}


def band(ax: Axes, x: Array, by_seed: Floats, label: str) -> Axes:
    """The mean of (seeds, x) values, in a band from the lowest seed to the highest."""
    [line] = ax.plot(x, by_seed.mean(0), label=label)
    ax.fill_between(x, by_seed.min(0), by_seed.max(0), color=line.get_color(), alpha=0.15, lw=0)
    return ax


def roc_bands(ax: Axes, arms: Mapping[str, Arm], test: str, one_sided: bool = False) -> Axes:
    """Each arm's ROC on one test set, around that set's usual counts of false positives."""
    any_run = next(iter(arms.values()))[0]
    usual = any_run.scores[f"{test}/false_positives"]
    counts = np.geomspace(max(usual.min() / 2, 1), 2 * usual.max() + 2, 80)
    for label, arm in arms.items():
        band(ax, counts, roc(arm, test, counts, one_sided), label)
    ax.set(
        xscale="log", xlabel=f"false positives on {_SET_NAMES.get(test, test)}", ylabel="recall (%)"
    )
    plain_log_ticks(ax.xaxis)
    ax.grid()
    ax.legend(loc="lower right")
    return ax


def differences(ax: Axes, estimates: Mapping[str, Estimate], label: str) -> Axes:
    """A dot and its interval for each estimate, the first on top. Filled, it is clear of 0."""
    for row, (mean, low, high) in enumerate(estimates.values()):
        colour = style.SERIES[2]
        fill = colour if low > 0 or high < 0 else "white"
        ax.plot([low, high], [row, row], color=colour)
        ax.plot(mean, row, "o", color=colour, markerfacecolor=fill)
    ax.axvline(0, color=style.NEUTRAL, lw=1)
    ax.set_yticks(range(len(estimates)), list(estimates))
    ax.set(xlabel=label, ylim=(len(estimates) - 0.5, -0.5))
    ax.grid(axis="x")
    return ax


def error_bounds(ax: Axes, arms: Mapping[str, Arm], column: str) -> Axes:
    """The product of Z by round, on the set that `column` of the history names."""
    for label, arm in arms.items():
        rounds = min(len(run.history) for run in arm)
        logs = np.array([log_bound(run, column)[:rounds] for run in arm])
        band(ax, np.arange(1, rounds + 1), logs / np.log(10), label)
    ax.set(xlabel="round", ylabel="log₁₀ of the product of Z")
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
    ax.label_outer()
    ax.grid()
    return ax
