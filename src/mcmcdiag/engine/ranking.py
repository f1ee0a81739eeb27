"""The one sort of each cell, and all that is read off it: quantiles, the fold, normal scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Self

import numpy as np

from mcmcdiag.engine import loops
from mcmcdiag.engine.arrays import Flags, Floats, Integers, Positions
from mcmcdiag.engine.scratch import Scratch

_SPARE_KEY_BITS = 9
"""Beyond those that could number the draws. With fewer, mending costs more than sorting saves."""


@dataclass(frozen=True)
class Ranking:
    """Each cell's draws in rising order, with where each one stood. Both are (cell, rank)."""

    ordered: Floats
    positions: Positions
    scratch: Scratch

    @classmethod
    def of(cls, values: Floats, lowest: Floats, highest: Floats, scratch: Scratch) -> Self:
        """Sort each row, given bounds on its values.

        Counting digits is several times faster than comparing, so the draws are sorted by rounded
        copies. Draws that round alike are mended after.
        """
        ranking = cls._empty(values.shape, scratch)
        ordered, positions = ranking.ordered, ranking.positions
        n_bits = min(ranking.size.bit_length() + _SPARE_KEY_BITS, 32)
        spare = ordered.view(np.uint64)  # free until the keys are sorted
        unsorted = loops.sort(values, highest - lowest, n_bits, spare, ordered, positions)
        for cell in unsorted.nonzero()[0]:
            positions[cell] = order = _order_of_clusters(values[cell])
            ordered[cell] = values[cell, order]
        return ranking

    @classmethod
    def _empty(cls, shape: tuple[int, ...], scratch: Scratch) -> Self:
        return cls(scratch.take(shape), scratch.take(shape, np.uint32), scratch)

    @property
    def size(self) -> int:
        """The number of draws ranked in each cell."""
        return int(self.ordered.shape[1])

    def at(self, ranks: Integers) -> Floats:
        """The draws at zero-based ranks of shape (..., cell)."""
        return np.asarray(self.ordered.take(ranks + np.arange(0, self.ordered.size, self.size)))

    def median(self) -> Floats:
        """The middle draw, or the mean of the two middle draws."""
        below, above = self.ordered[:, (self.size - 1) // 2], self.ordered[:, self.size // 2]
        middle = (below + above) / 2
        return np.where(np.isinf(middle), below / 2 + above / 2, middle)

    def has_ties(self, run: int) -> Flags:
        """Whether two draws are equal at any of every `run`-th rank, as a longer tie must be."""
        return np.asarray((self.ordered[:, 1::run] == self.ordered[:, :-1:run]).any(-1))

    def standstills(self, length: int) -> tuple[Integers, Floats]:
        """Cells and values of runs of equal draws: all of twice that length, and none under it."""
        values, places = self.ordered[:, ::length], self.positions[:, ::length].astype(np.int64)
        cells, ranks = ((values[:, 1:] == values[:, :-1]) & (np.diff(places) == length)).nonzero()
        return cells, values[cells, ranks]

    def left_quantiles(self, probs: Sequence[float]) -> Floats:
        """The ceil(S p)-th smallest draw, as (prob, cell)."""
        return self.at(np.array([[_left_rank(prob, self.size)] for prob in probs]))

    def interpolated_quantiles(self, probs: Sequence[float]) -> Floats:
        """Linear interpolation, as (prob, cell). It rounds as NumPy's does: ties depend on it."""
        weight, whole = np.modf((self.size - 1) * np.array(probs)[:, None])
        rank = whole.astype(np.int64)
        below, above = self.at(rank), self.at(np.minimum(rank + 1, self.size - 1))
        gap = above - below
        quantiles: Floats = np.where(weight < 0.5, below + gap * weight, above - gap * (1 - weight))
        return quantiles

    def only(self, kept: Flags) -> Ranking:
        """The ranking of the draws at the kept positions."""
        part = self._empty((len(self.ordered), int(kept.sum())), self.scratch)
        loops.keep_positions(self.ordered, self.positions, kept, part.ordered, part.positions)
        return part

    def normal_scores(self, scores: Floats, *, fold: bool = False) -> None:
        """Write the score of each draw, or of |x - median|, at its position. Ties share a rank."""
        table = _score_table(self.size)
        if fold:
            loops.fold_scores(self.ordered, self.positions, self.median(), table, scores)
        else:
            loops.rank_scores(self.ordered, self.positions, table, scores)


def _order_of_clusters(values: Floats) -> Integers:
    """Quicker than `argsort`: the draws' leading bits put them in runs, which are then merged."""
    mask = (1 << len(values).bit_length()) - 1
    keys = (values + 0.0).view(np.int64) & ~mask | np.arange(len(values))  # -0.0 becomes 0.0
    near: Integers = np.sort(keys) & mask
    return near[values[near].argsort(kind="stable")]


@lru_cache(maxsize=1024)
def _left_rank(prob: float, size: int) -> int:
    # As a decimal: 0.07 of 100 draws is the 7th, although 100 * 0.07 > 7 in floating point.
    return max(math.ceil(Fraction(str(prob)) * size) - 1, 0)


@lru_cache(maxsize=2)
def _score_table(size: int) -> Floats:
    """The scores of ranks 1, 2, ..., and below them those of ranks 1.5, 2.5, ..."""
    from scipy.special import ndtri

    ranks = np.arange(1, size + 1) + np.array([[0], [0.5]])
    table: Floats = ndtri((ranks - 3 / 8) / (size + 1 / 4))
    return table
