"""Runs whose truth is known: healthy kinds, and kinds with one planted fault.

Each kind takes a random generator and gives draws as (chain, draw, cell). Healthy chains start in
their stationary law, are at least 15 autocorrelation times long, and have a true ESS from 650.
"""

from functools import partial

import numpy as np
from scipy.signal import lfilter

from mcmcdiag.words import counted
from tests.simulate import labelled


def walk(rng, phi, *shape):
    noise = rng.standard_normal(shape)
    noise[:, 1:] *= np.sqrt(1 - phi**2)
    return lfilter([1], [1, -phi], noise, axis=1)


def with_ess(rng, ess, *shape):
    """Normal AR(1) chains with this true bulk ESS. Their tail ESS is higher."""
    tau = shape[0] * shape[1] / ess
    return walk(rng, (tau - 1) / (tau + 1), *shape)


def repeats(rng, ess, *shape):
    """Independent draws, each held for a geometric time, so that every ESS is the same."""
    tau = shape[0] * shape[1] / ess
    is_new = rng.random(shape) > (tau - 1) / (tau + 1)
    since = np.maximum.accumulate(is_new * np.arange(shape[1])[:, None], axis=1)
    return np.take_along_axis(rng.standard_normal(shape), since, axis=1)


def metropolis(rng, n_chains, n_draws, n_cells, step=2.4):
    """A random walk on each normal cell. Bulk and tail tau are under 5."""
    draws = np.empty((n_draws, n_chains, n_cells))
    here = rng.standard_normal(draws.shape[1:])
    for draw in draws:
        there = here + step * rng.standard_normal(here.shape)
        draw[...] = here = np.where(
            2 * rng.exponential(size=here.shape) > there**2 - here**2, there, here
        )
    return draws.transpose(1, 0, 2)


def hmc(rng, n_chains, n_draws, n_cells, n_steps=8):
    """Leapfrog with a Metropolis step, on normal cells of which some turn half-way round."""
    scale = np.linspace(0.7, 2, n_cells)
    draws = np.empty((n_draws, n_chains, n_cells))
    here = scale * rng.standard_normal(draws.shape[1:])
    for draw in draws:
        step = rng.uniform(0.2, 0.4, (n_chains, 1))
        there, momentum = here, rng.standard_normal(here.shape)
        before = ((here / scale) ** 2 + momentum**2).sum(-1)
        for _ in range(n_steps):
            momentum = momentum - step / 2 * there / scale**2
            there = there + step * momentum
            momentum = momentum - step / 2 * there / scale**2
        after = ((there / scale) ** 2 + momentum**2).sum(-1)
        draw[...] = here = np.where(
            (2 * rng.exponential(size=n_chains) > after - before)[:, None], there, here
        )
    return draws.transpose(1, 0, 2)


def slow_component(rng, weight, ess, *shape):
    slow_tau = (shape[0] * shape[1] / ess - (1 - weight)) / weight
    slow = walk(rng, (slow_tau - 1) / (slow_tau + 1), *shape)
    return np.sqrt(1 - weight) * rng.standard_normal(shape) + np.sqrt(weight) * slow


def mixed_speeds(rng, *shape):
    parts = [with_ess(rng, ess, *shape[:2], shape[2] // 4) for ess in (650, 1000, 4000, 8000)]
    return np.concatenate(parts, axis=-1)


def dependent(rng, ess, *shape):
    """Cells with a correlation of 0.98."""
    return 0.99 * with_ess(rng, ess, *shape[:2], 1) + 0.141 * with_ess(rng, ess, *shape)


def simplex(rng, *shape):
    weights = np.exp(with_ess(rng, 800, *shape))
    return (weights / weights.sum(-1, keepdims=True)).astype(np.float32)


def contaminated(rng, *shape):
    return rng.standard_normal(shape) * np.where(rng.random(shape) < 0.001, 100, 1)


def superchained(draws, n_superchains=16):
    ids = np.arange(len(draws)) // (len(draws) // n_superchains)
    return labelled(x=draws).assign_coords(superchain=("chain", ids))


def beside_effects(rng, ess, n_scalars):
    """The first scalar has this ESS, the others 650, and the 1,000 effects 1,700."""
    scalars = {f"s{i}": with_ess(rng, 650 if i else ess, 4, 1000) for i in range(n_scalars)}
    return labelled(x=with_ess(rng, 1700, 4, 1000, 1000), **scalars)


def jumping(rng):
    """Two modes 10 sd apart, with one jump in each of two chains."""
    draws = with_ess(rng, 1700, 4, 1000, 5)
    draws[0, rng.integers(300, 700) :, 0] += 10
    draws[1, : rng.integers(300, 700), 0] += 10
    draws[2, :, 0] += 10
    return draws


def spike_and_slab(rng, *shape):
    """Zero, except where a slow series is in its top 2%."""
    return (walk(rng, 0.85, *shape) > 2.054) * rng.standard_normal(shape)


def narrow_spike(rng, *shape):
    """A Gibbs sampler's indicator, which picks a spike of sd 0.01 or a slab of sd 1."""
    return np.where(repeats(rng, 900, *shape) > 2.8, 1, 0.01) * rng.standard_normal(shape)


def short_hmc(rng, start, n_warmup, n_draws, correlation, mean=0.0):
    """HMC of eight steps on equally correlated normal cells, from `start` as (chain, cell)."""
    n_chains, n_cells = start.shape
    along = correlation / (1 - correlation + n_cells * correlation)

    def gradient(x):
        return (x - along * x.sum(-1, keepdims=True)) / (1 - correlation)

    here, draws = start - mean, np.empty((n_warmup + n_draws, n_chains, n_cells))
    for draw in draws:
        step = rng.uniform(0.5, 1, (n_chains, 1)) * 0.7 / n_cells**0.25
        there, momentum = here, rng.standard_normal(here.shape)
        before = (here * gradient(here) + momentum**2).sum(-1)
        for _ in range(8):
            momentum = momentum - step / 2 * gradient(there)
            there = there + step * momentum
            momentum = momentum - step / 2 * gradient(there)
        after = (there * gradient(there) + momentum**2).sum(-1)
        is_taken = 2 * rng.exponential(size=n_chains) > after - before
        draw[...] = here = np.where(is_taken[:, None], there, here)
    return draws[n_warmup:].transpose(1, 0, 2) + mean


def biased_superchains(rng):
    """Started as the manual says, and given too little warm-up to cross the slow direction."""
    starts = rng.uniform(-2, 2, (16, 400)) + rng.uniform(-2, 2, (16, 1))
    return superchained(short_hmc(rng, starts.repeat(8, 0), 30, 10, 0.2, mean=1.0))


def _kind(make, *arguments):
    return lambda rng: make(rng, *arguments)


HEALTHY = {
    **{
        f"{m} x {n:,}, {counted(k, 'cell')}, ESS {ess:,}": _kind(with_ess, ess, m, n, k)
        for m, n, k, ess in [
            *((4, 1000, k, 650) for k in (1, 10, 100, 3000)),
            *(
                (4, 1000, 1000, 1700),
                (4, 200, 100_000, 650),
                (2, 1000, 30, 650),
                (2, 10_000, 30, 650),
            ),
            *(
                (4, 10_000, 100, 650),
                (8, 100, 100, 650),
                (44, 150, 300, 660),
                (128, 100, 100, 1920),
            ),
            *(
                (128, 50, 10, 6400),
                (36, 20, 1000, 720),
                (1024, 20, 100, 15_400),
                (1024, 150, 10, 15_400),
            ),
        ]
    },
    "mixed speeds": _kind(mixed_speeds, 4, 1000, 400),
    "4 scalars beside 1,000 effects": _kind(beside_effects, 650, 4),
    "dependent cells": _kind(dependent, 650, 4, 1000, 200),
    "simplex, float32": _kind(simplex, 4, 1000, 20),
    "slow component, 10%": _kind(slow_component, 0.1, 650, 4, 1000, 300),
    "slow component, 3%": _kind(slow_component, 0.03, 700, 4, 1000, 300),
    "slow component, 1%": _kind(slow_component, 0.01, 1300, 4, 1000, 1000),
    "slow component, 64 chains": _kind(slow_component, 0.1, 1000, 64, 100, 100),
    "antithetic": _kind(walk, -0.7, 4, 1000, 300),
    "antithetic, with slow folds": _kind(walk, -0.93, 4, 1000, 300),
    "Cauchy": lambda rng: with_ess(rng, 1000, 4, 1000, 300) / with_ess(rng, 1000, 4, 1000, 300),
    "log-normal": lambda rng: np.exp(3 * with_ess(rng, 650, 4, 1000, 300)),
    "rare outliers": _kind(contaminated, 4, 1000, 1000),
    "counts": lambda rng: np.floor(np.exp(with_ess(rng, 650, 4, 1000, 300))).astype(int),
    "sticky Bernoulli(0.03)": lambda rng: repeats(rng, 650, 4, 1000, 300) > 1.88,
    "Bernoulli(0.01), 512 x 20": lambda rng: rng.random((512, 20, 100)) < 0.01,
    "Bernoulli(0.001)": lambda rng: rng.random((4, 1000, 200)) < 0.001,
    "spike and slab, 128 x 30": lambda rng: (
        (rng.random((128, 30, 200)) < 0.002) * rng.normal(size=(128, 30, 200))
    ),
    "one slow chain of 4": lambda rng: np.concatenate(
        [walk(rng, phi, 1, 1000, 20) for phi in (0, 0, 0, 0.88)]
    ),
    "one slow chain of 8": lambda rng: np.concatenate(
        [walk(rng, phi, 1, 1000, 20) for phi in [0] * 7 + [0.92]]
    ),
    "repeats, 1 cell": _kind(repeats, 650, 4, 1000, 1),
    "repeats, 1,000 cells": _kind(repeats, 650, 4, 1000, 1000),
    "repeats, 256 x 40": _kind(repeats, 3900, 256, 40, 300),
    "Metropolis": _kind(metropolis, 4, 850, 500),
    "Metropolis, 128 x 80": _kind(metropolis, 128, 80, 200),
    "HMC": _kind(hmc, 4, 1000, 100),
    "superchains, 1,024 x 20, tau 40": lambda rng: superchained(walk(rng, 0.95, 1024, 20, 30)),
    "superchains, 1,024 x 20, repeats": lambda rng: superchained(repeats(rng, 2000, 1024, 20, 30)),
    "superchains, HMC, 256 x 10": lambda rng: superchained(hmc(rng, 256, 10, 100)),
    "superchains, HMC, 1,024 x 5": lambda rng: superchained(hmc(rng, 1024, 5, 100)),
    "superchains, HMC, 256 x 30": lambda rng: superchained(hmc(rng, 256, 30, 100, n_steps=10)),
    "spike and slab, 4 x 1,000": _kind(spike_and_slab, 4, 1000, 100),
    "narrow spike and slab": _kind(narrow_spike, 4, 1000, 100),
    "superchains, 128 x 50, tau 10": lambda rng: superchained(with_ess(rng, 650, 128, 50, 100), 8),
}


def among(n_cells, plant):
    """One cell with a fault, among healthy ones with an ESS of 1,700."""

    def make(rng):
        draws = with_ess(rng, 1700, 4, 1000, n_cells)
        plant(rng, draws[..., rng.integers(n_cells)])
        return draws

    return make


def shift(size, rng, cell):
    cell[rng.integers(len(cell))] += size


def halve(rng, cell):
    cell[1] /= 2


def stall(rng, cell):
    cell[2, 400:600] = 2 + 0.05 * cell[2, 400:600]


def warm_up(rng, cell):
    cell += 4 * np.exp(-np.arange(cell.shape[1]) / 30)


def warm_up_in_one(rng, cell):
    cell[0, :200] += np.linspace(4, 0, 200)


def slow(ess, rng, cell):
    cell[...] = with_ess(rng, ess, *cell.shape)


def changed(change, *shape, ess=1700):
    def make(rng):
        draws = with_ess(rng, ess, *shape)
        change(draws)
        return draws

    return make


def add(where, amount):
    def change(draws):
        draws[where] += amount

    return change


def copy(start):
    def change(draws):
        draws[2, start:] = draws[0, start:]

    return change


def freeze(draws):
    draws[0, -100:] = draws[0, -100]


def side_by_side(rng, n_cells=10, at=0):
    """Two cells lie along a thin ridge, and each chain keeps its own line across it."""
    draws = with_ess(rng, 1700, 4, 1000, n_cells)
    across = draws[..., at + 1] + np.c_[[-1.5, -0.5, 0.5, 1.5]]
    draws[..., at + 1] = draws[..., at] + 0.02 * across
    return draws


def across_a_curve(rng):
    """The same across a parabola."""
    draws = with_ess(rng, 1700, 4, 1000, 10)
    draws[..., 4] = draws[..., 3] ** 2 + 0.002 * (draws[..., 4] + np.c_[[-1.5, -0.5, 0.5, 1.5]])
    return draws


def other_correlation(rng):
    """Every chain has the same margins, but in one, two cells have a correlation of 0.8."""
    draws = with_ess(rng, 1700, 4, 1000, 10)
    draws[2, :, 7] = 0.8 * draws[2, :, 1] + 0.6 * draws[2, :, 7]
    return draws


def hidden_slow(rng, n_cells):
    """Among independent draws, one cell has a slow component, and a true ESS of 130."""
    draws = rng.standard_normal((4, 1000, n_cells))
    draws[..., 0] = np.sqrt(0.85) * draws[..., 0] + np.sqrt(0.15) * walk(rng, 0.99, 4, 1000)
    return draws


def far_visit(rng, n_cells):
    draws, start = rng.standard_normal((4, 1000, n_cells)), rng.integers(200, 750)
    draws[rng.integers(4), start : start + 50, 0] += 50
    return draws


def copied_in_mid_run(draws):
    draws[2, 500:700] = draws[0, 300:500]


def shuffled(rng):
    data = labelled(x=with_ess(rng, 200, 4, 1000, 10)).assign_coords(draw=np.arange(1000))
    return data.isel(draw=rng.permutation(1000))


def _decay(size, time, n_draws):
    return size * np.exp(-np.arange(n_draws) / time)[:, None]


FAULTY = {
    "1 of 1,000: a chain shifted by 0.6 sd": among(1000, partial(shift, 0.6)),
    "1 of 1,000: a chain at half the scale": among(1000, halve),
    "1 of 1,000: a chain stalled in a tail": among(1000, stall),
    "1 of 1,000: leftover warm-up": among(1000, warm_up),
    "1 of 1,000: warm-up left in one chain": among(1000, warm_up_in_one),
    "1 of 1,000: ESS 120": among(1000, partial(slow, 120)),
    "1 of 4 scalars beside 1,000 effects: ESS 250": _kind(beside_effects, 250, 4),
    "1 of 10: a chain shifted by 0.5 sd": among(10, partial(shift, 0.5)),
    "1 of 10: ESS 200": among(10, partial(slow, 200)),
    "1 of 10: ESS 300": among(10, partial(slow, 300)),
    "1 of 1: ESS 300": among(1, partial(slow, 300)),
    "128 x 100: 3 chains in a mode 4 sd away": changed(
        add(np.s_[:3, :, 0], 4), 128, 100, 10, ess=4000
    ),
    "128 x 100: a shared warm-up": changed(add(..., _decay(2, 8, 100)), 128, 100, 10, ess=4000),
    "128 x 100: chains that barely move": _kind(walk, 0.97, 128, 100, 10),
    "a shared drift of 0.6 sd": changed(add(..., np.linspace(0, 0.6, 1000)[:, None]), 4, 1000, 10),
    "128 x 100: a shared drift of 0.5 sd": changed(
        add(..., np.linspace(0, 0.5, 100)[:, None]), 128, 100, 10, ess=4000
    ),
    "10 wild draws in each chain": changed(
        add(np.s_[:, :10, 0], np.linspace(50, 0, 10)), 4, 1000, 100
    ),
    "10 wild draws in one chain": changed(
        add(np.s_[1, :10, 0], np.linspace(50, 0, 10)), 4, 1000, 10
    ),
    "20 wild draws at the end": changed(add(np.s_[:, -20:, 0], 50), 4, 1000, 10),
    "a chain frozen for its last tenth": changed(freeze, 4, 1000, 10),
    "superchains, a chain in another mode": lambda rng: superchained(
        changed(add(3, 100), 128, 30, 10)(rng), 8
    ),
    "superchains that started at random in two modes": lambda rng: superchained(
        with_ess(rng, 3000, 384, 20, 3) + 20 * rng.integers(2, size=(384, 1, 1))
    ),
    "chains that jump between modes": jumping,
    "chains in step": lambda rng: (
        with_ess(rng, 425, 1, 1000, 10) + 1e-6 * rng.normal(size=(4, 1000, 10))
    ),
    "a copied chain": changed(copy(0), 4, 1000, 10),
    "a chain copied from draw 950": changed(copy(950), 4, 1000, 10),
    "a run joined to itself": lambda rng: np.tile(with_ess(rng, 850, 4, 500, 10), (1, 2, 1)),
    "shuffled draws": shuffled,
    "side by side across a ridge": side_by_side,
    "the same in cells 201 and 202 of 300": _kind(side_by_side, 300, 200),
    "the same in cells 1,901 and 1,902 of 3,000": _kind(side_by_side, 3000, 1900),
    "side by side across a curved ridge": across_a_curve,
    "a chain with another correlation": other_correlation,
    "1 of 1: a slow component, ESS 130": _kind(hidden_slow, 1),
    "1 of 1,000: a slow component, ESS 130": _kind(hidden_slow, 1000),
    "1 of 1: a far visit in mid-run": _kind(far_visit, 1),
    "1 of 1,000: a far visit in mid-run": _kind(far_visit, 1000),
    "200 draws copied in mid-run": changed(copied_in_mid_run, 4, 1000, 10),
    "superchains, biased by a short warm-up": biased_superchains,
    "a chain off by 0.1 sd in 200 cells": changed(add(0, 0.1), 4, 1000, 200),
    "a chain off by 0.06 sd in 3,000 cells": changed(add(0, 0.06), 4, 1000, 3000),
}
