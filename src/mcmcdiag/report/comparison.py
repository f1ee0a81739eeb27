"""Many fits side by side, a row each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcmcdiag.verdict.fit import Fit
from mcmcdiag.verdict.judgement import verdict_of
from mcmcdiag.verdict.measures import r_hat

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
}


def row_of(fit: Fit, seconds: float | None) -> dict[str, Any]:
    """The costs are those of the lowest ESS."""
    problems = [outcome for outcome in fit.outcomes if outcome.severity != "note"]
    blamed = next((outcome.cells[:1] for outcome in problems if len(outcome.cells)), None)
    lowest, statistics = np.fmin.reduce(fit.measures.ess, initial=np.nan), fit.statistics
    diverging, steps = statistics.diverging, statistics.gradients
    # A sampler that thins records only the gradients of the draws that it keeps.
    gradients = None if steps is None else steps.sum() * fit.run.sampler.thin
    return {
        "verdict": verdict_of(fit.outcomes),
        "worst_rhat": np.fmax.reduce(fit.measures[r_hat], initial=np.nan),
        "lowest_ess": lowest,
        "n_divergences": None if diverging is None else np.count_nonzero(diverging),
        "culprit": None if blamed is None else fit.cells.variables(blamed)[0],
        "topics": ", ".join(outcome.topic for outcome in problems),
        "ess_per_gradient": lowest / gradients if gradients else None,
        "ess_per_second": lowest / seconds if seconds else None,
    }


def row_of_saved(report: dict[str, Any]) -> dict[str, Any]:
    """As far as a saved report tells."""
    problems = [finding for finding in report["findings"] if finding["severity"] != "note"]
    facts = {finding["topic"]: finding["facts"] for finding in report["findings"]}
    blamed = [name for finding in problems for name in finding["variables"]]
    return {
        **{name: report[name] for name in ("verdict", "worst_rhat", "lowest_ess")},
        "n_divergences": facts.get("divergences", {}).get("count"),
        "culprit": blamed[0] if blamed else None,
        "topics": ", ".join(finding["topic"] for finding in problems),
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
