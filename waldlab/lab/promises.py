"""Putting a calibrated α to the test, over many splits of a pool of faces (notebook 08)."""

import numpy as np
import pandas as pd

from waldlab.arrays import Integers
from waldlab.detection.ladder import Ladder


def trials(
    ladder: Ladder, faces: int, alpha: float, splits: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """Calibrate on `faces` of the ladder's own, drawn anew for each row, and count what is lost.

    `pool` and `others` are the shares lost of all faces, and of those not drawn. `naive` is the
    share of all that is lost at the highest position which loses `alpha` of the drawn ones.
    """
    rng = np.random.default_rng(seed)
    rows = []
    for _ in range(splits):
        drawn, others = np.split(rng.permutation(ladder.losses), [faces])
        position = Ladder(ladder.rungs, drawn).position(alpha)
        rows.append(
            {
                "position": position,
                "pool": (ladder.losses <= position).mean(),
                "others": (others <= position).mean(),
                "naive": (ladder.losses <= naive_position(drawn, alpha)).mean(),
            }
        )
    return pd.DataFrame(rows)


def naive_position(losses: Integers, alpha: float) -> int:
    """The highest position that loses at most `alpha` of these very faces."""
    return int(np.sort(losses)[int(alpha * len(losses))]) - 1
