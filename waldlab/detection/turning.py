"""Finding tilted objects with an upright detector, in turned copies of the photo."""

import math
from collections.abc import Callable

import numpy as np

from waldlab.arrays import Floats, Pixels
from waldlab.datasets.boxes import around, centres
from waldlab.datasets.resampling import warped
from waldlab.detection.merging import merge
from waldlab.detection.rows import COSINE, SCORE, SINE, best_first, clipped, rolls
from waldlab.errors import InputError

STEP = 30  # degrees between the copies, at most
EXTRA_SCORE = 5  # among n copies, a tilted object needs this times ln n more score by default
LONGEST = 20  # turned, a longer photo would need a canvas out of all proportion


def angles(max_roll: float) -> list[float]:
    """The turns, none first, that bring every roll within half a step of upright."""
    if not 0 <= max_roll <= 180:
        raise InputError(f"max_roll must be from 0 to 180 degrees, not {max_roll}")
    each_way = max(0, math.ceil(max_roll / STEP - 0.5))
    full_circle = max_roll >= 180 - STEP / 2
    step = STEP if full_circle else 2 * max_roll / (2 * each_way + 1)
    turns = (step * i for i in range(-each_way, each_way + 1) if i)
    return [0, *(turn for turn in turns if turn > -180)]


def raised(threshold: float, copies: int) -> float:
    """The default threshold for tilted objects. Every copy brings false alarms of its own."""
    return threshold + min(threshold, EXTRA_SCORE) * math.log(copies)


def detect_turned(
    windows_in: Callable[[Pixels], Floats],
    pixels: Pixels,
    turns: list[float],
    threshold: float,
    tilted_threshold: float,
) -> Floats:
    """Detections from all the turns, best first. A tilted box stays whole: a cut would move it."""
    if max(pixels.shape) > max(LONGEST * min(pixels.shape), 4000):
        raise InputError(f"max_roll takes a large photo up to {LONGEST} times as long as wide")
    parts = [_on_ground(_rolled(windows_in, pixels, turn), turn) for turn in turns]
    found = merge(np.concatenate(parts))
    found[:, :4] = around(centres(found[:, :4]), found[:, -2:])  # their own sides again
    is_upright = abs(rolls(found)) <= STEP / 2
    upright = clipped(found[is_upright], threshold, *pixels.shape)
    tilted = found[~is_upright & (found[:, SCORE] >= tilted_threshold)]
    return best_first(np.concatenate([upright, tilted]))


def _rolled(windows_in: Callable[[Pixels], Floats], pixels: Pixels, angle: float) -> Floats:
    """The windows of objects rolled by `angle`, found in a copy that is turned back."""
    if angle == 0:
        return windows_in(pixels)
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    turn = np.array([[cos, -sin], [sin, cos]])
    size = np.array(pixels.shape[::-1])
    canvas = np.ceil(abs(turn) @ size - 1e-6).astype(int)
    shift = size / 2 - turn @ canvas / 2
    [copy] = warped(pixels, np.column_stack([turn, shift])[None], canvas[1], canvas[0])
    windows = windows_in(copy)
    middles = centres(windows[:, :4]) @ turn.T + shift
    windows[:, :2] = middles - windows[:, 2:4] / 2
    windows[:, COSINE : SINE + 1] = windows[:, COSINE : SINE + 1] @ turn.T
    return windows[((middles > 0) & (middles < size)).all(1)]


def _on_ground(windows: Floats, angle: float) -> Floats:
    """The windows with the ground that they cover as their box, and their own sides appended.

    Overlaps go by that ground: on its side, a wide object is tall.
    """
    sides = windows[:, 2:4]
    share = math.sin(math.radians(angle)) ** 2
    ground = around(centres(windows[:, :4]), sides ** (1 - share) * sides[:, ::-1] ** share)
    return np.column_stack([ground, windows[:, SCORE:], sides])
