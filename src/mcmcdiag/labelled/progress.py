"""A progress bar that appears only for long work, and only where someone is watching."""

import sys
import threading
import time
from typing import Any, Self

from mcmcdiag import options

DELAY_SECONDS = 2.0


class Progress:
    """Counts finished work out of a total."""

    def __init__(self, total: int, description: str) -> None:
        self.total, self._done = total, 0
        self._description = description
        self._due = time.monotonic() + DELAY_SECONDS
        self._wanted = options.shows_progress() and _is_watched()
        self._bar: Any = None
        self._lock = threading.Lock()

    def advance(self, amount: int = 1) -> None:
        """Count more work as done, from any thread."""
        with self._lock:
            self._done += amount
            if self._bar is not None:
                self._bar.update(amount)
            elif self._wanted and time.monotonic() >= self._due and self._done < self.total:
                self._bar = self._show()

    def _show(self) -> Any:
        from tqdm import tqdm  # as text, which works in notebooks that have no widgets

        return tqdm(
            total=self.total,
            initial=self._done,
            desc=self._description,
            leave=False,
            bar_format="{l_bar}{bar}| {remaining} left",
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._wanted = False
            if self._bar is not None:
                self._bar.close()


def _is_watched() -> bool:
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return True
    return all(stream is not None and stream.isatty() for stream in (sys.stdout, sys.stderr))
