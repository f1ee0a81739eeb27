"""The figure. Its first panel holds the evidence, and its last shows all cells."""

import itertools

import numpy as np
import pytest
from matplotlib.text import Text

import mcmcdiag
from tests.helpers import EXAMPLES
from tests.report import fits
from tests.simulate import labelled, normal

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
every_cause = pytest.mark.parametrize("cause", fits.CAUSES)
CENTRED = EXAMPLES / "eight_schools_centered.nc"


def figure_of(fit):
    (figure := mcmcdiag.check(fit).plot()).draw_without_rendering()
    return figure


def keys(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def drawn(axes, gid):
    """The points, as sorted (x, y)."""
    lines = (line for line in axes.lines if line.get_gid() == gid)
    return sorted(tuple(point) for line in lines for point in line.get_xydata().tolist())


def dashed(axes):
    (line,) = (line for line in axes.lines if line.get_linestyle() == "--")
    return line.get_xydata().T


def assert_nothing_overlaps(figure):
    panels = [axes.get_tightbbox() for axes in figure.axes]
    low, high = figure.axes[-1].get_ylim()
    labels = (
        one for one in figure.axes[-1].get_yticklabels() if low <= one.get_position()[1] <= high
    )
    for boxes in (panels, [label.get_window_extent() for label in labels]):
        assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(
    ("draws", "n_axes", "n_not_estimable"),
    [
        (normal(), 3, 0),
        (normal(4, 40, 5000), 3, 0),
        (normal(64, 300), 3, 0),
        (np.arange(4)[:, None] * np.ones(500), 3, 1),
        (np.ones((4, 500, 2)), 1, 2),
        (normal(1, 500), 3, 0),
    ],
)
def test_any_run_has_a_figure(draws, n_axes, n_not_estimable):
    figure = mcmcdiag.check(draws).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert len(figure.axes) == n_axes
    counts = dict(key.split(": ") for key in keys(figure.axes[-1]) if ": " in key)
    assert int(counts.get("not estimable", 0)) == n_not_estimable


@every_cause
def test_the_title_is_the_diagnosis_and_the_first_panel_the_largest(cause):
    report = mcmcdiag.check(fits.CAUSES[cause]())
    (figure := report.plot()).draw_without_rendering()
    headline, *seen = figure.get_suptitle().splitlines()
    assert headline == str(report).splitlines()[0]
    assert report.findings[0].message.startswith(" ".join(seen))
    first, *others = (axes.bbox.width * axes.bbox.height for axes in figure.axes)
    assert first > max(others)
    assert_nothing_overlaps(figure)


def test_a_funnel_narrows_along_the_log_of_its_scale():
    evidence = figure_of(fit := fits.funnel()).axes[0]
    assert (evidence.get_xlabel(), evidence.get_xscale()) == ("tau", "log")
    assert evidence.get_ylabel().startswith("theta")
    tau, theta = np.concatenate([line.get_xydata() for line in evidence.lines]).T
    assert theta[tau < 0.3].std() < theta[tau > 3].std() / 10
    divergent = fit.posterior.tau.values[fit.sample_stats.diverging.values]
    assert [x for x, _ in drawn(evidence, "divergences")] == sorted(divergent)


def test_divergences_are_marked_on_the_culprit_and_its_pair():
    pair, trace, *_ = figure_of(CENTRED).axes
    fit = mcmcdiag.read(CENTRED)
    divergent = sorted(fit.posterior.tau.values[fit.sample_stats.diverging.values])
    assert [x for x, _ in drawn(pair, "divergences")] == divergent
    assert sorted(y for _, y in drawn(trace, "divergences")) == divergent
    assert (pair.get_xlabel(), pair.get_ylabel()) == ("tau", "theta, less their mean")


def test_pinned_offsets_narrow_as_their_scale_grows():
    evidence = figure_of(fits.pinned_offsets()).axes[0]
    assert (evidence.get_xlabel(), evidence.get_xscale()) == ("tau", "log")
    tau, z = np.concatenate([line.get_xydata() for line in evidence.lines]).T
    assert z[tau > 1.3].std() < z[tau < 0.7].std() / 1.5


@pytest.mark.parametrize("shape", [np.positive, np.exp], ids=["straight", "curved"])
def test_a_ridge_is_drawn_with_its_fitted_combination(shape):
    evidence = figure_of(shape(fits.ridge())).axes[0]
    assert {evidence.get_xlabel()[0], evidence.get_ylabel()[0]} == {"a", "b"}
    straighten = np.log if shape is np.exp else np.positive
    x, y = straighten(np.concatenate([line.get_xydata() for line in evidence.lines[:4]]).T)
    assert abs(np.interp(x, *straighten(dashed(evidence))) - y).max() < 0.1 * y.std()
    assert "fitted combination" in keys(evidence)


def test_a_rescaled_ridge_gets_no_line_in_other_units():
    evidence = figure_of((fits.ridge() + 100) * 1e120).axes[0]
    assert "/ 1e" in evidence.get_xlabel()
    assert len(evidence.lines) == 4
    assert "fitted combination" not in keys(evidence)


@pytest.mark.parametrize("n_chains", [4, 256])
def test_modes_show_each_groups_place_and_log_density(n_chains):
    figure = figure_of(fits.modes(n_chains))
    evidence = figure.axes[0]
    assert (evidence.get_xlabel(), evidence.get_ylabel()) == ("x", "log density")
    centres = [line.get_xydata().mean(0) for line in evidence.lines]
    np.testing.assert_allclose(centres, [[0, -0.5], [20, -7.5]], atol=0.2)
    assert [key.split()[1].strip(",") for key in keys(evidence)] == ["0", "3"]
    assert_nothing_overlaps(figure)


def test_a_wall_is_marked_where_the_draws_end():
    evidence = figure_of(fits.wall()).axes[0]
    np.testing.assert_allclose(dashed(evidence)[0], 2.5, atol=0.01)
    assert evidence.get_xlim()[0] < 2.4
    assert keys(evidence) == ["all draws", "divergent draws", "wall at 2.5"]


def test_a_run_away_is_shown_whole_on_a_log_scale():
    evidence = figure_of(fit := fits.improper()).axes[0]
    assert (evidence.get_title("left"), evidence.get_yscale()) == ("x", "symlog")
    assert evidence.get_ylim() == (fit.x.min(), fit.x.max())


def test_a_far_start_is_magnified_with_where_to_cut():
    report = mcmcdiag.check(fits.burn_in())
    evidence, cut = report.plot().axes[0], report.findings[0].facts["draws"]
    assert dashed(evidence)[0].tolist() == [cut, cut]
    assert cut < evidence.get_xlim()[1] < 500
    assert f"cut at {cut}" in keys(evidence)


def test_failing_cells_are_told_from_passing_ones(posterior):
    posterior.theta[0, :, 2] += 1
    table, overview = mcmcdiag.table(posterior), figure_of(posterior).axes[-1]
    ess = np.minimum(table.ess_bulk, table.ess_tail).sort_values()
    (failing,), passing = drawn(overview, "failing"), drawn(overview, "passing")
    np.testing.assert_allclose([10**x for x, _ in (failing, *passing)], ess)
    ticks = {tick.get_text(): tick.get_position()[1] for tick in overview.get_yticklabels()}
    assert 1.03 < table.r_hat.max() < 1.3
    assert max(y for _, y in passing) < ticks["1.01"] < ticks["1.03"] < failing[1] < ticks["1.3"]
    assert keys(overview)[:3] == ["passing: 4", "failing or blamed: 1", "theta[P...ips Andover]"]


def test_10_000_cells_are_a_density_that_hides_no_failing_one():
    draws = normal(4, 250, 10_000)
    draws[0, :, 7777] += 2
    figure = figure_of(draws)
    (density,) = (overview := figure.axes[-1]).collections
    assert density.get_array().sum() == 9999
    assert (len(drawn(overview, "failing")), drawn(overview, "passing")) == (1, [])
    assert figure.axes[0].get_title("left") == "x[7777]"
    assert_nothing_overlaps(figure)


def test_it_says_which_of_256_chains_it_draws():
    draws = normal(256, 300)
    draws[123] += 2
    figure = figure_of(draws)
    assert figure.axes[0].get_title("left") == "x: 6 of 256 chains"
    assert "chain 123" in keys(figure.axes[0])
    assert_nothing_overlaps(figure)


HUGE = {
    "healthy": lambda: labelled(x=normal()),
    "positive": lambda: labelled(x=100 + normal()),
    **{name: getattr(fits, name) for name in ("shifted", *fits.CAUSES)},
}


@pytest.mark.parametrize("kind", HUGE)
def test_values_near_the_largest_float(kind):
    fit = HUGE[kind]()
    posterior = fit.get("posterior", fit)
    for name, draws in posterior.data_vars.items():
        posterior[name] = draws / abs(draws).max() * 1.7e308
    figure = mcmcdiag.check(fit).plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert np.isfinite([axes.axis() for axes in figure.axes]).all()
    assert "/ 1e258" in figure.axes[-3].get_title("left")


@every_cause
def test_names_stay_text(cause):
    figure = figure_of(fits.with_hostile_names(fits.CAUSES[cause]()))
    ours = [text for text in figure.findobj(Text) if "$_{$" in text.get_text()]
    assert len(ours) >= 3
    assert not any(text.get_parse_math() or "\x1b" in text.get_text() for text in ours)


@pytest.mark.parametrize("labels", [fits.HOSTILE, [f"{'a long label ' * 20}{n}" for n in range(4)]])
def test_labels_stay_text_and_overlap_nothing(labels):
    draws = normal(4, 500, 4) + fits.ONE_CHAIN[..., None] * [1, 2, 4, 3]
    figure = figure_of(labelled(x=draws).assign_coords(cell=labels, chain=labels))
    assert figure.axes[-3].get_title("left").startswith(f"x[{labels[2][:10]}")
    assert_nothing_overlaps(figure)


def test_nothing_overlaps_for_a_real_fit():
    assert_nothing_overlaps(figure_of(CENTRED))
