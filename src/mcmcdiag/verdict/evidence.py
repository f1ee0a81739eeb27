"""What a check is, and all that checks and causes may look at."""

import math
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.labelled.labels import CellIndex
from mcmcdiag.run.roles import Role
from mcmcdiag.run.run import Run
from mcmcdiag.run.statistics import Statistics
from mcmcdiag.verdict.block import Measure
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.standard import Standard
from mcmcdiag.verdict.findings import NONE, Finding, Severity
from mcmcdiag.verdict.measures import (
    Measures,
    could_be_slow,
    has_log_zero,
    low_ess_chance,
    moves,
    n_stuck,
)

TARGETS = (0.8, 0.95, 0.99)
"""Acceptance rates to aim at: every library's default, and then the usual two steps up."""
_LOW_RATES = 0.4, 0.65
"""At the default target, the benchmark's PyMC fits accept over 0.67, or under 0.12 if untuned."""
N_SUSPECTS = 24
"""The most cells that a check or a cause picks to read again."""
_SAMPLE_DRAWS = 4_000_000
_RUN = 50
"""Neighbouring cells lie side by side in memory, so they cost little more than one."""


@dataclass(frozen=True)
class Check:
    """A way to find what is wrong, and any measures of its own that the pass must take for it."""

    find: Callable[[Evidence], Iterable[Finding]]
    measures: tuple[Measure[Any], ...] = ()
    each_family: bool = False
    """Whether the derived quantities are put to it too, apart from the parameters."""


@dataclass
class Evidence:
    """A run with its measures, as seen by one family: the parameters, or the derived quantities.

    Cells are numbered over the whole run, but every property here holds only the family's.
    """

    run: Run
    standard: Standard
    cells: CellIndex
    roles: list[Role]
    """Of each variable."""
    members: Flags
    """Which variables are in the family."""
    measures: Measures
    draws: Callable[[Integers], Floats]
    """Reads some cells as (cell, chain, draw). Those of `sample` cost no reading."""
    sample: Integers
    statistics: Statistics
    log_density: Measures | None
    """The same measures, of the log density in each part of the statistics."""
    finished: Integers
    chain_labels: list[Any]
    skipped: list[Hashable]

    def finding(
        self,
        severity: Severity,
        topic: str,
        cells: Integers = NONE,
        chains: Integers = NONE,
        /,
        **facts: Any,
    ) -> Finding:
        """With `cells` worst first. The report adds the words."""
        variables = self.cells.variables(cells) if len(cells) else []
        labels = [self.chain_labels[chain] for chain in chains]
        facts = {name: _plain(fact) for name, fact in facts.items()}
        return Finding(severity, topic, "", variables, labels, facts, cells)

    # The family

    @cached_property
    def sizes(self) -> Integers:
        """The number of cells in each variable of the run."""
        return np.diff(self.cells.starts)

    @cached_property
    def family(self) -> Flags:
        """Its cells."""
        return self.members.repeat(self.sizes)

    @cached_property
    def moving(self) -> Flags:
        """The cells that can be judged, and in which no chain is stuck."""
        return self.family & self.measures[moves]

    @cached_property
    def shares(self) -> Floats:
        """Each cell's share of a budget of false alarms. Those of other families have none."""
        return self._shared_among(self.sizes * self.members)

    def _shared_among(self, counts: Integers) -> Floats:
        return (budgets.shares(counts) * self.members).repeat(self.sizes)

    @cached_property
    def disagrees(self) -> Flags:
        """The cells whose chains lie apart or drift, materially and beyond chance."""
        return self.measures.disagree(self.standard, budgets.DISAGREEMENT * self.shares)

    @cached_property
    def is_slow(self) -> Flags:
        """The cells whose ESS is under the target, beyond chance.

        Fast cells cannot fail by chance, so they take none of the budget. Of the others at least
        half look slow, so twice that number stands for them all.
        """
        owners, sizes = self.cells.owners, self.sizes
        looking_slow = owners((self.family & self.measures[could_be_slow]).nonzero()[0])
        at_risk = np.minimum(2 * np.bincount(looking_slow, minlength=len(sizes)), sizes)
        return self.measures[low_ess_chance] < budgets.LOW_ESS * self._shared_among(at_risk)

    @cached_property
    def troubled(self) -> Integers:
        """The cells that mix badly, worst first."""
        is_stuck = self.family & (self.measures[n_stuck] > 0)
        return self.worst_first(self.disagrees | self.is_slow | is_stuck)

    def worst_first(self, flags: Flags) -> Integers:
        """The flagged cells of the family."""
        if len(cells := (flags & self.family).nonzero()[0]) < 2:
            return cells
        return self.measures.worst_first(cells, self.standard.rhat_limit)

    # Draws

    @cached_property
    def finite(self) -> Flags:
        """The cells whose draws vary, and are all finite."""
        return np.asarray(self.family & (self.measures.reason == 0) & ~self.measures[has_log_zero])

    @cached_property
    def sampled(self) -> tuple[Integers, Floats]:
        """The finite cells of the sample, and their draws."""
        cells = self.sample[self.finite[self.sample]]
        return cells, self.draws(cells)

    @cached_property
    def suspects(self) -> tuple[Integers, Floats]:
        """Each troubled variable's worst cell, the worst of all, and any that cost no reading."""
        troubled = self.troubled[self.finite[self.troubled]]
        _, first = np.unique(self.cells.owners(troubled), return_index=True)
        is_free = np.isin(troubled, self.sample) | (len(troubled) <= N_SUSPECTS)
        wanted = [*np.sort(first)[: N_SUSPECTS // 2], *range(5), *is_free.nonzero()[0][:N_SUSPECTS]]
        places = np.sort(np.array(list(dict.fromkeys(wanted))[:N_SUSPECTS], np.int64))
        cells = self.measures.distinct(troubled[places[places < len(troubled)]], N_SUSPECTS)
        return cells, self.draws(cells)

    @cached_property
    def target_accept(self) -> float:
        """The one that was used. If it was not recorded, the acceptance rate shows it roughly."""
        if recorded := self.run.sampler.target_accept:
            return recorded
        # Samplers reach their target or a little more, so only a near miss counts as a hit.
        return max((t for t in TARGETS if 1 - self._accepted < 1.4 * (1 - t)), default=TARGETS[0])

    @property
    def aimed_low(self) -> bool:
        """Whether the target was below the default, as recorded or as the acceptance rate shows."""
        if recorded := self.run.sampler.target_accept:
            return recorded < TARGETS[0]
        return _LOW_RATES[0] < self._accepted < _LOW_RATES[1]

    @cached_property
    def _accepted(self) -> float:
        rates = self.statistics.acceptance
        return np.nan if rates is None else float(np.nanmedian(np.nanmean(rates, -1)))

    def of_kept_draws[T: np.generic](self, recorded: NDArray[T] | None) -> NDArray[T] | None:
        """A statistic as (chain, draw), in step with the draws. None unless there is just one."""
        return (
            None if recorded is None or len(recorded) > 1 else recorded[0][:, self.statistics.kept]
        )

    def label(self, cell: int) -> str:
        """Such as ``theta[Choate]``."""
        return self.cells.labels(np.array([cell]))[0]


def _plain(fact: Any) -> Any:
    fact = fact.tolist() if isinstance(fact, np.ndarray | np.generic) else fact
    return None if isinstance(fact, float) and not math.isfinite(fact) else fact


def sample_of(cells: CellIndex, members: Flags, draws_per_cell: int, most: int = 1000) -> Integers:
    """Cells of some variables, for the checks that look across cells; small variables' first.

    Small variables, where scales and intercepts are, count whole. Larger ones share the rest.
    """
    room = int(np.clip(_SAMPLE_DRAWS // max(draws_per_cell, 1), 2, most))
    sizes, chosen = np.diff(cells.starts) * members, [NONE]
    order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :][:room]
    for n_left, number in zip(range(len(order), 0, -1), order, strict=True):
        count = min(sizes[number], room // n_left)
        runs, within = np.divmod(np.arange(count), _RUN)
        chosen.append(cells.starts[number] + runs * _RUN * sizes[number] // count + within)
        room -= count
    return np.concatenate(chosen)
