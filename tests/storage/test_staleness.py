"""A path means the file as it is now, and saved numbers never outlive their draws."""

import os
import shutil

import h5py
import numpy as np
import pytest
import xarray as xr
import zarr

import mcmcdiag
from tests.helpers import ROOT
from tests.simulate import SCHOOLS
from tests.storage.helpers import (
    assert_describes,
    assert_stale,
    either_engine,
    either_format,
    either_way,
    posix,
    rewrite,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")

HOLDERS = {
    "trim": mcmcdiag.trim,
    "read": mcmcdiag.read,
    "a lazy result": lambda fit: mcmcdiag.rhat(fit, compute=False),
    "netcdf4": lambda fit: xr.open_datatree(fit, engine="netcdf4"),
    "h5netcdf": lambda fit: xr.open_datatree(fit, engine="h5netcdf"),
}


@posix
@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.usefixtures("either_reader")
def test_a_replaced_file_gives_its_new_contents(holder, fit, posterior):
    path, held = mcmcdiag.save(fit), HOLDERS[holder](fit)
    assert mcmcdiag.check(fit).verdict == "pass"
    rewrite(fit, broken := posterior + 0.5 * posterior.chain)
    assert mcmcdiag.check(fit).verdict == "fail"
    xr.testing.assert_identical(mcmcdiag.rhat(fit), mcmcdiag.rhat(broken))
    assert_stale(fit, path)
    held.close()


def with_draw(data, value):
    data = data.copy(deep=True)
    data.theta[2, 137, 1] = value
    return data


CHANGES = {
    "the last bit of a draw": lambda d: with_draw(d, np.nextafter(d.theta[2, 137, 1].item(), 9)),
    "a NaN": lambda d: with_draw(d, np.nan),
    "two draws swapped": lambda d: d.isel(draw=[0, 2, 1, *range(3, 1000)]).assign_coords(
        draw=d.draw
    ),
    "two cells swapped": lambda d: d.roll(school=1),
    "a label": lambda d: d.assign_coords(school=["new", *SCHOOLS[1:]]),
    "the chains' labels": lambda d: d.assign_coords(chain=d.chain + 1),
    "the draws' labels": lambda d: d.assign_coords(draw=d.draw + 1),
    "a dim's name": lambda d: d.rename(school="site"),
    "another variable": lambda d: d.assign(nu=d.mu),
}


@pytest.mark.parametrize("change", CHANGES)
def test_any_draw_or_label_counts(change, posterior, tmp_path):
    fit = write(tmp_path / "fit.nc", posterior)
    paths = [fit, mcmcdiag.save(fit), mcmcdiag.save(fit, var_names="mu")]
    rewrite(fit, CHANGES[change](posterior))
    assert_stale(*paths)


@pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
@pytest.mark.parametrize("trimmed", [False, True])
def test_a_padded_run_that_grows(trimmed, posterior, tmp_path):
    fit = write(tmp_path / "fit.nc", posterior.where(posterior.draw < 600))
    path = mcmcdiag.save(mcmcdiag.trim(fit) if trimmed else fit)
    mcmcdiag.load(path)
    rewrite(fit, posterior.where(posterior.draw < 990))
    assert_stale(path)


def test_a_new_divergence_makes_the_verdict_stale(fit):
    path = mcmcdiag.save(fit)
    with h5py.File(fit, "r+") as file:
        file["sample_stats/diverging"][1, 77] = 1
    assert_stale(fit, path)


@pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
@pytest.mark.usefixtures("tiny_limits")
@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "?"])
def test_the_fingerprint_ignores_chunks_order_and_storage(dtype, posterior, tmp_path):
    data = (with_draw(posterior, np.nan) if "f" in dtype else posterior.round()).astype(dtype)
    forms = [data, data.chunk(draw=300), data.chunk(chain=1, school=3), data.astype("f8")]
    forms += [data[["theta", "mu"]].transpose("school", "draw", "chain")]
    forms += [write(tmp_path / "a.nc", data), write(tmp_path / "b.zarr", data.chunk(draw=250))]
    saved = [mcmcdiag.load(mcmcdiag.save(form, tmp_path / "out.nc")) for form in forms]
    assert len({one["diagnostics"].attrs["full_fingerprint"] for one in saved}) == 1


@posix
@either_engine
@pytest.mark.parametrize("open_it", [xr.open_dataset, xr.load_dataset])
def test_a_slice_of_an_old_run_is_not_the_new_files(open_it, engine, fit, posterior):
    with open_it(fit, group="posterior", engine=engine) as opened:
        old = opened.isel(draw=slice(100, None))
        rewrite(fit, posterior * 2)
        with pytest.raises(ValueError, match="not those now in"):
            mcmcdiag.save(old)
        attrs = mcmcdiag.load(mcmcdiag.save(old, fit.with_name("out.nc")))["diagnostics"].attrs
    assert attrs["scope"] == "other"
    assert not {"source_full_fingerprint", "source_fingerprint", "source_state"} & attrs.keys()


@pytest.mark.parametrize("written_first", [False, True])
def test_saved_from_memory_beside_a_namesake(written_first, posterior, tmp_path):
    fit = tmp_path / "c.nc"
    if written_first:
        write(fit, posterior)
    path = mcmcdiag.save(posterior, tmp_path / "c.diagnostics.nc")
    rewrite(fit, posterior)
    for given in (fit, path):
        assert_describes(mcmcdiag.load(given), posterior)
    rewrite(fit, with_draw(posterior, 0))
    assert_stale(fit, path)


@either_way
@either_format
@pytest.mark.parametrize("how", ["copied", "touched"])
def test_a_copied_or_touched_posterior_is_not_stale(how, name, embed, posterior, tmp_path):
    (folder := tmp_path / "first").mkdir()
    mcmcdiag.save(write(folder / name, posterior), embed=embed)
    if how == "copied":
        folder = shutil.copytree(folder, tmp_path / "second")
    else:
        for file in folder.rglob("*"):
            os.utime(file, ns=(10**18 + 1,) * 2)
    assert_describes(mcmcdiag.load(folder / name), posterior)


@either_way
@either_format
def test_a_posterior_edited_in_place_is_stale(name, embed, posterior, tmp_path):
    path = mcmcdiag.save(fit := write(tmp_path / name, posterior), embed=embed)
    if fit.is_dir():
        zarr.open_group(fit)["posterior/theta"][2, 137, 1] = 0
    else:
        with h5py.File(fit, "r+") as file:
            file["posterior/theta"][2, 137, 1] = 0
    assert_stale(fit, path)


@pytest.mark.usefixtures("either_reader")
def test_format_1_sees_a_change_to_any_draw(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "data", tmp_path / "data")
    with h5py.File(folder / "format1.nc", "r+") as file:
        x = file.get("posterior", file)["x"]
        x[1, 1, 0] += 1
    assert_stale(folder / "format1.nc", folder / "format1.diagnostics.nc")


@pytest.mark.usefixtures("either_reader")
def test_a_new_divergence_makes_a_report_from_0_2_0_stale(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "data", tmp_path / "data")
    fit, path = folder / "format1_0.2.0.nc", folder / "format1_0.2.0.diagnostics.nc"
    assert mcmcdiag.load(fit)["diagnostics"].attrs["verdict"] == "fail"
    with h5py.File(fit, "r+") as file:
        file["sample_stats/diverging"][1, 50] = 1
    assert_stale(fit, path)


@pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
@pytest.mark.parametrize("name", ["format1", "format1_0.2.0"])
def test_a_new_save_replaces_an_old_releases(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "data", tmp_path / "data")
    fit = folder / f"{name}.nc"
    assert mcmcdiag.save(fit).name == f"{name}.diagnostics.nc"
    assert_describes(mcmcdiag.load(fit), fit)


@pytest.mark.parametrize("has_labels", [False, True])
def test_fewer_draws_of_fewer_cells_are_a_subset(has_labels, posterior, tmp_path):
    data = posterior if has_labels else posterior.drop_vars(["chain", "draw"])
    fit = write(tmp_path / "fit.nc", data)
    part = mcmcdiag.trim(fit, burn_in=100).isel(chain=[0, 2], school=[2, 1])
    assert mcmcdiag.save(part).name == "fit.subset.diagnostics.nc"
