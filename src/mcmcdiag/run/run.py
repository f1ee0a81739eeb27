"""A run: the draws, what the sampler recorded of them, and where they came from."""

import json
import os
from collections import ChainMap
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcmcdiag.arguments import listed
from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.blocks import MAX_DRAWS_PER_CELL
from mcmcdiag.run import statistics
from mcmcdiag.run.dims import (
    Coords,
    Dims,
    SampleDims,
    chain_and_draw,
    refuse_repeated_dims,
    selected,
    with_sample_dims,
)
from mcmcdiag.run.lazy import SMALL_BYTES, is_unread
from mcmcdiag.run.order import disorder
from mcmcdiag.run.padding import finished_draws, with_unwritten_as_nan
from mcmcdiag.run.sampler import Sampler
from mcmcdiag.run.source import (
    INTERRUPTED,
    LEFT_OUT,
    POSTERIOR,
    ROOT,
    STATISTICS,
    Groups,
    HoldsDiagnostics,
    LeftOut,
    NotYetReadable,
    Source,
    Variable,
    as_tree,
    indexed,
)
from mcmcdiag.run.spool import detached
from mcmcdiag.run.statistics import STAN_STATISTICS

_STATISTICS_GROUPS = {
    POSTERIOR: STATISTICS,
    "unconstrained_posterior": STATISTICS,
    "warmup_posterior": "warmup_sample_stats",
    "prior": "sample_stats_prior",
}
_NOT_SAMPLED = ("predictive", "prediction", "likelihood", "prior", "_data", "stats")
_NOTHING = xr.Dataset()
_NUMBERS = ("floating", "integer", "mixed-integer-float", "boolean", "decimal")


class Run:
    """One group of a source. What is costly is found when first asked for."""

    def __init__(
        self, source: Source, group: str, sample_dims: Dims, coords: Coords = None
    ) -> None:
        self._source, self._coords = source, coords
        self.group = _find(source, group)
        self._parent = self.group.rpartition("/")[0]
        draws = source.groups[self.group]
        if not draws.data_vars:
            raise NotYetReadable(f"No variables to diagnose in the group {self.group!r}.")
        self.sample_dims = dims = chain_and_draw(draws, sample_dims)
        n_chains, n_draws = (max(draws.sizes.get(dim, 1), 1) for dim in dims)
        if n_chains * n_draws > MAX_DRAWS_PER_CELL and not coords:
            raise _too_many(n_chains, n_draws)
        self._groups = self._without_warmup(source.groups)
        refuse_repeated_dims(draws, dims)
        draws = _in_fixed_order(self._groups[self.group])
        self.whole = _as_numbers(with_sample_dims(draws, dims), dims)
        """With a chain dim and a draw dim, at all coordinates."""
        self.draws = selected(self.whole, coords, dims)
        """The same at the selected coordinates."""
        self.n_chains, self.n_draws = (self.draws.sizes[dim] for dim in dims)
        if self.n_chains * self.n_draws > MAX_DRAWS_PER_CELL:
            raise _too_many(self.n_chains, self.n_draws)

    # The sampler

    def _sibling(self, name: str) -> str:
        return f"{self._parent}/{name}" if self._parent else name

    @cached_property
    def _statistics_group(self) -> str | None:
        name = self.group.rpartition("/")[2]
        stands_for_posterior = self._sibling(POSTERIOR) not in self._source.groups and not any(
            word in name for word in _NOT_SAMPLED
        )
        usual = _STATISTICS_GROUPS.get(name, STATISTICS if stands_for_posterior else None)
        return path if usual and (path := self._sibling(usual)) in self._source.groups else None

    @cached_property
    def statistic_columns(self) -> list[Hashable]:
        """Statistics that lie among the draws, as in a flat file made from Stan's columns."""
        return [name for name in (*STAN_STATISTICS, ".log_weight") if name in self.draws.data_vars]

    @cached_property
    def _recorded(self) -> xr.Dataset:
        if self._statistics_group:
            return _in_fixed_order(self._groups[self._statistics_group])
        return self.whole[self.statistic_columns] if self.statistic_columns else _NOTHING

    @cached_property
    def sampler(self) -> Sampler:
        """What drew the draws."""
        parent = self._groups.get(self._parent or ROOT, _NOTHING)
        attrs = ChainMap(self.draws.attrs, self._recorded.attrs, parent.attrs)
        return Sampler.of(attrs, set(map(str, self._recorded.data_vars)))

    @cached_property
    def statistics(self) -> statistics.Statistics:
        """Those of the selected draws."""
        if not self._recorded.data_vars or self.sampler.kind == "particles":
            return statistics.Statistics()
        dims = self.sample_dims
        return statistics.matched(self._recorded, self.whole, self._coords, dims, self.sampler)

    @cached_property
    def is_weighted(self) -> bool:
        """Whether the draws carry weights that differ."""
        weights = [self._recorded[name] for name in statistics.spelled(self._recorded, "weight")]
        weights += [self.draws[name] for name in (".log_weight",) if name in self.draws.variables]
        return any(w.dtype.kind == "f" and w.size and w.max() > w.min() for w in weights)

    def _without_warmup(self, groups: Groups) -> Groups:
        """A trace that was killed has not yet moved its warm-up out of the posterior."""
        if not self._statistics_group or "warmup" in self._statistics_group:
            return groups
        recorded, draw = groups[self._statistics_group], self.sample_dims[1]
        n_draws, n_early = groups[self.group].sizes.get(draw), 0
        for name in statistics.spelled(recorded, "in_warmup"):
            flags = recorded.variables[name]
            is_usable = flags.sizes.get(draw) == n_draws and flags.dtype.kind in "biuf"
            if is_usable and flags.size and (flags.isel({draw: 0}).values == 1).any():
                flagged = (flags.transpose(draw, ...).values == 1).reshape(n_draws, -1).any(-1)
                n_early = max(n_early, flagged.nonzero()[0][-1] + 1)
        if not n_early:
            return groups
        moved = {}
        for path in (self.group, self._statistics_group):
            moved[path] = groups[path].isel({draw: slice(n_early, None)})
            early = self._sibling(f"warmup_{path.rpartition('/')[2]}")
            moved[early] = groups[path].isel({draw: slice(n_early)})
        return ChainMap(moved, groups)  # type: ignore[arg-type]

    # The draws

    @cached_property
    def finished(self) -> Integers:
        """Each chain's length without its padding."""
        groups, dims = [self.draws], self.sample_dims
        is_alike = all(self._recorded.sizes.get(dim) == self.draws.sizes[dim] for dim in dims)
        if is_alike and not self._coords:
            groups.append(self._recorded)
        return finished_draws(groups, dims, from_file=bool(self.files))

    @property
    def stopped_short_of(self) -> int | None:
        """The length that was planned, if no chain reached it."""
        planned = self.draws.attrs.get(INTERRUPTED)
        return int(planned) if isinstance(planned, int | np.integer) else None

    @property
    def left_out(self) -> list[LeftOut]:
        """What the reader did not use."""
        return list(map(LeftOut._make, json.loads(self.draws.attrs.get(LEFT_OUT, "[]"))))

    @cached_property
    def disorder(self) -> str | None:
        """How the draws' labels show that they are out of order, if they do."""
        draw = self.sample_dims[1]
        if draw not in self.draws.variables or self.draws.variables[draw].dims != (draw,):
            return None
        return disorder(indexed(self.draws, [draw]).indexes[draw], self._last_cells)

    def _last_cells(self) -> Floats:
        dims, cells = self.sample_dims, [np.zeros((self.n_chains, self.n_draws))]
        for array in list(self.draws.data_vars.values())[:8]:
            if array.size and array.dtype.kind in "biuf" and set(dims) <= set(array.dims):
                last = array.isel({dim: -1 for dim in array.dims if dim not in dims})
                cells.append(last.transpose(*dims).values)
        return np.array(cells, np.float64)

    def is_on_disk(self, variable: Variable) -> bool:
        """Whether a variable of the draws is read when it is indexed."""
        return is_unread(variable) if self._source.on_disk is None else self._source.on_disk

    # Where it came from

    @property
    def is_fresh(self) -> bool:
        """Whether the draws were read from their files in this call."""
        return bool(self._source.files)

    @cached_property
    def files(self) -> tuple[Path, ...]:
        """The files behind the draws: those just read, or those that xarray remembers."""
        if self.is_fresh:
            return self._source.files
        draws = self._source.groups[self.group]
        encodings = (draws.variables[name].encoding for name in draws.data_vars)
        for encoding in (draws.encoding, *encodings):
            named = encoding.get("source") or []
            paths = list(map(Path, [named] if isinstance(named, str | os.PathLike) else named))
            if paths and all(path.exists() for path in paths):
                return tuple(paths)
        return ()

    def like_input(self, result: xr.Dataset) -> xr.Dataset | xr.DataArray:
        """A DataArray if the input was one."""
        return self._source.unwrap(result)

    def changed(
        self, change: Callable[[str, xr.Dataset], xr.Dataset], *, tree: bool = False
    ) -> Any:
        """The input, or a DataTree, with `change` made to the draws and each group beside them.

        The result does not read from the files behind it, so it can be written over them.
        """
        groups = dict(self._groups) | {self.group: self.whole}
        for path, group in groups.items():
            if path == (self._parent or ROOT) or path.rpartition("/")[0] == self._parent:
                groups[path] = change(path.rpartition("/")[2], group)
        if self.files or self._source.on_disk:
            is_large = sum(group.nbytes for group in groups.values()) > SMALL_BYTES
            groups = {path: _detached(group, is_large) for path, group in groups.items()}
        result = as_tree(groups) if tree or self.is_fresh else self._source.restore(groups)
        if self.is_fresh:
            result.encoding = dict(self._source.groups[self.group].encoding)
        return result

    def cut(self, change: Callable[[str, xr.Dataset], xr.Dataset]) -> Run:
        """This run, with `change` made to its draws and their statistics. It shares the file."""
        groups = {self.group: change(self.group.rpartition("/")[2], self.whole)}
        if path := self._statistics_group:
            groups[path] = change(path.rpartition("/")[2], self._groups[path])
        source = replace(self._source, groups=ChainMap(groups, self._groups), home=ROOT)  # type: ignore[arg-type]
        return Run(source, self.group, self.sample_dims, self._coords)

    def close(self) -> None:
        """Close the file, if this call opened one."""
        self._source.close()


def _in_fixed_order(group: xr.Dataset) -> xr.Dataset:
    """Zarr lists its arrays in another order each time, so those go by name."""
    if not any("compressors" in variable.encoding for variable in group.variables.values()):
        return group
    return group[sorted(group.variables, key=str)]


def _detached(group: xr.Dataset, is_large: bool) -> xr.Dataset:
    names = [name for name in group.variables if name not in group.xindexes]
    return group.assign({n: detached(group.variables[n], is_large=is_large) for n in names})


def _too_many(n_chains: int, n_draws: int) -> ValueError:
    return ValueError(
        f"{n_chains:,} chains of {n_draws:,} draws are over the limit of "
        f"{MAX_DRAWS_PER_CELL:,} draws a cell. Select fewer chains or draws first."
    )


def _find(source: Source, group: str) -> str:
    """The path of a group. With no ``posterior`` child, a node means its own variables."""
    groups, home = source.groups, source.home
    prefix = "" if home == ROOT else f"{home}/"
    path = prefix + name if (name := str(group).strip("/.")) else home
    if path in groups:
        return path
    if group in (POSTERIOR, home.rpartition("/")[2]) and home in groups and groups[home].data_vars:
        return home
    names = [
        path.removeprefix(prefix) for path in groups if path.startswith(prefix) and path != ROOT
    ]
    if sorted(names) == ["diagnostics", "diagnostics_reasons"]:
        raise HoldsDiagnostics(
            f"{source.name} holds saved diagnostics, not draws. Its numbers are in "
            'mcmcdiag.load(path)["diagnostics"]. Pass the posterior here.'
        )
    raise NotYetReadable(f"{source.name} has no group {group!r}. Its groups: {listed(names)}.")


def _as_numbers(draws: xr.Dataset, dims: SampleDims) -> xr.Dataset:
    """With numbers of unusual types as floats, and with NaN for what a store never wrote."""
    changed = {}
    for name in draws.data_vars:
        variable = draws.variables[name]
        if not (variable.size and set(dims) <= set(variable.dims)):
            continue
        if _holds_unusual_numbers(variable):
            changed[name] = variable.astype(np.float64)
        elif (masked := with_unwritten_as_nan(variable, dims)) is not variable:
            changed[name] = masked
    return draws.assign(changed) if changed else draws


def _holds_unusual_numbers(variable: Variable) -> bool:
    if variable.dtype == object:
        is_text = isinstance(variable[(0,) * variable.ndim].values.item(), str)
        return not is_text and pd.api.types.infer_dtype(variable.values.ravel()) in _NUMBERS
    return bool(variable.dtype.type.__module__ == "ml_dtypes")  # such as bfloat16
