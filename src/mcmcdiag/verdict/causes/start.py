"""Faults of how the chains began: with one seed, far away, or with too little warm-up."""

from dataclasses import replace

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.causes.cause import Case, Cause, Trace
from mcmcdiag.verdict.causes.settings import OFTEN
from mcmcdiag.verdict.checks import excursions
from mcmcdiag.verdict.evidence import N_SUSPECTS
from mcmcdiag.verdict.measures import Measures
from mcmcdiag.words import rounded_up

_OVERWHELMING = 2
"""If a start doubles the sd, most of the variance is its own, whatever else is wrong."""
_MOST_DROPPED = 0.6
"""Of a chain. A start is at most half, and rounding it up adds at most a tenth."""
_LEAST_WARMUP, USUAL_WARMUP = 150, 1000
"""Stan's adaptation needs 150 iterations for its three stages, and takes 1,000 by default."""


def shared_seed(case: Case) -> Cause | None:
    """Chains that are copies of each other."""
    found = case.found.get("identical_chains")
    return Cause(found, "new_seeds") if found else None


def burn_in(case: Case) -> Cause | None:
    """A far start, if dropping it makes the chains agree, or if it swamps all else."""
    if "burn_in" not in case.problems:
        return None
    evidence, found = case.evidence, case.found["burn_in"]
    first = evidence.draws(found.cells[:N_SUSPECTS])
    density = [] if evidence.log_density is None or case.log_density is None else [case.log_density]
    cure = _cure(case, np.array([*first, *evidence.suspects[1], *density]), found.facts["draws"])
    count = cure or rounded_up(found.facts["draws"])
    inflations = np.nan_to_num(first.std((1, 2)) / first[..., count:].std((1, 2)), nan=1, posinf=1)
    # A chain that begins in a funnel's neck starts far away too, but then divergences go on.
    diverging = evidence.of_kept_draws(evidence.statistics.diverging)
    diverges_later = diverging is not None and diverging[:, count:].any()
    if (not cure or diverges_later) and inflations.max(initial=1) < _OVERWHELMING:
        return None
    cells = np.concatenate([found.cells[np.argsort(-inflations)], found.cells[N_SUSPECTS:]])
    facts: dict[str, float] = {"draws": count, "count": len(cells), "is_enough": bool(cure)}
    if inflations.max(initial=1) > excursions.MATERIAL_SD:
        facts["sd_ratio"] = inflations.max()
    shown = case.traces(*cells[:1]) or [Trace("log density", one) for one in density]
    finding = case.finding("burn_in", cells, **facts)
    return Cause(finding, "drop_burn_in", settings={"burn_in": count}, shown=shown)


def _cure(case: Case, draws: Floats, least: int) -> int | None:
    """The fewest draws without which these cells start well and agree."""
    whole, count = case.evidence.standard, rounded_up(least)
    share = 1 / len(draws)  # as if they were the only cells, which leaves the whole run a margin
    while count <= _MOST_DROPPED * whole.n_draws:
        standard = replace(whole, n_draws=whole.n_draws - count)
        rest = Measures.of(draws[..., count:], standard, excursions.START_COLUMNS)
        is_far = rest[excursions.burn_in] * (
            rest[excursions.start_chance] < budgets.FAR_START * share
        )
        if not (is_far.any() or rest.disagree(standard, budgets.DISAGREEMENT * share).any()):
            return count
        count = rounded_up(1.5 * count + 1)
    return None


def unadapted(case: Case) -> Cause | None:
    """HMC that had no time to adapt keeps its poor steps, however many draws are dropped."""
    warmup, diverging = case.evidence.run.sampler.warmup, case.evidence.statistics.diverging
    is_short = diverging is not None and warmup is not None and warmup < _LEAST_WARMUP
    if not (is_short and case.problems - {"burn_in"}):
        return None
    finding = case.finding("short_warmup", warmup=warmup)
    return Cause(finding, "more_warmup", settings={"warmup": USUAL_WARMUP})


def unsettled(case: Case) -> Cause | None:
    """Chains that still drift together, or remember a shared start."""
    evidence, warmup = case.evidence, case.evidence.run.sampler.warmup
    found = case.found.get("rhat_drift")
    if not evidence.standard.each_chain_mixes and "never_crossed" not in case.problems:
        found = found or case.found.get("rhat_location") or case.found.get("rhat_scale")
    elif not (found and found.facts["is_shared"]):
        return None
    elif "divergences" in case.problems or case.share_too_deep >= OFTEN or case.crawls:
        return None  # chains that crawl seem to drift
    # The run itself was too short to settle, so the warm-up must outlast it.
    needed = 2 * ((warmup or 0) + evidence.standard.n_draws * evidence.run.sampler.thin)
    settings: dict[str, float] = {"warmup": max(rounded_up(needed), USUAL_WARMUP)}
    return Cause(found, "more_warmup", settings=settings) if found else None
