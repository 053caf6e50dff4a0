"""What a detector did with every window of one photo."""

import numpy as np

from waldlab.arrays import Floats, Integers, Pixels
from waldlab.datasets.boxes import centres
from waldlab.detection import Detector
from waldlab.detection.classifier import VOTE_UNIT
from waldlab.detection.pyramid import boxes_at
from waldlab.detection.scan import COLUMN, ROUNDS, ROW, SUM, VERDICT, scan
from waldlab.errors import InputError
from waldlab.features import Windows

NEARBY = 0.15  # of a window's size: how far its centre may be from a click
MAP_CELL = 4  # pixels


class Trace:
    """Each window's box, and the scan's row for it in `found`, tile after tile of the pyramid."""

    def __init__(self, detector: Detector, pixels: Pixels) -> None:
        self.classifier = detector.classifier
        self.pixels = pixels
        self._pyramid = pyramid = detector.pyramid(pixels)
        if not pyramid.tiles:
            raise InputError("the photo is smaller than the detector's window")
        step = pyramid.family.step
        scans, boxes = [], []
        for tile in pyramid.tiles:
            planes = pyramid.planes(tile)
            found = scan(self.classifier, planes, tile.rows, tile.columns, rejected=True)
            scans.append(found[:, : VERDICT + 1])
            boxes.append(boxes_at(tile, step, detector.box, found[:, ROW], found[:, COLUMN]))
        self._starts = np.cumsum([0, *map(len, scans)])  # of each tile's windows
        self.found = np.concatenate(scans)
        self.rounds = self.found[:, ROUNDS]
        self.boxes = np.concatenate(boxes)
        self.centres = centres(self.boxes)
        self.sizes = self.boxes[:, 2:].min(1)
        self.levels = sorted({tile.scale * min(detector.box[2:]) for tile in pyramid.tiles})

    def work(self) -> Floats:
        """For each cell of the photo, the mean over sizes of the rounds of the nearest window."""
        ys, xs = (np.arange(0, side, MAP_CELL) + MAP_CELL / 2 for side in self.pixels.shape)
        total, count = np.zeros((2, len(ys), len(xs)))
        for number, tile in enumerate(self._pyramid.tiles):
            own = slice(self._starts[number], self._starts[number + 1])
            rounds = np.zeros((tile.rows, tile.columns))
            rounds[self.found[own, ROW], self.found[own, COLUMN]] = self.rounds[own]
            pitch = tile.scale * self._pyramid.family.step
            left, top = self.centres[own].min(0)
            down, rows = _nearest((ys - top) / pitch, tile.rows)
            across, columns = _nearest((xs - left) / pitch, tile.columns)
            total[np.ix_(down, across)] += rounds[np.ix_(rows, columns)]
            count[np.ix_(down, across)] += 1
        return np.divide(total, count, out=np.ones_like(total), where=count > 0)

    def best(self, among: Integers) -> int:
        """The most face-like of these windows: accepted, or else the last to be rejected."""
        found = self.found[among]
        order = np.lexsort((found[:, SUM], found[:, ROUNDS], found[:, VERDICT]))
        return int(among[order[-1]])

    def at(self, x: float, y: float, size: float | None) -> int:
        """The nearest window of one size or, without a size, the best one nearby."""
        distances = np.hypot(*(self.centres - [x, y]).T) / self.sizes
        if size is not None:
            return int(np.where(np.isclose(self.sizes, size), distances, np.inf).argmin())
        return self.best(np.flatnonzero(distances <= max(NEARBY, distances.min())))

    def window(self, index: int) -> tuple[Pixels, Floats]:
        """One window's pixels, and its running sum as if no threshold stopped it."""
        family = self._pyramid.family
        tile = self._pyramid.tiles[self._starts.searchsorted(index, "right") - 1]
        top, left = family.step * self.found[index, [ROW, COLUMN]]
        patch = self._pyramid.pixels(tile)[top : top + family.height, left : left + family.width]
        [path] = self.classifier.paths(Windows.of_patches(family, patch[None]))
        return patch, path / VOTE_UNIT


def _nearest(places: Floats, length: int) -> tuple[Integers, Integers]:
    """Which of the places round to an index below `length`, and those indices."""
    indices = np.rint(places).astype(int)
    inside = np.flatnonzero((indices >= 0) & (indices < length))
    return inside, indices[inside]
