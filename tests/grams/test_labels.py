"""Very many labels, against the dense delta kernel."""

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hsic
from hsic.engine.planner import Job
from hsic.engine.schemes import random_orders
from hsic.grams.choose import pair_of
from hsic.grams.labels import LabelPair, Labels
from hsic.inputs.variables import as_variable

N = 60


def labels(codes):
    kernel_set = hsic.Delta().kernel_set(as_variable(codes))
    return Labels(kernel_set, np.unique(codes, return_inverse=True)[1])


@given(
    st.sampled_from(["labels", "numbers", "ties"]),
    st.booleans(),
    st.sampled_from(["unbiased", "biased"]),
    st.integers(0, 99),
)
def test_scores_and_moments_match_dense_matrices(other, flipped, estimator, seed):
    rng = np.random.default_rng(seed)
    x, y = (
        rng.geometric(0.1, N),
        {"labels": rng.geometric(0.2, N), "numbers": rng.normal(size=N), "ties": np.arange(N) % 3}[other],
    )
    kernel = hsic.Delta() if other == "labels" else hsic.Gaussian(1)
    step = -1 if flipped else 1
    fast = LabelPair(*(labels(x), labels(y) if other == "labels" else hsic.factor(y, kernel))[::step], estimator)
    variables, kernels = (as_variable(x), as_variable(y))[::step], (hsic.Delta(), kernel)[::step]
    slow = pair_of(*variables, kernels, hsic.Exact("dense"), estimator, 0, Job(N, 99, test=True))
    np.testing.assert_allclose([fast.hsic(), fast.cka()], [slow.hsic(), slow.cka()], atol=1e-10)
    orders = random_orders(2, N, rng), random_orders(3, N, rng)
    np.testing.assert_allclose(fast.crossed(*orders), slow.crossed(*orders), atol=1e-4)
    np.testing.assert_allclose(
        fast.rotated(*orders[:1], orders[1][1], N), slow.rotated(*orders[:1], orders[1][1], N), atol=1e-4
    )
    dense = slow.y if fast.flipped else slow.x
    np.testing.assert_allclose(fast.labels.centred_rows(slice(5)), dense.centred_rows(slice(5)), atol=1e-10)
    for name, value in vars(dense.third_moments).items():
        assert getattr(fast.labels.third_moments, name) == pytest.approx(value, rel=1e-4, abs=1e-4), name


@pytest.mark.parametrize("null", [hsic.Permutation(99), hsic.Spectral()], ids=repr)
def test_one_label_among_a_thousand_is_found_and_the_level_holds(null):
    def pvalue(seed, related):
        rng = np.random.default_rng(seed)
        x = rng.permutation(np.arange(4000) % 1000)
        y = x == 7 if related else rng.random(4000) < 0.3
        return hsic.independence_test(x, y, kernel=(hsic.Delta(), hsic.Adaptive()), null=null, rng=seed).pvalue

    assert all(pvalue(seed, True) <= 0.05 for seed in range(5))
    oracles.assert_level(pvalue(seed, False) for seed in range(100))


def test_two_columns_of_very_many_labels_take_little_memory():
    import tracemalloc

    rng = np.random.default_rng(0)
    x, y = rng.integers(20_000, size=(2, 100_000))
    y[:2000] = x[:2000]
    tracemalloc.start()
    result = hsic.independence_test(x, y, kernel=hsic.Delta(), null=hsic.Permutation(99), rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (result.pvalue, result.approximation[0].exact) == (0.01, True)
    assert peak < 1e8
