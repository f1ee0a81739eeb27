"""The sampler's statistics under one set of names, matched to the draws only where that is sure."""

import math
import re
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.draws import UNWRITTEN
from mcmcdiag.run.dims import Coords, SampleDims, selected, with_sample_dims
from mcmcdiag.run.sampler import Sampler
from mcmcdiag.run.source import indexed

STAN_STATISTICS = {
    "lp__": "lp",
    "accept_stat__": "acceptance_rate",
    "stepsize__": "step_size",
    "treedepth__": "tree_depth",
    "n_leapfrog__": "n_steps",
    "divergent__": "diverging",
    "energy__": "energy",
    "int_time__": "integration_time",
}
"""With ArviZ's names for them."""

_SPELLINGS = {
    "diverging": ("diverging", "divergent__", "divergent", "is_divergent", "numerical_error"),
    "energy": ("energy", "energy__", "hamiltonian_energy"),
    "log_density": ("lp", "lp__", "logp", "model_logp", "logjoint", "log_density", "logdensity"),
    "potential": ("potential_energy",),
    "depth": ("tree_depth", "treedepth__", "depth", "num_trajectory_expansions"),
    "too_deep": ("reached_max_treedepth", "reached_max_tree_depth", "maxdepth_reached"),
    "gradients": ("n_steps", "num_steps", "n_leapfrog__", "tree_size", "num_integration_steps"),
    "acceptance": (
        *("acceptance_rate", "accept_stat__", "accept_prob", "acceptance_probability"),
        *("mean_tree_accept", "accept"),
    ),
    "in_warmup": ("in_warmup", "tuning", "tune"),
    "weight": (".log_weight", "log_weight", "log_weights", "weight", "weights"),
}
_MEANINGS = {name: meaning for meaning, names in _SPELLINGS.items() for name in names}
_STEP_PREFIX = re.compile(r"^(sampler_\d+__|(\w+\.)+)")
"""As in ``sampler_0__diverging`` and ``hmc_state.diverging``."""


def spelled(group: xr.Dataset, meaning: str) -> list[Hashable]:
    """The variables that record one statistic: one for each step method."""
    names = group.data_vars
    if meaning == "weight" and "energy_change" in names:  # nutpie's MCLMC calls that log_weight too
        return []
    return [name for name in names if _meaning(name) == meaning]


@lru_cache(maxsize=1024)
def _meaning(name: Hashable) -> str | None:
    return _MEANINGS.get(_STEP_PREFIX.sub("", str(name)))


class Unusable(Exception):
    """Ends the sentence "The sampler's statistics ..."."""


@dataclass(frozen=True)
class Statistics:
    """Each array is (part, chain, draw), and None if it was not recorded.

    There are several parts where draws and statistics share a dim, such as ``replicate``. The
    draws are all that the sampler took, so there are more of them than were kept after thinning.
    """

    diverging: Flags | None = None
    energy: Floats | None = None
    """With one more axis, for the step methods."""
    log_density: Floats | None = None
    depth: Floats | None = None
    too_deep: Flags | None = None
    gradients: Floats | None = None
    acceptance: Floats | None = None
    """The probability of accepting each move: the lowest, if there are several step methods."""
    kept: Integers = field(default_factory=lambda: np.empty(0, np.int64))
    """Where the kept draws are on the last axis."""
    parts: dict[Hashable, pd.Index] = field(default_factory=dict)
    flaw: str | None = None

    def at(self, parts: Any) -> Statistics:
        """Only some parts, without their labels."""
        recorded = {name: array for name, array in vars(self).items() if np.ndim(array) > 2}
        return replace(self, parts={}, **{name: array[parts] for name, array in recorded.items()})


def matched(
    group: xr.Dataset, whole: xr.Dataset, coords: Coords, dims: SampleDims, sampler: Sampler
) -> Statistics:
    """The statistics of `whole`, the draws, at `coords`."""
    try:
        found = _read(*_aligned(group, whole, coords or {}, dims), dims, sampler)
    except Unusable as flaw:
        return Statistics(flaw=str(flaw))
    return _with_true_sign(found) if whole.attrs.get("inference_library") == "numpyro" else found


def _with_true_sign(found: Statistics) -> Statistics:
    """PyMC stores NumPyro's potential energy as `lp`. A true log density falls as energy rises."""
    if found.log_density is None or found.energy is None:
        return found
    with np.errstate(all="ignore"):
        together = np.nansum(np.sign(np.diff(found.log_density) * np.diff(found.energy[..., 0])))
    return replace(found, log_density=-found.log_density) if together > 0 else found


def _aligned(
    group: xr.Dataset, whole: xr.Dataset, coords: Any, dims: SampleDims
) -> tuple[xr.Dataset, Integers, list[Hashable]]:
    usual = zip(("chain", "draw"), dims, strict=True)
    if renamed := {a: b for a, b in usual if a in group.sizes and b not in group.sizes}:
        group = group.rename(renamed)
    try:
        group = with_sample_dims(group, dims)
    except ValueError:
        raise Unusable("do not have the draws' dims") from None
    group = group[[name for meaning in _SPELLINGS for name in spelled(group, meaning)]]
    if not set(dims) <= group.sizes.keys():
        if group.data_vars:
            raise Unusable("do not have the draws' dims")
        return group, np.empty(0, np.int64), []
    shared = [dim for dim in group.sizes if dim in whole.sizes or dim in whole.coords]
    group, whole = indexed(group, shared), indexed(whole, shared)

    chosen = {dim: _positions(group, whole, dim, is_draw=dim == dims[1]) for dim in shared}
    chosen = {dim: found if dim in whole.sizes else found[0] for dim, found in chosen.items()}
    if coords := {dim: labels for dim, labels in coords.items() if dim in shared}:
        # Selecting from these positions as from the draws tells which statistics go with them.
        positions = xr.Dataset(
            {f"{dim} position": ([dim] * found.ndim, found) for dim, found in chosen.items()},
            {dim: whole[dim].variable for dim in shared if dim in whole.coords},
        )
        positions = selected(positions, coords, dims)
        chosen = {dim: positions[f"{dim} position"].values for dim in shared}
    kept = chosen.pop(dims[1])
    first, last = (kept.min(), kept.max()) if len(kept) else (0, -1)  # thinning hides no divergence
    group = group.isel({dims[1]: slice(first, last + 1)}).load()
    if not all(np.array_equal(found, np.arange(group.sizes[d])) for d, found in chosen.items()):
        group = group.isel(chosen)
    return group, kept - first, [dim for dim in chosen if dim in group.sizes and dim != dims[0]]


def _positions(group: xr.Dataset, whole: xr.Dataset, dim: Hashable, *, is_draw: bool) -> Integers:
    """Where the draws' labels are among those of the statistics."""
    size, wanted = group.sizes[dim], whole.sizes.get(dim, 1)
    found = None
    if dim in whole.variables and dim in group.xindexes and (own := group.indexes[dim]).is_unique:
        found = own.get_indexer(pd.Index(np.atleast_1d(whole.variables[dim].values)))
        found = found if (found >= 0).all() else None
    if size == wanted:
        return np.arange(size) if found is None else found
    # Labels from the very first one on may have been renumbered after a cut. A scalar was not.
    if found is None or (dim in whole.sizes and (found == np.arange(wanted)).all()):
        what = "draws" if is_draw else f"entries along {dim!r}"
        raise Unusable(f"have {size:,} {what} for the posterior's {wanted:,}, and no sure match")
    return np.asarray(found)


def _read(
    group: xr.Dataset, kept: Integers, parts: list[Hashable], dims: SampleDims, sampler: Sampler
) -> Statistics:
    def recorded(meaning: str) -> Floats | None:
        """As (part, chain, draw, step method)."""
        steps = [_numbers(group, name, [*parts, *dims]) for name in spelled(group, meaning)]
        return np.concatenate(steps, -1) if steps and steps[0].size else None

    diverging, too_deep, depth, gradients, density, potential = map(
        recorded, ("diverging", "too_deep", "depth", "gradients", "log_density", "potential")
    )
    acceptance = recorded("acceptance")
    if too_deep is None and depth is not None and sampler.max_tree_depth:
        too_deep = (depth >= sampler.max_tree_depth).astype(np.float64)
    if density is None and potential is not None:
        density = -potential
    return Statistics(
        diverging=None if diverging is None else (diverging > 0).any(-1),
        energy=recorded("energy"),
        log_density=None if density is None else density[..., 0],
        depth=None if depth is None else np.fmax.reduce(depth, -1),
        too_deep=None if too_deep is None else (too_deep > 0).any(-1),
        gradients=None if gradients is None else np.nansum(gradients, -1),
        # PyMC's Metropolis steps record the ratio of densities, which can be over 1.
        acceptance=None if acceptance is None else np.fmin.reduce(acceptance, -1).clip(max=1),
        kept=kept,
        parts={dim: group.get_index(dim) for dim in parts},
    )


def _numbers(group: xr.Dataset, name: Hashable, dims: list[Hashable]) -> Floats:
    variable: Any = group.variables[name]
    if not set(dims[-2:]) <= set(variable.dims):
        raise Unusable("do not have the draws' dims")
    is_text = variable.dtype.kind in "STU" or isinstance(next(variable.values.flat, 0), str | bytes)
    if variable.dims != tuple(dims):
        variable = variable.set_dims({dim: group.sizes[dim] for dim in dims} | dict(variable.sizes))
    try:
        values: Floats = variable.values.astype(np.float64)
    except TypeError, ValueError:
        is_text = True
    if is_text:
        raise Unusable(f"hold text or objects in {str(name)!r}")
    values[values == UNWRITTEN] = np.nan
    shape = (math.prod(values.shape[: len(dims) - 2]), *values.shape[len(dims) - 2 : len(dims)])
    return values.reshape(*shape, math.prod(values.shape[len(dims) :]))
