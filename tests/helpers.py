"""What several test files share."""

import subprocess
import sys
import warnings
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from hypothesis import strategies as st

import mcmcdiag
from tests.simulate import ar1, labelled

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "example_netcdf"

RHAT_METHODS = ("rank", "split", "z_scale", "folded", "identity")
ESS_METHODS = ("bulk", "tail", "median", "mean", "sd", "mad", "folded", "z_scale", "identity")
METHODS = [
    *(("rhat", method, None) for method in RHAT_METHODS),
    *(("ess", method, None) for method in ESS_METHODS),
    *(("ess", "quantile", 0.07), ("ess", "tail", (0.1, 0.8))),
    *(("ess", "local", (0.2, 0.7)), ("ess", "local", (0, 0.4))),
    *(("mcse", method, None) for method in ("mean", "sd", "median")),
    ("mcse", "quantile", 0.9),
]
"""Function, method and prob."""


def nested_in_pairs(data, **keywords):
    return mcmcdiag.rhat_nested(data, superchain_ids=[0, 1, 1, 0], **keywords)


DIAGNOSTICS = {
    **{
        name: getattr(mcmcdiag, name)
        for name in ("rhat", "ess", "mcse", "summary", "pareto_k", "autocorrelation")
    },
    "rank_normalize": mcmcdiag.rank_normalize,
    "quantile_interval": partial(mcmcdiag.quantile_interval, prob=[0.3, 0.6]),
    "rhat_nested": nested_in_pairs,
}
every_diagnostic = pytest.mark.parametrize("diagnostic", DIAGNOSTICS.values(), ids=DIAGNOSTICS)


@contextmanager
def quietly():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", mcmcdiag.NotEstimableWarning)
        yield


def outcome(function, draws, method=None, prob=None, **keywords):
    """One cell's value, and the name of its reason."""
    keywords |= {k: v for k, v in {"method": method, "prob": prob}.items() if v is not None}
    call = partial(getattr(mcmcdiag, function), labelled(x=np.asarray(draws)), **keywords)
    with quietly():
        return float(call().x), mcmcdiag.Reason(int(call(output="reasons").x)).name


def value(*args, **keywords):
    return outcome(*args, **keywords)[0]


@st.composite
def cells(draw, chains=(2, 5), max_draws=300):
    """Tiny or long, odd or even, slow or alternating, with or without ties and an odd chain."""
    shape = draw(st.integers(*chains)), draw(st.integers(4, 12) | st.integers(13, max_draws))
    phi = draw(st.sampled_from([0, 0.5, 0.9, 0.995, -0.7]))
    draws = ar1(phi, *shape, seed=draw(st.integers(0, 10_000)))
    draws[0] += draw(st.sampled_from([0, 0, 0.5, 6]))
    shapings = [np.positive, np.positive, np.exp, np.round, lambda x: np.round(4 * x), np.signbit]
    return draw(st.sampled_from(shapings))(draws).astype(np.float64)


def tree(**groups):
    return xr.DataTree.from_dict(groups)


def python(code, *arguments, **keywords):
    """Run code in a fresh process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=300, **keywords)
