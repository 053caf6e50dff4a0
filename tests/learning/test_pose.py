from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from waldlab import Config, Detector, load_dataset, sample_set, train
from waldlab.datasets import sample_backgrounds
from waldlab.datasets.boxes import overlaps
from waldlab.datasets.objects import Objects, redrawn
from waldlab.errors import InputError
from waldlab.learning import pose
from waldlab.learning.pose import PoseExamples, with_pose

SMALL = Config(rounds=24, faces=600, background=1000, ratio_windows=100_000, passes=1)


@pytest.fixture(autouse=True)
def few_views(monkeypatch):
    monkeypatch.setattr(pose, "VIEWS", 6000)


@cache
def detector():
    bundled = Detector.load()
    heads = {name: table for name, table in bundled.heads.tables.items() if name != "yaw"}
    return replace(bundled, heads=type(bundled.heads)(heads))


@cache
def scenes():
    return sample_set(100).split(0.3)


def changed(dataset, change):
    return replace(dataset, photos=tuple(replace(p, **change(p)) for p in dataset.photos))


def test_the_head_reads_the_yaw_of_unseen_faces_and_changes_nothing_else(tmp_path):
    training, test = scenes()
    with_pose(detector(), training).save(tmp_path / "posed.json")
    posed, truth = Detector.load(tmp_path / "posed.json"), Objects.of(test).yaws
    errors = abs(pose.sightings(posed, test)[1] - truth)
    assert np.isfinite(errors).mean() > 0.7
    assert np.nanmean(errors) < 0.8 * abs(truth).mean()
    before, after = (own.detect(test.photos[0].pixels()) for own in (detector(), posed))
    assert before.yaw is None
    np.testing.assert_array_equal(before.boxes, after.boxes)
    np.testing.assert_array_equal(before.scores, after.scores)


def test_pose_adds_a_yaw_that_follows_the_turn():
    seen, unseen = sample_set().split(0.3)
    detector = train(seen, SMALL.but(pose=True, head_rounds=24), threads=1)
    yaws, true = (
        pose.sightings(detector, unseen)[1],
        np.concatenate([p.yaws for p in unseen.photos]),
    )
    found = np.isfinite(yaws)
    assert found.mean() > 0.7 and np.corrcoef(yaws[found], true[found])[0, 1] > 0.3


def test_pose_without_yaws_is_refused_before_training():
    with pytest.raises(InputError, match="needs faces with yaws"):
        train(sample_backgrounds(5), SMALL.but(pose=True))


def test_threads_make_no_difference():
    one, two = (with_pose(detector(), scenes()[1], n).heads.tables["yaw"] for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_a_nose_to_the_pictures_left_is_a_positive_turn_at_any_roll_and_size():
    face = np.array([[-1, 0], [1, 0], [-2 * pose.NOSE_DEPTH, 1], [0, 2]])
    rolled = 7 * face @ [[0.8, 0.6], [-0.6, 0.8]] + 30
    mirrored = face[[1, 0, 2, 3]] * [-1, 1]
    assert pose.landmark_turns(np.array([face, rolled, mirrored])) == pytest.approx([45, 45, -45])


def test_landmarks_take_their_scale_from_the_labelled_yaws():
    marked = changed(scenes()[0], lambda photo: {"yaws": None})
    scales = [
        PoseExamples.of(detector(), marked + labelled).scale()
        for labelled in (
            changed(scenes()[1], lambda photo, gain=gain: {"yaws": gain * photo.yaws})
            for gain in (0.25, 0.5)
        )
    ]
    assert scales[0] > 0
    assert scales[1] == pytest.approx(2 * scales[0])


def test_a_fold_learns_nothing_from_its_own_labels():
    test = scenes()[1]
    folds = np.arange(len(test)) % 2
    wrong = {photo.name for photo in test.photos[::2]}
    spoilt = changed(test, lambda photo: {"yaws": photo.yaws + 40 * (photo.name in wrong)})

    def yaws(dataset):
        examples = PoseExamples.of(detector(), dataset)
        return pose.unseen_yaws(detector(), dataset, folds, lambda f: examples.without(f).tables())

    clean, dirty, own = yaws(test), yaws(spoilt), folds[Objects.of(test).photos] == 0
    np.testing.assert_array_equal(clean[own], dirty[own])
    assert np.nanmax(abs(clean - dirty)[~own]) > 1


def test_boxes_drawn_another_way_are_brought_to_the_detectors():
    test = scenes()[1]
    other = changed(test, lambda p: {"boxes": redrawn(p.boxes, np.array([0, 0.1]), [0.6, 0.8])})
    boxes = [Objects.of(pose.in_convention(detector(), own)).boxes for own in (test, other)]
    assert overlaps(*boxes).diagonal().min() > 0.9


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda p: {"yaws": None}, "has 0 faces with a yaw, and a yaw head needs 20"),
        (lambda p: {"yaws": p.yaws * np.nan}, r"scene \d+: each box needs one finite yaw"),
        (lambda p: {"yaws": p.yaws + np.inf}, "one finite yaw"),
        (lambda p: {"yaws": p.yaws[:1]}, "one finite yaw"),
        (lambda p: {"yaws": 0 * p.yaws + 15}, "has the yaw 15: nothing to learn"),
        (lambda p: {"source": 0 * p.pixels()}, "the detector finds 0 of the faces"),
    ],
)
def test_unusable_sets_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        with_pose(detector(), changed(scenes()[1], change))


def test_real_people_who_were_not_seen(real_data):
    people = pose.in_convention(detector(), load_dataset(real_data / "pointing04").decoded())
    folds = np.unique([photo.group for photo in people.photos], return_inverse=True)[1] % 3
    examples, truth = PoseExamples.of(detector(), people), Objects.of(people).yaws
    yaws = pose.unseen_yaws(detector(), people, folds, lambda f: examples.without(f).tables())
    assert np.nanmean(abs(yaws - truth)[abs(truth) <= 30]) < 8
