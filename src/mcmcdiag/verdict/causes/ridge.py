"""Slow parameters that the data determine only together."""

from typing import Any, NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.estimators import ess
from mcmcdiag.estimators.regression import residuals
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.causes.cause import Case, Cause, correlations
from mcmcdiag.verdict.evidence import N_SUSPECTS
from mcmcdiag.verdict.measures import ess_bulk

_THIN = 0.02
"""The share of a cell's variance that the others leave. A sampler that scales each cell alone needs
about 1 / sqrt(this) times the steps."""
_VERY_THIN = 0.001
"""The same share, where no pair lies on a line by itself. Smooth curves, and smooth functions of
other cells, leave about 0.01 with no predictor to centre."""
_EXACT = 1e-10
"""That share, times (sd / size) squared, which rounding to six digits leaves in an exact sum."""
_DRAWS_PER_CELL = 20
"""With as many independent draws, the other cells explain a twentieth of one by chance."""
_FASTER = 3
"""Across a ridge, the chains mix at least this much faster than along it. What is left of a
function of slow cells, or of two unrelated random walks, is as slow as they are."""
_AS_SLOW = 10
"""Cells on one ridge move at one pace. Estimates of a low ESS differ, but not by this factor."""
_ONE_LINE = 0.1
"""Cells lie on one line if their misfit is under this, which is a correlation of 0.95."""
_EQUAL = 0.15
"""Cells move equally along the ridge if their rates differ by less than this share."""
_MOVES_ALONG = 0.4
"""A derived quantity moves along the ridge if it is this correlated with it. Fitted values at the
ends of an evenly spaced predictor have 0.87, and have none if the ridge leaves them unchanged."""
_TWO_WAYS = 0.2
"""A limit on `_second_direction`. In the benchmark it is under 0.08 for a free direction, and over
0.3 for an intercept and a slope, unless the chains crawl too little to move the fitted values."""
_FAR_PREDICTOR = 30
"""A pair with a steeper slope is taken for an intercept and a coefficient even then. Sampling its
combination would cure a free direction too."""
_WASTEFUL = 0.2
"""The share of draws at the depth limit, above which even a passing fit is worth a change."""


class _Ridge(NamedTuple):
    cells: Integers
    """The one that moves furthest first, then by how closely they follow it."""
    values: Floats
    """As (cell, draw), on the scale on which it is straight."""
    left: float
    """The least share of a cell's variance that the others leave."""

    @property
    def misfit(self) -> float:
        """The share of its variance that the first cell leaves to the median other one."""
        return float(np.median(1 - np.square(correlations(self.values[1:], self.values[0]))))


def find(case: Case) -> Cause | None:
    """The slowest cells predict each other, as they are or as logarithms."""
    evidence, is_deep = case.evidence, case.share_too_deep > _WASTEFUL
    if not (case.can_blame or (is_deep and case.findings[0].severity == "note")):
        return None
    if not (len(evidence.troubled) or is_deep):
        return None
    cells, speed = evidence.sampled[0], evidence.measures[ess_bulk]
    slowest = cells[np.argsort(speed[cells], kind="stable")]
    cells = np.array(list(dict.fromkeys([*evidence.suspects[0], *slowest[:N_SUSPECTS]])), np.int64)
    draws = evidence.draws(cells := cells[evidence.finite[cells]])
    # A thin ridge often leaves a chain stuck where it started. The others still show it.
    live = (np.ptp(draws, axis=-1) > 0).any(0)
    draws = draws[:, live]
    if len(cells) < 2 or draws[0].size < _DRAWS_PER_CELL * min(len(cells), N_SUSPECTS):
        return None
    speed = speed[cells] if live.all() else inspection.estimated(draws, ess.bulk)
    speed = np.where(evidence.moving[cells] | ~live.all(), speed, np.nan)
    (rows,) = (speed < _AS_SLOW * np.fmin.reduce(speed)).nonzero()
    cells, draws, speed = (part[rows[:N_SUSPECTS]] for part in (cells, draws, speed))
    needed = np.minimum(speed * _FASTER, evidence.standard.size / 4)
    straight = _ridge(cells, draws, needed)
    keeps_sign = (draws > 0).all((1, 2)) | (draws < 0).all((1, 2))
    curved = _ridge(cells[keeps_sign], np.log(abs(draws[keeps_sign])), needed[keeps_sign])
    # The curved one must fit twice as well, unless it takes in more cells.
    rival = straight if straight and curved and len(straight.cells) >= len(curved.cells) else None
    if curved and curved.misfit < min(_ONE_LINE, rival.misfit / 2 if rival else 1):
        return _cause(case, curved, live, is_curved=True)
    # The cells of a smooth curve predict each other too, but share no one direction.
    if straight and (
        straight.misfit < _ONE_LINE or len(evidence.cells.variables(straight.cells)) > 1
    ):
        return _cause(case, straight, live, is_curved=False)
    return None


def _ridge(cells: Integers, draws: Floats, needed_ess: Floats) -> _Ridge | None:
    """`needed_ess` is what each cell must reach across the ridge."""
    if len(cells) < 2:
        return None
    centred = (draws - draws.mean(-1, keepdims=True)).reshape(len(cells), -1)
    sd = centred.std(-1)
    centred /= sd[:, None]
    matrix = np.nan_to_num(np.vecdot(centred[:, None], centred) / centred.shape[1])
    free = _without_exact_sums(matrix, _EXACT * np.square(abs(draws).max((1, 2)) / sd))
    if len(free) < 2:
        return None
    precision = np.linalg.pinv(matrix[np.ix_(free, free)], rcond=1e-15, hermitian=True)
    if np.count_nonzero(is_thin := 1 / np.diag(precision) < _THIN) < 2:
        return None
    across = (precision[is_thin] @ centred[free]).reshape(-1, *draws.shape[1:])
    is_thin[is_thin] = inspection.estimated(across, ess.bulk) > needed_ess[free[is_thin]]
    if len(members := free[is_thin]) < 2:
        return None
    leader = members[sd[members].argmax()]
    members = members[np.argsort(-abs(matrix[leader, members]), kind="stable")]
    values = draws[members].reshape(len(members), -1)
    return _Ridge(cells[members], values, 1 / np.diag(precision)[is_thin].max())


def _without_exact_sums(matrix: Floats, rounding: Floats) -> Integers:
    """The cells that are no exact combination of earlier ones, as a simplex's last is by design."""
    left, free, floor = matrix.copy(), [], 0.0
    for cell in range(len(left)):
        if left[cell, cell] > max(rounding[cell], floor):
            free.append(cell)
            floor = max(floor, rounding[cell])
            left -= np.outer(left[cell], left[cell]) / left[cell, cell]
    return np.array(free, np.int64)


def _cause(case: Case, ridge: _Ridge, live: Flags, *, is_curved: bool) -> Cause | None:
    evidence, (cells, values, left) = case.evidence, ridge
    # The partner is of another variable, if there is one. In a polynomial it is the linear term.
    owners = evidence.cells.owners(cells)
    follows = abs(correlations(values[1:], values[0]))
    sizes = values[1:].std(-1) * (follows > follows.max() - _THIN)
    partner = 1 + int(np.lexsort((sizes, (owners[1:] != owners[0]) & (sizes > 0)))[-1])
    slope, offset = np.polyfit(values[partner], values[0], 1)
    correlation = float(correlations(values[0], values[partner]))
    weights = np.linalg.lstsq((values[1:].T - values[1:].mean(-1)), values[0] - values[0].mean())[0]
    is_equal = abs(abs(slope / correlation) - 1) < _EQUAL or abs(abs(weights).max() - 1) < _EQUAL
    is_free = _is_free(case, values, live, is_equal=is_equal, is_curved=is_curved)
    if not is_free and 1 - correlation**2 > _THIN and left > _VERY_THIN:
        return None
    facts: dict[str, Any] = {
        "count": len(cells),
        "cells": evidence.cells.labels(cells),
        "width": np.sqrt(left),
        "correlation": correlation,
        "leader": evidence.label(cells[0]),
        "partner": evidence.label(cells[partner]),
        "slope": slope,
        "offset": offset,
        "shift": -weights[partner - 1],
        "is_log": is_curved,
    }
    finding = case.finding("ridge", cells, **facts)
    first = evidence.cells.variables(cells[[partner]]) * (not is_free)
    action = "identify" if is_free else "decorrelate"
    return case.edit(
        action, finding, first + finding.variables, case.traces(cells[partner], cells[0])
    )


def _is_free(case: Case, values: Floats, live: Flags, *, is_equal: bool, is_curved: bool) -> bool:
    """Whether the data leave the ridge's direction free, by the fitted values and the rates."""
    if (derived := case.derived) is None or derived.finite.sum() < N_SUSPECTS // 2:
        return is_equal
    # The largest derived variable is the likeliest to hold fitted values.
    cells = derived.finite.nonzero()[0]
    owners = derived.cells.owners(cells)
    cells = cells[owners == np.bincount(owners).argmax()]
    cells = cells[np.linspace(0, len(cells) - 1, N_SUSPECTS).astype(np.int64)]
    fitted = derived.draws(cells)[:, live].reshape(len(cells), -1)
    stays = bool(np.nanmax(abs(correlations(fitted, values[0]))) < _MOVES_ALONG)
    if len(values) > 2 or is_curved:
        return is_equal or stays
    if is_equal:
        return _second_direction(fitted, values) < _TWO_WAYS
    return stays and bool(values[0].std() < _FAR_PREDICTOR * values[1].std())


def _second_direction(fitted: Floats, pair: Floats) -> float:
    """How far fitted values depend on a pair in more than one combination, as a correlation."""
    across = residuals(pair[1:], pair[:1])[0]
    loadings = np.nan_to_num([correlations(fitted, pair[0]), correlations(fitted, across)])
    return float(np.linalg.svdvals(loadings)[1] / np.sqrt(len(fitted)))
