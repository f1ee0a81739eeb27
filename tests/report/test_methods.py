"""The paragraph for a paper."""

import numpy as np
import pytest

import mcmcdiag
from tests.helpers import ROOT
from tests.report import fits
from tests.simulate import labelled, normal


def test_a_pass_gives_the_run_the_estimators_and_the_results():
    report = mcmcdiag.check(fits.diverging(0))
    text = report.methods()
    for part in (
        "We ran 4 chains of 1,000 draws each.",
        f"mcmcdiag {mcmcdiag.__version__}, by the rank-normalised split R-hat",
        "Vehtari et al. (2021",
        "an R-hat of 1.01 and an ESS of 400. A quantity past the limit on R-hat or ESS",
        f"Over 3 scalar quantities, the largest R-hat was {report.worst_rhat:.3f}",
        f"the smallest ESS was {int(report.lowest_ess)}.",
    ):
        assert part in text
    assert text.endswith("There were no divergent transitions. The fit met these criteria.")


def test_what_was_not_recorded_is_not_claimed(posterior):
    text = mcmcdiag.check(posterior).methods()
    assert [word for word in ("diverge", "warm-up", "acceptance", "None") if word in text] == []


def test_the_samplers_settings():
    text = mcmcdiag.check(ROOT / "tests" / "data" / "stan" / "warmup").methods()
    assert "We ran 4 chains of 250 draws each with the No-U-Turn sampler in Stan" in text
    assert "after 100 warm-up iterations, at a target acceptance rate of 0.8." in text
    thinned = mcmcdiag.check(ROOT / "tests" / "data" / "stan" / "thinned").methods()
    assert ("keeping one draw in" in text, "keeping one draw in" in thinned) == (False, True)


def test_hard_limits_are_not_called_calibrated(posterior):
    text = mcmcdiag.check(posterior, max_rhat=1.05, min_ess=1000).methods()
    assert "an R-hat of 1.05 and an ESS of 1,000." in text
    assert "noise" not in text


def test_divergences_that_were_allowed_are_still_reported():
    text = mcmcdiag.check(fits.diverging(2), max_divergences=2).methods()
    assert text.endswith("The sampler had 2 divergences. The fit met these criteria.")


@pytest.mark.parametrize(
    ("fit", "ending"),
    [
        (fits.diverging(2), "The fit did NOT meet these criteria (divergences)."),
        (normal(1, 2000), "The fit could NOT be judged in full (too_few_chains)."),
        (np.ones((4, 100)), "The fit could NOT be judged in full (all_constant)."),
    ],
)
def test_only_a_pass_is_said_to_meet_the_criteria(fit, ending):
    text = mcmcdiag.check(fit).methods()
    assert text.endswith(ending)
    assert "Vehtari" in text
    assert not {"nan", "none"} & set(text.lower().replace(".", " ").split())


def test_superchains_cite_the_nested_rhat():
    text = mcmcdiag.check(labelled(x=normal(128, 20)), superchain_ids=np.arange(128) // 8).methods()
    assert "nested R-hat of Margossian" in text
    assert "split" not in text


def test_a_samplers_name_stays_text(posterior):
    text = mcmcdiag.check(posterior.assign_attrs(inference_library="{n_cells}\x1b[2J\n")).methods()
    assert text.isprintable()
    assert "{n_cells}" in text
