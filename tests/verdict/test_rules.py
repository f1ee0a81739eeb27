"""Every rule, on each side of its threshold."""

import json
import re

import numpy as np
import pytest
from scipy import stats

import mcmcdiag
from tests import kinds
from tests.simulate import ar1, labelled, normal
from tests.verdict.runs import STEPS, funnel, in_chain, ridge, shifted, topics, with_statistics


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


def narrow(n_steps):
    return (
        1 + np.finfo("f4").eps * np.rint(n_steps * np.random.default_rng(0).random((4, 1000)))
    ).astype("f4")


def far_for(length, size, start):
    """One chain of four is far off for a stretch."""
    return shifted(size * ((start <= STEPS) & (start + length > STEPS)), normal(4, 1000))


def copied(length, draws):
    """A stretch in the middle of one chain stands earlier in another."""
    draws[2, 500 : 500 + length] = draws[0, 300 : 300 + length]
    return draws


def two_modes(gap=20, n_far=64, n_chains=128, n_draws=20):
    """Superchains that all split alike, so that they agree."""
    far = np.arange(n_far) % 8 * (n_chains // 8) + np.arange(n_far) // 8
    draws = np.random.default_rng(0).uniform(-(3**0.5), 3**0.5, (n_chains, n_draws))
    return kinds.superchained(shifted(gap, draws, far), 8)


def one_low_energy(fraction, n_chains, n_draws):
    """Chain 2's energy is a wave with this E-BFMI. The others have about 1."""
    energy = ar1(0.5, n_chains, n_draws)
    energy[2] = np.sin(np.arccos(1 - fraction / 2) * np.arange(n_draws))
    return with_statistics(labelled(x=normal(n_chains, n_draws, seed=3)), energy=energy)


def waiting(length):
    """Every chain waits once for 20 draws, and chain 0 for this many."""
    draws = normal(4, 1000)
    draws[:, 300:320] = draws[:, [300]]
    draws[0, 300 : 300 + length] = 0.1
    return draws


def walkers(phi):
    return labelled(x=ar1(phi, 32, 1000)).assign_attrs(inference_library="emcee")


# Each rule has a topic, a maker of runs, a value at which it is quiet, and one at which it is not.
# Those on chance have the two close together, so that a change to a budget moves one across.
MIXING = {
    "a shifted chain": ("rhat_location", lambda size: shifted(size, normal(4, 10_000)), 0.28, 0.33),
    "a shift beyond chance": (
        "rhat_location",
        lambda size: shifted(size, ar1(0.7, 4, 1000)),
        0.44,
        0.475,
    ),
    "one far chain among many": (
        "rhat_location",
        lambda size: shifted(size, normal(512, 400)),
        0.8,
        1.3,
    ),
    "a narrow chain": (
        "rhat_scale",
        lambda size: in_chain(0, lambda c: c * size, normal(4, 1000)),
        0.83,
        0.78,
    ),
    "a shared drift": (
        "rhat_drift",
        lambda size: normal(64, 1000) + size * STEPS / 1000,
        0.34,
        0.46,
    ),
    "the backstop": ("short_chains", lambda phi: ar1(phi, 512, 100), 0.79, 0.83),
    "the backstop, beyond chance": ("short_chains", lambda phi: ar1(phi, 256, 12), 0.39, 0.402),
    "many chains": ("short_chains", lambda n: ar1(0.995, n, 100), 16, 17),
    "a superchain apart": (
        "rhat_location",
        lambda size: kinds.superchained(shifted(size, normal(1024, 20), np.s_[:64])),
        0.59,
        0.64,
    ),
    "a chain apart from its superchain": (
        "rhat_location",
        lambda size: kinds.superchained(shifted(size, normal(256, 20))),
        1.35,
        1.5,
    ),
    "R-hat within chance": (
        "rhat_by_chance",
        lambda size: shifted(size, ar1(0.7, 4, 1000)),
        0.28,
        0.34,
    ),
    "the log density": (
        "log_density",
        lambda size: with_statistics(lp=shifted(size, normal(4, 1000))),
        0.32,
        0.38,
    ),
    "the log density, beyond chance": (
        "log_density",
        lambda size: with_statistics(lp=shifted(size, ar1(0.6, 4, 1000))),
        0.43,
        0.455,
    ),
    "a slow log density": (
        "log_density",
        lambda phi: with_statistics(lp=ar1(phi, 4, 1000)),
        0.8,
        0.83,
    ),
}
EFFICIENCY = {
    "bulk ESS": ("low_ess", lambda phi: ar1(phi, 4, 1000), 0.8, 0.83),
    "bulk ESS, beyond chance": ("low_ess", lambda phi: ar1(phi, 4, 1000, 100), 0.792, 0.801),
    "ESS within chance": ("ess_by_chance", lambda phi: ar1(phi, 4, 1000, 100), 0.745, 0.77),
    "tail ESS alone": ("low_ess", slow_tail, 1, 25),
    "the ESS of walkers": ("low_ess", walkers, 0.89, 0.91),
}
JOINT = {
    "a joint shift": ("joint", lambda size: shifted(size, normal(4, 2000, 100)), 0.048, 0.06),
    "a joint shift, beyond chance": (
        "joint",
        lambda size: shifted(size, ar1(0.7, 4, 1000, 30)),
        0.124,
        0.134,
    ),
}
EXCURSIONS = {
    "a far start": ("burn_in", lambda size: normal(64, 1000) + size * (STEPS < 3), 6, 11),
    "a start that moves the mean": (
        "burn_in",
        lambda size: normal(64, 1000) + size * (STEPS < 31),
        1.4,
        1.75,
    ),
    "a start beyond chance": (
        "burn_in",
        lambda size: ar1(0.7, 4, 1000) + size * np.exp(-STEPS / 60),
        1.04,
        1.11,
    ),
    "a wild start of one chain": ("burn_in", lambda size: far_for(3, size, 0), 8, 60),
    "a start and no outlier": ("burn_in", lambda length: far_for(length, 100, 0), 2, 3),
    "a far start of the log density": (
        "burn_in",
        lambda size: with_statistics(lp=normal(4, 1000) - size * (STEPS < 20)),
        2.3,
        2.8,
    ),
    "a wild end": ("far_end", lambda size: normal(4, 1000) + size * (STEPS > 990), 5, 9),
    "a wild end of one chain": ("far_end", lambda size: far_for(3, size, 997), 7.0, 40.0),
    "a wild end, and wild visits": (
        "far_end",
        lambda size: shifted(
            size * (STEPS > 994), np.random.default_rng(0).standard_t(4, (4, 1000))
        ),
        24,
        33,
    ),
    "a far visit": ("far_visit", lambda size: far_for(50, size, 400), 7.5, 9.0),
    "a long visit": ("far_visit", lambda length: far_for(length, 50, 400), 18, 21),
}
COPIES = {
    "a copied end": (
        "identical_chains",
        lambda n: np.where(n >= 1000 - STEPS, normal(1, 1000, seed=5), normal(4, 1000)),
        4,
        10,
    ),
    "a copy in mid-run": ("identical_chains", lambda n: copied(n, normal(4, 1000)), 7, 8),
    "a copy of counts": (
        "identical_chains",
        lambda n: copied(n, np.random.default_rng(0).integers(2, size=(4, 1000))),
        130,
        150,
    ),
    "chains in step": (
        "identical_chains",
        lambda size: normal(1, 1000) + np.where(STEPS < 900, 30, size) * normal(2, 1000, seed=1),
        0.25,
        0.1,
    ),
    "shared random numbers": (
        "identical_chains",
        lambda size: size * normal(1, 4000, 8, seed=1) + normal(4, 4000, 8),
        0.31,
        0.38,
    ),
}
SEPARATION = {
    "a gap": ("never_crossed", two_modes, 5.5, 6.5),
    "steps in which to cross": ("never_crossed", lambda n: two_modes(n_draws=n), 8, 9),
    "chains beyond a gap": (
        "never_crossed",
        lambda n: two_modes(n_far=n, n_chains=32, n_draws=40),
        3,
        4,
    ),
    "the share beyond a gap": ("never_crossed", lambda n: two_modes(n_far=n, n_chains=320), 15, 16),
}
STUCK = {
    "a standstill": (
        "stuck_chain",
        lambda n: in_chain(
            0, lambda c: np.where(abs(STEPS - 300) < n / 2, 0.1, c), normal(4, 1000)
        ),
        50,
        62,
    ),
    "a wait beside other waits": ("stuck_chain", waiting, 130, 190),
    "rare moves": ("stuck_chain", moving_every, 8, 13),
    "small moves": (
        "stuck_chain",
        lambda size: in_chain(3, lambda c: c * size, normal(256, 400)),
        0.045,
        0.022,
    ),
    "standing still": ("stuck_chain", standing_still, 0.034, 0.05),
}
SAMPLER = {
    "E-BFMI": ("e_bfmi", lambda fraction: one_low_energy(fraction, 4, 1000), 0.34, 0.26),
    "E-BFMI in few chains": ("e_bfmi", lambda n: one_low_energy(0.25, n, 40), 9, 8),
    "E-BFMI beyond chance": (
        "e_bfmi",
        lambda fraction: one_low_energy(fraction, 64, 60),
        0.195,
        0.172,
    ),
}
TAILS = {
    "the right tail": ("heavy_tails", pareto_tail, 0.4, 0.6),
    "the left tail": ("heavy_tails", lambda k: -pareto_tail(k), 0.4, 0.6),
    "a tail long enough to fit": ("heavy_tails", lambda n: pareto_tail(2)[:, :n], 99, 100),
}
COMPLETENESS = {
    "rounding": ("all_constant", narrow, 20, 14),
    "few chains": ("few_chains", lambda n: normal(n, 1000), 4, 3),
    "one chain": ("too_few_chains", lambda n: normal(n, 1000), 2, 1),
    "too few draws": ("too_few_draws", lambda n: normal(4, n), 4, 3),
    "an unfinished chain": (
        "interrupted",
        lambda n: in_chain(1, lambda c: np.where(n > STEPS, c, np.nan), normal(4, 1000)),
        1000,
        990,
    ),
}
CAUSES = {
    "modes": ("modes", lambda size: shifted(size, normal(4, 1000)), 2.5, 3.5),
    "a ridge": ("ridge", ridge, 0.14, 0.07),
    "a funnel": ("funnel", funnel, 0.2, 0.5),
}
RULES = {
    **MIXING,
    **EFFICIENCY,
    **JOINT,
    **EXCURSIONS,
    **COPIES,
    **SEPARATION,
    **STUCK,
    **SAMPLER,
    **TAILS,
    **COMPLETENESS,
    **CAUSES,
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
        assert any(
            value == pytest.approx(fact, rel=0.06) or value == round(fact, 1) for fact in known
        ), (number, finding)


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


@pytest.mark.parametrize(("size", "is_ok"), [(0.7, True), (1.1, False)])
def test_the_backstop_allows_for_chance_in_a_few_short_chains(size, is_ok):
    report = mcmcdiag.check(labelled(x=shifted(size, normal(4, 12))), min_ess=0)
    assert report.worst_rhat > 1.1
    assert report.ok == is_ok


def test_max_divergences():
    data = with_statistics(diverging=np.eye(4, 1000) > 0)
    assert topics(data, max_divergences=3)["divergences"].severity == "fail"
    assert topics(data, max_divergences=4)["divergences"].severity == "note"


def diverging_at(count, chains=(0, 1, 2, 3)):
    flags = np.zeros((4, 1000), bool)
    flags[np.resize(chains, count), 7 * np.arange(count)] = True
    return flags


@pytest.mark.parametrize(
    ("count", "chains", "blamed"),
    [(9, [1], None), (10, [1], 10), (20, [1] * 9 + [2], 18), (20, [1] * 17 + [2] * 3, None)],
)
def test_one_chain_is_blamed_for_nine_in_ten_divergences(count, chains, blamed):
    finding = topics(with_statistics(diverging=diverging_at(count, chains)))["divergences"]
    assert (finding.facts.get("in_one_chain"), finding.chains[0]) == (blamed, 1)


@pytest.mark.parametrize(
    ("count", "within", "is_named"),
    [(200, 0.75, False), (200, 0.65, True), (6, 0.39, False), (6, 0.28, True)],
)
@pytest.mark.parametrize(("sign", "end"), [(1, "low"), (-1, "high")])
def test_where_divergences_gather(count, within, is_named, sign, end):
    """They lie evenly within this share of the draws, at one end."""
    draws = normal(4, 1000)
    ranks = np.linspace(0, within * draws.size, count).astype(int)
    flags = np.isin(draws, np.sort(draws, None)[ranks])
    finding = topics(with_statistics(labelled(x=sign * draws), diverging=flags))["divergences"]
    assert (finding.variables, finding.facts.get("end")) == (
        (["x"], end) if is_named else ([], None)
    )


def steps_as_chains(phi, n_steps=80):
    return labelled(x=ar1(phi, 100, n_steps, 2).transpose(1, 0, 2))


@pytest.mark.parametrize(
    ("taken", "refused"),
    [((0.45,), (0.65,)), ((0.95, 11), (0.95, 12))],
    ids=["how alike", "how many steps"],
)
def test_swapped_axes(taken, refused):
    assert mcmcdiag.check(steps_as_chains(*taken)).n_draws == 100
    with pytest.raises(ValueError, match=r"along 'chain'.*along 'draw'.*swapped"):
        mcmcdiag.check(steps_as_chains(*refused))


def test_a_slow_log_density_is_only_a_note():
    assert topics(with_statistics(lp=ar1(0.95, 4, 1000)))["log_density"].severity == "note"


def test_chance_does_not_fail_the_energy_of_many_short_chains():
    data = with_statistics(labelled(x=normal(1024, 30)), energy=ar1(0.5, 1024, 30))
    assert "e_bfmi" not in topics(data)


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


def test_many_effects_do_not_excuse_a_slow_scale():
    rng = np.random.default_rng(2)
    slow, effects = kinds.with_ess(rng, 300, 4, 1000), kinds.with_ess(rng, 750, 4, 1000, 1000)
    assert topics(np.dstack([slow, effects]))["ess_by_chance"].facts["ess"] < 400
    assert topics(labelled(scale=slow, x=effects))["low_ess"].variables == ["scale"]


def test_nor_do_fast_cells_excuse_a_slow_one_of_their_own_variable():
    slow = kinds.with_ess(np.random.default_rng(2), 300, 4, 1000)
    assert list(mcmcdiag.check(np.dstack([slow, normal(4, 1000, 1000)])).cells.index) == ["x[0]"]


def test_superchains_do_not_vouch_for_modes_that_no_chain_leaves():
    rng, ids = np.random.default_rng(0), np.arange(1024) // 64
    sides = rng.choice([-10, 10], (1024, 1))
    assert topics(normal(1024, 20) + sides, superchain_ids=ids)["modes"].facts["symmetry"] == "sign"
    crossing = sides * np.cumprod(rng.choice([1, -1], (1024, 20), p=[0.99, 0.01]), axis=1)
    report = mcmcdiag.check(normal(1024, 20) + crossing, superchain_ids=ids)
    assert report.ok
    assert "started from one point" in " ".join(str(report).split())
