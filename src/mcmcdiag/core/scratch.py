"""Memory and results that live as long as one block of cells."""

import math
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from mcmcdiag.core.arrays import AnyArray

T = TypeVar("T")


class Scratch:
    """One worker's temporary arrays, handed out again for each block.

    Fresh megabyte arrays come from the operating system page by page, which costs about as much
    as the statistics that fill them.
    """

    def __init__(self) -> None:
        self._buffers: dict[int, AnyArray] = {}
        self._n_taken = 0

    def take(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> AnyArray:
        """An uninitialised array, valid until `reset`."""
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        buffer = self._buffers.get(self._n_taken)
        if buffer is None or buffer.size < n_bytes:
            buffer = self._buffers[self._n_taken] = np.empty(n_bytes, np.uint8)
        self._n_taken += 1
        return np.ndarray(shape, dtype, buffer)

    def reset(self) -> None:
        """Take every array back."""
        self._n_taken = 0


class once(Generic[T]):
    """A cached property. Python 3.11's own holds one lock for all instances, stalling threads."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute

    def __get__(self, instance: object, owner: type | None = None) -> T:
        value = vars(instance)[self._compute.__name__] = self._compute(instance)
        return value
