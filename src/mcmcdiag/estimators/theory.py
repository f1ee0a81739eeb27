"""The effective sample size of a series whose autocorrelations are known."""

import math

from mcmcdiag.engine.arrays import Floats


def theoretical_ess(autocorrelations: Floats, n: float, thin: int) -> float:
    """(n / thin) / tau, for rho(1), rho(2), ... of the series before thinning."""
    if not math.isfinite(abs(autocorrelations).sum()):
        return math.nan
    tau = 1 + 2 * math.fsum(autocorrelations[thin - 1 :: thin])
    return n / thin / tau if tau > 0 else math.nan
