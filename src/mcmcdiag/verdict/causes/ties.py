"""Find vectors whose spread within each draw follows a scale, on a bounded number of cells."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.estimators.regression import residuals
from mcmcdiag.verdict.causes.cause import correlations
from mcmcdiag.verdict.evidence import Evidence

FOLLOWS = 0.75
"""The least correlation between the log spread and the log scale, apart from the noise that a few
effects leave in their spread."""
FOLLOWS_ALONE = 0.3
"""The same for the log size of one cell, to which chance adds a variance of 1.2. A half-Cauchy
scale gives about 0.5, and offsets give none or less."""
_SLOPES = 0.3, 1.4
"""Bounds on the slope's size. It is 1 for an sd, and 1/2 for a variance or a precision. Data only
flatten it. The typical size may be steeper, as a spectrum's terms are powers of its decay."""
SMALL = 8
"""Variables with fewer cells hold scales and coefficients."""
_MEANS_TRIED = 48
"""Cells of smaller variables. By chance they explain a twentieth of the variance of 1,000 draws."""
_N_VECTORS, _CELLS_A_VECTOR, _DRAWS_USED = 24, 64, 1000


class Vector(NamedTuple):
    """A variable, or a row or column of one."""

    cells: Integers
    """At most the first few dozen."""
    label: str
    """Such as ``effects[:, slope]``."""
    size: int
    owner: int
    """The number of its variable."""


class Tie(NamedTuple):
    """The regression of a vector's log spread on a scale's log."""

    correlation: float
    slope: float
    scale: int
    vector: Vector
    form: str
    """Which spread it is: a name from `_spreads`."""


def ties_to(evidence: Evidence, scales: Integers, *, in_part: bool = False) -> list[Tie]:
    """The closest first. Another form must leave half as much unexplained as the plain one."""
    every = slice(None, None, -(-evidence.standard.size // _DRAWS_USED))
    draws = flat(evidence, scales)[:, every]
    logs, ties = np.array(list(map(logged, draws))), []
    owners = evidence.cells.owners(scales)
    (scalars,) = ((draws.min(-1) > 0) & (evidence.sizes[owners] == 1)).nonzero()
    for vector in _parts(evidence, logs, every) if in_part else _vectors(evidence):
        noise = 1 / (2 * len(vector.cells) - 3.5)  # the variance of the log of a sample's sd
        for form, spread in _spreads(forms_of(evidence, vector, every)).items():
            for row, correlation, slope in _regressions(spread, noise, logs, scalars):
                is_scale = _SLOPES[0] < abs(slope) < _SLOPES[1] or (form == "sizes" and slope > 1)
                if is_scale and owners[row] != vector.owner:
                    ties.append(Tie(correlation, slope, int(scales[row]), vector, form))
    return sorted(ties, key=lambda tie: (1 - tie.correlation**2) * (1 + (tie.form != "plain")))


def flat(evidence: Evidence, cells: Integers) -> Floats:
    """As (cell, draw), chain after chain."""
    return evidence.draws(cells).reshape(len(cells), evidence.standard.size)


def logged(scale: Floats) -> Floats:
    """A scale that is not positive is taken to be a logarithm already."""
    return np.log(scale) if scale.min() > 0 else scale


def forms_of(evidence: Evidence, vector: Vector, every: slice = slice(None)) -> dict[str, Floats]:
    """As (cell, draw): each form of the vector to which a prior can give one scale."""
    values = np.ascontiguousarray(flat(evidence, vector.cells)[:, every])
    forms = {"plain": values}
    if len(values) > 5:
        forms |= {"steps": np.diff(values, axis=0), "bends": np.diff(values, 2, axis=0)}
    if len(values) > SMALL:  # effects whose means differ, by a predictor or by a level above them
        cells = evidence.sampled[0][:_MEANS_TRIED]
        cells = cells[evidence.sizes[evidence.cells.owners(cells)] < max(SMALL, vector.size * 0.6)]
        forms["residuals"] = residuals(values, flat(evidence, cells)[:, every])
    return forms


def _spreads(forms: dict[str, Floats]) -> dict[str, Floats]:
    """The log spread in each draw."""
    values = forms["plain"]
    logs = {form: np.log(parts.std(0)) for form, parts in forms.items()}
    # Under a shrinkage prior a few large cells make the sd, but not the typical size.
    logs |= {"sizes": np.log(abs(values)).mean(0)} if len(values) > 5 else {}
    return {form: spread for form, spread in logs.items() if np.isfinite(spread).all()}


def _regressions(
    spread: Floats, noise: float, logs: Floats, scalars: Integers
) -> Iterator[tuple[int, float, float]]:
    """Each row of `logs` that the spread follows, with its correlation and slope."""
    logs, spread = logs - logs.mean(-1, keepdims=True), spread - spread.mean()
    products, squares = np.vecdot(logs, spread), np.vecdot(logs, logs)
    fits = abs(products) / np.sqrt(squares * np.vecdot(spread, spread))
    signal = max(1 - noise / spread.var(), 0.5) if spread.var() > noise else 1
    for row in (fits > FOLLOWS * np.sqrt(signal)).nonzero()[0].tolist():
        yield row, fits[row], products[row] / squares[row]
    if 1 < len(scalars) < 4:
        # A Gaussian process follows two scales at once, so each is tried given the others.
        precision = np.linalg.pinv(np.cov(np.vstack([logs[scalars], spread])), hermitian=True)
        partial = abs(precision[-1]) / np.sqrt(precision[-1, -1] * precision.diagonal())
        for place in (partial[:-1] > FOLLOWS).nonzero()[0]:
            yield scalars[place], partial[place], -precision[-1, place] / precision[-1, -1]


def _vectors(evidence: Evidence) -> Iterator[Vector]:
    """Vectors, and the rows and columns of arrays, through the cells that mix worst."""
    index, cells = evidence.cells, evidence.finite.nonzero()[0]
    cells = cells[evidence.sizes[index.owners(cells)] > 2]
    cells = cells[np.argsort(np.nan_to_num(evidence.measures.ess[cells]), kind="stable")]
    _, firsts = np.unique(index.owners(cells), return_index=True)
    seen = set[object]()
    for cell in [*cells[np.sort(firsts)[: _N_VECTORS // 2]], *cells[:_N_VECTORS]]:
        owner = int(index.owners(cell))
        name, shape = index.names[owner], tuple(index.sizes[index.names[owner]].values())
        place = np.unravel_index(cell - index.starts[owner], shape)
        for axis in [*range(len(shape) if len(shape) > 1 else 0), None]:
            line = None if axis is None else (axis, *place[:axis], *place[axis + 1 :])
            if (owner, line) in seen or len(seen) >= _N_VECTORS:
                continue
            seen.add((owner, line))
            members, label = index.of_variable(owner), str(name)
            if axis is not None:
                members = members.reshape(shape)[*place[:axis], :, *place[axis + 1 :]]
                label = index.label_of_line(name, place, axis)
            if len(used := members[evidence.finite[members]][:_CELLS_A_VECTOR]) > 2:
                yield Vector(used, label, len(members), owner)


def _parts(evidence: Evidence, logs: Floats, every: slice) -> Iterator[Vector]:
    """The cells of a vector that follow one scale, where other cells have other scales."""
    for cells, label, _, owner in itertools.islice(_vectors(evidence), SMALL):
        values = flat(evidence, cells)[:, every]
        sizes, steps = np.log(abs(values)), np.log(abs(np.diff(values, axis=0)))
        for log_scale in logs:
            follows = correlations(sizes, log_scale) > FOLLOWS_ALONE
            # Neighbours that shrink toward a mean of their own show it only in their difference.
            pairs = correlations(steps, log_scale) > FOLLOWS_ALONE
            follows |= np.r_[pairs, False] | np.r_[False, pairs]
            if 2 < (count := int(follows.sum())) < len(cells):
                yield Vector(cells[follows], f"part of {label}", count, owner)
