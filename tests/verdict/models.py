"""Draws shaped as a sampler leaves them in a model with one fault."""

import numpy as np
import pytest
import xarray as xr

from tests.helpers import tree
from tests.simulate import ar1, labelled, normal
from tests.verdict.runs import STEPS, at_random, ridge, shifted

SHAPE = 4, 1000
NEVER, ALWAYS = np.zeros(SHAPE, bool), np.ones(SHAPE, bool)


def fit(draws, diverging=NEVER, **statistics):
    draws = labelled(**draws) if isinstance(draws, dict) else draws
    return tree(posterior=draws, sample_stats=labelled(diverging=diverging, **statistics))


def changed(data, change):
    """With another posterior."""
    draws = change(data["posterior"].to_dataset())
    return tree(posterior=draws, sample_stats=data["sample_stats"].to_dataset())


def sampled_with(data, library="pymc", **settings):
    return changed(data, lambda draws: draws.assign_attrs(inference_library=library, **settings))


def centred(phi=0.97, spread=1.0, *, diverges=True):
    tau, mu = np.exp(spread * ar1(phi, *SHAPE)), normal(*SHAPE, seed=1)
    offsets = normal(*SHAPE, 12, seed=2)
    draws = {"mu": mu, "tau": tau, "theta": mu[..., None] + tau[..., None] * offsets}
    density = -12 * np.log(tau) - (np.square(offsets).sum(-1) + mu**2 + np.log(tau) ** 2) / 2
    return fit(draws, (tau < 0.2) & at_random(0.3 * diverges), lp=density)


def centred_column():
    """Only the slopes, of a matrix of group effects, are in a funnel."""
    tau, effects = np.exp(ar1(0.97, *SHAPE)), normal(*SHAPE, 12, 2, seed=1)
    effects[..., 1] *= tau[..., None]
    variables = {
        "tau": (("chain", "draw"), tau),
        "b": (("chain", "draw", "group", "term"), effects),
    }
    return fit(xr.Dataset(variables, {"term": ["level", "slope"]}))


def random_walk():
    sigma = np.exp(ar1(0.97, *SHAPE))
    level = 30 * normal(*SHAPE, 1, seed=2) + (sigma[..., None] * normal(*SHAPE, 40, seed=1)).cumsum(
        -1
    )
    return fit({"sigma": sigma, "level": level})


def pinned_offsets():
    tau = np.exp(0.2 * ar1(0.97, *SHAPE))
    effects = np.linspace(-1.6, 1.6, 12) + 0.02 * normal(*SHAPE, 12, seed=1)
    return fit({"tau": tau, "z": effects / tau[..., None]})


def uncentred_predictor(phi=0.97, **statistics):
    slope = 0.01 * ar1(phi, *SHAPE)
    intercept = 9.9 - 2005 * slope + 0.05 * normal(*SHAPE, seed=1)
    return fit({"intercept": intercept, "slope": slope}, **statistics)


def two_intercepts():
    return fit(ridge(0.01))


def product():
    return fit(np.exp(ridge(0.01)))


def modes(first, second, **statistics):
    places = np.array([first, second, first, first])[:, None]
    return fit({"mu": normal(*SHAPE, len(first)) + places}, **statistics)


def wall(sign=1):
    draws = {"other": normal(*SHAPE, seed=1), "x": sign * (2 + abs(normal(*SHAPE)))}
    return fit(draws, at_random(0.6, seed=5))


def improper():
    return fit({"other": normal(*SHAPE, seed=1), "x": 1e9 * normal(*SHAPE).cumsum(1)})


def divergent(**statistics):
    return fit({"x": normal(*SHAPE)}, at_random(0.005, seed=5), **statistics)


def slow(**statistics):
    return fit({"x": ar1(0.93, *SHAPE)}, **statistics)


def cut_short(depth=10):
    return slow(reached_max_treedepth=at_random(0.5), tree_depth=depth * ALWAYS)


def far_start():
    return fit({"x": normal(*SHAPE) + 50 * np.exp(-STEPS / 10)})


def drifting():
    return fit({"x": normal(*SHAPE) + STEPS / 1000})


def one_seed():
    return fit({"x": normal(*SHAPE)[[0, 1, 2, 0]]})


def one_chain_off():
    return fit({"x": shifted(1, normal(*SHAPE))})


SMALLER_STEPS = {"target_accept": 0.95}
FAULTS = {
    # The fit, the topic that leads its report, and its remedy's action, variables and settings.
    "funnel": (centred, "funnel", "non_centre", ["theta", "tau"], SMALLER_STEPS),
    "funnel in a column": (centred_column, "funnel", "non_centre", ["b", "tau"], SMALLER_STEPS),
    "funnel in steps": (random_walk, "funnel", "non_centre", ["level", "sigma"], SMALLER_STEPS),
    "pinned offsets": (pinned_offsets, "pinned_offsets", "centre", ["z", "tau"], {}),
    "predictor": (uncentred_predictor, "ridge", "decorrelate", ["slope", "intercept"], {}),
    "sum": (two_intercepts, "ridge", "identify", ["b", "a"], {}),
    "product": (product, "ridge", "identify", ["b", "a"], {}),
    "labels": (lambda: modes([0, 9], [9, 0]), "modes", "break_symmetry", ["mu"], {}),
    "sign": (lambda: modes([5, -8], [-5, 8]), "modes", "break_symmetry", ["mu"], {}),
    "modes": (lambda: modes([0, 9], [20, 9]), "modes", "inspect_modes", ["mu"], {}),
    "wall": (wall, "wall", "bound", ["x"], SMALLER_STEPS),
    "improper": (improper, "improper", "add_prior", ["x"], {}),
    "large steps": (divergent, "divergences", "target_accept", [], SMALLER_STEPS),
    "short trees": (cut_short, "short_trees", "max_depth", [], {"max_depth": 12}),
    "short run": (
        slow,
        "low_ess",
        "more_draws",
        [],
        {"draws": pytest.approx(650 / 4 * 1.93 / 0.07, rel=0.25)},
    ),
    "far start": (far_start, "burn_in", "drop_burn_in", [], {"burn_in": pytest.approx(70, abs=30)}),
    "drift": (drifting, "rhat_drift", "more_warmup", [], {"warmup": 2000}),
    "short warm-up": (
        lambda: sampled_with(slow(), tuning_steps=20),
        "short_warmup",
        "more_warmup",
        [],
        {"warmup": 1000},
    ),
    "one seed": (one_seed, "identical_chains", "new_seeds", [], {}),
}
EDITS = [name for name, (*_, variables, _) in FAULTS.items() if variables]
"""The faults that call for a change to the model."""
