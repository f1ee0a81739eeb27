"""The ways to compare chains. One is chosen for a run, and nothing else asks which."""

import math
from dataclasses import dataclass, field

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.engine.series import Series, sample_variance
from mcmcdiag.estimators import nested
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.batches import chain_offsets, spread
from mcmcdiag.verdict.calibration.chance import Contrast, chances_of
from mcmcdiag.verdict.calibration.standard import ESS_TARGET, RHAT_LIMIT, Agreement, Standard

ESS_PER_WALKER = 50
"""emcee's guide asks for chains of 50 autocorrelation times."""

_ODD_CHAIN_WEIGHT = 5
"""One chain that is off is the commonest fault, so that test counts as five in the budget."""
_N_TESTS = 2 * (2 + _ODD_CHAIN_WEIGHT)
"""All half-chains, the drift and the oddest chain: of the draws, and of their fold."""
_MATERIAL_DRIFT = 0.2
"""Between the halves of the run, in sd. It moves the mean by twice the MCSE of an ESS of 400."""
_MATERIAL_SHIFT = 1.0
"""Of one chain, in sd. Among four it gives an R-hat of 1.1; among hundreds R-hat hides it."""
_CHAINS_FOR_THEIR_ESS = 64
"""With this many, the ESS from the chains' means is good to sqrt(2 / 63), under a fifth."""


class LongChains(Standard):
    """Each chain crosses the posterior many times, so its own tau says what chance can do."""

    def rhat(self, series: Series) -> Floats:
        within, total = series.variances
        return np.sqrt(total / within)

    def agreement(self, series: Series, usable: Flags) -> Agreement:
        offsets, _ = spread(series)
        n_chains, size, degrees = self.n_chains, series.segments.size, 2 * self.n_chains - 1
        fails_rhat = usable & (self.rhat(series) > RHAT_LIMIT)
        between = series.segments.length * np.square(offsets).sum(-1) / degrees
        drift = 2 * offsets[:, ::2].sum(-1) / n_chains
        is_drift = usable & (abs(drift) > _MATERIAL_DRIFT)
        drifts, *apart = chances_of(
            series,
            self,
            budgets.DISAGREEMENT,
            Contrast(np.square(drift) * size / 4, is_drift, _N_TESTS, 1, size, 1 / n_chains),
            Contrast(between, fails_rhat, _N_TESTS, degrees, size, 1.5 / degrees),
            _oddest_chain(series, offsets, usable, fails_rhat),
        )
        return Agreement(np.minimum(*apart), drifts)


class Walkers(LongChains):
    """The walkers of an ensemble depend on each other, so each must be long by itself."""

    @property
    def usual_ess_target(self) -> float:
        return max(ESS_TARGET, ESS_PER_WALKER * self.n_chains)


@dataclass(frozen=True, eq=False)
class Superchains(Standard):
    """Groups of short chains that share a start (Margossian et al. 2024).

    The chains are replicates of each other, so an analysis of variance needs no tau.
    """

    members: Integers = field(kw_only=True)
    """The chains of each, as (superchain, member)."""

    rhat_name = "nested R-hat"
    min_draws = 1
    each_chain_mixes = False

    @property
    def n_starts(self) -> int:
        return len(self.members)

    def rhat(self, series: Series) -> Floats:
        between, within = nested.variances(series, self.members)
        return np.sqrt(1 + between / within)

    def ess_from_means(self, series: Series) -> Floats | None:
        if self.n_chains < _CHAINS_FOR_THEIR_ESS and self.n_draws >= MIN_DRAWS:
            return None
        return self.n_chains / sample_variance(chain_offsets(series, self.n_chains))

    def agreement(self, series: Series, usable: Flags) -> Agreement:
        from scipy.special import fdtrc

        n_chains, (n_groups, n_members) = self.n_chains, self.members.shape
        halves = spread(series)[0].reshape(len(usable), n_chains, -1)
        means = halves.mean(-1)[:, self.members]
        between = sample_variance(means.mean(-1))
        by_chance = sample_variance(means).mean(-1) / n_members
        is_apart = usable & (between - by_chance > RHAT_LIMIT**2 - 1)
        apart = _N_TESTS / 2 * fdtrc(n_groups - 1, n_chains - n_groups, between / by_chance)
        steps = halves[..., 0] - halves[..., -1]
        drift, noise = steps.mean(-1), sample_variance(steps) / n_chains
        is_drift = usable & (abs(drift) > _MATERIAL_DRIFT)
        drifts = _N_TESTS * fdtrc(1, n_chains - 1, drift**2 / noise)
        return Agreement(
            np.minimum(np.where(is_apart, apart, 1), self._chance_of_outlier(series, usable)),
            np.where(is_drift, drifts, 1),
        )

    def _chance_of_outlier(self, series: Series, usable: Flags) -> Floats:
        """One chain lies further out than both its tau and the other chains explain.

        The means of slow chains are skewed, above all in the fold. So their tail is continued as
        an exponential one, from its 70% and 95% points, and not as a normal one.
        """
        if self.n_draws < MIN_DRAWS:
            return np.ones(len(usable))
        means = chain_offsets(series, self.n_chains)
        distances = np.sort(abs(means - np.median(means, -1, keepdims=True)))
        near, far = (distances[:, int(p * (self.n_chains - 2))] for p in (0.7, 0.95))
        oddest = _oddest_chain(series, spread(series)[0], usable, np.zeros_like(usable))
        by_others = 0.05 * np.exp((far - distances[:, -1]) * math.log(0.3 / 0.05) / (far - near))
        by_others *= oddest.n_tests
        stands_out = oddest.is_material & (by_others < budgets.DISAGREEMENT)
        contrast = oddest._replace(is_material=stands_out)
        (by_its_tau,) = chances_of(series, self, budgets.DISAGREEMENT, contrast)
        return np.asarray(np.fmax(by_others, by_its_tau))


def _oddest_chain(series: Series, offsets: Floats, usable: Flags, fails_rhat: Flags) -> Contrast:
    """The chain whose mean is furthest from that of the others."""
    n_chains, n_draws = series.segments.count // 2, 2 * series.segments.length
    share = (n_chains - 1) / n_chains
    shift = abs(offsets[:, ::2] + offsets[:, 1::2]).max(-1) / 2 / share
    is_material = fails_rhat | (usable & (shift > _MATERIAL_SHIFT))
    n_tests = _N_TESTS * n_chains / _ODD_CHAIN_WEIGHT
    return Contrast(np.square(shift) * n_draws * share, is_material, n_tests, 1, n_draws, share)
