"""The fast path gives the literal definitions' values and reasons."""

import numpy as np
import pytest
from hypothesis import given, reject
from scipy.special import betaincinv

import mcmcdiag
from mcmcdiag.engine.conventions import CONVENTIONS
from mcmcdiag.estimators.mcse import beta_ranks
from tests import reference
from tests.helpers import METHODS, cells, outcome, quietly
from tests.simulate import ar1, labelled, normal

every_method = pytest.mark.parametrize(("function", "method", "prob"), METHODS)


def assert_matches(draws, function, method, prob):
    arguments = [method] if prob is None else [method, prob]
    expected, reason = reference.outcome(getattr(reference, function), draws, *arguments)
    assert outcome(function, draws, method, prob) == (
        pytest.approx(expected, rel=1e-9, abs=0, nan_ok=True),
        reason,
    )


@every_method
@given(draws=cells())
def test_any_cell(draws, function, method, prob):
    try:
        assert_matches(draws, function, method, prob)
    except reference.Borderline:
        reject()


AWKWARD = {
    "4 x 101": normal(4, 101),
    "4 x 7": normal(4, 7),
    "2 x 4": normal(2, 4),
    "2048 x 20": normal(2048, 20),
    "random walk": normal(4, 3001).cumsum(1),
    "too long for short keys": ar1(0.9, 3, 3001),
    "modes far apart": normal(4, 1000) + 1e5 * np.arange(4)[:, None],
    "spanning 100 decades": np.exp(30 * normal(4, 400)),
    "one stuck chain": normal() * [[1], [1], [0], [1]],
    "only a middle draw differs": np.eye(1, 18, 4).reshape(2, 9),
    "signed zeros": np.round(normal() / 2),
}


@every_method
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_cell(name, function, method, prob):
    try:
        assert_matches(AWKWARD[name], function, method, prob)
    except reference.Borderline:
        pytest.skip("a pair is zero up to rounding")


@given(draws=cells())
def test_scores_are_the_references(draws):
    for fold, series in ((False, draws), (True, reference.fold(draws))):
        scores = mcmcdiag.rank_normalize(labelled(x=draws), fold=fold).x
        np.testing.assert_allclose(scores, reference.scores(series), rtol=1e-9, atol=1e-12)


@given(draws=cells())
def test_autocorrelation_is_the_references(draws):
    with quietly():
        rho = mcmcdiag.autocorrelation(labelled(x=draws)).x
    halves = reference.split(draws)
    if any(map(reference.is_constant, halves)):
        assert rho.isnull().all()
    else:
        np.testing.assert_allclose(rho, reference.autocorrelation(halves), atol=1e-10)


def test_interval_is_the_references():
    draws, probs = ar1(0.6, 4, 401), [0.07, 0.5, 0.9]
    intervals = mcmcdiag.quantile_interval(draws, prob=probs).x
    for prob in probs:
        lower, upper = reference.interval(draws, prob)
        expected = [lower, reference.quantile(draws, prob), upper]
        assert intervals.sel(prob=prob).values.tolist() == expected


@pytest.mark.parametrize("convention", CONVENTIONS)
@given(draws=cells())
def test_summary_is_the_separate_functions(draws, convention):
    with quietly(), mcmcdiag.set_options(convention=convention):
        data = labelled(x=draws)
        quantiles = "inverted_cdf" if convention == "paper" else "linear"
        expected = [
            *(draws.mean(), draws.std(ddof=1)),
            *np.quantile(draws, [0.05 - 1e-15, 0.5, 0.95 - 1e-15], method=quantiles),
            *(mcmcdiag.rhat(data).x, *(mcmcdiag.ess(data, method=m).x for m in ("bulk", "tail"))),
            *(mcmcdiag.mcse(data, method=method).x for method in ("mean", "sd")),
            *mcmcdiag.mcse(data, method="quantile", prob=[0.05, 0.5, 0.95]).x,
        ]
        np.testing.assert_allclose(mcmcdiag.summary(data).x, expected, rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("convention", CONVENTIONS.values(), ids=CONVENTIONS)
@pytest.mark.parametrize("size", [8, 4000, 10**6])
def test_shortcut_to_beta_quantiles_never_changes_a_rank(convention, size):
    rng = np.random.default_rng(size)
    ess = np.exp(rng.uniform(0, np.log(size * np.log10(size)), (100, 500)))
    prob = 1 / (1 + np.exp(rng.normal(0, 3, ess.shape)))
    a, b = ess * prob + 1, ess * (1 - prob) + 1
    exact = size * betaincinv(a, b, np.reshape(convention.interval_levels, (2, 1, 1)))
    ranks = beta_ranks(a, b, convention.interval_levels, size)
    np.testing.assert_array_equal(np.ceil(ranks), np.ceil(exact))
