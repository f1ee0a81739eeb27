"""A report as text that fits one screen."""

import textwrap
from typing import TYPE_CHECKING

from mcmcdiag.views.tables import aligned
from mcmcdiag.views.wording import HEADLINES, problems_and_notes, scope, worst_cells
from mcmcdiag.words import printable

if TYPE_CHECKING:
    from mcmcdiag.views.report import Report

_WIDTH, _N_ROWS = 80, 5
_MARKS = {"fail": "x ", "undetermined": "? ", "note": "- "}


def render(report: "Report") -> str:
    """The verdict, the problems, the worst cells and the notes."""
    problems, notes = problems_and_notes(report)
    paragraphs = [
        [f"{report.verdict.upper()}: {HEADLINES[report.verdict]}.", _wrapped(scope(report))],
        [_wrapped(finding.message, _MARKS[finding.severity]) for finding in problems],
    ]
    if len(report.cells):
        caption, rows = worst_cells(report, _N_ROWS)
        paragraphs.append([f"{caption}:", aligned(rows)])
    paragraphs.append([_wrapped(note.message, _MARKS["note"]) for note in notes])
    return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _wrapped(message: str, mark: str = "") -> str:
    return textwrap.fill(
        printable(message),
        _WIDTH,
        initial_indent=mark,
        subsequent_indent=" " * len(mark),
        break_on_hyphens=False,
    )
