"""Chains that disagree in a cell, or in the log density, or that are too short to have mixed."""

from collections.abc import Iterator

import numpy as np

from mcmcdiag.engine.arrays import Flags, Integers
from mcmcdiag.engine.series import sample_variance
from mcmcdiag.estimators import ess, rhat
from mcmcdiag.verdict import inspection
from mcmcdiag.verdict.block import Block
from mcmcdiag.verdict.chance import chance_of_rhat, rhat_by_chance
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.fit import Fit, Rule
from mcmcdiag.verdict.measures import (
    apart_in_location,
    drifts,
    ess_bulk,
    low_ess,
    moves,
    r_hat,
    r_hat_location,
)
from mcmcdiag.verdict.standard import MANY_CHAINS, RHAT_LIMIT
from mcmcdiag.words import counted, ess_text, rhat_text

BACKSTOP = 1.1
"""Gelman and Rubin's old limit. Above it chains have not mixed, however well tau explains it."""
_BACKSTOP_ALARMS = 0.01
_CELLS_FOR_CHANCE = 256
_CRAWLING_ESS = 8
"""Of one chain alone. At the median, a random walk's is 2, and that of a chain of 15 tau is 19."""

TOO_SHORT_ADVICE = (
    "Sample for longer; or start groups of chains from shared points, and pass the groups as "
    "superchain_ids."
)
_KINDS = {
    "location": ("disagree in location", "chains differ in location"),
    "scale": ("disagree in scale", "chains differ in scale"),
    "drift": ("drift between their halves", "chains drift"),
}


def halves_differ(block: Block) -> Flags:
    """Whether a chain's halves differ more than the chains do."""
    n_chains = block.draws.n_chains
    halves = block.draws.scores.moments.means.reshape(block.draws.n_cells, n_chains, -1)
    between_chains = 2 * (n_chains - 1) * sample_variance(halves.mean(-1))
    return np.asarray(sample_variance(halves).sum(-1) > between_chains)


def _find(fit: Fit) -> Iterator[Outcome]:
    measures, standard = fit.measures, fit.standard
    is_high = measures[moves] & (measures[r_hat] > standard.rhat_limit)
    fails = measures[moves] & fit.disagrees
    if standard.max_rhat is not None:
        fails |= is_high
    elif standard.superchains is None and is_high.any():
        level = standard.level(_BACKSTOP_ALARMS, n_tests=2)
        backstop = max(BACKSTOP, rhat_by_chance(standard, standard.slowest_healthy, level))
        fails |= is_high & (measures[r_hat] > backstop) & ~measures[low_ess]
    is_failing = fit.found() or measures[low_ess].any()
    if fails.any():
        cells = fit.worst_first(fails)
        has_many = standard.n_chains > MANY_CHAINS and standard.superchains is None
        is_only_slow = standard.max_rhat is None and not fit.disagrees[cells].any()
        if has_many and not fit.found() and (is_only_slow or _crawls(fit, cells)):
            yield _too_short(fit, cells)
        else:
            yield from _disagreements(fit, fails)
    elif standard.superchains is None and is_high.any() and not is_failing:
        yield _by_chance(fit, fit.worst_first(is_high))
    yield from _log_density(fit)


def _crawls(fit: Fit, cells: Integers) -> bool:
    """Whether the typical chain has hardly crossed even its own range in the worst cell."""
    return bool(np.median(inspection.ess_within_chains(fit.draws(cells[:1]))) < _CRAWLING_ESS)


def _too_short(fit: Fit, cells: Integers) -> Outcome:
    value = fit.measures[r_hat][cells[0]]
    return Outcome(
        "fail",
        "short_chains",
        f"The chains are too short to mix in {counted(len(cells), 'cell')}: R-hat reaches "
        f"{rhat_text(value, RHAT_LIMIT)} for {fit.label(cells[0])}.",
        TOO_SHORT_ADVICE,
        cells=cells,
        cause="chains too short",
        facts={"count": len(cells), "r_hat": value},
    )


def _disagreements(fit: Fit, fails: Flags) -> Iterator[Outcome]:
    measures, location = fit.measures, fit.measures[r_hat_location]
    # A shifted chain raises the folded part too, though less, so that part must clearly lead.
    fold_leads = measures[r_hat] - 1 > 2 * (location - 1)
    location_passes = np.where(
        fit.disagrees, ~measures[apart_in_location], location <= fit.standard.rhat_limit
    )
    is_drift = measures[drifts] | (measures[halves_differ] & ~fold_leads & ~location_passes)
    is_scale = ~is_drift & (fold_leads | location_passes)
    kinds = {"location": ~is_drift & ~is_scale, "scale": is_scale, "drift": is_drift}
    found = {
        kind: cells for kind, flags in kinds.items() if len(cells := fit.worst_first(fails & flags))
    }
    for place, kind in enumerate(sorted(found, key=lambda kind: -measures[r_hat][found[kind][0]])):
        yield _disagreement(fit, kind, found[kind], leads=place == 0)


def _disagreement(fit: Fit, kind: str, cells: Integers, *, leads: bool) -> Outcome:
    standard, (verb, cause) = fit.standard, _KINDS[kind]
    worst, limit, count = int(cells[0]), standard.rhat_limit, counted(len(cells), "cell")
    value, is_real = fit.measures[r_hat][worst], bool(fit.disagrees[cells].any())
    reaches = f"{standard.rhat_name} reaches {rhat_text(value, limit)} for {fit.label(worst)}"
    chains = np.empty(0, np.int64)
    if not is_real and standard.max_rhat is not None and value <= BACKSTOP:
        statement = f"In {count}, {reaches}, above your limit of {limit:g}."
        advice = "The chains differ no more than their slow mixing explains, so sample for longer."
        cause = "R-hat above the limit"
    else:
        who = "chains" if standard.superchains is None else "superchains"
        statement = f"The {who} {verb} in {count}"
        statement += (
            f": {reaches} (limit {limit:g})."
            if value > limit
            else f" ({fit.label(worst)}), by more than R-hat shows."
        )
        looks_closer = leads and standard.superchains is None
        if looks_closer and value > limit and (odd := _odd_chain(fit, cells)) is not None:
            chains = np.array([odd], np.int64)
            statement += f" The odd one is {fit.named_chains(chains)}."
        if looks_closer and _crawls(fit, cells):
            advice = "Each chain moves very slowly: run ten times as long, or reparameterise."
        elif kind == "drift" or standard.superchains is not None:
            advice = "They have not settled: warm up for longer."
        else:
            advice = "Run again with a longer warm-up; if that does not help, reparameterise."
    facts = {"count": len(cells), "r_hat": value, "limit": limit}
    return Outcome("fail", f"rhat_{kind}", statement, advice, cells, cause, chains, facts)


def _odd_chain(fit: Fit, cells: Integers) -> int | None:
    """The one chain without which the worst cell's R-hat is within the limit."""
    cell, limit = fit.draws(cells[:1])[0], fit.standard.rhat_limit
    return inspection.odd_chain(cell, lambda rest: inspection.estimated(rest, rhat.rank) <= limit)


def _by_chance(fit: Fit, cells: Integers) -> Outcome:
    expected = _expected_above_limit(fit)
    return Outcome(
        "note",
        "rhat_by_chance",
        f"R-hat is above {RHAT_LIMIT} in {counted(len(cells), 'cell')}, where chance predicts "
        + (f"about {expected:,.0f}." if expected >= 2 else f"{expected:.1g}."),
        cells=cells,
        facts={"count": len(cells), "expected": expected, "limit": RHAT_LIMIT},
    )


def _expected_above_limit(fit: Fit) -> float:
    """From how fast each cell mixes, and how fast the folds of a sample do."""
    standard, (cells, draws) = fit.standard, fit.sampled
    size, step = standard.n_chains * standard.n_draws, len(cells) // _CELLS_FOR_CHANCE + 1
    times = size / fit.measures[ess_bulk][fit.measures[moves]]
    by_location = chance_of_rhat(standard, times, RHAT_LIMIT)
    fold_times = size / inspection.estimated(draws[::step], ess.folded)
    by_fold = chance_of_rhat(standard, fold_times, RHAT_LIMIT)
    return float(np.nansum(1 - (1 - by_location) * (1 - np.nansum(by_fold) / max(len(by_fold), 1))))


def _log_density(fit: Fit) -> Iterator[Outcome]:
    if (density := fit.log_density) is None:
        return
    fails = density.disagrees_under(fit.standard)
    if fails.any():
        value = np.fmax.reduce(density[r_hat][fails])
        shown = rhat_text(value, RHAT_LIMIT)
        statement = f"The chains disagree in the log density, where R-hat is {shown}."
        advice = "They are not in the same region yet: run again with a longer warm-up."
        yield Outcome(
            "fail",
            "log_density",
            statement,
            advice,
            facts={"r_hat": value},
            is_symptom=len(fit.troubled) > 0,
        )
    elif density[low_ess].any():
        lowest = np.fmin.reduce(density.ess)
        statement = f"The log density mixes slowly: its ESS is {ess_text(lowest)}."
        yield Outcome("note", "log_density", statement, facts={"ess": lowest})


RULE = Rule(_find, (halves_differ,))
