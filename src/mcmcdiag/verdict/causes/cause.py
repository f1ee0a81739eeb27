"""What a cause is given, and what it returns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.verdict.evidence import TARGETS, Evidence
from mcmcdiag.verdict.findings import NONE, Finding

_CRAWLING = 0.02
"""An ESS, as a share of the draws. The benchmark's fits that smaller steps cured had over 0.04."""
_MISREAD = {"draw_order", "interrupted", "weights", "too_few_draws"}
"""The draws are then not those of a whole run, so they show nothing of the model."""


class Trace(NamedTuple):
    """A named quantity, as (chain, draw)."""

    label: str
    draws: Floats


@dataclass(frozen=True)
class Cause:
    """An explanation of a failure, with the change that it calls for."""

    finding: Finding
    action: str | None
    """None if nothing is left to try."""
    variables: list[str] = field(default_factory=list)
    """Those to change, the main one first."""
    settings: dict[str, float] = field(default_factory=dict)
    shown: Sequence[Trace] = ()
    """What shows it: a pair to plot against each other, or one trace."""


@dataclass
class Case:
    """The evidence, and what the checks made of it."""

    evidence: Evidence
    derived: Evidence | None
    findings: list[Finding]

    @cached_property
    def found(self) -> dict[str, Finding]:
        """By topic. Those on derived quantities are left out, so that they move no blame."""
        return {found.topic: found for found in self.findings[::-1] if "role" not in found.facts}

    @cached_property
    def problems(self) -> set[str]:
        """The topics that keep the parameters from passing. None if the draws were misread."""
        topics = {topic for topic, found in self.found.items() if found.severity != "note"}
        return set() if topics & _MISREAD else topics - {"too_few_chains", "left_out", "nonfinite"}

    @cached_property
    def can_blame(self) -> bool:
        """Whether the fit is in trouble, and shows something of variables that may be parameters.

        If every draw diverged, the chains are merely wherever the warm-up threw them.
        """
        diverging = self.evidence.statistics.diverging
        has_moved = diverging is None or not diverging.all()
        return bool(self.problems) and has_moved and set(self.evidence.roles) != {"derived"}

    @cached_property
    def log_density(self) -> Floats | None:
        """As (chain, draw). Minus the energy stands in, as it differs only by noise."""
        statistics = self.evidence.statistics
        if statistics.log_density is None and statistics.energy is not None:
            return self.evidence.of_kept_draws(-statistics.energy[..., 0])
        return self.evidence.of_kept_draws(statistics.log_density)

    @cached_property
    def share_too_deep(self) -> float:
        """Of the trajectories, those that the depth limit cut short."""
        too_deep = self.evidence.statistics.too_deep
        return 0 if too_deep is None else float(too_deep.mean())

    @cached_property
    def crawls(self) -> bool:
        """Whether this is HMC that mixes so slowly that the model, and no setting, is to blame."""
        evidence = self.evidence
        lowest = np.fmin.reduce(evidence.measures.ess[evidence.family], initial=np.inf)
        is_hmc = evidence.statistics.diverging is not None
        return is_hmc and bool(lowest < _CRAWLING * evidence.standard.size)

    def finding(
        self, topic: str, cells: Integers = NONE, chains: Integers = NONE, /, **facts: Any
    ) -> Finding:
        """As grave as what it explains."""
        return self.evidence.finding(self.findings[0].severity, topic, cells, chains, **facts)

    def extended(self, topic: str, **facts: Any) -> Finding:
        """A check's finding, with more facts."""
        return replace(self.found[topic], facts=self.found[topic].facts | facts)

    def edit(
        self, action: str, finding: Finding, variables: list[str], shown: Sequence[Trace]
    ) -> Cause:
        """A change to the model. A few divergences often outlast it, or come with the offsets."""
        is_hmc = self.evidence.statistics.diverging is not None
        may_diverge = "divergences" in self.problems or (is_hmc and action == "non_centre")
        needs_smaller_steps = may_diverge and self.evidence.target_accept < TARGETS[1]
        settings = {"target_accept": TARGETS[1]} if needs_smaller_steps else {}
        return Cause(finding, action, list(dict.fromkeys(variables)), settings, shown)

    def traces(self, *cells: int) -> list[Trace]:
        """Of some cells."""
        draws = self.evidence.draws(np.array(cells, np.int64))
        return list(map(Trace, map(self.evidence.label, cells), draws, strict=True))


def correlations(rows: Floats, other: Floats) -> Floats:
    """Of each row with another series, along the last axis."""
    rows, other = rows - rows.mean(-1, keepdims=True), other - other.mean(-1, keepdims=True)
    return np.asarray(
        np.vecdot(rows, other) / np.sqrt(np.vecdot(rows, rows) * np.vecdot(other, other))
    )
