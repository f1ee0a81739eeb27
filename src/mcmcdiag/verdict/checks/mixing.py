"""Chains that disagree in a cell, or in the log density, or that are too short to have mixed."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Flags, Integers
from mcmcdiag.engine.series import sample_variance
from mcmcdiag.estimators import ess, rhat
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.chance import chance_of_rhat
from mcmcdiag.verdict.calibration.standard import MANY_CHAINS, RHAT_BACKSTOP, RHAT_LIMIT
from mcmcdiag.verdict.evidence import Check, Evidence
from mcmcdiag.verdict.findings import NONE, Finding
from mcmcdiag.verdict.measures import (
    drift_chance,
    ess_bulk,
    location_chance,
    r_hat,
    r_hat_location,
)

_CELLS_FOR_CHANCE = 256


def halves_differ(block: Block) -> Flags:
    """Whether a chain's halves differ more than the chains do."""
    n_chains = block.draws.n_chains
    halves = block.draws.scores.moments.means.reshape(block.draws.n_cells, n_chains, -1)
    between_chains = 2 * (n_chains - 1) * sample_variance(halves.mean(-1))
    return np.asarray(sample_variance(halves).sum(-1) > between_chains)


def _above_limit(evidence: Evidence) -> Flags:
    return evidence.moving & (evidence.measures[r_hat] > evidence.standard.rhat_limit)


def _find(evidence: Evidence) -> Iterator[Finding]:
    standard, values = evidence.standard, evidence.measures[r_hat]
    fails = evidence.moving & evidence.disagrees
    if standard.max_rhat is not None:
        fails |= _above_limit(evidence)
    elif standard.each_chain_mixes and (is_far := evidence.moving & (values > RHAT_BACKSTOP)).any():
        chance = 2 * chance_of_rhat(standard, standard.slowest_healthy, values)
        fails |= is_far & (chance < budgets.BACKSTOP * evidence.shares) & ~evidence.is_slow
    if not len(cells := evidence.worst_first(fails)):
        return
    has_many = standard.n_chains > MANY_CHAINS and standard.each_chain_mixes
    is_only_slow = standard.max_rhat is None and not evidence.disagrees[cells].any()
    if has_many and (is_only_slow or inspection.crawls(evidence.draws(cells[:1]))):
        yield evidence.finding(
            "fail", "short_chains", cells, count=len(cells), r_hat=values[cells[0]]
        )
    else:
        yield from _disagreements(evidence, fails)


def _disagreements(evidence: Evidence, fails: Flags) -> Iterator[Finding]:
    measures, level = evidence.measures, budgets.DISAGREEMENT * evidence.shares
    location, limit = measures[r_hat_location], evidence.standard.rhat_limit
    # A shifted chain raises the folded part too, though less, so that part must clearly lead.
    in_scale = measures[r_hat] - 1 > 2 * (location - 1)
    in_scale |= np.where(evidence.disagrees, measures[location_chance] >= level, location <= limit)
    drifts = (measures[drift_chance] < level) | (measures[halves_differ] & ~in_scale)
    kinds = {"location": ~drifts & ~in_scale, "scale": ~drifts & in_scale, "drift": drifts}
    found = {kind: evidence.worst_first(fails & flags) for kind, flags in kinds.items()}
    worst = {kind: measures[r_hat][cells[0]] for kind, cells in found.items() if len(cells)}
    for place, kind in enumerate(sorted(worst, key=lambda kind: -worst[kind])):
        cells, looks_closer = found[kind], place == 0 and worst[kind] > limit
        yield evidence.finding(
            "fail",
            f"rhat_{kind}",
            cells,
            _odd_chain(evidence, cells) if looks_closer else NONE,
            count=len(cells),
            r_hat=worst[kind],
            limit=limit,
            beyond_chance=evidence.disagrees[cells].any(),
            is_shared=(measures[drift_chance] < level)[cells].any(),
        )


def _odd_chain(evidence: Evidence, cells: Integers) -> Integers:
    """The one chain without which the worst cell's R-hat is within the limit."""
    if not evidence.standard.each_chain_mixes:
        return NONE
    cell, limit = evidence.draws(cells[:1])[0], evidence.standard.rhat_limit
    return inspection.odd_chain(cell, lambda rest: inspection.estimated(rest, rhat.rank) <= limit)


def _of_the_log_density(evidence: Evidence) -> Iterator[Finding]:
    if (density := evidence.log_density) is None:
        return
    share = budgets.LOG_DENSITY_SHARE / len(density.reason)
    if (fails := density.disagree(evidence.standard, budgets.DISAGREEMENT * share)).any():
        yield evidence.finding("fail", "log_density", r_hat=np.fmax.reduce(density[r_hat][fails]))
    elif (lowest := np.fmin.reduce(density[ess_bulk])) < evidence.standard.ess_target:
        yield evidence.finding("note", "log_density", ess=lowest)


def _by_chance(evidence: Evidence) -> Iterator[Finding]:
    """How many cells should be above the limit, from how fast they and a sample's folds mix."""
    standard = evidence.standard
    if not standard.each_chain_mixes or not len(
        high := evidence.worst_first(_above_limit(evidence))
    ):
        return
    draws, times = evidence.sampled[1], standard.size / evidence.measures[ess_bulk][evidence.moving]
    by_location = chance_of_rhat(standard, times, RHAT_LIMIT)
    folded = inspection.estimated(draws[:: len(draws) // _CELLS_FOR_CHANCE + 1], ess.folded)
    by_fold = chance_of_rhat(standard, standard.size / folded, RHAT_LIMIT)
    expected = np.nansum(1 - (1 - by_location) * (1 - np.nansum(by_fold) / max(len(by_fold), 1)))
    yield evidence.finding(
        "note", "rhat_by_chance", high, count=len(high), expected=expected, limit=RHAT_LIMIT
    )


CHECK = Check(_find, (halves_differ,), each_family=True)
OF_THE_LOG_DENSITY = Check(_of_the_log_density)
REMARK = Check(_by_chance, each_family=True)
