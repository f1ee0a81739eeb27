"""Whether two summaries of the same cells differ by more than Monte Carlo error."""

import numpy as np
import pandas as pd

from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.standard import ESS_TARGET, HEALTHY_MARGIN

_MATERIAL = 0.1
"""In sd, for the mean and for the sd. It is twice the MCSE of a mean at an ESS of 400."""
_ROUNDING = 1e-12
"""Of a mean. A cell that is constant by design can differ this much between runs."""
_ALLOWANCE = 1.25, 2
"""An MCSE is noisy, and misses a slow component of small weight. So it is raised to that of a
barely healthy run, by a factor within these bounds. The benchmark's "slow component" kinds need the
upper one."""


@np.errstate(all="ignore")
def differences(before: pd.DataFrame, after: pd.DataFrame) -> pd.DataFrame:
    """From two tables with the same rows."""
    from scipy.special import ndtri

    sd = np.hypot(before["sd"], after["sd"]) / np.sqrt(2)
    material = np.maximum(_MATERIAL * sd, _ROUNDING * abs(before["mean"]))
    z = -ndtri(budgets.DIFFERENCE / (4 * len(sd)))  # two sides of two tests
    ess = before["ess_bulk"].clip(upper=after["ess_bulk"]).fillna(0)
    limit = z * ((ess / (HEALTHY_MARGIN * ESS_TARGET)) ** 0.5).clip(*_ALLOWANCE)
    changes, errors, differs = {}, {}, pd.Series(False, before.index)
    for name in ("mean", "sd"):
        changes[name] = after[name] - before[name]
        # With no MCSE, as in a stuck or constant cell, the draws count as one.
        first, second = (fit[f"mcse_{name}"].fillna(fit["sd"]) for fit in (before, after))
        errors[name] = np.hypot(first, second)
        differs |= abs(changes[name]) > np.maximum(material, limit * errors[name])
    return pd.DataFrame(
        {
            "mean_before": before["mean"],
            "mean_after": after["mean"],
            "difference_in_mcse": changes["mean"] / errors["mean"],
            "difference_in_sd": changes["mean"] / sd,
            "sd_ratio": after["sd"] / before["sd"],
            "ess_ratio": after["ess_bulk"] / before["ess_bulk"],
            "differs": differs,
        }
    )
