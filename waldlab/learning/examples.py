"""Windows with running sums: the training set, and the ratio set of each class (notebook 05)."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from waldlab.arrays import Flags, Integers
from waldlab.compiled import kernel, spread
from waldlab.detection.classifier import NO_CEILING, NO_FLOOR
from waldlab.features import Family, Windows
from waldlab.features.rules import Features
from waldlab.learning.thresholds import Tally

FACES, BACKGROUND = 0, 1  # the sides of a training set
SMALL_PART = 2000  # windows; a ratio set gathers such parts once it has over MOST_SMALL_PARTS
MOST_SMALL_PARTS = 8


@dataclass(frozen=True, eq=False)
class Examples:
    """Windows, each with the sum of the votes so far."""

    windows: Windows
    sums: Integers  # (n,) int16

    @classmethod
    def joined(cls, family: Family, parts: list["Examples"]) -> "Examples":
        sums = np.concatenate([np.empty(0, np.int16), *(part.sums for part in parts)])
        return cls(Windows.joined(family, [part.windows for part in parts]), sums)

    def __len__(self) -> int:
        return len(self.sums)

    def __getitem__(self, which: slice | Integers | Flags) -> "Examples":
        if not isinstance(which, slice) and which.dtype == bool:
            which = np.flatnonzero(which)
        return Examples(self.windows[which], self.sums[which])

    @property
    def slots(self) -> Integers:
        """Each window's number in a store where every window has its cells to itself."""
        return self.windows.places[:, 0] // math.prod(self.windows.family.cells)

    def voted(self, bins: Integers, votes: Integers) -> "Examples":
        """With a weak classifier's votes added, given its (1, n) bins."""
        return Examples(self.windows, _voted(self.sums, bins[0], votes))

    def between(self, floor: int, ceiling: int) -> "Examples":
        """Those that θA and θB leave undecided."""
        if not len(self) or (self.sums.min() > floor and self.sums.max() < ceiling):
            return self
        places, sums = _between(self.windows.places, self.sums, floor, ceiling)
        return Examples(replace(self.windows, places=places), sums)


class TrainingSet:
    """Both classes in one store. A new example takes the slot of one that has left."""

    def __init__(self, family: Family, faces: int, background: int) -> None:
        self._sizes = faces, background
        self._slots = Windows.empty(family, faces + background)
        nothing = Examples(self._slots[:0], np.empty(0, np.int16))
        self.sides = [nothing, nothing]  # FACES and BACKGROUND

    def room(self, side: int) -> int:
        return self._sizes[side] - len(self.sides[side])

    def vote(self, bins: list[Integers], votes: Integers) -> None:
        """Add a weak classifier's votes, given its bins on each side."""
        self.sides = [side.voted(own, votes) for side, own in zip(self.sides, bins, strict=True)]

    def add(self, side: int, parts: list[Examples]) -> None:
        free = self._free_slots()
        used = 0
        for part in parts:
            part.windows.copy_to(self._slots[free[used : used + len(part)]])
            used += len(part)
        old = self.sides[side]
        slots = np.append(old.slots, free[:used])
        sums = np.concatenate([part.sums for part in (old, *parts)])
        self.sides[side] = Examples(self._slots[slots], sums)

    def _free_slots(self) -> Integers:
        free = np.ones(len(self._slots), bool)
        for side in self.sides:
            free[side.slots] = False
        return np.flatnonzero(free)


class RatioSet:
    """One class's examples that chose no feature, and the shares of the class decided so far.

    The shares are products of each round's rates, so examples may join and leave between rounds.
    Millions of windows would not fit in one store, so the set has parts.
    """

    def __init__(self, family: Family, parts: list[Examples], threads: int) -> None:
        self._family = family
        self._threads = threads
        self.parts: list[Examples] = []
        self.counts = np.zeros(2**16, int)  # of the examples with each sum, from NO_FLOOR up
        self.rejected = 0.0
        self.accepted = 0.0
        self.undecided = 1.0
        self.add(parts)

    def __len__(self) -> int:
        return sum(map(len, self.parts))

    def add(self, parts: list[Examples]) -> None:
        self.parts += parts
        self._count(parts, +1)

    def take(self, chosen: Integers) -> list[Examples]:
        """Remove and return the examples with these indices, counted through all parts."""
        chosen = np.sort(chosen)
        taken = []
        first = 0
        for i, part in enumerate(self.parts):
            start, stop = chosen.searchsorted([first, first + len(part)])
            own = chosen[start:stop] - first
            first += len(part)
            if len(own):
                taken.append(part[own])
                part.sums[own] = NO_FLOOR  # marked as rejected, since `between` is the fast way out
                self.parts[i] = part.between(NO_FLOOR, NO_CEILING)
        self._count(taken, -1)
        return taken

    def vote(self, feature: Features, votes: Integers) -> None:
        self._replace_each(lambda part: part.voted(part.windows.bins(feature), votes))
        self.counts[:] = 0
        self._count(self.parts, +1)

    def drop_decided(self, floor: int, ceiling: int) -> None:
        """Remove the examples with H ≤ θA or H ≥ θB, and add them to the shares decided."""
        before = len(self)
        if not before:
            return
        rejected = self.counts[: floor - NO_FLOOR + 1]
        accepted = self.counts[ceiling - NO_FLOOR :]
        self.rejected += self.undecided * int(rejected.sum()) / before
        self.accepted += self.undecided * int(accepted.sum()) / before
        rejected[:] = accepted[:] = 0
        self._replace_each(lambda part: part.between(floor, ceiling))
        self.undecided *= len(self) / before

    def tidy(self) -> None:
        """Free the planes of which few windows are left, and gather small parts."""
        cells = math.prod(self._family.cells)
        stored = np.array([len(part.windows.store) for part in self.parts])
        needed = np.array([cells * len(part) for part in self.parts])
        moving = 2 * needed <= stored
        small = stored < SMALL_PART * cells
        if small.sum() > MOST_SMALL_PARTS:
            moving |= small
        if not moving.any():
            return
        gathered = Examples.joined(self._family, list(compress(self.parts, moving)))
        self.parts = list(compress(self.parts, ~moving))
        if len(gathered):
            self.parts.append(gathered)

    def _replace_each(self, change: Callable[[Examples], Examples]) -> None:
        """Part by part, so that the old and the new set are never both in memory."""

        def work(i: int) -> None:
            self.parts[i] = change(self.parts[i])

        spread(work, range(len(self.parts)), self._threads)

    def _count(self, parts: list[Examples], step: int) -> None:
        for part in parts:
            _add_at(self.counts, part.sums, step)


def tally_of(faces: RatioSet, background: RatioSet) -> Tally:
    """Both classes' counts, from the lowest sum that occurs to the highest."""
    occurring = np.flatnonzero(np.logical_or(faces.counts, background.counts))
    cells = np.arange(occurring[0], occurring[-1] + 1) if len(occurring) else np.array([-NO_FLOOR])
    return Tally(
        sums=cells + NO_FLOOR,
        faces=faces.counts[cells],
        background=background.counts[cells],
        face_share=faces.undecided,
        background_share=background.undecided,
    )


@kernel
def _voted(sums: Integers, bins: Integers, votes: Integers) -> Integers:
    out = np.empty_like(sums)
    for i in range(len(sums)):
        out[i] = sums[i] + votes[bins[i]]
    return out


@kernel
def _add_at(counts: Integers, sums: Integers, step: int) -> None:
    for total in sums:
        counts[np.uint64(total - NO_FLOOR)] += step


@kernel
def _between(
    places: Integers, sums: Integers, floor: int, ceiling: int
) -> tuple[Integers, Integers]:
    count = 0
    for total in sums:
        count += (total > floor) & (total < ceiling)
    kept_places = np.empty((count + 1, 3), places.dtype)
    kept_sums = np.empty(count + 1, sums.dtype)
    at = np.uint64(0)
    for i in range(len(sums)):  # always write, and advance if kept: a branch would be a coin toss
        for k in range(3):
            kept_places[at, k] = places[i, k]
        kept_sums[at] = sums[i]
        at += np.uint64((sums[i] > floor) & (sums[i] < ceiling))
    return kept_places[:count], kept_sums[:count]
