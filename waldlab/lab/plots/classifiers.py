"""The parts of a boosted classifier: filters, class histograms, votes and running sums."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patheffects import withStroke

from waldlab.arrays import Array, Floats, Integers
from waldlab.detection.classifier import NO_CEILING, NO_FLOOR, VOTE_UNIT, Classifier
from waldlab.features import Windows
from waldlab.lab import style


def haar_filter(ax: Axes, weights: Integers, backdrop: Floats, title: str = "") -> Axes:
    """A filter's pixels over a picture: white where they are added, black where subtracted."""
    grey = 0.3 + 0.45 * (backdrop - backdrop.min()) / (np.ptp(backdrop) or 1)
    ax.imshow(np.where(weights == 0, grey, weights > 0), vmin=0, vmax=1)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set_visible(True)
    ax.set_title(title, fontsize=8.5)
    return ax


def class_histograms(
    ax: Axes, values: Array, labels: Integers, weights: Floats | None = None, bins: int = 40
) -> Axes:
    """Where each class's weight lies. `labels` are 1 for a face and -1 for background."""
    weights = np.ones(len(values)) if weights is None else weights
    edges = _bar_edges(values, bins)
    for (name, colour), own in zip(style.CLASSES.items(), (labels > 0, labels < 0), strict=True):
        shares = np.histogram(values[own], edges, weights=weights[own] / weights[own].sum())[0]
        ax.stairs(shares, edges, fill=True, color=colour, alpha=0.55, label=name)
    ax.set_ylabel("share of the class")
    ax.margins(y=0.25)  # room for a legend
    return ax


def _bar_edges(values: Array, bins: int) -> Floats:
    """About so many equal bars over all but the outermost values."""
    low, high = np.quantile(values, [0.002, 0.998])
    step = (high - low) / bins
    if values.dtype.kind in "iu":  # each bar must span equally many whole numbers
        low = np.floor(low) - 0.5
        step = round(step)
    step = step or 1
    return np.arange(low, high + step, step)


def vote_bars(ax: Axes, votes: Floats) -> Axes:
    """A weak classifier's vote in each bin, in the colour of the class that it speaks for."""
    ax.bar(np.arange(len(votes)), votes, color=np.where(votes > 0, style.FACE, style.BACKGROUND))
    ax.axhline(0, color=style.NEUTRAL, lw=0.8)
    ax.set(xlabel="bin", ylabel="vote", xticks=range(0, len(votes), 3))
    return ax


def walks(ax: Axes, sums: Floats, stops: Integers, colour: str, label: str) -> Axes:
    """(n, T) running sums, each drawn as far as its step in `stops`, which counts from 1."""
    steps = np.arange(1, sums.shape[1] + 1)
    taken = np.where(steps <= stops[:, None], sums, np.nan)
    # Joined into one line with gaps, they are drawn much faster.
    gapped = np.pad(taken, [(0, 0), (0, 1)], constant_values=np.nan)
    xs = np.tile(np.append(steps, np.nan), len(sums))
    ax.plot(xs, gapped.ravel(), color=colour, lw=0.6, alpha=0.5)
    ax.plot(stops, sums[np.arange(len(sums)), stops - 1], ".", color=colour, label=label)
    return ax


def threshold_line(thresholds: Integers) -> Floats:
    """A classifier's floors or ceilings in units of H, with NaN for a round that has none."""
    is_set = (thresholds > NO_FLOOR) & (thresholds < NO_CEILING)
    return np.where(is_set, thresholds / VOTE_UNIT, np.nan)


def sequential_test(ax: Axes, classifier: Classifier, faces: Windows, background: Windows) -> Axes:
    """The thresholds, and each window's running sum up to its decision."""
    for (name, colour), windows in zip(style.CLASSES.items(), (faces, background), strict=True):
        sums = classifier.paths(windows) / VOTE_UNIT
        walks(ax, sums, classifier.decide(windows).rounds, colour, name)
    _threshold_steps(ax, threshold_line(classifier.floors), style.BACKGROUND, "θA, reject")
    _threshold_steps(ax, threshold_line(classifier.ceilings), style.FACE, "θB, accept")
    ax.set(xlabel="weak classifiers measured", ylabel="running sum H")
    return ax


def _threshold_steps(ax: Axes, line: Floats, colour: str, label: str) -> None:
    if np.isfinite(line).any():
        edges = np.arange(len(line) + 1) + 0.5
        steps = ax.stairs(line, edges, baseline=None, color=colour, lw=2.5, label=label)
        steps.set(zorder=3, path_effects=[withStroke(linewidth=5, foreground="white")])
