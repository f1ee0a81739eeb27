"""Arrays that are read when they are indexed, and the boxes in which to read them."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from xarray.backends import BackendArray

# These two are not public, so no other module imports them.
from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK
from xarray.core import indexing

from mcmcdiag.engine.arrays import AnyArray
from mcmcdiag.run.source import Variable

type Sizes = dict[Hashable, int]
type Box = dict[Hashable, slice]

NETCDF_LOCK = NETCDF4_PYTHON_LOCK
"""Held by xarray for each call of the netCDF library, which is not safe on threads."""
SMALL_BYTES = 64 * 2**20
"""Draws up to this size are read at once."""
_SHORTEST_READ = 256
"""In values. Reading less from a contiguous file costs no less."""


class BoxArray(BackendArray):
    """An array on disk that can read any box of itself."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @abstractmethod
    def read(self, box: Sequence[slice]) -> AnyArray:
        """Every side has a start and a stop, and no step."""

    def lazily(self) -> Any:
        """As the data of a Variable."""
        return indexing.LazilyIndexedArray(self)

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._basic)

    def _basic(self, key: tuple[int | slice, ...]) -> Any:
        box, within = [], list[Any]()
        for index, size in zip(key, self.shape, strict=True):
            taken = range(size)[index]
            if isinstance(taken, int):
                box.append(slice(taken, taken + 1))
                within.append(0)
            else:
                box.append(slice(taken[0], taken[-1] + 1) if taken else slice(0, 0))
                within.append(slice(None, None, taken.step))
        read: Any = self.read(box)
        return read[*within, ...]


def is_unread(variable: Variable) -> bool:
    """xarray does not say. But two slices of an array in memory share it, and two reads do not."""
    corner = (slice(1),) * variable.ndim
    return bool(variable.chunks) or not np.shares_memory(
        variable[corner].values, variable[corner].values
    )


def stored_chunks(variable: Variable) -> Sizes:
    """The size along each dim of what must be read to get one value."""
    if variable.chunks:
        return {dim: max(sizes) for dim, sizes in variable.chunksizes.items()}
    if not (preferred := variable.encoding.get("preferred_chunks")):
        return grown(dict.fromkeys(variable.dims, 1), variable.sizes, _SHORTEST_READ)
    return {dim: min(preferred.get(dim, 1), size) for dim, size in variable.sizes.items()}


def grown(chunk: Mapping[Hashable, int], sizes: Mapping[Hashable, int], max_values: int) -> Sizes:
    """The largest multiple of a chunk that fits, last dims first, so that reads are long runs."""
    shape = dict(chunk)
    for dim in reversed(list(sizes)):
        shape[dim] = min(sizes[dim], shape[dim] * max(1, max_values // math.prod(shape.values())))
    return shape


def boxes(variable: Variable, shape: Sizes) -> Iterator[Box]:
    """The variable, tiled."""
    sides = (
        [slice(start, min(start + shape[dim], size)) for start in range(0, size, shape[dim])]
        for dim, size in variable.sizes.items()
    )
    return (dict(zip(variable.dims, box, strict=True)) for box in itertools.product(*sides))
