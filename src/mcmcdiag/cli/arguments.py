"""The options that commands share, and which files form a fit."""

import contextlib
import glob
import os
from collections.abc import Callable, Hashable
from typing import Any

import click

from mcmcdiag.api.trim import BurnIn, trim
from mcmcdiag.engine.conventions import CONVENTIONS
from mcmcdiag.estimators.summary import PROBS
from mcmcdiag.readers import stan
from mcmcdiag.readers.files import as_path
from mcmcdiag.readers.stan_csv import is_stan_csv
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
    """Stan's files of one model and the same columns form one fit. Any other file is one alone.

    Saved diagnostics are skipped beside other files, so that ``*.nc`` still works after a save.
    """
    wanted = [name for name in names if not name.endswith(f".{layout.SUFFIX}")] or names
    if skipped := sorted(set(names) - set(wanted)):
        click.echo(f"Skipped saved diagnostics: {printable(', '.join(skipped))}", err=True)
    fits: dict[Hashable, list[str]] = {}
    for number, name in enumerate(wanted):
        key: Hashable = number
        with contextlib.suppress(OSError, ValueError):  # reading it as a fit will give the cause
            key = stan.fit_of(path) if is_stan_csv(path := as_path(name)) else number
        fits.setdefault(key, []).append(name)
    return list(fits.values())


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
