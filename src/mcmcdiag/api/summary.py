"""What do the draws look like, and all the main diagnostics at once."""

from numpy.typing import ArrayLike

from mcmcdiag.api.methods import summary_diagnostic
from mcmcdiag.api.shared_docs import per_cell
from mcmcdiag.estimators.summary import PROBS
from mcmcdiag.labelled.results import Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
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
