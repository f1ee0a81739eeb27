"""Models written blind to the rules, which have changed since. All data are simulated."""

from itertools import combinations

import bambi as bmb
import jax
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
from tests.benchmarks.remedies.tuning import coin_flips, effects, noise, numpyro_effects


@model(
    PyMC("pymc"),
    parameters="national district_sd district school_sd school pretest_effect sigma",
    right="non_centre",
    edits={"non_centre": "school school_sd"},
)
def schools_in_districts(edit):
    """Districts differ clearly, and are rightly centred. Their schools hardly differ."""
    home = np.arange(32) // 4
    attends = np.repeat(np.arange(32), np.random.default_rng(201).integers(2, 10, 32))
    pretest = noise(len(attends), seed=202)
    truth = 500 + 45 * noise(8, seed=203)[home] + 5 * noise(32, seed=204)
    score = truth[attends] + 30 * pretest + 50 * noise(len(attends), seed=205)
    national, district_sd = pm.Normal("national", 500, 100), pm.HalfNormal("district_sd", 50)
    district = effects("district", national, district_sd, 8, centred=True)
    school_sd, sigma = pm.HalfNormal("school_sd", 25), pm.HalfNormal("sigma", 100)
    school = effects("school", district[home], school_sd, 32, centred=not edit)
    pm.Deterministic("value_added", school - district[home])
    pm.Deterministic("school_share", school_sd**2 / (district_sd**2 + school_sd**2 + sigma**2))
    expected = school[attends] + pm.Normal("pretest_effect", 0, 50) * pretest
    pm.Normal("score", expected, sigma, observed=score)


@model(
    PyMC(),
    parameters="baseline main pair_sd pair shape",
    right="non_centre",
    edits={"non_centre": "pair pair_sd"},
)
def shrunk_interactions(edit):
    """A factorial experiment whose two-way interactions share a scale, and are all small."""
    factors = (np.arange(64)[:, None] >> np.arange(6) & 1) * 2.0 - 1
    pairs = np.column_stack([a * b for a, b in combinations(factors.T, 2)])
    truth = 3 + factors @ (0.2 * noise(6, seed=206)) + pairs @ (0.01 * noise(15, seed=207))
    wear = np.random.default_rng(208).gamma(10, np.exp(truth) / 10)
    pair = effects("pair", 0, pm.Exponential("pair_sd", 5), 15, centred=not edit)
    log_mean = pm.Normal("baseline", 3, 2) + factors @ pm.Normal("main", 0, 0.5, shape=6)
    mean = pm.Deterministic("mean_wear", np.exp(log_mean + pairs @ pair))
    shape = pm.Gamma("shape", 2, 0.1)
    pm.Gamma("wear", shape, shape / mean, observed=wear)


@model(
    PyMC(),
    parameters="base season first_elasticity drift_sd elasticity",
    right="non_centre",
    edits={"non_centre": "elasticity drift_sd"},
)
def drifting_elasticity(edit):
    """A regression whose slope may change each month, and in truth barely does."""
    month, log_price = np.arange(144) // 4, 0.3 * noise(144, seed=209)
    cycle = np.column_stack([np.sin(np.pi * month / 6), np.cos(np.pi * month / 6)])
    slope = -1.2 + 0.02 * noise(36, seed=210).cumsum()
    truth = 1.5 + cycle @ [0.3, -0.1] + slope[month] * log_price
    sold = np.random.default_rng(211).poisson(np.exp(truth))
    first, drift_sd = pm.Normal("first_elasticity", -1, 1), pm.HalfNormal("drift_sd", 0.05)
    if edit:
        walk = first + drift_sd * pm.Normal("drift", shape=36).cumsum()
        elasticity = pm.Deterministic("elasticity", walk)
    else:
        start = pm.Normal.dist(first, drift_sd)
        elasticity = pm.GaussianRandomWalk("elasticity", 0, drift_sd, init_dist=start, shape=36)
    usual = pm.Normal("base", 2, 2) + cycle @ pm.Normal("season", 0, 0.5, shape=2)
    demand = pm.Deterministic("demand", np.exp(usual + elasticity[month] * log_price))
    pm.Deterministic("log_lik", pm.logp(pm.Poisson("sold", demand, observed=sold), sold))


@model(
    Bambi(),
    parameters="kappa Intercept grazing 1|surveyor_sigma 1|surveyor",
    right="non_centre",
    edits={"non_centre": "1|surveyor 1|surveyor_sigma"},
)
def cover_by_surveyor(edit):
    """A beta regression with an effect for each surveyor, though they judge nearly alike."""
    rng = np.random.default_rng(212)
    surveyor, grazing = rng.integers(22, size=70), noise(70, seed=213)
    mean = expit(-0.4 - 0.5 * grazing + 0.08 * rng.standard_normal(22)[surveyor])
    cover = rng.beta(12 * mean, 12 * (1 - mean))
    table = pd.DataFrame({"cover": cover, "grazing": grazing, "surveyor": surveyor})
    return bmb.Model("cover ~ grazing + (1|surveyor)", table, family="beta", noncentered=bool(edit))


@model(
    NumPyro(statistics=True),
    parameters="uptake_mean uptake_sd log_uptake clearance_mean clearance_sd log_clearance sigma",
    right="non_centre",
    edits={"non_centre": "log_uptake uptake_sd"},
)
def oral_doses(edit):
    """Late blood samples show each patient's clearance, and say little of their uptake."""
    hour = np.array([1.0, 2, 4, 8, 12])[:, None]

    def log_level(log_uptake, log_clearance):
        # Uptake is the excess of absorption over elimination, so that the two cannot swap.
        uptake, clearance = jnp.exp(log_uptake), jnp.exp(log_clearance)
        return jnp.log(-jnp.expm1(-uptake * hour) * (1 + clearance / uptake)) - clearance * hour

    truth = log_level(0.05 * noise(14, seed=214), -1.6 + 0.35 * noise(14, seed=215))
    level = jnp.exp(truth + 0.2 * noise(5, 14, seed=216))

    def by_patient(name, guess, *, centred):
        mean = numpyro.sample(f"{name}_mean", dist.Normal(guess, 0.5))
        sd = numpyro.sample(f"{name}_sd", dist.HalfNormal(0.3))
        return numpyro_effects(f"log_{name}", mean, sd, 14, centred=centred)

    log_uptake = by_patient("uptake", 0, centred=not edit)
    log_clearance = by_patient("clearance", -1.5, centred=True)
    numpyro.deterministic("half_life", np.log(2) / jnp.exp(log_clearance))
    fitted = numpyro.deterministic("fitted", log_level(log_uptake, log_clearance))
    sigma = numpyro.sample("sigma", dist.HalfNormal(0.5))
    numpyro.sample("level", dist.LogNormal(fitted, sigma), obs=level)


@model(
    NumPyro(),
    parameters="first_move seed_effect skill_sd skill",
    right="non_centre",
    edits={"non_centre": "skill skill_sd"},
)
def paired_comparisons(edit):
    """A Bradley-Terry model in which the seeding explains nearly all of the players' skill."""
    rng = np.random.default_rng(217)
    white = rng.integers(40, size=160)
    black = (white + rng.integers(1, 40, size=160)) % 40
    seeding = noise(40, seed=218)
    truth = 0.6 * seeding + 0.2 * noise(40, seed=219)
    won = coin_flips(0.2 + truth[white] - truth[black])
    mean = numpyro.sample("seed_effect", dist.Normal()) * seeding
    sd = numpyro.sample("skill_sd", dist.HalfNormal(1))
    skill = numpyro_effects("skill", mean, sd, 40, centred=not edit)
    numpyro.deterministic("elo", 1500 + 400 / np.log(10) * skill)
    lead = numpyro.sample("first_move", dist.Normal(0, 0.5)) + skill[white] - skill[black]
    numpyro.deterministic("log_lik", dist.Bernoulli(logits=lead).log_prob(won))
    numpyro.sample("won", dist.Bernoulli(logits=lead), obs=won)


@model(
    Stan(),
    parameters="baseline drug_effect tau contrast",
    right="non_centre",
    edits={"non_centre": "contrast tau"},
)
def network_meta_analysis(edit):
    arms = np.tile(list(combinations(range(4), 2)), (3, 1))
    truth = -1 + 0.5 * noise(18, 1, seed=220) + np.array([0, -0.3, -0.5, -0.8])[arms]
    rng = np.random.default_rng(221)
    patients = rng.integers(40, 200, size=18)
    events = rng.binomial(patients[:, None], expit(truth + 0.05 * noise(18, 2, seed=222)))
    return {
        "S": 18,
        "D": 4,
        "drug": arms.T + 1,
        "patients": patients,
        "events": events.T,
        "non_centre": int(bool(edit)),
    }


@model(
    PyMC(),
    parameters="start drift step_sd steps",
    right="centre",
    edits={"centre": "steps level step_sd start drift"},
)
def gauged_reservoir(edit):
    """A random walk built from standard steps, though a precise gauge pins down every level."""
    reading = 12 + np.cumsum(0.05 + 0.5 * noise(50, seed=223)) + 0.02 * noise(50, seed=224)
    start, drift = pm.Normal("start", 10, 5), pm.Normal("drift", 0, 0.5)
    step_sd = pm.HalfNormal("step_sd", 1)
    if edit:
        first = pm.Normal.dist(start + drift, step_sd)
        level = pm.GaussianRandomWalk("level", drift, step_sd, init_dist=first, shape=50)
    else:
        changes = drift + step_sd * pm.Normal("steps", shape=50)
        level = pm.Deterministic("level", start + changes.cumsum())
    pm.Deterministic("net_inflow", level[1:] - level[:-1])
    pm.Normal("reading", level, 0.02, observed=reading)


@model(
    NumPyro(statistics=True),
    parameters="typical length_effect item_sd easiness_offset",
    right="centre",
    edits={"centre": "easiness_offset easiness item_sd typical length_effect"},
)
def national_exam_items(edit):
    """Thousands of pupils, in bands of known ability, answered each item."""
    ability, length = np.linspace(-1.5, 1.5, 5)[:, None], noise(30, seed=225)
    truth = 0.4 - 0.5 * length + 0.9 * noise(30, seed=226)
    correct = np.random.default_rng(227).binomial(2000, expit(ability + truth))
    mean = numpyro.sample("typical", dist.Normal(0, 2))
    mean += numpyro.sample("length_effect", dist.Normal()) * length
    sd = numpyro.sample("item_sd", dist.HalfNormal(1.5))
    easiness = numpyro_effects("easiness", mean, sd, 30, centred=bool(edit))
    chance = numpyro.deterministic("chance", jax.nn.sigmoid(ability + easiness))
    numpyro.deterministic("expected_score", chance.sum(axis=1))
    numpyro.sample("correct", dist.Binomial(2000, chance), obs=correct)


@model(
    PyMC(),
    parameters="b_0 b_density b_coated scale",
    right="decorrelate",
    edits={"decorrelate": "b_0 b_density"},
)
def corrosion_lifetimes(edit):
    """Censored log-logistic lifetimes, in sea water whose density hardly varies."""
    density, coated = 1025 + 0.7 * noise(50, seed=228), np.arange(50) % 2
    truth = 2 - 0.25 * (density - 1025) + 0.5 * coated
    log_life = np.random.default_rng(229).logistic(truth, 0.25)
    x = density - density.mean() * bool(edit)
    b_coated, scale = pm.Normal("b_coated", 0, 2), pm.HalfNormal("scale", 1)
    line = pm.Normal("b_0", 0, 1000) + pm.Normal("b_density", 0, 2) * x
    location = line + b_coated * coated
    pm.Deterministic("median_life", np.exp(location))
    pm.Deterministic("time_ratio", np.exp(b_coated))
    failed = log_life < 2.8
    pm.Logistic("log_life", location[failed], scale, observed=log_life[failed])
    pm.Potential("still_sound", -pm.math.log1pexp((2.8 - location[~failed]) / scale))


@model(
    NumPyro(),
    parameters="coef rho sigma",
    right="decorrelate",
    edits={"decorrelate": "coef"},
)
def trend_in_decimal_years(edit):
    """Monthly readings with autoregressive errors. The design matrix holds the date as it is."""
    date = 2018 + np.arange(72) / 12
    errors = np.convolve(0.4 * noise(72, seed=230), 0.5 ** np.arange(20))[:72]
    y = 0.3 * (date - 2021) + 1.5 * np.sin(2 * np.pi * date) + errors
    time, angle = date - date.mean() * bool(edit), 2 * np.pi * date
    design = np.column_stack([np.ones(72), time, np.sin(angle), np.cos(angle)])
    coef = numpyro.sample("coef", dist.Normal(0, np.array([1000, 5, 5, 5])))
    numpyro.deterministic("amplitude", jnp.hypot(coef[2], coef[3]))
    residual = y - numpyro.deterministic("fitted", design @ coef)
    rho = numpyro.sample("rho", dist.Normal(0, 0.3))
    sigma = numpyro.sample("sigma", dist.HalfNormal(1))
    numpyro.factor("y", dist.Normal(rho * residual[:-1], sigma).log_prob(residual[1:]))


@model(
    PyMC(),
    parameters="heat_weights damp_weights weekend_effect sigma",
    right="identify add_prior",
    edits={"identify": "heat_weights damp_weights", "add_prior": "heat_weights damp_weights"},
)
def two_smooths(edit):
    """Each basis sums to one, so either smooth can carry the overall level."""
    heat, damp = np.random.default_rng(231).uniform(size=(2, 120))
    weekend = np.arange(120) % 7 > 4
    load = 3 * (heat - 0.4) ** 2 + 0.5 * np.sin(4 * damp) - 0.4 * weekend
    load += 0.15 * noise(120, seed=232)
    knots = np.r_[[0] * 3, np.linspace(0, 1, 4), [1] * 3]
    width = 1 if edit == "add_prior" else 50

    def smooth(name, x, prior):
        basis = BSpline.design_matrix(x, knots, 3).toarray()
        return pm.Deterministic(
            f"{name}_curve", basis @ prior(f"{name}_weights", sigma=width, shape=6)
        )

    mean = smooth("heat", heat, pm.Normal)
    mean += smooth("damp", damp, pm.ZeroSumNormal if edit == "identify" else pm.Normal)
    fitted = pm.Deterministic("fitted", mean + pm.Normal("weekend_effect") * weekend)
    pm.Normal("load", fitted, pm.HalfNormal("sigma", 1), observed=load)


@model(
    Bambi("nutpie"),
    parameters="sigma Intercept bedrooms other_rooms rooms garden",
    right="identify add_prior",
    edits={
        "identify": "bedrooms other_rooms rooms",
        "add_prior": "bedrooms other_rooms rooms",
    },
)
def parts_and_their_total(edit):
    """One predictor is the sum of two others."""
    rng = np.random.default_rng(233)
    table = pd.DataFrame(rng.integers(1, 6, size=(100, 2)), columns=["bedrooms", "other_rooms"])
    table["rooms"], table["garden"] = table.sum(axis=1), rng.integers(2, size=100)
    truth = 6 + 0.15 * table.bedrooms + 0.08 * table.other_rooms + 0.1 * table.garden
    table["log_rent"] = truth + 0.15 * noise(100, seed=234)
    total = "" if edit == "identify" else " + rooms"
    priors = {"common": bmb.Prior("Normal", mu=0, sigma=0.2 if edit == "add_prior" else 10)}
    return bmb.Model(f"log_rent ~ bedrooms + other_rooms{total} + garden", table, priors=priors)


@model(
    PyMC(),
    parameters="amount log_lifetime background",
    right="break_symmetry",
    edits={"break_symmetry": "amount log_lifetime"},
)
def two_lifetimes(edit):
    """A sum of two exponential decays, either of which may be the fast one."""
    time = np.linspace(0, 20, 80)[:, None]
    photons = np.random.default_rng(235).poisson(5 + np.exp(-time / [0.7, 4]) @ [900, 400])
    ordered = {"transform": pm.distributions.transforms.ordered, "initval": [-0.5, 1]}
    lifetime = np.exp(pm.Normal("log_lifetime", 0.5, 1, shape=2, **(ordered if edit else {})))
    amount = pm.LogNormal("amount", 6, 1, shape=2)
    pm.Deterministic("mean_lifetime", amount @ lifetime / amount.sum())
    decay = pm.LogNormal("background", 1.5, 1) + np.exp(-time / lifetime) @ amount
    pm.Poisson("photons", pm.Deterministic("decay", decay), observed=photons)


@model(
    NumPyro(),
    parameters="prevalence positive_rate",
    right="break_symmetry",
    edits={"break_symmetry": "prevalence positive_rate"},
)
def no_gold_standard(edit):
    """Two latent classes. The edit says that each test is positive more often in the ill."""
    rng = np.random.default_rng(236)
    truth = np.array([[0.05, 0.15, 0.1, 0.2, 0.08], [0.8, 0.9, 0.7, 0.85, 0.75]])
    results = rng.binomial(1, truth[rng.binomial(1, 0.35, 200)])
    prevalence = numpyro.sample("prevalence", dist.Beta(2, 2))
    if edit:
        false_alarm = numpyro.sample("false_alarm", dist.Uniform(0, 1).expand([5]))
        gain = numpyro.sample("gain", dist.Uniform(0, 1).expand([5]))
        rate = jnp.stack([false_alarm, false_alarm + gain * (1 - false_alarm)])
        numpyro.deterministic("positive_rate", rate)
    else:
        rate = numpyro.sample("positive_rate", dist.Uniform(0, 1).expand([2, 5]))
    joint = dist.Bernoulli(rate).log_prob(results[:, None]).sum(axis=-1)
    joint += jnp.log(jnp.stack([1 - prevalence, prevalence]))
    numpyro.deterministic("youden_index", rate[1] - rate[0])
    numpyro.factor("results", numpyro.deterministic("log_lik", jax.nn.logsumexp(joint, axis=1)))


@model(
    NumPyro(statistics=True),
    parameters="position height width continuum sigma",
    right="inspect_modes",
    edits={"inspect_modes": "position height width continuum sigma"},
)
def one_line_of_two(edit):
    """One peak is fitted to a spectrum that has two. The edit keeps the stronger."""
    wavelength = np.linspace(500, 520, 80)

    def peak(position, width):
        return 1 / (1 + ((wavelength - position) / width) ** 2)

    flux = 1 + 2 * peak(505.5, 0.9) + 1.5 * peak(514.5, 1.1) + 0.15 * noise(80, seed=237)
    position = numpyro.sample("position", dist.Uniform(500, 509 if edit else 520))
    height = numpyro.sample("height", dist.LogNormal(0.5, 0.5))
    width = numpyro.sample("width", dist.LogNormal(0, 0.3))
    numpyro.deterministic("line_flux", np.pi * height * width)
    continuum = numpyro.sample("continuum", dist.Normal(1, 1))
    fitted = numpyro.deterministic("fitted", continuum + height * peak(position, width))
    sigma = numpyro.sample("sigma", dist.HalfNormal(0.5))
    numpyro.sample("flux", dist.Normal(fitted, sigma), obs=flux)


@model(
    Stan(),
    parameters="background potency b_smoker",
    right="bound",
    edits={"bound": "background"},
)
def excess_cases(edit):
    """The unexposed have no cases, so their rate presses against a zero that is not declared."""
    dose, smoker = np.repeat(np.arange(6.0), 4), np.arange(24) % 2
    years = np.random.default_rng(238).uniform(1, 3, 24)
    cases = np.random.default_rng(239).poisson(years * 0.8 * dose * np.exp(0.4 * smoker))
    return {
        "N": 24,
        "dose": dose,
        "smoker": smoker,
        "years": years,
        "cases": cases,
        "bound": int(bool(edit)),
    }


@model(
    Stan(),
    parameters="level amplitude length_scale sigma",
    right="add_prior",
    edits={"add_prior": "length_scale"},
)
def flat_length_scale(edit):
    """A constant fits these data, so the likelihood stays level as the length scale grows."""
    depth = np.linspace(0, 5, 15)
    y = 2 + 0.2 * np.sin(depth) + 0.4 * noise(15, seed=240)
    return {"N": 15, "depth": depth, "y": y, "add_prior": int(bool(edit))}


@model(
    PyMC("pymc"),
    parameters="placebo top ed50 hill sigma",
    right="target_accept",
    edits={"add_prior": "top ed50 hill"},
    twin_settings={"target_accept": 0.99},
)
def sigmoid_dose_response(edit):
    """The doses stop short of the plateau, which bends the posterior."""
    dose = np.repeat([1.0, 3, 10, 30, 100], 3)
    y = 2 + 10 * dose / (dose + 40) + 1.2 * noise(15, seed=241)
    width = 0.3 if edit else 1
    top, ed50 = pm.LogNormal("top", 2.3, width), pm.LogNormal("ed50", 3.5, 1.5 * width)
    hill = pm.LogNormal("hill", 0, 0.7 * width)
    pm.Deterministic("ed90", ed50 * 9 ** (1 / hill))
    response = pm.Normal("placebo", 0, 5) + top / (1 + (ed50 / dose) ** hill)
    pm.Normal("y", pm.Deterministic("response", response), pm.HalfNormal("sigma", 3), observed=y)


@model(
    NumPyro(statistics=True),
    parameters="source",
    right="max_depth",
    settings={"max_depth": 4},
)
def heat_run_backwards(edit):
    """Diffusion erases fine detail, so the first profile is far surer in some directions."""
    place = np.linspace(0, 1, 20)
    spread = np.exp(-0.5 * ((place - place[:, None]) / 0.1) ** 2)
    spread /= spread.sum(axis=1, keepdims=True)
    y = spread @ (2 * np.exp(-(((place - 0.4) / 0.15) ** 2))) + 0.02 * noise(20, seed=242)
    source = numpyro.sample("source", dist.Normal().expand([20]))
    numpyro.deterministic("total_heat", source.mean())
    numpyro.sample("y", dist.Normal(numpyro.deterministic("later", spread @ source), 0.02), obs=y)


@model(
    PyMC("pymc"),
    parameters="occupancy_coef detection_coef",
    right="more_draws",
    settings={"chains": 2, "draws": 200},
)
def quick_occupancy(edit):
    forest, effort = noise(90, seed=243), noise(90, seed=244)
    present = coin_flips(0.3 + forest)
    heard = np.random.default_rng(245).binomial(4, present * expit(-0.5 + 0.6 * effort))
    a = pm.Normal("occupancy_coef", 0, 1.5, shape=2)
    b = pm.Normal("detection_coef", 0, 1.5, shape=2)
    occupancy = pm.Deterministic("occupancy", pm.math.sigmoid(a[0] + a[1] * forest))
    pm.Deterministic("sites_occupied", occupancy.sum())
    detection = pm.math.sigmoid(b[0] + b[1] * effort)
    pm.ZeroInflatedBinomial("heard", occupancy, 4, detection, observed=heard)


@model(
    Stan(),
    parameters="insulation heater_power first_temperature sigma",
    right="more_warmup drop_burn_in",
    settings={"warmup": 12},
)
def house_barely_warmed(edit):
    """Newton's law of cooling, solved exactly from one hour to the next."""
    hour = np.arange(48)
    outside, heating = 4 + 5 * np.sin(np.pi * hour / 12), (hour % 12 < 5).astype(int)
    inside = np.full(48, 18.0)
    for t in hour[:-1]:
        settled = outside[t] + 2.5 * 12 * heating[t]
        inside[t + 1] = settled + (inside[t] - settled) * np.exp(-1 / 12)
    y = inside + 0.3 * noise(48, seed=246)
    return {"T": 48, "outside": outside, "heating": heating, "y": y}
