"""Each chain's share of draws below the pooled quantiles, and how far chance lets it stray."""

import math
from typing import NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.scratch import Scratch
from mcmcdiag.verdict.calibration.batches import Batches

FALSE_ALARMS = 0.01
_PROBS = np.arange(1, 40) / 40
_INDEPENDENT_POINTS = 20
"""Neighbouring points move together: a Brownian bridge on this grid strays like twenty apart."""


class RankBand(NamedTuple):
    """At the points `share` of all draws."""

    share: Floats
    differences: Floats
    """As (chain, point)."""
    band: Floats


@np.errstate(all="ignore")
def rank_band(cell: Floats) -> RankBand:
    """A band for all chains and points at once, widened by each quantile's autocorrelation time.

    That time comes from within the half-chains, so a chain that is off cannot widen its own band.
    """
    from scipy.special import ndtri, stdtrit

    draws = Draws(cell[None], ARVIZ, Scratch())
    quantiles = np.unique(draws.ranking.left_quantiles(_PROBS.tolist()))[:, None]
    series = draws.at_most(quantiles)
    below = series.moments.means.reshape(len(quantiles), draws.n_chains, -1).mean(-1).T
    share = below.mean(0)
    times, degrees = Batches(series, np.arange(len(quantiles))).within()
    level = FALSE_ALARMS / (draws.n_chains * _INDEPENDENT_POINTS)
    z, t = -ndtri(level / 2), -stdtrit(degrees, level / 2)
    per_draw = np.nan_to_num(times) / draws.n_draws
    # A chain visits a tail only a few times, so its share there is skewed.
    lumps = np.nan_to_num(per_draw * np.square(1 - 2 * share) / (share * (1 - share)))
    skewness = np.maximum(1.5 * np.sqrt(lumps), 1e-6)
    limit = t / z * 2 / skewness * ((1 + skewness * z / 6) ** 3 - 1)  # as in `lumpy_mean_chance`
    variance = share * (1 - share) * per_draw * (1 - 1 / draws.n_chains)
    return RankBand(share, below - share, limit * np.sqrt(variance) + math.ulp(1))
