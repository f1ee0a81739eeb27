"""Seeded draws whose truth is known, for tests and benchmarks."""

import numpy as np
import xarray as xr
from scipy.signal import lfilter

SCHOOLS = ["Choate", "Deerfield", "Phillips Andover", "Phillips Exeter"]


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape or (4, 500))


def ar1(phi, *shape, seed=0):
    """Stationary AR(1) chains of variance 1, as a C-ordered (chain, draw, ...) array."""
    noise = normal(*shape, seed=seed)
    noise[:, 1:] *= np.sqrt(1 - phi**2)
    return np.ascontiguousarray(lfilter([1], [1, -phi], noise, axis=1))


def labelled(**arrays):
    """A Dataset of (chain, draw) or (chain, draw, cell) arrays."""
    dims = ("chain", "draw", "cell")
    return xr.Dataset({name: (dims[: np.ndim(array)], array) for name, array in arrays.items()})


def schools(n_draws=1000):
    """A healthy posterior with a scalar and a labelled vector."""
    return xr.Dataset(
        {
            "mu": (("chain", "draw"), normal(4, n_draws, seed=1)),
            "theta": (("chain", "draw", "school"), normal(4, n_draws, len(SCHOOLS), seed=2)),
        },
        {"chain": np.arange(4), "draw": np.arange(n_draws), "school": SCHOOLS},
    )
