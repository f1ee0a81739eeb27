"""The generalised Pareto shape of a cell's tails, by the method of Zhang and Stephens (2009)."""

from collections.abc import Sequence

import numpy as np

from mcmcdiag.engine import loops
from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, Reason, first_reason
from mcmcdiag.estimators import ess

_MIN_DRAWS_IN_ALL = 30
"""Fewer leave under six draws in a tail, whose lower quartile is then its minimum."""
_PRIOR_SHAPE, _PRIOR_WEIGHT = 0.5, 10


def heavier_tail(draws: Draws, tails: Sequence[float] = (0.05, 1 - 0.05)) -> Estimate:
    """The larger of the two tails' shapes. Their length depends on the tail ESS at `tails`."""
    reason = draws.too_few(draws.convention.min_chains_for_ess)
    if reason or draws.size < _MIN_DRAWS_IN_ALL:
        return Estimate.refused(reason or Reason.too_few_draws, (draws.n_cells,))
    lengths = _tail_lengths(draws, tails)
    shapes = _fit_shape(_exceedances(draws, lengths), np.tile(lengths, 2))
    shape = np.fmax(shapes[: draws.n_cells], shapes[draws.n_cells :])
    return Estimate.unless(first_reason(draws.unusable, Reason.ties.where(np.isnan(shape))), shape)


def _tail_lengths(draws: Draws, tails: Sequence[float]) -> Integers:
    """More draws for cells that mix slowly, by ArviZ's tail ESS, which always exists."""
    size = draws.size
    efficiency = ess.tail(draws.under(ARVIZ), tails, relative=True).value
    lengths: Floats = np.where(size * efficiency > 225, 3 * np.sqrt(size / efficiency), size / 5)
    return lengths.astype(np.int64).clip(5, size // 2)


def _exceedances(draws: Draws, lengths: Integers) -> Floats:
    """How far each tail draw lies past the draw before the tail, rising and then padded with zeros.

    As (step, tail): every cell's left tail, then every cell's right tail.
    """
    steps = np.arange(lengths.max() + 1)[:, None]
    ranks = np.where(steps <= lengths, lengths - steps, lengths)
    left, right = draws.ranking.at(ranks), draws.ranking.at(draws.size - 1 - ranks)
    tails = np.concatenate([-left / draws.unit, right / draws.unit], axis=1)
    return np.ascontiguousarray(tails[1:] - tails[0])


def _fit_shape(excess: Floats, lengths: Integers) -> Floats:
    """Average theta = -k / sigma over a grid, weighted by its profile likelihood."""
    tails = np.arange(len(lengths))
    quartile, largest = excess[(lengths - 2) // 4, tails], excess[lengths - 1, tails]
    grid_sizes = 30 + np.sqrt(lengths).astype(np.int64)
    points = np.arange(grid_sizes.max())[:, None]
    thetas = 1 / largest + (1 - np.sqrt(grid_sizes / (points + 0.5))) / (3 * quartile)
    shapes = loops.sum_logs(thetas, excess) / lengths
    log_likelihoods = lengths * (np.log(-thetas / shapes) - shapes - 1)
    log_likelihoods[(points >= grid_sizes) | np.isnan(log_likelihoods)] = -np.inf
    weights = np.exp(log_likelihoods - log_likelihoods.max(0))
    theta = (thetas * weights).sum(0) / weights.sum(0)
    shape = np.log1p(-theta * excess).sum(0) / lengths
    shrunk = (lengths * shape + _PRIOR_WEIGHT * _PRIOR_SHAPE) / (lengths + _PRIOR_WEIGHT)
    return np.where(quartile > excess[0], shrunk, np.nan)
