"""What a report keeps of the evidence: every cell's measures, and the draws that show the cause."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from mcmcdiag.engine.arrays import Flags, Integers
from mcmcdiag.labelled.labels import CellIndex
from mcmcdiag.report.topics import TOPICS, UNWORDED
from mcmcdiag.run.roles import Role
from mcmcdiag.verdict.calibration.standard import Standard
from mcmcdiag.verdict.causes.cause import Trace
from mcmcdiag.verdict.findings import Finding
from mcmcdiag.verdict.judge import Verdict
from mcmcdiag.verdict.measures import Measures, ess_bulk, ess_tail, fell_back, r_hat

type Columns = dict[str, list[Any]]
"""A table, whose first column is its index."""


@dataclass(frozen=True, eq=False)
class Exhibit:
    """It holds no file, and few draws."""

    standard: Standard
    cells: CellIndex
    roles: list[Role]
    measures: Measures
    findings: list[Finding]
    chain_labels: list[Any]
    shown: Sequence[Trace]
    """The cause's own; or else the worst cell, or the slowest."""
    diverging: Flags | None
    """As (chain, draw), in step with the traces."""

    @classmethod
    def of(cls, verdict: Verdict) -> Self:
        """While the draws can still be read."""
        evidence, findings, cause = verdict
        if not (shown := cause.shown if cause else ()):
            sample = evidence.sample[evidence.measures.reason[evidence.sample] == 0]
            blamed = (f.cells[: 1 + (f.topic == "joint")] for f in findings if f.severity != "note")
            slowest = sample[np.argsort(evidence.measures.ess[sample])[:1]]
            cells = next(filter(len, blamed), slowest)
            shown = list(
                map(Trace, evidence.cells.labels(cells), evidence.draws(cells), strict=True)
            )
        return cls(
            evidence.standard,
            evidence.cells,
            evidence.roles,
            evidence.measures,
            findings,
            evidence.chain_labels,
            shown,
            evidence.of_kept_draws(evidence.statistics.diverging),
        )

    @cached_property
    def causes(self) -> Integers:
        """For each cell that needs attention, the first finding that says why; otherwise -1."""
        causes = np.full(len(self.cells), -1)
        for number, label in reversed(list(enumerate(self._labels))):
            if label:
                causes[self.findings[number].cells] = number
        return causes

    @cached_property
    def _labels(self) -> list[str]:
        topics = (TOPICS.get(finding.topic, UNWORDED) for finding in self.findings)
        return [
            t.label * (f.severity != "note") for t, f in zip(topics, self.findings, strict=True)
        ]

    def cause_of(self, cells: Integers) -> list[str]:
        """Empty for a cell that needs no attention."""
        return list(np.array([*self._labels, ""], object)[self.causes[cells]])

    @cached_property
    def needing_attention(self) -> Integers:
        """Worst first, and parameters before derived quantities."""
        cells = self.measures.worst_first((self.causes >= 0).nonzero()[0], self.standard.rhat_limit)
        is_derived = (np.array(self.roles) == "derived")[self.cells.owners(cells)]
        return np.asarray(cells[np.argsort(is_derived, kind="stable")])

    @cached_property
    def worst_cells(self) -> Integers:
        """Each variable's worst cell, the likeliest culprit's first. Empty variables have none."""
        index, lowest = self.cells, np.nan_to_num(self.measures.ess, nan=np.inf)
        slowest = np.array(
            [
                start + lowest[start:stop].argmin()
                for start, stop in zip(index.starts[:-1], index.starts[1:], strict=True)
                if stop > start
            ],
            np.int64,
        )
        blamed = [self.findings[0].cells] if any(self._labels[:1]) else []
        by_speed = slowest[lowest[slowest].argsort(kind="stable")]
        ranked = np.concatenate([*blamed, self.needing_attention, by_speed])
        return np.asarray(ranked[np.sort(np.unique(index.owners(ranked), return_index=True)[1])])

    def cell_table(self) -> Columns:
        """The cells that need attention."""
        index, measures, cells = self.cells, self.measures, self.needing_attention
        return {
            "cell": index.labels(cells),
            "variable": [str(index.names[owner]) for owner in index.owners(cells).tolist()],
            **{
                value.__name__: measures[value][cells].tolist()
                for value in (r_hat, ess_bulk, ess_tail)
            },
            "cause": self.cause_of(cells),
            "convention": np.where(measures[fell_back][cells], "arviz", "paper").tolist(),
        }

    def variable_table(self) -> Columns:
        """Every variable, with the worst of each of its values."""
        index, measures, worst = self.cells, self.measures, self.worst_cells
        sizes, owners = np.diff(index.starts), index.owners(worst)
        starts, places = index.starts[:-1][sizes > 0], (np.cumsum(sizes > 0) - 1)[owners]
        order = [*owners.tolist(), *(empty := (sizes == 0).nonzero()[0].tolist())]

        def over_cells(worst_of: np.ufunc, values: Any, if_empty: float) -> list[Any]:
            return [*worst_of.reduceat(values, starts)[places].tolist(), *[if_empty] * len(empty)]

        return {
            "variable": [str(index.names[number]) for number in order],
            "n_cells": sizes[order].tolist(),
            "n_failing": over_cells(np.add, self.causes >= 0, 0),
            "r_hat": over_cells(np.fmax, measures[r_hat], np.nan),
            "ess_bulk": over_cells(np.fmin, measures[ess_bulk], np.nan),
            "ess_tail": over_cells(np.fmin, measures[ess_tail], np.nan),
            "worst_cell": index.labels(worst) + [""] * len(empty),
            "cause": self.cause_of(worst) + [""] * len(empty),
            "role": [self.roles[number] for number in order],
        }
