"""A closer look at a few cells, given as (cell, chain, draw). Checks and causes share it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.engine.blocks import Estimator, estimate_cells
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.estimators import ess, summary
from mcmcdiag.verdict.findings import NONE

_N_SUSPECTS = 3
_CRAWLING_ESS = 8
"""Of one chain alone. A random walk's is about 2, and that of a healthy chain at least 15."""


def estimated(draws: Floats, estimator: Estimator) -> Floats:
    """By ArviZ's convention, which has a number for nearly every cell, and for one chain."""
    return estimate_cells(draws, estimator, convention=ARVIZ)[0]


def scores(draws: Floats, *, fold: bool = False) -> Floats:
    """The normal scores, shaped alike."""
    estimator = partial(summary.normal_scores, fold=fold)
    return estimate_cells(draws, estimator, convention=ARVIZ, shape=draws.shape[-2:])[0]


def ess_within_chains(draws: Floats) -> Floats:
    """The bulk ESS of each chain alone, as (cell, chain)."""
    return estimated(draws[..., None, :], ess.bulk)


def crawls(draws: Floats) -> bool:
    """Whether the typical chain has hardly crossed even its own range."""
    return bool(np.median(ess_within_chains(draws)) < _CRAWLING_ESS)


def odd_chain(cell: Floats, passes: Callable[[Floats], Flags]) -> Integers:
    """The one chain without which a (chain, draw) passes, if there is just one."""
    if len(cell) < 3 or cell.shape[1] < 4:
        return NONE
    halves = np.array([scores(cell), scores(cell, fold=True)])[..., : cell.shape[1] // 2 * 2]
    means = halves.reshape(2, 2 * len(cell), -1).mean(-1)
    oddness = np.square(means - np.median(means, axis=1, keepdims=True)).sum(0)
    suspects = oddness.reshape(-1, 2).sum(-1).argsort()[-_N_SUSPECTS:]
    menders = suspects[passes(np.array([np.delete(cell, chain, axis=0) for chain in suspects]))]
    return menders if len(menders) == 1 else NONE
