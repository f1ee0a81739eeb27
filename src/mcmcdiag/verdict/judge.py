"""Measure a run in one pass, and put it to every rule."""

import math
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mcmcdiag.arguments import whole_number
from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.labelled.apply import Cells, apply
from mcmcdiag.labelled.cell_draws import CellDraws
from mcmcdiag.labelled.labels import CellIndex
from mcmcdiag.labelled.selection import Posterior, Selection
from mcmcdiag.run.source import Data
from mcmcdiag.run.statistics import Statistics
from mcmcdiag.verdict.findings import Finding, Outcome
from mcmcdiag.verdict.fit import Fit, sample_of
from mcmcdiag.verdict.judgement import Evidence, Judgement, Trace
from mcmcdiag.verdict.measures import (
    ON_FOLD,
    ON_SCORES,
    Measures,
    apart_in_location,
    apart_in_scale,
    drifts,
    low_ess,
    r_hat,
    screen,
)
from mcmcdiag.verdict.rules import RULES
from mcmcdiag.verdict.standard import Standard

COLUMNS = (*ON_SCORES, *(measure for rule in RULES for measure in rule.measures), *ON_FOLD)
_DENSITY_WEIGHT = 10
"""The log density is tested as one cell among ten, so it adds a tenth to the false alarms."""
_MOST_FEW, _FEW_WEIGHT = 24, 3
"""Small variables are tested as among three times their cells, which adds at most a third."""
_SEVERITIES = ("fail", "undetermined", "note")


@dataclass(frozen=True)
class Limits:
    """The keywords of `check` that say what passes."""

    max_rhat: float | None = None
    min_ess: float | None = None
    max_divergences: int = 0
    superchain_ids: str | ArrayLike | None = None

    def __post_init__(self) -> None:
        max_rhat, min_ess = self.max_rhat, self.min_ess
        if not (max_rhat is None or (isinstance(max_rhat, Real) and 1 < max_rhat < math.inf)):
            raise ValueError(f"max_rhat must be a number above 1, or None, not {max_rhat!r}.")
        if not (min_ess is None or (isinstance(min_ess, Real) and 0 <= min_ess <= 1e12)):
            raise ValueError(f"min_ess must be a number from 0 to 1e12, or None, not {min_ess!r}.")
        whole_number("max_divergences", self.max_divergences, least=0)

    def open(self, selection: Selection, data: Data) -> AbstractContextManager[Posterior]:
        """The draws to judge."""
        return selection.open(data, short_chains=self.superchain_ids is not None, judging=True)

    def on(self, posterior: Posterior, n_cells: int) -> Standard:
        """For a run of this shape."""
        ids = self.superchain_ids
        members = None if ids is None else posterior.superchains(ids)
        if members is not None and min(members.shape) < 2:
            raise ValueError(
                "superchain_ids must give at least two superchains, of two chains each."
            )
        return Standard(
            n_cells,
            posterior.n_chains,
            posterior.n_draws,
            max_rhat=None if self.max_rhat is None else float(self.max_rhat),
            min_ess=None if self.min_ess is None else float(self.min_ess),
            max_divergences=int(self.max_divergences),
            superchains=members,
            has_walkers=posterior.run.sampler.kind == "walkers",
        )


class Judge:
    """Says what the pass must compute and keep, and then decides from its results.

    With `by`, each label of that dim is a fit of its own.
    """

    def __init__(self, posterior: Posterior, limits: Limits, by: Hashable | None = None) -> None:
        self._posterior, self._by, whole = posterior, by, posterior.cells
        sizes = {
            name: {d: n for d, n in dims.items() if d != by} for name, dims in whole.sizes.items()
        }
        self._cells = whole if by is None else CellIndex(sizes, whole.indexes)
        self._standard = limits.on(posterior, len(self._cells))
        self._sample = sample_of(self._cells, posterior.n_chains * posterior.n_draws)
        self._few = _of_small_variables(self._cells)
        self.estimator = partial(screen, standard=self._standard, columns=COLUMNS)
        self.keeper = CellDraws(posterior, self._sample if by is None else self._sample[:0])

    def measure(self) -> dict[Hashable, Cells]:
        """Make the pass."""
        return apply(self._posterior, self.estimator, PAPER, (len(COLUMNS),), keeper=self.keeper)

    def fits(self, results: dict[Hashable, Cells]) -> Iterator[Fit]:
        """Each fit, once the rules have seen it."""
        posterior, run = self._posterior, self._posterior.run
        measures, finished = self._table(results)
        density = self._measured_density(run.statistics)

        def ruled(
            measures: Measures,
            draws: Callable[[Integers], Floats],
            statistics: Statistics,
            density: Measures | None,
        ) -> Fit:
            self._look_again_at_few(measures, draws)
            fit = Fit(
                run=run,
                standard=self._standard,
                cells=self._cells,
                measures=measures,
                draws=draws,
                sample=self._sample,
                statistics=statistics,
                log_density=density,
                finished=finished,
                chain_labels=posterior.chain_labels,
                skipped=posterior.skipped,
            )
            return _ruled(fit)

        if self._by is None:
            yield ruled(measures, self.keeper.__getitem__, run.statistics, density)
            return
        for cells, parts in zip(self._cells_of_each(), self._parts_of_each(), strict=True):
            draws, statistics = partial(self._draws_among, cells), run.statistics.at(parts)
            yield ruled(measures.at(cells), draws, statistics, density and density.at(parts))

    def _look_again_at_few(self, measures: Measures, draws: Callable[[Integers], Floats]) -> None:
        """Thousands of group effects must not excuse the scale above them."""
        few, standard = self._few, self._standard
        if not 0 < (n_cells := _FEW_WEIGHT * len(few)) < standard.n_cells:
            return
        theirs = measures.at(few)
        is_past = (theirs[r_hat] > standard.rhat_limit) | (theirs.ess < standard.ess_target)
        if len(cells := few[is_past]):
            among_few = replace(standard, n_cells=n_cells)
            stricter = Measures.of(draws(cells), among_few, (*ON_SCORES, *ON_FOLD))
            for test in (low_ess, apart_in_location, apart_in_scale, drifts):
                measures[test][cells] |= stricter[test]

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
        n_fits = 1 if self._by not in statistics.parts else len(statistics.parts[self._by])
        n_cells = _DENSITY_WEIGHT * len(statistics.log_density) // n_fits
        standard = replace(self._standard, n_cells=n_cells)
        return Measures.of(statistics.log_density[..., statistics.kept], standard, COLUMNS)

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


def _of_small_variables(cells: CellIndex) -> Integers:
    """The cells of the smallest variables, taking all variables of one size or none."""
    sizes = np.diff(cells.starts)
    kinds, counts = np.unique_counts(sizes)
    small = np.isin(sizes, kinds[np.cumsum(kinds * counts) <= _MOST_FEW]).nonzero()[0]
    return np.concatenate([small[:0], *map(cells.of_variable, small.tolist())])


def _ruled(fit: Fit) -> Fit:
    for rule in RULES:
        fit.outcomes += rule.find(fit)
    fit.outcomes.sort(key=lambda outcome: (_SEVERITIES.index(outcome.severity), outcome.is_symptom))
    # One place to start: the symptoms' remedies would pull against the cause's.
    for place, outcome in enumerate(fit.outcomes[1:], start=1):
        if outcome.severity == "fail":
            facts = {name: fact for name, fact in outcome.facts.items() if name != "draws_needed"}
            fit.outcomes[place] = replace(outcome, advice="", facts=facts)
    return fit


def examine(posterior: Posterior, limits: Limits) -> Fit:
    """All the selected draws as one fit, once the rules have seen it."""
    deciding = Judge(posterior, limits)
    return next(deciding.fits(deciding.measure()))


def judge(posterior: Posterior, limits: Limits) -> Judgement:
    """The verdict on all the selected draws."""
    return judgement(examine(posterior, limits))


def judgement(fit: Fit) -> Judgement:
    """The outcomes as labelled findings, with the draws that show the first."""
    traces = [Trace(cell, fit.draws(np.array([cell]))[0]) for cell in _shown(fit)]
    culprit, partner, *_ = [*traces, None, None]
    flags = fit.statistics.diverging
    diverging = flags[0][:, fit.statistics.kept] if flags is not None and len(flags) == 1 else None
    evidence = Evidence(
        fit.standard,
        fit.cells,
        fit.measures,
        fit.outcomes,
        fit.chain_labels,
        culprit,
        partner,
        diverging,
        None if flags is None else int(np.count_nonzero(flags)),
    )
    return Judgement([_labelled(fit, outcome) for outcome in fit.outcomes], evidence)


def _shown(fit: Fit) -> list[int]:
    for outcome in fit.outcomes:
        if outcome.severity == "fail" and len(outcome.cells):
            return list(outcome.pair or outcome.cells[:1].tolist())
    ess = fit.measures.ess[fit.sample]
    return [int(fit.sample[np.nanargmin(ess)])] if np.isfinite(ess).any() else []


def _labelled(fit: Fit, outcome: Outcome) -> Finding:
    return Finding(
        outcome.severity,
        outcome.topic,
        outcome.message,
        fit.cells.variables(outcome.cells),
        [fit.chain_labels[chain] for chain in outcome.chains],
        {name: _plain(fact) for name, fact in outcome.facts.items()},
    )


def _plain(fact: Any) -> Any:
    fact = fact.tolist() if isinstance(fact, np.ndarray | np.generic) else fact
    return None if isinstance(fact, float) and not math.isfinite(fact) else fact
