"""Cut draws that are on disk or in Dask into slabs: whole chains of a bounded number of cells."""

import itertools
import math
import uuid
from collections.abc import Hashable, Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag import options
from mcmcdiag.engine.arrays import AnyArray
from mcmcdiag.labelled import scheduler
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.run.lazy import SMALL_BYTES, Sizes, boxes, grown, stored_chunks
from mcmcdiag.run.lazy import Box as Box
from mcmcdiag.run.source import Variable
from mcmcdiag.run.spool import Piece, Spool, detached

SLAB_BYTES = SMALL_BYTES
"""The most that a task reads at once, or twice that where it spares a temporary copy."""


def _is_large(posterior: Posterior) -> bool:
    return sum(variable.nbytes for variable in posterior.variables.values()) > SLAB_BYTES


def not_at_hand(posterior: Posterior, *, even_small: bool = False) -> set[Hashable]:
    """The variables in Dask, and those on disk if the draws are too many to read at once."""
    variables, run = posterior.variables, posterior.run
    is_large = even_small or _is_large(posterior)
    return {
        name
        for name, variable in variables.items()
        if variable.size and (variable.chunks or (is_large and run.is_on_disk(variable)))
    }


class Slabs:
    """How to read one variable."""

    def __init__(self, posterior: Posterior, name: Hashable) -> None:
        self.variable = variable = posterior.variables[name]
        self._sample_dims, sizes = posterior.sample_dims, dict(variable.sizes)
        most = SLAB_BYTES // int(variable.dtype.itemsize)
        target = min(most // 2, max(most // 16, variable.size // (4 * options.workers())))
        whole_chains = {dim: sizes[dim] for dim in posterior.sample_dims}
        stored = stored_chunks(variable)
        aligned = stored | whole_chains
        smallest = grown(dict.fromkeys(sizes, 1) | whole_chains, sizes, target)
        n_aligned, n_smallest = math.prod(aligned.values()), math.prod(smallest.values())
        self.needs_regrouping = n_aligned > max(2 * most, n_smallest)
        """Each stored chunk holds parts of many slabs, as when a sampler streams its draws."""
        if variable.chunks:  # the user's own chunks stay, unless they are tiny
            target = min(target, most // 16)
        self.shape = smallest if self.needs_regrouping else grown(aligned, sizes, target)
        self.reads = grown(stored, sizes, target // 2) if self.needs_regrouping else self.shape
        """The boxes in which no stored chunk is read twice."""
        self._has_whole_chains, self._posterior = aligned == stored, posterior

    def boxes(self, shape: Sizes) -> Iterator[Box]:
        """The variable, tiled."""
        return boxes(self.variable, shape)

    def in_dask(self, cleanup: ExitStack | None) -> Variable:
        """A chunk a slab. `cleanup` removes temporary files; without it, they go with the graph."""
        variable = self.variable
        name = f"draws-{uuid.uuid4().hex}"  # new, or a cluster might recall a file's old contents
        if not variable.chunks and cleanup is None:  # a lazy result may be written over its source
            variable = detached(variable, is_large=_is_large(self._posterior), piece=self.reads)
            return variable.chunk(self.shape, name=name)
        if not variable.chunks:
            variable = variable.chunk(self.reads, name=name)
        if not self.needs_regrouping or self._has_whole_chains or scheduler.client():
            return variable.chunk(self.shape)
        spool = Spool()
        if cleanup is not None:
            cleanup.callback(spool.remove)
        regrouped = _regrouped(variable.transpose(*self._sample_dims, ...), self.shape, spool)
        return regrouped.transpose(*variable.dims)


def _regrouped(variable: Variable, slab: Sizes, spool: Spool) -> Variable:
    """Rechunk by way of temporary files, reading each stored chunk once.

    Dask's local rechunk would hold the whole variable in memory. Its distributed one would not.
    """
    import dask.array
    from dask.delayed import delayed

    array = variable.data
    starts = itertools.product(*(np.cumsum([0, *sizes[:-1]]).tolist() for sizes in array.chunks))
    blocks = zip(starts, array.to_delayed().flat, strict=True)
    pieces = delayed(list)([delayed(Spool.write)(spool, start, block) for start, block in blocks])
    sides = tuple(slab[dim] for dim in variable.dims)
    chunks = dask.array.empty(array.shape, chunks=sides).chunks
    meta = np.empty((0,) * array.ndim, array.dtype)
    slabs = dask.array.map_blocks(
        _read_slab, spool, pieces, chunks=chunks, dtype=array.dtype, meta=meta
    )
    return xr.Variable(variable.dims, slabs)


def _read_slab(spool: Spool, pieces: list[Piece], block_info: Any = None) -> AnyArray:
    wanted = block_info[None]
    slab = np.empty(wanted["chunk-shape"], wanted["dtype"])
    spool.read(pieces, [slice(*side) for side in wanted["array-location"]], slab)
    return slab
