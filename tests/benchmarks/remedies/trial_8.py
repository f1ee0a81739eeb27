"""Models from economics, social science, engineering and physics, written blind to the rules.

All data are simulated.
"""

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
from scipy.special import expit, softmax

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import Bambi, NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import effects, noise, numpyro_effects

sample, keep = numpyro.sample, numpyro.deterministic


@model(
    PyMC(),
    parameters="drift bloc_sd weight sigma",
    right="non_centre",
    edits={"non_centre": "weight bloc_sd"},
)
def synthetic_control_blocs(edit):
    """Donor countries' weights are shrunk towards equality, by a scale for each trade bloc."""
    donors, bloc = noise(48, 18, seed=2001), np.arange(18) // 9
    y = 0.3 + donors.mean(axis=1) + 0.5 * noise(48, seed=2002)
    bloc_sd = pm.Exponential("bloc_sd", 5, shape=2)
    weight = effects("weight", 1 / 18, bloc_sd[bloc], 18, centred=not edit)
    synthetic = pm.Deterministic("synthetic", pm.Normal("drift", 0, 1) + donors @ weight)
    pm.Deterministic("treatment_effect", (y - synthetic)[40:].mean())
    pm.Normal("growth", synthetic[:40], pm.HalfNormal("sigma", 1), observed=y[:40])


@model(
    PyMC(),
    parameters="log_typical coupon_sd coefficient notch sigma",
    right="non_centre",
    edits={"non_centre": "coefficient coupon_sd"},
)
def paris_law_coupons(edit):
    """Crack growth, solved exactly for an exponent of three, in coupons cut from one plate."""
    cycles = np.linspace(0.1, 1, 5)[:, None]
    y = (1 - 0.25 * np.exp(0.02 * noise(16, seed=2003)) * cycles) ** -2
    y = y * np.exp(0.08 * noise(5, 16, seed=2004))
    log_typical, coupon_sd = pm.Normal("log_typical", -1, 0.3), pm.HalfNormal("coupon_sd", 0.15)
    if edit:
        logs = effects("log_coefficient", log_typical, coupon_sd, 16, centred=False)
        coefficient = pm.Deterministic("coefficient", pm.math.exp(logs))
    else:
        coefficient = pm.LogNormal("coefficient", log_typical, coupon_sd, shape=16)
    start = pm.LogNormal("notch", 0, 0.1) ** -0.5
    pm.Deterministic("life", 2 * start / coefficient)
    crack = pm.Deterministic("crack", (start - coefficient * cycles / 2) ** -2)
    pm.LogNormal("length", pm.math.log(crack), pm.HalfNormal("sigma", 0.2), observed=y)


@model(
    PyMC(),
    parameters="constant distance_effect exporter_sd exporter_offset importer_sd importer sigma",
    right="centre",
    edits={"centre": "exporter_offset exporter exporter_sd constant"},
)
def gravity_of_trade(edit):
    """Every exporter sells to every importer, which pins down how much each one sells."""
    distance = noise(25, 40, seed=2005)
    y = 3 + 2 * noise(25, 1, seed=2006) + 0.08 * noise(40, seed=2007) - 0.9 * distance
    y = y + 0.2 * noise(25, 40, seed=2008)
    constant, exporter_sd = pm.Normal("constant", 0, 5), pm.HalfNormal("exporter_sd", 2)
    exporter = effects("exporter", constant, exporter_sd, (25, 1), centred=bool(edit))
    importer = pm.ZeroSumNormal("importer", pm.HalfNormal("importer_sd", 1), shape=40)
    mean = exporter + importer + pm.Normal("distance_effect", -1, 1) * distance
    pm.Deterministic("total_exports", pm.math.exp(mean).sum(axis=1))
    pm.Normal("log_flow", mean, pm.HalfNormal("sigma", 1), observed=y)


@model(
    PyMC(),
    parameters="log_constant exponent peened_effect scatter",
    right="decorrelate",
    edits={"decorrelate": "log_constant exponent"},
)
def basquin_in_pascals(edit):
    """Fatigue lives with run-outs, against the log of stresses that are all near 300 MPa."""
    stress, peened = np.log(np.tile([285e6, 300e6, 315e6], 20)), np.arange(60) % 2
    y = 13 - 9 * (stress - stress.mean()) + 0.4 * peened + 0.35 * noise(60, seed=2009)
    x = stress - stress.mean() if edit else stress
    mean = pm.Normal("log_constant", 0, 500) - pm.Normal("exponent", 0, 25) * x
    mean = mean + pm.Normal("peened_effect", 0, 1) * peened
    pm.Deterministic("median_life", pm.math.exp(mean))
    life = pm.Logistic.dist(mean, pm.HalfNormal("scatter", 1))
    pm.Censored("log_life", life, lower=None, upper=13.8, observed=np.minimum(y, 13.8))


@model(
    PyMC(),
    parameters="baseline ageing period_trend cohort_trend graduate",
    right="identify add_prior",
    edits={
        "identify": "ageing period_trend cohort_trend",
        "add_prior": "ageing period_trend cohort_trend",
    },
)
def union_age_period_cohort(edit):
    """A cohort is a period less an age, so the three trends cannot be told apart."""
    age, period, degree = np.indices((7, 5, 2)).reshape(3, -1) - np.array([[3], [2], [0.5]])
    members = default_rng(2010).binomial(400, expit(-1 + 0.15 * age - 0.2 * period + 0.3 * degree))
    width = 0.15 if edit == "add_prior" else 10
    eta = pm.Normal("baseline", 0, 2) + pm.Normal("graduate", 0, 1) * degree
    eta += pm.Normal("ageing", 0, width) * age + pm.Normal("period_trend", 0, width) * period
    if edit != "identify":
        eta += pm.Normal("cohort_trend", 0, width) * (period - age)
    density = pm.Deterministic("density", pm.math.sigmoid(eta))
    counted = pm.Binomial("members", 400, density, observed=members)
    pm.Deterministic("log_lik", pm.logp(counted, members))


@model(
    PyMC("pymc"),
    parameters="share patience price_effect",
    right="break_symmetry",
    edits={"break_symmetry": "share patience"},
)
def patient_and_impatient_savers(edit):
    """Two latent types of subject, each offered the same rising rewards for waiting."""
    reward, kind = np.linspace(-1, 1, 5), np.where(np.arange(60) < 22, -1.3, 1.0)
    waited = default_rng(2011).binomial(3, expit(kind[:, None] + reward))
    order = {"transform": pm.distributions.transforms.ordered, "initval": [-1, 1]} if edit else {}
    patience, share = pm.Normal("patience", 0, 2, shape=2, **order), pm.Beta("share", 3, 3)
    eta = patience[:, None, None] + pm.Normal("price_effect", 0, 2) * reward
    by_type = pm.logp(pm.Binomial.dist(3, logit_p=eta), waited).sum(axis=-1)
    first, second = pm.math.log(share) + by_type[0], pm.math.log(1 - share) + by_type[1]
    pm.Deterministic("first_type", pm.math.sigmoid(first - second))
    pm.Potential("choices", pm.Deterministic("log_lik", pm.math.logaddexp(first, second)).sum())


@model(
    PyMC(),
    parameters="long_rate slope hump decay sigma",
    right="target_accept",
    twin_settings={"target_accept": 0.99},
)
def nelson_siegel_bonds(edit):
    """A dozen bonds leave the decay time loose, and the other terms bend around it."""
    years = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 7, 10, 15, 20])
    y = 4.5 - 5 * (1 - np.exp(-years / 2)) / years + 0.1 * noise(12, seed=2012)
    t = years / pm.LogNormal("decay", 0.7, 0.6)
    fade = pm.math.exp(-t)
    loading = (1 - fade) / t
    curve = pm.Normal("long_rate", 4, 2) + pm.Normal("slope", 0, 3) * loading
    curve = pm.Deterministic("curve", curve + pm.Normal("hump", 0, 2) * (loading - fade))
    pm.Normal("yield", curve, pm.HalfNormal("sigma", 0.3), observed=y)


@model(
    PyMC("pymc"),
    parameters="background branching memory",
    right="more_warmup drop_burn_in",
    settings={"warmup": 1},
)
def contagious_protests(edit):
    """A self-exciting process in weekly counts, with next to no tuning."""
    rng, counts, echo = default_rng(2013), np.zeros(120), 0.0
    for week in range(120):
        counts[week] = rng.poisson(2 + 0.7 * echo)
        echo = 0.5 * (echo + counts[week])
    past = np.lib.stride_tricks.sliding_window_view(counts[:-1], 8)[:, ::-1]
    kernel = pm.Beta("memory", 2, 2) ** np.arange(8.0)
    excited = pm.Beta("branching", 2, 2) * (past @ (kernel / kernel.sum()))
    rate = pm.Deterministic("rate", pm.LogNormal("background", 1, 0.5) + excited)
    pm.Poisson("protests", rate, observed=counts[8:])


@model(
    Bambi("nutpie"),
    parameters="alpha Intercept training tenure training|office_sigma training|office",
    right="non_centre",
    edits={"non_centre": "training|office training|office_sigma"},
)
def job_search_offices(edit):
    """Training shortens spells out of work about equally at every office."""
    office, training, tenure = np.arange(176) // 8, np.arange(176) % 2, noise(176, seed=2014)
    weeks = default_rng(2015).gamma(3, np.exp(2.5 - 0.3 * training + 0.2 * tenure) / 3)
    table = pd.DataFrame({"weeks": weeks, "training": training, "tenure": tenure, "office": office})
    formula = "weeks ~ training + tenure + (0 + training|office)"
    return bmb.Model(formula, table, family="gamma", link="log", noncentered=bool(edit))


@model(
    NumPyro(statistics=True),
    parameters="lift_slope zero_lift amplitude length discrepancy sigma",
    right="non_centre",
    edits={"non_centre": "discrepancy amplitude length"},
)
def aerofoil_discrepancy(edit):
    """A Gaussian process allows for what thin-aerofoil theory misses, which is very little."""
    angle = np.linspace(-1, 1, 18)
    y = 0.4 + 1.8 * angle - 0.05 * angle**3 + 0.4 * noise(2, 18, seed=2016)
    theory = sample("zero_lift", dist.Normal()) + sample("lift_slope", dist.Normal(2, 1)) * angle
    amplitude = sample("amplitude", dist.HalfNormal(0.08))
    length = sample("length", dist.LogNormal(-1, 0.3))
    root = amplitude * jnp.linalg.cholesky(jnp.exp(-abs(angle - angle[:, None]) / length))
    if edit:
        discrepancy = keep("discrepancy", root @ sample("white", dist.Normal().expand([18])))
    else:
        discrepancy = sample("discrepancy", dist.MultivariateNormal(jnp.zeros(18), scale_tril=root))
    lift = keep("lift", theory + discrepancy)
    sample("y", dist.Normal(lift, sample("sigma", dist.HalfNormal(0.5))), obs=y)


@model(
    NumPyro(),
    parameters="price_taste green_taste green_sd household",
    right="non_centre",
    edits={"non_centre": "household green_sd"},
)
def mixed_logit_of_tariffs(edit):
    """Six choices from each household say little of its own taste for green power."""
    price, green = noise(2, 6, 35, 3, seed=2017)
    utility = -price + (0.6 + 0.15 * noise(35, 1, seed=2018)) * green
    choice = np.argmax(utility + default_rng(2019).gumbel(size=utility.shape), axis=-1)
    price_taste = sample("price_taste", dist.Normal(0, 2))
    mean, sd = sample("green_taste", dist.Normal(0, 2)), sample("green_sd", dist.HalfNormal(1))
    household = numpyro_effects("household", mean, sd, 35, centred=not edit)
    keep("willingness_to_pay", -household / price_taste)
    chooser = dist.Categorical(logits=price_taste * price + household[:, None] * green)
    keep("log_lik", chooser.log_prob(choice).sum(axis=0))
    sample("choice", chooser, obs=choice)


@model(
    NumPyro(statistics=True),
    parameters="mean_log_flux roughness knot_raw",
    right="centre",
    edits={"centre": "knot_raw knot roughness mean_log_flux"},
)
def reactor_flux_spline(edit):
    """A spline on offsets, though thousands of counts in each bin pin down every knot."""
    x = np.linspace(0, 1, 80)
    basis = BSpline.design_matrix(x, np.r_[0, np.linspace(0, 1, 20), 1], 1).toarray()
    counts = default_rng(2020).poisson(np.exp(8 + np.sin(9 * x) - x))
    mean = sample("mean_log_flux", dist.Normal(7, 3))
    roughness = sample("roughness", dist.HalfNormal(1))
    knot = numpyro_effects("knot", mean, roughness, 20, centred=bool(edit), suffix="raw")
    sample("counts", dist.Poisson(keep("flux", jnp.exp(basis @ knot))), obs=counts)


@model(
    NumPyro(),
    parameters="trait_effect discrimination easiness",
    right="identify add_prior",
    edits={"identify": "trait_effect discrimination", "add_prior": "trait_effect discrimination"},
)
def civic_knowledge_scale(edit):
    """An explanatory item response model, in which nothing fixes the unit of the trait."""
    cells = np.indices((4, 3, 2)).reshape(3, -1).T - np.array([1.5, 1, 0.5])
    truth = (cells @ [0.6, 0.3, 0.4])[:, None] * np.exp(0.3 * noise(7, seed=2021))
    correct = default_rng(2022).binomial(8000, expit(truth + 0.6 * noise(7, seed=2023)))
    trait = keep("trait", cells @ sample("trait_effect", dist.LogNormal(0, 5).expand([3])))
    prior = dist.LogNormal(0, 0.1 if edit == "add_prior" else 5)
    if edit == "identify":
        slopes = jnp.append(1.0, sample("discrimination", prior.expand([6])))
    else:
        slopes = sample("discrimination", prior.expand([7]))
    eta = trait[:, None] * slopes + sample("easiness", dist.Normal(0, 2).expand([7]))
    keep("expected_score", jax.nn.sigmoid(eta).sum(axis=1))
    sample("correct", dist.Binomial(8000, logits=eta), obs=correct)


@model(
    NumPyro(statistics=True),
    parameters="drive detuning readout_error",
    right="break_symmetry",
    edits={"break_symmetry": "detuning"},
)
def rabi_detuning(edit):
    """A qubit's oscillation depends on the square of its detuning alone."""
    time = np.linspace(0.05, 1.2, 24)
    excited = default_rng(2024).binomial(200, 0.05 + 0.9 * 0.64 * np.sin(1.25 * time) ** 2)
    drive = sample("drive", dist.Uniform(1, 3))
    detuning = sample("detuning", dist.Uniform(0 if edit else -3, 3))
    error = sample("readout_error", dist.Beta(10, 190))
    frequency = keep("frequency", jnp.hypot(drive, detuning))
    population = keep("population", (drive / frequency * jnp.sin(frequency * time / 2)) ** 2)
    sample("excited", dist.Binomial(200, error + (1 - 2 * error) * population), obs=excited)


@model(
    NumPyro(),
    parameters="thickness contrast baseline sigma",
    right="inspect_modes",
    edits={"inspect_modes": "thickness contrast baseline sigma"},
)
def thin_film_fringes(edit):
    """Neighbouring orders of interference also fit, but worse. The edit keeps the best order."""
    phase = 4 * np.pi * 1.46 / np.linspace(0.55, 0.75, 50)
    y = 0.2 + 0.1 * np.cos(0.68 * phase) + 0.015 * noise(50, seed=2025)
    thickness = sample("thickness", dist.Uniform(*((0.6, 0.76) if edit else (0.5, 1.3))))
    fringes = sample("contrast", dist.LogNormal(-2.3, 0.3)) * jnp.cos(thickness * phase)
    reflectance = keep("reflectance", sample("baseline", dist.Normal(0.2, 0.1)) + fringes)
    sample("y", dist.Normal(reflectance, sample("sigma", dist.HalfNormal(0.05))), obs=y)


@model(
    NumPyro(statistics=True),
    parameters="load",
    right="max_depth",
    settings={"max_depth": 3},
)
def loads_from_deflections(edit):
    """Neighbouring loads bend a cantilever almost alike, and trees were cut short."""
    gauge, point = np.linspace(0.1, 1, 20)[:, None], np.linspace(0.3, 1, 8)
    near, far = np.minimum(gauge, point), np.maximum(gauge, point)
    influence = near**2 * (3 * far - near) / 6
    y = influence @ (2 + noise(8, seed=2026)) + 0.03 * noise(20, seed=2027)
    load = sample("load", dist.Normal(2, 1).expand([8]))
    keep("root_moment", load @ point)
    sample("y", dist.Normal(keep("deflection", influence @ load), 0.03), obs=y)


@model(NumPyro(), parameters="cutpoint effect", right="more_draws", settings={"draws": 60})
def sovereign_rating_notches(edit):
    """An ordered logit, run briefly to see whether it works."""
    x = noise(120, 3, seed=2028)
    score = x @ [1, -0.7, 0.3] + default_rng(2029).logistic(size=120)
    rating = np.digitize(score, [-2, -0.7, 0.5, 2])
    ordered = dist.transforms.OrderedTransform()
    cutpoint = sample(
        "cutpoint", dist.TransformedDistribution(dist.Normal(jnp.zeros(4), 2), ordered)
    )
    index = keep("index", x @ sample("effect", dist.Normal(0, 2).expand([3])))
    sample("rating", dist.OrderedLogistic(index, cutpoint), obs=rating)


@model(
    Stan(),
    parameters="target_rate mean_persistence persistence_sd persistence_logit sigma",
    right="non_centre",
    edits={"non_centre": "persistence_logit persistence_sd"},
)
def inflation_persistence(edit):
    """A panel of autoregressions, for regions whose shocks fade at one rate."""
    gap = 0.5 * noise(16, 20, seed=2030)
    for quarter in range(1, 16):
        gap[quarter] += 0.55 * gap[quarter - 1]
    return {"T": 16, "R": 20, "inflation": 2 + gap, "non_centre": int(bool(edit))}


@model(Stan(), parameters="polarisation phase", right="bound", edits={"bound": "polarisation"})
def polarised_photons(edit):
    """The beam is almost fully polarised, so the fraction presses against an undeclared one."""
    grid = np.linspace(-np.pi / 2, np.pi / 2, 720)
    chance = softmax(np.log1p(0.4 * 0.97 * np.cos(2 * (grid - 0.2))))
    angle = default_rng(2031).choice(grid, 400, p=chance)
    return {"N": 400, "angle": angle, "modulation": 0.4, "bound": int(bool(edit))}


@model(
    Stan(),
    parameters="base b_income b_urban",
    right="add_prior",
    edits={"add_prior": "b_urban"},
)
def party_with_no_urban_votes(edit):
    """No city dweller in the sample chose the agrarian party, and the priors are flat."""
    income, urban = np.tile([-1, 0, 1], 2), np.repeat([0, 1], 3)
    utility = np.c_[0.6 * income + 0.4 * urban, -0.3 - 0.3 * income - 20 * urban, np.zeros(6)]
    votes = default_rng(2032).multinomial(30, softmax(utility, axis=1))
    return {"N": 6, "income": income, "urban": urban, "votes": votes, "add_prior": int(bool(edit))}
