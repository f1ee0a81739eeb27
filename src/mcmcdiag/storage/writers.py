"""Put two groups on disk so that no failure, not even a kill, damages what was there.

HDF5 can crash the process when a write fails, so it only ever writes to memory or to space that
is already reserved.
"""

import contextlib
import os
import shutil
import stat
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path

import xarray as xr

from mcmcdiag.runs.files import open_tree
from mcmcdiag.storage import layout

Groups = Mapping[str, xr.Dataset]

_SPARE_BYTES = 2**18


def refuse_foreign_file(path: Path) -> None:
    """Only a diagnostics file may be replaced."""
    if not path.exists():
        if not path.parent.is_dir():
            raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
        return
    with contextlib.suppress(ValueError, ImportError), open_tree(path) as tree:
        if path.is_file() and layout.is_diagnostics_file(tree):
            return
    raise FileExistsError(
        f"{path} exists and is not a diagnostics file, so it was left alone. Choose another path."
    )


def refuse_unfit_host(path: Path, group: str) -> None:
    """Embedding needs a writable file with groups, in which the two names are free or ours."""
    import h5py

    if not os.access(path, os.W_OK):
        raise PermissionError(f"Cannot embed in {path}: it is read-only.")
    if path.is_file() and not h5py.is_hdf5(path):
        raise ValueError(f"Cannot embed in {path}: netCDF-3 has no groups. Save beside it instead.")
    with open_tree(path) as tree:
        if not layout.is_main_group(tree, group):
            raise ValueError(
                f"Only the posterior's diagnostics can be embedded in {path}, not those of "
                f"{group!r}. Save them beside it instead."
            )
        for name in layout.GROUPS:
            is_ours = name in tree.children and layout.FORMAT_ATTRIBUTE in tree[name].attrs
            if name in tree.sizes or (name in tree and not is_ours):
                raise FileExistsError(
                    f"{path} already has a {name!r} that mcmcdiag did not write, so it was left "
                    "alone. Save beside it instead."
                )


def write_file(groups: Groups, path: Path, *, as_private_as: Path | None) -> None:
    """A diagnostics file of its own. A new one is readable by no more people than its source."""
    path = path.resolve()
    with _workspace(path) as folder:
        draft = folder / path.name
        draft.write_bytes(_as_netcdf(groups))
        if path.exists():
            _copy_ownership(path, draft)
        elif as_private_as is not None:
            draft.chmod(draft.stat().st_mode & (as_private_as.stat().st_mode | stat.S_IRWXU))
        refuse_foreign_file(path)
        _replace(draft, path)


def embed_in_netcdf(groups: Groups, path: Path, *, as_of: tuple[int, ...]) -> None:
    """Change a copy, then swap it in, unless the file has changed since `as_of`."""
    import h5py

    path = path.resolve()
    with _workspace(path) as folder:
        draft = Path(shutil.copy2(path, folder))
        with h5py.File(draft, "r+") as file:
            for name in groups.keys() & file.keys():
                del file[name]
        for name, group in groups.items():
            with draft.open("ab") as end:  # HDF5 fills this, and cuts off what it does not need
                end.write(bytes(len(_as_netcdf({name: group})) + _SPARE_BYTES))
            group.to_netcdf(draft, mode="a", group=name, engine="h5netcdf")
        _copy_ownership(path, draft)
        if state(path) != as_of:
            raise OSError(f"{path} changed during the save, so it was left alone. Save again.")
        _replace(draft, path)


def embed_in_zarr(groups: Groups, path: Path) -> None:
    """Write each group outside the store, then move it in whole."""
    import zarr

    path = path.resolve()
    metadata = zarr.open_group(path, mode="r").metadata
    with _workspace(path) as folder:
        for name, group in groups.items():
            group.to_zarr(folder / name, zarr_format=metadata.zarr_format, consolidated=False)
        # The values leave first and arrive last, so they never sit beside another save's reasons.
        moves = [(path / name, folder / f"old-{name}") for name in groups if (path / name).exists()]
        moves += [(folder / name, path / name) for name in reversed(list(groups))]
        with contextlib.ExitStack() as undo:
            for origin, target in moves:
                origin.rename(target)
                undo.callback(target.rename, origin)
            if metadata.consolidated_metadata is not None:
                with warnings.catch_warnings(action="ignore"):  # about a choice that is the user's
                    zarr.consolidate_metadata(path)
            undo.pop_all()


def _as_netcdf(groups: Groups) -> bytes:
    root = xr.Dataset(attrs={layout.FORMAT_ATTRIBUTE: layout.FORMAT_VERSION})
    return bytes(xr.DataTree.from_dict({"/": root, **groups}).to_netcdf(engine="h5netcdf"))


def state(path: Path) -> tuple[int, ...]:
    """Changes when the file is written or replaced."""
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


@contextlib.contextmanager
def _workspace(path: Path) -> Iterator[Path]:
    """A private folder on the same file system, so that a rename out of it is atomic."""
    try:
        with tempfile.TemporaryDirectory(prefix=".mcmcdiag-", dir=path.parent) as folder:
            yield Path(folder)
    except OSError as error:
        if error.errno is None:
            raise
        cause = os.strerror(error.errno)
        raise OSError(error.errno, f"Cannot write {path}: {cause}. Nothing was changed.") from error


def _copy_ownership(original: Path, draft: Path) -> None:
    status = original.stat()
    if hasattr(os, "chown"):
        for owner, group in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(PermissionError):  # only root may give a file away
                os.chown(draft, owner, group)
    shutil.copymode(original, draft)


def _replace(draft: Path, path: Path) -> None:
    with draft.open("rb" if os.name == "posix" else "r+b") as file:
        os.fsync(file.fileno())
    draft.replace(path)
