"""Windows and detections as rows: x, y, width, height, score, the roll's cosine and sine, yaw.

The roll is kept as a vector, so that a mean of rows has the right one.
"""

import math

import numpy as np
from numba.extending import register_jitable

from waldlab.arrays import Boxes, Floats, Integers
from waldlab.compiled import brief_kernel
from waldlab.detection.classifier import ACCEPTED, VOTE_UNIT
from waldlab.detection.heads import OUTPUTS, UNITS
from waldlab.detection.scan import HEADS, ROUNDS, SUM, VERDICT

SCORE, COSINE, SINE, YAW = range(4, 8)
NO_ROWS = np.empty((0, YAW + 1))
_UNITS = tuple(UNITS.values())
_SHIFT, _STRETCH, _ROLL, _YAW = map(OUTPUTS.index, ("x", "width", "roll", "yaw"))


def best_first(rows: Floats) -> Floats:
    return rows[(-rows[:, SCORE]).argsort(kind="stable")]


def rolls(rows: Floats) -> Floats:
    return np.degrees(np.arctan2(rows[:, SINE], rows[:, COSINE]))


@brief_kernel
def described(found: Integers, boxes: Boxes, cutoff: int, top_sum: int) -> Floats:
    """Rows for a scan's windows, with the heads' answers applied.

    An accepted window counts as having `top_sum` less its rounds: the earliest ranks first.
    """
    rows = np.empty((len(found), YAW + 1))
    for i in range(len(found)):
        for axis in range(2):
            shift = _answer(found, i, _SHIFT + axis)
            stretch = min(max(_answer(found, i, _STRETCH + axis), -1), 1)
            middle = boxes[i, axis] + boxes[i, 2 + axis] * (0.5 + shift)
            side = boxes[i, 2 + axis] * math.exp(stretch)
            rows[i, axis], rows[i, 2 + axis] = middle - side / 2, side
        total = top_sum - found[i, ROUNDS] if found[i, VERDICT] == ACCEPTED else found[i, SUM]
        rows[i, SCORE] = max(total - cutoff, 1) / VOTE_UNIT
        roll = math.radians(_answer(found, i, _ROLL))
        rows[i, COSINE], rows[i, SINE] = math.cos(roll), math.sin(roll)
        rows[i, YAW] = _answer(found, i, _YAW)
    return rows


@register_jitable(inline="always")
def _answer(found: Integers, window: int, head: int) -> float:
    return found[window, HEADS + head] * _UNITS[head]


@brief_kernel
def clipped(rows: Floats, threshold: float, height: int, width: int) -> Floats:
    """The rows that reach the threshold, with their boxes cut to the image. Works in place."""
    count = 0
    for i in range(len(rows)):
        left, right = max(rows[i, 0], 0), min(rows[i, 0] + rows[i, 2], width)
        top, bottom = max(rows[i, 1], 0), min(rows[i, 1] + rows[i, 3], height)
        if rows[i, SCORE] >= threshold and left < right and top < bottom:
            for k, value in enumerate((left, top, right - left, bottom - top)):
                rows[count, k] = value
            for k in range(SCORE, rows.shape[1]):
                rows[count, k] = rows[i, k]
            count += 1
    return rows[:count]
