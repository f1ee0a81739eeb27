"""All that a verdict needs to know of every cell, in one pass."""

from collections.abc import Callable

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, Reason
from mcmcdiag.engine.series import sample_variance
from mcmcdiag.estimators import ess, rhat
from mcmcdiag.verdict.stuck import stuck_chains

COLUMNS = (
    *("r_hat", "ess_bulk", "ess_tail", "fell_back"),
    *("r_hat_location", "drifts", "n_stuck", "stuck_chain", "tail_weight"),
)


def screen(draws: Draws) -> Estimate:
    """`COLUMNS` as (column, cell). Only cells that cannot be judged at all have a reason."""
    if too_few := draws.too_few(min_chains=2):
        return Estimate.refused(too_few, (len(COLUMNS), draws.n_cells))
    rounding = Reason.constant.where(_is_rounding_noise(draws))
    unjudged = np.where(draws.unusable, draws.unusable, rounding)
    stuck = stuck_chains(draws, unjudged == 0)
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
    """As on a correlation matrix's diagonal: the draws span only a few steps of their own dtype.

    A float32 quantity on a large offset can be nearly as narrow, so past the very narrowest
    cells the chains must also roughly agree.
    """
    dtype = np.promote_types(draws.dtype, np.float32) if draws.dtype.kind == "f" else np.float64
    step = np.finfo(dtype).eps * np.maximum(draws.highest, -draws.lowest)
    allowed = np.where(rhat.z_scale(draws).value < 1.1, 16, 4)
    return np.asarray(draws.highest - draws.lowest <= allowed * step)


def _drifts(draws: Draws) -> Flags:
    """Whether a chain's halves differ more than the chains do."""
    halves = draws.scores.moments.means.reshape(draws.n_cells, draws.n_chains, 2)
    within_chains = sample_variance(halves).sum(-1)
    drifts: Flags = within_chains > 2 * (draws.n_chains - 1) * sample_variance(halves.mean(-1))
    return drifts


def _tail_weight(draws: Draws) -> Floats:
    """The mean over the median excess in the heavier 5% tail: 1.4 for k = 0, 2.4 for k = 0.5."""
    ordered, length = draws.ranking.ordered, max(draws.size // 20, 2)
    weights = [
        (tail[:, :length].mean(-1) - tail[:, length]) / (tail[:, length // 2] - tail[:, length])
        for tail in (ordered, ordered[:, ::-1])
    ]
    weight: Floats = np.nan_to_num(weights, posinf=0, neginf=0).max(0)
    return weight
