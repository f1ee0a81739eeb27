"""Find the groups, dims and attributes of a netCDF-4 file.

xarray's engines would do, but they share handles by path, so that a replaced file can give its old
contents, and they take time that grows with the square of the number of dims.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import xarray as xr

from mcmcdiag.readers import hdf5
from mcmcdiag.run.lazy import decoded
from mcmcdiag.run.source import ROOT

DIM_ONLY = "This is a netCDF dimension but not a netCDF variable."
_RENAMED = "_nc4_non_coord_"
_BOOKKEEPING = {
    *("CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "DIMENSION_LABELS"),
    *("_Netcdf4Dimid", "_Netcdf4Coordinates", "_NCProperties", "_nc3_strict"),
}


class NetCDF:
    """An open file."""

    def __init__(self, path: Path) -> None:
        self.file = hdf5.File(path)
        self.datasets: dict[str, dict[str, h5py.Dataset]] = {}
        self.attrs: dict[str, dict[str, Any]] = {}
        try:
            with self.file.reading() as file:
                self._walk(file["/"], ROOT, set())
        except BaseException:
            self.file.close()
            raise
        self._places = {
            dataset.id: (group, name)
            for group, members in self.datasets.items()
            for name, dataset in members.items()
        }

    def _walk(self, group: h5py.Group, path: str, seen: set[Any]) -> None:
        seen.add(group.id)
        self.datasets[path], self.attrs[path] = {}, _attributes(group)
        for name in group:
            if not isinstance(group.get(name, getlink=True), h5py.HardLink):
                continue  # a link may lead into any other file
            member = group[name]
            if isinstance(member, h5py.Dataset) and member.shape is not None:
                self.datasets[path][name] = member
            elif isinstance(member, h5py.Group) and member.id not in seen:
                self._walk(member, _joined(path, name), seen)

    def group(self, path: str) -> xr.Dataset:
        """One group, with the labels that it shares with its ancestors."""
        members, sizes = {}, dict[str, int]()
        pending = [(path, name) for name in self.datasets[path]]
        for group, name in pending:
            dataset = self.datasets[group][name]
            if _text(dataset.attrs.get("NAME", "")).startswith(DIM_ONLY):
                continue
            places = list(self._dims(dataset, group, name))
            dims = [dim for _, dim in places]
            members[name.removeprefix(_RENAMED)] = _joined(group, name), dataset, dims
            for (owner, dim), size in zip(places, dataset.shape, strict=True):
                is_inherited = owner not in (path, None) and dim not in self.datasets[path]
                if is_inherited and dim not in sizes:
                    pending.append((str(owner), dim))
                sizes[dim] = max(size, sizes.get(dim, 0))
        variables = {}
        for name, (place, dataset, dims) in members.items():
            array = hdf5.Array(self.file, place, tuple(sizes[dim] for dim in dims), dataset.dtype)
            chunks = dataset.chunks and dict(zip(dims, dataset.chunks, strict=True))
            encoding = {"preferred_chunks": chunks} if chunks else {}
            variables[name] = xr.Variable(dims, array.lazily(), _attributes(dataset), encoding)
        return decoded(variables, self.attrs[path], str(self.file.path))

    def _dims(
        self, dataset: h5py.Dataset, group: str, name: str
    ) -> Iterator[tuple[str | None, str]]:
        """Each dim's group and name."""
        attrs = dataset.attrs
        if "DIMENSION_LIST" in attrs and all(map(len, scales := attrs["DIMENSION_LIST"])):
            for references in scales:
                yield self._places[h5py.h5r.dereference(references[-1], dataset.id)]
            return
        for axis, size in enumerate(dataset.shape):
            yield (group, name) if axis == 0 and "CLASS" in attrs else (None, f"axis{axis}_{size}")


def _joined(group: str, name: str) -> str:
    return name if group == ROOT else f"{group}/{name}"


def _attributes(owner: h5py.HLObject) -> dict[str, Any]:
    attrs = owner.attrs
    return {name: _attribute(attrs[name]) for name in attrs if name not in _BOOKKEEPING}


def _attribute(value: Any) -> Any:
    if isinstance(value, h5py.Empty):
        return "" if value.dtype.kind in "SO" else np.empty(0, value.dtype)
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.flat[0]
    if isinstance(value, np.ndarray) and value.dtype.kind in "SO":
        return [_text(part) for part in value.flat]
    return _text(value) if isinstance(value, bytes) else value


def _text(value: Any) -> str:
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)
