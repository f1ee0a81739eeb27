"""Chains that each mix well, but in separate places; and the symmetry behind that, if any."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule
from mcmcdiag.verdict.measures import apart_in_location, moves

_APART = 3
"""In sd within a chain. Two normal modes this far apart have a clear dip between them."""
_MIXES_WELL = 20
"""A chain's own ESS. Of 2,000 random walks, 0.3% reached it."""
_ALIKE = 1
"""In sd within a chain: how near the groups must come under a symmetry. A chain that mixes
well knows its mean to under a quarter of that."""
_LEFT_WITHIN = 0.1
"""Of the variance between the chains, in a cell that follows the same groups. Four chains in two
groups leave this little by chance once in twenty."""
_STEPS_TO_CROSS = 1000
"""If no chain crosses in this many steps in all, nor did the usual warm-up mix the modes."""
_FEWEST_IN_A_MODE = 4
_MAX_CELLS_COMPARED, _MAX_VARIABLES_COMPARED, _N_GROUPS_NAMED = 256, 4, 4

_READINGS = {
    "labels": (
        " This looks like swapped labels.",
        "Order the components in the model, or relabel the draws.",
    ),
    "sign": (" This looks like a flipped sign.", "Constrain the sign of {cell} in the model."),
    None: (
        "",
        "Chains do not weigh modes: rule some out with firmer priors, or use SMC or tempering.",
    ),
}


class _Split(NamedTuple):
    cells: Integers
    groups: list[Integers]
    """Of chains, the largest first."""
    since: int = 0
    """The draw from which it holds."""


def _find(fit: Fit) -> Iterator[Outcome]:
    n_draws, moving = fit.standard.n_draws, fit.measures[moves]
    split = _settled(fit, fit.disagrees & fit.measures[apart_in_location] & moving, since=0)
    if fit.standard.superchains is not None:
        split = split or _never_crossed(fit)
    elif not fit.found():  # a chain that jumps between modes blurs them, but not at its end
        split = split or _settled(fit, moving, since=n_draws - n_draws // 4)
    if split:
        yield _stated(fit, split)


def _settled(fit: Fit, candidates: Flags, since: int) -> _Split | None:
    """Groups of chains with a wide gap between them, each of which mixes well on its side."""
    n_draws = fit.standard.n_draws - since
    if not candidates[fit.troubled].any() or n_draws < _MIXES_WELL:
        return None
    cells, draws = fit.suspects
    cells, draws = cells[candidates[cells]], draws[candidates[cells], :, since:]
    with np.errstate(all="ignore"):
        draws = _within_range(draws)
        means, sds = draws.mean(-1), draws.std(-1)
        groups, separates = _groups(means, sds)
    if len(groups) < 2:
        return None
    own_ess = inspection.ess_within_chains(draws[separates]).min(0)
    needed = _MIXES_WELL if since else min(_MIXES_WELL, n_draws / 10)
    if sum(np.median(own_ess[group]) >= needed for group in groups) < 2:
        return None
    # Cells in which the same groups overlap, such as a mixture's weights, belong to the story too.
    within_groups = sum(len(group) * means[:, group].var(-1) for group in groups)
    follows = within_groups < _LEFT_WITHIN * means.shape[1] * means.var(-1)
    return _Split(cells[list(dict.fromkeys([*separates, *follows.nonzero()[0]]))], groups, since)


def _never_crossed(fit: Fit) -> _Split | None:
    """Superchains can agree on modes that no chain leaves, if their chains started at random."""
    (cells, draws), n_chains = fit.sampled, fit.standard.n_chains
    least = max(_FEWEST_IN_A_MODE, n_chains // 20)
    if n_chains < 2 * least or n_chains * (fit.standard.n_draws - 1) < _STEPS_TO_CROSS:
        return None
    lowest, highest = draws.min(-1), draws.max(-1)
    order = lowest.argsort(-1, kind="stable")
    lowest, highest = (np.take_along_axis(ends, order, -1) for ends in (lowest, highest))
    gaps = lowest[:, 1:] > np.maximum.accumulate(highest, axis=-1)[:, :-1]
    widths = (gaps * np.diff(lowest))[:, least - 1 : n_chains - least]
    for row in (widths.any(-1) & fit.measures[moves][cells]).nonzero()[0]:
        sides = np.split(order[row], [least + widths[row].argmax()])
        (cell,) = _within_range(draws[[row]])
        below, above = (cell[side] for side in sides)
        if above.mean() - below.mean() > 2 * _APART * max(below.std(), above.std()):
            return _Split(cells[[row]], sorted(map(np.sort, sides), key=len, reverse=True))
    return None


def _within_range(draws: Floats) -> Floats:
    """Scaled, so that their squares cannot overflow."""
    return np.asarray(draws / abs(draws).max((1, 2), keepdims=True))


def _stated(fit: Fit, split: _Split) -> Outcome:
    cells, groups, since = split
    symmetry = _symmetry(fit, split)
    reading, advice = _READINGS[symmetry]
    sides = [fit.named_chains(group) for group in groups[:_N_GROUPS_NAMED]]
    listing = "; ".join(sides + ["..."] * (len(groups) > len(sides))).removesuffix(".")
    is_related = np.isin(fit.cells.owners(fit.troubled), fit.cells.owners(cells))
    related = fit.troubled[is_related & fit.measures[apart_in_location][fit.troubled]]
    return Outcome(
        "fail",
        "modes",
        f"The chains {'end' if since else 'settle'} in {len(groups)} separate modes of "
        f"{fit.named_variables(cells)}: {listing}.{reading}",
        advice.format(cell=fit.label(cells[0])),
        cells=np.concatenate([related, cells[~np.isin(cells, related)]]),
        cause="separate modes",
        chains=np.concatenate(groups[1:]),
        facts={
            "groups": [[fit.chain_labels[chain] for chain in group] for group in groups],
            "count": len(groups),
            "symmetry": symmetry,
        },
        pair=(int(cells[0]), int(cells[1])) if len(cells) > 1 else None,
    )


def _groups(means: Floats, sds: Floats) -> tuple[list[Integers], Integers]:
    """The chains in groups, the largest first; and the cells in which a wide gap parts them."""
    order = means.argsort(-1)
    means, sds = (np.take_along_axis(values, order, -1) for values in (means, sds))
    gaps = np.diff(means) > _APART * (sds[:, 1:] + sds[:, :-1]) / 2
    sides = np.zeros(means.shape, np.int64)
    np.put_along_axis(sides, order[:, 1:], gaps.cumsum(-1), -1)
    _, kinds = np.unique(sides, axis=1, return_inverse=True)
    groups = [(kinds.ravel() == kind).nonzero()[0] for kind in np.unique(kinds)]
    return sorted(groups, key=lambda group: (-len(group), group[0])), gaps.any(-1).nonzero()[0]


def _symmetry(fit: Fit, split: _Split) -> str | None:
    """What maps the first group on to the second in every variable that parts them."""
    (cells, groups, since), holds = split, {"labels": True, "sign": True}
    for owner in list(dict.fromkeys(fit.cells.owners(cells).tolist()))[:_MAX_VARIABLES_COMPARED]:
        members = fit.cells.of_variable(owner)
        draws = np.nan_to_num(fit.draws(members[:_MAX_CELLS_COMPARED])[..., since:])
        first, second = (draws[:, group].mean((1, 2)) for group in groups[:2])
        unit = abs(draws).max()
        near = _ALIKE * unit * (draws / unit).std(-1).max(-1)
        if (abs(first - second) <= near).all():
            continue
        holds["sign"] &= bool((np.minimum(abs(first - second), abs(first + second)) <= near).all())
        is_swapped = (abs(np.sort(first) - np.sort(second)) <= near.max()).all()
        # A mixture of two may have one weight, which the swap turns into its complement.
        is_complement = (
            abs(first + second - 1) <= near
        ).all() and 0 <= draws.min() <= draws.max() <= 1
        holds["labels"] &= bool(is_swapped or is_complement)
    return next((name for name, does in holds.items() if does), None)


RULE = Rule(_find)
