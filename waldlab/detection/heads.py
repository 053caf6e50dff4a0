"""Heads: further answers, such as a better box or the pose, from bins that the scan has anyway."""

from dataclasses import dataclass, field

import numpy as np

from waldlab.arrays import Integers
from waldlab.detection.classifier import checked
from waldlab.errors import InputError
from waldlab.features.rules import BINS

# What a head can answer, and the worth of 1 in its tables. The first four correct the box: shifts
# as shares of its size, and logarithms of stretches. The angles are in degrees.
UNITS = {"x": 2**-13, "y": 2**-13, "width": 2**-13, "height": 2**-13, "roll": 2**-7, "yaw": 2**-7}
OUTPUTS = tuple(UNITS)
WIDTH = len(OUTPUTS)


@dataclass(frozen=True, eq=False)
class Heads:
    """Each answer is a sum over the first K weak classifiers of a table's entry for their bins."""

    tables: dict[str, Integers]  # (K, 16) int16 for each name
    packed: Integers = field(init=False, repr=False)  # (K, 16, 6); zeros where there is no head

    def __post_init__(self) -> None:
        length = max(map(len, self.tables.values()), default=0)
        packed = np.zeros((length, BINS, WIDTH), np.int16)
        for name, table in self.tables.items():
            if name not in UNITS:
                raise InputError(f"unknown head {name!r}; known: {', '.join(UNITS)}")
            table = checked(f"the {name} head's entries", table, np.int16, (len(table), BINS))
            packed[: len(table), :, OUTPUTS.index(name)] = table
        object.__setattr__(self, "packed", packed)

    def __or__(self, other: "Heads") -> "Heads":
        return Heads(self.tables | other.tables)
