"""The seam between feature families and everything else (notebooks 02 and 09).

A feature is a row of int16: plane, row and column of each cell that it reads, then its values.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numba.extending import register_jitable

from waldlab.arrays import Array, Integers, Pixels
from waldlab.errors import InputError
from waldlab.features.lanes import LANES
from waldlab.features.rules import Columns, Features, Rule, as_bin, evaluator
from waldlab.features.search import Weighted, best_feature
from waldlab.settings import Settings, within

FAMILIES: dict[str, type["Family"]] = {}


@dataclass(frozen=True)
class Family(Settings):
    """A kind of feature. A subclass gives `name`, `reads`, `values` and the first four methods."""

    name: ClassVar[str]
    reads: ClassVar[int]  # cells that one feature reads
    values: ClassVar[int]  # further numbers that describe it
    dtype: ClassVar[type] = np.uint8  # of its planes
    step: ClassVar[int] = 2  # pixels from one window, and one cell, to the next
    finish: ClassVar[Any] = staticmethod(as_bin)

    width: int = within(24, 8, 256)  # the window in pixels; training sets both
    height: int = within(24, 8, 256)
    features: int = within(20_000, 1, 1_000_000)  # candidates in the pool
    draws: int = within(4096, 128, 1_000_000)  # examples, drawn by weight, that screen them
    shortlist: int = within(128, 1, 1_000_000)  # candidates then judged on every example

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            FAMILIES[cls.name] = cls
        if "measure" in vars(cls):
            register_jitable(forceinline=True)(cls.measure)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width % self.step or self.height % self.step:
            raise InputError(f"the window's width and height must be multiples of {self.step}")

    @property
    def cells(self) -> tuple[int, int, int]:
        """(planes, rows, columns) that a window's features may read."""
        raise NotImplementedError

    def planes(self, image: Pixels) -> Array:
        """(planes, rows, columns) of integers, with one cell for every `step` pixels.

        What a window's features measure there must depend on that window's pixels alone.
        """
        raise NotImplementedError

    @staticmethod
    def measure(cells: Any, values: Any) -> Any:
        """A window's bin, from tuples of its cells and the feature's values.

        Write it as arithmetic on plain numbers. It is compiled for 64 windows at once.
        """
        raise NotImplementedError

    def candidates(self, rng: np.random.Generator) -> Features:
        """The pool that boosting chooses from."""
        raise NotImplementedError

    def fitted(self, features: Features, examples: Columns, count: int) -> Features:
        """The features with those values set that depend on the first `count` examples."""
        return features

    def choose(
        self,
        pool: Features,
        classes: tuple[Weighted, Weighted],
        rng: np.random.Generator,
        threads: int,
    ) -> Features:
        """The next weak classifier's feature, as a table of one row."""
        return best_feature(self, pool, classes, rng, threads)

    @property
    def rule(self) -> Rule:
        return Rule(self.measure, self.finish, self.reads, self.values)

    def unpacked(self, features: Features) -> tuple[Integers, Integers]:
        """The cells' planes, rows and columns as (3, count, reads); and (count, values)."""
        cells = features[:, : 3 * self.reads].reshape(-1, self.reads, 3).transpose(2, 0, 1)
        return np.ascontiguousarray(cells), features[:, 3 * self.reads :].copy()

    def evaluate(self, rule: Rule, features: Features, examples: Columns, dtype: Any) -> Array:
        """(features, 64 * blocks) results of `rule` on columns that hold every cell."""
        out = np.empty((len(features), len(examples) * LANES), dtype)
        evaluator(rule)(examples, features, self.cells[1], self.cells[2], out)
        return out

    def bins(self, features: Features, examples: Columns) -> Array:
        return self.evaluate(self.rule, features, examples, np.uint8)

    def to_dict(self) -> dict[str, Any]:
        return {"name": self.name} | super().to_dict()


def family_from(description: str | Mapping[str, Any]) -> Family:
    """A family from its name, or from a table of its name and settings."""
    settings = {"name": description} if isinstance(description, str) else dict(description)
    name = settings.pop("name", None)
    if not isinstance(name, str) or name not in FAMILIES:
        raise InputError(
            f"unknown feature family {name!r}; known: {', '.join(FAMILIES)}. "
            "One of your own works from Python, once its class is defined"
        )
    return FAMILIES[name].from_dict(settings)
