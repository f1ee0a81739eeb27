"""Put two groups on disk so that no failure, not even a kill, damages what was there.

HDF5 can crash the process when a write fails, so room is found on the disk before it writes.
"""

import contextlib
import itertools
import os
import re
import shutil
import signal
import stat
import sys
import threading
import uuid
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import xarray as xr

from mcmcdiag.readers.stores import Stamp, stamp
from mcmcdiag.run.lazy import NETCDF_LOCK
from mcmcdiag.run.source import ROOT, Groups
from mcmcdiag.storage import guards, layout


@contextlib.contextmanager
def exiting_on_sigterm() -> Iterator[None]:
    """Left alone, SIGTERM would end Python before any temporary folder is removed."""
    is_main = threading.current_thread() is threading.main_thread()
    with contextlib.ExitStack() as restore:
        if is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
            signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
            restore.callback(signal.signal, signal.SIGTERM, signal.SIG_DFL)
        yield


def write_file(groups: Groups, path: Path, *, as_private_as: Path | None, as_of: Stamp) -> None:
    """A diagnostics file of its own. A new one is readable by no more people than its source.

    `as_of` is the stamp that the path had when it was found safe to replace, if it was.
    """
    path = path.resolve()
    with _workspace(path) as folder:
        draft = folder / path.name
        with _created(draft, path if path.exists() else as_private_as) as file:
            file.write(_room_for(groups))
        tree = xr.DataTree.from_dict({ROOT: xr.Dataset(attrs=layout.ROOT_ATTRS), **groups})
        names = (str(name) for group in groups.values() for name in (*group.variables, *group.dims))
        is_plain = all(re.fullmatch(r"\w[ -~]{,200}(?<! )", name, re.ASCII) for name in names)
        with NETCDF_LOCK:  # the faster engine refuses names such as R's "(Intercept)"
            tree.to_netcdf(draft, engine="netcdf4" if is_plain else "h5netcdf")
        if as_of is None or stamp(path) != as_of:
            guards.refuse_foreign_file(path)
        _finish(draft, path)
        draft.replace(path)


def embed_in_netcdf(groups: Groups, path: Path, *, as_of: Stamp) -> None:
    """Change a copy, then swap it in, unless the file has changed since it was stamped."""
    import h5netcdf
    import h5py

    path = path.resolve()
    with _workspace(path) as folder:
        draft = folder / path.name
        with _created(draft, path) as copy, path.open("rb") as original:
            shutil.copyfileobj(original, copy, 2**22)
            # HDF5 fills this, and cuts off what it does not need.
            copy.write(_room_for(groups))
        with h5py.File(draft, "r+") as hdf5:
            for name in groups.keys() & hdf5.keys():
                del hdf5[name]
            with h5netcdf.File(hdf5, "r+") as file:
                _add_groups(file, groups)
        _finish(draft, path)
        guards.refuse_while_written(path)
        if stamp(path) != as_of:
            raise OSError(f"{path} changed during the save, so it was left alone. Save again.")
        draft.replace(path)


def embed_in_zarr(groups: Groups, path: Path) -> None:
    """Write each group outside the store, then move it in whole.

    Two groups cannot move at once. So a copy of both waits beside the store, where `load` looks.
    """
    import zarr
    from zarr.storage import LocalStore

    path = path.resolve()
    metadata = zarr.open_group(LocalStore(path, read_only=True), mode="r").metadata
    with _workspace(path) as folder:
        new, spare, pending = folder / "new", folder / "spare", layout.pending(path)
        spare.mkdir(mode=stat.S_IMODE(path.stat().st_mode) | stat.S_IRWXU)
        for (name, group), store in itertools.product(groups.items(), (new, spare)):
            group.to_zarr(
                LocalStore(store), group=name, zarr_format=metadata.zarr_format, consolidated=False
            )
        # The values leave first and arrive last, so they never sit beside another save's reasons.
        moves = [(pending, folder / "old")] * pending.exists() + [(spare, pending)]
        moves += [(path / name, folder / name) for name in groups if (path / name).exists()]
        moves += [(new / name, path / name) for name in reversed(list(groups))] + [(pending, spare)]
        with contextlib.ExitStack() as undo:
            for origin, target in moves:
                origin.rename(target)
                undo.callback(target.rename, origin)
            if metadata.consolidated_metadata is not None:
                with warnings.catch_warnings(action="ignore"):  # about a choice that is the user's
                    zarr.consolidate_metadata(LocalStore(path))
            undo.pop_all()


def _room_for(groups: Groups) -> bytes:
    """More zeros than the groups will take: their values, their text, and 4 kB for each array."""
    n_bytes = 2**18
    for group in groups.values():
        labels = [variable.values for variable in group.coords.values() if variable.dtype == object]
        n_bytes += sum(len(str(text).encode()) + 64 for part in labels for text in part.flat)
        n_bytes += group.nbytes + len(str(group.attrs).encode())
        n_bytes += 2**12 * (len(group.variables) + len(group.sizes))
    return bytes(n_bytes)


def _add_groups(file: Any, groups: Groups) -> None:
    stores: Any = xr.backends
    for name, dataset in groups.items():
        # With dims of its own, a group opens alone, and can be deleted without a trace.
        file.create_group(name).dimensions = dict(dataset.sizes)
        dataset.dump_to_store(stores.H5NetCDFStore(file, name, "a"))


@contextlib.contextmanager
def _workspace(path: Path) -> Iterator[Path]:
    """A private folder on the same file system, so that a rename out of it is atomic."""
    folder = path.with_name(f".mcmcdiag-{uuid.uuid4().hex[:12]}")
    try:
        # On Windows a private folder would hand its access list down to the saved file, for good.
        folder.mkdir(mode=0o700 if os.name == "posix" else 0o777)
        yield folder
    except OSError as error:
        if error.errno is None:
            raise
        cause = os.strerror(error.errno)
        raise OSError(error.errno, f"Cannot write {path}: {cause}. Nothing was changed.") from error
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _created(path: Path, as_private_as: Path | None) -> BinaryIO:
    """A new file. Its mode needs no chmod, which may be refused."""
    mode = 0o666 & (as_private_as.stat().st_mode | stat.S_IRWXU if as_private_as else 0o666)
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))


def _finish(draft: Path, original: Path) -> None:
    """Put a draft on disk, with the original's owner and mode as far as the system allows."""
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
    if not original.exists():
        return
    status = original.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(draft, owner, group)
    with contextlib.suppress(OSError):
        shutil.copystat(original, draft)
    with contextlib.suppress(OSError):
        os.utime(draft)
