"""Find stuck chains, which R-hat misses when they are a few among hundreds."""

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.draws import Draws

_IMPLAUSIBLE = 1e-6
_MIN_DRAWS_TO_COMPARE = 20


def stuck_chains(draws: Draws, usable: Flags) -> Flags:
    """As (cell, chain)."""
    stuck = _stand_still(draws, usable)
    if draws.n_draws >= _MIN_DRAWS_TO_COMPARE:
        stuck |= (_rarely_move(draws) | _barely_move(draws)) & usable[:, None]
    return stuck


def _rarely_move(draws: Draws) -> Flags:
    """Under a tenth as often as the median chain, and not by chance."""
    from scipy.special import pdtr

    chains = draws.values.reshape(draws.n_cells, draws.n_chains, draws.n_draws)
    changes = np.packbits(chains[..., 1:] != chains[..., :-1], axis=-1)
    round_trips = np.bitwise_count(changes).sum(-1) / 2
    usual = np.broadcast_to(np.median(round_trips, axis=-1, keepdims=True), round_trips.shape)
    rare: Flags = round_trips < usual / 10
    rare[rare] = pdtr(round_trips[rare], usual[rare]) < _IMPLAUSIBLE / draws.n_chains
    return rare


def _barely_move(draws: Draws) -> Flags:
    """The normal scores have under a thousandth of the median chain's variance, but some."""
    by_half = draws.scores.moments.sums_of_squares
    spread = by_half[:, ::2] + by_half[:, 1::2]
    narrow: Flags = (spread > 0) & (spread < np.median(spread, axis=-1, keepdims=True) / 1000)
    return narrow


def _stand_still(draws: Draws, usable: Flags) -> Flags:
    """Half of the chain stays at one value, and not by chance."""
    stuck = draws.scores.moments.constant & usable[:, None]
    pending = stuck.any(-1).nonzero()[0]
    while len(pending):
        held = draws.values[pending[:, None], draws.halves.starts]
        value = held[np.arange(len(pending)), stuck[pending].argmax(-1)]
        at_value = stuck[pending] & (held == value[:, None])
        excused = _stays_by_chance(draws, pending, value, at_value.sum(-1))
        pending = pending[excused]
        stuck[pending] &= ~at_value[excused]
        pending = pending[stuck[pending].any(-1)]
    return np.asarray(stuck.reshape(draws.n_cells, draws.n_chains, 2).any(-1))


def _stays_by_chance(draws: Draws, cells: Integers, value: Floats, n_halves: Integers) -> Flags:
    """Whether so many half-chains could stay at a value just because it is rarely left.

    The value must be one that most moving chains visit, as with a discrete variable. The chance
    of staying follows from how often all chains leave it.
    """
    from scipy.special import bdtrc

    chains = draws.values[cells].reshape(len(cells), draws.n_chains, draws.n_draws)
    there = chains == value[:, None, None]
    moving = (chains != chains[..., :1]).any(-1)
    is_shared = 2 * (moving & there.any(-1)).sum(-1) > moving.sum(-1)
    n_there = np.array([np.count_nonzero(cell) for cell in there])
    n_exits = np.array([np.count_nonzero(cell) for cell in there[..., :-1] > there[..., 1:]])
    stays = n_there / draws.size * (1 - n_exits / n_there) ** (draws.halves.length - 1)
    chance = bdtrc(n_halves - 1, draws.halves.count, stays)
    excused: Flags = is_shared & (chance >= _IMPLAUSIBLE)
    return excused
