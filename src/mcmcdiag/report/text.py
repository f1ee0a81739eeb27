"""A report as text that fits one screen."""

import textwrap

from mcmcdiag.report import frames, wording
from mcmcdiag.report.tables import aligned
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.judgement import Judgement
from mcmcdiag.words import counted, ess_text, printable, rhat_text, shortened

_WIDTH, _N_ROWS, _N_OTHERS, _N_NOTES = 80, 4, 3, 2
_LABEL_HEAD = "variable (its worst cell)"
_MARKS = {"fail": "x ", "undetermined": "? ", "note": "- "}


def render(judgement: Judgement) -> str:
    """The verdict, the likeliest cause with its next step, the variables, and then the rest."""
    lead, others, notes = wording.Outline.of(judgement)
    headline = f"{judgement.verdict.upper()}: {wording.headline(judgement)}."
    paragraphs = [[headline, _wrapped(wording.scope(judgement))]]
    if lead:
        step = [_wrapped(f"Next: {lead.advice}", "  ")] * bool(lead.advice)
        paragraphs.append([_wrapped(lead.statement, _MARKS[lead.severity]), *step])
        paragraphs.append(_variables(judgement))
        notes = notes[: _N_NOTES if len(others) < _N_OTHERS else 0]
    rest = [*map(_line, others[:_N_OTHERS])]
    if hidden := others[_N_OTHERS:]:
        rest.append(_wrapped(f"Further findings: {', '.join(o.topic for o in hidden)}."))
    paragraphs.append([*rest, *map(_line, notes)])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def progress(judgement: Judgement) -> str:
    """One line on a run that is under way."""
    line = f"{counted(judgement.n_draws, 'draw')}: {judgement.verdict.upper()}"
    if problems := [finding for finding in judgement.findings if finding.severity != "note"]:
        line += f" ({problems[0].topic})"
    evidence = judgement.evidence
    for worst in frames.variable_rows(evidence, frames.worst_cells(evidence)[:1]):
        r_hat, ess = rhat_text(worst.r_hat, judgement.max_rhat), ess_text(worst.ess)
        line += f"; worst is {shortened(worst.variable)} (R-hat {r_hat}, ESS {ess})"
    if problems and (needed := problems[0].facts.get("draws_needed")):
        line += f"; about {counted(needed - judgement.n_draws, 'more draw')} needed"
    return printable(line)


def _variables(judgement: Judgement) -> list[str]:
    rows, footnote = wording.failing_variables(judgement, _N_ROWS)
    if not rows:
        return []
    heads = wording.value_columns(judgement)
    columns = zip(heads, *(row[1:] for row in rows), strict=True)
    room = _WIDTH - sum(max(map(len, column)) + 2 for column in columns)
    header = [_LABEL_HEAD if room >= len(_LABEL_HEAD) else "variable", *heads]
    rows = [[shortened(printable(label), max(room, 18)), *rest] for label, *rest in rows]
    return [aligned([header, *rows], last_left=True), *[_wrapped(footnote)] * bool(footnote)]


def _line(outcome: Outcome) -> str:
    return _wrapped(outcome.message, _MARKS[outcome.severity])


def _wrapped(message: str, mark: str = "") -> str:
    indents = {"initial_indent": mark, "subsequent_indent": " " * len(mark)}
    return textwrap.fill(printable(message), _WIDTH, break_on_hyphens=False, **indents)  # type: ignore[arg-type]
