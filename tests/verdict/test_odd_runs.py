"""Whatever the draws hold, every view of the report works."""

import json

import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from tests import kinds
from tests.simulate import labelled

DISTORTIONS = [
    lambda x: x,
    np.exp,
    lambda x: x * 1e300,
    lambda x: np.exp(x) * 1e300,
    lambda x: x * 1e-300,
    lambda x: x > 1,
    lambda x: np.round(np.exp(x)).astype(int),
    lambda x: (x > 1.5) * x,
    lambda x: np.where(x > 2, np.nan, x),
    lambda x: np.where(x > 1, -np.inf, x),
    lambda x: 0 * x,
    lambda x: x.astype(np.float32) + 1e6,
    lambda x: 0 * x + x[:, :1],
    lambda x: x + 30.0 * (np.indices(x.shape)[0] == 0),
    lambda x: x + 30.0 * (np.indices(x.shape)[1] < 5),
    lambda x: np.cumsum(x, axis=1),
]


def odd_run(seed):
    rng = np.random.default_rng(seed)
    shape = rng.choice([1, 2, 4, 4, 4, 20]), rng.choice([1, 5, 30, 200, 200, 400])
    slow, variables = kinds.walk(rng, 0.97, *shape), {}
    for name in "abcde"[: rng.integers(1, 6)]:
        dims = [(), (), (1,), (3,), (12,), (12,), (4, 3), (0,)][rng.integers(7 + (name != "a"))]
        own = kinds.walk(rng, rng.choice([0, 0.95]), *shape, *dims)
        shared = slow.reshape(*shape, *[1] * len(dims))
        tied = [own, own * np.exp(shared), shared + 0.01 * own][rng.integers(3)]
        distort = DISTORTIONS[rng.integers(len(DISTORTIONS)) if rng.random() < 0.7 else 0]
        with np.errstate(all="ignore"):
            variables[name] = ("chain", "draw", *(f"n{n}" for n in dims)), distort(tied)
    statistics = {
        "diverging": rng.random(shape) < rng.choice([0, 0.01, 0.5, 1]),
        "lp": DISTORTIONS[rng.choice([0, 0, 8, 10])](slow),
        "energy": rng.chisquare(5, shape) - slow,
        "tree_depth": rng.choice([3, 10, np.inf], shape),
    }
    kept = {name: values for name, values in statistics.items() if rng.random() < 0.6}
    posterior = xr.Dataset(variables).assign_attrs(
        inference_library=rng.choice(["pymc", "numpyro", "cmdstanpy", "other"]).item()
    )
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": labelled(**kept)})


@pytest.mark.parametrize("seed", range(150))
def test_every_view_works(seed):
    report = mcmcdiag.check(odd_run(seed))
    saved = json.loads(json.dumps(report.to_saved(), allow_nan=False))
    assert str(mcmcdiag.Report.from_saved(saved)) == str(report)
    assert report.verdict.upper() in report._repr_html_()
    assert all(finding.message for finding in report.findings)
    assert "mcmcdiag" in report.methods()
    if seed % 15 == 0:
        assert report.plot()._repr_png_()
