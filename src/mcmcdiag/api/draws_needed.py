"""How many more draws?"""

from dataclasses import replace
from functools import partial

from numpy.typing import ArrayLike

from mcmcdiag.api.methods import ess_diagnostic, mcse_diagnostic
from mcmcdiag.api.shared_docs import per_cell
from mcmcdiag.arguments import positive, probabilities
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.labelled.results import Output, Result
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data
from mcmcdiag.verdict import planning
from mcmcdiag.verdict.calibration.comparisons import LongChains


@per_cell
def draws_needed(
    data: Data,
    *,
    ess: float | None = None,
    mcse: float | None = None,
    method: str | None = None,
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
    """The draws a chain, in all, with which as many chains would reach a target in each cell.

    It is NaN where the chains disagree, so that more draws may not help, and where the tails are
    too heavy for the estimate to have a standard error.

    Parameters
    ----------
    {data}
    ess : float, optional
        The target ESS. Give this or `mcse`.
    mcse : float, optional
        The target MCSE, in the draws' units.
    method : str, optional
        As for the function `ess` (by default ``"bulk"``) or `mcse` (by default ``"mean"``).
    prob : float or list of float, optional
        As for that function.
    {shared}

    Returns
    -------
    {per_cell}

    Examples
    --------
    >>> round(float(mcmcdiag.draws_needed(posterior, mcse=0.005)["mu"]), -3)
    10000.0
    """
    if (ess is None) == (mcse is None):
        raise ValueError("Give one target: ess=, such as 400, or mcse=, in the draws' units.")
    if ess is not None:
        name, target, power = "ess", positive("ess", ess), -1
        present = ess_diagnostic(method or "bulk", prob, False, convention)
    else:
        name, target, power = "mcse", positive("mcse", mcse), 2
        present = mcse_diagnostic(method or "mean", prob)
        if present.method in ("median", "quantile"):
            probs = probabilities(0.5 if prob is None else prob)
            present = replace(present, estimator=partial(planning.steady_quantile_mcse, prob=probs))
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    with selection.open(data, short_chains=method == "chains") as posterior:
        estimator = partial(
            planning.draws_needed,
            estimator=present.estimator,
            target=target,
            power=power,
            moments=planning.MOMENTS_NEEDED.get(present.method, 0),
            standard=LongChains(posterior.n_chains, posterior.n_draws),
            n_cells=len(posterior.cells),
        )
        diagnostic = replace(
            present,
            long_name="number of draws needed a chain",
            estimator=estimator,
            attrs={**present.attrs, f"target_{name}": target},
            has_units=False,
            last_reason=Reason.heavy_tails,
        )
        return diagnostic.of(posterior, convention, output, compute)
