"""The sequential classifier: weak classifiers in a row, each with two thresholds (notebook 02)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from waldlab.arrays import Integers
from waldlab.errors import InputError
from waldlab.features.family import Family
from waldlab.features.rules import BINS, Features
from waldlab.features.windows import Windows

VOTE_UNIT = 32  # a vote of 32 is 1.0 in the papers' H
NO_FLOOR, NO_CEILING = -(2**15), 2**15 - 1
REJECTED, UNDECIDED, ACCEPTED = -1, 0, 1


class Decisions(NamedTuple):
    """For each window: its sum when it stopped, the weak classifiers used, and the verdict."""

    sums: Integers
    rounds: Integers
    verdicts: Integers


@dataclass(frozen=True, eq=False)
class Classifier:
    """After round t, a sum ≤ floors[t] is rejected and one ≥ ceilings[t] is accepted."""

    family: Family
    features: Features
    votes: Integers  # (T, 16) int8
    floors: Integers  # (T,) int16, θA
    ceilings: Integers  # (T,) int16, θB

    def __post_init__(self) -> None:
        """Check all that the scanner relies on, since it checks nothing itself."""
        family, length = self.family, len(self.features)
        for name, dtype, shape in [
            ("features", np.int16, (length, 3 * family.reads + family.values)),
            ("votes", np.int8, (length, BINS)),
            ("floors", np.int16, (length,)),
            ("ceilings", np.int16, (length,)),
        ]:
            object.__setattr__(self, name, checked(name, getattr(self, name), dtype, shape))
        cells = self.unpacked[0].reshape(3, -1).T
        if (cells < 0).any() or (cells >= family.cells).any():
            raise InputError("a feature reads outside the window")
        if (self.floors >= self.ceilings).any():
            raise InputError("a rejection threshold is not below its acceptance threshold")
        if not fits(*self.reach):
            raise InputError("the votes could overflow a 16-bit sum")

    @classmethod
    def empty(cls, family: Family) -> "Classifier":
        features = np.empty((0, 3 * family.reads + family.values), int)
        return cls(family, features, np.empty((0, BINS), int), np.empty(0, int), np.empty(0, int))

    def __len__(self) -> int:
        return len(self.features)

    def __repr__(self) -> str:
        return f"Classifier({len(self)} {self.family.name} features)"

    def __getitem__(self, rounds: slice) -> "Classifier":
        """`classifier[:50]` is the classifier as it stood after 50 rounds."""
        arrays = self.features, self.votes, self.floors, self.ceilings
        return Classifier(self.family, *(array[rounds] for array in arrays))

    def extended(
        self, feature: Features, votes: Integers, floor: int, ceiling: int
    ) -> "Classifier":
        """With one more weak classifier."""
        return Classifier(
            self.family,
            np.vstack([self.features, feature]),
            np.vstack([self.votes, votes]),
            np.append(self.floors, floor),
            np.append(self.ceilings, ceiling),
        )

    def one_sided(self) -> "Classifier":
        """With θB = ∞: nothing is accepted early."""
        return replace(self, ceilings=np.full(len(self), NO_CEILING))

    @cached_property
    def unpacked(self) -> tuple[Integers, Integers]:
        return self.family.unpacked(self.features)

    @cached_property
    def reach(self) -> tuple[int, int]:
        """Bounds on every sum that an undecided window can come to."""
        votes = self.votes.astype(int)
        lowest = -_highest_sum(-votes, -self.floors.astype(int))
        return lowest, _highest_sum(votes, self.ceilings.astype(int))

    def paths(self, windows: Windows) -> Integers:
        """(windows, T) running sums, as if no threshold stopped them."""
        votes = np.take_along_axis(self.votes, windows.bins(self.features), axis=1)
        return votes.T.cumsum(axis=1, dtype=np.int32)

    def decide(self, windows: Windows) -> Decisions:
        """Run the sequential test. One that no threshold stops is undecided after round T."""
        paths = self.paths(windows)
        verdicts = (paths >= self.ceilings).view(np.int8) - (paths <= self.floors).view(np.int8)
        stopped = verdicts != UNDECIDED
        stopped[:, -1] = True
        last = stopped.argmax(axis=1)
        each = np.arange(len(paths))
        return Decisions(paths[each, last], last + 1, verdicts[each, last])


def _highest_sum(votes: Integers, ceilings: Integers) -> int:
    """With the best vote in every round, and going on from just below any ceiling that it meets."""
    totals = votes.clip(0).max(axis=1).cumsum()
    held_back = np.minimum.accumulate(np.append(0, ceilings - 1 - totals))[:-1]
    return int((totals + held_back).max(initial=0))


def fits(lowest: int, highest: int) -> bool:
    return lowest > NO_FLOOR and highest < NO_CEILING


def checked(name: str, values: object, dtype: type, shape: tuple[int, ...]) -> Integers:
    """`values` as a contiguous array of `dtype`, refusing any that would change on the way."""
    array = np.asarray(values)
    if array.shape != shape:
        raise InputError(f"{name} have the shape {array.shape}, not {shape}")
    if array.dtype.kind not in "iu" or (array.astype(dtype) != array).any():
        raise InputError(f"{name} must be whole numbers that fit {np.dtype(dtype).name}")
    array = np.array(array, dtype, order="C")
    array.flags.writeable = False  # so that it stays as it was checked
    return array
