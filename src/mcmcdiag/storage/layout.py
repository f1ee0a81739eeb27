"""The saved format: its names, and the fingerprint that ties it to the draws."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from mcmcdiag.labelled.selection import Posterior, Selection

FORMAT_VERSION = 1
FORMAT_ATTRIBUTE = "mcmcdiag_format"
VALUES, REASONS = GROUPS = ("diagnostics", "diagnostics_reasons")
_SUFFIXES = (".nc", ".nc4", ".netcdf", ".cdf", ".h5", ".hdf5", ".zarr")


def beside(posterior: Path, *qualifiers: str) -> Path:
    """``fit.nc`` has its diagnostics in ``fit.diagnostics.nc``."""
    name = posterior.name or posterior.resolve().name
    stem = posterior.stem if posterior.suffix.lower() in _SUFFIXES else name
    folder = posterior.parent if posterior.name else posterior.resolve().parent
    return folder / ".".join([stem, *qualifiers, "diagnostics.nc"])


def is_diagnostics_file(tree: xr.DataTree) -> bool:
    """Whether the file is ours, with nothing added to it."""
    only_ours = {node.path[1:] for node in tree.descendants} == set(GROUPS) and not tree.variables
    return only_ours and FORMAT_ATTRIBUTE in tree.attrs


def fingerprint(posterior: Posterior) -> str:
    """A digest of each variable's name and shape, and each chain's first, middle and last draw."""
    digest = hashlib.sha256()
    chain, draw = posterior.sample_dims
    n_draws = posterior.n_draws
    for name in sorted(posterior.variables, key=str):
        variable = posterior.variables[name]
        cell_dims = sorted(posterior.cell_sizes(name), key=str)
        shape = [variable.sizes[dim] for dim in (chain, draw, *cell_dims)]
        digest.update(f"{name}:{','.join(map(str, shape))};".encode())
        if variable.size:
            sampled = variable.isel({draw: sorted({0, n_draws // 2, n_draws - 1})}).compute()
            values = sampled.transpose(chain, draw, *cell_dims).values.astype("<f8")
            digest.update(np.where(np.isnan(values), np.nan, values).tobytes())  # one kind of NaN
    return f"sha256:{digest.hexdigest()}"


def file_fingerprint(path: Path, attrs: Mapping[Any, Any]) -> str | None:
    """The fingerprint of all draws in the group that `attrs` records; None if it has none."""
    dims = (attrs["chain_dim"], attrs["draw_dim"])
    try:
        with Selection(group=attrs["source_group"], sample_dims=dims).open(path) as posterior:
            return fingerprint(posterior)
    except ValueError:
        return None
