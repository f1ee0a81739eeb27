"""The commands that give a verdict."""

import json
import sys
from functools import cache
from pathlib import Path
from typing import Any

import click
import pandas as pd

from mcmcdiag.api.load import load
from mcmcdiag.api.trim import BurnIn
from mcmcdiag.arguments import positive
from mcmcdiag.cli import arguments
from mcmcdiag.cli.outcome import Session, echo_utf8
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.readers.files import as_path
from mcmcdiag.report import comparison, html, tables, text
from mcmcdiag.report.report import Report
from mcmcdiag.storage import layout, loading
from mcmcdiag.verdict.judge import Limits, examine, judgement
from mcmcdiag.verdict.watching import Watcher
from mcmcdiag.words import printable

_LIMITS = ("max_rhat", "min_ess", "max_divergences", "superchain_ids")


def _limits_and_selection(settings: dict[str, Any]) -> tuple[Limits, Selection]:
    selection = {name: value for name, value in settings.items() if name not in _LIMITS}
    return Limits(*(settings[name] for name in _LIMITS)), Selection(**selection)


@click.command()
@arguments.files
@arguments.limiting
@arguments.trimming
@arguments.selecting
@arguments.formats("text", "json", "csv")
@click.option("--html", "page", metavar="OUT", help="Also write one page, with the figures.")
def check(
    files: list[str], trim: bool, burn_in: BurnIn, form: str, page: str | None, **settings: Any
) -> None:
    """Give a verdict on each fit.

    The exit status is 0 if all pass, 2 for bad input, and otherwise 1.
    """
    limits, selection = _limits_and_selection(settings)
    session, fits = Session(), arguments.fits_in(files)
    reports, entries, rows = {}, list[dict[str, Any]](), []
    for fit in fits:
        title = arguments.title(fit)
        with session.handling(fit):
            if loading.is_saved(as_path(fit[0])):
                is_plain = (limits, selection, burn_in) == (Limits(), Selection(), None)
                entry = _saved_report(fit[0], has_options=trim or bool(page) or not is_plain)
                shown, row = entry.pop("text"), comparison.row_of_saved(entry)
            else:
                draws = arguments.draws_of(fit, trim, burn_in, settings)
                with limits.open(selection, draws) as posterior:
                    examined = examine(posterior, limits)
                    reports[title] = report = Report.of(judgement(examined))
                    row = comparison.row_of(examined, posterior.run.sampler.seconds)
                shown = str(report)
                entry = report.to_dict() if form == "json" else {}
        if session.error:
            entry, row = {"error": session.error}, comparison.row_of_error(session.error)
        elif form == "text":
            heading = f"{printable(title)}\n" * (len(files) > 1)
            click.echo("\n" * any("error" not in entry for entry in entries) + heading + shown)
        session.judged(row["verdict"])
        entries.append({"file": title, **({"files": fit} if len(fit) > 1 else {}), **entry})
        rows.append(row)
    if form == "json":
        is_one = len(entries) == 1 and len(fits[0]) == len(files)
        echo_utf8(json.dumps(entries[0] if is_one else entries, indent=2))
    elif form == "csv":
        titles = pd.Index([entry["file"] for entry in entries], name="fit")
        echo_utf8(tables.as_csv(comparison.comparison(rows, titles)))
    if page is not None and reports:
        with session.handling([page]):
            _write_page(as_path(page), html.page(reports))
    sys.exit(session.status)


def _saved_report(file: str, *, has_options: bool) -> dict[str, Any]:
    if has_options:
        raise ValueError(
            f"{file} holds a saved verdict, to which no option applies. Pass the posterior."
        )
    attrs = load(file)[layout.VALUES].attrs
    if "report" not in attrs:
        raise ValueError(
            f"{file} holds diagnostics but no verdict. Check the posterior, or save it again."
        )
    report: dict[str, Any] = json.loads(attrs["report"])
    return report | {"text": "\n".join(map(printable, report["text"].split("\n")))}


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
    limits, selection = _limits_and_selection(settings)
    say_once = cache(lambda why: click.echo(f"Waiting. {printable(why)}", err=True))
    every = positive("--every", every, or_zero=True)
    patience = None if patience is None else positive("--patience", patience)
    for look in Watcher(list(paths), selection, limits, every, patience, say_once).looks():
        click.echo(text.progress(look))
    click.echo(f"\n{text.render(look)}")
    session = Session()
    session.judged(look.verdict)
    sys.exit(session.status)
