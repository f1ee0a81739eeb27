"""Pick the variables and coordinates asked for."""

import math
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from mcmcdiag.arguments import choose, listed
from mcmcdiag.engine.arrays import Integers
from mcmcdiag.estimators import nested
from mcmcdiag.labelled.labels import CellIndex, as_text
from mcmcdiag.readers.inputs import open_source
from mcmcdiag.run.dims import Coords, Dims, SampleDims
from mcmcdiag.run.run import Run
from mcmcdiag.run.source import POSTERIOR, Data, Variable, indexed

type Names = str | Iterable[Hashable] | None
type Filter = Literal["like", "regex"] | None

MAX_CELLS = 100_000_000


@dataclass(frozen=True)
class Posterior:
    """The selected variables of a run. All are numeric, and have the two sample dims."""

    run: Run
    dataset: xr.Dataset
    skipped: list[Hashable]

    @property
    def sample_dims(self) -> SampleDims:
        """The chain dim and the draw dim."""
        return self.run.sample_dims

    @property
    def n_chains(self) -> int:
        """M."""
        return self.run.n_chains

    @property
    def n_draws(self) -> int:
        """L, the draws in each chain."""
        return self.run.n_draws

    @cached_property
    def variables(self) -> dict[Hashable, Variable]:
        """Each variable, without the cost of a DataArray."""
        return {name: self.dataset.variables[name] for name in self.dataset.data_vars}

    @cached_property
    def cells(self) -> CellIndex:
        """Where each cell stands, and what it is called."""
        return CellIndex({name: self.cell_sizes(name) for name in self.variables}, self._indexes)

    @cached_property
    def _indexes(self) -> dict[Hashable, pd.Index]:
        return dict(indexed(self.dataset, self.sample_dims[:1]).indexes)

    @cached_property
    def chain_labels(self) -> list[Any]:
        """Each chain's label, as a number or as text."""
        index = self._indexes.get(self.sample_dims[0], pd.RangeIndex(self.n_chains))
        return index.tolist() if index.dtype.kind in "iu" else as_text(index)

    def cell_sizes(self, name: Hashable) -> dict[Hashable, int]:
        """A variable's other dims."""
        variable, sample_dims = self.variables[name], self.sample_dims
        sizes = zip(variable.dims, variable.shape, strict=True)
        return {dim: size for dim, size in sizes if dim not in sample_dims}

    def n_cells(self, name: Hashable) -> int:
        """The number of cells in a variable."""
        return math.prod(self.cell_sizes(name).values())

    def superchains(self, ids: str | ArrayLike) -> Integers:
        """The chains of each superchain, from their ids or the name of a coordinate with them."""
        if isinstance(ids, str):
            chain, labels = self.sample_dims[0], self.dataset.coords
            valid = [name for name in labels if labels[name].dims == (chain,)]
            if ids not in valid:
                raise ValueError(
                    f"No coordinate {ids!r} on {chain!r}. Choose from {listed(valid)}."
                )
            ids = labels[ids].values
        return nested.superchains(ids, self.n_chains)

    def padded(self, has_nonfinite: Callable[[], bool]) -> list[Hashable]:
        """The variables that hold padding but cannot show it, given what the floats showed."""
        others = [name for name, variable in self.variables.items() if variable.dtype.kind != "f"]
        is_possible = others and (len(others) == len(self.variables) or has_nonfinite())
        return others if is_possible and (self.run.finished < self.n_draws).any() else []


@dataclass(frozen=True)
class Selection:
    """The keywords that every diagnostic shares with ArviZ."""

    var_names: Names = None
    filter_vars: Filter = None
    coords: Coords = None
    group: str = POSTERIOR
    sample_dims: Dims = None

    @contextmanager
    def open(
        self, data: Data, *, short_chains: bool = False, judging: bool = False
    ) -> Iterator[Posterior]:
        """The selected draws. A file is open until the block ends.

        `judging` leaves out the statistics that lie among the draws.
        """
        source, run = open_source(data, short_chains=short_chains), None
        try:
            try:
                run = Run(source, self.group, self.sample_dims, self.coords)
                posterior = self.of(run, judging=judging)
            except ValueError as error:
                if source.files and source.name not in str(error):
                    error.args = (f"{source.name}: {error}",)
                raise
            yield posterior
        finally:
            (run or source).close()

    def of(self, run: Run, *, judging: bool = False) -> Posterior:
        """Select from a run that is open."""
        dataset, dims = run.draws, run.sample_dims
        left_out = run.statistic_columns if judging else []
        names, by_name = self.names([name for name in dataset.data_vars if name not in left_out])
        if not names:
            raise ValueError(f"No variables to diagnose among {listed(dataset.data_vars)}.")
        flaws = {name: flaw for name in names if (flaw := _flaw(dataset.variables[name], dims))}
        if refused := [name for name in flaws if name in by_name or len(flaws) == len(names)]:
            causes = "; ".join(f"{name!r} {flaws[name]}" for name in refused[:5])
            raise ValueError(f"Diagnostics need real numbers along {listed(dims)}, but {causes}.")
        if (names := [name for name in names if name not in flaws]) != list(dataset.data_vars):
            dataset = dataset[names]
        n_values = sum(dataset.variables[name].size for name in names)
        if (n_cells := n_values // max(run.n_chains * run.n_draws, 1)) > MAX_CELLS:
            raise ValueError(
                f"{n_cells:,} cells are over the limit of {MAX_CELLS:,}. Select fewer."
            )
        return Posterior(run, indexed(dataset, dataset.sizes.keys() - dims), list(flaws))

    def names(self, available: list[Hashable]) -> tuple[list[Hashable], set[Hashable]]:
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

    def _filter(self) -> Callable[[str, str], bool]:
        return choose("filter_vars", self.filter_vars, {"like": _within, "regex": _searched})


def _same(term: str, name: str) -> bool:
    return term == name


def _within(term: str, name: str) -> bool:
    return term in name


def _searched(term: str, name: str) -> bool:
    try:
        return re.search(term, name) is not None
    except re.error as error:
        raise ValueError(f"{term!r} is not a regular expression: {error}.") from None


def _flaw(variable: Variable, dims: Sequence[Hashable]) -> str | None:
    if not (isinstance(variable.dtype, np.dtype) and variable.dtype.kind in "biuf"):
        return f"holds {variable.dtype}"
    if not all(dim in variable.dims for dim in dims):
        return f"has dims {variable.dims}"
    return None
