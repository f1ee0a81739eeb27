"""A verdict on each of many fits."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from mcmcdiag.api.check import report_on
from mcmcdiag.api.shared_docs import documented
from mcmcdiag.arguments import listed
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.labelled import slabs
from mcmcdiag.labelled.selection import Filter, Names, Posterior, Selection
from mcmcdiag.report.many import comparison, row_of, row_of_error
from mcmcdiag.report.report import Report
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data
from mcmcdiag.verdict.judge import Judge, Terms


@documented
def check_many(
    fits: Data,
    *,
    by: Hashable | None = None,
    parameters: Names = None,
    model: Any = None,
    max_rhat: float | None = None,
    min_ess: float | None = None,
    max_divergences: int = 0,
    superchain_ids: str | ArrayLike | None = None,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
) -> pd.DataFrame:
    """`check` each of many fits, on its own statistics. One that cannot be read stops no other.

    Parameters
    ----------
    fits : mapping, list, or one input
        Fits of any kind that `check` takes; or, with `by`, one input that holds them all.
    by : str, optional
        The dim along which the fits lie, such as ``"replicate"``.
    {shared}

    Returns
    -------
    pandas.DataFrame
        A row a fit: ``verdict``, ``worst_rhat``, ``lowest_ess``, ``n_divergences``, ``culprit``,
        ``topics``, ``ess_per_gradient``, ``ess_per_second``, ``error`` and ``remedy``.

    Examples
    --------
    >>> short = posterior.isel(draw=slice(50))
    >>> mcmcdiag.check_many({"long": posterior, "short": short})["verdict"].to_dict()
    {'long': 'pass', 'short': 'fail'}
    """
    terms = Terms(max_rhat, min_ess, max_divergences, superchain_ids, parameters, model)
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    if by is not None:
        with terms.open(selection, fits) as posterior:
            rows = list(_rows_by(fits, posterior, by, selection, terms))
            return comparison(rows, posterior.dataset.get_index(by).rename(by))
    if isinstance(fits, xr.Dataset | xr.DataTree) or not isinstance(fits, Mapping | list | tuple):
        raise TypeError("fits must be a mapping or a list of fits, or one dataset with by= a dim.")
    named = dict(fits.items() if isinstance(fits, Mapping) else enumerate(fits))
    rows = [_row(data, selection, terms) for data in named.values()]
    return comparison(rows, pd.Index(list(named), name="fit", tupleize_cols=False))


def _row(data: Data, selection: Selection, terms: Terms) -> dict[str, Any]:
    try:
        return row_of(report_on(data, selection, terms))
    except (OSError, ValueError, TypeError, ImportError) as error:
        return row_of_error(str(error))


def _rows_by(
    data: Data, posterior: Posterior, by: Hashable, selection: Selection, terms: Terms
) -> Iterator[dict[str, Any]]:
    sizes = posterior.cells.sizes
    if lacking := [name for name in sizes if by not in sizes[name]]:
        valid = set.intersection(*map(set, sizes.values()))
        raise ValueError(
            f"by must be a dim of every variable, but {listed(lacking, 5)} lack {by!r}. "
            f"Choose from {listed(valid)}, or select variables with var_names."
        )
    if not posterior.dataset.get_index(by).is_unique:
        raise ValueError(
            f"The labels of {by!r} repeat, so they cannot name the fits. Make them unique."
        )
    if posterior.dataset.sizes[by] and not slabs.not_at_hand(posterior):
        judge = Judge(posterior, terms, by)
        results = judge.measure()
        # Fits that stopped at different draws each have a padding of their own.
        if not any(np.any(reasons == Reason.nonfinite) for _, reasons in results.values()):
            yield from (
                row_of(Report.of(verdict)) | {"ess_per_second": None}
                for verdict in judge.verdicts(results)
            )
            return
    for label in posterior.dataset.get_index(by):
        yield _row(data, replace(selection, coords={**(selection.coords or {}), by: label}), terms)
