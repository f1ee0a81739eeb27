"""A report as HTML, for notebooks and as a page of its own. Text takes the theme's colours."""

import base64
import io
from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np

from mcmcdiag.report import frames, wording
from mcmcdiag.verdict.findings import Outcome
from mcmcdiag.verdict.judgement import Judgement
from mcmcdiag.words import counted, ess_text, printable, rhat_text, shortened

_N_VARIABLES, _N_CELLS = 20, 10
_STYLE = """<style>
.mcmcdiag { max-width: 56rem; line-height: 1.45; overflow-wrap: anywhere }
.mcmcdiag p { margin: .4em 0 }
.mcmcdiag .headline { font-size: 1.15em; font-weight: 600 }
.mcmcdiag .tag { background: var(--tone); color: #fff; border-radius: .3em; padding: .1em .55em }
.mcmcdiag .finding { border-left: 4px solid var(--tone); padding: .3em .7em; background: #8881 }
.mcmcdiag .pass { --tone: #0072b2 } .mcmcdiag .fail { --tone: #c24a00 }
.mcmcdiag .undetermined { --tone: #8a6d00 } .mcmcdiag .note { --tone: #8888 }
.mcmcdiag .symptom { padding: 0 .7em; background: none }
.mcmcdiag .rows { margin: .8em 0; font-variant-numeric: tabular-nums; overflow-x: auto }
.mcmcdiag .row { display: grid;
  grid-template-columns: minmax(9em, 3fr) 7em 4em 5em minmax(8em, 3fr);
  gap: 0 1em; padding: .25em .4em; border-bottom: 1px solid #8885 }
.mcmcdiag .row > :not(:first-child, :last-child) { text-align: right }
.mcmcdiag .head { font-weight: 600 } .mcmcdiag summary.row { cursor: pointer }
.mcmcdiag summary > :first-child::before { content: "\\25B8  " }
.mcmcdiag [open] > summary > :first-child::before { content: "\\25BE  " }
.mcmcdiag details > div { background: #8881 }
.mcmcdiag details > div > :first-child { padding-left: 1.5em }
</style>"""


def fragment(judgement: Judgement) -> str:
    """The report without its figure. The two ignore classes keep ``$`` from starting a formula."""
    lead, others, notes = wording.Outline.of(judgement)
    verdict = judgement.verdict
    parts = [
        f'<p class="headline"><span class="tag {verdict}">{verdict.upper()}</span> '
        f"{wording.headline(judgement).capitalize()}.</p>",
        f"<p>{_text(wording.scope(judgement))}</p>",
        _finding(lead, "", "<br><b>Next:</b> ") if lead else "",
        _variables(judgement),
        *(_finding(outcome, " symptom", " ") for outcome in (*others, *notes)),
    ]
    return f'{_STYLE}<div class="mcmcdiag tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def page(reports: Mapping[str, Judgement]) -> str:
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


def _finding(outcome: Outcome, style: str, before_advice: str) -> str:
    advice = before_advice + _text(outcome.advice) if outcome.advice else ""
    return (
        f'<p class="finding {outcome.severity}{style}"><b>{outcome.severity.capitalize()}.</b> '
        f"{_text(outcome.statement)}{advice}</p>"
    )


def _row(texts: list[str], tag: str = "div", style: str = "") -> str:
    spans = "".join(f"<span>{_text(shortened(text, 60))}</span>" for text in texts)
    return f'<{tag} class="row{style}">{spans}</{tag}>'


def _variables(judgement: Judgement) -> str:
    """The first variables, each of which opens to its worst cells."""
    evidence, worst = judgement.evidence, frames.worst_cells(judgement.evidence)
    variables = frames.variable_rows(evidence, worst)
    owners = evidence.cells.owners(worst[:_N_VARIABLES])

    def numbers(row: Any) -> list[str]:
        ess = np.fmin(row.ess_bulk, row.ess_tail)
        return [rhat_text(row.r_hat, judgement.max_rhat), ess_text(ess), row.cause]

    parts = [_row(["variable", *wording.value_columns(judgement)], style=" head")]
    for owner, variable in zip(owners.tolist(), variables, strict=False):
        cells = evidence.measures.worst_first(evidence.cells.of_variable(owner), judgement.max_rhat)
        cells = cells[np.argsort(evidence.causes[cells] < 0, kind="stable")]
        shown = frames.cells(evidence, evidence.measures.distinct(cells, _N_CELLS))
        rows = [_row([str(cell.Index), "", *numbers(cell)]) for cell in shown.itertuples()]
        if n_more := len(cells) - len(shown):
            rows.append(_row([f"and {n_more:,} more"]))
        failing = f"{variable.n_failing:,} of {variable.n_cells:,}"
        summary = _row([variable.variable, failing, *numbers(variable)], "summary")
        parts.append(f"<details>{summary}{''.join(rows)}</details>")
    if n_more := len(evidence.cells.names) - len(owners):
        parts.append(f"<p>{counted(n_more, 'more variable')} in report.variables.</p>")
    rough = wording.why_rough(judgement, worst[: sum(row.n_failing > 0 for row in variables)])
    return f'<div class="rows">{"".join(parts)}</div>' + f"<p>{_text(rough)}</p>" * bool(rough)


def _image(judgement: Judgement) -> str:
    from mcmcdiag.report.figure import draw

    png = io.BytesIO()
    draw(judgement).savefig(png, format="png", dpi=140)
    return (
        '<img alt="R-hat against ESS by variable, and the trace and ranks of the culprit" '
        f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    )
