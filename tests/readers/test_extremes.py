"""Draws at the very edge of what floats can tell."""

import itertools

import numpy as np
import pytest

import mcmcdiag
from tests.helpers import outcome, quietly
from tests.simulate import normal


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.1, 0), (3, 0.7), (1e-7, 5), (-1e9, 1)])
def test_a_time_of_exactly_zero_is_antithetic(scale, offset):
    halves = [[0, 1, 0, 1], [1, 0, 0, 0], [1, 0, 1, 1], [1, 1, 0, 0]]
    for order in itertools.permutations(halves):
        draws = np.reshape(order, (2, 8)) * float(scale) + offset
        assert outcome("ess", draws, "mean")[1] == "antithetic"


@pytest.mark.parametrize("centre", [1.5, -1.5, 0])
def test_draws_near_the_largest_float_have_a_finite_mean(centre):
    draws = centre + normal() / 20
    with quietly():
        mean = mcmcdiag.summary(draws * 1e308).x.sel(summary="mean")
    assert float(mean) == pytest.approx(draws.mean() * 1e308)
