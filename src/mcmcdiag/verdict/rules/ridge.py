"""Slow cells that the data identify only together."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.estimators import ess
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule
from mcmcdiag.verdict.measures import ess_bulk, moves

_THIN = 0.01
"""The share of a cell's variance that the others leave. A sampler that scales each cell alone needs
about 1 / sqrt(this) times the steps, and a random walk 1 / this."""
_EXACT = 1e-10
"""That share, times (sd / size) squared, which rounding to six digits leaves in an exact sum."""
_DRAWS_PER_CELL = 20
"""With as many independent draws, the other cells explain a twentieth of one by chance."""
_FASTER = 3
"""Across a ridge, the chains mix at least this much faster than along it. What is left of a
function of slow cells, or of two unrelated random walks, is as slow as they are."""


def _find(fit: Fit) -> Iterator[Outcome]:
    if len(fit.troubled) == 0 or fit.found("burn_in", "modes"):
        return
    cells, draws = fit.suspects
    cells, draws = cells[fit.measures[moves][cells]], draws[fit.measures[moves][cells]]
    if len(cells) < 2 or draws[0].size < _DRAWS_PER_CELL * len(cells):
        return
    with np.errstate(all="ignore"):
        centred = (draws - draws.mean(-1, keepdims=True)).reshape(len(cells), -1)
        sd = centred.std(-1)
        centred /= sd[:, None]
        correlations = np.nan_to_num(centred @ centred.T / centred.shape[1])
        free = _without_exact_sums(correlations, _EXACT * np.square(abs(draws).max((1, 2)) / sd))
    if len(free) < 2:
        return
    precision = np.linalg.pinv(correlations[np.ix_(free, free)], rcond=1e-15, hermitian=True)
    left = 1 / np.diag(precision)
    across = (precision @ centred[free]).reshape(len(free), *draws.shape[1:])
    along = fit.measures[ess_bulk][cells[free]]
    is_faster = inspection.estimated(across, ess.bulk) > _FASTER * along
    if np.count_nonzero(on_ridge := (left < _THIN) & is_faster) < 2:
        return
    members = free[on_ridge]
    among = abs(correlations[np.ix_(members, members)]) - np.eye(len(members))
    one, other = members[list(np.unravel_index(among.argmax(), among.shape))]
    correlation, width = correlations[one, other], np.sqrt(left[on_ridge].min())
    at_least = "at least " * (len(members) > 2 and len(fit.troubled) > len(cells))
    yield Outcome(
        "fail",
        "ridge",
        f"There is a ridge: {at_least}{fit.named(cells[members])} move only together: given the "
        f"others, one keeps just {width:.2g} of its sd.",
        "If they are parameters, the data identify them only together: remove one, constrain them, "
        "or sample the combination.",
        cells=cells[members],
        cause="on a ridge",
        facts={
            "count": len(members),
            "width": width,
            "correlation": correlation,
            "cells": fit.cells.labels(cells[members]),
        },
        pair=(int(cells[one]), int(cells[other])),
    )


def _without_exact_sums(correlations: Floats, rounding: Floats) -> Integers:
    """The cells that are no exact combination of earlier ones, as a simplex's last is by design."""
    left, free, floor = correlations.copy(), [], 0.0
    for cell in range(len(left)):
        if left[cell, cell] > max(rounding[cell], floor):
            free.append(cell)
            floor = max(floor, rounding[cell])
            left -= np.outer(left[cell], left[cell]) / left[cell, cell]
    return np.array(free, np.int64)


RULE = Rule(_find)
