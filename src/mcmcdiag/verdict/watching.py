"""When to look at a running sampler again, and when to believe a pass."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any

from mcmcdiag.engine.blocks import PATIENCE_SECONDS
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.readers import stan
from mcmcdiag.readers.inputs import paths_in
from mcmcdiag.run.cutting import Cut
from mcmcdiag.run.run import Run
from mcmcdiag.run.source import NotYetReadable
from mcmcdiag.verdict.findings import Finding, outcome_of
from mcmcdiag.verdict.judge import Terms, Verdict, judge

GROWTH = 4 / 3
"""Between looks, so that all of them cost at most four checks of the last."""
_FIRST_LOOK = 20
"""Draws a chain. Fewer cannot be put to every rule."""
_POLLS_OF_PATIENCE, _PAUSES_OF_PATIENCE = 120, 20
"""Ten minutes by default, and longer for a sampler that writes in rare bursts."""
_REST = 10
"""A poll that judged nothing is followed by a rest at least this many times as long."""


@dataclass
class Watcher:
    """Polls a source, and judges it whenever it has grown enough."""

    source: Any
    selection: Selection
    terms: Terms
    every: float
    patience: float | None
    on_wait: Callable[[str], None] = lambda why: None

    def __post_init__(self) -> None:
        self._n_judged = self._bytes_read = 0
        self._has_begun = self._has_passed = self._has_ended = False
        self._last_data: Any = None
        self._shape: tuple[int, int] | None = None
        self._progress, self._moved_at, self._longest_pause = 0, time.monotonic(), 0.0

    def looks(self) -> Iterator[Verdict]:
        """Until a pass is confirmed or the run ends. Each can read its draws until the next."""
        while True:
            started, self._has_ended = time.monotonic(), False
            with ExitStack() as opened:
                try:
                    verdict = self._poll(opened)
                except (NotYetReadable, FileNotFoundError, BlockingIOError) as error:
                    if self._has_ended or self._is_out_of_patience():
                        raise
                    verdict = None
                    self.on_wait(str(error))
                if verdict and (self._has_ended or (_is_clean(verdict) and self._has_passed)):
                    yield verdict
                    return
                if verdict:
                    self._has_passed = _passes(verdict)
                    yield _unconfirmed(verdict) if self._has_passed else verdict
            _sleep(max(self.every, 0 if verdict else _REST * (time.monotonic() - started)))

    def _poll(self, opened: ExitStack) -> Verdict | None:
        if callable(self.source):
            try:
                self._last_data = self.source()
            except StopIteration:
                self._has_ended = True
            if self._last_data is None:
                raise NotYetReadable("The sampler has given no draws.")
        elif not self._is_worth_reading():
            return None
        data = self._last_data if callable(self.source) else self.source
        posterior = opened.enter_context(self.selection.open(data, short_chains=True, judging=True))
        run = posterior.run
        self._has_begun |= bool(run.finished.any())
        if not self._bytes_read:
            self._moved(int(run.finished.sum()))
            self._has_ended |= self._is_complete(run)
        self._has_ended |= self._is_out_of_patience()
        if not (n_draws := int(run.finished.min())):
            if self._has_ended and self._has_begun:  # the report names the chains that died
                return judge(posterior, self.terms)
            raise NotYetReadable("Not every chain has a draw after warm-up.")
        if n_draws < max(_FIRST_LOOK, GROWTH * self._n_judged) and not self._has_ended:
            return None
        self._n_judged, finished = n_draws, run.cut(Cut(run))
        # A divergence counts as soon as it is written, however far ahead its chain is.
        finished.statistics = replace(finished.statistics, diverging=run.statistics.diverging)
        return judge(self.selection.of(finished, judging=True), self.terms)

    def _is_worth_reading(self) -> bool:
        """Stan's files must be parsed to count their draws, so their size stands in."""
        if (progress := stan.progress(paths_in(self.source))) is None:
            return True
        size, self._has_ended = progress
        self._moved(size, has_draws=self._n_judged > 0)
        is_quiet = (
            time.monotonic() - self._moved_at > self._usual_patience() and not self._has_begun
        )
        is_due = self._has_ended or is_quiet or self._is_out_of_patience()
        if size < GROWTH * self._bytes_read and not is_due:
            return False
        self._bytes_read = size
        return True

    def _is_complete(self, run: Run) -> bool:
        """A store is made at full size, so one with no padding is complete.

        That must hold on two polls, as the statistics may be written after the draws.
        """
        shape, earlier = (int(run.finished.min()), run.n_draws), self._shape
        self._shape, planned = shape, run.sampler.planned_draws
        if callable(self.source):
            return shape[0] >= (planned or math.inf)
        return shape == earlier and shape[0] >= max(run.n_draws, planned or 1)

    def _moved(self, progress: int, *, has_draws: bool = True) -> None:
        if progress != self._progress:
            now = time.monotonic()
            if self._progress and has_draws:
                self._longest_pause = max(self._longest_pause, now - self._moved_at)
            self._progress, self._moved_at = progress, now

    def _usual_patience(self) -> float:
        return max(_POLLS_OF_PATIENCE * self.every, _PAUSES_OF_PATIENCE * self._longest_pause, 1)

    def _is_out_of_patience(self) -> bool:
        patience = self.patience or (self._usual_patience() if self._has_begun else math.inf)
        return time.monotonic() - self._moved_at > patience


def _passes(verdict: Verdict) -> bool:
    return outcome_of(verdict.findings) == "pass"


def _is_clean(verdict: Verdict) -> bool:
    """A run that is still going can afford to wait until no R-hat is unusually high."""
    notes = (finding.facts for finding in verdict.findings if finding.topic == "rhat_by_chance")
    return _passes(verdict) and all(note["count"] <= 2 * note["expected"] for note in notes)


def _unconfirmed(verdict: Verdict) -> Verdict:
    return Verdict(
        verdict.evidence, [Finding("undetermined", "unconfirmed"), *verdict.findings], None
    )


def _sleep(seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, PATIENCE_SECONDS))
