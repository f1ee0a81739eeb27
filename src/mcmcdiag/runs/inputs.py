"""Turn whatever holds the draws into named groups of labelled variables."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from mcmcdiag.arguments import listed
from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.runs.files import PathLike, as_path, open_tree


class _Sampled(Protocol):
    def get_samples(self, *args: Any, **kwargs: Any) -> Any: ...


class _Walked(Protocol):
    def get_chain(self, *args: Any, **kwargs: Any) -> Any: ...


class _StanFit(Protocol):
    def stan_variables(self, *args: Any, **kwargs: Any) -> Any: ...


class _Array(Protocol):
    def __array__(self, *args: Any, **kwargs: Any) -> Any: ...


Data: TypeAlias = (
    PathLike | Mapping[Any, Any] | Sequence[Any] | _Array | _Sampled | _Walked | _StanFit
)
"""An xarray object, InferenceData, paths, arrays, a DataFrame, or a sampler's result."""

POSTERIOR = "posterior"
_SAMPLERS = ("numpyro", "emcee", "cmdstanpy", "pyro")
_GROUP_BY_CHAIN = (
    "Unlabelled arrays must be (chain, draw, ...). From NumPyro, use "
    "get_samples(group_by_chain=True); for any other layout, name the dims with xarray."
)


@dataclass(frozen=True)
class Source:
    """The group that holds the draws, and what surrounds it."""

    draws: xr.Dataset
    sampler_statistics: xr.Dataset | None = None
    array: xr.DataArray | None = None
    """The input, if it was a DataArray."""
    tree: xr.DataTree | None = None
    """The input, if it was a tree or a path."""
    path: Path | None = None
    """The input, if it was a path."""
    group: str | None = None
    """Where the draws are in their tree, if they came in one."""

    @property
    def library(self) -> str | None:
        """The sampler that made the draws, if they say."""
        labelled = (self.draws, self.sampler_statistics, self.tree)
        names = (part.attrs.get("inference_library") for part in labelled if part is not None)
        return next(filter(None, names), None)


@contextmanager
def open_source(data: Data, group: str, *, short_chains: bool = False) -> Iterator[Source]:
    """Find the draws. A file is open until the block ends.

    `short_chains` accepts unlabelled arrays with more chains than draws.
    """
    if isinstance(data, str | os.PathLike):
        path = as_path(data)
        with open_tree(path) as tree:
            yield replace(_from_tree(tree, group, str(path)), path=path)
        return
    data = from_sampler(data)
    if is_inference_data(data):
        yield _from_groups(data, group, "The data")
    elif isinstance(data, xr.DataTree):
        yield _from_tree(data, group, "The tree")
    elif group != POSTERIOR:
        raise ValueError(f"group={group!r} needs data with groups, not a {type(data).__name__}.")
    elif isinstance(data, xr.Dataset):
        yield Source(data)
    elif isinstance(data, xr.DataArray):
        name = "draws" if data.name is None else data.name
        while name in data.coords or name in data.dims:
            name = f"{name}_"
        yield Source(data.to_dataset(name=name), array=data)
    else:
        yield Source(_from_arrays(data, short_chains))


def from_sampler(data: Data) -> Data:
    """A sampler's own result through ArviZ's converter; anything else as it is."""
    for kind in type(data).__mro__:
        if (library := kind.__module__.partition(".")[0]) in _SAMPLERS:
            import arviz

            return getattr(arviz, f"from_{library}")(data)
    return data


def is_inference_data(data: Data) -> bool:
    """ArviZ 0.x keeps its groups in a mapping of Datasets."""
    if isinstance(data, xr.Dataset | xr.DataTree) or not isinstance(data, Mapping):
        return False
    return isinstance(next(iter(data.values()), None), xr.Dataset)


def _statistics_group(group: str) -> str:
    """The name of the sampler statistics that belong to a group of draws."""
    special = {"prior": "sample_stats_prior", "warmup_posterior": "warmup_sample_stats"}
    return special.get(group, "sample_stats")


def _from_groups(groups: Mapping[str, xr.Dataset], group: str, what: str) -> Source:
    if group not in groups:
        raise ValueError(f"{what} has no group {group!r}. Its groups: {listed(groups)}.")
    return Source(groups[group], groups.get(_statistics_group(group)), group=group)


def _from_tree(tree: xr.DataTree, group: str, what: str) -> Source:
    nodes = dict(tree.subtree_with_keys)
    node = nodes.get(str(group).strip("/") or ".")
    if node is None and tree.data_vars and group in (POSTERIOR, tree.name):
        node = tree
    if node is None:
        names = listed(name for name in nodes if name != ".")
        raise ValueError(f"{what} has no group {group!r}. Its groups: {names}.")
    relatives = node.siblings if node.parent is not None else node.children
    statistics = relatives.get(_statistics_group(node.name or POSTERIOR))
    draws = node.to_dataset()
    draws.encoding = node.root.encoding | node.encoding
    return Source(
        draws,
        statistics.to_dataset() if statistics else None,
        tree=tree,
        group=node.path[1:] or "/",
    )


def _from_arrays(data: Data, short_chains: bool) -> xr.Dataset:
    if isinstance(data, Mapping):
        if data and all(isinstance(value, xr.DataArray) for value in data.values()):
            return xr.Dataset(data)
        arrays = {name: _as_array(value) for name, value in data.items()}
    else:
        array = _as_array(data)
        arrays = {"x": array[None] if array.ndim == 1 else array}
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
                f"That would be {n_chains} chains of {n_draws} draws. {_GROUP_BY_CHAIN}"
            )
    return xr.Dataset(
        {
            name: (["chain", "draw", *(f"{name}_dim_{i}" for i in range(array.ndim - 2))], array)
            for name, array in arrays.items()
        }
    )


def _as_array(value: Any) -> Any:
    is_table = isinstance(value, pd.DataFrame)
    if is_table or not (hasattr(value, "__array__") or isinstance(value, list | tuple)):
        raise TypeError(
            f"Cannot read draws from a {type(value).__name__}. Pass a Dataset, DataArray, "
            "DataTree or InferenceData, a path, (chain, draw, ...) arrays, or the result of "
            "NumPyro, emcee or CmdStanPy."
        )
    return value if hasattr(value, "__dask_graph__") else np.asanyarray(value)
