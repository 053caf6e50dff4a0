"""What happens to a classifier after its last round."""

import numpy as np
import pytest

import waldlab
from waldlab.datasets import sample_backgrounds
from waldlab.learning.leeway import relaxed
from waldlab.learning.pose import sightings

SMALL = waldlab.Config(rounds=24, faces=600, background=1000, ratio_windows=100_000, passes=1)


def test_relaxing_lowers_the_end_most_and_loses_no_window():
    tight, photo = waldlab.Detector.load("faces-haar"), waldlab.sample_photo()
    loose = relaxed(tight, 2)
    drops = tight.classifier.floors - loose.classifier.floors
    assert (drops[0], drops[-1], tight.cutoff - loose.cutoff) == (0, 64, 64)
    assert (np.diff(drops) >= 0).all()
    before, after = ({tuple(row[:4]) for row in own.windows(photo)} for own in (tight, loose))
    assert before < after


def test_pose_adds_a_yaw_that_follows_the_turn():
    seen, unseen = waldlab.sample_set().split(0.3)
    detector = waldlab.train(seen, SMALL.but(pose=True, head_rounds=24), threads=1)
    yaws, true = sightings(detector, unseen)[1], np.concatenate([p.yaws for p in unseen.photos])
    found = np.isfinite(yaws)
    assert found.mean() > 0.7 and np.corrcoef(yaws[found], true[found])[0, 1] > 0.3


def test_pose_without_yaws_is_refused_before_training():
    with pytest.raises(waldlab.InputError, match="needs faces with yaws"):
        waldlab.train(sample_backgrounds(5), SMALL.but(pose=True))
