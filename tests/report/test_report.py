"""A report as text, HTML and JSON."""

import json
import pickle
import re
from html.parser import HTMLParser

import numpy as np
import pytest

import mcmcdiag
from mcmcdiag.verdict.calibration.rank_bands import rank_band
from tests.helpers import EXAMPLES
from tests.report import fits
from tests.report.fits import HOSTILE
from tests.simulate import ar1, labelled, normal


class Page(HTMLParser):
    tags, text = (), ""

    def __init__(self, html):
        super().__init__()
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags += (tag,)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile():
    draws = normal(4, 500, 4) + np.c_[[1, 0, 0, 0]][..., None] * [1, 2, 3, 4]
    return mcmcdiag.check(labelled(x=draws).assign_coords(cell=HOSTILE, chain=HOSTILE))


def test_text_fits_one_screen_however_many_cells():
    draws = normal(4, 40, 50_000)
    draws[..., 0], draws[0, :, 1], draws[1, 3, 2] = 0, 1, np.nan
    lines = str(mcmcdiag.check(draws)).splitlines()
    assert len(lines) <= 32
    assert max(map(len, lines)) <= 80


def test_a_pass_does_not_claim_convergence(posterior):
    text = " ".join(str(mcmcdiag.check(posterior)).split())
    assert text.startswith("PASS: no problem was found.")
    assert "never prove convergence" in text


HEADLINES = {
    "2 divergences, in a fit that is otherwise good": lambda: fits.diverging(2),
    "the run is too short, but shows no other problem": fits.short,
    "the chains crawl along a ridge, so some estimates are rough": fits.ridge,
    "part of the posterior was not explored, so estimates may be biased": fits.funnel,
    "the first draws bias the estimates, and must be dropped": fits.burn_in,
    "the chains are in different modes, so their pooled estimates are wrong": fits.modes,
    "the posterior looks improper, so these draws estimate nothing": fits.improper,
    "do not rely on these draws yet": fits.shifted,
}


@pytest.mark.parametrize("headline", HEADLINES)
def test_the_headline_says_how_bad_a_failure_is(headline):
    report = mcmcdiag.check(HEADLINES[headline]())
    assert str(report).startswith(f"FAIL: {headline}.\n")
    assert f"FAIL {headline.capitalize()}." in Page(report._repr_html_()).text


def test_divergences_are_played_down_only_if_few_and_alone():
    beside_a_shift = fits.diverging(2)
    beside_a_shift["posterior"]["x"][0] += 1
    for fit in (fits.diverging(200), beside_a_shift):
        assert str(mcmcdiag.check(fit)).startswith("FAIL: do not rely on these draws yet.")


def test_the_headline_tells_derived_quantities_from_parameters():
    report = mcmcdiag.check(fits.slow_in_y(), parameters="x")
    assert str(report).startswith("FAIL: the parameters pass, but some derived quantities do not.")
    assert report.variables.role.to_dict() == {"x": "parameter", "y": "derived"}


def test_one_chain_is_judged_but_never_passes():
    report = mcmcdiag.check(normal(1, 2000))
    assert str(report).startswith("UNDETERMINED: not everything could be judged.")
    assert report.lowest_ess > 1000


@pytest.mark.parametrize("cause", fits.CAUSES)
def test_the_cause_and_its_remedy_come_before_the_symptoms(cause):
    report = mcmcdiag.check(fits.CAUSES[cause]())
    lines = str(report).splitlines()
    starts = (re.match(r"(Cause|Remedy) \(\w+\)|Symptoms", line) for line in lines)
    assert [start[0] for start in starts if start] == [
        f"Cause ({cause})",
        f"Remedy ({report.remedy.action})",
        "Symptoms",
    ]
    assert len(lines) <= 32


@pytest.mark.parametrize("cause", fits.CAUSES)
def test_names_stay_text_in_a_cause_and_its_remedy(cause):
    plain = mcmcdiag.check(fits.CAUSES[cause]())
    report = mcmcdiag.check(fits.with_hostile_names(fits.CAUSES[cause]()))
    assert report.findings[0].topic == cause
    assert all(line.isprintable() for line in [*str(report).split("\n"), report.methods()])
    page = Page(report._repr_html_())
    assert set(page.tags) == set(Page(plain._repr_html_()).tags)
    assert "<img>$_{$" in page.text


def test_labels_stay_text_in_the_terminal(hostile):
    assert "\x1b" not in str(hostile)
    assert r"x[\x1b[31m[red]\n]" in str(hostile)


def test_labels_stay_text_in_html(hostile):
    reader = Page(hostile._repr_html_())
    assert "script" not in reader.tags
    assert all(f"x[{label}]" in reader.text for label in HOSTILE[:3])


def test_to_dict_is_strict_json():
    draws = normal(4, 500, 2)
    draws[0, :, 0] = 1
    report = json.loads(json.dumps(mcmcdiag.check(draws).to_dict(), allow_nan=False))
    assert (report["verdict"], report["ok"], report["n_cells"]) == ("fail", False, 2)
    assert report["findings"][0]["topic"] == "stuck_chain"
    assert (report["cells"][0]["cell"], report["cells"][0]["ess_bulk"]) == ("x[0]", None)


@pytest.mark.parametrize("phi", [0, 0.5, 0.9])
def test_the_rank_band_holds_under_autocorrelation_and_sees_a_shift(phi):
    def n_outside(draws):
        bands = map(rank_band, np.moveaxis(draws, -1, 0))
        return sum((abs(band.differences) > band.band).any() for band in bands)

    draws = ar1(phi, 4, 1000, 100)
    assert n_outside(draws) <= 3
    assert n_outside(draws + np.c_[[1.2, 0, 0, 0]][..., None]) >= 95


def test_variables_lead_with_the_culprit_and_cover_all():
    report = mcmcdiag.check(EXAMPLES / "eight_schools_centered.nc")
    variables, table = report.variables, mcmcdiag.table(EXAMPLES / "eight_schools_noncentered.nc")
    assert variables.index[0] == "tau"
    assert variables.n_cells.to_dict() == table.variable.value_counts().to_dict()
    assert (report.worst_rhat, report.lowest_ess) == (
        variables.r_hat.max(),
        variables.ess_tail.min(),
    )
    assert report.cells.convention["tau"] == "arviz"
    assert "5% tails" not in str(report)
    assert "convention" not in str(report)
    assert len(str(report).splitlines()) <= 24


def test_copies_of_a_cell_are_shown_once():
    slow = ar1(0.95, 4, 1000, 2)
    report = mcmcdiag.check(labelled(x=slow[..., [0, 0, 1, 1]]))
    assert report._repr_html_().count("<span>x[") == 2


def test_html_stays_small_however_many_cells():
    assert len(mcmcdiag.check(normal(4, 20, 50_000))._repr_html_()) < 10_000


def test_raise_for_verdict(posterior, hostile):
    assert mcmcdiag.check(posterior).raise_for_verdict() is None
    for report in (hostile, mcmcdiag.check(normal(1, 500))):
        with pytest.raises(AssertionError) as raised:
            report.raise_for_verdict()
        assert str(report) in str(raised.value)


def test_a_report_pickles(hostile):
    assert pickle.loads(pickle.dumps(hostile)).to_dict() == hostile.to_dict()
