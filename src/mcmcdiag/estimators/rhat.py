"""R-hat: how much wider all chains are together than each is alone."""

from collections.abc import Callable

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, larger
from mcmcdiag.engine.series import Series

SeriesRhat = Callable[[Draws, Series], Estimate]


def of_series(draws: Draws, series: Series) -> Estimate:
    """sqrt(V / W)."""
    if reason := draws.too_few(min_chains=2):
        return Estimate.refused(reason, series.shape)
    within, total = series.variances
    return gated(draws, series, np.sqrt(total / within), series.moments.constant.all(-1))


def gated(draws: Draws, series: Series, rhat: Floats, frozen: Flags) -> Estimate:
    """Decline where the denominator is zero. ArviZ's convention keeps the infinite ratios."""
    if draws.convention.estimates_degenerate:
        frozen = np.isnan(rhat)
    return draws.gate(series, rhat, draws.why_constant(series, frozen, stuck=np.all))


def identity(draws: Draws, rhat: SeriesRhat = of_series) -> Estimate:
    """R-hat of whole chains."""
    return rhat(draws, draws.unsplit)


def split(draws: Draws, rhat: SeriesRhat = of_series) -> Estimate:
    """R-hat of half-chains, which also sees drift."""
    return rhat(draws, draws.split)


def z_scale(draws: Draws, rhat: SeriesRhat = of_series) -> Estimate:
    """Split R-hat of the normal scores, which needs no finite variance."""
    return rhat(draws, draws.scores)


def folded(draws: Draws, rhat: SeriesRhat = of_series) -> Estimate:
    """Split R-hat of the fold's normal scores, which sees chains that differ in scale."""
    return rhat(draws, draws.folded_scores)


def rank(draws: Draws, rhat: SeriesRhat = of_series) -> Estimate:
    """The larger of `z_scale` and `folded`."""
    location, scale = z_scale(draws, rhat), folded(draws, rhat)
    if draws.convention.estimates_degenerate and scale.reason.any():
        scale = Estimate.unless(location.reason, np.fmax(scale.value, location.value))
    return larger(location, scale)


METHODS = {method.__name__: method for method in (rank, split, z_scale, folded, identity)}
