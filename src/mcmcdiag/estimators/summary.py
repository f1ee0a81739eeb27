"""Descriptions of the draws, alone and together with their diagnostics."""

from collections.abc import Sequence

from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, Reason, smaller
from mcmcdiag.estimators import ess, mcse, rhat

PROBS = (0.05, 0.5, 0.95)
COLUMNS = (
    *("mean", "sd", "q5", "q50", "q95"),
    *("r_hat", "ess_bulk", "ess_tail"),
    *("mcse_mean", "mcse_sd", "mcse_q5", "mcse_q50", "mcse_q95"),
)


def mean(draws: Draws) -> Estimate:
    """The mean of all draws."""
    return Estimate.unless(draws.nonfinite, draws.mean)


def sd(draws: Draws) -> Estimate:
    """The standard deviation of all draws."""
    if draws.size < 2:
        return Estimate.refused(Reason.too_few_chains, (draws.n_cells,))
    return Estimate.unless(draws.nonfinite, draws.sd)


def quantiles(draws: Draws, prob: Sequence[float]) -> Estimate:
    """Q(p), as (prob, cell)."""
    return Estimate.unless(draws.nonfinite, draws.quantiles(prob))


def normal_scores(draws: Draws, fold: bool) -> Estimate:
    """The score of every draw, or of its fold, as (position, cell)."""
    scores = draws.scratch.take(draws.values.shape)
    draws.ranking.normal_scores(scores, fold=fold)
    return Estimate.unless(draws.nonfinite, scores.T)


def summary(draws: Draws) -> Estimate:
    """All of `COLUMNS`, as (column, cell)."""
    bulk = ess.bulk(draws)  # before the fold takes the scores' place
    points = quantiles(draws, PROBS)
    effective = ess.quantile(draws, PROBS)
    errors = mcse.quantile(draws, PROBS, effective)
    return Estimate.stacked(
        *(mean(draws), sd(draws), points[0], points[1], points[2]),
        *(rhat.rank(draws), bulk, smaller(effective[0], effective[2])),
        *(mcse.mean(draws), mcse.sd(draws), errors[0], errors[1], errors[2]),
    )
