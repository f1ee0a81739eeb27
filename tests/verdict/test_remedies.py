"""What each fault is told to change."""

import ast

import numpy as np
import pytest

import mcmcdiag
from tests.simulate import ar1, labelled, normal
from tests.verdict import models
from tests.verdict.models import ALWAYS, EDITS, FAULTS, SHAPE, changed, sampled_with
from tests.verdict.runs import at_random

PYTHON_LIBRARIES = {
    "pymc": {},
    "numpyro": {},
    "nutpie": {},
    "bambi": {"modeling_interface": "bambi"},
}


def remedy(data, **keywords):
    return mcmcdiag.check(data, **keywords).remedy


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_gets_its_remedy(fault):
    make, topic, *expected = FAULTS[fault]
    report = mcmcdiag.check(make())
    assert (report.verdict, report.findings[0].topic) == ("fail", topic)
    assert [report.remedy.action, report.remedy.variables, report.remedy.settings] == expected
    assert report.remedy.text == report.findings[0].message
    assert f"Remedy ({report.remedy.action})" in str(report)


def test_a_funnel_in_a_matrix_names_its_column():
    assert "Non-centre b[:, slope]" in remedy(models.centred_column()).text


@pytest.mark.parametrize(("edge", "action"), [(-745, "add_prior"), (-500, "bound")])
def test_an_edge_where_exp_underflows_is_no_wall(edge, action):
    rng = np.random.default_rng(0)
    draws = edge + 400 * rng.beta(1, 2, (4, 1000))
    data = models.fit({"logit": draws}, diverging=rng.random((4, 1000)) < 0.6)
    assert mcmcdiag.check(data).remedy.action == action


@pytest.mark.parametrize(("noise", "is_ridge"), [(0.3, False), (0.03, True)])
def test_a_combination_of_three_must_be_very_thin(noise, is_ridge):
    b, c = ar1(0.98, 4, 1000), ar1(0.98, 4, 1000, seed=1)
    data = labelled(a=3 * b + 2 * c + noise * normal(4, 1000, seed=2) * b.std(), b=b, c=c)
    assert (mcmcdiag.check(data).findings[0].topic == "ridge") == is_ridge


@pytest.mark.parametrize(
    ("settings", "action"),
    [
        ({"max_tree_depth": 4}, "max_depth"),
        ({"max_tree_depth": 10, "tuning_steps": 100}, "more_warmup"),
        ({"max_tree_depth": 10, "tuning_steps": 200}, "identify"),
    ],
)
def test_a_sampler_that_was_held_back_is_freed_first(settings, action):
    flags = np.ones((4, 1000), bool)
    data = models.fit(models.ridge(0.01), diverging=~flags, reached_max_treedepth=flags)
    data["posterior"].attrs |= settings
    assert mcmcdiag.check(data).remedy.action == action


def test_a_fast_cell_is_on_no_ridge():
    along, across = ar1(0.98, 4, 1000), normal(4, 1000, seed=1)
    data = labelled(a=along, b=0.01 * across - along, total=500 * across + normal(4, 1000, seed=2))
    remedy = mcmcdiag.check(data).remedy
    assert (remedy.action, sorted(remedy.variables)) == ("identify", ["a", "b"])


@pytest.mark.parametrize(("slope", "action"), [(-20, "identify"), (-40, "decorrelate")])
def test_a_steep_pair_is_an_intercept_whatever_the_fitted_values_do(slope, action):
    along, across = ar1(0.98, 4, 1000), normal(4, 1000, seed=1)
    data = labelled(a=0.1 * across + slope * along, b=along, fitted=normal(4, 1000, 20, seed=2))
    assert mcmcdiag.check(data, parameters=["a", "b"]).remedy.action == action


def test_a_funnel_about_the_level_above():
    scale, district = np.exp(ar1(0.98, 4, 1000)), 30 * normal(4, 1000, 10, seed=1)
    school = district.repeat(4, -1) + scale[..., None] * normal(4, 1000, 40, seed=2)
    data = labelled(sd=scale, district=district).assign(school=(("chain", "draw", "k"), school))
    remedy = mcmcdiag.check(data).remedy
    assert (remedy.action, remedy.variables) == ("non_centre", ["school", "sd"])


def test_a_random_walk_is_built_from_its_steps():
    code = remedy(sampled_with(models.random_walk())).code
    assert "pm.math.cumsum(sigma * level_offset)" in code


def test_a_predictor_is_told_its_centre():
    assert "subtract about 2005 " in remedy(models.uncentred_predictor()).text


@pytest.mark.parametrize(
    ("make", "anchor"), [(models.two_intercepts, "at zero"), (models.product, "at 1")]
)
def test_a_sum_and_a_product_have_their_own_anchors(make, anchor):
    assert anchor in remedy(make()).text


@pytest.mark.parametrize(
    ("sign", "side", "keyword"), [(1, "below", "lower=2"), (-1, "above", "upper=-2")]
)
def test_a_wall_has_a_side_and_an_edge(sign, side, keyword):
    report = mcmcdiag.check(sampled_with(models.wall(sign)))
    facts = report.findings[0].facts
    assert (facts["side"], facts["edge"]) == (side, pytest.approx(2 * sign, abs=0.01))
    assert keyword in report.remedy.code


def test_unlike_modes_come_with_their_log_densities():
    density = normal(*SHAPE, seed=3) - np.c_[[0, 40, 0, 0]]
    facts = mcmcdiag.check(models.modes([0, 9], [20, 9], lp=density)).findings[0].facts
    assert facts["groups"] == [[0, 2, 3], [1]]
    assert facts["places"] == pytest.approx([0, 20], abs=0.2)
    assert facts["log_densities"] == pytest.approx([0, -40], abs=0.2)


def test_a_run_of_the_advised_length_passes():
    passes = []
    for seed in range(20):
        n_draws = remedy(ar1(0.92, *SHAPE, seed=seed)).settings["draws"]
        passes.append(mcmcdiag.check(ar1(0.92, 4, n_draws, seed=100 + seed)).ok)
    assert sum(passes) >= 18


def test_the_code_that_drops_a_burn_in_cures_the_fit():
    names = {"mcmcdiag": mcmcdiag, "fit": models.far_start()}
    exec(remedy(names["fit"]).code, names)
    assert mcmcdiag.check(names["fit"]).ok


# Where no edit is called for


def test_a_healthy_centred_fit_needs_nothing():
    report = mcmcdiag.check(models.centred(phi=0.3, spread=0.4, diverges=False))
    assert (report.verdict, report.remedy) == ("pass", None)


def test_nor_is_it_blamed_for_a_slow_parameter_beside_it():
    healthy = models.centred(phi=0.3, spread=0.4, diverges=False)
    data = changed(
        healthy, lambda draws: draws.assign(x=(("chain", "draw"), ar1(0.93, *SHAPE, seed=7)))
    )
    assert (remedy(data).action, remedy(data).variables) == ("more_draws", [])


def test_without_evidence_there_is_only_a_place_to_look():
    report = mcmcdiag.check(models.one_chain_off())
    assert (report.verdict, report.remedy) == ("fail", None)
    assert "trace of x" in report.findings[0].message


@pytest.mark.parametrize(
    ("share", "action"), [(0, None), (0.1, None), (0.3, "decorrelate"), (1, "decorrelate")]
)
def test_a_passing_fit_is_told_of_a_ridge_that_fills_its_trees(share, action):
    report = mcmcdiag.check(models.uncentred_predictor(0.3, reached_max_treedepth=at_random(share)))
    assert (report.verdict, report.remedy and report.remedy.action) == ("pass", action)
    assert ("could be much faster" in str(report)) == bool(action)


# What was tried


@pytest.mark.parametrize(
    ("used", "advised"), [(0.8, 0.95), (0.9, 0.95), (0.95, 0.99), (0.99, None), (0.999, None)]
)
@pytest.mark.parametrize("is_recorded", [True, False], ids=["recorded", "from the acceptance rate"])
def test_the_target_only_rises(used, advised, is_recorded):
    if is_recorded:
        report = mcmcdiag.check(sampled_with(models.divergent(), target_accept=used))
    else:
        report = mcmcdiag.check(models.divergent(acceptance_rate=used * ALWAYS))
    assert (report.remedy and report.remedy.settings["target_accept"]) == advised
    assert ("will not help" in report.findings[0].message) == (advised is None)


def test_an_edit_does_not_lower_the_target():
    found = remedy(sampled_with(models.centred(), target_accept=0.99))
    assert (found.action, found.settings) == ("non_centre", {})
    assert "0.95" not in found.text + found.code


@pytest.mark.parametrize(("used", "advised"), [(5, 10), (10, 12), (12, 14), (14, None)])
def test_the_depth_limit_only_rises(used, advised):
    found = remedy(sampled_with(models.cut_short(used), max_treedepth=used))
    assert found.settings.get("max_depth") == advised


def test_the_code_keeps_the_settings_that_were_used():
    used = {"target_accept": 0.95, "max_treedepth": 12, "tuning_steps": 3000, "thin": 2}
    code = remedy(sampled_with(models.divergent(), "cmdstanpy", **used)).code
    assert " ".join(code.split()) == (
        "fit = model.sample(data, iter_sampling=2000, iter_warmup=3000, chains=4, thin=2, "
        "adapt_delta=0.99, max_treedepth=12)"
    )


# Large models and odd names


@pytest.fixture(scope="module")
def crowd():
    return np.random.default_rng(0).standard_normal((*SHAPE, 10_000), np.float32)


@pytest.mark.parametrize("fault", ["funnel", "pinned offsets", "predictor"])
def test_the_same_culprit_among_ten_thousand_other_cells(fault, crowd):
    def crowded(draws):
        halves = {
            name: (("chain", "draw", "n"), half)
            for name, half in zip("AZ", np.split(crowd, 2, -1), strict=True)
        }
        return draws.assign(halves)[["A", *draws, "Z"]]

    make, _, *expected = FAULTS[fault]
    found = remedy(changed(make(), crowded))
    assert [found.action, found.variables, found.settings] == expected


@pytest.mark.parametrize("library", PYTHON_LIBRARIES)
@pytest.mark.parametrize("fault", FAULTS)
def test_python_code_compiles(fault, library):
    found = remedy(sampled_with(FAULTS[fault][0](), library, **PYTHON_LIBRARIES[library]))
    if found.code is None:  # a library may have no pattern for an edit, but has one for settings
        assert (bool(found.variables), found.settings) == (True, {})
    else:
        assert ast.parse(found.code).body


ODD_NAMES = ["{}'\"", "{}\nraise SystemExit", "$x ${{y}} $ {}", "{} \\", "1 {{{}}} # * ;"]


def renamed(data, pattern):
    return changed(data, lambda draws: draws.rename({name: pattern.format(name) for name in draws}))


def structure(code):
    return [type(node) for node in ast.walk(ast.parse(code or ""))]


@pytest.mark.parametrize("library", ["pymc", "numpyro", "bambi"])
@pytest.mark.parametrize("fault", EDITS)
def test_odd_names_stay_text_in_python(fault, library):
    make, _, _, variables, _ = FAULTS[fault]
    data = sampled_with(make(), library, **PYTHON_LIBRARIES[library])
    plain = structure(remedy(data).code)
    for pattern in ODD_NAMES:
        found = remedy(renamed(data, pattern))
        assert found.variables == [pattern.format(name) for name in variables]
        assert structure(found.code) == plain


@pytest.mark.parametrize("pattern", ODD_NAMES)
def test_an_odd_name_is_quoted_as_it_is(pattern):
    code = remedy(renamed(sampled_with(models.centred()), pattern)).code
    texts = [node.value for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Constant)]
    assert pattern.format("theta") in texts


@pytest.mark.parametrize("fault", [fault for fault in EDITS if fault != "modes"])
def test_odd_names_add_no_statement_in_stan(fault):
    def punctuation(data):
        lines = [line.partition("//")[0] for line in remedy(data).code.splitlines()]
        return [[mark for mark in line if mark in "{};'\"$#*\\"] for line in lines]

    data = sampled_with(FAULTS[fault][0](), "cmdstanpy")
    assert punctuation(renamed(data, "{}'\"\n}} $x; # * \\")) == punctuation(data)
