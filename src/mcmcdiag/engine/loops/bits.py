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


@helper
def _word(values: Floats, start: int, n_bits: Any, lower: float, upper: float) -> np.uint64:
    word = np.uint64(0)
    for bit in range(n_bits):
        value = values[np.uint64(start + bit)]
        word |= np.uint64((lower <= value) & (value <= upper)) << np.uint64(bit)
    return word


@loop("(f8[:, ::1], f8[::1], f8[::1], i8[::1], i8, u8[:, :, ::1])")
def pack_bits(
    values: Floats, lowers: Floats, uppers: Floats, starts: Integers, length: int, bits: Words
) -> Floats:
    """Set a bit for each draw within its row's bounds, and count them. Rows cycle through cells.

    Whole words are the quickest to fill, so a cell is packed first and then cut into segments.
    """
    n_rows, n_words, n_segments = bits.shape
    whole_word = np.int64(64)  # a literal would make Numba compile the helper twice
    n_whole, n_left = values.shape[1] >> 6, values.shape[1] & 63
    counts, whole = np.empty((n_rows, n_segments)), np.empty(n_whole + 2, np.uint64)
    for cell in range(len(values)):
        draws = values[cell]
        for row in range(cell, n_rows, len(values)):
            lower, upper = lowers[row], uppers[row]
            for index in range(n_whole):
                whole[index] = _word(draws, 64 * index, whole_word, lower, upper)
            whole[n_whole] = _word(draws, 64 * n_whole, n_left, lower, upper)
            for segment in range(n_segments):
                count = bits[row, n_words - 1, segment] = 0
                for index in range(n_words - 1):
                    start = starts[segment] + 64 * index
                    at = np.uint64(start >> 6)
                    word = _shifted(whole[at], whole[at + np.uint64(1)], start)
                    word &= ~np.uint64(0) >> np.uint64(max(64 * index + 64 - length, 0))
                    bits[row, index, segment] = word
                    count += _popcount(word)
                counts[row, segment] = count
    return counts


@helper
def _shifted(low: np.uint64, high: np.uint64, shift: int) -> np.uint64:
    """The 64 bits that start within the first of two words."""
    return low >> np.uint64(shift & 63) | high << np.uint64(1) << np.uint64(63 - (shift & 63))


@helper
def _bit(words: Words, n_segments: int, segment: int, draw: int) -> np.uint64:
    word: np.uint64 = words[np.uint64((draw >> 6) * n_segments + segment)]
    return word >> np.uint64(draw & 63) & np.uint64(1)


@loop("(u8[:, ::1], f8[:, ::1], i8, f8[::1], f8[::1], f8[:, ::1])", sums=True)
def correlate_bits(
    bits: Words, counts: Floats, length: int, intercepts: Floats, slopes: Floats, rho: Floats
) -> None:
    """Fill rho until a pair is not positive, from how many ones meet when a segment is shifted.

    With mean p, the centred products at lag t sum to: meetings + p (ones among the first t and
    the last t draws) - (N + t) p^2. Two NaN follow the last lag.
    """
    n_rows, n_segments = counts.shape
    n_lags = min(rho.shape[1] - 2, length)
    for row in range(n_rows):
        words = bits[row]
        squared_means = edges = 0.0
        for segment in range(n_segments):
            squared_means += (counts[row, segment] / length) ** 2
        rho[row, 0] = 1.0
        lag = 1
        while lag < n_lags:
            skip, meetings = (lag >> 6) * n_segments, 0
            for index in range(len(words) - n_segments - skip):
                low, high = np.uint64(index + skip), np.uint64(index + skip + n_segments)
                meetings += _popcount(words[index] & _shifted(words[low], words[high], lag))
            for segment in range(n_segments):
                ones = counts[row, segment]
                edges += ones if _bit(words, n_segments, segment, lag - 1) else 0.0
                edges += ones if _bit(words, n_segments, segment, length - lag) else 0.0
            products = meetings + edges / length - (length + lag) * squared_means
            rho[row, lag] = intercepts[row] + slopes[row] * products
            lag += 1
            if lag % 2 == 0 and not (rho[row, lag - 2] + rho[row, lag - 1] > 0):
                break
        rho[row, lag] = rho[row, lag + 1] = np.nan
