"""Tests whose variables depend on a fit."""

import numpy as np
import oracles
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import HuberRegressor, Lasso, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

import hsic


@pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian()], ids=repr)
def test_residual_level_and_power(kernel):
    def rejects(seed, spread):
        rng = np.random.default_rng(seed)
        x = rng.uniform(size=100)
        y = 2 * x + rng.exponential(size=100) * (1 + spread * x)
        return hsic.residual_test(x, y, kernel=kernel, n_resamples=99, rng=seed).reject

    assert sum(rejects(seed, 0) for seed in range(400)) <= oracles.most_rejections(400)
    assert sum(rejects(seed, 8) for seed in range(20)) >= 18


@pytest.mark.parametrize(
    "errors",
    [lambda rng: rng.poisson(3, 200), lambda rng: rng.random(200) < 0.3, lambda rng: rng.standard_cauchy(200)],
    ids=["counts", "binary", "Cauchy"],
)
def test_residual_level_with_ties_and_heavy_tails(errors):
    def pvalue(rng):
        return hsic.residual_test(rng.normal(size=200), errors(rng), n_resamples=19, rng=rng).pvalue

    oracles.assert_level(map(pvalue, np.random.default_rng(0).spawn(200)))


@pytest.mark.parametrize(
    "model",
    [DecisionTreeRegressor(max_depth=3), RandomForestRegressor(1, random_state=0), KNeighborsRegressor(3)],
    ids=repr,
)
def test_models_that_choose_their_own_form_hold_the_level(model):
    def rejects(seed, growth, n=150):
        x, noise = np.random.default_rng(seed).normal(size=(2, n))
        y = 3 * x + noise * np.exp(growth * x) / 2
        return hsic.residual_test(x, y, model, n_resamples=9, alpha=0.1, rng=seed).reject

    assert sum(rejects(seed, 0) for seed in range(10)) <= oracles.most_rejections(10, 0.1)
    assert sum(rejects(seed, 1.2, 500) for seed in range(3)) >= 2


@pytest.mark.parametrize("model", [Ridge(30), Lasso(0.05), HuberRegressor()], ids=repr)
def test_the_wrong_form_of_a_penalised_or_robust_line_is_rejected(model):
    x, noise = np.random.default_rng(0).normal(size=(2, 150))
    assert hsic.residual_test(x, x + x**2 + noise / 2, model, n_resamples=19, rng=0).reject


@pytest.mark.parametrize("seed", range(4))
def test_rows_that_tie_by_rounding_are_not_taken_for_copies_once_fitted(seed):
    rng = np.random.default_rng(seed)
    x = rng.exponential(300, 350).round()
    y = (10 - x / 170 + rng.normal(size=350) * (0.3 + x / 600)).round(1)
    found, plain = (hsic.residual_test(x, y, n_resamples=99, null=null, rng=0) for null in (None, hsic.Permutation()))
    assert (found.n_copies, found.pvalue) == (0, plain.pvalue)


def test_serial_residuals_leave_the_test_undecided():
    x, y = np.random.default_rng(0).normal(size=(2, 200)).cumsum(axis=1)
    result = hsic.residual_test(x, y, n_resamples=19, rng=0)
    assert result.undecided
    assert "time series" in str(result).splitlines()[0]


def test_a_simulation_of_the_wrong_size_is_refused():
    x, y = hsic.datasets.line(40, rng=0)
    with pytest.raises(ValueError, match="simulate made x 30 by 1, not 40 by 1"):
        hsic.bootstrap_test(x, y, fit=lambda x, y: None, simulate=lambda _, n, rng: rng.normal(size=(2, 30)))


def test_least_squares_is_the_same_as_any_linear_model():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(80, 2))
    y = x @ [1, 2] + rng.normal(size=80)
    options = {"kernel": hsic.Gaussian(), "n_resamples": 49, "rng": 0}
    model = LinearRegression()
    fast, slow = hsic.residual_test(x, y, **options), hsic.residual_test(x, y, model, **options)
    assert not hasattr(model, "coef_")
    assert fast.pvalue == pytest.approx(slow.pvalue, abs=0.021)
    assert fast.statistic == pytest.approx(hsic.statistic(x, y - model.fit(x, y).predict(x)))


def test_the_right_model_passes_where_a_line_fails():
    x, y = hsic.datasets.parabola(120, rng=0)
    frame, y[3] = pd.DataFrame({"dose": x}), np.nan
    model = make_pipeline(make_column_transformer((PolynomialFeatures(2), ["dose"])), LinearRegression())
    options = {"n_resamples": 39, "nan_policy": "omit", "rng": 0}
    assert hsic.residual_test(frame, y, **options).reject
    assert not hsic.residual_test(frame, y, model, **options).reject


def test_residuals_of_awkward_data():
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, 100))
    assert hsic.residual_test(x, 3 * x + 1).pvalue == 1
    assert hsic.residual_test(np.ones(100), noise).pvalue == 1
    expected = hsic.residual_test(x, x + noise, rng=0).statistic
    assert hsic.residual_test(x + 1e9, (x + noise) * 1e200, rng=0).statistic == pytest.approx(expected, rel=1e-4)
    group = np.where(x > 0, "a", "b")
    assert hsic.residual_test({"group": group, "x": x}, noise * np.where(x > 0, 1, 5), rng=0).reject
    with pytest.raises(ValueError, match="one numeric column"):
        hsic.residual_test(x, group)
    with pytest.raises(TypeError, match="fit and predict"):
        hsic.residual_test(x, noise, "ols")


def gaussian_pair(correlation, n, rng):
    x, noise = rng.normal(size=(2, n))
    return x, correlation * x + np.sqrt(1 - correlation**2) * noise


def test_the_bootstrap_restores_the_level_that_plugging_in_loses():
    model = {
        "fit": lambda x, y: np.corrcoef(x, y)[0, 1],
        "simulate": gaussian_pair,
        "transform": lambda r, x, y: (x / x.std(), y / y.std() - r * x / x.std()),
    }
    kernel, refitted, plugged = hsic.Gaussian(2), 0, 0
    for seed in range(150):
        x, y = gaussian_pair(0.6, 30, np.random.default_rng(seed))
        refitted += hsic.bootstrap_test(x, y, **model, kernel=kernel, n_resamples=9, alpha=0.2, rng=seed).reject
        u, v = model["transform"](model["fit"](x, y), x, y)
        plugged += hsic.independence_test(u, v, kernel=kernel, alpha=0.2, rng=seed).reject
    assert plugged < oracles.fewest_rejections(150, 0.2) <= refitted <= oracles.most_rejections(150, 0.2)
    assert hsic.bootstrap_test(*hsic.datasets.parabola(rng=0), **model, n_resamples=39, rng=0).reject
