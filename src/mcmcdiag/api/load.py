"""Read saved diagnostics."""

from collections.abc import Sequence

import xarray as xr

from mcmcdiag.readers.files import as_path
from mcmcdiag.readers.inputs import paths_in
from mcmcdiag.run.source import PathLike
from mcmcdiag.storage import loading


def load(path: PathLike | Sequence[PathLike]) -> xr.DataTree:
    """Read saved diagnostics into memory, after checking that they still describe the draws.

    Parameters
    ----------
    path : str, path, or list of paths
        A diagnostics file, or a posterior that has diagnostics beside it or embedded. A posterior's
        path gives only diagnostics of all its draws: the latest, if it has both kinds.

    Returns
    -------
    xarray.DataTree
        The groups ``diagnostics`` and ``diagnostics_reasons``. The first has the attributes
        ``verdict`` and ``report``.

    Raises
    ------
    StaleDiagnosticsError
        If the draws can be found and no longer match. It is a ``ValueError``.
    FileNotFoundError
        If no diagnostics were saved for the posterior.

    Examples
    --------
    >>> posterior.to_netcdf("fit.nc")
    >>> _ = mcmcdiag.save("fit.nc")
    >>> mcmcdiag.load("fit.nc")["diagnostics"].attrs["verdict"]
    'pass'
    """
    return loading.load(paths_in(path) or [as_path(path)])  # type: ignore[arg-type]
