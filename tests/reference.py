"""The paper's estimators, slowly and literally, for one cell of shape (chain, draw).

It shares no code with the package. A function returns a number or raises `NotEstimable`.
"""

import math
from fractions import Fraction

import numpy as np
from scipy import stats

CODES = [
    *("estimable", "too_few_chains", "too_few_draws", "nonfinite", "constant"),
    *("stuck_chain", "unvisited_region", "antithetic", "ties"),
]


class NotEstimable(Exception):
    pass


class Borderline(Exception):
    """A pair of autocorrelations, or tau, is zero up to rounding, so either outcome is right."""


def outcome(function, x, *args):
    """The value and the name of the reason."""
    try:
        x = np.asarray(x, dtype=np.float64)
        gate(x)
        return function(x, *args), "estimable"
    except NotEstimable as error:
        return math.nan, error.args[0]


def is_constant(values):
    return values.max() == values.min()


def gate(x):
    if x.shape[0] < 2:
        raise NotEstimable("too_few_chains")
    if x.shape[1] < 4:
        raise NotEstimable("too_few_draws")
    if not np.isfinite(x).all():
        raise NotEstimable("nonfinite")
    if is_constant(x):
        raise NotEstimable("constant")


def scores(x):
    return stats.norm.ppf((stats.rankdata(x).reshape(x.shape) - 3 / 8) / (x.size + 1 / 4))


def quantile(x, u):
    return np.sort(x, axis=None)[max(math.ceil(x.size * Fraction(str(u))), 1) - 1]


def fold(x):
    return abs(x - np.median(x))


def split(x):
    n = x.shape[1] // 2
    return np.concatenate([x[:, :n], x[:, -n:]])


def whole(x):
    return x


def w_and_v(halves):
    n = halves.shape[1]
    w = halves.var(axis=1, ddof=1).mean()
    b = n * halves.mean(axis=1).var(ddof=1)
    return w, (n - 1) / n * w + b / n


def refuse_constant(x, series, cut, how_many):
    if how_many(is_constant(half) for half in cut(x)):
        raise NotEstimable("stuck_chain")
    if is_constant(series):
        raise NotEstimable("ties")
    if how_many(is_constant(half) for half in cut(series)):
        raise NotEstimable("unvisited_region")


def both(combine, *parts):
    values, reasons = [], []
    for part in parts:
        try:
            values.append(part())
        except NotEstimable as error:
            reasons.append(error.args[0])
    if reasons:
        raise NotEstimable(min(reasons, key=CODES.index))
    return combine(values)


def rhat_of(x, series, cut=split):
    refuse_constant(x, series, cut, all)
    w, v = w_and_v(cut(series))
    return math.sqrt(v / w)


def rhat(x, method):
    if method == "rank":
        return both(max, lambda: rhat(x, "z_scale"), lambda: rhat(x, "folded"))
    if method == "identity":
        return rhat_of(x, x, whole)
    return rhat_of(x, {"split": x, "z_scale": scores(x), "folded": scores(fold(x))}[method])


def autocorrelation(halves):
    n = halves.shape[1]
    w, v = w_and_v(halves)
    centred = halves - halves.mean(axis=1, keepdims=True)
    gamma = np.array([(centred[:, : n - t] * centred[:, t:]).sum(axis=1) / n for t in range(n)])
    return 1 - (w - (halves.var(axis=1, ddof=1) * (gamma / gamma[0])).mean(axis=1)) / v


def is_positive(value):
    if abs(value) < 1e-9:
        raise Borderline
    return value > 0


def ess_of(x, series, cut=split):
    series = series.astype(np.float64)
    refuse_constant(x, series, cut, any)
    halves = cut(series)
    n, rho = halves.shape[1], autocorrelation(halves)
    pairs = [rho[2 * k] + rho[2 * k + 1] for k in range((n - 2) // 2 + 1)]
    if not is_positive(pairs[0]):
        raise NotEstimable("antithetic")
    last = 0
    while last + 1 < len(pairs) and is_positive(pairs[last + 1]):
        last += 1
    tau = -1 + 2 * np.minimum.accumulate(pairs[: last + 1]).sum()
    if 2 * last + 2 < n:
        tau += rho[2 * last + 2]
    if not is_positive(tau):
        raise NotEstimable("antithetic")
    return min(halves.size / tau, halves.size * math.log10(halves.size))


def ess(x, method, prob=None):
    if method == "tail":
        low, high = prob or (0.05, 0.95)
        return both(min, lambda: ess(x, "quantile", low), lambda: ess(x, "quantile", high))
    if method == "identity":
        return ess_of(x, x, whole)
    series = {
        "bulk": lambda: scores(x),
        "z_scale": lambda: scores(x),
        "quantile": lambda: x <= quantile(x, prob),
        "median": lambda: x <= quantile(x, 0.5),
        "local": lambda: (quantile(x, prob[0]) <= x) & (x <= quantile(x, prob[1])),
        "mean": lambda: x,
        "sd": lambda: (x - x.mean()) ** 2,
        "folded": lambda: scores(fold(x)),
        "mad": lambda: fold(x) <= np.median(fold(x)),
    }
    return ess_of(x, series[method]())


def interval(x, prob):
    e = ess(x, "quantile", prob)
    return [quantile(x, v) for v in stats.beta.ppf([0.16, 0.84], e * prob + 1, e * (1 - prob) + 1)]


def mcse(x, method, prob=0.5):
    if method == "mean":
        return x.std(ddof=1) / math.sqrt(ess(x, "mean"))
    if method == "sd":
        d = (x - x.mean()) ** 2
        effective = ess(x, "sd")
        return math.sqrt(d.var() / effective / d.mean() / 4)
    lower, upper = interval(x, prob)
    return (upper - lower) / 2
