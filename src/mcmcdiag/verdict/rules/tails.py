"""Tails so heavy that the mean's MCSE is unreliable."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.engine.blocks import estimate_cells
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.estimators import pareto
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import N_SUSPECTS, Fit, Rule

MAX_PARETO_K = 0.5
"""From here on there is no variance."""
_SUSPECT_WEIGHT = 1.8
"""Between the 1.44 of k = 0 and the 2.41 of k = 0.5, at k = 0.25."""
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


def _find(fit: Fit) -> Iterator[Outcome]:
    weights = fit.measures[tail_weight]
    # The tails of a failing run are not the posterior's.
    if not len(heavy := (weights > _SUSPECT_WEIGHT).nonzero()[0]) or fit.found():
        return
    suspects = heavy[np.argsort(-weights[heavy], kind="stable")][:N_SUSPECTS]
    shapes, _ = estimate_cells(fit.draws(suspects), pareto.heavier_tail, convention=PAPER)
    if count := int(np.count_nonzero(shapes > MAX_PARETO_K)):
        cells = suspects[np.argsort(-shapes)[:count]]
        at_least = "at least " * (len(heavy) > len(suspects))
        yield Outcome(
            "note",
            "heavy_tails",
            f"Heavy tails (Pareto k up to {np.nanmax(shapes):.2f}) make the mean's MCSE unreliable "
            f"in {at_least}{fit.named(cells)}.",
            "Use quantiles.",
            cells=cells,
            facts={"count": count, "pareto_k": np.nanmax(shapes)},
        )


RULE = Rule(_find, (tail_weight,))
