"""The commands that print, compare or save summaries."""

import json
import shutil
import sys
from collections.abc import Callable
from typing import Any

import click
from pandas import DataFrame

from mcmcdiag.api import compare as comparing
from mcmcdiag.api import save as saving
from mcmcdiag.api.table import table_of
from mcmcdiag.api.trim import BurnIn
from mcmcdiag.cli import arguments
from mcmcdiag.cli.outcome import Session, echo_utf8
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.readers import stan
from mcmcdiag.readers.files import as_path
from mcmcdiag.readers.table_files import is_table
from mcmcdiag.report import tables
from mcmcdiag.words import printable

_FORMS = ("table", "csv", "json", "markdown", "latex")


@click.command()
@arguments.files
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME",
    help="A column to print, such as mean, q2.5 or verdict. Repeatable.",
)
@arguments.summarising
@arguments.trimming
@arguments.selecting
@arguments.formats(*_FORMS)
def summary(
    files: list[str],
    columns: tuple[str, ...],
    probs: tuple[float, ...],
    convention: ConventionName | None,
    trim: bool,
    burn_in: BurnIn,
    form: str,
    **settings: Any,
) -> None:
    """Print estimates, R-hat, ESS and MCSE for every cell of one fit."""
    session = Session()
    with session.handling(files):
        paths = [as_path(name) for name in files]
        if len(paths) > 1 and all(
            path.exists() and not (stan.is_output(path) or is_table(path)) for path in paths
        ):
            raise ValueError(f"{arguments.title(files)}: summary takes one fit. Run it on each.")
        draws = arguments.draws_of(files, trim, burn_in, settings)
        table = table_of(draws, Selection(**settings), columns or None, probs, convention)
    if session.status:
        sys.exit(session.status)
    _print(form, table.to_frame, table.to_rows)
    if skipped := table.attrs.get("skipped_variables"):
        click.echo(f"Skipped, as they are not numeric draws: {printable(skipped)}", err=True)


@click.command()
@click.argument("before")
@click.argument("after")
@arguments.selecting
@arguments.formats(*_FORMS)
def compare(before: str, after: str, form: str, **settings: Any) -> None:
    """Print how the estimates of two fits differ. Each is a file, or a folder of Stan's."""
    session = Session()
    with session.handling([before, after]):
        frame = comparing.compare(before, after, **settings)
    if session.status:
        sys.exit(session.status)
    _print(form, lambda: frame, lambda: tables.comparison_rows(frame))


def _print(form: str, frame: Callable[[], DataFrame], rows: Callable[[], list[list[str]]]) -> None:
    if form == "table":
        click.echo(tables.aligned(rows(), shutil.get_terminal_size().columns))
    elif form in ("markdown", "latex"):
        echo_utf8((tables.as_markdown if form == "markdown" else tables.as_latex)(rows()))
    else:
        echo_utf8(tables.as_csv(frame()) if form == "csv" else json.dumps(tables.records(frame())))


@click.command()
@arguments.files
@click.option("--embed", is_flag=True, help="Write into the posterior's own file.")
@click.option("-o", "--output", metavar="PATH", help="The file to write, for one fit.")
@arguments.summarising
@arguments.limiting
@arguments.trimming
@arguments.selecting
def save(
    files: list[str], trim: bool, burn_in: BurnIn, embed: bool, output: str | None, **settings: Any
) -> None:
    """Save each fit's diagnostics and verdict beside it, and print where."""
    session, fits = Session(), arguments.fits_in(files)
    if output is not None and (embed or len(fits) > 1):
        raise click.UsageError("-o takes one fit, and cannot go with --embed.")
    for fit in fits:
        with session.handling(fit):
            draws = arguments.draws_of(fit, trim, burn_in, settings)
            click.echo(printable(str(saving.save(draws, output, embed=embed, **settings))))
    sys.exit(session.status)
