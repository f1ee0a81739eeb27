"""The chance that a healthy series varies as much as this one does: a p-value for each row.

Everything here compares a mean square with tau, the autocorrelation time. In a stationary run
their ratio is chi-squared over its degrees of freedom, except that a series of rare visits to a
tail varies in lumps. docs/verdict.md gives the reasoning.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats
from mcmcdiag.engine.series import Series, sample_variance
from mcmcdiag.verdict.calibration.batches import Batches, chain_offsets
from mcmcdiag.verdict.calibration.standard import Standard

_HIDDEN_SLOWNESS = 3
"""A slow component of small weight hides from the estimate of tau, and looks like a shifted chain.
So the true tau may be this many times its estimate, as long as the run would still be healthy.
The benchmark's kinds "slow component" need it."""
_ESTIMATE_SLACK = 1.5
"""Batches underestimate tau, by a fifth in the shortest healthy chains and by more in shorter ones.
So the estimate is multiplied by this."""
_SLOWER_CHAIN_LEVEL = 0.001
"""The level of the F test by which one chain counts as slower than the others."""
_LUMPS = 1 / 7
"""Scales the extra variance that lumps add to a log mean square. That is also multiplied by z
squared, since the rarest outcomes are single long visits, which a fixed variance makes too rare.
Fitted so that the benchmark's lumpiest kind, "repeats", keeps its budget at any number of cells."""
_OUTER_FIFTH, _STAY_IN_TIMES = 0.84, 1.2
"""At most 59% of any law lies 0.84 sd to one side of its mean (Cantelli's inequality), so a
two-state chain stays there for at most 1.2 tau on average."""
_Z = np.arange(2, 9, 0.05)
"""The normal deviates at which a limit is tried, for chances from 0.02 to 1e-19."""
CERTAIN = 1e-12
"""A chance that fails among any number of cells, so that further tests can be skipped."""


@lru_cache(maxsize=4096)
def chi2_limit(degrees: int, level: float) -> float:
    """What chi-squared over its degrees of freedom exceeds with this probability."""
    from scipy.special import chdtri

    return float(chdtri(degrees, level)) / degrees


@lru_cache(maxsize=256)
def _log_chi2_limits(degrees: int) -> Floats:
    from scipy.special import chdtri, ndtr

    return np.asarray(np.log(chdtri(degrees, ndtr(-_Z)) / degrees))


def lumpy_variance_chance(
    ratio: Floats, degrees: int, lumps: Floats, unevenness: Floats | int = 1
) -> Floats:
    """A chi-squared tail, widened on the log scale for `lumps`: the kurtosis over the ESS.

    `unevenness` divides the degrees of freedom, where a few chains make most of the variance.
    """
    from scipy.special import ndtr

    chances, limits, usual = np.ones(len(ratio)), _log_chi2_limits(degrees), 2 / degrees
    if len(rows := (ratio > math.exp(limits[0])).nonzero()[0]):
        base = np.broadcast_to(usual * unevenness, ratio.shape)[rows, None]
        widening = np.sqrt(base + _LUMPS * _Z**2 * lumps[rows, None]) - usual**0.5
        n_exceeded = (np.log(ratio[rows, None]) > limits + _Z * widening).sum(-1)
        chances[rows] = np.where(n_exceeded, ndtr(-_Z[n_exceeded - 1]), 1)
    return chances


def lumpy_mean_chance(ratio: Floats, lumps: Floats) -> Floats:
    """Both tails of a squared standardised mean, by a gamma law as skewed as such lumps make it.

    This is Wilson and Hilferty's cube-root approximation.
    """
    from scipy.special import ndtr

    skewness = np.maximum(1.5 * np.sqrt(lumps), 1e-6)
    return np.asarray(2 * ndtr(6 / skewness * (1 - np.cbrt(1 + skewness * np.sqrt(ratio) / 2))))


class Contrast(NamedTuple):
    """A mean square that would be about tau in a stationary run."""

    value: Floats
    is_material: Flags
    n_tests: float
    """Its chance is multiplied by this, as the cell is put to that many tests."""
    degrees: int
    n_draws: int
    """How many draws it averages."""
    chain_share: float = 1
    """How much of it one chain's offset can make."""


def chances_of(
    series: Series, standard: Standard, budget: float, *contrasts: Contrast, late: bool = False
) -> Floats:
    """As (contrast, row); 1 where it is immaterial, or plainly within the budget.

    Each is the largest of three chances: given the series' own tau, given the tau that a slow
    component could hide, and given that of its slowest chain.
    """
    from scipy.special import chdtrc, fdtrc

    least = min(_HIDDEN_SLOWNESS, standard.slowest_healthy)
    suspects = np.array(
        [
            c.is_material & (c.value > least * chi2_limit(c.degrees, budget / c.n_tests))
            for c in contrasts
        ]
    )
    chances = np.ones(suspects.shape)
    if not len(rows := suspects.any(0).nonzero()[0]):
        return chances
    batches = Batches(series, rows, late=late)
    time, noise_degrees = batches.within()
    hidden_time = np.clip(_HIDDEN_SLOWNESS * time, least, standard.slowest_healthy)
    slower_time = _time_of_slower_chain(batches, standard)
    for out, is_suspect, contrast in zip(chances, suspects[:, rows], contrasts, strict=True):
        value, _, n_tests, degrees, n_draws, chain_share = contrast
        value = value[rows]
        chance = fdtrc(degrees, noise_degrees, value / (_ESTIMATE_SLACK * time))
        if not (is_suspect := is_suspect & (n_tests * chance < budget)).any():
            continue
        per_visit = np.minimum(np.maximum(time, hidden_time) / n_draws, 1)
        lumps = np.maximum(batches.kurtosis - 3, 0) * per_visit
        if degrees == 1:
            if_hidden = lumpy_mean_chance(value / hidden_time, lumps)
        else:
            if_hidden = lumpy_variance_chance(value / hidden_time, degrees, lumps)
        if_slower = chdtrc(1, value / (slower_time * chain_share))
        out[rows] = np.where(is_suspect, n_tests * np.max([chance, if_hidden, if_slower], 0), 1)
    return chances


def _time_of_slower_chain(batches: Batches, standard: Standard) -> Floats:
    """The slowest chain's tau, as far as that is healthy. Zero unless it is clearly the slowest."""
    from scipy.special import fdtrc

    times, degrees = batches.by_chain()
    slowest, n_others = times.max(-1), times.shape[1] - 1
    chance = fdtrc(degrees, degrees * n_others, slowest * n_others / (times.sum(-1) - slowest))
    allowed = np.minimum(_ESTIMATE_SLACK * slowest, standard.slowest_chain)
    return np.where(chance * times.shape[1] < _SLOWER_CHAIN_LEVEL, allowed, 0)


def chance_of_slowness(series: Series, standard: Standard, suspects: Flags) -> Floats:
    """The chance that batches of some length vary this much at a healthy ESS."""
    means, sums_of_squares, _ = series.moments
    chances = np.ones(len(suspects))
    varies = np.ptp(means, axis=-1) + sums_of_squares.sum(-1) > 0
    if not len(rows := (suspects & varies).nonzero()[0]):
        return chances
    slowest, size = standard.slowest_efficient, series.segments.size
    batches = Batches(series, rows)
    times, degrees = batches.overall()
    is_long = batches.lengths > slowest  # shorter batches cannot show that tau is too long
    scales = list(zip(times.T[is_long], degrees[is_long].tolist(), strict=True))
    chains = chain_offsets(series, standard.n_chains)[rows]
    scales.append((sample_variance(chains) * size / chains.shape[1], max(chains.shape[1] - 1, 1)))
    lumps, own = batches.kurtosis * slowest / size, batches.by_chain()[0]
    has_slower_chain = _time_of_slower_chain(batches, standard) > 0
    unevenness = np.where(has_slower_chain, np.square(own).mean(-1) / own.mean(-1) ** 2, 1)
    chance = np.min(
        [lumpy_variance_chance(time / slowest, nu, lumps, unevenness) for time, nu in scales], 0
    )
    if standard.each_chain_mixes and len(rest := (chance > CERTAIN).nonzero()[0]):
        # One long stall hardly shows in a variance. Healthy stays have a geometric law.
        stay = _STAY_IN_TIMES * max(slowest, 1)
        longest = batches.longest_stay(rest, _OUTER_FIFTH)
        chance[rest] = np.minimum(chance[rest], size / stay * np.exp(-longest / stay))
    chances[rows] = chance
    return chances


def chance_of_rhat(standard: Standard, times: Floats | float, rhat: Floats | float) -> Floats:
    """The chance that a stationary series with this tau exceeds this R-hat."""
    from scipy.special import chdtrc

    n, degrees = standard.n_draws // 2, 2 * standard.n_chains - 1
    ratio = (1 + n * (rhat**2 - 1)) * np.maximum(1 - times / n, 0.1) / times
    return np.asarray(chdtrc(degrees, degrees * ratio))
