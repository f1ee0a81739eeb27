"""Exact, fast MCMC diagnostics for xarray. Importing it adds the ``.mcmcdiag`` accessor."""

from mcmcdiag import accessor as accessor
from mcmcdiag.api.autocorrelation import autocorrelation
from mcmcdiag.api.check import check
from mcmcdiag.api.check_many import check_many
from mcmcdiag.api.compare import compare
from mcmcdiag.api.draws_needed import draws_needed
from mcmcdiag.api.ess import ess, theoretical_ess
from mcmcdiag.api.load import load
from mcmcdiag.api.mcse import mcse, quantile_interval
from mcmcdiag.api.pareto_k import pareto_k
from mcmcdiag.api.rank_normalize import rank_normalize
from mcmcdiag.api.read import read
from mcmcdiag.api.rhat import rhat, rhat_nested
from mcmcdiag.api.rstar import rstar
from mcmcdiag.api.save import save
from mcmcdiag.api.summary import summary
from mcmcdiag.api.table import table
from mcmcdiag.api.trim import trim
from mcmcdiag.api.watch import watch
from mcmcdiag.backend import arviz_backend
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.labelled.explanations import NotEstimableWarning
from mcmcdiag.options import set_options
from mcmcdiag.report.remedy import Remedy
from mcmcdiag.report.report import Report
from mcmcdiag.storage.loading import StaleDiagnosticsError
from mcmcdiag.verdict.findings import Finding
from mcmcdiag.version import __version__

__all__ = [
    "Finding",
    "NotEstimableWarning",
    "Reason",
    "Remedy",
    "Report",
    "StaleDiagnosticsError",
    "__version__",
    "arviz_backend",
    "autocorrelation",
    "check",
    "check_many",
    "compare",
    "draws_needed",
    "ess",
    "load",
    "mcse",
    "pareto_k",
    "quantile_interval",
    "rank_normalize",
    "read",
    "rhat",
    "rhat_nested",
    "rstar",
    "save",
    "set_options",
    "summary",
    "table",
    "theoretical_ess",
    "trim",
    "watch",
]
