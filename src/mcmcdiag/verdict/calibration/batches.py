"""How much the means of batches of draws vary, at every length of batch.

If a series has autocorrelation time tau, then the means of long batches of b draws have variance
tau / b, in units of one draw's. Shorter batches vary less. So each length gives a low estimate of
tau with a known chi-squared law, and a slow component of small weight shows at the long ones.
"""

from functools import cached_property, lru_cache

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.series import Series

_SHORTEST_BATCH = 4
_TIMES_PER_BATCH = 4
"""A batch counts as long at four times tau, where it shows 7/8 of an AR(1)'s tau."""
_CHAIN_SCALE = 4
"""One chain's tau comes from 2^4 batches a half-chain, which gives it to within a quarter."""
_STEADY_DEGREES = 50
"""An estimate with this many degrees of freedom is good to a fifth."""


def spread(series: Series) -> tuple[Floats, Floats]:
    """The segments' means less the grand mean, in standard deviations; and the variance."""
    means, sums_of_squares, _ = series.moments
    offsets = means - means.sum(-1, keepdims=True) / means.shape[1]
    between = series.segments.length * np.einsum("ij,ij->i", offsets, offsets)
    variance = (sums_of_squares.sum(-1) + between) / (series.segments.size - 1)
    return offsets / np.sqrt(variance)[:, None], variance


def chain_offsets(series: Series, n_chains: int) -> Floats:
    """The same offsets for whole chains, as (row, chain)."""
    offsets, _ = spread(series)
    return np.asarray(offsets.reshape(len(offsets), n_chains, -1).mean(-1))


class Batches:
    """Some rows of a series, with each segment cut into 1, 2, 4, ... batches.

    `late` takes tau only from the second halves, which a far start has not disturbed.
    """

    def __init__(self, series: Series, rows: Integers, *, late: bool = False) -> None:
        n, used = series.segments.length, slice(late, None, 1 + late)
        offsets, variance = spread(series)
        self._offsets, self._variance = offsets[rows], variance[rows]
        self._centred = series.centred(rows, n)
        self._n_segments = self._offsets[:, used].shape[1]
        edges, sizes = _cuts(n)
        self._counts = 2 ** np.arange(len(sizes))
        self.lengths = n / self._counts
        sums = np.add.reduceat(self._centred[:, used], edges, axis=-1)
        self._squares = np.zeros((len(rows), len(sizes)))
        self._by_segment, self._segment_degrees = np.zeros_like(sums), 1
        for scale in range(len(sizes) - 1, 0, -1):
            by_segment = np.square(sums) / sizes[scale]
            self._squares[:, scale] = by_segment.sum((1, 2))
            if scale >= min(_CHAIN_SCALE, len(sizes) - 1):
                self._by_segment, self._segment_degrees = by_segment, 2**scale - 1
            sums = sums[..., ::2] + sums[..., 1::2]
        self._squares /= self._variance[:, None]

    @cached_property
    def kurtosis(self) -> Floats:
        """3 for a normal law. A series of rare events has more, and varies in lumps."""
        whole = self._centred + (self._offsets * np.sqrt(self._variance)[:, None])[..., None]
        np.square(whole, out=whole)
        fourth = np.einsum("ijk,ijk->i", whole, whole) / whole[0].size
        return np.asarray(fourth / np.square(self._variance))

    def overall(self) -> tuple[Floats, Integers]:
        """tau about the grand mean, as (row, length); and its degrees of freedom."""
        between = self.lengths[0] * np.square(self._offsets).sum(-1, keepdims=True)
        degrees = self._n_segments * self._counts - 1
        return (self._squares + between) / degrees, degrees

    def longest_stay(self, rows: Integers, beyond: float) -> Integers:
        """The most draws in a row that a chain spends over this many sd to one side."""
        sd = np.sqrt(self._variance[rows])[:, None, None]
        values = self._centred[rows] / sd + self._offsets[rows, :, None]
        sides = (values > beyond).view(np.int8) - (values < -beyond).view(np.int8)
        chains = sides.reshape(-1, 2 * sides.shape[-1])
        (starts,) = np.diff(chains, prepend=np.int8(2)).ravel().nonzero()
        stays = np.diff(starts, append=chains.size) * abs(chains.ravel()[starts])
        return np.maximum.reduceat(stays, starts.searchsorted(np.arange(len(rows)) * sides[0].size))

    def by_chain(self) -> tuple[Floats, int]:
        """Each chain's own tau, roughly, as (row, chain); and its degrees of freedom."""
        n_chains = max(self._offsets.shape[1] // 2, 1)
        squares = self._by_segment.reshape(len(self._variance), n_chains, -1).sum(-1)
        degrees = self._segment_degrees * self._n_segments // n_chains
        return squares / (degrees * self._variance[:, None]), degrees

    def within(self) -> tuple[Floats, Integers]:
        """One tau a row that disagreement cannot raise, and its degrees of freedom.

        It is the largest estimate among the steady ones and those from batches that are not yet
        several times as long as it.
        """
        if len(self.lengths) == 1:  # single draws tell only that tau is at most their number
            n_rows = len(self._squares)
            return np.full(n_rows, self.lengths[0]), np.full(n_rows, self._n_segments)
        degrees = self._n_segments * (self._counts[1:] - 1)
        times = self._squares[:, 1:] / degrees
        so_far = np.maximum.accumulate(times[:, ::-1], axis=1)[:, ::-1]
        steady = min(int(np.searchsorted(degrees, _STEADY_DEGREES)), len(degrees) - 1)
        times = np.maximum(so_far, so_far[:, steady, None])
        long_enough = self.lengths[1:] >= _TIMES_PER_BATCH * times
        scale = (long_enough * np.arange(len(degrees))).max(-1)
        return times[np.arange(len(times)), scale], degrees[scale]


@lru_cache(maxsize=16)
def _cuts(n: int) -> tuple[Integers, list[Integers]]:
    """Where the shortest batches start, and the sizes of the batches of each length."""
    n_halvings = max((n // _SHORTEST_BATCH).bit_length() - 1, min(n - 1, 1))
    edges = np.arange(2**n_halvings + 1) * n >> n_halvings
    return edges[:-1], [np.diff(edges[:: 2**merges]) for merges in range(n_halvings, -1, -1)]
