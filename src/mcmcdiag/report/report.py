"""The report that `check` returns."""

from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from mcmcdiag.report import frames, html, text
from mcmcdiag.report.tables import records
from mcmcdiag.verdict.judgement import Judgement

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SCALARS = (
    *("verdict", "ok", "n_chains", "n_draws", "n_cells"),
    *("max_rhat", "min_ess", "worst_rhat", "lowest_ess"),
)
_VARIABLES_SAVED = 100


class Report(Judgement):
    """The outcome of `check`. Print it, or show it in a notebook.

    Attributes
    ----------
    verdict : {"pass", "fail", "undetermined"}
    ok, is_merely_short : bool
        Whether it is a pass; and whether more draws are all that it needs.
    findings : list of Finding
        The likeliest root cause first.
    variables, cells : pandas.DataFrame
        Every variable, the likeliest culprit first; and the cells that need attention.
    worst_rhat, lowest_ess : float
        What was measured.
    max_rhat, min_ess : float
        The limits.
    n_chains, n_draws, n_cells : int
        What was checked.
    """

    @classmethod
    def of(cls, judgement: Judgement) -> Self:
        """A judgement, with its views.

        Returns
        -------
        Report
        """
        return cls(judgement.findings, judgement.evidence)

    @cached_property
    def variables(self) -> pd.DataFrame:
        """A row for every variable with its worst values, the likeliest culprit first."""
        return frames.variables(self.evidence)

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The cells that need attention, worst first, with their values and cause."""
        return frames.cells(self.evidence, frames.needing_attention(self.evidence))

    def raise_for_verdict(self) -> None:
        """Unless the fit passes, raise an AssertionError that holds the whole report."""
        __tracebackhide__ = True  # pytest then points at the user's own line
        if not self.ok:
            raise AssertionError(f"\n{self}")

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values that ``json.dumps`` takes. NaN and infinity become None.

        Returns
        -------
        dict
            The attributes by name, with `findings`, `variables` and `cells` as lists of dicts.
        """
        return self._plain(self.variables) | {"cells": records(self.cells)}

    def to_saved(self) -> dict[str, Any]:
        """What `save` keeps: the same with no cells and only the first variables, and the text.

        Returns
        -------
        dict
        """
        return self._plain(self.variables.head(_VARIABLES_SAVED)) | {"text": str(self)}

    def _plain(self, variables: pd.DataFrame) -> dict[str, Any]:
        (scalars,) = records(pd.DataFrame([{name: getattr(self, name) for name in _SCALARS}]))
        del scalars["index"]
        findings = [asdict(finding) for finding in self.findings]
        return scalars | {"findings": findings, "variables": records(variables)}

    def plot(self) -> Figure:
        """R-hat against ESS by variable, and the culprit's trace, ranks and partner.

        Returns
        -------
        matplotlib.figure.Figure
            It needs the extra ``plot``.
        """
        from mcmcdiag.report.figure import draw

        return draw(self)

    def __repr__(self) -> str:
        return text.render(self)

    def _repr_html_(self) -> str:
        return html.fragment(self)
