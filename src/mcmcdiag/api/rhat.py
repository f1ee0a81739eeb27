"""Do the chains agree?"""

from functools import partial
from typing import Literal

from numpy.typing import ArrayLike

from mcmcdiag.api.shared_docs import per_cell
from mcmcdiag.arguments import choose
from mcmcdiag.estimators import nested
from mcmcdiag.estimators.rhat import METHODS
from mcmcdiag.labelled.results import Diagnostic, Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data

type RhatMethod = Literal["rank", "split", "z_scale", "folded", "identity"]


@per_cell
def rhat(
    data: Data,
    *,
    method: RhatMethod = "rank",
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
    output: Output = "values",
    compute: bool = True,
) -> Result:
    """R-hat of every cell: near 1 if the chains agree. For a verdict, use `check`.

    It is ``sqrt(V / W)``, where W is the variance within half-chains and V adds the variance
    between them.

    Parameters
    ----------
    {data}
    method : str
        ``"z_scale"`` uses the draws' normal scores, ``"folded"`` those of ``|x - median|``, and
        ``"rank"`` the larger of the two. ``"split"`` uses the draws as they are, and
        ``"identity"`` does not halve the chains either.
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> round(float(mcmcdiag.rhat(posterior)["mu"]), 2)
    1.0
    """
    diagnostic = Diagnostic("R-hat", method, choose("method", method, METHODS))
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return diagnostic.of(posterior, convention, output, compute)


@per_cell
def rhat_nested(
    data: Data,
    *,
    superchain_ids: str | ArrayLike,
    method: RhatMethod = "rank",
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
    output: Output = "values",
    compute: bool = True,
) -> Result:
    """Nested R-hat of every cell, for many short chains (Margossian et al. 2024).

    It is ``sqrt(1 + B / W)``, where B is the variance between superchains and W the variance
    within one. The chains of a superchain should share their starting point.

    Parameters
    ----------
    {data}
    method : str
        As for `rhat`. ``"identity"`` works down to one draw a chain.
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    Margossian, Hoffman, Sountsov, Riou-Durand, Vehtari and Gelman (2024). Nested R-hat: assessing
    the convergence of Markov chain Monte Carlo when running many short chains. Bayesian Analysis.

    Examples
    --------
    >>> nested = mcmcdiag.rhat_nested(posterior, superchain_ids=[0, 0, 1, 1])
    >>> bool(nested["mu"] < 1.01)
    True
    """
    transform = choose("method", method, METHODS)
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    with selection.open(data, short_chains=True) as posterior:
        members = posterior.superchains(superchain_ids)
        estimator = partial(transform, rhat=partial(nested.of_series, members=members))
        attrs = {"n_superchains": len(members)}
        diagnostic = Diagnostic("nested R-hat", method, estimator, attrs=attrs)
        return diagnostic.of(posterior, convention, output, compute)
