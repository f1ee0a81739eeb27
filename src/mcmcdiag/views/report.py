"""The report that `check` returns."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import pandas as pd

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.verdict.findings import Finding
from mcmcdiag.views import html, text
from mcmcdiag.views.tables import records

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Verdict: TypeAlias = Literal["pass", "fail", "undetermined"]


@dataclass(frozen=True)
class Evidence:
    """What the figure draws: two numbers for every cell, and the draws of the worst few."""

    r_hat: Floats
    ess: Floats
    traces: list[tuple[int, str, Floats]]
    """Position, label and (chain, draw)."""
    chain_labels: list[str]


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The outcome of `check`. Print it, or show it in a notebook.

    Attributes
    ----------
    findings : list of Finding
        Each has a ``severity`` (fail, undetermined or note), a ``topic`` and a ``message``.
    cells : pandas.DataFrame
        The cells that need attention, worst first, with their values and cause.
    n_chains, n_draws, n_cells : int
        What was checked.
    max_rhat, min_ess : float
        The thresholds.
    """

    findings: list[Finding]
    cells: pd.DataFrame
    n_chains: int
    n_draws: int
    n_cells: int
    max_rhat: float
    min_ess: float
    evidence: Evidence = field(repr=False)

    @property
    def verdict(self) -> Verdict:
        """``"fail"`` if anything fails, else ``"undetermined"`` if anything was left unjudged."""
        severities = {finding.severity for finding in self.findings}
        if "fail" in severities:
            return "fail"
        return "undetermined" if "undetermined" in severities else "pass"

    @property
    def ok(self) -> bool:
        """True only for a pass. The report itself is true or false alike."""
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.ok

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values that ``json.dumps`` takes. NaN and infinity become None."""
        scalars = ("verdict", "ok", "n_chains", "n_draws", "n_cells", "max_rhat", "min_ess")
        return {
            **{name: getattr(self, name) for name in scalars},
            "findings": [asdict(finding) for finding in self.findings],
            "cells": records(self.cells),
        }

    def plot(self) -> "Figure":
        """R-hat against ESS for all cells, and trace and rank plots of the worst few."""
        from mcmcdiag.views.figure import draw

        return draw(self)

    def __repr__(self) -> str:
        return text.render(self)

    def _repr_html_(self) -> str:
        return html.fragment(self)
