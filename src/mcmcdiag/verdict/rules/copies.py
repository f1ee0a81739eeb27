"""Runs that were put together wrongly: from one seed, from other data, twice over, or shuffled."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule, first_few
from mcmcdiag.words import counted

_SURE_REAL_VALUES = 8
"""Eight unrelated numbers, even of only three digits, match once in 1e24."""
_SURE_BITS = 50
"""Of coincidence, in discrete draws. A million pairs of stretches reach it once in 1e9."""
_DRAWS_IN_STEP, _CLOSE = 50, 0.15
"""Unrelated chains come this close, as a share of their steps, in 25 moves under once in 1e12."""
_SHORTEST = 8
_CELLS_SUMMED, _VARIABLES_PROBED, _MAX_CANDIDATES = 32, 7, 4096


def _find(fit: Fit) -> Iterator[Outcome]:
    if disorder := fit.run.disorder:
        statement = f"The draws' labels {disorder}, so this is not the order they were sampled in."
        yield Outcome("fail", "draw_order", statement, "Pass each draw once, as it was sampled.")
    if (files := fit.run.sampler.data_files) and fit.disagrees.any():
        statement = f"The chains disagree, and were given different data files: {first_few(files)}."
        advice = "Check the chains of each data file apart."
        yield Outcome("fail", "different_data", statement, advice, facts={"names": list(files)})
    cells, draws = fit.sampled
    if not len(cells) or fit.standard.n_draws < _SHORTEST:
        return
    # A sum tells discrete cells apart sooner. Single cells show a copy of only one variable.
    summed = draws[:_CELLS_SUMMED]
    total = np.einsum("i,ijk->jk", 1.0 + np.arange(len(summed)), summed)
    _, firsts = np.unique(fit.cells.owners(cells), return_index=True)
    probes = [(cells[:_CELLS_SUMMED], total)]
    probes += [
        (cells[[first]], draws[first])
        for first in np.sort(firsts)[:_VARIABLES_PROBED]
        if len(firsts) > 1
    ]
    for shown, probe in probes:
        if matches := _copied_ends(probe) or _copied_ends(probe[:, ::-1]) or _in_step(probe):
            yield from _stated(fit, shown, np.array(matches), said_order=bool(disorder))
            return


def _copied_ends(probe: Floats) -> list[tuple[int, int, int]]:
    """Each chain whose last draws stand elsewhere too: that chain, the other, and how many."""
    n_chains, n_draws = probe.shape
    flat, ends = probe.ravel(), np.arange(1, n_chains + 1) * n_draws - 1
    places = np.isin(flat, flat[ends]).nonzero()[0]
    if len(places) == len(np.unique(flat[ends])):
        return []
    places = places[places % n_draws >= _SHORTEST - 1]
    # A copy most often ends where its original does, so those places go first.
    places = places[np.argsort(places % n_draws != n_draws - 1, kind="stable")][:_MAX_CANDIDATES]
    back = np.arange(min(n_draws, _SHORTEST))
    alike: dict[bytes, list[int]] = {}
    for place, stretch in zip(places.tolist(), flat[places[:, None] - back], strict=True):
        alike.setdefault(stretch.tobytes(), []).append(place)
    matches = []
    for chain, end in enumerate(ends.tolist()):
        others = [place for place in alike.get(flat[end - back].tobytes(), []) if place != end]
        for other, last in (divmod(place, n_draws) for place in others[:4]):
            same = probe[other, last::-1] == probe[chain, ::-1][: last + 1]
            length = len(same) if same.all() else int(same.argmin())
            if _is_no_coincidence(probe[chain, n_draws - length :]):
                matches.append((chain, other, length))
                break
    return matches


def _in_step(probe: Floats) -> list[tuple[int, int, int]]:
    """Chains with one seed and different starts draw together, without ever being equal."""
    end = probe[:, -_DRAWS_IN_STEP:]
    order = end.sum(-1).argsort(kind="stable")
    end = end[order]
    apart = abs(end[1:] - end[:-1]).sum(-1)
    # Antithetic chains take long steps, but are nearly back after two.
    moved = np.minimum(*(abs(end[1:, lag:] - end[1:, :-lag]).sum(-1) for lag in (1, 2)))
    close = (apart < _CLOSE * moved).nonzero()[0]
    return [
        (order[i + 1], order[i], end.shape[1])
        for i in close
        if len(np.unique(end[i])) > _DRAWS_IN_STEP / 2
    ]


def _is_no_coincidence(stretch: Floats) -> bool:
    n_values, n_changes = len(np.unique(stretch)), int(np.count_nonzero(np.diff(stretch)))
    is_real = (stretch * 1024 % 1 != 0).any() and 4 * n_values > 3 * n_changes
    # A new value, or the rarer of moving and staying, has a chance of at most a half.
    bits = max(n_values, min(n_changes, len(stretch) - 1 - n_changes))
    return bool(bits >= _SURE_BITS or (is_real and n_values >= _SURE_REAL_VALUES))


def _stated(fit: Fit, cells: Integers, matches: Integers, *, said_order: bool) -> Iterator[Outcome]:
    is_own = matches[:, 0] == matches[:, 1]
    between, within = matches[~is_own], matches[is_own]
    if len(between):
        chains, length = np.unique(between[:, :2]), int(between[:, 2].max())
        is_whole = length == fit.standard.n_draws
        extent = "throughout" if is_whole else f"for at least {counted(length, 'draw')}"
        yield Outcome(
            "fail",
            "identical_chains",
            f"Some chains are copies of each other {extent}: {fit.named_chains(chains)}.",
            "Give each chain a seed of its own, and pass each once.",
            cells=cells,
            chains=chains,
            facts={"draws": length},
        )
    if len(within) and not said_order:
        length = int(within[:, 2].max())
        yield Outcome(
            "fail",
            "draw_order",
            f"{counted(length, 'draw')} stand twice in {fit.named_chains(within[:, 0])}.",
            "Pass each draw once, and use a new seed when you continue a run.",
            cells=cells,
            chains=within[:, 0],
            facts={"draws": length},
        )


RULE = Rule(_find)
