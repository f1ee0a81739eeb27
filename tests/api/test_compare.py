"""Did the estimates change between two fits?"""

import numpy as np
import pandas as pd
import pytest

import mcmcdiag
from tests.report import fits
from tests.simulate import ar1, labelled, normal

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def run(seed, n_cells=4):
    return labelled(x=ar1(0.3, 4, 1000, n_cells, seed=seed))


@pytest.mark.parametrize("scale", [1, 1e-150, 1e150])
def test_a_shift_and_a_change_of_sd_are_found(scale):
    before, after = run(0), run(1)
    after["x"] = after.x * [1, 1, 1.5, 0.7] + [0, 0.5, 0, 0]
    result = mcmcdiag.compare(before * scale, after * scale)
    assert result.differs.to_dict() == {"x[0]": False, "x[1]": True, "x[2]": True, "x[3]": True}
    np.testing.assert_allclose(result.difference_in_sd, [0, 0.5, 0, 0], atol=0.1)
    np.testing.assert_allclose(result.sd_ratio, [1, 1, 1.5, 0.7], rtol=0.06)
    assert result.attrs == {"verdict_before": "pass", "verdict_after": "pass"}


def test_the_columns_follow_from_the_two_tables():
    result, before, after = mcmcdiag.compare(run(0), run(1)), *map(mcmcdiag.table, (run(0), run(1)))
    expected = {
        "mean_before": before["mean"],
        "mean_after": after["mean"],
        "difference_in_mcse": (after["mean"] - before["mean"])
        / np.hypot(before.mcse_mean, after.mcse_mean),
        "ess_ratio": after.ess_bulk / before.ess_bulk,
    }
    pd.testing.assert_frame_equal(result[list(expected)], pd.DataFrame(expected))


def test_two_runs_of_one_posterior_differ_nowhere_among_many_cells():
    result = mcmcdiag.compare(run(0, 2000), run(1, 2000))
    assert abs(result.difference_in_mcse).max() > 3
    assert not result.differs.any()


def test_a_difference_that_is_certain_but_immaterial():
    before, after = normal(4, 50_000), normal(4, 50_000, seed=1) + 0.05
    (row,) = mcmcdiag.compare(before, after).itertuples()
    assert row.difference_in_mcse > 10
    assert not row.differs


def test_constants_differ_only_beyond_rounding():
    before, after = (
        run(seed).assign(c=run(0).x * 0 + constants)
        for seed, constants in enumerate([[1, 0, 0.3, 1], [1, 0, 0.1 + 0.2, 2]])
    )
    differs = mcmcdiag.compare(before, after).differs
    assert differs[differs].index.tolist() == ["c[3]"]


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_fit_that_fails_its_check_is_named(when):
    given = {"before": fits.diverging(0), "after": fits.diverging(0), when: fits.diverging(2)}
    with pytest.warns(UserWarning, match=rf"fit {when} does not pass .*divergences") as caught:
        result = mcmcdiag.compare(**given)
    assert [warning.filename for warning in caught] == [__file__]
    assert [name for name, verdict in result.attrs.items() if verdict == "fail"] == [
        f"verdict_{when}"
    ]


def test_cells_are_matched_by_label(posterior):
    before = posterior.assign_coords(school=fits.HOSTILE)
    before["theta"] = before.theta + 10 * np.arange(4)
    after = before.isel(school=[3, 1, 0]).rename(mu="nu")
    result = mcmcdiag.compare(before, after)
    assert result.index.tolist() == [f"theta[{fits.HOSTILE[n]}]" for n in (0, 1, 3)]
    assert result.mean_after.equals(result.mean_before)
    assert mcmcdiag.compare(before, before, var_names="mu").index.tolist() == ["mu"]


def test_fits_whose_cells_cannot_be_matched(posterior):
    with pytest.raises(ValueError, match=r"no cell in common.*'mu'.*'x\[0\]'"):
        mcmcdiag.compare(posterior, run(0))
    with pytest.raises(ValueError, match=r"theta\[a\].* twice"):
        mcmcdiag.compare(posterior, posterior.assign_coords(school=list("aabc")))


def test_saved_diagnostics_compare_as_their_draws_do(fit, posterior):
    expected, saved = mcmcdiag.compare(fit, posterior + 1), mcmcdiag.save(fit)
    fit.unlink()
    for before in (saved, mcmcdiag.load(saved)):
        pd.testing.assert_frame_equal(mcmcdiag.compare(before, posterior + 1), expected)
