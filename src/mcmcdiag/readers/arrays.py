"""Read unlabelled ``(chain, draw, ...)`` arrays: alone, or as the leaves of a pytree."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.engine.draws import MIN_DRAWS

_GROUP_BY_CHAIN = (
    "Unlabelled arrays must be (chain, draw, ...). From NumPyro, use "
    "get_samples(group_by_chain=True); for any other layout, name the dims with xarray."
)


def as_dataset(data: Any, short_chains: bool) -> xr.Dataset:
    """Unless `short_chains`, more chains than draws is taken for a mistake."""
    found = dict(leaves(data))
    if _fields(data) is None:
        array = _as_array(data)
        found = {"x": array[None] if array.ndim == 1 else array}
    elif found and all(isinstance(leaf, xr.DataArray) for leaf in found.values()):
        return xr.Dataset(found)
    arrays = {name: _as_array(leaf) for name, leaf in found.items()}
    layouts = {array.shape[:2] for array in arrays.values()}
    if len(layouts) > 1 or any(len(layout) < 2 for layout in layouts):
        shapes = ", ".join(f"{name!r} {array.shape}" for name, array in list(arrays.items())[:5])
        raise ValueError(
            f"The arrays do not share chain and draw axes: {shapes}. {_GROUP_BY_CHAIN}"
        )
    for n_chains, n_draws in layouts:
        barely_started = n_draws < MIN_DRAWS and n_chains <= 16
        if n_chains > n_draws and not (short_chains or barely_started):
            raise ValueError(
                f"That would be {n_chains} chains of {n_draws} draws. If it is, pass the sampler's "
                f"own result, or name the dims. {_GROUP_BY_CHAIN}"
            )
    return xr.Dataset({name: (dims_of(name, array.ndim), array) for name, array in arrays.items()})


def dims_of(name: Hashable, ndim: int) -> list[str]:
    """ArviZ's names for dims that have none."""
    return ["chain", "draw", *(f"{name}_dim_{axis}" for axis in range(ndim - 2))]


def leaves(tree: Any, path: Hashable = None) -> Iterator[tuple[Hashable, Any]]:
    """The arrays in nested dicts and namedtuples, named as ``outer.inner``."""
    if (fields := _fields(tree)) is None:
        yield path, tree
        return
    for name, value in fields.items():
        if value is not None:
            yield from leaves(value, name if path is None else f"{path}.{name}")


def _fields(tree: Any) -> Mapping[Hashable, Any] | None:
    if isinstance(tree, Mapping):
        return tree
    if hasattr(tree, "_asdict"):
        return dict(tree._asdict())
    is_list = isinstance(tree, list | tuple) and len(tree) > 0
    return dict(enumerate(tree)) if is_list and _fields(tree[0]) is not None else None


def _padded(chains: list[Floats]) -> Floats:
    """Chains of unequal length, as an interrupted run."""
    if len({(chain.ndim, chain.shape[1:]) for chain in chains}) > 1:
        raise ValueError(f"The chains' draws differ in shape. {_GROUP_BY_CHAIN}")
    padded = np.full((len(chains), max(map(len, chains)), *chains[0].shape[1:]), np.nan)
    for row, chain in zip(padded, chains, strict=True):
        row[: len(chain)] = chain
    return padded


def _as_array(value: Any) -> Any:
    if not (hasattr(value, "__array__") or isinstance(value, list | tuple)):
        raise TypeError(
            f"Cannot read draws from a {type(value).__name__}. Pass a Dataset, DataArray, "
            "DataTree, a path, (chain, draw, ...) arrays, a pandas DataFrame, or "
            "the result of NumPyro, emcee or CmdStanPy."
        )
    if hasattr(value[0] if isinstance(value, list | tuple) and value else value, "columns"):
        raise TypeError(
            f"Cannot read this {type(value).__name__}. Pass a Dataset or one pandas DataFrame."
        )
    if isinstance(value, list | tuple) and len({np.shape(chain)[:1] for chain in value}) > 1:
        return _padded([np.asarray(chain, np.float64) for chain in value])
    return value if hasattr(value, "__dask_graph__") else np.asanyarray(value)
