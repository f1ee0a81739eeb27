"""Reduce labels and attributes to what both netCDF engines and Zarr can store."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcmcdiag.labelled.selection import Variable


def portable(dataset: xr.Dataset) -> xr.Dataset:
    """A MultiIndex becomes its levels; labels of other exotic kinds become text."""
    stacked = [dim for dim in dataset.sizes if isinstance(dataset.indexes.get(dim), pd.MultiIndex)]
    dataset = dataset.reset_index(stacked)
    return xr.Dataset(
        {name: _variable(dataset.variables[name]) for name in dataset.data_vars},
        {name: _variable(dataset.variables[name]) for name in dataset.coords},
        _attributes(dataset.attrs),
    )


def _variable(variable: Variable) -> Variable:
    is_native = isinstance(variable.dtype, np.dtype)
    values = np.asarray(variable.values if is_native else variable.data.astype(object))
    is_calendar = values.size and hasattr(values.flat[0], "calendar")  # cftime, which CF encodes
    if values.dtype.kind in "OTU" and not is_calendar:
        values = np.array([str(label) for label in values.flat], object).reshape(values.shape)
        values = values if values.size else values.astype(str)
    return xr.Variable(variable.dims, values, _attributes(variable.attrs))


def _attributes(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name): value if _is_numeric(value) else str(value) for name, value in attrs.items()}


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(np.isscalar(part) and _is_numeric(part) for part in value)
    return np.ndim(value) <= 1 and np.asarray(value).dtype.kind in "iuf"
