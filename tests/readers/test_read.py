"""Any input as a tree that ArviZ can use."""

from collections import namedtuple

import arviz as az
import matplotlib as mpl
import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import ROOT, tree
from tests.simulate import normal, schools

State = namedtuple("State", ["mu", "theta"])
MU, THETA = normal(4, 500), normal(4, 500, 2, seed=1)
INPUTS = {
    "Stan": ROOT / "tests" / "data" / "stan" / "warmup",
    "DataFrame": schools().mu.to_dataframe(),
    "dict": {"mu": MU, "theta": THETA},
    "namedtuple": State(MU, THETA),
    "Dataset": schools(),
    "DataArray": schools().mu,
    "tree": tree(posterior=schools()),
    "node": tree(posterior=schools())["posterior"],
    "flat tree": xr.DataTree(schools()),
}


@pytest.mark.parametrize("kind", INPUTS)
def test_arviz_takes_the_result(kind):
    result = mcmcdiag.read(INPUTS[kind])
    assert isinstance(result, xr.DataTree)
    expected = mcmcdiag.rhat(result, convention="arviz").mu
    assert float(az.rhat(result.posterior.to_dataset()).mu) == pytest.approx(float(expected))
    assert str(mcmcdiag.check(result)) == str(mcmcdiag.check(INPUTS[kind]))


@pytest.mark.parametrize("kind", ["Stan", "DataFrame", "dict"])
def test_arviz_plots_the_result(kind):
    mpl.use("agg")
    from matplotlib import pyplot

    result = mcmcdiag.read(INPUTS[kind])
    data = result
    az.plot_trace(data, var_names=["mu"], backend="matplotlib")
    lines = [line.get_ydata() for axes in pyplot.gcf().axes for line in axes.lines]
    pyplot.close("all")
    assert any(np.array_equal(line, result.posterior.mu[2]) for line in lines)


def test_files_with_and_without_groups(fit, posterior):
    posterior.to_netcdf(flat := fit.with_name("flat.nc"))
    for path in (fit, flat):
        xr.testing.assert_equal(mcmcdiag.read(path).posterior.to_dataset(), posterior)


@pytest.mark.parametrize(
    ("data", "names"),
    [
        (State(MU, -MU), ["mu", "theta"]),
        ({"a": {"b": MU, "c": State(THETA, None)}}, ["a.b", "a.c.mu"]),
        ({"layers": [{"w": MU}, {"w": THETA}]}, ["layers.0.w", "layers.1.w"]),
    ],
)
def test_a_pytrees_fields_are_variables(data, names):
    draws = mcmcdiag.read(data).posterior
    assert list(draws.data_vars) == names
    np.testing.assert_array_equal(draws[names[0]], MU)


def test_a_sampler_that_arviz_cannot_convert():
    mcmc = type("MCMC", (), {"__module__": "pyro.infer.mcmc.api", "diagnostics": None})()
    with pytest.raises(TypeError, match=r"From Pyro.*group_by_chain=True"):
        mcmcdiag.read(mcmc)
