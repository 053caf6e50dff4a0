"""From overlapping windows to one detection an object (notebook 01)."""

import numpy as np

from waldlab.arrays import Boxes, Floats, Integers
from waldlab.compiled import brief_kernel, kernel
from waldlab.detection.rows import SCORE, best_first

NEIGHBOURS = 0.35  # windows that overlap a stronger one by this much join it
AGREEING = 0.5  # and from this overlap on they count toward its box and score
COVERED = 0.6  # of two detections, the weaker goes if they share this much of the smaller
BEST_WINDOWS = 3


def suppress(boxes: Boxes, scores: Floats, overlap: float) -> Integers:
    """Non-maximum suppression: which boxes stay, best first. A higher `overlap` keeps more."""
    order = np.argsort(-scores, kind="stable")
    leaders = _leaders(np.asarray(boxes, float)[order], overlap, of_smaller=False)
    return order[leaders == np.arange(len(order))]


def merge(windows: Floats) -> Floats:
    """Windows in, detections out, best first: rows of x, y, width, height, score and more.

    A detection's score is the sum of its three best windows' scores, which must be positive.
    The rest are means over its windows, weighted by score.
    """
    windows = best_first(windows)
    merged = best_first(_pooled(windows, _leaders(windows, NEIGHBOURS, of_smaller=False)))
    return merged[_leaders(merged, COVERED, of_smaller=True) == np.arange(len(merged))]


def _leaders(boxes: Floats, overlap: float, of_smaller: bool) -> Integers:
    """For boxes in falling order of score, the first box to claim each; a leader claims itself."""
    return _claim(boxes, boxes[:, 0].argsort(kind="stable"), overlap, of_smaller)


@kernel
def _overlap(boxes: Floats, i: int, j: int, of_smaller: bool) -> float:
    """The area that two boxes share, over that of their union or of the smaller."""
    shared = 1.0
    for axis in range(2):
        start = max(boxes[i, axis], boxes[j, axis])
        end = min(boxes[i, axis] + boxes[i, 2 + axis], boxes[j, axis] + boxes[j, 2 + axis])
        shared *= max(end - start, 0)
    first, second = boxes[i, 2] * boxes[i, 3], boxes[j, 2] * boxes[j, 3]
    return shared / (min(first, second) if of_smaller else first + second - shared)


@brief_kernel
def _claim(boxes: Floats, by_left: Integers, overlap: float, of_smaller: bool) -> Integers:
    leaders = np.full(len(boxes), -1)
    rank = np.empty(len(boxes), np.int64)  # each box's place in `by_left`
    widest = 0.0
    for place, i in enumerate(by_left):
        rank[i] = place
        widest = max(widest, boxes[i, 2])
    for i in range(len(boxes)):
        if leaders[i] >= 0:
            continue
        leaders[i] = i
        # Only a strip of the photo can hold a box that overlaps this one enough.
        reach = widest if of_smaller or overlap <= 0 else min(widest, boxes[i, 2] / overlap)
        place = int(rank[i])
        while place > 0 and boxes[by_left[place - 1], 0] > boxes[i, 0] - reach:
            place -= 1
        for j in by_left[place:]:
            if boxes[j, 0] >= boxes[i, 0] + boxes[i, 2]:
                break
            if leaders[j] < 0 and _overlap(boxes, i, j, of_smaller) > overlap:
                leaders[j] = i
    return leaders


@brief_kernel
def _pooled(windows: Floats, leaders: Integers) -> Floats:
    """One row for each leader, from the windows that agree with it."""
    groups = np.empty(len(windows), np.int64)
    count = 0
    for i, leader in enumerate(leaders):
        groups[i] = count if leader == i else groups[leader]
        count += leader == i
    merged = np.zeros((count, windows.shape[1]))
    weights, members, scores = np.zeros(count), np.zeros(count), np.zeros(count)
    for i, group in enumerate(groups):
        if _overlap(windows, i, leaders[i], False) >= AGREEING:
            score = windows[i, SCORE]
            for k in range(windows.shape[1]):
                merged[group, k] += score * windows[i, k]
            weights[group] += score
            members[group] += 1
            if members[group] <= BEST_WINDOWS:
                scores[group] += score
    for i in range(count):
        for k in range(windows.shape[1]):
            merged[i, k] /= weights[i]
        merged[i, SCORE] = scores[i]
    return merged
