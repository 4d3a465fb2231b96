"""The short way for one batch gives the slow formulas' values, or declines."""

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import hsic
from hsic.similarity.batch import measure_batch

KERNELS = [hsic.Linear(), hsic.Gaussian(), hsic.Gaussian(2), hsic.Laplace(), hsic.Matern(nu=2.5), hsic.Distance()]
ESTIMATORS = st.sampled_from(["unbiased", "biased"])


@settings(max_examples=150)
@given(
    st.sampled_from(KERNELS),
    st.sampled_from([*KERNELS, None]),
    ESTIMATORS,
    st.integers(8, 90),
    st.sampled_from([1, 2, 5, 60]),
    st.booleans(),
)
def test_it_takes_ordinary_batches(left, right, estimator, n, width, tied):
    x, noise = np.random.default_rng(n).normal(size=(2, n, width)).round(1 if tied else 9) / width**0.25
    y, kernels = np.abs(x) + noise, (left, right or left)
    grams = kernels[0](x), kernels[1](y)
    for normalised, slow in (False, oracles.hsic), (True, oracles.cka):
        value, _ = measure_batch(x, y, kernels, estimator, normalised)
        assert value == pytest.approx(slow(*grams, estimator), rel=1e-8, abs=1e-13)


@given(st.integers(230, 1100), ESTIMATORS)
def test_sorting_with_ties_and_an_offset(n, estimator):
    x, noise = np.random.default_rng(n).standard_t(3, (2, n, 1))
    x, y = x.round(1), np.abs(x) + noise
    value, _ = measure_batch(x + 1e6, y, [hsic.Distance()] * 2, estimator, False)
    assert value == pytest.approx(oracles.hsic(cdist(x, x), cdist(y, y), estimator), rel=1e-8)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-12)])
@pytest.mark.parametrize("estimator", ["unbiased", "biased"])
def test_large_layers_are_multiplied_as_they_are(dtype, tolerance, estimator):
    x, noise = np.random.default_rng(0).normal(size=(2, 4000, 200)).astype(dtype)
    x, y = np.maximum(x, 0), (x + noise)[:, :170]
    expected = hsic.cka_matrix([x.astype(float)], [y.astype(float)], estimator=estimator)[0, 0]
    assert measure_batch(x, y, [hsic.Linear()] * 2, estimator, True)[0] == pytest.approx(expected, rel=tolerance)
    assert measure_batch(x + 1000, y, [hsic.Linear()] * 2, estimator, True) is None


SPOILED = {
    "tiny": lambda x: x * 1e-160,
    "huge": lambda x: x * 1e160,
    "offset": lambda x: x + 1e9,
    "outlier": lambda x: np.vstack([x[:1] + 1e9, x[1:]]),
    "constant": lambda x: 0 * x + 0.1,
    "huge integers": lambda x: (x * 10).astype(np.int64) + 2**60,
}


@pytest.mark.parametrize("spoil", SPOILED.values(), ids=SPOILED)
@pytest.mark.parametrize("width", [1, 4, 100])
def test_extreme_values_get_the_checked_answer(spoil, width):
    x, noise = np.random.default_rng(0).normal(size=(2, 40, width))
    x, y = spoil(x), x + noise
    for kernel in KERNELS:
        assert hsic.cka(x, y, kernel) == pytest.approx(hsic.cka_matrix([x], [y], kernel)[0, 0], rel=1e-7, abs=1e-12)


@pytest.mark.parametrize("kernel", [*KERNELS, hsic.Delta()], ids=repr)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_missing_value_is_still_named(kernel, bad):
    x = np.arange(20.0) % 7
    with pytest.raises(ValueError, match="row 3"):
        hsic.statistic(x, np.where(np.arange(20) == 3, bad, x), kernel)
