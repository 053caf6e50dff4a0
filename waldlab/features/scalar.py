"""Families whose features give one number, cut into bins between two quantiles (notebook 02)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numba.extending import register_jitable

from waldlab.arrays import Array, Integers
from waldlab.compiled import kernel
from waldlab.features.family import Family
from waldlab.features.lane_access import load
from waldlab.features.lanes import LANES, bits, cast, count_bits, maximum, minimum
from waldlab.features.rules import BINS, Columns, Features, as_is

QUANTILES = 0.05, 0.95
RESPONSE_LIMIT = 8000  # responses are clipped here, so that binning cannot wrap
INNER_BINS = BINS - 2


@register_jitable(forceinline=True)
def high_product(a: Any, b: Any) -> Any:
    """a * b / 65536, rounded down, for 16-bit signed numbers."""
    return cast(cast(a, np.int32) * cast(b, np.int32) >> 16, np.int16)


@register_jitable(forceinline=True)
def quantised(response: Any, values: Any) -> Any:
    """Bin 0 below `low`, then equal bins of 16384 / `slope`; the last takes all the rest."""
    low, slope = values[-2], values[-1]
    response = minimum(maximum(cast(response, np.int16), -RESPONSE_LIMIT), RESPONSE_LIMIT)
    above = minimum(maximum(response - low, -1), 8191)
    inner = high_product(above << 2, cast(slope, np.int16))
    return cast(minimum(maximum(inner + 1, 0), BINS - 1), np.uint8)


def bin_edges(low: Integers, high: Integers) -> Integers:
    """(count, 2): the `low` and `slope` that put 14 equal bins from `low` to `high`."""
    span = np.maximum(high.astype(int) - low, INNER_BINS)
    return np.column_stack([low, -(-INNER_BINS * 16384 // span)])


@dataclass(frozen=True)
class ScalarFamily(Family):
    """Here `measure` gives a response within ±8000. The last two values are its bin edges."""

    finish: ClassVar[Any] = staticmethod(quantised)

    def responses(self, features: Features, examples: Columns) -> Array:
        return self.evaluate(self.rule._replace(finish=as_is), features, examples, np.int16)

    def fitted(self, features: Features, examples: Columns, count: int) -> Features:
        responses = self.responses(features, examples)
        responses[:, count:] = np.iinfo(np.int16).max
        low, high = (_ranked(responses, int(q * (count - 1))) for q in QUANTILES)
        features = features.copy()
        features[:, -2:] = bin_edges(low, high)
        return features


@kernel
def _ranked(responses: Array, rank: int) -> Integers:
    """Item `rank` of each sorted row. Bisecting by counts, 64 at a time, beats a histogram."""
    rows, length = responses.shape
    found = np.empty(rows, np.int16)
    for row in range(rows):
        low, high = -RESPONSE_LIMIT, RESPONSE_LIMIT
        while low < high:
            middle = (low + high) >> 1
            below = 0
            for at in range(row * length, (row + 1) * length, LANES):
                below += count_bits(bits(load(responses, at) <= middle))
            enough = -int(below > rank)  # a mask, since a branch here is a coin toss
            high += (middle - high) & enough
            low += (middle + 1 - low) & ~enough
        found[row] = low
    return found
