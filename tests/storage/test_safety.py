"""Nothing that users have is ever lost."""

import errno
import itertools
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
import xarray as xr
import zarr

import mcmcdiag
from mcmcdiag.api import save as saving
from mcmcdiag.storage import writers
from tests.helpers import python, tree
from tests.simulate import normal
from tests.storage.helpers import (
    assert_describes,
    either_engine,
    either_way,
    open_files,
    posix,
    stan_files,
    write,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")


def contents(folder):
    """Every file but those in the hidden folder that a killed save leaves."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if ".mcmcdiag-" not in str(path)}


FOREIGN = {
    "the posterior": lambda fit: fit,
    "a posterior with embedded diagnostics": lambda fit: mcmcdiag.save(fit, embed=True),
    "a link to it": lambda fit: (
        fit.with_name("link.nc").symlink_to(fit) or fit.with_name("link.nc")
    ),
    "text": lambda fit: shutil.copy(__file__, fit.with_name("notes.nc")),
    "empty": lambda fit: fit.with_name("empty.nc").touch() or fit.with_name("empty.nc"),
    "a folder": lambda fit: fit.parent,
    "ours, with a group added": lambda fit: (
        xr.Dataset({"y": 1}).to_netcdf(path := mcmcdiag.save(fit), mode="a", group="mine") or path
    ),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_a_foreign_file_is_never_overwritten(kind, fit):
    target = FOREIGN[kind](fit)
    before = contents(fit.parent)
    with pytest.raises(FileExistsError, match="left alone"):
        mcmcdiag.save(fit, target)
    assert contents(fit.parent) == before


@pytest.mark.parametrize("as_group", [False, True])
def test_a_users_own_diagnostics_are_never_replaced(as_group, posterior, tmp_path):
    mine = xr.Dataset({"diagnostics": 1.0})
    data = tree(posterior=posterior, diagnostics=mine) if as_group else posterior.merge(mine)
    data.to_netcdf(fit := tmp_path / "fit.nc")
    with pytest.raises(FileExistsError, match="'diagnostics'"):
        mcmcdiag.save(fit, embed=True)


def test_netcdf3_cannot_hold_groups(posterior, tmp_path):
    posterior.to_netcdf(tmp_path / "fit.nc", engine="scipy")
    with pytest.raises(ValueError, match="netCDF-3"):
        mcmcdiag.save(tmp_path / "fit.nc", embed=True)


@posix
def test_a_private_posterior_gets_private_diagnostics(fit):
    fit.chmod(0o600)
    assert mcmcdiag.save(fit).stat().st_mode & 0o777 == 0o600


def test_a_posterior_replaced_during_the_save_is_kept(fit, posterior, monkeypatch):
    tree(posterior=posterior * 2).to_netcdf(newer := fit.with_name("newer.nc"))
    expected, portable = newer.read_bytes(), saving.portable

    def replace_meanwhile(dataset):
        if newer.exists():
            newer.replace(fit)
        return portable(dataset)

    monkeypatch.setattr(saving, "portable", replace_meanwhile)
    with pytest.raises(OSError, match="changed during the save"):
        mcmcdiag.save(fit, embed=True)
    assert fit.read_bytes() == expected


@pytest.mark.parametrize("embed", [False, True])
def test_saving_while_another_process_has_both_open(fit, embed):
    path = mcmcdiag.save(fit, embed=embed)
    code = (
        "import sys, xarray; trees = [xarray.open_datatree(p) for p in sys.argv[1:]];"
        "print(flush=True); input(); print(trees[0].posterior.mu.values.size)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", code, fit, path], **pipes) as other:
        other.stdout.readline()
        mcmcdiag.save(fit, embed=embed, convention="arviz")
        assert other.communicate("\n", timeout=60)[0] == "4000\n"
    assert mcmcdiag.load(fit)["diagnostics"].attrs["convention"] == "arviz"


# Past the limit on a file's size, the kernel fails the write or, by default, kills the process.
LIMITED_SAVE = """
import resource, signal, sys
from mcmcdiag.cli import main
limit, is_killed, *arguments = sys.argv[1:]
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if is_killed == "True" else signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (int(limit), int(limit)))
main(["save", "--convention", "arviz", *arguments])
"""


@posix
@pytest.mark.parametrize("is_killed", [True, False], ids=["killed", "disk full"])
@pytest.mark.parametrize("where", ["beside", "in the copy", "in the groups", "in Zarr"])
def test_a_save_that_dies_mid_write_changes_nothing(where, is_killed, fit, posterior):
    limit = {"in the groups": fit.stat().st_size + 5000, "in Zarr": 300}.get(where, 5000)
    if where == "in Zarr":
        tree(posterior=posterior).to_zarr(fit := fit.with_name("store.zarr"))
    mcmcdiag.save(fit, embed=where in ("in the copy", "in Zarr"))
    before = contents(fit.parent)
    embed = [] if where == "beside" else ["--embed"]
    finished = python(LIMITED_SAVE, limit, is_killed, fit, *embed)
    if is_killed:
        assert finished.returncode == -signal.SIGXFSZ
        assert list(fit.parent.glob(".mcmcdiag-*"))
    else:
        assert finished.returncode == 2
        assert finished.stderr.splitlines()[-1].endswith("Nothing was changed.")
        assert "Traceback" not in finished.stderr
        assert not list(fit.parent.glob(".mcmcdiag-*"))
    assert contents(fit.parent) == before
    assert mcmcdiag.load(fit)["diagnostics"].attrs["convention"] == "paper"


TERMINATED_SAVE = """
import os, signal, sys, mcmcdiag, mcmcdiag.cli
os.fsync = lambda handle: signal.raise_signal(signal.SIGTERM)
{}
"""


@posix
@pytest.mark.parametrize(
    "call", ["mcmcdiag.save(sys.argv[1])", "mcmcdiag.cli.main(['save', '--embed', sys.argv[1]])"]
)
def test_sigterm_during_a_save_leaves_nothing(call, fit):
    before = fit.read_bytes()
    assert python(TERMINATED_SAVE.format(call), fit).returncode == 128 + signal.SIGTERM
    assert list(fit.parent.iterdir()) == [fit]
    assert fit.read_bytes() == before


@pytest.mark.parametrize("handler", [signal.SIG_DFL, print])
def test_a_save_leaves_sigterm_as_it_found_it(handler, fit):
    original = signal.signal(signal.SIGTERM, handler)
    try:
        mcmcdiag.save(fit)
        assert signal.getsignal(signal.SIGTERM) == handler
    finally:
        signal.signal(signal.SIGTERM, original)


@pytest.mark.filterwarnings("ignore::mcmcdiag.NotEstimableWarning")
@pytest.mark.parametrize(("n_variables", "n_cells"), [(60, 2), (1, 20_000)])
def test_the_room_found_for_a_save_is_enough(n_variables, n_cells, tmp_path):
    draws, labels = normal(2, 8, n_cells), [f"é{i}" for i in range(n_cells)]
    data = xr.Dataset(
        {f"x{i}": (("chain", "draw", f"k{i}"), draws) for i in range(n_variables)},
        {f"k{i}": labels for i in range(n_variables)},
    )
    saved = mcmcdiag.load(path := mcmcdiag.save(data, tmp_path / "out.nc"))
    groups = {name: group.to_dataset() for name, group in saved.children.items()}
    assert path.stat().st_size < len(writers._room_for(groups))


def test_half_a_save_in_zarr_is_not_taken_for_a_whole_one(posterior, tmp_path):
    tree(posterior=posterior).to_zarr(store := tmp_path / "fit.zarr")
    mcmcdiag.save(store, embed=True)
    shutil.rmtree(store / "diagnostics")
    with pytest.raises(FileNotFoundError, match="No diagnostics"):
        mcmcdiag.load(store)
    assert "mu" in mcmcdiag.load(mcmcdiag.save(store, embed=True))["diagnostics"]


@pytest.mark.parametrize("consolidated", [False, True])
def test_a_kill_between_zarrs_renames_leaves_the_old_or_the_new(
    consolidated, posterior, tmp_path, monkeypatch
):
    (folder := tmp_path / "live").mkdir()
    tree(posterior=posterior).to_zarr(store := folder / "fit.zarr", consolidated=consolidated)
    mcmcdiag.save(store, embed=True, convention="arviz")
    rename, moments = Path.rename, []

    def copy_what_a_kill_would_leave(origin, target):
        rename(origin, target)
        moments.append(shutil.copytree(folder, tmp_path / str(len(moments))) / store.name)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", copy_what_a_kill_would_leave)
        mcmcdiag.save(store, embed=True)
    assert len(moments) >= 4
    for left in moments:
        saved = mcmcdiag.load(left)
        with mcmcdiag.set_options(convention=saved["diagnostics"].attrs["convention"]):
            assert_describes(saved, posterior)
        assert_describes(mcmcdiag.load(mcmcdiag.save(left, embed=True)), posterior)
        assert not list(left.parent.glob("*.pending"))


@pytest.mark.parametrize("failing", range(6))
def test_a_failed_rename_in_zarr_is_undone(failing, posterior, tmp_path, monkeypatch):
    store = mcmcdiag.save(write(tmp_path / "fit.zarr", posterior), embed=True, convention="arviz")
    before, rename, count = contents(tmp_path), Path.rename, itertools.count()
    monkeypatch.setattr(
        Path, "rename", lambda *paths: (refuse if next(count) == failing else rename)(*paths)
    )
    with pytest.raises(OSError, match="Nothing was changed"):
        mcmcdiag.save(store, embed=True)
    assert contents(tmp_path) == before
    assert list(tmp_path.iterdir()) == [store]


def refuse(*arguments, **keywords):
    raise PermissionError(errno.EPERM, "Operation not permitted")


ADDITIONS = {
    "variable": lambda group: group.create_dataset("mine", data=1.0),
    "subgroup": lambda group: group.create_group("mine"),
    "attribute": lambda group: group.attrs.create("mine", "a note"),
}


@either_way
@pytest.mark.parametrize("group", ["diagnostics", "diagnostics_reasons"])
@pytest.mark.parametrize("kind", ADDITIONS)
def test_a_users_addition_makes_a_save_refuse(kind, group, embed, fit):
    with h5py.File(mcmcdiag.save(fit, embed=embed), "r+") as file:
        ADDITIONS[kind](file[group])
    before = contents(fit.parent)
    with pytest.raises(FileExistsError, match=r"mine.*left alone"):
        mcmcdiag.save(fit, embed=embed)
    assert contents(fit.parent) == before
    assert "mu" in mcmcdiag.load(fit)["diagnostics"]


@either_engine
def test_an_addition_made_with_xarray_from_our_own_values(engine, fit):
    path = mcmcdiag.save(fit)
    mine = mcmcdiag.load(path)["diagnostics"].to_dataset()[["theta"]].rename(theta="mine")
    mine.to_netcdf(path, mode="a", group="diagnostics", engine=engine)
    with pytest.raises(FileExistsError, match="mine"):
        mcmcdiag.save(fit)


def test_a_users_addition_in_zarr(posterior, tmp_path):
    store = mcmcdiag.save(write(tmp_path / "fit.zarr", posterior), embed=True)
    zarr.open_group(store)["diagnostics"].create_group("mine")
    with pytest.raises(FileExistsError, match="mine"):
        mcmcdiag.save(store, embed=True)


@either_engine
def test_embedding_under_a_writer_in_this_process_is_refused(engine, fit):
    stores = {"netcdf4": xr.backends.NetCDF4DataStore, "h5netcdf": xr.backends.H5NetCDFStore}
    with stores[engine].open(str(fit), mode="a"), pytest.raises(BlockingIOError, match="writing"):
        mcmcdiag.save(fit, embed=True)


WRITER = """
import sys, h5py
with h5py.File(sys.argv[1], "r+") as file:
    print(flush=True)
    input()
    file["posterior/mu"][0, -1] = 7
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lists every open file")
@pytest.mark.parametrize("locking", ["TRUE", "FALSE"])
def test_a_writer_in_another_process_loses_nothing(locking, fit):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    env = os.environ | {"HDF5_USE_FILE_LOCKING": locking}
    with subprocess.Popen([sys.executable, "-c", WRITER, fit], env=env, **pipes) as writer:
        writer.stdout.readline()
        with pytest.raises(BlockingIOError, match="writing"):
            mcmcdiag.save(fit, embed=True)
        writer.communicate("\n", timeout=60)
    assert xr.load_dataset(fit, group="posterior").mu[0, -1] == 7


def test_netcdf4_classic_cannot_hold_groups(posterior, tmp_path):
    posterior.to_netcdf(fit := tmp_path / "fit.nc", format="NETCDF4_CLASSIC")
    with pytest.raises(ValueError, match="NETCDF4_CLASSIC has no groups"):
        mcmcdiag.save(fit, embed=True)
    assert "mu" in mcmcdiag.load(mcmcdiag.save(fit))["diagnostics"]


@either_way
@pytest.mark.parametrize("call", ["chown", "chmod", "utime"])
def test_a_file_system_that_refuses_metadata(call, embed, fit, posterior, monkeypatch):
    monkeypatch.setattr(os, call, refuse, raising=False)
    for convention in ("arviz", "paper"):
        mcmcdiag.save(fit, embed=embed, convention=convention)
    assert_describes(mcmcdiag.load(fit), posterior)


@posix
@either_way
def test_windows_replaces_no_file_that_is_open(embed, fit, posterior, monkeypatch):
    replace = Path.replace

    def unless_open(*paths):
        return (refuse if set(map(str, paths)) & set(open_files(fit.parent)) else replace)(*paths)

    monkeypatch.setattr(Path, "replace", unless_open)
    for data in (fit, fit, mcmcdiag.trim(fit), mcmcdiag.read(fit), posterior):
        mcmcdiag.save(data, fit if embed else fit.with_name("out.nc"), embed=embed)


@posix
@either_way
def test_on_windows_no_private_folder_hands_down_its_access_list(embed, fit, monkeypatch):
    class Windows:
        name = "nt"

        def __getattr__(self, name):
            return getattr(os, name)

    mkdir, modes = os.mkdir, []
    monkeypatch.setattr(writers, "os", Windows())
    monkeypatch.setattr(os, "mkdir", lambda path, mode: modes.append(mode) or mkdir(path, mode))
    mcmcdiag.save(fit, embed=embed)
    assert modes == [0o777]  # Python gives a folder of mode 0o700 an access list of its own


def raised(function, *arguments, **keywords):
    with pytest.raises((OSError, ValueError, KeyError)) as error:
        function(*arguments, **keywords)
    return error


CALLS = {
    **{name: getattr(mcmcdiag, name) for name in ("check", "summary", "table", "trim", "read")},
    "save and load": lambda fit: mcmcdiag.load(mcmcdiag.save(fit)),
    "save a subset": lambda fit: mcmcdiag.save(fit, var_names="mu"),
    "embed and load": lambda fit: mcmcdiag.load(mcmcdiag.save(fit, embed=True)),
    "nothing saved": lambda fit: raised(mcmcdiag.load, fit),
    "no such group": lambda fit: raised(mcmcdiag.save, fit, group="none"),
    "no such variable": lambda fit: raised(mcmcdiag.check, fit, var_names="z"),
    "a refused save": lambda fit: raised(mcmcdiag.save, fit, fit),
}


@posix
@pytest.mark.parametrize("call", CALLS)
@pytest.mark.usefixtures("either_reader")
def test_no_call_leaves_a_file_open(call, fit):
    kept = CALLS[call](fit)  # as a notebook keeps a result or a traceback
    assert not open_files(fit.parent), kept


@posix
def test_stans_files_are_not_left_open(tmp_path):
    kept = mcmcdiag.load(mcmcdiag.save(stan_files(tmp_path)))
    assert not open_files(tmp_path), kept
