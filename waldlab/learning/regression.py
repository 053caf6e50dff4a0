"""The thesis's pose model: least squares on a few correlated responses (notebook 06)."""

from typing import NamedTuple

import numpy as np

from waldlab.arrays import Array, Floats, Integers
from waldlab.errors import InputError


class Linear(NamedTuple):
    """offset + Σ weight × response, over some of the features."""

    features: Integers
    weights: Floats
    offset: float

    def __call__(self, responses: Array) -> Floats:
        return self.offset + responses[:, self.features] @ self.weights


def correlations(responses: Array, angles: Floats) -> Floats:
    """Pearson's r of each column of (faces, features) with the angles; 0 for a constant one."""
    if len(angles) < 3 or len(angles) != len(responses):
        raise InputError(
            f"3 or more faces with an angle each are needed, not {len(responses)} faces "
            f"and {len(angles)} angles"
        )
    for name, values in ("angle", angles), ("response", responses):
        if not np.isfinite(values).all():
            raise InputError(f"every {name} must be finite")
        if (values == values[0]).all():
            raise InputError(f"every {name} is constant, so nothing correlates")
    x = responses - responses.mean(0)
    y = angles - angles.mean()
    lengths = np.linalg.norm(x, axis=0) * np.linalg.norm(y)
    return np.divide(y @ x, lengths, out=np.zeros(len(lengths)), where=lengths > 0)


def pruned_fit(responses: Array, angles: Floats, keep: int = 5) -> Linear:
    """Least squares on the `keep` features whose |r| is largest.

    With more features than faces, the fit is exact and has the smallest weights that make it so.
    """
    if keep < 0:
        raise InputError(f"keep must be 0 or more, not {keep}")
    strengths = abs(correlations(responses, angles)).round(12)  # so that ties fall alike everywhere
    features = np.argsort(-strengths, kind="stable")[:keep]
    chosen = responses[:, features]
    means = chosen.mean(0)
    weights, *_ = np.linalg.lstsq(chosen - means, angles - angles.mean(), rcond=1e-8)
    return Linear(features, weights, float(angles.mean() - means @ weights))
