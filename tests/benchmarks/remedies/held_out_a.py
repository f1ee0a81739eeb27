"""Models from medicine and epidemiology, written blind to the rules. All data are simulated."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
from numpy.random import default_rng
from scipy.special import expit

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import effects, noise, numpyro_effects

sample, keep = numpyro.sample, numpyro.deterministic


@model(
    PyMC(),
    parameters="typical subject_sd subject formulation switch_sd switch period sigma",
    right="non_centre",
    edits={"non_centre": "switch switch_sd formulation"},
)
def replicate_bioequivalence(edit):
    """A four-period crossover, in which the generic drug suits every subject equally well."""
    generic = (np.arange(24)[:, None] + np.arange(4)) % 2
    y = 5 + 0.4 * noise(24, 1, seed=3101) - 0.04 * generic + 0.18 * noise(24, 4, seed=3102)
    typical, subject_sd = pm.Normal("typical", 5, 2), pm.HalfNormal("subject_sd", 1)
    subject = pm.Normal("subject", typical, subject_sd, shape=24)
    formulation, switch_sd = pm.Normal("formulation", 0, 0.5), pm.HalfNormal("switch_sd", 0.2)
    switch = effects("switch", formulation, switch_sd, 24, centred=not edit)
    mean = subject[:, None] + switch[:, None] * (generic - 0.5)
    mean, sigma = mean + pm.ZeroSumNormal("period", 0.2, shape=4), pm.HalfNormal("sigma", 0.5)
    pm.Deterministic("geometric_mean_ratio", pm.math.exp(formulation))
    pm.Deterministic("within_subject_cv", pm.math.sqrt(pm.math.exp(sigma**2) - 1))
    pm.Normal("log_auc", mean, sigma, observed=y)


@model(
    PyMC(),
    parameters="log_odds region_sd region_offset older",
    right="centre",
    edits={"centre": "region_offset region region_sd log_odds"},
)
def bowel_screening_uptake(edit):
    """A national register, with thousands of invitations in each region."""
    band = np.array([-1.0, 0, 1])
    invited = default_rng(3103).integers(2_000, 8_000, (20, 3))
    chance = expit(0.4 + 0.6 * noise(20, 1, seed=3104) + 0.2 * band)
    returned = default_rng(3105).binomial(invited, chance)
    log_odds, region_sd = pm.Normal("log_odds", 0, 1.5), pm.HalfNormal("region_sd", 1)
    region = effects("region", log_odds, region_sd, 20, centred=bool(edit))
    eta = region[:, None] + pm.Normal("older", 0, 1) * band
    uptake = pm.Deterministic("uptake", pm.math.sigmoid(eta))
    pm.Deterministic("standardised_uptake", uptake @ np.array([0.4, 0.35, 0.25]))
    pm.Binomial("returned", invited, uptake, observed=returned)


@model(
    PyMC(),
    parameters="reporting incidence age_ratio winter dispersion",
    right="identify add_prior",
    edits={"identify": "reporting incidence", "add_prior": "reporting incidence"},
)
def underreported_pertussis(edit):
    """Notifications show only incidence times the share reported, which an audit would give."""
    people, season = np.array([2.0, 6, 9, 30])[:, None], np.cos(np.arange(48) * np.pi / 6)
    mean = 25 * people * np.array([1, 0.6, 0.4, 0.1])[:, None] * np.exp(0.4 * season)
    cases = default_rng(3106).negative_binomial(60, 60 / (60 + mean))
    if edit == "identify":
        reporting = 0.25
    else:
        reporting = pm.Beta("reporting", *((250, 750) if edit else (1, 1)))
    incidence = pm.HalfCauchy("incidence", 500)
    ratio = pm.math.concatenate([[1.0], pm.LogNormal("age_ratio", 0, 1.5, shape=3)])
    rate = incidence * ratio[:, None] * pm.math.exp(pm.Normal("winter", 0, 1) * season)
    pm.Deterministic("yearly_burden", (rate * people).sum(axis=1) / 4)
    expected = pm.Deterministic("expected", reporting * rate * people)
    pm.NegativeBinomial("cases", mu=expected, alpha=pm.Gamma("dispersion", 2, 0.05), observed=cases)


@model(
    NumPyro(statistics=True),
    parameters="pooled_sens pooled_spec sens_sd spec_sd logit_sens logit_spec",
    right="non_centre",
    edits={"non_centre": "logit_sens sens_sd"},
)
def accuracy_of_d_dimer(edit):
    """Studies differ in specificity, but have too few thromboses to differ in sensitivity."""
    rng = default_rng(3107)
    ill, well = rng.integers(15, 50, 18), rng.integers(150, 500, 18)
    found = rng.binomial(ill, 0.9)
    cleared = rng.binomial(well, expit(0.2 + 0.7 * noise(18, seed=3108)))
    sens, spec = sample("pooled_sens", dist.Normal(0, 2)), sample("pooled_spec", dist.Normal(0, 2))
    sens_sd, spec_sd = sample("sens_sd", dist.HalfNormal(1)), sample("spec_sd", dist.HalfNormal(1))
    logit_sens = numpyro_effects("logit_sens", sens, sens_sd, 18, centred=not edit)
    logit_spec = sample("logit_spec", dist.Normal(spec, spec_sd).expand([18]))
    keep("negative_likelihood_ratio", jax.nn.sigmoid(-sens) / jax.nn.sigmoid(spec))
    keep("sensitivity", jax.nn.sigmoid(logit_sens))
    sample("found", dist.Binomial(ill, logits=logit_sens), obs=found)
    sample("cleared", dist.Binomial(well, logits=logit_spec), obs=cleared)


@model(
    NumPyro(statistics=True),
    parameters="weight location spread",
    right="break_symmetry",
    edits={"break_symmetry": "weight location spread"},
)
def dengue_antibody_titres(edit):
    """Titres of the exposed and the unexposed, with nothing to say which group is which."""
    exposed = default_rng(3110).random(240) < 0.35
    titre = np.where(exposed, 1.4, -0.9) + np.where(exposed, 0.6, 0.4) * noise(240, seed=3111)
    prior = dist.Normal(0, 2).expand([2]).to_event(1)
    if edit:
        prior = dist.TransformedDistribution(prior, dist.transforms.OrderedTransform())
    location, weight = sample("location", prior), sample("weight", dist.Dirichlet(jnp.full(2, 2.0)))
    groups = dist.StudentT(8, location, sample("spread", dist.LogNormal(-0.7, 0.5).expand([2])))
    keep("seroprevalence", weight[1])
    keep("seropositive", jax.nn.softmax(jnp.log(weight) + groups.log_prob(titre[:, None]))[:, 1])
    sample("log_titre", dist.MixtureSameFamily(dist.Categorical(weight), groups), obs=titre)


@model(NumPyro(), parameters="conversion reversion", right="more_draws", settings={"draws": 100})
def malaria_seroconversion(edit):
    """A reversible catalytic model of antibodies by age, run briefly for a first look."""
    age = np.array([1, 2, 4, 6, 9, 13, 18, 25, 35, 50])
    positive = default_rng(3112).binomial(40, 0.75 * (1 - np.exp(-0.12 * age)))
    conversion = sample("conversion", dist.LogNormal(-2.5, 1))
    total = conversion + sample("reversion", dist.LogNormal(-3.5, 0.7))
    keep("age_at_first_infection", 1 / conversion)
    prevalence = keep("prevalence", conversion / total * (1 - jnp.exp(-total * age)))
    sample("positive", dist.Binomial(40, prevalence), obs=positive)


@model(
    Stan(),
    parameters="prevalence sensitivity specificity",
    right="bound",
    edits={"bound": "specificity"},
)
def serosurvey_with_a_clean_panel(edit):
    """No stored serum tested positive, so specificity presses against an undeclared one."""
    tested = np.array([400, 650, 500, 300])
    positive = default_rng(3116).binomial(tested, 0.85 * np.array([0.09, 0.14, 0.11, 0.07]))
    panels = {"cases": 120, "detected": 103, "controls": 200, "cleared": 200}
    return {"G": 4, "tested": tested, "positive": positive, **panels, "bound": int(bool(edit))}
