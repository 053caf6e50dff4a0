"""Haar features on an integral image, normalised for contrast (notebook 02).

The integral image has 16 bits and may wrap: a difference of its corners is still exact whenever the
true result fits, which `MAX_AREA` ensures. It is dealt into four planes by the parity of row and
column, so that windows two pixels apart read neighbouring cells. A fifth plane holds each window's
gain, the inverse of its standard deviation.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from waldlab.arrays import Array, Integers, Pixels
from waldlab.compiled import kernel
from waldlab.features.lanes import cast
from waldlab.features.rules import Features
from waldlab.features.scalar import ScalarFamily, high_product

# Each kind is a grid of equal boxes with these weights, which sum to zero.
KINDS = {
    "edge across": [[1, -1]],
    "edge down": [[1], [-1]],
    "line across": [[1, -2, 1]],
    "line down": [[1], [-2], [1]],
    "centre": [[1, 1, 1], [1, -8, 1], [1, 1, 1]],
    "diagonal": [[1, -1], [-1, 1]],
}
MAX_AREA = 128  # pixels of positive weight: 128 * 255 fits a signed 16-bit number
FLAT = 10  # a window with a smaller standard deviation counts as having this one
CORNERS, GAIN_PLANE = 9, 4


@dataclass(frozen=True)
class Haar(ScalarFamily):
    """A response is up to 640 times the two sides' difference in mean, over the window's spread."""

    name = "haar"
    reads = CORNERS + 1
    values = CORNERS + 2
    dtype = np.uint16

    @property
    def cells(self) -> tuple[int, int, int]:
        return GAIN_PLANE + 1, self.height // 2 + 1, self.width // 2 + 1

    def planes(self, image: Pixels) -> Array:
        return _planes(image, self.height // 2, self.width // 2)

    @staticmethod
    def measure(cells: Any, values: Any) -> Any:
        total = cells[0] * values[0] + cells[1] * values[1] + cells[2] * values[2]
        total += cells[3] * values[3] + cells[4] * values[4] + cells[5] * values[5]
        total += cells[6] * values[6] + cells[7] * values[7] + cells[8] * values[8]
        return high_product(cast(total, np.int16), cast(cells[9], np.int16))

    def candidates(self, rng: np.random.Generator) -> Features:
        shapes = self.shapes()
        chosen = rng.choice(len(shapes), min(self.features, len(shapes)), replace=False)
        return self.features_of(shapes[np.sort(chosen)])

    def shapes(self) -> Integers:
        """Every feature in the window, (count, 5): kind, x, y, and one box's width and height."""
        found = []
        stride = -(-max(self.width, self.height) // 40)  # keeps the list short for a large window
        for kind, grid in enumerate(map(np.array, KINDS.values())):
            down, across = grid.shape
            heights = range(1, self.height // down + 1)
            widths = range(1, self.width // across + 1)
            for height, width in product(heights, widths):
                if _positive_area(grid, width, height) > MAX_AREA:
                    continue
                bottom = self.height - height * down
                right = self.width - width * across
                y, x = np.mgrid[: bottom + 1 : stride, : right + 1 : stride].reshape(2, -1)
                found.append(np.column_stack(np.broadcast_arrays(kind, x, y, width, height)))
        return np.concatenate(found)

    def features_of(self, shapes: Integers) -> Features:
        """Features for rows as `shapes` gives them. Their bin edges are still to be fitted."""
        cells = np.zeros((len(shapes), self.reads, 3), np.int16)
        values = np.zeros((len(shapes), self.values), np.int16)
        cells[:, CORNERS, 0] = GAIN_PLANE
        for kind, grid in enumerate(map(np.array, KINDS.values())):
            own = shapes[:, 0] == kind
            left, top, width, height = shapes[own, 1:].T[:, :, None]
            corners = np.diff(np.diff(np.pad(grid, 1), axis=0), axis=1)
            down, across = np.nonzero(corners)
            y, x = top + down * height, left + across * width
            cells[own, : len(down)] = np.stack([y % 2 * 2 + x % 2, y // 2, x // 2], axis=-1)
            headroom = MAX_AREA // _positive_area(grid, width, height)
            values[own, : len(down)] = corners[down, across] * headroom
        return np.hstack([cells.reshape(len(shapes), -1), values])

    def filters(self, features: Features) -> Integers:
        """Each feature's weight on every pixel of the window, (count, height, width)."""
        (plane, row, column), values = self.unpacked(features)
        corners = np.zeros((len(features), self.height + 1, self.width + 1), int)
        y, x = 2 * row + plane // 2, 2 * column + plane % 2
        index = np.arange(len(features))[:, None], y[:, :CORNERS], x[:, :CORNERS]
        np.add.at(corners, index, values[:, :CORNERS])
        return corners.cumsum(1).cumsum(2)[:, :-1, :-1]


def _positive_area(grid: Integers, width: Any, height: Any) -> Any:
    """The pixels of positive weight, each counted by its weight, for boxes of this size."""
    return width * height * grid.clip(0).sum()


@kernel
def _planes(image: Pixels, window_rows: int, window_columns: int) -> Array:
    """Plane 2 * (y % 2) + x % 2 holds the integral up to corner (y, x), at (y // 2, x // 2)."""
    rows, columns = image.shape[0] // 2, image.shape[1] // 2
    planes = np.zeros((GAIN_PLANE + 1, rows + 1, columns + 1), np.uint16)
    # Integrals of the pixels and of their squares, at even corners. These may wrap too.
    sums = np.zeros((rows + 1, columns + 1), np.uint32)
    squares = np.zeros((rows + 1, columns + 1), np.uint32)
    for y in range(rows):
        upper = both = energy = np.int64(0)  # so far: in one row, in two, and their squares
        for x in range(columns):
            a, b = np.int64(image[2 * y, 2 * x]), np.int64(image[2 * y, 2 * x + 1])
            c, d = np.int64(image[2 * y + 1, 2 * x]), np.int64(image[2 * y + 1, 2 * x + 1])
            odd, even = planes[1, y, x], sums[y, x + 1]
            planes[3, y, x] = odd + upper + a
            planes[1, y + 1, x] = odd + both + a + c
            upper += a + b
            both += a + b + c + d
            energy += a * a + b * b + c * c + d * d
            planes[2, y, x + 1] = even + upper
            planes[0, y + 1, x + 1] = sums[y + 1, x + 1] = even + both
            squares[y + 1, x + 1] = squares[y, x + 1] + energy
    area = 4.0 * window_rows * window_columns
    for y in range(rows + 1 - window_rows):
        top, bottom, gains = sums[y], sums[y + window_rows], planes[GAIN_PLANE, y]
        high, low = squares[y], squares[y + window_rows]
        for x in range(columns + 1 - window_columns):
            far = np.uint64(x + window_columns)
            total = np.float64(np.uint32(bottom[far] - bottom[x] - top[far] + top[x]))
            power = np.float64(np.uint32(low[far] - low[x] - high[far] + high[x]))
            variance = max(np.float32(area * power - total * total), np.float32((FLAT * area) ** 2))
            gains[x] = np.int32(np.float32(32767 * FLAT * area) / np.sqrt(variance))
    return planes
