import numpy as np
import pytest
from scipy import stats

from waldlab.learning.sampling_error import (
    accepted_shares,
    ratio_error,
    ratio_error_bound,
    relative_error,
)
from waldlab.learning.thresholds import Tally, wald_ceiling

SUMS = np.arange(-400, 601)
WORLD = Tally(SUMS, *((1e10 * stats.norm(mean, 60).pdf(SUMS)).astype(int) for mean in (250, 0)))


def accepted(windows, bayesian, beta=1e-6):
    return accepted_shares(WORLD, windows, 0.02, beta, bayesian, 1000, np.random.RandomState(0))


@pytest.mark.parametrize(("p", "n"), [(0.5, 10), (0.02, 5000), (1e-6, 20_000_000)])
def test_the_relative_error_is_the_binomials(p, n):
    assert relative_error(p, n) == pytest.approx(stats.binom(n, p).std() / (n * p))


def test_the_errors_of_a_ratio_add_in_squares_and_their_sum_bounds_them():
    rng, case = np.random.default_rng(0), (0.1, 8000, 0.2, 4000)
    ratios = (rng.binomial(8000, 0.1, 20_000) / 8000) / (rng.binomial(4000, 0.2, 20_000) / 4000)
    assert ratio_error(*case) == pytest.approx(ratios.std() / 0.5, rel=0.02)
    assert ratio_error_bound(*case) == pytest.approx(2**0.5 * ratio_error(*case), rel=0.01)


def test_the_plain_estimate_lets_one_window_in_n_through_whatever_beta_is():
    assert accepted(5000, False)[:, 1].mean() == pytest.approx(1 / 5001, rel=0.12)


def test_the_bayesian_estimate_accepts_nothing_on_too_small_a_set():
    assert not accepted(5000, True).any()


@pytest.mark.parametrize("bayesian", [False, True])
def test_both_estimates_find_the_true_threshold_on_a_large_set(bayesian):
    true = SUMS.searchsorted(wald_ceiling(WORLD, 0.02, 1e-3, False))
    expected = [side[true] for side in WORLD.above()]
    assert accepted(10**8, bayesian, 1e-3).mean(0) == pytest.approx(expected, rel=0.03)
