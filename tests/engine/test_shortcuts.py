"""The quick ways to sort and to correlate give what the plain ways do."""

import numpy as np
import pytest

from mcmcdiag.engine import loops
from mcmcdiag.engine.conventions import ARVIZ, PAPER
from mcmcdiag.engine.draws import Draws
from mcmcdiag.engine.scratch import Scratch
from mcmcdiag.estimators import ess
from tests.simulate import ar1, normal


@pytest.mark.parametrize("n_draws", [1, 2, 7, 100, 1000, 5000, 70_000])
def test_ranking_is_the_stable_sort(n_draws):
    draws = normal(4, n_draws)
    apart = np.arange(-2, 2)[:, None]
    cells = [draws, draws.round(), np.exp(30 * draws), draws + 1e9, draws * 1e-320, draws * 3e307]
    cells += [draws + 1e6 * apart, draws.round(1) + 1e12 * apart, np.ones_like(draws)]
    with np.errstate(all="ignore"):
        block = Draws(np.array(cells), PAPER, Scratch())
        ranking = block.ranking
    np.testing.assert_array_equal(ranking.ordered, np.sort(block.values))
    np.testing.assert_array_equal(ranking.positions, block.values.argsort(kind="stable"))


@pytest.mark.parametrize("convention", [PAPER, ARVIZ], ids=lambda convention: convention.name)
@pytest.mark.parametrize("n_draws", [*range(30, 140, 3), 257, 1000, 1283, 6001])
def test_leading_lags_give_the_time_that_all_lags_do(convention, n_draws):
    cells = [ar1(phi, 3, n_draws, 8, seed=n_draws) for phi in (-0.5, 0.5, 0.9, 0.99)]
    cells.append(cells[1] + 0.3 * np.arange(3)[:, None, None])
    draws = Draws(np.concatenate(cells, -1).transpose(2, 0, 1), convention, Scratch())
    length = draws.halves.length
    rule = length, (length - convention.unpaired_lags) // 2, convention.drops_negative_last_lag
    for series in (draws.split, draws.at_most(draws.mean)):
        rows = np.arange(draws.n_cells)
        rho = series.autocorrelations(rows, convention.autocovariance_ddof)
        quick = ess._autocorrelation_time(draws, series, declined=0 * rows)
        np.testing.assert_allclose(quick, loops.geyer_time(rho, *rule), rtol=1e-9, atol=1e-12)
