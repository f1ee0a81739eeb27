"""One verdict on a fit."""

from typing import Any

from numpy.typing import ArrayLike

from mcmcdiag.api import saved
from mcmcdiag.api.shared_docs import documented
from mcmcdiag.labelled.selection import Filter, Names, Selection
from mcmcdiag.report.report import Report
from mcmcdiag.run.dims import Coords, Dims
from mcmcdiag.run.source import Data, HoldsDiagnostics
from mcmcdiag.verdict.judge import Terms, judge


@documented
def check(
    data: Data,
    *,
    parameters: Names = None,
    model: Any = None,
    max_rhat: float | None = None,
    min_ess: float | None = None,
    max_divergences: int = 0,
    superchain_ids: str | ArrayLike | None = None,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
) -> Report:
    """Can this fit be used? A verdict, with the cause of any trouble and a remedy.

    It allows for the number of cells and chains, so a large healthy fit passes. What cannot be
    judged is undetermined, never a pass. A pass means that no problem was found, not that the
    chains converged. Pass the whole tree or file, so that the sampler's statistics are seen.
    Saved diagnostics give the report that was saved.

    Parameters
    ----------
    {data}
    {shared}

    Returns
    -------
    Report

    References
    ----------
    {vehtari}

    Betancourt (2016). Diagnosing suboptimal cotangent disintegrations in Hamiltonian Monte Carlo.

    Examples
    --------
    >>> mcmcdiag.check(posterior).verdict
    'pass'
    >>> shifted = posterior.assign(mu=posterior.mu + (posterior.chain == 2))
    >>> mcmcdiag.check(shifted).cells["cause"].to_dict()
    {'mu': 'chains differ in location'}
    """
    terms = Terms(max_rhat, min_ess, max_divergences, superchain_ids, parameters, model)
    selection = Selection(var_names, filter_vars, coords, group, sample_dims)
    return report_on(data, selection, terms)


def report_on(data: Data, selection: Selection, terms: Terms) -> Report:
    """Of draws, or as it was saved."""
    try:
        with terms.open(selection, data) as posterior:
            return Report.of(judge(posterior, terms))
    except HoldsDiagnostics:
        has_options = selection != Selection() or not terms.is_default
    return saved.report_in(saved.loaded(data, has_options=has_options))
