"""The cause that leads a report, and the causes that must not be named."""

import numpy as np
import pytest

import mcmcdiag
from tests import kinds
from tests.helpers import EXAMPLES
from tests.simulate import ar1, labelled, normal
from tests.verdict.runs import STEPS, ridge, topics, with_statistics


def test_a_burn_in_comes_with_a_number_that_cures_it():
    data = labelled(x=normal(4, 1000) + np.r_[np.linspace(50, 0, 10), np.zeros(990)])
    report = mcmcdiag.check(data)
    count = report.findings[0].facts["draws"]
    assert 9 <= count <= 40
    assert "heavy_tails" not in topics(data)
    assert mcmcdiag.check(mcmcdiag.trim(data, burn_in=count)).ok
    assert mcmcdiag.trim(data, burn_in="auto").sizes["draw"] == 1000 - count


def test_a_far_start_that_is_only_a_symptom_is_not_dropped():
    start = 6 * np.exp(-STEPS / 20)
    data = labelled(x=normal(4, 1000) + start, y=normal(4, 1000, seed=1) + np.c_[[1, 0, 0, 0]])
    assert [*topics(data)].index("burn_in") > 0
    assert mcmcdiag.trim(data, burn_in="auto").sizes["draw"] == 1000


@pytest.mark.parametrize(
    ("first", "second", "symmetry"),
    [([0, 9], [9, 0], "labels"), ([5, -8], [-5, 8], "sign"), ([0, 9], [20, 9], None)],
)
def test_modes_and_their_symmetry(first, second, symmetry):
    draws = normal(4, 1000, 2) + np.array([first, second, first, first])[:, None]
    finding = mcmcdiag.check(labelled(x=draws).assign_coords(chain=list("abcd"))).findings[0]
    assert (finding.topic, finding.facts["groups"]) == ("modes", [["a", "c", "d"], ["b"]])
    assert finding.facts["symmetry"] == symmetry


def test_no_cause_is_invented_for_a_slow_run():
    rng, slow = np.random.default_rng(0), ar1(0.97, 4, 1000, 3)
    shares = np.exp(slow) / np.exp(slow).sum(-1, keepdims=True)
    data = labelled(share=shares.astype("f4"), a=slow[..., 0], nearly_a=np.exp(0.01 * slow[..., 0]))
    for draws in (data, labelled(x=normal(4, 1000, 8).cumsum(1))):
        assert not {"ridge", "modes", "funnel", "burn_in"} & topics(draws).keys()
    found = topics(with_statistics(data, diverging=rng.random((4, 1000)) < 0.01))["divergences"]
    assert found.variables == []


@pytest.mark.parametrize(
    ("library", "setting"),
    [
        ("pymc", "'target_accept': 0.95"),
        ("numpyro", "target_accept_prob=0.95"),
        ("cmdstanpy", "adapt_delta=0.95"),
    ],
)
def test_a_non_centred_model_is_not_told_to_non_centre(library, setting):
    scale, offsets = np.exp(ar1(0.9, 4, 1000)), normal(4, 1000, 8, seed=1)
    draws = labelled(scale=scale, offset=offsets, effect=scale[..., None] * offsets)
    data = with_statistics(draws.assign_attrs(inference_library=library), diverging=scale < 0.1)
    report = mcmcdiag.check(data)
    finding = report.findings[0]
    assert (finding.variables, finding.facts["end"]) == (["scale"], "low")
    assert (report.remedy.action, report.remedy.variables) == ("target_accept", [])
    assert setting in report.remedy.code
    assert "centre" not in finding.message


def test_nor_is_one_whose_offsets_narrow_at_the_other_end():
    scale = np.exp(1.5 * ar1(0.97, 4, 1000))[..., None]
    offsets = normal(4, 1000, 8, seed=1) / np.sqrt(1 + scale**2)  # as the data shrink them
    data = labelled(scale=scale[..., 0], effect=scale * offsets, offset=offsets)
    assert "funnel" not in topics(data)
    assert "funnel" in topics(data[["scale", "effect"]])


def test_a_centred_model_is():
    cause, symptom, *_ = mcmcdiag.check(EXAMPLES / "eight_schools_centered.nc").findings
    assert (cause.topic, cause.variables) == ("funnel", ["tau", "theta"])
    assert "Non-centre theta" in cause.message
    assert (symptom.topic, symptom.variables) == ("divergences", ["tau"])
    assert symptom.facts["count"] == 120


@pytest.mark.parametrize(
    "derive", [lambda d: d.theta + 1, lambda d: d.theta - d.mu, lambda d: np.tanh(d.theta / 20)]
)
def test_a_derived_quantity_does_not_hide_the_funnel(derive):
    fit = mcmcdiag.read(EXAMPLES / "eight_schools_centered.nc")
    fit["posterior/derived"] = derive(fit.posterior)
    assert "Non-centre theta" in mcmcdiag.check(fit).findings[0].message


def test_chains_that_jump_are_in_modes_and_need_no_warm_up():
    finding = mcmcdiag.check(kinds.jumping(np.random.default_rng(0))).findings[0]
    assert (finding.topic, finding.facts["groups"]) == ("modes", [[0, 2], [1, 3]])


def test_a_merely_short_run_is_told_so_and_a_stalled_one_is_not():
    assert str(mcmcdiag.check(normal(4, 50, 5))).startswith("FAIL: the run is too short")
    draws = normal(4, 1000)
    kinds.stall(None, draws)
    report = mcmcdiag.check(draws)
    assert "too short" not in str(report)
    assert report.findings[0].chains == [2]


def test_only_the_first_failure_gives_advice():
    report = mcmcdiag.check(ridge(0.002))
    assert [finding.topic for finding in report.findings[:2]] == ["ridge", "low_ess"]
    assert "draws a chain" not in str(report)
