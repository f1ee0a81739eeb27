"""Chains that do not move."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Integers
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.calibration.stillness import stalled_chains
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import Finding
from mcmcdiag.verdict.measures import first_stuck, moves, n_stuck, r_hat


def stalled_chain(block: Block) -> Integers:
    """One more than the number of a chain that stands still for long, in a cell that moves."""
    stalled = stalled_chains(block.draws)
    return np.asarray((stalled.argmax(-1) + 1) * (stalled.any(-1) & block[moves]))


def _find(evidence: Evidence) -> Iterator[Finding]:
    measures = evidence.measures
    is_stuck = (measures[n_stuck] > 0) | (measures[stalled_chain] > 0)
    is_frozen = is_stuck & np.isnan(measures[r_hat])
    if len(cells := evidence.worst_first(is_frozen)):
        facts = {"moving": count} if (count := np.count_nonzero(evidence.moving)) else {}
        yield evidence.finding("fail", "frozen_chains", cells, count=len(cells), **facts)
    if len(cells := evidence.worst_first(is_stuck & ~is_frozen)):
        chains = np.unique(np.maximum(measures[first_stuck], measures[stalled_chain] - 1)[cells])
        n_chains = max(len(chains), int(measures[n_stuck][cells].max()))
        yield evidence.finding(
            "fail", "stuck_chain", cells, chains, count=len(cells), n_chains=n_chains
        )


CHECK = Check(_find, (stalled_chain,), each_family=True)
