"""What a run is held to, and how much of it chance may explain."""

from dataclasses import dataclass
from functools import cached_property

from mcmcdiag.engine.arrays import Integers

RHAT_LIMIT, ESS_TARGET = 1.01, 400.0
"""Vehtari et al. (2021)."""
ESS_PER_WALKER = 50
"""emcee's guide asks for chains of 50 autocorrelation times."""
MANY_CHAINS = 16
"""More can be grouped into four superchains of four, or better."""

_HEALTHY_MARGIN = 650 / 400
_HEALTHY_LENGTH = 15
"""The definition of a healthy run, which the tests hold their false alarms for: every cell's true
ESS is 650 for a target of 400, and each chain is 15 autocorrelation times long."""


@dataclass(frozen=True, eq=False)
class Standard:
    """The shape of the run, and the user's limits. None asks for the calibrated rule."""

    n_cells: int
    n_chains: int
    n_draws: int
    max_rhat: float | None = None
    min_ess: float | None = None
    max_divergences: int = 0
    superchains: Integers | None = None
    """The chains of each, as (superchain, member)."""
    has_walkers: bool = False

    @property
    def rhat_limit(self) -> float:
        """Below it, no disagreement is material."""
        return self.max_rhat or RHAT_LIMIT

    @property
    def rhat_name(self) -> str:
        """Which R-hat is reported."""
        return "R-hat" if self.superchains is None else "nested R-hat"

    @property
    def is_loosened(self) -> bool:
        """Whether the user accepts more disagreement than the calibrated rules would."""
        return self.rhat_limit > RHAT_LIMIT

    @cached_property
    def ess_target(self) -> float:
        """In all chains together."""
        usual = max(ESS_TARGET, ESS_PER_WALKER * self.n_chains * self.has_walkers)
        return usual if self.min_ess is None else self.min_ess

    @cached_property
    def slowest_efficient(self) -> float:
        """The longest autocorrelation time that leaves a healthy ESS."""
        target = self.ess_target if self.min_ess is None else ESS_TARGET
        return self.n_chains * self.n_draws / (_HEALTHY_MARGIN * target)

    @cached_property
    def slowest_healthy(self) -> float:
        """The longest autocorrelation time in a healthy run of this shape."""
        return max(min(self.slowest_efficient, self.longest_time), 1.0)

    @property
    def longest_time(self) -> float:
        """The longest autocorrelation time of any one healthy chain."""
        return self.n_draws / _HEALTHY_LENGTH

    def level(self, false_alarms: float, n_tests: int = 1) -> float:
        """Share a rate of false alarms among all cells, and the tests of each (Bonferroni)."""
        return false_alarms / (max(self.n_cells, 1) * n_tests)
