"""Where background windows may come from: photos without the object, or around it (notebook 04)."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from PIL import Image

from waldlab.arrays import Boxes, Flags, Integers
from waldlab.compiled import kernel
from waldlab.datasets.annotated import Photo
from waldlab.datasets.resampling import halvings, halvings_for

PIECE = 1024  # a larger photo is cut up, so that no single one fills the ratio set
IGNORED_SHARE = 0.2  # a window with more of itself in an ignored region is no background


def pieces(photo: Photo, scale: float) -> tuple[list[Photo], float]:
    """The photo, halved as far as windows at `scale` allow and cut up; and the scale left."""
    depth = halvings_for(scale)
    pixels = halvings(photo.pixels(), depth)[-1]
    boxes, ignored = photo.boxes / 2**depth, photo.ignored / 2**depth
    ys, xs = map(_cuts, pixels.shape)
    cut = [
        Photo(
            photo.name,
            np.ascontiguousarray(pixels[y:bottom, x:right]),
            boxes - [x, y, 0, 0],
            ignored - [x, y, 0, 0],
        )
        for y, bottom in pairwise(ys)
        for x, right in pairwise(xs)
    ]
    return cut, scale / 2**depth


def _cuts(side: int) -> Integers:
    """The ends of the fewest equal pieces of a side."""
    return np.linspace(0, side, math.ceil(side / PIECE) + 1).astype(int)


def flipped(photo: Photo, mirror: bool, upside_down: bool, on_its_side: bool) -> Photo:
    """One of the eight ways to lay a photo down, with its boxes."""
    pixels = photo.pixels()
    height, width = pixels.shape
    boxes = np.concatenate([photo.boxes, photo.ignored])
    if mirror:
        pixels = pixels[:, ::-1]
        boxes[:, 0] = width - boxes[:, 0] - boxes[:, 2]
    if upside_down:
        pixels = pixels[::-1]
        boxes[:, 1] = height - boxes[:, 1] - boxes[:, 3]
    if on_its_side:
        pixels = pixels.T
        boxes = np.ascontiguousarray(boxes[:, [1, 0, 3, 2]])
    boxes, ignored = np.split(boxes, [len(photo.boxes)])
    return replace(photo, source=np.ascontiguousarray(pixels), boxes=boxes, ignored=ignored)


def distorted(photo: Photo, rng: np.random.Generator) -> Photo:
    """Stretched one way, and in another gamma: new windows from a photo whose own are used up."""
    image = Image.fromarray(photo.pixels())
    stretch = np.ones(2)
    stretch[rng.integers(2)] = rng.uniform(1, 1.5)
    size = np.rint(stretch * image.size).astype(int)
    curve = 255 * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.5, 0.5))
    pixels = image.point(curve.round().tolist()).resize(tuple(size), Image.Resampling.BILINEAR)
    factors = np.tile(size / image.size, 2)
    boxes, ignored = photo.boxes * factors, photo.ignored * factors
    return replace(photo, source=np.array(pixels), boxes=boxes, ignored=ignored)


def is_background(windows: Boxes, photo: Photo, k_in: float, k_out: float) -> Flags:
    """False within `k_in` widths of an object, for a window `k_out` to 1 / `k_out` its size.

    So a small window on part of a face is background. Windows on ignored regions are not.
    """
    arrays = (np.ascontiguousarray(boxes, float) for boxes in (windows, photo.boxes, photo.ignored))
    return _is_background(*arrays, float(k_in), float(k_out))


@kernel
def _is_background(
    windows: Boxes, objects: Boxes, ignored: Boxes, k_in: float, k_out: float
) -> Flags:
    clear = np.ones(len(windows), np.bool_)
    least, most = np.inf, 0.0
    for i in range(len(windows)):
        area = windows[i, 2] * windows[i, 3]
        least, most = min(least, area), max(most, area)
    for x, y, width, height in objects:
        low, high = width * height * k_out**2, width * height / k_out**2
        if most < low or high < least:  # no window is of about this object's size
            continue
        for i in range(len(windows)):
            across = (windows[i, 0] + windows[i, 2] / 2 - x - width / 2) / width
            down = (windows[i, 1] + windows[i, 3] / 2 - y - height / 2) / height
            if across**2 + down**2 <= k_in**2 and low <= windows[i, 2] * windows[i, 3] <= high:
                clear[i] = False
    for x, y, width, height in ignored:
        for i in range(len(windows)):
            across = min(windows[i, 0] + windows[i, 2], x + width) - max(windows[i, 0], x)
            down = min(windows[i, 1] + windows[i, 3], y + height) - max(windows[i, 1], y)
            if max(across, 0) * max(down, 0) > IGNORED_SHARE * windows[i, 2] * windows[i, 3]:
                clear[i] = False
    return clear
