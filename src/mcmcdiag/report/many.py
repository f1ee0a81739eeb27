"""Many fits side by side, a row each."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from mcmcdiag.report.report import Report

_TYPES: dict[str, Any] = {
    "verdict": object,
    "worst_rhat": float,
    "lowest_ess": float,
    "n_divergences": "Int64",
    "culprit": object,
    "topics": object,
    "ess_per_gradient": float,
    "ess_per_second": float,
    "error": object,
    "remedy": object,
}


def row_of(report: Report) -> dict[str, Any]:
    """The costs are those of the lowest ESS."""
    problems = [finding for finding in report.findings if finding.severity != "note"]
    blamed = [name for found in problems if "role" not in found.facts for name in found.variables]
    counts = (found.facts["count"] for found in report.findings if found.topic == "divergences")
    gradients, seconds = report.about.get("n_gradients"), report.about.get("seconds")
    return {
        "verdict": report.verdict,
        "worst_rhat": report.worst_rhat,
        "lowest_ess": report.lowest_ess,
        "n_divergences": next(counts, report.about.get("n_divergences")),
        "culprit": blamed[0] if blamed else None,
        "topics": ", ".join(dict.fromkeys(finding.topic for finding in problems)),
        "ess_per_gradient": report.lowest_ess / gradients if gradients else None,
        "ess_per_second": report.lowest_ess / seconds if seconds else None,
        "remedy": report.remedy and report.remedy.action,
    }


def row_of_error(message: str) -> dict[str, Any]:
    """For a fit that could not be read."""
    return {"verdict": "error", "topics": "", "error": message}


def comparison(rows: Sequence[dict[str, Any]], index: pd.Index) -> pd.DataFrame:
    """What a fit does not record is missing."""
    columns = {
        name: pd.Series([row.get(name) for row in rows], dtype=kind)
        for name, kind in _TYPES.items()
    }
    return pd.DataFrame(columns).set_axis(index)
