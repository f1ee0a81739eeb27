"""Descriptions of the draws, alone and together with their diagnostics."""

from collections.abc import Sequence
from decimal import Decimal

from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, Reason, smaller
from mcmcdiag.estimators import ess, mcse, rhat

PROBS = (0.05, 0.5, 0.95)


def columns(probs: Sequence[float] = PROBS) -> tuple[str, ...]:
    """The labels of a summary with these quantiles."""
    points = [f"q{(100 * Decimal(str(prob))).normalize():f}" for prob in probs]
    errors = (f"mcse_{estimate}" for estimate in ("mean", "sd", *points))
    return "mean", "sd", *points, "r_hat", "ess_bulk", "ess_tail", *errors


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


def summary(draws: Draws, probs: Sequence[float] = PROBS) -> Estimate:
    """All of `columns`, as (column, cell)."""
    bulk = ess.bulk(draws)  # before the fold takes the scores' place
    with_tails = list(dict.fromkeys([*probs, *ess.TAIL_PROBS]))
    effective = ess.quantile(draws, with_tails)
    tail = smaller(*(effective[with_tails.index(prob)] for prob in ess.TAIL_PROBS))
    return Estimate.joined(
        *(mean(draws), sd(draws), quantiles(draws, probs), rhat.rank(draws), bulk, tail),
        *(mcse.mean(draws), mcse.sd(draws), mcse.quantile(draws, probs, effective[: len(probs)])),
    )
