"""Data that changes as time goes on, to try on-line learners with (notebook 07)."""

import numpy as np
from scipy.ndimage import gaussian_filter

from waldlab.arrays import Boxes, Floats, Pixels
from waldlab.datasets import sample_backgrounds

SIDE = 24


def morphing_object(frames: int = 80, seed: int = 0) -> tuple[Pixels, Boxes]:
    """(frames, 120, 160) pictures of a mottled disc on a looping path, and its boxes.

    The disc's pattern turns slowly into an unrelated one, and then into its own negative.
    """
    scene = sample_backgrounds(1, seed).photos[0].pixels()[::2, ::2]
    pictures = np.repeat(scene[None], frames, 0)
    first, second = _patterns(np.random.default_rng(seed))
    radius = np.hypot(*np.indices((SIDE, SIDE)) - (SIDE - 1) / 2)
    opacity = (SIDE / 2 + 1 - radius).clip(0, 1)
    turns = np.linspace(0, 2 * np.pi, frames)
    corners = np.rint([68 - 58 * np.cos(turns), 48 + 36 * np.sin(2 * turns)]).astype(int).T
    for picture, turn, (x, y) in zip(pictures, turns / 2, corners, strict=True):
        pattern = np.cos(turn) * first + np.sin(turn) * second
        disc = (128 + 60 * pattern).clip(0, 255)
        behind = picture[y : y + SIDE, x : x + SIDE]
        behind[:] = np.rint(behind + opacity * (disc - behind))
    return pictures, np.column_stack([corners, np.full((frames, 2), SIDE)]).astype(float)


def _patterns(rng: np.random.Generator) -> Floats:
    """(2, SIDE, SIDE): smooth noise with mean 0 and spread 1."""
    patterns = gaussian_filter(rng.normal(size=(2, SIDE, SIDE)), 2, axes=(1, 2))
    patterns -= patterns.mean((1, 2), keepdims=True)
    return patterns / patterns.std((1, 2), keepdims=True)
