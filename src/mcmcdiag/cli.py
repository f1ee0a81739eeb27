"""The command line."""

import atexit
import gc
import json
import shutil
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import mcmcdiag
from mcmcdiag.api.summary import summary_rows
from mcmcdiag.engine.conventions import CONVENTIONS
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.options import ConventionName
from mcmcdiag.runs.files import as_path
from mcmcdiag.runs.inputs import Data
from mcmcdiag.storage import layout
from mcmcdiag.views import html, tables
from mcmcdiag.words import printable

_NOT_PASSED, _BAD_INPUT = 1, 2


def _selecting(command: Callable[..., None]) -> Callable[..., None]:
    """The options that become the keywords of a `Selection`."""
    for option in (
        click.option(
            "--sample-dims",
            nargs=2,
            metavar="CHAIN DRAW",
            help="The names of those dims, if they differ.",
        ),
        click.option("--group", default="posterior", show_default=True, help="The group to read."),
        click.option(
            "--var",
            "var_names",
            multiple=True,
            metavar="NAME",
            callback=lambda context, option, names: names or None,
            help="A variable to use, or ~NAME to leave one out. Repeatable.",
        ),
    ):
        command = option(command)
    return command


_convention = click.option(
    "--convention",
    type=click.Choice(list(CONVENTIONS)),
    help="The paper's estimators (the default), or ArviZ's numbers.",
)


_trim = click.option(
    "--trim", is_flag=True, help="Use only the finished part of an interrupted run."
)


def _draws(file: str, trim: bool, settings: dict[str, Any]) -> Data:
    if not trim:
        return file
    return mcmcdiag.trim(file, group=settings["group"], sample_dims=settings["sample_dims"])


def _posteriors(files: tuple[str, ...]) -> list[str]:
    """So that ``*.nc`` still works once diagnostics are saved beside the fits."""
    fits = [file for file in files if not file.endswith(f".{layout.SUFFIX}")] or list(files)
    if skipped := [file for file in files if file not in fits]:
        click.echo(f"Skipped saved diagnostics: {printable(', '.join(skipped))}", err=True)
    return fits


def _format(*choices: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(
        "--format", "form", type=click.Choice(choices), default=choices[0], show_default=True
    )


class _Run:
    """Goes on past a bad file, and remembers the worst exit status."""

    status = 0
    error: str | None = None

    @contextmanager
    def handling(self, file: object) -> Iterator[None]:
        """Turn errors and warnings into plain lines on stderr."""
        self.error = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", mcmcdiag.NotEstimableWarning)
            try:
                yield
            except (OSError, ValueError, ImportError, RuntimeError) as error:
                cause = getattr(error, "strerror", None) or str(error)
                named = Path(str(file)).name in cause
                self.error = printable(cause if named else f"{file}: {cause}")
                self.status = _BAD_INPUT
                click.echo(f"Error: {self.error}", err=True)
        for warning in caught:
            if warning.category is mcmcdiag.NotEstimableWarning:
                click.echo(f"Warning: {warning.message}", err=True)


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(mcmcdiag.__version__)
def main() -> None:
    """Can these MCMC draws be trusted? Reads netCDF files and Zarr stores."""
    # Collecting the libraries' objects, mostly at exit, would take a fifth of a small run.
    gc.freeze()
    atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")


@main.command()
@click.argument("file")
@_trim
@_selecting
@_convention
@_format("table", "csv", "json")
def summary(
    file: str, trim: bool, convention: ConventionName | None, form: str, **selection: Any
) -> None:
    """Print estimates, R-hat, ESS and MCSE for every cell."""
    run = _Run()
    with (
        run.handling(file),
        Selection(**selection).open(_draws(file, trim, selection)) as posterior,
    ):
        frame, reasons = summary_rows(posterior, convention)
    if run.status:
        sys.exit(run.status)
    if form == "table":
        width = shutil.get_terminal_size().columns
        click.echo(tables.aligned(tables.summary_as_text(frame, reasons), width))
    elif form == "csv":
        click.echo(tables.as_csv(tables.with_reasons_as_text(frame, reasons)), nl=False)
    else:
        click.echo(json.dumps(tables.records(tables.with_reasons_as_text(frame, reasons))))
    if skipped := frame.attrs.get("skipped_variables"):
        click.echo(f"Skipped, as they are not numeric draws: {printable(skipped)}", err=True)


@main.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--max-rhat", default=1.01, show_default=True, help="The highest R-hat that passes.")
@click.option(
    "--min-ess",
    type=float,
    help="The lowest ESS that passes.  [default: 100 a chain, at least 400]",
)
@_trim
@_selecting
@_format("text", "json")
@click.option("--html", "page", metavar="OUT", help="Also write one page, with the figures.")
def check(files: tuple[str, ...], trim: bool, form: str, page: str | None, **settings: Any) -> None:
    """Give a verdict on each fit.

    The exit status is 0 if all pass, 2 for bad input, and otherwise 1.
    """
    run, reports, entries = _Run(), {}, []
    for file in _posteriors(files):
        with run.handling(file):
            reports[file] = mcmcdiag.check(_draws(file, trim, settings), **settings)
        if form == "json":
            outcome = {"error": run.error} if run.error else reports[file].to_dict()
            entries.append({"file": file, **outcome})
        elif not run.error:
            heading = f"{printable(file)}\n" if len(files) > 1 else ""
            click.echo("\n" * (len(reports) > 1) + f"{heading}{reports[file]}")
    if form == "json":
        click.echo(json.dumps(entries if len(files) > 1 else entries[0], indent=2))
    if page is not None and reports:
        with run.handling(page):
            _write_page(as_path(page), html.page(reports))
    sys.exit(run.status or (0 if all(reports.values()) else _NOT_PASSED))


def _write_page(path: Path, page: str) -> None:
    """``--html *.nc`` must not cost a posterior."""
    if path.is_file() and path.suffix.lower() not in (".html", ".htm") and path.stat().st_size:
        raise FileExistsError(f"{path} exists and is not an .html file, so it was left alone.")
    path.write_text(page, encoding="utf-8")


@main.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@click.option("--embed", is_flag=True, help="Write into the posterior's own file.")
@click.option("-o", "--output", metavar="PATH", help="The file to write, for one FILE.")
@_trim
@_selecting
@_convention
def save(
    files: tuple[str, ...], trim: bool, embed: bool, output: str | None, **settings: Any
) -> None:
    """Save each fit's diagnostics beside it, and print where."""
    if output is not None and (embed or len(files) > 1):
        raise click.UsageError("-o takes one FILE, and cannot go with --embed.")
    run = _Run()
    for file in _posteriors(files):
        with run.handling(file):
            saved = mcmcdiag.save(_draws(file, trim, settings), output, embed=embed, **settings)
            click.echo(printable(str(saved)))
    sys.exit(run.status)
