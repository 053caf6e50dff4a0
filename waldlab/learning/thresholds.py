"""The sequential test's thresholds, from the sums of a ratio set (notebooks 02 and 05)."""

import math
from dataclasses import dataclass

import numpy as np

from waldlab.arrays import Floats, Integers
from waldlab.detection.classifier import NO_CEILING, NO_FLOOR


@dataclass(frozen=True, eq=False)
class Tally:
    """How many undecided examples of each class have each sum."""

    sums: Integers  # consecutive
    faces: Integers
    background: Integers
    face_share: float = 1.0  # of all faces, the share that is still undecided
    background_share: float = 1.0

    @classmethod
    def of(cls, faces: Integers, background: Integers, *shares: float) -> "Tally":
        """From the sums of each class's examples."""
        both = np.concatenate([faces, background])
        sums = np.arange(int(both.min()), int(both.max()) + 1)
        face_counts = np.bincount(faces - sums[0], minlength=len(sums))
        background_counts = np.bincount(background - sums[0], minlength=len(sums))
        return cls(sums, face_counts, background_counts, *shares)

    def below(self) -> tuple[Floats, Floats]:
        """The shares of all faces and of all background that rejecting H ≤ θ takes, for each θ."""
        faces = self.faces.cumsum()
        background = self.background.cumsum()
        return (
            self.face_share * faces / max(faces[-1], 1),
            self.background_share * background / max(background[-1], 1),
        )

    def above(self, bayesian: bool = False) -> tuple[Floats, Floats]:
        """The same for accepting H ≥ θ.

        The Bayesian estimate of the background's share is (k + 1) / (n + 2), which is never 0.
        """
        faces = self.faces[::-1].cumsum()[::-1]
        background = self.background[::-1].cumsum()[::-1]
        prior = 1 if bayesian else 0
        return (
            self.face_share * faces / max(faces[0], 1),
            self.background_share * (background + prior) / max(background[0] + 2 * prior, 1),
        )


def wald_bounds(alpha: float, beta: float) -> tuple[float, float]:
    """A and B, the likelihood ratios at which Wald's test rejects and accepts."""
    a = (1 - beta) / alpha if alpha else math.inf
    b = beta / (1 - alpha)
    return a, b


def rejection_ratios(tally: Tally) -> Floats:
    """R_A(θ) = P(H ≤ θ | background) / P(H ≤ θ | face), for each θ of `tally.sums`."""
    return _ratio(*tally.below())


def acceptance_ratios(tally: Tally, bayesian: bool = True) -> Floats:
    """R_B(θ) = P(H ≥ θ | background) / P(H ≥ θ | face), for each θ of `tally.sums`."""
    return _ratio(*tally.above(bayesian))


def wald_floor(tally: Tally, alpha: float, beta: float = 0.0) -> int:
    """θA: the highest θ with R_A(θ) ≥ A."""
    a, _ = wald_bounds(alpha, beta)
    allowed = rejection_ratios(tally) >= a
    return int(tally.sums[allowed].max(initial=NO_FLOOR))


def wald_ceiling(tally: Tally, alpha: float, beta: float, bayesian: bool = True) -> int:
    """θB: the lowest θ with R_B(θ) ≤ B. There is none when β is 0."""
    if not beta:
        return NO_CEILING
    _, b = wald_bounds(alpha, beta)
    allowed = acceptance_ratios(tally, bayesian) <= b
    return int(tally.sums[allowed].min(initial=NO_CEILING))


def spread_floor(tally: Tally, allowance: float) -> int:
    """θA: the highest θ that rejects no more than `allowance` of all faces."""
    lost, _ = tally.below()
    return int(tally.sums[lost <= max(allowance, 0)].max(initial=tally.sums[0] - 1))


def spent_by(rounds_done: int, rounds: int) -> float:
    """The share of α that the spread rule may have used.

    A block runs until its last window is decided, and most blocks need a few dozen rounds, so most
    of α buys time there. The rest goes evenly to each doubling of t, as the stragglers thin out.
    """
    early = rounds_done / (rounds_done + 12) * (rounds + 12) / rounds
    return 0.7 * early + 0.3 * math.log1p(rounds_done / 8) / math.log1p(rounds / 8)


def _ratio(faces: Floats, background: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return background / faces
