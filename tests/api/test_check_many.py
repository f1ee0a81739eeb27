"""Many fits at once."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import tree
from tests.simulate import ar1, normal

DIMS = ("replicate", "chain", "draw")


@pytest.fixture
def replicates():
    """Healthy; one divergence; a shifted chain; and a slow cell."""
    mu, x = (np.moveaxis(normal(4, 500, 4, *shape, seed=len(shape)), 2, 0) for shape in ((), (3,)))
    mu[2, 0] += 1
    x[3, ..., 1] = ar1(0.95, 4, 500)
    diverging = np.zeros(mu.shape, bool)
    diverging[1, 2, 7] = True
    coords = {"replicate": list("abcd")}
    return tree(
        posterior=xr.Dataset({"mu": (DIMS, mu), "x": ((*DIMS, "k"), x)}, coords).transpose(
            "k", ...
        ),
        sample_stats=xr.Dataset(
            {"diverging": (DIMS, diverging), "n_steps": (DIMS, 0 * mu + 5)}, coords
        ),
    )


def test_each_fit_is_judged_on_its_own_statistics(replicates):
    table = mcmcdiag.check_many(replicates, by="replicate")
    assert table.verdict.to_dict() == {"a": "pass", "b": "fail", "c": "fail", "d": "fail"}
    assert table.n_divergences.tolist() == [0, 1, 0, 0]
    assert table.culprit.tolist() == [None, None, "mu", "x"]
    assert table.topics["b"] == "divergences"
    assert table.remedy[["a", "b"]].tolist() == [None, "target_accept"]
    np.testing.assert_allclose(table.ess_per_gradient, table.lowest_ess / 10_000)


@pytest.mark.parametrize("chunks", [None, {"replicate": 1}])
def test_by_gives_what_separate_checks_give(replicates, chunks):
    apart = mcmcdiag.check_many({label: replicates.sel(replicate=label) for label in "abcd"})
    together = (replicates.chunk(chunks) if chunks else replicates).mcmcdiag.check_many(
        by="replicate"
    )
    pd.testing.assert_frame_equal(together, apart, check_names=False, check_index_type=False)
    assert apart.worst_rhat["c"] == mcmcdiag.check(replicates, coords={"replicate": "c"}).worst_rhat


def test_one_interrupted_replicate_spoils_no_other(replicates):
    for name in ("mu", "x"):
        replicates["posterior"][name].loc[{"replicate": "d", "draw": slice(400, None)}] = np.nan
    table = mcmcdiag.check_many(replicates, by="replicate")
    assert (table.verdict["a"], table.topics["d"]) == ("pass", "interrupted")


def test_an_unreadable_fit_gives_a_row(fit, posterior):
    table = mcmcdiag.check_many([fit, "missing.nc", 3.0, posterior.assign_attrs(sampling_time=2.0)])
    assert table.verdict.tolist() == ["pass", "error", "error", "pass"]
    assert table.error.notna().tolist() == [False, True, True, False]
    assert table.ess_per_second[3] == table.lowest_ess[3] / 2


@pytest.mark.parametrize("chunks", [None, {"replicate": 1}])
def test_repeated_labels_cannot_name_the_fits(replicates, chunks):
    posterior = replicates["posterior"].to_dataset().assign_coords(replicate=list("abab"))
    with pytest.raises(ValueError, match="labels of 'replicate' repeat"):
        mcmcdiag.check_many(posterior.chunk(chunks) if chunks else posterior, by="replicate")


def test_bad_arguments(replicates):
    with pytest.raises(ValueError, match="Choose from 'replicate'"):
        mcmcdiag.check_many(replicates, by="k")
    with pytest.raises(TypeError, match="by="):
        mcmcdiag.check_many(replicates)
    with pytest.raises(ValueError, match="max_rhat"):
        mcmcdiag.check_many([replicates], max_rhat=0)
