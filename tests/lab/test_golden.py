"""Stored runs stand for the learner's VERSION, so its output may change only together with that.

If this fails and the change is meant: raise VERSION in waldlab/lab/sweeps/identity.py, enter the
new digests here, and run the study again. If only a default has changed, state the old value in
experiments/thesis.toml.
"""

from pathlib import Path

import numpy as np
import pytest

from waldlab import Config, train
from waldlab.datasets.digest import digest_of
from waldlab.lab import suite
from waldlab.lab.sweeps.data import Data
from waldlab.lab.sweeps.identity import VERSION
from waldlab.lab.sweeps.scoring import scores

SMALL = {
    "rounds": 12,
    "faces": 300,
    "background": 600,
    "ratio_windows": 50_000,
    "family": {"features": 800, "draws": 256, "shortlist": 16},
}
FERNS = {  # as in experiments/families.toml, but smaller
    "family": {"name": "ferns", "features": 400, "draws": 1024, "shortlist": 4},
    "margin": 4,
    "shrinkage": 0.6,
    "hardness": 0.7,
}
ARMS = {
    "one-sided": {"ratio_shift": 1, "context": "non-contextual", "resample": 1},
    "symmetric": {"beta": 1e-3, "alignment": "nose", "box_scale": 0.8},
    "removal": {"beta": 1e-3, "bootstrap": "removal", "context": "contextual"},
    "confident": {"alignment": "eyes", "realign": 1},
    "ferns": FERNS | {"beta": 1e-3},
}
# The digests of each arm's model, and of its scores.
GOLDEN = {
    1: {
        "one-sided": ("698a5450c68e0ab8", "89a5318445f248b2"),
        "symmetric": ("f7f85da5217c7850", "9ad32bf9d698b867"),
        "removal": ("475ff320abd9c1c5", "4bd61fc8604d8d85"),
        "confident": ("ead85ee1de793f0b", "44b5e82d57bdbce2"),
        "ferns": ("40838fa5a01ff09b", "283f59e6bbb6959f"),
    }
}


@pytest.fixture(scope="module")
def sets():
    return Data(Path(), backgrounds="sample").sets()


def digest(arrays):
    return digest_of(np.asarray(array, "<f4").tobytes() for array in arrays)


@pytest.mark.parametrize("arm", ARMS)
def test_the_learner_gives_what_the_stored_runs_got(arm, sets):
    config = Config.load(suite.EXPERIMENTS / "thesis.toml").but(**SMALL | ARMS[arm])
    detector = train(sets.training, config, sets.backgrounds, threads=1)
    own = detector.classifier
    model = own.features, own.votes, own.floors, own.ceilings, detector.cutoff, detector.box
    measured = [array for _, array in sorted(scores(detector, sets).items())]
    assert (digest(model), digest(measured)) == GOLDEN[VERSION][arm]
