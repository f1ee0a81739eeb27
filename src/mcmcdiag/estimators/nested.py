"""Nested R-hat (Margossian et al. 2024), which compares groups of short chains."""

import numpy as np
from numpy.typing import ArrayLike

from mcmcdiag.engine.arrays import Floats, Integers
from mcmcdiag.engine.draws import MIN_DRAWS, Draws
from mcmcdiag.engine.reasons import Estimate, Reason
from mcmcdiag.engine.series import Series, sample_variance
from mcmcdiag.estimators import rhat


def superchains(ids: ArrayLike, n_chains: int) -> Integers:
    """The chains of each superchain, as (superchain, member)."""
    ids = np.asarray(ids)
    if ids.shape != (n_chains,):
        raise ValueError(
            f"superchain_ids needs one id for each of the {n_chains} chains, "
            f"but has shape {ids.shape}."
        )
    sizes = np.unique_counts(ids).counts
    if len(set(sizes)) > 1:
        raise ValueError(
            "Every superchain needs the same number of chains, but superchain_ids gives them "
            f"from {sizes.min()} to {sizes.max()}."
        )
    return ids.argsort(kind="stable").reshape(len(sizes), sizes.max(initial=0))


def of_series(draws: Draws, series: Series, members: Integers) -> Estimate:
    """sqrt(1 + variance between superchains / mean variance within one)."""
    n_superchains, n_members = members.shape
    if n_superchains < 2:
        return Estimate.refused(Reason.too_few_chains, series.shape)
    is_split = series.segments is draws.halves
    min_draws = MIN_DRAWS if is_split else 1 if n_members > 1 else 2
    if reason := draws.too_few(2, min_draws):
        return Estimate.refused(reason, series.shape)

    between, within = variances(series, members)
    return rhat.gated(draws, series, np.sqrt(1 + between / within), within == 0)


def variances(series: Series, members: Integers) -> tuple[Floats, Floats]:
    """Between the superchains' means, and within a superchain on average."""

    def grouped(by_segment: Floats) -> Floats:
        by_chain = by_segment.reshape(len(by_segment), members.size, -1)
        return by_chain.take(members, axis=1).reshape(len(by_segment), len(members), -1)

    means = grouped(series.moments.means)
    spreads = grouped(series.moments.sums_of_squares) / max(series.segments.length - 1, 1)
    return sample_variance(means.mean(-1)), (sample_variance(means) + spreads.mean(-1)).mean(-1)
