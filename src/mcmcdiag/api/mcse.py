"""How far may an estimate be from the posterior's true value?"""

from typing import Literal

from numpy.typing import ArrayLike

from mcmcdiag.api.methods import mcse_diagnostic
from mcmcdiag.api.shared_docs import per_cell
from mcmcdiag.estimators import mcse as core
from mcmcdiag.labelled.results import Diagnostic, Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data


@per_cell
def mcse(
    data: Data,
    *,
    method: Literal["mean", "sd", "median", "quantile", "chains"] = "mean",
    prob: ArrayLike | None = None,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
    output: Output = "values",
    compute: bool = True,
) -> Result:
    """Monte Carlo standard error of every cell, in the draws' units.

    For the mean it is ``sd / sqrt(ESS)``; for a quantile, half the width of `quantile_interval`.

    Parameters
    ----------
    {data}
    method : {"mean", "sd", "median", "quantile", "chains"}
        The estimate whose error is wanted. ``"chains"`` is the mean's, from the spread of the
        chains' means, for many short chains.
    prob : float or list of float, optional
        The probability, for ``"quantile"``. A list adds a dim ``prob``.
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> round(float(mcmcdiag.mcse(posterior)["mu"]), 2)
    0.02
    """
    diagnostic = mcse_diagnostic(method, prob)
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    with selection.open(data, short_chains=method == "chains") as posterior:
        return diagnostic.of(posterior, convention, output, compute)


@per_cell
def quantile_interval(
    data: Data,
    *,
    prob: ArrayLike,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
    output: Output = "values",
    compute: bool = True,
) -> Result:
    """A quantile of every cell with its 68% Monte Carlo error interval, on a new dim ``bound``.

    With E the quantile's ESS, the bounds are the draws' quantiles at the 0.16 and 0.84 points of
    ``Beta(E p + 1, E (1 - p) + 1)``. Where E is not estimable, only the bounds are NaN.

    Parameters
    ----------
    {data}
    prob : float or list of float
        The probability p. A list adds a dim ``prob``.
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> mcmcdiag.quantile_interval(posterior, prob=0.95)["mu"].bound.values.tolist()
    ['lower', 'estimate', 'upper']
    """
    bounds = {"bound": ("lower", "estimate", "upper")}
    diagnostic = Diagnostic(
        "quantile error interval", "quantile", core.quantile_interval, bounds, has_units=True
    ).at(prob)
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return diagnostic.of(posterior, convention, output, compute)
