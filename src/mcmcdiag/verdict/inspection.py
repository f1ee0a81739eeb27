"""A closer look at a few cells, given as (cell, chain, draw). Several rules share it."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats
from mcmcdiag.engine.blocks import Estimator, estimate_cells
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.estimators import ess, summary

_N_SUSPECTS = 3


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


def odd_chain(cell: Floats, passes: Callable[[Floats], Flags]) -> int | None:
    """The one chain without which a (chain, draw) passes, if there is just one."""
    if len(cell) < 3 or cell.shape[1] < 4:
        return None
    halves = np.array([scores(cell), scores(cell, fold=True)])[..., : cell.shape[1] // 2 * 2]
    means = halves.reshape(2, 2 * len(cell), -1).mean(-1)
    oddness = np.square(means - np.median(means, axis=1, keepdims=True)).sum(0)
    suspects = oddness.reshape(-1, 2).sum(-1).argsort()[-_N_SUSPECTS:]
    menders = suspects[passes(np.array([np.delete(cell, chain, axis=0) for chain in suspects]))]
    return int(menders[0]) if len(menders) == 1 else None
