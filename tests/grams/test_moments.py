"""HSIC from sums over rows, against the formula on whole Gram matrices."""

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hsic.grams.moments import CrossMoments


@given(st.integers(5, 40), st.sampled_from(["unbiased", "biased"]), st.integers(0, 99))
def test_batched_moments_of_two_pieces_add_up_to_hsic(n, estimator, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(3, n, 4)) + 2, rng.exponential(size=(n, 2))
    weights = rng.random((2, 4)), rng.random((3, 2))
    moments = CrossMoments.of(x[:, :2], y[:2], *weights) + CrossMoments.of(x[:, 2:], y[2:], *weights)
    expected = [
        [[oracles.hsic(a * v @ a.T, y * w @ y.T, estimator) for w in weights[1]] for v in weights[0]] for a in x
    ]
    np.testing.assert_allclose(moments.inner().hsic(estimator), expected, atol=1e-10)
    centred = CrossMoments.of(x - x.mean(axis=1, keepdims=True), y - y.mean(axis=0), *weights)
    np.testing.assert_allclose(centred.inner(centred=True).hsic(estimator), expected, atol=1e-10)


@pytest.mark.parametrize("estimator", ["unbiased", "biased"])
def test_a_weight_counts_a_row_that_many_times(estimator):
    rng = np.random.default_rng(0)
    (x, y), counts = rng.normal(size=(2, 12, 3)), rng.integers(4, size=12)
    a, b = np.repeat(x, counts, axis=0), np.repeat(y, counts, axis=0)
    found = CrossMoments.of(x, y, row_weights=counts).inner().hsic(estimator)
    assert found.item() == pytest.approx(oracles.hsic(a @ a.T, b @ b.T, estimator))
