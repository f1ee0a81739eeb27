"""What a rule is, and all that it may look at."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.labelled.labels import CellIndex
from mcmcdiag.run.run import Run
from mcmcdiag.run.statistics import Statistics
from mcmcdiag.verdict.block import Measure
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.measures import Measures, low_ess, n_stuck
from mcmcdiag.verdict.standard import Standard
from mcmcdiag.words import counted, shortened, some_of

N_NAMED = 3
N_SUSPECTS = 24
"""The most cells that a rule picks to read again."""
_SAMPLE_DRAWS = 4_000_000
_RUN = 50
"""Neighbouring cells lie side by side in memory, so they cost little more than one."""

_SETTINGS = {
    "pymc": {"accept": "target_accept", "draws": "draws", "depth": "max_treedepth"},
    "nutpie": {"accept": "target_accept", "draws": "draws", "depth": "maxdepth"},
    "numpyro": {
        "accept": "target_accept_prob",
        "draws": "num_samples",
        "depth": "max_tree_depth",
        "statistics": 'extra_fields=["energy", "num_steps"]',
    },
    "stan": {"accept": "adapt_delta", "draws": "iter_sampling", "depth": "max_treedepth"},
    "emcee": {"draws": "nsteps"},
}


@dataclass(frozen=True)
class Rule:
    """A way to find outcomes, and any measures of its own that the pass must take for it."""

    find: Callable[[Fit], Iterable[Outcome]]
    measures: tuple[Measure[Any], ...] = ()


@dataclass
class Fit:
    """A run with its measures, and what the earlier rules found."""

    run: Run
    standard: Standard
    cells: CellIndex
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
    outcomes: list[Outcome] = field(default_factory=list)

    @cached_property
    def sampled(self) -> tuple[Integers, Floats]:
        """The cells of the sample that can be judged, and their draws."""
        cells = self.sample[self.measures.reason[self.sample] == 0]
        return cells, self.draws(cells)

    @cached_property
    def disagrees(self) -> Flags:
        """By the calibrated tests, as far as the user has not loosened them."""
        return self.measures.disagrees_under(self.standard)

    @cached_property
    def troubled(self) -> Integers:
        """The cells that mix badly, worst first."""
        measures = self.measures
        return self.worst_first(self.disagrees | measures[low_ess] | (measures[n_stuck] > 0))

    @cached_property
    def suspects(self) -> tuple[Integers, Floats]:
        """Each variable's worst cell, the worst of all, and then any that cost no reading."""
        troubled = self.troubled
        _, first = np.unique(self.cells.owners(troubled), return_index=True)
        is_free = np.isin(troubled, self.sample) | (len(troubled) <= N_SUSPECTS)
        wanted = [
            *np.sort(first)[: N_SUSPECTS // 2],
            *range(N_NAMED + 2),
            *is_free.nonzero()[0][:N_SUSPECTS],
        ]
        places = np.sort(np.array(list(dict.fromkeys(wanted))[:N_SUSPECTS], np.int64))
        cells = self.measures.distinct(troubled[places[places < len(troubled)]], N_SUSPECTS)
        return cells, self.draws(cells)

    def worst_first(self, flags: Flags) -> Integers:
        """The flagged cells."""
        if len(cells := flags.nonzero()[0]) < 2:
            return cells
        return self.measures.worst_first(cells, self.standard.rhat_limit)

    def found(self, *topics: str) -> bool:
        """Whether an earlier rule failed the fit on one of these topics, or on any."""
        failures = (o.topic for o in self.outcomes if o.severity == "fail" and not o.is_symptom)
        return any(topic in topics or not topics for topic in failures)

    # Words for messages

    def label(self, cell: int) -> str:
        """Such as ``theta[Choate]``."""
        return shortened(self.cells.labels(np.array([cell]))[0])

    def named(self, cells: Integers) -> str:
        """Such as ``12 cells (tau, theta[1], theta[2], ...)``."""
        labels = map(shortened, self.cells.labels(self.measures.distinct(cells, N_NAMED)))
        return f"{counted(len(cells), 'cell')} ({some_of(list(labels), len(cells))})"

    def named_variables(self, cells: Integers) -> str:
        """Such as ``mu, w``."""
        return first_few(self.cells.variables(cells))

    def named_chains(self, chains: Integers) -> str:
        """Such as ``chains 0, 2``."""
        labels = [shortened(str(self.chain_labels[chain]), 20) for chain in chains[: 2 * N_NAMED]]
        return f"chain{'s' * (len(chains) > 1)} {some_of(labels, len(chains))}"

    def setting(self, meaning: str) -> str | None:
        """The sampler's own name for it, if the sampler is known."""
        return _SETTINGS.get(self.run.sampler.library or "", {}).get(meaning)


def first_few(names: Sequence[Hashable]) -> str:
    """Such as ``a, b, c, ...``."""
    return some_of([shortened(str(name)) for name in names[:N_NAMED]], len(names))


def sample_of(cells: CellIndex, draws_per_cell: int, most: int = 1000) -> Integers:
    """Cells for the rules that look across cells, the smallest variables' first.

    Small variables, where scales and intercepts are, count whole. Larger ones share the rest.
    """
    room = int(np.clip(_SAMPLE_DRAWS // max(draws_per_cell, 1), 2, most))
    sizes, chosen = np.diff(cells.starts), [np.empty(0, np.int64)]
    order = np.argsort(sizes, kind="stable")[np.count_nonzero(sizes == 0) :][:room]
    for n_left, number in zip(range(len(order), 0, -1), order, strict=True):
        count = min(sizes[number], room // n_left)
        runs, within = np.divmod(np.arange(count), _RUN)
        chosen.append(cells.starts[number] + runs * _RUN * sizes[number] // count + within)
        room -= count
    return np.concatenate(chosen)
