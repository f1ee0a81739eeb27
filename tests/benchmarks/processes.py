"""Benchmarks that need fresh processes: start-up, and the memory that large files take."""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import xarray as xr

import mcmcdiag
from tests.benchmarks.timing import duration, race, ratio
from tests.simulate import ar1, labelled

EXAMPLE = str(Path(__file__).parents[2] / "example_netcdf" / "eight_schools_centered.nc")
HEALTHY = EXAMPLE.replace("_centered", "_noncentered")
ARVIZ = "import arviz as az, sys; print(az.summary(az.from_netcdf(sys.argv[1])).to_string())"

STAN_COLUMNS = [
    f"{name}__"
    for name in ("lp", "accept_stat", "stepsize", "treedepth", "n_leapfrog", "divergent", "energy")
]
HEADER = """\
# stan_version_major = 2
# stan_version_minor = 39
# model = benchmark_model
# method = sample (Default)
#     num_samples = 1000 (Default)
#     num_warmup = 1000 (Default)
#     save_warmup = false (Default)
#     thin = 1 (Default)
#     algorithm = hmc (Default)
#         engine = nuts (Default)
#             max_depth = 10 (Default)
# id = {chain}
"""
FOOTER = """\
#
#  Elapsed Time: 1 seconds (Warm-up)
#                1 seconds (Sampling)
#                2 seconds (Total)
"""

# VmHWM, unlike getrusage, does not start from the parent's peak. It needs Linux.
MEASURE = """
import re, sys, time, numpy, xarray, mcmcdiag
def megabytes(field):
    return int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
mcmcdiag.summary(numpy.random.default_rng(0).random((4, 100)))
data = sys.argv[1]
if sys.argv[2:]:
    data = xarray.load_dataset(data, group="posterior")
open("/proc/self/clear_refs", "w").write("5")
before, start = megabytes("VmRSS"), time.perf_counter()
mcmcdiag.summary(data)
print(time.perf_counter() - start, megabytes("VmHWM"), before)
"""


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    finished = subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True, text=True
    )
    return finished.stdout


def first_ever():
    with tempfile.TemporaryDirectory() as empty:
        python("-m", "mcmcdiag", "summary", EXAMPLE, NUMBA_CACHE_DIR=empty)


def startup():
    arviz = "ArviZ's summary", partial(python, "-c", ARVIZ, EXAMPLE)
    xarray = "`import xarray`", partial(python, "-c", "import xarray")
    command = partial(python, "-m", "mcmcdiag")
    yield "fresh process", "time", "beside", "time", "ratio"
    with tempfile.TemporaryDirectory() as folder:
        large = Path(folder, "large.nc")
        labelled(x=ar1(0.5, 4, 1000, 10_000)).to_netcdf(large, group="posterior")
        on_large = "ArviZ's summary", partial(python, "-c", ARVIZ, large)
        cases = {
            "`mcmcdiag summary`, eight schools": (partial(command, "summary", EXAMPLE), arviz),
            "the same, compiling": (first_ever, arviz),
            "`mcmcdiag check`, eight schools": (partial(command, "check", HEALTHY), arviz),
            "`mcmcdiag summary`, 10,000 cells": (partial(command, "summary", large), on_large),
            "`import mcmcdiag`": (partial(python, "-c", "import mcmcdiag"), xarray),
        }
        for name, (ours, (peer, theirs)) in cases.items():
            us, them = race(ours, theirs, rounds=3 if peer is on_large[0] else 5, turn=2)
            yield name, duration(us), peer, duration(them), ratio(us / them)


def measured(path, *in_memory):
    runs = [tuple(map(float, python("-c", MEASURE, path, *in_memory).split())) for _ in range(3)]
    return sorted(runs)[1][0], max(run[1] for run in runs), runs[0][2]


def files():
    layouts = {
        "contiguous netCDF": ("plain.nc", {}),
        "compressed netCDF": ("zlib.nc", {"zlib": True, "complevel": 1}),
        "Zarr in chunks of 16 draws": ("streamed.zarr", {"chunks": (1, 16, -1)}),
    }
    yield "`summary` of", "size", "time", "over in memory", "peak memory"
    for n_cells in (10_000, 100_000):
        tree = xr.DataTree.from_dict({"posterior": labelled(x=ar1(0.5, 4, 1000, n_cells))})
        size = f"{tree.nbytes / 1e9:.2g} GB"
        for name, (file, encoding) in layouts.items():
            with tempfile.TemporaryDirectory() as folder:
                path = Path(folder, file)
                if "chunks" in encoding:
                    tree.to_zarr(path, encoding={"/posterior": {"x": {"chunks": (1, 16, n_cells)}}})
                else:
                    tree.to_netcdf(path, encoding={"/posterior": {"x": encoding}})
                if not encoding:
                    in_memory, peak, before = measured(path, "load")
                    extra = f"{peak - before:.0f} MB beyond the input"
                    yield "in memory", size, duration(in_memory), "", extra
                seconds, peak, _ = measured(path)
                yield name, size, duration(seconds), ratio(seconds / in_memory), f"{peak:.0f} MB"


def checks():
    """In one process, so that imports are left out."""
    data = labelled(x=ar1(0.5, 4, 1000, 10_000))
    yield "0.32 GB", "time", "beside", "time", "ratio"
    with tempfile.TemporaryDirectory() as folder:
        plain, packed, large = (Path(folder, f"{name}.nc") for name in ("plain", "packed", "large"))
        data.to_netcdf(plain, group="posterior")
        data.to_netcdf(packed, group="posterior", engine="h5netcdf", encoding={"x": {"zlib": True}})
        loading = partial(xr.load_dataset, packed, group="posterior", engine="h5netcdf")
        for name, path, peer, call in (
            ("`check` of a contiguous file", plain, "in memory", data.mcmcdiag.check),
            ("`check` of a zlib file", packed, "xarray loading it", loading),
        ):
            us, them = race(partial(mcmcdiag.check, path), call, rounds=5)
            yield name, duration(us), peer, duration(them), ratio(us / them)
        xr.concat([data] * 10, "cell").to_netcdf(large, group="posterior")
        mcmcdiag.save(large)
        us, them = race(partial(mcmcdiag.load, large), partial(mcmcdiag.summary, large))
        yield "`load` for 3.2 GB", duration(us), "its `summary`", duration(them), ratio(us / them)


def write_stan_csv(folder, n_cells):
    """Simulated rows of eight digits, laid out as CmdStan does."""
    paths = [Path(folder, f"output_{chain}.csv") for chain in range(1, 5)]
    for chain, path in enumerate(paths, start=1):
        with path.open("w") as file:
            file.write(HEADER.format(chain=chain))
            file.write(",".join([*STAN_COLUMNS, *(f"x.{i + 1}" for i in range(n_cells))]))
            file.write("\n# Adaptation terminated\n# Step size = 0.5\n")
            file.write("# Diagonal elements of inverse mass matrix:\n# 1\n")
            draws = ar1(0.5, 1, 1000, 7 + n_cells, seed=chain)[0]
            draws[:, 1:6] = 0.9, 0.5, 3, 7, 0
            np.savetxt(file, draws, "%.8g", ",")
            file.write(FOOTER)
    return paths


def stan():
    """Needs CMDSTAN to name the folder of a built CmdStan."""
    stansummary = Path(os.environ["CMDSTAN"], "bin", "stansummary")
    yield (
        "4 x 1000 draws of",
        "size",
        "`mcmcdiag summary`",
        "`stansummary`",
        "faster",
        "peak memory",
    )
    for n_cells in (3000, 20_000):
        with tempfile.TemporaryDirectory() as folder:
            paths = write_stan_csv(folder, n_cells)
            size = f"{sum(path.stat().st_size for path in paths) / 1e9:.2g} GB"
            ours = partial(python, "-m", "mcmcdiag", "summary", *paths)
            theirs = partial(subprocess.run, [stansummary, *paths], check=True, capture_output=True)
            us, *them = race(
                ours, *[theirs] * (n_cells <= 10_000), rounds=3 if n_cells < 10_000 else 1, turn=5
            )
            peak = float(python("-c", MEASURE, folder).split()[1])
            compared = (duration(them[0]), ratio(them[0] / us)) if them else ("", "")
            yield f"{n_cells:,} cells", size, duration(us), *compared, f"{peak:.0f} MB"
