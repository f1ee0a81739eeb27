"""Runs that the sampler padded."""

import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import tree


def padded(dataset, lengths):
    """As nutpie leaves it: NaN in floats, zero in the rest."""
    finished = dataset.draw < xr.DataArray(lengths, dims="chain")
    return dataset.map(
        lambda x: x.where(finished, np.nan if x.dtype.kind == "f" else 0).astype(x.dtype)
    )


@pytest.fixture
def groups(posterior):
    posterior["count"] = (3 * abs(posterior.mu)).astype(int) + 1
    statistics = xr.Dataset({"energy": posterior.mu, "diverging": posterior.mu > 99})
    lengths = [1000, 0, 700, 900]
    return {
        "posterior": padded(posterior, lengths),
        "sample_stats": padded(statistics, lengths),
        "warmup_posterior": posterior,
        "prior": posterior,
        "observed_data": xr.Dataset({"y": ("school", [1, 2, 3, 4])}),
    }


def test_check_says_how_far_each_chain_got(groups):
    for var_names in (None, "count"):
        report = mcmcdiag.check(tree(**groups), var_names=var_names)
        assert report.verdict == "undetermined"
        assert (
            "finished 1000, 0, 700, 900 of 1000 draws. No draw came from chain 1. Use mcmcdiag.trim"
            in report.findings[0].message
        )


def test_trim_cuts_every_group_of_the_run(groups):
    data = tree(**groups)
    trimmed = mcmcdiag.trim(data)
    assert type(trimmed) is type(data)
    kept = {"chain": [0, 2, 3], "draw": slice(700)}
    cuts = {"posterior": kept, "sample_stats": kept, "warmup_posterior": {"chain": [0, 2, 3]}}
    for name, group in groups.items():
        actual = trimmed[name].to_dataset()
        xr.testing.assert_equal(actual, group.isel(cuts.get(name, {})))
    assert mcmcdiag.check(trimmed).ok


def test_trim_of_other_kinds(groups, tmp_path):
    expected = groups["posterior"].isel(chain=[0, 2, 3], draw=slice(700))
    xr.testing.assert_identical(groups["posterior"].mcmcdiag.trim(), expected)
    xr.testing.assert_identical(groups["posterior"].chunk(draw=64).mcmcdiag.trim(), expected)
    xr.testing.assert_identical(groups["posterior"].mu.mcmcdiag.trim(), expected.mu)
    node = tree(**groups)["posterior"].mcmcdiag.trim()
    assert node.siblings["sample_stats"].sizes["draw"] == 700
    tree(**groups).to_netcdf(tmp_path / "fit.nc")
    xr.testing.assert_equal(mcmcdiag.trim(tmp_path / "fit.nc")["posterior"].to_dataset(), expected)


def test_trim_leaves_other_runs_alone(groups, posterior):
    paths = {"a/posterior": groups["posterior"], "a/log_prior": groups["posterior"]}
    trimmed = mcmcdiag.trim(tree(**paths, **{"b/posterior": posterior}), group="a/posterior")
    assert [trimmed[path].sizes["draw"] for path in (*paths, "b/posterior")] == [700, 700, 1000]


def test_trim_of_stacked_samples_and_of_a_dict(groups):
    assert groups["posterior"].stack(sample=["chain", "draw"]).mcmcdiag.trim().sizes["draw"] == 700
    assert mcmcdiag.trim(groups)["sample_stats"].sizes["draw"] == 700


def test_a_discrete_model_is_measured_by_its_statistics(groups):
    data = tree(posterior=groups["posterior"][["count"]], sample_stats=groups["sample_stats"])
    assert mcmcdiag.trim(data)["posterior"].sizes == {"chain": 3, "draw": 700}


def test_trim_never_removes_draws_from_the_middle(posterior):
    gappy = posterior.where((posterior.draw < 400) | (posterior.draw > 600))
    gappy.mu[:, -5:] = np.nan
    xr.testing.assert_identical(mcmcdiag.trim(gappy), gappy)


def test_nothing_finished(posterior):
    with pytest.raises(ValueError, match="No chain finished"):
        mcmcdiag.trim(posterior * np.nan)
