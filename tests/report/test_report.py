"""Text, HTML, JSON and the figure."""

import io
import itertools
import json
import pickle
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.text import Text

import mcmcdiag
from mcmcdiag.verdict.calibration.rank_bands import rank_band
from tests.helpers import EXAMPLES
from tests.simulate import ar1, labelled, normal

HOSTILE = ["<script>alert(1)</script>", "$x_{", "$a_{$", "\x1b[31m[red]\n"]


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


def test_labels_stay_text_in_the_terminal(hostile):
    assert "\x1b" not in str(hostile)
    assert r"x[\x1b[31m[red]\n]" in str(hostile)


def test_labels_stay_text_in_html(hostile):
    class Reader(HTMLParser):
        tags, text = (), ""

        def handle_starttag(self, tag, attrs):
            self.tags += (tag,)

        def handle_data(self, data):
            self.text += data

    reader = Reader()
    reader.feed(hostile._repr_html_())
    assert "script" not in reader.tags
    assert all(f"x[{label}]" in reader.text for label in HOSTILE[:3])


def test_labels_stay_text_in_the_figure(hostile):
    figure = hostile.plot()
    figure.savefig(io.BytesIO())
    assert any("x[$a_{$]" in text.get_text() for text in figure.findobj(Text))


def test_to_dict_is_strict_json():
    draws = normal(4, 500, 2)
    draws[0, :, 0] = 1
    report = json.loads(json.dumps(mcmcdiag.check(draws).to_dict(), allow_nan=False))
    assert (report["verdict"], report["ok"], report["n_cells"]) == ("fail", False, 2)
    assert report["findings"][0]["topic"] == "stuck_chain"
    assert (report["cells"][0]["cell"], report["cells"][0]["ess_bulk"]) == ("x[0]", None)


@pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize(
    ("draws", "n_axes", "n_not_estimable"),
    [
        (normal(), 3, 0),
        (normal(4, 40, 5000), 3, 0),
        (normal(64, 300), 3, 0),
        (np.arange(4)[:, None] * np.ones(500), 3, 1),
        (np.ones((4, 500, 2)), 1, 2),
        (normal(1, 500), 1, 1),
    ],
)
def test_figure(draws, n_axes, n_not_estimable):
    figure = mcmcdiag.check(draws).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert len(figure.axes) == n_axes
    legend = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert f"not estimable: {n_not_estimable}" in legend


def drawn(axes, gid):
    return sorted(y for line in axes.lines if line.get_gid() == gid for y in line.get_ydata())


def test_the_figure_tells_failing_cells_from_passing_ones(posterior):
    posterior.theta[0, :, 2] += 1
    values = mcmcdiag.table(posterior).r_hat
    overview = mcmcdiag.check(posterior).plot().axes[0]
    assert drawn(overview, "failing") == [values.max()]
    assert drawn(overview, "passing") == sorted(values)[:-1]


def test_the_figure_marks_divergences_on_the_culprit_and_its_pair():
    path = EXAMPLES / "eight_schools_centered.nc"
    _, trace, _, pair = mcmcdiag.check(path).plot().axes
    fit = mcmcdiag.read(path)
    divergent = sorted(fit.posterior.tau.values[fit.sample_stats.diverging.values])
    assert drawn(trace, "divergences") == drawn(pair, "divergences") == divergent
    assert (pair.get_ylabel(), pair.get_xlabel()) == ("tau", "theta[Choate]")


def test_the_figure_says_which_of_many_chains_it_draws():
    draws = normal(200, 300)
    draws[123] += 2
    trace = mcmcdiag.check(draws).plot().axes[1]
    assert "6 most unusual of 200 chains" in trace.get_title("left")
    assert "chain 123" in [text.get_text() for text in trace.get_legend().get_texts()]


def test_no_label_overlaps_another(hostile):
    for report in (hostile, mcmcdiag.check(EXAMPLES / "eight_schools_centered.nc")):
        (figure := report.plot()).draw_without_rendering()
        boxes = [axes.get_tightbbox() for axes in figure.axes]
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))
        ticks = [label.get_window_extent() for label in figure.axes[0].get_yticklabels()]
        assert not any(one.overlaps(other) for one, other in itertools.combinations(ticks, 2))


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
    assert "never reached one of its 5% tails" in " ".join(str(report).split())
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
