"""Real samplers, where they are installed."""

import json
import logging
import pickle
import shutil

import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from mcmcdiag.labelled.selection import Selection
from tests.helpers import ROOT

STAN = ROOT / "tests" / "data" / "stan"


def findings(data):
    return {finding.topic: finding for finding in mcmcdiag.check(data).findings}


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


def test_emcee_with_ragged_args_and_its_file(tmp_path):
    emcee = pytest.importorskip("emcee")
    backend = emcee.backends.HDFBackend(tmp_path / "walkers.h5")
    args = np.ones(3), [[1], [1, 2]], "text"
    sampler = emcee.EnsembleSampler(8, 2, lambda x, *_: -(x @ x) / 2, args=args, backend=backend)
    with pytest.raises(ValueError, match="has not run"):
        mcmcdiag.check(sampler)
    steps = sampler.sample(np.random.default_rng(0).normal(size=(8, 2)), iterations=100)
    for _ in range(40):  # the file has room for the rest
        next(steps)
    for form in (sampler, backend, tmp_path / "walkers.h5"):
        np.testing.assert_array_equal(
            mcmcdiag.read(form).posterior.var_1.T, sampler.get_chain()[..., 1]
        )
        assert "walkers" in findings(form)


def test_cmdstanpy(tmp_path):
    cmdstanpy = pytest.importorskip("cmdstanpy", minversion="2")
    folder = shutil.copytree(STAN / "warmup", tmp_path / "fit")
    fit = cmdstanpy.from_output_files(sorted(folder.iterdir()))
    assert fit.draws_pd(inc_warmup=True)["divergent__"].sum() > 0
    assert mcmcdiag.check(fit).ok
    assert mcmcdiag.check(fit).to_dict() == mcmcdiag.check(STAN / "warmup").to_dict()
    expected = mcmcdiag.read(fit).posterior.to_dataset()
    np.testing.assert_array_equal(expected.m.values.reshape(-1, 2, 3), fit.stan_variable("m"))
    pickled = pickle.dumps(fit)
    shutil.rmtree(folder)
    for form in (fit.draws_pd(), pickle.loads(pickled)):  # with CmdStanPy's names for the columns
        draws = mcmcdiag.read(form).posterior
        for name, ours in {"mu": "mu", "m": "m", "pair.1": "pair:1"}.items():
            xr.testing.assert_equal(draws[name], expected[ours])
        assert mcmcdiag.check(form).ok


def test_pymc_zarr_trace(tmp_path):
    pm = pytest.importorskip("pymc")
    from pymc.backends.zarr import ZarrTrace
    from zarr.storage import LocalStore

    with pm.Model():
        pm.Normal("x", 0, pm.math.exp(pm.Normal("log_scale", 0, 3)))
        trace = ZarrTrace(LocalStore(tmp_path / "fit.zarr"), draws_per_chunk=100)
        settings = {"chains": 2, "cores": 1, "random_seed": 1, "progressbar": False}
        step = pm.NUTS(target_accept=0.4)
        pm.sample(
            100, tune=100, step=step, trace=trace, compute_convergence_checks=False, **settings
        )
    count = trace.root["sample_stats/sampler_0__diverging"][:].sum()
    for form in (trace, tmp_path / "fit.zarr"):
        facts = findings(form)["divergences"].facts
        assert (facts["count"], facts["draws"]) == (count, 200)


def test_pymc_smc():
    pm = pytest.importorskip("pymc")
    with pm.Model():
        pm.Normal("y", pm.Normal("x"), observed=[0.5, 1.0])
        fit = pm.sample_smc(1000, chains=4, cores=1, random_seed=1, progressbar=False)
    assert mcmcdiag.check(fit).ok
    assert "particles" in findings(fit)


@pytest.fixture
def numpyro():
    return pytest.importorskip("numpyro")


def two_normals():
    import numpyro

    for name in "xy":
        numpyro.sample(name, numpyro.distributions.Normal())


def sampled(kernel, n_chains=1, **keywords):
    import jax
    from numpyro.infer import MCMC

    settings = {"num_warmup": 10, "num_samples": 50, "progress_bar": False}
    method = "vectorized" if n_chains > 1 else "sequential"
    mcmc = MCMC(kernel, num_chains=n_chains, chain_method=method, **settings)
    mcmc.run(jax.random.key(0), **keywords)
    return mcmc


def test_numpyro_gibbs(numpyro):
    def gibbs(rng_key, gibbs_sites, hmc_sites):
        return {"y": numpyro.distributions.Normal().sample(rng_key)}

    inner = numpyro.infer.NUTS(two_normals, step_size=8.0, adapt_step_size=False)
    mcmc = sampled(
        numpyro.infer.HMCGibbs(inner, gibbs, ["y"]), extra_fields=["hmc_state.diverging"]
    )
    count = mcmc.get_extra_fields()["hmc_state.diverging"].sum()
    assert findings(mcmc)["divergences"].facts["count"] == count


@pytest.mark.parametrize("kernel", ["AIES", "ESS"])
def test_numpyro_ensembles(kernel, numpyro):
    assert "walkers" in findings(sampled(getattr(numpyro.infer, kernel)(two_normals), 8))


def test_numpyro_with_two_depth_limits(numpyro):
    kernel = numpyro.infer.NUTS(
        two_normals, step_size=0.03, adapt_step_size=False, max_tree_depth=(5, 7)
    )
    mcmc = sampled(kernel, extra_fields=["num_steps"])
    count = (mcmc.get_extra_fields()["num_steps"] >= 2**6).sum()
    assert 0 < findings(mcmc)["tree_depth"].facts["count"] == count < 50
    assert list(mcmcdiag.read(mcmc)) == ["posterior", "sample_stats"]


def test_numpyro_without_chains(numpyro):
    import jax

    infer = numpyro.infer
    with pytest.raises(ValueError, match=r"has not run.*run method"):
        mcmcdiag.check(infer.MCMC(infer.NUTS(two_normals), num_warmup=10, num_samples=10))
    guide = infer.autoguide.AutoNormal(two_normals)
    svi = infer.SVI(two_normals, guide, numpyro.optim.Adam(0.1), infer.Trace_ELBO())
    for data in (svi, svi.run(jax.random.key(0), 2, progress_bar=False)):
        with pytest.raises(TypeError, match=r"SVI only approximates.*MCMC"):
            mcmcdiag.check(data)


def test_numpyro_settings_and_sampled_variables(numpyro):
    def model():
        two_normals()
        numpyro.deterministic("one", 1.0)

    def gibbs(rng_key, gibbs_sites, hmc_sites):
        return {"y": numpyro.distributions.Normal().sample(rng_key)}

    nuts = numpyro.infer.NUTS(model, target_accept_prob=0.9, max_tree_depth=6)
    blocks = numpyro.infer.Gibbs([(numpyro.infer.CustomGibbs(gibbs), ["y"]), (nuts, None)])
    settings = {"target_accept": 0.9, "max_tree_depth": 6, "tuning_steps": 10, "thin": 1}
    for kernel, prefix in ((blocks, "block_states.1."), (nuts, "")):
        fields = [prefix + name for name in ("energy", "num_steps", "accept_prob")]
        mcmc = sampled(kernel, extra_fields=fields)
        with Selection().open(mcmc) as posterior:
            attrs, found = posterior.run.draws.attrs, posterior.run.statistics
        assert attrs.items() >= settings.items()
        assert sorted(json.loads(attrs["sampled_variables"])) == ["x", "y"]
        energy, steps, acceptance = map(mcmc.get_extra_fields().get, fields)
        np.testing.assert_array_equal(found.energy.ravel(), energy)
        np.testing.assert_array_equal(found.acceptance.ravel(), acceptance)
        np.testing.assert_array_equal(found.depth.ravel(), np.log2(steps).astype(int) + 1)


@pytest.mark.parametrize("sampler", ["pymc", "numpyro", "nutpie"])
def test_log_density_and_acceptance_from_pymc(sampler):
    pm = pytest.importorskip("pymc")
    pytest.importorskip(sampler)
    settings = {"chains": 1, "random_seed": 1, "progressbar": False}
    with pm.Model():
        pm.Normal("x")
        fit = pm.sample(200, tune=200, nuts_sampler=sampler, **settings)
    with Selection().open(fit) as posterior:
        found = posterior.run.statistics
    expected = -(fit.posterior.x.values**2 + np.log(2 * np.pi)) / 2
    np.testing.assert_allclose(found.log_density[0], expected, rtol=1e-5)
    assert 0.6 < found.acceptance.mean() < 1


def test_numpyro_names_dims_after_plates_and_tells_of_thinning(numpyro):
    import jax

    def model(n):
        with numpyro.plate("school", n):
            numpyro.sample("x", numpyro.distributions.Normal())

    settings = {"num_warmup": 10, "num_samples": 50, "thinning": 2, "progress_bar": False}
    mcmc = numpyro.infer.MCMC(numpyro.infer.NUTS(model), **settings)
    mcmc.run(jax.random.key(0), 3)
    assert mcmcdiag.read(mcmc).posterior.x.sizes == {"chain": 1, "draw": 25, "school": 3}
    note = findings(mcmc)["left_out"]
    assert note.severity == "note"
    assert "thinning by 2" in note.message


def test_blackjax():
    blackjax = pytest.importorskip("blackjax")
    import jax

    nuts = blackjax.nuts(lambda position: -(position["x"] ** 2).sum() / 2, 0.6, np.ones(2))

    def chain(key):
        def step(state, key):
            state, info = nuts.step(key, state)
            return state, (state, info)

        return jax.lax.scan(step, nuts.init({"x": np.zeros(2)}), jax.random.split(key, 1000))[1]

    states, infos = jax.vmap(chain)(jax.random.split(jax.random.key(0), 4))
    for form in (states, (states, infos)):
        assert mcmcdiag.check(form).ok
        with Selection().open(form) as posterior:
            assert list(posterior.variables) == ["position.x"]
            found = posterior.run.statistics
        np.testing.assert_array_equal(found.log_density[0], states.logdensity)
    np.testing.assert_array_equal(found.depth[0], infos.num_trajectory_expansions)
    np.testing.assert_array_equal(found.diverging[0], infos.is_divergent)


def test_nutpies_mclmc_has_no_weights():
    pm, nutpie = pytest.importorskip("pymc"), pytest.importorskip("nutpie")
    with pm.Model() as model:
        pm.Normal("x", shape=5)
    compiled = nutpie.compile_pymc_model(model)
    fit = nutpie.sample(compiled, sampler="mclmc", chains=4, seed=1, progress_bar=False)
    assert fit.sample_stats.log_weight.std() > 0
    assert "weights" not in findings(fit)
    assert mcmcdiag.rhat(fit).x.max() < 1.05
