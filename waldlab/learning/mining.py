"""Finding background windows that the classifier cannot yet decide (notebook 05)."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from waldlab.arrays import Array, Integers
from waldlab.compiled import spread
from waldlab.datasets.annotated import Photo
from waldlab.datasets.backgrounds import distorted, flipped, is_background, pieces
from waldlab.detection.classifier import UNDECIDED, Classifier
from waldlab.detection.pyramid import Box, Pyramid, Search, Tile, boxes_at
from waldlab.detection.scan import COLUMN, ROW, SUM, VERDICT, scan
from waldlab.errors import InputError
from waldlab.features import Windows
from waldlab.learning.config import Config
from waldlab.learning.examples import Examples

PIXEL_BUDGET = 1_500_000_000  # of background kept in memory; past it, a random part of the photos
PLAIN_PASSES = 8  # later ones distort the photos
BATCH = 8  # visits whose windows are stored together


class Miner:
    """Visits background photos in random order; each pass lays them down and scales them anew."""

    def __init__(
        self, photos: list[Photo], box: Box, search: Search, config: Config, threads: int
    ) -> None:
        self._box = box
        self._search = search
        self._config = config
        self._threads = threads
        self._photos, self._shrink = _in_memory(photos, box, search, config.seed, threads)
        self._order = np.random.default_rng([config.seed, 2]).permutation(len(self._photos))
        self._budget = math.ceil(config.passes * len(self._photos))  # of visits
        self._yield = math.inf  # windows that a batch gave last time
        self.visits = 0
        self.scanned = 0  # windows

    def mine(self, classifier: Classifier, wanted: int, share: float) -> list[Examples]:
        """At least `wanted` undecided windows, unless that takes over `share` of the budget."""
        found: list[Examples] = []
        last = math.ceil(share * self._budget)
        while wanted > 0 and self.visits < last:
            batches = self._next_batches(wanted, last)
            count = 0
            for part, scanned in spread(partial(self._scan, classifier), batches, self._threads):
                found.append(part)
                count += len(part)
                self.scanned += scanned
            self.visits = batches[-1].stop
            self._yield = (count + 1) / len(batches)
            wanted -= count
        return found

    def _next_batches(self, wanted: int, last: int) -> list[range]:
        """Visits that should give about half of `wanted`, so as not to overshoot by much."""
        count = min(max(math.ceil(wanted / self._yield / 2), 2), 64)
        visits = range(self.visits, min(self.visits + count * BATCH, last))
        return [visits[first : first + BATCH] for first in range(0, len(visits), BATCH)]

    def _scan(self, classifier: Classifier, visits: range) -> tuple[Examples, int]:
        """The undecided background windows of these visits, and how many windows were scanned."""
        family = classifier.family
        parts = []
        scanned = 0
        for photo, search in map(self._view, visits):
            pyramid = Pyramid(photo.pixels(), family, self._box, search)
            for tile in pyramid.tiles:
                planes = pyramid.planes(tile)
                scanned += tile.rows * tile.columns
                rows, columns, sums = _undecided(classifier, planes, tile)
                if not len(rows):
                    continue
                boxes = boxes_at(tile, family.step, self._box, rows, columns)
                clear = is_background(boxes, photo, self._config.k_in, self._config.k_out)
                if clear.any():
                    windows = Windows.in_planes(family, planes, rows[clear], columns[clear])
                    parts.append(Examples(windows, sums[clear].astype(np.int16)))
        return Examples.joined(family, parts), scanned

    def _view(self, visit: int) -> tuple[Photo, Search]:
        """The photo as this visit lays it down, and the sizes to search it at."""
        lap, place = divmod(visit, len(self._photos))
        rng = np.random.default_rng([self._config.seed, 3, visit])

        # Upright photos look most like what the detector will meet, so they come first.
        mirror = self._config.flip_background and lap % 2 == 1
        turn = self._config.flip_background and lap % 4 >= 2
        upside_down, on_its_side = turn & (rng.random(2) < 0.5)
        photo = flipped(self._photos[self._order[place]], mirror, upside_down, on_its_side)
        if lap >= PLAIN_PASSES:
            photo = distorted(photo, rng)

        search = self._search
        phase = search.scale_step ** rng.uniform(-0.5, 0.5)
        low = max(4, search.min_size * phase / self._shrink)
        high = search.max_size and max(4, search.max_size * phase / self._shrink)
        return photo, replace(search, min_size=low, max_size=high)


def _in_memory(
    photos: list[Photo], box: Box, search: Search, seed: int, threads: int
) -> tuple[list[Photo], float]:
    """Pieces of the photos, shrunk as far as the search allows; and by what factor."""
    scale = search.min_size / min(box[2:])
    order = np.random.default_rng([seed, 1]).permutation(len(photos))
    kept: list[Photo] = []
    pixels = 0
    for first in range(0, len(photos), 64):
        batch = [photos[i] for i in order[first : first + 64]]
        for cut, scale_left in spread(lambda photo: pieces(photo, scale), batch, threads):
            kept += cut
            shrink = scale / scale_left
            pixels += sum(piece.pixels().size for piece in cut)
        if pixels > PIXEL_BUDGET:
            break
    if not kept:
        raise InputError("there is no background: add photos without the object (--backgrounds)")
    return kept, shrink


def _undecided(classifier: Classifier, planes: Array, tile: Tile) -> Integers:
    """(3, n): the rows, columns and sums of the windows that reach the classifier's end."""
    if not len(classifier):  # every window, with the sum 0
        return np.indices((tile.rows, tile.columns, 1), np.int32).reshape(3, -1)
    found = scan(classifier, planes, tile.rows, tile.columns)
    undecided = found[found[:, VERDICT] == UNDECIDED]
    return np.ascontiguousarray(undecided[:, [ROW, COLUMN, SUM]].T)
