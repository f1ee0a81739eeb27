"""Errors and warnings as plain lines, and the exit status."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from mcmcdiag.api.compare import FailedCheckWarning
from mcmcdiag.labelled.explanations import NotEstimableWarning
from mcmcdiag.words import printable

NOT_PASSED, BAD_INPUT = 1, 2


def describe(error: Exception) -> str:
    """One line. An error that we do not raise on purpose gives its kind too."""
    is_expected = isinstance(error, OSError | ValueError | ImportError)
    cause = getattr(error, "strerror", None) or str(error)
    return printable(cause if is_expected else f"unexpected {type(error).__name__}: {cause}")


def echo_utf8(text: str) -> None:
    """For CSV, JSON and markup, which are files whatever the console's encoding."""
    click.echo(text.rstrip("\n").encode(errors="backslashreplace"))


class Session:
    """Goes on past a bad file, and remembers the worst exit status."""

    status = 0
    error: str | None = None

    @contextmanager
    def handling(self, files: list[str]) -> Iterator[None]:
        """Turn errors and warnings into lines on stderr."""
        self.error = None
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", NotEstimableWarning)
            try:
                yield
            except Exception as error:
                cause = describe(error)
                is_named = any(Path(file).name in cause for file in files)
                self.error = cause if is_named else f"{printable(files[0])}: {cause}"
                self.status = BAD_INPUT
                click.echo(f"Error: {self.error}", err=True)
        for warning in caught:
            if warning.category in (NotEstimableWarning, FailedCheckWarning):
                click.echo(f"Warning: {warning.message}", err=True)

    def judged(self, verdict: str) -> None:
        """Count a fit."""
        self.status = max(self.status, NOT_PASSED * (verdict != "pass"))
