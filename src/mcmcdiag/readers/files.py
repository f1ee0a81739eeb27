"""Open netCDF files and Zarr stores, lazily, or say why not."""

import contextlib
import errno
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag.engine.arrays import AnyArray
from mcmcdiag.readers.heaps import refuse_endless_heap
from mcmcdiag.readers.walkers import walker_groups
from mcmcdiag.run.lazy import BoxArray, decoded
from mcmcdiag.run.source import (
    POSTERIOR,
    ROOT,
    LazyGroups,
    NotYetReadable,
    PathLike,
    Source,
    Variable,
)

_ZARR_MARKERS = ("zarr.json", ".zgroup")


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


def open_file(path: Path) -> Source:
    """Every group of a file or store, as it is now."""
    refuse_missing(path)
    if path.is_dir() and os.access(path, os.R_OK | os.X_OK) and not is_zarr_folder(path):
        raise NotYetReadable(
            f"Cannot read {path}: it is not a Zarr store or a folder of Stan's CSV files."
        )
    with _explained(path):
        names, open_group, close = _reader(path)(path)

    def open_explained(name: str) -> xr.Dataset:
        with _explained(path):
            return open_group(name)

    groups = LazyGroups(names, open_explained)
    return Source(groups, str(path), files=(path,), on_disk=True, close=close)


_Opened = tuple[list[str], Callable[[str], xr.Dataset], Callable[[], None]]


class _NotReadable(ValueError):
    """A cause that is known, and is not damage."""


def _reader(path: Path) -> Callable[[Path], _Opened]:
    if path.is_dir():
        return _zarr
    with path.open("rb") as file:
        start = file.read(256)
    if start.startswith(b"CDF"):
        return _netcdf3
    if start.startswith(b"PK"):
        return _zarr
    if b"\0" not in start or start.startswith((b"\xff\xfe", b"\xfe\xff", b"\x1f\x8b")):
        raise _NotReadable(
            "it is neither netCDF nor CmdStan's CSV. Read other text with pandas, and pass the "
            "DataFrame, with a column 'chain'"
        )
    return _netcdf4


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except _NotReadable as error:
        raise ValueError(f"Cannot read {path}: {error}.") from None
    except PermissionError as error:
        raise PermissionError(f"Cannot read {path}: permission denied.") from error
    except ImportError, MemoryError:
        raise
    except Exception as error:  # the libraries raise every kind on damaged bytes
        cause = str(error).strip().partition("\n")[0]
        is_busy = getattr(error, "errno", None) == errno.EAGAIN
        if is_busy or re.search("lock file|open for write", cause):
            raise BlockingIOError(
                f"Cannot read {path}: it is locked by a program that is writing it. Wait for that "
                "to finish, or close the file there."
            ) from error
        kind = "Zarr store" if path.is_dir() else "netCDF file"
        raise NotYetReadable(
            f"Cannot read {path}: it is damaged, or not a {kind} ({cause})."
        ) from error


def _netcdf4(path: Path) -> _Opened:
    from mcmcdiag.readers.netcdf import NetCDF

    refuse_endless_heap(path)
    file = NetCDF(path)
    for name, members in file.datasets.items():
        if POSTERIOR not in file.datasets and "nwalkers" in file.attrs[name]:  # emcee's backend
            with contextlib.closing(file.file):
                steps = slice(file.attrs[name]["iteration"])
                groups = walker_groups(members["chain"][steps], members["log_prob"][steps])
            return list(groups), groups.__getitem__, file.file.close
    return list(file.datasets), file.group, file.file.close


def _netcdf3(path: Path) -> _Opened:
    with path.open("rb") as file:
        is_64_bit = file.read(4)[3:] == b"\5"
    # SciPy wherever it will do, as the netCDF library pads a truncated file with zeros.
    backends: Any = xr.backends
    store = (backends.NetCDF4DataStore.open if is_64_bit else backends.ScipyDataStore)(str(path))
    variables, attrs = store.load()
    return [ROOT], lambda name: decoded(variables, attrs, os.path.abspath(path)), store.close


def _zarr(path: Path) -> _Opened:
    if find_spec("zarr") is None:
        raise ImportError(
            f"Cannot read {path}: a folder or zip file is read as Zarr. Install zarr."
        )
    from zarr.storage import LocalStore, ZipStore

    # A store and not a name, which would be parsed as a URL.
    path = Path(os.path.abspath(path))
    if path.is_dir():
        return open_zarr(LocalStore(path, read_only=True), "", str(path))
    with zipfile.ZipFile(path) as archive:
        members = [PurePosixPath(name) for name in archive.namelist()]
    if not (tops := [member.parent.parts for member in members if member.name in _ZARR_MARKERS]):
        raise _NotReadable(
            "it is a zip file with no Zarr store. For .npz, pass dict(numpy.load(path))"
        )
    return open_zarr(ZipStore(path, mode="r"), "/".join(sorted(tops, key=len)[0]), str(path))


class _Guarded(BoxArray):
    """Zarr's codecs raise every kind of error on a damaged chunk, and name no file."""

    def __init__(self, variable: Variable, name: str) -> None:
        self._variable, self._name = variable, name
        self.shape, self.dtype = variable.shape, variable.dtype

    @classmethod
    def of(cls, variable: Variable, name: str) -> Variable:
        return xr.Variable(
            variable.dims, cls(variable, name).lazily(), variable.attrs, variable.encoding
        )

    def read(self, box: Sequence[slice]) -> AnyArray:
        try:
            return np.asarray(self._variable[tuple(box)].values)
        except OSError, MemoryError:
            raise
        except Exception as error:
            raise NotYetReadable(f"Cannot read {self._name}: it is damaged ({error}).") from error


def open_zarr(store: Any, top: str, source: str) -> _Opened:
    """Without consolidated metadata, which may be missing, or older than the groups."""
    import zarr

    root = zarr.open_group(store, mode="r", path=top, use_consolidated=False)
    members = root.members(max_depth=None)
    names = [ROOT, *sorted(name for name, member in members if isinstance(member, zarr.Group))]
    backends: Any = xr.backends

    def open_group(name: str) -> xr.Dataset:
        place = f"{top}/{name}".strip("/")
        opened = backends.ZarrStore.open_group(store, group=place, consolidated=False)
        variables, attrs = opened.load()
        for key, variable in variables.items():
            if root.metadata.zarr_format > 2:  # which only the latest xarray records
                variable.encoding["fill_value"] = opened.members[key].fill_value
            # Zarr 2 has one field for "missing" and for "not written", and zero is its default.
            elif variable.attrs.get("_FillValue") == 0:
                variable.encoding["fill_value"] = variable.attrs.pop("_FillValue")
        guarded = {
            key: _Guarded.of(variable, f"{source}/{place}/{key}")
            for key, variable in variables.items()
        }
        group = decoded(guarded, attrs, source)
        if name == ROOT:
            return group
        above = open_group(name.rpartition("/")[0] or ROOT).coords
        shared = {
            dim: above[dim].variable for dim in group.sizes if dim in above and dim not in group
        }
        return group.assign_coords({d: v for d, v in shared.items() if len(v) == group.sizes[d]})

    return names, open_group, store.close
