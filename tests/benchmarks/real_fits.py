"""Real sampler runs whose flaw, or health, is known from the model. Needs NumPyro and nutpie."""

import os
from pathlib import Path

import numpy as np
import xarray as xr

import mcmcdiag

FLAWED, HEALTHY = {}, {}
"""Name to (sampler, the topics that may lead the report, the variables that may be blamed)."""


def data(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def nuts(model, seed, *, chains=4, draws=1000, warmup=1000, **settings):
    import arviz
    import jax
    from numpyro import infer

    kernel = infer.NUTS(model, **settings)
    lengths = {"num_warmup": warmup, "num_samples": draws, "num_chains": chains}
    mcmc = infer.MCMC(kernel, chain_method="vectorized", progress_bar=False, **lengths)
    mcmc.run(jax.random.key(seed), extra_fields=["energy", "num_steps", "potential_energy"])
    return arviz.from_numpyro(mcmc)


def case(table, topics=(), culprits=(), **settings):
    """Register a NumPyro model. It is given `numpyro`, its distributions and `jax.numpy`."""

    def register(model):
        def sample(seed):
            import jax.numpy
            import numpyro

            return nuts(lambda: model(numpyro, numpyro.distributions, jax.numpy), seed, **settings)

        table[model.__name__] = sample, set(topics), set(culprits)

    return register


@case(FLAWED, ["divergences", "funnel"], ["group_sd"])
def centred_groups(npy, dist, jnp):
    group_sd = npy.sample("group_sd", dist.HalfNormal(1))
    effect = npy.sample(
        "effect", dist.Normal(npy.sample("mean", dist.Normal()), group_sd).expand([300])
    )
    npy.sample("y", dist.Normal(effect, 1), obs=data(300))


@case(FLAWED, ["divergences"], ["step_sd"])
def centred_random_walk(npy, dist, jnp):
    level = npy.sample(
        "level", dist.GaussianRandomWalk(npy.sample("step_sd", dist.HalfNormal(1)), 12)
    )
    npy.sample("y", dist.Normal(level, 1), obs=data(12, seed=1))


@case(FLAWED, ["divergences"], ["slope_sd"])
def centred_slopes_beside_good_intercepts(npy, dist, jnp):
    x = data(5, 8, seed=2)
    offset = npy.sample("offset", dist.Normal().expand([8]))
    intercept = offset * npy.sample("intercept_sd", dist.HalfNormal(1))
    slope = npy.sample(
        "slope", dist.Normal(0, npy.sample("slope_sd", dist.HalfNormal(1))).expand([8])
    )
    npy.sample("y", dist.Normal(intercept + slope * x, 2), obs=2 * data(5, 8, seed=3))


@case(FLAWED, ["divergences"], ["rate"])
def wall_in_the_density(npy, dist, jnp):
    npy.sample("other", dist.Normal().expand([5]))
    npy.factor("wall", jnp.where(npy.sample("rate", dist.Normal()) > 1.2, -1e6, 0.0))


@case(FLAWED, ["modes"], ["centre", "weight"])
def three_component_mixture(npy, dist, jnp):
    centre = npy.sample("centre", dist.Normal(0, 10).expand([3]))
    weight = npy.sample("weight", dist.Dirichlet(5 * jnp.ones(3)))
    mixture = dist.MixtureSameFamily(dist.Categorical(weight), dist.Normal(centre, 1))
    npy.sample("y", mixture, obs=data(300) + np.repeat([-6, 0, 6], 100))


@case(FLAWED, ["modes"], ["loading", "factor"], chains=6)
def factor_sign(npy, dist, jnp):
    loading = npy.sample("loading", dist.Normal().expand([5]))
    factor = npy.sample("factor", dist.Normal().expand([40, 1]))
    observed = data(40, 1) * np.array([1, 2, -1, 1.5, 0.5]) + 0.5 * data(40, 5, seed=1)
    npy.sample("y", dist.Normal(factor * loading, 0.5), obs=observed)


@case(FLAWED, ["modes"], ["root"], chains=6)
def squared_parameter(npy, dist, jnp):
    npy.sample("nuisance", dist.Normal().expand([20]))
    npy.sample("y", dist.Normal(npy.sample("root", dist.Normal(0, 3)) ** 2, 1), obs=4 + data(30))


@case(FLAWED, ["modes"], ["frequency", "noise"], chains=6)
def aliased_frequency(npy, dist, jnp):
    time = np.linspace(0, 6, 60)
    wave = jnp.sin(npy.sample("frequency", dist.Uniform(0, 8)) * time)
    noise = npy.sample("noise", dist.HalfNormal(1))
    npy.sample("y", dist.Normal(wave, noise), obs=np.sin(3 * time) + 0.2 * data(60))


@case(FLAWED, ["ridge"], ["intercept", "level"])
def dummy_trap(npy, dist, jnp):
    intercept = npy.sample("intercept", dist.Normal(0, 300))
    level = npy.sample("level", dist.Normal(0, 300).expand([4]))
    npy.sample(
        "y", dist.Normal(intercept + level, npy.sample("sd", dist.HalfNormal(1))), obs=data(50, 4)
    )


@case(FLAWED, ["ridge"], ["coefficient"])
def duplicated_predictor(npy, dist, jnp):
    x = data(200, 6)
    x[:, 5] = 2 * x[:, 1]
    coefficient = npy.sample("coefficient", dist.Normal(0, 500).expand([6]))
    npy.sample("y", dist.Normal(x @ coefficient, 1), obs=x[:, 0] + data(200, seed=1))


@case(FLAWED, ["ridge"], ["ability", "difficulty"])
def unanchored_item_response(npy, dist, jnp):
    ability = npy.sample("ability", dist.Normal(0, 300).expand([30, 1]))
    difficulty = npy.sample("difficulty", dist.Normal(0, 300).expand([10]))
    npy.sample("y", dist.Normal(ability - difficulty, 0.5), obs=data(30, 10))


@case(FLAWED, ["burn_in"], ["location"], warmup=0, step_size=0.05, max_tree_depth=4)
def no_warm_up(npy, dist, jnp):
    npy.sample("location", dist.Normal(40, 0.3).expand([3]))


@case(HEALTHY)
def regression(npy, dist, jnp):
    x = data(400, 50)
    mean = x @ npy.sample("coefficient", dist.Normal().expand([50]))
    npy.sample(
        "y",
        dist.Normal(mean, npy.sample("sd", dist.HalfNormal(1))),
        obs=x[:, 0] + data(400, seed=1),
    )


@case(HEALTHY, target_accept_prob=0.9)
def three_thousand_groups(npy, dist, jnp):
    group_sd, mean = npy.sample("group_sd", dist.HalfNormal(1)), npy.sample("mean", dist.Normal())
    effect = npy.sample("effect", dist.Normal(mean, group_sd).expand([3000]))
    npy.sample("y", dist.Normal(effect, 0.4), obs=data(3000))


@case(HEALTHY, target_accept_prob=0.9)
def correlation_matrix_and_simplex(npy, dist, jnp):
    factor = npy.sample("factor", dist.LKJCholesky(6, 2))
    npy.deterministic("correlation", factor @ factor.T)
    npy.sample("share", dist.Dirichlet(3 * jnp.ones(8)))
    npy.sample("y", dist.MultivariateNormal(jnp.zeros(6), scale_tril=factor), obs=data(60, 6))


@case(HEALTHY)
def skewed_and_heavy(npy, dist, jnp):
    npy.deterministic("odds", jnp.exp(2 * npy.sample("log_odds", dist.Normal().expand([300]))))
    npy.sample("student", dist.StudentT(6).expand([100]))


@case(HEALTHY, chains=64, draws=200, warmup=400)
def many_chains(npy, dist, jnp):
    npy.sample("x", dist.Normal().expand([200]))


@case(FLAWED, ["low_ess"], ["x"], draws=60)
def merely_short(npy, dist, jnp):
    npy.sample("x", dist.Normal().expand([10]))


@case(FLAWED, ["low_ess"], ["x"], max_tree_depth=3)
def merely_slow(npy, dist, jnp):
    npy.sample("x", dist.MultivariateNormal(jnp.zeros(8), 0.95 + 0.05 * jnp.eye(8)))


def one_seed(seed):
    def model():
        import numpyro

        numpyro.sample("x", numpyro.distributions.Normal().expand([4]))

    runs = [nuts(model, key, chains=1)["posterior"].to_dataset() for key in (seed, seed, 98, 99)]
    return xr.DataTree.from_dict(
        {"posterior": xr.concat(runs, "chain").assign_coords(chain=range(4))}
    )


def nutpie_panel(seed):
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        unit = pm.Normal("unit", 0, pm.HalfNormal("unit_sd"), shape=2000)
        mean = pm.Deterministic("mean", unit + pm.Normal("trend") * data(3, 2000, seed=1))
        pm.Normal("y", mean, pm.HalfNormal("sd"), observed=data(2000) + 0.5 * data(3, 2000, seed=2))
    compiled = nutpie.compile_pymc_model(model)
    return nutpie.sample(compiled, chains=4, seed=seed, progress_bar=False, save_warmup=False)


FLAWED["one_seed"] = one_seed, {"identical_chains"}, {"x"}
HEALTHY["nutpie_panel"] = nutpie_panel, set(), set()


def fits(name, sample, n_seeds):
    """Sampled once, if MCMCDIAG_FITS names a folder in which to keep them."""
    for seed in range(1, n_seeds + 1):
        path = Path(os.environ.get("MCMCDIAG_FITS", ""), f"{name}.{seed}.nc")
        if "MCMCDIAG_FITS" in os.environ and not path.exists():
            fit = sample(seed)
            groups = {
                name: fit[name].dataset for name in ("posterior", "sample_stats") if name in fit
            }
            xr.DataTree.from_dict(groups).to_netcdf(path)
        yield path if path.exists() else sample(seed)


def causes():
    yield "model", "cells", "fits", "first finding", "blames", "right", "ArviZ's limits fail"
    for table, n_seeds in ((FLAWED, 2), (HEALTHY, 5)):
        for name, (sample, topics, culprits) in table.items():
            reports = [mcmcdiag.check(fit) for fit in fits(name, sample, n_seeds)]
            leads = [
                ("pass", "") if r.ok else (r.findings[0].topic, *r.findings[0].variables, "")[:2]
                for r in reports
            ]
            right = sum(
                topic in (topics or {"pass"}) and blamed in (culprits or {""})
                for topic, blamed in leads
            )
            others = sum(r.worst_rhat > 1.01 or r.lowest_ess < 100 * r.n_chains for r in reports)
            said = (", ".join(dict.fromkeys(part)) for part in zip(*leads, strict=True))
            yield (
                name.replace("_", " "),
                f"{reports[0].n_cells:,}",
                str(n_seeds),
                *said,
                str(right),
                str(others),
            )
