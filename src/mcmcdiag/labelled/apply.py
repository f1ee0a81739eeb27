"""Run an estimator over every variable and coordinate."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from mcmcdiag import options
from mcmcdiag.engine.arrays import Codes, Floats
from mcmcdiag.engine.blocks import BLOCK_DRAWS, Estimator, estimate_cells
from mcmcdiag.engine.conventions import Convention
from mcmcdiag.labelled import scheduler
from mcmcdiag.labelled.chunks import in_slabs
from mcmcdiag.labelled.progress import Progress
from mcmcdiag.labelled.selection import Posterior, Variable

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
) -> dict[Hashable, Cells]:
    """Each variable's results. Unless `compute`, those of chunked variables are Dask arrays."""
    new_dims = {f"mcmcdiag_axis_{axis}": size for axis, size in enumerate(shape)}

    def through_ufunc(variable: Variable, **how: Any) -> Cells:
        values, reasons = xr.apply_ufunc(
            partial(estimate_cells, estimator=estimator, convention=convention, shape=shape, **how),
            variable,
            input_core_dims=[posterior.sample_dims],
            output_core_dims=[list(new_dims)] * 2,
            keep_attrs=False,
            dask="parallelized",
            dask_gufunc_kwargs={
                "output_sizes": new_dims,
                "meta": (np.empty(0), np.empty(0, np.int8)),
            },
        )
        return Cells(values.data, reasons.data)

    with ExitStack() as cleanup:
        slabs = in_slabs(posterior, lazy=not compute, cleanup=cleanup)
        results = {name: through_ufunc(variable) for name, variable in slabs.items()}
        if results and compute:
            results = scheduler.compute(results, "Diagnosing")

    in_memory = [name for name in posterior.variables if name not in slabs]
    with Progress(sum(map(posterior.n_cells, in_memory)), "Diagnosing") as progress:
        on_threads = partial(through_ufunc, workers=options.workers(), advance=progress.advance)
        for names in _batches(posterior, in_memory):
            if len(names) == 1:
                results[names[0]] = on_threads(_loaded(posterior.variables[names[0]]))
            else:
                results |= _parted(posterior, names, on_threads(_joined(posterior, names)))
    return {name: results[name] for name in posterior.variables}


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
    cell_shape = (posterior.n_chains, posterior.n_draws)
    parts = []
    for variable in (posterior.variables[name] for name in names):
        axes = [variable.dims.index(dim) for dim in posterior.sample_dims]
        parts.append(np.moveaxis(variable.values, axes, (-2, -1)).reshape(-1, *cell_shape))
    joined = np.empty((sum(map(len, parts)), *cell_shape), parts[0].dtype)
    return xr.Variable(("mcmcdiag_cell", *posterior.sample_dims), np.concatenate(parts, out=joined))


def _parted(posterior: Posterior, names: list[Hashable], joined: Cells) -> dict[Hashable, Cells]:
    parts, start = {}, 0
    for name in names:
        sizes = posterior.cell_sizes(name).values()
        stop, shape = start + math.prod(sizes), (*sizes, *joined.values.shape[1:])
        parts[name] = Cells._make(result[start:stop].reshape(shape) for result in joined)
        start = stop
    return parts
