"""Benchmarks within one process. Each yields a header and then its rows."""

from functools import partial
from importlib.util import find_spec

import arviz as az
import numpy as np
import xarray as xr

import mcmcdiag
from tests.benchmarks.timing import duration, race, ratio
from tests.simulate import ar1, labelled

TAILS = (0.05, 0.95)


def headline():
    return labelled(x=ar1(0.5, 4, 1000, 10_000))


def eight_schools():
    return az.load_arviz_data("centered_eight").posterior.to_dataset().load()


def both(name, **keywords):
    return partial(getattr(mcmcdiag, name), **keywords), partial(getattr(az, name), **keywords)


PEERS = {
    "`summary`": both("summary"),
    "`check`": (mcmcdiag.check, lambda ds: (az.rhat(ds), az.ess(ds), az.ess(ds, method="tail"))),
    "`rhat`": both("rhat"),
    "`ess` bulk": both("ess"),
    "`ess` tail": both("ess", method="tail", prob=TAILS),
    "`mcse`": both("mcse"),
    "`pareto_k`": (mcmcdiag.pareto_k, lambda ds: ds.azstats.pareto_khat()),
    "`autocorrelation`": (mcmcdiag.autocorrelation, lambda ds: ds.azstats.autocorr(dim="draw")),
    "`rank_normalize`": (mcmcdiag.rank_normalize, lambda ds: ds.azstats.compute_ranks()),
}
"""Each of our calls, and ArviZ's nearest."""


def blackjax_peers(draws):
    if find_spec("blackjax") is None:
        return {}
    import jax
    from blackjax import diagnostics

    jax.config.update("jax_enable_x64", True)
    names = {"`rhat`": "rhat", "`ess` bulk": "ess_bulk", "`ess` tail": "ess_tail"}
    calls = {}
    for row, name in names.items():
        jitted = jax.jit(getattr(diagnostics, name))
        calls[row] = lambda jitted=jitted: jitted(draws).block_until_ready()
        calls[row]()  # compiles
    return calls


def functions():
    large, small = headline(), eight_schools()
    blackjax = blackjax_peers(large.x.values)
    yield "call", "time", "ArviZ", "faster", "than BlackJAX", "on the eight schools"
    for name, calls in PEERS.items():
        small_us, small_arviz = race(*(partial(call, small) for call in calls), turn=0.1)
        others = [blackjax[name]] if name in blackjax else []
        us, arviz, *jax = race(*(partial(call, large) for call in calls), *others)
        over_jax, on_small = ratio(jax[0] / us) if jax else "", ratio(small_arviz / small_us)
        yield name, duration(us), duration(arviz), ratio(arviz / us), over_jax, on_small


def nearest_peer():
    """NumPyro has no rank diagnostics, but its plain ones are far quicker than ArviZ's."""
    from numpyro import diagnostics

    data = headline()
    pairs = {
        "`split_gelman_rubin`": (
            partial(mcmcdiag.rhat, method="split"),
            diagnostics.split_gelman_rubin,
        ),
        "`effective_sample_size`": (
            partial(mcmcdiag.ess, method="identity"),
            diagnostics.effective_sample_size,
        ),
    }
    yield "NumPyro's", "time", "ours", "faster"
    for name, (ours, theirs) in pairs.items():
        them, us = race(partial(theirs, data.x.values), partial(ours, data), rounds=5)
        yield name, duration(them), duration(us), ratio(them / us)


def inputs():
    rng = np.random.default_rng(1)
    draws = ar1(0.5, 4, 1000, 1000, seed=1)
    cases = {
        "counts, Poisson(3)": lambda: labelled(x=rng.poisson(3, draws.shape)),
        "float32": lambda: labelled(x=draws.astype(np.float32)),
        "slow mixing, AR(0.98)": lambda: labelled(x=ar1(0.98, *draws.shape)),
        "separate modes": lambda: labelled(x=draws + 10 * np.arange(4)[:, None, None]),
        "every draw repeated": lambda: labelled(x=draws[:, np.sort(rng.integers(0, 400, 1000))]),
        "long, 4 x 100,000": lambda: labelled(x=ar1(0.5, 4, 100_000, 10)),
        "short, 512 x 40": lambda: labelled(x=ar1(0.5, 512, 40, 200)),
        "500 scalar variables": lambda: labelled(
            **{f"x{i}": draws[..., i].copy() for i in range(500)}
        ),
        "eight schools": eight_schools,
    }
    yield "`summary` of", "time", "ArviZ", "faster"
    for name, make in cases.items():
        data = make()
        us, arviz = race(data.mcmcdiag.summary, partial(az.summary, data))
        yield name, duration(us), duration(arviz), ratio(arviz / us)


def with_backend(call, *args, **keywords):
    with mcmcdiag.arviz_backend():
        return call(*args, **keywords)


def interfaces():
    ways = {
        "accessor": lambda ds: ds.mcmcdiag.summary,
        "DataTree": lambda ds: xr.DataTree.from_dict({"posterior": ds}).mcmcdiag.summary,
        "Dask": lambda ds: ds.chunk({"cell": 1000} if "cell" in ds.dims else {}).mcmcdiag.summary,
        "`az.summary`, backend on": lambda ds: partial(with_backend, az.summary, ds),
    }
    unrounded = partial(az.summary, round_to="none")
    yield "`summary` through", "time", "faster", "eight schools", "faster"
    columns = []
    for data in (headline(), eight_schools()):
        arviz, *ours = race(partial(az.summary, data), *(way(data) for way in ways.values()))
        pairs = [(arviz, us) for us in ours]
        pairs.append(race(partial(unrounded, data), partial(with_backend, unrounded, data)))
        columns.append([(duration(us), ratio(arviz / us)) for arviz, us in pairs])
    for name, large, small in zip([*ways, 'the same, `round_to="none"`'], *columns, strict=True):
        yield name, *large, *small
