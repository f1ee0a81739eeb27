"""The table of every cell, and the columns that several checks share.

No measure knows how many cells there are. A test gives a chance, which a check then compares with
the cell's share of a budget.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from mcmcdiag.engine.arrays import AnyArray, Codes, Flags, Floats, Integers
from mcmcdiag.engine.blocks import estimate_cells
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, Reason
from mcmcdiag.estimators import ess
from mcmcdiag.verdict.block import Block, Measure
from mcmcdiag.verdict.calibration.chance import CERTAIN, chance_of_slowness
from mcmcdiag.verdict.calibration.standard import Standard
from mcmcdiag.verdict.calibration.stillness import stuck_chains

ALWAYS_LOG_ZERO = Reason.ties
"""Stands for a cell that is minus infinity throughout, as only a derived one may be."""
_TYPES = {Floats: np.float64, Flags: np.bool_, Integers: np.int64, Codes: np.int8}


def _stuck(block: Block) -> Flags:
    return stuck_chains(block.draws, block.standard, block.usable)


def n_stuck(block: Block) -> Integers:
    """How many chains are stuck."""
    return np.asarray(block[_stuck].sum(-1))


def first_stuck(block: Block) -> Integers:
    """The first of them."""
    return np.asarray(block[_stuck].argmax(-1))


def moves(block: Block) -> Flags:
    """Whether the cell can be judged, and no chain is stuck."""
    return np.asarray(block.usable & (block[n_stuck] == 0))


def has_log_zero(block: Block) -> Flags:
    """Whether some draws are minus infinity, which were ranked lowest."""
    return block.has_log_zero


def ess_bulk(block: Block) -> Floats:
    """As reported."""
    return block.ess_of(block.draws.scores, ess.bulk, block[moves])


def ess_tail(block: Block) -> Floats:
    """As reported."""
    return block.ess_of(block.tails, ess.tail, block[moves])


def could_be_slow(block: Block) -> Flags:
    """Whether its ESS, or the spread of its half-chains' means, is that of a barely healthy cell.

    At least half of all barely healthy cells look so. Faster cells never fail by chance.
    """
    scores, standard = block.draws.scores, block.standard
    within, total = scores.variances
    n = scores.segments.length
    time = np.fmax(1 + n * (total / within - 1), standard.size / block[_lowest_ess])
    return np.asarray(block[moves] & (time > standard.slowest_efficient))


def _lowest_ess(block: Block) -> Floats:
    return np.fmin(block[ess_bulk], block[ess_tail])


def low_ess_chance(block: Block) -> Floats:
    """That a healthy cell is as slow, in its bulk or either tail. 1 if the ESS meets the target."""
    standard, target = block.standard, block.standard.ess_target
    bulk, tail = (block[moves] & (block[kind] < target) for kind in (ess_bulk, ess_tail))
    if standard.min_ess is not None or not (bulk | tail).any():
        return np.where(bulk | tail, 0.0, 1.0)
    chance = chance_of_slowness(block.draws.scores, standard, bulk)
    if (tail := tail & (chance > CERTAIN)).any():
        in_tails = chance_of_slowness(block.tails, standard, np.tile(tail, 2))
        chance = np.minimum(chance, in_tails.reshape(2, -1).min(0))
    return 3 * chance


def r_hat_location(block: Block) -> Floats:
    """R-hat of the normal scores."""
    return block.standard.rhat(block.draws.scores)


def location_chance(block: Block) -> Floats:
    """That healthy chains lie as far apart."""
    return block.location.apart


def r_hat(block: Block) -> Floats:
    """As reported; or the first of its parts, where ties leave no fold. NaN if no chain moves."""
    location, scale = block[r_hat_location], block.standard.rhat(block.draws.folded_scores)
    tied = ~np.isfinite(scale) & block[moves]
    block.fell_back[tied & (block.fell_back == 0)] = Reason.ties
    return np.where(np.isfinite(location), np.fmax(location, scale), np.nan)


def scale_chance(block: Block) -> Floats:
    """That healthy chains differ as much in their spread."""
    return block.scale.apart


def drift_chance(block: Block) -> Floats:
    """That healthy chains drift together as far, in location or in scale."""
    return np.minimum(block.location.drifts, block.scale.drifts)


def fell_back(block: Block) -> Codes:
    """Why the paper's estimator declined, where ArviZ's stood in."""
    for measure in (ess_bulk, ess_tail, r_hat):
        block[measure]
    return block.fell_back


OF_THE_FOLD = (r_hat, scale_chance, drift_chance)
"""The fold takes the scores' memory, so these come last."""


def columns_with(*own: Measure[Any]) -> tuple[Measure[Any], ...]:
    """The shared columns and some more."""
    return (
        *(n_stuck, first_stuck, moves, has_log_zero, ess_bulk, ess_tail),
        *(could_be_slow, low_ess_chance, r_hat_location, location_chance),
        *own,
        *(*OF_THE_FOLD, fell_back),
    )


def screen(draws: Draws, standard: Standard, columns: Sequence[Measure[Any]]) -> Estimate:
    """The measures as (column, cell). Only cells that cannot be judged at all have a reason."""
    if too_few := draws.too_few(1, standard.min_draws):
        return Estimate.refused(too_few, (len(columns), draws.n_cells))
    block = Block(draws, standard)
    values = np.array([block[column] for column in columns], np.float64)
    is_impossible = block.has_log_zero & (block.unjudged == Reason.constant)
    return Estimate.unless(
        np.where(is_impossible, np.int8(ALWAYS_LOG_ZERO), block.unjudged), values
    )


@dataclass(frozen=True)
class Measures:
    """Indexed by a measure, it gives that column. Cells that were not judged have NaN, or zero."""

    columns: Mapping[str, AnyArray]
    reason: Codes
    """Why a cell was not judged."""

    @classmethod
    def from_rows(cls, values: Floats, reason: Codes, columns: Sequence[Measure[Any]]) -> Self:
        """From what `screen` gave, as (cell, column)."""
        typed: dict[str, AnyArray] = {}
        for measure, column in zip(columns, values.T, strict=True):
            kind = _TYPES[measure.__annotations__["return"]]
            blank = np.nan if kind is np.float64 else 0
            typed[measure.__name__] = np.where(reason, blank, column).astype(kind, copy=False)
        return cls(typed, reason)

    @classmethod
    def of(cls, draws: Floats, standard: Standard, columns: Sequence[Measure[Any]]) -> Self:
        """Measure a few cells in memory, given as (cell, chain, draw)."""
        estimator = partial(screen, standard=standard, columns=columns)
        values, reasons = estimate_cells(draws, estimator, convention=PAPER, shape=(len(columns),))
        return cls.from_rows(values, reasons[:, 0], columns)

    def __getitem__[T: np.generic](self, measure: Measure[T]) -> NDArray[T]:
        return cast("NDArray[T]", self.columns[measure.__name__])

    def at(self, cells: Integers) -> Measures:
        """Some of the rows."""
        columns = {name: column[cells] for name, column in self.columns.items()}
        return Measures(columns, self.reason[cells])

    @cached_property
    def ess(self) -> Floats:
        """The lower of bulk and tail."""
        return np.fmin(self[ess_bulk], self[ess_tail])

    def disagree(self, standard: Standard, level: Floats | float) -> Flags:
        """Whether the chains lie apart or drift, as far as the user has not loosened the limit."""
        chance = np.minimum(
            np.minimum(self[location_chance], self[scale_chance]), self[drift_chance]
        )
        return (chance < level) & ((self[r_hat] > standard.rhat_limit) | (not standard.is_loosened))

    def worst_first(self, cells: Integers, rhat_limit: float) -> Integers:
        """Stuck cells, then by R-hat as far as it is above the limit, then by ESS."""
        rhat = np.fmax(self[r_hat][cells], rhat_limit)
        return cells[np.lexsort((self.ess[cells], -rhat, self[n_stuck][cells] == 0))]

    def distinct(self, cells: Integers, count: int) -> Integers:
        """The first few that are not copies of each other, as in a symmetric matrix."""
        cells = cells[: 50 * count]
        columns = (self[column][cells].tolist() for column in (r_hat, ess_bulk, ess_tail))
        rows = zip(*columns, strict=True)
        first: dict[tuple[float, ...], int] = {}
        for cell, row in zip(cells.tolist(), rows, strict=True):
            first.setdefault(row, cell)  # a NaN equals nothing, so such cells all stay
        return np.array(list(first.values())[:count], np.int64)
