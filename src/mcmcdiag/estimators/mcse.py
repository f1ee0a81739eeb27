"""Monte Carlo standard errors, and the error interval of a quantile."""

from collections.abc import Callable, Sequence

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate
from mcmcdiag.estimators import ess


def mean(draws: Draws) -> Estimate:
    """sd / sqrt(ESS of the mean)."""
    return _of_mean(draws, ess.mean(draws))


def chains(draws: Draws) -> Estimate:
    """sqrt(variance of the chains' means / M)."""
    return _of_mean(draws, ess.chains(draws))


def _of_mean(draws: Draws, effective: Estimate) -> Estimate:
    return Estimate(draws.sd / np.sqrt(effective.value), effective.reason)


def sd(draws: Draws) -> Estimate:
    """sqrt(var(d) / ESS(d) / mean(d) / 4), where d is the squared deviations."""
    effective = ess.sd(draws)
    squares = draws.squared_deviations
    error = np.sqrt(squares.variance / effective.value / squares.mean / 4)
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
    rules, p = draws.convention, np.array(prob)[:, None]
    a, b = effective * p + 1, effective * (1 - p) + 1
    ranks = beta_ranks(a, b, rules.interval_levels, draws.size) - 1
    if rules.rounds_interval_outward:
        ranks[0] = np.floor(ranks[0])
    # fmax also gives the cells with no ESS a rank to read.
    return draws.ranking.at(np.fmax(np.ceil(ranks), 0).astype(np.int64))


def beta_ranks(a: Floats, b: Floats, levels: Sequence[float], size: int) -> Floats:
    """`size` times the quantiles of Beta(a, b), exact once rounded up or down, as (level, ...).

    The levels lie one sd from the mean, where skew hardly moves a quantile. So the normal
    approximation is within `doubt`, and only ranks that close to a whole number need inverting.
    Its largest error, on a grid of a from 1 to 1e6 and b up to 1e7 a, is 0.77 of that.
    """
    from scipy.special import betaincinv, ndtri

    level = np.array(levels)[:, None, None]
    total, least = a + b, np.minimum(a, b)
    sd = size / total * np.sqrt(a * b / (total + 1))
    ranks: Floats = size * a / total + ndtri(level) * sd
    doubt = sd * (0.3 / least + 0.005 / np.sqrt(least))
    which, *cells = (abs(ranks - np.rint(ranks)) <= doubt).nonzero()
    ranks[which, *cells] = size * betaincinv(a[*cells], b[*cells], level.flat[which])
    return ranks


METHODS: dict[str, Callable[..., Estimate]] = {
    method.__name__: method for method in (mean, sd, median, quantile, chains)
}
