"""Divergences, where they are, and the funnel that is their usual cause."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule, first_few
from mcmcdiag.verdict.measures import ess_bulk, moves
from mcmcdiag.words import counted

_CELLS_SEARCHED, _CELLS_COMPARED = 256, 16
_FALSE_LOCATIONS = 0.01
_MIN_DISTANCE = 0.3
"""Kolmogorov-Smirnov. Real funnels gave 0.5 and more. A wall in the density gave under 0.2, and at
the wrong end, since trajectories that diverge start far from it."""
_MIN_PLACES = 4
"""With fewer, not even a distance of 1 is beyond chance among three cells."""
_NARROWS = 0.4
"""The spread of other cells in one fifth of the culprit's range, over that in the opposite fifth.
Real funnels gave 0.03 to 0.3."""
_SLOW_NECK = 0.2
"""The scale of a centred funnel has an ESS below this share of the draws. A non-centred one, whose
derived effects narrow just as much, does not."""
_MIN_DRAWS = 100
"""A fifth then has 20, whose interquartile range is good to a quarter."""
_FOLLOWS = 0.6
"""In interquartile ranges. Chance moves the median of 20 draws by a third of that."""
_SAME_SIGN = 0.98
"""Exact but for rounding. Unrelated variables agree half of the time."""
_SCALES_TRIED = 4
_ONE_CHAIN = 0.9
"""Of ten or more. Four like chains would share them so unevenly once in 8,000."""
_NECK = "neck of a funnel"


class _Place(NamedTuple):
    cell: int
    end: str
    distance: float


class _Funnel(NamedTuple):
    cell: int
    end: str
    partners: Integers
    ratio: float


def _find(fit: Fit) -> Iterator[Outcome]:
    flags = fit.statistics.diverging
    count = 0 if flags is None else int(np.count_nonzero(flags))
    place = funnel = None
    if not fit.found("burn_in", "modes", "ridge"):
        if flags is not None and len(flags) == 1 and count > fit.standard.max_divergences:
            place = _place(fit, flags[0][:, fit.statistics.kept])
        funnel = _best_funnel(fit, place)
    if funnel and count <= fit.standard.max_divergences:
        yield Outcome(
            "fail",
            "funnel",
            _describe(fit, funnel),
            _remedy(fit, funnel),
            cells=np.array([funnel.cell]),
            cause=_NECK,
            facts={"end": funnel.end, "ratio": funnel.ratio},
            pair=(funnel.cell, int(funnel.partners[0])),
        )
    if flags is not None and count:
        yield _stated(fit, flags, place, funnel)


def _best_funnel(fit: Fit, place: _Place | None) -> _Funnel | None:
    """Where the divergences are, if that is known; otherwise among the slow cells."""
    if place:
        funnel = _funnel(fit, place.cell)
        return funnel if funnel and funnel.end == place.end else None
    if not len(fit.troubled):
        return None
    suspects = fit.suspects[0]
    sizes = np.diff(fit.cells.starts)[fit.cells.owners(suspects)]
    tried = [*suspects[np.argsort(sizes, kind="stable")][:_SCALES_TRIED], suspects[0]]
    found = filter(None, (_funnel(fit, int(cell)) for cell in dict.fromkeys(tried)))
    # Toward the high end a simplex narrows by design, so that needs more to go on.
    funnels = (funnel for funnel in found if funnel.end == "low" or funnel.ratio < _NARROWS**2)
    # A sampler's own transform of the scale, such as tau_log__, ties with it and is longer.
    return min(
        funnels, key=lambda funnel: (funnel.ratio, len(fit.label(funnel.cell))), default=None
    )


def _place(fit: Fit, diverging: Flags) -> _Place | None:
    """The cell whose divergent draws differ most from its others, if that is beyond chance."""
    sampled, suspects = fit.sampled, fit.suspects
    cells = np.concatenate([sampled[0][:_CELLS_SEARCHED], suspects[0]])
    if not len(cells) or not diverging.any():
        return None
    draws = np.concatenate([sampled[1][:_CELLS_SEARCHED], suspects[1]]).reshape(len(cells), -1)
    # A chain that is stuck diverges again and again from one point, which counts once.
    points = np.sort(np.unique(draws[:, diverging.ravel()], axis=1), axis=1)
    if (n := points.shape[1]) < _MIN_PLACES:
        return None
    ordered, steps = np.sort(draws), np.arange(n + 1) / n
    below, up_to = (
        np.array([row.searchsorted(at, side) for row, at in zip(ordered, points, strict=True)])
        / draws.shape[1]
        for side in ("left", "right")
    )
    distances = np.array([(steps[1:] - up_to).max(-1), (below - steps[:-1]).max(-1)])
    end, best = np.unravel_index(distances.argmax(), distances.shape)
    # They cluster in time, so only separate bursts count (Dvoretzky-Kiefer-Wolfowitz).
    n_bursts = min(n, np.count_nonzero(np.diff(diverging.astype(int), prepend=0) > 0))
    by_chance = math.sqrt(math.log(2 * len(np.unique(cells)) / _FALSE_LOCATIONS) / (2 * n_bursts))
    if distances[end, best] < max(_MIN_DISTANCE, by_chance):
        return None
    return _Place(int(cells[best]), ("low", "high")[end], distances[end, best])


def _funnel(fit: Fit, cell: int) -> _Funnel | None:
    """The variable whose cells draw together at one end of this slow cell's range, if any."""
    size = fit.standard.n_chains * fit.standard.n_draws
    is_slow = fit.measures[moves][cell] and fit.measures[ess_bulk][cell] <= _SLOW_NECK * size
    if size < _MIN_DRAWS or not is_slow:
        return None
    cells, draws = fit.sampled[0][:_CELLS_SEARCHED], fit.sampled[1][:_CELLS_SEARCHED]
    order = fit.draws(np.array([cell])).ravel().argsort(kind="stable")
    owners, funnels = fit.cells.owners(cells), []
    steady: dict[str, list[Floats]] = {"low": [], "high": []}  # what does not narrow at that end
    for owner in np.unique(owners).tolist():
        if not len(rows := ((owners == owner) & (cells != cell)).nonzero()[0][:_CELLS_COMPARED]):
            continue
        values = draws[rows].reshape(-1, size)
        ends = values[:, order[: size // 5]], values[:, order[-(size // 5) :]]
        # Differences between neighbours remove a mean that they share.
        low, high = (
            np.median(_spread(np.diff(end, axis=0) if len(rows) > 2 else end)) for end in ends
        )
        for end, here, opposite in (("low", low, high), ("high", high, low)):
            if not 0 < here < _NARROWS * opposite:
                steady[end].append(values)
            elif not _follows(*ends):
                funnels.append((_Funnel(cell, end, cells[rows], here / opposite), values))
    centred = (one for one, values in funnels if not _has_offsets(values, steady[one.end]))
    # The first among equals, as samplers list parameters before what is derived from them.
    return max(centred, key=lambda funnel: len(funnel.partners), default=None)


def _has_offsets(values: Floats, steady: list[Floats]) -> bool:
    """Whether the values are a steady variable's, scaled: the model is then non-centred."""
    steps = np.sign(np.diff(values, axis=0) if len(values) > 1 else values - np.median(values))
    for other in steady:
        for offsets in (np.diff(other, axis=0), other[1:], other):
            signs = np.sign(offsets[: len(steps)])
            if len(signs) == len(steps) and np.mean(signs == steps) > _SAME_SIGN:
                return True
    return False


def _spread(values: Floats) -> Floats:
    """The interquartile range of each row."""
    ordered, quarter = np.sort(values), values.shape[-1] // 4
    return np.asarray(ordered[:, -1 - quarter] - ordered[:, quarter])


def _follows(low: Floats, high: Floats) -> bool:
    """Whether the values move with the cell, as its logarithm does, and do not just spread."""
    shift = abs(np.median(low, -1) - np.median(high, -1))
    return bool(np.median(shift) > _FOLLOWS * np.median(np.maximum(_spread(low), _spread(high))))


def _remedy(fit: Fit, funnel: _Funnel) -> str:
    scale, partner = fit.label(funnel.cell), fit.named_variables(funnel.partners)
    if funnel.end == "low":
        return f"Non-centre {partner}: sample standard offsets, and scale them by way of {scale}."
    return f"Switch {partner} between its centred and non-centred forms."


def _describe(fit: Fit, funnel: _Funnel) -> str:
    return (
        f"The chains are slow in a funnel: {fit.named_variables(funnel.partners)} narrows to "
        f"{funnel.ratio:.2g} of its spread at {funnel.end} values of {fit.label(funnel.cell)}."
    )


def _stated(fit: Fit, flags: Flags, place: _Place | None, funnel: _Funnel | None) -> Outcome:
    by_chain = flags.sum((0, 2))
    count, allowed = int(by_chain.sum()), fit.standard.max_divergences
    n_draws = flags.size - len(flags) * int((fit.standard.n_draws - fit.finished).sum())
    facts: dict[str, Any] = {"count": count, "draws": n_draws, "limit": allowed}
    statement = f"{counted(count, 'divergence')} in {counted(n_draws, 'draw')}"
    chains = np.argsort(-by_chain, kind="stable")[: np.count_nonzero(by_chain)]
    if count >= 10 and len(by_chain) > 2 and by_chain.max() >= _ONE_CHAIN * count:
        chains, facts["in_one_chain"] = chains[:1], by_chain.max()
        statement += f", {by_chain.max():,} of them in {fit.named_chains(chains)}"
    if parts := fit.statistics.parts:
        indices = np.argwhere(flags.any((1, 2)).reshape([len(labels) for labels in parts.values()]))
        facts["where"] = where = [
            " ".join(
                f"{dim} {labels[i]}" for (dim, labels), i in zip(parts.items(), index, strict=True)
            )
            for index in indices
        ]
        statement += f", in {first_few(where)}"
    if count <= allowed:
        statement += f", within your limit of {allowed:,}."
        advice = "They may still bias estimates."
        return Outcome("note", "divergences", statement, advice, chains=chains, facts=facts)
    setting = fit.setting("accept") or "the target acceptance rate"
    advice = f"Raise {setting} toward 1, for smaller steps. If that fails, reparameterise."
    cells, cause, pair = np.empty(0, np.int64), "", None
    if place:
        statement += f". They gather at {place.end} values of {fit.label(place.cell)}"
        if funnel:
            statement += f", where {fit.named_variables(funnel.partners)} narrows into a funnel"
        statement += "."
        cells, cause = np.array([place.cell]), "divergences gather here"
        facts |= {"end": place.end, "distance": place.distance}
    elif funnel:
        statement += f". {_describe(fit, funnel)}"
        cells, cause = np.array([funnel.cell]), _NECK
    else:
        statement += ": estimates may be biased."
    if funnel:
        advice, pair = _remedy(fit, funnel), (funnel.cell, int(funnel.partners[0]))
        facts |= {"end": funnel.end, "ratio": funnel.ratio}
    return Outcome(
        "fail",
        "divergences",
        statement,
        advice,
        cells=cells,
        cause=cause,
        chains=chains,
        facts=facts,
        pair=pair,
    )


RULE = Rule(_find)
