"""Growing a fern test by test. Each test's answers on the drawn examples are kept as bits."""

from functools import partial
from typing import Any

import numpy as np
from numba.extending import register_jitable

from waldlab.arrays import Array, Floats, Integers
from waldlab.compiled import kernel, spread
from waldlab.features.lane_access import load
from waldlab.features.lanes import LANES, bits, count_bits, excess
from waldlab.features.rules import Columns

TESTS = 4
VARIANTS = 24  # of each test on the shortlist
LARGEST_MARGIN = 254  # no difference of bytes exceeds 255
BATCH = 64  # blocks of examples in one thread's task
Tests = Integers  # (n, 3): the numbers of cells a and b, and the margin


@register_jitable(forceinline=True)
def passes(a: Any, b: Any, margin: Any) -> Any:
    return excess(a, b) > margin


def grown_fern(
    examples: Columns,
    allowed: Array,
    count: int,
    shortlist: int,
    rng: np.random.Generator,
    threads: int,
) -> Tests:
    """Four tests on the `allowed` cells, each the best by Z given the others chosen so far."""
    tests = _with_margins(_random_pairs(allowed, count, rng), examples, rng)
    answers = _answered(examples, tests, threads)
    fern, fern_answers = tests[:0], answers[:0]
    for _ in range(TESTS):
        leaves = _leaves(fern_answers)
        parts = np.array_split(answers, threads)
        z = np.concatenate(spread(partial(_z, leaves=leaves), parts, threads))
        best = np.argsort(z, kind="stable")[: max(shortlist, 1)]
        close = _varied(tests[best], allowed, rng)[: shortlist * VARIANTS]
        finalists = np.vstack([tests[best[0]], close])
        final_answers = np.vstack([answers[best[0]], _answered(examples, close, threads)])
        winner = _z(final_answers, leaves).argmin()
        fern = np.vstack([fern, finalists[winner]])
        fern_answers = np.vstack([fern_answers, final_answers[winner]])
    return fern


def _random_pairs(allowed: Array, count: int, rng: np.random.Generator) -> Integers:
    """Pairs of cells. Half lie on one plane, and half are close together."""
    cells = np.argwhere(allowed)
    a, b = cells[rng.integers(len(cells), size=(2, count))]
    kind = rng.random(count)
    near = a + np.rint(rng.normal(0, 2.5, a.shape)).astype(int)
    b[kind < 0.5, 0] = a[kind < 0.5, 0]
    local = (kind < 0.25) | (kind > 0.75)
    b[local, 1:] = near[local, 1:]
    return _numbered(np.stack([a, b], axis=1), allowed)[0]


def _numbered(pairs: Integers, allowed: Array) -> tuple[Integers, Array]:
    """The pairs of (plane, row, column) that are allowed, as cell numbers, and which those are."""
    numbers = np.ravel_multi_index(tuple(pairs.transpose(2, 0, 1)), allowed.shape, mode="clip")
    valid = allowed.ravel()[numbers].all(1)
    return numbers[valid], valid


def _with_margins(pairs: Integers, examples: Columns, rng: np.random.Generator) -> Tests:
    """A margin is the middle one of the pair's differences in three random examples."""
    block, lane = rng.integers([len(examples), LANES], size=(3, 2)).T
    cells = examples[block, :, lane].astype(int)
    differences = cells[:, pairs[:, 0]] - cells[:, pairs[:, 1]]
    margins = np.sort(differences, axis=0)[1]
    return _unsigned(np.column_stack([pairs, margins]))


def _unsigned(tests: Tests) -> Tests:
    """With margins that fit a byte: a - b > -m is the opposite of b - a > m - 1."""
    a, b, margins = tests.T
    opposite = np.column_stack([b, a, -1 - margins])
    tests = np.where(margins[:, None] < 0, opposite, tests)
    tests[:, 2] = tests[:, 2].clip(max=LARGEST_MARGIN)
    return tests


def _varied(tests: Tests, allowed: Array, rng: np.random.Generator) -> Tests:
    """Neighbours of the tests: a cell moved by one, or another margin."""
    tests = tests.repeat(VARIANTS, axis=0)
    pairs = np.stack(np.unravel_index(tests[:, :2], allowed.shape), axis=-1)
    moves = rng.integers(-1, 2, (len(tests), 2, 2))
    is_moved = rng.random((len(tests), 2, 1)) < 0.4
    pairs[..., 1:] += moves * is_moved
    numbers, valid = _numbered(pairs, allowed)
    margins = tests[valid, 2] + np.rint(rng.normal(0, 4 + 0.2 * tests[valid, 2])).astype(int)
    return _unsigned(np.column_stack([numbers, margins]))


def _answered(examples: Columns, tests: Tests, threads: int) -> Integers:
    """(tests, blocks) words with a bit for each example."""
    answers = np.empty((len(tests), len(examples)), np.int64)
    spread(partial(_answer, examples, tests, answers), range(0, len(examples), BATCH), threads)
    return answers


def _leaves(answers: Integers) -> Integers:
    """For each combination of the tests' answers, the examples that give it."""
    leaves = np.full((1, answers.shape[1]), -1)
    for answer in answers:
        leaves = np.vstack([leaves & answer, leaves & ~answer])
    return leaves


@kernel
def _answer(examples: Columns, tests: Tests, answers: Integers, first: int) -> None:
    size = examples.shape[1] * LANES
    last = min(first + BATCH, len(examples))
    for group in range(first, last, 2):  # two blocks' cells fit the cache
        for i in range(len(tests)):
            for block in range(group, min(group + 2, last)):
                a = load(examples, block * size + tests[i, 0] * LANES)
                b = load(examples, block * size + tests[i, 1] * LANES)
                answers[i, block] = bits(passes(a, b, tests[i, 2]))


@kernel
def _z(answers: Integers, leaves: Integers) -> Floats:
    """Z, up to a factor, of the fern that each test would make. Faces fill the first half."""
    half = leaves.shape[1] // 2
    sizes = np.zeros((len(leaves), 2), np.int64)
    for leaf in range(len(leaves)):
        for word in range(2 * half):
            sizes[leaf, word // half] += count_bits(leaves[leaf, word])
    z = np.zeros(len(answers))
    for i in range(len(answers)):
        for leaf in range(len(leaves)):
            faces = background = 0
            for word in range(half):
                other = np.uint64(half + word)
                faces += count_bits(answers[i, word] & leaves[leaf, word])
                background += count_bits(answers[i, other] & leaves[leaf, other])
            z[i] += np.sqrt((faces + 1) * (background + 1))
            z[i] += np.sqrt((sizes[leaf, 0] - faces + 1) * (sizes[leaf, 1] - background + 1))
    return z
