"""What passes, what fails, and what the findings say."""

import re

import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import EXAMPLES, tree
from tests.simulate import ar1, labelled, normal


def findings(data, **keywords):
    return {item.topic: item.message for item in mcmcdiag.check(data, **keywords).findings}


def rng(seed=0):
    return np.random.default_rng(seed)


def stuck_at(draws, chain, value, start=0):
    draws[chain, start:] = value
    return labelled(x=draws)


HEALTHY = {
    "rare Bernoulli": lambda seed: rng(seed).random((4, 2000)) < 0.002,
    "Poisson": lambda seed: rng(seed).poisson(1, (4, 1000)),
    "many chains": lambda seed: normal(64, 300, seed=seed),
    "antithetic": lambda seed: ar1(-0.9, 4, 4000, seed=seed),
    "one event": lambda seed: np.eye(1, 4004, 100 * seed + 100).reshape(4, 1001),
    "rare Bernoulli, many chains": lambda seed: rng(seed).random((256, 200)) < 0.01,
    "rare category": lambda seed: rng(seed).choice(3, (4, 1000), p=[0.001, 0.998, 0.001]),
}


@pytest.mark.parametrize("name", HEALTHY)
def test_no_false_alarm(name):
    for seed in range(20):
        report = mcmcdiag.check(labelled(x=HEALTHY[name](seed)))
        assert (report.verdict, report.ok, bool(report), len(report.cells)) == (
            "pass",
            True,
            True,
            0,
        )


def test_says_when_it_judged_by_the_arviz_convention():
    assert "1 cell (x)" in findings(normal(4, 1000) > 1)["arviz_convention"]


def test_figure_2_of_the_paper():
    def n_flagged(draws):
        return sum(not mcmcdiag.check(draws[..., run]).ok for run in range(200))

    gaussian = ar1(0.3, 4, 1000, 200, seed=1)
    cauchy = ar1(0.3, 4, 1000, 200, seed=2) / ar1(0.3, 4, 1000, 200, seed=3)
    first = np.eye(4, 1)[..., None]
    assert n_flagged(gaussian * (1 - 2 / 3 * first)) == 200
    assert n_flagged(cauchy + 2 * first) == 200
    assert n_flagged(gaussian) <= 2
    assert n_flagged(cauchy) <= 2


def test_the_funnel_fails_with_a_number():
    report = mcmcdiag.check(EXAMPLES / "eight_schools_centered.nc")
    tau = report.cells.iloc[0]
    assert (report.verdict, tau.name, tau.convention) == ("fail", "tau", "arviz")
    assert tau.r_hat > 1.01
    assert tau.ess_tail < 400


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_constants_are_listed_and_not_judged(posterior, dtype):
    unit = (1 + np.finfo(dtype).eps * (posterior.chain + 0 * posterior.mu)).astype(dtype)
    report = mcmcdiag.check(posterior.assign(zero=0 * posterior.mu, unit=unit))
    assert report.ok
    assert "2 cells (zero, unit)" in report.findings[0].message
    assert "zero" not in str(report)


@pytest.mark.parametrize(
    ("data", "chain"),
    [
        (stuck_at(normal(4, 1000), 2, 0.3), 2),
        (stuck_at(normal(4, 1000), 1, 0.0, start=450), 1),
        (stuck_at(normal(512, 400), 77, 0.0), 77),
        (stuck_at(rng().poisson(3, (300, 400)), 5, 3), 5),
        (stuck_at(rng().random((4, 1000)) < 0.05, 3, False), 3),
    ],
)
def test_a_stuck_chain_fails(data, chain):
    assert f"1 chain (chain {chain})" in findings(data)["stuck_chain"]
    assert mcmcdiag.check(data).verdict == "fail"


@pytest.mark.parametrize("n_draws", [400, 1000])
@pytest.mark.parametrize("kind", ["moves twice", "three values", "trembles"])
def test_a_nearly_stuck_chain_among_hundreds_fails(kind, n_draws):
    draws = normal(256, n_draws)
    if kind == "moves twice":
        draws[3, 1:-1] = 0.6
    else:
        steps = np.arange(n_draws) * 3 // n_draws - 1
        draws[3] = steps if kind == "three values" else 0.6 + 1e-9 * draws[3]
    assert "1 chain (chain 3)" in findings(labelled(x=draws))["stuck_chain"]


@pytest.mark.parametrize(("dtype", "offset", "sd"), [("f4", 2_459_000, 0.25), ("f2", 100, 0.1)])
def test_narrow_chains_that_disagree_are_not_taken_for_rounding(dtype, offset, sd, posterior):
    posterior["date"] = (offset + sd * (posterior.mu + 2 * posterior.chain)).astype(dtype)
    assert list(mcmcdiag.check(posterior).cells.index) == ["date"]


def test_skipped_variables_are_named(posterior):
    assert "wave" in findings(posterior.assign(wave=posterior.mu * 1j))["skipped_variables"]


def test_frozen_chains_fail():
    assert "frozen_chains" in findings(np.arange(4)[:, None] * np.ones(500))


@pytest.mark.parametrize(
    ("change", "topic", "odd"),
    [
        (lambda x: x + np.c_[[0, 0, 1, 0]], "rhat_location", "c"),
        (lambda x: x + np.c_[[0, 30, 0, 0]], "rhat_location", "b"),
        (lambda x: x + np.c_[[0, 0, 3, 3]], "rhat_location", None),
        (lambda x: x * np.c_[[1, 1, 1, 0.3]], "rhat_scale", "d"),
        (lambda x: x + np.linspace(0, 2, 1000), "rhat_drift", None),
        (lambda x: x + np.c_[[1, 0, 0, 0]] * np.linspace(-2, 2, 1000), "rhat_drift", "a"),
    ],
)
def test_how_chains_disagree_and_which_is_odd(change, topic, odd):
    found = findings(labelled(x=change(normal(4, 1000))).assign_coords(chain=list("abcd")))
    assert [name for name in found if name.startswith("rhat")] == [topic]
    assert re.findall(r"odd one is chain (\w)", found[topic]) == ([odd] if odd else [])


def test_the_advised_length_is_about_right():
    advised = []
    for seed in range(20):
        message = findings(ar1(0.95, 4, 1000, seed=seed))["low_ess"]
        advised += [int(n.replace(",", "")) for n in re.findall(r"About ([\d,]+) draws", message)]
        assert "thin" not in message
    assert len(advised) >= 17
    assert np.median(advised) == pytest.approx(650 / 4 * 1.95 / 0.05, rel=0.2)


@pytest.mark.parametrize("shift", [0.8, 5])
def test_no_longer_run_is_advised_for_chains_that_stay_apart(shift):
    assert "About" not in findings(normal(4, 1000) + np.c_[[0, 0, 0, shift]])["low_ess"]


def test_thresholds():
    assert mcmcdiag.check(normal(2, 1000)).min_ess == 400
    assert mcmcdiag.check(normal(128, 1000)).min_ess == 400
    walkers = labelled(x=normal(32, 1000)).assign_attrs(inference_library="emcee")
    assert mcmcdiag.check(walkers).min_ess == 32 * 50
    slow = ar1(0.95, 4, 1000)
    assert mcmcdiag.check(slow, max_rhat=1.2, min_ess=20).ok
    assert not mcmcdiag.check(slow, max_rhat=1.2).ok
    assert mcmcdiag.check(slow, min_ess=20).ok
    assert not mcmcdiag.check(slow, max_rhat=1.01, min_ess=20).ok


def test_cells_come_worst_first(posterior):
    posterior.theta[0, :, 1] += 0.6
    posterior.theta[0, :, 3] += 2
    posterior.theta[0, 0, 0] = np.nan
    posterior.mu[1] = 0.5
    cells = mcmcdiag.check(posterior).cells
    schools = ["Phillips Exeter", "Deerfield", "Choate"]
    assert list(cells.index) == ["mu", *(f"theta[{school}]" for school in schools)]
    assert list(cells.variable) == ["mu", "theta", "theta", "theta"]
    assert cells.r_hat["theta[Deerfield]"] == mcmcdiag.rhat(posterior.theta[..., 1])


@pytest.mark.parametrize(
    ("draws", "topic"),
    [
        (np.where(np.eye(4, 1000), np.inf, normal(4, 1000)), "nonfinite"),
        (normal(1, 1000), "too_few_chains"),
        (normal(4, 3), "too_few_draws"),
        (normal(4, 0), "too_few_draws"),
        (np.ones((4, 1000)), "all_constant"),
        (np.full((4, 1000), np.nan), "interrupted"),
    ],
)
def test_what_cannot_be_judged_never_passes(draws, topic):
    report = mcmcdiag.check(labelled(x=draws))
    assert (report.verdict, report.ok, report.findings[0].topic) == ("undetermined", False, topic)


def with_statistics(posterior, **statistics):
    return tree(
        posterior=posterior,
        sample_stats=labelled(**statistics).assign_coords(
            chain=posterior.chain, draw=posterior.draw
        ),
    )


def test_one_divergence_fails(posterior):
    data = with_statistics(posterior, diverging=np.eye(1, 4000).reshape(4, 1000) > 0)
    assert findings(data)["divergences"].startswith("1 divergence in 4,000 draws")
    assert mcmcdiag.check(data["posterior"]).verdict == "fail"
    assert mcmcdiag.check(data, coords={"chain": [1, 2, 3]}).ok


def test_statistics_are_found_however_they_are_laid_out(posterior):
    statistics = xr.Dataset({"diverging": posterior.mu > 3})
    stacked = [group.stack(sample=["chain", "draw"]) for group in (posterior, statistics)]
    assert "divergences" in findings(tree(posterior=stacked[0], sample_stats=stacked[1]))
    renamed = tree(posterior=posterior.rename(draw="step"), sample_stats=statistics)
    assert "divergences" in findings(renamed, sample_dims=("chain", "step"))
    unusable = tree(posterior=posterior, sample_stats=statistics.rename(draw="step"))
    assert mcmcdiag.check(unusable).verdict == "undetermined"


def test_statistics_follow_a_cut_of_the_draws_alone(posterior):
    energy, diverging = normal(4, 1000), np.zeros((4, 1000), bool)
    energy[3], diverging[0, 500], diverging[1, 5], diverging[2, 501] = ar1(0.95, 1, 1000), 1, 1, 1
    data = with_statistics(posterior, energy=energy, diverging=diverging)
    data["posterior"] = posterior.isel(chain=[1, 2, 3], draw=slice(100, None, 2))
    assert "in chain 3" in findings(data)["e_bfmi"]
    assert findings(data)["divergences"].startswith("1 divergence")


def test_low_energy_fraction_fails(posterior):
    energy = normal(4, 1000)
    energy[2] = ar1(0.95, 1, 1000)
    assert "in chain 2" in findings(with_statistics(posterior, energy=energy))["e_bfmi"]


@pytest.mark.parametrize(
    "name", ["reached_max_treedepth", "maxdepth_reached", "reached_max_tree_depth"]
)
def test_tree_depth_is_a_note(name, posterior):
    data = with_statistics(posterior, **{name: np.eye(4, 1000) > 0}, energy=normal(4, 1000))
    assert mcmcdiag.check(data).ok
    assert findings(data)["tree_depth"].startswith("4 of 4,000 draws")
    assert findings(data)["missing_statistics"].endswith("missing: divergences.")


def test_other_notes(posterior):
    posterior["ratio"] = posterior.mu / posterior.theta[..., 0]
    data = posterior.isel(chain=[0, 1]).assign_attrs(inference_library="emcee")
    assert mcmcdiag.check(data).ok
    assert findings(data).keys() == {"few_chains", "walkers", "heavy_tails", "missing_statistics"}
    assert "1 cell (ratio)" in findings(data)["heavy_tails"]


def test_light_tails_get_no_note():
    assert "heavy_tails" not in findings(rng().exponential(size=(4, 1000, 300)))


def test_reads_the_draws_once_apart_from_a_few_cells():
    reads = []

    def counted(block, block_id=None):
        reads.append(block_id)
        return block

    draws = labelled(x=normal(4, 1000, 4000) + np.eye(4, 1)[..., None]).x.chunk(cell=200)
    lazy = labelled(x=draws.data.map_blocks(counted, meta=np.empty((0, 0, 0))))
    assert len(mcmcdiag.check(lazy).cells) == 4000
    assert len(reads) <= 20 + 6
