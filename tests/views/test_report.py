"""Text, HTML, JSON and the figure."""

import io
import json
from html.parser import HTMLParser

import numpy as np
import pytest
from matplotlib.text import Text

import mcmcdiag
from tests.simulate import labelled, normal

HOSTILE = ["<script>alert(1)</script>", "$x_{", "$a_{$", "\x1b[31m[red]\n"]


@pytest.fixture
def hostile():
    draws = normal(4, 500, 4) + np.c_[[1, 0, 0, 0]][..., None] * [4, 3, 2, 1]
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
        (normal(4, 40, 5000), 7, 0),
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
