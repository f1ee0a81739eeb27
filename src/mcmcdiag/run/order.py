"""Whether the draws' labels show that they are not in the order in which they were sampled."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from mcmcdiag.engine.arrays import Floats

_SHORTEST_RUN = 10
"""Labels that start again more often than this are not those of runs joined end to end."""


def disorder(labels: pd.Index, some_draws: Callable[[], Floats]) -> str | None:
    """What is wrong, if anything. `some_draws` gives a few cells as (cell, chain, draw).

    Labels may rise or fall, by any steps. They may start again where different runs were joined.
    """
    is_ordered = labels.dtype.kind in "iufmM"
    if labels.is_unique:
        is_sorted = labels.is_monotonic_increasing or labels.is_monotonic_decreasing
        return "are shuffled" if is_ordered and not is_sorted else None
    ranks = pd.factorize(labels, sort=is_ordered)[0]
    steps = np.diff(ranks)
    n_restarts = min(np.count_nonzero(steps <= 0), np.count_nonzero(steps >= 0))
    if n_restarts * _SHORTEST_RUN > len(labels):
        return "repeat"
    by_label = np.argsort(ranks, kind="stable")
    (twins,) = (np.diff(ranks[by_label]) == 0).nonzero()
    draws = some_draws()
    earlier, later = draws[..., by_label[twins]], draws[..., by_label[twins + 1]]
    varies = (earlier != earlier[..., :1]).any()
    return "repeat" if varies and np.array_equal(earlier, later, equal_nan=True) else None
