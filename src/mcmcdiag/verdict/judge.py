"""Measure a run in one pass, put it to every check, and then look for the cause."""

import math
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mcmcdiag.arguments import whole_number
from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.labelled.apply import Cells, apply
from mcmcdiag.labelled.cell_draws import CellDraws
from mcmcdiag.labelled.labels import CellIndex
from mcmcdiag.labelled.selection import Names, Posterior, Selection
from mcmcdiag.run.roles import roles_of
from mcmcdiag.run.source import Data
from mcmcdiag.run.statistics import Statistics
from mcmcdiag.verdict.calibration.comparisons import LongChains, Superchains, Walkers
from mcmcdiag.verdict.calibration.standard import Standard
from mcmcdiag.verdict.causes import CAUSES
from mcmcdiag.verdict.causes.cause import Case, Cause
from mcmcdiag.verdict.checks import CHECKS, REMARKS, excursions
from mcmcdiag.verdict.evidence import Check, Evidence, sample_of
from mcmcdiag.verdict.findings import Finding, outcome_of
from mcmcdiag.verdict.measures import Measures, columns_with, screen

COLUMNS = columns_with(*(measure for check in (*CHECKS, *REMARKS) for measure in check.measures))
_SEVERITIES = ("fail", "undetermined", "note")


@dataclass(frozen=True)
class Terms:
    """The keywords of `check` that say how to judge."""

    max_rhat: float | None = None
    min_ess: float | None = None
    max_divergences: int = 0
    superchain_ids: str | ArrayLike | None = None
    parameters: Names = None
    model: Any = None

    def __post_init__(self) -> None:
        max_rhat, min_ess = self.max_rhat, self.min_ess
        if not (max_rhat is None or (isinstance(max_rhat, Real) and 1 < max_rhat < math.inf)):
            raise ValueError(f"max_rhat must be a number above 1, or None, not {max_rhat!r}.")
        if not (min_ess is None or (isinstance(min_ess, Real) and 0 <= min_ess <= 1e12)):
            raise ValueError(f"min_ess must be a number from 0 to 1e12, or None, not {min_ess!r}.")
        whole_number("max_divergences", self.max_divergences, least=0)
        if self.parameters is not None and self.model is not None:
            raise ValueError("Give parameters or model, not both.")

    @property
    def is_default(self) -> bool:
        """Whether the user set none of them."""
        given = [value for value in vars(self).values() if value is not None]
        return len(given) == 1 and not self.max_divergences

    def open(self, selection: Selection, data: Data) -> AbstractContextManager[Posterior]:
        """The draws to judge."""
        return selection.open(data, short_chains=self.superchain_ids is not None, judging=True)

    def standard(self, posterior: Posterior) -> Standard:
        """The one place that chooses how chains are compared."""
        shape_and_limits = (
            posterior.n_chains,
            posterior.n_draws,
            None if self.max_rhat is None else float(self.max_rhat),
            None if self.min_ess is None else float(self.min_ess),
            int(self.max_divergences),
        )
        if self.superchain_ids is None:
            kind = Walkers if posterior.run.sampler.kind == "walkers" else LongChains
            return kind(*shape_and_limits)
        if min((members := posterior.superchains(self.superchain_ids)).shape) < 2:
            raise ValueError(
                "superchain_ids must give at least two superchains, of two chains each."
            )
        return Superchains(*shape_and_limits, members=members)


class Verdict(NamedTuple):
    """What was decided, in numbers."""

    evidence: Evidence
    """As the parameters see it."""
    findings: list[Finding]
    """The cause first, then the gravest, and those of parameters before the derived quantities'."""
    cause: Cause | None


class Judge:
    """Says what the pass must compute and keep, and then decides from its results.

    With `by`, each label of that dim is a fit of its own.
    """

    def __init__(self, posterior: Posterior, terms: Terms, by: Hashable | None = None) -> None:
        self._posterior, self._by, whole = posterior, by, posterior.cells
        sizes = {
            name: {d: n for d, n in dims.items() if d != by} for name, dims in whole.sizes.items()
        }
        self._cells = cells = whole if by is None else CellIndex(sizes, whole.indexes)
        self._standard = standard = terms.standard(posterior)
        roles = roles_of(posterior.run, terms.parameters, terms.model, by)
        self._roles = [roles.get(name, "unknown") for name in cells.names]
        is_derived = np.array(self._roles) == "derived"
        # Variables of unknown role may be parameters, so they are judged with those.
        self._families = [
            (members, sample_of(cells, members, standard.size))
            for members in (~is_derived, is_derived)
            if members.any()
        ]
        self.estimator = partial(screen, standard=standard, columns=COLUMNS)
        sample = self._families[0][1]
        self.keeper = CellDraws(posterior, sample if by is None else sample[:0])

    def measure(self) -> dict[Hashable, Cells]:
        """Make the pass."""
        return apply(self._posterior, self.estimator, PAPER, (len(COLUMNS),), keeper=self.keeper)

    def verdicts(self, results: dict[Hashable, Cells]) -> Iterator[Verdict]:
        """One for each fit."""
        posterior, run = self._posterior, self._posterior.run
        measures, finished = self._table(results)
        density = self._measured_density(run.statistics)

        def decided(
            measures: Measures,
            draws: Callable[[Integers], Floats],
            statistics: Statistics,
            density: Measures | None,
        ) -> Verdict:
            families = [
                Evidence(
                    run=run,
                    standard=self._standard,
                    cells=self._cells,
                    roles=self._roles,
                    members=members,
                    measures=measures,
                    draws=draws,
                    sample=sample,
                    statistics=statistics,
                    log_density=density,
                    finished=finished,
                    chain_labels=posterior.chain_labels,
                    skipped=posterior.skipped,
                )
                for members, sample in self._families
            ]
            with np.errstate(all="ignore"):  # draws may be huge or constant, and NaN fails no test
                return _decided(*families)

        if self._by is None:
            yield decided(measures, self.keeper.__getitem__, run.statistics, density)
            return
        for cells, parts in zip(self._cells_of_each(), self._parts_of_each(), strict=True):
            draws, statistics = partial(self._draws_among, cells), run.statistics.at(parts)
            yield decided(measures.at(cells), draws, statistics, density and density.at(parts))

    def _draws_among(self, cells: Integers, wanted: Integers) -> Floats:
        return self.keeper[cells[wanted]]

    def _table(self, results: dict[Hashable, Cells]) -> tuple[Measures, Integers]:
        posterior, cells = self._posterior, self._posterior.cells
        values = np.vstack([part.values.reshape(-1, len(COLUMNS)) for part in results.values()])
        reason = np.concatenate([part.reasons[..., 0].ravel() for part in results.values()])
        has_floats = any(variable.dtype.kind == "f" for variable in posterior.variables.values())
        # Floats that are all finite rule padding out, with no further reading.
        is_whole = has_floats and np.isin(reason, (Reason.estimable, Reason.constant)).all()
        for name in posterior.padded(lambda: not is_whole):
            reason[cells.of_variable(cells.names.index(name))] = Reason.nonfinite
        measures, run = Measures.from_rows(values, reason, COLUMNS), posterior.run
        return measures, np.full(run.n_chains, run.n_draws) if is_whole else run.finished

    def _measured_density(self, statistics: Statistics) -> Measures | None:
        if statistics.log_density is None:
            return None
        density = statistics.log_density[..., statistics.kept]
        return Measures.of(density, self._standard, excursions.START_COLUMNS)

    def _cells_of_each(self) -> Integers:
        """As (fit, cell)."""
        whole, parts = self._posterior.cells, []
        for number, sizes in enumerate(whole.sizes.values()):
            cells = whole.of_variable(number).reshape(tuple(sizes.values()))
            cells = np.moveaxis(cells, list(sizes).index(self._by), 0)
            parts.append(cells.reshape(len(cells), -1))
        return np.concatenate(parts, axis=1)

    def _parts_of_each(self) -> Integers:
        """As (fit, part). Statistics without the dim belong to every fit."""
        sizes = {dim: len(labels) for dim, labels in self._posterior.run.statistics.parts.items()}
        parts = np.arange(math.prod(sizes.values())).reshape(tuple(sizes.values()))
        n_fits = self._posterior.dataset.sizes[self._by]
        if self._by not in sizes:
            return np.tile(parts.ravel(), (n_fits, 1))
        return np.moveaxis(parts, list(sizes).index(self._by), 0).reshape(n_fits, -1)


def _decided(evidence: Evidence, derived: Evidence | None = None) -> Verdict:
    def found_by(checks: Iterable[Check]) -> list[Finding]:
        findings = [finding for check in checks for finding in check.find(evidence)]
        for check in checks:
            for finding in check.find(derived) if derived and check.each_family else ():
                findings.append(replace(finding, facts=finding.facts | {"role": "derived"}))
        return findings

    findings = found_by(CHECKS)
    if evidence.standard.n_chains == 1:  # it can show a fault, but it cannot settle one
        findings = [_undetermined(found) if len(found.cells) else found for found in findings]
    if outcome_of(findings) != "fail":
        findings += found_by(REMARKS)
    findings.sort(key=lambda finding: _SEVERITIES.index(finding.severity))
    case = Case(evidence, derived, findings)
    if cause := next(filter(None, (find(case) for find in CAUSES)), None):
        same = case.found.get(cause.finding.topic)
        findings = [cause.finding, *(finding for finding in findings if finding is not same)]
    return Verdict(evidence, findings, cause)


def _undetermined(finding: Finding) -> Finding:
    is_of_cells = finding.severity == "fail" and finding.topic != "divergences"
    return replace(finding, severity="undetermined") if is_of_cells else finding


def judge(posterior: Posterior, terms: Terms) -> Verdict:
    """All the selected draws as one fit."""
    deciding = Judge(posterior, terms)
    return next(deciding.verdicts(deciding.measure()))
