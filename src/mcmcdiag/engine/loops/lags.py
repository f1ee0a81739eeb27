"""Sums over the segments of a series: moments and lagged products."""

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.loops.compiler import helper, loop

_EDGE = 16
"""Zeros before a row and after each long segment, for the loads that overrun them."""
_SINGLE_FIRST, _SINGLE_LAST = 16, 20
"""Lags not taken in pairs: most rows end within the first, and the rule may stop at the last."""
_LEAST_LEFT = 1 / 16
"""A sum of squares that is found by subtraction loses at most four bits."""
_SEGMENTS = "i8[::1], i8"


@helper
def _deviation(value: float, first_draw: float, offset: float) -> float:
    """A helper, so that the loops that may reorder sums cannot merge the two subtractions."""
    return (value - first_draw) - offset


@loop(f"(f8[:, ::1], {_SEGMENTS})", sums=True)
def moments(values: Floats, starts: Integers, length: int) -> tuple[Floats, Floats, Floats, Flags]:
    """Each segment's mean less its own first draw and less the row's, sum of squares and constancy.

    Measuring from a draw keeps a large offset from costing digits.
    """
    shape = (len(values), len(starts))
    offsets, means, sums_of_squares = np.empty(shape), np.empty(shape), np.empty(shape)
    constant = np.empty(shape, np.bool_)
    for row in range(len(values)):
        for segment in range(len(starts)):
            start = starts[segment]
            first_draw = values[row, start]
            total = about_first = 0.0
            for draw in range(length):
                step = _deviation(values[row, np.uint64(start + draw)], first_draw, 0.0)
                total += step
                about_first += step * step
            offset = total / length
            squares, distance = about_first - total * offset, 1.0
            if not squares > about_first * _LEAST_LEFT:  # an outlying first draw, or no spread
                squares = distance = 0.0
                for draw in range(length):
                    step = _deviation(values[row, np.uint64(start + draw)], first_draw, 0.0)
                    squares += _deviation(step, offset, 0.0) ** 2
                    distance += abs(step)
            offsets[row, segment] = offset
            means[row, segment] = _deviation(first_draw, values[row, 0], -offset)
            sums_of_squares[row, segment] = squares
            constant[row, segment] = distance == 0
    return offsets, means, sums_of_squares, constant


@loop("(f8[:, ::1], f8[::1], f8[::1], f8[:, ::1])", sums=True)
def square_deviations(values: Floats, offsets: Floats, mean_squares: Floats, out: Floats) -> Floats:
    """Write d = (x - mean)^2, given each row's mean less its first draw. Return var(d)."""
    n_rows, size = values.shape
    variances = np.empty(n_rows)
    for row in range(n_rows):
        first_draw, offset, mean_square = values[row, 0], offsets[row], mean_squares[row]
        total = 0.0
        for position in range(size):
            deviation = _deviation(values[row, position], first_draw, offset)
            out[row, position] = square = deviation * deviation
            total += (square - mean_square) * (square - mean_square)
        variances[row] = total / size
    return variances


@helper
def _centre(
    values: Floats, starts: Integers, length: int, offsets: Floats, out: Floats, width: int
) -> None:
    """Write each segment's deviations, padded with zeros to `width`."""
    for segment in range(len(starts)):
        start, offset = starts[segment], offsets[segment]
        first_draw = values[start]
        for draw in range(length):
            deviation = _deviation(values[np.uint64(start + draw)], first_draw, offset)
            out[np.uint64(segment * width + draw)] = deviation
        for draw in range(length, width):
            out[np.uint64(segment * width + draw)] = 0


@loop(f"(f8[:, ::1], i8[::1], {_SEGMENTS}, f8[:, ::1], f8[:, ::1])")
def centre_rows(
    values: Floats, rows: Integers, starts: Integers, length: int, offsets: Floats, out: Floats
) -> None:
    """Write the given rows' deviations from their segment means, spread evenly over `out`."""
    width = out.shape[1] // len(starts)
    for index in range(len(rows)):
        _centre(values[rows[index]], starts, length, offsets[rows[index]], out[index], width)


@loop(f"(f8[:, ::1], {_SEGMENTS}, f8[:, ::1], f8[::1], f8[::1], b1, f8[:, ::1])", sums=True)
def correlate(
    values: Floats,
    starts: Integers,
    length: int,
    offsets: Floats,
    intercepts: Floats,
    slopes: Floats,
    stops: bool,
    rho: Floats,
) -> None:
    """Fill rho, and if it `stops` only until a pair is not positive. Two NaN follow the last lag.

    Geyer's rule reads only the sum of a pair that it passes. So where rho runs on, both lags get
    their mean, which is one product with the means of neighbouring draws and costs half as much.
    """
    n_lags, n_segments = rho.shape[1] - 2, len(starts)
    gap = _EDGE if length > _SINGLE_FIRST + _SINGLE_LAST else _EDGE // 2
    width = length + gap
    centred, paired = np.empty(_EDGE + n_segments * width), np.empty(_EDGE + n_segments * width)
    for i in range(_EDGE):
        centred[i] = 0
    for row in range(len(values)):
        _centre(values[row], starts, length, offsets[row], centred[_EDGE:], width)
        lag, runs_on = 0, True
        pairs_end = min(n_lags, length) - _SINGLE_LAST if stops else 0
        while runs_on and lag + 8 <= n_lags:
            step = 2 if _SINGLE_FIRST <= lag < pairs_end else 1
            if step == 2 and lag == _SINGLE_FIRST:
                for i in range(len(centred) - 1):
                    paired[i] = (centred[i] + centred[i + 1]) / 2
            late = paired if step == 2 else centred
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = 0.0
            # While the gaps keep the segments apart, one long loop serves them all.
            n_spans, span = (1, n_segments * width - gap) if lag < gap else (n_segments, length)
            for segment in range(n_spans):
                # Loads are the cost, so four early draws meet two late ones.
                for draw in range(span - lag + 3 * step):
                    i = _EDGE + segment * width + draw
                    a0, a1 = centred[np.uint64(i)], centred[np.uint64(i - step)]
                    a2, a3 = centred[np.uint64(i - 2 * step)], centred[np.uint64(i - 3 * step)]
                    b0, b4 = late[np.uint64(i + lag)], late[np.uint64(i + lag + 4 * step)]
                    s0, s1, s2, s3 = s0 + a0 * b0, s1 + a1 * b0, s2 + a2 * b0, s3 + a3 * b0
                    s4, s5, s6, s7 = s4 + a0 * b4, s5 + a1 * b4, s6 + a2 * b4, s7 + a3 * b4
            for products in (s0, s1, s2, s3, s4, s5, s6, s7):
                value = intercepts[row] + slopes[row] * products if lag else 1.0
                rho[row, lag] = rho[row, lag + step - 1] = value
                lag += step
                if stops and lag % 2 == 0 and not rho[row, lag - 2] + rho[row, lag - 1] > 0:
                    runs_on = step == 2
                    if runs_on:  # the rule needs this pair's lags apart
                        lag = pairs_end = lag - 2
                    break
            # Decaying this slowly, rho would still be 0.03 at the last lag: leave it to the FFT.
            if stops and n_lags < length and lag == 8 and rho[row, 7] > 0.03 ** (7 / n_lags):
                runs_on = False
        rho[row, lag] = rho[row, lag + 1] = np.nan


@loop("(f8[:, :, ::1], f8[:, ::1])")
def add_power(spectra: Floats, power: Floats) -> None:
    """Add every segment's squared magnitudes, from real and imaginary parts side by side."""
    n_rows, n_segments, n_parts = spectra.shape
    for row in range(n_rows):
        for segment in range(n_segments):
            for index in range(n_parts // 2):
                real = spectra[row, segment, np.uint64(2 * index)]
                imaginary = spectra[row, segment, np.uint64(2 * index + 1)]
                power[row, index] += real * real + imaginary * imaginary
