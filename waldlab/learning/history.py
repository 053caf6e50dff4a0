"""What is noted of each round, for curves and reports."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from waldlab.arrays import Integers
from waldlab.detection.classifier import NO_CEILING, NO_FLOOR, VOTE_UNIT
from waldlab.features.search import Weighted
from waldlab.learning import boosting
from waldlab.learning.thresholds import Tally

if TYPE_CHECKING:
    from waldlab.learning.bootstrap import Bootstrap

Record = dict[str, Any]


class Phases:
    """`with phases(name):` notes how long the block takes."""

    def __init__(self) -> None:
        self.seconds: Record = {}

    @contextmanager
    def __call__(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[f"seconds_{name}"] = time.perf_counter() - start


def record_of(
    run: "Bootstrap", classes: tuple[Weighted, Weighted], z_training: float, z_ratio: float
) -> Record:
    """The round that `run` has just finished, whose feature was chosen on `classes`."""
    floor = int(run.classifier.floors[-1])
    ceiling = int(run.classifier.ceilings[-1])
    record: Record = {
        "round": len(run.classifier),
        "z_training": z_training,
        "z_ratio": z_ratio,
        "theta_a": floor / VOTE_UNIT if floor > NO_FLOOR else -math.inf,
        "theta_b": ceiling / VOTE_UNIT if ceiling < NO_CEILING else math.inf,
        "cutoff": run.cutoff(),
    }
    for side, name in enumerate(("faces", "background")):
        record[f"{name}_rejected"] = run.ratios[side].rejected
        record[f"{name}_accepted"] = run.ratios[side].accepted
        record[f"{name}_effective_share"] = boosting.effective_share(classes[side].weights)
        record[f"training_{name}"] = len(run.training.sides[side])
        record[f"ratio_{name}"] = len(run.ratios[side])
    record["faces_explored"] = run.faces.explored
    record["windows_scanned"] = run.background.miner.scanned
    return record


def z_between(before: Tally, after: Tally, hardness: float) -> float:
    """Z on the ratio set: the factor by which a round changed the exponential loss.

    It is the geometric mean of the two classes' factors, and NaN if a class has run out.
    """

    def log_loss(tally: Tally) -> float:
        faces = _log_loss(tally.sums, tally.faces, +1, hardness)
        background = _log_loss(tally.sums, tally.background, -1, hardness)
        return faces + background

    return math.exp((log_loss(after) - log_loss(before)) / 2)


def _log_loss(sums: Integers, counts: Integers, label: int, hardness: float) -> float:
    """log Σ exp(-y H) over one class, which has `counts` examples at each of `sums`."""
    seen = counts > 0
    if not seen.any():
        return math.nan
    exponents = boosting.exponents(sums[seen], label, hardness)
    return np.logaddexp.reduce(exponents + np.log(counts[seen]))
