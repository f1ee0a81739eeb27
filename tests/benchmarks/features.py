"""The verdict, the planning tools and saving: beside a summary, and at ten times the size."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr
from click.testing import CliRunner

import mcmcdiag
from mcmcdiag.cli import main
from tests.benchmarks.in_memory import eight_schools, headline
from tests.benchmarks.processes import write_stan_csv
from tests.benchmarks.timing import duration, race, ratio
from tests.simulate import ar1, labelled, normal

DIMS = "chain", "draw"


def replicates(n_fits, n_cells):
    """One in ten has a divergence."""
    draws = np.moveaxis(ar1(0.5, 4, 1000, n_fits, n_cells), 2, 0).copy()
    dims = ("replicate", "chain", "draw")
    diverging = np.random.default_rng(0).random(draws.shape[:3]) < 1 / 40_000
    statistics = xr.Dataset(
        {"diverging": (dims, diverging), "energy": (dims, normal(*diverging.shape))}
    )
    return xr.DataTree.from_dict(
        {"posterior": xr.Dataset({"x": ((*dims, "k"), draws)}), "sample_stats": statistics}
    )


def funnel():
    scale = np.exp(ar1(0.98, 4, 1000))
    effects = scale[..., None] * normal(4, 1000, 8, seed=1)
    return xr.Dataset({"scale": (DIMS, scale), "effect": ((*DIMS, "group"), effects)})


def verdicts():
    def shown(data):
        return lambda: str(mcmcdiag.check(data))

    large = headline()
    inputs = {
        "the headline input, a pass": lambda: large,
        "128 x 100 x 3,000, a pass": lambda: labelled(x=ar1(0.6, 128, 100, 3000)),
        "one chain shifted in every cell": lambda: large + np.c_[[1, 0, 0, 0]][..., None],
        "ESS 200 in every cell": lambda: labelled(x=ar1(0.9, 4, 1000, 10_000)),
        "burn-in in every cell": lambda: large + 20 * np.exp(-np.arange(1000) / 5)[:, None],
        "a funnel among 10,000 cells": lambda: large.assign(funnel()),
        "eight schools, a fail": eight_schools,
    }
    yield "call", "time", "beside", "time", "ratio"
    for name, make in inputs.items():
        us, them = race(shown(data := make()), data.mcmcdiag.summary, rounds=5)
        yield f"`check`: {name}", duration(us), "`summary`", duration(them), ratio(us / them)
    others = {
        "`draws_needed(ess=)`": partial(large.mcmcdiag.draws_needed, ess=4000),
        "`draws_needed(mcse=)`": partial(large.mcmcdiag.draws_needed, mcse=0.01),
        "`table(rounded=True)`": partial(large.mcmcdiag.table, rounded=True),
        '`table(columns=["mean", "verdict"])`': partial(
            large.mcmcdiag.table, columns=["mean", "verdict"]
        ),
        "`compare`": partial(large.mcmcdiag.compare, large),
        "`check` and its figure": lambda: large.mcmcdiag.check().plot()._repr_png_(),
        "`rstar`": large.mcmcdiag.rstar,
    }
    them, *ours = race(large.mcmcdiag.summary, *others.values())
    for name, us in zip(others, ours, strict=True):
        yield name, duration(us), "`summary`", duration(them), ratio(us / them)
    fits = replicates(1000, 10).mcmcdiag
    us, them = race(partial(fits.check_many, by="replicate"), fits.check)
    name = "`check_many`: 1,000 fits of 10 cells"
    yield name, duration(us), "one `check`", duration(them), ratio(us / them)


def scalars(count):
    return labelled(**{f"x{index}": normal(4, 1000, seed=index) for index in range(count)})


def tenfold():
    with tempfile.TemporaryDirectory() as folder:

        def stan_files(count):
            paths = write_stan_csv(tempfile.mkdtemp(dir=folder), count)
            return partial(mcmcdiag.summary, paths)

        def command(count):
            scalars(10).to_netcdf(path := Path(folder, "fit.nc"))
            return partial(
                CliRunner().invoke, main, ["check", "--format", "csv", *[str(path)] * count]
            )

        def frame(count):
            data = labelled(x=normal(4, 1000, count)).x.to_series().unstack("cell")
            return partial(mcmcdiag.summary, data.add_prefix("x[").add_suffix("]"))

        def table_file(count):
            path = Path(folder, f"{count}.csv")
            labelled(x=normal(4, 1000, count)).x.to_series().unstack("cell").to_csv(path)
            return partial(mcmcdiag.check, path)

        def beside_funnel(count):
            return labelled(x=normal(4, 1000, count)).assign(funnel()).mcmcdiag.check

        def comparison(count):
            data = labelled(x=normal(4, 1000, count))
            return partial(mcmcdiag.compare, data, data)

        cases = {
            "`check`, a funnel among 5,000 cells": (beside_funnel, 5000),
            "`check`, a CSV table of 300 columns": (table_file, 300),
            "`compare`, 1,000 cells": (comparison, 1000),
            "`check`, 1,000 cells": (lambda n: labelled(x=normal(4, 1000, n)).mcmcdiag.check, 1000),
            "`check`, 250 variables": (lambda n: scalars(n).mcmcdiag.check, 250),
            "`check`, 400 chains": (lambda n: labelled(x=normal(n, 100, 50)).mcmcdiag.check, 400),
            "`check`, 10,000 draws": (
                lambda n: labelled(x=normal(4, n, 50)).mcmcdiag.check,
                10_000,
            ),
            "`summary`, a DataFrame of 300 columns": (frame, 300),
            "`summary`, Stan's files of 300 cells": (stan_files, 300),
            "`mcmcdiag check`, 10 files": (command, 10),
        }
        yield "from", "time", "at ten times that", "ratio"
        for name, (make, size) in cases.items():
            one, ten = race(make(size), make(10 * size))
            yield name, duration(one), duration(ten), ratio(ten / one)


def saving():
    yield "vectors, each with its own dim", "`save` and `load`", "netcdf4 writes and reads", "ratio"
    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = Path(folder, "ours.nc"), Path(folder, "theirs.nc")

        def with_xarray(groups):
            groups.to_netcdf(theirs, engine="netcdf4")
            with xr.open_datatree(theirs, engine="netcdf4") as tree:
                tree.load()

        for count in (3, 25, 250):
            draws = normal(count, 4, 500, 5)
            data = xr.Dataset(
                {f"x{i}": (("chain", "draw", f"k{i}"), draws[i]) for i in range(count)}
            )
            data = data.assign_coords({f"k{i}": np.arange(5) for i in range(count)})

            def round_trip(data=data):
                return mcmcdiag.load(mcmcdiag.save(data, ours))

            us, them = race(round_trip, partial(with_xarray, round_trip()))
            yield f"{count:,}", duration(us), duration(them), ratio(us / them)
