"""Files as users save them, small and large, whole and broken."""

import pickle
import re
import tracemalloc

import arviz as az
import h5netcdf
import numpy as np
import pytest
import xarray as xr
import zarr
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.run.lazy import BoxArray, is_unread
from tests.helpers import ROOT, python, tree
from tests.simulate import labelled, normal
from tests.storage.helpers import either_reader  # noqa: F401 (a fixture)

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")


def grouped(**keywords):
    return lambda data, path: tree(posterior=data).to_netcdf(path, **keywords)


def streamed(zarr_format):
    """As nutpie writes it."""

    def write(data, path):
        data = data.drop_vars(["chain", "draw"]).chunk(chain=1, draw=16)
        tree(posterior=data).to_zarr(path, zarr_format=zarr_format, consolidated=False)
        zarr.open_group(path).attrs["settings"] = {"draws": 1000}

    return write


WRITERS = {
    "h5netcdf": grouped(engine="h5netcdf"),
    "netcdf4": grouped(engine="netcdf4"),
    "compressed": grouped(encoding={"/posterior": {"theta": {"zlib": True}}}),
    "chunked by cell": grouped(encoding={"/posterior": {"theta": {"chunksizes": (4, 1000, 1)}}}),
    "flat": lambda data, path: data.to_netcdf(path),
    "netCDF-3": lambda data, path: data.to_netcdf(path, engine="scipy"),
    "netCDF-3, 64-bit data": lambda data, path: data.to_netcdf(
        path, engine="netcdf4", format="NETCDF3_64BIT_DATA"
    ),
    "Zarr 2": streamed(2),
    "Zarr 3": streamed(3),
    "consolidated Zarr": lambda data, path: tree(posterior=data).to_zarr(path),
}


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("kind", WRITERS)
def test_any_file_gives_the_same(kind, is_large, posterior, tmp_path, request, monkeypatch):
    if is_large:
        monkeypatch.setattr("mcmcdiag.readers.files.SMALL_BYTES", 0)
        request.getfixturevalue("tiny_limits")
    posterior.theta[0, :, 2] += 1
    path = tmp_path / "my fit é~1.out"
    WRITERS[kind](posterior, path)
    xr.testing.assert_identical(mcmcdiag.summary(path), mcmcdiag.summary(posterior))
    assert mcmcdiag.check(path).to_dict() == mcmcdiag.check(posterior).to_dict()
    xr.testing.assert_equal(mcmcdiag.rhat(mcmcdiag.trim(path)), mcmcdiag.rhat(posterior))
    mcmcdiag.save(path)
    xr.testing.assert_equal(
        mcmcdiag.load(path)["diagnostics"].to_dataset(), mcmcdiag.summary(posterior)
    )


def test_a_file_that_arviz_wrote(tmp_path):
    data = az.load_arviz_data("non_centered_eight")
    data.to_netcdf(path := str(tmp_path / "fit.nc"))
    assert mcmcdiag.check(path).to_dict() == mcmcdiag.check(data).to_dict()


def test_home_folder(fit, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(fit.parent))
    assert mcmcdiag.save("~/fit.nc") == fit.parent / "fit.diagnostics.nc"


def test_draws_measured_in_days_are_numbers(posterior, tmp_path):
    posterior.mu.attrs["units"] = "days"
    posterior.to_netcdf(tmp_path / "fit.nc")
    assert mcmcdiag.mcse(tmp_path / "fit.nc").mu.attrs["units"] == "days"


def test_units_that_only_look_like_dates(posterior, tmp_path):
    data = posterior.assign_coords(age=("school", [1, 2, 3, 4], {"units": "days since treatment"}))
    tree(posterior=data, constant_data=data.age.coords.to_dataset()).to_netcdf(tmp_path / "fit.nc")
    saved = mcmcdiag.load(mcmcdiag.save(tmp_path / "fit.nc"))
    assert saved["diagnostics"].age.values.tolist() == [1, 2, 3, 4]


def test_a_replaced_file_is_read_anew_while_the_old_one_is_open(fit, posterior):
    with xr.open_datatree(fit):
        tree(posterior=posterior.isel(draw=slice(900))).to_netcdf(fit.with_name("new.nc"))
        fit.with_name("new.nc").replace(fit)
        assert mcmcdiag.rhat(fit).mu.attrs["n_draws"] == 900


@pytest.mark.usefixtures("tiny_limits")
def test_streamed_chunks_are_read_once_and_only_as_asked(tmp_path, monkeypatch):
    data = labelled(x=normal(4, 160, 200), other=normal(4, 160, 200))
    path = tmp_path / "fit.zarr"
    fills = {"/posterior": {name: {"fill_value": np.nan} for name in data}}  # older xarray's is 0
    groups = tree(posterior=data.chunk(chain=1, draw=16), prior=data)
    groups.to_zarr(path, consolidated=False, encoding=fills)
    keys, get = [], zarr.storage.LocalStore.get
    monkeypatch.setattr(
        zarr.storage.LocalStore,
        "get",
        lambda store, key, *args, **keywords: (
            keys.append(key) or get(store, key, *args, **keywords)
        ),
    )
    xr.testing.assert_identical(mcmcdiag.rhat(path, var_names="x"), mcmcdiag.rhat(data[["x"]]))
    read = [key for key in keys if "/c/" in key]
    assert all(key.startswith("posterior/x/") for key in read)
    assert len(set(read)) == 40
    assert len(read) <= 42  # two look at one value, to learn that the variable is on disk


def truncated(path, fit):
    path.write_bytes(fit.read_bytes()[:-30_000])


def truncated_netcdf3(path, fit):
    xr.load_dataset(fit, group="posterior").to_netcdf(path, engine="scipy")
    truncated(path, path)


def enormous(path, fit):
    with h5netcdf.File(path, "w") as file:
        file.dimensions = {"chain": 4, "draw": 10**11}
        file.create_variable("draw", ("draw",), "i8", chunks=(1000,))
        file.create_variable("x", ("chain", "draw"), "f8", chunks=(1, 1000))


def corrupt_chunk(path, fit):
    WRITERS["compressed"](xr.load_dataset(fit, group="posterior"), path)
    content = bytearray(path.read_bytes())
    content[-60_000:-59_000] = bytes(1000)
    path.write_bytes(content)


BROKEN = {
    "missing": (lambda path, fit: None, "no such file"),
    "empty": (lambda path, fit: path.touch(), "empty"),
    "truncated": (truncated, "damaged, or not a netCDF file"),
    "truncated netCDF-3": (truncated_netcdf3, "damaged, or not a netCDF file"),
    "corrupt chunk": (corrupt_chunk, "read"),
    "text": (lambda path, fit: path.write_text("mu,tau\n1,2\n"), "with pandas"),
    "folder": (lambda path, fit: path.mkdir(), "not a Zarr store or a folder of Stan's"),
    "no posterior": (lambda path, fit: tree(prior=labelled(x=normal())).to_netcdf(path), "'prior'"),
    "enormous": (enormous, "over the limit"),
}


@pytest.mark.parametrize("command", ["summary", "check", "check --trim", "save", "save --embed"])
@pytest.mark.parametrize("kind", BROKEN)
def test_a_bad_file_gets_one_line(kind, command, fit):
    make, cause = BROKEN[kind]
    make(path := fit.with_name("bad.nc"), fit)
    before = sorted(fit.parent.iterdir())
    result = CliRunner().invoke(main, [*command.split(), str(path)], catch_exceptions=False)
    (line,) = result.stderr.splitlines()
    assert (result.exit_code, result.stdout) == (2, "")
    assert str(path) in line
    assert cause in line
    assert sorted(fit.parent.iterdir()) == before


@pytest.mark.parametrize("command", ["summary", "check"])
def test_commands_show_what_a_diagnostics_file_holds(command, fit):
    paths = fit, mcmcdiag.save(fit)
    fresh, saved = (CliRunner().invoke(main, [command, str(path)]) for path in paths)
    assert (saved.exit_code, saved.stdout) == (0, fresh.stdout)


@pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
@pytest.mark.parametrize("function", [mcmcdiag.check, mcmcdiag.summary, mcmcdiag.save])
def test_memory_hardly_grows_with_the_file(function, fit, monkeypatch):
    function(fit)  # imports and compiling are not counted
    monkeypatch.setattr("mcmcdiag.labelled.slabs.SLAB_BYTES", 2**22)
    sizes, peaks = [], []
    for n_cells in (6000, 12_000):
        tree(posterior=labelled(x=normal(4, 500, n_cells))).to_netcdf(fit)
        sizes.append(fit.stat().st_size)
        tracemalloc.start()
        try:
            with mcmcdiag.set_options(workers=1):
                function(fit)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
            fit.unlink()
    assert np.diff(peaks) < np.diff(sizes) / 10


@pytest.mark.parametrize("function", [mcmcdiag.rhat, mcmcdiag.trim, mcmcdiag.save, mcmcdiag.read])
def test_a_diagnostics_file_is_not_draws(function, fit):
    with pytest.raises(ValueError, match=r"holds saved diagnostics.*mcmcdiag\.load"):
        function(mcmcdiag.save(fit))


def test_fill_values_are_missing_draws(tmp_path):
    draws = normal().round(2)
    draws[0, 0] = np.nan
    labelled(x=draws).to_netcdf(tmp_path / "fit.nc", encoding={"x": {"_FillValue": -999.0}})
    assert mcmcdiag.check(tmp_path / "fit.nc").verdict == "undetermined"


def test_a_damaged_zarr_chunk_is_named(posterior, tmp_path):
    tree(posterior=posterior).to_zarr(path := tmp_path / "fit.zarr")
    next(file for file in (path / "posterior/mu/c").rglob("*") if file.is_file()).write_bytes(b"?")
    with pytest.raises(ValueError, match="posterior/mu: it is damaged"):
        mcmcdiag.check(path)


@pytest.mark.usefixtures("either_reader")
def test_a_file_that_arviz_0_23_wrote():
    path = ROOT / "tests" / "data" / "format_arviz_0.23.nc"
    expected = xr.load_datatree(path, engine="netcdf4")
    assert expected.posterior.attrs["arviz_version"].startswith("0.23")
    xr.testing.assert_identical(mcmcdiag.read(path), expected)
    assert mcmcdiag.check(path).to_dict() == mcmcdiag.check(expected).to_dict()


THREADS = """
import sys, mcmcdiag
from concurrent.futures import ThreadPoolExecutor
mcmcdiag.readers.files.SMALL_BYTES = int(sys.argv[2])
with ThreadPoolExecutor(4) as pool:
    results = pool.map(lambda _: mcmcdiag.rhat(sys.argv[1]).theta.to_series(), range(100))
    print(*{repr(result.to_dict()) for result in results})
"""


@pytest.mark.parametrize("small_bytes", [0, 2**26])
def test_four_threads_on_a_file_with_text_labels(small_bytes, posterior, tmp_path):
    WRITERS["netcdf4"](posterior, path := tmp_path / "fit.nc")
    finished = python(THREADS, path, small_bytes)
    expected = mcmcdiag.rhat(posterior).theta.to_series().to_dict()
    assert (finished.returncode, finished.stdout) == (0, f"{expected}\n"), finished.stderr


@pytest.mark.usefixtures("either_reader")
def test_draws_sent_to_another_process_open_their_file_again(fit, posterior):
    with Selection().open(fit) as opened:
        sent = pickle.dumps(opened.dataset)
    xr.testing.assert_equal(pickle.loads(sent), posterior)


@pytest.mark.usefixtures("either_reader")
def test_a_file_that_is_rewritten_while_it_is_read(fit, posterior):
    with Selection().open(fit) as opened:
        tree(posterior=posterior * 2).to_netcdf(fit)
        with pytest.raises(ValueError, match="changed since it was opened"):
            opened.dataset.load()


@pytest.mark.parametrize("is_opened", [False, True])
def test_the_order_in_which_zarr_lists_variables_changes_nothing(is_opened, tmp_path, monkeypatch):
    apart = normal(4, 200) + np.arange(4)[:, None]
    data = labelled(**dict.fromkeys("abcd", apart))
    tree(posterior=data).to_zarr(path := tmp_path / "fit.zarr", consolidated=False)
    listed = xr.backends.ZarrStore.array_keys
    monkeypatch.setattr(
        xr.backends.ZarrStore, "array_keys", lambda store: sorted(listed(store), reverse=True)
    )
    given = xr.open_datatree(path, engine="zarr", consolidated=False) if is_opened else path
    assert list(mcmcdiag.rhat(given)) == list(mcmcdiag.read(given).posterior) == list("abcd")
    assert mcmcdiag.check(given).to_dict() == mcmcdiag.check(data).to_dict()


@pytest.mark.filterwarnings("ignore:Duplicate dimension names")
@pytest.mark.parametrize("function", [mcmcdiag.check, mcmcdiag.rhat, mcmcdiag.trim])
def test_a_dim_used_twice_in_one_variable(function, tmp_path):
    data = xr.Dataset({"cov": (("chain", "draw", "k", "k"), normal(4, 100, 2, 2))})
    data.to_netcdf(path := tmp_path / "fit.nc")
    for given in (data, path):
        with pytest.raises(ValueError, match="'cov' uses a dim twice"):
            function(given)


def test_what_is_not_public_in_xarray_is_used_in_one_place():
    sources = {path.name: path.read_text("utf-8") for path in (ROOT / "src").rglob("*.py")}
    private = re.compile(r"xarray\.(core|backends\.\w+ import)")
    assert [name for name, text in sources.items() if private.search(text)] == ["lazy.py"]

    class Boxes(BoxArray):
        values = normal(4, 10)
        shape, dtype = values.shape, values.dtype

        def read(self, box):
            return self.values[*box].copy()

    variable = xr.Variable(("chain", "draw"), Boxes().lazily())
    assert is_unread(variable)
    for key in (np.s_[1, 2:9:3], np.s_[::-1, -1], np.s_[[3, 0], 5:5], np.s_[[3, 0], 4:]):
        np.testing.assert_array_equal(variable[key], Boxes.values[key])
