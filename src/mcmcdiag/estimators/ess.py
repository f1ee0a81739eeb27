"""Effective sample size: one estimator, and the series that each method puts through it."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mcmcdiag.engine import loops
from mcmcdiag.engine.arrays import Codes, Floats
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.ranking import Ranking
from mcmcdiag.engine.reasons import Estimate, Reason, first_reason, smaller
from mcmcdiag.engine.series import Series, sample_variance

TAIL_PROBS = (0.05, 0.95)
_ROUNDING = 1e-12
"""A few discrete draws can give a tau of exactly zero, which is computed as nearly zero."""


def of_series(draws: Draws, series: Series, relative: bool = False) -> Estimate:
    """S' / tau, at most S' log10 S'."""
    rules = draws.convention
    if too_few := draws.too_few(rules.min_chains_for_ess):
        return Estimate.refused(too_few, series.shape)
    size = series.segments.size
    reason = _why_declined(draws, series)
    tau = _autocorrelation_time(draws, series, reason)
    ess = (1 if relative else size) / np.maximum(tau, 1 / math.log10(size))
    if rules.estimates_degenerate:
        ess[series.variances.total == 0] = size  # ArviZ does not make this one relative
    elif np.count_nonzero(antithetic := tau <= _ROUNDING):
        reason = np.where(reason, reason, Reason.antithetic.where(antithetic))
    return draws.gate(series, ess, reason)


def _why_declined(draws: Draws, series: Series) -> Codes:
    constant = series.moments.constant
    if draws.convention.estimates_degenerate or not np.count_nonzero(constant):
        return np.zeros(len(constant), np.int8)
    return draws.why_constant(series, constant.any(-1), stuck=np.any)


def _autocorrelation_time(draws: Draws, series: Series, declined: Codes) -> Floats:
    """Geyer's rule usually stops within a few lags, so only rows that run on get the FFT."""
    rules, n = draws.convention, series.segments.length
    n_pairs = max(n - rules.unpaired_lags, 0) // 2

    def geyer(rho: Floats) -> Floats:
        return loops.geyer_time(rho, n, n_pairs, rules.drops_negative_last_lag)

    tau = geyer(series.leading_autocorrelations(rules.autocovariance_ddof))
    if np.count_nonzero(unfinished := np.isnan(tau)):
        rows = (unfinished & (series.variances.total > 0) & (declined == 0)).nonzero()[0]
        if len(rows):
            tau[rows] = geyer(series.autocorrelations(rows, rules.autocovariance_ddof))
    return tau


def autocorrelation(draws: Draws, n_lags: int) -> Estimate:
    """The combined rho of the draws, as (lag, cell)."""
    rules, series = draws.convention, draws.split
    if too_few := draws.too_few(rules.min_chains_for_ess):
        return Estimate.refused(too_few, (n_lags, draws.n_cells))
    rho = series.first_autocorrelations(n_lags, rules.autocovariance_ddof)
    reason = first_reason(
        _why_declined(draws, series), Reason.stuck_chain.where(series.variances.total == 0)
    )
    return Estimate.unless(first_reason(draws.unusable, reason), rho.T)


def bulk(draws: Draws, *, relative: bool = False) -> Estimate:
    """ESS of the normal scores."""
    return of_series(draws, draws.scores, relative)


def quantile(draws: Draws, prob: Sequence[float], *, relative: bool = False) -> Estimate:
    """ESS of the indicator x <= Q(p), as (prob, cell)."""
    return of_series(draws, draws.at_most(draws.quantiles(prob)), relative)


def median(draws: Draws, *, relative: bool = False) -> Estimate:
    """Quantile ESS at one half."""
    return quantile(draws, [0.5], relative=relative)[0]


def tail(draws: Draws, prob: Sequence[float] = TAIL_PROBS, *, relative: bool = False) -> Estimate:
    """The smaller of two quantile ESS."""
    tails = quantile(draws, prob, relative=relative)
    return smaller(tails[0], tails[1])


def local(draws: Draws, prob: Sequence[float], *, relative: bool = False) -> Estimate:
    """ESS of the indicator Q(a) <= x <= Q(b)."""
    lower, upper = draws.quantiles(prob)
    return of_series(draws, draws.between(lower, upper), relative)


def mean(draws: Draws, *, relative: bool = False) -> Estimate:
    """ESS of the draws."""
    return of_series(draws, draws.split, relative)


def sd(draws: Draws, *, relative: bool = False) -> Estimate:
    """ESS of the squared deviations."""
    return of_series(draws, draws.squared_deviations.series, relative)


def mad(draws: Draws, *, relative: bool = False) -> Estimate:
    """ESS of the indicator that the fold is at most its own median."""
    fold = draws.scratch.take(draws.values.shape)
    np.abs(np.subtract(draws.values, draws.ranking.median()[:, None], out=fold), out=fold)
    ranking = Ranking.of(fold, np.zeros(draws.n_cells), draws.highest - draws.lowest, draws.scratch)
    return of_series(draws, draws.at_most(ranking.median(), fold), relative)


def folded(draws: Draws, *, relative: bool = False) -> Estimate:
    """ESS of the fold's normal scores."""
    return of_series(draws, draws.folded_scores, relative)


def identity(draws: Draws, *, relative: bool = False) -> Estimate:
    """ESS of the draws in whole chains."""
    return of_series(draws, draws.unsplit, relative)


def chains(draws: Draws, *, relative: bool = False) -> Estimate:
    """ESS of the mean, from the spread of the chains' means. It needs no autocorrelations."""
    if too_few := draws.too_few(min_chains=2, min_draws=1):
        return Estimate.refused(too_few, (draws.n_cells,))
    variance_of_mean = sample_variance(draws.unsplit.moments.means) / draws.n_chains
    ess = np.square(draws.sd / draws.unit) / variance_of_mean
    reason = Reason.ties.where(~(ess < draws.size / _ROUNDING))  # the means are all equal
    return draws.gate(draws.unsplit, ess / (draws.size if relative else 1), reason)


METHODS: dict[str, Callable[..., Estimate]] = {
    "bulk": bulk,
    "tail": tail,
    "quantile": quantile,
    "median": median,
    "mean": mean,
    "sd": sd,
    "mad": mad,
    "local": local,
    "folded": folded,
    "z_scale": bulk,
    "identity": identity,
    "chains": chains,
}
