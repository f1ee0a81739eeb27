"""Models written blind to the rules, which have changed since. All data are simulated."""

import bambi as bmb
import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pandas as pd
import pymc as pm
from scipy.integrate import solve_ivp
from scipy.special import expit

from tests.benchmarks.remedies.models import model
from tests.benchmarks.remedies.samplers import Bambi, NumPyro, PyMC, Stan
from tests.benchmarks.remedies.tuning import coin_flips, effects, noise, numpyro_effects


@model(
    PyMC(),
    parameters="line wiggle_sd wiggle sigma",
    right="non_centre",
    edits={"non_centre": "wiggle wiggle_sd"},
)
def penalised_spline(edit):
    """A smooth in mixed-model form, fitted to data that are nearly straight."""
    x = np.linspace(-1, 1, 70)
    y = 1 + 0.8 * x + 0.1 * np.sin(3 * x) + 0.5 * noise(70, seed=101)
    straight = np.column_stack([np.ones(70), x])
    hinges = np.maximum(x[:, None] - np.linspace(-0.85, 0.85, 12), 0)
    hinges -= straight @ np.linalg.lstsq(straight, hinges)[0]
    wiggle = effects("wiggle", 0, pm.HalfNormal("wiggle_sd", 0.5), 12, centred=not edit)
    curve = pm.Deterministic("curve", straight @ pm.Normal("line", 0, 3, shape=2) + hinges @ wiggle)
    pm.Normal("y", curve, pm.Exponential("sigma", 1), observed=y)


@model(
    PyMC("pymc"),
    parameters="baseline priming subject_sd subject word_sd word sigma",
    right="non_centre",
    edits={"non_centre": "word word_sd"},
)
def crossed_reaction_times(edit):
    """Subjects differ clearly, and are rightly centred. Words hardly differ."""
    who, what = np.divmod(np.arange(14 * 18), 18)
    primed = (who + what) % 2 - 0.5
    log_time = 6.3 + 0.25 * noise(14, seed=102)[who] + 0.02 * noise(18, seed=103)[what]
    time = np.exp(log_time - 0.08 * primed + 0.25 * noise(252, seed=104))
    baseline, subject_sd = pm.Normal("baseline", 6, 1), pm.HalfNormal("subject_sd", 0.5)
    subject = effects("subject", baseline, subject_sd, 14, centred=True)
    word = effects("word", 0, pm.HalfNormal("word_sd", 0.5), 18, centred=not edit)
    priming = pm.Normal("priming", 0, 0.3)
    pm.Deterministic("priming_ms", np.exp(baseline + priming / 2) - np.exp(baseline - priming / 2))
    location = subject[who] + word[what] + priming * primed
    pm.LogNormal("time", location, pm.HalfNormal("sigma", 0.5), observed=time)


@model(
    PyMC(),
    parameters="mean_log_vol persistence shock_sd log_vol",
    right="non_centre",
    edits={"non_centre": "log_vol shock_sd"},
)
def stochastic_volatility(edit):
    lag = np.arange(80)[:, None] - np.arange(80)

    def path(persistence, shocks):
        return (persistence ** np.abs(lag) * (lag >= 0)) @ shocks

    returns = np.exp(path(0.8, 0.12 * noise(80, seed=105))) * noise(80, seed=106)
    mean, persistence = pm.Normal("mean_log_vol", 0, 1), pm.Beta("persistence", 12, 4)
    shock_sd = pm.HalfNormal("shock_sd", 0.3)
    if edit:
        shocks = shock_sd * pm.Normal("shocks", shape=80)
        log_vol = pm.Deterministic("log_vol", path(persistence, shocks))
    else:
        start = pm.Normal.dist(0, shock_sd)
        log_vol = pm.AR("log_vol", [persistence], shock_sd, init_dist=start, shape=80)
    volatility = pm.Deterministic("volatility", np.exp(mean + log_vol))
    pm.Normal("returns", 0, volatility, observed=returns)


@model(
    Bambi(),
    parameters="Intercept treated treated|clinic_sigma treated|clinic",
    right="non_centre",
    edits={"non_centre": "treated|clinic treated|clinic_sigma"},
)
def treatment_by_clinic(edit):
    clinic, treated = np.arange(240) // 16, np.arange(240) % 2 - 0.5
    recovered = coin_flips(0.2 + (0.7 + 0.15 * noise(15, seed=107)[clinic]) * treated)
    table = pd.DataFrame({"recovered": recovered, "treated": treated, "clinic": clinic})
    formula = "recovered ~ treated + (0 + treated|clinic)"
    return bmb.Model(formula, table, family="bernoulli", noncentered=bool(edit))


@model(
    NumPyro(statistics=True),
    parameters="mean reach field_sd field",
    right="non_centre",
    edits={"non_centre": "field field_sd reach"},
)
def spatial_presence(edit):
    """A latent Gaussian process that presences and absences say little about."""
    sites = np.random.default_rng(108).uniform(size=(25, 2))
    distance = np.linalg.norm(sites - sites[:, None], axis=-1)
    seen = np.random.default_rng(109).binomial(3, expit(0.5 * np.sin(4 * sites[:, 0])))
    reach = numpyro.sample("reach", dist.LogNormal(-1.2, 0.4))
    field_sd = numpyro.sample("field_sd", dist.HalfNormal(1))
    root = field_sd * jnp.linalg.cholesky(jnp.exp(-distance / reach))
    if edit:
        white = numpyro.sample("white", dist.Normal().expand([25]))
        field = numpyro.deterministic("field", root @ white)
    else:
        field = numpyro.sample("field", dist.MultivariateNormal(0, scale_tril=root))
    log_odds = numpyro.sample("mean", dist.Normal(0, 1.5)) + field
    numpyro.deterministic("presence", jax.nn.sigmoid(log_odds))
    numpyro.sample("seen", dist.Binomial(3, logits=log_odds), obs=seen)


@model(
    NumPyro(),
    parameters="ability easiness slope_mean slope_sd log_slope",
    right="non_centre",
    edits={"non_centre": "log_slope slope_sd"},
)
def pooled_discriminations(edit):
    """A two-parameter item response model of items that discriminate about equally."""
    answers = coin_flips(1.2 * noise(60, 1, seed=110) + 0.8 * noise(12, seed=111))
    ability = numpyro.sample("ability", dist.Normal().expand([60]))
    easiness = numpyro.sample("easiness", dist.Normal(0, 1.5).expand([12]))
    mean = numpyro.sample("slope_mean", dist.Normal(0, 0.5))
    sd = numpyro.sample("slope_sd", dist.HalfNormal(0.3))
    log_slope = numpyro_effects("log_slope", mean, sd, 12, centred=not edit)
    slope = numpyro.deterministic("discrimination", jnp.exp(log_slope))
    numpyro.deterministic("difficulty", -easiness / slope)
    log_odds = slope * ability[:, None] + easiness
    numpyro.sample("answers", dist.Bernoulli(logits=log_odds), obs=answers)


@model(
    NumPyro(statistics=True),
    parameters="intercept r2 share weights sigma",
    right="non_centre",
    edits={"non_centre": "weights r2 share"},
)
def r2d2_shrinkage(edit):
    x = noise(60, 10, seed=112)
    y = 2 + 0.3 * x[:, 0] - 0.2 * x[:, 1] + noise(60, seed=113)
    r2 = numpyro.sample("r2", dist.Beta(0.7, 4))
    share = numpyro.sample("share", dist.Dirichlet(jnp.full(10, 0.7)))
    scale = jnp.sqrt(share * r2 / (1 - r2))
    weights = numpyro_effects("weights", 0, scale, 10, centred=not edit)
    mean = numpyro.sample("intercept", dist.Normal(0, 5)) + x @ weights
    likelihood = dist.Normal(mean, numpyro.sample("sigma", dist.Exponential(1)))
    numpyro.deterministic("log_lik", likelihood.log_prob(y))
    numpyro.sample("y", likelihood, obs=y)


@model(
    Stan(),
    parameters="shape log_rate b_treated frailty_sd frailty",
    right="non_centre",
    edits={"non_centre": "frailty frailty_sd"},
)
def litter_frailty(edit):
    litter, treated = np.arange(75) // 3, (np.arange(75) % 3 == 0) - 1 / 3
    hazard = np.exp(0.6 * treated + 0.2 * noise(25, seed=114)[litter])
    time = (np.random.default_rng(115).exponential(size=75) / hazard) ** (1 / 1.5)
    return {
        "N": 75,
        "L": 25,
        "litter": litter + 1,
        "treated": treated,
        "time": np.minimum(time, 1.3),
        "died": (time < 1.3).astype(int),
        "non_centre": int(bool(edit)),
    }


@model(
    PyMC(),
    parameters="overall market_sd market_offset lift",
    right="centre",
    edits={"centre": "market_offset market market_sd overall"},
)
def conversions_by_market(edit):
    arm = np.array([[-0.5], [0.5]])
    chance = expit(-2.5 + 0.6 * noise(24, seed=116) + 0.05 * arm)
    orders = np.random.default_rng(117).binomial(40_000, chance)
    overall, market_sd = pm.Normal("overall", -2, 2), pm.Exponential("market_sd", 1)
    market = effects("market", overall, market_sd, 24, centred=bool(edit))
    rate = pm.Deterministic("rate", pm.math.sigmoid(market + pm.Normal("lift", 0, 0.3) * arm))
    pm.Deterministic("extra_orders", 40_000 * (rate[1] - rate[0]).sum())
    pm.Binomial("orders", 40_000, rate, observed=orders)


@model(
    NumPyro(),
    parameters="size_mean size_sd size_offset growth_mean growth_sd growth_offset sigma",
    right="centre",
    edits={
        "centre": "size_offset size size_sd size_mean growth_offset growth growth_sd growth_mean"
    },
)
def weighed_chicks(edit):
    """Precise scales pin down each chick's size and its growth."""
    week = np.linspace(-2, 2, 9)[:, None]
    y = 5 + 0.5 * noise(25, seed=118) + (0.6 + 0.2 * noise(25, seed=119)) * week
    y += 0.08 * noise(9, 25, seed=120)

    def by_chick(name):
        mean = numpyro.sample(f"{name}_mean", dist.Normal(0, 5))
        sd = numpyro.sample(f"{name}_sd", dist.HalfNormal(1))
        return numpyro_effects(name, mean, sd, 25, centred=bool(edit))

    fitted = numpyro.deterministic("fitted", by_chick("size") + by_chick("growth") * week)
    numpyro.sample("y", dist.Normal(fitted, numpyro.sample("sigma", dist.HalfNormal(1))), obs=y)


@model(
    PyMC(),
    parameters="log_prefactor activation catalyst sigma",
    right="decorrelate",
    edits={"decorrelate": "log_prefactor activation"},
)
def arrhenius(edit):
    """The intercept is the rate at infinite temperature, far from every measurement."""
    coldness = 1000 / (8.314 * np.repeat(np.linspace(600, 608, 8), 3))
    loading = noise(24, seed=121)
    rate = np.exp(22 - 120 * coldness + 0.2 * loading + 0.05 * noise(24, seed=122))
    x = coldness - coldness.mean() * bool(edit)
    line = pm.Normal("log_prefactor", 0, 50) - pm.Normal("activation", 100, 100) * x
    log_rate = pm.Deterministic("log_rate", line + pm.Normal("catalyst") * loading)
    pm.LogNormal("rate", log_rate, pm.HalfNormal("sigma", 0.5), observed=rate)


@model(
    Bambi("nutpie"),
    parameters="Intercept pressure wind pressure:wind",
    right="decorrelate",
    edits={"decorrelate": "Intercept pressure wind pressure:wind"},
)
def pressure_interaction(edit):
    """Bambi centres each column, which does not part a product from its factors."""
    pressure, wind = 1013 + 4 * noise(80, seed=123), 12 + 3 * noise(80, seed=124)
    log_mean = 2 + 0.05 * (pressure - 1013) - 0.1 * (wind - 12)
    birds = np.random.default_rng(125).poisson(np.exp(log_mean))
    if edit:
        pressure, wind = pressure - pressure.mean(), wind - wind.mean()
    table = pd.DataFrame({"birds": birds, "pressure": pressure, "wind": wind})
    priors = {"common": bmb.Prior("Normal", mu=0, sigma=10)}
    return bmb.Model("birds ~ pressure * wind", table, family="poisson", priors=priors)


@model(
    PyMC(),
    parameters="base home attack defence",
    right="identify add_prior",
    edits={"identify": "base attack defence", "add_prior": "base attack defence"},
)
def league_ratings(edit):
    host, guest = np.nonzero(1 - np.eye(10))
    scorer, keeper, at_home = np.r_[host, guest], np.r_[guest, host], np.repeat([1, 0], 90)
    strength = 0.3 * noise(10, seed=126)[scorer] - 0.2 * noise(10, seed=127)[keeper]
    goals = np.random.default_rng(128).poisson(np.exp(0.2 + 0.3 * at_home + strength))

    def ratings(name):
        if edit == "identify":
            return pm.ZeroSumNormal(name, 30, shape=10)
        return pm.Normal(name, 0, 0.4 if edit else 30, shape=10)

    log_goals = pm.Normal("base", 0, 30) + pm.Normal("home") * at_home
    log_goals += ratings("attack")[scorer] - ratings("defence")[keeper]
    pm.Poisson("goals", pm.Deterministic("expected", np.exp(log_goals)), observed=goals)


@model(
    Stan(),
    parameters="alpha beta cut",
    right="identify add_prior",
    edits={"identify": "alpha cut", "add_prior": "alpha cut"},
)
def ordinal_with_intercept(edit):
    dose = np.array([-0.5, 0.5])
    at_most = expit(np.array([-1.3, 0, 1.2]) - 0.7 * dose[:, None])
    ratings = np.random.default_rng(129).multinomial(800, np.diff(at_most, prepend=0, append=1))
    return {
        "dose": dose,
        "ratings": ratings,
        "identify": int(edit == "identify"),
        "add_prior": int(edit == "add_prior"),
    }


@model(
    NumPyro(statistics=True),
    parameters="gain brightness decay sigma",
    right="identify add_prior",
    edits={"identify": "gain brightness", "add_prior": "gain brightness"},
)
def detector_gains(edit):
    """Only products of gains and brightnesses are seen, unless one detector is the unit."""
    time = np.linspace(0, 2, 4)[:, None, None]
    truth = np.exp(0.2 * noise(3, 1, seed=131) + 1 + 0.5 * noise(6, seed=132) - 0.5 * time)
    y = truth + 0.03 * noise(4, 3, 6, seed=133)
    if edit == "identify":
        relative = numpyro.sample("relative_gain", dist.LogNormal(0, 2).expand([2]))
        gain = numpyro.deterministic("gain", jnp.append(1.0, relative))
    else:
        gain = numpyro.sample("gain", dist.LogNormal(0, 0.1 if edit else 2).expand([3]))
    brightness = numpyro.sample("brightness", dist.LogNormal(0, 2).expand([6]))
    fading = jnp.exp(-numpyro.sample("decay", dist.HalfNormal(1)) * time)
    signal = numpyro.deterministic("signal", gain[:, None] * brightness * fading)
    numpyro.sample("y", dist.Normal(signal, numpyro.sample("sigma", dist.HalfNormal(0.5))), obs=y)


@model(
    PyMC(),
    parameters="share level slope sigma",
    right="break_symmetry",
    edits={"break_symmetry": "share level slope"},
)
def two_regression_lines(edit):
    price, loyal = noise(90, seed=134), np.arange(90) < 35
    y = np.where(loyal, 1.5 - 0.2 * price, -1 - 0.9 * price) + 0.5 * noise(90, seed=135)
    ordered = {"transform": pm.distributions.transforms.ordered, "initval": [-1, 1]}
    level = pm.Normal("level", 0, 3, shape=2, **(ordered if edit else {}))
    lines = level + pm.Normal("slope", 0, 1, shape=2) * price[:, None]
    share, sigma = pm.Dirichlet("share", [3, 3]), pm.HalfNormal("sigma", 1)
    demand = pm.NormalMixture("demand", share, lines, sigma, observed=y)
    pm.Deterministic("log_lik", pm.logp(demand, y))


@model(
    NumPyro(),
    parameters="stay log_rate",
    right="break_symmetry",
    edits={"break_symmetry": "stay log_rate"},
)
def hidden_regimes(edit):
    rng = np.random.default_rng(136)
    counts = rng.poisson(np.where(np.cumsum(rng.uniform(size=70) < 0.15) % 2, 9, 2))
    stay = numpyro.sample("stay", dist.Beta(4, 1.5).expand([2]))
    prior = dist.Normal(1.5, 1).expand([2]).to_event(1)
    if edit:
        ordered = dist.ImproperUniform(dist.constraints.ordered_vector, (), (2,))
        log_rate = numpyro.sample("log_rate", ordered)
        numpyro.factor("log_rate_prior", prior.log_prob(log_rate))
    else:
        log_rate = numpyro.sample("log_rate", prior)
    moves = jnp.log(jnp.where(np.eye(2), stay[:, None], 1 - stay[:, None]))
    emitted = dist.Poisson(jnp.exp(log_rate)).log_prob(counts[:, None])

    def forward(before, now):
        return jax.nn.logsumexp(before[:, None] + moves, axis=0) + now, None

    last, _ = jax.lax.scan(forward, emitted[0] - np.log(2), emitted[1:])
    numpyro.deterministic("spell_length", 1 / (1 - stay))
    numpyro.factor("counts", jax.nn.logsumexp(last))


@model(
    NumPyro(statistics=True),
    parameters="east north sigma",
    right="inspect_modes",
    edits={"inspect_modes": "east north sigma"},
)
def beacon_ranges(edit):
    """Receivers nearly in a row leave a worse mode across it. The edit keeps the better side."""
    along, across = np.linspace(-5, 5, 16), 0.25 * noise(16, seed=137)
    y = np.hypot(along - 1, across - 3) + 0.15 * noise(16, seed=138)
    east = numpyro.sample("east", dist.Uniform(-8, 8))
    north = numpyro.sample("north", dist.Uniform(1 if edit else -8, 8))
    ranges = numpyro.deterministic("ranges", jnp.hypot(along - east, across - north))
    numpyro.sample("y", dist.Normal(ranges, numpyro.sample("sigma", dist.HalfNormal(0.2))), obs=y)


@model(
    Stan(),
    parameters="mu phi omega arch",
    right="bound",
    edits={"bound": "arch"},
)
def arch_unbounded(edit):
    """The prior keeps `arch` between 0 and 1, and its declaration does not."""
    y = np.zeros(120)
    for t, shock in enumerate(noise(119, seed=139), start=1):
        y[t] = 0.4 * y[t - 1] + shock
    return {"T": 120, "y": y, "bound": int(bool(edit))}


@model(
    Stan(),
    parameters="alpha b_cover phi",
    right="add_prior",
    edits={"add_prior": "phi"},
)
def flat_dispersion(edit):
    """The counts are Poisson, so the likelihood stays level as the dispersion parameter grows."""
    cover = noise(14, seed=140)
    nests = np.random.default_rng(141).poisson(np.exp(1.2 + 0.5 * cover))
    return {"N": 14, "cover": cover, "nests": nests, "add_prior": int(bool(edit))}


@model(
    PyMC("pymc"),
    parameters="mu lab_sd lab_offset",
    right="target_accept",
    edits={"add_prior": "lab_sd mu", "centre": "lab_offset lab lab_sd"},
    twin_settings={"target_accept": 0.99},
)
def five_laboratories(edit):
    """Offsets suit so few groups, but the long tail of their scale needs smaller steps."""
    se = np.array([0.5, 0.6, 0.7, 0.9, 1.1])
    y = 1 + np.hypot(se, 0.6) * noise(5, seed=142)
    lab_sd = pm.HalfNormal("lab_sd", 0.5 if edit == "add_prior" else 2)
    lab = effects("lab", pm.Normal("mu", 0, 3), lab_sd, 5, centred=edit == "centre")
    pm.Deterministic("shrinkage", se**2 / (se**2 + lab_sd**2))
    pm.Normal("y", lab, se, observed=y)


@model(
    NumPyro(statistics=True),
    parameters="lag_effect sigma",
    right="max_depth",
    settings={"max_depth": 3},
)
def distributed_lags(edit):
    """Trees were cut short to save time, though neighbouring lags are hard to tell apart."""
    spend = np.convolve(noise(150, seed=143), 0.9 ** np.arange(30), "valid")
    lags = np.lib.stride_tricks.sliding_window_view(spend, 10)[:, ::-1]
    y = lags @ (0.5 * 0.6 ** np.arange(10)) + noise(len(lags), seed=144)
    lag_effect = numpyro.sample("lag_effect", dist.Normal().expand([10]))
    numpyro.deterministic("cumulative_effect", jnp.cumsum(lag_effect))
    sigma = numpyro.sample("sigma", dist.HalfNormal(2))
    numpyro.sample("y", dist.Normal(lags @ lag_effect, sigma), obs=y)


@model(
    PyMC("pymc"),
    parameters="log_hazard b_stage b_age",
    right="more_draws",
    settings={"draws": 100},
)
def piecewise_hazard(edit):
    stage, age = np.arange(120) % 3, noise(120, seed=145)
    time = np.random.default_rng(146).exponential(np.exp(1.5 - 0.5 * stage - 0.3 * age))
    at_risk = np.clip(time[:, None] - np.arange(5), 0, 1)
    who, year = np.nonzero(at_risk)
    log_hazard, b_stage = pm.Normal("log_hazard", -1, 2, shape=5), pm.Normal("b_stage")
    hazard = np.exp(log_hazard[year] + b_stage * stage[who] + pm.Normal("b_age") * age[who])
    pm.Deterministic("hazard_ratio", np.exp(b_stage))
    pm.Deterministic("survival", np.exp(-np.exp(log_hazard).cumsum()))
    pm.Poisson("died", hazard * at_risk[who, year], observed=(time[who] < year + 1).astype(int))


@model(
    Stan(),
    parameters="contact recovery seeded",
    right="more_warmup drop_burn_in",
    settings={"warmup": 5},
)
def hurried_epidemic(edit):
    def change(_, state):
        infections = 1.2 * state[0] * state[1]
        return [-infections, infections - 0.4 * state[1]]

    day = np.arange(1.0, 15)
    infected = solve_ivp(change, (0, 14), [0.99, 0.01], t_eval=day, rtol=1e-8).y[1]
    ill = np.random.default_rng(147).poisson(500 * infected)
    return {"T": 14, "day": day, "ill": ill, "population": 500}
