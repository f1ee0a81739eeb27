"""Steps of the definitions: W and V, Geyer's rule, and the Pareto likelihood's sum.

The first two are brief, so they keep the GIL: handing it over would take longer than they do.
"""

import numpy as np

from mcmcdiag.engine.arrays import Floats
from mcmcdiag.engine.loops.compiler import loop

_FACTORS = 32


@loop("(f8[:, ::1], f8[:, ::1], i8)", sums=True, nogil=False)
def variances(means: Floats, sums_of_squares: Floats, length: int) -> tuple[Floats, Floats]:
    """W, the mean of the segments' variances, and V = (N - 1)/N W + B/N, from (row, segment)."""
    n_rows, n_segments = means.shape
    within, total = np.empty(n_rows), np.empty(n_rows)
    for row in range(n_rows):
        all_squares = grand_mean = between = 0.0
        for segment in range(n_segments):
            all_squares += sums_of_squares[row, segment]
            grand_mean += means[row, segment]
        grand_mean /= n_segments
        for segment in range(n_segments):
            between += (means[row, segment] - grand_mean) ** 2
        within[row] = all_squares / (n_segments * (length - 1))
        total[row] = (length - 1) / length * within[row] + between / max(n_segments - 1, 1)
    return within, total


@loop("(f8[:, ::1], i8, i8, b1)", nogil=False)
def geyer_time(rho: Floats, length: int, n_pairs: int, drops_negative_last_lag: bool) -> Floats:
    """tau = -1 + 2 (P_0 + ... + P_K) + rho_(2K+2) for each row of (row, lag).

    P_k = rho_2k + rho_(2k+1), lowered to the smallest pair so far, and the sum ends before the
    first pair that is not positive. P_0 <= 0 gives 0; running into a NaN gives NaN.
    """
    tau = np.empty(len(rho))
    for row in range(len(rho)):
        total, smallest, lag = 0.0, np.inf, 0
        for _ in range(n_pairs):
            pair = rho[row, lag] + rho[row, lag + 1]
            if not pair > 0:
                break
            smallest = min(smallest, pair)
            total += smallest
            lag += 2
        last = rho[row, lag] if lag < length else 0.0
        if drops_negative_last_lag and last < 0 and last + rho[row, lag + 1] < 0:
            last = 0.0
        tau[row] = -1 + 2 * total + last
    return tau


@loop("(f8[:, ::1], f8[:, ::1])")
def sum_logs(thetas: Floats, excess: Floats) -> Floats:
    """The sum of log(1 - theta x) as (point, tail), for x as (step, tail).

    Logarithms are the cost, so each is of a product of many terms, unless that overflows.
    """
    n_steps, n_tails = excess.shape
    sums, products = np.zeros(thetas.shape), np.empty(n_tails)
    for first in range(0, n_steps, _FACTORS):
        last = min(first + _FACTORS, n_steps)
        for point in range(len(thetas)):
            products[:] = 1
            for step in range(first, last):
                for tail in range(n_tails):
                    products[tail] *= 1 - thetas[point, tail] * excess[np.uint64(step), tail]
            for tail in range(n_tails):
                if products[tail] != np.inf:
                    sums[point, tail] += np.log(products[tail])
                    continue
                for step in range(first, last):
                    sums[point, tail] += np.log1p(-thetas[point, tail] * excess[step, tail])
    return sums
