"""Find stuck chains, which R-hat misses when they are a few among hundreds."""

import numpy as np

from mcmcdiag.engine.arrays import AnyArray, Flags, Floats, Integers
from mcmcdiag.engine.draws import MIN_DRAWS, Draws
from mcmcdiag.verdict.calibration.budgets import STUCK_CELL
from mcmcdiag.verdict.calibration.standard import Standard

_RARE_MOVES = 1 / 10
"""Of the median chain's moves. Acceptance rates from 0.1 to 1 are all in ordinary use."""
_NARROW_VARIANCE, _MIN_MOVES = 1 / 1000, 20
"""Of the median chain's variance. Short of 20 moves, a chain can be that narrow by chance."""
_LONGER_WAIT = 8
"""Times the longest wait of the median chain. Geometric waits reach that once in n^7, for n moves.
Those of a pseudo-marginal sampler have a heavier tail, and reach it in under 1% of healthy runs."""
_TIMES_PER_WINDOW = 4
"""After four times tau, a healthy chain has forgotten whether it was moving."""


def stuck_chains(draws: Draws, standard: Standard, usable: Flags) -> Flags:
    """As (cell, chain): those that stand still for half the run, seldom move, or barely move."""
    if draws.n_draws < MIN_DRAWS:
        return np.zeros((draws.n_cells, draws.n_chains), bool)
    still = draws.scores.moments.constant & usable[:, None]
    stuck = np.zeros((draws.n_cells, draws.n_chains), bool)
    if draws.n_draws > _MIN_MOVES and standard.each_chain_mixes:
        stuck = _barely_move(draws) & usable[:, None]
        if len(tied := (usable & draws.ranking.has_ties(run=8)).nonzero()[0]):
            moves = _count_moves(draws, tied)
            still[tied] |= (moves < _RARE_MOVES * np.median(moves, -1, keepdims=True)).repeat(2, -1)
    if len(cells := still.any(-1).nonzero()[0]):
        is_chance = _chance_of_stillness(draws, standard, cells, still[cells]) >= STUCK_CELL
        still[cells[is_chance]] = False
    return stuck | still[:, ::2] | still[:, 1::2]


def _chains(draws: Draws, cells: Integers) -> Floats:
    return draws.values[cells].reshape(len(cells), draws.n_chains, draws.n_draws)


def _count_moves(draws: Draws, cells: Integers) -> Floats:
    """How often each chain changes its value."""
    chains = _chains(draws, cells)
    changes = np.packbits(chains[..., 1:] != chains[..., :-1], axis=-1)
    return np.asarray(np.bitwise_count(changes).sum(-1), np.float64)


def _chance_of_stillness(draws: Draws, standard: Standard, cells: Integers, still: Flags) -> Floats:
    """The chance that so little of a cell's movement falls in so many half-chains.

    Moves come in bursts, as when a spike and slab leaves zero. So the chains are cut into windows
    as long as two usual waits, and a window counts once if it has any move. If those lie at random,
    their number in given half-chains is hypergeometric.
    """
    from scipy.special import gammaln

    def log_choose(n: Integers | int, k: Integers) -> Floats:
        return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))

    n, n_halves, chains = draws.halves.length, draws.halves.count, _chains(draws, cells)
    moved = chains[..., 1:] != chains[..., :-1]
    moved = np.stack([moved[..., : n - 1], moved[..., 1 - n :]], 2).reshape(len(cells), -1, n - 1)
    longest = _TIMES_PER_WINDOW * standard.slowest_healthy if standard.each_chain_mixes else n
    waits = moved[0].size / np.count_nonzero(moved, axis=(1, 2))
    n_windows = np.maximum((n - 1) // np.minimum(2 * waits, longest), 1).astype(np.int64)
    active = np.empty(still.shape, np.int64)
    for count in np.unique(n_windows).tolist():
        alike, starts = n_windows == count, np.arange(count) * (n - 1) // count
        active[alike] = np.logical_or.reduceat(moved[alike], starts, axis=-1).sum(-1)
    n_still, inside, total = still.sum(-1), (active * still).sum(-1), active.sum(-1)
    log_chance = (
        log_choose(n_halves, n_still)  # any half-chains could have been the still ones
        + log_choose(n_still * n_windows, inside)
        + log_choose((n_halves - n_still) * n_windows, total - inside)
        - log_choose(n_halves * n_windows, total)
    )
    is_frozen = (chains == chains[..., :1]).all((1, 2))
    return np.where(is_frozen, 0, (inside + 1) * np.exp(log_chance))


def _barely_move(draws: Draws) -> Flags:
    """A chain that keeps moving, but whose normal scores hardly vary."""
    by_half = draws.scores.moments.sums_of_squares
    spread = by_half[:, ::2] + by_half[:, 1::2]
    narrow: Flags = (spread > 0) & (spread < spread.max(-1, keepdims=True) * _NARROW_VARIANCE)
    if len(cells := narrow.any(-1).nonzero()[0]):
        usual = np.median(spread[cells], -1, keepdims=True)
        narrow[cells] &= spread[cells] < usual * _NARROW_VARIANCE
        narrow[cells] &= _count_moves(draws, cells) >= _MIN_MOVES
    return narrow


def stalled_chains(draws: Draws) -> Flags:
    """A chain holds a value of its own for a tenth of the run, far beyond the others' waits."""
    stalled = np.zeros((draws.n_cells, draws.n_chains), bool)
    cells, values = draws.ranking.standstills(max(draws.n_draws // 20, _MIN_MOVES // 2))
    cells, first = np.unique(cells, return_index=True)
    if len(cells) and draws.n_chains > 1:
        counts = (_chains(draws, cells) == values[first, None, None]).sum(-1)
        is_own = np.count_nonzero(counts, axis=-1) == 1
        # The lower median, so that one chain of two does not set its own limit.
        usual = np.sort(_longest_waits(_chains(draws, cells)))[:, (draws.n_chains - 1) // 2]
        stalled[cells, counts.argmax(-1)] = is_own & (counts.max(-1) > _LONGER_WAIT * usual)
    return stalled


def _longest_waits(rows: AnyArray) -> Integers:
    """The most equal values in a row, along the last axis."""
    places = np.arange(1, rows.shape[-1])
    starts = np.maximum.accumulate((rows[..., 1:] != rows[..., :-1]) * places, axis=-1)
    return np.asarray((places - starts).max(-1, initial=0) + 1)
