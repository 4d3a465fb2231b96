import dataclasses

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import hsic


def cauchy_kernel(a, b):
    return 1 / (1 + cdist(a, b, "sqeuclidean"))


def matern(nu):
    from scipy.special import gamma, kv

    def formula(a, b):
        r = np.maximum(np.sqrt(2 * nu) * cdist(a, b) / 1.3, 1e-30)
        return 2 ** (1 - nu) / gamma(nu) * r**nu * kv(nu, r)

    return hsic.Matern(1.3, nu), formula


KERNELS = {
    "gaussian": (hsic.Gaussian(0.7), lambda a, b: np.exp(-cdist(a, b, "sqeuclidean") / (2 * 0.49))),
    "laplace": (hsic.Laplace(2), lambda a, b: np.exp(-cdist(a, b) / 2)),
    **{f"matern {nu}": matern(nu) for nu in (0.5, 1.5, 2.5)},
    "linear": (hsic.Linear(), lambda a, b: a @ b.T),
    "polynomial": (hsic.Polynomial(3, 0.5), lambda a, b: (a @ b.T + 0.5) ** 3),
    "distance": (hsic.Distance(), lambda a, b: cdist(a, 0 * b) + cdist(0 * a, b) - cdist(a, b)),
    "delta": (hsic.Delta(), lambda a, b: 1.0 * (cdist(a, b) == 0)),
    "own": (cauchy_kernel, cauchy_kernel),
}


@pytest.mark.parametrize("name", KERNELS)
@pytest.mark.parametrize("columns", [1, 2, 4])
@pytest.mark.parametrize("approximation", [None, hsic.Exact("dense"), hsic.Exact("cholesky"), hsic.Nystrom(300, 0)])
def test_every_kernel_in_every_representation_matches_its_formula(name, columns, approximation):
    kernel, formula = KERNELS[name]
    rng = np.random.default_rng(columns)
    x = rng.normal(size=(230, columns)).round(0 if name == "delta" else 1)
    y = (x**2 + rng.normal(size=x.shape)).round(0 if name == "delta" else 2)
    np.testing.assert_allclose(kernel(x, y), formula(x, y), atol=1e-11)
    k, m = formula(x, x), formula(y, y)
    for estimator in ("unbiased", "biased"):
        options = {"kernel": kernel, "estimator": estimator, "approximation": approximation, "rng": 0}
        assert hsic.statistic(x, y, **options) == pytest.approx(oracles.hsic(k, m, estimator), rel=1e-8)
        assert hsic.cka(x, y, **options) == pytest.approx(oracles.cka(k, m, estimator), rel=1e-8)


@given(
    st.integers(0, 99),
    st.sampled_from([2, 3, 5, 40, 400, 900]),
    st.sampled_from([1, 2, 5]),
    st.sampled_from(["normal", "cauchy", "tied", "zeros", "grid", "outlier"]),
)
def test_the_default_bandwidth_is_the_median_non_zero_distance(seed, n, columns, kind):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, columns))
    x = {
        "normal": x,
        "cauchy": x / rng.normal(size=x.shape),
        "tied": x.round(1),
        "zeros": x * (rng.random((n, 1)) < 0.15),
        "grid": np.arange(x.size, dtype=float).reshape(x.shape),
        "outlier": np.vstack([x, np.full(columns, 1e12)]),
    }[kind]
    x[0] += 1
    assert hsic.Gaussian().fit(x).bandwidth == pytest.approx(oracles.median_distance(x), rel=1e-10)


def test_fitting_returns_a_new_frozen_value():
    kernel = hsic.Gaussian()
    assert kernel.fit([0, 1, 3]) == hsic.Gaussian(2.0)
    assert kernel.bandwidth is None
    with pytest.raises(dataclasses.FrozenInstanceError):
        kernel.bandwidth = 1


def test_precomputed_matrices_give_the_same_test():
    x, y = hsic.datasets.parabola(60, noise=1, rng=0)
    direct = hsic.independence_test(x, y, kernel=hsic.Gaussian(), rng=0)
    given_matrices = hsic.independence_test(oracles.gaussian(x), oracles.gaussian(y), kernel=hsic.Precomputed(), rng=0)
    assert given_matrices.statistic == pytest.approx(direct.statistic)
    assert given_matrices.pvalue == direct.pvalue


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda x: hsic.Gaussian(0), "bandwidth must be"),
        (lambda x: hsic.Gaussian(np.nan), "bandwidth must be"),
        (lambda x: hsic.Matern(nu=2), "nu must be one of"),
        (lambda x: hsic.Nystrom(0), "rank must be at least 1"),
        (lambda x: hsic.statistic(x, x, kernel=hsic.Gaussian), "parentheses"),
        (lambda x: hsic.statistic(x, x, kernel="rbf"), "kernel must be"),
        (lambda x: hsic.statistic(x, x, estimator="both"), "estimator must be one of"),
        (lambda x: hsic.statistic(x, x, kernel=hsic.Precomputed()), "square"),
        (lambda x: hsic.statistic(np.tri(9), np.eye(9), kernel=hsic.Precomputed()), "not symmetric"),
        (lambda x: hsic.statistic(x, x, kernel=lambda a, b: a[:, 0]), "returned shape"),
        (lambda x: hsic.statistic(x, list("abcabcabc")), "y holds categories"),
        (lambda x: hsic.statistic(x, x, hsic.Distance(), approximation=hsic.RandomFeatures()), "Use Nystrom"),
    ],
)
def test_bad_choices_name_their_cause(build, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build(np.arange(9.0))
