"""The commands that give a verdict."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

import click
import pandas as pd

from mcmcdiag.api.check import report_on
from mcmcdiag.api.trim import BurnIn
from mcmcdiag.arguments import positive
from mcmcdiag.cli import arguments
from mcmcdiag.cli.outcome import Session, echo_utf8
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.readers.files import as_path
from mcmcdiag.report import html, many, tables
from mcmcdiag.report.report import Report
from mcmcdiag.verdict.judge import Terms
from mcmcdiag.verdict.watching import Watcher
from mcmcdiag.words import counted, ess_text, printable, rhat_text

_TERMS = ("max_rhat", "min_ess", "max_divergences", "superchain_ids", "parameters")


def _terms_and_selection(settings: dict[str, Any]) -> tuple[Terms, Selection]:
    selection = {name: value for name, value in settings.items() if name not in _TERMS}
    return Terms(*(settings[name] for name in _TERMS)), Selection(**selection)


@click.command()
@arguments.files
@arguments.limiting
@arguments.trimming
@arguments.selecting
@arguments.formats("text", "json", "csv", "methods")
@click.option("--html", "page", metavar="OUT", help="Also write one page, with the figures.")
def check(
    files: list[str], trim: bool, burn_in: BurnIn, form: str, page: str | None, **settings: Any
) -> None:
    """Give a verdict on each fit.

    The exit status is 0 if all pass, 2 for bad input, and otherwise 1.
    """
    terms, selection = _terms_and_selection(settings)
    session, fits = Session(), arguments.fits_in(files)
    sections, entries, rows = [], list[dict[str, Any]](), []
    for fit in fits:
        title = arguments.title(fit)
        with session.handling(fit):
            draws = arguments.draws_of(fit, trim, burn_in, settings)
            report = report_on(draws, selection, terms)
            if page is not None:
                figure = report.plot() if report.exhibit else None
                sections.append((title, report._repr_html_(), figure))
            entry, row = report.to_dict() if form == "json" else {}, many.row_of(report)
        if session.error:
            entry, row = {"error": session.error}, many.row_of_error(session.error)
        elif form in ("text", "methods"):
            heading = f"{printable(title)}\n" * (len(files) > 1)
            gap = "\n" * any("error" not in entry for entry in entries)
            click.echo(gap + heading + (str(report) if form == "text" else report.methods()))
        session.judged(row["verdict"])
        entries.append({"file": title, **({"files": fit} if len(fit) > 1 else {}), **entry})
        rows.append(row)
    if form == "json":
        is_one = len(entries) == 1 and len(fits[0]) == len(files)
        echo_utf8(json.dumps(entries[0] if is_one else entries, indent=2))
    elif form == "csv":
        titles = pd.Index([entry["file"] for entry in entries], name="fit")
        echo_utf8(tables.as_csv(many.comparison(rows, titles)))
    if page is not None and sections:
        with session.handling([page]):
            _write_page(as_path(page), html.page(sections))
    sys.exit(session.status)


def _write_page(path: Path, page: str) -> None:
    """``--html *.nc`` must not cost a posterior."""
    if path.is_file() and path.suffix.lower() not in (".html", ".htm") and path.stat().st_size:
        raise FileExistsError(f"{path} exists and is not an .html file, so it was left alone.")
    path.write_text(page, encoding="utf-8")


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option(
    "--every", default=5.0, show_default=True, help="Seconds between looks at its progress."
)
@click.option(
    "--patience",
    type=float,
    help="Seconds with no new draw that end the run.  [default: 120 looks, or 20 longest pauses]",
)
@arguments.limiting
@arguments.selecting
def watch(paths: tuple[str, ...], every: float, patience: float | None, **settings: Any) -> None:
    """Judge a run while it is being sampled: Stan's files or their folder, or a Zarr store.

    The exit status is 0 once it passes, and 1 if it ends without passing.
    """
    terms, selection = _terms_and_selection(settings)
    say_once = cache(lambda why: click.echo(f"Waiting. {printable(why)}", err=True))
    every = positive("--every", every, or_zero=True)
    patience = None if patience is None else positive("--patience", patience)
    watcher = Watcher(list(paths), selection, terms, every, patience, say_once)
    for look in map(Report.of, watcher.looks()):
        click.echo(_progress(look))
    click.echo(f"\n{look}")
    session = Session()
    session.judged(look.verdict)
    sys.exit(session.status)


def _progress(report: Report) -> str:
    """One line on a run that is under way."""
    line = f"{counted(report.n_draws, 'draw')}: {report.verdict.upper()}"
    line += f" ({report.findings[0].topic})" if not report.ok else ""
    for name, worst in report.variables.head(1).dropna(subset="r_hat").iterrows():
        ess = ess_text(min(worst["ess_bulk"], worst["ess_tail"]))
        line += f"; worst is {name} (R-hat {rhat_text(worst['r_hat'], report.max_rhat)}, ESS {ess})"
    if report.is_merely_short:
        more = report.findings[0].facts["draws_needed"] - report.n_draws
        line += f"; about {counted(more, 'more draw')} needed"
    return printable(line)
