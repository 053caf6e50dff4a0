"""The ferns' planes: brightness, edges and thin lines, at half resolution and two blurs.

A cell covers 2×2 pixels, and looks one pixel further for their slopes and curvatures. Thin dark
lines, such as eyelids and lips, tell a face from its look-alikes better than edges alone do.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from waldlab.arrays import Array, Pixels
from waldlab.compiled import kernel
from waldlab.features.lane_access import load, load_pairs, store
from waldlab.features.lanes import LANES, cast, excess, maximum, minimum, where

NAMES = (
    "brightness",
    *("edges |", "edges —", "edges /", "edges \\"),
    *("dark lines |", "dark lines —", "dark lines /", "dark lines \\"),
    *("light lines |", "light lines —"),
)
CHANNELS = len(NAMES)
SPANS = 2, 4  # cells each way that a plane averages; plane = CHANNELS * blur + channel
PLANES = CHANNELS * len(SPANS)


@register_jitable(forceinline=True)
def _directions(left: Any, right: Any, above: Any, below: Any) -> Any:
    """A gradient as the sum of its parts along the two nearest of four directions."""
    across = maximum(left, right) - minimum(left, right)
    down = maximum(above, below) - minimum(above, below)
    slant = minimum(across, down)
    falling = where((right > left) ^ (below > above), 0, slant)
    return across - slant, down - slant, falling, slant - falling


@register_jitable(forceinline=True)
def _channels(above: Any, level: Any, below: Any) -> Any:
    """One pixel's share of each channel, from its three rows of three neighbours."""
    across, down, falling, rising = _directions(level[0], level[2], above[1], below[1])
    twice = level[1] << 1
    beside = level[0] + level[2]
    over = above[1] + below[1]
    return (
        level[1], across, down, falling, rising,
        excess(beside, twice), excess(over, twice),
        excess(above[0] + below[2], twice), excess(above[2] + below[0], twice),
        excess(twice, beside), excess(twice, over),
    )  # fmt: skip


@register_jitable(forceinline=True)
def _compressed(total: Any) -> Any:
    """A root-like curve in straight pieces: a difference then means the same at any contrast."""
    steep = minimum(total << 2, (total << 1) + 16)
    middle = minimum(total + 40, (total >> 1) + 72)
    return minimum(minimum(steep, middle), minimum((total >> 2) + 108, (total >> 5) + 180))


@register_jitable(forceinline=True)
def _mean(a: Any, b: Any) -> Any:
    return cast((cast(a, np.uint16) + b + 1) >> 1, np.uint8)


@register_jitable(forceinline=True)
def _four(pixels: Pixels, at: int) -> Any:
    """For each cell, a row of four pixels: its own two, and one on either side."""
    return load_pairs(pixels, at) + load_pairs(pixels, at + 2)


@register_jitable(forceinline=True)
def _store_five(out: Array, at: int, size: int, a: Any, b: Any, c: Any, d: Any) -> None:
    """Written out, since a loop over a tuple would leave the registers."""
    store(out, at, _compressed(a[0] + b[0] + c[0] + d[0]))
    store(out, at + size, _compressed(a[1] + b[1] + c[1] + d[1]))
    store(out, at + 2 * size, _compressed(a[2] + b[2] + c[2] + d[2]))
    store(out, at + 3 * size, _compressed(a[3] + b[3] + c[3] + d[3]))
    store(out, at + 4 * size, _compressed(a[4] + b[4] + c[4] + d[4]))


@kernel
def planes(image: Pixels) -> Array:
    """(22, rows, columns) bytes. The last rows and columns are slack, which no window reads."""
    height, width = image.shape
    rows, columns = height // 2 - 1, width // 2
    # Whole blocks of lanes run past the end of a row, so the pixels and each plane get slack.
    pixels = np.empty(image.size + 2 * LANES + 2, np.uint8)
    flat = image.ravel()
    for i in range(len(flat)):
        pixels[i] = flat[i]
    out = np.empty((PLANES, rows + SPANS[-1] + 2 * LANES // columns, columns), np.uint8)
    size = out[0].size
    for y in range(rows):
        for x in range(0, columns, LANES):
            at = 2 * y * width + 2 * x
            top, upper = _four(pixels, at), _four(pixels, at + width)
            lower, bottom = _four(pixels, at + 2 * width), _four(pixels, at + 3 * width)
            a = _channels(top[:3], upper[:3], lower[:3])  # the cell's four pixels
            b = _channels(top[1:], upper[1:], lower[1:])
            c = _channels(upper[:3], lower[:3], bottom[:3])
            d = _channels(upper[1:], lower[1:], bottom[1:])
            cell = CHANNELS * size + y * columns + x
            store(out, cell, (a[0] + b[0] + c[0] + d[0] + 2) >> 2)
            _store_five(out, cell + size, size, a[1:6], b[1:6], c[1:6], d[1:6])
            _store_five(out, cell + 6 * size, size, a[6:], b[6:], c[6:], d[6:])
    # The cells wait in the second half of the planes, blur into the first, and from there back.
    for plane in range(PLANES):
        source = (plane + CHANNELS) % PLANES * size
        right = SPANS[plane // CHANNELS] // 2
        down = right * columns
        for cell in range(0, rows * columns, LANES):
            at = source + cell
            upper_mean = _mean(load(out, at), load(out, at + right))
            lower_mean = _mean(load(out, at + down), load(out, at + down + right))
            store(out, plane * size + cell, _mean(upper_mean, lower_mean))
    return out
