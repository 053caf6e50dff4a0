"""Compiling a family's plain arithmetic into a loop over 64 windows at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from waldlab.arrays import Array, Integers
from waldlab.compiled import kernel
from waldlab.features.lane_access import load_each, row_of, store
from waldlab.features.lanes import LANES, cast

BINS = 16
Features = Integers  # (count, 3 * reads + values) int16
Columns = Array  # (blocks, cells, LANES): one cell of 64 windows side by side


@register_jitable(forceinline=True)
def as_bin(measured: Any, values: Any) -> Any:
    return cast(measured, np.uint8) & (BINS - 1)


@register_jitable(forceinline=True)
def as_is(measured: Any, values: Any) -> Any:
    return measured


class Rule(NamedTuple):
    """What a kernel computes for one family: `finish(measure(cells, values), values)`."""

    measure: Callable[..., Any]
    finish: Callable[..., Any]
    reads: int
    values: int

    def compile(self, function: Callable[..., Any]) -> Any:
        """Only the package's own families are cached: Numba cannot tell when another changes."""
        variant = f"{self.measure.__qualname__}_{self.finish.__name__}"
        built_in = self.measure.__module__.startswith("waldlab.")
        return kernel(function, variant=variant.replace("<locals>", ""), cached=built_in)


@cache
def evaluator(rule: Rule) -> Any:
    """A kernel that fills `out[feature, example]`, for windows of `rows` × `columns` cells."""
    measure, finish, reads, length = rule

    def evaluate(
        examples: Columns, features: Features, rows: int, columns: int, out: Array
    ) -> None:
        offsets = np.empty((len(features), reads), np.int32)
        values = np.empty((len(features), length), np.int16)
        for f in range(len(features)):
            for k in range(reads):
                plane = features[f, 3 * k]
                row = features[f, 3 * k + 1]
                column = features[f, 3 * k + 2]
                offsets[f, k] = ((plane * rows + row) * columns + column) * LANES
            for k in range(length):
                values[f, k] = features[f, 3 * reads + k]
        for block in range(len(examples)):
            at = block * examples.shape[1] * LANES
            for f in range(len(features)):
                own = row_of(values, f, length)
                cells = load_each(examples, at, row_of(offsets, f, reads))
                result = finish(measure(cells, own), own)
                store(out, f * out.shape[1] + block * LANES, result)

    return rule.compile(evaluate)
