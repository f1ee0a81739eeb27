"""Cut draws that are on disk or in Dask into slabs: whole chains of a bounded number of cells."""

import math
import tempfile
from collections.abc import Hashable, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import xarray as xr

from mcmcdiag import options
from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.labelled import scheduler
from mcmcdiag.labelled.selection import Posterior, Variable

SLAB_BYTES = 64 * 2**20
"""The most that a task reads at once. Files up to this size are spared Dask's overhead."""
_MIN_SLAB_BYTES = 4 * 2**20
_SHORTEST_READ = 256
"""In values. Reading less from a contiguous file costs no less."""


def in_slabs(posterior: Posterior, *, lazy: bool, cleanup: ExitStack) -> dict[Hashable, Variable]:
    """The variables that should go through Dask, chunked for it.

    `lazy` forbids any work now. `cleanup` removes temporary files once the slabs are used.
    """
    is_large = sum(variable.nbytes for variable in posterior.variables.values()) > SLAB_BYTES
    slabs = {}
    for name, variable in posterior.variables.items():
        if variable.size and (variable.chunks or ((is_large or lazy) and is_on_disk(variable))):
            slabs[name] = _slabs(variable, posterior.cell_sizes(name), lazy, cleanup)
    return slabs


def read_cells(posterior: Posterior, name: Hashable, positions: Integers) -> Floats:
    """A few of a variable's cells as (cell, chain, draw), reading no stored chunk twice."""
    variable, sizes = posterior.variables[name], posterior.cell_sizes(name)
    is_stored_in_chunks = variable.chunks is None and variable.encoding.get("preferred_chunks")
    if is_stored_in_chunks and variable.nbytes > SLAB_BYTES and is_on_disk(variable):
        variable = variable.chunk(_stored_chunks(variable))
    indices = (np.unravel_index(position, tuple(sizes.values())) for position in positions)
    cells = [
        variable.isel(dict(zip(sizes, index, strict=True))).transpose(*posterior.sample_dims).data
        for index in indices
    ]
    return np.array(scheduler.compute(cells, "Reading") if variable.chunks else cells, np.float64)


def is_on_disk(variable: Variable) -> bool:
    """xarray does not say. But two slices of an array in memory share it, and two reads do not."""
    corner = (slice(1),) * variable.ndim
    return not np.shares_memory(variable[corner].data, variable[corner].data)


def _slabs(
    variable: Variable, cell_sizes: Mapping[Hashable, int], lazy: bool, cleanup: ExitStack
) -> Variable:
    def n_values(n_bytes: int) -> int:
        return n_bytes // int(variable.dtype.itemsize)

    sizes, stored = variable.sizes, _stored_chunks(variable)
    share = max(_MIN_SLAB_BYTES, variable.nbytes // (2 * options.workers()))
    target = n_values(min(SLAB_BYTES, share))
    whole_chains = {dim: size for dim, size in sizes.items() if dim not in cell_sizes}
    slab = _grown(dict.fromkeys(cell_sizes, 1) | whole_chains, sizes, target // 2)
    aligned = stored | whole_chains
    if math.prod(aligned.values()) <= max(n_values(SLAB_BYTES), math.prod(slab.values())):
        if variable.chunks:  # the user's own chunks stay, unless they are tiny
            target = min(target, n_values(_MIN_SLAB_BYTES))
        return variable.chunk(_grown(aligned, sizes, target))

    # Each stored chunk holds parts of many slabs, as when a sampler streams a few draws at a time.
    if variable.chunks is None:
        variable = variable.chunk(_grown(stored, sizes, target // 4))
    if aligned != stored and not lazy and scheduler.shares_memory():
        return _through_disk(variable, slab, cleanup)
    return variable.chunk(slab)


def _stored_chunks(variable: Variable) -> dict[Hashable, int]:
    """The size along each dim of what must be read to get one value."""
    if variable.chunks:
        return {dim: max(sizes) for dim, sizes in variable.chunksizes.items()}
    if not (preferred := variable.encoding.get("preferred_chunks")):
        return _grown(dict.fromkeys(variable.dims, 1), variable.sizes, _SHORTEST_READ)
    return {dim: min(preferred.get(dim, 1), size) for dim, size in variable.sizes.items()}


def _grown(
    chunk: Mapping[Hashable, int], sizes: Mapping[Hashable, int], max_values: int
) -> dict[Hashable, int]:
    """The largest multiple of a chunk that fits, last dims first, so that reads are long runs."""
    grown = dict(chunk)
    for dim in reversed(list(sizes)):
        grown[dim] = min(sizes[dim], grown[dim] * max(1, max_values // math.prod(grown.values())))
    return grown


def _through_disk(variable: Variable, slab: Mapping[Hashable, int], cleanup: ExitStack) -> Variable:
    """Rechunk by way of an uncompressed temporary file, reading each stored chunk once.

    Dask's local rechunk would hold the whole variable in memory. Its distributed one would not.
    """
    import dask
    import dask.array
    import h5py

    folder = tempfile.TemporaryDirectory(
        prefix="mcmcdiag-", dir=dask.config.get("temporary-directory", None)
    )
    file = cleanup.enter_context(h5py.File(Path(cleanup.enter_context(folder), "draws.h5"), "w"))
    slab_shape = tuple(slab[dim] for dim in variable.dims)
    overlap = tuple(map(min, slab_shape, variable.data.chunksize))
    copy = file.create_dataset("draws", variable.shape, variable.dtype, chunks=overlap)
    scheduler.compute(dask.array.store(variable.data, copy, lock=False, compute=False), "Reading")
    return xr.Variable(variable.dims, dask.array.from_array(copy, slab_shape, name=False))
