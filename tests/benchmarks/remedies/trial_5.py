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
from scipy.interpolate import BSpline
from scipy.special import expit

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import Bambi, NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import coin_flips, effects, noise, numpyro_effects


def cubic_basis(x, knots):
    """B-splines on the unit interval."""
    return BSpline.design_matrix(x, np.r_[[0] * 3, np.linspace(0, 1, knots), [1] * 3], 3).toarray()


@model(
    PyMC(),
    parameters="fill speed_effect typical_log_sd nozzle_spread log_sd",
    right="non_centre",
    edits={"non_centre": "log_sd nozzle_spread"},
)
def nozzle_variances(edit):
    """The hierarchy is on the residual scales, of nozzles that are about equally steady."""
    nozzle, speed = np.arange(120) % 24, noise(120, seed=501)
    y = 2 - 0.4 * speed + 1.5 * noise(120, seed=502)
    typical, spread = pm.Normal("typical_log_sd"), pm.HalfNormal("nozzle_spread", 0.5)
    log_sd = effects("log_sd", typical, spread, 24, centred=not edit)
    sd = pm.Deterministic("nozzle_sd", pm.math.exp(log_sd))
    mean = pm.Normal("fill", 0, 5) + pm.Normal("speed_effect") * speed
    excess = pm.Normal("excess", mean, sd[nozzle], observed=y)
    pm.Deterministic("log_lik", pm.logp(excess, y))


@model(
    PyMC("pymc"),
    parameters="quality criterion severity_sd severity",
    right="non_centre",
    edits={"non_centre": "severity severity_sd"},
)
def essay_markers(edit):
    """A many-facet Rasch model, for markers who were trained to be equally severe."""
    essay, marker = np.repeat(np.arange(30), 3), default_rng(503).integers(14, size=90)
    passed = coin_flips(noise(30, seed=504)[essay, None] - np.array([-0.6, 0, 0.7]))
    quality, criterion = pm.Normal("quality", shape=30), pm.Normal("criterion", 0, 2, shape=3)
    severity = effects("severity", 0, pm.Exponential("severity_sd", 2), 14, centred=not edit)
    pm.Deterministic("fair_score", pm.math.sigmoid(quality[:, None] - criterion).sum(axis=1))
    log_odds = (quality[essay] - severity[marker])[:, None] - criterion
    pm.Bernoulli("passed", logit_p=log_odds, observed=passed)


@model(
    PyMC(),
    parameters="shared departure_sd departure sigma",
    right="non_centre",
    edits={"non_centre": "departure departure_sd"},
)
def lactation_curves(edit):
    """Each herd has its own spline about a shared one, though the herds are much alike."""
    stage = np.linspace(0, 1, 14)
    basis = cubic_basis(stage, 4)
    y = 8 * stage * np.exp(-3 * stage) + 0.3 * noise(5, 14, seed=505)
    shared, sd = pm.Normal("shared", 0, 2, shape=6), pm.HalfNormal("departure_sd", 0.5)
    departure = effects("departure", 0, sd, (5, 6), centred=not edit)
    curve = pm.Deterministic("curve", (shared + departure) @ basis.T)
    pm.Deterministic("total", curve.sum(axis=1))
    pm.Normal("y", curve, pm.HalfNormal("sigma", 1), observed=y)


@model(
    Bambi("nutpie"),
    parameters="alpha Intercept night night|depot night|depot_sigma",
    right="non_centre",
    edits={"non_centre": "night|depot night|depot_sigma"},
)
def repair_costs(edit):
    """A gamma regression with offsets turned off. Night work costs as much more at every depot."""
    depot, night = np.arange(144) // 8, np.arange(144) % 2
    cost = default_rng(506).gamma(4, np.exp(0.5 + 0.3 * night) / 4)
    table = pd.DataFrame({"cost": cost, "night": night, "depot": depot})
    formula = "cost ~ night + (0 + night|depot)"
    return bmb.Model(formula, table, family="gamma", link="log", noncentered=bool(edit))


@model(
    NumPyro(statistics=True),
    parameters="own_lag tightness spillover sigma",
    right="non_centre",
    edits={"non_centre": "spillover tightness"},
)
def minnesota_prior(edit):
    """A vector autoregression that learns how far to shrink cross lags, which are all zero."""
    y = noise(60, 5, seed=507)
    for t in range(1, 60):
        y[t] += 0.5 * y[t - 1]
    own = numpyro.sample("own_lag", dist.Normal(0.5, 0.5).expand([5]))
    tightness = numpyro.sample("tightness", dist.HalfCauchy(0.2))
    spillover = numpyro_effects("spillover", 0, tightness, 20, centred=not edit)
    matrix = jnp.diag(own).at[np.nonzero(1 - np.eye(5))].set(spillover)
    numpyro.deterministic("forecast", y[-1] @ matrix)
    sigma = numpyro.sample("sigma", dist.HalfNormal(2).expand([5]))
    numpyro.sample("y", dist.Normal(y[:-1] @ matrix, sigma), obs=y[1:])


@model(
    NumPyro(),
    parameters="log_rate mean_effect amplitude effect",
    right="non_centre",
    edits={"non_centre": "effect amplitude"},
)
def waning_protection(edit):
    """A log hazard ratio that follows a Gaussian process in time, and in truth is constant."""
    month = np.arange(16.0)
    at_risk = np.array([[400], [410]]) * np.exp(-0.04 * month)
    cases = default_rng(508).poisson(at_risk * np.array([[0.03], [0.012]]))
    root = np.linalg.cholesky(np.exp(-abs(month - month[:, None]) / 4))
    log_rate = numpyro.sample("log_rate", dist.Normal(-3, 2))
    mean = numpyro.sample("mean_effect", dist.Normal())
    amplitude = numpyro.sample("amplitude", dist.HalfNormal(0.5))
    if edit:
        z = numpyro.sample("z", dist.Normal().expand([16]))
        effect = numpyro.deterministic("effect", mean + amplitude * (root @ z))
    else:
        process = dist.MultivariateNormal(mean * jnp.ones(16), scale_tril=amplitude * root)
        effect = numpyro.sample("effect", process)
    numpyro.deterministic("efficacy", 1 - jnp.exp(effect))
    expected = at_risk * jnp.exp(log_rate + jnp.outer(jnp.arange(2), effect))
    numpyro.sample("cases", dist.Poisson(expected), obs=cases)


@model(
    NumPyro(),
    parameters="mean_log_rate site_sd log_rate stable sigma",
    right="non_centre",
    edits={"non_centre": "log_rate site_sd"},
)
def litter_bags(edit):
    """First-order decay towards a stable fraction, at nearly one rate in every site."""
    years = np.array([0.3, 1, 2, 4])
    y = (0.25 + 0.75 * np.exp(-0.9 * years)) * np.exp(0.12 * noise(18, 4, seed=509))
    mean = numpyro.sample("mean_log_rate", dist.Normal())
    site_sd = numpyro.sample("site_sd", dist.HalfNormal(0.5))
    rate = jnp.exp(numpyro_effects("log_rate", mean, site_sd, 18, centred=not edit))
    numpyro.deterministic("half_life", np.log(2) / rate)
    stable = numpyro.sample("stable", dist.Beta(2, 4))
    left = numpyro.deterministic("left", stable + (1 - stable) * jnp.exp(-rate[:, None] * years))
    sigma = numpyro.sample("sigma", dist.HalfNormal(0.3))
    numpyro.sample("y", dist.LogNormal(jnp.log(left), sigma), obs=y)


@model(
    PyMC(),
    parameters="mean_speed speed_sd speed_offset length_effect sigma",
    right="centre",
    edits={"centre": "speed_offset speed_sd mean_speed"},
)
def typing_speeds(edit):
    """Log-normal response times. Typists differ widely, and each is timed many times."""
    length = noise(40, seed=510)
    log_time = 0.3 * length - 0.6 * noise(25, 1, seed=511) + 0.12 * noise(25, 40, seed=512)
    mean, sd = pm.Normal("mean_speed", 0, 2), pm.HalfNormal("speed_sd", 1)
    speed = effects("speed", mean, sd, 25, centred=bool(edit))
    pm.Deterministic("words_a_minute", 60 * pm.math.exp(speed))
    expected = pm.Normal("length_effect") * length - speed[:, None]
    pm.LogNormal("time", expected, pm.HalfNormal("sigma", 1), observed=np.exp(log_time))


@model(
    PyMC(),
    parameters="intercept pressure_effect moon_effect dispersion",
    right="decorrelate",
    edits={"decorrelate": "intercept pressure_effect"},
)
def moths_by_air_pressure(edit):
    """Negative binomial catches against pressure in hectopascals, which stays near 1013."""
    pressure, moon = 1013 + 4 * noise(70, seed=513), default_rng(514).uniform(-1, 1, 70)
    mean = np.exp(2.5 + 0.08 * (pressure - 1013) - 0.4 * moon)
    catch = default_rng(515).negative_binomial(6, 6 / (6 + mean))
    x = pressure - 1013 * bool(edit)
    line = pm.Normal("intercept", 0, 200) + pm.Normal("pressure_effect") * x
    expected = pm.Deterministic("expected", pm.math.exp(line + pm.Normal("moon_effect") * moon))
    pm.NegativeBinomial("catch", mu=expected, alpha=pm.Gamma("dispersion", 2, 0.3), observed=catch)


@model(
    NumPyro(statistics=True),
    parameters="beta sigma",
    right="decorrelate",
    edits={"decorrelate": "beta"},
)
def censored_by_vintage(edit):
    """Wine scores with logistic errors, censored at the top. The vintage is a calendar year."""
    vintage, oak = default_rng(516).integers(2012, 2021, 36), noise(36, seed=517)
    y = np.minimum(
        2 + 0.2 * (vintage - 2016) + 0.5 * oak + default_rng(518).logistic(0, 0.6, 36), 3
    )
    x = np.column_stack([np.ones(36), vintage - 2016 * bool(edit), oak])
    beta = numpyro.sample("beta", dist.Normal(0, jnp.array([1000.0, 5, 5])))
    sigma = numpyro.sample("sigma", dist.HalfNormal(2))
    fitted = numpyro.deterministic("fitted", x @ beta)
    capped = jax.nn.log_sigmoid((fitted - 3) / sigma)
    log_lik = jnp.where(y < 3, dist.Logistic(fitted, sigma).log_prob(y), capped)
    numpyro.factor("scores", numpyro.deterministic("log_lik", log_lik).sum())


@model(
    PyMC(),
    parameters="base weekday trend holiday_effect",
    right="identify",
    edits={"identify": "base weekday"},
)
def calls_by_weekday(edit):
    """A constant beside an effect for all seven days, under vague priors."""
    day, holiday = np.arange(84), default_rng(519).random(84) < 0.1
    time = (day - 42) / 42
    calls = default_rng(520).poisson(np.exp(5 + 0.3 * np.sin(day % 7) + 0.1 * time - 0.4 * holiday))
    weekday = (pm.ZeroSumNormal if edit else pm.Normal)("weekday", sigma=10, shape=7)
    level = pm.Normal("base", 0, 10) + pm.Normal("trend") * time
    log_rate = level + weekday[day % 7] + pm.Normal("holiday_effect") * holiday
    pm.Poisson("calls", pm.Deterministic("expected", pm.math.exp(log_rate)), observed=calls)


@model(
    NumPyro(),
    parameters="stiffness damping mass sigma",
    right="identify",
    edits={"identify": "stiffness damping mass"},
)
def swinging_footbridge(edit):
    """A damped oscillator's free motion shows only ratios to its mass. The edit weighs it."""
    time = np.linspace(0, 3, 24)
    y = np.exp(-0.7 * time) * np.cos(1.5 * time) + 0.003 * noise(24, seed=521)
    mass = 1 if edit else numpyro.sample("mass", dist.LogNormal(0, 2))
    stiffness = numpyro.sample("stiffness", dist.LogNormal(1, 2))
    damping = numpyro.sample("damping", dist.LogNormal(0, 2))
    decay = numpyro.deterministic("decay", damping / (2 * mass))
    square = stiffness / mass - decay**2
    turn = jnp.sqrt(abs(square)) * time
    creeping = (jnp.exp(turn - decay * time) + jnp.exp(-turn - decay * time)) / 2
    ringing = jnp.exp(-decay * time) * jnp.cos(turn)
    sway = numpyro.deterministic("sway", jnp.where(square > 0, ringing, creeping))
    numpyro.sample("y", dist.Normal(sway, numpyro.sample("sigma", dist.HalfNormal(0.1))), obs=y)


@model(
    PyMC("pymc"),
    parameters="share log_odds",
    right="break_symmetry",
    edits={"break_symmetry": "log_odds share"},
)
def methylated_sites(edit):
    """A mixture of binomials whose two components have one prior."""
    depth = 10 + default_rng(522).poisson(10, 90)
    reads = default_rng(523).binomial(depth, np.where(np.arange(90) < 32, 0.8, 0.15))
    ordered = {"transform": pm.distributions.transforms.ordered, "initval": [-1, 1]}
    log_odds = pm.Normal("log_odds", 0, 2, shape=2, **(ordered if edit else {}))
    level, share = pm.Deterministic("level", pm.math.sigmoid(log_odds)), pm.Beta("share", 2, 2)
    first = np.log(share) + pm.logp(pm.Binomial.dist(depth, level[0]), reads)
    second = np.log(1 - share) + pm.logp(pm.Binomial.dist(depth, level[1]), reads)
    log_lik = pm.Deterministic("log_lik", pm.math.logaddexp(first, second))
    pm.Deterministic("membership", pm.math.exp(first - log_lik))
    pm.Potential("reads", log_lik.sum())


@model(
    NumPyro(statistics=True),
    parameters="shift gain sigma",
    right="inspect_modes",
    edits={"inspect_modes": "shift gain sigma"},
)
def matched_strata(edit):
    """A core matches two beds of a reference log. The edit keeps the better match."""

    def reference(depth):
        return jnp.exp(-((depth - 2) ** 2)) + 0.6 * jnp.exp(-(((depth + 2) / 1.4) ** 2))

    depth = np.linspace(-1.2, 1.2, 40)
    y = 2 * np.exp(-(depth**2)) + 0.1 * noise(40, seed=524)
    shift = numpyro.sample("shift", dist.Uniform(0.5 if edit else -3.5, 3.5))
    gain = numpyro.sample("gain", dist.LogNormal(0.7, 0.5))
    fitted = numpyro.deterministic("fitted", gain * reference(depth + shift))
    numpyro.sample("y", dist.Normal(fitted, numpyro.sample("sigma", dist.HalfNormal(0.3))), obs=y)


@model(
    Stan(),
    parameters="base slope wet_effect",
    right="bound",
    edits={"bound": "base"},
)
def additive_accident_rates(edit):
    """With an identity link, the rate on empty roads presses against a zero that is undeclared."""
    traffic, wet = np.r_[np.zeros(6), np.linspace(0.3, 4, 44)], noise(50, seed=525)
    count = default_rng(526).poisson(2 * traffic * np.exp(0.3 * wet))
    return {"N": 50, "traffic": traffic, "wet": wet, "count": count, "bound": int(bool(edit))}


@model(
    Stan(),
    parameters="mu beta sigma nu",
    right="add_prior",
    edits={"add_prior": "nu"},
)
def robust_returns(edit):
    """The errors are normal, so the likelihood stays level as the degrees of freedom grow."""
    market = noise(30, seed=527)
    y = 0.1 + 1.2 * market + 0.7 * noise(30, seed=528)
    return {"N": 30, "market": market, "y": y, "add_prior": int(bool(edit))}


@model(
    NumPyro(),
    parameters="mu year_sd year_offset site_sd site_offset",
    right="target_accept",
    twin_settings={"target_accept": 0.99},
)
def few_years_few_sites(edit):
    """Offsets suit crossed effects with so few levels, but their scales have long tails."""
    hatched = default_rng(529).binomial(12, expit(0.4 + 0.4 * noise(4, 1, seed=530) + np.zeros(4)))
    mu = numpyro.sample("mu", dist.Normal(0, 2.5))
    year = numpyro_effects(
        "year", 0, numpyro.sample("year_sd", dist.HalfNormal(2)), 4, centred=False
    )
    site = numpyro_effects(
        "site", 0, numpyro.sample("site_sd", dist.HalfNormal(2)), 4, centred=False
    )
    success = numpyro.deterministic("success", jax.nn.sigmoid(mu + year[:, None] + site))
    numpyro.sample("hatched", dist.Binomial(12, success), obs=hatched)


@model(
    NumPyro(statistics=True),
    parameters="weight sigma",
    right="max_depth",
    settings={"max_depth": 3},
)
def overlapping_pigments(edit):
    """Six known spectra overlap, and trees were cut short to save time."""
    wavelength = np.linspace(0, 1, 80)
    spectra = np.exp(-0.5 * ((wavelength[:, None] - np.linspace(0.15, 0.85, 6)) / 0.17) ** 2)
    y = spectra @ np.array([2, 1, 3, 1.5, 2, 1]) + 0.03 * noise(80, seed=531)
    weight = numpyro.sample("weight", dist.Normal(0, 5).expand([6]))
    fitted = numpyro.deterministic("fitted", spectra @ weight)
    numpyro.sample("y", dist.Normal(fitted, numpyro.sample("sigma", dist.HalfNormal(1))), obs=y)


@model(
    PyMC(),
    parameters="log_scale shape treated_effect age_effect",
    right="more_draws",
    settings={"draws": 80},
)
def between_dental_visits(edit):
    """Weibull times that are known only to the year, run briefly for a first look."""
    treated, age = np.arange(90) % 2, noise(90, seed=532)
    last_sound = np.floor(np.exp(1.3 + 0.4 * treated - 0.2 * age) * default_rng(533).weibull(2, 90))
    shift = pm.Normal("treated_effect") * treated + pm.Normal("age_effect") * age
    scale, shape = pm.math.exp(pm.Normal("log_scale", 1, 1) + shift), pm.Gamma("shape", 4, 2)
    before, after = (((last_sound + gap) / scale) ** shape for gap in (1e-6, 1))
    log_lik = pm.Deterministic("log_lik", pm.math.logdiffexp(-before, -after))
    pm.Potential("visits", log_lik.sum())


@model(
    Stan(),
    parameters="innovation imitation market dispersion",
    right="more_warmup drop_burn_in",
    settings={"warmup": 8},
)
def bass_diffusion(edit):
    """The Bass equation for a new product, solved exactly. Warm-up was all but skipped."""
    fading = np.exp(-0.33 * np.arange(25))
    adopted = 20000 * (1 - fading) / (1 + 15.5 * fading)
    return {
        "T": 24,
        "sales": default_rng(534).poisson(
            np.diff(adopted) * default_rng(535).gamma(80, 1 / 80, 24)
        ),
    }
