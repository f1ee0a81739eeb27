"""What do the draws look like, and all the main diagnostics at once."""

import pandas as pd
from numpy.typing import ArrayLike

from mcmcdiag.api.methods import summary_diagnostic
from mcmcdiag.api.shared_docs import documented, per_cell
from mcmcdiag.estimators.summary import PROBS
from mcmcdiag.labelled.results import Diagnosis, Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Posterior, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.report.tables import Table
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data


@per_cell
def summary(
    data: Data,
    *,
    probs: ArrayLike = PROBS,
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

    By default its labels are ``mean sd q5 q50 q95 r_hat ess_bulk ess_tail mcse_mean mcse_sd
    mcse_q5 mcse_q50 mcse_q95``. The first five are given for any cell whose draws are finite.

    Parameters
    ----------
    {data}
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> mcmcdiag.summary(posterior)["theta"].sel(summary="r_hat").dims
    ('school',)
    """
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return summary_diagnostic(probs).of(posterior, convention, output, compute)


@documented
def table(
    data: Data,
    *,
    probs: ArrayLike = PROBS,
    rounded: bool = False,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
) -> pd.DataFrame:
    """The `summary` as a DataFrame: a row a cell.

    The text column ``not_estimable`` explains each NaN, such as ``ties: ess_tail, mcse_q95``.
    The column ``variable`` serves to take one variable's rows.

    Parameters
    ----------
    {data}
    rounded : bool
        Give text, with each estimate cut to the digits that its own MCSE supports.
    {shared}

    Returns
    -------
    pandas.DataFrame
        Indexed by labels such as ``theta[Choate]``.

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> mcmcdiag.table(posterior).index[:2].tolist()
    ['mu', 'theta[Choate]']
    """
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return summary_table(posterior, probs, convention).to_frame(rounded=rounded)


def summary_table(
    posterior: Posterior, probs: ArrayLike, convention: ConventionName | None
) -> Table:
    """The summary as a row a cell. Warns as `summary` does."""
    diagnosis = Diagnosis(summary_diagnostic(probs), posterior, convention)
    diagnosis.warn()
    (columns,) = diagnosis.diagnostic.new_dims.values()
    return Table.of(posterior.cells, columns, diagnosis.cells.values(), diagnosis.attrs())
