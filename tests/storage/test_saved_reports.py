"""Saved diagnostics in place of draws, from this release and from earlier ones."""

import json

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import ROOT
from tests.report import fits
from tests.storage.helpers import rewrite

pytestmark = pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
either_form = pytest.mark.parametrize("given", [str, mcmcdiag.load], ids=["by path", "loaded"])
STEMS = {"0.1.0": "format1", "0.2.0": "format1_0.2.0"}
FITS = {
    "healthy": lambda: fits.diverging(0),
    "funnel": fits.funnel,
    "hostile": lambda: fits.with_hostile_names(fits.modes()),
    "one chain": lambda: fits.diverging(0).isel(chain=[0]),
}


@pytest.fixture
def old(tmp_path):
    """Gives a copy of the diagnostics that a release saved, beside their posterior."""

    def copied(release):
        for suffix in (".nc", ".diagnostics.nc"):
            path = (ROOT / "tests" / "data" / f"{STEMS[release]}{suffix}").copy_into(tmp_path)
        return path

    return copied


@either_form
@pytest.mark.parametrize("kind", FITS)
def test_a_colleague_gets_the_same_without_the_draws(kind, given, tmp_path):
    saved = given(mcmcdiag.save(fit := FITS[kind](), tmp_path / "out.nc"))
    ours, theirs = mcmcdiag.check(fit), mcmcdiag.check(saved)
    assert (str(theirs), theirs._repr_html_()) == (str(ours), ours._repr_html_())
    assert (theirs.methods(), theirs.remedy) == (ours.methods(), ours.remedy)
    assert json.dumps(theirs.to_dict()) == json.dumps(ours.to_dict())
    pd.testing.assert_frame_equal(theirs.variables, ours.variables)
    for options in ({}, {"rounded": True}, {"columns": ["q95", "verdict", "mean"]}):
        pd.testing.assert_frame_equal(
            mcmcdiag.table(saved, **options), mcmcdiag.table(fit, **options)
        )


@either_form
def test_the_figure_needs_the_draws(given, fit):
    with pytest.raises(ValueError, match="needs the draws"):
        mcmcdiag.check(given(mcmcdiag.save(fit))).plot()


def test_embedded_diagnostics_once_loaded(fit):
    saved = mcmcdiag.load(mcmcdiag.save(fit, embed=True, min_ess=1e5))
    assert (mcmcdiag.check(saved).verdict, mcmcdiag.check(fit).verdict) == ("fail", "pass")
    assert mcmcdiag.table(saved).equals(mcmcdiag.table(fit))


@either_form
def test_only_what_was_saved_can_be_asked_for(given, fit):
    saved = given(mcmcdiag.save(fit, probs=[0.025]))
    expected = mcmcdiag.table(fit, columns="q2.5", var_names="mu")
    assert mcmcdiag.table(saved, columns="q2.5", var_names="mu").equals(expected)
    with pytest.raises(ValueError, match=r"Unknown column 'q97\.5'"):
        mcmcdiag.table(saved, columns="q97.5")
    for function, options in (
        (mcmcdiag.check, {"min_ess": 10}),
        (mcmcdiag.check, {"parameters": "mu"}),
        (mcmcdiag.check, {"var_names": "mu"}),
        (mcmcdiag.table, {"coords": {"chain": [0, 1]}}),
        (mcmcdiag.table, {"convention": "arviz"}),
    ):
        with pytest.raises(ValueError, match="Pass the posterior"):
            function(saved, **options)


@pytest.mark.parametrize("function", [mcmcdiag.check, mcmcdiag.table])
def test_stale_diagnostics_are_refused(function, fit, posterior):
    path = mcmcdiag.save(fit)
    rewrite(fit, posterior + posterior.chain)
    with pytest.raises(mcmcdiag.StaleDiagnosticsError):
        function(path)


@pytest.mark.usefixtures("either_reader")
@pytest.mark.parametrize("release", STEMS)
def test_an_earlier_releases_file_loads_whole(release, old):
    written = xr.load_datatree(path := old(release))
    assert written["diagnostics"].attrs["mcmcdiag_version"] == release
    for given in (path, path.with_name(f"{STEMS[release]}.nc")):
        saved = mcmcdiag.load(given)
        for name in ("diagnostics", "diagnostics_reasons"):
            xr.testing.assert_identical(saved[name].to_dataset(), written[name].to_dataset())


@either_form
@pytest.mark.parametrize("release", STEMS)
def test_an_earlier_releases_table_holds_what_it_saved(release, given, old):
    written = xr.load_dataset(path := old(release), group="diagnostics").x.to_pandas()
    table = mcmcdiag.table(given(path), var_names="x")
    assert table.index.tolist() == [f"x[{label}]" for label in written.index]
    np.testing.assert_array_equal(table[written.columns], written)


@pytest.mark.parametrize("release", STEMS)
def test_an_earlier_releases_file_goes_stale(release, old):
    path = old(release)
    with h5py.File(path.with_name(f"{STEMS[release]}.nc"), "r+") as file:
        file.get("posterior", file)["x"][1, 1, 0] += 1
    for function in (mcmcdiag.load, mcmcdiag.check, mcmcdiag.table):
        with pytest.raises(mcmcdiag.StaleDiagnosticsError):
            function(path)


@either_form
def test_a_report_from_0_2_0_opens(given, old):
    saved = given(path := old("0.2.0"))
    then = json.loads(xr.load_dataset(path, group="diagnostics").attrs["report"])
    assert "outline" not in then
    report = mcmcdiag.check(saved)
    assert (report.verdict, str(report)) == ("fail", then["text"])
    assert "x[apart]" in report._repr_html_()
    now = json.loads(json.dumps(report.to_dict(), allow_nan=False))
    assert (now["findings"], now["worst_rhat"]) == (then["findings"], then["worst_rhat"])
    assert report.variables.worst_cell["x"] == "x[apart]"
    assert f"We ran {then['n_chains']} chains" in report.methods()
    assert "did NOT meet" in report.methods()
    assert mcmcdiag.table(saved, columns="verdict").verdict["x[apart]"] != "ok"
    with pytest.raises(ValueError, match="needs the draws"):
        report.plot()


@either_form
def test_a_file_from_0_1_0_says_that_it_has_no_report(given, old):
    saved = given(old("0.1.0"))
    with pytest.raises(ValueError, match=r"no verdict, as release 0\.1\.0"):
        mcmcdiag.check(saved)
    with pytest.raises(ValueError, match=r"no verdict, as release 0\.1\.0"):
        mcmcdiag.table(saved, columns="verdict")
