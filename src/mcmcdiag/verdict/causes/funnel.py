"""A vector whose spread is tied to one scale: effects to non-centre, or offsets to centre.

Within each draw, the log of the vector's spread is regressed on the log of the scale. Effects that
the prior holds follow it with a slope of 1. Offsets that the data pin down follow it with -1, and
keep their pattern from draw to draw.
"""

import itertools

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.verdict.causes.cause import Case, Cause, Trace, correlations
from mcmcdiag.verdict.causes.ties import (
    FOLLOWS,
    FOLLOWS_ALONE,
    SMALL,
    Tie,
    flat,
    forms_of,
    logged,
    ties_to,
)
from mcmcdiag.verdict.findings import NONE
from mcmcdiag.verdict.measures import ess_bulk

_PRECISION_SLOPE = 0.75
"""Halfway between the size of a precision's slope and that of an sd's."""
_FROZEN = 0.8
"""The mean correlation of a draw of the vector with its mean pattern, above which data pin it."""
_STANDARD = 0.5, 1.6
"""Where the usual spread of offsets with a standard normal prior lies."""
_SLOW = 0.2
"""A scale in a funnel has an ESS below this share of the draws."""
_NEARLY_SLOWEST = 3
"""Estimates of a low ESS differ by this factor by chance."""
_N_SCALES, _N_VARIABLES, _CELLS_COMPARED = 8, 12, 64


def find(case: Case) -> Cause | None:
    """The closest tie between a slow scale and a vector that was sampled."""
    if not case.can_blame:
        return None
    scales = _slow_scales(case)
    cause = _closest(case, scales) or _local_scales(case) or _hidden_offsets(case, scales)
    return cause or _closest(case, scales, in_part=True)


def _closest(case: Case, scales: Integers, *, in_part: bool = False) -> Cause | None:
    ties = ties_to(case.evidence, scales, in_part=in_part)[:_N_SCALES] if len(scales) else []
    return next(filter(None, (_cause(case, tie) for tie in ties)), None)


def _slow_scales(case: Case) -> Integers:
    """Where divergences gather, and the slowest cells; those of the smallest variables first."""
    evidence = case.evidence
    ess = np.nan_to_num(evidence.measures[ess_bulk])
    cells = np.union1d(evidence.suspects[0], evidence.sampled[0])
    cells = cells[ess[cells] < _SLOW * evidence.standard.size]
    is_large = evidence.sizes[evidence.cells.owners(cells)] >= SMALL
    cells = cells[np.lexsort((ess[cells], is_large))]
    return np.array(list(dict.fromkeys([*_gathering(case), *cells]))[:_N_SCALES], np.int64)


def _gathering(case: Case) -> Integers:
    return case.found["divergences"].cells if "divergences" in case.problems else NONE


def _is_the_trouble(case: Case, cells: Integers) -> bool:
    """Healthy centred effects follow their scale too, beside a fault that lies elsewhere."""
    ess = np.nan_to_num(case.evidence.measures.ess)
    is_slowest = ess[cells].min() <= _NEARLY_SLOWEST * ess[case.evidence.finite].min()
    return bool(is_slowest or np.isin(cells, _gathering(case)).any())


def _pattern(values: Floats) -> float:
    """How closely the draws of (cell, draw) keep one pattern across the cells."""
    standardised = (values - values.mean(0)) / values.std(0)
    return float(correlations(standardised.T, standardised.mean(1)).mean())


def _cause(case: Case, tie: Tie) -> Cause | None:
    evidence, (scale,) = case.evidence, case.traces(tie.scale)
    values, log_scale = flat(evidence, tie.vector.cells), logged(scale.draws.ravel())
    are_offsets = _STANDARD[0] < np.median(np.sqrt(np.square(values).mean(0))) < _STANDARD[1]
    are_offsets &= values.min() < 0 < values.max()
    cells, is_positive = np.array([tie.scale, *tie.vector.cells]), scale.draws.min() > 0
    if tie.form == "plain" and _pattern(values) > _FROZEN:
        action, topic = "centre", "pinned_offsets"
        is_precision = is_positive and 0 < tie.slope < _PRECISION_SLOPE
        if not (are_offsets and (tie.slope < 0 or is_precision) and _is_the_trouble(case, cells)):
            return None
    else:
        action, topic, is_precision = "non_centre", "funnel", tie.slope < 0
        if is_precision and (are_offsets or tie.slope < -_PRECISION_SLOPE):
            return None
        if not (_is_the_trouble(case, cells[:1]) and _is_sampled(case, tie, values, log_scale)):
            return None
    finding = case.finding(
        topic,
        cells,
        size=tie.vector.size,
        vector=tie.vector.label,
        scale=scale.label,
        kind="log " * (not is_positive) + ("precision" if is_precision else "sd"),
        form=tie.form,
        slope=tie.slope,
        correlation=tie.correlation,
    )
    parts = forms_of(evidence, tie.vector).get(tie.form, values)
    label = f"{'steps of ' * (tie.form in ('steps', 'bends'))}{tie.vector.label}"
    return case.edit(action, finding, finding.variables[::-1], _shown(scale, label, parts))


def _shown(scale: Trace, label: str, parts: Floats) -> list[Trace]:
    """The scale, and from each draw one cell of (cell, draw) at random."""
    picks = np.random.default_rng(0).integers(len(parts), size=len(parts.T))
    picked = parts[picks, np.arange(len(picks))] - parts.mean(0)
    return [scale, Trace(f"{label}, less their mean", picked.reshape(scale.draws.shape))]


def _is_sampled(case: Case, tie: Tie, values: Floats, log_scale: Floats) -> bool:
    """Whether the sampler moved in this funnel, and not in offsets from which it was computed.

    A sampled funnel is densest at its neck, by one unit for each cell and unit of log spread.
    """
    evidence = case.evidence
    if case.log_density is not None:
        rise = correlations(case.log_density.ravel(), log_scale) * case.log_density.std()
        return bool(rise / log_scale.std() / tie.slope < -len(values) / 3)
    if evidence.roles[owner := tie.vector.owner] == "parameter":
        return True
    # With no more to go on, look for offsets of its size that give it its pattern in every draw.
    places = tie.vector.cells - evidence.cells.starts[owner]
    forms = values, np.diff(values, axis=0)
    is_alike = evidence.members & (abs(evidence.sizes - evidence.sizes[owner]) <= 1)
    for other in np.setdiff1d(is_alike.nonzero()[0], owner)[:_N_SCALES]:
        cells = evidence.cells.starts[other] + np.minimum(places, evidence.sizes[other] - 1)
        offsets = evidence.draws(cells).reshape(values.shape)
        pairs = (forms[0], offsets), (forms[1], offsets[1:]), (forms[1], offsets[:-1])
        is_pattern = max(np.median(correlations(a.T, b.T)) for a, b in pairs) > _FROZEN
        narrows_too = np.sign(tie.slope) * correlations(np.log(offsets.std(0)), log_scale) > FOLLOWS
        if is_pattern and not narrows_too:
            return False
    return True


def _local_scales(case: Case) -> Cause | None:
    """Under a horseshoe each cell has a scale of its own, in a positive variable of equal size."""
    evidence, (cells, draws) = case.evidence, case.evidence.sampled
    owners, size = evidence.cells.owners(cells), evidence.standard.size
    rows = {n: (owners == n).nonzero()[0] for n in np.unique(owners)[:_N_VARIABLES].tolist()}
    for scales, effects in itertools.permutations(rows.values(), 2):
        if (
            len(scales) != len(effects)
            or len(scales) < 3
            or not draws[effects].min() < 0 < draws[scales].min()
        ):
            continue
        logs = (
            np.log(draws[scales]).reshape(-1, size),
            np.log(abs(draws[effects])).reshape(-1, size),
        )
        fits = np.nan_to_num(correlations(*logs))
        best = int(np.argsort(fits)[-len(fits) // 2])
        if fits[best] > FOLLOWS_ALONE and _is_the_trouble(case, cells[np.r_[scales, effects]]):
            pair = np.array([cells[scales[best]], cells[effects[best]]])
            scale, vector = evidence.cells.variables(pair)
            facts = {"vector": vector, "scale": scale, "form": "local", "correlation": fits[best]}
            finding = case.finding("funnel", pair, **facts)
            return case.edit("non_centre", finding, [vector, scale], case.traces(*pair))
    return None


def _hidden_offsets(case: Case, scales: Integers) -> Cause | None:
    """Bambi drops its offsets, but names each vector of effects after its scale."""
    evidence, index = case.evidence, case.evidence.cells
    if evidence.run.sampler.library != "bambi" or case.log_density is None:
        return None
    for cell in scales.tolist():
        name = str(index.names[index.owners(cell)])
        if (effects := name.removesuffix("_sigma")) == name or effects not in index.names:
            continue
        members = index.of_variable(index.names.index(effects))[:_CELLS_COMPARED]
        values, (scale,) = evidence.draws(members), case.traces(cell)
        # Only if offsets were sampled does the density rise with the scale.
        is_denser = correlations(case.log_density.ravel(), np.log(scale.draws.ravel())) > 0.3
        if is_denser and _pattern(values.reshape(len(members), -1)) > _FROZEN:
            cells = np.array([cell, *members])
            finding = case.finding("pinned_offsets", cells, vector=effects, scale=scale.label)
            offsets = (values / scale.draws).reshape(len(members), -1)
            shown = _shown(scale, f"offsets of {effects}", offsets)
            return case.edit("centre", finding, [effects, name], shown)
    return None
