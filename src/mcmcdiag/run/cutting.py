"""Cut every group of a run alike: to the draws that were finished, and without a burn-in."""

import numpy as np
import xarray as xr

from mcmcdiag.run.dims import unstacked
from mcmcdiag.run.run import Run
from mcmcdiag.run.source import INTERRUPTED, indexed


class Cut:
    """Keeps the chains that started, and the draws from `burn_in` that all of them finished."""

    def __init__(self, run: Run, burn_in: int = 0) -> None:
        lengths = run.finished
        if not lengths.any():
            raise ValueError("No chain finished a single draw, so nothing would be left.")
        length = int(lengths[lengths > 0].min())
        if burn_in >= length:
            raise ValueError(
                f"burn_in must be under the {length:,} finished draws, not {burn_in:,}."
            )
        self._dims = chain, draw = run.sample_dims
        self._sizes = {chain: run.n_chains, draw: run.n_draws}
        self._kept = {
            chain: slice(None) if lengths.all() else lengths.nonzero()[0],
            draw: slice(burn_in, length),
        }
        self._stage = _stage(run.group.rpartition("/")[2])

    def __call__(self, name: str, group: xr.Dataset) -> xr.Dataset:
        """Cut a group as far as it shares chains and draws with the run."""
        stage, (chain, draw) = _stage(name), self._dims
        dims = [chain, draw] if stage == self._stage else []
        if (stage, self._stage) == ("warmup", "posterior"):
            dims = [chain]
        group = indexed(unstacked(group, self._dims), self._dims)
        dims = [dim for dim in dims if group.sizes.get(dim) == self._sizes[dim]]
        if chain in dims and chain not in group.coords:
            # Label them, so that chains keep their numbers when one is dropped.
            group = group.assign_coords({chain: np.arange(group.sizes[chain])})
        group = group.isel({dim: self._kept[dim] for dim in dims})
        group.attrs = {key: value for key, value in group.attrs.items() if key != INTERRUPTED}
        return group


def _stage(group: str) -> str:
    """Warm-up and prior groups have draws of their own. `log_prior` is at the posterior's."""
    words = [] if group == "log_prior" else group.split("_")
    return next((stage for stage in ("warmup", "prior") if stage in words), "posterior")
