"""Every point on which ArviZ's estimators differ from the paper's."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Convention:
    """The rules that the one engine follows."""

    name: str
    ranks_after_split: bool
    """Leave an odd chain's middle draw out of the normal scores and of the fold's median."""
    interpolates_quantiles: bool
    autocovariance_ddof: int
    """Sums of lagged products are divided by N minus this."""
    unpaired_lags: int
    """Geyer's pairs stop at least this many lags before N."""
    drops_negative_last_lag: bool
    estimates_degenerate: bool
    """Give a number for constant half-chains, constant derived series and tau <= 0."""
    min_chains_for_ess: int
    interval_levels: tuple[float, float]
    rounds_interval_outward: bool


PAPER = Convention(
    name="paper",
    ranks_after_split=False,
    interpolates_quantiles=False,
    autocovariance_ddof=1,
    unpaired_lags=0,
    drops_negative_last_lag=False,
    estimates_degenerate=False,
    min_chains_for_ess=2,
    interval_levels=(0.16, 0.84),
    rounds_interval_outward=False,
)

ARVIZ = Convention(
    name="arviz",
    ranks_after_split=True,
    interpolates_quantiles=True,
    autocovariance_ddof=0,
    unpaired_lags=3,
    drops_negative_last_lag=True,
    estimates_degenerate=True,
    min_chains_for_ess=1,
    interval_levels=(0.1586553, 0.8413447),
    rounds_interval_outward=True,
)

CONVENTIONS = {convention.name: convention for convention in (PAPER, ARVIZ)}
