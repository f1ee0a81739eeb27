"""Sample the example posteriors again. Needs the `integration` extra."""

from pathlib import Path

import arviz as az
import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pymc as pm
import xarray as xr
from numpyro.infer import MCMC, NUTS

import mcmcdiag

HERE = Path(__file__).parent

# Coaching effects in eight schools (Rubin 1981).
SCHOOLS = [
    *("Choate", "Deerfield", "Phillips Andover", "Phillips Exeter"),
    *("Hotchkiss", "Lawrenceville", "St. Paul's", "Mt. Hermon"),
]
EFFECTS = np.array([28.0, 8, -3, 7, -1, 1, 18, 12])
ERRORS = np.array([15.0, 10, 16, 11, 9, 11, 10, 18])


def eight_schools(*, centered: bool) -> xr.DataTree:
    """The centred form is a funnel that NUTS cannot explore; the other samples well."""
    with pm.Model(coords={"school": SCHOOLS}):
        mu = pm.Normal("mu", 0, 5)
        tau = pm.HalfCauchy("tau", 5)
        if centered:
            theta = pm.Normal("theta", mu, tau, dims="school")
        else:
            offset = pm.Normal("offset", dims="school")
            theta = pm.Deterministic("theta", mu + tau * offset, dims="school")
        pm.Normal("effect", theta, ERRORS, observed=EFFECTS, dims="school")
        return pm.sample(
            chains=4,
            nuts_sampler="pymc",
            target_accept=0.8 if centered else 0.95,
            var_names=["mu", "tau", "theta"],
            random_seed=8,
        )


def counts() -> xr.DataTree:
    """Simulated counts. The baseline group's effect is a constant, and one variable is discrete."""
    group = np.repeat([0, 1, 2], 20)
    observed = np.random.default_rng(3).poisson(np.array([4.0, 4.4, 7.0])[group])

    def model() -> None:
        intercept = numpyro.sample("intercept", dist.Normal(1, 1))
        contrast = numpyro.sample("contrast", dist.Normal(0, 1).expand([2]))
        effect = numpyro.deterministic("effect", jax.numpy.append(0.0, contrast))
        numpyro.deterministic("n_above_baseline", (effect > 0).sum())
        numpyro.sample(
            "count", dist.Poisson(jax.numpy.exp(intercept + effect[group])), obs=observed
        )

    mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=1000, num_chains=4)
    mcmc.run(jax.random.key(3), extra_fields=["energy"])
    groups = {"group": ["control", "low", "high"], "treatment": ["low", "high"]}
    return az.from_numpyro(
        mcmc, coords=groups, dims={"effect": ["group"], "contrast": ["treatment"]}
    )


def write(fit: xr.DataTree, name: str) -> Path:
    """Only the draws and the statistics that a check reads, to keep the file small."""
    statistics = fit["sample_stats"].to_dataset()
    read = "diverging", "energy", "lp", "reached_max_treedepth"
    kept = [key for key in read if key in statistics]
    groups = {"posterior": fit["posterior"].to_dataset(), "sample_stats": statistics[kept]}
    xr.DataTree.from_dict(groups).to_netcdf(HERE / name, engine="h5netcdf")
    return HERE / name


if __name__ == "__main__":
    numpyro.set_host_device_count(4)
    write(eight_schools(centered=True), "eight_schools_centered.nc")
    mcmcdiag.save(write(eight_schools(centered=False), "eight_schools_noncentered.nc"))
    write(counts(), "numpyro_counts.nc")
