"""Sets of windows, each a place in some planes: the examples that training works on."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

import numpy as np

from waldlab.arrays import Array, Flags, Integers, Pixels
from waldlab.compiled import kernel, spread
from waldlab.errors import InputError
from waldlab.features.lane_access import load, store
from waldlab.features.lanes import LANES, interleave
from waldlab.features.rules import Columns, Features, Rule, as_is, evaluator

if TYPE_CHECKING:
    from waldlab.features.family import Family


@dataclass(frozen=True, eq=False)
class Windows:
    """Windows in a flat store of planes, which several sets may share."""

    family: Family
    store: Array
    places: Integers  # (n, 3) uint32: first cell; cells to the next plane; cells to the next row

    @classmethod
    def of_patches(cls, family: Family, patches: Pixels, threads: int = 1) -> Windows:
        """One window for each of (n, height, width) patches of the window's size."""
        windows = cls.empty(family, len(patches))
        rows = family.height // family.step

        def fill(first: int) -> None:
            batch = np.ascontiguousarray(patches[first : first + 128])
            planes = family.planes(batch.reshape(-1, family.width))
            tops = rows * np.arange(len(batch))
            stacked = cls.in_planes(family, planes, tops, np.zeros_like(tops))
            stacked.copy_to(windows[first : first + 128])

        spread(fill, range(0, len(patches), 128), threads)
        return windows

    @classmethod
    def in_planes(cls, family: Family, planes: Array, rows: Integers, columns: Integers) -> Windows:
        places = np.empty((len(rows), 3), np.uint32)
        places[:, 0] = rows * planes.shape[2] + columns
        places[:, 1:] = planes[0].size, planes.shape[2]
        return cls(family, planes.ravel(), places)

    @classmethod
    def empty(cls, family: Family, count: int) -> Windows:
        """Room for `count` windows, each with its cells to itself."""
        planes, rows, columns = family.cells
        size = planes * rows * columns
        if count * size >= 2**32:
            raise InputError(
                f"{count} examples of {size} cells are too many: use fewer, or a smaller window"
            )
        places = np.empty((count, 3), np.uint32)
        places[:, 0] = size * np.arange(count)
        places[:, 1:] = rows * columns, columns
        return cls(family, np.empty(count * size, family.dtype), places)

    @classmethod
    def joined(cls, family: Family, parts: list[Windows]) -> Windows:
        """All of `parts` in a new store: whole planes or single windows, whichever is less."""
        counts = [len(part) for part in parts]
        sizes = [len(part.store) for part in parts]
        spans = [slice(*ends) for ends in pairwise(accumulate(counts, initial=0))]
        if sum(counts) * math.prod(family.cells) <= sum(sizes):
            whole = cls.empty(family, sum(counts))
            for part, span in zip(parts, spans, strict=True):
                part.copy_to(whole[span])
            return whole
        places = np.concatenate([part.places for part in parts])
        for span, shift in zip(spans, accumulate(sizes[:-1], initial=0), strict=True):
            places[span, 0] += shift
        return cls(family, np.concatenate([part.store for part in parts]), places)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, which: slice | Integers | Flags) -> Windows:
        if isinstance(which, slice):
            return replace(self, places=np.ascontiguousarray(self.places[which]))
        rows = np.flatnonzero(which) if which.dtype == bool else which
        return replace(self, places=self.places.take(rows, axis=0))

    def __add__(self, other: Windows) -> Windows:
        """For two sets that share a store, as the classes of a training set do."""
        if self.store is not other.store:
            raise ValueError("both classes must be taken from one set of windows")
        return replace(self, places=np.concatenate([self.places, other.places]))

    def copy_to(self, other: Windows) -> None:
        _copy(self.store, self.places, other.store, other.places, self.family.cells)

    def columns(self, threads: int = 1) -> Columns:
        """Every cell, laid out for trying many features. The last block is filled with repeats."""
        planes, rows, columns = self.family.cells
        size = planes * rows * columns
        out = np.empty((_blocks(len(self)), size, LANES), self.store.dtype)
        contiguous = (self.places[:, 1:] == (rows * columns, columns)).all()
        if size < LANES or not contiguous:
            _gather(self.store, self.places, _every_cell(self.family), out)
            return out

        def fill(block: int) -> None:
            places = self.places[block * LANES : (block + 16) * LANES]
            _transpose(self.store, places, out[block : block + 16])

        spread(fill, range(0, len(out), 16), threads)
        return out

    def bins(self, features: Features) -> Array:
        """(features, windows) bins, reading only the cells that are needed."""
        return self._evaluate(self.family.rule, features, np.uint8)

    def responses(self, features: Features) -> Array:
        """(features, windows) raw responses of a scalar family."""
        return self._evaluate(self.family.rule._replace(finish=as_is), features, np.int16)

    def _evaluate(self, rule: Rule, features: Features, dtype: type) -> Array:
        cells = self.family.unpacked(features)[0].reshape(3, -1)
        _, rows, columns = self.family.cells
        if cells.shape[1] > math.prod(self.family.cells):
            cells = _every_cell(self.family)
        else:  # number the gathered cells along one row, and point the features at those
            rows = columns = 0
            features = features.copy()
            features[:, 2 : 3 * rule.reads : 3] = np.arange(cells.shape[1]).reshape(-1, rule.reads)
            features[:, 1 : 3 * rule.reads : 3] = 0
        blocks = max(1, 4096 // cells.shape[1])
        out: Array = np.empty((len(features), len(self)), dtype)
        gathered = np.empty((blocks, cells.shape[1], LANES), self.store.dtype)
        batch: Array = np.empty((len(features), blocks * LANES), dtype)
        for first in range(0, len(self), blocks * LANES):
            places = self.places[first : first + blocks * LANES]
            used = gathered[: _blocks(len(places))]
            _gather(self.store, places, cells, used)
            evaluator(rule)(used, features, rows, columns, batch)
            out[:, first : first + len(places)] = batch[:, : len(places)]
        return out


def _blocks(windows: int) -> int:
    return math.ceil(windows / LANES)


def _every_cell(family: Family) -> Integers:
    return np.indices(family.cells, np.int16).reshape(3, -1)


@kernel
def _gather(source: Array, places: Integers, cells: Integers, out: Columns) -> None:
    """Copy the windows' (3, n) `cells` into columns. Unsigned indices skip Numba's wraparound."""
    offsets = np.empty(cells.shape[1], np.uint64)
    to_plane = to_row = np.int64(0)
    for i in range(len(out) * LANES):
        at = min(i, len(places) - 1)
        if places[at, 1] != to_plane or places[at, 2] != to_row:
            to_plane, to_row = np.int64(places[at, 1]), np.int64(places[at, 2])
            for k in range(len(offsets)):
                offsets[k] = cells[0, k] * to_plane + cells[1, k] * to_row + cells[2, k]
        start = np.uint64(places[at, 0])
        block, lane = np.uint64(i // LANES), np.uint64(i % LANES)
        for k in range(len(offsets)):
            out[block, k, lane] = source[start + offsets[k]]


@kernel
def _transpose(source: Array, places: Integers, out: Columns) -> None:
    """For windows whose cells are contiguous. Six perfect shuffles turn 64 × 64 on its side."""
    cells = out.shape[1]
    square = LANES * LANES
    work = np.empty(2 * square, source.dtype)
    for block in range(len(out)):
        for first in range(0, cells, LANES):
            at = min(first, cells - LANES)
            for lane in range(LANES):
                start = np.int64(places[min(block * LANES + lane, len(places) - 1), 0])
                store(work, lane * LANES, load(source, start + at))
            for turn in range(6):
                here, there = turn % 2 * square, (turn + 1) % 2 * square
                for row in range(0, square // 2, LANES):
                    upper = load(work, here + row)
                    lower = load(work, here + square // 2 + row)
                    low, high = interleave(upper, lower)
                    store(work, there + 2 * row, low)
                    store(work, there + 2 * row + LANES, high)
            for row in range(0, square, LANES):
                store(out, (block * cells + at) * LANES + row, load(work, row))


@kernel
def _copy(
    source: Array, places: Integers, target: Array, slots: Integers, cells: tuple[int, int, int]
) -> None:
    planes, rows, columns = cells
    for i in range(len(places)):
        for plane in range(planes):
            for row in range(rows):
                here = np.uint64(places[i, 0] + plane * places[i, 1] + row * places[i, 2])
                there = np.uint64(slots[i, 0] + plane * slots[i, 1] + row * slots[i, 2])
                for column in range(np.uint64(columns)):
                    target[there + np.uint64(column)] = source[here + np.uint64(column)]
