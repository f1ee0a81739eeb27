"""``.mcmcdiag`` on every Dataset, DataArray and DataTree."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, overload

import xarray as xr

from mcmcdiag.api.autocorrelation import autocorrelation
from mcmcdiag.api.check import check
from mcmcdiag.api.check_many import check_many
from mcmcdiag.api.compare import compare
from mcmcdiag.api.draws_needed import draws_needed
from mcmcdiag.api.ess import ess
from mcmcdiag.api.mcse import mcse, quantile_interval
from mcmcdiag.api.pareto_k import pareto_k
from mcmcdiag.api.rank_normalize import rank_normalize
from mcmcdiag.api.rhat import rhat, rhat_nested
from mcmcdiag.api.rstar import rstar
from mcmcdiag.api.save import save
from mcmcdiag.api.shared_docs import PerCell
from mcmcdiag.api.summary import summary
from mcmcdiag.api.table import table
from mcmcdiag.api.trim import trim
from mcmcdiag.labelled.results import Result


@overload
def _method[**P](function: PerCell[P]) -> Callable[Concatenate[Accessor, P], Result]: ...
@overload
def _method[**P, R](
    function: Callable[Concatenate[Any, P], R],
) -> Callable[Concatenate[Accessor, P], R]: ...
def _method(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with its signature and docstring, called on the accessor's object."""

    @wraps(function)
    def method(self: Accessor, /, *args: Any, **kwargs: Any) -> Any:
        return function(self._data, *args, **kwargs)

    return method


@xr.register_dataarray_accessor("mcmcdiag")  # type: ignore[no-untyped-call]
@xr.register_dataset_accessor("mcmcdiag")  # type: ignore[no-untyped-call]
@xr.register_datatree_accessor("mcmcdiag")  # type: ignore[no-untyped-call]
class Accessor:
    """MCMC diagnostics. ``data.mcmcdiag.rhat()`` is ``mcmcdiag.rhat(data)``, and so on."""

    def __init__(self, data: xr.DataArray | xr.Dataset | xr.DataTree) -> None:
        self._data = data

    rhat = _method(rhat)
    rhat_nested = _method(rhat_nested)
    ess = _method(ess)
    autocorrelation = _method(autocorrelation)
    mcse = _method(mcse)
    quantile_interval = _method(quantile_interval)
    pareto_k = _method(pareto_k)
    summary = _method(summary)
    table = _method(table)
    rank_normalize = _method(rank_normalize)
    trim = _method(trim)
    check = _method(check)
    check_many = _method(check_many)
    compare = _method(compare)
    draws_needed = _method(draws_needed)
    rstar = _method(rstar)
    save = _method(save)
