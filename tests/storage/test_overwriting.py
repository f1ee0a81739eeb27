"""Whatever we return can be written over the file that it came from."""

import gc
import tempfile

import pytest
import xarray as xr

import mcmcdiag
from mcmcdiag.run import run
from tests.helpers import tree
from tests.simulate import labelled, normal
from tests.storage.helpers import either_format, write

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")

WRITERS = {
    "netcdf4": ("fit.nc", lambda data, path: data.to_netcdf(path, engine="netcdf4")),
    "h5netcdf": ("fit.nc", lambda data, path: data.to_netcdf(path, engine="h5netcdf")),
    "Zarr": ("fit.zarr", lambda data, path: data.to_zarr(path, mode="w", consolidated=False)),
}
RESULTS = {
    "read": mcmcdiag.read,
    "trim": lambda data: mcmcdiag.trim(data, burn_in=100),
    "lazy R-hat": lambda data: mcmcdiag.rhat(data, compute=False),
    "lazy ranks": lambda data: mcmcdiag.rank_normalize(data, compute=False),
}


@pytest.fixture(params=["small", "large"])
def either_size(request, monkeypatch):
    if request.param == "large":
        request.getfixturevalue("tiny_limits")
        monkeypatch.setattr(run, "SMALL_BYTES", 0)
        monkeypatch.setattr("mcmcdiag.readers.files.SMALL_BYTES", 0)
        monkeypatch.setattr("mcmcdiag.run.spool._VALUES_PER_PIECE", 3000)


@pytest.fixture
def data(posterior):
    draws = posterior.assign_coords(area=("school", [1.0, 2, 3, 4]))
    statistics = xr.Dataset({"diverging": draws.mu > 2})
    return tree(posterior=draws, sample_stats=statistics, observed_data=labelled(y=normal(2, 3)))


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("result", RESULTS)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_result_from_a_path(writer, result, data, tmp_path):
    name, save = WRITERS[writer]
    save(data, path := tmp_path / name)
    save(RESULTS[result](path), path)
    expected = RESULTS[result](data)
    load = xr.load_datatree if isinstance(expected, xr.DataTree) else xr.load_dataset
    xr.testing.assert_equal(load(path), expected)


@pytest.mark.usefixtures("either_size")
@pytest.mark.parametrize("chunks", [None, {}])
@pytest.mark.parametrize("writer", WRITERS)
def test_trimming_what_xarray_opened(writer, chunks, data, tmp_path):
    name, save = WRITERS[writer]
    save(data, path := tmp_path / name)
    with xr.open_datatree(path, chunks=chunks) as opened:
        trimmed = mcmcdiag.trim(opened, burn_in=100)
    save(trimmed, path)
    xr.testing.assert_equal(xr.load_datatree(path), mcmcdiag.trim(data, burn_in=100))


@either_format
def test_a_file_over_64_mb(name, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    draws = labelled(x=normal(4, 1000, 2700)).assign_coords(chain=range(4))
    path = write(tmp_path / name, draws)
    trimmed = mcmcdiag.trim(path, burn_in=100)
    assert list(temporary.iterdir())
    trimmed.to_zarr(path, mode="w") if path.is_dir() else trimmed.to_netcdf(path)
    xr.testing.assert_equal(
        xr.load_dataset(path, group="posterior"), draws.isel(draw=slice(100, None))
    )
    del trimmed
    gc.collect()
    assert not list(temporary.iterdir())
