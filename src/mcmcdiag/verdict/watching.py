"""When to look at a running sampler again, and when to believe a pass."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from mcmcdiag.engine.blocks import PATIENCE_SECONDS
from mcmcdiag.labelled.selection import Selection
from mcmcdiag.readers import stan
from mcmcdiag.readers.inputs import paths_in
from mcmcdiag.run.cutting import Cut
from mcmcdiag.run.run import Run
from mcmcdiag.run.source import NotYetReadable
from mcmcdiag.verdict.findings import Finding, Outcome
from mcmcdiag.verdict.judge import Limits, judge
from mcmcdiag.verdict.judgement import Judgement

GROWTH = 4 / 3
"""Between looks, so that all of them cost at most four checks of the last."""
_FIRST_LOOK = 20
"""Draws a chain. Fewer cannot be put to every rule."""
_POLLS_OF_PATIENCE, _PAUSES_OF_PATIENCE = 120, 20
"""Ten minutes by default, and longer for a sampler that writes in rare bursts."""
_REST = 10
"""A poll that judged nothing is followed by a rest at least this many times as long."""

_UNCONFIRMED = Outcome(
    "undetermined",
    "unconfirmed",
    "The draws so far pass, but a run that is looked at again and again can pass once by luck.",
    "Wait for the next look.",
)


@dataclass
class Watcher:
    """Polls a source, and judges it whenever it has grown enough."""

    source: Any
    selection: Selection
    limits: Limits
    every: float
    patience: float | None
    on_wait: Callable[[str], None] = lambda why: None

    def __post_init__(self) -> None:
        self._n_judged = self._bytes_read = 0
        self._has_passed = self._has_ended = False
        self._last_data: Any = None
        self._shape: tuple[int, int] | None = None
        self._progress, self._moved_at, self._longest_pause = 0, time.monotonic(), 0.0

    def looks(self) -> Iterator[Judgement]:
        """Until a pass is confirmed or the run has ended."""
        while True:
            started, judgement = time.monotonic(), None
            self._has_ended = False
            try:
                judgement = self._poll()
            except (NotYetReadable, FileNotFoundError, BlockingIOError) as error:
                if self._has_ended or self._is_out_of_patience():
                    raise
                self.on_wait(str(error))
            if judgement is None:
                _sleep(max(self.every, _REST * (time.monotonic() - started)))
            elif self._has_ended or (_is_clean(judgement) and self._has_passed):
                yield judgement
                return
            else:
                self._has_passed = judgement.ok
                yield _unconfirmed(judgement) if judgement.ok else judgement
                _sleep(self.every)

    def _poll(self) -> Judgement | None:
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
        with self.selection.open(data, short_chains=True, judging=True) as posterior:
            run = posterior.run
            if not self._bytes_read:
                self._moved(int(run.finished.sum()))
                self._has_ended |= self._is_complete(run)
            self._has_ended |= self._is_out_of_patience()
            n_draws = int(run.finished.min())
            if not n_draws:
                raise NotYetReadable("Not every chain has a draw after warm-up.")
            if n_draws < max(_FIRST_LOOK, GROWTH * self._n_judged) and not self._has_ended:
                return None
            self._n_judged = n_draws
            return judge(self.selection.of(run.cut(Cut(run)), judging=True), self.limits)

    def _is_worth_reading(self) -> bool:
        """Stan's files must be parsed to count their draws, so their size stands in."""
        if (progress := stan.progress(paths_in(self.source))) is None:
            return True
        size, self._has_ended = progress
        self._moved(size, has_draws=self._n_judged > 0)
        if size < GROWTH * self._bytes_read and not (self._has_ended or self._is_out_of_patience()):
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

    def _is_out_of_patience(self) -> bool:
        usual = max(_POLLS_OF_PATIENCE * self.every, _PAUSES_OF_PATIENCE * self._longest_pause, 1)
        has_begun = self._n_judged or (self._shape and self._shape[0])
        patience = self.patience or (usual if has_begun else math.inf)
        return time.monotonic() - self._moved_at > patience


def _is_clean(judgement: Judgement) -> bool:
    """A run that is still going can afford to wait until no R-hat is unusually high."""
    notes = (finding.facts for finding in judgement.findings if finding.topic == "rhat_by_chance")
    return judgement.ok and all(note["count"] <= 2 * note["expected"] for note in notes)


def _unconfirmed(judgement: Judgement) -> Judgement:
    finding = Finding(_UNCONFIRMED.severity, _UNCONFIRMED.topic, _UNCONFIRMED.message)
    evidence = replace(judgement.evidence, outcomes=[_UNCONFIRMED, *judgement.evidence.outcomes])
    return Judgement([finding, *judgement.findings], evidence)


def _sleep(seconds: float) -> None:
    end = time.monotonic() + seconds
    while (left := end - time.monotonic()) > 0:
        time.sleep(min(left, PATIENCE_SECONDS))
