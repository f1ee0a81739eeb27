"""False alarms on healthy fits by PyMC and NumPyro.

Each model is sampled once, in four long chains, which are cut into runs. The long chains also give
the true ESS of a run. The runs share their warm-up, so one chain's ill-tuned step size can give
divergences in all of them.
"""

from collections import Counter
from functools import partial

import numpy as np
import xarray as xr

import mcmcdiag
from tests.benchmarks.calibration import others_fail
from tests.benchmarks.unseen_kinds import lowest_ess
from tests.simulate import labelled

RUNS = 20
GAP = 100  # draws dropped between runs: several autocorrelation times, so they are independent


def _regression_data(n_slopes):
    rng = np.random.default_rng(1)
    x = rng.normal(size=(50, n_slopes))
    return x, x[:, :3] @ [1, -0.4, 0.25] + rng.normal(size=50)


def _by_pymc(build, n_draws):
    import pymc as pm

    with pm.Model():
        fit = pm.sample(
            n_draws,
            step=build(pm),
            chains=4,
            cores=1,
            random_seed=1,
            progressbar=False,
            compute_convergence_checks=False,
        )
    return fit.posterior.to_dataset(), fit.sample_stats.to_dataset()


def _pymc_regression(step, pm):
    x, y = _regression_data(3)
    pm.Normal("y", x @ pm.Normal("slope", shape=3), pm.HalfNormal("sd", 2), observed=y)
    return getattr(pm, step)()


def _pymc_selection(pm):
    x, y = _regression_data(5)
    used, slope = pm.Bernoulli("used", 0.5, shape=5), pm.Normal("slope", 0, 0.5, shape=5)
    pm.Normal("y", x @ (used * slope), observed=y)
    return [pm.BinaryGibbsMetropolis([used]), pm.NUTS([slope])]


def _pymc_classes(pm):
    y = np.array([-2.1, -0.8, 0.2, 1.1, 2.6])
    group, offset = pm.Categorical("group", [0.3, 0.4, 0.3], shape=5), pm.Normal("offset", 0, 0.5)
    pm.Normal("y", offset + 1.5 * (group - 1), observed=y)
    return [pm.CategoricalGibbsMetropolis([group]), pm.Metropolis([offset])]


def _by_numpyro(model, n_draws, *, is_discrete=False, **settings):
    import jax
    import numpyro
    from numpyro import infer

    kernel = infer.NUTS(partial(model, numpyro.sample, numpyro.distributions), **settings)
    if is_discrete:
        kernel = infer.DiscreteHMCGibbs(kernel)
    mcmc = infer.MCMC(
        kernel,
        num_warmup=1000,
        num_samples=n_draws,
        num_chains=4,
        chain_method="sequential" if is_discrete else "vectorized",
        progress_bar=False,
    )
    prefix = "hmc_state." if is_discrete else ""
    names = {"diverging": "diverging", "energy": "energy", "num_steps": "n_steps"}
    mcmc.run(jax.random.key(1), extra_fields=[prefix + name for name in names])
    draws, extra = jax.device_get((mcmc.get_samples(True), mcmc.get_extra_fields(True)))
    return labelled(**draws), labelled(**{new: extra[prefix + old] for old, new in names.items()})


def _numpyro_regression(sample, dist):
    x, y = _regression_data(10)
    slope = sample("slope", dist.Normal().expand([10]))
    sample("y", dist.Normal(x @ slope, sample("sd", dist.HalfNormal(2))), obs=y)


def _numpyro_selection(sample, dist):
    x, y = _regression_data(5)
    used = sample("used", dist.Bernoulli(0.5).expand([5]))
    slope = sample("slope", dist.Normal(0, 0.5).expand([5]))
    sample("y", dist.Normal(x @ (used * slope)), obs=y)


def _non_centred(y, error, sample, dist):
    mean, sd = sample("mean", dist.Normal(0, 5)), sample("sd", dist.HalfCauchy(5))
    effect = sample("effect", dist.Normal().expand([len(y)]))
    sample("y", dist.Normal(mean + sd * effect, error), obs=y)


_multilevel = partial(_non_centred, np.random.default_rng(1).normal(0, 1.5, 200), 1.0)
# Rubin's eight schools: the estimated effects of coaching, and their standard errors.
_schools = partial(
    _non_centred,
    np.array([28.0, 8, -3, 7, -1, 1, 18, 12]),
    np.array([15.0, 10, 16, 11, 9, 11, 10, 18]),
)

# The draws in each chain of a run, and the sampler.
MODELS = {
    "PyMC Metropolis, regression": (
        1500,
        partial(_by_pymc, partial(_pymc_regression, "Metropolis")),
    ),
    "PyMC Slice, regression": (300, partial(_by_pymc, partial(_pymc_regression, "Slice"))),
    "PyMC binary Gibbs and NUTS, selection": (1000, partial(_by_pymc, _pymc_selection)),
    "PyMC categorical Gibbs and Metropolis": (2000, partial(_by_pymc, _pymc_classes)),
    "NumPyro DiscreteHMCGibbs, selection": (
        1500,
        partial(_by_numpyro, _numpyro_selection, is_discrete=True),
    ),
    "NumPyro NUTS, regression": (1000, partial(_by_numpyro, _numpyro_regression)),
    "NumPyro NUTS at 0.95, 200 groups": (
        1000,
        partial(_by_numpyro, _multilevel, target_accept_prob=0.95),
    ),
    "NumPyro NUTS, non-centred eight schools": (1000, partial(_by_numpyro, _schools)),
}


def _true_ess(posterior, n_draws):
    cells = np.dstack([variable.values for variable in posterior.values()])
    return lowest_ess(cells) * n_draws / posterior.sizes["draw"]


def _runs(posterior, statistics, n_draws):
    for start in range(0, posterior.sizes["draw"], n_draws + GAP):
        groups = {"posterior": posterior, "sample_stats": statistics}
        kept = slice(start, start + n_draws)
        yield xr.DataTree.from_dict({name: one.isel(draw=kept) for name, one in groups.items()})


def false_alarms():
    failures = "failed by mcmcdiag", "on divergences alone", "failed by ArviZ's limits"
    yield "healthy fit", "draws", "true ESS", "runs", *failures, "first finding"
    for name, (n_draws, sample) in MODELS.items():
        posterior, statistics = sample(RUNS * (n_draws + GAP))
        outcomes, topics = [], Counter()
        for run in _runs(posterior, statistics, n_draws):
            report = mcmcdiag.check(run)
            failed = {finding.topic for finding in report.findings if finding.severity == "fail"}
            outcomes.append((not report.ok, failed == {"divergences"}, others_fail(report, run)[0]))
            topics.update(finding.topic for finding in report.findings[: not report.ok])
        size = f"4 x {n_draws:,}", f"{_true_ess(posterior, n_draws):,.0f}", str(len(outcomes))
        first = ", ".join(f"`{topic}` {count}" for topic, count in topics.most_common(2))
        yield name, *size, *map(str, np.sum(outcomes, axis=0)), first
