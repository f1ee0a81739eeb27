"""Models from medicine, biology and ecology, written blind to the rules. All data are simulated."""

import bambi as bmb
import jax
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
    parameters="growth growth_sd mouse_growth slowing drug sigma",
    right="non_centre",
    edits={"non_centre": "mouse_growth growth_sd"},
)
def xenografts_in_inbred_mice(edit):
    """Gompertz growth of tumours, at rates that hardly differ between mice."""
    week, treated = np.array([[1.0], [2], [4]]), np.arange(18) % 2
    y = np.exp(-0.4 * treated) * (1 - np.exp(-0.3 * week)) / 0.3 + 0.4 * noise(3, 18, seed=701)
    growth, growth_sd = pm.Normal("growth", 0, 0.5), pm.HalfNormal("growth_sd", 0.3)
    mouse = effects("mouse_growth", growth, growth_sd, 18, centred=not edit)
    slowing, drug = pm.LogNormal("slowing", -1.2, 0.3), pm.Normal("drug", 0, 0.5)
    curve = np.exp(mouse + drug * treated) * (1 - np.exp(-slowing * week)) / slowing
    pm.Deterministic("inhibition", 1 - np.exp(drug))
    pm.Normal("y", pm.Deterministic("log_fold", curve), pm.HalfNormal("sigma", 1), observed=y)


@model(
    PyMC(),
    parameters="baseline jump_scale jump gc_bias sigma",
    right="non_centre",
    edits={"non_centre": "jump jump_scale"},
)
def copy_number_along_an_arm(edit):
    """A fused lasso on a chromosome that has no real change in copy number."""
    window, gc = np.arange(75) // 3, noise(75, seed=702)
    y = 0.1 * gc + 0.3 * noise(75, seed=703)
    scale = pm.HalfNormal("jump_scale", 0.1)
    if edit:
        jump = pm.Deterministic("jump", scale * pm.Laplace("jump_offset", 0, 1, shape=24))
    else:
        jump = pm.Laplace("jump", 0, scale, shape=24)
    path = np.tri(25, 24, -1)
    ratio = pm.Normal("baseline", 0, 1) + (path - path.mean(axis=0)) @ jump
    pm.Deterministic("copies", 2 * 2**ratio)
    mean = ratio[window] + pm.Normal("gc_bias", 0, 1) * gc
    pm.Normal("log_ratio", mean, pm.HalfNormal("sigma", 1), observed=y)


@model(
    PyMC("pymc"),
    parameters="survival recapture winter_sd winter",
    right="non_centre",
    edits={"non_centre": "winter winter_sd"},
)
def newts_over_sixteen_winters(edit):
    """Marked newts are caught again in the first spring after release, the second, or neither."""
    fates = default_rng(704).multinomial(40, [0.3, 0.09, 0.61], 15)
    survival, winter_sd = pm.Normal("survival", 0, 1.5), pm.HalfNormal("winter_sd", 0.5)
    winter = effects("winter", survival, winter_sd, 16, centred=not edit)
    phi, p = pm.Deterministic("phi", pm.math.sigmoid(winter)), pm.Beta("recapture", 30, 30)
    first, second = phi[:-1] * p, phi[:-1] * (1 - p) * phi[1:] * p
    cells = pm.math.stack([first, second, 1 - first - second], axis=1)
    pm.Multinomial("fates", 40, cells, observed=fates)


@model(
    NumPyro(statistics=True),
    parameters="commonness logging_mean logging_sd logging detection",
    right="non_centre",
    edits={"non_centre": "logging logging_sd"},
)
def antbirds_after_logging(edit):
    """A community occupancy model, in which all species respond to logging alike."""
    logged = noise(30, 1, seed=705)
    present = coin_flips(0.8 * noise(14, seed=706) - 0.6 * logged)
    heard = default_rng(707).binomial(4, 0.5 * present)
    commonness = sample("commonness", dist.Normal(0, 1.2).expand([14]))
    mean, sd = sample("logging_mean", dist.Normal()), sample("logging_sd", dist.HalfNormal(0.5))
    response = numpyro_effects("logging", mean, sd, 14, centred=not edit)
    occupied = jax.nn.sigmoid(commonness + response * logged)
    keep("richness", occupied.sum(axis=1))
    calls = dist.Binomial(4, sample("detection", dist.Beta(2, 2)))
    sample("heard", dist.ZeroInflatedDistribution(calls, gate=1 - occupied), obs=heard)


@model(
    NumPyro(),
    parameters="mesor daily ripple_sd ripple sigma",
    right="non_centre",
    edits={"non_centre": "ripple ripple_sd"},
)
def melatonin_harmonics(edit):
    """A cosinor with higher harmonics, shrunk by their order, which the data do not need."""
    angle, order = np.linspace(0, 2 * np.pi, 48, endpoint=False), np.arange(2, 9)
    y = np.exp(2.5 + 1.2 * np.cos(angle - 0.8) + 0.35 * noise(48, seed=708))
    waves = np.hstack([wave(np.outer(angle, order)) for wave in (np.cos, np.sin)])
    daily = sample("daily", dist.Normal(0, 2).expand([2]))
    scale = sample("ripple_sd", dist.HalfNormal(0.5)) / np.tile(order, 2)
    ripple = numpyro_effects("ripple", 0, scale, 14, centred=not edit)
    level = sample("mesor", dist.Normal(2, 2)) + daily[0] * np.cos(angle) + daily[1] * np.sin(angle)
    keep("peak_hour", jnp.arctan2(daily[1], daily[0]) * 12 / np.pi)
    assay = dist.LogNormal(
        keep("fitted", level + waves @ ripple), sample("sigma", dist.HalfNormal())
    )
    keep("log_lik", assay.log_prob(y))
    sample("y", assay, obs=y)


@model(
    NumPyro(),
    parameters="pain severity assessor_variance assessor",
    right="non_centre",
    edits={"non_centre": "assessor assessor_variance"},
)
def pain_signs_by_nurse(edit):
    """A many-facet Rasch model. Each infant is scored by two of twenty nurses, who agree."""
    nurse = (np.arange(30)[:, None] + [0, 7]) % 20
    seen = coin_flips(noise(30, 1, 1, seed=709) - np.linspace(-1, 1, 4) + np.zeros((2, 1)))
    pain = sample("pain", dist.Normal().expand([30]))
    severity = sample("severity", dist.Normal(0, 2).expand([4]))
    sd = keep("assessor_sd", jnp.sqrt(sample("assessor_variance", dist.Gamma(0.5, 2))))
    assessor = numpyro_effects("assessor", 0, sd, 20, centred=not edit)
    keep("expected_signs", jax.nn.sigmoid(pain[:, None] - severity).sum(axis=1))
    log_odds = (pain[:, None] + assessor[nurse])[..., None] - severity
    sample("seen", dist.Bernoulli(logits=log_odds), obs=seen)


@model(
    Stan(),
    parameters="base trend checklist unit_sd unit_z period_sd unit_period",
    right="non_centre",
    edits={"non_centre": "unit_period period_sd"},
)
def stepped_wedge_of_line_infections(edit):
    """The units are rightly non-centred. Their effects by period were added later, and are not."""
    unit, period = np.divmod(np.arange(40), 4)
    on, days = (period > unit % 3).astype(int), default_rng(710).uniform(0.6, 1.6, 40)
    y = default_rng(711).poisson(days * np.exp(1.2 + 0.3 * noise(10, seed=712)[unit] - 0.4 * on))
    design = {"N": 40, "J": 10, "unit": unit + 1, "period": period - 1.5, "on": on, "days": days}
    return design | {"y": y, "non_centre": int(bool(edit))}


@model(
    NumPyro(statistics=True),
    parameters="typical clone_sd clone_offset plate",
    right="centre",
    edits={"centre": "clone_offset clone clone_sd typical"},
)
def cytometry_of_reporter_clones(edit):
    """Thousands of cells in each well fix the share of each clone that glows."""
    side = np.array([[-0.5], [0.5]])
    glowing = default_rng(713).binomial(8000, expit(-0.5 + 1.1 * noise(32, seed=714) + 0.2 * side))
    typical, sd = sample("typical", dist.Normal(0, 2)), sample("clone_sd", dist.HalfNormal(2))
    clone = numpyro_effects("clone", typical, sd, 32, centred=bool(edit))
    keep("share", jax.nn.sigmoid(clone))
    log_odds = clone + sample("plate", dist.Normal()) * side
    sample("glowing", dist.Binomial(8000, logits=log_odds), obs=glowing)


@model(
    PyMC(),
    parameters="intercept strontium female precision",
    right="decorrelate",
    edits={"decorrelate": "intercept strontium"},
)
def marine_diet_by_strontium(edit):
    """A beta regression on an isotope ratio, which varies in its fourth decimal place."""
    z, female = noise(60, seed=715), np.arange(60) % 2
    ratio, mean = 0.7085 + 0.0006 * z, expit(0.3 + 0.6 * z - 0.3 * female)
    y = default_rng(716).beta(15 * mean, 15 * (1 - mean))
    x = ratio - ratio.mean() if edit else ratio
    line = pm.Normal("intercept", 0, 2000) + pm.Normal("strontium", 0, 2000) * x
    diet = pm.Deterministic("diet", pm.math.sigmoid(line + pm.Normal("female", 0, 1) * female))
    precision = pm.Gamma("precision", 2, 0.1)
    share = pm.Beta("share", diet * precision, (1 - diet) * precision, observed=y)
    pm.Deterministic("log_lik", pm.logp(share, y))


@model(
    Bambi("nutpie"),
    parameters="sigma Intercept year fenced year:fenced rain",
    right="decorrelate",
    edits={"decorrelate": "Intercept year fenced year:fenced"},
)
def willows_behind_deer_fences(edit):
    """Bambi centres each column, but the product with the calendar year still mimics the fence."""
    since, fenced, rain = np.arange(60) // 12 - 2.0, np.arange(60) % 2, noise(60, seed=717)
    y = 1.2 + fenced * (0.5 + 0.2 * since) + 0.1 * rain + 0.25 * noise(60, seed=718)
    year = since if edit else since + 2021
    table = pd.DataFrame({"height": y, "year": year, "fenced": fenced, "rain": rain})
    priors = {"common": bmb.Prior("Normal", mu=0, sigma=1000)}
    return bmb.Model("height ~ year * fenced + rain", table, priors=priors)


@model(
    PyMC(),
    parameters="from_sex to_sex log_rate distance",
    right="identify",
    edits={"identify": "from_sex to_sex log_rate"},
)
def grooming_between_macaques(edit):
    """Both sexes have an effect as givers and as receivers, beside a rate for all."""
    giver, taker, apart = np.arange(80) % 2, np.arange(80) // 2 % 2, noise(80, seed=719)
    y = default_rng(720).poisson(np.exp(2.5 - 0.5 * giver + 0.3 * taker - 0.4 * apart))
    contrast = pm.ZeroSumNormal if edit else pm.Normal
    gives, takes = (contrast(name, sigma=30, shape=2) for name in ("from_sex", "to_sex"))
    eta = pm.Normal("log_rate", 0, 30) + gives[giver] + takes[taker]
    rate = pm.Deterministic("rate", np.exp(eta + pm.Normal("distance", 0, 1) * apart))
    pm.Deterministic("giving_ratio", np.exp(gives[1] - gives[0]))
    pm.Poisson("bouts", rate, observed=y)


@model(
    NumPyro(),
    parameters="transcription translation decay sigma",
    right="identify",
    edits={"identify": "transcription translation"},
)
def protein_without_its_transcript(edit):
    """The solution of two rate equations. Protein alone shows only the product of the two gains."""
    hour = np.linspace(0.5, 12, 36)

    def protein(gain, decay):
        return gain / (2 - decay) * (-jnp.expm1(-decay * hour) / decay + np.expm1(-2 * hour) / 2)

    y = protein(60, 0.3) * np.exp(0.015 * noise(36, seed=721))
    translation = 6 if edit else sample("translation", dist.LogNormal(2, 3))
    gain = sample("transcription", dist.LogNormal(2, 3)) * translation
    decay = sample("decay", dist.Beta(2, 4))
    keep("half_life", np.log(2) / decay)
    fitted = keep("fitted", protein(gain, decay))
    sample("y", dist.LogNormal(jnp.log(fitted), sample("sigma", dist.HalfNormal(0.3))), obs=y)


@model(
    PyMC(),
    parameters="share log_burden age_effect",
    right="break_symmetry",
    edits={"break_symmetry": "share log_burden"},
)
def light_and_heavy_worm_burdens(edit):
    """A mixture of Poisson regressions for egg counts, with one prior for all three classes."""
    age, grade = noise(90, seed=722), np.arange(90) % 5 // 2
    y = default_rng(723).poisson(np.exp(1 + 1.4 * grade - 0.2 * age))
    ordered = {"transform": pm.distributions.transforms.ordered, "initval": [1, 2.5, 4]}
    share = pm.Dirichlet("share", [2, 2, 2])
    burden = pm.Normal("log_burden", 2, 1.5, shape=3, **(ordered if edit else {}))
    rate = np.exp(burden + pm.Normal("age_effect", 0, 0.5) * age[:, None])
    pm.Deterministic("expected_eggs", rate @ share)
    eggs = pm.Mixture("eggs", share, pm.Poisson.dist(rate), observed=y)
    pm.Deterministic("log_lik", pm.logp(eggs, y))


@model(
    NumPyro(statistics=True),
    parameters="purity",
    right="inspect_modes",
    edits={"inspect_modes": "purity"},
)
def purity_of_a_biopsy(edit):
    """Mutations sit on one copy or on both, so half the true purity also explains most reads."""
    copies = 1 + (np.arange(40) % 10 == 0)
    depth = default_rng(724).integers(120, 200, 40)
    reads = default_rng(725).binomial(depth, 0.7 * copies / 2)
    purity = sample("purity", dist.Uniform(0.55 if edit else 0.05, 0.95))
    fraction = keep("allele_fraction", purity * np.array([0.5, 1]))
    clonal = dist.Binomial(depth[:, None], fraction).log_prob(reads[:, None]) + np.log([0.7, 0.25])
    artefact = np.log(0.05 / (depth + 1))
    terms = keep("log_lik", jnp.logaddexp(jax.nn.logsumexp(clonal, axis=1), artefact))
    numpyro.factor("reads", terms.sum())


@model(
    Stan(),
    parameters="log_risk b_dose b_frail",
    right="bound",
    edits={"bound": "log_risk b_dose b_frail"},
)
def nausea_as_a_relative_risk(edit):
    """A log-binomial regression, in which nothing keeps the highest risk below one."""
    dose, frail = np.arange(120) % 4 / 3, np.arange(120) // 4 % 2
    y = default_rng(726).binomial(1, np.exp(-1 + 0.7 * dose + 0.28 * frail))
    return {"N": 120, "dose": dose, "frail": frail, "y": y, "bound": int(bool(edit))}


@model(
    Stan(),
    parameters="log_density reach",
    right="add_prior",
    edits={"add_prior": "reach"},
)
def tortoises_in_a_narrow_strip(edit):
    """Sightings hardly thin out with distance, so any long reach fits, and its prior is flat."""
    distance = default_rng(727).uniform(0, 10, 45)
    return {"N": 45, "distance": distance, "width": 10, "km": 12, "add_prior": int(bool(edit))}


@model(
    PyMC(),
    parameters="optimum breadth peak",
    right="target_accept",
    twin_settings={"target_accept": 0.99},
)
def thermal_niche_of_a_stonefly(edit):
    """The streams cover little of the niche, so its optimum is free only if it is broad."""
    warmth = np.linspace(-1, 1, 16)
    y = default_rng(728).poisson(10 * np.exp(-0.5 * ((warmth - 0.2) / 0.75) ** 2))
    offset = (warmth - pm.Normal("optimum", 0, 1)) / pm.LogNormal("breadth", 0, 1)
    expected = pm.Deterministic("expected", pm.LogNormal("peak", 2, 1) * np.exp(-0.5 * offset**2))
    pm.Poisson("nymphs", expected, observed=y)


@model(
    PyMC("pymc"),
    parameters="log_median chemo nodes spread",
    right="more_warmup drop_burn_in",
    settings={"warmup": 8},
)
def relapse_after_a_token_warm_up(edit):
    """Log-logistic survival times, censored at five years."""
    chemo, nodes = np.arange(300) % 2 - 0.5, 6 * noise(300, seed=729)
    time = np.exp(7 + 0.5 * chemo - 0.08 * nodes + 0.5 * default_rng(730).logistic(size=300))
    relapsed, time = time < 1826, np.minimum(time, 1826)
    eta = pm.Normal("log_median", 0, 10) + pm.Normal("chemo", 0, 1) * chemo
    eta, spread = eta + pm.Normal("nodes", 0, 1) * nodes, pm.HalfNormal("spread", 1)
    z = (np.log(time) - eta) / spread
    terms = relapsed * (z - np.log(spread * time)) - (1 + relapsed) * pm.math.log1pexp(z)
    pm.Potential("relapse", pm.Deterministic("log_lik", terms).sum())


@model(
    NumPyro(),
    parameters="amplitude length sigma",
    right="more_draws",
    settings={"draws": 80},
)
def glimpse_of_a_plankton_bloom(edit):
    """A marginal Gaussian process, with the few draws of a first try."""
    week = np.arange(20.0)
    y = np.sin(week / 2.5) + 0.3 * noise(20, seed=731)
    amplitude = sample("amplitude", dist.LogNormal(0, 0.5))
    lag = np.sqrt(3) * abs(week - week[:, None]) / sample("length", dist.LogNormal(1.5, 0.5))
    signal = amplitude**2 * (1 + lag) * jnp.exp(-lag)
    covariance = signal + sample("sigma", dist.LogNormal(-1, 0.4)) ** 2 * np.eye(20)
    keep("smooth", signal @ jnp.linalg.solve(covariance, y))
    sample("log_chlorophyll", dist.MultivariateNormal(0, covariance), obs=y)


@model(
    NumPyro(statistics=True),
    parameters="log_infections",
    right="max_depth",
    settings={"max_depth": 2},
)
def infections_behind_admissions(edit):
    """A deconvolution under a smooth prior, with the trees cut short to save time."""
    day = np.arange(30)
    lag = day[6:, None] - day
    delay = np.where((lag >= 0) & (lag < 7), np.exp(-0.5 * ((lag - 3) / 1.5) ** 2), 0) / 3.7
    y = default_rng(732).poisson(delay @ np.exp(3 + np.sin(day / 6)))
    prior = dist.MultivariateNormal(3.0, 0.96 ** abs(day - day[:, None]))
    infections = keep("infections", jnp.exp(sample("log_infections", prior)))
    sample("admissions", dist.Poisson(keep("expected", delay @ infections)), obs=y)
