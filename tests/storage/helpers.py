"""What the tests of saving share."""

import os

import psutil
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import tree
from tests.simulate import normal

either_way = pytest.mark.parametrize("embed", [False, True], ids=["beside", "embedded"])
either_format = pytest.mark.parametrize("name", ["run.nc", "run.zarr"])
either_engine = pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf"])
posix = pytest.mark.skipif(os.name != "posix", reason="uses signals, limits or open files' names")


@pytest.fixture(params=["from memory", "from a stream"])
def either_reader(request, monkeypatch):
    """As small netCDF files are read, and as large ones are."""
    if request.param == "from a stream":
        monkeypatch.setattr("mcmcdiag.readers.files.SMALL_BYTES", 0)


def assert_describes(saved, posterior):
    for group, output in (("diagnostics", "values"), ("diagnostics_reasons", "reasons")):
        expected = mcmcdiag.summary(posterior, output=output)
        xr.testing.assert_identical(saved[group].to_dataset().drop_attrs(deep=False), expected)


def assert_stale(*paths):
    for path in paths:
        with pytest.raises(mcmcdiag.StaleDiagnosticsError, match="Save again"):
            mcmcdiag.load(path)


def write(path, posterior, **groups):
    data = tree(posterior=posterior, **groups)
    data.to_zarr(path, consolidated=False) if path.suffix == ".zarr" else data.to_netcdf(path)
    return path


def rewrite(path, posterior, **groups):
    write(path.with_name("new.nc"), posterior, **groups).replace(path)


def open_files(folder):
    return [file.path for file in psutil.Process().open_files() if str(folder) in file.path]


def stan_files(folder, stem="model", seed=0):
    paths = [folder / f"{stem}_{chain}.csv" for chain in range(1, 5)]
    for chain, (path, rows) in enumerate(zip(paths, normal(4, 500, 3, seed=seed), strict=True)):
        settings = {"stan_version_major": 2, "model": stem, "method": "sample"}
        settings |= {"num_samples": len(rows), "id": chain + 1}
        lines = [f"# {name} = {value}" for name, value in settings.items()]
        lines += ["lp__,divergent__,x.1,x.2", *(f"{lp},0,{a},{b}" for lp, a, b in rows)]
        path.write_text("\n".join([*lines, "# 1 seconds (Total)", ""]))
    return paths
