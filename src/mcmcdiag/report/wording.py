"""The parts of a report that its text and HTML share."""

from typing import NamedTuple

import numpy as np

from mcmcdiag.engine.arrays import Integers
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.report import frames
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.judgement import Judgement
from mcmcdiag.verdict.measures import fell_back
from mcmcdiag.words import counted, ess_text, rhat_text, shortened

_HEADLINES = {
    "pass": "no problem was found",
    "fail": "do not rely on these draws yet",
    "undetermined": "not everything could be judged",
}
_CAVEAT = "Diagnostics can reveal trouble, but never prove convergence."
_BY_CHANCE = ("rhat_by_chance", "ess_by_chance")
_WHY_ROUGH = {
    Reason.unvisited_region: "half of a chain never reached one of its 5% tails",
    Reason.stuck_chain: "half of a chain stayed at one value",
    Reason.antithetic: "its draws alternate, or are very few",
    Reason.ties: "its draws have too many ties",
}


def headline(judgement: Judgement) -> str:
    """What the verdict means."""
    if judgement.is_merely_short:
        return "the run is too short, but shows no other problem"
    return _HEADLINES[judgement.verdict]


def scope(judgement: Judgement) -> str:
    """What was checked and, after a pass, how near it came to the limits."""
    words = (
        f"{counted(judgement.n_cells, 'cell')}, {counted(judgement.n_chains, 'chain')} of "
        f"{counted(judgement.n_draws, 'draw')}."
    )
    if not judgement.ok:
        return words
    if not np.isnan(judgement.worst_rhat):  # as when only an odd chain's middle draw differs
        name = "R-hat" if judgement.evidence.standard.superchains is None else "Nested R-hat"
        words += f" {name} is at most {rhat_text(judgement.worst_rhat, judgement.max_rhat)}."
    words += f" ESS is at least {ess_text(judgement.lowest_ess)} (target {judgement.min_ess:.12g})."
    words += " No draw diverged." * (judgement.evidence.n_divergences == 0)
    if judgement.evidence.standard.superchains is not None:
        words += " This assumes that each superchain's chains started from one point."
    by_chance = (o.statement for o in judgement.evidence.outcomes if o.topic in _BY_CHANCE)
    return " ".join([words, *by_chance, _CAVEAT])


class Outline(NamedTuple):
    """The outcomes that are printed."""

    lead: Outcome | None
    others: list[Outcome]
    notes: list[Outcome]

    @classmethod
    def of(cls, judgement: Judgement) -> Outline:
        """A note that asks for nothing is left out."""
        outcomes = judgement.evidence.outcomes
        problems = [outcome for outcome in outcomes if outcome.severity != "note"]
        notes = [outcome for outcome in outcomes[len(problems) :] if outcome.advice]
        return cls(problems[0] if problems else None, problems[1:], notes)


def failing_variables(judgement: Judgement, count: int) -> tuple[list[list[str]], str]:
    """The first variables that need attention as rows of text, and the words that go under them."""
    evidence, worst = judgement.evidence, frames.worst_cells(judgement.evidence)
    failing = [row for row in frames.variable_rows(evidence, worst) if row.n_failing]
    worst, rows = worst[: min(count, len(failing))], []
    for cell, row in zip(worst, failing, strict=False):
        mark = "*" * bool(evidence.measures[fell_back][cell])
        rows.append([
            row.worst_cell,
            f"{row.n_failing:,} of {row.n_cells:,}",
            rhat_text(row.r_hat, judgement.max_rhat),
            ess_text(row.ess) + mark,
            row.cause,
        ])  # fmt: skip
    n_more = len(failing) - count
    more = f"{counted(n_more, 'more variable')} in report.variables. " if n_more > 0 else ""
    return rows, (more + "* " * bool(rough := why_rough(judgement, worst)) + rough).strip()


def value_columns(judgement: Judgement) -> list[str]:
    """The heads of the columns beside a variable's name."""
    return ["failing", judgement.evidence.standard.rhat_name, "ESS", "cause"]


def why_rough(judgement: Judgement, cells: Integers) -> str:
    """Why the report has a number for the first of these cells where the summary has NaN."""
    reasons = judgement.evidence.measures[fell_back][cells]
    if not reasons.any():
        return ""
    (label,) = judgement.evidence.cells.labels(cells[reasons > 0][:1])
    why = _WHY_ROUGH[Reason(reasons[reasons > 0][0])]
    kind = "tail " if reasons[reasons > 0][0] == Reason.unvisited_region else ""
    return (
        f"The {kind}ESS of {shortened(label, 24)} is only a rough guess (table() gives NaN), "
        f"as {why}."
    )
