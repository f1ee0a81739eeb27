"""Labels, attributes and warnings."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import every_diagnostic, quietly
from tests.simulate import labelled, normal

COORDS = {
    "text": (["Dún", "東京", "=1+1"], "x[Dún]"),
    "bytes": ([b"a", b"b", b"c"], "x[a]"),
    "dates": (pd.date_range("2024-01-01", periods=3), "x[2024-01-01]"),
    "zoned": (pd.date_range("2024-01-01", periods=3, tz="UTC"), "x[2024-01-01 00:00:00+00:00]"),
    "duplicates": (["a", "a", "b"], "x[a]"),
    "float32": (np.float32([0.1, 0.2, 0.3]), "x[0.1]"),
    "missing": ([np.nan, 1, 2], "x[nan]"),
    "categories": (pd.CategoricalIndex(["u", "v", "w"]), "x[u]"),
    "intervals": (pd.interval_range(0, 3), "x[(0, 1]]"),
    "multi": (
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)], names=["p", "q"]),
        "x[(a, 1)]",
    ),
}


def with_labels(kind):
    """Three cells, of which the first is constant."""
    labels, _ = COORDS[kind]
    data = labelled(x=normal(4, 1000, 3) * [0, 1, 1])
    if isinstance(labels, pd.MultiIndex):
        return data.assign_coords(xr.Coordinates.from_pandas_multiindex(labels, "cell"))
    return data.assign_coords(cell=labels)


@every_diagnostic
@pytest.mark.parametrize("kind", COORDS)
def test_any_labels_are_kept(diagnostic, kind):
    data = with_labels(kind).assign_coords(model="m1", area=("cell", [1, 2, 3], {"units": "ha"}))
    result = diagnostic(data)
    for name in ("cell", "model", "area"):
        xr.testing.assert_identical(result[name].variable, data[name].variable)
    assert result.indexes["cell"].equals(data.indexes["cell"])


@pytest.mark.parametrize("kind", COORDS)
def test_any_labels_name_cells(kind):
    data, (_, label) = with_labels(kind), COORDS[kind]
    assert mcmcdiag.rhat(data).x.attrs["not_estimable"] == f"constant: 1 cell ({label})"
    assert mcmcdiag.table(data).index[0] == label
    assert label in mcmcdiag.check(data).findings[0].message


@every_diagnostic
@pytest.mark.parametrize("chunks", [None, {}])
def test_a_dim_of_length_zero(diagnostic, chunks):
    data = labelled(x=normal(4, 500, 0), y=normal())
    result = diagnostic(data if chunks is None else data.chunk(chunks))
    assert result.x.sizes["cell"] == 0
    assert result.y.notnull().all()


def test_a_dim_of_length_zero_in_table_and_check():
    data = labelled(x=normal(4, 500, 0))
    assert mcmcdiag.table(data).shape == (0, 15)
    assert mcmcdiag.check(data).verdict == "undetermined"


@every_diagnostic
def test_results_are_float64_with_attributes_that_save(diagnostic, posterior, tmp_path):
    posterior["theta"] = posterior.theta.astype("f4") * [0, 1, 1, 1]
    for output, dtype in (("values", "f8"), ("reasons", "i1")):
        result = diagnostic(posterior, output=output)
        assert {variable.dtype for variable in result.values()} == {np.dtype(dtype)}
        attrs = result.mu.attrs
        assert (attrs["n_chains"], attrs["n_draws"], attrs["convention"]) == (4, 1000, "paper")
        assert attrs["not_estimable_count"] == 0
        assert {"long_name", "method"} <= attrs.keys()
        assert "not_estimable" not in attrs
        for engine in ("netcdf4", "h5netcdf"):
            result.to_netcdf(path := tmp_path / f"{output}-{engine}.nc", engine=engine)
            xr.testing.assert_identical(xr.load_dataset(path), result)


def test_reasons_are_cf_flags(posterior):
    attrs = mcmcdiag.rhat(posterior, output="reasons").mu.attrs
    flags = dict(zip(attrs["flag_meanings"].split(), attrs["flag_values"], strict=True))
    assert (flags["estimable"], flags["constant"], flags["ties"], len(flags)) == (0, 4, 8, 9)


def test_units_carry_over_only_to_errors(posterior):
    posterior.mu.attrs = {"units": "kg", "long_name": "mass"}
    assert mcmcdiag.mcse(posterior).mu.attrs["units"] == "kg"
    assert mcmcdiag.quantile_interval(posterior, prob=0.5).mu.attrs["units"] == "kg"
    for function in (mcmcdiag.rhat, mcmcdiag.ess, mcmcdiag.summary, mcmcdiag.rank_normalize):
        assert "units" not in function(posterior).mu.attrs
    assert "units" not in mcmcdiag.mcse(posterior, output="reasons").mu.attrs


def test_one_warning_names_cells_and_points_at_the_caller(posterior):
    posterior["theta"] = posterior.theta * [0, np.nan, 1, 1]
    posterior["mu"] = posterior.mu.where(posterior.chain > 0, 1)
    with pytest.warns(mcmcdiag.NotEstimableWarning) as caught:
        result = posterior.mcmcdiag.ess()
    (warning,) = caught
    assert warning.filename == __file__
    assert "nonfinite: 1 cell (theta[Deerfield])" in str(warning.message)
    assert "stuck_chain: 1 cell (mu)" in str(warning.message)
    assert "constant" not in str(warning.message)
    assert result.theta.attrs["not_estimable_count"] == 2
    assert result.theta.attrs["not_estimable"] == (
        "nonfinite: 1 cell (theta[Deerfield]); constant: 1 cell (theta[Choate])"
    )


def test_only_the_first_few_cells_are_named():
    attrs = mcmcdiag.rhat(np.ones((4, 10, 2, 600))).x.attrs
    assert attrs["not_estimable"] == "constant: 1,200 cells (x[0, 0], x[0, 1], x[0, 2], ...)"


def test_table_is_the_summary_with_reasons_as_text(posterior):
    posterior["flag"] = posterior.mu > 1
    table, summary = mcmcdiag.table(posterior), mcmcdiag.summary(posterior)
    assert list(table.columns) == [*summary.summary.values, "not_estimable", "variable"]
    assert table.loc["theta[Deerfield]"].iloc[:-2].tolist() == summary.theta[1].values.tolist()
    assert table.not_estimable.tolist() == [""] * 5 + ["ties: ess_tail, mcse_q95"]


@pytest.mark.parametrize("function", [mcmcdiag.ess, mcmcdiag.mcse])
def test_a_list_of_probabilities_adds_a_dim(function, posterior):
    together = function(posterior, method="quantile", prob=np.array([0.9, 0.1]))
    assert together.theta.dims == ("school", "prob")
    for prob in (0.9, 0.1):
        alone = function(posterior, method="quantile", prob=prob)
        xr.testing.assert_equal(together.sel(prob=prob, drop=True), alone)


@every_diagnostic
@pytest.mark.parametrize("name", ["summary", "prob", "bound", "lag", "diagnostics"])
@pytest.mark.parametrize("old", ["mu", "school"])
def test_names_that_may_clash(diagnostic, name, old, posterior):
    expected, renamed = diagnostic(posterior), posterior.rename({old: name})
    if name in expected.dims:
        with pytest.raises(ValueError, match=f"'{name}', which clashes"):
            diagnostic(renamed)
    else:
        xr.testing.assert_identical(diagnostic(renamed), expected.rename({old: name}))
    np.testing.assert_array_equal(mcmcdiag.table(renamed).r_hat, mcmcdiag.table(posterior).r_hat)


def test_many_small_variables_match_one_large():
    draws = normal(4, 1000, 900)
    scalars = labelled(**{f"x{i}": draws[..., i] for i in range(900)}, whole=draws)
    with quietly():
        table = mcmcdiag.table(scalars)
    np.testing.assert_array_equal(table.iloc[:900, :-1], table.iloc[900:, :-1])


def test_set_options_as_a_call_and_as_a_block(posterior):
    def convention():
        return mcmcdiag.rhat(posterior).mu.attrs["convention"]

    with mcmcdiag.set_options(workers=1):
        mcmcdiag.set_options(convention="arviz")
        assert convention() == "arviz"
        assert mcmcdiag.rhat(posterior, convention="paper").mu.attrs["convention"] == "paper"
    assert convention() == "paper"


@pytest.mark.parametrize(
    "bad", [{"workers": 0}, {"workers": 1.5}, {"progress": "no"}, {"convention": 1}]
)
def test_bad_options(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        mcmcdiag.set_options(**bad)
