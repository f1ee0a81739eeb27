"""R*."""

import numpy as np
import pytest

import mcmcdiag
from tests.simulate import ar1, labelled, normal


def test_healthy_slow_chains_cannot_be_told_apart():
    assert mcmcdiag.rstar(ar1(0.8, 4, 1000, 5)) == pytest.approx(1, abs=0.25)


def test_one_chain_with_another_correlation():
    draws = normal(4, 1000, 2)
    correlation = np.c_[[0.95, 0.95, 0.95, -0.95]]
    draws[..., 1] = correlation * draws[..., 0] + np.sqrt(1 - 0.95**2) * draws[..., 1]
    assert mcmcdiag.rstar(draws) == mcmcdiag.rstar(draws) > 1.4


def test_large_models_are_sampled():
    data = labelled(x=normal(40, 40, 500), scale=normal(40, 40, seed=1) + np.arange(40)[:, None])
    assert data.mcmcdiag.rstar() > 2


@pytest.mark.parametrize(
    ("draws", "message"),
    [(normal(1, 100), "2 chains"), (np.ones((4, 100)), "constant"), (normal() * np.nan, "NaN")],
)
def test_bad_input(draws, message):
    with pytest.raises(ValueError, match=message):
        mcmcdiag.rstar(draws)
