import numpy as np
from signs import QUICK, signs

import waldlab
from waldlab import Training
from waldlab.learning.leeway import relaxed


def test_slack_lowers_the_rejection_threshold():
    def first_floor(slack):
        training = Training(signs(30), QUICK.but(slack=slack, least_background=0), threads=1)
        return next(iter(training))["theta_a"]

    assert first_floor(slack=2) < first_floor(slack=0)


def test_an_easy_object_is_trained_to_the_end_and_no_threshold_hugs_it():
    training = Training(signs(16), QUICK, threads=1)
    last = list(training)[-1]
    assert last["round"] == QUICK.rounds
    faces, background = (side.sums for side in training.bootstrap.training.sides)
    assert last["cutoff"] < (background.max() + faces.min()) / 2


def test_relaxing_lowers_the_end_most_and_loses_no_window():
    tight, photo = waldlab.Detector.load("faces-haar"), waldlab.sample_photo()
    loose = relaxed(tight, 2)
    drops = tight.classifier.floors - loose.classifier.floors
    assert (drops[0], drops[-1], tight.cutoff - loose.cutoff) == (0, 64, 64)
    assert (np.diff(drops) >= 0).all()
    before, after = ({tuple(row[:4]) for row in own.windows(photo)} for own in (tight, loose))
    assert before < after
