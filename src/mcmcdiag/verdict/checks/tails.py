"""Tails so heavy that the mean's MCSE is unreliable."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.engine.blocks import estimate_cells
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.estimators import pareto
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.evidence import N_SUSPECTS, Check, Evidence
from mcmcdiag.verdict.findings import Finding

MAX_PARETO_K = 0.5
"""A tail with a larger Pareto k has no variance."""
_SUSPECT_WEIGHT = 1.8
"""Pareto k is costly, so it is fitted only where `tail_weight` is above this: its value at a k of
0.25. It is 1.44 at 0, and 2.41 at 0.5."""
_MIN_TAIL = 20
"""In a shorter tail, k has a standard error above 0.3, and light tails would get the note."""


def tail_weight(block: Block) -> Floats:
    """The mean over the median excess in the heavier 5% tail."""
    ordered, length = block.draws.ranking.ordered, block.draws.size // 20
    if length < _MIN_TAIL:
        return np.zeros(block.draws.n_cells)
    weights = [
        (tail[:, :length].mean(-1) - tail[:, length]) / (tail[:, length // 2] - tail[:, length])
        for tail in (ordered, ordered[:, ::-1])
    ]
    return np.asarray(np.fmax(*(np.where(np.isfinite(weight), weight, 0) for weight in weights)))


def _find(evidence: Evidence) -> Iterator[Finding]:
    weights = evidence.measures[tail_weight]
    if not len(heavy := (evidence.finite & (weights > _SUSPECT_WEIGHT)).nonzero()[0]):
        return
    suspects = heavy[np.argsort(-weights[heavy], kind="stable")][:N_SUSPECTS]
    shapes, _ = estimate_cells(evidence.draws(suspects), pareto.heavier_tail, convention=PAPER)
    if count := int(np.count_nonzero(shapes > MAX_PARETO_K)):
        cells = suspects[np.argsort(-shapes)[:count]]
        yield evidence.finding(
            "note", "heavy_tails", cells, count=count, pareto_k=np.nanmax(shapes)
        )


REMARK = Check(_find, (tail_weight,), each_family=True)
