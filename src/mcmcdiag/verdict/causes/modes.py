"""Chains that each mix well, but in separate places; and the symmetry behind that, if any."""

from typing import Any, NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.causes.cause import Case, Cause, Trace
from mcmcdiag.verdict.evidence import Evidence

_APART = 3
"""Between the means of neighbouring chains, in sd within a chain. Two normal modes this far apart
have a clear dip between them."""
_MIXES_WELL = 20
"""A chain's own ESS, which a random walk's seldom reaches: it is about 2."""
_ALIKE = 1
"""How near two groups must come under a symmetry, in sd within a chain. A chain that mixes well
knows its mean to under a quarter of that."""
_LEFT_WITHIN = 0.1
"""A cell follows the groups if they leave only this share of the variance between its chains. Four
chains in two groups do that by chance once in twenty."""
_CELLS_COMPARED, _VARIABLES_COMPARED = 256, 6


class _Split(NamedTuple):
    cells: Integers
    """The most clearly parted first."""
    groups: list[Integers]
    """Of chains, the largest first."""
    since: int = 0
    """The draw from which it holds."""


def find(case: Case) -> Cause | None:
    """Groups of chains with a wide gap between them."""
    evidence, n_draws = case.evidence, case.evidence.standard.n_draws
    if not case.can_blame:
        return None
    if "never_crossed" in case.problems:
        found = case.found["never_crossed"]
        is_fewer = np.isin(evidence.chain_labels, found.chains)
        split: _Split | None = _Split(
            found.cells, [(~is_fewer).nonzero()[0], is_fewer.nonzero()[0]]
        )
    else:  # a chain that jumps between modes blurs them, but not at its end
        split = _settled(evidence, since=0) or _settled(evidence, since=n_draws - n_draws // 4)
    if split is None:
        return None
    cells, groups, since = split
    symmetry, symmetric = _symmetry(evidence, split)
    cells = np.array(sorted(cells, key=lambda cell: evidence.cells.owners(cell) != symmetric))
    shown = case.traces(*cells[:2])
    facts: dict[str, Any] = {
        "count": len(groups),
        "groups": [[evidence.chain_labels[chain] for chain in group] for group in groups],
        "symmetry": symmetry,
        "places": [float(np.median(shown[0].draws[group, since:])) for group in groups],
    }
    if case.log_density is not None and evidence.log_density is not None:
        means = [case.log_density[group, since:].mean() for group in groups]
        facts["log_densities"] = np.nan_to_num(means)
        shown[1:] = [Trace("log density", case.log_density)]
    finding = case.finding("modes", cells, np.concatenate(groups[1:]), **facts)
    return Cause(
        finding, "break_symmetry" if symmetry else "inspect_modes", finding.variables, {}, shown
    )


def _settled(evidence: Evidence, since: int) -> _Split | None:
    """Groups of chains that each mix well on their own side of a gap."""
    cells, draws = evidence.suspects
    cells, draws = cells[evidence.moving[cells]], draws[evidence.moving[cells], :, since:]
    if not len(cells) or draws.shape[-1] < _MIXES_WELL:
        return None
    draws = draws / abs(draws).max((1, 2), keepdims=True)  # so that squares cannot overflow
    means = draws.mean(-1)
    groups, separates = _groups(means, draws.std(-1))
    if len(groups) < 2:
        return None
    own_ess = np.median(inspection.ess_within_chains(draws[separates]), 0)
    needed = _MIXES_WELL if since else min(_MIXES_WELL, draws.shape[-1] / 10)
    if sum(np.median(own_ess[group]) >= needed for group in groups) < 2:
        return None
    # Cells in which the same groups overlap, such as a mixture's weights, belong to the story too.
    within_groups = sum(len(group) * means[:, group].var(-1) for group in groups)
    follows = within_groups < _LEFT_WITHIN * means.shape[1] * means.var(-1)
    return _Split(cells[list(dict.fromkeys([*separates, *follows.nonzero()[0]]))], groups, since)


def _groups(means: Floats, sds: Floats) -> tuple[list[Integers], Integers]:
    """The chains in groups, the largest first; and the cells that part them, the widest first."""
    order = means.argsort(-1)
    means, sds = (np.take_along_axis(values, order, -1) for values in (means, sds))
    gaps = np.diff(means) / ((sds[:, 1:] + sds[:, :-1]) / 2)
    if not (n_parting := np.count_nonzero((gaps > _APART).any(-1))):
        return [], order[:0, 0]
    sides = np.zeros(means.shape, np.int64)
    np.put_along_axis(sides, order[:, 1:], (gaps > _APART).cumsum(-1), -1)
    _, kinds = np.unique(sides, axis=1, return_inverse=True)
    groups = [(kinds.ravel() == kind).nonzero()[0] for kind in np.unique(kinds)]
    widest_first = np.argsort(-np.fmax.reduce(gaps, -1), kind="stable")[:n_parting]
    return sorted(groups, key=lambda group: (-len(group), group[0])), widest_first


def _symmetry(evidence: Evidence, split: _Split) -> tuple[str | None, int | None]:
    """What maps the first group to the second, and the smallest variable that it clearly moves."""
    (cells, groups, since), sizes = split, evidence.sizes
    owners = list(dict.fromkeys(evidence.cells.owners(cells).tolist()))[:_VARIABLES_COMPARED]
    # Components may be the cells of one variable, or separate scalars.
    sets = [evidence.cells.of_variable(n)[:_CELLS_COMPARED] for n in owners if sizes[n] > 1]
    sets.append(evidence.cells.starts[[n for n in owners if sizes[n] == 1]])
    holds, distances = {"labels": True, "sign": True}, {}
    for members in filter(len, sets):
        draws = np.nan_to_num(evidence.draws(members)[..., since:])
        first, second = (draws[:, group].mean((1, 2)) for group in groups[:2])
        unit = abs(draws).max()
        near = _ALIKE * unit * (draws / unit).std(-1).max(-1)
        if not (moved := abs(first - second) > near).any():
            continue
        distance = np.nanmax(abs(first - second) / near)
        distances[int(evidence.cells.owners(members[moved][0]))] = distance
        first, second, near = first[moved], second[moved], near[moved]
        holds["sign"] &= bool((abs(first + second) <= 2 * near).all())
        is_swapped = (abs(np.sort(first) - np.sort(second)) <= np.sort(near)[-1]).all()
        # A mixture of two may have one weight, which the swap turns into its complement.
        is_complement = (abs(first + second - 1) <= near).all() and 0 <= draws.min() <= unit <= 1
        holds["labels"] &= bool(is_swapped or is_complement)
    symmetry = next((name for name, does in holds.items() if does and distances), None)
    clear = sorted(distances, key=lambda n: (distances[n] < _APART, sizes[n], -distances[n]))
    return symmetry, clear[0] if symmetry else None
