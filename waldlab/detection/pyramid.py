"""The image pyramid, cut into tiles that fit a core's cache."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from waldlab.arrays import Array, Boxes, Integers, Pixels
from waldlab.compiled import brief_kernel, kernel
from waldlab.datasets.resampling import halvings, halvings_for
from waldlab.features.family import Family
from waldlab.features.lane_access import gather_pairs, load, store
from waldlab.features.lanes import LANES
from waldlab.settings import Settings, within

TILE_ROWS, TILE_COLUMNS = 160, 256  # windows

Box = tuple[float, float, float, float]


@dataclass(frozen=True)
class Search(Settings):
    """Where to look. A size is the shorter side of the object's box, in pixels of the photo."""

    min_size: float = within(24, 4, 100_000)
    max_size: float | None = within(None, 4, 1_000_000)
    scale_step: float = within(2 ** (1 / 3), 1.02, 2)
    overhang: float = within(0.15, 0, 0.45)  # the share of a box that may lie beyond an edge


class Tile(NamedTuple):
    """A block of windows on one level. The first window's corner is in that level's pixels."""

    scale: float  # pixels of the photo to one of the level
    left: int
    top: int
    rows: int
    columns: int


def tiles(shape: tuple[int, ...], step: int, box: Box, search: Search) -> list[Tile]:
    """Every window to try in an image of `shape`. `box` is where the object lies in a window."""
    x, y, width, height = box
    scale = search.min_size / min(width, height)
    largest = (search.max_size or math.inf) / min(width, height)
    found: list[Tile] = []
    if width * scale > shape[1] + 1e-6 or height * scale > shape[0] + 1e-6:
        return found
    while scale <= largest * (1 + 1e-9):
        across = _runs(shape[1] / scale, x, width, step, search.overhang, TILE_COLUMNS)
        down = _runs(shape[0] / scale, y, height, step, search.overhang, TILE_ROWS)
        if not across or not down:
            break
        for top, rows in down:
            for left, columns in across:
                found.append(Tile(scale, left, top, rows, columns))
        scale *= search.scale_step
    return found


def _runs(
    length: float, offset: float, size: float, step: int, overhang: float, most: int
) -> list[tuple[int, int]]:
    """Along one axis, (first pixel, windows) of equal runs that cover a centred grid."""
    count = math.floor((length - size * (1 - 2 * overhang)) / step + 1e-6) + 1
    if count < 1:
        return []
    first = round((length - size - (count - 1) * step) / 2 - offset)
    run = math.ceil(count / math.ceil(count / most))
    return [(first + i * step, min(run, count - i)) for i in range(0, count, run)]


def boxes_at(tile: Tile, step: int, box: Box, rows: Integers, columns: Integers) -> Boxes:
    """Where in the photo the objects of these windows would lie."""
    x, y, width, height = box
    first = float(tile.left + x), float(tile.top + y), float(width), float(height)
    return _boxes_at(first, tile.scale, step, rows, columns)


@brief_kernel
def _boxes_at(first: Box, scale: float, step: int, rows: Integers, columns: Integers) -> Boxes:
    x, y, width, height = first
    boxes = np.empty((len(rows), 4))
    for i in range(len(rows)):
        boxes[i, 0] = (x + step * columns[i]) * scale
        boxes[i, 1] = (y + step * rows[i]) * scale
        boxes[i, 2] = width * scale
        boxes[i, 3] = height * scale
    return boxes


class Pyramid:
    """An image's tiles for one family and search. Threads may ask for their planes at once."""

    def __init__(self, image: Pixels, family: Family, box: Box, search: Search) -> None:
        self.family = family
        self.tiles = tiles(image.shape, family.step, box, search)
        self._images = halvings(image, halvings_for(self.tiles[-1].scale) if self.tiles else 0)

    def pixels(self, tile: Tile) -> Pixels:
        family = self.family
        height = family.height + family.step * (tile.rows - 1)
        width = family.width + family.step * (tile.columns - 1)
        depth = halvings_for(tile.scale)
        ratio = tile.scale / 2**depth
        return _resized(self._images[depth], ratio, tile.left, tile.top, height, width)

    def planes(self, tile: Tile) -> Array:
        return self.family.planes(self.pixels(tile))


@kernel
def _position(index: int, ratio: float, length: int) -> tuple[int, int]:
    """The source pixel before a level's pixel, and the 128ths from there to it."""
    position = min(max(int(((index + 0.5) * ratio - 0.5) * 128 + 0.5), 0), 128 * (length - 1))
    return position >> 7, position & 127


@kernel
def _resized(image: Pixels, ratio: float, left: int, top: int, height: int, width: int) -> Pixels:
    """Bilinear, for a ratio below 2: eight neighbours then come from within sixteen bytes."""
    blocks = -(-width // LANES)
    # For each pixel of a row: where its run of eight starts in the source, the steps from there to
    # its two source pixels, and the second one's share.
    starts = np.empty((blocks, 8), np.int32)
    steps = np.empty(blocks * LANES * 2, np.uint8)
    shares = np.empty(blocks * LANES, np.uint16)
    first = last = start = _position(left, ratio, image.shape[1])[0]
    for x in range(blocks * LANES):
        last, shares[x] = _position(left + min(x, width - 1), ratio, image.shape[1])
        if x % 8 == 0:
            start = last
            starts[x // LANES, x % LANES // 8] = start - first
        steps[2 * x], steps[2 * x + 1] = last - start, last - start + 1

    span = min(last + 2, image.shape[1]) - first
    line = np.zeros(span + 16, np.uint8)
    out = np.empty(height * width + LANES, np.uint8)
    for y in range(height):  # blend two rows into a line, then blend along the line
        row, share = _position(top + y, ratio, image.shape[0])
        upper, lower = image[row, first:], image[row + (share > 0), first:]
        of_upper, of_lower = np.uint16(128 - share), np.uint16(share)
        for x in range(span):
            line[x] = np.uint16(upper[x] * of_upper + lower[x] * of_lower + 64) >> 7
        for block in range(blocks):
            before, after = gather_pairs(line, starts, steps, block)
            blend = (before << 7) + (after - before) * load(shares, block * LANES)
            store(out, y * width + block * LANES, (blend + 64) >> 7)
    return out[: height * width].reshape(height, width)
