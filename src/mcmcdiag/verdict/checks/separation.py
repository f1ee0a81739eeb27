"""Modes that no short chain leaves. Superchains can agree on them, if their chains split alike."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import Finding

_APART = 6
"""Between the two groups' means, in the sd within a group. No one-humped law can be cut so."""
_STEPS_TO_CROSS = 1000
"""If no chain crosses in this many steps in all, then a usual warm-up did not mix the modes."""
_FEWEST_IN_A_MODE, _LEAST_SHARE = 4, 1 / 20
"""Fewer chains could merely be far out in a tail."""


def _find(evidence: Evidence) -> Iterator[Finding]:
    standard, n_chains = evidence.standard, evidence.standard.n_chains
    least = max(_FEWEST_IN_A_MODE, int(n_chains * _LEAST_SHARE))
    is_enough = n_chains >= 2 * least and standard.size - n_chains >= _STEPS_TO_CROSS
    if standard.each_chain_mixes or not is_enough:
        return
    cells, draws = evidence.sampled
    lowest, highest = draws.min(-1), draws.max(-1)
    order = lowest.argsort(-1, kind="stable")
    lowest, highest = (np.take_along_axis(ends, order, -1) for ends in (lowest, highest))
    gaps = lowest[:, 1:] > np.maximum.accumulate(highest, axis=-1)[:, :-1]
    widths = (gaps * np.diff(lowest))[:, least - 1 : n_chains - least]
    for row in (widths.any(-1) & evidence.moving[cells]).nonzero()[0]:
        sides = np.split(order[row], [least + widths[row].argmax()])
        below, above = (draws[row, side] / abs(draws[row]).max() for side in sides)
        if above.mean() - below.mean() > _APART * max(below.std(), above.std()):
            fewer = np.sort(min(sides, key=len))
            yield evidence.finding("fail", "never_crossed", cells[[row]], fewer)
            return


CHECK = Check(_find)
