"""A block of cells: the series derived from its draws, and the gate that says what is estimable."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from typing import NamedTuple

import numpy as np

from mcmcdiag.engine import loops
from mcmcdiag.engine.arrays import AnyArray, Codes, Flags, Floats
from mcmcdiag.engine.conventions import Convention
from mcmcdiag.engine.ranking import Ranking
from mcmcdiag.engine.reasons import Estimate, Reason, first_reason
from mcmcdiag.engine.scratch import Scratch, SharedArray
from mcmcdiag.engine.series import Indicator, Measured, Segments, Series

MIN_DRAWS = 4
UNWRITTEN = 9.969209968386869e36
"""What netCDF reads where a float was never written. It counts as NaN."""
_SAFE_EXPONENT = 100
"""Within 2 to the power of plus or minus this, fourth powers of deviations stay in range."""


class Squares(NamedTuple):
    """The squared deviations, with their mean and variance over all draws."""

    series: Measured
    mean: Floats
    variance: Floats


def side_by_side(block: AnyArray, out: Floats | None = None) -> Floats:
    """(cell, chain, draw) of any type and layout, as float64 with each cell's draws together."""
    out = np.empty((len(block), block.shape[1] * block.shape[2])) if out is None else out
    if block.dtype in (np.float64, np.float32) and block.flags.aligned:
        (loops.gather if block.dtype == np.float64 else loops.gather_float32)(block, out)
    else:
        out.reshape(block.shape)[...] = block
    return out.reshape(block.shape)


class Draws:
    """The draws of some cells. What is derived from them is computed once, when first asked for."""

    def __init__(self, block: AnyArray, convention: Convention, scratch: Scratch) -> None:
        self.n_cells, self.n_chains, self.n_draws = block.shape
        self.size = self.n_chains * self.n_draws
        self.block = block
        """As it came: (cell, chain, draw), in any type and layout."""
        self.convention = convention
        self.scratch = scratch
        self.chains, self.halves = _segments(self.n_chains, self.n_draws)

        self.values: Floats = scratch.take((self.n_cells, self.size))
        side_by_side(block, self.values)

        self._derived = SharedArray(scratch.take(self.values.shape))
        self._scores: dict[tuple[bool, bool], Measured] = {}

        self.lowest, self.highest = bounds = loops.extremes(self.values)
        nonfinite = ~np.isfinite(bounds).all(0) | (self.highest == UNWRITTEN)
        self.unusable = self.nonfinite = Reason.nonfinite.where(nonfinite)
        if np.count_nonzero(nonfinite):  # no loop need know of NaN
            self.values[nonfinite] = bounds[:, nonfinite] = 0
        if np.count_nonzero(constant := self.lowest == self.highest):
            self.unusable = first_reason(self.nonfinite, Reason.constant.where(constant))

    def under(self, convention: Convention) -> Draws:
        """The same draws under other rules. What is cached holds under any."""
        other = copy.copy(self)
        other.convention = convention
        return other

    # Ranks

    @cached_property
    def ranking(self) -> Ranking:
        """All draws in order."""
        return Ranking.of(self.values, self.lowest, self.highest, self.scratch)

    def quantiles(self, probs: Sequence[float]) -> Floats:
        """Q(p) as (prob, cell)."""
        if self.convention.interpolates_quantiles:
            return self.ranking.interpolated_quantiles(probs)
        return self.ranking.left_quantiles(probs)

    @property
    def scores(self) -> Measured:
        """The normal scores of the draws."""
        return self._normal_scores(fold=False)

    @property
    def folded_scores(self) -> Measured:
        """The normal scores of |x - median|."""
        return self._normal_scores(fold=True)

    def _normal_scores(self, fold: bool) -> Measured:
        without_middles = self.convention.ranks_after_split and 0 < self.halves.size < self.size
        if (fold, without_middles) not in self._scores:
            ranking = self._ranking_of_halves if without_middles else self.ranking
            write = partial(ranking.normal_scores, fold=fold)
            self._scores[fold, without_middles] = self._derive(write)
        return self._scores[fold, without_middles]

    @cached_property
    def _ranking_of_halves(self) -> Ranking:
        in_halves = np.ones((self.n_chains, self.n_draws), bool)
        in_halves[:, self.n_draws // 2] = False
        return self.ranking.only(in_halves.ravel())

    def _derive(self, write: Callable[[Floats], None]) -> Measured:
        return Measured(self._derived.holding(write), self.n_cells, self.halves, self.scratch)

    def between(self, lower: Floats, upper: Floats, values: Floats | None = None) -> Indicator:
        """The indicator of lower <= x <= upper, where x is the draws unless given."""
        values = self.values if values is None else values
        return Indicator(values, lower, upper, self.halves, self.scratch)

    def at_most(self, upper: Floats, values: Floats | None = None) -> Indicator:
        """The indicator of x <= upper."""
        return self.between(np.full(upper.shape, -np.inf), upper, values)

    # Moments, in units that keep huge and tiny draws from overflowing when squared

    @cached_property
    def unit(self) -> Floats:
        """A power of two for each cell, so that dividing by it rounds nothing. Usually 1."""
        _, exponent = np.frexp(np.maximum(self.highest, -self.lowest))
        return np.ldexp(1.0, np.where(abs(exponent) > _SAFE_EXPONENT, exponent - 1, 0))

    @cached_property
    def _in_units(self) -> Floats:
        return self.values / self.unit[:, None] if np.count_nonzero(self.unit - 1) else self.values

    def _cut_into(self, segments: Segments) -> Measured:
        values = self._in_units
        return Measured(lambda: values, self.n_cells, segments, self.scratch)

    @cached_property
    def split(self) -> Measured:
        """The draws in half-chains."""
        return self._cut_into(self.halves)

    @cached_property
    def unsplit(self) -> Measured:
        """The draws in whole chains."""
        return self._cut_into(self.chains)

    @cached_property
    def _pooled(self) -> tuple[Floats, Floats]:
        """The mean less the first draw, and the mean squared deviation."""
        parts = self.split if self.halves.size == self.size else self.unsplit
        means, sums_of_squares, _ = parts.moments
        mean = means.sum(-1) / parts.segments.count
        between = parts.segments.length * np.square(means - mean[:, None]).sum(-1)
        return mean, (sums_of_squares.sum(-1) + between) / self.size

    @cached_property
    def mean(self) -> Floats:
        """The mean of all draws."""
        mean = (self._in_units[:, 0] + self._pooled[0]) * self.unit
        # Rounding could carry it out of range.
        return np.asarray(np.minimum(np.maximum(mean, self.lowest), self.highest))

    @cached_property
    def sd(self) -> Floats:
        """The standard deviation of all draws, with divisor S - 1."""
        sd: Floats = np.sqrt(self._pooled[1] * self.size / (self.size - 1)) * self.unit
        return sd

    @cached_property
    def squared_deviations(self) -> Squares:
        """d = (x - mean) squared."""
        values, (offset, mean) = self._in_units, self._pooled
        variance = np.empty(self.n_cells)
        # Only two equally common values reach this bound, and a rounded mean would untie them.
        bound = np.square(self.highest / self.unit - self.lowest / self.unit) / 4
        suspects = (mean > bound * (1 - 1e-9)).nonzero()[0]
        tied = [cell for cell in suspects if _is_even_split(values[cell])]

        def write(squares: Floats) -> None:
            variance[:] = loops.square_deviations(values, offset, mean, squares)
            if tied:
                squares[tied], variance[tied] = bound[tied, None], 0

        series = self._derive(write)
        series.at(np.array([0]))  # writing them finds the variance
        return Squares(series, mean, variance)

    # The gate

    def too_few(self, min_chains: int, min_draws: int = MIN_DRAWS) -> Reason:
        """The reason that no cell of this shape is estimable, if there is one."""
        if self.n_chains < min_chains:
            return Reason.too_few_chains
        return Reason.too_few_draws if self.n_draws < min_draws else Reason.estimable

    def why_constant(self, series: Series, rows: Flags, stuck: Callable[..., Flags]) -> Codes:
        """For the flagged rows, why the series is constant in segments; zero for the others.

        `stuck` is `np.any` or `np.all`: how many constant segments of the draws make a stuck chain.
        """
        reason = np.zeros(len(rows), np.int8)
        if len(flagged := rows.nonzero()[0]):
            draws = self.unsplit if series.segments is self.chains else self.split
            is_stuck = stuck(draws.moments.constant[flagged % self.n_cells], axis=-1)
            tied = self.convention.estimates_degenerate or series.is_uniform(flagged)
            derived = np.where(tied, Reason.ties, Reason.unvisited_region)
            reason[flagged] = np.where(is_stuck, Reason.stuck_chain, derived)
        return reason

    def gate(self, series: Series, value: Floats, reason: Codes) -> Estimate:
        """Each row's value, unless the cell is unusable or the row has a reason of its own."""
        if np.count_nonzero(self.unusable):
            reason = first_reason(self.unusable, reason.reshape(series.shape))
        return Estimate.unless(reason.reshape(series.shape), value.reshape(series.shape))


@lru_cache(maxsize=16)
def _segments(n_chains: int, n_draws: int) -> tuple[Segments, Segments]:
    """Chains and half-chains. A chain of one draw is its own half."""
    chains = Segments.chains(n_chains, n_draws)
    halves = chains.halved() if n_draws > 1 else replace(chains)
    return chains, halves


def _is_even_split(values: Floats) -> bool:
    return np.unique_counts(values).counts.tolist() == [len(values) / 2] * 2
