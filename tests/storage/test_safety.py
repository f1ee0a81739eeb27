"""Nothing that users have is ever lost."""

import os
import shutil
import signal
import subprocess
import sys

import pytest
import xarray as xr

import mcmcdiag
from mcmcdiag.api import save as saving
from tests.helpers import python, tree

pytestmark = pytest.mark.filterwarnings("ignore:.*(Zarr|zarr)")
posix = pytest.mark.skipif(os.name != "posix", reason="uses signals and resource limits")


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


def test_half_a_save_in_zarr_is_not_taken_for_a_whole_one(posterior, tmp_path):
    tree(posterior=posterior).to_zarr(store := tmp_path / "fit.zarr")
    mcmcdiag.save(store, embed=True)
    shutil.rmtree(store / "diagnostics")
    with pytest.raises(FileNotFoundError, match="No diagnostics"):
        mcmcdiag.load(store)
    assert "mu" in mcmcdiag.load(mcmcdiag.save(store, embed=True))["diagnostics"]
