"""Find and cut the padding that an interrupted sampler leaves at the end of its chains."""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from mcmcdiag.engine.arrays import Integers
from mcmcdiag.labelled.selection import Posterior, Variable, unstacked

_VALUES_PER_READ = 4_000_000


def finished_draws(posterior: Posterior) -> Integers:
    """Each chain's length up to its last draw in which any float is not NaN.

    Integers are padded with zeros, which cannot be told from draws. A model with no floats is
    measured by its sampler's statistics.
    """
    dims = posterior.sample_dims
    floats = _floats(posterior.group_draws, dims) or _floats(posterior.sampler_statistics, dims)
    lengths = np.full(posterior.n_chains, 0 if floats else posterior.n_draws)
    for variable in sorted(floats, key=lambda variable: variable.size):
        stop, step = posterior.n_draws, 1
        while (lengths < stop).any():
            start = max(stop - step, 0)
            part = variable.isel({dims[1]: slice(start, stop)}).compute().transpose(*dims, ...)
            written = ~np.isnan(part.values).reshape(*part.shape[:2], -1).all(-1)
            lengths = np.maximum(lengths, (written * np.arange(start + 1, stop + 1)).max(-1))
            stop, step = start, max(1, _VALUES_PER_READ * posterior.n_draws // variable.size)
    return lengths


def _floats(group: xr.Dataset | None, dims: tuple[Hashable, Hashable]) -> list[Variable]:
    variables = [] if group is None else [group.variables[name] for name in group.data_vars]
    return [
        variable
        for variable in variables
        if variable.dtype.kind == "f" and variable.size and set(dims) <= set(variable.dims)
    ]


class Cut:
    """Keeps the chains that started, and the draws that all of them finished."""

    def __init__(self, posterior: Posterior) -> None:
        lengths = finished_draws(posterior)
        if not lengths.any():
            raise ValueError("No chain finished a single draw, so nothing would be left.")
        self._chain, self._draw = posterior.sample_dims
        self._sizes = {self._chain: posterior.n_chains, self._draw: posterior.n_draws}
        self._kept = {
            self._chain: slice(None) if lengths.all() else lengths.nonzero()[0],
            self._draw: slice(int(lengths[lengths > 0].min())),
        }
        self._stage = _stage((posterior.source.group or "").rpartition("/")[2])

    def __call__(self, group: xr.Dataset, name: str | None = None) -> xr.Dataset:
        """Cut the draws, or a named group beside them as far as it shares chains and draws."""
        stage = self._stage if name is None else _stage(name)
        dims = [self._chain, self._draw] if stage == self._stage else []
        if (stage, self._stage) == ("warmup", "posterior"):
            dims = [self._chain]
        group = unstacked(group, (self._chain, self._draw))
        dims = [dim for dim in dims if group.sizes.get(dim) == self._sizes[dim]]
        if self._chain in dims and self._chain not in group.coords:
            # Label them, so that chains keep their numbers when one is dropped.
            group = group.assign_coords({self._chain: np.arange(group.sizes[self._chain])})
        return group.isel({dim: self._kept[dim] for dim in dims})


def _stage(group: str) -> str:
    """Warm-up and prior groups have draws of their own. `log_prior` is at the posterior's."""
    words = [] if group == "log_prior" else group.split("_")
    return next((stage for stage in ("warmup", "prior") if stage in words), "posterior")
