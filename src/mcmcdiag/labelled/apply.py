"""Run an estimator over every variable and coordinate."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcmcdiag import options
from mcmcdiag.engine.arrays import Codes, Floats
from mcmcdiag.engine.blocks import (
    BLOCK_DRAWS,
    MIN_SHARED_DRAWS,
    Estimator,
    estimate_cells,
    share_out,
)
from mcmcdiag.engine.conventions import Convention
from mcmcdiag.engine.scratch import Scratch
from mcmcdiag.labelled import scheduler, slabs
from mcmcdiag.labelled.cell_draws import CellDraws
from mcmcdiag.labelled.progress import Progress
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.labelled.slabs import Box, Slabs
from mcmcdiag.run.source import Variable

_BATCH_DRAWS = 8 * BLOCK_DRAWS


class Cells(NamedTuple):
    """One variable's results: its own dims in their order, then the estimator's."""

    values: Floats
    reasons: Codes


def apply(
    posterior: Posterior,
    estimator: Estimator,
    convention: Convention,
    shape: tuple[int, ...] = (),
    *,
    compute: bool = True,
    keeper: CellDraws | None = None,
) -> dict[Hashable, Cells]:
    """Each variable's results. Unless `compute`, those of chunked or unread ones are Dask arrays.

    `keeper` is offered the draws that would be costly to read again.
    """
    estimate = partial(_through_ufunc, posterior, estimator, convention, shape)
    elsewhere = slabs.not_at_hand(posterior, even_small=not compute)
    by_dask: dict[Hashable, Slabs] = {}
    streamed: dict[Hashable, Slabs] = {}
    small = []
    for name, variable in posterior.variables.items():
        if name not in elsewhere:
            small.append(name)
        elif variable.chunks or not compute or scheduler.is_chosen():
            by_dask[name] = Slabs(posterior, name)
        else:
            plan = Slabs(posterior, name)
            (by_dask if plan.needs_regrouping else streamed)[name] = plan

    results = _with_dask(by_dask, estimate, compute, keeper) if by_dask else {}
    n_cells = sum(posterior.n_cells(name) for name in [*small, *streamed])
    with Progress(n_cells, "Diagnosing") as progress:
        estimate = partial(estimate, advance=progress.advance)
        if streamed:
            results |= _slab_by_slab(posterior, streamed, estimate, shape, keeper)
        for names in _batches(posterior, small):
            joined = _joined(posterior, names)
            workers = options.workers() if joined.size > MIN_SHARED_DRAWS else 1
            results |= _parted(posterior, names, estimate(joined, workers=workers), shape)
    return {name: results[name] for name in posterior.variables}


def _through_ufunc(
    posterior: Posterior,
    estimator: Estimator,
    convention: Convention,
    shape: tuple[int, ...],
    variable: Variable,
    **how: Any,
) -> Cells:
    new_dims = {f"mcmcdiag_axis_{axis}": size for axis, size in enumerate(shape)}
    values, reasons = xr.apply_ufunc(
        partial(estimate_cells, estimator=estimator, convention=convention, shape=shape, **how),
        variable,
        input_core_dims=[posterior.sample_dims],
        output_core_dims=[list(new_dims)] * 2,
        keep_attrs=False,
        dask="parallelized",
        dask_gufunc_kwargs={"output_sizes": new_dims, "meta": (np.empty(0), np.empty(0, np.int8))},
    )
    return Cells(values.data, reasons.data)


def _with_dask(
    plans: dict[Hashable, Slabs],
    estimate: Callable[..., Cells],
    compute: bool,
    keeper: CellDraws | None,
) -> dict[Hashable, Cells]:
    with ExitStack() as cleanup:
        chunked = {name: plan.in_dask(cleanup if compute else None) for name, plan in plans.items()}
        results = {name: estimate(variable) for name, variable in chunked.items()}
        if compute:
            wanted = keeper.lazily(chunked) if keeper else {}
            results, kept = scheduler.compute((results, wanted), "Diagnosing")
            if keeper:
                keeper.keep(kept)
    return results


def _slab_by_slab(
    posterior: Posterior,
    plans: dict[Hashable, Slabs],
    estimate: Callable[..., Cells],
    shape: tuple[int, ...],
    keeper: CellDraws | None,
) -> dict[Hashable, Cells]:
    """Each thread reads a slab and then estimates it. Dask would cost more than the reading."""
    shapes = {name: (*posterior.cell_sizes(name).values(), *shape) for name in plans}
    results = {name: Cells(np.empty(s), np.empty(s, np.int8)) for name, s in shapes.items()}

    def work(tasks: Iterable[tuple[Hashable, Box]]) -> None:
        scratch = Scratch()
        for name, box in tasks:
            slab = _loaded(posterior.variables[name].isel(box))
            place = tuple(box[dim] for dim in posterior.cell_sizes(name))
            values, reasons = results[name]
            values[place], reasons[place] = estimate(slab, scratch=scratch)
            if keeper:
                keeper.offer(name, box, slab)

    tasks = [(name, box) for name, plan in plans.items() for box in plan.boxes(plan.shape)]
    share_out(tasks, work, options.workers())
    return results


def _loaded(variable: Variable) -> Variable:
    values = variable.values if variable.size else np.empty(variable.shape)
    return xr.Variable(variable.dims, values, fastpath=True)


def _batches(posterior: Posterior, names: list[Hashable]) -> Iterator[list[Hashable]]:
    """Small variables of one dtype go together, so that hundreds cost what one large one does."""
    pending: dict[np.dtype[Any], list[Hashable]] = defaultdict(list)
    n_pending: dict[np.dtype[Any], int] = defaultdict(int)
    for name in names:
        dtype, size = posterior.variables[name].dtype, posterior.variables[name].size
        if not 0 < size < BLOCK_DRAWS // 2:
            yield [name]
            continue
        pending[dtype].append(name)
        n_pending[dtype] += size
        if n_pending[dtype] >= _BATCH_DRAWS:
            n_pending[dtype] = 0
            yield pending.pop(dtype)
    yield from pending.values()


def _joined(posterior: Posterior, names: list[Hashable]) -> Variable:
    if len(names) == 1:
        return _loaded(posterior.variables[names[0]])
    cell_shape = (posterior.n_chains, posterior.n_draws)
    parts = []
    for variable in (posterior.variables[name] for name in names):
        axes = [variable.dims.index(dim) for dim in posterior.sample_dims]
        others = (axis for axis in range(variable.ndim) if axis not in axes)
        parts.append(variable.values.transpose(*others, *axes).reshape(-1, *cell_shape))
    joined = np.empty((sum(map(len, parts)), *cell_shape), parts[0].dtype)
    np.concatenate(parts, out=joined)
    return xr.Variable(("mcmcdiag_cell", *posterior.sample_dims), joined, fastpath=True)


def _parted(
    posterior: Posterior, names: list[Hashable], joined: Cells, shape: tuple[int, ...]
) -> dict[Hashable, Cells]:
    if len(names) == 1:
        return {names[0]: joined}
    parts, start = {}, 0
    for name in names:
        sizes = posterior.cell_sizes(name).values()
        stop = start + math.prod(sizes)
        parts[name] = Cells._make(result[start:stop].reshape((*sizes, *shape)) for result in joined)
        start = stop
    return parts
