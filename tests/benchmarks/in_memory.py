"""Benchmarks within one process. Each yields a header and then its rows."""

from functools import partial
from importlib.util import find_spec

import arviz as az
import numpy as np
import xarray as xr

import mcmcdiag
from tests.benchmarks.timing import duration, race, ratio
from tests.simulate import ar1, labelled, normal

TAILS = (0.05, 0.95)
SUPERCHAINS = [0, 0, 1, 1]


def headline():
    return labelled(x=ar1(0.5, 4, 1000, 10_000))


def eight_schools():
    return az.load_arviz_data("centered_eight").posterior.to_dataset().load()


def both(name, **keywords):
    return partial(getattr(mcmcdiag, name), **keywords), partial(getattr(az, name), **keywords)


SUMMARIES = {
    "`summary`": mcmcdiag.summary,
    '`summary`, `convention="arviz"`': partial(mcmcdiag.summary, convention="arviz"),
    "`table`": mcmcdiag.table,
}
PEERS = {
    "`check`": (mcmcdiag.check, lambda ds: (az.rhat(ds), az.ess(ds), az.ess(ds, method="tail"))),
    "`rhat`": both("rhat"),
    "`rhat` identity": both("rhat", method="identity"),
    "`rhat_nested`": both("rhat_nested", superchain_ids=SUPERCHAINS),
    "`ess` bulk": both("ess"),
    "`ess` tail": both("ess", method="tail", prob=TAILS),
    "`ess` local": both("ess", method="local", prob=(0.2, 0.3)),
    **{f"`ess` {m}": both("ess", method=m) for m in ("mad", "folded", "z_scale", "identity")},
    **{f"`mcse` {m}": both("mcse", method=m) for m in ("mean", "sd")},
    "`mcse` quantile": both("mcse", method="quantile", prob=0.05),
    "`quantile_interval`": (
        partial(mcmcdiag.quantile_interval, prob=0.05),
        partial(az.mcse, method="quantile", prob=0.05),
    ),
    "`pareto_k`": (mcmcdiag.pareto_k, lambda ds: ds.azstats.pareto_khat()),
    "`autocorrelation`": (mcmcdiag.autocorrelation, lambda ds: ds.azstats.autocorr(dim="draw")),
    "`autocorrelation`, `max_lag=50`": (
        partial(mcmcdiag.autocorrelation, max_lag=50),
        lambda ds: ds.azstats.autocorr(dim="draw"),
    ),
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


def read_and_sort(draws):
    """The least that NumPy needs for ranks, on one thread, in blocks that stay in cache."""
    for start in range(0, draws.shape[-1], 64):
        np.ascontiguousarray(draws[..., start : start + 64].reshape(4000, -1).T).sort()


def functions():
    large, small = headline(), eight_schools()
    blackjax = blackjax_peers(large.x.values)
    floor = partial(read_and_sort, large.x.values)
    yield "call", "time", "ArviZ", "faster", "than BlackJAX", "over read and sort", "eight schools"
    races = [(SUMMARIES, az.summary), *(({n: ours}, peer) for n, (ours, peer) in PEERS.items())]
    for ours, theirs in races:
        calls = [theirs, *ours.values()]
        on_small = race(*(partial(call, small) for call in calls), turn=0.1)
        others = [floor, *(blackjax[name] for name in ours if name in blackjax)]
        on_large = race(*(partial(call, large) for call in calls), *others)
        least, *jax = on_large[len(calls) :]
        for place, name in enumerate(ours, start=1):
            us, arviz = on_large[place], on_large[0]
            yield (
                *(name, duration(us), duration(arviz), ratio(arviz / us)),
                *(ratio(jax[0] / us) if jax else "", ratio(us / least)),
                ratio(on_small[0] / on_small[place]),
            )
    yield "NumPy's read and sort, one thread", duration(least), *[""] * 5


def nearest_peer():
    """NumPyro has no rank diagnostics, but its plain ones are far quicker than ArviZ's."""
    from numpyro import diagnostics

    data = headline()
    pairs = {
        "`gelman_rubin`": (partial(mcmcdiag.rhat, method="identity"), diagnostics.gelman_rubin),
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
        "odd length, 4 x 1001": lambda: labelled(x=ar1(0.5, 4, 1001, 1000)),
        "slow mixing, AR(0.98)": lambda: labelled(x=ar1(0.98, *draws.shape)),
        "separate modes": lambda: labelled(x=draws + 10 * np.arange(4)[:, None, None]),
        "modes 10,000 sd apart": lambda: labelled(x=draws + 1e4 * np.arange(4)[:, None, None]),
        "offset of 1e9": lambda: labelled(x=draws + 1e9),
        "Cauchy": lambda: labelled(x=rng.standard_cauchy(draws.shape)),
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
        "function": lambda ds: partial(mcmcdiag.summary, ds),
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


def on_threads(workers, data):
    with mcmcdiag.set_options(workers=workers):
        mcmcdiag.summary(data)


def growth():
    def summary_of(draws):
        return labelled(x=draws).mcmcdiag.summary

    def walk(n_draws):
        return summary_of(normal(4, n_draws, 200).cumsum(1))

    def compared(name, first, second):
        one, other = race(first, second, rounds=5)
        return name, duration(one), duration(other), ratio(other / one)

    yield "from, to", "from", "to", "ratio"
    large = headline()
    tenth = summary_of(large.x.values[..., :1000].copy())
    yield compared("1,000 cells, 10,000", tenth, large.mcmcdiag.summary)
    for n in (1000, 10_000):
        chains = (summary_of(ar1(0.5, 4, n_draws, 200)) for n_draws in (n, 10 * n))
        yield compared(f"{n:,} draws, {10 * n:,}", *chains)
        yield compared("the same on a random walk", walk(n), walk(10 * n))
    yield compared("two threads, one", partial(on_threads, 2, large), partial(on_threads, 1, large))
    yield compared("`summary`, `check`", large.mcmcdiag.summary, large.mcmcdiag.check)
    million = labelled(x=normal(4, 100, 1_000_000)).mcmcdiag
    yield compared("`summary`, `table`: a million cells of 4 x 100", million.summary, million.table)
    yield compared("`summary`, `check`: the same", million.summary, million.check)
