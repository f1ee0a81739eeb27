"""Models written blind to the rules, which have changed since. All data are simulated."""

import bambi as bmb
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pymc as pm
from numpy.random import default_rng
from scipy.special import expit, softmax

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import Bambi, NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import coin_flips, effects, noise, numpyro_effects


@model(
    PyMC(),
    parameters="level ageing improvement cohort_sd cohort",
    right="non_centre",
    edits={"non_centre": "cohort cohort_sd"},
)
def cohort_mortality(edit):
    """A Gompertz life table with an effect for each birth cohort, though none stands out."""
    age, period = np.indices((10, 8)).reshape(2, -1)
    born, age, period = period - age + 9, age - 4.5, period - 3.5
    deaths = default_rng(401).poisson(500 * np.exp(-4 + 0.25 * age - 0.04 * period))
    line = pm.Normal("level", -4, 2) + pm.Normal("ageing") * age + pm.Normal("improvement") * period
    cohort = effects("cohort", 0, pm.HalfNormal("cohort_sd", 0.5), 17, centred=not edit)
    rate = pm.Deterministic("rate", pm.math.exp(line + cohort[born]))
    counted = pm.Poisson("deaths", 500 * rate, observed=deaths)
    pm.Deterministic("log_lik", pm.logp(counted, deaths))


@model(
    PyMC(),
    parameters="ability easiness bias_sd bias",
    right="non_centre",
    edits={"non_centre": "bias bias_sd"},
)
def translated_items(edit):
    """Each item may be biased in each language, but the translations are faithful."""
    language = np.arange(80) % 4
    answers = coin_flips(noise(80, 1, seed=402) + 0.8 * noise(7, seed=403))
    ability, easiness = pm.Normal("ability", shape=80), pm.Normal("easiness", 0, 1.5, shape=7)
    bias = effects("bias", 0, pm.HalfNormal("bias_sd", 0.5), (4, 7), centred=not edit)
    local = pm.Deterministic("local_easiness", easiness + bias)
    pm.Bernoulli("answers", logit_p=ability[:, None] + local[language], observed=answers)


@model(
    PyMC(),
    parameters="mean_log_ec50 steepness line_sd log_ec50 sigma",
    right="non_centre",
    edits={"non_centre": "log_ec50 line_sd"},
)
def cell_line_potency(edit):
    """Dose-response curves of cell lines that are about equally sensitive."""
    log_dose = np.linspace(-1, 5, 5)[:, None]
    y = expit(1.2 * (2 + 0.08 * noise(14, seed=404) - log_dose)) + 0.12 * noise(5, 14, seed=405)
    mean, line_sd = pm.Normal("mean_log_ec50", 2, 2), pm.HalfNormal("line_sd", 1)
    log_ec50 = effects("log_ec50", mean, line_sd, 14, centred=not edit)
    pm.Deterministic("ec50", pm.math.exp(log_ec50))
    curve = pm.math.sigmoid(pm.LogNormal("steepness", 0, 0.5) * (log_ec50 - log_dose))
    pm.Normal("y", pm.Deterministic("viability", curve), pm.HalfNormal("sigma", 0.3), observed=y)


@model(
    NumPyro(),
    parameters="zero_point slope scatter true_width true_brightness",
    right="non_centre",
    edits={"non_centre": "true_brightness scatter"},
)
def galaxy_scaling(edit):
    """Errors in both variables, which are larger than the scatter about the line."""
    width, error = noise(30, seed=406), default_rng(407).uniform(0.4, 0.8, 30)
    x, y = width + 0.1 * noise(30, seed=408), 1 + 0.6 * width + error * noise(30, seed=409)
    true_width = numpyro.sample("true_width", dist.Normal(0, 2).expand([30]))
    line = numpyro.sample("zero_point", dist.Normal(0, 5))
    line += numpyro.sample("slope", dist.Normal(0, 2)) * true_width
    scatter = numpyro.sample("scatter", dist.HalfNormal(1))
    true_brightness = numpyro_effects("true_brightness", line, scatter, len(line), centred=not edit)
    numpyro.deterministic("log_lik", dist.Normal(true_brightness, error).log_prob(y))
    numpyro.sample("x", dist.Normal(true_width, 0.1), obs=x)
    numpyro.sample("y", dist.Normal(true_brightness, error), obs=y)


@model(
    NumPyro(statistics=True),
    parameters="start growth bend_sd bend weekend sigma",
    right="non_centre",
    edits={"non_centre": "bend bend_sd"},
)
def trend_with_bends(edit):
    """A piecewise linear trend whose changes of slope are shrunk, for steady growth."""
    day = np.arange(84)
    time, off = day / 42 - 1, (day % 7 > 4) - 2 / 7
    y = 3 + 0.8 * time - 0.5 * off + 0.4 * noise(84, seed=410)
    hinges = np.maximum(time[:, None] - np.linspace(-0.8, 0.8, 12), 0)
    line = np.vander(time, 2)
    hinges -= line @ np.linalg.lstsq(line, hinges)[0]  # so that bends do not compete with the line
    bend_sd = numpyro.sample("bend_sd", dist.HalfNormal(0.15))
    bend = numpyro_effects("bend", 0, bend_sd, 12, centred=not edit)
    start = numpyro.sample("start", dist.Normal(0, 5))
    growth = numpyro.sample("growth", dist.Normal(0, 2))
    trend = numpyro.deterministic("trend", start + growth * time + hinges @ bend)
    numpyro.deterministic("change_in_growth", bend.sum())
    fitted = trend + numpyro.sample("weekend", dist.Normal()) * off
    numpyro.sample("y", dist.Normal(fitted, numpyro.sample("sigma", dist.HalfNormal(1))), obs=y)


@model(
    Stan(),
    parameters="productivity crowding persistence process_sd deviation",
    right="non_centre",
    edits={"non_centre": "deviation process_sd"},
)
def salmon_recruitment(edit):
    """A Ricker curve with autoregressive deviations, which the survey's errors swamp."""
    spawners = default_rng(411).uniform(0.3, 3, 32)
    recruits = spawners * np.exp(1.5 - 0.6 * spawners + 0.4 * noise(32, seed=412))
    return {"T": 32, "spawners": spawners, "recruits": recruits, "non_centre": int(bool(edit))}


@model(
    PyMC(),
    parameters="mean_log_hazard plan_sd plan_offset tenure_effect",
    right="centre",
    edits={"centre": "plan_offset plan_sd"},
)
def churn_by_plan(edit):
    """Survival in discrete time, with thousands of subscribers on each plan."""
    tenure = np.log(np.arange(1, 7))[:, None] - 1
    hazard = 1 - np.exp(-np.exp(-2.5 + 0.7 * noise(25, seed=413) - 0.4 * tenure))
    fates = np.vstack([hazard, np.ones(25)]) * np.vstack([np.ones(25), np.cumprod(1 - hazard, 0)])
    left = default_rng(414).multinomial(8000, fates.T).T[:-1]
    at_risk = 8000 - left.cumsum(axis=0) + left
    mean, plan_sd = pm.Normal("mean_log_hazard", -2, 2), pm.HalfNormal("plan_sd", 1)
    plan = effects("plan", mean, plan_sd, 25, centred=bool(edit))
    rate = pm.math.exp(plan + pm.Normal("tenure_effect") * tenure)
    pm.Deterministic("retention", pm.math.exp(-rate.sum(axis=0)))
    pm.Binomial("left", at_risk, 1 - pm.math.exp(-rate), observed=left)


@model(
    PyMC(),
    parameters="base gradient relief z",
    right="centre",
    edits={"centre": "z relief"},
)
def levelled_terrain(edit):
    """A whitened Gaussian process, though levelling gives each height almost exactly."""
    place = default_rng(415).uniform(-1, 1, (36, 2))
    root = np.linalg.cholesky(np.exp(-np.linalg.norm(place - place[:, None], axis=2) / 0.4))
    y = 1 + 0.5 * place[:, 0] + root @ noise(36, seed=416) + 0.015 * noise(36, seed=417)
    plane = pm.Normal("base", 0, 5) + pm.Normal("gradient", 0, 2) * place[:, 0]
    factor = pm.HalfNormal("relief", 2) * root
    if edit:
        height = pm.MvNormal("height", plane, chol=factor)
    else:
        height = pm.Deterministic("height", plane + factor @ pm.Normal("z", shape=36))
    pm.Normal("y", height, 0.015, observed=y)


@model(
    PyMC(),
    parameters="location co2_effect tide_effect scale",
    right="decorrelate",
    edits={"decorrelate": "location co2_effect"},
)
def highest_tides(edit):
    """Gumbel maxima against the log of carbon dioxide, which has moved by a few per cent."""
    log_co2, tide = np.log(np.linspace(400, 420, 48)), noise(48, seed=418)
    y = 2 + 4 * (log_co2 - 6) + 0.2 * tide + default_rng(419).gumbel(0, 0.15, 48)
    x = log_co2 - log_co2.mean() * bool(edit)
    line = pm.Normal("location", 0, 100) + pm.Normal("co2_effect", 0, 20) * x
    mode = pm.Deterministic("mode", line + pm.Normal("tide_effect") * tide)
    scale = pm.HalfNormal("scale", 1)
    pm.Deterministic("return_level", mode[-1] + scale * np.log(100))
    pm.Gumbel("y", mode, scale, observed=y)


@model(
    NumPyro(),
    parameters="intercept ph_effect lactate_effect age_effect",
    right="decorrelate",
    edits={"decorrelate": "intercept ph_effect"},
)
def stay_by_blood_ph(edit):
    """Nights in hospital after planned surgery. Blood is always near pH 7.4."""
    ph, lactate, age = 7.4 + 0.012 * noise(40, seed=420), *noise(2, 40, seed=421)
    mean = np.exp(1.8 - 5 * (ph - 7.4) + 0.3 * lactate + 0.2 * age)
    nights = default_rng(422).poisson(mean)
    line = numpyro.sample("intercept", dist.Normal(0, 200))
    line += numpyro.sample("ph_effect", dist.Normal(0, 20)) * (ph - 7.4 * bool(edit))
    line += numpyro.sample("lactate_effect", dist.Normal()) * lactate
    line += numpyro.sample("age_effect", dist.Normal()) * age
    expected = numpyro.deterministic("expected", jnp.exp(line))
    numpyro.sample("nights", dist.Poisson(expected), obs=nights)


@model(
    Bambi("nutpie"),
    parameters="sigma Intercept town coastal area",
    right="identify",
    edits={"identify": "Intercept town coastal", "add_prior": "Intercept town coastal"},
)
def towns_on_the_coast(edit):
    """Whole towns are coastal or not, so their fixed effects leave nothing to the coast."""
    town, area = np.arange(150) % 5, noise(150, seed=423)
    y = 12 + 0.2 * noise(5, seed=424)[town] + 0.3 * area + 0.2 * noise(150, seed=425)
    names = np.array(list("abcde"))[town]
    table = pd.DataFrame({"y": y, "town": names, "coastal": 1.0 * (town > 2), "area": area})
    formula = "y ~ town + area" if edit == "identify" else "y ~ town + coastal + area"
    prior = bmb.Prior("Normal", mu=0, sigma=0.3 if edit == "add_prior" else 20)
    return bmb.Model(formula, table, priors={"common": prior})


@model(
    NumPyro(statistics=True),
    parameters="appeal fare_effect time_effect",
    right="identify",
    edits={"identify": "appeal", "add_prior": "appeal"},
)
def travel_modes(edit):
    """A conditional logit with a constant for every mode, where only differences count."""
    fare, time = noise(2, 10, 4, seed=426)
    trips = default_rng(427).multinomial(
        240, softmax([0, 0.6, -0.4, 0.2] - 0.7 * fare - 0.4 * time, 1)
    )
    if edit == "identify":
        appeal = numpyro.sample("appeal", dist.ZeroSumNormal(50, (4,)))
    else:
        appeal = numpyro.sample("appeal", dist.Normal(0, 0.5 if edit else 50).expand([4]))
    fare_effect = numpyro.sample("fare_effect", dist.Normal(0, 2))
    time_effect = numpyro.sample("time_effect", dist.Normal(0, 2))
    numpyro.deterministic("value_of_time", time_effect / fare_effect)
    utility = appeal + fare_effect * fare + time_effect * time
    numpyro.deterministic("share", jax.nn.softmax(utility).mean(axis=0))
    numpyro.sample("trips", dist.Multinomial(240, logits=utility), obs=trips)


@model(
    PyMC(),
    parameters="log_shape log_life",
    right="break_symmetry",
    edits={"break_symmetry": "log_shape log_life"},
)
def bathtub_hazard(edit):
    """Two Weibull risks with one prior, either of which may be the wearing out."""
    life = np.minimum(
        3 * default_rng(428).weibull(0.7, 200), 1.5 * default_rng(429).weibull(6, 200)
    )
    time, failed = np.minimum(life, 1.7)[:, None], life < 1.7
    ordered = {"transform": pm.distributions.transforms.ordered, "initval": [0, 1]}
    shape = pm.math.exp(pm.Normal("log_shape", 0.5, 1, shape=2, **(ordered if edit else {})))
    cumulative = (time / pm.math.exp(pm.Normal("log_life", 0.5, 0.7, shape=2))) ** shape
    log_hazard = pm.math.log((shape * cumulative / time).sum(axis=1))
    log_lik = pm.Deterministic("log_lik", failed * log_hazard - cumulative.sum(axis=1))
    pm.Potential("likelihood", log_lik.sum())


@model(
    NumPyro(),
    parameters="moment before jump sigma",
    right="inspect_modes",
    edits={"inspect_modes": "moment before jump sigma"},
)
def one_break_of_two(edit):
    """One change of level is fitted to a rise and a smaller fall. The edit keeps the rise."""
    week = np.arange(90.0)
    y = 2 * expit((week - 30) / 2) - 1.6 * expit((week - 62) / 2) + 0.3 * noise(90, seed=430)
    moment = numpyro.sample("moment", dist.Uniform(*((20, 40) if edit else (0, 90))))
    before = numpyro.sample("before", dist.Normal(0, 2))
    jump = numpyro.sample("jump", dist.Normal(0, 2))
    numpyro.deterministic("after", before + jump)
    level = numpyro.deterministic("level", before + jump * jax.nn.sigmoid((week - moment) / 2))
    numpyro.sample("y", dist.Normal(level, numpyro.sample("sigma", dist.HalfNormal(1))), obs=y)


@model(
    Stan(),
    parameters="drift sine cosine jitter_variance",
    right="bound",
    edits={"bound": "jitter_variance"},
)
def stellar_jitter(edit):
    """The error bars explain all scatter, so the extra variance meets an undeclared zero."""
    phase, error = default_rng(431).uniform(0, 2 * np.pi, 35), default_rng(432).uniform(1, 2, 35)
    velocity = 1 + 4 * np.sin(phase + 0.6) + error * noise(35, seed=433)
    return {"N": 35, "phase": phase, "error": error, "velocity": velocity, "bound": int(bool(edit))}


@model(
    PyMC("pymc"),
    parameters="log_rate bait_effect empty_logit",
    right="add_prior",
    edits={"add_prior": "empty_logit"},
)
def no_excess_zeros(edit):
    """Poisson counts explain every empty trap, so a flat prior lets the inflation fall for ever."""
    bait = noise(60, seed=434)
    caught = default_rng(435).poisson(np.exp(1 + 0.4 * bait))
    logit = pm.Normal("empty_logit", -1, 1.5) if edit else pm.Flat("empty_logit")
    empty = pm.Deterministic("empty", pm.math.sigmoid(logit))
    rate = pm.math.exp(pm.Normal("log_rate", 0, 2) + pm.Normal("bait_effect") * bait)
    pm.Deterministic("expected", (1 - empty) * rate)
    pm.ZeroInflatedPoisson("caught", 1 - empty, rate, observed=caught)


@model(
    NumPyro(statistics=True),
    parameters="global_scale local_scale z intercept",
    right="target_accept",
    twin_settings={"target_accept": 0.99},
)
def sparse_side_effects(edit):
    """A regularised horseshoe that is already on offsets, and still needs small steps."""
    drugs = noise(250, 10, seed=436)
    y = coin_flips(-0.5 + 0.9 * drugs[:, 0] - 0.5 * drugs[:, 1])
    scale = numpyro.sample("global_scale", dist.HalfCauchy(0.3))
    scale *= numpyro.sample("local_scale", dist.HalfCauchy(1).expand([10]))
    z = numpyro.sample("z", dist.Normal().expand([10]))
    effect = numpyro.deterministic("effect", z * scale / jnp.sqrt(1 + (scale / 5) ** 2))
    numpyro.deterministic("odds_ratio", jnp.exp(effect))
    line = numpyro.sample("intercept", dist.Normal(0, 2)) + drugs @ effect
    numpyro.sample("y", dist.Bernoulli(logits=line), obs=y)


@model(
    NumPyro(statistics=True),
    parameters="log_rate",
    right="max_depth",
    settings={"max_depth": 3},
)
def smooth_age_curve(edit):
    """A second-order random walk of fixed stiffness ties neighbours, and trees were cut short."""
    cases = default_rng(437).poisson(np.exp(1.5 + np.sin(np.linspace(0, 4, 30))))
    log_rate = numpyro.sample("log_rate", dist.Normal(1, 3).expand([30]))
    numpyro.factor("smoothness", dist.Normal(0, 0.05).log_prob(jnp.diff(log_rate, 2)).sum())
    rate = numpyro.deterministic("rate", jnp.exp(log_rate))
    numpyro.sample("cases", dist.Poisson(rate), obs=cases)


@model(
    PyMC("pymc"),
    parameters="base carry_over lift sigma",
    right="more_draws",
    settings={"draws": 100},
)
def advertising_carry_over(edit):
    """Geometric decay of advertising, run briefly for a first look."""
    spend, lag = default_rng(438).exponential(1, 60), np.arange(6)
    recent = np.lib.stride_tricks.sliding_window_view(spend, 6)[:, ::-1]
    y = 5 + 0.8 * recent @ 0.5**lag + 0.6 * noise(55, seed=439)
    response = pm.HalfNormal("lift", 2) * pm.Beta("carry_over", 2, 2) ** lag
    pm.Deterministic("return_on_spend", response.sum())
    sales = pm.Deterministic("sales", pm.Normal("base", 5, 3) + pm.math.dot(recent, response))
    pm.Normal("y", sales, pm.HalfNormal("sigma", 1), observed=y)


@model(
    Stan(),
    parameters="drag height sigma",
    right="more_warmup drop_burn_in",
    settings={"warmup": 10},
)
def falling_sonde(edit):
    """The equation of a fall with quadratic drag, solved exactly. Warm-up was all but skipped."""
    time = np.linspace(0.5, 12, 40)
    y = 300 - np.log(np.cosh(np.sqrt(9.81 * 0.02) * time)) / 0.02 + 1.5 * noise(40, seed=440)
    return {"N": 40, "time": time, "y": y}
