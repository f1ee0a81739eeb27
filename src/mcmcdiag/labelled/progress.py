"""A progress bar that appears only for long work, and only where someone is watching."""

import sys
import threading
from typing import Any, Self

from mcmcdiag import options

DELAY_SECONDS = 2.0


class Progress:
    """Counts finished work out of a total."""

    def __init__(self, total: int, description: str) -> None:
        self._bar: Any = None
        self._lock = threading.Lock()
        if options.shows_progress() and _is_watched():
            from tqdm import tqdm  # as text, which works in notebooks that have no widgets

            layout = "{l_bar}{bar}| {remaining} left"
            self._bar = tqdm(
                total=total,
                desc=description,
                leave=False,
                delay=DELAY_SECONDS,
                miniters=0,
                bar_format=layout,
            )

    def expect(self, total: int) -> None:
        """Set the total, where it was not known at first."""
        if self._bar is not None:
            self._bar.total = total

    def advance(self, amount: int = 1) -> None:
        """Count more work as done, from any thread."""
        if self._bar is not None:
            with self._lock:
                self._bar.update(amount)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar is not None:
            self._bar.close()


def _is_watched() -> bool:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return True
    return all(stream is not None and stream.isatty() for stream in (sys.stdout, sys.stderr))
