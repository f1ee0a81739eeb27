"""Draws that were laid out wrongly: with their axes swapped, or out of order."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import Finding

_LEAST_SIDE, _CELLS_PROBED = 12, 4
_NEIGHBOURS_ALIKE = 0.5
"""The correlation that three in four pairs of neighbouring chains must exceed. Successive steps of
an ensemble have over 0.9. Independent chains have 0, and reach it with under one chance in three
each, however slow they are."""


def _refuse_swapped_axes(evidence: Evidence) -> None:
    """emcee gives (step, walker, ...), which is easily passed as (chain, draw, ...)."""
    draws = evidence.sampled[1][:_CELLS_PROBED]
    if min(draws.shape[1:]) < _LEAST_SIDE or not len(draws):
        return
    own = draws - draws.mean(1, keepdims=True)
    own -= own.mean(2, keepdims=True)
    sizes = np.square(own).sum(-1)
    products, total = (own[:, 1:] * own[:, :-1]).sum(-1), sizes.sum(-1)
    by_pair = np.sort(products / np.sqrt(sizes[:, 1:] * sizes[:, :-1]))
    # Chains that never leave zero are alike too, but make none of the total.
    across = np.minimum(by_pair[:, by_pair.shape[1] // 4], products.sum(-1) / total)
    along = (own[..., 1:] * own[..., :-1]).sum((1, 2)) / total
    if (across > np.maximum(along, _NEIGHBOURS_ALIKE)).all():
        chain, draw = evidence.run.sample_dims
        raise ValueError(
            f"Neighbours along {chain!r} are more alike than those along {draw!r}, so the two axes "
            "look swapped. emcee's get_chain() is (step, walker, parameter): pass the sampler "
            "itself, or swap the first two axes."
        )


def _find(evidence: Evidence) -> Iterator[Finding]:
    _refuse_swapped_axes(evidence)
    if disorder := evidence.run.disorder:
        yield evidence.finding("fail", "draw_order", labels=disorder)


CHECK = Check(_find)
