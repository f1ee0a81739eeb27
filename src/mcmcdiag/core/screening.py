"""All that a verdict needs to know of every cell, in one pass."""

from collections.abc import Callable

import numpy as np

from mcmcdiag.core import ess, rhat
from mcmcdiag.core.arrays import Flags, Floats, Integers
from mcmcdiag.core.conventions import ARVIZ
from mcmcdiag.core.draws import Draws
from mcmcdiag.core.reasons import Estimate, Reason
from mcmcdiag.core.series import sample_variance

COLUMNS = (
    *("r_hat", "ess_bulk", "ess_tail", "fell_back"),
    *("r_hat_location", "drifts", "n_stuck", "stuck_chain", "tail_weight"),
)
_ROUNDING_STEPS = 16
_IMPLAUSIBLE = 1e-6


def screen(draws: Draws) -> Estimate:
    """`COLUMNS` as (column, cell). Only cells that cannot be judged at all have a reason."""
    if too_few := draws.too_few(min_chains=2):
        return Estimate.refused(too_few, (len(COLUMNS), draws.n_cells))
    rounding = Reason.constant.where(_is_rounding_noise(draws))
    unjudged = np.where(draws.unusable, draws.unusable, rounding)
    stuck = _stuck_chains(draws, unjudged == 0)
    moves = (unjudged == 0) & ~stuck.any(-1)
    fell_back = np.zeros(draws.n_cells, bool)

    def judged(estimator: Callable[[Draws], Estimate]) -> Floats:
        """Where a healthy cell can make the paper's estimator decline, ArviZ's stands in."""
        estimate = estimator(draws)
        if not (declined := moves & (estimate.reason != 0)).any():
            return estimate.value
        fell_back[declined] = True
        return np.where(declined, estimator(draws.under(ARVIZ)).value, estimate.value)

    bulk = judged(ess.bulk)  # before the fold takes the scores' place
    columns = [
        *(judged(rhat.rank), bulk, judged(ess.tail), fell_back),
        *(rhat.z_scale(draws).value, _drifts(draws), stuck.sum(-1), stuck.argmax(-1)),
        _tail_weight(draws),
    ]
    return Estimate.unless(unjudged, np.array(columns))


def _is_rounding_noise(draws: Draws) -> Flags:
    """As on a correlation matrix's diagonal: the draws span only a few steps of their own dtype."""
    step = float(np.finfo(draws.dtype).eps) if draws.dtype.kind == "f" else 0.0
    magnitude = np.maximum(draws.highest, -draws.lowest)
    return np.asarray(draws.highest - draws.lowest <= _ROUNDING_STEPS * step * magnitude)


def _drifts(draws: Draws) -> Flags:
    """Whether a chain's halves differ more than the chains do."""
    halves = draws.scores.moments.means.reshape(draws.n_cells, draws.n_chains, 2)
    within_chains = sample_variance(halves).sum(-1)
    drifts: Flags = within_chains > 2 * (draws.n_chains - 1) * sample_variance(halves.mean(-1))
    return drifts


def _stuck_chains(draws: Draws, usable: Flags) -> Flags:
    """The chains, as (cell, chain), with a half that stays at one value and not by chance."""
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


def _tail_weight(draws: Draws) -> Floats:
    """The mean over the median excess in the heavier 5% tail: 1.4 for k = 0, 2.4 for k = 0.5."""
    ordered, length = draws.ranking.ordered, max(draws.size // 20, 2)
    weights = [
        (tail[:, :length].mean(-1) - tail[:, length]) / (tail[:, length // 2] - tail[:, length])
        for tail in (ordered, ordered[:, ::-1])
    ]
    weight: Floats = np.nan_to_num(weights, posinf=0, neginf=0).max(0)
    return weight
