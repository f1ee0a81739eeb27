"""The energy diagnostic of Hamiltonian Monte Carlo (Betancourt 2016)."""

import numpy as np

from mcmcdiag.engine.arrays import Floats


@np.errstate(all="ignore")
def e_bfmi(energy: Floats) -> float:
    """The mean squared change in one chain's energy, over its variance. Padding is left out."""
    energy = energy[np.isfinite(energy)]
    if len(energy) < 2:
        return np.nan
    return float(np.square(np.diff(energy)).mean() / energy.var(ddof=1))
