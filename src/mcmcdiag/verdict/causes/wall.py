"""An edge of the posterior that the model does not declare, so that trajectories run into it."""

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.verdict.causes.cause import Case, Cause

_IN_EVERY_CHAIN = 0.1
"""The least share of divergent draws in any chain. A wall meets every chain alike, whereas a funnel
traps one for a while."""
_SHARP = 0.5
"""The width of the outer 5% of the draws, over that of the next 20%. It is 0.25 where the density
is flat up to an edge, 0.6 where it falls to zero in a line, and about 2 in a normal tail."""
_JACOBIAN = 1.7
"""Near a declared bound, the sampler's log density holds the log of the distance to it. That puts
the outer 1% of the draws 3.5 lower than those from 5% to 25%; this is half of that."""
_EXP_LIMITS = (87, 104), (708, 746)
"""Where exp leaves the range of float32 and of float64. A parameter that roams all the way to such
an edge was stopped by arithmetic, and by nothing in the model."""
_MIN_DRAWS = 400


def find(case: Case, *, at_zero: bool = False) -> Cause | None:
    """Divergences throughout, and a parameter whose draws end at a sharp edge in every chain."""
    evidence, size = case.evidence, case.evidence.standard.size
    diverging = evidence.of_kept_draws(evidence.statistics.diverging)
    if not case.can_blame or diverging is None or size < _MIN_DRAWS:
        return None
    if diverging.mean(-1).min() < _IN_EVERY_CHAIN:
        return None
    cells, draws = evidence.sampled
    ordered, walls = np.sort(draws.reshape(len(cells), size)), []
    for side, ends in (("below", ordered), ("above", ordered[:, ::-1])):
        edges, near, further = ends[:, [0, size // 20, size // 4]].T
        sharpness, widths = (near - edges) / (further - near), abs(near - edges)
        is_sharp = (sharpness > 0) & (sharpness < _SHARP) & ((abs(edges) < widths) == at_zero)
        for row in is_sharp.nonzero()[0]:
            distances = abs(draws[row] - edges[row])
            is_shared = distances.min(-1).max() < widths[row]
            if is_shared and not _is_declared(case, distances, edges[row], widths[row]):
                walls.append((sharpness[row], cells[row], side, 0.0 if at_zero else edges[row]))
    if not walls:
        return None
    _, cell, side, edge = min(walls)
    (trace,) = case.traces(cell)
    if any(low < abs(edge) < min(high, 2 * np.ptp(trace.draws)) for low, high in _EXP_LIMITS):
        finding = case.finding("improper", np.array([cell]), reach=abs(edge))
        return case.edit("add_prior", finding, finding.variables, [trace])
    finding = case.finding("wall", np.array([cell]), side=side, edge=edge, share=diverging.mean())
    return case.edit("bound", finding, finding.variables, [trace])


def at_zero(case: Case) -> Cause | None:
    """The scale of a funnel ends sharply at zero too, so this comes only after that."""
    return find(case, at_zero=True)


def _is_declared(case: Case, distances: Floats, edge: float, width: float) -> bool:
    if case.log_density is None:  # most parameters that end at 0 or 1 were declared so
        return min(abs(edge), abs(edge - 1)) < width
    nearest_first, size = case.log_density.ravel()[distances.argsort(None)], distances.size
    fall = nearest_first[size // 20 : size // 4].mean() - nearest_first[: size // 100].mean()
    return bool(fall > _JACOBIAN)
