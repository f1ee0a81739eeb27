"""The models on which the rules for remedies were tuned. All data are simulated."""

import bambi as bmb
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pymc as pm
from scipy.interpolate import BSpline
from scipy.special import expit

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import Bambi, NumPyro, PyMC, Stan


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def coin_flips(log_odds):
    return np.random.default_rng(0).binomial(1, expit(log_odds))


def effects(name, mean, sd, size, *, centred):
    """Normal effects in PyMC, sampled as they are or through standard offsets."""
    if centred:
        return pm.Normal(name, mean, sd, shape=size)
    return pm.Deterministic(name, mean + sd * pm.Normal(f"{name}_offset", shape=size))


def numpyro_effects(name, mean, sd, size, *, centred, suffix="offset"):
    """The same in NumPyro."""
    if centred:
        return numpyro.sample(name, dist.Normal(mean, sd).expand([size]))
    offset = numpyro.sample(f"{name}_{suffix}", dist.Normal().expand([size]))
    return numpyro.deterministic(name, mean + sd * offset)


def regression(x, y):
    """A linear regression in NumPyro, with nothing wrong in it."""
    beta = numpyro.sample("beta", dist.Normal(0, 10).expand([x.shape[1]]))
    sigma = numpyro.sample("sigma", dist.HalfNormal(2))
    numpyro.sample("y", dist.Normal(numpyro.deterministic("fitted", x @ beta), sigma), obs=y)


@model(
    PyMC(),
    parameters="mu county_sd county floor_effect sigma",
    right="non_centre",
    edits={"non_centre": "county county_sd"},
)
def radon_centred(edit):
    where, floor = np.arange(90) % 30, noise(90, seed=1) > 0.5
    y = 1.3 + 0.1 * noise(30, seed=2)[where] - 0.6 * floor + 0.8 * noise(90)
    mu, county_sd = pm.Normal("mu", 0, 5), pm.HalfNormal("county_sd", 1)
    county = effects("county", mu, county_sd, 30, centred=not edit)
    fitted = pm.Deterministic("fitted", county[where] + pm.Normal("floor_effect", 0, 5) * floor)
    radon = pm.Normal("radon", fitted, pm.HalfNormal("sigma", 2), observed=y)
    pm.Deterministic("log_lik", pm.logp(radon, y))


@model(
    NumPyro(statistics=True),
    parameters="step_sd level sigma",
    right="non_centre",
    edits={"non_centre": "level step_sd"},
)
def local_level(edit):
    y = np.cumsum(0.1 * noise(40, seed=3)) + noise(40, seed=4)
    step_sd = numpyro.sample("step_sd", dist.HalfNormal(1))
    if edit:
        steps = numpyro.sample("steps", dist.Normal().expand([40]))
        level = numpyro.deterministic("level", step_sd * jnp.cumsum(steps))
    else:
        level = numpyro.sample("level", dist.GaussianRandomWalk(step_sd, 40))
    sigma = numpyro.sample("sigma", dist.HalfNormal(2))
    numpyro.deterministic("residual", y - level)
    numpyro.sample("y", dist.Normal(level, sigma), obs=y)


@model(
    Stan(),
    parameters="mu precision theta",
    right="non_centre",
    edits={"non_centre": "theta precision"},
)
def trials_precision(edit):
    se = np.linspace(0.3, 0.9, 20)
    return {"J": 20, "y": 0.4 + se * noise(20, seed=5), "se": se, "non_centre": int(bool(edit))}


@model(
    PyMC(),
    parameters="mean sd coef sigma",
    right="non_centre",
    edits={"non_centre": "coef sd"},
)
def slopes_in_a_matrix(edit):
    """The intercepts differ widely, and are rightly centred. The slopes hardly differ."""
    x = noise(6, 16, seed=6)
    y = 2 * noise(16, seed=7) + 0.5 * x + noise(6, 16, seed=8)
    mean, sd = pm.Normal("mean", 0, 5, shape=2), pm.HalfNormal("sd", 2, shape=2)
    if edit:
        intercept = effects("intercept", mean[0], sd[0], 16, centred=True)
        slope = effects("slope", mean[1], sd[1], 16, centred=False)
    else:
        coef = pm.Normal("coef", mean, sd, shape=(16, 2))
        intercept, slope = coef[:, 0], coef[:, 1]
    fitted = pm.Deterministic("fitted", intercept + slope * x)
    pm.Normal("y", fitted, pm.HalfNormal("sigma", 2), observed=y)


@model(
    NumPyro(),
    parameters="tau lam beta sigma",
    right="non_centre",
    edits={"non_centre": "beta tau lam"},
)
def horseshoe(edit):
    x = noise(40, 15, seed=9)
    y = 0.7 * x[:, 0] + noise(40, seed=10)
    tau = numpyro.sample("tau", dist.HalfNormal(0.2))
    lam = numpyro.sample("lam", dist.HalfCauchy(1).expand([15]))
    scale = tau * lam / jnp.sqrt(1 + (tau * lam) ** 2)  # regularised by a slab of width 1
    if edit:
        beta = numpyro.deterministic("beta", scale * numpyro.sample("z", dist.Normal(0 * lam)))
    else:
        beta = numpyro.sample("beta", dist.Normal(0, scale))
    sigma = numpyro.sample("sigma", dist.HalfNormal(2))
    numpyro.sample("y", dist.Normal(numpyro.deterministic("fitted", x @ beta), sigma), obs=y)


@model(
    PyMC(),
    parameters="mu store_sd store_offset",
    right="centre",
    edits={"centre": "store_offset store_sd"},
)
def busy_stores(edit):
    sales = np.random.default_rng(0).poisson(np.exp(7 + 0.8 * noise(40, seed=11)))
    mu, store_sd = pm.Normal("mu", 5, 5), pm.HalfNormal("store_sd", 2)
    store = effects("store", mu, store_sd, 40, centred=bool(edit))
    pm.Poisson("sales", pm.Deterministic("rate", pm.math.exp(store)), observed=sales)


@model(
    Bambi(),
    parameters="sigma dose 1|batch_sigma",
    right="centre",
    edits={"centre": "1|batch 1|batch_sigma"},
)
def precise_batches(edit):
    """Bambi samples offsets, and drops them from its result."""
    batch, dose = np.arange(240) % 30, noise(240, seed=12)
    y = 2 * noise(30, seed=13)[batch] + 0.5 * dose + 0.2 * noise(240, seed=14)
    table = pd.DataFrame({"y": y, "dose": dose, "batch": batch})
    return bmb.Model("y ~ 0 + dose + (1|batch)", table, noncentered=not edit)


@model(
    PyMC(),
    parameters="intercept trend rain_effect sigma",
    right="decorrelate",
    edits={"decorrelate": "intercept trend"},
)
def yield_by_year(edit):
    year, rain = np.repeat(np.arange(2015, 2025), 4), noise(40, seed=15)
    y = 8 + 0.1 * (year - 2020) + 0.4 * rain + 0.5 * noise(40, seed=16)
    line = pm.Normal("intercept", 0, 1000) + pm.Normal("trend", 0, 10) * (year - 2020 * bool(edit))
    fitted = pm.Deterministic("fitted", line + pm.Normal("rain_effect", 0, 10) * rain)
    pm.Normal("y", fitted, pm.HalfNormal("sigma", 2), observed=y)


@model(
    Bambi("nutpie"),
    parameters="sigma Intercept kelvin kelvin_squared",
    right="decorrelate",
    edits={"decorrelate": "Intercept kelvin kelvin_squared"},
)
def quadratic_in_kelvin(edit):
    kelvin = np.linspace(295, 301, 40)
    y = 5 + 0.3 * (kelvin - 298) - 0.1 * (kelvin - 298) ** 2 + 0.5 * noise(40, seed=17)
    x = kelvin - 298 * bool(edit)
    table = pd.DataFrame({"y": y, "kelvin": x, "kelvin_squared": x**2})
    priors = {"common": bmb.Prior("Normal", mu=0, sigma=100)}
    return bmb.Model("y ~ kelvin + kelvin_squared", table, priors=priors)


@model(
    NumPyro(statistics=True),
    parameters="mean_ability ability difficulty",
    right="identify",
    edits={"identify": "mean_ability ability difficulty"},
)
def rasch_unanchored(edit):
    answers = coin_flips(noise(40, 1, seed=18) - 0.7 * noise(8, seed=19))
    mean = 0 if edit else numpyro.sample("mean_ability", dist.Normal(0, 100))
    ability = numpyro.sample("ability", dist.Normal(mean, 1).expand([40]))
    difficulty = numpyro.sample("difficulty", dist.Normal(0, 100).expand([8]))
    chance = numpyro.deterministic("chance", 1 / (1 + jnp.exp(difficulty - ability[:, None])))
    numpyro.sample("answers", dist.Bernoulli(chance), obs=answers)


@model(
    PyMC(),
    parameters="abundance catchability depth_effect",
    right="identify",
    edits={"identify": "abundance catchability"},
)
def catch_product(edit):
    depth = noise(30, seed=20)
    catch = np.random.default_rng(0).poisson(5000 * np.exp(0.3 * depth))
    catchability = 0.1 if edit else pm.LogNormal("catchability", -2, 2)
    scale = pm.LogNormal("abundance", 10, 2) * catchability
    expected = pm.Deterministic("expected", scale * pm.math.exp(pm.Normal("depth_effect") * depth))
    pm.Poisson("catch", expected, observed=catch)


@model(
    PyMC("pymc"),
    parameters="weight centre spread",
    right="break_symmetry",
    edits={"break_symmetry": "centre spread weight"},
)
def mixture_labels(edit):
    y = np.concatenate([-2 + 0.6 * noise(40, seed=21), 2 + noise(70, seed=22)])
    ordered = {"transform": pm.distributions.transforms.ordered, "initval": [-1, 1]}
    weight = pm.Dirichlet("weight", [2, 2])
    centre = pm.Normal("centre", 0, 5, shape=2, **(ordered if edit else {}))
    spread = pm.LogNormal("spread", 0, 0.5, shape=2)
    pm.Deterministic("overall_mean", weight @ centre)
    pm.NormalMixture("y", weight, centre, spread, observed=y)


START_IN_ONE_MODE = numpyro.infer.init_to_value(
    values={"first_loading": jnp.ones(1), "other_loadings": jnp.array([1.0, -1, 1, 1])}
)


@model(
    NumPyro(kernel={"init_strategy": START_IN_ONE_MODE}),
    parameters="loading score sigma",
    right="break_symmetry",
    edits={"break_symmetry": "loading score"},
)
def factor_sign(edit):
    """A positive loading alone leaves a false mode, so the edit also starts the chains in one."""
    y = noise(40, 1, seed=23) * np.array([1.2, 0.9, -0.8, 1, 0.6]) + 0.8 * noise(40, 5, seed=24)
    if edit:
        first = numpyro.sample("first_loading", dist.LogNormal(0, 0.5).expand([1]))
        rest = numpyro.sample("other_loadings", dist.Normal().expand([4]))
        loading = numpyro.deterministic("loading", jnp.concatenate([first, rest]))
    else:
        loading = numpyro.sample("loading", dist.Normal().expand([5]))
    score = numpyro.sample("score", dist.Normal().expand([40]))
    sigma = numpyro.sample("sigma", dist.HalfNormal(1))
    numpyro.deterministic("communality", loading**2 / (loading**2 + sigma**2))
    numpyro.sample("y", dist.Normal(score[:, None] * loading, sigma), obs=y)


@model(
    PyMC(),
    parameters="frequency amplitude sigma",
    right="inspect_modes",
    edits={"inspect_modes": "frequency amplitude sigma"},
)
def unknown_period(edit):
    """The edit keeps the mode with the highest density, as a user would who had looked."""
    time = np.linspace(0, 6, 60)
    y = np.sin(3 * time) + 0.3 * noise(60, seed=25)
    frequency = pm.Uniform("frequency", *((2.5, 3.5) if edit else (0.5, 8)))
    wave = pm.Deterministic("wave", pm.LogNormal("amplitude", 0, 0.3) * np.sin(frequency * time))
    pm.Normal("y", wave, pm.HalfNormal("sigma", 1), observed=y)


@model(
    Stan(),
    parameters="threshold log_rate load_effect",
    right="bound",
    edits={"bound": "threshold"},
)
def failure_threshold(edit):
    load = noise(40, seed=26)
    time = 3 + np.random.default_rng(0).exponential(np.exp(1 - 0.4 * load))
    return {"N": 40, "time": time, "load": load, "bound": int(bool(edit))}


@model(
    Stan(),
    parameters="alpha b_age b_exposed",
    right="add_prior",
    edits={"add_prior": "b_exposed"},
)
def separated_logistic(edit):
    age, exposed = noise(50, seed=27), (np.arange(50) < 8).astype(int)
    y = coin_flips(0.8 * age - 0.5) | exposed
    return {"N": 50, "age": age, "exposed": exposed, "y": y, "add_prior": int(bool(edit))}


@model(
    PyMC(),
    parameters="length amplitude z",
    right="target_accept",
    twin_settings={"target_accept": 0.99},
)
def gaussian_process_counts(edit):
    x = np.linspace(0, 10, 12)
    counts = np.random.default_rng(0).poisson(np.exp(1 + 0.8 * np.sin(x / 2)))
    length, amplitude = pm.InverseGamma("length", 5, 12), pm.HalfNormal("amplitude", 1)
    covariance = np.exp(-0.5 * ((x - x[:, None]) / length) ** 2) + 1e-4 * np.eye(12)
    root = amplitude * pm.math.cholesky(covariance)
    f = pm.Deterministic("f", root @ pm.Normal("z", shape=12))
    pm.Poisson("counts", np.exp(1 + f), observed=counts)


@model(
    NumPyro(statistics=True),
    parameters="beta sigma",
    right="max_depth",
    settings={"max_depth": 2},
)
def spline_with_short_trees(edit):
    x = np.linspace(0, 1, 60)
    basis = BSpline.design_matrix(x, np.r_[[0] * 3, np.linspace(0, 1, 10), [1] * 3], 3).toarray()
    regression(basis, np.sin(6 * x) + 0.3 * noise(60, seed=28))


@model(Stan(), parameters="vmax km sigma", right="more_draws", settings={"draws": 150})
def drug_elimination(edit):
    y = [9.1, 7.0, 6.2, 4.3, 3.5, 2.0, 1.6, 0.6]
    return {"N": 8, "time": np.arange(1.0, 9), "y": y}


@model(
    NumPyro(kernel={"step_size": 0.04}),
    parameters="beta",
    right="drop_burn_in more_warmup",
    settings={"warmup": 0, "max_depth": 4},
)
def no_warm_up(edit):
    x = noise(25, 3, seed=29)
    beta = numpyro.sample("beta", dist.StudentT(4, 0, 50).expand([3]))
    fitted = numpyro.deterministic("fitted", x @ beta)
    y = x @ np.array([12, -8, 4]) + noise(25, seed=30)
    numpyro.sample("y", dist.StudentT(4, fitted, 1), obs=y)


@model(
    PyMC("pymc"),
    parameters="capacity rate midpoint sigma",
    right="more_warmup drop_burn_in",
    settings={"warmup": 10},
)
def growth_barely_tuned(edit):
    day = np.arange(30.0)
    y = 80 * expit(0.4 * (day - 14)) + 3 * noise(30, seed=31)
    capacity, rate = pm.LogNormal("capacity", 3, 1), pm.LogNormal("rate", -1, 1)
    size = capacity * pm.math.sigmoid(rate * (day - pm.Normal("midpoint", 10, 10)))
    pm.Normal("y", pm.Deterministic("size", size), pm.HalfNormal("sigma", 10), observed=y)


@model(NumPyro(), parameters="beta sigma", right="new_seeds", settings={"seeds": "0012"})
def repeated_seed(edit):
    x = noise(50, 4, seed=32)
    regression(x, x[:, 0] + noise(50, seed=33))
