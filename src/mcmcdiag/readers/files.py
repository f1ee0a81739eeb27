"""Open netCDF files and Zarr stores lazily, with xarray's engines, or say why not."""

import contextlib
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Literal

import xarray as xr

from mcmcdiag.readers.stores import decoded_groups
from mcmcdiag.readers.walkers import walker_groups
from mcmcdiag.run.lazy import NETCDF_LOCK, SMALL_BYTES
from mcmcdiag.run.source import POSTERIOR, ROOT, LazyGroups, NotYetReadable, PathLike, Source

type _Opened = tuple[list[str], Callable[[str], xr.Dataset], Callable[[], None]]
"""The names of the groups, a way to open one, and a way to close the file."""

_ZARR_MARKERS = ("zarr.json", ".zgroup")
_HDF5, _NETCDF3, _ZIP = b"\x89HDF", b"CDF", b"PK"


def as_path(path: PathLike) -> Path:
    """With a leading ``~`` expanded, unless a file really has that name."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"Expected a path, not a {type(path).__name__}.")
    if os.path.lexists(path):
        return Path(path)
    if re.match(r"\w{2,}://", str(path)):
        raise ValueError(
            f"{path} is a URL. Download it, or open it with xarray and pass the result."
        )
    return Path(os.path.expanduser(path))


def refuse_missing(path: Path) -> None:
    """A file with nothing in it is as good as none."""
    if not path.exists():
        hint = " In place of a wildcard, pass a list of files or their folder." * ("*" in path.name)
        raise FileNotFoundError(f"Cannot read {path}: there is no such file.{hint}")
    if path.is_file() and path.stat().st_size == 0:
        raise NotYetReadable(f"Cannot read {path}: the file is empty.")


def is_zarr_folder(path: Path) -> bool:
    """Whether a folder is the root of a Zarr store."""
    return any((path / marker).exists() for marker in _ZARR_MARKERS)


def has_groups(path: Path) -> bool:
    """Whether a path is netCDF-4, or Zarr in a folder or a zip file."""
    return is_zarr_folder(path) or _signature(path).startswith((_HDF5, _ZIP))


def _signature(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(4)


def open_file(path: Path) -> Source:
    """Every group of a file or store, as it is now."""
    refuse_missing(path)
    if path.is_dir() and os.access(path, os.R_OK | os.X_OK) and not is_zarr_folder(path):
        raise NotYetReadable(
            f"Cannot read {path}: it is not a Zarr store or a folder of Stan's CSV files."
        )
    with _explained(path):
        names, open_group, close = _open(Path(os.path.abspath(path)))
    groups = LazyGroups(names, _explained(path)(open_group))
    return Source(groups, str(path), files=(path,), on_disk=True, close=close)


class _NotReadable(ValueError):
    """A cause that is known, and is not damage."""


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _NotReadable as error:
        raise ValueError(f"Cannot read {path}: {error}.") from None
    except PermissionError as error:
        raise PermissionError(f"Cannot read {path}: permission denied.") from error
    except BlockingIOError as error:
        raise BlockingIOError(
            f"Cannot read {path}: it is locked by a program that is writing it. Wait for that "
            "to finish, or close the file there."
        ) from error
    except ImportError, MemoryError:
        raise
    except Exception as error:  # the libraries raise every kind on damaged bytes
        cause = str(error).strip().partition("\n")[0]
        kind = "Zarr store" if path.is_dir() else "netCDF file"
        raise NotYetReadable(
            f"Cannot read {path}: it is damaged, or not a {kind} ({cause})."
        ) from error


def _open(path: Path) -> _Opened:
    signature = _signature(path)
    if signature == _HDF5:
        return _netcdf4(path)
    if signature.startswith(_NETCDF3):
        # SciPy wherever it will do, as the netCDF library pads a truncated file with zeros.
        stores: Any = xr.backends
        is_64_bit = signature.endswith(b"\5")
        store = (stores.NetCDF4DataStore.open if is_64_bit else stores.ScipyDataStore)(str(path))
        return [ROOT], decoded_groups(lambda name: store, str(path)), store.close
    if path.is_dir() or signature.startswith(_ZIP):
        return _zarr(path)
    raise _NotReadable(
        "it is neither netCDF nor CmdStan's CSV, and is not named as a table (.csv, .tsv or "
        ".parquet). Read other text with pandas, and pass the DataFrame, with a column 'chain'"
    )


def _netcdf4(path: Path) -> _Opened:
    """Never by name, as such handles are shared: they crash on threads, and miss a replaced file.

    netCDF4 is several times faster with many variables, but only h5netcdf takes a file object.
    """
    stores: Any = xr.backends
    is_small = path.stat().st_size <= SMALL_BYTES
    opener, store = (
        (_from_memory, stores.NetCDF4DataStore)
        if is_small
        else (_from_stream, stores.H5NetCDFStore)
    )
    manager = stores.CachingFileManager(opener, path, mode="r", lock=NETCDF_LOCK)
    with NETCDF_LOCK, manager.acquire_context() as file:
        names = [ROOT, *_groups_below(file)]
    open_group = decoded_groups(lambda name: store(manager, name, "r"), str(path))
    for name in names[1:] if POSTERIOR not in names else []:
        with NETCDF_LOCK:
            is_emcees = "nwalkers" in store(manager, name, "r").get_attrs()
        if is_emcees:
            emcee = open_group(name)
            steps = slice(emcee.attrs["iteration"])
            groups = walker_groups(emcee["chain"][steps].values, emcee["log_prob"][steps].values)
            return list(groups), groups.__getitem__, manager.close
    return names, open_group, manager.close


def _from_memory(path: Path, mode: Literal["r"]) -> Any:
    import netCDF4

    with _unlocked(path) as stream:
        return netCDF4.Dataset("memory", mode, memory=stream.read())


def _from_stream(path: Path, mode: Literal["r"]) -> Any:
    import h5netcdf

    with contextlib.ExitStack() as stack:
        stream = stack.enter_context(_unlocked(path))
        file = h5netcdf.File(stream, mode, phony_dims="access", decode_vlen_strings=True)
        stack.callback(file.close)
        file.close = stack.pop_all().close  # h5netcdf would leave the stream open
    return file


@contextlib.contextmanager
def _unlocked(path: Path) -> Iterator[BinaryIO]:
    """The open file, unless a writer has locked it."""
    with path.open("rb", buffering=0) as stream:
        # On Windows the lock stops the reading by itself.
        if sys.platform != "win32" and os.getenv("HDF5_USE_FILE_LOCKING") not in ("FALSE", "0"):
            import fcntl

            try:  # ours is not held, as a writer empties the file before it asks for one
                fcntl.flock(stream, fcntl.LOCK_SH | fcntl.LOCK_NB)
                fcntl.flock(stream, fcntl.LOCK_UN)
            except BlockingIOError:
                raise
            except OSError:  # a file system without locks
                pass
        yield stream


def _groups_below(parent: Any) -> Iterator[str]:
    for name, group in parent.groups.items():
        yield name
        yield from (f"{name}/{below}" for below in _groups_below(group))


def _zarr(path: Path) -> _Opened:
    if find_spec("zarr") is None:
        raise ImportError(
            f"Cannot read {path}: a folder or zip file is read as Zarr. Install zarr."
        )
    from zarr.storage import LocalStore, ZipStore

    # A store and not a name, which would be parsed as a URL.
    if path.is_dir():
        return open_zarr(LocalStore(path, read_only=True), "", str(path))
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
    if not (tops := [member.parent.parts for member in members if member.name in _ZARR_MARKERS]):
        raise _NotReadable(
            "it is a zip file with no Zarr store. For .npz, pass dict(numpy.load(path))"
        )
    return open_zarr(ZipStore(path, mode="r"), "/".join(sorted(tops, key=len)[0]), str(path))


def open_zarr(store: Any, top: str, source: str) -> _Opened:
    """Without consolidated metadata, which may be missing, or older than the groups."""
    import zarr

    root = zarr.open_group(store, mode="r", path=top, use_consolidated=False)
    members = root.members(max_depth=None)
    names = [ROOT, *sorted(name for name, member in members if isinstance(member, zarr.Group))]

    def open_store(name: str) -> Any:
        place = f"{top}/{name}".strip("/")
        return xr.backends.ZarrStore.open_group(store, group=place, consolidated=False)

    return names, decoded_groups(open_store, source), store.close
