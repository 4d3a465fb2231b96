import json

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import hsic

X, E, Z = np.random.default_rng(0).normal(size=(3, 120))
Y = X**2 + 0.5 * E


@given(st.integers(0, 1000), st.integers(8, 60), st.integers(1, 4), st.integers(0, 3))
def test_distances_are_those_of_all_pairs(seed, n, columns, digits):
    x = (3 * np.random.default_rng(seed).normal(size=(n, columns))).round(digits)
    found, distances = hsic.distance_summary(x).x, pdist(x)
    assert found.ties == pytest.approx(np.mean(distances == 0))
    expected = np.quantile(distances[distances > 0], list(found.quantiles))
    np.testing.assert_allclose(list(found.quantiles.values()), expected)
    assert found.median == hsic.Gaussian().fit(x).bandwidth


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
def test_bandwidth_verdicts(unit):
    verdicts = [hsic.distance_summary(X * unit, bandwidth=width * unit).x.verdict for width in (1e-3, 1, 100)]
    assert verdicts == ["too narrow", "suitable", "too wide"]


def test_each_variable_is_judged_in_its_own_units():
    summary = hsic.distance_summary({"m": X}, {"mm": 1000 * X}, bandwidth=1)
    assert "suitable for m." in str(summary)
    assert "too narrow for mm." in str(summary)


def test_distances_of_many_rows_and_of_a_constant():
    x = np.random.default_rng(0).random(100_000)
    summary = hsic.distance_summary(x, np.ones(len(x)), bandwidth=1)
    for share, value in summary.x.quantiles.items():
        assert value == pytest.approx(1 - (1 - share) ** 0.5, abs=0.003)
    assert (summary.y.ties, summary.y.verdict, summary.to_dict()["y"]["median"]) == (1, None, None)
    assert "y is constant" in str(summary)


@pytest.mark.parametrize("change", [lambda x: x, lambda x: x * 1e200, lambda x: x * 1e-200, lambda x: x + 1e9])
def test_correlations_of_powers(change):
    x, y = (np.array([(v - v.mean()) ** power for power in range(1, 5)]) for v in (X, Y))
    found = hsic.feature_correlations(change(X), Y)
    np.testing.assert_allclose(found.table, np.corrcoef(x, y)[:4, 4:], atol=1e-6)
    standard = [(v / v.std(axis=1, keepdims=True)).T for v in (x, y)]
    assert found.sum_of_squares == pytest.approx(hsic.statistic(*standard, hsic.Linear(), "biased"), rel=1e-5)


def test_powers_that_do_not_vary_have_no_correlation():
    assert not hsic.feature_correlations(np.tile([0.1, 0.7], 60), Y).table[1::2].any()
    assert hsic.feature_correlations(np.full(120, 0.3), Y).sum_of_squares == 0


def test_powers_refuse_what_has_none():
    with pytest.raises(ValueError, match="one column"):
        hsic.feature_correlations(np.c_[X, Z], Y)
    with pytest.raises(TypeError, match="categories"):
        hsic.feature_correlations(["a", "b"] * 60, Y)
    with pytest.raises(ValueError, match="at most 30"):
        hsic.feature_correlations(X, Y, 1000)


def test_the_tables_are_the_centred_gram_matrices_sorted_by_x():
    found, order = hsic.agreement(X, Y, hsic.Gaussian()), X.argsort()
    np.testing.assert_array_equal(found.rows, order)
    np.testing.assert_array_equal(found.y, Y[order])
    k, m = (oracles.centre(oracles.gaussian(v[order])) for v in (X, Y))
    np.testing.assert_allclose([found.gram_x, found.gram_y, found.product], [k, m, k * m], atol=1e-12)
    assert found.contributions.mean() == pytest.approx(found.statistic)


@pytest.mark.parametrize("kernel", [hsic.Linear(), hsic.Laplace(), hsic.Distance(), hsic.Polynomial(), hsic.Adaptive()])
@pytest.mark.parametrize("x", [X.round(1), np.c_[X, Z]])
def test_the_mean_product_is_hsic(x, kernel):
    found = hsic.agreement(x, Y, kernel)
    assert found.statistic == pytest.approx(hsic.statistic(x, Y, (found.kernel_x, found.kernel_y), "biased"))


def test_agreement_of_categories_and_of_precomputed_matrices():
    labels = np.where(X > 0, "high", "low")
    found = hsic.agreement(labels, oracles.gaussian(Y), (hsic.Delta(), hsic.Precomputed()))
    assert found.statistic == pytest.approx(hsic.statistic(labels, Y, (hsic.Delta(), hsic.Gaussian()), "biased"))


def test_contributions_point_to_where_the_dependence_is():
    x, y = np.random.default_rng(1).random((2, 3000))
    x[:300], y[:300] = 0.3 + 0.02 * x[:300], 0.7 + 0.02 * y[:300]
    found = hsic.agreement(x, y, hsic.Gaussian(0.05), max_rows=500, rng=0)
    assert found.n == 500
    assert "500 of the 3,000" in found.notes[0]
    assert np.mean(found.rows[found.contributions.argsort()[-30:]] < 300) > 0.9


@pytest.mark.parametrize("diagnose", [hsic.distance_summary, hsic.feature_correlations, hsic.agreement])
def test_missing_values_json_and_notebooks(diagnose):
    x = {"<b>": np.r_[np.nan, X[1:]]}
    with pytest.raises(ValueError, match="row 0"):
        diagnose(x, Y)
    found = diagnose(x, Y, nan_policy="omit")
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["n"] == 119
    assert "&lt;b&gt;" in found._repr_html_()
    assert "Dropped 1 row" in str(found)
