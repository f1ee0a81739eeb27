import pytest
import xarray as xr
from hypothesis import settings

import mcmcdiag
from tests.simulate import schools

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def compiled():
    """So that no test sees the notice about compiling."""
    mcmcdiag.rhat(schools())


@pytest.fixture
def posterior():
    return schools()


@pytest.fixture
def fit(tmp_path, posterior):
    """A grouped netCDF file, as ArviZ writes it."""
    statistics = xr.Dataset({"diverging": posterior.mu > 99, "energy": posterior.mu})
    path = tmp_path / "fit.nc"
    xr.DataTree.from_dict({"posterior": posterior, "sample_stats": statistics}).to_netcdf(path)
    return path


@pytest.fixture
def tiny_limits(monkeypatch):
    """Treat a few megabytes as too large for memory."""
    from mcmcdiag.labelled import slabs

    monkeypatch.setattr(slabs, "SLAB_BYTES", 70_000)
