"""The report that `check` returns."""

import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from mcmcdiag.report import html, text
from mcmcdiag.report.exhibit import Columns, Exhibit
from mcmcdiag.report.methods import paragraph
from mcmcdiag.report.outline import Outline, worded
from mcmcdiag.report.remedy import Remedy
from mcmcdiag.verdict.findings import Finding, Outcome, outcome_of
from mcmcdiag.verdict.judge import Verdict
from mcmcdiag.verdict.measures import r_hat
from mcmcdiag.version import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_NUMBERS = ("n_chains", "n_draws", "n_cells", "max_rhat", "min_ess", "worst_rhat", "lowest_ess")
_VALUES = ("r_hat", "ess_bulk", "ess_tail")
_VARIABLE_COLUMNS = ("variable", "n_cells", "n_failing", *_VALUES, "worst_cell", "cause", "role")
_CELL_COLUMNS = ("cell", "variable", *_VALUES, "cause", "convention")


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """The outcome of `check`. Print it, or show it in a notebook.

    Attributes
    ----------
    verdict : {"pass", "fail", "undetermined"}
    ok, is_merely_short : bool
        Whether it is a pass; and whether more draws are all that it needs.
    remedy : Remedy or None
        What to change. None if the fit needs nothing, or if the evidence supports nothing.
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

    findings: list[Finding]
    remedy: Remedy | None
    n_chains: int
    n_draws: int
    n_cells: int
    max_rhat: float
    min_ess: float
    worst_rhat: float
    lowest_ess: float
    about: dict[str, Any]
    """The sampler, its cost and how the run was judged, as far as they are known."""
    outline: Outline | str
    """Release 0.2.0 saved only the finished text."""
    exhibit: Exhibit | None
    """None if the report was loaded."""
    variable_table: Callable[[], Columns]
    cell_table: Callable[[], Columns]

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """Put a verdict into words.

        Returns
        -------
        Report
        """
        evidence, exhibit = verdict.evidence, Exhibit.of(verdict)
        standard, measures = evidence.standard, evidence.measures
        findings, remedy, outline = worded(verdict)
        return cls(
            findings,
            remedy,
            standard.n_chains,
            standard.n_draws,
            len(evidence.cells),
            standard.rhat_limit,
            float(standard.ess_target),
            float(np.fmax.reduce(measures[r_hat], initial=np.nan)),
            float(np.fmin.reduce(measures.ess, initial=np.nan)),
            _about(verdict),
            outline,
            exhibit,
            exhibit.variable_table,
            exhibit.cell_table,
        )

    @classmethod
    def from_saved(cls, saved: Mapping[str, Any]) -> Self:
        """From what `to_saved` gave, in any release.

        Returns
        -------
        Report
        """
        numbers: dict[str, Any] = {n: math.nan if saved[n] is None else saved[n] for n in _NUMBERS}
        return cls(
            findings=[Finding(**finding) for finding in saved["findings"]],
            remedy=Remedy(**saved["remedy"]) if saved.get("remedy") else None,
            **numbers,
            about=saved.get("about", {}),
            outline=Outline(*saved["outline"]) if "outline" in saved else saved["text"],
            exhibit=None,
            variable_table=partial(_columns, saved["variables"], _VARIABLE_COLUMNS),
            cell_table=partial(_columns, saved.get("cells", []), _CELL_COLUMNS),
        )

    @property
    def verdict(self) -> Outcome:
        """``"fail"`` if anything fails, else ``"undetermined"`` if anything was left unjudged."""
        return outcome_of(self.findings)

    @property
    def ok(self) -> bool:
        """True only for a pass. The report itself is true or false alike."""
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.ok

    @property
    def is_merely_short(self) -> bool:
        """Whether more draws are all that the fit needs."""
        return self.verdict == "fail" and "draws_needed" in self.findings[0].facts

    @cached_property
    def variables(self) -> pd.DataFrame:
        """Every variable's worst values and its role, the likeliest culprit first."""
        return _frame(self.variable_table())

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The cells that need attention, worst first, with their values and cause."""
        return _frame(self.cell_table())

    def raise_for_verdict(self) -> None:
        """Unless the fit passes, raise an AssertionError that holds the whole report."""
        __tracebackhide__ = True  # pytest then points at the user's own line
        if not self.ok:
            raise AssertionError(f"\n{self}")

    def methods(self) -> str:
        """A paragraph for a paper: the sampler, the estimators with references, and the results.

        Returns
        -------
        str
        """
        return paragraph(self._plain() | self.about)

    def to_dict(self) -> dict[str, Any]:
        """The report as plain values that ``json.dumps`` takes. NaN and infinity become None.

        Returns
        -------
        dict
            The attributes by name, with `findings`, `variables` and `cells` as lists of dicts.
        """
        tables = {"variables": self.variable_table(), "cells": self.cell_table()}
        return self._plain() | {name: _records(table) for name, table in tables.items()}

    def to_saved(self) -> dict[str, Any]:
        """What `save` keeps: the same, with the text and what `methods` needs.

        Returns
        -------
        dict
        """
        return self.to_dict() | {"text": str(self), "outline": self.outline, "about": self.about}

    def _plain(self) -> dict[str, Any]:
        findings = [asdict(replace(finding, cells=finding.cells[:0])) for finding in self.findings]
        return {
            "verdict": self.verdict,
            "ok": self.ok,
            **{name: _finite(getattr(self, name)) for name in _NUMBERS},
            "remedy": self.remedy and asdict(self.remedy),
            "findings": [{k: v for k, v in one.items() if k != "cells"} for one in findings],
        }

    def plot(self) -> Figure:
        """The evidence for the diagnosis, beside R-hat and ESS of all cells.

        Returns
        -------
        matplotlib.figure.Figure
            It needs the extra ``plot``.
        """
        if self.exhibit is None or isinstance(self.outline, str):
            raise ValueError(
                "The figure needs the draws, which are not saved. Check the posterior."
            )
        from mcmcdiag.report.figure import draw

        return draw(self.exhibit, self.verdict, self.outline)

    @property
    def _layout(self) -> text.Layout:
        return text.Layout(
            self.verdict,
            self.outline,
            self.remedy.code if self.remedy else None,
            self.about.get("rhat_name", "R-hat"),
            self.max_rhat,
        )

    def __repr__(self) -> str:
        return text.render(self._layout, self.variable_table)

    def _repr_html_(self) -> str:
        return html.fragment(self._layout, self.variables, self.cells)


def _about(verdict: Verdict) -> dict[str, Any]:
    evidence = verdict.evidence
    sampler, statistics, standard = evidence.run.sampler, evidence.statistics, evidence.standard
    diverging, steps = statistics.diverging, statistics.gradients
    return {
        "version": __version__,
        "sampler": sampler.description,
        "interface": sampler.library if sampler.library in ("pymc", "bambi") else None,
        "is_nuts": statistics.depth is not None or statistics.too_deep is not None,
        "warmup": sampler.warmup,
        "thin": sampler.thin,
        "target_accept": sampler.target_accept,
        "seconds": sampler.seconds,
        # A sampler that thins records only the gradients of the draws that it keeps.
        "n_gradients": None if steps is None else float(steps.sum() * sampler.thin),
        "n_divergences": None if diverging is None else int(np.count_nonzero(diverging)),
        "rhat_name": standard.rhat_name,
        "calibrated": ["R-hat"] * (standard.max_rhat is None)
        + ["ESS"] * (standard.min_ess is None),
    }


def _finite(value: Any) -> Any:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _records(table: Columns) -> list[dict[str, Any]]:
    rows = zip(*table.values(), strict=True)
    return [dict(zip(table, map(_finite, row), strict=True)) for row in rows]


def _columns(records: list[dict[str, Any]], names: tuple[str, ...]) -> Columns:
    """Only a role can be missing, as 0.2.0 knew none."""
    rows = ([record.get(name, "unknown") for record in records] for name in names)
    return {
        name: [math.nan if v is None else v for v in row]
        for name, row in zip(names, rows, strict=True)
    }


def _frame(table: Columns) -> pd.DataFrame:
    return pd.DataFrame(table).set_index(next(iter(table)))
