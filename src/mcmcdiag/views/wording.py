"""The parts of a report that its text and HTML share."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from mcmcdiag.verdict.findings import Finding
from mcmcdiag.words import counted, rounded, shortened

if TYPE_CHECKING:
    from mcmcdiag.views.report import Report

HEADLINES = {
    "pass": "no problem was found",
    "fail": "do not rely on these draws yet",
    "undetermined": "not everything could be judged",
}
CAVEAT = "Diagnostics can reveal trouble, but never prove convergence."


def scope(report: "Report") -> str:
    """What was checked and, after a pass, how near it came to the thresholds."""
    words = (
        f"{counted(report.n_cells, 'cell')}, {counted(report.n_chains, 'chain')} of "
        f"{counted(report.n_draws, 'draw')}."
    )
    if report.ok:
        r_hat, ess = np.fmax.reduce(report.evidence.r_hat), np.fmin.reduce(report.evidence.ess)
        if not np.isnan(r_hat):  # as when only an odd chain's middle draw differs
            words += f" R-hat is at most {rounded('r_hat', r_hat)} (limit {report.max_rhat:g})."
        words += f" ESS is at least {rounded('ess', ess)} (target {report.min_ess:.12g}). {CAVEAT}"
    return words


def problems_and_notes(report: "Report") -> tuple[list[Finding], list[Finding]]:
    """The findings that go above the table of cells, and those that go below it."""
    problems = [finding for finding in report.findings if finding.severity != "note"]
    return problems, report.findings[len(problems) :]


def worst_cells(report: "Report", n_rows: int) -> tuple[str, pd.DataFrame]:
    """A caption, and the first rows of `cells` as text."""
    rows = report.cells.head(n_rows)
    columns = {
        "cell": [shortened(label) for label in rows.index],
        **{
            name: [rounded(name, value) for value in rows[name]]
            for name in ("r_hat", "ess_bulk", "ess_tail")
        },
        "cause": list(rows["cause"]),
    }
    n_cells = len(report.cells)
    caption = f"{counted(n_cells, 'cell')} need{'s' * (n_cells == 1)} attention"
    if n_cells > len(rows):
        caption += f"; the worst {len(rows)}"
    return caption, pd.DataFrame(columns)
