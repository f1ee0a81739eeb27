"""The sampler's statistics count under any spelling, and only where they surely match the draws."""

import numpy as np
import pytest
import xarray as xr

import mcmcdiag
from tests.helpers import tree
from tests.simulate import ar1, labelled, normal, schools

DRAWS = schools()


def statistics(**arrays):
    return labelled(**arrays).assign_coords(chain=DRAWS.chain, draw=DRAWS.draw)


def flags(*places):
    flagged = np.zeros((4, 1000), bool)
    for place in places:
        flagged[place] = True
    return flagged


def judged(recorded, draws=DRAWS, **keywords):
    """The verdict, and the findings by topic."""
    report = mcmcdiag.check(tree(posterior=draws, sample_stats=recorded), **keywords)
    return report.verdict, {finding.topic: finding for finding in report.findings}


@pytest.mark.parametrize("dtype", [bool, np.int8, float, object])
@pytest.mark.parametrize(
    "name",
    ["diverging", "sampler_0__diverging", "hmc_state.diverging", "divergent__", "numerical_error"],
)
def test_divergences_by_any_name(name, dtype):
    verdict, found = judged(statistics(**{name: flags((0, 5), (2, 999)).astype(dtype)}))
    assert verdict == "fail"
    assert (found["divergences"].facts["count"], found["divergences"].chains) == (2, [0, 2])


def test_divergences_of_every_step_method():
    steps = flags((0, 5)), flags((0, 5), (1, 7))
    apart = statistics(sampler_0__diverging=steps[0], sampler_1__diverging=steps[1])
    for recorded in (apart, statistics(diverging=np.stack(steps, -1))):
        assert judged(recorded)[1]["divergences"].facts["count"] == 2


@pytest.mark.parametrize(
    "name", ["energy", "sampler_1__energy", "hmc_state.energy", "energy__", "hamiltonian_energy"]
)
def test_energy_by_any_name(name):
    assert judged(statistics(**{name: normal(4, 1000)}))[0] == "pass"
    assert "e_bfmi" in judged(statistics(**{name: ar1(0.97, 4, 1000)}))[1]


@pytest.mark.parametrize("name", ["tree_depth", "sampler_0__tree_depth", "treedepth__"])
@pytest.mark.parametrize(("limit", "count"), [(None, None), (7, 3), (6, 4000), (8, 0)])
def test_depth_with_no_flag(name, limit, count):
    recorded = statistics(**{name: 6 + flags((1, slice(3)))})
    verdict, found = judged(recorded.assign_attrs({"max_tree_depth": limit} if limit else {}))
    assert verdict == "pass"
    assert (found["tree_depth"].facts["count"] if "tree_depth" in found else 0) == count
    assert limit or "limit is unknown" in found["tree_depth"].message


@pytest.mark.parametrize(
    ("kept", "count"),
    [({"draw": slice(100, None)}, 2), ({"draw": slice(100, None, 7)}, 2), ({"chain": [3, 1]}, 1)],
)
def test_labels_match_statistics_to_cut_draws(kept, count):
    recorded = statistics(diverging=flags((0, 5), (1, 101), (2, 500)))
    for draws, coords in ((DRAWS.sel(kept), None), (DRAWS, kept)):
        assert judged(recorded, draws, coords=coords)[1]["divergences"].facts["count"] == count


CLEAN = statistics(diverging=flags())
UNUSABLE = {
    "renumbered": (CLEAN, DRAWS.isel(draw=slice(100, None)).assign_coords(draw=np.arange(900))),
    "unlabelled": (CLEAN.drop_vars("draw"), DRAWS.isel(draw=slice(100, None)).drop_vars("draw")),
    "some chains": (CLEAN.isel(chain=[0, 1]), DRAWS),
    "one chain": (CLEAN.isel(chain=0), DRAWS),
    "some draws": (CLEAN.isel(draw=slice(500)), DRAWS),
    "text": (CLEAN.astype(str), DRAWS),
    "text as objects": (CLEAN.astype(str).astype(object), DRAWS),
}


@pytest.mark.parametrize("kind", UNUSABLE)
def test_statistics_are_never_matched_by_guess(kind):
    verdict, found = judged(*UNUSABLE[kind])
    assert verdict == "undetermined"
    assert "unusable_statistics" in found


def test_replicates():
    draws = xr.concat([DRAWS, -DRAWS, 2 * DRAWS], "replicate")
    recorded = xr.concat([CLEAN, CLEAN, statistics(diverging=flags((1, 9)))], "replicate")
    draws, recorded = (part.assign_coords(replicate=[0, 17, 34]) for part in (draws, recorded))
    assert judged(recorded, draws, coords={"replicate": 0})[0] == "pass"
    assert judged(recorded, draws.sel(replicate=17))[0] == "pass"
    assert judged(recorded, draws, coords={"replicate": 34})[0] == "fail"
    found = judged(recorded, draws)[1]["divergences"]
    assert "1 divergence in 12,000 draws, in replicate 34" in found.message


@pytest.mark.parametrize(
    ("group", "verdict"),
    [("prior", "pass"), ("prior_predictive", "pass"), ("unconstrained_posterior", "fail")],
)
def test_groups_that_the_sampler_did_not_draw(group, verdict):
    data = tree(posterior=DRAWS, sample_stats=statistics(diverging=flags((0, 5))), **{group: DRAWS})
    assert mcmcdiag.check(data, group=group).verdict == verdict


def test_particles():
    stages = ("chain", "stage"), np.ones((4, 3))
    verdict, found = judged(xr.Dataset({"beta": stages, "log_marginal_likelihood": stages}))
    assert verdict == "pass"
    assert "R-hat" in found["particles"].message


def test_weights():
    weights = labelled(**{".log_weight": normal(4, 1000)})
    for verdict, found in (judged(weights), judged(CLEAN, DRAWS.merge(weights))):
        assert verdict == "undetermined"
        assert "weights" in found
