"""How heavy are the tails?"""

from mcmcdiag.api.shared_docs import per_cell
from mcmcdiag.estimators import pareto
from mcmcdiag.labelled.results import Diagnostic, Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data


@per_cell
def pareto_k(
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
    """The generalised Pareto shape k of every cell's heavier tail.

    Only moments below ``1 / k`` exist: above 0.5 the mean's MCSE is unreliable, and from 1 there
    is no mean. Cauchy draws give about 1.

    Parameters
    ----------
    {data}
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    Zhang and Stephens (2009). A new and efficient estimation method for the generalized Pareto
    distribution. Technometrics.

    Examples
    --------
    >>> bool(mcmcdiag.pareto_k(posterior)["mu"] < 0.5)
    True
    """
    diagnostic = Diagnostic("Pareto k", "both_tails", pareto.heavier_tail)
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return diagnostic.of(posterior, convention, output, compute)
