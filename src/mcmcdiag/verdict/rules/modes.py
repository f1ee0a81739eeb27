"""Chains that each mix well, but in separate places; and the symmetry behind that, if any."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule
from mcmcdiag.verdict.measures import apart_in_location, moves

_APART = 3
"""In sd within a chain. Two normal modes this far apart have a clear dip between them."""
_MIXES_WELL = 20
"""A chain's own ESS. Of 2,000 random walks, 0.3% reached it."""
_ALIKE = 1
"""In sd within a chain: how near the groups must come under a symmetry."""
_LEFT_WITHIN = 0.1
"""Of the variance between the chains, in a cell that follows the same groups."""
_MAX_CELLS_COMPARED, _MAX_VARIABLES_COMPARED, _N_GROUPS_NAMED = 256, 4, 4

_READINGS = {
    "labels": (
        " This looks like swapped labels.",
        "Order the components in the model, or relabel the draws.",
    ),
    "sign": (" This looks like a flipped sign.", "Fix the sign of one of these in the model."),
    None: (
        "",
        "Chains do not weigh modes: rule some out with firmer priors, or use SMC or tempering.",
    ),
}


def _find(fit: Fit) -> Iterator[Outcome]:
    is_apart = fit.disagrees & fit.measures[apart_in_location] & fit.measures[moves]
    if not is_apart.any() or fit.standard.n_draws < _MIXES_WELL:
        return
    cells, draws = fit.suspects
    cells, draws = cells[is_apart[cells]], draws[is_apart[cells]]
    with np.errstate(all="ignore"):
        draws = draws / abs(draws).max((1, 2), keepdims=True)  # so that squares stay in range
        means, sds = draws.mean(-1), draws.std(-1)
        groups, separates = _groups(means, sds)
    if len(groups) < 2:
        return
    own_ess = inspection.ess_within_chains(draws[separates]).min(0)
    needed = min(_MIXES_WELL, fit.standard.n_draws / 10)
    if sum(np.median(own_ess[group]) >= needed for group in groups) < 2:
        return
    # Cells in which the same groups overlap, such as a mixture's weights, belong to the story too.
    within_groups = sum(len(group) * means[:, group].var(-1) for group in groups)
    follows = within_groups < _LEFT_WITHIN * means.shape[1] * means.var(-1)
    cells = cells[list(dict.fromkeys([*separates, *follows.nonzero()[0]]))]
    symmetry = _symmetry(fit, cells, groups)
    reading, advice = _READINGS[symmetry]
    sides = [fit.named_chains(group) for group in groups[:_N_GROUPS_NAMED]]
    in_variables = (
        np.isin(fit.cells.owners(fit.troubled), fit.cells.owners(cells)) & is_apart[fit.troubled]
    )
    yield Outcome(
        "fail",
        "modes",
        f"The chains settle in {len(groups)} separate modes of {fit.named_variables(cells)}: "
        f"{'; '.join(sides + ['...'] * (len(groups) > len(sides)))}.{reading}",
        advice,
        cells=fit.troubled[in_variables],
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


def _symmetry(fit: Fit, cells: Integers, groups: list[Integers]) -> str | None:
    """What maps the first group on to the second in every variable that parts them."""
    holds = {"labels": True, "sign": True}
    for owner in list(dict.fromkeys(fit.cells.owners(cells).tolist()))[:_MAX_VARIABLES_COMPARED]:
        members = fit.cells.of_variable(owner)
        draws = np.nan_to_num(fit.draws(members[:_MAX_CELLS_COMPARED]))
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
