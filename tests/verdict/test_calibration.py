"""A quick, seeded part of ``python -m tests.benchmarks verdict``."""

import numpy as np
import pytest
from scipy import stats

import mcmcdiag
from mcmcdiag.verdict.calibration import budgets
from mcmcdiag.verdict.calibration.chance import chi2_limit
from tests import kinds
from tests.benchmarks.calibration import checked, seeded
from tests.simulate import labelled

QUICK = [name for name in kinds.HEALTHY if "100,000" not in name]


def n_failures(table, name, n_runs):
    return sum(not checked(table[name](seeded(name, run)))[0].ok for run in range(n_runs))


def test_healthy_runs_pass():
    failures = {name: n_failures(kinds.HEALTHY, name, 1) for name in QUICK}
    assert sum(failures.values()) <= 1, failures


@pytest.mark.parametrize("name", kinds.FAULTY)
def test_faults_are_found(name):
    is_borderline = "ESS 300" in name or name == "1 of 1: a slow component, ESS 130"
    n_runs, least = (100, 80) if is_borderline else (3, 3)
    assert n_failures(kinds.FAULTY, name, n_runs) >= least


def test_a_pass_above_the_usual_limit_says_what_chance_predicts():
    report = mcmcdiag.check(labelled(x=kinds.with_ess(seeded("chance", 0), 800, 4, 1000, 2000)))
    (facts,) = (finding.facts for finding in report.findings if finding.topic == "rhat_by_chance")
    assert report.ok
    assert facts["count"] == pytest.approx(facts["expected"], rel=0.3)
    assert f"above 1.01 in {facts['count']} cells" in " ".join(str(report).split())


@pytest.mark.parametrize(
    "name", ["1 of 10: ESS 200", "side by side across a ridge", "10 wild draws in each chain"]
)
def test_no_verdict_depends_on_chunks_or_threads(name, tmp_path, request):
    data = labelled(x=kinds.FAULTY[name](seeded(name, 0)))
    with mcmcdiag.set_options(workers=1):
        expected = mcmcdiag.check(data).to_dict()
    data.to_netcdf(tmp_path / "fit.nc")
    request.getfixturevalue("tiny_limits")
    turned = data.transpose().copy(deep=True)
    for form in (data.chunk(draw=300, cell=3), data.chunk(cell=1), turned, tmp_path / "fit.nc"):
        with mcmcdiag.set_options(workers=3):
            assert mcmcdiag.check(form).to_dict() == expected


def test_superchains_vouch_for_chains_that_are_too_short_to_mix():
    rng = np.random.default_rng(0)
    data = kinds.superchained(kinds.walk(rng, 0.95, 1024, 20, 5))
    alone = mcmcdiag.check(data)
    assert (alone.verdict, alone.findings[0].topic) == ("fail", "short_chains")
    assert "superchain_ids" in alone.findings[0].message
    report = mcmcdiag.check(data, superchain_ids="superchain")
    assert report.ok
    assert report.worst_rhat == mcmcdiag.rhat_nested(data, superchain_ids="superchain").x.max()
    remembered = data + 0.5 * labelled(x=np.repeat(rng.normal(size=(16, 1, 1)), 64, 0)).x.squeeze()
    assert not mcmcdiag.check(remembered, superchain_ids="superchain").ok


@pytest.mark.parametrize(("n_chains", "verdict"), [(128, "fail"), (1024, "pass")])
def test_superchains_of_one_draw_need_enough_chains(n_chains, verdict):
    data = kinds.superchained(np.random.default_rng(0).normal(size=(n_chains, 1, 3)))
    assert mcmcdiag.check(data, superchain_ids="superchain").verdict == verdict


def test_an_array_of_many_short_chains_is_taken_wherever_they_are_meant(tmp_path):
    draws, ids = np.random.default_rng(0).normal(size=(1024, 20, 2)), np.arange(1024) // 64
    assert mcmcdiag.draws_needed(draws, ess=10**5, method="chains").x.shape == (2,)
    fits = mcmcdiag.check_many({"x": draws}, by="x_dim_0", superchain_ids=ids)
    assert fits["verdict"].tolist() == ["pass", "pass"]
    with pytest.warns(mcmcdiag.NotEstimableWarning, match="unvisited_region"):
        saved = mcmcdiag.save(draws, tmp_path / "out.nc", superchain_ids=ids)
    assert mcmcdiag.load(saved)["diagnostics"].attrs["verdict"] == "pass"


@pytest.mark.parametrize("level", [1e-2, 5e-7, 1e-13])
@pytest.mark.parametrize("degrees", [1, 7, 2047])
def test_limits_have_their_stated_chance(degrees, level):
    chance = stats.chi2.sf(degrees * chi2_limit(degrees, level), degrees)
    assert chance == pytest.approx(level, rel=1e-4, abs=0)


@pytest.mark.parametrize("counts", [[1], [1, 1, 1000], [3, 0, 40]])
def test_the_cells_shares_add_up_to_one_budget(counts):
    assert budgets.shares(np.array(counts)) @ counts == pytest.approx(1)
