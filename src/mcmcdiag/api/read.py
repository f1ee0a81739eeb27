"""Any input, in ArviZ's layout."""

from typing import cast

import numpy as np
import xarray as xr

from mcmcdiag.labelled.selection import Selection
from mcmcdiag.run.source import POSTERIOR, Data


def read(source: Data) -> xr.DataTree:
    """Read any input that mcmcdiag takes, for ArviZ's plots or for xarray.

    Parameters
    ----------
    source : paths, DataFrame, arrays, sampler result or xarray object
        Such as a folder of Stan's CSV files.

    Returns
    -------
    xarray.DataTree
        With the draws in ``posterior``, and ``sample_stats`` and warm-up groups if there are any.
        A file over 64 MB is read lazily from a temporary copy, which lasts as long as the tree.

    Examples
    --------
    >>> list(mcmcdiag.read(posterior.mu.to_dataframe()))
    ['posterior']
    """
    with Selection().open(source) as posterior:
        run = posterior.run
        tree = cast("xr.DataTree", run.changed(lambda name, group: _numbered(group), tree=True))
    if run.group.rpartition("/")[2] != POSTERIOR and tree.data_vars:  # a file without groups
        return xr.DataTree.from_dict({POSTERIOR: tree.to_dataset(), **tree.children})
    return tree


def _numbered(group: xr.Dataset) -> xr.Dataset:
    """ArviZ's plots select chains by label."""
    unlabelled = {"chain", "draw"}.intersection(group.sizes).difference(group.coords)
    return group.assign_coords({dim: np.arange(group.sizes[dim]) for dim in sorted(unlabelled)})
