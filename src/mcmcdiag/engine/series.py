"""What the estimators need of a series: its moments and autocorrelations, half-chain by half-chain.

`Measured` holds any numbers. `Indicator` holds zeros and ones as bits, 64 to a word.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from mcmcdiag.engine import loops
from mcmcdiag.engine.arrays import Flags, Floats, Integers, Words
from mcmcdiag.engine.scratch import Scratch

_FFT_BATCH_DRAWS = 32_000
_LAGS_PER_DOUBLING, _LEADING_LAGS_PER_DOUBLING = 16, 64
"""Of a segment's length: so many lags cost about an FFT. Leading ones come in pairs, or as bits."""


@dataclass(frozen=True)
class Segments:
    """Equally long runs within a cell's draws, which lie chain after chain."""

    starts: Integers
    length: int

    @classmethod
    def chains(cls, n_chains: int, n_draws: int) -> Self:
        """Each chain, whole."""
        return cls(np.arange(n_chains) * n_draws, n_draws)

    def halved(self) -> Segments:
        """The first and last half of each segment. An odd one's middle draw is in neither."""
        half = self.length // 2
        return Segments((self.starts[:, None] + (0, self.length - half)).ravel(), half)

    @property
    def count(self) -> int:
        """M', the number of segments."""
        return len(self.starts)

    @property
    def size(self) -> int:
        """S', the number of draws in all segments."""
        return self.count * self.length


class Moments(NamedTuple):
    """Each is (row, segment). Means are taken from any fixed origin a row."""

    means: Floats
    sums_of_squares: Floats
    constant: Flags


class Variances(NamedTuple):
    """W, within segments, and V, which adds the variance between them."""

    within: Floats
    total: Floats


def sample_variance(values: Floats) -> Floats:
    """The variance along the last axis: exactly zero for equal values, or for only one."""
    count = values.shape[-1]
    deviations = values - values[..., :1]
    deviations -= deviations.sum(-1, keepdims=True) / count
    variance: Floats = np.square(deviations).sum(-1) / max(count - 1, 1)
    return variance


class Series(ABC):
    """One series a row. A row is a cell, or a probability and a cell; `shape` says which."""

    shape: tuple[int, ...]
    segments: Segments
    _scratch: Scratch

    @cached_property
    def moments(self) -> Moments:
        """The mean and spread of each segment."""
        return self._moments()

    @cached_property
    def variances(self) -> Variances:
        """W and V of each row."""
        means, sums_of_squares, _ = self.moments
        return Variances(*loops.variances(means, sums_of_squares, self.segments.length))

    def _correlation_line(self, ddof: int) -> tuple[Floats, Floats]:
        """rho = 1 - (W - autocovariance) / V, as a line in the sum of all lagged products."""
        within, total = self.variances
        return 1 - within / total, 1 / (self.segments.size - ddof * self.segments.count) / total

    def leading_autocorrelations(self, ddof: int) -> Floats:
        """rho as (row, lag), lag by lag, as far as the first pair that is not positive.

        Earlier pairs may hold their mean twice. In a row that runs on so long that
        `autocorrelations` is cheaper, NaN marks the end.
        """
        intercept, slope = self._correlation_line(ddof)
        length, n_lags = self.segments.length, self._affordable_lags(_LEADING_LAGS_PER_DOUBLING)
        rho = self._rho_table(n_lags)
        # The spread of the segments' means puts tau near N times the intercept.
        hopeless = (length * intercept > n_lags / 2).nonzero()[0] if n_lags < length else slice(0)
        intercept[hopeless] = np.nan
        self._correlate(intercept, slope, rho)
        rho[hopeless, 0] = np.nan
        return rho

    def autocorrelations(self, rows: Integers, ddof: int) -> Floats:
        """rho at every lag of the given rows, by FFT."""
        from scipy.fft import next_fast_len

        n = self.segments.length
        width = next_fast_len(2 * n - 1, real=True)
        rho = np.empty((len(rows), n))
        step = max(1, _FFT_BATCH_DRAWS // self.segments.size)
        for start in range(0, len(rows), step):
            spectra = np.fft.rfft(self.centred(rows[start : start + step], width))
            power = np.zeros((len(spectra), spectra.shape[-1]))
            loops.add_power(spectra.view(np.float64), power)
            rho[start : start + step] = np.fft.irfft(power, width)[:, :n]
        intercept, slope = self._correlation_line(ddof)
        rho *= slope[rows, None]
        rho += intercept[rows, None]
        rho[:, 0] = 1
        return rho

    @abstractmethod
    def _moments(self) -> Moments: ...

    @abstractmethod
    def _correlate(self, intercept: Floats, slope: Floats, rho: Floats) -> None: ...

    @abstractmethod
    def centred(self, rows: Integers, width: int) -> Floats:
        """Deviations from the segment means as (row, segment, width), padded with zeros."""

    @abstractmethod
    def is_uniform(self, rows: Integers) -> Flags:
        """Whether all of a row's draws are equal, those between the segments too."""

    def _affordable_lags(self, lags_per_doubling: int) -> int:
        """As many as cost less than an FFT."""
        return min(self.segments.length, lags_per_doubling * self.segments.length.bit_length())

    def _rho_table(self, n_lags: int) -> Floats:
        """Room for whole passes of eight lags, and for the pair that marks the end."""
        return self._scratch.take((math.prod(self.shape), n_lags + -n_lags % 8 + 2))


class Measured(Series):
    """A series of any numbers.

    `values` gives them as (cell, position), in memory that the next series may take over. So no
    method hands that array out.
    """

    def __init__(
        self, values: Callable[[], Floats], n_cells: int, segments: Segments, scratch: Scratch
    ) -> None:
        self._values = values
        self.shape = (n_cells,)
        self.segments = segments
        self._scratch = scratch

    @cached_property
    def _offsets_and_moments(self) -> tuple[Floats, Moments]:
        segments = self.segments
        offsets, means, squares, constant = loops.moments(
            self._values(), segments.starts, segments.length
        )
        return offsets, Moments(means, squares, constant)

    def _moments(self) -> Moments:
        return self._offsets_and_moments[1]

    def first_autocorrelations(self, n_lags: int, ddof: int) -> Floats:
        """rho as (row, lag), by whichever way is cheaper."""
        if n_lags > self._affordable_lags(_LAGS_PER_DOUBLING):
            return self.autocorrelations(np.arange(self.shape[0]), ddof)[:, :n_lags]
        rho = self._rho_table(n_lags)
        self._correlate(*self._correlation_line(ddof), rho, stops=False)
        return rho[:, :n_lags]

    def _correlate(self, intercept: Floats, slope: Floats, rho: Floats, stops: bool = True) -> None:
        offsets, segments = self._offsets_and_moments[0], self.segments
        loops.correlate(
            self._values(), segments.starts, segments.length, offsets, intercept, slope, stops, rho
        )

    def centred(self, rows: Integers, width: int) -> Floats:
        offsets, segments = self._offsets_and_moments[0], self.segments
        out = np.empty((len(rows), segments.count * width))
        loops.centre_rows(self._values(), rows, segments.starts, segments.length, offsets, out)
        return out.reshape(len(rows), segments.count, width)

    def leading_means(self, n_chains: int, length: int) -> Floats:
        """The mean of each chain's first values, as (cell, chain)."""
        chains = self._values().reshape(*self.shape, n_chains, -1)
        means: Floats = np.einsum("ijk->ij", chains[..., :length]) / length
        return means

    def at(self, positions: Integers) -> Floats:
        """A copy of the values at some positions, as (cell, position)."""
        return self._values().take(positions, axis=1)

    def is_uniform(self, rows: Integers) -> Flags:
        lowest, highest = loops.extremes(self._values()[rows])
        uniform: Flags = lowest == highest
        return uniform


class Indicator(Series):
    """The series lower <= x <= upper, for values (cell, position) and bounds (..., cell)."""

    def __init__(
        self, values: Floats, lower: Floats, upper: Floats, segments: Segments, scratch: Scratch
    ) -> None:
        self.shape = upper.shape
        self.segments = segments
        self._values, self._lower, self._upper = values, lower.ravel(), upper.ravel()
        self._scratch = scratch

    @cached_property
    def _bits_and_counts(self) -> tuple[Words, Floats]:
        """Bits as (row, word, segment), ending in an empty word, and the ones in each segment.

        In this order, one loop shifts all segments, however short they are.
        """
        segments = self.segments
        shape = (len(self._upper), (segments.length + 63) // 64 + 1, segments.count)
        bits = self._scratch.take(shape, np.uint64)
        counts = loops.pack_bits(
            self._values, self._lower, self._upper, segments.starts, segments.length, bits
        )
        return bits, counts

    def _moments(self) -> Moments:
        _, ones = self._bits_and_counts
        means = ones / self.segments.length
        sums_of_squares = means * (self.segments.length - ones)
        return Moments(means, sums_of_squares, sums_of_squares == 0)

    def _correlate(self, intercept: Floats, slope: Floats, rho: Floats) -> None:
        bits, ones = self._bits_and_counts
        words = bits.reshape(len(bits), -1)
        loops.correlate_bits(words, ones, self.segments.length, intercept, slope, rho)

    def centred(self, rows: Integers, width: int) -> Floats:
        bits, _ = self._bits_and_counts
        n = self.segments.length
        words = np.ascontiguousarray(bits[rows].swapaxes(1, 2))
        ones = np.unpackbits(words.view(np.uint8), axis=-1, count=n, bitorder="little")
        out = np.zeros((len(rows), self.segments.count, width))
        np.subtract(ones, self.moments.means[rows, :, None], out=out[..., :n])
        return out

    def is_uniform(self, rows: Integers) -> Flags:
        _, ones = self._bits_and_counts
        n_cells, n_positions = self._values.shape
        n_inside = ones[rows].sum(-1)
        if self.segments.size < n_positions:
            middles = self.segments.starts[::2] + self.segments.length
            skipped = self._values[(rows % n_cells)[:, None], middles]
            inside = (self._lower[rows, None] <= skipped) & (skipped <= self._upper[rows, None])
            n_inside += inside.sum(-1)
        uniform: Flags = (n_inside == 0) | (n_inside == n_positions)
        return uniform
