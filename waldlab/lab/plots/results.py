"""How a trained detector does, and how its training went."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from waldlab.lab import style
from waldlab.lab.plots.shared import picture
from waldlab.lab.review import Mistake, Review
from waldlab.learning.history import Record


def precision_recall(ax: Axes, review: Review, label: str | None = None) -> Axes:
    """The curve, with a dot at the detector's threshold."""
    precision, recall = review.matches.precision_recall()
    point = (review.matches.thresholds >= review.threshold).sum() - 1
    ax.plot(recall, precision, "-o", markevery=[point], label=label)
    ax.set(xlabel="recall", ylabel="precision", xlim=(0, 1.02), ylim=(0, 1.02))
    return ax


def by_threshold(ax: Axes, review: Review) -> Axes:
    """Precision and recall at each threshold, with a line at the detector's own."""
    precision, recall = review.matches.precision_recall()
    thresholds = review.matches.thresholds[1:]  # the first keeps nothing
    ax.step(thresholds, precision[1:], where="post", label="precision")
    ax.step(thresholds, recall[1:], where="post", label="recall")
    ax.axvline(review.threshold, color=style.NEUTRAL, ls=":", label="default")
    ax.set(xlabel="threshold", ylabel="share", xlim=(0, None), ylim=(0, 1.02))
    ax.legend(loc="best", frameon=True, edgecolor="none")
    return ax


def rejections(ax: Axes, history: Sequence[Record]) -> Axes:
    """By round, the background that is left and the objects that are lost."""
    rounds = np.array([record["round"] for record in history])
    left = np.array([1 - record["background_rejected"] for record in history])
    lost = np.array([record["faces_rejected"] for record in history])
    curves = (left, style.BACKGROUND, "background left"), (lost, style.FACE, "objects lost")
    for shares, colour, name in curves:
        seen = shares > 1e-12  # the axis is logarithmic
        if seen.any():
            ax.plot(rounds[seen], shares[seen], color=colour, label=name)
    ax.set(xlabel="round", ylabel="share of windows", yscale="log")
    ax.legend(loc="upper right")
    return ax


def mistake(ax: Axes, mistake: Mistake) -> Axes:
    """A false alarm or a miss in its photo, under its cause and score."""
    return picture(ax, mistake.picture(), f"{mistake.cause}\nscore {mistake.score:.0f}")
