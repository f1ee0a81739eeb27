"""Too few effective draws, and whether more draws are all that it takes."""

import math
from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats
from mcmcdiag.estimators import ess
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule
from mcmcdiag.verdict.measures import ess_bulk, low_ess, moves, r_hat
from mcmcdiag.verdict.rules.mixing import BACKSTOP, TOO_SHORT_ADVICE
from mcmcdiag.verdict.standard import MANY_CHAINS
from mcmcdiag.words import counted, rounded_up

MIN_ESS_PER_CHAIN = 5
"""Chains that never mix still get an ESS of 1 to 2 each, so one near that says nothing."""
_COST_OF_ONE_CHAIN = 4
"""Leaving out one of four slow, stationary chains raised the ESS this much in none of 600 runs."""


def _find(fit: Fit) -> Iterator[Outcome]:
    measures, target = fit.measures, fit.standard.ess_target
    lowest = measures.ess
    is_under = measures[moves] & (lowest < target)
    if not is_under.any():
        return
    fails = measures[low_ess]
    cells = (fails if fails.any() else is_under).nonzero()[0]
    cells = cells[np.argsort(lowest[cells], kind="stable")]
    worst, value = int(cells[0]), lowest[cells[0]]
    kind = "bulk" if value == measures[ess_bulk][worst] else "tail"
    statement = (
        f"ESS is below {target:,.12g} in {counted(len(cells), 'cell')}, down to a {kind} ESS of "
        f"{int(value):,} for {fit.label(worst)}"
    )
    facts = {"count": len(cells), "ess": value, "target": target}
    if not fails.any():
        if not fit.found():
            statement += ", which is within chance for a healthy run."
            yield Outcome("note", "ess_by_chance", statement, cells=cells, facts=facts)
        return
    advice, chains = "", np.empty(0, np.int64)
    if not fit.found():
        if (odd := _chain_that_stalls(fit, worst, value)) is not None:
            chains = np.array([odd])
            advice = (
                f"The cause is {fit.named_chains(chains)}: see where its trace lingers, and "
                "reparameterise there."
            )
        elif fit.standard.superchains is not None:
            facts["chains_needed"] = needed = fit.standard.n_chains * math.ceil(target / value)
            advice = f"About {needed:,} chains of this length should reach the target."
        elif fit.standard.n_chains > MANY_CHAINS and measures[r_hat][worst] > BACKSTOP:
            advice = f"The chains are too short to mix. {TOO_SHORT_ADVICE}"
        elif value >= MIN_ESS_PER_CHAIN * fit.standard.n_chains:
            facts["draws_needed"] = needed = rounded_up(fit.standard.n_draws * target / value)
            advice = (
                f"About {needed:,} draws a chain{_as_setting(fit, needed)} should reach the target."
            )
        else:
            advice = (
                "The chains are too short to tell how well they mix: run ten times as long, "
                "or reparameterise."
            )
    yield Outcome(
        "fail",
        "low_ess",
        f"{statement}.",
        advice,
        cells=cells,
        cause="low ESS",
        chains=chains,
        facts=facts,
    )


def _as_setting(fit: Fit, needed: int) -> str:
    name = fit.setting("draws")
    return f" ({name}={int(needed * fit.run.sampler.thin)})" if name else ""


def _chain_that_stalls(fit: Fit, cell: int, lowest: float) -> int | None:
    def passes(rest: Floats) -> Flags:
        without = np.fmin(*(inspection.estimated(rest, kind) for kind in (ess.bulk, ess.tail)))
        return np.asarray(without > max(_COST_OF_ONE_CHAIN * lowest, fit.standard.ess_target))

    return inspection.odd_chain(fit.draws(np.array([cell]))[0], passes)


RULE = Rule(_find)
