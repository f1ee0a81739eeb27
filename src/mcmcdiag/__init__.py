"""Exact, fast MCMC diagnostics for xarray. Importing it adds the ``.mcmcdiag`` accessor."""

from mcmcdiag import accessor as accessor
from mcmcdiag.core.reasons import Reason
from mcmcdiag.diagnostics.convergence import rhat, rhat_nested
from mcmcdiag.diagnostics.efficiency import autocorrelation, ess, theoretical_ess
from mcmcdiag.diagnostics.overview import rank_normalize, summary, table
from mcmcdiag.diagnostics.precision import mcse, pareto_k, quantile_interval
from mcmcdiag.labelled.explanations import NotEstimableWarning
from mcmcdiag.options import set_options
from mcmcdiag.version import __version__

__all__ = [
    "NotEstimableWarning",
    "Reason",
    "__version__",
    "autocorrelation",
    "ess",
    "mcse",
    "pareto_k",
    "quantile_interval",
    "rank_normalize",
    "rhat",
    "rhat_nested",
    "set_options",
    "summary",
    "table",
    "theoretical_ess",
]
