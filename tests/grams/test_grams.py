"""Each way of scoring many pairings, against the dense formula on one pairing at a time."""

import itertools

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import hsic
from hsic.engine.planner import Job
from hsic.engine.schemes import random_orders
from hsic.grams.choose import pair_of
from hsic.grams.random_tables import random_tables
from hsic.grams.table_pair import TablePair
from hsic.inputs.variables import as_variable
from hsic.tails.moments import third_moment

METHODS = ["dense", "cholesky"]
ESTIMATORS = ["unbiased", "biased"]


def make_pair(x, y, kernel, approximation=None, estimator="unbiased"):
    return pair_of(as_variable(x), as_variable(y), kernel, approximation, estimator, 0, Job(len(x), 999, test=True))


@given(st.sampled_from([4, 7, 50, 261]), st.sampled_from(METHODS), st.sampled_from(ESTIMATORS), st.integers(0, 99))
def test_crossed_and_rotated_pairings_match_the_formula(n, method, estimator, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=n), rng.exponential(size=(n, 2))
    k, m = oracles.gaussian(x), oracles.gaussian(y)
    pair = make_pair(x, y, hsic.Gaussian(), hsic.Exact(method), estimator)
    x_orders, y_orders = random_orders(2, n, rng), random_orders(3, n, rng)

    def check(score, a, b):
        expected = oracles.hsic(k[np.ix_(a, a)], m[np.ix_(b, b)], estimator)
        assert pair.hsic(score)[0, 0] == pytest.approx(expected, abs=1e-5 / n)

    crossed, rotated = pair.crossed(x_orders, y_orders), pair.rotated(x_orders, y_orders[1], n)
    for i, j in itertools.product(range(2), range(3)):
        check(crossed[i, j], x_orders[i], y_orders[j])
        check(rotated[i, -j], x_orders[i], np.roll(y_orders[1], j))
    for period, step in (2, n // 4), (3, n // 3):
        moving = period * step
        order = np.append(np.roll(y_orders[1][:moving], -step), y_orders[1][moving:])
        check(pair.rotated(x_orders, y_orders[1], period, n - moving)[1, 1], x_orders[1], order)
        check(pair.crossed_rotations(x_orders, y_orders, period, n - moving)[3, 1], x_orders[1], order)


@pytest.mark.parametrize("role", ["strata", "clusters"])
def test_dense_matrices_are_cycled_at_the_right_level(role, monkeypatch):
    monkeypatch.setattr("hsic.engine.planner.CYCLED_ROWS", 0)
    monkeypatch.delattr("hsic.grams.dense_pair.DensePair.crossed")
    labels = np.repeat([0, 1], [29, 37]) if role == "strata" else np.repeat(np.arange(29), [2] * 14 + [3] * 15)
    options = {"kernel": hsic.Laplace(), "null": hsic.Permutation(99, **{role: labels})}

    def rejections(runs, effect):
        count = 0
        for rng in map(np.random.default_rng, range(runs)):
            x, y = 2 * rng.normal(size=(2, 29))[:, labels] + rng.normal(size=(2, len(labels)))
            count += hsic.independence_test(x, y + effect * x, rng=rng, **options).reject
        return count

    assert oracles.fewest_rejections(600) <= rejections(600, 0) <= oracles.most_rejections(600)
    assert rejections(20, 1.5) >= 18


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_the_three_moments_are_those_of_all_permutations(method, estimator):
    x, y = np.random.default_rng(0).exponential(size=(2, 7))
    x[1] = x[0] = x[2] = x[3] = x[4]
    pair = make_pair(x, y, hsic.Gaussian(), hsic.Exact(method), estimator)
    scores = pair.crossed(np.arange(7)[None], np.array(list(itertools.permutations(range(7))))).astype(float)
    skewness = third_moment(pair.x.third_moments, pair.y.third_moments, 7, estimator) / pair.deviation**3
    np.testing.assert_allclose([np.mean(scores**k) for k in (1, 2, 3)], [0, 1, skewness[0, 0]], atol=2e-3)


def test_the_adaptive_bank_is_the_same_in_features_and_in_tiles():
    x, y = hsic.datasets.circle(150, noise=0.5, rng=0)
    features, tiles = (make_pair(x, y, hsic.Adaptive(), each) for each in (None, hsic.Exact("dense")))
    np.testing.assert_allclose(features.scores, tiles.scores, atol=1e-9)
    orders = random_orders(3, 150, np.random.default_rng(0))
    np.testing.assert_allclose(features.crossed(orders, orders), tiles.crossed(orders, orders), atol=1e-4)
    np.testing.assert_allclose(features.x.alignment(), tiles.x.alignment(), atol=1e-4)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_table_gives_the_statistic_and_the_null_of_its_rows(estimator):
    x, y = np.random.default_rng(0).poisson(1.5, (2, 3000))
    y = np.minimum(y, 3)
    pair = TablePair(hsic.factor(x.clip(0, 2), hsic.Gaussian(1)), hsic.factor(y, hsic.Gaussian(1)), estimator)
    expected = oracles.hsic(oracles.gaussian(x.clip(0, 2), 1), oracles.gaussian(y, 1), estimator)
    assert pair.hsic()[0, 0] == pytest.approx(expected, rel=1e-8)
    rng = np.random.default_rng(1)
    by_rows = pair.crossed(random_orders(40, 3000, rng), random_orders(50, 3000, rng))
    assert stats.ks_2samp(pair.shuffled(2000, rng).ravel(), by_rows.ravel()).pvalue > 1e-4


@given(st.integers(300, 700), st.sampled_from(ESTIMATORS), st.sampled_from([2, 15]))
def test_distance_covariance_by_sorting_matches_the_formula(n, estimator, digits):
    x, noise = np.random.default_rng(n).standard_t(2, (2, n))
    x, y = x.round(digits) + 1e3, (np.abs(x) + noise).round(digits)
    k, m = -np.abs(x[:, None] - x), -np.abs(y[:, None] - y)
    assert hsic.statistic(x, y, hsic.Distance(), estimator) == pytest.approx(oracles.hsic(k, m, estimator), rel=1e-9)
    assert hsic.cka(x, y, hsic.Distance(), estimator) == pytest.approx(oracles.cka(k, m, estimator), rel=1e-9)


@pytest.mark.parametrize("size", [1, 10**4, 10**9])
def test_random_tables_have_the_right_margins_and_covariance(size):
    rows, columns = np.array([3, 0, 9, 1, 7]) * size, np.array([5, 11, 4]) * size
    tables = random_tables(rows, columns, 4000, np.random.default_rng(0))
    assert (tables.sum(axis=2) == rows).all()
    assert (tables.sum(axis=1) == columns).all()
    n = rows.sum()
    r, c = rows / n, columns / n
    deviations = (tables - n * np.outer(r, c)).reshape(4000, -1) / np.sqrt(n)
    covariance = np.kron(np.diag(r) - np.outer(r, r), np.diag(c) - np.outer(c, c)) * n / (n - 1)
    np.testing.assert_allclose(deviations.T @ deviations / 4000, covariance, atol=0.006)


@pytest.mark.parametrize(
    ("kernel", "approximation", "tolerance"),
    [
        (hsic.Gaussian(), None, 1e-10),
        (hsic.Gaussian(), hsic.Nystrom(60), 0.05),
        (hsic.Gaussian(), hsic.RandomFeatures(4001), 0.08),
        (hsic.Laplace(), hsic.RandomFeatures(4000), 0.08),
        (hsic.Matern(), hsic.RandomFeatures(4000), 0.08),
    ],
)
def test_public_factors_give_the_centred_gram_matrix(kernel, approximation, tolerance):
    x = np.random.default_rng(0).uniform(size=(120, 2))
    factor = hsic.factor(x, kernel, approximation=approximation, rng=0)
    assert factor.features.shape == (120, factor.rank)
    np.testing.assert_allclose(factor.features @ factor.features.T, oracles.centre(factor.kernel(x)), atol=tolerance)


def test_results_state_their_representation():
    rng = np.random.default_rng(0)

    def names(n, columns, **options):
        result = hsic.independence_test(*rng.normal(size=(2, n, columns)), null=hsic.Permutation(19), rng=0, **options)
        assert any("approximation" in note for note in result.notes) != result.approximation[0].exact
        return [each.name for each in result.approximation], result.ranks

    assert names(1500, 1, kernel=hsic.Gaussian())[0] == ["cholesky"] * 2
    assert names(300, 9, kernel=hsic.Gaussian()) == (["dense"] * 2, (None, None))
    assert names(200_000, 1) == (["binned"] * 2, (44, 44))
    assert names(2600, 3)[0] == ["nystrom"] * 2
    mixed = (hsic.Nystrom(7), hsic.RandomFeatures(5))
    assert names(90, 3, approximation=mixed) == (["nystrom", "random features"], (7, 5))


def test_impossible_requests_are_refused_with_size_and_remedy():
    x = np.random.default_rng(0).normal(size=(300_000, 4))
    with pytest.raises(ValueError, match=r"GB.*Nystrom"):
        hsic.independence_test(x, x, kernel=hsic.Gaussian(1), approximation=hsic.Exact())
    with pytest.raises(ValueError, match=r"GB.*smaller rank"):
        hsic.statistic(x, x, hsic.Gaussian(1), approximation=hsic.RandomFeatures(10**6))
    with pytest.raises(ValueError, match="Spectral"):
        hsic.Permutation(10**10)
