"""What a run is held to, and what counts as healthy for a run of its shape."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from mcmcdiag.engine.arrays import Flags, Floats
from mcmcdiag.engine.draws import MIN_DRAWS
from mcmcdiag.engine.series import Series

RHAT_LIMIT, ESS_TARGET = 1.01, 400.0
"""Vehtari et al. (2021)."""
RHAT_BACKSTOP = 1.1
"""Gelman and Rubin's older limit. Above it, chains have not mixed, whatever their tau."""
MANY_CHAINS = 16
"""More chains than this can be grouped into four superchains of four."""

HEALTHY_MARGIN, _HEALTHY_LENGTH = 650 / 400, 15
"""Our definition of a healthy run, for which the budgets of false alarms hold: every cell's true
ESS is 650 where the target is 400, and each chain is 15 autocorrelation times (tau) long."""


class Agreement(NamedTuple):
    """For each row, the chance that a healthy run shows as much. It is 1 if that is immaterial."""

    apart: Floats
    drifts: Floats
    """All chains move the same way between their halves."""


@dataclass(frozen=True, eq=False)
class Standard(ABC):
    """The run's shape and the user's limits, where None asks for the calibrated test.

    Each subclass is a way to compare chains.
    """

    n_chains: int
    n_draws: int
    max_rhat: float | None = None
    min_ess: float | None = None
    max_divergences: int = 0

    rhat_name: ClassVar[str] = "R-hat"
    min_draws: ClassVar[int] = MIN_DRAWS
    each_chain_mixes: ClassVar[bool] = True
    """Whether a chain must cross the posterior by itself, as the tests that rest on tau assume."""

    @abstractmethod
    def rhat(self, series: Series) -> Floats:
        """As reported. NaN if the series is constant."""

    @abstractmethod
    def agreement(self, series: Series, usable: Flags) -> Agreement:
        """Test the usable rows."""

    def ess_from_means(self, series: Series) -> Floats | None:
        """The ESS of each row, if it is not to come from autocorrelations."""
        return None

    @property
    def n_starts(self) -> int:
        """How many chains started independently."""
        return self.n_chains

    @property
    def usual_ess_target(self) -> float:
        """In all chains together."""
        return ESS_TARGET

    @property
    def size(self) -> int:
        """S, the draws in all chains."""
        return self.n_chains * self.n_draws

    @property
    def rhat_limit(self) -> float:
        """Below it, no disagreement is material."""
        return self.max_rhat or RHAT_LIMIT

    @property
    def is_loosened(self) -> bool:
        """Whether the user accepts more disagreement than the calibrated tests would."""
        return self.rhat_limit > RHAT_LIMIT

    @cached_property
    def ess_target(self) -> float:
        """The user's, or else the usual one."""
        return self.usual_ess_target if self.min_ess is None else self.min_ess

    @cached_property
    def slowest_efficient(self) -> float:
        """The longest tau that leaves a healthy ESS."""
        return self.size / (HEALTHY_MARGIN * self.usual_ess_target)

    @property
    def slowest_chain(self) -> float:
        """The longest tau of any one healthy chain."""
        return self.n_draws / _HEALTHY_LENGTH

    @cached_property
    def slowest_healthy(self) -> float:
        """The longest tau in a healthy run."""
        return max(min(self.slowest_efficient, self.slowest_chain), 1.0)
