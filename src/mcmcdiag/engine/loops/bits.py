"""Indicators as bit sets, whose lagged products are population counts."""

from typing import Any

import numpy as np
from numba import types

from mcmcdiag.engine.arrays import Floats, Integers, Words
from mcmcdiag.engine.loops.compiler import helper, instruction, loop


@instruction(lambda word: int(word).bit_count())
def _popcount(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@loop("(f8[:, ::1], f8[::1], f8[::1], i8[::1], i8, u8[:, :, ::1])")
def pack_bits(
    values: Floats, lowers: Floats, uppers: Floats, starts: Integers, length: int, bits: Words
) -> Floats:
    """Set a bit for each draw within its row's bounds, and count them. Rows cycle through cells."""
    n_rows, n_segments, n_words = bits.shape
    counts = np.empty((n_rows, n_segments))
    for cell in range(len(values)):
        for row in range(cell, n_rows, len(values)):
            lower, upper = lowers[row], uppers[row]
            for segment in range(n_segments):
                count = 0
                for index in range(n_words):
                    start, word = starts[segment] + 64 * index, np.uint64(0)
                    for bit in range(min(64, length - 64 * index)):
                        value = values[cell, np.uint64(start + bit)]
                        word |= np.uint64((lower <= value) & (value <= upper)) << np.uint64(bit)
                    bits[row, segment, index] = word
                    count += _popcount(word)
                counts[row, segment] = count
    return counts


@helper
def _bit(bits: Words, row: int, segment: int, draw: int) -> np.int64:
    return np.int64(bits[row, segment, np.uint64(draw >> 6)] >> np.uint64(draw & 63)) & 1


@loop("(u8[:, :, ::1], f8[:, ::1], i8, f8[::1], f8[::1], f8[:, ::1])")
def correlate_bits(
    bits: Words, counts: Floats, length: int, intercepts: Floats, slopes: Floats, rho: Floats
) -> None:
    """Fill rho until a pair is not positive, from how many ones meet when a segment is shifted.

    With mean p, the centred products at lag t sum to: meetings + p (ones among the first t and
    the last t draws) - (N + t) p^2. Two NaN follow the last lag.
    """
    n_rows, n_segments, n_words = bits.shape
    n_lags = min(rho.shape[1] - 2, length)
    for row in range(n_rows):
        squared_means = edges = 0.0
        for segment in range(n_segments):
            squared_means += (counts[row, segment] / length) ** 2
        rho[row, 0] = 1.0
        lag = 1
        while lag < n_lags:
            skip, down, up = lag >> 6, np.uint64(lag & 63), np.uint64(63 - (lag & 63))
            meetings = 0
            for segment in range(n_segments):
                for index in range(n_words - 1 - skip):
                    low = bits[row, segment, np.uint64(index + skip)] >> down
                    high = bits[row, segment, np.uint64(index + skip + 1)] << np.uint64(1) << up
                    meetings += _popcount(bits[row, segment, index] & (low | high))
                ends = _bit(bits, row, segment, lag - 1) + _bit(bits, row, segment, length - lag)
                edges += counts[row, segment] * ends
            products = meetings + edges / length - (length + lag) * squared_means
            rho[row, lag] = intercepts[row] + slopes[row] * products
            lag += 1
            if lag % 2 == 0 and not (rho[row, lag - 2] + rho[row, lag - 1] > 0):
                break
        rho[row, lag] = rho[row, lag + 1] = np.nan
