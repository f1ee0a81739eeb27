"""Models written blind to the rules, which have changed since. All data are simulated."""

import bambi as bmb
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pymc as pm
from numpy.random import default_rng
from scipy.special import expit

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import Bambi, NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import coin_flips, effects, noise, numpyro_effects

sample, keep = numpyro.sample, numpyro.deterministic


@model(
    PyMC(),
    parameters="support swing house_sd house",
    right="non_centre",
    edits={"non_centre": "house house_sd"},
)
def pollster_leanings(edit):
    firm, when = np.arange(42) % 14, np.linspace(-1, 1, 42)
    votes = default_rng(601).binomial(
        600, expit(-0.2 + 0.1 * when + 0.02 * noise(14, seed=602)[firm])
    )
    trend = pm.Normal("support", 0, 1) + pm.Normal("swing", 0, 0.5) * when
    house = effects("house", 0, pm.HalfNormal("house_sd", 0.2), 14, centred=not edit)
    pm.Deterministic("share", pm.math.sigmoid(trend))
    polls = pm.Binomial("polls", 600, logit_p=trend + house[firm], observed=votes)
    pm.Deterministic("log_lik", pm.logp(polls, votes))


@model(
    PyMC(),
    parameters="level amplitude length weight sigma",
    right="non_centre",
    edits={"non_centre": "weight amplitude length"},
)
def salinity_transect(edit):
    """A Gaussian process in a sine basis, whose weights are drawn at their spectral scale."""
    x, frequency = np.linspace(-1, 1, 50), np.arange(1, 11) * np.pi / 3
    basis = np.sin(np.outer(x + 1.5, frequency)) / np.sqrt(1.5)
    y = 0.15 * np.sin(3 * x) + noise(50, seed=603)
    amplitude, length = pm.HalfNormal("amplitude", 0.2), pm.LogNormal("length", -1, 0.3)
    scale = amplitude * 2 * pm.math.sqrt(length * 0.58) / (1 + (length * frequency) ** 2 / 3)
    weight = effects("weight", 0, scale, 10, centred=not edit)
    curve = pm.Deterministic("curve", pm.Normal("level", 0, 1) + basis @ weight)
    pm.Normal("y", curve, pm.HalfNormal("sigma", 1), observed=y)


@model(
    PyMC("pymc"),
    parameters="ability easiness passage_sd passage",
    right="non_centre",
    edits={"non_centre": "passage passage_sd"},
)
def reading_testlets(edit):
    """Questions on one passage may share an effect for each pupil. Here they do not."""
    text = np.arange(12) // 6
    correct = coin_flips(noise(25, 1, seed=604) + 0.7 * noise(12, seed=605))
    ability, easiness = pm.Normal("ability", shape=(25, 1)), pm.Normal("easiness", 0, 1.5, shape=12)
    passage = effects("passage", 0, pm.HalfNormal("passage_sd", 0.5), (25, 2), centred=not edit)
    p = pm.math.sigmoid(ability + easiness + passage[:, text])
    pm.Deterministic("expected_score", p.sum(axis=1))
    pm.Bernoulli("correct", p, observed=correct)


@model(
    PyMC(),
    parameters="typical feeder_sd feeder_offset heating sigma",
    right="centre",
    edits={"centre": "feeder_offset feeder feeder_sd typical"},
)
def feeder_loads(edit):
    cold = noise(120, 1, seed=606)
    y = 4 + 1.2 * noise(24, seed=607) + 0.3 * cold + 0.3 * noise(120, 24, seed=608)
    typical, feeder_sd = pm.Normal("typical", 3, 3), pm.HalfNormal("feeder_sd", 2)
    feeder = effects("feeder", typical, feeder_sd, 24, centred=bool(edit))
    pm.Deterministic("mild_day_load", pm.math.exp(feeder).sum())
    mean = feeder + pm.Normal("heating", 0, 1) * cold
    pm.StudentT("log_load", nu=8, mu=mean, sigma=pm.HalfNormal("sigma", 1), observed=y)


@model(
    PyMC(),
    parameters="intercept per_year donor_age shape",
    right="decorrelate",
    edits={"decorrelate": "intercept per_year"},
)
def grafts_by_transplant_year(edit):
    year, age = 2012.0 + np.arange(90) % 6, noise(90, seed=609)
    life = np.exp(1.5 + 0.08 * (year - 2014.5) - 0.3 * age) * default_rng(610).weibull(1.4, 90)
    time, lost = np.minimum(life, 7), life < 7
    x = year - year.mean() if edit else year
    eta = pm.Normal("intercept", 0, 1000) + pm.Normal("per_year", 0, 1) * x
    eta, shape = eta + pm.Normal("donor_age", 0, 1) * age, pm.LogNormal("shape", 0, 0.5)
    z = shape * (np.log(time) - eta)
    terms = lost * (pm.math.log(shape / time) + z) - pm.math.exp(z)
    pm.Potential("survival", pm.Deterministic("log_lik", terms).sum())


@model(
    PyMC(),
    parameters="share size spread",
    right="break_symmetry",
    edits={"break_symmetry": "share size spread"},
)
def grain_fractions(edit):
    y = np.exp(np.r_[-1 + 0.35 * noise(90, seed=611), 1 + 0.25 * noise(50, seed=612)])
    order = {"transform": pm.distributions.transforms.ordered, "initval": [-1, 1]} if edit else {}
    size, spread = (
        pm.Normal("size", 0, 2, shape=2, **order),
        pm.LogNormal("spread", -1, 0.4, shape=2),
    )
    share = pm.Dirichlet("share", np.full(2, 5.0))
    pm.Deterministic("mean_diameter", (share * pm.math.exp(size + spread**2 / 2)).sum())
    pm.Mixture("diameter", share, pm.LogNormal.dist(size, spread), observed=y)


@model(
    PyMC(),
    parameters="origin destination friction",
    right="identify add_prior",
    edits={"identify": "origin destination", "add_prior": "origin destination"},
)
def commuter_flows(edit):
    """A gravity model. A constant can pass from every origin to every destination."""
    distance = noise(6, 7, seed=613)
    mean = 5 + 0.5 * noise(6, 1, seed=614) + 0.5 * noise(7, seed=615) - 0.6 * distance
    origin = pm.Normal("origin", 0, 50, shape=6)
    if edit == "identify":
        destination = pm.ZeroSumNormal("destination", 50, shape=7)
    else:
        destination = pm.Normal("destination", 0, 0.5 if edit else 50, shape=7)
    rate = pm.math.exp(origin[:, None] + destination - pm.Normal("friction", 0, 1) * distance)
    pm.Poisson(
        "trips", pm.Deterministic("flow", rate), observed=default_rng(616).poisson(np.exp(mean))
    )


@model(
    PyMC("pymc"),
    parameters="base contagion overdispersion",
    right="more_draws",
    settings={"chains": 2, "draws": 150},
)
def weekly_burglaries(edit):
    source, y = default_rng(617), [8]
    for _ in range(100):
        y.append(source.negative_binomial(6, 6 / (6 + 4 + 0.5 * y[-1])))
    mean = pm.Gamma("base", 2, 0.4) + pm.Beta("contagion", 2, 2) * np.array(y[:-1])
    alpha = 1 / pm.Exponential("overdispersion", 2)
    pm.NegativeBinomial("y", mu=pm.Deterministic("expected", mean), alpha=alpha, observed=y[1:])


@model(
    Bambi("nutpie"),
    parameters="Intercept shade 1|tray 1|tray_sigma",
    right="non_centre",
    edits={"non_centre": "1|tray 1|tray_sigma"},
)
def germination_trays(edit):
    shade = noise(54, seed=618)
    sprouted = default_rng(619).binomial(8, expit(0.4 - 0.5 * shade))
    data = pd.DataFrame({"sprouted": sprouted, "shade": shade, "tray": np.arange(54) % 18})
    formula = "p(sprouted, 8) ~ shade + (1|tray)"
    return bmb.Model(formula, data, family="binomial", noncentered=bool(edit))


@model(
    NumPyro(statistics=True),
    parameters="intercept slope error_sd excess_sd excess",
    right="non_centre",
    edits={"non_centre": "excess excess_sd"},
)
def surrogate_endpoints(edit):
    """A meta-regression in which the surrogate explains nearly all variation between trials."""
    x, se = noise(26, seed=620), np.linspace(0.15, 0.5, 26)
    y = -0.1 + 0.4 * x + se * noise(2, 26, seed=621)
    line = sample("intercept", dist.Normal()) + sample("slope", dist.Normal()) * x
    excess = numpyro_effects(
        "excess", 0, sample("excess_sd", dist.HalfNormal(0.5)), 26, centred=not edit, suffix="z"
    )
    outcome = dist.Normal(keep("effect", line + excess), se * sample("error_sd", dist.Gamma(9, 9)))
    keep("log_lik", outcome.log_prob(y))
    sample("y", outcome, obs=y)


@model(
    NumPyro(),
    parameters="base family_scale coef",
    right="non_centre",
    edits={"non_centre": "coef family_scale"},
)
def grouped_ridge(edit):
    """Each family of predictors has its own shrinkage, and two of the three do nothing."""
    x, family = noise(80, 18, seed=622), np.arange(18) // 6
    y = default_rng(623).poisson(np.exp(0.3 + 0.2 * x[:, :6] @ noise(6, seed=624)))
    scale = sample("family_scale", dist.HalfNormal(0.2).expand([3]))
    coef = numpyro_effects("coef", 0, scale[family], 18, centred=not edit, suffix="z")
    rate = keep("rate", jnp.exp(sample("base", dist.Normal(0, 2)) + x @ coef))
    sample("y", dist.Poisson(rate), obs=y)


@model(
    NumPyro(),
    parameters="national region_sd region_z fare_effect",
    right="centre",
    edits={"centre": "region_z region region_sd national"},
)
def fare_elasticities(edit):
    fare = 0.2 * noise(10, 1, seed=625)
    y = default_rng(626).poisson(np.exp(6 + 0.9 * noise(20, seed=627) - 0.4 * fare))
    national, sd = sample("national", dist.Normal(5, 3)), sample("region_sd", dist.HalfNormal(2))
    region = numpyro_effects("region", national, sd, 20, centred=bool(edit), suffix="z")
    riders = keep("riders", jnp.exp(region + sample("fare_effect", dist.Normal()) * fare))
    sample("y", dist.Poisson(riders), obs=y)


@model(
    NumPyro(statistics=True),
    parameters="beta sigma",
    right="decorrelate",
    edits={"decorrelate": "beta"},
)
def alcohol_from_density(edit):
    density, sugar = 0.995 + 0.001 * noise(70, seed=628), noise(70, seed=629)
    y = 11 - 400 * (density - 0.995) + 0.3 * sugar + 0.4 * noise(70, seed=630)
    x = np.c_[np.ones(70), density - density.mean() if edit else density, sugar]
    fitted = keep("fitted", x @ sample("beta", dist.Normal(0, 1000).expand([3])))
    sample("y", dist.StudentT(5, fitted, sample("sigma", dist.HalfNormal(1))), obs=y)


@model(
    NumPyro(),
    parameters="position depth width sigma",
    right="inspect_modes",
    edits={"inspect_modes": "position depth width sigma"},
)
def dips_in_a_light_curve(edit):
    """One transit is fitted to a night with two unequal dips. The edit keeps to the deeper."""
    t = np.linspace(-3, 3, 120)
    dips = np.exp(-(((t - 1.1) / 0.4) ** 2)) + 0.8 * np.exp(-(((t + 1.1) / 0.4) ** 2))
    y = 1 - dips + 0.1 * noise(120, seed=631)
    position = sample("position", dist.Uniform(0.3 if edit else -3, 2 if edit else 3))
    depth, width = sample("depth", dist.LogNormal(0, 0.3)), sample("width", dist.Gamma(100, 250))
    flux = keep("flux", 1 - depth * jnp.exp(-(((t - position) / width) ** 2)))
    sample("y", dist.Normal(flux, sample("sigma", dist.HalfNormal(0.5))), obs=y)


@model(
    NumPyro(),
    parameters="difficulty skill",
    right="add_prior",
    edits={"add_prior": "difficulty"},
)
def question_all_got_right(edit):
    correct = coin_flips(noise(30, 1, seed=632) - 0.5 * noise(7, seed=633))
    correct[:, 2] = 1
    flat = dist.ImproperUniform(dist.constraints.real, (), ())
    difficulty = sample("difficulty", (dist.Normal(0, 2) if edit else flat).expand([7]))
    skill = sample("skill", dist.Normal().expand([30]))
    keep("pass_rate", (1 / (1 + jnp.exp(difficulty - skill[:, None]))).mean(axis=0))
    sample("correct", dist.Bernoulli(logits=skill[:, None] - difficulty), obs=correct)


@model(
    NumPyro(statistics=True),
    parameters="knot_value sigma",
    right="max_depth",
    settings={"max_depth": 3},
)
def yield_curve_hinges(edit):
    maturity = np.linspace(0, 1, 80)
    basis = np.c_[np.ones(80), np.maximum(maturity[:, None] - np.arange(5) / 5, 0)]
    y = 1 + 2 * np.sqrt(maturity + 0.05) + 0.2 * noise(80, seed=634)
    curve = keep("curve", basis @ sample("knot_value", dist.Normal(0, 3).expand([6])))
    sample("y", dist.Normal(curve, sample("sigma", dist.HalfNormal(1))), obs=y)


@model(
    NumPyro(),
    parameters="ambient excess cooling sigma",
    right="more_warmup drop_burn_in",
    settings={"warmup": 10},
)
def cooling_ingot(edit):
    t = np.linspace(0, 10, 50)
    y = 22 + 60 * np.exp(-0.5 * t) + noise(50, seed=635)
    ambient, excess = sample("ambient", dist.Normal(20, 10)), sample("excess", dist.LogNormal(4, 1))
    curve = keep("curve", ambient + excess * jnp.exp(-sample("cooling", dist.LogNormal(-1, 1)) * t))
    sample("y", dist.Normal(curve, sample("sigma", dist.HalfNormal(3))), obs=y)


@model(
    Stan(),
    parameters="baseline ageing station_sd station_effect",
    right="non_centre",
    edits={"non_centre": "station_effect station_sd"},
)
def pump_overhauls(edit):
    life = np.log1p(default_rng(636).exponential(size=72) * 0.3 / 0.15) / 0.3
    return {
        "N": 72,
        "J": 18,
        "station": np.arange(72) % 18 + 1,
        "years": np.minimum(life, 5),
        "failed": (life < 5).astype(int),
        "non_centre": int(bool(edit)),
    }


@model(Stan(), parameters="retained learnt decay", right="bound", edits={"bound": "retained"})
def leaky_recall(edit):
    delay = np.linspace(0.2, 6, 14)
    recalled = default_rng(637).binomial(40, 0.8 * np.exp(-0.4 * delay))
    return {"N": 14, "trials": 40, "delay": delay, "recalled": recalled, "bound": int(bool(edit))}


@model(
    Stan(),
    parameters="clearance volume peak sigma",
    right="identify add_prior",
    edits={"identify": "clearance volume", "add_prior": "clearance volume"},
)
def tracer_washout(edit):
    minutes = np.linspace(1, 30, 40)
    y = 3.5 - 0.12 * minutes + 0.03 * noise(40, seed=638)
    return {"N": 40, "minutes": minutes, "y": y, "identify": int(bool(edit))}
