"""Cases whose answer is known by hand or from theory."""

import math

import numpy as np
import pytest
from scipy import stats

import mcmcdiag
from tests.helpers import outcome, value
from tests.simulate import ar1, labelled, normal


def test_two_square_waves():
    draws = [[-1, -1, 1, 1] * 2, [1, 1, 3, 3] * 2]
    for method in ("split", "z_scale", "rank"):
        assert value("rhat", draws, method) == pytest.approx(math.sqrt(7 / 4))
    assert value("rhat", draws, "folded") == pytest.approx(math.sqrt(3 / 4))


def test_two_ramps():
    assert value("rhat", [[1, 2, 3, 4], [5, 6, 7, 8]], "folded") == pytest.approx(1.6186586)


def test_a_state_that_all_chains_miss_cannot_show():
    draws = np.tile(np.arange(16), (4, 2))
    assert value("rhat", draws) == pytest.approx(math.sqrt(15 / 16))


def test_thinning_loses_information_in_theory():
    rho = 0.8 ** np.arange(1, 400)
    assert mcmcdiag.theoretical_ess(rho, 1) == pytest.approx(1 / 9)
    assert mcmcdiag.theoretical_ess(rho, 1, thin=10) == pytest.approx(0.1 / 1.2406, rel=1e-4)


def test_thinning_loses_information_in_a_simulated_chain():
    draws = (np.random.default_rng(0).random((4, 200_000)) < 0.1).cumsum(1) % 2
    assert value("ess", draws, "mean") / draws.size == pytest.approx(0.1111, rel=0.03)
    assert value("ess", draws[:, ::10], "mean") / draws.size == pytest.approx(0.0806, rel=0.03)


@pytest.mark.parametrize("rho", [[-0.5], [-0.9, 0.1], [np.nan], [np.inf]])
def test_theoretical_ess_is_nan_where_undefined(rho):
    assert math.isnan(mcmcdiag.theoretical_ess(rho, 100))


def test_theoretical_ess_of_independent_draws():
    assert mcmcdiag.theoretical_ess([], 100) == 100


@pytest.mark.parametrize(
    ("rho", "n", "thin"), [([2], 9, 1), ([[0.1]], 9, 1), ([0.1], -1, 1), ([0.1], 9, 0)]
)
def test_theoretical_ess_refuses_bad_arguments(rho, n, thin):
    with pytest.raises(ValueError, match="must be"):
        mcmcdiag.theoretical_ess(rho, n, thin=thin)


def test_only_ranks_find_a_shifted_cauchy_chain():
    draws = np.random.default_rng(0).standard_cauchy((4, 1000)) + np.c_[[2, 0, 0, 0]]
    assert value("rhat", draws, "split") < 1.01 < value("rhat", draws, "rank")


def test_increasing_maps_change_only_the_fold():
    draws = ar1(0.5, 4, 500)
    for case in (("rhat", "z_scale"), ("ess", "bulk"), ("ess", "tail"), ("ess", "median")):
        assert value(case[0], np.exp(draws), case[1]) == value(case[0], draws, case[1])
    assert value("rhat", np.exp(draws), "folded") != value("rhat", draws, "folded")


def test_a_typed_probability_is_its_decimal():
    draws = np.random.default_rng(0).permutation(100).reshape(2, 50) + 1.0
    for prob in (0.07, np.float32(0.07)):
        with pytest.warns(mcmcdiag.NotEstimableWarning):
            interval = mcmcdiag.quantile_interval(np.sort(draws), prob=prob).x
        assert interval.sel(bound="estimate") == 7


def test_one_tail_probability_means_both_tails():
    draws = ar1(0.5, 4, 500)
    assert value("ess", draws, "tail", 0.9) == value("ess", draws, "tail", (0.1, 0.9))


def test_relative_ess_is_over_the_draws_used():
    draws = normal(4, 101)
    assert value("ess", draws, relative=True) == pytest.approx(value("ess", draws) / 400)


@pytest.mark.parametrize("phi", [-0.3, 0, 0.5, 0.9])
@pytest.mark.parametrize("method", ["bulk", "mean"])
def test_ess_is_calibrated_on_ar1(phi, method):
    ess = mcmcdiag.ess(ar1(phi, 4, 2000, 100), method=method).x
    assert float(ess.mean()) == pytest.approx(8000 * (1 - phi) / (1 + phi), rel=0.04)


@pytest.mark.parametrize("prob", [0.1, 0.5])
def test_quantile_interval_covers_68_percent(prob):
    lower, _, upper = mcmcdiag.quantile_interval(ar1(0.5, 4, 500, 2000), prob=prob).x.T
    truth = stats.norm.ppf(prob)
    assert float(((lower <= truth) & (truth <= upper)).mean()) == pytest.approx(0.68, abs=0.035)


def test_pareto_k_is_near_the_true_shape():
    rng = np.random.default_rng(0)
    data = labelled(cauchy=rng.standard_cauchy((4, 1000, 50)), flat=rng.random((4, 1000, 50)))
    shapes = mcmcdiag.pareto_k(data).mean()
    assert float(shapes.cauchy) == pytest.approx(1, abs=0.12)
    assert shapes.flat < -0.5


def test_nested_rhat_with_one_draw_a_chain():
    # Superchain means 1 and 5, each with variance 2 between its chains.
    draws, ids = [[0], [2], [4], [6]], ["a", "a", "b", "b"]
    assert value("rhat_nested", draws, "identity", superchain_ids=ids) == math.sqrt(1 + 8 / 2)
    assert outcome("rhat_nested", draws, "rank", superchain_ids=ids)[1] == "too_few_draws"
    assert outcome("rhat_nested", normal(), superchain_ids=[0] * 4)[1] == "too_few_chains"
