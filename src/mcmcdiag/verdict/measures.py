"""The table of every cell that rules and figures read, and the columns that they all share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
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
from mcmcdiag.verdict.chance import is_inefficient
from mcmcdiag.verdict.standard import Standard
from mcmcdiag.verdict.stillness import stuck_chains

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


def ess_bulk(block: Block) -> Floats:
    """As reported."""
    return block.ess_of(block.draws.scores, ess.bulk, block[moves])


def ess_tail(block: Block) -> Floats:
    """As reported."""
    return block.ess_of(block.tails, ess.tail, block[moves])


def low_ess(block: Block) -> Flags:
    """Under the user's limit; or under the target, and beyond chance."""
    standard, target = block.standard, block.standard.ess_target
    bulk, tail = (block[moves] & (block[kind] < target) for kind in (ess_bulk, ess_tail))
    if standard.min_ess is not None:
        return bulk | tail
    if bulk.any():
        bulk = is_inefficient(block.draws.scores, standard, bulk)
    if (tail := tail & ~bulk).any():
        tail = is_inefficient(block.tails, standard, np.tile(tail, 2)).reshape(2, -1).any(0)
    return bulk | tail


def r_hat_location(block: Block) -> Floats:
    """R-hat of the normal scores."""
    return block.rhat_of(block.draws.scores)


def apart_in_location(block: Block) -> Flags:
    """Materially, and beyond chance."""
    return block.location.apart


def r_hat(block: Block) -> Floats:
    """As reported; or the first of its parts, where ties leave no fold. NaN if no chain moves."""
    location, scale = block[r_hat_location], block.rhat_of(block.draws.folded_scores)
    tied = ~np.isfinite(scale) & block[moves]
    block.fell_back[tied & (block.fell_back == 0)] = Reason.ties
    return np.where(np.isfinite(location), np.fmax(location, scale), np.nan)


def apart_in_scale(block: Block) -> Flags:
    """Materially, and beyond chance."""
    return block.scale.apart


def drifts(block: Block) -> Flags:
    """Whether the chains drift together, in location or in scale."""
    return block.location.drifts | block.scale.drifts


def fell_back(block: Block) -> Codes:
    """Why the paper's estimator declined, where ArviZ's stood in."""
    for measure in (ess_bulk, ess_tail, r_hat):
        block[measure]
    return block.fell_back


ON_SCORES = (
    *(n_stuck, first_stuck, moves),
    *(ess_bulk, ess_tail, low_ess, r_hat_location, apart_in_location),
)
ON_FOLD = (r_hat, apart_in_scale, drifts, fell_back)
"""The fold takes the scores' place in memory, so a rule's own measures go between the two."""


def screen(draws: Draws, standard: Standard, columns: Sequence[Measure[Any]]) -> Estimate:
    """The measures as (column, cell). Only cells that cannot be judged at all have a reason."""
    block = Block(draws, standard)
    if block.too_few:
        return Estimate.refused(block.too_few, (len(columns), draws.n_cells))
    values = np.array([block[column] for column in columns], np.float64)
    return Estimate.unless(block.unjudged, values)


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

    @property
    def ess(self) -> Floats:
        """The lower of bulk and tail."""
        return np.fmin(self[ess_bulk], self[ess_tail])

    @property
    def disagrees(self) -> Flags:
        """Whether any test finds the chains apart, or drifting."""
        return self[apart_in_location] | self[apart_in_scale] | self[drifts]

    def disagrees_under(self, standard: Standard) -> Flags:
        """The same, as far as the user has not loosened the limit."""
        return self.disagrees & ((self[r_hat] > standard.rhat_limit) | (not standard.is_loosened))

    def worst_first(self, cells: Integers, rhat_limit: float) -> Integers:
        """Stuck cells, then by R-hat as far as it is above the limit, then by ESS."""
        ess = np.fmin(self[ess_bulk][cells], self[ess_tail][cells])
        rhat = np.fmax(self[r_hat][cells], rhat_limit)
        return cells[np.lexsort((ess, -rhat, self[n_stuck][cells] == 0))]

    def distinct(self, cells: Integers, count: int) -> Integers:
        """The first few that are not copies of each other, as in a symmetric matrix."""
        cells = cells[: 50 * count]
        columns = (self[column][cells].tolist() for column in (r_hat, ess_bulk, ess_tail))
        rows = zip(*columns, strict=True)
        first: dict[tuple[float, ...], int] = {}
        for cell, row in zip(cells.tolist(), rows, strict=True):
            first.setdefault(row, cell)  # a NaN equals nothing, so such cells all stay
        return np.array(list(first.values())[:count], np.int64)
