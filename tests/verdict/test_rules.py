"""Every rule, on each side of its threshold."""

import json
import re

import numpy as np
import pytest
from scipy import stats

import mcmcdiag
from tests import kinds
from tests.helpers import EXAMPLES, tree
from tests.simulate import ar1, labelled, normal

STEPS = np.arange(1000)


def topics(data, **keywords):
    data = labelled(x=data) if isinstance(data, np.ndarray) else data
    return {finding.topic: finding for finding in mcmcdiag.check(data, **keywords).findings}


def with_statistics(draws=None, **statistics):
    draws = labelled(x=normal(4, 1000, seed=9)) if draws is None else draws
    return tree(posterior=draws, sample_stats=labelled(**statistics))


def in_chain(chain, change, draws):
    draws[chain] = change(draws[chain])
    return draws


def pareto_tail(k):
    """Exact quantiles in a random order, heavy on the right."""
    quantiles = stats.genpareto.ppf((np.arange(40_000) + 0.5) / 40_000, k)
    return np.random.default_rng(0).permutation(quantiles).reshape(4, -1)


def moving_every(period):
    return in_chain(3, lambda chain: np.repeat(chain, period)[: len(chain)], normal(256, 2000))


def standing_still(rate):
    """A 0/1 cell that leaves 0 at this rate, but for one half-chain."""
    draws = np.zeros((4, 1000))
    draws[:, 7 :: round(1 / rate)] = 1
    draws = np.random.default_rng(0).permuted(draws, axis=1)
    draws[0, :500] = 0
    return draws


def slow_tail(hold):
    """The same ranks in the bulk, but the top 5% come in visits of this length."""
    draws, rng = np.minimum(normal(4, 1000), 1.6), np.random.default_rng(0)
    draws += 1e-6 * normal(4, 1000, seed=1)
    for chain in draws.reshape(8, -1):
        for start in rng.choice(500 // hold, 25 // hold, replace=False) * hold:
            chain[start : start + hold] = 1.7 + rng.random(hold)
    return draws


def energy_with(fraction):
    return in_chain(2, lambda chain: ar1(1 - fraction / 2, 1, 20_000)[0], normal(4, 20_000))


def ridge(width):
    along, across = ar1(0.97, 4, 1000), normal(4, 1000, seed=1)
    return labelled(a=along, b=-along + width * across)


def funnel(strength):
    log_scale = ar1(0.97, 4, 1000)
    return labelled(
        log_scale=log_scale, x=np.exp(strength * log_scale)[..., None] * normal(4, 1000, 5, seed=1)
    )


def narrow(n_steps):
    return (
        1 + np.finfo("f4").eps * np.rint(n_steps * np.random.default_rng(0).random((4, 1000)))
    ).astype("f4")


RULES = {
    "a shifted chain": (
        "rhat_location",
        lambda size: in_chain(0, lambda c: c + size, normal(4, 10_000)),
        0.25,
        0.4,
    ),
    "one far chain among many": (
        "rhat_location",
        lambda size: in_chain(0, lambda c: c + size, normal(512, 400)),
        0.8,
        1.3,
    ),
    "a narrow chain": (
        "rhat_scale",
        lambda size: in_chain(0, lambda c: c * size, normal(4, 1000)),
        0.85,
        0.6,
    ),
    "a shared drift": (
        "rhat_drift",
        lambda size: normal(64, 1000) + size * STEPS / 1000,
        0.34,
        0.46,
    ),
    "the backstop": ("short_chains", lambda phi: ar1(phi, 512, 100), 0.75, 0.87),
    "bulk ESS": ("low_ess", lambda phi: ar1(phi, 4, 1000), 0.75, 0.88),
    "tail ESS alone": ("low_ess", slow_tail, 1, 25),
    "a far start": ("burn_in", lambda size: normal(64, 1000) + size * (STEPS < 3), 6, 11),
    "a wild start of one chain": (
        "burn_in",
        lambda size: in_chain(0, lambda c: c + size * (STEPS < 3), normal(4, 1000)),
        8,
        60,
    ),
    "a copied end": (
        "identical_chains",
        lambda n: np.where(n >= 1000 - STEPS, normal(1, 1000, seed=5), normal(4, 1000)),
        4,
        10,
    ),
    "a wild end": ("far_end", lambda size: normal(4, 1000) + size * (STEPS > 990), 5, 9),
    "chains in step": (
        "identical_chains",
        lambda size: normal(1, 1000) + size * normal(2, 1000, seed=1),
        0.25,
        0.1,
    ),
    "a standstill": (
        "stuck_chain",
        lambda n: in_chain(
            0, lambda c: np.where(abs(STEPS - 300) < n / 2, 0.1, c), normal(4, 1000)
        ),
        40,
        110,
    ),
    "a joint shift": (
        "joint",
        lambda size: in_chain(0, lambda c: c + size, normal(4, 2000, 100)),
        0.03,
        0.09,
    ),
    "modes": ("modes", lambda size: in_chain(0, lambda c: c + size, normal(4, 1000)), 2.5, 3.5),
    "a ridge": ("ridge", ridge, 0.14, 0.07),
    "a funnel": ("funnel", funnel, 0.2, 0.5),
    "rare moves": ("stuck_chain", moving_every, 8, 13),
    "small moves": (
        "stuck_chain",
        lambda size: in_chain(3, lambda c: c * size, normal(256, 400)),
        0.045,
        0.022,
    ),
    "standing still": ("stuck_chain", standing_still, 0.025, 0.05),
    "the right tail": ("heavy_tails", pareto_tail, 0.4, 0.6),
    "the left tail": ("heavy_tails", lambda k: -pareto_tail(k), 0.4, 0.6),
    "E-BFMI": (
        "e_bfmi",
        lambda f: with_statistics(labelled(x=normal(4, 20_000, seed=3)), energy=energy_with(f)),
        0.34,
        0.26,
    ),
    "the log density": (
        "log_density",
        lambda size: with_statistics(lp=in_chain(0, lambda c: c + size, normal(4, 1000))),
        0.2,
        0.6,
    ),
    "rounding": ("all_constant", narrow, 20, 14),
    "few chains": ("few_chains", lambda n: normal(n, 1000), 4, 3),
    "too few draws": ("too_few_draws", lambda n: normal(4, n), 4, 3),
}


@pytest.mark.parametrize("rule", RULES)
def test_each_side_of_the_threshold(rule):
    topic, make, quiet, found = RULES[rule]
    assert topic not in topics(make(quiet))
    assert topic in topics(make(found))


@pytest.mark.parametrize("rule", RULES)
def test_facts_hold_the_numbers_of_the_message(rule):
    topic, make, _, found = RULES[rule]
    finding = topics(make(found))[topic]
    known = [
        float(n)
        for n in re.findall(
            r"\d+\.?\d*", json.dumps([finding.facts, finding.chains], allow_nan=False)
        )
    ]
    words = re.sub(r"\[.*?\]|\.\.\.", "", finding.message)
    for number in re.findall(r"\d[\d,]*\.?\d*", words):
        value = float(number.replace(",", ""))
        assert any(value == pytest.approx(fact, rel=0.06) for fact in known), (number, finding)


def test_tail_ess_alone_fails_a_fit():
    (row,) = mcmcdiag.check(slow_tail(25)).cells.itertuples()
    assert row.ess_tail < 400 < row.ess_bulk


def test_explicit_limits_are_hard():
    draws = kinds.with_ess(np.random.default_rng(0), 700, 4, 1000, 300)
    report = mcmcdiag.check(draws)
    assert report.ok
    for nudge, is_ok in ((1e-9, True), (-1e-9, False)):
        assert mcmcdiag.check(draws, max_rhat=report.worst_rhat + nudge).ok == is_ok
        assert mcmcdiag.check(draws, min_ess=report.lowest_ess - nudge).ok == is_ok


def test_max_divergences():
    data = with_statistics(diverging=np.eye(4, 1000) > 0)
    assert topics(data, max_divergences=3)["divergences"].severity == "fail"
    assert topics(data, max_divergences=4)["divergences"].severity == "note"


def test_a_slow_log_density_is_only_a_note():
    assert topics(with_statistics(lp=ar1(0.95, 4, 1000)))["log_density"].severity == "note"


def test_chance_does_not_fail_the_energy_of_many_short_chains():
    data = with_statistics(labelled(x=normal(1024, 30)), energy=ar1(0.5, 1024, 30))
    assert "e_bfmi" not in topics(data)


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


def test_discrete_cells_that_merely_agree_are_no_copies():
    flips = np.tile(STEPS % 2, (4, 1))
    rare = np.random.default_rng(0).random((4, 1000)) < 0.001
    assert "identical_chains" not in topics(labelled(x=normal(4, 1000), flips=flips, rare=rare))
    counts = np.random.default_rng(0).poisson(2, (4, 1000))
    assert topics(counts[[0, 1, 2, 1]])["identical_chains"].chains == [1, 3]


ORDERS = {
    "joined to itself": (lambda d: d.isel(draw=np.r_[:1000, :1000]), False),
    "each draw twice": (lambda d: d.isel(draw=np.repeat(STEPS, 2)), False),
    "shuffled": (lambda d: d.isel(draw=np.random.default_rng(0).permutation(1000)), False),
    "two runs": (lambda d: d.assign_coords(draw=np.r_[:500, :500]), True),
    "reversed": (lambda d: d.isel(draw=slice(None, None, -1)), True),
    "thinned": (lambda d: d.isel(draw=slice(None, None, 3)), True),
}


@pytest.mark.parametrize("kind", ORDERS)
def test_draw_order(kind, posterior):
    change, is_fine = ORDERS[kind]
    data = change(posterior)
    assert mcmcdiag.check(data).ok == is_fine
    if not is_fine:
        assert mcmcdiag.check(data).findings[0].topic == "draw_order"
        with pytest.raises(ValueError, match="draw_order"):
            mcmcdiag.ess(data)


@pytest.mark.parametrize("dtype", [int, float])
def test_large_whole_numbers_are_frozen_and_not_rounding(dtype, posterior):
    posterior["n"] = (2 * 10**15 + posterior.chain % 2 + 0 * posterior.draw).astype(dtype)
    message = topics(posterior)["frozen_chains"].message
    assert "while other cells move" in message
    assert "not moving" in topics(posterior[["n"]])["frozen_chains"].message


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
    [("pymc", "target_accept "), ("numpyro", "target_accept_prob"), ("cmdstanpy", "adapt_delta")],
)
def test_a_non_centred_model_is_not_told_to_non_centre(library, setting):
    scale, offsets = np.exp(ar1(0.9, 4, 1000)), normal(4, 1000, 8, seed=1)
    draws = labelled(scale=scale, offset=offsets, effect=scale[..., None] * offsets)
    data = with_statistics(draws.assign_attrs(inference_library=library), diverging=scale < 0.1)
    finding = mcmcdiag.check(data).findings[0]
    assert (finding.variables, finding.facts["end"]) == (["scale"], "low")
    assert setting in finding.message
    assert "centre" not in finding.message


def test_nor_is_one_whose_offsets_narrow_at_the_other_end():
    scale = np.exp(1.5 * ar1(0.97, 4, 1000))[..., None]
    offsets = normal(4, 1000, 8, seed=1) / np.sqrt(1 + scale**2)  # as the data shrink them
    data = labelled(scale=scale[..., 0], effect=scale * offsets, offset=offsets)
    assert "funnel" not in topics(data)
    assert "funnel" in topics(data[["scale", "effect"]])


def test_a_centred_model_is():
    finding = mcmcdiag.check(EXAMPLES / "eight_schools_centered.nc").findings[0]
    assert (finding.topic, finding.variables, finding.facts["count"]) == (
        "divergences",
        ["tau"],
        120,
    )
    assert "Non-centre theta" in finding.message


@pytest.mark.parametrize(
    "derive", [lambda d: d.theta + 1, lambda d: d.theta - d.mu, lambda d: np.tanh(d.theta / 20)]
)
def test_a_derived_quantity_does_not_hide_the_funnel(derive):
    fit = mcmcdiag.read(EXAMPLES / "eight_schools_centered.nc")
    fit["posterior/derived"] = derive(fit.posterior)
    assert "Non-centre theta" in mcmcdiag.check(fit).findings[0].message


def test_many_effects_do_not_excuse_a_slow_scale():
    slow, effects = kinds.with_ess(np.random.default_rng(2), 300, 4, 1000), normal(4, 1000, 3000)
    among = labelled(x=np.dstack([slow, effects]))
    assert topics(among)["ess_by_chance"].facts["ess"] < 400
    assert topics(labelled(scale=slow, x=effects))["low_ess"].variables == ["scale"]


def test_chains_that_jump_are_in_modes_and_need_no_warm_up():
    finding = mcmcdiag.check(kinds.jumping(np.random.default_rng(0))).findings[0]
    assert (finding.topic, finding.facts["groups"]) == ("modes", [[0, 2], [1, 3]])


def test_superchains_do_not_vouch_for_modes_that_no_chain_leaves():
    rng, ids = np.random.default_rng(0), np.arange(1024) // 64
    sides = rng.choice([-10, 10], (1024, 1))
    assert topics(normal(1024, 20) + sides, superchain_ids=ids)["modes"].facts["symmetry"] == "sign"
    crossing = sides * np.cumprod(rng.choice([1, -1], (1024, 20), p=[0.99, 0.01]), axis=1)
    report = mcmcdiag.check(normal(1024, 20) + crossing, superchain_ids=ids)
    assert report.ok
    assert "started from one point" in " ".join(str(report).split())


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
