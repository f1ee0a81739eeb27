"""Faults that are easy to miss, and runs that are easy to misread."""

import json

import numpy as np
import pytest

import mcmcdiag
from tests import kinds
from tests.simulate import ar1, labelled, normal
from tests.verdict.runs import STEPS, topics, with_statistics


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("n_cells", [1, 500])
def test_a_far_visit_in_mid_run(n_cells):
    report = mcmcdiag.check(kinds.far_visit(rng(), n_cells))
    assert (report.verdict, report.findings[0].topic) == ("fail", "far_visit")
    assert list(report.cells.index) == ["x[0]"]


def test_heavy_tails_that_mix_well_make_no_far_visit():
    assert mcmcdiag.check(rng().standard_cauchy((4, 1000, 100))).ok


@pytest.mark.parametrize(("n_cells", "at"), [(10, 0), (300, 200), (1500, 1225)])
def test_chains_side_by_side_across_a_ridge_in_any_cells(n_cells, at):
    report = mcmcdiag.check(kinds.side_by_side(rng(), n_cells, at))
    assert (report.verdict, report.findings[0].topic) == ("fail", "joint")
    assert set(report.cells.index) == {f"x[{at}]", f"x[{at + 1}]"}


@pytest.mark.parametrize("start", [300, 500], ids=["earlier", "at the same draws"])
def test_a_copy_in_mid_run(start):
    draws = ar1(0.4, 4, 1000, 10)
    draws[2, 500:700] = draws[0, start : start + 200]
    finding = mcmcdiag.check(draws).findings[0]
    assert (finding.severity, finding.topic) == ("fail", "identical_chains")
    assert (finding.chains, finding.facts["draws"]) == ([0, 2], 200)


@pytest.mark.parametrize("form", [np.asarray, lambda x: labelled(x=x)], ids=["bare", "named"])
def test_steps_of_walkers_are_not_taken_for_chains(form):
    walkers = ar1(0.95, 100, 80, 3)
    with pytest.raises(ValueError, match=r"'chain'.*'draw'"):
        mcmcdiag.check(form(walkers.transpose(1, 0, 2)))
    assert mcmcdiag.check(labelled(x=walkers)).n_chains == 100


@pytest.mark.parametrize(("share", "deepest"), [(0.01, 3), (1, None)])
def test_an_infinite_tree_depth(share, deepest):
    data = with_statistics(tree_depth=np.where(rng().random((4, 1000)) < share, np.inf, 3))
    assert json.loads(json.dumps(mcmcdiag.check(data).to_dict(), allow_nan=False))["ok"]
    note = topics(data).get("tree_depth")
    assert (note and note.facts["deepest"]) == deepest


def test_an_infinite_tree_depth_in_a_slow_run():
    depth = np.where(STEPS == 5, np.inf, np.full((4, 1000), 10))
    data = with_statistics(
        labelled(x=ar1(0.95, 4, 1000)), tree_depth=depth, maxdepth_reached=depth > 9
    )
    assert mcmcdiag.check(data).verdict == "fail"


def test_one_chain_with_a_burn_in():
    data = labelled(x=normal(1, 1000) + 50 * np.exp(-STEPS / 10))
    report = mcmcdiag.check(data)
    assert (report.verdict, report.findings[0].topic) == ("undetermined", "burn_in")
    assert report.remedy.action == "drop_burn_in"
    trimmed = mcmcdiag.trim(data, burn_in="auto")
    assert 800 < trimmed.sizes["draw"] == 1000 - report.remedy.settings["burn_in"] < 970
    left = [found.topic for found in topics(trimmed).values() if found.severity != "note"]
    assert left == ["too_few_chains"]


def test_one_chain_that_crawls():
    data = labelled(x=ar1(0.99, 1, 1000))
    assert mcmcdiag.check(data).verdict == "undetermined"
    assert topics(data)["low_ess"].variables == ["x"]


def test_one_chain_with_divergences_fails():
    data = with_statistics(labelled(x=normal(1, 1000)), diverging=np.eye(1, 1000) > 0)
    assert mcmcdiag.check(data).verdict == "fail"
