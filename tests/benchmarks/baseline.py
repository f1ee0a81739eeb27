"""This tree against an earlier release, whose interpreter MCMCDIAG_BASELINE names."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import xarray as xr

import mcmcdiag
from tests.benchmarks.timing import duration, race, ratio
from tests.simulate import ar1, labelled

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "example_netcdf" / "eight_schools_centered.nc"
ROUNDS = 3


def chains(phi, *shape):
    return lambda: labelled(x=ar1(phi, *shape))


def eight_schools():
    return xr.load_dataset(EXAMPLE, group="posterior")


CALLS = {
    "`summary`, 4 x 1000 x 10,000": (mcmcdiag.summary, chains(0.5, 4, 1000, 10_000)),
    "`check`, the same": (mcmcdiag.check, chains(0.5, 4, 1000, 10_000)),
    "`summary`, 4 x 100,000 x 10": (mcmcdiag.summary, chains(0.5, 4, 100_000, 10)),
    "`summary`, 512 x 40 x 200": (mcmcdiag.summary, chains(0.5, 512, 40, 200)),
    "`summary`, AR(0.98), 4 x 1000 x 1000": (mcmcdiag.summary, chains(0.98, 4, 1000, 1000)),
    "`rhat`, eight schools": (mcmcdiag.rhat, eight_schools),
    "`ess`, the same": (mcmcdiag.ess, eight_schools),
    "`check`, the same failing fit": (
        lambda tree: str(mcmcdiag.check(tree)),
        partial(xr.load_datatree, EXAMPLE),
    ),
}


def measure(name):
    """Print a call's seconds and its process's peak megabytes. The second needs Linux."""
    warnings.simplefilter("ignore")
    function, make = CALLS[name]
    call = partial(function, make())
    call()
    Path("/proc/self/clear_refs").write_text("5")
    (seconds,) = race(call, rounds=1, turn=1)
    peak = re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    print(seconds, int(peak[1]) / 1000)


def run(interpreter, *arguments, **environment):
    # Either interpreter would otherwise import the tree that this process's path names.
    environment["PYTHONPATH"] = str(ROOT / "src") if interpreter is sys.executable else ""
    command = [interpreter, "-m", *arguments]
    options = {"cwd": ROOT, "env": os.environ | environment, "capture_output": True, "text": True}
    return subprocess.run(command, check=True, **options).stdout


def fresh(interpreter, **environment):
    run(interpreter, "mcmcdiag", "summary", EXAMPLE, **environment)


def first_ever(interpreter):
    with tempfile.TemporaryDirectory() as empty:
        fresh(interpreter, NUMBA_CACHE_DIR=empty)


def against_release():
    if not (baseline := os.environ.get("MCMCDIAG_BASELINE")):
        yield ("Set MCMCDIAG_BASELINE to the Python of an earlier release.",)
        return
    both = baseline, sys.executable
    yield "call", "before", "now", "faster", "peak memory before", "now"
    for name in CALLS:
        turns = [run(python, __name__, name).split() for _ in range(ROUNDS) for python in both]
        (before, peak_before), (now, peak) = (
            [statistics.median(map(float, column)) for column in zip(*turns[side::2], strict=True)]
            for side in range(2)
        )
        memory = f"{peak_before:.0f} MB", f"{peak:.0f} MB"
        yield name, duration(before), duration(now), ratio(before / now), *memory
    for name, start in {"a fresh process": fresh, "the first process ever": first_ever}.items():
        before, now = race(*(partial(start, python) for python in both), rounds=5)
        yield name, duration(before), duration(now), ratio(before / now), "", ""


if __name__ == "__main__":
    measure(sys.argv[1])
