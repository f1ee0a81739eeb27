"""The code of a remedy runs as it stands, and the new fit has its settings."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

import mcmcdiag
from tests.integration.conftest import QUIETLY, Y


def followed(fit, action="target_accept", **names):
    """What the remedy's code defines, and the settings that it should have used."""
    remedy = mcmcdiag.check(fit).remedy
    assert remedy.action == action
    exec(remedy.code, names)
    return names, remedy.settings


def quiet(name, function, **keywords):
    """Stands for a module or a model, and adds only a seed and silence."""
    return SimpleNamespace(**{name: partial(function, **keywords)})


def assert_smaller_steps(old, new, settings):
    before, after = (
        fit.sample_stats.get("acceptance_rate", fit.sample_stats.get("mean_tree_accept")).mean()
        for fit in (old, new)
    )
    assert before < 0.8
    assert after == pytest.approx(settings["target_accept"], abs=0.04)
    assert settings["target_accept"] == 0.95
    assert (new.posterior.sizes["chain"], new.posterior.sizes["draw"]) == (
        4,
        settings.get("draws", 500),
    )


@pytest.mark.parametrize("library", ["by_pymc", "by_pymc_with_nutpie"])
def test_pymc(library, request):
    model, fit = request.getfixturevalue(library)
    import pymc as pm

    names, settings = followed(fit, pm=quiet("sample", pm.sample, **QUIETLY), model=model)
    assert_smaller_steps(fit, names["fit"], settings)
    for name in ("tuning_steps", "inference_library"):
        assert names["fit"].posterior.attrs.get(name) == fit.posterior.attrs.get(name)


@pytest.mark.parametrize("sampler", ["pymc", "nutpie"])
def test_pymc_with_a_depth_limit(sampler, pymc_model):
    pytest.importorskip(sampler)
    import pymc as pm

    nuts = {"max_treedepth": 1, "target_accept": 0.99}
    fit = pm.sample(
        300, tune=300, chains=2, model=pymc_model, nuts_sampler=sampler, nuts=nuts, **QUIETLY
    )
    module = quiet("sample", pm.sample, **QUIETLY)
    names, settings = followed(fit, "max_depth", pm=module, model=pymc_model)
    statistics = names["fit"].sample_stats
    assert settings == {"max_depth": 10}
    assert statistics["tree_depth" if sampler == "pymc" else "depth"].max() > 2


def test_nutpie(by_nutpie):
    import nutpie

    module = quiet("sample", nutpie.sample, seed=1, progress_bar=False)
    names, settings = followed(by_nutpie.fit, nutpie=module, compiled_model=by_nutpie.model)
    assert_smaller_steps(by_nutpie.fit, names["fit"], settings)


def test_bambi(by_bambi):
    names, settings = followed(by_bambi.fit, model=quiet("fit", by_bambi.model.fit, **QUIETLY))
    assert_smaller_steps(by_bambi.fit, names["fit"], settings)


def test_numpyro(by_numpyro):
    import jax
    from numpyro.infer import MCMC, NUTS

    runner = partial(MCMC, chain_method="vectorized", progress_bar=False)
    names, settings = followed(by_numpyro.fit, MCMC=runner, NUTS=NUTS, model=by_numpyro.model)
    mcmc = names["mcmc"]
    mcmc.run(jax.random.key(1), extra_fields=["accept_prob"])
    assert np.mean(mcmc.get_extra_fields()["accept_prob"]) == pytest.approx(0.95, abs=0.04)
    assert mcmcdiag.check(mcmc).about["target_accept"] == settings["target_accept"] == 0.95
    assert (mcmc.num_chains, mcmc.num_warmup, mcmc.num_samples) == (
        4,
        300,
        settings.get("draws", 500),
    )


def test_stan(by_stan):
    model = quiet("sample", by_stan.model.sample, seed=1, show_progress=False)
    names, settings = followed(by_stan.fit, model=model, data={"y": Y})
    fit = names["fit"]
    assert fit.method_variables()["accept_stat__"].mean() == pytest.approx(0.95, abs=0.04)
    assert mcmcdiag.check(fit).about["target_accept"] == settings["target_accept"] == 0.95
    assert (fit.chains, fit.num_draws_warmup, fit.num_draws_sampling) == (
        4,
        300,
        settings.get("draws", 500),
    )
