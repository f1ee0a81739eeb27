"""Files and stores that are unfinished, unusually encoded, oddly named or in use."""

import shutil
import subprocess
import sys

import h5netcdf
import hdf5plugin
import numpy as np
import pytest
import xarray as xr
import zarr

import mcmcdiag
from tests.helpers import python, tree
from tests.simulate import labelled, normal
from tests.storage.helpers import either_reader  # noqa: F401 (a fixture)

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")
DRAWS = normal(4, 1000) + 3


def write_netcdf(path, lengths):
    import netCDF4

    with netCDF4.Dataset(path, "w") as file:
        group = file.createGroup("posterior")
        group.createDimension("chain", 4)
        group.createDimension("draw", 1000)
        for name, (dtype, ends) in lengths.items():
            variable = group.createVariable(name, dtype, ("chain", "draw"))
            for chain, end in enumerate(ends):
                variable[chain, :end] = DRAWS[chain, :end].astype(dtype)


def write_zarr(zarr_format):
    def write(path, lengths):
        group = zarr.open_group(path, mode="w", zarr_format=zarr_format).create_group("posterior")
        dims = ["chain", "draw"]
        named = {"attributes": {"_ARRAY_DIMENSIONS": dims}}
        named = named if zarr_format == 2 else {"dimension_names": dims}
        for name, (dtype, ends) in lengths.items():
            layout = {"shape": (4, 1000), "chunks": (1, 100), "dtype": dtype, "fill_value": 0}
            array = group.create_array(name, **layout, **named)
            for chain, end in enumerate(ends):
                array[chain, :end] = DRAWS[chain, :end].astype(dtype)

    return write


WRITERS = {"netCDF": write_netcdf, "Zarr 2": write_zarr(2), "Zarr 3": write_zarr(3)}
ENDS = [700, 600, 1000, 700]
UNFINISHED = {
    "doubles": {"x": ("f8", ENDS)},
    "singles": {"x": ("f4", ENDS)},
    "integers": {"x": ("i8", ENDS)},
    "both": {"x": ("f8", ENDS), "n": ("i4", ENDS)},
    "in mid-write": {"ahead": ("f8", [800, 700, 1000, 700]), "x": ("f8", ENDS)},
}


@pytest.mark.parametrize("state", UNFINISHED)
@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.usefixtures("either_reader")
def test_unwritten_draws_are_an_interrupted_run(kind, state, tmp_path):
    WRITERS[kind](path := tmp_path / "fit", UNFINISHED[state])
    report = mcmcdiag.check(path)
    assert (report.verdict, report.findings[0].topic) == ("undetermined", "interrupted")
    assert report.findings[0].facts["finished"] == ENDS
    assert "overflow" not in str(report)
    written = DRAWS[:, :600].astype(UNFINISHED[state]["x"][0])
    np.testing.assert_array_equal(mcmcdiag.trim(path).posterior.x, written)


@pytest.mark.parametrize("kind", WRITERS)
def test_unwritten_draws_are_not_summarised(kind, tmp_path):
    WRITERS[kind](path := tmp_path / "fit", UNFINISHED["doubles"])
    with pytest.warns(mcmcdiag.NotEstimableWarning):
        assert mcmcdiag.summary(path).x.isnull().all()


@pytest.mark.parametrize(("rate", "n_last"), [(0, 0), (0.01, 100), (0.5, 0), (3, 2)])
def test_written_zeros_are_zeros(rate, n_last, tmp_path):
    counts = np.random.default_rng(0).poisson(rate, (4, 1000))
    counts[1, 1000 - n_last :] = 0
    write_zarr(2)(path := tmp_path / "fit", {"x": ("f8", [1000] * 4), "n": ("i8", [0] * 4)})
    zarr.open_array(path / "posterior" / "n")[:] = counts
    np.testing.assert_array_equal(mcmcdiag.read(path).posterior.n, counts)
    assert mcmcdiag.check(path).ok


def test_warm_up_left_in_a_killed_trace(tmp_path):
    draws, early = DRAWS.copy(), np.broadcast_to(np.arange(1000) < 300, (4, 1000))
    draws[early] += 50
    draws[3, 700:] = np.nan
    statistics = labelled(in_warmup=early, sampler_0__diverging=early)
    tree(posterior=labelled(x=draws), sample_stats=statistics).to_zarr(path := tmp_path / "fit")
    report = mcmcdiag.check(path)
    assert report.verdict == "undetermined"
    assert report.findings[0].facts["finished"] == [700, 700, 700, 400]
    np.testing.assert_array_equal((trimmed := mcmcdiag.trim(path)).posterior.x, DRAWS[:, 300:700])
    assert mcmcdiag.check(trimmed).ok
    mean = mcmcdiag.summary(path, coords={"chain": [0, 1, 2]}).x.sel(summary="mean")
    assert float(mean) == pytest.approx(DRAWS[:3, 300:].mean())


@pytest.mark.parametrize("small_bytes", [0, 2**26])
def test_zstd_in_a_fresh_process(small_bytes, tmp_path):
    with h5netcdf.File(path := tmp_path / "fit.nc", "w") as file:
        file.dimensions = {"chain": 4, "draw": 1000}
        file.create_variable("x", ("chain", "draw"), data=DRAWS.round(1), **hdf5plugin.Zstd())
    code = f"import sys, mcmcdiag; mcmcdiag.readers.files.SMALL_BYTES = {small_bytes};"
    result = python(code + "print(mcmcdiag.read(sys.argv[1]).posterior.x.max().item())", path)
    assert result.stdout == f"{DRAWS.round(1).max()}\n", result.stderr


@pytest.mark.parametrize("zarr_format", [2, 3])
@pytest.mark.parametrize(("root", "base"), [("fit.zarr", "."), (".", "fit.zarr")])
def test_a_zipped_store(root, base, zarr_format, posterior, tmp_path):
    tree(posterior=posterior).to_zarr(tmp_path / "fit.zarr", zarr_format=zarr_format)
    path = shutil.make_archive(str(tmp_path / "fit"), "zip", tmp_path / root, base)
    xr.testing.assert_identical(mcmcdiag.summary(path), mcmcdiag.summary(posterior))


@pytest.mark.parametrize("name", ["run#2", "run;2", "run%32", "run[2]"])
def test_a_store_is_not_taken_for_its_neighbour(name, posterior, tmp_path):
    tree(posterior=posterior + posterior.chain).to_zarr(tmp_path / "run")
    (tmp_path / "run").rename(tmp_path / name)
    tree(posterior=posterior).to_zarr(tmp_path / "run")
    assert mcmcdiag.check(tmp_path / name).verdict == "fail"


@pytest.mark.skipif(sys.platform == "win32", reason="HDF5 locks files differently there")
@pytest.mark.usefixtures("either_reader")
def test_a_file_locked_by_its_writer(fit, monkeypatch):
    monkeypatch.delenv("HDF5_USE_FILE_LOCKING", raising=False)
    code = "import sys, h5py; f = h5py.File(sys.argv[1], 'a'); print(flush=True); sys.stdin.read()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, fit], **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(OSError, match="locked by a program that is writing it"):
            mcmcdiag.check(fit)
    assert mcmcdiag.check(fit).ok


@pytest.mark.parametrize("scheme", ["https", "s3"])
def test_a_url(scheme):
    with pytest.raises(ValueError, match="is a URL"):
        mcmcdiag.check(f"{scheme}://example.invalid/fit.nc")
