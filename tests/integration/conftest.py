"""One small model with a derived vector, fitted once by each library."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pytest

Y = np.array([2.8, 0.8, -0.3, 0.7, -0.1, 0.1, 1.8, 1.2])
QUIETLY = {"cores": 1, "random_seed": 1, "progressbar": False, "compute_convergence_checks": False}
STAN_PROGRAM = """
data { vector[8] y; }
parameters { real mu; real<lower=0> tau; vector[8] z; }
transformed parameters { vector[8] theta = mu + tau * z; }
model { mu ~ std_normal(); tau ~ std_normal(); z ~ std_normal(); y ~ normal(theta, 1); }
"""
LOW_TARGET = 0.55
"""The steps are then so large that some draws diverge."""


class Fitted(NamedTuple):
    model: Any
    fit: Any


@pytest.fixture(scope="session")
def pymc_model():
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        mu, tau, z = pm.Normal("mu"), pm.HalfNormal("tau"), pm.Normal("z", shape=8)
        pm.Normal("y", pm.Deterministic("theta", mu + tau * z), observed=Y)
    return model


def sampled_by_pymc(model, sampler):
    import pymc as pm

    settings = {"tune": 300, "chains": 4, "target_accept": LOW_TARGET, **QUIETLY}
    return Fitted(model, pm.sample(500, model=model, nuts_sampler=sampler, **settings))


@pytest.fixture(scope="session")
def by_pymc(pymc_model):
    return sampled_by_pymc(pymc_model, "pymc")


@pytest.fixture(scope="session")
def by_pymc_with_nutpie(pymc_model):
    pytest.importorskip("nutpie")
    return sampled_by_pymc(pymc_model, "nutpie")


@pytest.fixture(scope="session")
def by_nutpie(pymc_model):
    nutpie = pytest.importorskip("nutpie")
    compiled = nutpie.compile_pymc_model(pymc_model)
    settings = {
        "tune": 300,
        "chains": 4,
        "target_accept": LOW_TARGET,
        "seed": 1,
        "progress_bar": False,
    }
    return Fitted(compiled, nutpie.sample(compiled, draws=500, **settings))


@pytest.fixture(scope="session")
def by_numpyro():
    numpyro = pytest.importorskip("numpyro")
    import jax
    from numpyro import distributions as dist

    def model():
        mu, tau = numpyro.sample("mu", dist.Normal()), numpyro.sample("tau", dist.HalfNormal())
        z = numpyro.sample("z", dist.Normal().expand([8]))
        numpyro.sample("y", dist.Normal(numpyro.deterministic("theta", mu + tau * z)), obs=Y)

    kernel = numpyro.infer.NUTS(model, target_accept_prob=LOW_TARGET)
    settings = {"num_warmup": 300, "num_samples": 500, "num_chains": 4, "progress_bar": False}
    mcmc = numpyro.infer.MCMC(kernel, chain_method="vectorized", **settings)
    mcmc.run(jax.random.key(0), extra_fields=["energy", "potential_energy"])
    return Fitted(model, mcmc)


@pytest.fixture(scope="session")
def by_bambi():
    bmb = pytest.importorskip("bambi")
    rng, groups = np.random.default_rng(0), np.arange(24) % 8
    data = pd.DataFrame({"g": groups.astype(str), "x": rng.normal(size=24)})
    data["y"] = 0.3 * Y[groups] + data.x + rng.normal(size=24)
    model = bmb.Model("y ~ x + (1|g)", data)
    settings = {"tune": 300, "chains": 4, "nuts": {"target_accept": LOW_TARGET}, **QUIETLY}
    return Fitted(model, model.fit(500, include_response_params=True, **settings))


@pytest.fixture(scope="session")
def by_stan(tmp_path_factory):
    cmdstanpy = pytest.importorskip("cmdstanpy")
    try:
        cmdstanpy.cmdstan_path()
    except ValueError:
        pytest.skip("CmdStan was not found")
    source = tmp_path_factory.mktemp("stan") / "schools.stan"
    source.write_text(STAN_PROGRAM)
    model = cmdstanpy.CmdStanModel(stan_file=source, cpp_options={"O": 1})
    settings = {"iter_warmup": 300, "iter_sampling": 500, "adapt_delta": LOW_TARGET, "seed": 1}
    return Fitted(
        model,
        model.sample({"y": Y}, output_dir=source.with_name("fit"), show_progress=False, **settings),
    )
