"""What was decided, with the evidence for the views. It holds no file, and few draws."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.labelled.labels import CellIndex
from mcmcdiag.verdict.findings import Finding, Outcome
from mcmcdiag.verdict.measures import Measures, r_hat
from mcmcdiag.verdict.standard import Standard

type Verdict = Literal["pass", "fail", "undetermined"]


def verdict_of(findings: Iterable[Finding | Outcome]) -> Verdict:
    """The gravest severity, or a pass if there are only notes."""
    severities = {finding.severity for finding in findings}
    if "fail" in severities:
        return "fail"
    return "undetermined" if "undetermined" in severities else "pass"


class Trace(NamedTuple):
    """A cell, and its draws as (chain, draw)."""

    cell: int
    draws: Floats


@dataclass(frozen=True, eq=False)
class Evidence:
    """Every cell's measures and label, and the draws that show the cause."""

    standard: Standard
    cells: CellIndex
    measures: Measures
    outcomes: list[Outcome]
    """In step with the findings."""
    chain_labels: list[Any]
    culprit: Trace | None
    partner: Trace | None
    diverging: Flags | None
    """As (chain, draw), in step with the traces."""
    n_divergences: int | None

    @cached_property
    def causes(self) -> Integers:
        """For each cell that needs attention, the first outcome that says why; otherwise -1."""
        causes = np.full(len(self.cells), -1)
        for number, outcome in reversed(list(enumerate(self.outcomes))):
            if outcome.cause:
                causes[outcome.cells] = number
        return causes


@dataclass(frozen=True, eq=False, repr=False)
class Judgement:
    """The findings, the likeliest root cause first."""

    findings: list[Finding]
    evidence: Evidence = field(repr=False)

    @property
    def verdict(self) -> Verdict:
        """``"fail"`` if anything fails, else ``"undetermined"`` if anything was left unjudged."""
        return verdict_of(self.findings)

    @property
    def ok(self) -> bool:
        """True only for a pass. The report itself is true or false alike."""
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.ok

    @property
    def is_merely_short(self) -> bool:
        """Whether more draws are all that the fit needs."""
        problems = [finding for finding in self.findings if finding.severity != "note"]
        return len(problems) == 1 and "draws_needed" in problems[0].facts

    @property
    def worst_rhat(self) -> float:
        """The highest R-hat of any cell; NaN if none has one."""
        return float(np.fmax.reduce(self.evidence.measures[r_hat], initial=np.nan))

    @property
    def lowest_ess(self) -> float:
        """The lowest bulk or tail ESS of any cell; NaN if none has one."""
        return float(np.fmin.reduce(self.evidence.measures.ess, initial=np.nan))

    @property
    def max_rhat(self) -> float:
        """The limit on R-hat."""
        return self.evidence.standard.rhat_limit

    @property
    def min_ess(self) -> float:
        """The target for ESS."""
        return float(self.evidence.standard.ess_target)

    @property
    def n_cells(self) -> int:
        """How many scalar quantities were checked."""
        return len(self.evidence.cells)

    @property
    def n_chains(self) -> int:
        """How many chains were checked."""
        return self.evidence.standard.n_chains

    @property
    def n_draws(self) -> int:
        """The draws in each chain."""
        return self.evidence.standard.n_draws
