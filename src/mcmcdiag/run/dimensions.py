"""How many unconstrained dimensions HMC moved in, and how many a variable takes."""

import math

import numpy as np

from mcmcdiag.run.run import Run
from mcmcdiag.run.source import DIMENSIONS, Variable

_ERRORS = 5
"""The bounds lie this many standard errors out, as kinetic energies are slightly correlated."""
_BIAS = 0.5, 0.01
"""In dimensions, and as a share: what the leapfrog's error can add to the mean kinetic energy."""
_MIN_DRAWS, _DRAWS_READ = 100, 16
_EXACT = 1e-5
"""A sum that varies by less than this share of its terms is fixed, but for rounding."""


def sampled_dimensions(run: Run) -> tuple[float, float] | None:
    """The least and the most that it can be, or None if the run does not show it.

    Twice the kinetic energy is chi-squared with that many degrees of freedom. Its mean is the
    better guide, but nutpie adds a constant to each chain's energy, which leaves only the variance.
    """
    if isinstance(recorded := run.whole.attrs.get(DIMENSIONS), int | np.integer):
        return int(recorded), int(recorded)
    energy, density = run.statistics.energy, run.statistics.log_density
    if energy is None or density is None or energy.shape[-1] > 1 or run.sampler.has_other_steps:
        return None
    kinetic = 2 * (energy[0, ..., 0] + density[0])
    if (kinetic := kinetic[:, np.isfinite(kinetic).all(0)]).size < _MIN_DRAWS:
        return None
    # The median chain's, since one that is stuck has almost no variance.
    mean, count = kinetic.mean(), np.median(kinetic.var(-1, ddof=1)) / 2
    error = _ERRORS * math.sqrt((2 * count**2 + 12 * count) / kinetic.size)
    chains_agree = np.ptp(kinetic.mean(-1)) < 2 * _ERRORS * math.sqrt(2 * count / kinetic.shape[1])
    if abs(mean - count) < error and chains_agree and "nut" not in (run.sampler.description or ""):
        count, error = (
            mean,
            _ERRORS * math.sqrt(2 * mean / kinetic.size) + _BIAS[0] + _BIAS[1] * mean,
        )
    return count - error, count + error


def count_dimensions(variable: Variable) -> int:
    """The cells of a (chain, draw, ...) variable, less those that the others fix.

    That allows for constant and mirrored cells, for a fixed sum along an axis, as in a simplex, and
    for rows of unit length, as in the Cholesky factor of a correlation matrix.
    """
    if (size := math.prod(variable.shape[2:])) < 2 or not variable.size:
        return size
    values = np.asarray(variable[0, :_DRAWS_READ].values, np.float64)
    if not (varies := np.ptp(values, axis=0) > 0).any():
        return size
    is_square = values.ndim > 2 and values.shape[-1] == values.shape[-2]
    if is_square and np.allclose(values, values.mT, rtol=_EXACT, atol=0):
        return int(np.count_nonzero(np.tril(varies)))
    count = np.count_nonzero(varies)
    if is_square and np.allclose(np.square(values).sum(-1), 1, rtol=_EXACT):
        return int(count - np.count_nonzero(varies.any(-1)))
    for axis, length in enumerate(values.shape[1:], start=1):
        if (np.ptp(values.sum(axis), axis=0) < _EXACT * np.ptp(values, axis=0).sum(axis - 1)).all():
            count = count * (length - 1) // length
    return int(count)
