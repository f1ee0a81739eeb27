"""ArviZ on our engine gives what ArviZ gives."""

from functools import partial

import arviz as az
import matplotlib
import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import METHODS, tree
from tests.simulate import ar1, labelled, normal

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def with_and_without(call):
    expected = call()
    with mcmcdiag.arviz_backend():
        return call(), expected


@pytest.fixture
def awkward():
    """With constant, frozen, stuck, discrete, NaN and infinite cells."""
    draws = ar1(0.7, 4, 201, 9)
    draws[..., 1:3], draws[..., 3], draws[0, :, 4] = 1.5, np.arange(4)[:, None], 0
    draws[..., 5], draws[0, 0, 6], draws[0, 0, 7] = draws[..., 5] > 1, np.nan, np.inf
    return labelled(x=draws, y=normal(4, 201)).assign_coords(chain=range(4), draw=range(201))


class TestBackend:
    @pytest.mark.parametrize(("function", "method", "prob"), METHODS)
    def test_diagnostics(self, awkward, function, method, prob):
        keywords = {"method": method} | ({} if prob is None else {"prob": prob})
        call = partial(getattr(az, function), awkward, **keywords)
        xr.testing.assert_allclose(*with_and_without(call), rtol=1e-9, atol=1e-14)

    @pytest.mark.parametrize(
        "call",
        [
            lambda x: az.rhat(x),
            lambda x: az.rhat(x.T, chain_axis=2, draw_axis=1, method="SPLIT"),
            lambda x: az.ess(x[0].T, chain_axis=None, draw_axis=1),
            lambda x: az.ess(x[..., 0], method="tail", prob=0.2, relative=True),
            lambda x: az.mcse(x, circular=True),
            lambda x: az.rhat(x[:1]),
            lambda x: az.ess(x[:, :3]),
            lambda x: az.rhat_nested(x, superchain_ids=[0, 0, 1, 1]),
            lambda x: az.rhat_nested(x[:, :2], superchain_ids=[0, 0, 1, 1], method="identity"),
            lambda x: labelled(x=x).azstats.pareto_khat().x,
            lambda x: labelled(x=x).azstats.eti(dim="draw").x,
            lambda x: labelled(x=x).azstats.mean(dim=["chain", "draw", "cell"]).x,
            lambda x: az.std(labelled(x=x)).x,
            lambda x: az.eti(x),
        ],
    )
    def test_other_axes_and_arguments(self, call):
        ours, theirs = with_and_without(partial(call, normal(4, 200, 3)))
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)
        assert type(ours) is type(theirs)

    @pytest.mark.parametrize("skipna", [False, True])
    @pytest.mark.parametrize("kind", ["all", "all_median"])
    def test_summary(self, awkward, kind, skipna):
        call = partial(az.summary, awkward, kind=kind, skipna=skipna, round_to="none")
        np.testing.assert_allclose(*with_and_without(call), rtol=1e-9, atol=1e-14)

    def test_diagnose_warns_as_before(self, awkward, capsys):
        def diagnose(data):
            return az.diagnose(data), capsys.readouterr().out

        for data in (tree(posterior=awkward), az.load_arviz_data("centered_eight")):
            ours, theirs = with_and_without(partial(diagnose, data))
            assert ours == theirs
            assert ours[0]

    @pytest.mark.parametrize("name", ["plot_ess", "plot_mcse"])
    def test_plots(self, name):
        matplotlib.use("agg")
        data = az.load_arviz_data("centered_eight")

        def points():
            plot = getattr(az, name)(data, var_names=["tau"], backend="matplotlib")
            return plot.viz["figure"].item().axes[0].collections[0].get_offsets()

        np.testing.assert_allclose(*with_and_without(points), rtol=1e-9)

    def test_our_engine_does_the_work(self, posterior, monkeypatch):
        monkeypatch.setattr("arviz_stats.base.array.make_ufunc", None)
        with mcmcdiag.arviz_backend():
            assert len(az.summary(posterior)) == 5
        with pytest.raises(TypeError):
            az.summary(posterior)

    @pytest.mark.parametrize("name", ["rhat", "ess", "mcse"])
    def test_angles_go_to_arviz(self, name, posterior):
        def call():
            return getattr(posterior.mu.azstats, name)(circular=True)

        np.testing.assert_array_equal(*with_and_without(call))

    def test_errors_are_arvizs(self, posterior):
        with mcmcdiag.arviz_backend(), pytest.raises(ValueError, match="Requested method"):
            az.rhat(posterior, method="best")

    def test_as_a_call_and_as_a_block(self):
        with mcmcdiag.arviz_backend():
            outer = az.rcParams["stats.module"]
            mcmcdiag.arviz_backend()
            assert az.rcParams["stats.module"] not in (outer, "base")
        assert az.rcParams["stats.module"] == "base"
