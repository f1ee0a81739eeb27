"""How many independent draws are the chains worth?"""

import numpy as np
from numpy.typing import ArrayLike

from mcmcdiag.api.methods import ess_diagnostic
from mcmcdiag.api.shared_docs import documented, per_cell
from mcmcdiag.arguments import positive, whole_number
from mcmcdiag.estimators import theory
from mcmcdiag.labelled.results import Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data


@per_cell
def ess(
    data: Data,
    *,
    method: str = "bulk",
    prob: ArrayLike | None = None,
    relative: bool = False,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
    output: Output = "values",
    compute: bool = True,
) -> Result:
    """Effective sample size of every cell: the number of draws over their autocorrelation time.

    Parameters
    ----------
    {data}
    method : str
        The series whose efficiency is measured.

        - ``"bulk"`` or ``"z_scale"``: the draws' normal scores.
        - ``"quantile"``, ``"median"``: the indicator ``x <= Q(prob)``.
        - ``"tail"``: the smaller of two quantile ESS.
        - ``"local"``: the indicator ``Q(prob[0]) <= x <= Q(prob[1])``.
        - ``"mean"``: the draws; ``"identity"``: the same without halving the chains.
        - ``"sd"``: the squared deviations from the mean.
        - ``"folded"``: the normal scores of ``|x - median|``.
        - ``"chains"``: the draws, by the spread of the chains' means, for many short chains.
        - ``"mad"``: the indicator that ``|x - median|`` is at most its own median.
    prob : float or list of float, optional
        For ``"quantile"``, one or a list, which adds a dim ``prob``. For ``"local"``, a pair.
        For ``"tail"``, a pair, by default 0.05 and 0.95; one number p means p and 1 - p.
    relative : bool
        Divide by the number of draws used.
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> mcmcdiag.ess(posterior, method="tail")["theta"].dims
    ('school',)
    >>> mcmcdiag.ess(posterior, method="quantile", prob=[0.1, 0.9])["theta"].dims
    ('school', 'prob')
    """
    diagnostic = ess_diagnostic(method, prob, relative, convention)
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    with selection.open(data, short_chains=method == "chains") as posterior:
        return diagnostic.of(posterior, convention, output, compute)


@documented
def theoretical_ess(autocorrelations: ArrayLike, n: float, *, thin: int = 1) -> float:
    """What `n` draws of a stationary series are worth: ``n / (1 + 2 * sum(rho))``.

    It is NaN if an autocorrelation is not finite, or if the denominator is not positive.

    Parameters
    ----------
    autocorrelations : sequence of float
        rho(1), rho(2), ..., taken as zero beyond the end. Leave out rho(0).
    n : float
        The number of draws before thinning.
    thin : int
        Keep only every `thin`-th draw.

    Returns
    -------
    float

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> rho = [0.8**lag for lag in range(1, 200)]
    >>> round(mcmcdiag.theoretical_ess(rho, 9000))
    1000
    >>> round(mcmcdiag.theoretical_ess(rho, 9000, thin=10))
    725
    """
    rho = np.asarray(autocorrelations, dtype=np.float64)
    if rho.ndim != 1 or (np.isfinite(rho) & (abs(rho) > 1)).any():
        raise ValueError("autocorrelations must be one sequence of numbers from -1 to 1.")
    n, thin = positive("n", n, or_zero=True), whole_number("thin", thin, least=1)
    return theory.theoretical_ess(rho, n, thin)
