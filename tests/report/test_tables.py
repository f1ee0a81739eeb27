"""Quantiles, and tables cut to the digits that the draws support."""

import numpy as np
import pytest

import mcmcdiag
from mcmcdiag.words import rhat_text
from tests.helpers import quietly
from tests.report import fits
from tests.simulate import labelled, normal


def test_each_quantile_comes_with_its_own_mcse(posterior):
    table, usual = mcmcdiag.table(posterior, probs=(0.025, 0.975)), mcmcdiag.table(posterior)
    assert [name for name in table if "q" in name] == ["q2.5", "q97.5", "mcse_q2.5", "mcse_q97.5"]
    assert table["mcse_q97.5"]["mu"] == mcmcdiag.mcse(posterior, method="quantile", prob=0.975).mu
    assert table["q2.5"]["mu"] == np.sort(posterior.mu, axis=None)[99]
    assert table.ess_tail.equals(usual.ess_tail)
    assert mcmcdiag.table(posterior, probs=np.arange(5, 96) / 100).shape == (5, 2 * 91 + 9)
    with pytest.raises(ValueError, match="probs must"):
        mcmcdiag.summary(posterior, probs=[2.5, 97.5])


@pytest.mark.parametrize(
    ("scale", "mean", "error"),
    [
        (1, "12.33", "0.016"),
        (300, "3699", "4.7"),
        (3e4, "369900", "470"),
        (1e-9, "1.233e-08", "1.6e-11"),
    ],
)
def test_digits_follow_the_mcse(scale, mean, error):
    row = mcmcdiag.table(scale * (normal(4, 1000) + 12.345), rounded=True).loc["x"]
    assert (row["mean"], row["mcse_mean"]) == (mean, error)


def test_exact_values_stand_whole():
    table = mcmcdiag.table(
        labelled(x=np.full((4, 1000), 0.125), n=np.rint(2 * normal(4, 1000))), rounded=True
    )
    assert (table["mean"]["x"], table.r_hat["x"], table.q95["n"]) == ("0.125", "NaN", "3")


def test_rounding_never_hides_a_high_rhat():
    assert [rhat_text(value, 1.01) for value in (1.0096, 1.01, 1.0101)] == [
        "1.010",
        "1.010",
        "1.011",
    ]


def test_one_variables_rows(posterior):
    table = mcmcdiag.table(posterior)
    assert table[table.variable == "theta"].equals(mcmcdiag.table(posterior, var_names="theta"))


def test_columns_come_as_asked_with_any_quantile(posterior):
    columns = ["q97.5", "mean", "verdict", "q2.5", "mcse_q2.5", "q5"]
    table = mcmcdiag.table(posterior, columns=columns)
    assert list(table) == columns
    numbers = table.drop(columns="verdict")
    assert numbers.equals(mcmcdiag.table(posterior, probs=[0.025, 0.05, 0.975])[list(numbers)])
    assert set(table.verdict) == {"ok"}
    assert list(mcmcdiag.table(posterior, columns="r_hat")) == ["r_hat"]


def test_chosen_columns_are_rounded_by_an_mcse_that_is_not_shown():
    table = mcmcdiag.table(normal(4, 1000) + 12.345, columns=["mean", "verdict"], rounded=True)
    assert table.loc["x"].tolist() == ["12.33", "ok"]


@pytest.mark.parametrize("name", ["rhat", "q", "q100", "q-5", "q2,5", 3])
def test_an_unknown_column_is_refused_with_the_choices(name, posterior):
    with pytest.raises(ValueError, match=r"Unknown column .*'r_hat'.*'verdict'"):
        mcmcdiag.table(posterior, columns=["mean", name])


def test_the_verdict_column_blames_only_the_failing_cell(posterior):
    posterior = posterior.assign_coords(school=fits.HOSTILE)
    posterior.theta[0, :, 3] += 1
    with quietly():
        verdicts = mcmcdiag.table(posterior, columns="verdict").verdict
    assert verdicts.tolist() == ["ok"] * 4 + ["chains differ in location"]
    assert verdicts[verdicts != "ok"].to_dict() == mcmcdiag.check(posterior).cells.cause.to_dict()


def test_no_cell_is_ok_if_the_fit_as_a_whole_is_to_blame():
    for fit, cause in ((fits.diverging(2), "divergences"), (normal(1, 2000), "too few chains")):
        with quietly():
            assert set(mcmcdiag.table(fit, columns="verdict").verdict) == {cause}
