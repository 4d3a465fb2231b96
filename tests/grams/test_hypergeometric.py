"""Hypergeometric draws follow their exact law."""

import numpy as np
import pytest
from scipy import stats

from hsic.grams.hypergeometric import hypergeometric


@pytest.mark.parametrize(
    ("good", "bad", "drawn"),
    [(1, 1, 1), (3, 40, 20), (40, 3, 41), (1, 5000, 900), (500, 520, 480), (9000, 12, 8000), (400_000, 600_000, 3000)],
)
def test_the_law(good, bad, drawn):
    count, law = 200_000, stats.hypergeom(good + bad, good, drawn)
    found = hypergeometric(*np.full((count, 3), [good, bad, drawn]).T, np.random.default_rng(0))
    assert law.support()[0] <= found.min() <= found.max() <= law.support()[1]
    values = np.arange(found.min(), found.max() + 1)
    observed, expected = np.bincount(found - found.min()), count * law.pmf(values)
    common = expected > 10
    assert stats.chi2.sf(np.sum((observed - expected)[common] ** 2 / expected[common]), common.sum()) > 1e-4


def test_draws_that_are_certain():
    good, bad, drawn, expected = np.tile(
        [[0, 0, 0, 0], [1, 0, 1, 1], [0, 7, 3, 0], [5, 4, 9, 5], [5, 4, 0, 0]], (999, 1)
    ).T
    np.testing.assert_array_equal(hypergeometric(good, bad, drawn, np.random.default_rng(0)), expected)
