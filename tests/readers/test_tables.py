"""DataFrames of draws, as R's posterior, JAGS, Turing and CmdStanPy lay them out."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import every_diagnostic
from tests.simulate import ar1, normal

DRAWS = ar1(0.2, 4, 500, 3)
EXPECTED = xr.Dataset(
    {
        "mu": (("chain", "draw"), DRAWS[..., 0]),
        "theta": (("chain", "draw", "theta_dim_0"), DRAWS[..., 1:]),
    },
    {"chain": [1, 2, 3, 4], "draw": np.arange(500), "theta_dim_0": [1, 2]},
)


def frame(chain=".chain", iteration=".iteration", names=("mu", "theta[1]", "theta[2]"), **more):
    chains, iterations = np.indices((4, 500)).reshape(2, -1) + 1
    columns = dict(zip(names, DRAWS.reshape(-1, 3).T, strict=True))
    return pd.DataFrame({**columns, chain: chains, iteration: iterations, **more})


def findings(data):
    return {finding.topic: finding for finding in mcmcdiag.check(data).findings}


LAYOUTS = {
    "posterior": frame(**{".draw": np.arange(2000) + 1}),
    "write.csv": frame(**{"Unnamed: 0": np.arange(2000) + 1}),
    "JAGS": frame("Chain", "Iteration").eval("Iteration = 1000 + 5 * Iteration"),
    "Turing": frame("chain", "iteration", lp=normal(2000), numerical_error=0.0, n_steps=7),
    "CmdStanPy": frame("chain__", "iter__", draw__=np.arange(2000), lp__=normal(2000)),
    "Stan's dots": frame("CHAIN", "draw", ("mu", "theta.1", "theta.2"), lp__=normal(2000)),
    "indexed": frame("chain", "draw").set_index(["chain", "draw"]),
    "nullable": frame().convert_dtypes(),
    "objects": frame().astype({"mu": object}),
    "categories": frame().astype({".chain": "category"}),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_in_any_order(layout):
    data = LAYOUTS[layout]
    for form in (data, data.sample(frac=1, random_state=0), data.iloc[:, ::-1]):
        xr.testing.assert_equal(mcmcdiag.read(form).posterior.to_dataset(), EXPECTED)
    assert mcmcdiag.check(data).ok


@every_diagnostic
def test_every_function_takes_them(diagnostic):
    xr.testing.assert_identical(diagnostic(frame()), diagnostic(EXPECTED))


def test_rows_keep_their_order_without_an_iteration_column():
    interleaved = frame().sort_values([".iteration", ".chain"]).drop(columns=".iteration")
    xr.testing.assert_equal(mcmcdiag.read(interleaved).posterior.to_dataset(), EXPECTED)


@pytest.mark.parametrize(
    ("names", "shapes"),
    [
        (["m[2,1]", "m[1,1]", "m[3,1]"], {"m": (3, 1)}),
        (["m[10]", "m[9]", "m[2]"], {"m": (3,)}),
        (["r[a,Intercept]", "r[b,Intercept]", "sd.1"], {"r": (2, 1), "sd.1": ()}),
        (["L[1,1]", "L[2,1]", "L[2,2]"], {"L": (3,)}),
        (["x", "x[1]", "x[2]"], {"x": (), "x[1]": (), "x[2]": ()}),
    ],
)
def test_columns_become_variables(names, shapes):
    data = frame(names=names)
    variables = mcmcdiag.read(data).posterior.data_vars
    assert {name: array.shape[2:] for name, array in variables.items()} == shapes
    means = {name.replace(",", ", "): data[name].mean() for name in names}
    assert mcmcdiag.table(data)["mean"].to_dict() == pytest.approx(means)


@pytest.mark.parametrize("name", ["divergent__", "numerical_error"])
def test_divergences(name):
    found = findings(frame(**{name: np.isin(np.arange(2000), [3, 1700])}))["divergences"]
    assert (found.facts["count"], found.chains) == (2, [1, 4])


def test_turings_names_are_otherwise_the_models():
    assert "step_size" in mcmcdiag.rhat(frame(step_size=normal(2000)))


def test_weights():
    weighted = frame(**{".log_weight": normal(2000)})
    assert mcmcdiag.check(weighted).verdict == "undetermined"
    assert "weights" in findings(weighted)
    assert mcmcdiag.check(frame(**{".log_weight": -7.6})).ok


def test_text_is_named_as_not_judged():
    assert findings(frame(model="first"))["skipped_variables"].facts["names"] == ["model"]


def test_nearly_equal_chains_are_to_be_trimmed():
    data = frame().iloc[:-10]
    found = findings(data)["interrupted"]
    assert (found.severity, found.chains) == ("undetermined", [4])
    assert "throws away" not in found.message
    assert mcmcdiag.check(mcmcdiag.trim(data)).n_draws == 490


def test_a_much_shorter_chain_is_to_be_left_out():
    data = frame().iloc[:-450]
    message = findings(data)["interrupted"].message
    assert "throws away 1,350 draws" in message
    assert "read(data).sel(chain=[1, 2, 3])" in message
    report = mcmcdiag.check(mcmcdiag.trim(mcmcdiag.read(data).sel(chain=[1, 2, 3])))
    assert (report.verdict, report.n_chains, report.n_draws) == ("pass", 3, 500)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (frame(chain="run"), "needs a column '.chain'"),
        (frame().iloc[:0], "needs rows"),
        (frame().replace({".chain": {2: np.nan}}), "each with a value"),
        (frame().melt([".chain", ".iteration"]), "pivot"),
        (frame().astype({".iteration": str}), "must hold numbers"),
        (frame().rename(columns={"theta[1]": "mu"}), "appear twice: 'mu'"),
    ],
)
def test_bad_frames(data, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        mcmcdiag.check(data)


def test_round_brackets():
    data = frame(names=["SIGMA(1,1)", "SIGMA(2,1)", "pi(A)"])
    variables = mcmcdiag.read(data).posterior.data_vars
    assert {name: array.shape[2:] for name, array in variables.items()} == {
        "SIGMA": (2, 1),
        "pi(A)": (),
    }


def test_a_quantity_called_draw_does_not_order_the_rows():
    data = frame(names=["draw", "iter", "state"]).drop(columns=".iteration")
    np.testing.assert_array_equal(mcmcdiag.read(data).posterior.draw_, DRAWS[..., 0])


@pytest.mark.parametrize("dtype", [bool, int])
def test_rows_of_warm_up_are_set_aside(dtype):
    early = frame(warmup=True).query("`.iteration` <= 100").eval("mu = mu + 50")
    data = pd.concat([early, frame(warmup=False)]).astype({"warmup": dtype})
    xr.testing.assert_equal(mcmcdiag.read(data).posterior.to_dataset(), EXPECTED)
    assert mcmcdiag.check(data).ok
    assert "400 rows" in findings(data)["left_out"].message
    assert findings(data.iloc[:-500])["interrupted"].chains == [4]


def test_estimators_warn_of_filtered_rows():
    with pytest.warns(mcmcdiag.NotEstimableWarning, match="filtered or sampled") as caught:
        mcmcdiag.rhat(frame().groupby(".chain").sample(400, random_state=0))
    assert caught[0].filename == __file__


def test_a_column_called_weight():
    positive = np.exp(normal(2000))
    assert "weights" in findings(frame("chain", weight=positive))
    for data in (frame("chain", weight=normal(2000)), frame(weight=positive)):
        assert "weight" in mcmcdiag.rhat(data)


def test_a_stray_value_among_numbers():
    data = frame().astype({"mu": object})
    data.loc[17, "mu"] = "#NUM!"
    with pytest.raises(ValueError, match=r"'mu'.*row 17.*'#NUM!'"):
        mcmcdiag.check(data)
