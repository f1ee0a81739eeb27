"""How many independent draws are the chains worth?"""

from fractions import Fraction
from functools import partial
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from mcmcdiag import options
from mcmcdiag.arguments import choose, probabilities, refuse_prob, whole_number
from mcmcdiag.core import ess as core
from mcmcdiag.core import theory
from mcmcdiag.diagnostics.shared_docs import documented
from mcmcdiag.labelled.inputs import Data
from mcmcdiag.labelled.results import Diagnostic, Output, Result
from mcmcdiag.labelled.selection import Coords, Dims, Filter, Names, Selection
from mcmcdiag.options import ConventionName


@documented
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
        - ``"mad"``: the indicator that ``|x - median|`` is at most its own median.
    prob : float or list of float, optional
        For ``"quantile"``, one or a list, which adds a dim ``prob``. For ``"local"``, a pair.
        For ``"tail"``, a pair, by default 0.05 and 0.95; one number p means p and 1 - p.
    relative : bool
        Divide by the number of draws used.
    {shared}

    Examples
    --------
    >>> bool(mcmcdiag.ess(posterior, method="tail")["theta"].min() > 400)
    True
    >>> mcmcdiag.ess(posterior, method="quantile", prob=[0.1, 0.9])["theta"].dims
    ('school', 'prob')
    """
    estimator = partial(choose("method", method, core.METHODS), relative=relative)
    name = "relative effective sample size" if relative else "effective sample size"
    if method == "quantile":
        diagnostic = Diagnostic(name, method, estimator).at(prob)
    elif method in ("tail", "local"):
        pair = probability_pair(method, prob, convention)
        attrs = {"prob_lower": pair[0], "prob_upper": pair[1]}
        diagnostic = Diagnostic(name, method, partial(estimator, prob=pair), attrs=attrs)
    else:
        refuse_prob(prob, method, ("quantile", "tail", "local"))
        diagnostic = Diagnostic(name, method, estimator)
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return diagnostic.of(posterior, convention, output, compute)


def probability_pair(
    method: str, prob: ArrayLike | None, convention: ConventionName | None
) -> list[float]:
    """The two probabilities of a tail or local ESS, in rising order."""
    if method == "tail":
        pair = probabilities(core.TAIL_PROBS if prob is None else prob)
        if np.asarray(prob).ndim == 0 and len(pair) == 1:
            as_typed = not options.convention(convention).interpolates_quantiles
            pair.append(float(1 - (Fraction(str(pair[0])) if as_typed else pair[0])))
        pair.sort()
    else:
        pair = probabilities(prob, ends=True)
    if len(pair) != 2 or pair[0] > pair[1]:
        raise ValueError(f"method={method!r} needs prob=(lower, upper), not {prob!r}.")
    return pair


@documented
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
    if not (isinstance(n, Real) and 0 <= n < np.inf):
        raise ValueError(f"n must be a number of draws, not {n!r}.")
    return theory.theoretical_ess(rho, float(n), whole_number("thin", thin, least=1))
