"""Judge every cell against the thresholds."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pandas as pd

from mcmcdiag.engine.arrays import Codes, Flags, Floats, Integers
from mcmcdiag.engine.conventions import PAPER
from mcmcdiag.engine.reasons import Reason
from mcmcdiag.labelled.apply import apply
from mcmcdiag.labelled.chunks import read_cells
from mcmcdiag.labelled.padding import finished_draws
from mcmcdiag.labelled.selection import Posterior
from mcmcdiag.verdict import screening


@dataclass(frozen=True)
class Thresholds:
    """What a cell must meet."""

    max_rhat: float
    min_ess: float


class Cause(IntEnum):
    """What stands out about a cell. The first that applies is given."""

    too_few_chains = 0
    too_few_draws = 1
    nonfinite = 2
    padded = 3
    constant = 4
    frozen = 5
    stuck_chain = 6
    scale = 7
    drift = 8
    location = 9
    low_ess = 10
    none = 11


CAUSE_TEXT = {
    Cause.too_few_chains: "too few chains",
    Cause.too_few_draws: "too few draws",
    Cause.nonfinite: "NaN or infinite draws",
    Cause.padded: "padded with zeros",
    Cause.frozen: "chains frozen apart",
    Cause.stuck_chain: "stuck chain",
    Cause.scale: "chains differ in scale",
    Cause.drift: "chains drift",
    Cause.location: "chains differ in location",
    Cause.low_ess: "low ESS",
}
"""The causes that need attention."""


class JudgedCells:
    """Every cell of every variable in one row of numbers each, addressed by position."""

    def __init__(self, posterior: Posterior, thresholds: Thresholds) -> None:
        self.posterior, self.thresholds = posterior, thresholds
        width = len(screening.COLUMNS)
        results = apply(posterior, screening.screen, PAPER, (width,))
        values = np.concatenate([part.values.reshape(-1, width).T for part in results.values()], 1)
        reason = np.concatenate([part.reasons[..., 0].ravel() for part in results.values()])
        self._names = list(results)
        self._starts = np.cumsum([0, *map(posterior.n_cells, results)])
        kinds = [variable.dtype.kind for variable in posterior.variables.values()]
        is_float = np.repeat(np.equal(kinds, "f"), np.diff(self._starts))
        # One finite float cell rules padding out, with no further reading.
        is_whole = np.isin(reason[is_float], (Reason.estimable, Reason.constant)).any()
        full = np.full(posterior.n_chains, posterior.n_draws)
        self.finished = full if is_whole else finished_draws(posterior)
        self.is_padded = bool((self.finished < full).any())
        padded = self.is_padded & ~is_float
        values[:, padded] = np.nan

        self.column: dict[str, Floats] = dict(zip(screening.COLUMNS, values, strict=True))
        self.r_hat = self.column["r_hat"]
        self.ess = np.fmin(self.column["ess_bulk"], self.column["ess_tail"])
        self.cause = self._causes(reason, padded)
        self.worst_first = self._worst_first()

    def _causes(self, reason: Codes, padded: Flags) -> Integers:
        max_rhat, location = self.thresholds.max_rhat, self.column["r_hat_location"]
        disagree = self.r_hat > max_rhat
        # A shifted chain raises the folded part too, so that part must clearly lead.
        mainly_scale = (location <= max_rhat) | (self.r_hat - 1 > 2 * (location - 1))
        applies = {
            Cause.too_few_chains: reason == Reason.too_few_chains,
            Cause.too_few_draws: reason == Reason.too_few_draws,
            Cause.nonfinite: reason == Reason.nonfinite,
            Cause.padded: padded,
            Cause.constant: reason == Reason.constant,
            Cause.frozen: (self.column["n_stuck"] > 0) & np.isnan(location),
            Cause.stuck_chain: self.column["n_stuck"] > 0,
            Cause.scale: disagree & mainly_scale,
            Cause.drift: disagree & (self.column["drifts"] == 1),
            Cause.location: disagree,
            Cause.low_ess: self.ess < self.thresholds.min_ess,
        }
        return np.select(list(applies.values()), list(applies), Cause.none)

    def _worst_first(self) -> Integers:
        """The cells that need attention: stuck ones, then by failing R-hat, then by ESS."""
        (cells,) = np.isin(self.cause, list(CAUSE_TEXT)).nonzero()
        cause = self.cause[cells]
        moving = ~np.isin(cause, (Cause.frozen, Cause.stuck_chain))
        r_hat = np.fmax(self.r_hat[cells], self.thresholds.max_rhat)
        return cells[np.lexsort((self.ess[cells], -r_hat, moving))]

    def shown(self, count: int) -> Integers:
        """The worst cells that fail or, if none does, the one with the lowest ESS."""
        cells: Integers = self.worst_first[self.cause[self.worst_first] >= Cause.frozen][:count]
        if not len(cells) and len(passing := self.having(Cause.none)):
            cells = passing[[self.ess[passing].argmin()]]
        return cells

    def having(self, cause: Cause) -> Integers:
        """The cells with this cause, worst first."""
        among = self.worst_first if cause in CAUSE_TEXT else np.arange(len(self.cause))
        cells: Integers = among[self.cause[among] == cause]
        return cells

    def _by_variable(self, cells: Integers) -> Iterator[tuple[Hashable, Integers, Integers]]:
        """Each variable, where its cells stand in `cells`, and their positions within it."""
        order = np.argsort(cells)
        bounds = np.searchsorted(cells[order], self._starts)
        for index in np.diff(bounds).nonzero()[0]:
            places = order[bounds[index] : bounds[index + 1]]
            yield self._names[index], places, cells[places] - self._starts[index]

    def labels(self, cells: Integers) -> list[str]:
        """Such as ``theta[Choate]``."""
        labels = np.empty(len(cells), object)
        for name, places, positions in self._by_variable(cells):
            labels[places] = self.posterior.cells.labels_in(name, positions)
        return list(labels)

    def draws(self, cells: Integers) -> dict[int, Floats]:
        """Read a few cells again, each as (chain, draw)."""
        found: dict[int, Floats] = {}
        for name, places, positions in self._by_variable(cells):
            read = read_cells(self.posterior, name, positions)
            found.update(zip(cells[places].tolist(), read, strict=True))
        return found

    def to_frame(self) -> pd.DataFrame:
        """The cells that need attention."""
        cells = self.worst_first
        names = np.array([str(name) for name in self._names], object)
        causes = np.array([CAUSE_TEXT.get(cause) for cause in Cause], object)
        conventions = np.array(["paper", "arviz"], object)
        columns = {
            "variable": names[np.searchsorted(self._starts, cells, side="right") - 1],
            **{name: self.column[name][cells] for name in ("r_hat", "ess_bulk", "ess_tail")},
            "cause": causes[self.cause[cells]],
            "convention": conventions[(self.column["fell_back"][cells] == 1).astype(int)],
        }
        return pd.DataFrame(columns, pd.Index(self.labels(cells), name="cell"))
