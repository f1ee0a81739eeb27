"""The tests of one series: is its trouble both material and beyond chance?

docs/verdict.md derives them, and ``python -m tests.benchmarks verdict`` measures their errors.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.engine.series import Series, sample_variance
from mcmcdiag.verdict.batches import Batches, chain_offsets, spread
from mcmcdiag.verdict.standard import RHAT_LIMIT, Standard

# Upper bounds on false alarms, reached only if every cell is as slow as a healthy one can be.
_DISAGREEMENT_ALARMS, _EFFICIENCY_ALARMS = 0.012, 0.018
_ODD_CHAIN_SHARE = 5
"""One chain that is off is the commonest fault, so its test gets most of the allowance."""

_HIDDEN_SLOWNESS = 3
"""A slow component of small weight looks like a shifted chain. So tau may be this many times its
estimate, as long as the run would still be healthy."""
_ESTIMATE_SLACK = 1.5
"""Batches underestimate tau: by a fifth in the shortest healthy chains, and more beyond."""

_SLOWER_CHAIN_ALARMS = 0.001
_OUTER_FIFTH, _STAY_IN_TIMES = 0.84, 1.2
"""At most 59% of any law lies 0.84 sd to one side, so a mean stay there is at most 1.2 tau."""
_LUMPS = 1 / 7
"""Times z squared, as the far tail is one long visit. Fitted to the lumpiest healthy kind,
Metropolis's repeats at an ESS of 650: 2% of false alarms at 10, 100 and 1,000 cells."""

_MATERIAL_DRIFT = 0.2
"""In sd. It moves the mean by twice the MCSE that an ESS of 400 allows."""
_MATERIAL_SHIFT = 1.0
"""In sd. One chain of four this far off gives an R-hat of 1.1; among hundreds, R-hat hides it."""
_MATERIAL_VARIANCE = RHAT_LIMIT**2 - 1


class Agreement(NamedTuple):
    """For each row."""

    apart: Flags
    drifts: Flags
    """All chains move the same way between their halves."""


@lru_cache(maxsize=4096)
def f_limit(degrees: int, noise_degrees: float, level: float) -> float:
    """What a ratio of variances passes with this probability."""
    from scipy.special import betaincinv, chdtri

    if noise_degrees > 1e6:
        return float(chdtri(degrees, level)) / degrees
    # Not by fdtri, which takes 1 - level, and so loses small levels to rounding.
    share_of_noise = float(betaincinv(noise_degrees / 2, degrees / 2, level))
    return (1 / share_of_noise - 1) * noise_degrees / degrees


def _lumpy_variance_limit(
    degrees: int, level: float, lumps: Floats, unevenness: Floats | int = 1
) -> Floats:
    """A chi-squared limit, widened on the log scale for `lumps`: the kurtosis over the ESS.

    `unevenness` divides the degrees of freedom, where a few chains make most of the variance.
    """
    z, usual = math.sqrt(f_limit(1, math.inf, 2 * level)), 2 / degrees
    widening = np.sqrt(usual * unevenness + _LUMPS * z**2 * lumps) - usual**0.5
    return np.asarray(f_limit(degrees, math.inf, level) * np.exp(z * widening))


def lumpy_mean_limit(level: float, lumps: Floats) -> Floats:
    """The squared limit of a standardised mean, by a gamma law with the skewness of such visits."""
    z, skewness = math.sqrt(f_limit(1, math.inf, level)), np.maximum(1.5 * np.sqrt(lumps), 1e-6)
    return np.square(2 / skewness * ((1 + skewness * z / 6) ** 3 - 1))


class Contrast(NamedTuple):
    """A mean square that would be about tau in a stationary run."""

    value: Floats
    is_material: Flags
    level: float
    degrees: int
    n_draws: int
    """How many draws it averages."""
    chain_share: float = 1
    """How much of it one chain's offset can make."""


def beyond_chance(
    series: Series, standard: Standard, *contrasts: Contrast, late: bool = False
) -> list[Flags]:
    """Whether each is material, and more than the series' own tau or a healthy one can explain."""
    suspects = [
        c.is_material & (c.value > f_limit(c.degrees, math.inf, c.level) * _least_time(standard))
        for c in contrasts
    ]
    if not len(rows := np.any(suspects, axis=0).nonzero()[0]):
        return suspects
    batches = Batches(series, rows, late=late)
    time, noise_degrees = batches.within()
    healthy_time = np.clip(_HIDDEN_SLOWNESS * time, _least_time(standard), standard.slowest_healthy)
    slower = _slowest_chain(batches, standard)
    kinds, kind = np.unique(noise_degrees, return_inverse=True)
    for flags, contrast in zip(suspects, contrasts, strict=True):
        value, _, level, degrees, n_draws, chain_share = contrast
        own = np.array([f_limit(degrees, noise, level) for noise in kinds.tolist()])[kind]
        flags[rows] &= value[rows] > _ESTIMATE_SLACK * time * own
        flags[rows] &= value[rows] > slower * chain_share * f_limit(1, math.inf, level)
        if flags.any():
            per_visit = np.minimum(np.maximum(time, healthy_time) / n_draws, 1)
            lumps = np.maximum(batches.kurtosis - 3, 0) * per_visit
            if degrees == 1:
                limit = lumpy_mean_limit(level, lumps)
            else:
                limit = _lumpy_variance_limit(degrees, level, lumps)
            flags[rows] &= value[rows] > healthy_time * limit
    return suspects


def _slowest_chain(batches: Batches, standard: Standard) -> Floats:
    """Its tau, as far as that is healthy, in the rows where it is clearly above the others'."""
    times, degrees = batches.by_chain()
    slowest = times.max(-1)
    others = (times.sum(-1) - slowest) / (times.shape[1] - 1)
    limit = f_limit(degrees, degrees * (times.shape[1] - 1), _SLOWER_CHAIN_ALARMS / times.shape[1])
    allowed = np.minimum(_ESTIMATE_SLACK * slowest, standard.longest_time)
    return np.where(slowest > limit * others, allowed, 0)


def _least_time(standard: Standard) -> float:
    return min(_HIDDEN_SLOWNESS, standard.slowest_healthy)


def agreement(series: Series, standard: Standard, usable: Flags) -> Agreement:
    """Contrasts of all half-chains, of the oddest chain, and of first with second halves."""
    n_tests = 2 * (2 + _ODD_CHAIN_SHARE)  # on the draws and on their fold
    level = standard.level(_DISAGREEMENT_ALARMS, n_tests)
    if standard.superchains is not None:
        apart, drifts = _agreement_of_superchains(series, standard.superchains, level, usable)
        return Agreement(apart | _has_outlier(series, standard, level, usable), drifts)
    offsets, _ = spread(series)
    n_chains, n, size = standard.n_chains, series.segments.length, series.segments.size
    within, total = series.variances
    fails_rhat, degrees = usable & (total > RHAT_LIMIT**2 * within), 2 * n_chains - 1
    between = n * np.square(offsets).sum(-1) / degrees
    drift = 2 * offsets[:, ::2].sum(-1) / n_chains
    is_drift = usable & (abs(drift) > _MATERIAL_DRIFT)
    apart, odd, drifts = beyond_chance(
        series,
        standard,
        Contrast(between, fails_rhat, level, degrees, size, chain_share=1.5 / degrees),
        _oddest_chain(series, offsets, level, usable, fails_rhat),
        Contrast(np.square(drift) * size / 4, is_drift, level, 1, size, chain_share=1 / n_chains),
    )
    return Agreement(apart | odd, drifts)


def _oddest_chain(
    series: Series, offsets: Floats, level: float, usable: Flags, fails_rhat: Flags
) -> Contrast:
    n_chains, n_draws = series.segments.count // 2, 2 * series.segments.length
    share = (n_chains - 1) / n_chains
    shift = abs(offsets[:, ::2] + offsets[:, 1::2]).max(-1) / 2 / share
    is_material = fails_rhat | (usable & (shift > _MATERIAL_SHIFT))
    own_level = _ODD_CHAIN_SHARE * level / n_chains
    return Contrast(np.square(shift) * n_draws * share, is_material, own_level, 1, n_draws, share)


def _has_outlier(series: Series, standard: Standard, level: float, usable: Flags) -> Flags:
    """Whether one chain lies further out than both its tau and the other chains' spread explain."""
    if standard.n_draws < MIN_DRAWS:
        return np.zeros_like(usable)
    oddest = _oddest_chain(series, spread(series)[0], level, usable, np.zeros_like(usable))
    means = chain_offsets(series, standard.n_chains)
    squares = np.square(means - np.median(means, -1, keepdims=True))
    usual = np.median(squares, -1) / f_limit(1, math.inf, 0.5)
    # A median absolute deviation is worth about a third as many values as a variance.
    limit = _ESTIMATE_SLACK * f_limit(1, standard.n_chains // 3 + 1, oddest.level)
    stands_out = oddest.is_material & (oddest.value > limit * usual * oddest.n_draws)
    return beyond_chance(series, standard, oddest._replace(is_material=stands_out))[0]


def _agreement_of_superchains(
    series: Series, members: Integers, level: float, usable: Flags
) -> Agreement:
    """The chains are replicates of each other, so no tau is needed."""
    n_superchains, n_members = members.shape
    halves = spread(series)[0].reshape(len(usable), members.size, -1)
    means = halves.mean(-1)[:, members]
    between, chance = sample_variance(means.mean(-1)), sample_variance(means).mean(-1) / n_members
    limit = f_limit(n_superchains - 1, members.size - n_superchains, 2 * level)
    apart = (between - chance > _MATERIAL_VARIANCE) & (between > limit * chance)
    steps = halves[..., 0] - halves[..., -1]
    drift, noise = steps.mean(-1), sample_variance(steps) / members.size
    drifts = drift**2 > np.maximum(_MATERIAL_DRIFT**2, f_limit(1, members.size - 1, level) * noise)
    return Agreement(usable & apart, usable & drifts)


def is_inefficient(series: Series, standard: Standard, suspects: Flags) -> Flags:
    """Whether batches of some length vary more than they could at a healthy ESS."""
    means, sums_of_squares, _ = series.moments
    flags = suspects & (np.ptp(means, axis=-1) + sums_of_squares.sum(-1) > 0)
    if not len(rows := flags.nonzero()[0]):
        return flags
    level, slowest = standard.level(_EFFICIENCY_ALARMS, n_tests=3), standard.slowest_efficient
    batches = Batches(series, rows)
    times, degrees = batches.overall()
    chains = chain_offsets(series, standard.n_chains)[rows]
    is_long = batches.lengths > slowest  # shorter batches cannot show that tau is too long
    scales = [
        (sample_variance(chains) * series.segments.size / standard.n_chains, standard.n_chains - 1),
        *zip(times.T[is_long], degrees[is_long].tolist(), strict=True),
    ]
    lumps = batches.kurtosis * slowest / series.segments.size
    own = batches.by_chain()[0]
    has_slower_chain = _slowest_chain(batches, standard) > 0
    unevenness = np.where(has_slower_chain, np.square(own).mean(-1) / own.mean(-1) ** 2, 1)
    beyond = [
        time > slowest * _lumpy_variance_limit(nu, level, lumps, unevenness) for time, nu in scales
    ]
    flags[rows] = is_slow = np.any(beyond, axis=0)
    if not is_slow.all() and standard.superchains is None:
        # One long stall hardly shows in a variance. Healthy stays have a geometric law.
        (rest,), stay = (~is_slow).nonzero(), _STAY_IN_TIMES * max(slowest, 1)
        longest = stay * math.log(series.segments.size / stay / level)
        flags[rows[rest]] = batches.longest_stay(rest, _OUTER_FIFTH) > longest
    return flags


def rhat_by_chance(standard: Standard, time: float, level: float) -> float:
    """The R-hat that a stationary series with this tau passes with this probability."""
    n = standard.n_draws // 2
    ratio = time * f_limit(2 * standard.n_chains - 1, math.inf, level) / max(1 - time / n, 0.1)
    return math.sqrt(1 + (ratio - 1) / n)


def chance_of_rhat(standard: Standard, times: Floats, limit: float) -> Floats:
    """The inverse of `rhat_by_chance`."""
    from scipy.special import chdtrc

    n, degrees = standard.n_draws // 2, 2 * standard.n_chains - 1
    ratio = (1 + n * (limit**2 - 1)) * np.maximum(1 - times / n, 0.1) / times
    return np.asarray(chdtrc(degrees, degrees * ratio))
