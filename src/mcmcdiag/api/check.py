"""One verdict on a fit."""

import math
from numbers import Real

import numpy as np

from mcmcdiag.api.shared_docs import documented
from mcmcdiag.labelled.selection import Coords, Dims, Filter, Names, Posterior, Selection
from mcmcdiag.runs.inputs import Data
from mcmcdiag.verdict.cells import JudgedCells, Thresholds
from mcmcdiag.verdict.findings import N_SHOWN, CellFindings
from mcmcdiag.verdict.run_findings import sampler_findings, shape_findings
from mcmcdiag.views.report import Evidence, Report

_ESS_PER_CHAIN, _LEAST_ESS = 100, 400
_SEVERITIES = ("fail", "undetermined", "note")


@documented
def check(
    data: Data,
    *,
    max_rhat: float = 1.01,
    min_ess: float | None = None,
    var_names: Names = None,
    filter_vars: Filter = None,
    coords: Coords = None,
    group: str = "posterior",
    sample_dims: Dims = None,
) -> Report:
    """Can this fit be used? A verdict, with where any trouble is and what to do about it.

    It fails on high R-hat, low bulk or tail ESS, stuck chains, divergences and low E-BFMI. What
    cannot be judged is undetermined, never a pass. A pass means that no problem was found, not
    that the chains converged. Pass the whole tree or file, so that the sampler's statistics are
    seen.

    Parameters
    ----------
    {data}
    max_rhat : float
        The highest R-hat that passes.
    min_ess : float, optional
        The lowest bulk and tail ESS that pass: by default 100 a chain, and at least 400.
    {shared}

    Examples
    --------
    >>> mcmcdiag.check(posterior).verdict
    'pass'
    >>> shifted = posterior.assign(mu=posterior.mu + (posterior.chain == 2))
    >>> mcmcdiag.check(shifted).cells["cause"].to_dict()
    {'mu': 'chains differ in location'}
    """
    if not (isinstance(max_rhat, Real) and 1 < max_rhat < math.inf):
        raise ValueError(f"max_rhat must be a number above 1, not {max_rhat!r}.")
    if not (min_ess is None or (isinstance(min_ess, Real) and 0 <= min_ess < math.inf)):
        raise ValueError(f"min_ess must be a number from 0, or None, not {min_ess!r}.")
    with Selection(var_names, filter_vars, coords, group, sample_dims).open(data) as posterior:
        if min_ess is None:
            min_ess = max(_ESS_PER_CHAIN * posterior.n_chains, _LEAST_ESS)
        return _report(posterior, Thresholds(float(max_rhat), float(min_ess)))


def _report(posterior: Posterior, thresholds: Thresholds) -> Report:
    cells = JudgedCells(posterior, thresholds)
    from_sampler = list(sampler_findings(posterior, cells.finished))
    sampler_failed = any(finding.severity == "fail" for finding in from_sampler)
    from_cells = CellFindings(cells, longer_run_may_help=not sampler_failed)
    findings = [*shape_findings(posterior, cells.finished), *from_cells, *from_sampler]

    shown = cells.shown(N_SHOWN)
    labelled = zip(shown.tolist(), cells.labels(shown), strict=True)
    evidence = Evidence(
        r_hat=np.array(cells.r_hat),
        ess=cells.ess,
        traces=[(cell, label, from_cells.draws[cell]) for cell, label in labelled],
        chain_labels=list(map(str, posterior.chain_labels)),
    )
    return Report(
        findings=sorted(findings, key=lambda finding: _SEVERITIES.index(finding.severity)),
        cells=cells.to_frame(),
        n_chains=posterior.n_chains,
        n_draws=posterior.n_draws,
        n_cells=len(cells.cause),
        max_rhat=thresholds.max_rhat,
        min_ess=thresholds.min_ess,
        evidence=evidence,
    )
