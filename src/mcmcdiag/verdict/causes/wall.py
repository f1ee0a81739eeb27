"""An edge of the posterior that the model does not declare, so that trajectories run into it."""

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.verdict.causes.cause import Case, Cause, correlations

_MILD, _SEVERE = 0.01, 0.1
"""The least share of divergent draws in any chain. A wall meets every chain alike, whereas a funnel
traps one for a while. A mild wall must show in the log density too."""
_SHARP = 0.5
"""The width of the outer 1% of the draws over that of the next 4%, or of 5% over the next 20%. It
is 0.25 where the density is flat up to an edge, 0.8 where it falls to zero in a line, and about 2
in a normal tail."""
_CHANCE_A_VISIT, _CHANCE = 0.55, 0.001
"""An exponential tail that the chains visit k times looks as sharp with a chance of 0.55^(k - 1).
The second is the chance that is allowed over both ends of all cells."""
_EXCESS = 0.5
"""`_excess_slope` is 0 at a wall, 1 at a declared bound, and far below 0 in a funnel's neck."""
_EXP_LIMITS = (87, 104), (708, 746), (1e37, np.inf)
"""Where exp leaves the range of float32 and of float64, and those ranges' ends. A parameter that
roams all the way to such an edge was stopped by arithmetic, and not by the model."""
_MIN_DRAWS = 400


def find(case: Case, *, at_zero: bool = False) -> Cause | None:
    """Divergences throughout, and a parameter whose draws end at a sharp edge in every chain."""
    evidence, size = case.evidence, case.evidence.standard.size
    diverging = evidence.of_kept_draws(evidence.statistics.diverging)
    if not case.can_blame or diverging is None or size < _MIN_DRAWS:
        return None
    if (share := diverging.mean(-1).min()) < (_SEVERE if case.log_density is None else _MILD):
        return None
    cells, draws = evidence.sampled
    ordered, walls = np.sort(draws.reshape(len(cells), size)), []
    for side, ends in (("below", ordered), ("above", ordered[:, ::-1])):
        edges, *points = ends[:, [0, size // 100, size // 20, size // 4]].T
        nearest, widths, further = abs(points - edges)
        broad = widths / (further - widths)
        sharpness = np.fmin(nearest / (widths - nearest), broad)
        is_sharp = (widths > 0) & (sharpness < _SHARP) & ((abs(edges) < widths) == at_zero)
        for row in is_sharp.nonzero()[0]:
            distances, is_broad = abs(draws[row] - edges[row]), broad[row] < _SHARP
            visits = np.diff(distances <= (widths if is_broad else nearest)[row]).sum() / 2
            is_chance = 2 * len(cells) * _CHANCE_A_VISIT ** (visits - 1) > _CHANCE
            if is_chance and not (is_broad and share > _SEVERE):
                continue
            if case.log_density is None:  # most parameters that end at 0 or 1 were declared so
                is_wall = min(abs(edges[row]), abs(edges[row] - 1)) >= widths[row]
            else:
                excess = _excess_slope(distances.ravel(), case.log_density.ravel())
                is_wall = excess < _EXCESS and (share > _SEVERE or excess > -_EXCESS)
            if is_wall and distances.min(-1).max() < widths[row]:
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


def _excess_slope(distances: Floats, log_density: Floats) -> float:
    """How much faster the log density falls toward an edge than the draws thin out.

    Both are slopes on the log of the distance, in the outer quarter. A declared bound adds its
    Jacobian, which is that log itself.
    """
    ranks = np.arange(len(distances) // 200, len(distances) // 4)
    outer = distances.argsort()[ranks]
    logs = np.log(distances[outer])
    # The share of draws within a distance grows by one power more than their density does.
    excess = log_density[outer] - np.log(ranks) + logs
    return float(correlations(logs, excess) * excess.std() / logs.std())
