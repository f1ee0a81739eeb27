"""Make Datasets of xarray's stores, without reading a value or a label."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from xarray.backends import InMemoryDataStore, StoreBackendEntrypoint, ZarrStore

from mcmcdiag.engine.arrays import AnyArray
from mcmcdiag.run.lazy import NETCDF_LOCK, BoxArray
from mcmcdiag.run.source import ROOT, NotYetReadable, Variable

type Stamp = tuple[int, int] | None

_KEPT_ENCODINGS = ("fill_value", "preferred_chunks")
"""Others, such as codecs, could make a write fail after it has emptied its target."""


def stamp(path: Path) -> Stamp:
    """Changes whenever a file is written. It has no inode, which differs across a cluster."""
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


def decoded_groups(open_store: Callable[[str], Any], source: str) -> Callable[[str], xr.Dataset]:
    """A way to open each group of a file, with the labels that it shares with its ancestors."""
    as_opened = stamp(Path(source))

    def open_group(name: str) -> xr.Dataset:
        with NETCDF_LOCK:
            store = open_store(name)
            variables, attrs = store.load()
        if isinstance(store, ZarrStore):  # which lists them in no fixed order
            variables = dict(sorted(variables.items()))
        guarded = {
            key: _Guarded(variable, source, f"{name}/{key}".strip("/"), as_opened).as_variable()
            for key, variable in variables.items()
        }
        group = xr.open_dataset(
            InMemoryDataStore(guarded, attrs),  # type: ignore[no-untyped-call]
            engine=StoreBackendEntrypoint,
            create_default_indexes=False,
            decode_times=_DatesWherePossible(),
            # Draws whose units are "days" are numbers.
            decode_timedelta=xr.coders.CFTimedeltaCoder(decode_via_units=False),
        )
        group.encoding["source"] = source
        if name == ROOT:
            return group
        above = open_group(name.rpartition("/")[0] or ROOT).coords
        shared = {
            dim: above[dim].variable
            for dim, size in group.sizes.items()
            if dim in above and dim not in group and above[dim].shape == (size,)
        }
        return group.assign_coords(shared) if shared else group

    return open_group


class _Guarded(BoxArray):
    """A stored array that names its file if that is damaged, or has changed since it was opened."""

    def __init__(self, stored: Variable, source: str, name: str, as_opened: Stamp) -> None:
        self._stored, self._source, self._name, self._as_opened = stored, source, name, as_opened
        self.shape, self.dtype = stored.shape, stored.dtype

    def as_variable(self) -> Variable:
        attrs, stored = dict(self._stored.attrs), self._stored.encoding
        encoding = {key: stored[key] for key in _KEPT_ENCODINGS if key in stored}
        # Zarr 2 has one field for "missing" and for "not written", and zero is its default.
        if "compressors" in stored and "fill_value" not in stored and attrs.get("_FillValue") == 0:
            encoding["fill_value"] = attrs.pop("_FillValue")
        encoding["source"] = self._source
        return xr.Variable(self._stored.dims, self.lazily(), attrs, encoding)

    def read(self, box: Sequence[slice]) -> AnyArray:
        if "compression" in self._stored.encoding:  # by something other than zlib
            import hdf5plugin  # noqa: F401 (registers zstd, Blosc and others)
        try:
            return np.asarray(self._stored[tuple(box)].values)
        except PermissionError, MemoryError:
            raise
        except Exception as error:  # codecs raise every kind, and name no file
            raise NotYetReadable(
                f"Cannot read {self._source}/{self._name}: it is damaged ({error})."
            ) from error
        finally:
            if stamp(Path(self._source)) != self._as_opened:
                raise NotYetReadable(f"{self._source} has changed since it was opened. Try again.")


class _DatesWherePossible(xr.coders.CFDatetimeCoder):
    """Units such as "days since treatment" leave a number, and do not spoil the whole file."""

    def decode(self, variable: Any, name: Any = None) -> Any:
        try:
            return super().decode(variable, name)
        except ValueError:
            return variable
