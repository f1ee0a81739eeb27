"""Find the chain and draw dims, and select by label."""

import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag.arguments import listed
from mcmcdiag.run.source import indexed

type Coords = Mapping[Any, Any] | None
type Dims = str | Sequence[Hashable] | None
type SampleDims = tuple[Hashable, Hashable]

_ONLY_CHAIN = "single chain"


def chain_and_draw(dataset: xr.Dataset, sample_dims: Dims) -> SampleDims:
    """The names of the two dims, from the keyword `sample_dims`."""
    given = ("chain", "draw") if sample_dims is None else sample_dims
    dims = (given,) if isinstance(given, str) else tuple(given)
    if len(dims) == 1:
        if dims[0] == _stacked_dim(dataset, ("chain", "draw")):
            return "chain", "draw"
        return _ONLY_CHAIN, dims[0]
    if len(dims) != 2 or dims[0] == dims[1]:
        raise ValueError(
            "sample_dims must name the chain dim and then the draw dim, or the draw dim of a "
            f"single chain, not {given!r}."
        )
    return dims[0], dims[1]


def refuse_repeated_dims(dataset: xr.Dataset, dims: SampleDims) -> None:
    """A file can hold a matrix whose rows and columns are one dim, but xarray cannot index it."""
    for name, variable in dataset.variables.items():
        if dims[1] in variable.dims and len(set(variable.dims)) < variable.ndim:
            raise ValueError(
                f"{name!r} uses a dim twice: {variable.dims}. Give each of its axes a dim of its "
                "own, or drop it."
            )


def selected(dataset: xr.Dataset, coords: Coords, dims: SampleDims) -> xr.Dataset:
    """As ``sel``, except that the sample dims stay dims."""
    if not coords:
        return dataset
    dataset = indexed(dataset, coords)
    valid = dict.fromkeys([*dataset.sizes, *dataset.xindexes])
    for name, labels in coords.items():
        if name not in valid:
            raise ValueError(f"Unknown coordinate {name!r}. Choose from {listed(valid)}.")
        keeps_dim = name in dims and np.isscalar(labels)
        try:
            dataset = dataset.sel({name: [labels] if keeps_dim else labels})
        except LookupError, TypeError:
            raise ValueError(
                f"coords asks for {labels!r}, but {name!r} has {listed(dataset[name].values)}."
            ) from None
    return dataset


def with_sample_dims(dataset: xr.Dataset, dims: SampleDims) -> xr.Dataset:
    """With both dims, or an error that says how to name them."""
    chain, draw = dims
    if chain in dataset.sizes and draw in dataset.sizes:
        return dataset
    if _stacked_dim(dataset, dims):
        return unstacked(dataset, dims)
    one_chain = chain == _ONLY_CHAIN or (chain in dataset.coords and dataset[chain].ndim == 0)
    if one_chain and draw in dataset.sizes:
        return dataset.expand_dims([chain])
    wanted = [dim for dim in dims if dim != _ONLY_CHAIN]
    raise ValueError(
        f"Expected the dims {listed(wanted)}, but found {listed(dataset.sizes)}. "
        "Name yours with sample_dims=(chain_dim, draw_dim)."
    )


def _stacked_dim(dataset: xr.Dataset, dims: SampleDims) -> Hashable | None:
    """The dim that both chain and draw label, as `sample` does after ``az.extract``."""
    chain, draw = (dataset.variables[dim].dims if dim in dataset.coords else () for dim in dims)
    return chain[0] if len(chain) == 1 and chain == draw and chain[0] not in dims else None


def unstacked(dataset: xr.Dataset, dims: SampleDims) -> xr.Dataset:
    """With chain and draw as dims again, if they were stacked."""
    if not (stacked := _stacked_dim(dataset, dims)):
        return dataset
    if dims[0] not in dataset.xindexes:
        dataset = dataset.set_xindex(dims)
    index: Any = dataset.indexes[stacked]
    if not index.is_unique or len(index) != math.prod(index.levshape):
        raise ValueError(
            f"{stacked!r} is a subsample: {len(index)} of {math.prod(index.levshape)} draws. "
            "Diagnostics need whole chains in order, so pass the draws from before the subsample."
        )
    return dataset.unstack([stacked])
