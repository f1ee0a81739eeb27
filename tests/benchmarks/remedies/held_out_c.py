"""Models from psychology, education, sport and marketing, written blind to the rules.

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
from scipy.special import expit, ndtr

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import Bambi, NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import effects, noise, numpyro_effects

sample, keep = numpyro.sample, numpyro.deterministic


@model(
    PyMC(),
    parameters="league skill_sd skill mean_streak streak_sd streak",
    right="non_centre",
    edits={"non_centre": "streak streak_sd"},
)
def hot_hand_at_the_line(edit):
    """Players differ in their free throws, but not in how much one hit helps the next."""
    after_hit, attempts = np.array([[-0.5], [0.5]]), np.array([[90], [220]])
    truth = 1 + 0.6 * noise(24, seed=3301) + 0.12 * after_hit
    made = default_rng(3302).binomial(attempts, expit(truth))
    skill = pm.Normal("skill", pm.Normal("league", 1, 1), pm.HalfNormal("skill_sd", 1), shape=24)
    mean_streak, streak_sd = pm.Normal("mean_streak", 0, 0.5), pm.HalfNormal("streak_sd", 0.3)
    streak = effects("streak", mean_streak, streak_sd, 24, centred=not edit)
    chance = pm.Deterministic("chance", pm.math.sigmoid(skill + streak * after_hit))
    pm.Deterministic("hot_hand", chance[1] - chance[0])
    pm.Binomial("made", attempts, chance, observed=made)


@model(
    PyMC("pymc"),
    parameters="base ceiling typical_half half_sd log_half sigma",
    right="non_centre",
    edits={"non_centre": "log_half half_sd"},
)
def radio_spend_by_region(edit):
    """Sales saturate with advertising, at about the same spend in every region."""
    spend = default_rng(3303).gamma(1.5, 1, (12, 14))
    y = 2 + 1.5 * spend / (spend + 1) + 0.2 * noise(12, 14, seed=3304)
    typical, half_sd = pm.Normal("typical_half", 0, 0.5), pm.HalfNormal("half_sd", 0.5)
    log_half = effects("log_half", typical, half_sd, 14, centred=not edit)
    half = pm.Deterministic("half_saturation", pm.math.exp(log_half))
    lift = pm.Deterministic("lift", pm.HalfNormal("ceiling", 2) * spend / (spend + half))
    pm.Deterministic("return_on_spend", lift.sum(axis=0) / spend.sum(axis=0))
    pm.Normal("sales", pm.Normal("base", 2, 1) + lift, pm.HalfNormal("sigma", 0.5), observed=y)


@model(
    PyMC(),
    parameters="learning_rate reward_sensitivity inverse_temperature side_bias",
    right="identify add_prior",
    edits={
        "identify": "reward_sensitivity inverse_temperature",
        "add_prior": "reward_sensitivity inverse_temperature",
    },
)
def two_armed_learners(edit):
    """Choices show only the product of how much a reward is worth and how greedy people are."""
    outcome = default_rng(3305).choice([-1.0, 0, 1], 40)
    lag = np.arange(40)[:, None] - np.arange(40) - 1
    past, lag = (lag >= 0) * outcome, np.maximum(lag, 0)
    left = default_rng(3306).binomial(120, expit(3 * (0.3 * 0.7**lag * past).sum(axis=1)))
    rate, width = pm.Beta("learning_rate", 2, 2), 0.2 if edit == "add_prior" else 3
    worth = 1 if edit == "identify" else pm.LogNormal("reward_sensitivity", 0, width)
    value = pm.Deterministic("value_gap", worth * rate * ((1 - rate) ** lag * past).sum(axis=1))
    eta = pm.Normal("side_bias", 0, 1) + pm.LogNormal("inverse_temperature", 0, 3) * value
    pm.Binomial("left", 120, pm.Deterministic("p_left", pm.math.sigmoid(eta)), observed=left)


@model(
    PyMC(),
    parameters="asymptote gain speed sigma",
    right="target_accept",
    settings={"draws": 2000},
    twin_settings={"draws": 2000, "target_accept": 0.99},
)
def vocabulary_over_one_term(edit):
    """The term ends before learning levels off, so the gain and the speed bend together."""
    week = np.linspace(0, 1, 12)
    y = 2 + 4 * (1 - np.exp(-1.1 * week)) + 0.25 * noise(12, seed=3307)
    asymptote, gain = pm.Normal("asymptote", 6, 3), pm.HalfNormal("gain", 5)
    speed = pm.LogNormal("speed", 0, 1)
    pm.Deterministic("time_to_half", np.log(2) / speed)
    curve = pm.Deterministic("curve", asymptote - gain * pm.math.exp(-speed * week))
    pm.Normal("words_known", curve, pm.HalfNormal("sigma", 0.5), observed=y)


@model(
    NumPyro(),
    parameters="mean_d d_sd d_prime mean_criterion criterion_sd criterion",
    right="non_centre",
    edits={"non_centre": "criterion criterion_sd"},
)
def old_and_new_faces(edit):
    """Signal detection, for observers who differ in memory and hardly at all in caution."""
    side = np.array([[0.5], [-0.5]])
    said_old = default_rng(3308).binomial(50, ndtr(side * (1.4 + 0.7 * noise(26, seed=3309)) - 0.1))
    mean_d, d_sd = sample("mean_d", dist.Normal(1, 1)), sample("d_sd", dist.HalfNormal(1))
    d_prime = sample("d_prime", dist.Normal(mean_d, d_sd).expand([26]))
    mean = sample("mean_criterion", dist.Normal(0, 1))
    sd = sample("criterion_sd", dist.HalfNormal(0.5))
    criterion = numpyro_effects("criterion", mean, sd, 26, centred=not edit)
    rate = keep("rate", jax.scipy.special.ndtr(side * d_prime - criterion))
    keep("auc", jax.scipy.special.ndtr(d_prime / np.sqrt(2)))
    sample("said_old", dist.Binomial(50, rate), obs=said_old)


@model(
    NumPyro(statistics=True),
    parameters="cutpoint workload_effect lecturer_sd lecturer",
    right="non_centre",
    edits={"non_centre": "lecturer lecturer_sd"},
)
def course_evaluations(edit):
    """An ordered logit of a few ratings for each lecturer, all of whom are liked about equally."""
    taught_by, workload = np.arange(160) // 8, noise(160, seed=3310)
    liking = -0.6 * workload + 0.1 * noise(20, seed=3311)[taught_by]
    stars = np.digitize(liking + default_rng(3312).logistic(size=160), [-2, -0.7, 0.8])
    ordered = dist.transforms.OrderedTransform()
    steps = dist.Normal(jnp.array([-1.0, 0, 0]), 1)
    cutpoint = sample("cutpoint", dist.TransformedDistribution(steps, ordered))
    sd = sample("lecturer_sd", dist.HalfNormal(1))
    lecturer = numpyro_effects("lecturer", 0, sd, 20, centred=not edit)
    keep("top_rating_share", jax.nn.sigmoid(lecturer - cutpoint[-1]))
    keep("lecturer_share_of_variance", sd**2 / (sd**2 + np.pi**2 / 3))
    eta = lecturer[taught_by] + sample("workload_effect", dist.Normal(0, 1)) * workload
    sample("stars", dist.OrderedLogistic(eta, cutpoint), obs=stars)


@model(
    Bambi("nutpie"),
    parameters="sigma headwind 1|rower_sigma 1|rower_offset 1|rower",
    right="centre",
    edits={"centre": "1|rower 1|rower_offset 1|rower_sigma"},
)
def rowers_split_times(edit):
    """Splits less the squad mean. Rowers differ clearly, but the default is offsets."""
    rower, headwind = np.arange(600) // 30, noise(600, seed=3318)
    split = 6 * noise(20, seed=3319)[rower] + 1.5 * headwind + 1.2 * noise(600, seed=3320)
    table = pd.DataFrame({"split": split, "headwind": headwind, "rower": rower})
    return bmb.Model("split ~ 0 + headwind + (1|rower)", table, noncentered=not edit)


@model(
    Stan(),
    parameters="mean_churn concentration",
    right="add_prior",
    edits={"add_prior": "concentration"},
)
def subscribers_who_leave_alike(edit):
    """A beta-geometric model. All churn at one rate, and the concentration has a flat prior."""
    month = default_rng(3321).geometric(0.15, 600)
    return {
        "T": 10,
        "cancelled": np.bincount(month)[1:11],
        "remaining": int((month > 10).sum()),
        "add_prior": int(bool(edit)),
    }
