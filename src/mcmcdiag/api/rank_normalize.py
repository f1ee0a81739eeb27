"""The draws as the rank diagnostics see them."""

from functools import partial

from mcmcdiag.api.shared_docs import per_cell
from mcmcdiag.estimators import summary as core
from mcmcdiag.labelled.results import Diagnostic, Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data


@per_cell
def rank_normalize(
    data: Data,
    *,
    fold: bool = False,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
    convention: ConventionName | None = None,
    output: Output = "values",
    compute: bool = True,
) -> Result:
    """The normal score of every draw, shaped like the input.

    With r its rank among the cell's S draws, it is ``Phi^-1((r - 3/8) / (S + 1/4))``. Tied draws
    share their average rank. Both conventions give the same scores.

    Parameters
    ----------
    {data}
    fold : bool
        Rank ``|x - median|`` instead of the draws.
    {shared}

    Returns
    -------
    {per_cell}

    References
    ----------
    {vehtari}

    Examples
    --------
    >>> mcmcdiag.rank_normalize(posterior)["theta"].dims
    ('chain', 'draw', 'school')
    """
    estimator = partial(core.normal_scores, fold=fold)
    method = "folded" if fold else "z_scale"
    diagnostic = Diagnostic("normal score", method, estimator, per_draw=True)
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        return diagnostic.of(posterior, convention, output, compute)
