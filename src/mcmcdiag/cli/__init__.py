"""The command line."""

import atexit
import gc
import sys
from typing import Any

import click

from mcmcdiag.cli.check import check, watch
from mcmcdiag.cli.outcome import BAD_INPUT, describe
from mcmcdiag.cli.summary import compare, save, summary
from mcmcdiag.storage.writers import exiting_on_sigterm
from mcmcdiag.version import __version__

_INTERRUPTED = 130


class _Commands(click.Group):
    def main(self, *args: Any, **keywords: Any) -> Any:
        # Click would take ~theta for a home folder on Windows. File names are expanded later.
        return super().main(*args, **{"windows_expand_args": False, **keywords})

    def invoke(self, ctx: click.Context) -> Any:
        """Status 1 means a fit that did not pass, so nothing else may end with it."""
        try:
            with exiting_on_sigterm():
                return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit:
            raise
        except KeyboardInterrupt:
            sys.exit(_INTERRUPTED)
        except Exception as error:
            if not isinstance(error, BrokenPipeError):
                click.echo(f"Error: {describe(error)}", err=True)
            sys.exit(BAD_INPUT)


@click.group(
    cls=_Commands,
    commands=[check, summary, compare, save, watch],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__)
def main() -> None:
    """Can these MCMC draws be trusted? Reads netCDF, Zarr, Stan's files and tables of draws."""
    # Collecting the libraries' objects, mostly at exit, would take a fifth of a small run.
    gc.freeze()
    atexit.register(gc.freeze)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
