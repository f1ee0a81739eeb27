"""A report as HTML, for notebooks and as a page of its own. Text takes the theme's colours."""

import base64
import io
from collections.abc import Mapping
from html import escape
from typing import TYPE_CHECKING

from mcmcdiag.verdict.findings import Finding
from mcmcdiag.views.wording import HEADLINES, problems_and_notes, scope, worst_cells
from mcmcdiag.words import printable

if TYPE_CHECKING:
    from mcmcdiag.views.report import Report

_N_ROWS = 10
_STYLE = """<style>
.mcmcdiag { max-width: 56rem; line-height: 1.45; overflow-wrap: anywhere }
.mcmcdiag p { margin: .4em 0 }
.mcmcdiag .headline { font-size: 1.15em; font-weight: 600 }
.mcmcdiag .tag { background: var(--tone); color: #fff; border-radius: .3em; padding: .1em .55em }
.mcmcdiag .finding { border-left: 4px solid var(--tone); padding: .3em .7em; background: #8881 }
.mcmcdiag .pass { --tone: #0072b2 } .mcmcdiag .fail { --tone: #c24a00 }
.mcmcdiag .undetermined { --tone: #8a6d00 } .mcmcdiag .note { --tone: #8888 }
.mcmcdiag table { border-collapse: collapse; margin: .8em 0; color: inherit; table-layout: auto }
.mcmcdiag caption { caption-side: top; text-align: left; color: inherit; padding: .3em 0 }
.mcmcdiag th, .mcmcdiag td { padding: .25em .8em; border-bottom: 1px solid #8885;
  text-align: right; font-variant-numeric: tabular-nums }
.mcmcdiag tr > :first-child, .mcmcdiag tr > :last-child { text-align: left }
</style>"""


def fragment(report: "Report") -> str:
    """The report without its figure. The two ignore classes keep ``$`` from starting a formula."""
    parts = [
        f'<p class="headline"><span class="tag {report.verdict}">{report.verdict.upper()}</span> '
        f"{HEADLINES[report.verdict].capitalize()}.</p>",
        f"<p>{_text(scope(report))}</p>",
    ]
    problems, notes = problems_and_notes(report)
    parts += [*map(_finding, problems), _table(report), *map(_finding, notes)]
    return f'{_STYLE}<div class="mcmcdiag tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def page(reports: Mapping[str, "Report"]) -> str:
    """One self-contained page: each report under its title, with its figure."""
    sections = "".join(
        f"<h2>{_text(title)}</h2>{fragment(report)}{_image(report)}"
        for title, report in reports.items()
    )
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        "<title>MCMC diagnostics</title><style>:root { color-scheme: light dark } "
        "body { font-family: system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; "
        "padding: 0 1rem } h2 { overflow-wrap: anywhere } img { width: 100%; margin-top: 1rem }"
        f"</style></head><body>{sections}</body></html>"
    )


def _text(words: str) -> str:
    # JupyterLab pairs dollar signs within one text node, whatever the classes say.
    return escape(printable(words)).replace("$", "<span>$</span>")


def _finding(finding: Finding) -> str:
    return (
        f'<p class="finding {finding.severity}"><b>{finding.severity.capitalize()}.</b> '
        f"{_text(finding.message)}</p>"
    )


def _table(report: "Report") -> str:
    if not len(report.cells):
        return ""
    caption, rows = worst_cells(report, _N_ROWS)
    head = "".join(f"<th>{name}</th>" for name in rows.columns)
    body = "".join(
        f"<tr>{''.join(f'<td>{_text(value)}</td>' for value in row)}</tr>" for row in rows.values
    )
    return f"<table><caption>{caption}</caption><tr>{head}</tr>{body}</table>"


def _image(report: "Report") -> str:
    png = io.BytesIO()
    report.plot().savefig(png, format="png", dpi=140)
    return (
        '<img alt="R-hat against ESS for all cells, and trace and rank plots of the worst" '
        f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    )
