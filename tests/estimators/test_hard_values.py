"""Values that break other implementations."""

import itertools
import tracemalloc

import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from tests import reference
from tests.helpers import METHODS, every_diagnostic, outcome, quietly, value
from tests.simulate import ar1, labelled, normal

z = normal()
every_method = pytest.mark.parametrize(("function", "method", "prob"), METHODS)
both_conventions = pytest.mark.parametrize("convention", ["paper", "arviz"])


def declined(reason):
    return pytest.approx(np.nan, nan_ok=True), reason


@every_method
@both_conventions
@pytest.mark.parametrize("constant", [1, 0.1, False])
def test_constant(constant, convention, function, method, prob):
    draws = np.full((4, 500), constant)
    assert outcome(function, draws, method, prob, convention=convention) == declined("constant")


def test_constant_cell_keeps_its_estimates_and_does_not_warn():
    data = np.full((4, 500), 0.1)
    row = mcmcdiag.table(data).iloc[0]
    assert row.iloc[:5].tolist() == [0.1, 0, 0.1, 0.1, 0.1]
    assert row.iloc[5:-2].isna().all()
    for function in (mcmcdiag.pareto_k, mcmcdiag.autocorrelation):
        assert (function(data, output="reasons").x == mcmcdiag.Reason.constant).all()


@every_method
def test_chains_frozen_apart(function, method, prob):
    draws = 0.1 * np.arange(4)[:, None] * np.ones(500)
    assert outcome(function, draws, method, prob) == declined("stuck_chain")
    assert value("rhat", draws, convention="arviz") == np.inf


def test_one_stuck_chain():
    draws = z * [[0], [1], [1], [1]]
    assert value("rhat", draws) == pytest.approx(1.5, abs=0.1)
    for function, method, prob in METHODS:
        if function == "ess":
            assert outcome(function, draws, method, prob) == declined("stuck_chain")


@every_diagnostic
@both_conventions
@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, -np.inf])
def test_nonfinite_cell_leaves_its_neighbours_alone(diagnostic, convention, bad):
    draws = normal(4, 501, 3)
    clean = diagnostic(draws, convention=convention).x
    draws[2, 250, 1] = bad
    with pytest.warns(mcmcdiag.NotEstimableWarning, match=r"nonfinite: 1 cell \(x\[1\]\)"):
        result, reasons = (
            diagnostic(draws, convention=convention, output=output).x
            for output in ("values", "reasons")
        )
    assert result.isel(x_dim_0=1).isnull().all()
    assert (reasons.isel(x_dim_0=1) == mcmcdiag.Reason.nonfinite).all()
    xr.testing.assert_equal(result.isel(x_dim_0=[0, 2]), clean.isel(x_dim_0=[0, 2]))


RESCALED = {
    "tiny": (z * 1e-200, 1e-200),
    "huge": (z * 1e200, 1e200),
    "near overflow": (z * 4e307, 4e307),
    "subnormal": (z * 1e-310, 1e-310),
    "tiny float32": ((z * 1e-25).astype(np.float32), 1e-25),
    "offset": (z + 1e9, 1),
}


@every_method
@pytest.mark.parametrize("name", RESCALED)
def test_scale_and_offset(name, function, method, prob):
    draws, scale = RESCALED[name]
    # With an even count, rounding decides whether the two middle draws tie in the fold.
    part = np.s_[:3, :499] if (function, method) == ("ess", "folded") else np.s_[:]
    expected = value(function, z[part], method, prob) * (scale if function == "mcse" else 1)
    assert value(function, draws[part], method, prob) == pytest.approx(expected, rel=1e-4, abs=0)


@pytest.mark.parametrize("name", RESCALED)
def test_scale_and_offset_in_the_other_functions(name):
    draws, scale = RESCALED[name]
    assert value("pareto_k", draws) == pytest.approx(value("pareto_k", z), rel=1e-4)
    assert mcmcdiag.table(draws).sd.item() == pytest.approx(z.std(ddof=1) * scale, rel=1e-6, abs=0)
    assert mcmcdiag.check(draws).ok


def read_only(array):
    return np.broadcast_to(array, array.shape)


def misaligned(array):
    packed = np.zeros(array.shape, [("flag", "i1"), ("value", "f8")])
    packed["value"] = array
    return packed["value"]


FORMS = {
    "bool": lambda x: x > 0,
    **{kind: lambda x, kind=kind: abs(20 * x).astype(kind) for kind in ("i1", "u2", ">i4", "u8")},
    **{kind: lambda x, kind=kind: x.astype(kind) for kind in ("f2", "f4", ">f8", "g")},
    "read-only": read_only,
    "misaligned": misaligned,
    "strided": lambda x: x[::-1, ::2, ::2],
    "Fortran": np.asfortranarray,
}


@every_diagnostic
@pytest.mark.parametrize("form", FORMS)
def test_any_dtype_or_layout_is_its_float64_values(diagnostic, form):
    draws = FORMS[form](normal(4, 500, 3, 2))
    before = draws.copy()
    with quietly():
        xr.testing.assert_identical(diagnostic(draws), diagnostic(np.array(draws, "f8", order="C")))
    np.testing.assert_array_equal(draws, before)


def test_masked_draws_are_missing():
    with pytest.warns(mcmcdiag.NotEstimableWarning, match="nonfinite"):
        assert mcmcdiag.rhat(np.ma.masked_greater(z, 3)).x.isnull()


def test_bernoulli():
    draws = np.random.default_rng(0).random((4, 500)) < 0.1
    assert value("rhat", draws) == pytest.approx(1, abs=0.005)
    assert value("ess", draws) == pytest.approx(2000, rel=0.15)
    assert outcome("ess", draws, "tail") == declined("ties")


def test_two_equally_common_values_have_tied_squared_deviations():
    draws = np.random.default_rng(0).permutation([0.1, 0.3] * 1000).reshape(4, 500)
    assert outcome("ess", draws, "sd") == declined("ties")


@pytest.mark.parametrize("n_draws", [500, 5000])
def test_signed_zeros_tie_and_last_bits_do_not(n_draws):
    rng = np.random.default_rng(0)
    values = [-0.0, 0.0, 1.0, np.nextafter(1, 2), np.nextafter(1, 0), 5e-324, -1e300]
    draws = rng.choice(values, (4, n_draws))
    scores = mcmcdiag.rank_normalize(draws).x.values
    assert len(np.unique(scores)) == 6
    np.testing.assert_allclose(scores, reference.scores(draws))


def test_antithetic_draws_never_give_a_negative_ess():
    assert outcome("ess", ar1(-0.9, 4, 500)) == declined("antithetic")
    assert value("ess", ar1(-0.9, 4, 500), convention="arviz") == pytest.approx(
        2000 * np.log10(2000)
    )


@pytest.mark.parametrize(
    ("shape", "reason", "way_out"),
    [
        ((1, 500), "too_few_chains", "run at least two"),
        ((0, 500), "too_few_chains", "run at least two"),
        ((4, 3), "too_few_draws", "Sample for longer"),
        ((4, 1), "too_few_draws", "Sample for longer"),
        ((4, 0), "too_few_draws", "Sample for longer"),
    ],
)
@pytest.mark.parametrize("name", ["rhat", "ess", "mcse", "summary", "autocorrelation", "pareto_k"])
def test_too_few(name, shape, reason, way_out):
    data = labelled(x=normal(*shape), y=normal(*shape, 2))
    with pytest.warns(mcmcdiag.NotEstimableWarning, match=way_out) as caught:
        reasons = getattr(mcmcdiag, name)(data, output="reasons")
    assert len(caught) == 1
    assert (reasons.x.values.flat[-1], reasons.y.max()) == (mcmcdiag.Reason[reason],) * 2


@pytest.mark.parametrize("is_walk", [False, True])
def test_a_million_draws_a_chain(is_walk):
    draws = normal(2, 1_000_000).cumsum(1) if is_walk else ar1(0.5, 2, 1_000_000)
    tracemalloc.start()
    with quietly():
        row = mcmcdiag.table(draws).iloc[0]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20 * draws.nbytes
    assert row.r_hat == pytest.approx(reference.rhat(draws, "rank"), rel=1e-9)
    assert row.ess_bulk < 20 if is_walk else row.ess_bulk == pytest.approx(2e6 / 3, rel=0.02)


def test_a_time_of_exactly_zero_is_antithetic_whichever_way_it_rounds():
    halves = np.array([[0, 1, 0, 1], [1, 0, 0, 0], [1, 0, 1, 1], [1, 1, 0, 0]], float)
    for order in itertools.permutations(range(4)):
        for method in ("bulk", "mean"):
            assert outcome("ess", halves[list(order)].reshape(2, 8), method)[1] == "antithetic"


@pytest.mark.parametrize("rare", [-1, 0.5, 1 - 2**-53])
def test_draws_near_the_largest_float_have_a_finite_mean(rare):
    draws = np.finfo(float).max * np.where(normal() > -1, 1, rare)
    assert np.isfinite(mcmcdiag.table(draws)["mean"]["x"])
