from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import small

import waldlab
from waldlab.detection.classifier import ACCEPTED, NO_FLOOR, REJECTED, UNDECIDED
from waldlab.learning import boosting
from waldlab.measuring import crops, thesis_table

both_families = pytest.mark.parametrize("kind", ["haar", "ferns"])


def average_precision(detector):
    return waldlab.evaluate(detector, small.data()[1]).average_precision()


@both_families
def test_a_small_training_finds_unseen_faces(kind):
    assert average_precision(small.detector(kind)) > 0.5


@both_families
def test_a_seed_gives_one_model_on_any_number_of_threads(kind):
    settings = {"rounds": 8, "beta": 0.001, "head_rounds": 4, "hold_out": 0.2, "resample": 0.1}
    one, three, reseeded = (
        small.numbers(small.finished(kind, threads, seed=seed, **settings).detector())
        for threads, seed in ((1, 0), (3, 0), (1, 1))
    )
    assert one == three != reseeded


@both_families
def test_every_example_is_undecided_and_carries_its_true_sum(kind):
    training = small.training(kind, beta=0.002, alpha=0.1)
    run = training.bootstrap
    for _ in islice(training, 8):
        parts = [*run.training.sides, *(part for ratio in run.ratios for part in ratio.parts)]
        for examples in filter(len, parts):
            sums, _, verdicts = run.classifier.decide(examples.windows)
            assert (verdicts == UNDECIDED).all() and (sums == examples.sums).all()


def test_the_ratio_sets_counts_follow_votes_decisions_mining_and_drawing():
    sizes = {"background": 30_000, "ratio_windows": 3000, "passes": 4, "rounds": 6}
    run = small.training(beta=0.002, alpha=0.3, resample=0.1, **sizes).bootstrap
    for _ in run:
        for ratio in run.ratios:
            sums = np.concatenate([part.sums for part in ratio.parts]).astype(int)
            assert np.array_equal(ratio.counts, np.bincount(sums - NO_FLOOR, minlength=2**16))
    assert run.history[-1]["windows_scanned"] > run.history[0]["windows_scanned"]


@pytest.mark.parametrize("rule", ["wald", "spread"])
def test_training_keeps_to_alpha(rule):
    detector = small.finished(rule=rule, alpha=0.1).detector()
    last = detector.history[-1]
    assert 0.03 < last["faces_rejected"] <= 0.1 and last["background_rejected"] > 0.9
    [row] = thesis_table(detector, small.data()[0], small.data()[2])
    assert row["FN"] <= 0.1 and row["TN"] > 0.9 and row["TP"] == row["FP"] == 0


def test_early_acceptances_really_occur_and_bring_in_new_faces():
    detector = small.finished(beta=0.002, alpha=0.1, rounds=20).detector()
    first, last = detector.history[0], detector.history[-1]
    assert last["faces_accepted"] > 0.3 and last["background_accepted"] <= 0.002 / 0.9
    assert last["faces_explored"] > first["faces_explored"]
    _, rounds, verdicts = detector.classifier.decide(crops(detector, small.data()[1])[0])
    assert ((verdicts == ACCEPTED) & (rounds < 20)).mean() > 0.3 > (verdicts == REJECTED).mean()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"beta": 1e-5, "bayesian": False}, "more background than beta = 1e-05 may be accepted"),
        ({"beta": 1e-7, "ratio_windows": 20_000_000}, "no face was accepted early"),
        ({"beta": 0.002}, None),
    ],
)
def test_a_ratio_set_too_small_for_beta_is_noted(settings, words):
    notes = small.finished(**settings).detector().about["notes"]
    about_beta = [note for note in notes if "beta" in note]
    assert [words in note for note in about_beta] == ([True] if words else [])


@pytest.mark.parametrize(
    ("reason", "settings"),
    [
        ("the background ran out", {"passes": 0.02, "alpha": 0.3, "rule": "spread"}),
        ("the faces ran out", {"beta": 0.05, "bootstrap": "removal", "faces": 100}),
    ],
)
def test_running_out_of_a_class_gives_a_usable_model_and_the_reason(reason, settings):
    detector = small.finished(rounds=100, **settings).detector()
    assert detector.about["stopped"].startswith(reason) and len(detector.classifier) < 100
    assert waldlab.evaluate(detector, small.data()[1]).hits.sum() > small.data()[1].objects / 4


def test_too_little_data_is_refused_by_name():
    scenes, _, backgrounds = small.data()
    with pytest.raises(waldlab.InputError, match="0 labelled objects"):
        waldlab.train(backgrounds, small.config())
    partly = replace(scenes, photos=tuple(replace(own, complete=False) for own in scenes.photos))
    with pytest.raises(waldlab.InputError, match="no background"):
        waldlab.train(partly, small.config())
    with pytest.raises(waldlab.InputError, match="not finished a round"):
        small.training().detector()


def test_held_out_photos_set_the_threshold_and_are_not_trained_on():
    training = small.finished(hold_out=0.25, rounds=20)
    detector, held_out = training.detector(), training.held_out
    material = training.bootstrap.material
    seen = {photo.name for photo in [*material.dataset.photos, *material.background]}
    assert held_out.objects and not seen & {photo.name for photo in held_out.photos}
    matches = waldlab.evaluate(detector, held_out)
    recall = matches.hits[matches.scores >= detector.threshold].sum() / held_out.objects
    assert detector.threshold > 0 and detector.about["held_out"]["recall"] == pytest.approx(recall)


def test_weights_and_votes_are_real_adaboosts():
    sums = np.array([-32, 0, 64], np.int16)
    wanted = np.exp([1, 0, -2])
    np.testing.assert_allclose(boosting.weights(sums, 1), wanted / wanted.sum())
    np.testing.assert_allclose(boosting.weights(-sums, -1), wanted / wanted.sum())
    assert boosting.weights(np.array([-32_000, 32_000], np.int16), 1).tolist() == [1, 0]
    votes = boosting.votes(np.array([0.8, 0.2, 0, 0]), np.array([0.2, 0.2, 0.6, 0]), 1e-9)
    assert boosting.rounded(votes).tolist() == [round(16 * np.log(4)), 0, -127, 0]
