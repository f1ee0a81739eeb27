"""Divergences, and where they are."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mcmcdiag.engine.arrays import Flags
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import NONE, Finding

_CELLS_SEARCHED = 256
_FALSE_PLACES = 0.01
"""How often a place may be named for divergences that lie at random."""
_MIN_DISTANCE = 0.3
"""Kolmogorov and Smirnov's, between the divergent draws and all draws. Any less is no place to
look, however sure it is."""
_ONE_CHAIN, _ENOUGH_TO_BLAME = 0.9, 10
"""Blame one chain if it has 90% of at least ten divergences. Four like chains would share them so
unevenly once in 8,000."""


def _find(evidence: Evidence) -> Iterator[Finding]:
    flags, standard = evidence.statistics.diverging, evidence.standard
    if flags is None or not flags.any():
        return
    by_chain = flags.sum((0, 2))
    count, limit = int(by_chain.sum()), standard.max_divergences
    n_draws = flags.size - len(flags) * int((standard.n_draws - evidence.finished).sum())
    facts: dict[str, Any] = {"count": count, "draws": n_draws, "limit": limit}
    chains = np.argsort(-by_chain, kind="stable")[: np.count_nonzero(by_chain)]
    if count >= _ENOUGH_TO_BLAME and len(by_chain) > 2 and by_chain.max() >= _ONE_CHAIN * count:
        chains, facts["in_one_chain"] = chains[:1], by_chain.max()
    if parts := evidence.statistics.parts:
        indices = np.argwhere(flags.any((1, 2)).reshape([len(labels) for labels in parts.values()]))
        facts["where"] = [
            " ".join(f"{dim} {parts[dim][i]}" for dim, i in zip(parts, index, strict=True))
            for index in indices
        ]
    cells, kept = NONE, evidence.of_kept_draws(flags)
    if count > limit and kept is not None and (place := _place(evidence, kept)):
        cell, facts["end"], facts["distance"] = place
        cells = np.array([cell])
    yield evidence.finding(
        "fail" if count > limit else "note", "divergences", cells, chains, **facts
    )


def _place(evidence: Evidence, diverging: Flags) -> tuple[int, str, float] | None:
    """The cell whose divergent draws differ most from its others, the end, and by how much."""
    # They cluster in time, so only separate bursts count (Dvoretzky, Kiefer and Wolfowitz).
    n_bursts = np.count_nonzero(np.diff(diverging.view(np.int8), prepend=np.int8(0)) > 0)
    cells, draws = evidence.sampled[0][:_CELLS_SEARCHED], evidence.sampled[1][:_CELLS_SEARCHED]
    if len(more := np.setdiff1d(evidence.suspects[0], cells)):
        cells, draws = np.concatenate([cells, more]), np.concatenate([draws, evidence.draws(more)])
    if not len(cells) or not n_bursts:
        return None
    draws = draws.reshape(len(cells), -1)
    # A chain that is stuck diverges again and again from one point, which counts once.
    points = draws[:, diverging.ravel()]
    points = np.sort(points[:, (np.diff(points, prepend=np.nan) != 0).any(0)])
    n, ordered = points.shape[1], np.sort(draws)
    below, up_to = (
        np.array([row.searchsorted(at, side) for row, at in zip(ordered, points, strict=True)])
        / draws.shape[1]
        for side in ("left", "right")
    )
    steps = np.arange(n + 1) / n
    distances = np.array([(steps[1:] - up_to).max(-1), (below - steps[:-1]).max(-1)])
    end, best = np.unravel_index(distances.argmax(), distances.shape)
    by_chance = math.sqrt(math.log(2 * len(cells) / _FALSE_PLACES) / (2 * min(n, n_bursts)))
    if distances[end, best] < max(_MIN_DISTANCE, by_chance):
        return None
    return int(cells[best]), ("low", "high")[end], distances[end, best]


CHECK = Check(_find)
