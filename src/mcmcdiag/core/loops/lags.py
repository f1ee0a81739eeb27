"""Sums over the segments of a series: moments and lagged products."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from mcmcdiag.core.arrays import Flags, Floats, Integers, Words
from mcmcdiag.core.loops.compiler import helper, loop

__all__ = ["centre_rows", "correlate", "correlate_bits", "moments", "pack_bits", "pooled_power"]

_EDGE = 8
_SEGMENTS = "i8[::1], i8"
_LINE_AND_RHO = "f8[::1], f8[::1], f8[:, ::1]"


@helper
def _deviation(value: float, first_draw: float, offset: float) -> float:
    """A helper, so that the loops that may reorder sums cannot merge the two subtractions."""
    return (value - first_draw) - offset


@loop(f"(f8[:, ::1], {_SEGMENTS})", sums=True)
def moments(values: Floats, starts: Integers, length: int) -> tuple[Floats, Floats, Flags]:
    """Each segment's mean less its first draw, its sum of squares, and whether it is constant."""
    shape = (len(values), len(starts))
    offsets, sums_of_squares, constant = np.empty(shape), np.empty(shape), np.empty(shape, np.bool_)
    for row in range(len(values)):
        for segment in range(len(starts)):
            start = starts[segment]
            first_draw = values[row, start]
            total = distance = squares = 0.0
            for draw in range(length):
                step = _deviation(values[row, np.uint64(start + draw)], first_draw, 0.0)
                total += step
                distance += abs(step)
            offset = total / length
            for draw in range(length):
                deviation = _deviation(values[row, np.uint64(start + draw)], first_draw, offset)
                squares += deviation * deviation
            offsets[row, segment] = offset
            sums_of_squares[row, segment] = squares
            constant[row, segment] = distance == 0
    return offsets, sums_of_squares, constant


@helper
def _centre(values: Floats, starts: Integers, length: int, offsets: Floats, out: Floats) -> None:
    for segment in range(len(starts)):
        start, offset = starts[segment], offsets[segment]
        first_draw = values[start]
        for draw in range(length):
            out[segment, draw] = _deviation(values[np.uint64(start + draw)], first_draw, offset)


@loop(f"(f8[:, ::1], i8[::1], {_SEGMENTS}, f8[:, ::1], f8[:, :, ::1])")
def centre_rows(
    values: Floats, rows: Integers, starts: Integers, length: int, offsets: Floats, out: Floats
) -> None:
    """Write the given rows' deviations from their segment means."""
    for index in range(len(rows)):
        _centre(values[rows[index]], starts, length, offsets[rows[index]], out[index])


@loop(f"(f8[:, ::1], {_SEGMENTS}, f8[:, ::1], {_LINE_AND_RHO})", sums=True)
def correlate(
    values: Floats,
    starts: Integers,
    length: int,
    offsets: Floats,
    intercepts: Floats,
    slopes: Floats,
    rho: Floats,
) -> None:
    """Fill rho, eight lags a pass, until a pair is not positive. Two NaN follow the last lag."""
    n_lags = rho.shape[1] - 2
    # Zeros between the segments let one long loop serve them all.
    width = length + min(n_lags, length)
    flat = np.zeros(_EDGE + len(starts) * width + _EDGE)
    padded = flat[_EDGE:-_EDGE].reshape(len(starts), width)
    for row in range(len(values)):
        _centre(values[row], starts, length, offsets[row], padded)
        lag, runs_on = 0, True
        while lag < n_lags and runs_on:
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
            # Loads are the cost, so four early draws meet two late ones.
            for draw in range(len(starts) * width - (width - length) + 3):
                early, late = np.uint64(draw + _EDGE - 3), np.uint64(draw + _EDGE + lag)
                a3, a2 = flat[early], flat[early + np.uint64(1)]
                a1, a0 = flat[early + np.uint64(2)], flat[early + np.uint64(3)]
                b0, b4 = flat[late], flat[late + np.uint64(4)]
                s0, s1, s2, s3 = s0 + a0 * b0, s1 + a1 * b0, s2 + a2 * b0, s3 + a3 * b0
                s4, s5, s6, s7 = s4 + a0 * b4, s5 + a1 * b4, s6 + a2 * b4, s7 + a3 * b4
            for products in (s0, s1, s2, s3, s4, s5, s6, s7):
                rho[row, lag] = intercepts[row] + slopes[row] * products if lag else 1.0
                if lag % 2 and not rho[row, lag - 1] + rho[row, lag] > 0:
                    runs_on = False
                lag += 1
            if n_lags < length and lag == 8 and rho[row, 7] > 1 - 24 / n_lags:
                runs_on = False  # at this rate of decay the FFT will be needed anyway
        rho[row, lag] = rho[row, lag + 1] = np.nan


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(typing_context: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), emit


@loop(f"(f8[:, ::1], f8[::1], f8[::1], {_SEGMENTS}, u8[:, :, ::1])")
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


@loop(f"(u8[:, :, ::1], f8[:, ::1], i8, {_LINE_AND_RHO})")
def correlate_bits(
    bits: Words, counts: Floats, length: int, intercepts: Floats, slopes: Floats, rho: Floats
) -> None:
    """As `correlate`, from how many ones meet when a segment is shifted against itself.

    With mean p, the centred products at lag t sum to: meetings + p (ones among the first t and
    the last t draws) - (N + t) p^2.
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


@loop("(f8[:, :, ::1],)")
def pooled_power(spectra: Floats) -> Floats:
    """Squared magnitudes summed over segments, from real and imaginary parts side by side."""
    n_rows, n_segments, n_parts = spectra.shape
    power = np.zeros((n_rows, n_parts // 2))
    for row in range(n_rows):
        for segment in range(n_segments):
            for index in range(n_parts // 2):
                real = spectra[row, segment, np.uint64(2 * index)]
                imaginary = spectra[row, segment, np.uint64(2 * index + 1)]
                power[row, index] += real * real + imaginary * imaginary
    return power
