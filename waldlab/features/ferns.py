"""Ferns: four tests `a - b > margin` on cells of brightness and gradient planes (notebook 09)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from waldlab.arrays import Array, Integers, Pixels
from waldlab.features import gradients
from waldlab.features.family import Family
from waldlab.features.fern_search import TESTS, grown_fern, passes
from waldlab.features.rules import Features
from waldlab.features.search import Weighted, drawn_columns
from waldlab.settings import within


@dataclass(frozen=True)
class Ferns(Family):
    """A round tries `features` new tests on `draws` examples, and varies the `shortlist` best."""

    name = "ferns"
    reads = 2 * TESTS
    values = TESTS

    features: int = within(6000, 16, 1_000_000)
    draws: int = within(16_384, 128, 1_000_000)
    shortlist: int = within(16, 0, 10_000)

    @property
    def cells(self) -> tuple[int, int, int]:
        return gradients.PLANES, self.height // 2 - 2, self.width // 2 - 2

    def planes(self, image: Pixels) -> Array:
        return gradients.planes(image)

    @staticmethod
    def measure(cells: Any, values: Any) -> Any:
        first = passes(cells[0], cells[1], values[0])
        second = passes(cells[2], cells[3], values[1])
        third = passes(cells[4], cells[5], values[2])
        fourth = passes(cells[6], cells[7], values[3])
        return first << 3 | second << 2 | third << 1 | fourth

    def candidates(self, rng: np.random.Generator) -> Integers:
        """Ferns are grown, not picked from a pool: this is a mask of the cells they may read."""
        plane, row, column = np.indices(self.cells)
        beyond = np.repeat(gradients.SPANS, gradients.CHANNELS)[plane] - gradients.SPANS[0]
        return (row + beyond < self.cells[1]) & (column + beyond < self.cells[2])

    def choose(
        self,
        pool: Features,
        classes: tuple[Weighted, Weighted],
        rng: np.random.Generator,
        threads: int,
    ) -> Features:
        examples = drawn_columns(classes, self.draws, rng, threads)
        tests = grown_fern(examples, pool, self.features, self.shortlist, rng, threads)
        cells = np.stack(np.unravel_index(tests[:, :2].ravel(), self.cells), axis=1)
        return np.append(cells, tests[:, 2]).astype(np.int16)[None]
