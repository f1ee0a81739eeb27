"""Exact, fast MCMC diagnostics for xarray. Importing it adds the ``.mcmcdiag`` accessor."""

from mcmcdiag import accessor as accessor
from mcmcdiag.backend import arviz_backend
from mcmcdiag.core.reasons import Reason
from mcmcdiag.diagnostics.convergence import rhat, rhat_nested
from mcmcdiag.diagnostics.efficiency import autocorrelation, ess, theoretical_ess
from mcmcdiag.diagnostics.interrupted import trim
from mcmcdiag.diagnostics.overview import rank_normalize, summary, table
from mcmcdiag.diagnostics.precision import mcse, pareto_k, quantile_interval
from mcmcdiag.labelled.explanations import NotEstimableWarning
from mcmcdiag.options import set_options
from mcmcdiag.report.check import check
from mcmcdiag.report.findings import Finding
from mcmcdiag.report.model import Report
from mcmcdiag.storage.loading import StaleDiagnosticsError, load
from mcmcdiag.storage.saving import save
from mcmcdiag.version import __version__

__all__ = [
    "Finding",
    "NotEstimableWarning",
    "Reason",
    "Report",
    "StaleDiagnosticsError",
    "__version__",
    "arviz_backend",
    "autocorrelation",
    "check",
    "ess",
    "load",
    "mcse",
    "pareto_k",
    "quantile_interval",
    "rank_normalize",
    "rhat",
    "rhat_nested",
    "save",
    "set_options",
    "summary",
    "table",
    "theoretical_ess",
    "trim",
]
