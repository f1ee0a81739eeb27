"""A direction in which nothing holds the posterior in, so that the chains run away."""

import numpy as np

from mcmcdiag.verdict.causes.cause import Case, Cause

_ASTRONOMICAL, _LARGE = 1e8, 1e3
"""Samplers start within a few units of zero. No usual prior lets them reach the first, and few the
second."""
_WANDERS, _ORDERS_APART = 3, 100
"""A quantity that is merely large is known to better than a factor of three. Chains a hundredfold
apart are in no one posterior."""
_HUGE, _TENFOLD = 1e6, 10
"""Nor are chains tenfold apart at this size."""


def find(case: Case) -> Cause | None:
    """A parameter wanders at an astronomical size, or chains differ in its order of magnitude."""
    if not case.can_blame:
        return None
    evidence = case.evidence
    cells, draws = evidence.suspects if len(evidence.troubled) else evidence.sampled
    if not (is_large := abs(draws).max((1, 2), initial=0) > _LARGE).any():
        return None
    cells, sizes = cells[is_large], abs(draws[is_large])
    low, high = np.quantile(sizes, (0.05, 0.95), axis=(1, 2))
    by_chain = np.median(sizes, -1)
    # A chain that is stuck where it started is small for no reason of the model's.
    least = np.min(by_chain, -1, where=np.ptp(sizes, axis=-1) > 0, initial=np.inf)
    runs_away = (high > _ASTRONOMICAL) & (high > _WANDERS * low)
    runs_away |= by_chain.max(-1) > np.maximum(_LARGE, _ORDERS_APART * least)
    runs_away |= by_chain.max(-1) > np.maximum(_HUGE, _TENFOLD * least)
    if not runs_away.any():
        return None
    cells, reach = cells[runs_away], sizes[runs_away].max((1, 2))
    cells = cells[np.argsort(-reach)]
    finding = case.finding("improper", cells, reach=reach.max())
    return case.edit("add_prior", finding, finding.variables, case.traces(cells[0]))
