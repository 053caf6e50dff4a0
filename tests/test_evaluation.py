import csv
import re
import subprocess
import sys
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np
import pytest

from waldlab.datasets import Dataset, Photo, load_dataset
from waldlab.datasets.boxes import around, centres
from waldlab.errors import InputError
from waldlab.evaluation import Matches, _inside_ellipses, match, resamplings, usual_false_positives

A, B, FAR = [0, 0, 10, 10], [20, 0, 10, 10], [50, 50, 10, 10]


def photo(*boxes, **more):
    return Photo("photo", np.zeros((1, 1), np.uint8), np.reshape(boxes, (-1, 4)) * 1.0, **more)


def found(*rows):
    return SimpleNamespace(boxes=[box for box, _ in rows], scores=[score for _, score in rows])


def noisy(dataset, seed=0):
    """A mediocre detector that draws its boxes small and high."""
    random = np.random.default_rng(seed)
    results = []
    for item in dataset.photos:
        truth = np.concatenate([item.boxes, item.boxes])
        errors = random.normal(0, 0.13, truth.shape)
        middles = centres(truth) + truth[:, 2:] * (errors[:, :2] - [0, 0.1])
        boxes = around(middles, truth[:, 2:] * 0.8 * np.exp(errors[:, 2:]))
        repeat = np.arange(len(truth)) >= len(item.boxes)
        scores = random.normal(0, 0.5, len(truth)) - 4 * np.abs(errors).sum(1) - repeat
        results.append(SimpleNamespace(boxes=boxes, scores=scores.round(4)))
    return results


@pytest.fixture
def matches():
    dataset = Dataset("set", (photo(A, B), photo(A, B), photo()))
    return match(dataset, [found((A, 3), (A, 5), (B, 1)), found((A, 4)), found((FAR, 4))])


def test_the_best_detection_claims_an_object_once(matches):
    assert matches.scores.tolist() == [5, 4, 4, 3, 1]
    assert matches.hits.tolist() == [True, True, False, False, True]
    assert matches.photos.tolist() == [0, 1, 2, 0, 0]


def test_figures_worked_by_hand(matches):
    assert np.array_equal(matches.roc(), [[0, 0, 1, 2, 2], [0, 0.25, 0.5, 0.5, 0.75]])
    assert [matches.recall_at(count) for count in (0, 1, 2, 99)] == [0.25, 0.5, 0.75, 0.75]
    assert matches.average_precision() == pytest.approx((1 + 2 / 3 + 3 / 5) / 4)
    assert [matches.threshold_at(rate) for rate in (0, 0.4, 1)] == [5, 4, 1]


def test_no_detections_and_only_false_ones():
    dataset = Dataset("set", (photo(A),))
    nothing = match(dataset, [found()], fit_convention=True)
    assert (nothing.recall_at(10), nothing.average_precision()) == (0, 0)
    assert 2 < match(dataset, [found((FAR, 2))]).threshold_at(0) < 2.001
    with pytest.raises(InputError, match="1 photos, but 0 results"):
        match(dataset, [])


def test_half_an_overlap_is_not_enough():
    dataset = Dataset("set", (photo(A), photo(A)))
    results = [found(([0, 0, 10, 5], 2)), found(([0, 0, 10, 5.1], 1))]
    assert match(dataset, results).hits.tolist() == [False, True]


def test_what_the_labels_leave_open_counts_neither_way():
    crowd = photo(A, ignored=np.array([[0, 0, 40, 40.0]]))
    results = [found((A, 4), (B, 3), (FAR, 2), ([5, 5, 10, 10], 1))]
    assert match(Dataset("set", (crowd,)), results).scores.tolist() == [4, 2]
    assert match(Dataset("set", (photo(A, complete=False),)), results).scores.tolist() == [4, 1]


def test_a_box_convention_is_fitted_only_where_asked():
    results = [found(([2, 1, 6, 6], 1))]
    assert not match(Dataset("set", (photo(A),)), results).hits[0]
    assert match(Dataset("set", (photo(A),)), results, fit_convention=True).hits[0]
    assert match(Dataset("set", (photo(A),), "mit_cmu"), results).hits[0]


def test_ellipse_areas_agree_with_counting_points():
    random = np.random.default_rng(0)
    y, x = np.mgrid[-60:60:0.2, -60:60:0.2]
    for _ in range(10):
        major, minor, angle = random.uniform([20, 10, -2], [40, 20, 2])
        left, top, width, height = box = random.uniform([-30, -30, 20, 20], [0, 0, 60, 60])
        along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
        inside = np.hypot(along / major, across / minor) < 1
        inside &= (x > left) & (x < left + width) & (y > top) & (y < top + height)
        area = _inside_ellipses(box[None], np.array([[major, minor, angle, 0, 0]]))
        assert area[0] == pytest.approx(inside.sum() * 0.04, rel=0.015)


def test_weights_equal_repeating_photos():
    dataset = Dataset("set", tuple(photo(A, B) for _ in range(30)))
    results = noisy(dataset)
    whole = match(dataset, results)
    for weights in resamplings(30, draws=3):
        drawn = match(dataset, [results[i] for i in np.arange(30).repeat(weights)])
        assert whole.average_precision(weights) == pytest.approx(drawn.average_precision())
        assert whole.recall_at(5, weights) == drawn.recall_at(5)


def test_an_interval_is_as_wide_as_the_binomials():
    half = Matches(np.ones(200), np.ones(200, bool), np.arange(200), np.ones(400, int))
    interval = half.interval(lambda weights: half.recall_at(0, weights))
    assert interval == pytest.approx((0.5 - 0.049, 0.5 + 0.049), abs=0.008)


@pytest.mark.parametrize(("hit", "wanted"), [(True, (0.9119, 1)), (False, (0, 0.0881))])
def test_all_or_nothing_of_forty_is_still_uncertain(hit, wanted):
    matches = Matches(np.ones(40), np.full(40, hit), np.arange(40), np.ones(40, int))
    interval = matches.share_interval(lambda weights: matches.recall_at(40, weights))
    assert interval == pytest.approx(wanted, abs=1e-4)


def test_matches_survive_a_file(matches, tmp_path):
    expected = matches.average_precision()
    np.savez(tmp_path / "matches.npz", **asdict(matches))
    assert Matches(**np.load(tmp_path / "matches.npz")).average_precision() == expected


@pytest.mark.parametrize("name", ["fddb", "mit_cmu"])
def test_agrees_with_an_independent_scorer(name, real_data, tmp_path):
    scorer = real_data.parent / "judge" / "judge.py"
    if not scorer.exists():
        pytest.skip("needs the independent scorer beside the data folder")
    dataset = load_dataset(real_data / name)
    results = noisy(dataset)
    with (tmp_path / "found.csv").open("w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["image", "x", "y", "width", "height", "score"])
        for item, result in zip(dataset.photos, results, strict=True):
            table = np.column_stack([result.boxes, result.scores]).tolist()
            rows.writerows([item.name, *row] for row in table)
    command = [sys.executable, scorer, real_data / name, tmp_path / "found.csv"]
    figures = re.findall(r"(\S+) at (\d+) FP", subprocess.check_output(command, text=True))
    ours = match(dataset, results)
    recalls = {count: ours.recall_at(count) for count in usual_false_positives(dataset)}
    assert recalls == pytest.approx({int(n): float(recall) for recall, n in figures}, abs=0.003)
    assert 0.2 < min(recalls.values()) < max(recalls.values()) < 0.99
