"""Kinds of run that the verdict was not tuned on. Tuning it on them would spoil the measure.

All are real samplers, and give draws as (chain, draw, cell). "Healthy" is as in `tests.kinds`.
The ESS in each docstring is the lowest bulk or tail ESS per run, by ArviZ, of one run 100 times as
long. Run this module to measure them again.
"""

import numpy as np
from numba import njit

WARMUP = 500


def _chains(sampler, rng, n_draws, *arguments, n_chains=4):
    return np.stack([sampler(rng, WARMUP + n_draws, *arguments)[WARMUP:] for _ in range(n_chains)])


def _data_rng():
    """The data are fixed, so that a kind has one posterior and one true ESS."""
    return np.random.default_rng(7)


@njit
def _accepts(rng, log_ratio):
    return rng.standard_exponential() > -log_ratio


@njit
def _heads(rng, log_odds):
    return rng.logistic() < log_odds


@njit
def _normal_above(rng, bound):
    value = -np.inf
    while value <= bound:
        if bound < 0.5:
            value = rng.standard_normal()
        else:  # plain rejection is too slow in the tail
            excess = rng.standard_exponential() / bound
            if _accepts(rng, -(excess**2) / 2):
                value = bound + excess
    return value


@njit
def _probit(rng, n, x, signs, n_latents):
    n_rows, n_slopes = x.shape
    covariance = np.linalg.inv(x.T @ x + np.eye(n_slopes) / 25)
    root, hat = np.linalg.cholesky(covariance), covariance @ x.T
    beta, draws = np.zeros(n_slopes), np.empty((n, n_slopes + n_latents))
    for t in range(n):
        latent = x @ beta
        for i in range(n_rows):
            latent[i] += signs[i] * _normal_above(rng, -signs[i] * latent[i])
        beta = hat @ latent + root @ rng.standard_normal(n_slopes)
        draws[t] = np.concatenate((beta, latent[:n_latents]))
    return draws


def probit(rng, n_draws=1500):
    """Four coefficients and 60 truncated latent values. ESS 1,072."""
    data = _data_rng()
    x = np.c_[np.ones(60), data.normal(size=(60, 3))]
    signs = np.sign(x @ [0.3, 0.8, -0.5, 0] + data.normal(size=60))
    return _chains(_probit, rng, n_draws, x, signs, 60)


def rare_probit(rng, n_draws=1000):
    """Two successes in 500 rows, so that the latent values pin the intercept. ESS 47."""
    x = np.c_[np.ones(500), _data_rng().normal(size=500)]
    return _chains(_probit, rng, n_draws, x, np.where(np.arange(500) < 2, 1.0, -1.0), 0)


@njit
def _selection(rng, n, gram, xy):
    """Unit noise, a standard normal slab, and a prior inclusion rate of 0.2."""
    p = len(xy)
    beta, draws = rng.standard_normal(p), np.empty((n, 2 * p + 1))
    for t in range(n):
        for j in range(p):
            beta[j] = 0
            precision, pull = gram[j, j] + 1, xy[j] - gram[j] @ beta
            if _heads(rng, np.log(0.25) + (pull**2 / precision - np.log(precision)) / 2):
                beta[j] = rng.normal(pull / precision, precision**-0.5)
        draws[t, :p], draws[t, p:-1], draws[t, -1] = beta, beta != 0, (beta != 0).sum()
    return draws


def _selecting(rng, n_draws, correlation, slopes):
    data = _data_rng()
    x = data.normal(size=(80, 25))
    x[:, 1] = correlation * x[:, 0] + np.sqrt(1 - correlation**2) * x[:, 1]
    y = x[:, : len(slopes)] @ slopes + data.normal(size=80)
    return _chains(_selection, rng, n_draws, x.T @ x, x.T @ y)


def selection(rng, n_draws=1000):
    """25 slopes, their indicators and the model's size. ESS 745."""
    return _selecting(rng, n_draws, 0.8, [0.3, 0.3, 1, -0.45, 0.25])


def collinear_selection(rng, n_draws=1000):
    """Either of two near-equal predictors will do, and they seldom swap. ESS 14."""
    return _selecting(rng, n_draws, 0.995, [0.75, 0.75, 1, -0.45, 0.25])


@njit
def _change_point(rng, n, totals):
    size = len(totals) - 1
    at, draws = size // 2, np.empty((n, 3))
    for t in range(n):
        early = rng.gamma(1 + totals[at], 1 / (1 + at))
        late = rng.gamma(1 + totals[-1] - totals[at], 1 / (1 + size - at))
        to = at + rng.integers(1, 7) * (1 if rng.random() < 0.5 else -1)
        if 0 < to < size:
            gain = (totals[to] - totals[at]) * np.log(early / late) - (to - at) * (early - late)
            if _accepts(rng, gain):
                at = to
        draws[t] = early, late, float(at)
    return draws


def change_point(rng, n_draws=2500):
    """Two Poisson rates by Gibbs, and the discrete time of the change by Metropolis. ESS 1,608."""
    counts = _data_rng().poisson(np.repeat([3.0, 1.0], [40, 60]))
    return _chains(_change_point, rng, n_draws, np.r_[0, counts.cumsum()])


@njit
def _centred(rng, n, y, start):
    """Group means seen with unit noise, under flat priors on their mean and sd."""
    k = len(y)
    mean, sd, draws = start, 1.0, np.empty((n, k + 2))
    for t in range(n):
        weight = sd**2 / (1 + sd**2)
        groups = mean + weight * (y - mean) + np.sqrt(weight) * rng.standard_normal(k)
        mean = groups.mean() + sd / np.sqrt(k) * rng.standard_normal()
        sd = np.sqrt(((groups - mean) ** 2).sum() / rng.chisquare(k - 1))
        draws[t, 0], draws[t, 1], draws[t, 2:] = mean, sd, groups
    return draws


def _group_means(spread):
    y = _data_rng().normal(size=40)
    return spread * y / y.std()


def multilevel(rng, n_draws=1000):
    """40 centred groups that the data tell apart. ESS 1,055."""
    return _chains(_centred, rng, n_draws, _group_means(1.7), 0.0)


def funnel(rng, n_draws=1000):
    """40 centred groups whose sd may be zero, where Gibbs sticks. ESS 20."""
    return _chains(_centred, rng, n_draws, _group_means(1.05), 0.0)


def one_seed(rng, n_draws=1000):
    """Chains start apart but share a seed, so they merge: the run is worth one chain."""
    seed, y = rng.integers(2**32), _group_means(1.7)
    starts = rng.normal(0, 3, 4)
    runs = [_centred(np.random.default_rng(seed), 10 + n_draws, y, start) for start in starts]
    return np.stack(runs)[:, 10:]


@njit
def _banana(point):
    return -(point[0] ** 2 + (point[1] - 0.7 * point[0] ** 2) ** 2 + (point[2] - point[1]) ** 2) / 2


@njit
def _slice(rng, n):
    here, draws = np.zeros(3), np.empty((n, 3))
    for t in range(n):
        for j in range(3):
            level, old = _banana(here) - rng.standard_exponential(), here[j]
            low = old - 10 * rng.random()
            high = low + 10
            while True:
                here[j] = rng.uniform(low, high)
                if _banana(here) > level:
                    break
                low, high = (here[j], high) if here[j] < old else (low, here[j])
        draws[t] = here
    return draws


def sliced_banana(rng, n_draws=3000):
    """One coordinate at a time along a curved ridge. ESS 966."""
    return _chains(_slice, rng, n_draws)


@njit
def _independence(rng, n, n_cells, width):
    """A standard normal target, and normal proposals of sd `width`."""
    here, draws = rng.standard_normal(n_cells), np.empty((n, n_cells))
    for t in range(n):
        there = width * rng.standard_normal(n_cells)
        if _accepts(rng, (there @ there - here @ here) * (width**-2 - 1) / 2):
            here = there
        draws[t] = here
    return draws


def wide_proposals(rng, n_draws=2000):
    """Eight cells that move together, and seldom. ESS 1,172."""
    return _chains(_independence, rng, n_draws, 8, 1.5)


def narrow_proposals(rng, n_draws=2000):
    """Proposals with lighter tails than the target, so that a chain sticks far out. ESS under 1."""
    return _chains(_independence, rng, n_draws, 8, 0.6)


@njit
def _two_modes(point, gap):
    near, far = point @ point, (point - gap) @ (point - gap)
    return np.logaddexp(np.log(0.7) - near / 2, np.log(0.3) - far / 2)


@njit
def _tempering(rng, n, powers, gap, start):
    here, draws = start + rng.standard_normal((len(powers), 2)), np.empty((n, 2))
    density = np.array([_two_modes(point, gap) for point in here])
    for t in range(n):
        for k, power in enumerate(powers):
            there = here[k] + 1.7 / np.sqrt(power) * rng.standard_normal(2)
            new = _two_modes(there, gap)
            if _accepts(rng, power * (new - density[k])):
                here[k], density[k] = there, new
        for k in range(t % 2, len(powers) - 1, 2):
            if _accepts(rng, (powers[k] - powers[k + 1]) * (density[k + 1] - density[k])):
                here[k], here[k + 1] = here[k + 1].copy(), here[k].copy()
                density[k], density[k + 1] = density[k + 1], density[k]
        draws[t] = here[0]
    return draws


def tempered(rng, n_draws=3000):
    """The coldest of four rungs, on two unequal modes 8.5 sd apart. ESS 1,086."""
    return _chains(_tempering, rng, n_draws, 0.35 ** np.arange(4), 6.0, 3.0)


def short_ladder(rng, n_draws=3000):
    """The same modes, with too little heat to cross often. ESS 163."""
    return _chains(_tempering, rng, n_draws, np.array([1, 0.55]), 6.0, 3.0)


@njit
def _ising(rng, n, side, coupling):
    spins, draws = np.sign(rng.standard_normal((side, side))), np.empty((n, side**2 + 1))
    for t in range(n):
        for i in range(side):
            for j in range(side):
                field = spins[i - 1, j] + spins[(i + 1) % side, j]
                field += spins[i, j - 1] + spins[i, (j + 1) % side]
                spins[i, j] = 1 if _heads(rng, 2 * coupling * field) else -1
        draws[t, 0], draws[t, 1:] = spins.mean(), spins.ravel()
    return draws


def warm_ising(rng, n_draws=500):
    """Sixteen chains of 64 spins and their mean. ESS 985."""
    return _chains(_ising, rng, n_draws, 8, 0.28, n_chains=16)


def cold_ising(rng, n_draws=500):
    """Near the critical coupling, where the lattice seldom turns over. ESS 167."""
    return _chains(_ising, rng, n_draws, 8, 0.38, n_chains=16)


@njit
def _mixture(rng, n, y, start, is_ordered):
    """Two unit normals. The cells are their means, a weight, and each point's component."""
    means, weight, draws = start.copy(), 0.5, np.empty((n, 3 + len(y)))
    for t in range(n):
        odds = np.log(weight / (1 - weight)) + ((y - means[0]) ** 2 - (y - means[1]) ** 2) / 2
        labels = rng.logistic(0, 1, len(y)) < odds
        for k in range(2):
            own = y[labels == k]
            precision = len(own) + 0.1
            means[k] = rng.normal(own.sum() / precision, precision**-0.5)
        weight = rng.beta(4 + labels.sum(), 4 + len(y) - labels.sum())
        if is_ordered and means[0] > means[1]:
            means, weight, labels = means[::-1].copy(), 1 - weight, ~labels
        draws[t, :2], draws[t, 2], draws[t, 3:] = means, weight, labels
    return draws


def _two_clusters():
    return np.repeat([-1.3, 1.3], [60, 40]) + _data_rng().normal(size=100)


def mixture(rng, n_draws=1000):
    """Ordered means, and 100 labels of which many hardly ever change. ESS 1,099."""
    return _chains(_mixture, rng, n_draws, _two_clusters(), np.array([-1.0, 1]), True)


def switched_labels(rng, n_draws=1000):
    """One chain of four names the components the other way, so the means are off by 0.5 sd."""
    starts = np.array([[-1.0, 1]] * 3 + [[1, -1]])
    y = _two_clusters()
    return np.concatenate(
        [_chains(_mixture, rng, n_draws, y, s, False, n_chains=1) for s in starts]
    )


@njit
def _noisy_metropolis(rng, n, noise):
    """Three standard normal cells, whose log density is estimated with an error of sd `noise`."""
    here, estimate, draws = np.zeros(3), -np.inf, np.empty((n, 3))
    for t in range(n):
        there = here + 1.3 * rng.standard_normal(3)
        new = noise * rng.standard_normal() - there @ there / 2
        if _accepts(rng, new - estimate):
            here, estimate = there, new
        draws[t] = here
    return draws


def pseudo_marginal(rng, n_draws=2500):
    """Eight chains at the usual noise of 1, which stick after a lucky estimate. ESS 1,097."""
    return _chains(_noisy_metropolis, rng, n_draws, 1.0, n_chains=8)


def noisy_pseudo_marginal(rng, n_draws=2500):
    """The same at a noise of 2.5. ESS 28."""
    return _chains(_noisy_metropolis, rng, n_draws, 2.5, n_chains=8)


@njit
def _given_steps(rng, n, steps):
    here, draws = rng.standard_normal(steps.shape[1]), np.empty_like(steps)
    for t in range(n):
        for j in range(len(here)):
            there = here[j] + steps[t, j]
            if _accepts(rng, (here[j] ** 2 - there**2) / 2):
                here[j] = there
        draws[t] = here
    return draws


def shared_proposals(rng, n_draws=2000):
    """Chains take the same proposed steps and accept them apart. They correlate by 0.46."""
    return _chains(_given_steps, rng, n_draws, rng.normal(0, 2.4, (WARMUP + n_draws, 10)))


HEALTHY = {
    "probit by data augmentation": probit,
    "variable selection with indicators": selection,
    "change point, Metropolis within Gibbs": change_point,
    "centred multilevel Gibbs": multilevel,
    "slice sampler on a banana": sliced_banana,
    "independence sampler, wide proposals": wide_proposals,
    "parallel tempering, two modes": tempered,
    "Ising model, warm": warm_ising,
    "mixture with labels": mixture,
    "pseudo-marginal Metropolis": pseudo_marginal,
}

FAULTY = {
    "probit with rare successes": rare_probit,
    "selection between collinear predictors": collinear_selection,
    "centred Gibbs in a funnel": funnel,
    "Gibbs chains with one seed": one_seed,
    "independence sampler, narrow proposals": narrow_proposals,
    "tempering on a short ladder": short_ladder,
    "Ising model, near critical": cold_ising,
    "mixture with switched labels": switched_labels,
    "pseudo-marginal, too noisy": noisy_pseudo_marginal,
    "Metropolis chains that share proposals": shared_proposals,
}


def lowest_ess(draws):
    """Bulk or tail, by ArviZ, so that the truth does not rest on the code under test."""
    from arviz_stats.base import array_stats

    return np.nanmin(
        [
            array_stats.ess(cell.astype(float), **how)
            for cell in np.moveaxis(draws, -1, 0)
            for how in ({"method": "bulk"}, {"method": "tail", "prob": (0.05, 0.95)})
        ]
    )


if __name__ == "__main__":
    for name, make in (HEALTHY | FAULTY).items():
        rng = np.random.default_rng(0)
        long_run = make(rng, 100 * make(rng).shape[1])
        print(f"{name}: ESS {lowest_ess(long_run) / 100:,.0f}", flush=True)
