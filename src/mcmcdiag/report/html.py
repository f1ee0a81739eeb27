"""A report as HTML, for notebooks and as a page of its own. Text takes the theme's colours."""

import base64
import io
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd

from mcmcdiag.report.text import Layout
from mcmcdiag.words import counted, printable, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_N_VARIABLES, _N_CELLS = 20, 10
_STYLE = """<style>
.mcmcdiag { max-width: 56rem; line-height: 1.45; overflow-wrap: anywhere }
.mcmcdiag p { margin: .4em 0 }
.mcmcdiag .headline { font-size: 1.15em; font-weight: 600 }
.mcmcdiag .tag { background: var(--tone); color: #fff; border-radius: .3em; padding: .1em .55em }
.mcmcdiag .finding { border-left: 4px solid var(--tone); padding: .3em .7em; background: #8881 }
.mcmcdiag .pass { --tone: #0072b2 } .mcmcdiag .fail { --tone: #c24a00 }
.mcmcdiag .undetermined { --tone: #8a6d00 } .mcmcdiag .note { --tone: #8888 }
.mcmcdiag .aside { padding: 0 .7em; background: none }
.mcmcdiag pre { margin: .4em 0; padding: .5em .9em; background: #8881; white-space: pre-wrap }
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


def fragment(layout: Layout, variables: pd.DataFrame, cells: pd.DataFrame) -> str:
    """The report without its figure. The two ignore classes keep ``$`` from starting a formula."""
    verdict = layout.verdict
    if isinstance(layout.outline, str):
        return _block(layout.outline)
    headline, scope, lead, others = layout.outline
    parts = [
        f'<p class="headline"><span class="tag {verdict}">{verdict.upper()}</span> '
        f"{_text(headline[0].upper() + headline[1:])}.</p><p>{_text(scope)}</p>"
    ]
    for place, (heading, words) in enumerate(lead):
        parts.append(_finding(f"{verdict}{' aside' * (place > 1)}", heading, words))
        if heading.startswith("Remedy") and layout.code:
            parts.append(_block(layout.code))
    parts.append(_variables(layout, variables, cells))
    parts += [_finding(f"{kind} aside", kind.capitalize(), words) for kind, words in others]
    return f'{_STYLE}<div class="mcmcdiag tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def page(sections: Iterable[tuple[str, str, Figure | None]]) -> str:
    """One self-contained page, from each report's title, fragment and figure."""
    body = "".join(f"<h2>{_text(title)}</h2>{words}{_image(fig)}" for title, words, fig in sections)
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        "<title>MCMC diagnostics</title><style>:root { color-scheme: light dark } "
        "body { font-family: system-ui, sans-serif; max-width: 56rem; margin: 2rem auto; "
        "padding: 0 1rem } h2 { overflow-wrap: anywhere } img { width: 100%; margin-top: 1rem }"
        f"</style></head><body>{body}</body></html>"
    )


def _text(words: str) -> str:
    # JupyterLab pairs dollar signs within one text node, whatever the classes say.
    return escape(printable(words)).replace("$", "<span>$</span>")


def _block(lines: str) -> str:
    return f"<pre>{'\n'.join(map(_text, lines.split('\n')))}</pre>"


def _finding(style: str, heading: str, words: str) -> str:
    return f'<p class="finding {_text(style)}"><b>{_text(heading)}.</b> {_text(words)}</p>'


def _row(texts: list[str], tag: str = "div", style: str = "") -> str:
    spans = "".join(f"<span>{_text(shortened(text, 60))}</span>" for text in texts)
    return f'<{tag} class="row{style}">{spans}</{tag}>'


def _variables(layout: Layout, variables: pd.DataFrame, cells: pd.DataFrame) -> str:
    """The first variables. One with cells that need attention opens to the worst of them."""

    def numbers(row: Any) -> list[str]:
        return [*layout.numbers(row.r_hat, row.ess_bulk, row.ess_tail), row.cause]

    parts = [_row(["variable", "failing", layout.rhat_name, "ESS", "cause"], style=" head")]
    for variable in variables.head(_N_VARIABLES).itertuples():
        name = f"{variable.Index}{' (derived)' * (variable.role == 'derived')}"
        texts = [name, f"{variable.n_failing:,} of {variable.n_cells:,}", *numbers(variable)]
        own = cells[cells["variable"] == variable.Index]
        shown = own.drop_duplicates(["r_hat", "ess_bulk", "ess_tail"]).head(_N_CELLS)
        rows = [_row([str(cell.Index), "", *numbers(cell)]) for cell in shown.itertuples()]
        rows += [_row([f"and {len(own) - len(shown):,} more"])] * (len(own) > len(shown))
        opening = f"<details>{_row(texts, 'summary')}{''.join(rows)}</details>"
        parts.append(opening if rows else _row(texts))
    if (n_more := len(variables) - _N_VARIABLES) > 0:
        parts.append(f"<p>{counted(n_more, 'more variable')} in report.variables.</p>")
    return f'<div class="rows">{"".join(parts)}</div>'


def _image(figure: Figure | None) -> str:
    if figure is None:
        return "<p>The figure needs the draws, which are not saved with the diagnostics.</p>"
    figure.savefig(png := io.BytesIO(), format="png", dpi=140)
    return (
        '<img alt="The evidence for the diagnosis, and R-hat against ESS by variable" '
        f'src="data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}">'
    )
