import pickle

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from waldlab.datasets.boxes import overlaps
from waldlab.errors import InputError
from waldlab.lab.streams import morphing_object
from waldlab.learning.online import OnlineBoost
from waldlab.learning.selectors import LARGEST_VOTE, LEAST_VARIANCE
from waldlab.learning.tracking import follow

KINDS = [
    {"model": model, "votes": votes}
    for model in ("binned", "gaussian")
    for votes in ("real", "discrete")
]


def stream(count, seed=0):
    """Four of twelve responses tell the class. The least error is 11.5 %; with one, 27 %."""
    rng = np.random.default_rng(seed)
    y = rng.choice([-1, 1], count)
    X = rng.normal(size=(count, 12))
    X[:, :4] += 0.6 * y[:, None]
    return X * np.geomspace(0.01, 1000, 12), y


def algorithm_3(X, y, pools, tests, model, votes, memory):
    """Every weak classifier keeps all that it has met, and is estimated afresh when it is asked."""
    met = [[] for _ in pools]  # (responses, label, λ, which weak classifiers were wrong)

    def weights(n):
        ages = np.arange(len(met[n]))[::-1]
        return np.array([row[2] for row in met[n]]) * np.exp(-ages / (memory or np.inf))

    def h(n, x):
        seen, labels, w = (
            np.array([r[0] for r in met[n]]),
            np.array([r[1] for r in met[n]]),
            weights(n),
        )
        x, logs = x[pools[n]], []
        for own in labels < 0, labels > 0:
            if model == "binned":
                same = seen[own].clip(0, 15).astype(int) == x.clip(0, 15).astype(int)
                logs.append(np.log(1 + w[own] @ same))
            else:
                total = 1 + w[own].sum()
                mean = (8 + w[own] @ seen[own]) / total
                variance = (16 + (8 - mean) ** 2 + w[own] @ (seen[own] - mean) ** 2) / total
                variance += LEAST_VARIANCE
                logs.append(np.log(total / np.sqrt(variance)) - (x - mean) ** 2 / (2 * variance))
        half = (logs[1] - logs[0]) / 2
        return half if model == "binned" else half.clip(-LARGEST_VOTE, LARGEST_VOTE)

    def best(n):
        errors = (1 + weights(n) @ np.array([row[3] for row in met[n]])) / (2 + weights(n).sum())
        return errors.round(12).argmin(), errors.min()

    for x, label in zip(X, y, strict=True):
        weight = 1.0
        for n, pool in enumerate(pools):
            met[n].append([x[pool], label, weight, None])
            said = h(n, x)
            met[n][-1][3] = label * said <= 0
            m, error = best(n)
            if votes == "real":
                weight *= np.exp(-label * said[m])
            else:
                weight /= 2 * error if met[n][-1][3][m] else 2 * (1 - error)

    sums = np.zeros(len(tests))
    for n in range(len(pools)):
        m, error = best(n)
        said = np.array([h(n, x)[m] for x in tests])
        alpha = max(np.log((1 - error) / error) / 2, 0)
        sums += said if votes == "real" else alpha * np.sign(said)
    return sums


@pytest.mark.parametrize(
    "settings", [*(kind | {"memory": None} for kind in KINDS), KINDS[0] | {"memory": 40}]
)
def test_it_is_algorithm_3(settings):
    (X, y), tests = stream(120), stream(20, 1)[0]
    learner = OnlineBoost(3, 4, **settings).partial_fit(X, y)
    pools = learner.selectors_.pools
    expected = algorithm_3(learner.scaled(X), y, pools, learner.scaled(tests), **settings)
    assert np.ptp(expected) > 0.5
    np.testing.assert_allclose(learner.decision_function(tests), expected, atol=1e-8)


@pytest.mark.parametrize("kind", KINDS)
def test_it_comes_near_the_least_possible_error(kind):
    learner = OnlineBoost(12, 12, **kind).fit(*stream(10_000))
    assert 1 - learner.score(*stream(5000, 1)) < (0.135 if kind["votes"] == "real" else 0.2)
    pools, chosen = learner.selectors_.pools, learner.selectors_.chosen
    assert set(pools[np.arange(12), chosen]) >= {0, 1, 2, 3}


@pytest.mark.parametrize("model", ["binned", "gaussian"])
def test_batches_and_pickling_make_no_difference(model):
    X, y = stream(1300)
    whole = OnlineBoost(5, 6, model=model, memory=10).partial_fit(X, y)
    parts = OnlineBoost(5, 6, model=model, memory=10)
    for rows in np.split(np.arange(len(X)), [1, 2, 60, 130, 131]):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(X[rows], y[rows], classes=[-1, 1])))
    np.testing.assert_array_equal(parts.decision_function(X), whole.decision_function(X))


@pytest.mark.parametrize("kind", KINDS)
def test_a_short_memory_follows_a_reversal_however_long_the_stream(kind):
    X, y = stream(150_000)  # exp(150,000 / 200) is past the largest float
    learners = [OnlineBoost(4, 12, memory=memory, **kind) for memory in (200, None)]
    for learner in learners:
        learner.partial_fit(X, y).partial_fit(X[:2000], -y[:2000])
    assert learners[0].score(X, -y) > 0.7
    assert learners[1].score(X, -y) < 0.5


@pytest.mark.filterwarnings("ignore")
def test_it_keeps_the_conventions_of_scikit_learn():
    excused = {"check_fit2d_predict1d": "our messages have one line"}
    check_estimator(OnlineBoost(5, 5), expected_failed_checks=excused)


def test_bad_input_is_named_and_changes_nothing():
    X, y = stream(200)
    learner = OnlineBoost(3, 3).partial_fit(X, y)
    before = learner.decision_function(X)
    for message, call in {
        "contains NaN": lambda: learner.partial_fit(X * np.nan, y),
        "the label 0 is not one of": lambda: learner.partial_fit(X, y.clip(0)),
        "5 features": lambda: learner.partial_fit(X[:, :5], y),
        "0 sample": lambda: learner.partial_fit(X[:0], y[:0]),
        "every response is constant": lambda: OnlineBoost().partial_fit(0 * X, y),
        "too few examples": lambda: OnlineBoost().partial_fit(X[:1], y[:1], [-1, 1]).predict(X),
        "name 1 class": lambda: OnlineBoost().partial_fit(X, 0 * y),
        "selectors must be from 1": lambda: OnlineBoost(0).fit(X, y),
        "model must be 'binned' or 'gaussian'": lambda: OnlineBoost(model="normal").fit(X, y),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
    np.testing.assert_array_equal(learner.decision_function(X), before)


@pytest.mark.parametrize("model", ["binned", "gaussian"])
def test_one_constant_response_does_no_harm(model):
    X, y = stream(2000)
    X[:, 5] = 7
    assert OnlineBoost(8, 12, model=model).fit(X, y).score(X, y) > 0.85


def test_a_learning_tracker_keeps_an_object_that_a_frozen_one_loses():
    frames, truth = morphing_object()

    def kept(frozen):
        boxes = follow(frames, truth[0].astype(int), OnlineBoost(20, 50, memory=200), frozen=frozen)
        return (overlaps(boxes, truth).diagonal() > 0.5).mean()

    assert kept(False) > 0.9
    assert kept(True) < 0.6
    with pytest.raises(InputError, match="must lie inside frame 0"):
        follow(frames, (150, 0, 24, 24), OnlineBoost())
