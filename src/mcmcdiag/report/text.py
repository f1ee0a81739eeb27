"""A report as text that fits one screen."""

import textwrap
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcmcdiag.report.exhibit import Columns
from mcmcdiag.report.outline import Outline
from mcmcdiag.report.tables import aligned
from mcmcdiag.words import counted, ess_text, printable, rhat_text, shortened

_WIDTH, _N_ROWS, _N_OTHERS = 80, 4, 4
_LABEL_HEAD = "variable (its worst cell)"
_MARKS = {"fail": "x ", "undetermined": "? ", "note": "- "}


class Layout(NamedTuple):
    """What every view of a report shows, apart from its tables."""

    verdict: str
    outline: Outline | str
    code: str | None
    rhat_name: str
    max_rhat: float

    def numbers(self, r_hat: float, ess_bulk: float, ess_tail: float) -> list[str]:
        """A row's R-hat and its lower ESS."""
        return [rhat_text(r_hat, self.max_rhat), ess_text(np.fmin(ess_bulk, ess_tail))]


def render(layout: Layout, variables: Callable[[], Columns]) -> str:
    """The verdict, its cause and remedy, the symptoms, the variables, and then the rest."""
    if isinstance(layout.outline, str):
        return "\n".join(map(printable, layout.outline.split("\n")))
    headline, scope, lead, others = layout.outline
    paragraphs = [[_wrapped(f"{layout.verdict.upper()}: {headline}."), _wrapped(scope)], []]
    for heading, words in lead:
        paragraphs[-1].append(_wrapped(f"{heading}: {words}", hanging="  "))
        if heading.startswith("Remedy") and layout.code:
            paragraphs += [[f"    {printable(line)}" for line in layout.code.split("\n")], []]
    if layout.verdict != "pass":
        paragraphs.append(_failing(layout, variables()))
    rest = [_wrapped(_MARKS[severity] + words, "  ") for severity, words in others[:_N_OTHERS]]
    if n_more := len(others) - len(rest):
        rest.append(f"{counted(n_more, 'more finding')} in report.findings.")
    return "\n\n".join("\n".join(lines) for lines in (*paragraphs, rest) if lines)


def _failing(layout: Layout, table: Columns) -> list[str]:
    rows = [
        [label, f"{n_failing:,} of {n_cells:,}", *layout.numbers(*values), cause]
        for _, n_cells, n_failing, *values, label, cause, _ in zip(*table.values(), strict=True)
        if n_failing
    ]
    if not rows:
        return []
    more = [f"{counted(len(rows) - _N_ROWS, 'more variable')} in report.variables."]
    heads, shown = ["failing", f"max {layout.rhat_name}", "min ESS", "cause"], rows[:_N_ROWS]
    columns = zip(heads, *(row[1:] for row in shown), strict=True)
    room = _WIDTH - sum(max(map(len, column)) + 2 for column in columns)
    header = [_LABEL_HEAD if room >= len(_LABEL_HEAD) else "variable", *heads]
    shown = [[shortened(printable(label), max(room, 18)), *rest] for label, *rest in shown]
    return [aligned([header, *shown], last_left=True), *more * (len(rows) > _N_ROWS)]


def _wrapped(words: str, hanging: str = "") -> str:
    return textwrap.fill(
        printable(words), _WIDTH, subsequent_indent=hanging, break_on_hyphens=False
    )
