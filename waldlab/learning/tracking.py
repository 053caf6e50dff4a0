"""Following one object through frames, with a classifier that learns on the way (notebook 07)."""

from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from waldlab.arrays import Boxes, Floats, Integers, Pixels
from waldlab.errors import InputError
from waldlab.features import Haar, Windows
from waldlab.features.rules import Features
from waldlab.learning.online import OnlineBoost

REACH = 8  # pixels that the object may move between frames, each way
NEARBY = 1  # a window up to this many pixels off shows the object
ELSEWHERE = 4  # one this many pixels off, or more, is background
FEATURES = 250
LESSON = 10  # examples of each class in a frame
FIRST_LESSON = 100


def follow(
    frames: Iterable[Pixels], box: Iterable[int], learner: OnlineBoost, *, frozen: bool = False
) -> Boxes:
    """The object's box in each frame, given its x, y, width and height in the first.

    The best window near the last one is taken for the object. `learner` is then taught that window
    against its neighbours, unless it is `frozen` after the first frame. The size stays the same.
    """
    x, y, width, height = box
    corner = np.array([x, y])
    rng = np.random.default_rng(0)
    family = Haar(width, height, features=FEATURES)
    features = family.candidates(rng)
    boxes = []
    for number, frame in enumerate(frames):
        last = np.flip(frame.shape) - [width, height]  # the last corner that a window can have
        if (corner < 0).any() or (corner > last).any() or last.max() < 2 * ELSEWHERE:
            raise InputError(f"the box must lie inside frame {number}, with room to move")
        first = number == 0
        if not first:
            corners = _within_reach(corner, last)
            scores = learner.decision_function(_responses(frame, corners, family, features))
            corner = corners[scores.argmax()]
        if first or not frozen:
            corners, labels = _lesson(corner, last, FIRST_LESSON if first else LESSON, rng)
            learner.partial_fit(_responses(frame, corners, family, features), labels)
        boxes.append([*corner, width, height])
    return np.array(boxes, float).reshape(-1, 4)


def _within_reach(corner: Integers, last: Integers) -> Integers:
    """(n, 2) corners of the windows that the object may have moved to."""
    side = 2 * REACH + 1
    corners = corner + np.indices((side, side)).reshape(2, -1).T - REACH
    return corners[((corners >= 0) & (corners <= last)).all(1)]


def _lesson(
    corner: Integers, last: Integers, count: int, rng: np.random.Generator
) -> tuple[Integers, Integers]:
    """The corners and labels of `count` windows of each class, the two classes in turn."""
    corners = _within_reach(corner, last)
    distances = abs(corners - corner).max(1)
    on_it = rng.choice(corners[distances <= NEARBY], count)
    beside_it = rng.choice(corners[distances >= ELSEWHERE], count)
    return np.stack([on_it, beside_it], axis=1).reshape(-1, 2), np.tile([1, -1], count)


def _responses(frame: Pixels, corners: Integers, family: Haar, features: Features) -> Floats:
    """(windows, features)"""
    x, y = corners.T
    patches = sliding_window_view(frame, (family.height, family.width))[y, x]
    return Windows.of_patches(family, patches).responses(features).T
