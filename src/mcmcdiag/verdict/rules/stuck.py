"""Chains that do not move."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Integers
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule
from mcmcdiag.verdict.measures import first_stuck, moves, n_stuck, r_hat
from mcmcdiag.verdict.stillness import stalled_chains


def stalled_chain(block: Block) -> Integers:
    """One more than the number of a chain that stands still for long, in a cell that moves."""
    stalled = stalled_chains(block.draws, block.standard)
    return np.asarray((stalled.argmax(-1) + 1) * (stalled.any(-1) & block[moves]))


def _find(fit: Fit) -> Iterator[Outcome]:
    measures = fit.measures
    if not (is_stuck := (measures[n_stuck] > 0) | (measures[stalled_chain] > 0)).any():
        return
    is_frozen = is_stuck & np.isnan(measures[r_hat])
    if len(cells := fit.worst_first(is_frozen)):
        statement = f"The chains are frozen at different values in {fit.named(cells)}."
        advice = "The sampler is not moving: check the step size and the model's gradients."
        if others_move := bool(measures[moves].any()):
            statement = (
                f"Each chain keeps a value of its own in {fit.named(cells)}, while other "
                "cells move."
            )
            advice = (
                "If that is a setting of each chain, leave it out with var_names. If it is a "
                "parameter, it is never updated: give it a step method, or sum it out."
            )
        cause = "fixed within each chain" if others_move else "chains frozen apart"
        yield Outcome(
            "fail",
            "frozen_chains",
            statement,
            advice,
            cells=cells,
            cause=cause,
            facts={"count": len(cells)},
        )
    if len(cells := fit.worst_first(is_stuck & ~is_frozen)):
        chains = np.unique(np.maximum(measures[first_stuck], measures[stalled_chain] - 1)[cells])
        count = max(len(chains), int(measures[n_stuck][cells].max()))
        who = fit.named_chains(chains)
        who = f"{count:,} chains, such as {who}," if count > len(chains) else f"C{who[1:]}"
        yield Outcome(
            "fail",
            "stuck_chain",
            f"{who} {'is' if count == 1 else 'are'} stuck, or nearly so, in {fit.named(cells)}.",
            "Check the starting point, and reparameterise if it recurs.",
            cells=cells,
            cause="stuck chain",
            chains=chains,
            facts={"count": len(cells), "n_chains": count},
        )


RULE = Rule(_find, (stalled_chain,))
