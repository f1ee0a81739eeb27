"""A block of cells as the measures see it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from mcmcdiag.engine.arrays import Codes, Flags, Floats
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.reasons import Estimate, Reason, first_reason
from mcmcdiag.engine.series import Series
from mcmcdiag.estimators import ess, rhat
from mcmcdiag.verdict.calibration.standard import RHAT_BACKSTOP, Agreement, Standard

type Measure[T: np.generic] = Callable[[Block], NDArray[T]]
"""One value a cell. Its return annotation gives the column's type."""

_ROUNDING_STEPS, _STEPS_IF_AGREEING = 4, 16
"""A cell whose range is this many rounding steps is constant. A sum of n rounded terms, as on the
diagonal of a correlation matrix, is off by about sqrt(n) steps."""


class Block:
    """Each measure is computed once, so one may use another: ``block[r_hat]``."""

    def __init__(self, draws: Draws, standard: Standard) -> None:
        self.draws, self.has_log_zero = _with_log_zero_lowest(draws)
        self.standard = standard
        self.fell_back = np.zeros(draws.n_cells, np.int8)
        """Why the paper's estimator declined, where ArviZ's stood in."""
        self._measured: dict[Measure[Any], NDArray[Any]] = {}

    def __getitem__[T: np.generic](self, measure: Measure[T]) -> NDArray[T]:
        if measure not in self._measured:
            self._measured[measure] = measure(self)
        return cast("NDArray[T]", self._measured[measure])

    @cached_property
    def unjudged(self) -> Codes:
        """Why a cell cannot be judged."""
        draws = self.draws
        if draws.block.dtype.kind != "f":
            return draws.unusable
        step = np.finfo(np.promote_types(draws.block.dtype, np.float32)).eps
        n_steps = (draws.highest - draws.lowest) / np.maximum(draws.highest, -draws.lowest) / step
        if not (n_steps <= _STEPS_IF_AGREEING).any():
            return draws.unusable
        # A float32 quantity on a large offset can be nearly as narrow, but then its chains differ.
        agrees = rhat.z_scale(draws).value < RHAT_BACKSTOP
        allowed = np.where(agrees, _STEPS_IF_AGREEING, _ROUNDING_STEPS)
        is_whole = (draws.lowest % 1 == 0) & (draws.highest % 1 == 0) & (draws.block.itemsize == 8)
        return first_reason(draws.unusable, Reason.constant.where((n_steps <= allowed) & ~is_whole))

    @cached_property
    def usable(self) -> Flags:
        """Whether a cell can be judged."""
        return np.asarray(self.unjudged == 0)

    @cached_property
    def location(self) -> Agreement:
        """Of the normal scores."""
        return self.standard.agreement(self.draws.scores, self.usable)

    @cached_property
    def scale(self) -> Agreement:
        """Of the fold's normal scores."""
        return self.standard.agreement(self.draws.folded_scores, self.usable)

    @cached_property
    def tails(self) -> Series:
        """The indicators of the two tails, as (tail, cell)."""
        return self.draws.at_most(self.draws.quantiles(ess.TAIL_PROBS))

    @cached_property
    def chains(self) -> Floats:
        """The draws as (cell, chain, draw)."""
        return self.draws.values.reshape(self.draws.block.shape)

    def ess_of(self, series: Series, stand_in: Callable[[Draws], Estimate], moves: Flags) -> Floats:
        """The lowest among a cell's rows. ArviZ's estimator stands in if the paper's declines."""
        draws = self.draws
        if (from_means := self.standard.ess_from_means(series)) is not None:
            return np.asarray(np.fmin.reduce(from_means.reshape(-1, draws.n_cells)))
        estimate = ess.of_series(draws, series)
        value = estimate.value.reshape(-1, draws.n_cells).min(0)
        if (declined := moves & np.isnan(value)).any():
            self.fell_back[declined] = estimate.reason.reshape(-1, draws.n_cells).max(0)[declined]
            value[declined] = stand_in(draws.under(ARVIZ)).value[declined]
        return np.asarray(value)


def _with_log_zero_lowest(draws: Draws) -> tuple[Draws, Flags]:
    """Minus infinity has a rank, and a log probability can take it by design."""
    if not np.count_nonzero(draws.nonfinite) or not (zeros := np.isneginf(draws.block)).any():
        return draws, np.zeros(draws.n_cells, bool)
    lowest = np.min(draws.block, axis=(1, 2), keepdims=True, where=~zeros, initial=0)
    finite = np.where(zeros, 2 * lowest - 1, draws.block)
    return Draws(finite, draws.convention, draws.scratch), zeros.any((1, 2))
