"""How long does a chain remember?"""

from functools import partial

from mcmcdiag.api.shared_docs import per_cell
from mcmcdiag.arguments import whole_number
from mcmcdiag.estimators import ess as core
from mcmcdiag.labelled.results import Diagnostic, Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data


@per_cell
def autocorrelation(
    data: Data,
    *,
    max_lag: int | None = None,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
    output: Output = "values",
    compute: bool = True,
) -> Result:
    """The autocorrelation of every cell's draws, combined over half-chains, on a new dim ``lag``.

    It is the ``rho`` that ESS sums, so it stays high at long lags if the chains disagree.

    Parameters
    ----------
    {data}
    max_lag : int, optional
        The last lag. The default, and the most returned, is one less than half a chain.
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> mcmcdiag.autocorrelation(posterior, max_lag=3)["mu"].lag.values
    array([0, 1, 2, 3])
    """
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        n_lags = max(posterior.n_draws // 2, 1)
        if max_lag is not None:
            n_lags = min(n_lags, whole_number("max_lag", max_lag, least=0) + 1)
        estimator = partial(core.autocorrelation, n_lags=n_lags)
        diagnostic = Diagnostic("autocorrelation", "split", estimator, {"lag": range(n_lags)})
        return diagnostic.of(posterior, convention, output, compute)
