"""The scan: a classifier on every window of some planes, 64 neighbouring windows at a time."""

from functools import cache
from typing import Any

import numpy as np

from waldlab.arrays import Array, Integers
from waldlab.compiled import kernel
from waldlab.detection.classifier import NO_CEILING, Classifier
from waldlab.detection.heads import WIDTH, Heads
from waldlab.errors import InputError
from waldlab.features.lane_access import load, load_each, look_up, row_of, store
from waldlab.features.lanes import LANES, bits, cast, lowest_bit
from waldlab.features.rules import BINS, Rule

# The columns of a scan's result. The heads' totals follow from HEADS on.
ROW, COLUMN, SUM, ROUNDS, VERDICT, HEADS = range(6)
NO_HEADS = Heads({})


def scan(
    classifier: Classifier,
    planes: Array,
    rows: int,
    columns: int,
    *,
    heads: Heads = NO_HEADS,
    rejected: bool = False,
) -> Integers:
    """A row for each of the rows × columns windows that is not rejected, or for all if `rejected`.

    A window's sum is the one it had when it was decided.
    """
    family = classifier.family
    count, height, width = family.cells
    if (
        planes.shape[0] < count
        or planes.shape[1] < rows + height - 1
        or planes.shape[2] < columns + width - 1
    ):
        raise InputError(f"the {family.name} family's planes are smaller than its cells say")
    cells, values = classifier.unpacked
    weak = cells, values, classifier.votes, classifier.floors, classifier.ceilings
    return _scanner(family.rule)(planes, rows, columns, *weak, heads.packed, rejected)


@cache
def _scanner(rule: Rule) -> Any:
    """The scan for one family. Windows are numbered along the planes' rows, and go in blocks."""
    measure, finish, reads, length = rule

    def scan(
        planes: Array,
        rows: int,
        columns: int,
        cells: Integers,
        values: Integers,
        votes: Integers,
        floors: Integers,
        ceilings: Integers,
        heads: Integers,
        rejected: bool,
    ) -> Integers:
        width = planes.shape[2]
        count = (rows - 1) * width + columns
        flat = planes.ravel() if count >= LANES else _with_slack(planes.ravel())
        offsets = _offsets(cells, planes.shape[1], width)
        starts, masks = _blocks(count, width, columns)
        found = np.empty((rows * columns, HEADS + WIDTH), np.int32)
        total = 0
        lane_sums = np.empty(LANES, np.int16)
        lane_bins = np.empty((len(heads), LANES), np.uint8)
        for block, at in enumerate(starts):
            alive = masks[block]  # a bit for each window that is still undecided
            sums = cast(0, np.int16)
            first = total
            for t in range(len(votes)):
                own = row_of(values, t, length)
                bins = finish(measure(load_each(flat, at, row_of(offsets, t, reads)), own), own)
                sums += look_up(votes, t, bins)
                if t < len(heads):
                    store(lane_bins, t * LANES, bins)
                above = alive & bits(sums > floors[t])
                last = t == len(votes) - 1
                if rejected or last or ceilings[t] < NO_CEILING:  # some may have to be listed
                    accepted = above & bits(sums >= ceilings[t])
                    listed = (above if last else accepted) | (alive ^ above if rejected else 0)
                    store(lane_sums, 0, sums)
                    while listed:
                        lane = lowest_bit(listed)
                        listed &= listed - 1
                        found[total, ROW], found[total, COLUMN] = divmod(at + lane, width)
                        found[total, SUM] = lane_sums[lane]
                        found[total, ROUNDS] = t + 1
                        found[total, VERDICT] = (above >> lane & 1) + (accepted >> lane & 1) - 1
                        total += 1
                    above ^= accepted
                alive = above
                # A listed window's heads need its bins, even from after it was decided.
                if not alive and (total == first or t + 1 >= len(heads)):
                    break
            for i in range(first, total):
                lane = found[i, ROW] * width + found[i, COLUMN] - at
                _apply_heads(heads, lane_bins, lane, found, i)
        return found[:total].copy()

    return rule.compile(scan)


@kernel
def _offsets(cells: Integers, height: int, width: int) -> Integers:
    """How far each cell that a feature reads lies from its window's first, in the flat planes."""
    offsets = np.empty(cells.shape[1:], np.int32)
    for t in range(cells.shape[1]):
        for k in range(cells.shape[2]):
            plane, row, column = cells[0, t, k], cells[1, t, k], cells[2, t, k]
            offsets[t, k] = (plane * height + row) * width + column
    return offsets


@kernel
def _blocks(count: int, width: int, columns: int) -> tuple[Integers, Integers]:
    """Each block's first cell, and a bit for each of its lanes that is a window.

    A block may run on into the next row, over the cells at a row's end where no window starts.
    """
    is_window = np.empty(width + LANES, np.uint8)
    for i in range(len(is_window)):
        is_window[i] = i < columns if i < width else is_window[i - width]
    starts = np.empty(count // LANES + 1, np.int64)
    masks = np.empty(count // LANES + 1, np.int64)
    start = column = blocks = 0
    while start < count:
        mask = bits(load(is_window, column) > 0)
        if count - start < LANES:
            mask &= (1 << (count - start)) - 1
        back = max(min(start, start + LANES - count), 0)  # the last block must read no further
        starts[blocks] = start - back
        masks[blocks] = mask << back
        blocks += 1
        start += LANES
        column += LANES
        while column >= width:
            column -= width
        if column >= columns:  # skip to the next row's first window
            start += width - column
            column = 0
    return starts[:blocks], masks[:blocks]


@kernel
def _with_slack(cells: Array) -> Array:
    longer = np.zeros(len(cells) + LANES, cells.dtype)
    for i in range(len(cells)):  # assigning a slice takes seconds to compile
        longer[i] = cells[i]
    return longer


@kernel
def _apply_heads(heads: Integers, bins: Array, lane: int, found: Integers, row: int) -> None:
    x = y = width = height = roll = yaw = 0  # in registers, which an array would not be
    for t in range(len(heads)):
        entry = row_of(heads, t * BINS + bins[t, np.uint64(lane)], WIDTH)
        x += entry[0]
        y += entry[1]
        width += entry[2]
        height += entry[3]
        roll += entry[4]
        yaw += entry[5]
    for k, answer in enumerate((x, y, width, height, roll, yaw)):
        found[row, HEADS + k] = answer
