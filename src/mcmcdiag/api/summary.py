"""What do the draws look like, and all the main diagnostics at once."""

import pandas as pd

from mcmcdiag.api.shared_docs import documented, per_cell
from mcmcdiag.engine.arrays import Codes
from mcmcdiag.estimators import summary as core
from mcmcdiag.labelled.results import Diagnosis, Diagnostic, Output, Result
from mcmcdiag.labelled.selection import Coords, Dims, Filter, Names, Posterior, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.runs.inputs import Data
from mcmcdiag.views.tables import with_reasons_as_text

SUMMARY = Diagnostic("summary", "summary", core.summary, {"summary": core.COLUMNS})


@per_cell
def summary(
    data: Data,
    *,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
    output: Output = "values",
    compute: bool = True,
) -> Result:
    """Estimates and their diagnostics for every cell, from one pass, on a new dim ``summary``.

    Its labels are ``mean sd q5 q50 q95 r_hat ess_bulk ess_tail mcse_mean mcse_sd mcse_q5 mcse_q50
    mcse_q95``. The first five are given for any cell whose draws are finite.

    Parameters
    ----------
    {data}
    {shared}

    Examples
    --------
    >>> mcmcdiag.summary(posterior)["theta"].sel(summary="r_hat").dims
    ('school',)
    """
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return SUMMARY.of(posterior, convention, output, compute)


@documented
def table(
    data: Data,
    *,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
) -> pd.DataFrame:
    """The `summary` as a DataFrame: a row a cell, unrounded.

    The text column ``not_estimable`` explains each NaN, such as ``ties: ess_tail, mcse_q95``.

    Parameters
    ----------
    {data}
    {shared}

    Examples
    --------
    >>> mcmcdiag.table(posterior).index[:2].tolist()
    ['mu', 'theta[Choate]']
    """
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return with_reasons_as_text(*summary_rows(posterior, convention))


def summary_rows(
    posterior: Posterior, convention: ConventionName | None
) -> tuple[pd.DataFrame, Codes]:
    """The summary as a row a cell, and its reasons. Warns as `summary` does."""
    diagnosis = Diagnosis(SUMMARY, posterior, convention)
    diagnosis.warn()
    return diagnosis.to_frames()
