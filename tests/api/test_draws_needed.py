"""How many more draws, and the ESS and MCSE of many short chains."""

import numpy as np
import pytest
from scipy import stats

import mcmcdiag
from tests.helpers import outcome, value
from tests.simulate import ar1, labelled, normal


@pytest.mark.parametrize(
    ("keywords", "truth"),
    [
        ({"ess": 4000}, 3000),
        ({"mcse": 0.01}, 3 / 4 / 0.01**2),
        ({"mcse": 0.01, "method": "sd"}, 5 / 3 / 8 / 0.01**2),
    ],
)
def test_the_number_is_near_the_truth(keywords, truth):
    needed = labelled(x=ar1(0.5, 4, 1000, 200)).mcmcdiag.draws_needed(**keywords).x
    assert np.mean(abs(needed / truth - 1) < 0.25) > 0.9


def test_quantiles():
    needed = mcmcdiag.draws_needed(
        normal(4, 1000, 200), mcse=0.01, method="quantile", prob=[0.05, 0.5]
    )
    probs = needed.prob.values
    truth = probs * (1 - probs) / stats.norm.pdf(stats.norm.ppf(probs)) ** 2 / 0.01**2 / 4
    assert np.mean(abs(np.sqrt(needed.x / truth) - 1) < 0.25) > 0.95


def test_nan_where_more_draws_would_not_help():
    cauchy = np.random.default_rng(0).standard_cauchy((4, 1000))
    assert outcome("draws_needed", cauchy, mcse=0.1)[1] == "heavy_tails"
    assert outcome("draws_needed", cauchy, "median", mcse=0.1)[1] == "estimable"
    assert outcome("draws_needed", np.ones((4, 100)), ess=400)[1] == "constant"
    for draws in (normal(4, 1000) + np.c_[[1, 0, 0, 0]], normal(4, 1000).cumsum(1)):
        with pytest.warns(mcmcdiag.NotEstimableWarning, match="chains_disagree"):
            assert np.isnan(mcmcdiag.draws_needed(draws, ess=400).x)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({}, "one target"),
        ({"ess": 1, "mcse": 1}, "one target"),
        ({"ess": -1}, "above 0"),
        ({"mcse": 1, "method": "bulk"}, "'mean'"),
        ({"mcse": 1, "prob": 0.5}, "takes no prob"),
    ],
)
def test_bad_arguments(keywords, message, posterior):
    with pytest.raises(ValueError, match=message):
        mcmcdiag.draws_needed(posterior, **keywords)


@pytest.mark.parametrize("n_draws", [1, 10])
def test_from_the_chains_means(n_draws):
    draws = normal(1024, n_draws)
    error = draws.mean(1).std(ddof=1) / np.sqrt(1024)
    assert value("mcse", draws, "chains") == pytest.approx(error, rel=1e-12)
    assert value("ess", draws, "chains") == pytest.approx(draws.var(ddof=1) / error**2, rel=1e-12)
    assert outcome("ess", np.tile(normal(1, 10), (4, 1)), "chains")[1] == "ties"


def test_a_rare_value_may_miss_a_half_chain():
    rare = np.random.default_rng(0).random((4, 1000)) < 0.01
    rare[0, :500] = False
    assert 700 < mcmcdiag.draws_needed(rare, ess=4000).x.item() < 1500
