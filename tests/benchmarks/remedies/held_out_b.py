"""Models from ecology, agriculture and earth science, written blind to the rules.

All data are simulated.
"""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
from numpy.random import default_rng
from scipy.special import erf, expit

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import effects, noise, numpyro_effects

sample, keep = numpyro.sample, numpyro.deterministic


@model(
    PyMC(),
    parameters="plateau uptake deficit farm_sd farm_uptake sigma",
    right="non_centre",
    edits={"non_centre": "farm_uptake farm_sd uptake"},
)
def mitscherlich_on_similar_farms(edit):
    """Wheat's response to nitrogen saturates at a rate that hardly differs between farms."""
    nitrogen = np.array([0, 0.5, 1, 1.5, 2.5])[:, None]
    y = 9 - 4.5 * np.exp(-1.2 * nitrogen) + 0.6 * noise(5, 14, seed=4101)
    uptake, farm_sd = pm.Normal("uptake", 0, 0.5), pm.HalfNormal("farm_sd", 0.3)
    rate = pm.math.exp(effects("farm_uptake", uptake, farm_sd, 14, centred=not edit))
    deficit = pm.LogNormal("deficit", 1.5, 0.5)
    pm.Deterministic("best_dose", pm.math.log(deficit * rate / 0.6) / rate)
    mean = pm.Normal("plateau", 9, 2) - deficit * pm.math.exp(-rate * nitrogen)
    pm.Normal("grain", mean, pm.HalfNormal("sigma", 1), observed=y)


@model(
    PyMC(),
    parameters="regional station_sd log_scale_offset shape",
    right="centre",
    edits={"centre": "log_scale_offset log_scale station_sd regional"},
)
def weibull_winds_at_masts(edit):
    """Long records fix each mast's wind scale, and the masts stand in very different terrain."""
    scale = np.exp(1.8 + 0.5 * noise(12, seed=4102))
    speed = scale * default_rng(4103).weibull(2.2, (150, 12))
    regional, station_sd = pm.Normal("regional", 2, 1), pm.HalfNormal("station_sd", 1)
    log_scale = effects("log_scale", regional, station_sd, 12, centred=bool(edit))
    shape = pm.Gamma("shape", 8, 4)
    pm.Deterministic("erosive_share", pm.math.exp(-((8 / pm.math.exp(log_scale)) ** shape)))
    pm.Weibull("speed", shape, pm.math.exp(log_scale), observed=speed)


@model(
    PyMC("pymc"),
    parameters="light_efficiency capacity respiration q10 sigma",
    right="more_warmup drop_burn_in",
    settings={"warmup": 5},
)
def carbon_flux_of_a_meadow(edit):
    """Net exchange from a flux tower, with the warm-up left at the length used for debugging."""
    rng = default_rng(4108)
    light, warmth = rng.uniform(-600, 1800, 400).clip(0), rng.uniform(-0.6, 1.2, 400)
    y = 3 * 2.1**warmth - 0.05 * light * 24 / (0.05 * light + 24) + rng.normal(0, 1.2, 400)
    absorbed = pm.LogNormal("light_efficiency", -3, 1) * light
    capacity = pm.HalfNormal("capacity", 50)
    uptake = absorbed * capacity / (absorbed + capacity)
    release = pm.HalfNormal("respiration", 10) * pm.LogNormal("q10", 0.7, 0.4) ** warmth
    pm.Deterministic("mean_uptake", uptake.mean())
    pm.Normal("exchange", release - uptake, pm.HalfNormal("sigma", 5), observed=y)


@model(
    NumPyro(),
    parameters="typical grazed_effect marsh_sd marsh",
    right="non_centre",
    edits={"non_centre": "marsh marsh_sd"},
)
def redshank_nest_survival(edit):
    """Daily survival of a few nests on each saltmarsh, from checks some days apart."""
    rng = default_rng(4109)
    site, days = np.repeat(np.arange(20), 8), rng.integers(3, 9, 160)
    grazed = rng.integers(0, 2, 160)
    y = rng.binomial(1, expit(3 - 0.6 * grazed) ** days)
    marsh_sd = sample("marsh_sd", dist.HalfNormal(0.5))
    marsh = numpyro_effects("marsh", 0, marsh_sd, 20, centred=not edit)
    odds = sample("typical", dist.Normal(3, 1)) + marsh
    keep("hatching_success", (1 + jnp.exp(-odds)) ** -24)
    odds = odds[site] + sample("grazed_effect", dist.Normal(0, 1)) * grazed
    sample("survived", dist.Bernoulli((1 + jnp.exp(-odds)) ** -days), obs=y)


@model(
    NumPyro(statistics=True),
    parameters="intercept per_latitude per_km sigma",
    right="decorrelate",
    edits={"decorrelate": "intercept per_latitude"},
)
def budburst_along_one_valley(edit):
    """The day of budburst against raw latitude, in woods that span a third of a degree."""
    rng = default_rng(4110)
    latitude, height = rng.uniform(61.1, 61.4, 70), rng.uniform(-0.4, 0.4, 70)
    y = 130 + 4 * (latitude - 61.25) + 25 * height + rng.normal(0, 2, 70)
    origin = latitude.mean() if edit else 0
    intercept = sample("intercept", dist.Normal(0, 1000))
    per_latitude = sample("per_latitude", dist.Normal(0, 20))
    mean = intercept + per_latitude * (latitude - origin)
    mean = keep("expected_day", mean + sample("per_km", dist.Normal(0, 50)) * height)
    sample("day", dist.Normal(mean, sample("sigma", dist.HalfNormal(5))), obs=y)


@model(
    NumPyro(),
    parameters="age reservoir",
    right="inspect_modes",
    edits={"inspect_modes": "age reservoir"},
)
def radiocarbon_across_a_reversal(edit):
    """The calibration curve meets a shell's date three times, and strata rule out two of them."""

    def curve(centuries):
        return centuries - 1.6 * jnp.sin(1.8 * (centuries - 25)) / (1 + (centuries - 25) ** 2 / 20)

    age = sample("age", dist.Uniform(25.8 if edit else 22, 28))
    keep("years_bc", 100 * age - 1950)
    expected = curve(age) + sample("reservoir", dist.Normal(4, 0.05))
    sample("date", dist.Normal(expected, 0.15), obs=29 + 0.15 * noise(4, seed=4111))


@model(
    NumPyro(statistics=True),
    parameters="surface_history heat_flow",
    right="max_depth",
    settings={"max_depth": 3},
)
def climate_from_a_borehole(edit):
    """Past ground temperatures from a deep profile, with trees cut short to save time."""
    depth, years = np.linspace(20, 400, 30), np.geomspace(10, 800, 13)
    reached = 1 - erf(depth[:, None] / np.sqrt(4 * 31.5 * years))
    kernel = np.diff(reached, axis=1)
    y = kernel @ np.linspace(1, -0.4, 12) + 0.3 * depth / 400 + 0.01 * noise(30, seed=4112)
    history = sample("surface_history", dist.Normal(0, 1).expand([12]))
    keep("warming", history[:3].mean() - history[-3:].mean())
    mean = kernel @ history + sample("heat_flow", dist.Normal(0, 1)) * depth / 400
    sample("anomaly", dist.Normal(mean, 0.01), obs=y)


@model(
    Stan(),
    parameters="mean_age dispersion grain_age",
    right="non_centre",
    edits={"non_centre": "grain_age dispersion mean_age"},
)
def zircons_from_one_ash_bed(edit):
    """The grains' true ages differ by much less than the errors of their dates."""
    error = default_rng(4113).uniform(0.3, 0.8, 18)
    date = 28.2 + 0.05 * noise(18, seed=4114) + error * noise(18, seed=4115)
    return {"N": 18, "date": date, "error": error, "non_centre": int(bool(edit))}
