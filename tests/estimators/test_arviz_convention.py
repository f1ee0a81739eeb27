"""``convention="arviz"`` gives the installed ArviZ's numbers."""

import warnings

import arviz as az
import numpy as np
import pytest
import xarray as xr
from hypothesis import assume, given
from hypothesis import strategies as st

import mcmcdiag
from tests import reference
from tests.helpers import METHODS, RHAT_METHODS, cells, quietly, value
from tests.simulate import ar1, labelled, normal

pytestmark = [pytest.mark.filterwarnings("ignore::RuntimeWarning:arviz_stats")]


def keywords_for(method, prob):
    prob = (0.05, 0.95) if method == "tail" and prob is None else prob
    return {"method": method} | ({} if prob is None else {"prob": prob})


def assert_agrees(ours, theirs):
    theirs = np.inf if theirs > 1e12 else float(theirs)  # a ratio to rounding noise
    assert ours == pytest.approx(theirs, rel=1e-9, abs=1e-14, nan_ok=True)


def on_a_knife_edge(draws, call):
    """Whether ArviZ's own answer hangs on rounding, as when a pair of autocorrelations is zero."""
    rng = np.random.default_rng(0)
    variants = [draws, *(rng.permutation(draws)[:, ::step] for step in (1, -1) * 6)]
    return np.ptp([float(call(labelled(x=variant)).x) for variant in variants]) > 1e-9


@pytest.mark.parametrize(("function", "method", "prob"), METHODS)
@given(draws=cells(chains=(1, 5)))
def test_any_cell(draws, function, method, prob):
    assume(not reference.is_constant(draws))
    keywords = keywords_for(method, prob)

    def arviz(data):
        return getattr(az, function)(data, **keywords)

    ours, theirs = (
        value(function, draws, convention="arviz", **keywords),
        arviz(labelled(x=draws)).x,
    )
    if function != "rhat" and ours != pytest.approx(float(theirs), rel=1e-9):
        assume(not on_a_knife_edge(draws, arviz))
    assert_agrees(ours, theirs)


@pytest.mark.parametrize("name", ["centered_eight", "non_centered_eight"])
@pytest.mark.parametrize(("function", "method", "prob"), METHODS)
def test_bundled_data(name, function, method, prob):
    data, keywords = az.load_arviz_data(name), keywords_for(method, prob)
    ours = getattr(mcmcdiag, function)(data, convention="arviz", **keywords)
    theirs = getattr(az, function)(data.posterior.to_dataset(), **keywords)
    xr.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=0)


@pytest.mark.parametrize("draws", [normal(4, 101), normal() > -1], ids=["odd", "ties"])
def test_relative_and_one_tail_probability(draws):
    for keywords in ({"method": "tail", "prob": 0.89}, {"method": "quantile", "prob": 0.95}):
        theirs = az.ess(labelled(x=draws * 1.0), relative=True, **keywords).x
        assert_agrees(value("ess", draws, relative=True, convention="arviz", **keywords), theirs)


@pytest.mark.parametrize("method", RHAT_METHODS)
@given(
    draws=cells(chains=(6, 6)), ids=st.sampled_from([[0, 0, 0, 1, 1, 1], [2, 1, 0] * 2, range(6)])
)
def test_nested_rhat(draws, ids, method):
    assume(not reference.is_constant(draws))
    theirs = az.rhat_nested(labelled(x=draws), superchain_ids=list(ids), method=method).x
    ours = value("rhat_nested", draws, method, superchain_ids=ids, convention="arviz")
    assert_agrees(ours, theirs)


@given(seed=st.integers(0, 999), n_chains=st.integers(1, 4), n_draws=st.integers(30, 700))
def test_pareto_k(seed, n_chains, n_draws):
    draws = ar1(0.9 * (seed % 2), n_chains, n_draws, 3, seed=seed)
    data = labelled(x=np.stack([draws[..., 0], np.exp(draws[..., 1]), 1 / draws[..., 2]], axis=-1))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        theirs = data.azstats.pareto_khat(prob=0.05).x
    with quietly():
        np.testing.assert_allclose(mcmcdiag.pareto_k(data, convention="arviz").x, theirs, rtol=1e-9)
