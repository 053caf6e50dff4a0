"""The weights of a training set, and the tails and ratios that set a round's thresholds."""

import math
from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes

from waldlab.arrays import Floats
from waldlab.detection.classifier import VOTE_UNIT
from waldlab.lab import style
from waldlab.learning import thresholds
from waldlab.learning.thresholds import Tally


def weight_curves(ax: Axes, weights: Mapping[int, Floats], colour: str) -> Axes:
    """For each round, the weight that the heaviest examples hold. Later rounds are darker."""
    shades = np.linspace(0.2, 1, len(weights))
    for shade, (round_number, own) in zip(shades, weights.items(), strict=True):
        held = np.append(0, np.sort(own)[::-1].cumsum())
        shares = np.linspace(0, 100, len(held))
        ax.plot(shares, 100 * held, color=colour, alpha=shade, lw=1.3, label=str(round_number))
    ax.set(xlabel="heaviest examples, %", ylabel="their weight, %", xlim=(-2, 100), ylim=(0, 102))
    return ax


def sum_densities(ax: Axes, tally: Tally, bins: int = 70) -> Axes:
    """The distribution of H in each class."""
    sums = tally.sums / VOTE_UNIT
    width = math.ceil(len(sums) / bins)  # a whole number of sums, or the bars would ripple
    edges = (np.arange(tally.sums[0], tally.sums[-1] + width + 1, width) - 0.5) / VOTE_UNIT
    for name, counts in {"faces": tally.faces, "background": tally.background}.items():
        density = np.histogram(sums, edges, weights=counts, density=True)[0]
        ax.stairs(density, edges, fill=True, color=style.CLASSES[name], alpha=0.55, label=name)
    ax.set_ylabel("density of H")
    ax.legend(loc="upper left")
    return ax


def tails(ax: Axes, tally: Tally, above: bool) -> Axes:
    """The share of each class that a threshold would decide, as it rejects or accepts."""
    shares = tally.above() if above else tally.below()
    for (name, colour), own in zip(style.CLASSES.items(), shares, strict=True):
        ax.semilogy(tally.sums / VOTE_UNIT, _positive(own), color=colour, label=name)
    ax.set_ylabel(f"share with H {'≥' if above else '≤'} θ")
    return ax


def threshold_ratios(ax: Axes, tally: Tally, alpha: float, beta: float) -> Axes:
    """R_A and both estimates of R_B, with Wald's bounds."""
    sums = tally.sums / VOTE_UNIT
    rejection = thresholds.rejection_ratios(tally)
    plain = thresholds.acceptance_ratios(tally, bayesian=False)
    bayesian = thresholds.acceptance_ratios(tally)
    ax.semilogy(sums, _positive(rejection), color=style.BACKGROUND, label="$R_A$")
    ax.semilogy(sums, _positive(plain), color=style.FACE, label="$R_B$, plain")
    ax.semilogy(sums, _positive(bayesian), ":", color=style.FACE, label="$R_B$, Bayesian")
    for name, bound in zip("AB", thresholds.wald_bounds(alpha, beta), strict=True):
        ax.axhline(bound, color=style.NEUTRAL, lw=0.8)
        ax.text(1.01, bound, name, va="center", transform=ax.get_yaxis_transform())
    ax.set(xlabel="threshold θ on the running sum H", ylabel="background / faces")
    ax.legend(loc="lower left", bbox_to_anchor=(0, 0.15))
    return ax


def _positive(values: Floats) -> Floats:
    """With gaps where a logarithmic axis has no place for a value."""
    return np.where((values > 0) & np.isfinite(values), values, np.nan)
