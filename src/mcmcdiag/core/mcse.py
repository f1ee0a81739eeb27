"""Monte Carlo standard errors, and the error interval of a quantile."""

from collections.abc import Callable, Sequence

import numpy as np

from mcmcdiag.core import ess
from mcmcdiag.core.arrays import Floats
from mcmcdiag.core.draws import Draws
from mcmcdiag.core.reasons import Estimate


def mean(draws: Draws) -> Estimate:
    """sd / sqrt(ESS of the mean)."""
    effective = ess.mean(draws)
    return Estimate(draws.sd / np.sqrt(effective.value), effective.reason)


def sd(draws: Draws) -> Estimate:
    """sqrt(var(d) / ESS(d) / mean(d) / 4), where d is the squared deviations."""
    effective = ess.sd(draws)
    squares = draws.pooled(draws.squared_deviations.values)
    variance = squares.moments.sums_of_squares[:, 0] / draws.size
    error = np.sqrt(variance / effective.value / draws.mean_square / 4)
    return Estimate(error * draws.unit, effective.reason)


def quantile(draws: Draws, prob: Sequence[float], effective: Estimate | None = None) -> Estimate:
    """Half the width of the error interval, as (prob, cell)."""
    effective = effective or ess.quantile(draws, prob)
    lower, upper = _bounds(draws, prob, effective.value)
    return Estimate.unless(effective.reason, upper / 2 - lower / 2)


def median(draws: Draws) -> Estimate:
    """Quantile MCSE at one half."""
    return quantile(draws, [0.5])[0]


def quantile_interval(draws: Draws, prob: Sequence[float]) -> Estimate:
    """Lower bound, estimate and upper bound, as (prob, bound, cell)."""
    effective = ess.quantile(draws, prob)
    lower, upper = _bounds(draws, prob, effective.value)
    interval = Estimate.stacked(
        Estimate.unless(effective.reason, lower),
        Estimate.unless(draws.nonfinite, draws.quantiles(prob)),
        Estimate.unless(effective.reason, upper),
    )
    return Estimate(interval.value.swapaxes(0, 1), interval.reason.swapaxes(0, 1))


def _bounds(draws: Draws, prob: Sequence[float], effective: Floats) -> Floats:
    """The draws at two quantiles of Beta(E p + 1, E (1 - p) + 1), as (bound, prob, cell)."""
    from scipy.special import betaincinv

    rules, p = draws.convention, np.array(prob)[:, None]
    levels = np.array(rules.interval_levels)[:, None, None]
    ranks = betaincinv(effective * p + 1, effective * (1 - p) + 1, levels) * draws.size - 1
    if rules.rounds_interval_outward:
        ranks[0] = np.floor(ranks[0])
    # fmax also gives the cells with no ESS a rank to read.
    return draws.ranking.at(np.fmax(np.ceil(ranks), 0).astype(np.int64))


METHODS: dict[str, Callable[..., Estimate]] = {
    method.__name__: method for method in (mean, sd, median, quantile)
}
