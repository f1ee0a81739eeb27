"""The saved format: its names, and the fingerprint that ties it to the draws."""

import contextlib
import hashlib
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.labelled.selection import Posterior, Selection
from mcmcdiag.runs.files import open_tree
from mcmcdiag.runs.inputs import POSTERIOR

FORMAT_VERSION = 1
FORMAT_ATTRIBUTE = "mcmcdiag_format"
VALUES, REASONS = GROUPS = ("diagnostics", "diagnostics_reasons")
SUFFIX = "diagnostics.nc"
_SUFFIXES = (".nc", ".nc4", ".netcdf", ".cdf", ".h5", ".hdf5", ".zarr")


def beside(posterior: Path, *qualifiers: str) -> Path:
    """``fit.nc`` has its diagnostics in ``fit.diagnostics.nc``.

    If ``fit.nc`` has taken that name, ``fit.zarr`` gets ``fit.zarr.diagnostics.nc``.
    """
    posterior = posterior if posterior.name not in ("", "..") else posterior.resolve()
    stem = posterior.stem if posterior.suffix.lower() in _SUFFIXES else posterior.name
    usual, in_full = (
        posterior.with_name(".".join([name, *qualifiers, SUFFIX]))
        for name in (stem, posterior.name)
    )
    return in_full if in_full.exists() or _is_a_namesakes(usual, posterior) else usual


def _is_a_namesakes(saved: Path, posterior: Path) -> bool:
    with contextlib.suppress(OSError, ValueError, KeyError), open_tree(saved) as tree:
        owner = posterior.with_name(tree[VALUES].attrs["source_file"])
        return owner != posterior and owner.stem == posterior.stem and owner.exists()
    return False


def is_main_group(tree: xr.DataTree, group: str) -> bool:
    """Whether a group's diagnostics may stand for the file's, as a prior's should not."""
    return group in (POSTERIOR, "/") or not (POSTERIOR in tree.children or tree.data_vars)


def is_diagnostics_file(tree: xr.DataTree) -> bool:
    """Whether the file is ours, with nothing added to it."""
    only_ours = {node.path[1:] for node in tree.descendants} == set(GROUPS) and not tree.variables
    return only_ours and FORMAT_ATTRIBUTE in tree.attrs


def fingerprint(posterior: Posterior) -> str:
    """A digest of each variable's name and shape, and each chain's first, middle and last draw."""
    digest = hashlib.sha256()
    for name in sorted(posterior.variables, key=str):
        sizes = posterior.variables[name].sizes
        shape = [sizes[dim] for dim in _axes(posterior, name)]
        digest.update(f"{name}:{','.join(map(str, shape))};".encode())
        values = landmarks(posterior, name)
        digest.update(np.where(np.isnan(values), np.nan, values).tobytes())  # one kind of NaN
    return f"sha256:{digest.hexdigest()}"


def landmarks(posterior: Posterior, name: Hashable) -> Floats:
    """A variable's first, middle and last draws."""
    variable, n_draws = posterior.variables[name], posterior.n_draws
    if not variable.size:
        return np.empty(0)
    sampled = variable.isel({posterior.sample_dims[1]: sorted({0, n_draws // 2, n_draws - 1})})
    return np.asarray(sampled.compute().transpose(*_axes(posterior, name)).values, "<f8")


def _axes(posterior: Posterior, name: Hashable) -> list[Hashable]:
    return [*posterior.sample_dims, *sorted(posterior.cell_sizes(name), key=str)]


def file_fingerprint(path: Path, attrs: Mapping[Any, Any]) -> str | None:
    """The fingerprint of all draws in the group that `attrs` records; None if it has none."""
    dims = (attrs["chain_dim"], attrs["draw_dim"])
    try:
        with Selection(group=attrs["source_group"], sample_dims=dims).open(path) as posterior:
            return fingerprint(posterior)
    except ValueError:
        return None
