"""A run that lacks nothing but length, and how long it must be."""

import math
from dataclasses import replace

import numpy as np

from mcmcdiag.engine.arrays import Flags, Floats, Integers
from mcmcdiag.estimators import ess
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.calibration.standard import HEALTHY_MARGIN, MANY_CHAINS, RHAT_BACKSTOP
from mcmcdiag.verdict.causes.cause import Case, Cause
from mcmcdiag.verdict.evidence import N_SUSPECTS, Evidence
from mcmcdiag.verdict.measures import r_hat
from mcmcdiag.words import rounded_up

MIN_ESS_PER_CHAIN = 5
"""Chains that never mix still get an ESS of 1 or 2 each, so one near that says nothing."""
_COST_OF_ONE_CHAIN = 4
"""One chain is to blame if leaving it out multiplies the ESS by this. Among like chains it only
takes its own draws away."""
_ALIKE = 3
"""Cells within this factor of the lowest ESS may be just as slow, and differ only by chance."""


def find(case: Case) -> Cause | None:
    """Low ESS is the one problem, and no single chain is behind it."""
    problems = [finding for finding in case.findings if finding.severity != "note"]
    if not (slow := [finding for finding in problems if finding.topic == "low_ess"]):
        return None
    if {finding.topic for finding in problems} - {"low_ess", "too_few_chains"}:
        return None
    evidence, found = case.evidence, slow[0]
    standard, lowest = evidence.standard, min(finding.facts["ess"] for finding in slow)
    if len(chains := _chain_that_stalls(evidence, found.cells[0], found.facts["ess"])):
        facts = found.facts | {"slow_chain": evidence.chain_labels[chains[0]]}
        return Cause(replace(found, chains=[facts["slow_chain"]], facts=facts), None)
    if not standard.each_chain_mixes:
        count = standard.n_chains * math.ceil(HEALTHY_MARGIN * standard.ess_target / lowest)
        finding = replace(found, facts=found.facts | {"chains_needed": count})
        return Cause(finding, "more_draws", settings={"chains": count})
    is_unmixed = evidence.measures[r_hat][found.cells[0]] > RHAT_BACKSTOP
    needed = [draws_needed(one) for one in (evidence, case.derived) if one and one.is_slow.any()]
    if not all(needed) or (standard.n_chains > MANY_CHAINS and is_unmixed):
        return None
    finding = replace(found, facts=found.facts | {"draws_needed": max(needed)})
    return Cause(finding, "more_draws", [], {"draws": int(max(needed) * evidence.run.sampler.thin)})


def draws_needed(evidence: Evidence) -> int:
    """The draws a chain at which the slowest cell would be healthy. Zero if it has not mixed.

    The lowest of many like estimates is too low by chance, mostly through the variance between
    chains. So it is raised toward their median, as far as the chains' own ESS bear that out.
    """
    standard, reported = evidence.standard, evidence.measures.ess
    cells = evidence.moving.nonzero()[0]
    if not (lowest := reported[cells].min(initial=np.inf)) >= MIN_ESS_PER_CHAIN * standard.n_chains:
        return 0
    cells = cells[reported[cells] < _ALIKE * lowest]
    if len(cells) > 1 and standard.min_ess is None:
        slowest = cells[np.argsort(reported[cells])[:N_SUSPECTS]]
        within = inspection.ess_within_chains(evidence.draws(slowest)).sum(-1)
        lowest = max(lowest, np.fmin(np.fmin.reduce(within), np.median(reported[cells])))
    return rounded_up(standard.n_draws * max(HEALTHY_MARGIN * standard.ess_target / lowest, 1.5))


def _chain_that_stalls(evidence: Evidence, cell: int, lowest: float) -> Integers:
    def passes(rest: Floats) -> Flags:
        without = np.fmin(*(inspection.estimated(rest, kind) for kind in (ess.bulk, ess.tail)))
        return np.asarray(without > max(_COST_OF_ONE_CHAIN * lowest, evidence.standard.ess_target))

    return inspection.odd_chain(evidence.draws(np.array([cell]))[0], passes)
