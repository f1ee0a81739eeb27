"""The commands that print or save the summary."""

import json
import shutil
import sys
from typing import Any

import click

from mcmcdiag.api import save as saving
from mcmcdiag.api.load import load
from mcmcdiag.api.summary import summary_table
from mcmcdiag.api.trim import BurnIn
from mcmcdiag.cli import arguments
from mcmcdiag.cli.outcome import Session, echo_utf8
from mcmcdiag.estimators.summary import PROBS
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.readers import stan
from mcmcdiag.readers.files import as_path
from mcmcdiag.report import tables
from mcmcdiag.storage import layout, loading
from mcmcdiag.words import printable


@click.command()
@arguments.files
@arguments.summarising
@arguments.trimming
@arguments.selecting
@arguments.formats("table", "csv", "json", "markdown", "latex")
def summary(
    files: list[str],
    probs: tuple[float, ...],
    convention: ConventionName | None,
    trim: bool,
    burn_in: BurnIn,
    form: str,
    **settings: Any,
) -> None:
    """Print estimates, R-hat, ESS and MCSE for every cell of one fit."""
    session, selection = Session(), Selection(**settings)
    with session.handling(files):
        paths = [as_path(name) for name in files]
        if len(paths) > 1 and all(path.exists() and not stan.is_output(path) for path in paths):
            raise ValueError(f"{arguments.title(files)}: summary takes one fit. Run it on each.")
        if len(paths) == 1 and loading.is_saved(paths[0]):
            given = (trim, burn_in, convention, probs, selection)
            if given != (False, None, None, PROBS, Selection(selection.var_names)):
                raise ValueError(
                    f"{files[0]} holds saved diagnostics, to which only --var applies."
                )
            saved = load(files[0])
            values, reasons = (saved[name].to_dataset() for name in layout.GROUPS)
            table = tables.Table.of_saved(values[selection.names(list(values))[0]], reasons)
        else:
            with selection.open(arguments.draws_of(files, trim, burn_in, settings)) as posterior:
                table = summary_table(posterior, probs, convention)
    if session.status:
        sys.exit(session.status)
    if form == "table":
        click.echo(tables.aligned(table.to_rows(), shutil.get_terminal_size().columns))
    elif form in ("markdown", "latex"):
        echo_utf8((tables.as_markdown if form == "markdown" else tables.as_latex)(table.to_rows()))
    else:
        frame = table.to_frame()
        echo_utf8(tables.as_csv(frame) if form == "csv" else json.dumps(tables.records(frame)))
    if skipped := table.attrs.get("skipped_variables"):
        click.echo(f"Skipped, as they are not numeric draws: {printable(skipped)}", err=True)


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
