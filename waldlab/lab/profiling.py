"""Ways to find a round's best feature, from the thesis's first to the package's (notebook 03).

The two slow rungs are here to be measured. They compute the same integers as the package does.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.lib.format import open_memmap

from waldlab.arrays import Array, Floats, Integers
from waldlab.compiled import kernel
from waldlab.errors import InputError
from waldlab.features import BINS, ScalarFamily, Windows
from waldlab.features.rules import Features
from waldlab.features.scalar import QUANTILES, RESPONSE_LIMIT, bin_edges
from waldlab.features.search import Weighted, histograms, judge, z_value
from waldlab.learning.bootstrap import Bootstrap
from waldlab.learning.preparation import Material

Classes = tuple[Weighted, Weighted]
PHASES = "data", "quantiles", "histograms", "whole search"
DISK = "on disk, sorting"
MEMORY = "in memory, histograms"
EXHAUSTIVE = "package, exhaustive"
SCREENED = "package, screened"
RUNGS = DISK, MEMORY, EXHAUSTIVE, SCREENED
_CHUNK = 250  # features whose responses are in memory, or in one file


class Stopwatch:
    """Seconds of processor time by phase, which other programs disturb less than the clock's."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def __call__(self, phase: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds[phase] += time.process_time() - start


def sorted_quantiles(responses: Array) -> Integers:
    """(features, 2): the 5 % and 95 % quantiles of each row, by sorting it."""
    ordered = responses.astype(np.int32)  # NumPy sorts 16-bit numbers fast on few processors
    ordered.sort()
    return ordered[:, _ranks(responses)]


def counted_quantiles(responses: Array) -> Integers:
    """The same, from a histogram with a cell for every value."""
    return _counted(responses, responses.min(1), responses.max(1), _ranks(responses))


class ResponseFiles:
    """The training set as every feature's response to every example: a row an example."""

    def __init__(self, folder: Path, pool: Features, windows: Windows) -> None:
        """`windows` are in the training set's store, whose places number the rows."""
        self._pool = pool
        self._size = math.prod(windows.family.cells)
        self._known = np.zeros_like(windows.store).reshape(-1, self._size)  # each row's example
        self._paths = []
        for index, chunk in enumerate(_chunks(pool)):
            self._paths.append(folder / f"{index}.npy")
            open_memmap(self._paths[-1], "w+", np.int16, (len(self._known), len(chunk)))

    def update(self, windows: Windows) -> None:
        """Write the responses of those examples that are new since the last call."""
        rows = self._rows(windows)
        cells = windows.store.reshape(-1, self._size)[rows]
        new = (self._known[rows] != cells).any(1)
        self._known[rows[new]] = cells[new]
        if new.any():
            for path, block in zip(self._paths, _measured(self._pool, windows[new]), strict=True):
                open_memmap(path)[rows[new]] = block.T

    def read(self, windows: Windows) -> Iterator[Array]:
        """(features, examples) responses, a file at a time."""
        for path in self._paths:
            yield np.ascontiguousarray(np.load(path)[self._rows(windows)].T)

    def _rows(self, windows: Windows) -> Integers:
        return windows.places[:, 0] // self._size


def brute_force(
    pool: Features,
    blocks: Iterator[Array],
    quantiles: Callable[[Array], Integers],
    classes: Classes,
    watch: Stopwatch,
) -> Features:
    """Algorithm 1's search over `blocks` of responses, which follow the order of the pool."""
    faces, background = (side.weights for side in classes)
    edges, z = [], []
    for _ in _chunks(pool):
        with watch("data"):
            responses = next(blocks)
        with watch("quantiles"):
            lows, highs = quantiles(responses).clip(-RESPONSE_LIMIT, RESPONSE_LIMIT).T
            edges.append(bin_edges(lows, highs))
        with watch("histograms"):
            bins = _binned(responses, edges[-1])
            z.append(z_value(histograms(bins, 0, faces), histograms(bins, len(faces), background)))
    best = np.concatenate(z).argmin()
    feature = pool[[best]]
    feature[0, -2:] = np.concatenate(edges)[best]
    return feature


class Ladder(Bootstrap):
    """A training on one thread that puts some rounds' examples and weights to every rung.

    Those are the middle ones of each `every` rounds. The files of responses go into `folder`;
    without one, the two slow rungs are left out. Training itself follows the screened search.
    """

    def __init__(self, material: Material, every: int = 1, folder: Path | None = None) -> None:
        super().__init__(material)
        self._every = every
        self._writing = Stopwatch()
        self._files = ResponseFiles(folder, self._pool, _both(self.weighted())) if folder else None
        self._rows: list[tuple] = []

    def table(self) -> pd.DataFrame:
        """A row for each compared round and rung: seconds by phase, and the Z of its choice.

        `same` tells whether that is the exhaustive search's feature, bin edges included.
        """
        table = pd.DataFrame(self._rows, columns=["round", "rung", *PHASES, "z", "same"])
        table.loc[table.rung == DISK, "data"] += self._writing.seconds["data"] / len(self.history)
        return table.assign(seconds=table[list(PHASES)].sum(axis=1))

    def _choose(self, classes: Classes, rng: np.random.Generator) -> Features:
        if self._files:
            with self._writing("data"):
                self._files.update(_both(classes))
        watches = {rung: Stopwatch() for rung in RUNGS}
        with watches[SCREENED]("whole search"):
            screened = super()._choose(classes, rng)
        if len(self.history) % self._every == self._every // 2:
            chosen = self._other_choices(classes, rng, watches) | {SCREENED: screened}
            self._add_rows(chosen, classes, watches)
        return screened

    def _other_choices(
        self, classes: Classes, rng: np.random.Generator, watches: dict[str, Stopwatch]
    ) -> dict[str, Features]:
        pool = self._pool
        exhaustive = replace(self.material.family, shortlist=len(pool))
        with watches[EXHAUSTIVE]("whole search"):
            chosen = {EXHAUSTIVE: exhaustive.choose(pool, classes, rng, 1)}
        if self._files:
            blocks = _measured(pool, _both(classes))
            chosen[MEMORY] = brute_force(pool, blocks, counted_quantiles, classes, watches[MEMORY])
            blocks = self._files.read(_both(classes))
            chosen[DISK] = brute_force(pool, blocks, sorted_quantiles, classes, watches[DISK])
        return chosen

    def _add_rows(
        self, chosen: dict[str, Features], classes: Classes, watches: dict[str, Stopwatch]
    ) -> None:
        for rung in sorted(chosen, key=RUNGS.index):
            _, z = judge(self.material.family, chosen[rung], classes)
            same = np.array_equal(chosen[rung], chosen[EXHAUSTIVE])
            seconds = [watches[rung].seconds[phase] for phase in PHASES]
            self._rows.append((len(self.history) + 1, rung, *seconds, z[0], same))


def climb(material: Material, every: int) -> pd.DataFrame:
    """The table of a whole `Ladder`, whose files are removed afterwards."""
    with TemporaryDirectory() as folder:
        ladder = Ladder(material, every, Path(folder))
        for _ in ladder:
            pass
        return ladder.table()


def search_job(
    classes: Classes, examples: int, features: int, rung: str, threads: int = 1
) -> Callable[[], Features]:
    """One of the package's two searches on `examples` of a training set, ready to be timed."""
    faces, background = (
        Weighted(side.windows[: examples // 2], _normalised(side.weights[: examples // 2]))
        for side in classes
    )
    family = replace(faces.windows.family, features=features)
    if rung == EXHAUSTIVE:
        family = replace(family, shortlist=features)
    rng = np.random.default_rng(0)
    return partial(family.choose, family.candidates(rng), (faces, background), rng, threads)


def laplace_advantage(responses: Array) -> Floats:
    """For each row, the mean log-likelihood of the best Laplace law less the best normal's."""
    deviation = np.abs(responses - np.median(responses, axis=1, keepdims=True)).mean(1)
    return np.log(responses.std(1) * np.sqrt(2 * np.pi * math.e) / (2 * math.e * deviation))


def _both(classes: Classes) -> Windows:
    """A training set's faces, then its background."""
    return classes[0].windows + classes[1].windows


def _normalised(weights: Floats) -> Floats:
    return weights / weights.sum()


def _measured(pool: Features, windows: Windows) -> Iterator[Array]:
    family = windows.family
    if not isinstance(family, ScalarFamily):
        raise InputError(f"{family.name} features have no responses to store or sort")
    columns = windows.columns()
    for chunk in _chunks(pool):
        yield np.ascontiguousarray(family.responses(chunk, columns)[:, : len(windows)])


def _chunks(pool: Features) -> list[Features]:
    return [pool[first : first + _CHUNK] for first in range(0, len(pool), _CHUNK)]


def _ranks(responses: Array) -> Integers:
    return np.array([int(q * (responses.shape[1] - 1)) for q in QUANTILES])


@kernel
def _counted(responses: Array, lows: Array, highs: Array, ranks: Integers) -> Integers:
    found = np.empty((len(responses), len(ranks)), np.int32)
    for row in range(len(responses)):
        low = np.int64(lows[row])
        counts = np.zeros(highs[row] - low + 1, np.int32)
        for response in responses[row]:
            counts[np.uint64(response - low)] += 1
        cell = below = 0
        for k in range(len(ranks)):
            while below + counts[cell] <= ranks[k]:
                below += counts[cell]
                cell += 1
            found[row, k] = low + cell
    return found


@kernel
def _binned(responses: Array, edges: Integers) -> Array:
    """`scalar.quantised` for responses that are already in an array."""
    bins = np.empty(responses.shape, np.uint8)
    for row in range(len(responses)):
        low, slope = edges[row, 0], edges[row, 1]
        for i in range(responses.shape[1]):
            above = min(max(responses[row, i], -RESPONSE_LIMIT), RESPONSE_LIMIT) - low
            bins[row, i] = min(max((min(above, 8191) * slope >> 14) + 1, 0), BINS - 1)
    return bins
