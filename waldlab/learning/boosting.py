"""Real AdaBoost: weights, votes and one round of Algorithm 1 (notebooks 01 and 02)."""

import numpy as np

from waldlab.arrays import Floats, Integers
from waldlab.detection.classifier import VOTE_UNIT
from waldlab.features.rules import Features
from waldlab.features.search import Weighted, histograms

LARGEST_VOTE = 127  # votes are bytes


def exponents(sums: Integers, label: int, hardness: float) -> Floats:
    """-y H for the examples of one class (y = ±1). A `hardness` under 1 softens it."""
    return -hardness * label / VOTE_UNIT * sums


def weights(sums: Integers, label: int, hardness: float = 1.0) -> Floats:
    """exp(-y H), scaled to sum to 1."""
    powers = exponents(sums, label, hardness)
    raw = np.exp(powers - powers.max())
    return raw / raw.sum()


def votes(faces: Floats, background: Floats, smoothing: float) -> Floats:
    """Half the log ratio of the classes' weights in each bin; all are (bins,)."""
    return 0.5 * np.log((faces + smoothing) / (background + smoothing))


def rounded(votes: Floats) -> Integers:
    """Votes as the scanner adds them, so that what is trained is exactly what is scanned."""
    return np.rint(votes * VOTE_UNIT).clip(-LARGEST_VOTE, LARGEST_VOTE).astype(np.int8)


def bin_weights(feature: Features, side: Weighted) -> Floats:
    """W in each bin of one feature, for one class."""
    return histograms(side.windows.bins(feature), 0, side.weights)[0]


def effective_share(weights: Floats) -> float:
    """1 when the weights are equal; 1/n when a single example holds them all."""
    return float(1 / (len(weights) * np.square(weights).sum()))
