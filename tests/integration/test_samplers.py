"""Real samplers, where they are installed."""

import logging

import numpy as np
import pytest

import mcmcdiag
from tests.helpers import needs_arviz_1


def test_pymc(tmp_path):
    pm = pytest.importorskip("pymc")
    with pm.Model(coords={"side": ["left", "right"]}):
        pm.Normal("x", [0, 5], dims="side")
        pm.Deterministic("one", pm.math.ones(()))
        fit = pm.sample(chains=4, cores=1, random_seed=1, progressbar=False)
    report = mcmcdiag.check(fit)
    assert report.ok
    assert [finding.topic for finding in report.findings] == ["constant"]
    fit.to_netcdf(str(tmp_path / "fit.nc"))
    saved = mcmcdiag.load(mcmcdiag.save(tmp_path / "fit.nc"))["diagnostics"]
    assert float(saved.x.sel(side="right", summary="mean")) == pytest.approx(5, abs=0.1)


@needs_arviz_1
def test_pymc_warns_as_before_with_the_backend_on(caplog, monkeypatch):
    pm = pytest.importorskip("pymc")

    def warnings_of_a_short_run():
        caplog.clear()
        with pm.Model(), caplog.at_level(logging.INFO, logger="pymc"):
            pm.Normal("x", shape=3)
            step = pm.Metropolis(scaling=0.01)
            pm.sample(150, tune=0, step=step, chains=2, cores=1, random_seed=1, progressbar=False)
        return [line for line in caplog.messages if "rhat" in line or "effective sample" in line]

    expected = warnings_of_a_short_run()
    monkeypatch.setattr("arviz_stats.base.array.make_ufunc", None)  # ArviZ cannot compute now
    with mcmcdiag.arviz_backend():
        assert warnings_of_a_short_run() == expected
    assert len(expected) == 2


def test_numpyro():
    numpyro = pytest.importorskip("numpyro")
    import jax

    def model():
        numpyro.sample("x", numpyro.distributions.Normal(0, 1).expand([3]))

    settings = {"num_warmup": 500, "num_samples": 1000, "num_chains": 4, "progress_bar": False}
    mcmc = numpyro.infer.MCMC(numpyro.infer.NUTS(model), chain_method="vectorized", **settings)
    mcmc.run(jax.random.key(0), extra_fields=["energy"])
    report = mcmcdiag.check(mcmc)
    assert report.ok
    assert "divergences" not in str(report)
    by_chain = mcmcdiag.ess(mcmc.get_samples(group_by_chain=True))
    np.testing.assert_array_equal(by_chain.x, mcmcdiag.ess(mcmc).x)
    with pytest.raises(ValueError, match="group_by_chain=True"):
        mcmcdiag.ess(mcmc.get_samples())


def test_emcee():
    emcee = pytest.importorskip("emcee")
    sampler = emcee.EnsembleSampler(8, 2, lambda x: -(x @ x) / 2)
    sampler.random_state = np.random.RandomState(0).get_state()
    sampler.run_mcmc(np.random.default_rng(0).normal(size=(8, 2)), 300)
    report = mcmcdiag.check(sampler)
    assert (report.n_chains, report.n_draws, report.n_cells) == (8, 300, 2)
    assert "walkers" in [finding.topic for finding in report.findings]
