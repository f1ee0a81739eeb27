"""A block of cells as the measures see it: the reported values, and the tests behind them."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from mcmcdiag.engine.arrays import Codes, Flags, Floats
from mcmcdiag.engine.conventions import ARVIZ
from mcmcdiag.engine.draws import MIN_DRAWS, Draws
from mcmcdiag.engine.reasons import Estimate, Reason, first_reason
from mcmcdiag.engine.series import Series, sample_variance
from mcmcdiag.estimators import ess, nested, rhat
from mcmcdiag.verdict.batches import chain_offsets
from mcmcdiag.verdict.chance import Agreement, agreement
from mcmcdiag.verdict.standard import Standard

type Measure[T: np.generic] = Callable[["Block"], NDArray[T]]
"""One value a cell. Its return annotation gives the column's type."""

_ROUNDING_STEPS, _STEPS_IF_AGREEING = 4, 16
"""A product of n rounded numbers is off by about sqrt(n) steps, as on a correlation's diagonal."""
_CHAINS_FOR_THEIR_ESS = 64
"""From here on, the ESS from the chains' means is good to sqrt(2 / 63), under a fifth."""


class Block:
    """Each measure is computed once, so one may use another: ``block[r_hat]``."""

    def __init__(self, draws: Draws, standard: Standard) -> None:
        self.draws, self.standard = draws, standard
        self.fell_back = np.zeros(draws.n_cells, np.int8)
        """Why the paper's estimator declined, where ArviZ's stood in."""
        self._measured: dict[Measure[Any], NDArray[Any]] = {}

    def __getitem__[T: np.generic](self, measure: Measure[T]) -> NDArray[T]:
        if measure not in self._measured:
            self._measured[measure] = measure(self)
        return cast("NDArray[T]", self._measured[measure])

    @cached_property
    def too_few(self) -> Reason:
        """Why no cell can be judged, if that is so."""
        return self.draws.too_few(2, MIN_DRAWS if self.standard.superchains is None else 1)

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
        allowed = np.where(rhat.z_scale(draws).value < 1.1, _STEPS_IF_AGREEING, _ROUNDING_STEPS)
        is_whole = (draws.lowest % 1 == 0) & (draws.highest % 1 == 0) & (draws.block.itemsize == 8)
        return first_reason(draws.unusable, Reason.constant.where((n_steps <= allowed) & ~is_whole))

    @cached_property
    def usable(self) -> Flags:
        """Whether a cell can be judged."""
        return np.asarray(self.unjudged == 0)

    @cached_property
    def location(self) -> Agreement:
        """Of the normal scores."""
        return agreement(self.draws.scores, self.standard, self.usable)

    @cached_property
    def scale(self) -> Agreement:
        """Of the fold's normal scores."""
        return agreement(self.draws.folded_scores, self.standard, self.usable)

    @cached_property
    def tails(self) -> Series:
        """The indicators of the two tails, as (tail, cell)."""
        return self.draws.at_most(self.draws.quantiles(ess.TAIL_PROBS))

    def rhat_of(self, series: Series) -> Floats:
        """Nested where there are superchains. NaN if the series is constant."""
        if (members := self.standard.superchains) is None:
            within, total = series.variances
            return np.sqrt(total / within)
        between, within = nested.variances(series, members)
        return np.sqrt(1 + between / within)

    def ess_of(self, series: Series, stand_in: Callable[[Draws], Estimate], moves: Flags) -> Floats:
        """The lowest among a cell's rows. ArviZ's estimator stands in if the paper's declines."""
        draws, standard = self.draws, self.standard
        has_many = draws.n_chains >= _CHAINS_FOR_THEIR_ESS or draws.n_draws < MIN_DRAWS
        if standard.superchains is not None and has_many:
            means = chain_offsets(series, draws.n_chains).reshape(-1, draws.n_cells, draws.n_chains)
            return np.asarray(np.fmin.reduce(draws.n_chains / sample_variance(means)))
        estimate = ess.of_series(draws, series)
        value = estimate.value.reshape(-1, draws.n_cells).min(0)
        if (declined := moves & np.isnan(value)).any():
            self.fell_back[declined] = estimate.reason.reshape(-1, draws.n_cells).max(0)[declined]
            value[declined] = stand_in(draws.under(ARVIZ)).value[declined]
        return np.asarray(value)
