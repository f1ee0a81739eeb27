"""Memory and results that live as long as one block of cells."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import DTypeLike

from mcmcdiag.engine.arrays import AnyArray

_CACHE_LINE = 64
_ARENA_BYTES = 24 * 2**20
"""Enough for a block's summary, and for NumPy to ask for huge pages."""


class Scratch:
    """One worker's temporary arrays, handed out again for each block.

    Fresh megabyte arrays come from the operating system page by page, which costs about as much
    as the statistics that fill them.
    """

    def __init__(self) -> None:
        self._arenas: list[AnyArray] = []
        self._arena = self._used = 0

    def take(self, shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> AnyArray:
        """An uninitialised array that starts on a cache line, valid until `reset`."""
        n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
        while self._arena < len(self._arenas) and not self._has_room(n_bytes):
            self._arena, self._used = self._arena + 1, 0
        if self._arena == len(self._arenas):
            arena = np.empty(max(n_bytes, _ARENA_BYTES) + _CACHE_LINE, np.uint8)
            self._arenas.append(arena[-arena.ctypes.data % _CACHE_LINE :])
        start = self._used
        self._used += n_bytes + -n_bytes % _CACHE_LINE
        return np.ndarray(shape, dtype, self._arenas[self._arena], start)

    def _has_room(self, n_bytes: int) -> bool:
        return self._used + n_bytes <= len(self._arenas[self._arena])

    def reset(self) -> None:
        """Take every array back."""
        self._arena = self._used = 0


class SharedArray:
    """One array that the derived series take turns in, so that a block stays in cache."""

    def __init__(self, array: AnyArray) -> None:
        self._array = array
        self._holder: object = None

    def holding(self, write: Callable[[AnyArray], None]) -> Callable[[], AnyArray]:
        """A way to get what `write` writes, which writes it again if it has been displaced."""
        ticket = object()

        def read() -> AnyArray:
            if self._holder is not ticket:
                write(self._array)
                self._holder = ticket
            return self._array

        return read
