"""Reduce labels and attributes to what both netCDF engines and Zarr can store."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcmcdiag.run.source import Variable


def refuse_unsavable_names(dataset: xr.Dataset) -> None:
    """A slash would start a group."""
    for name in (*dataset.variables, *dataset.sizes):
        if "/" in str(name):
            raise ValueError(f"netCDF cannot store the name {name!r}. Rename it without the slash.")


def stacked_dims(dataset: xr.Dataset) -> list[Hashable]:
    """The dims that have a MultiIndex."""
    indexes = dataset.indexes.items()
    return [
        name for name, index in indexes if isinstance(index, pd.MultiIndex) and name in dataset.dims
    ]


def portable(dataset: xr.Dataset) -> xr.Dataset:
    """A MultiIndex becomes its levels; labels of other exotic kinds become text."""
    if stacked := stacked_dims(dataset):
        dataset = dataset.reset_index(stacked)
    return xr.Dataset(
        {str(name): _variable(dataset.variables[name]) for name in dataset.data_vars},
        {str(name): _variable(dataset.variables[name]) for name in dataset.coords},
        _attributes(dataset.attrs),
    )


def _variable(variable: Variable) -> Variable:
    is_native = isinstance(variable.dtype, np.dtype)
    values = np.asarray(variable.values if is_native else variable.data.astype(object))
    is_calendar = values.size and hasattr(values.flat[0], "calendar")  # cftime, which CF encodes
    if values.dtype.kind in "OSTU" and not is_calendar:
        texts = [
            label.decode(errors="replace") if isinstance(label, bytes) else str(label)
            for label in values.flat
        ]
        values = np.array(texts, object).reshape(values.shape)
        values = values if values.size else values.astype(str)
    return xr.Variable(variable.dims, _with_usual_floats(values), _attributes(variable.attrs))


def _attributes(attrs: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(name): _attribute(value) for name, value in attrs.items()}


def _attribute(value: Any) -> Any:
    if not _is_numeric(value):
        return str(value)
    return _with_usual_floats(value) if isinstance(value, np.ndarray | np.generic) else value


def _with_usual_floats(values: Any) -> Any:
    """The netCDF library crashes on float16, and has no long double."""
    is_unusual = values.dtype.kind == "f" and values.itemsize not in (4, 8)
    return values.astype(np.float64) if is_unusual else values


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return bool(value) and all(np.isscalar(part) and _is_numeric(part) for part in value)
    return np.ndim(value) <= 1 and np.asarray(value).dtype.kind in "iuf"
