"""Find stuck chains, which R-hat misses when they are a few among hundreds."""

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.draws import MIN_DRAWS, Draws
from mcmcdiag.verdict.standard import Standard

_FALSE_ALARMS = 0.001
_IMPLAUSIBLE = 1e-6
"""The most that one cell may have of them, as the chances below assume a first-order chain."""
_MIN_MOVES_TO_COMPARE = 20
_RARE_MOVES = 1 / 10
"""Chains adapt apart, but acceptance rates between 0.1 and 1 are all in ordinary use."""
_NARROW_VARIANCE = 1 / 1000
"""Of 400,000 random walks of twenty moves, none fell below fifty times this share of the median."""


def stuck_chains(draws: Draws, standard: Standard, usable: Flags) -> Flags:
    """As (cell, chain)."""
    if draws.n_draws < MIN_DRAWS:
        return np.zeros((draws.n_cells, draws.n_chains), bool)
    level = _level(standard)
    stuck = _stand_still(draws, usable, level)
    if draws.n_draws > _MIN_MOVES_TO_COMPARE and standard.superchains is None:
        stuck |= _barely_move(draws) & usable[:, None]
        if len(tied := (usable & draws.ranking.has_ties(run=8)).nonzero()[0]):
            stuck[tied] |= _rarely_move(_moves(draws, tied), level)
    return stuck


def _level(standard: Standard) -> float:
    return min(_IMPLAUSIBLE, standard.level(_FALSE_ALARMS))


def _chains(draws: Draws, cells: Integers) -> Floats:
    return draws.values[cells].reshape(len(cells), draws.n_chains, draws.n_draws)


def _moves(draws: Draws, cells: Integers) -> Floats:
    """How often each chain changes its value."""
    chains = _chains(draws, cells)
    changes = np.packbits(chains[..., 1:] != chains[..., :-1], axis=-1)
    return np.asarray(np.bitwise_count(changes).sum(-1), np.float64)


def _rarely_move(moves: Floats, level: float) -> Flags:
    """Far less often than the median chain, and not by chance."""
    from scipy.special import pdtr

    round_trips = moves / 2
    usual = np.broadcast_to(np.median(round_trips, axis=-1, keepdims=True), moves.shape)
    rare: Flags = round_trips < usual * _RARE_MOVES
    rare[rare] = pdtr(round_trips[rare], usual[rare]) < level / moves.shape[1]
    return rare


def stalled_chains(draws: Draws, standard: Standard) -> Flags:
    """A chain holds a value of its own for a tenth of the run, beyond what rejections explain."""
    stuck = np.zeros((draws.n_cells, draws.n_chains), bool)
    cells, values = draws.ranking.standstills(max(draws.n_draws // 20, _MIN_MOVES_TO_COMPARE // 2))
    cells, first = np.unique(cells, return_index=True)
    if len(cells):
        counts = (_chains(draws, cells) == values[first, None, None]).sum(-1)
        is_own = np.count_nonzero(counts, axis=-1) == 1
        chance = draws.size * _stickiness(draws, cells) ** (counts.max(-1) - 1)
        stuck[cells, counts.argmax(-1)] = is_own & (chance < _level(standard))
    return stuck


def _stickiness(draws: Draws, cells: Integers) -> Floats:
    """The median chain's chance of staying put. Waits may double in places, hence the root."""
    return np.asarray(np.sqrt(1 - np.median(_moves(draws, cells), -1) / (draws.n_draws - 1)))


def _barely_move(draws: Draws) -> Flags:
    """A chain that keeps moving, but whose normal scores hardly vary."""
    by_half = draws.scores.moments.sums_of_squares
    spread = by_half[:, ::2] + by_half[:, 1::2]
    narrow: Flags = (spread > 0) & (spread < spread.max(-1, keepdims=True) * _NARROW_VARIANCE)
    if len(cells := narrow.any(-1).nonzero()[0]):
        usual = np.median(spread[cells], -1, keepdims=True)
        narrow[cells] &= spread[cells] < usual * _NARROW_VARIANCE
        narrow[cells] &= _moves(draws, cells) >= _MIN_MOVES_TO_COMPARE
    return narrow


def _stand_still(draws: Draws, usable: Flags, level: float) -> Flags:
    """Half of the chain stays at one value, and not by chance."""
    stuck = draws.scores.moments.constant & usable[:, None]
    if len(pending := stuck.any(-1).nonzero()[0]):
        stuck[pending[_rejects_by_chance(draws, pending, stuck[pending], level)]] = False
        pending = stuck.any(-1).nonzero()[0]
    while len(pending):
        held = draws.values[pending[:, None], draws.halves.starts]
        value = held[np.arange(len(pending)), stuck[pending].argmax(-1)]
        at_value = stuck[pending] & (held == value[:, None])
        excused = _stays_by_chance(draws, pending, value, at_value.sum(-1)) >= level
        pending = pending[excused]
        stuck[pending] &= ~at_value[excused]
        pending = pending[stuck[pending].any(-1)]
    return stuck[:, ::2] | stuck[:, 1::2]


def _rejects_by_chance(draws: Draws, cells: Integers, still: Flags, level: float) -> Flags:
    """Whether short half-chains could stand still just because the sampler often rejects."""
    from scipy.special import bdtrc

    rate = _stickiness(draws, cells)
    stays = rate ** (draws.halves.length - 1)
    chance = bdtrc(still.sum(-1) - 1, draws.halves.count, stays)
    return np.asarray((rate < 1) & (chance >= level))


def _stays_by_chance(draws: Draws, cells: Integers, value: Floats, n_halves: Integers) -> Floats:
    """The chance that so many half-chains stay at a value just because it is rarely left.

    The value must be one that most moving chains visit, as with a discrete variable. The chance
    of staying follows from how often all chains leave it.
    """
    from scipy.special import bdtrc

    chains = _chains(draws, cells)
    there = chains == value[:, None, None]
    moving = (chains != chains[..., :1]).any(-1)
    is_shared = 2 * (moving & there.any(-1)).sum(-1) > moving.sum(-1)
    n_there = np.array([np.count_nonzero(cell) for cell in there])
    n_exits = np.array([np.count_nonzero(cell) for cell in there[..., :-1] > there[..., 1:]])
    stays = n_there / draws.size * (1 - n_exits / n_there) ** (draws.halves.length - 1)
    return np.asarray(is_shared * bdtrc(n_halves - 1, draws.halves.count, stays))
