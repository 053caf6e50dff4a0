"""Rejection thresholds for any α, and a promise about it from faces that chose none of them.

A few nested sets of thresholds are stored, and those between them are interpolated. One number, the
position on this ladder, then decides which faces are lost, so an order statistic of the calibration
faces bounds the share of all such faces (notebook 08).
"""

import math
from dataclasses import dataclass

import numpy as np

from waldlab.arrays import Integers
from waldlab.detection.classifier import NO_FLOOR, checked
from waldlab.errors import InputError

STEPS = 32  # positions from one stored rung to the next
CONFIDENCE = 0.95


@dataclass(frozen=True, eq=False)
class Ladder:
    rungs: Integers  # (K, T) int16 floors, each rung at or above the last
    losses: Integers  # (faces,) the lowest position that rejects each calibration face

    def __post_init__(self) -> None:
        rungs = np.atleast_2d(self.rungs)
        losses = np.array(self.losses, int).ravel()
        object.__setattr__(self, "rungs", checked("rungs", rungs, np.int16, rungs.shape[:2]))
        object.__setattr__(self, "losses", np.sort(losses))
        if (np.diff(self.rungs.astype(int), axis=0) < 0).any():
            raise InputError("the ladder's thresholds are not nested")
        if ((losses < 0) | (losses > self.top + 1)).any():
            raise InputError("a calibration face lies off the ladder")

    @property
    def top(self) -> int:
        return (len(self.rungs) - 1) * STEPS

    def floors(self, position: int) -> Integers:
        """The thresholds at a position from 0 to `top`. Below 0 there are none."""
        if position < 0:
            return np.full(self.rungs.shape[1], NO_FLOOR)
        rung, step = divmod(position, STEPS)
        low, high = self.rungs[[rung, min(rung + 1, len(self.rungs) - 1)]].astype(int)
        return low + (high - low) * step // STEPS

    def losses_of(self, paths: Integers) -> Integers:
        """For (faces, T) running sums, the lowest position that rejects each, or `top` + 1."""
        kept = [(paths > self.floors(at).astype(paths.dtype)).all(1) for at in range(self.top + 1)]
        return np.sum(kept, axis=0)

    def position(self, alpha: float, confidence: float = CONFIDENCE) -> int:
        """The highest position that loses at most `alpha` of such faces, with this confidence."""
        if not 0 < alpha < 1:
            raise InputError(f"alpha must lie between 0 and 1, not {alpha}")
        faces = len(self.losses)
        misses = allowed_misses(faces, alpha, confidence)
        if misses < 0:
            least = math.ceil(1000 * smallest_alpha(faces, confidence)) / 1000
            raise InputError(
                f"{faces} calibration faces can promise alpha = {least:g}, not {alpha:g}"
            )
        return int(self.losses[misses]) - 1


def allowed_misses(faces: int, alpha: float, confidence: float = CONFIDENCE) -> int:
    """The most misses among `faces` that still rule out a true share of `alpha`; -1 if none do."""
    k = np.arange(faces)  # the binomial's terms, each from the last, since SciPy is slow to import
    steps = np.log((faces - k) / (k + 1) * alpha / (1 - alpha))
    chances = np.exp(faces * math.log1p(-alpha) + np.append(0, steps.cumsum()))
    return int((chances.cumsum() <= 1 - confidence).sum()) - 1


def smallest_alpha(faces: int, confidence: float = CONFIDENCE) -> float:
    """What can be promised if none of `faces` is missed."""
    return 1 - (1 - confidence) ** (1 / faces) if faces else 1.0
