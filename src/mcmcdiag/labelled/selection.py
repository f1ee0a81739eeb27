"""Pick the variables and coordinates asked for, and find their chains and draws."""

import math
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from mcmcdiag.arguments import choose, listed
from mcmcdiag.engine.blocks import MAX_DRAWS_PER_CELL
from mcmcdiag.labelled.labels import CellIndex, as_text
from mcmcdiag.runs.inputs import POSTERIOR, Data, Source, open_source

Variable: TypeAlias = "xr.Variable[Any, Any]"  # quoted, as older xarray takes no parameters
Names: TypeAlias = str | Iterable[Hashable] | None
Filter: TypeAlias = Literal["like", "regex"] | None
Coords: TypeAlias = Mapping[Any, Any] | None
Dims: TypeAlias = str | Sequence[Hashable] | None


@dataclass(frozen=True)
class Posterior:
    """Numeric variables that all have the two sample dims."""

    dataset: xr.Dataset
    sample_dims: tuple[Hashable, Hashable]
    skipped: list[Hashable]
    source: Source
    selection: "Selection"

    @cached_property
    def group_draws(self) -> xr.Dataset:
        """The whole group, at the selected chains and draws."""
        return self.selection.same_draws(self.source.draws, self.sample_dims)

    @cached_property
    def sampler_statistics(self) -> xr.Dataset | None:
        """The sampler's statistics over the same chains and draws, if it has any on those dims."""
        statistics, dims = self.source.sampler_statistics, self.sample_dims
        if statistics is None:
            return None
        names = zip(("chain", "draw"), dims, strict=True)
        statistics = statistics.rename(
            {
                old: new
                for old, new in names
                if old in statistics.sizes and new not in statistics.sizes
            }
        )
        try:
            statistics = indexed(self.selection.same_draws(statistics, dims), dims)
        except ValueError:
            return None
        return _narrowed(statistics, indexed(self.dataset, dims), dims)

    @cached_property
    def variables(self) -> dict[Hashable, Variable]:
        """Each variable, without the cost of a DataArray."""
        return {name: self.dataset.variables[name] for name in self.dataset.data_vars}

    @cached_property
    def n_chains(self) -> int:
        """M."""
        return self.dataset.sizes[self.sample_dims[0]]

    @cached_property
    def n_draws(self) -> int:
        """L, the draws in each chain."""
        return self.dataset.sizes[self.sample_dims[1]]

    @cached_property
    def cells(self) -> CellIndex:
        """Where each cell stands, and what it is called."""
        return CellIndex({name: self.cell_sizes(name) for name in self.variables}, self.indexes)

    @cached_property
    def indexes(self) -> dict[Hashable, pd.Index]:
        """The labels of the chains and of the cells' dims, where they have any."""
        return dict(indexed(self.dataset, self.sample_dims[:1]).indexes)

    @cached_property
    def chain_labels(self) -> list[Any]:
        """Each chain's label, as a number or as text."""
        index = self.indexes.get(self.sample_dims[0], pd.RangeIndex(self.n_chains))
        return index.tolist() if index.dtype.kind in "iu" else as_text(index)

    def cell_sizes(self, name: Hashable) -> dict[Hashable, int]:
        """A variable's other dims."""
        variable = self.variables[name]
        sizes = zip(variable.dims, variable.shape, strict=True)
        return {dim: size for dim, size in sizes if dim not in self.sample_dims}

    def n_cells(self, name: Hashable) -> int:
        """The number of cells in a variable."""
        return math.prod(self.cell_sizes(name).values())


@dataclass(frozen=True)
class Selection:
    """The keywords that every diagnostic shares with ArviZ."""

    var_names: Names = None
    filter_vars: Filter = None
    coords: Coords = None
    group: str = POSTERIOR
    sample_dims: Dims = None

    @contextmanager
    def open(self, data: Data, *, short_chains: bool = False) -> Iterator[Posterior]:
        """The selected draws. A file is open until the block ends."""
        with open_source(data, self.group, short_chains=short_chains) as source:
            try:
                posterior = self.of(source)
            except ValueError as error:
                if source.path is None:
                    raise
                raise ValueError(f"{source.path}: {error}") from None
            yield posterior

    def of(self, source: Source) -> Posterior:
        """Select from data that is open."""
        dims = self._chain_and_draw(source.draws)
        names, by_name = self._names(list(source.draws.data_vars))
        if not names:
            raise ValueError(f"No variables to diagnose among {listed(source.draws.data_vars)}.")
        dataset = _with_sample_dims(self._select_coords(source.draws, dims), dims)

        flaws = {name: flaw for name in names if (flaw := _flaw(dataset.variables[name], dims))}
        if refused := [name for name in flaws if name in by_name or len(flaws) == len(names)]:
            causes = "; ".join(f"{name!r} {flaws[name]}" for name in refused[:5])
            raise ValueError(f"Diagnostics need real numbers along {listed(dims)}, but {causes}.")
        if (names := [name for name in names if name not in flaws]) != list(dataset.data_vars):
            dataset = dataset[names]

        n_chains, n_draws = (dataset.sizes[dim] for dim in dims)
        if max(n_chains, 1) * max(n_draws, 1) > MAX_DRAWS_PER_CELL:
            raise ValueError(
                f"{n_chains:,} chains of {n_draws:,} draws are over the limit of "
                f"{MAX_DRAWS_PER_CELL:,} draws a cell. Select fewer chains or draws first."
            )
        dataset = indexed(dataset, dataset.sizes.keys() - dims)
        return Posterior(dataset, dims, list(flaws), source, self)

    def same_draws(self, dataset: xr.Dataset, dims: tuple[Hashable, Hashable]) -> xr.Dataset:
        """Another group of the same run, with only the chains and draws selected."""
        coords = {dim: labels for dim, labels in (self.coords or {}).items() if dim in dims}
        return _with_sample_dims(Selection(coords=coords)._select_coords(dataset, dims), dims)

    def _chain_and_draw(self, dataset: xr.Dataset) -> tuple[Hashable, Hashable]:
        given = ("chain", "draw") if self.sample_dims is None else self.sample_dims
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

    def _names(self, available: list[Hashable]) -> tuple[list[Hashable], set[Hashable]]:
        """The variables selected, and those among them that were asked for by name."""
        matches = _same if self.filter_vars is None else self._filter()
        if self.var_names is None:
            return available, set()
        terms = [self.var_names] if isinstance(self.var_names, str) else list(self.var_names)
        known = set(available)
        excluded = [str(term)[1:] for term in terms if str(term)[:1] == "~" and term not in known]

        def found(term: Hashable) -> list[Hashable]:
            if matches is _same and term in known:
                return [term]
            return [name for name in available if matches(str(term), str(name))]

        for term in excluded or terms:
            if matches is _same and not found(term):
                raise ValueError(f"Unknown variable {term!r}. Choose from {listed(available)}.")
        if excluded:
            unwanted = {name for term in excluded for name in found(term)}
            return [name for name in available if name not in unwanted], set()
        names = list(dict.fromkeys(name for term in terms for name in found(term)))
        return names, set(names) if matches is _same else set()

    def _filter(self) -> Any:
        return choose("filter_vars", self.filter_vars, {"like": _within, "regex": _searched})

    def _select_coords(self, dataset: xr.Dataset, dims: Sequence[Hashable]) -> xr.Dataset:
        if not self.coords:
            return dataset
        dataset = indexed(dataset, self.coords)
        valid = dict.fromkeys([*dataset.sizes, *dataset.xindexes])
        for name, labels in self.coords.items():
            if name not in valid:
                raise ValueError(f"Unknown coordinate {name!r}. Choose from {listed(valid)}.")
            keeps_dim = name in dims and np.isscalar(labels)
            try:
                dataset = dataset.sel({name: [labels] if keeps_dim else labels})
            except (LookupError, TypeError):
                raise ValueError(
                    f"coords asks for {labels!r}, but {name!r} has {listed(dataset[name].values)}."
                ) from None
        return dataset


_ONLY_CHAIN = "single chain"


def _same(term: str, name: str) -> bool:
    return term == name


def _within(term: str, name: str) -> bool:
    return term in name


def _searched(term: str, name: str) -> bool:
    try:
        return re.search(term, name) is not None
    except re.error as error:
        raise ValueError(f"{term!r} is not a regular expression: {error}.") from None


def indexed(dataset: xr.Dataset, dims: Iterable[Hashable]) -> xr.Dataset:
    """Read the labels of these dims. Files are opened without, so that size is checked first."""
    have = dataset.xindexes
    missing = [dim for dim in dims if dim in dataset.coords and dim not in have]
    labels = {dim: dataset.variables[dim] for dim in missing if dataset[dim].dims == (dim,)}
    return dataset.assign_coords(xr.Coordinates(labels)) if labels else dataset


def _narrowed(
    statistics: xr.Dataset, draws: xr.Dataset, dims: tuple[Hashable, Hashable]
) -> xr.Dataset:
    """Follow chains or a burn-in cut from the draws alone. Thinning hides no divergence."""
    for dim in set(dims) & statistics.xindexes.keys() & draws.xindexes.keys():
        labels, kept = statistics.indexes[dim], draws.indexes[dim]
        if 0 < len(kept) < len(labels) and kept.isin(labels).all():
            (found,) = labels.isin(kept).nonzero()
            statistics = statistics.isel(
                {dim: found if dim == dims[0] else slice(found[0], found[-1] + 1)}
            )
    return statistics


def _flaw(variable: Variable, dims: Sequence[Hashable]) -> str | None:
    if not (isinstance(variable.dtype, np.dtype) and variable.dtype.kind in "biuf"):
        return f"holds {variable.dtype}"
    if not all(dim in variable.dims for dim in dims):
        return f"has dims {variable.dims}"
    return None


def _with_sample_dims(dataset: xr.Dataset, dims: tuple[Hashable, Hashable]) -> xr.Dataset:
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


def _stacked_dim(dataset: xr.Dataset, dims: tuple[Hashable, Hashable]) -> Hashable | None:
    """The dim that both chain and draw label, as `sample` does after ``az.extract``."""
    chain, draw = (dataset.variables[dim].dims if dim in dataset.coords else () for dim in dims)
    return chain[0] if len(chain) == 1 and chain == draw and chain[0] not in dims else None


def unstacked(dataset: xr.Dataset, dims: tuple[Hashable, Hashable]) -> xr.Dataset:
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
