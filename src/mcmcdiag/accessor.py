"""``.mcmcdiag`` on every Dataset, DataArray and DataTree."""

from collections.abc import Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

import xarray as xr

from mcmcdiag.diagnostics import convergence, efficiency, interrupted, overview, precision
from mcmcdiag.labelled.inputs import Data
from mcmcdiag.report.check import check
from mcmcdiag.storage.saving import save

P = ParamSpec("P")
R = TypeVar("R")


def _method(function: Callable[Concatenate[Data, P], R]) -> Callable[Concatenate["Accessor", P], R]:
    """The function, with its signature and docstring, called on the accessor's object."""

    @wraps(function)
    def method(self: "Accessor", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return function(self._data, *args, **kwargs)

    return method


@xr.register_dataarray_accessor("mcmcdiag")  # type: ignore[no-untyped-call]
@xr.register_dataset_accessor("mcmcdiag")  # type: ignore[no-untyped-call]
@xr.register_datatree_accessor("mcmcdiag")  # type: ignore[no-untyped-call]
class Accessor:
    """MCMC diagnostics. ``data.mcmcdiag.rhat()`` is ``mcmcdiag.rhat(data)``, and so on."""

    def __init__(self, data: xr.DataArray | xr.Dataset | xr.DataTree) -> None:
        self._data = data

    rhat = _method(convergence.rhat)
    rhat_nested = _method(convergence.rhat_nested)
    ess = _method(efficiency.ess)
    autocorrelation = _method(efficiency.autocorrelation)
    mcse = _method(precision.mcse)
    quantile_interval = _method(precision.quantile_interval)
    pareto_k = _method(precision.pareto_k)
    summary = _method(overview.summary)
    table = _method(overview.table)
    rank_normalize = _method(overview.rank_normalize)
    trim = _method(interrupted.trim)
    check = _method(check)
    save = _method(save)
