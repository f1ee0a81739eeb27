"""Can a classifier tell the chains apart?"""

import numpy as np

from mcmcdiag import options
from mcmcdiag.api.shared_docs import documented
from mcmcdiag.arguments import whole_number
from mcmcdiag.estimators import rstar as estimator
from mcmcdiag.labelled.cell_draws import CellDraws
from mcmcdiag.labelled.results import refuse_misreading
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.evidence import sample_of

_MAX_CELLS, _MAX_CHAINS, _MAX_DRAWS = 64, 16, 8000
_MIN_DRAWS = 20


@documented
def rstar(
    data: Data,
    *,
    seed: int = 0,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
) -> float:
    """R*: about 1 if a random forest cannot tell the half-chains apart, and more if it can.

    It sees what linear tests cannot, such as one chain with another correlation. To bound its cost,
    it uses at most 64 cells (small variables first), 16 chains and 8,000 draws in all, evenly
    spaced. It needs the extra ``rstar``.

    Parameters
    ----------
    {data}
    seed : int
        For the forest.
    {shared}

    Returns
    -------
    float
        For 4 healthy chains of 1,000 draws, within about 0.2 of 1.

    References
    ----------
    Lambert and Vehtari (2022). R*: a robust MCMC convergence diagnostic with uncertainty using
    decision tree classifiers. Bayesian Analysis.

    Examples
    --------
    >>> round(mcmcdiag.rstar(posterior))
    1
    """
    seed = whole_number("seed", seed, least=0)
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    with selection.open(data, judging=True) as posterior:
        n_chains, n_draws = posterior.n_chains, posterior.n_draws
        if n_chains < 2 or n_draws < _MIN_DRAWS:
            raise ValueError(
                f"rstar needs at least 2 chains of {_MIN_DRAWS} draws, not {n_chains} of {n_draws}."
            )
        refuse_misreading(posterior)
        every_variable = np.ones(len(posterior.variables), bool)
        cells = sample_of(posterior.cells, every_variable, n_chains * n_draws, most=_MAX_CELLS)
        draws = CellDraws(posterior, cells)[cells]
    if not np.isfinite(draws).all():
        raise ValueError(
            "Some draws are NaN or infinite. Use mcmcdiag.trim, or leave them out with var_names."
        )
    draws = draws[draws.max((1, 2)) > draws.min((1, 2)), :: -(-n_chains // _MAX_CHAINS)]
    if not len(draws):
        raise ValueError("Every cell is constant, so there is nothing to tell apart.")
    draws = draws[..., :: -(-draws[0].size // _MAX_DRAWS)]
    n = draws.shape[-1] // 2
    scores = inspection.scores(draws)  # the forest works in float32
    halves = np.concatenate([scores[..., :n], scores[..., -n:]], axis=1).transpose(1, 2, 0)
    return estimator.rstar(halves, seed, options.workers())
