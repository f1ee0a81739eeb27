"""A closer look at one troubled cell, given as (chain, draw)."""

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.engine.conventions import ARVIZ, PAPER
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.scratch import Scratch
from mcmcdiag.estimators import ess, rhat

_N_SUSPECTS = 3
_MIN_ESS_PER_CHAIN = 5
"""Below this, an ESS is too rough to extrapolate."""
_MAX_COST_OF_DISAGREEMENT = 3


@np.errstate(all="ignore")
def odd_chain(cell: Floats, max_rhat: float) -> int | None:
    """The one chain without which R-hat passes, if there is just one."""
    n_chains = len(cell)
    if n_chains < 3:
        return None
    draws = Draws(cell[None], PAPER, Scratch())
    means = np.array([series.moments.means[0] for series in (draws.scores, draws.folded_scores)])
    oddness = np.square(means - np.median(means, axis=1, keepdims=True)).sum(0)
    suspects = oddness.reshape(n_chains, 2).sum(-1).argsort()[-_N_SUSPECTS:]
    without = np.array([np.delete(cell, chain, axis=0) for chain in suspects])
    menders = suspects[rhat.rank(Draws(without, ARVIZ, draws.scratch)).value <= max_rhat]
    return int(menders[0]) if len(menders) == 1 else None


@np.errstate(all="ignore")
def gains_from_more_draws(cell: Floats) -> bool:
    """Whether ESS is low because each chain moves slowly, rather than because chains stay apart.

    In the second case, centring each chain on its own mean makes the ESS jump.
    """
    draws = Draws(cell[None], PAPER, Scratch())
    scores = np.empty((2, *cell.shape))
    for fold in (False, True):
        draws.ranking.normal_scores(scores[int(fold)].reshape(1, -1), fold=fold)
    both = np.concatenate([scores, scores - scores.mean(-1, keepdims=True)])
    together, apart = ess.mean(Draws(both, ARVIZ, draws.scratch)).value.reshape(2, 2)
    is_measurable = together.min() >= _MIN_ESS_PER_CHAIN * len(cell)
    return bool(is_measurable and (apart <= _MAX_COST_OF_DISAGREEMENT * together).all())
