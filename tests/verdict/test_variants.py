"""Faults in their less plain forms, and what looks like them."""

import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from tests.simulate import ar1, labelled, normal
from tests.verdict import models
from tests.verdict.models import SHAPE, sampled_with
from tests.verdict.runs import STEPS, at_random

FEW = at_random(0.005, seed=5)


def advice(data, **keywords):
    remedy = mcmcdiag.check(data, **keywords).remedy
    return remedy and (remedy.action, *remedy.variables)


def slow_scale(spread):
    return np.exp(spread * ar1(0.97, *SHAPE))


# Funnels


def test_three_effects_follow_their_scale_only_loosely():
    scale = slow_scale(0.6)
    data = models.fit({"tau": scale, "theta": scale[..., None] * normal(*SHAPE, 3, seed=1)}, FEW)
    assert mcmcdiag.check(data).findings[0].facts["correlation"] < 0.75
    assert advice(data) == ("non_centre", "theta", "tau")


def test_three_unrelated_effects_follow_nothing():
    data = models.fit({"tau": slow_scale(0.6), "theta": normal(*SHAPE, 3, seed=1)}, FEW)
    assert advice(data) is None


@pytest.mark.parametrize("mean", [0, 5])
def test_a_funnel_in_one_block_of_a_vector(mean):
    scale, effects = slow_scale(1.2), 3 * normal(*SHAPE, 24, seed=1)
    effects[..., 8:14] = mean + scale[..., None] * effects[..., 8:14] / 30
    report = mcmcdiag.check(models.fit({"tau": scale, "coef": effects}, FEW))
    assert report.remedy.variables == ["coef", "tau"]
    assert "Non-centre part of coef" in report.remedy.text


def test_terms_that_are_powers_of_a_decay():
    decay = slow_scale(0.6) / 4
    terms = decay[..., None] ** np.arange(6).repeat(2) * normal(*SHAPE, 12, seed=1)
    remedy = mcmcdiag.check(sampled_with(models.fit({"decay": decay, "term": terms}, FEW))).remedy
    assert (remedy.action, remedy.variables) == ("non_centre", ["term", "decay"])
    assert "prior_scale * term_offset" in remedy.code


@pytest.mark.parametrize(("later", "action"), [(False, "drop_burn_in"), (True, "target_accept")])
def test_dropping_the_start_must_drop_the_divergences_too(later, action):
    diverging = np.tile((900 if later else 3) == STEPS, (4, 1))
    assert advice(models.fit({"x": normal(*SHAPE) + 4 * (STEPS < 30)}, diverging)) == (action,)


# Walls


@pytest.mark.parametrize(
    ("jacobian", "share", "expected"),
    [
        (0, 0.03, ("bound", "x")),
        (0, 0.005, ("target_accept",)),
        (1, 0.03, ("target_accept",)),
        (-2, 0.03, ("target_accept",)),
    ],
    ids=["a mild wall", "too few divergences", "a declared bound", "a neck"],
)
def test_an_edge_that_few_trajectories_meet(jacobian, share, expected):
    x = np.random.default_rng(0).gamma(1.3, size=SHAPE)
    density = (0.3 + jacobian) * np.log(x) - x / 10 + normal(*SHAPE, seed=1)
    assert advice(models.fit({"x": x}, at_random(share, seed=5), lp=density)) == expected


# Ridges


@pytest.mark.parametrize(("spread", "action"), [(0, "identify"), (0.01, "decorrelate")])
def test_equal_rates_may_be_a_predictor_near_one(spread, action):
    along, across = ar1(0.98, *SHAPE), 0.01 * normal(*SHAPE, seed=1)
    draws = labelled(a=across - along, b=along)
    draws["fitted"] = draws.a + draws.b * xr.DataArray(1 + spread * np.linspace(-1, 1, 30))
    assert advice(draws, parameters=["a", "b"])[0] == action


def test_a_product_with_a_positive_vector_has_no_offsets():
    scale = slow_scale(0.2)
    parts = np.linspace(0.6, 1.4, 5) * (1 + 0.003 * normal(*SHAPE, 5, seed=1)) / scale[..., None]
    action, *variables = advice(labelled(rate=scale, share=parts))
    assert (action, sorted(variables)) == ("identify", ["rate", "share"])


def test_the_other_chains_show_a_ridge_that_one_never_entered():
    along, diverging = ar1(0.98, *SHAPE), np.zeros(SHAPE, bool)
    a = 0.1 * normal(*SHAPE, seed=1) - 2000 * along
    a[1], along[1], diverging[1] = 0, 0.3, True
    assert advice(models.fit({"a": a, "b": along}, diverging)) == ("decorrelate", "b", "a")


# No remedy is better than a wrong one


@pytest.mark.parametrize(
    ("share", "target", "expected"),
    [(0.03, 0.8, ("target_accept",)), (0.05, 0.8, None), (0.2, 0.6, ("target_accept",))],
)
def test_many_divergences_need_more_than_smaller_steps(share, target, expected):
    data = models.fit({"x": normal(*SHAPE)}, at_random(share, seed=5))
    assert advice(sampled_with(data, target_accept=target)) == expected


@pytest.mark.parametrize(
    ("rate", "expected"), [(0.55, ("target_accept",)), (0.7, None), (0.05, None)]
)
def test_a_low_target_that_was_not_recorded_shows_in_the_acceptance_rate(rate, expected):
    rates = np.full(SHAPE, rate)
    data = models.fit({"x": normal(*SHAPE)}, at_random(0.1, seed=5), acceptance_rate=rates)
    assert advice(data) == expected


@pytest.mark.parametrize(("phi", "expected"), [(0.93, ("target_accept",)), (0.98, None)])
def test_so_do_chains_that_crawl(phi, expected):
    assert advice(models.fit({"x": ar1(phi, *SHAPE)}, FEW)) == expected


@pytest.mark.parametrize("seed", range(5))
def test_a_tail_that_ends_sharply_by_chance_is_no_wall(seed):
    x = normal(4, 250, 300, seed=seed)
    diverging = np.random.default_rng(seed).random((4, 250)) < 0.03
    assert advice(models.fit({"x": x + 3}, diverging, lp=-(x**2).sum(-1) / 2)) == ("target_accept",)


def test_an_edge_at_the_largest_float_is_no_wall():
    length = 1.79e308 * np.random.default_rng(0).random(SHAPE)
    data = models.fit({"length": length, "x": ar1(0.95, *SHAPE)}, at_random(0.8, seed=5))
    assert advice(data) == ("add_prior", "length")


def test_chains_that_never_got_going_show_nothing_of_the_model():
    thrown = np.c_[[1e18, 2e17, 1, 1]] + np.zeros(SHAPE)
    report = mcmcdiag.check(models.fit({"a": thrown}, np.ones(SHAPE, bool)))
    assert report.remedy is None
    assert "centre and scale the predictors" in report.findings[0].message


@pytest.mark.parametrize(("size", "is_improper"), [(1e3, False), (1e5, True)])
def test_chains_tenfold_apart_at_a_huge_size(size, is_improper):
    nu = size * np.c_[[1, 3, 8, 20]] * (1 + 0.01 * ar1(0.99, *SHAPE))
    assert (advice(labelled(nu=nu)) == ("add_prior", "nu")) == is_improper
