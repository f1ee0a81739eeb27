"""How long a chain must be to reach a target, if length is all that it lacks."""

from collections.abc import Callable, Sequence

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, Reason, first_reason
from mcmcdiag.estimators import ess, pareto
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.standard import RHAT_BACKSTOP, Standard
from mcmcdiag.verdict.causes.length import MIN_ESS_PER_CHAIN
from mcmcdiag.verdict.checks.tails import tail_weight
from mcmcdiag.verdict.measures import ess_bulk, n_stuck, r_hat

MOMENTS_NEEDED = {"mean": 2, "identity": 2, "chains": 2, "sd": 4}
"""For the estimate to have a standard error. Only moments below 1 / k exist."""
_LIGHT_TAIL = 1.5
"""Below this `tail_weight`, which is that of a Pareto k of 0.05, k is not fitted."""
_WINDOW = 0.4
"""A quantile's slope is taken this share of the nearer tail's probability to each side. At the 5%
point of a normal law that biases it by 4%, and halves its noise."""


def draws_needed(
    draws: Draws,
    estimator: Callable[[Draws], Estimate],
    *,
    target: float,
    power: int,
    moments: int,
    standard: Standard,
    n_cells: int,
) -> Estimate:
    """L (estimate / target) to the `power`: -1 for an ESS, and 2 for an MCSE."""
    estimate, block = estimator(draws), Block(draws, standard)
    if too_few := draws.too_few(min_chains=2):
        return Estimate.refused(too_few, estimate.value.shape)
    # A rare value can miss a half-chain by chance. The verdict's own test says if a chain is stuck.
    if (declined := np.isin(estimate.reason, (Reason.stuck_chain, Reason.unvisited_region))).any():
        rough = estimator(draws.under(ARVIZ))
        value, reason = np.where(declined, rough.value, estimate.value), estimate.reason
        estimate = Estimate(value, np.where(declined, rough.reason, reason))
    unmixed = (block[ess_bulk] < MIN_ESS_PER_CHAIN * draws.n_chains) & (
        block[r_hat] > RHAT_BACKSTOP
    )
    disagree = unmixed | (
        np.min([*block.location, *block.scale], 0) < budgets.DISAGREEMENT / n_cells
    )
    reason = first_reason(
        Reason.stuck_chain.where(block[n_stuck] > 0), Reason.chains_disagree.where(disagree)
    )
    if moments:
        is_heavy = _shape_of_tails(block) > 1 / moments
        reason = first_reason(reason, Reason.heavy_tails.where(is_heavy))
    own_reason = first_reason(estimate.reason, Reason.ties.where(estimate.value == 0))
    reason = first_reason(own_reason, reason)
    return Estimate.unless(reason, np.ceil(draws.n_draws * (estimate.value / target) ** power))


def _shape_of_tails(block: Block) -> Floats:
    """Pareto k, which is costly, where the tails are not plainly light."""
    draws, shapes = block.draws, np.zeros(block.draws.n_cells)
    weights = block[tail_weight]
    if len(rows := ((weights > _LIGHT_TAIL) | (weights == 0)).nonzero()[0]):
        suspects = Draws(draws.block[rows], draws.convention, draws.scratch)
        shapes[rows] = pareto.heavier_tail(suspects).value
    return shapes


def steady_quantile_mcse(draws: Draws, prob: Sequence[float]) -> Estimate:
    """sqrt(p (1 - p) / ESS) times the quantile function's slope, as (prob, cell).

    The reported MCSE takes that slope from a few dozen draws, and squaring would double its noise.
    """
    effective, p = ess.quantile(draws, prob), np.array(prob)
    tail = np.minimum(p, 1 - p)
    half_width = _WINDOW * tail * np.sqrt(0.05 / np.maximum(tail, 0.05))
    lower, upper = (
        draws.ranking.interpolated_quantiles((p + side * half_width).tolist()) for side in (-1, 1)
    )
    slope = (upper - lower) / (2 * half_width[:, None])
    return Estimate(slope * np.sqrt((p * (1 - p))[:, None] / effective.value), effective.reason)
