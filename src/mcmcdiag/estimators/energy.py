"""The energy diagnostic of Hamiltonian Monte Carlo (Betancourt 2016)."""

import numpy as np

from mcmcdiag.engine.arrays import Floats


@np.errstate(all="ignore")
def e_bfmi(energy: Floats) -> Floats:
    """The mean squared change along the last axis, over the variance. Padding is left out."""
    is_finite = np.isfinite(energy)
    count = is_finite.sum(-1)
    energy = np.where(is_finite, energy, 0)
    deviations = (energy - (energy.sum(-1) / count)[..., None]) * is_finite
    changes = np.diff(energy) * (is_finite[..., 1:] & is_finite[..., :-1])
    return np.asarray(np.square(changes).sum(-1) / np.square(deviations).sum(-1))
