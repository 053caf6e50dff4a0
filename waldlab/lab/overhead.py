"""Small differences in time, which only alternating runs can resolve."""

import time
from collections.abc import Sequence

import numpy as np

from waldlab.arrays import Pixels
from waldlab.detection import Detector
from waldlab.lab.uncertainty import Estimate, over_runs


def added_time(
    plain: Detector, other: Detector, photos: Sequence[Pixels], repeats: int = 6
) -> Estimate:
    """The per cent of CPU time that `other` takes beyond `plain`, with its interval."""
    detectors = plain, other
    seconds = np.zeros((1 + repeats, 2))
    for run in range(1 + repeats):
        for index, pixels in enumerate(photos):
            order = (0, 1) if (run + index) % 2 else (1, 0)  # the second finds a warm cache
            for side in order:
                start = time.process_time()
                detectors[side].detect(pixels)
                seconds[run, side] += time.process_time() - start
    of_plain, of_other = seconds[1:].T  # the first run compiles
    return over_runs(100 * (of_other / of_plain - 1))
