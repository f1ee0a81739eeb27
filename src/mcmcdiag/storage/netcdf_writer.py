"""Write groups in netCDF-4's layout, in time that grows only with the number of variables.

The libraries rewrite a dim's list of variables for each one that they add to it, and xarray's
engines cannot write to memory under a distributed Client.
"""

import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import h5py
import numpy as np
import xarray as xr
from xarray import conventions

from mcmcdiag.readers.netcdf import DIM_ONLY
from mcmcdiag.run.source import Groups, Variable

_USERS = np.dtype([("dataset", h5py.ref_dtype), ("dimension", np.int32)], align=True)


def add_groups(file: h5py.File, groups: Groups) -> None:
    """Into an open file, which may have dims of its own."""
    taken = [-1]
    file.visititems(lambda name, member: taken.append(int(member.attrs.get("_Netcdf4Dimid", -1))))
    dim_ids = itertools.count(max(taken) + 1)
    for name, dataset in groups.items():
        _write(file.create_group(name, track_order=True), dataset, dim_ids)


def _write(group: h5py.Group, dataset: xr.Dataset, dim_ids: Iterator[int]) -> None:
    encode: Any = conventions
    variables, attrs = encode.cf_encoder(*encode.encode_dataset_coordinates(dataset))
    group.attrs.update(attrs)
    scales, ids = {}, dict(zip(dataset.sizes, dim_ids, strict=False))
    for dim, size in dataset.sizes.items():
        has_labels = dim in variables and variables[dim].dims == (dim,)
        labels = variables.pop(dim) if has_labels else xr.Variable([dim], np.zeros(size, "f4"))
        scales[dim] = scale = _dataset(
            group, str(dim), labels, {"_Netcdf4Dimid": np.int32(ids[dim])}
        )
        scale.make_scale(str(dim) if has_labels else f"{DIM_ONLY}{size:10}")
    references = {dim: np.array([scale.ref], h5py.ref_dtype) for dim, scale in scales.items()}
    users: dict[Hashable, list[tuple[Any, int]]] = defaultdict(list)
    for name, variable in variables.items():
        stored = _dataset(group, "_nc4_non_coord_" * (name in scales) + name, variable, {})
        if variable.ndim:
            own_scales, reference = np.empty(variable.ndim, object), stored.ref
            for axis, dim in enumerate(variable.dims):
                own_scales[axis] = references[dim]
                users[dim].append((reference, axis))
            stored.attrs.create("DIMENSION_LIST", own_scales, dtype=h5py.vlen_dtype(h5py.ref_dtype))
    for dim, entries in users.items():
        scales[dim].attrs["REFERENCE_LIST"] = np.array(entries, _USERS)


def _dataset(
    group: h5py.Group, name: str, variable: Variable, more: Mapping[str, Any]
) -> h5py.Dataset:
    values, attrs = variable.values, {**variable.attrs, **more}
    if values.dtype.kind in "OTU":
        values = values.astype(h5py.string_dtype())
    if "_FillValue" in attrs:
        attrs["_FillValue"] = np.array([attrs["_FillValue"]], values.dtype)
    growable = {} if values.size else {"maxshape": [size or None for size in values.shape]}
    stored = group.create_dataset(name, data=values, track_order=True, **growable)
    stored.attrs.update(attrs)
    return stored
