"""The options that commands share, and which files form a fit."""

import contextlib
import glob
import os
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import click

from mcmcdiag.api.trim import BurnIn, trim
from mcmcdiag.engine.conventions import CONVENTIONS
from mcmcdiag.estimators.summary import PROBS
from mcmcdiag.readers import stan, tables
from mcmcdiag.readers.stan_csv import is_by_product, is_stan_csv
from mcmcdiag.readers.table_files import is_table
from mcmcdiag.run.source import Data
from mcmcdiag.storage import layout
from mcmcdiag.words import printable

type Command = Callable[..., None]
type Decorator = Callable[[Command], Command]


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _expanded(
    context: click.Context, argument: click.Parameter, names: tuple[str, ...]
) -> list[str]:
    """Windows' shells leave wildcards to the program."""
    matches = ([] if os.path.lexists(name) else sorted(glob.glob(name)) for name in names)
    return [file for name, found in zip(names, matches, strict=True) for file in found or [name]]


def _burn_in(context: click.Context, option: click.Parameter, text: str | None) -> BurnIn:
    if text is None:
        return None
    if text.isdecimal():
        return int(text)
    if text != "auto":
        raise click.BadParameter("give a whole number from 0, or auto.")
    return "auto"


files = click.argument("files", metavar="FILE...", nargs=-1, required=True, callback=_expanded)
selecting = _together(
    click.option(
        "--var",
        "var_names",
        multiple=True,
        metavar="NAME",
        callback=lambda context, option, names: names or None,
        help="A variable to use, or ~NAME to leave one out. Repeatable.",
    ),
    click.option("--group", default="posterior", show_default=True, help="The group to read."),
    click.option(
        "--sample-dims",
        nargs=2,
        metavar="CHAIN DRAW",
        help="The names of those dims, if they differ.",
    ),
)
trimming = _together(
    click.option("--trim", is_flag=True, help="Use only the finished part of an interrupted run."),
    click.option(
        "--burn-in", metavar="N|auto", callback=_burn_in, help="Also drop each chain's first draws."
    ),
)
limiting = _together(
    click.option(
        "--parameter",
        "parameters",
        multiple=True,
        metavar="NAME",
        callback=lambda context, option, names: names or None,
        help="A variable that was sampled. Repeatable.  [default: found from the file]",
    ),
    click.option("--max-rhat", type=float, help="A hard limit on R-hat.  [default: calibrated]"),
    click.option(
        "--min-ess", type=float, help="A hard limit on ESS.  [default: calibrated, for 400]"
    ),
    click.option("--max-divergences", default=0, show_default=True, help="The most that pass."),
    click.option(
        "--superchains",
        "superchain_ids",
        metavar="COORD",
        help="The coordinate with each chain's superchain.",
    ),
)
summarising = _together(
    click.option(
        "--prob",
        "probs",
        type=float,
        multiple=True,
        default=PROBS,
        show_default=True,
        help="A quantile to report, with its MCSE. Repeatable.",
    ),
    click.option(
        "--convention",
        type=click.Choice(list(CONVENTIONS)),
        help="The paper's estimators (the default), or ArviZ's numbers.",
    ),
)


def formats(*choices: str) -> Decorator:
    """The first is the default."""
    return click.option(
        "--format", "form", type=click.Choice(choices), default=choices[0], show_default=True
    )


def fits_in(names: list[str]) -> list[list[str]]:
    """Files with a chain each form one fit if their columns, and Stan's model and data, agree.

    Files with no draws are skipped beside others, so that ``*.nc`` still works after a save.
    """
    if len(names) == 1:
        return [names]
    paths = {name: Path(os.path.expanduser(name)) for name in names}
    saved = [name for name in names if name.endswith(f".{layout.SUFFIX}")]
    by_products = [name for name in names if is_by_product(paths[name])]
    wanted = [name for name in names if name not in saved + by_products] or names
    for kind, skipped in (("saved diagnostics", saved), ("Stan's other output", by_products)):
        if skipped and wanted != names:
            click.echo(f"Skipped {kind}: {printable(', '.join(skipped))}", err=True)
    keys = {name: _fit_of(paths[name]) for name in wanted}
    # A chain that died or was damaged belongs with the files that are named like it.
    namesakes = {stan.unnumbered(paths[name]): key for name, key in keys.items() if key}
    fits: dict[Hashable, list[str]] = {}
    for number, name in enumerate(wanted):
        key = keys[name] or namesakes.get(stan.unnumbered(paths[name]), number)
        fits.setdefault(key, []).append(name)
    return list(fits.values())


def _fit_of(path: Path) -> Hashable:
    with contextlib.suppress(OSError, ValueError, ImportError):  # reading it will give the cause
        if is_stan_csv(path):
            return stan.fit_of(path)
        if is_table(path):
            return tables.fit_of(path)
    return None


def title(fit: list[str]) -> str:
    """The names of a fit's files."""
    return ", ".join(fit) if len(fit) <= 8 else f"{fit[0]} ... {fit[-1]} ({len(fit)} files)"


def draws_of(fit: list[str], is_trimmed: bool, burn_in: BurnIn, selection: dict[str, Any]) -> Data:
    """The input for a function."""
    if not is_trimmed and burn_in is None:
        return fit
    trimmed: Data = trim(
        fit, burn_in=burn_in, group=selection["group"], sample_dims=selection["sample_dims"]
    )
    return trimmed
