"""Models written blind to the rules, which have changed since. All data are simulated."""

import bambi as bmb
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pymc as pm
from scipy.interpolate import BSpline

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import Bambi, NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import coin_flips, effects, noise


@model(
    PyMC(),
    parameters="baseline poverty_effect area_sd log_risk",
    right="non_centre",
    edits={"non_centre": "log_risk area_sd"},
)
def disease_atlas(edit):
    """Poverty explains nearly all of the differences between areas."""
    poverty, expected = noise(45, seed=301), np.exp(1.8 + 0.5 * noise(45, seed=302))
    cases = np.random.default_rng(303).poisson(expected * np.exp(0.3 * poverty))
    trend = pm.Normal("baseline", 0, 1) + pm.Normal("poverty_effect", 0, 1) * poverty
    log_risk = effects("log_risk", trend, pm.Exponential("area_sd", 2), 45, centred=not edit)
    risk = pm.Deterministic("relative_risk", pm.math.exp(log_risk))
    seen = pm.Poisson("cases", expected * risk, observed=cases)
    pm.Deterministic("log_lik", pm.logp(seen, cases))


@model(
    PyMC("pymc"),
    parameters="mean_logit year_sd year_logit reporting",
    right="non_centre",
    edits={"non_centre": "year_logit year_sd"},
)
def ringed_birds(edit):
    """Rings recovered from dead birds say little about how survival varies between years."""
    later = np.triu(np.ones((12, 12)))
    age = np.arange(12) - np.arange(12)[:, None]
    found = np.random.default_rng(304).poisson(120 * 0.2 * 0.4 * 0.6**age * later)
    mean, year_sd = pm.Normal("mean_logit", 0, 1.5), pm.HalfNormal("year_sd", 0.5)
    logit = effects("year_logit", mean, year_sd, 12, centred=not edit)
    survival = pm.Deterministic("survival", pm.math.sigmoid(logit))
    before = np.tri(12, k=-1) @ pm.math.log(survival)
    dying = pm.math.exp(before - before[:, None]) * (1 - survival)
    rate = 120 * pm.Beta("reporting", 2, 5) * dying
    pm.Deterministic("life_expectancy", -1 / pm.math.log(survival.mean()))
    pm.Poisson("found", rate[later.nonzero()], observed=found[later.nonzero()])


@model(
    NumPyro(statistics=True),
    parameters="population therapist_sd correlation_root therapist sigma",
    right="non_centre",
    edits={"non_centre": "therapist therapist_sd correlation_root"},
)
def correlated_therapists(edit):
    """Correlated intercepts and slopes, for therapists whose patients fare much alike."""
    who, week = np.arange(108) // 6, np.tile(np.linspace(-1, 1, 6), 18)
    y = 2 - 0.7 * week + 0.15 * noise(18, seed=305)[who] + noise(108, seed=306)
    population = numpyro.sample("population", dist.Normal(0, 5).expand([2]))
    sd = numpyro.sample("therapist_sd", dist.HalfNormal(0.5).expand([2]))
    root = numpyro.sample("correlation_root", dist.LKJCholesky(2, 3))
    numpyro.deterministic("correlation", root[1, 0])
    factor = sd[:, None] * root
    if edit:
        z = numpyro.sample("z", dist.Normal().expand([18, 2]))
        therapist = numpyro.deterministic("therapist", population + z @ factor.T)
    else:
        prior = dist.MultivariateNormal(population, scale_tril=factor)
        therapist = numpyro.sample("therapist", prior.expand([18]))
    fitted = numpyro.deterministic("fitted", therapist[who, 0] + therapist[who, 1] * week)
    numpyro.sample("y", dist.Normal(fitted, numpyro.sample("sigma", dist.HalfNormal(2))), obs=y)


@model(
    NumPyro(),
    parameters="intercept shrinkage marker_effect",
    right="non_centre",
    edits={"non_centre": "marker_effect shrinkage"},
)
def lasso_of_markers(edit):
    """Laplace priors with a shared scale, on genetic markers that hardly matter."""
    alleles = np.random.default_rng(307).binomial(2, 0.3, (120, 25)) - 0.6
    ill = coin_flips(-0.4 + 0.2 * alleles[:, 0])
    shrinkage = numpyro.sample("shrinkage", dist.HalfNormal(0.5))
    if edit:
        unit = numpyro.sample("unit_effect", dist.Laplace().expand([25]))
        effect = numpyro.deterministic("marker_effect", shrinkage * unit)
    else:
        effect = numpyro.sample("marker_effect", dist.Laplace(0, shrinkage).expand([25]))
    numpyro.deterministic("odds_ratio", jnp.exp(effect))
    log_odds = numpyro.sample("intercept", dist.Normal(0, 2)) + alleles @ effect
    numpyro.deterministic("log_lik", dist.Bernoulli(logits=log_odds).log_prob(ill))
    numpyro.sample("ill", dist.Bernoulli(logits=log_odds), obs=ill)


@model(
    NumPyro(statistics=True),
    parameters="level amplitude roughness harmonic sigma",
    right="non_centre",
    edits={"non_centre": "harmonic amplitude roughness"},
)
def periodic_process(edit):
    """A periodic Gaussian process in Fourier form, whose spectrum scales the harmonics."""
    angle, order = np.linspace(0, 4 * np.pi, 72, endpoint=False), np.tile(np.arange(1, 7), 2)
    basis = np.cos(angle[:, None] * order - np.repeat([0, np.pi / 2], 6))
    y = 3 + 0.35 * np.sin(angle) + noise(72, seed=308)
    amplitude = numpyro.sample("amplitude", dist.HalfNormal(0.5))
    spectrum = amplitude * numpyro.sample("roughness", dist.Beta(3, 4)) ** (order - 1)
    if edit:
        z = numpyro.sample("z", dist.Normal().expand([12]))
        harmonic = numpyro.deterministic("harmonic", spectrum * z)
    else:
        harmonic = numpyro.sample("harmonic", dist.Normal(0, spectrum))
    season = numpyro.deterministic("season", basis @ harmonic)
    mean = numpyro.sample("level", dist.Normal(0, 5)) + season
    numpyro.sample("y", dist.Normal(mean, numpyro.sample("sigma", dist.HalfNormal(2))), obs=y)


@model(
    Stan(),
    parameters="mu b_male genetic_sd sigma breeding_value",
    right="non_centre",
    edits={"non_centre": "breeding_value genetic_sd"},
)
def animal_model(edit):
    """Families of full siblings, each weighed twice, for a trait that is barely heritable."""
    kinship = 0.5 * (np.kron(np.eye(8), np.ones((4, 4))) + np.eye(32))
    animal = np.arange(64) // 2
    genes = 0.15 * np.linalg.cholesky(kinship) @ noise(32, seed=309)
    y = 5 + 0.5 * (animal % 2) + genes[animal] + noise(64, seed=310)
    data = {"N": 64, "A": 32, "animal": animal + 1, "male": animal % 2, "kinship": kinship}
    return data | {"y": y, "non_centre": int(bool(edit))}


@model(
    Bambi("nutpie"),
    parameters="Intercept incentive 1|interviewer 1|interviewer_sigma",
    right="non_centre",
    edits={"non_centre": "1|interviewer 1|interviewer_sigma"},
)
def survey_refusals(edit):
    """Offsets were turned off, though interviewers hardly differ in whom they persuade."""
    interviewer, incentive = np.arange(280) // 10, np.arange(280) % 2
    refused = coin_flips(-0.3 - 0.6 * incentive + 0.1 * noise(28, seed=311)[interviewer])
    table = pd.DataFrame({"refused": refused, "incentive": incentive, "interviewer": interviewer})
    formula = "refused ~ incentive + (1|interviewer)"
    return bmb.Model(formula, table, family="bernoulli", noncentered=bool(edit))


@model(
    PyMC(),
    parameters="elasticity firm_mean firm_sd productivity_offset sigma",
    right="centre",
    edits={"centre": "productivity_offset firm_sd firm_mean"},
)
def firm_panel(edit):
    """Firms differ far more from each other than from one year to the next."""
    labour = 0.5 * noise(10, 35, seed=312)
    y = 4 + 1.2 * noise(35, seed=313) + 0.7 * labour + 0.15 * noise(10, 35, seed=314)
    mean, firm_sd = pm.Normal("firm_mean", 0, 10), pm.HalfNormal("firm_sd", 2)
    productivity = effects("productivity", mean, firm_sd, 35, centred=bool(edit))
    pm.Deterministic("efficiency", pm.math.exp(productivity - productivity.max()))
    fitted = pm.Deterministic("fitted", productivity + pm.Normal("elasticity", 0, 2) * labour)
    pm.StudentT("y", nu=6, mu=fitted, sigma=pm.HalfNormal("sigma", 1), observed=y)


@model(
    PyMC(),
    parameters="intercept northing_effect shade_effect dispersion",
    right="decorrelate",
    edits={"decorrelate": "intercept northing_effect"},
)
def seedlings_by_northing(edit):
    """Map coordinates in kilometres, for plots that lie a few kilometres apart."""
    northing, shade = 5420 + 4 * noise(70, seed=315), noise(70, seed=316)
    mean = np.exp(2 + 0.08 * (northing - 5420) - 0.3 * shade)
    counts = np.random.default_rng(317).negative_binomial(4, 4 / (4 + mean))
    north = pm.Normal("northing_effect", 0, 1) * (northing - 5420 * bool(edit))
    log_mean = pm.Normal("intercept", 0, 1000) + north + pm.Normal("shade_effect") * shade
    expected = pm.Deterministic("expected", pm.math.exp(log_mean))
    pm.NegativeBinomial(
        "counts", mu=expected, alpha=pm.Gamma("dispersion", 3, 0.5), observed=counts
    )


@model(
    NumPyro(),
    parameters="intercept b_date b_age b_ventilated",
    right="decorrelate",
    edits={"decorrelate": "intercept b_date"},
)
def death_by_admission_date(edit):
    """Dates are a spreadsheet's serial numbers, which count days from 1900."""
    date, age, ventilated = 43900 + np.arange(150), noise(150, seed=319), np.arange(150) % 2
    died = coin_flips(-1 - 0.01 * (date - 43975) + 0.5 * age + 0.6 * ventilated)
    log_odds = (
        numpyro.sample("intercept", dist.Normal(0, 1000))
        + numpyro.sample("b_date", dist.Normal(0, 1)) * (date - 43975 * bool(edit))
        + numpyro.sample("b_age", dist.Normal(0, 2)) * age
        + numpyro.sample("b_ventilated", dist.Normal(0, 2)) * ventilated
    )
    numpyro.deterministic("risk", jax.nn.sigmoid(log_odds))
    numpyro.sample("died", dist.Bernoulli(logits=log_odds), obs=died)


@model(
    PyMC(),
    parameters="intercept origin development",
    right="identify add_prior",
    edits={"identify": "intercept origin development", "add_prior": "origin development"},
)
def claims_triangle(edit):
    """The chain ladder as a Poisson regression, with no reference year or reference delay."""
    year, delay = np.nonzero(np.tri(8)[::-1])
    claims = np.random.default_rng(320).poisson(np.exp(6 + 0.05 * year - 0.5 * delay))
    family = pm.ZeroSumNormal if edit == "identify" else pm.Normal
    width = 1 if edit == "add_prior" else 10
    origin, development = (family(name, sigma=width, shape=8) for name in ("origin", "development"))
    cells = pm.math.exp(pm.Normal("intercept", 0, 10) + origin[:, None] + development)
    pm.Deterministic("outstanding", (cells * (1 - np.tri(8)[::-1])).sum())
    pm.Poisson("claims", pm.Deterministic("fitted", cells[year, delay]), observed=claims)


@model(
    NumPyro(statistics=True),
    parameters="birth death crowding first_density sigma",
    right="identify add_prior",
    edits={"identify": "birth death", "add_prior": "birth death"},
)
def births_less_deaths(edit):
    """The logistic equation, solved exactly. A culture's density shows only its net growth."""
    hour = np.linspace(0, 24, 60)

    def density(growth, crowding, first):
        return 1 / (jnp.exp(-growth * hour) / first - crowding * jnp.expm1(-growth * hour) / growth)

    y = np.log(0.05 / (np.exp(-0.4 * hour) - 0.025 * np.expm1(-0.4 * hour)))
    y += 0.02 * noise(60, seed=321)
    width = 0.1 if edit == "add_prior" else 1
    birth = numpyro.sample("birth", dist.HalfNormal(5 * width))
    death = 0.1 if edit == "identify" else numpyro.sample("death", dist.HalfNormal(5 * width**2))
    crowding = numpyro.sample("crowding", dist.LogNormal(-1, 1))
    first = numpyro.sample("first_density", dist.LogNormal(-3, 1))
    fitted = numpyro.deterministic("density", density(birth - death, crowding, first))
    numpyro.deterministic("doubling_time", np.log(2) / (birth - death))
    sigma = numpyro.sample("sigma", dist.HalfNormal(0.2))
    numpyro.sample("y", dist.Normal(jnp.log(fitted), sigma), obs=y)


@model(
    NumPyro(),
    parameters="share visit_rate",
    right="break_symmetry",
    edits={"break_symmetry": "visit_rate share"},
)
def three_kinds_of_customer(edit):
    """A Poisson mixture whose components have the same prior."""
    visits = np.random.default_rng(322).poisson(np.repeat([1.5, 9, 28], [80, 50, 30]))
    share = numpyro.sample("share", dist.Dirichlet(jnp.full(3, 4.0)))
    prior = dist.LogNormal(2, 1).expand([3])
    if edit:
        ordered = dist.ImproperUniform(dist.constraints.positive_ordered_vector, (), (3,))
        rate = numpyro.sample("visit_rate", ordered)
        numpyro.factor("rate_prior", prior.log_prob(rate).sum())
    else:
        rate = numpyro.sample("visit_rate", prior)
    mixture = dist.MixtureSameFamily(dist.Categorical(share), dist.Poisson(rate))
    numpyro.deterministic("mean_visits", share @ rate)
    numpyro.deterministic("log_lik", mixture.log_prob(visits))
    numpyro.sample("visits", mixture, obs=visits)


@model(
    PyMC(),
    parameters="ideal_point polarity popularity",
    right="break_symmetry",
    edits={"break_symmetry": "ideal_point polarity"},
)
def roll_call_votes(edit):
    """Nothing says which way is left. The edit leans each member's prior towards their party."""
    party = np.repeat([-1, 1], 12)
    position = 0.8 * party + 0.5 * noise(24, seed=323)
    votes = coin_flips(1.5 * position[:, None] * noise(30, seed=324) + 0.5 * noise(30, seed=325))
    ideal = pm.Normal("ideal_point", party * bool(edit), 0.6 if edit else 1, shape=24)
    log_odds = ideal[:, None] * pm.Normal("polarity", 0, 1.5, shape=30)
    log_odds += pm.Normal("popularity", 0, 1, shape=30)
    pm.Deterministic("party_gap", abs(ideal @ party) / 12)
    pm.Bernoulli("votes", logit_p=log_odds, observed=votes)


@model(
    NumPyro(statistics=True),
    parameters="delay gain sigma",
    right="inspect_modes",
    edits={"inspect_modes": "delay gain sigma"},
)
def echo_delay(edit):
    """A ringing pulse also fits a whole cycle early or late. The edit keeps the best match."""
    time = np.linspace(0, 10, 90)

    def pulse(delay):
        return jnp.exp(-0.5 * ((time - delay) / 1.5) ** 2) * jnp.cos(3.5 * (time - delay))

    y = 0.8 * pulse(5.2) + 0.2 * noise(90, seed=326)
    delay = numpyro.sample("delay", dist.Uniform(*((4.6, 5.8) if edit else (2, 8))))
    gain = numpyro.sample("gain", dist.LogNormal(0, 0.5))
    numpyro.deterministic("metres", 0.343 * delay / 2)
    echo = numpyro.deterministic("echo", gain * pulse(delay))
    numpyro.sample("y", dist.Normal(echo, numpyro.sample("sigma", dist.HalfNormal(1))), obs=y)


@model(
    Stan(),
    parameters="cured shape log_scale b_stage",
    right="bound",
    edits={"bound": "cured"},
)
def cure_fraction(edit):
    """Few patients are cured, so their share presses against a zero that is not declared."""
    stage = noise(80, seed=327)
    relapse = np.exp(0.6 - 0.4 * stage) * np.random.default_rng(328).weibull(1.4, 80)
    data = {"N": 80, "stage": stage, "time": relapse.clip(max=4)}
    return data | {"relapsed": (relapse < 4).astype(int), "bound": int(bool(edit))}


@model(
    PyMC(),
    parameters="base_rate log_hazard_ratio shape",
    right="add_prior",
    edits={"add_prior": "log_hazard_ratio"},
)
def supplier_without_failures(edit):
    """No part from the last supplier failed, so flat priors let its hazard fall for ever."""
    supplier = np.repeat(np.arange(4), [40, 25, 25, 8])
    life = np.array([1, 0.7, 1.4, 50])[supplier] * np.random.default_rng(329).weibull(1.5, 98)
    time, failed = life.clip(max=1), life < 1
    name = "log_hazard_ratio"
    log_ratio = pm.Normal(name, 0, 1.5, shape=3) if edit else pm.Flat(name, shape=3)
    pm.Deterministic("hazard_ratio", pm.math.exp(log_ratio))
    log_rate = pm.math.log(pm.Gamma("base_rate", 2, 2)) + np.eye(4)[supplier, 1:] @ log_ratio
    shape = pm.LogNormal("shape", 0, 0.5)
    log_hazard = log_rate + pm.math.log(shape) + (shape - 1) * np.log(time)
    log_lik = pm.Deterministic("log_lik", failed * log_hazard - pm.math.exp(log_rate) * time**shape)
    pm.Potential("lifetimes", log_lik.sum())


@model(
    NumPyro(),
    parameters="line bend_sd bend_offset sigma",
    right="target_accept",
    edits={"centre": "bend_offset bend_sd", "add_prior": "bend_sd"},
    twin_settings={"target_accept": 0.99},
)
def ozone_smooth(edit):
    """A spline on standard offsets. Data pin some and not others, which calls for small steps."""
    wind = np.linspace(0, 1, 50)
    splines = BSpline.design_matrix(wind, np.linspace(-0.5, 1.5, 13), 3, extrapolate=True).toarray()
    basis = splines @ np.linalg.pinv(np.diff(np.eye(9), 2, axis=0))
    y = 1 - wind + 0.6 * np.sin(5 * wind) + 0.5 * noise(50, seed=330)
    line = numpyro.sample("line", dist.Normal(0, 3).expand([2]))
    sd = numpyro.sample("bend_sd", dist.Gamma(8, 20) if edit == "add_prior" else dist.HalfNormal(1))
    if edit == "centre":
        bend = numpyro.sample("bend", dist.Normal(0, sd).expand([7]))
    else:
        offset = numpyro.sample("bend_offset", dist.Normal().expand([7]))
        bend = numpyro.deterministic("bend", sd * offset)
    smooth = numpyro.deterministic("smooth", line[0] + line[1] * (wind - 0.5) + basis @ bend)
    numpyro.sample("y", dist.Normal(smooth, numpyro.sample("sigma", dist.HalfNormal(1))), obs=y)


@model(
    Stan(),
    parameters="alpha drift first_level sigma",
    right="more_draws",
    settings={"chains": 2, "draws": 120},
)
def brief_smoothing(edit):
    """Exponential smoothing with a drift, run briefly while the model was being written."""
    shocks = noise(70, seed=331)
    y = 10 + 0.15 * np.arange(70) + 0.4 * (np.cumsum(shocks) - shocks) + shocks
    return {"T": 70, "y": y}


@model(
    PyMC("pymc"),
    parameters="demand oxidation reaeration sigma",
    right="more_warmup drop_burn_in",
    settings={"warmup": 15},
)
def oxygen_sag(edit):
    """The Streeter-Phelps equations below an outfall, with probes for demand and for deficit."""
    day = np.linspace(0.25, 10, 24)

    def river(demand, oxidation, reaeration):
        left = demand * np.exp(-oxidation * day)
        return left, oxidation * (left - demand * np.exp(-reaeration * day)) / (
            reaeration - oxidation
        )

    y = np.array(river(20, 0.3, 0.8)) + 0.3 * noise(2, 24, seed=332)
    rates = pm.LogNormal("oxidation", -1.5, 1), pm.LogNormal("reaeration", 0, 1)
    fitted = pm.math.stack(river(pm.LogNormal("demand", 2, 1), *rates))
    pm.Deterministic("worst_deficit", fitted[1].max())
    pm.Normal("y", pm.Deterministic("fitted", fitted), pm.HalfNormal("sigma", 2), observed=y)
