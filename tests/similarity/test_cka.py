"""CKA, its grids and its uncertainty, against the slow formulas."""

import json
import tracemalloc

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import hsic

ESTIMATORS = ["unbiased", "biased"]


def linear(x):
    x = oracles.columns(x)
    x = x - np.median(x, axis=0)
    return x @ x.T


def u_centred(gram):
    n, off_diagonal = len(gram), 1 - np.eye(len(gram))
    sums = (gram * off_diagonal).sum(axis=0)
    return (gram - (sums + sums[:, None]) / (n - 2) + sums.sum() / ((n - 1) * (n - 2))) * off_diagonal


def related(n, *widths, seed=0):
    rng = np.random.default_rng(seed)
    common = rng.normal(size=(n, 3))
    return [common @ rng.normal(size=(3, width)) + 2 * rng.normal(size=(n, width)) for width in widths]


@given(st.integers(4, 90), st.lists(st.integers(1, 200), min_size=2, max_size=5), st.sampled_from(ESTIMATORS))
def test_linear_grid_is_the_formula(n, widths, estimator):
    first, *others = related(n, *widths)
    expected = [oracles.cka(linear(first), linear(other), estimator) for other in others]
    np.testing.assert_allclose(hsic.cka_matrix([first], others, estimator=estimator)[0], expected, atol=1e-10)
    truth = oracles.hsic(linear(first), linear(others[0]), estimator)
    assert hsic.statistic(first, others[0], hsic.Linear(), estimator) == pytest.approx(truth, rel=1e-8)


# Feature space, tiles of the Gram matrix, and whole Gram matrices.
SHAPES = [(2100, 380), (800, 900), (300, 9000)]


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-6), (np.float64, 1e-11)])
def test_wide_layers_with_an_offset(shape, dtype, tolerance):
    n, width = shape
    x, y = ((each + 1000).astype(dtype) for each in related(n, width, width))
    x[:, 0] = 1e20
    k, m = linear(x), linear(y)
    for estimator in ESTIMATORS:
        assert hsic.cka(x, y, estimator=estimator) == pytest.approx(oracles.cka(k, m, estimator), abs=tolerance)


@pytest.mark.parametrize("shape", [(200, 1), *SHAPES], ids=str)
def test_an_outlier(shape):
    n, width = shape
    x, y = (each.astype(np.float32) for each in related(n, width, width))
    m = linear(y)
    for size in (1e3, 1e9):
        x[0, 0] = size
        assert hsic.cka(x, y) == pytest.approx(oracles.cka(linear(x), m), abs=2e-6)


@pytest.mark.parametrize("width", [2, 60, 400])
def test_units_and_types(width):
    x, y = related(50, width, 5)
    for factor in (1e-200, 1e200, 1e306):
        assert hsic.cka(x * factor, y) == pytest.approx(hsic.cka(x, y), abs=1e-12)
    assert hsic.statistic(x * 1e200, y * 1e-200, hsic.Linear()) == pytest.approx(hsic.statistic(x, y, hsic.Linear()))
    for small in (x > 0, (x + 100).astype(np.uint8), (x + 1000).astype(np.float32), x.astype(np.float16)):
        assert hsic.cka(small, y) == pytest.approx(oracles.cka(linear(small), linear(y)), abs=1e-11)


def test_many_rows():
    x, y = related(60_000, 2, 3)
    cross, own_x, own_y = (np.sum(((a - a.mean(0)).T @ (b - b.mean(0))) ** 2) for a, b in ((x, y), (x, x), (y, y)))
    assert hsic.cka(x, y, estimator="biased") == pytest.approx(cross / np.sqrt(own_x * own_y), rel=1e-11)
    assert hsic.cka(x, y) == pytest.approx(cross / np.sqrt(own_x * own_y), abs=1e-3)


@pytest.mark.parametrize("kernel", [hsic.Gaussian(), hsic.Distance(), (hsic.Linear(), hsic.Laplace())], ids=str)
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_any_kernel(kernel, estimator):
    layers = related(210, 1, 7, 30, 4, 12)
    expected = [[hsic.cka(a, b, kernel, estimator) for b in layers[2:]] for a in layers[:2]]
    np.testing.assert_allclose(hsic.cka_matrix(layers[:2], layers[2:], kernel, estimator), expected, atol=1e-8)


@pytest.mark.parametrize("width", [4, 240])
def test_labels_images_and_a_dead_layer(width):
    early, late = related(66, width, width)
    layers = {"conv": early.reshape(66, -1, 2, 2), "dead": np.full((66, width), 0.3), "fc": late}
    grid = hsic.cka_matrix(layers, confidence_level=0.9, n_resamples=99, rng=0)
    assert grid.rows == grid.columns == ("conv", "dead", "fc")
    assert grid.values.diagonal() == pytest.approx([1, 0, 1])
    assert grid["conv", "fc"] == pytest.approx(hsic.cka(early, late))
    assert grid.dead_rows == grid.dead_columns == ("dead",)
    assert "'dead'" in grid.notes[0]
    assert grid.pvalues[0].tolist() == [0.01, 1, 0.01]
    assert (grid.low[1, 0], grid.high[1, 0]) == (0, 0)
    assert json.loads(json.dumps(grid.to_dict(), allow_nan=False))["values"] == grid.values.tolist()
    assert all(text in str(grid) for text in ("1.000", "90% intervals", "<=0.01", "is dead"))
    assert grid.plot().get_yticklabels()[1].get_text() == "(dead) dead"


def test_missing_rows_are_dropped_from_every_layer():
    layers = related(30, 3, 4, 5)
    layers[2][7, 1] = np.nan
    with pytest.raises(ValueError, match=r"layer '0' of B .* row 7"):
        hsic.cka_matrix(layers[:2], layers[2:])
    grid = hsic.cka_matrix(layers, nan_policy="omit")
    assert (grid.n, grid.n_dropped) == (29, 1)
    assert grid[0, 1] == pytest.approx(hsic.cka(*(np.delete(each, 7, axis=0) for each in layers[:2])))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], [np.eye(5)]), "no layers"),
        (([np.eye(5)], [np.eye(6)]), "5 rows .* has 6"),
        ((np.ones((2, 5, 5)),), "layers or rows"),
        (([np.eye(3)],), "At least 4 rows"),
        (([np.eye(5)], None, hsic.Adaptive()), "fixed kernel"),
        (([np.eye(5)], None, hsic.Linear(), "debiased"), "estimator"),
        (([np.arange(300_000.0)], None, hsic.Laplace()), "the limit"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        hsic.cka_matrix(*arguments)


def test_no_gram_matrix_is_stored():
    layers = related(1500, *[4] * 6)
    tracemalloc.start()
    hsic.cka_matrix(layers, kernel=hsic.Gaussian(1.0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6 * 8 * 1500**2 / 2


def test_noise():
    x, y = np.random.default_rng(0).normal(size=(2, 50, 2000))
    result = hsic.cka_test(x, y, rng=0)
    assert hsic.cka(x, y, estimator="biased") > 0.97
    assert -0.2 < result.interval[0] < 0 < result.interval[1] < 0.2
    assert not result.reject
    assert json.dumps(result.to_dict())
    assert "95% interval" in str(result)


@pytest.mark.parametrize(
    ("n", "width", "kernel"), [(40, 2, hsic.Linear()), (12, 90, hsic.Linear()), (200, 3, hsic.Gaussian(3.0))]
)
def test_the_jackknife_is_leaving_rows_out(n, width, kernel):
    layers = related(n, width, width + 1, width)
    grid = hsic.cka_matrix(layers[:1], layers[1:], kernel, confidence_level=0.95)
    k, m = kernel(layers[0]), kernel(layers[2])
    kept = [np.ix_(*[np.delete(np.arange(n), row)] * 2) for row in range(n)]
    left_out = [oracles.cka(k[rows], m[rows]) for rows in kept]
    variance = np.var(left_out) * (n - 1)
    a, b = (each / np.linalg.norm(each) for each in map(u_centred, (k, m)))
    from_pairs = 2 * np.sum((a * b - oracles.cka(k, m) * (a * a + b * b) / 2) ** 2)
    assert grid.standard_errors[0, 1] ** 2 == pytest.approx(max(variance - from_pairs, from_pairs), rel=1e-8)


@pytest.mark.parametrize(("width", "slope"), [(10, 1.0), (100, 0.3)])
def test_coverage(width, slope):
    runs, rng, covered, widths = 500, np.random.default_rng(0), 0, []
    for _ in range(runs):
        x, noise = rng.normal(size=(2, 200, width))
        grid = hsic.cka_matrix(x, slope * x + noise, confidence_level=0.95)
        covered += grid.low.item() <= slope**2 / (1 + slope**2) <= grid.high.item()
        widths.append(grid.high - grid.low)
    assert binom.ppf(1e-4, runs, 0.95) <= covered <= binom.ppf(1 - 1e-4, runs, 0.95)
    assert np.mean(widths) < 0.1


def test_the_error_allows_for_fitted_bandwidths():
    runs = 600
    draws = np.random.default_rng(0).normal(size=(runs, 2, 100, 1))
    grids = [hsic.cka_matrix(x, x + e, hsic.Gaussian(), confidence_level=0.95) for x, e in draws]
    typical = np.sqrt(np.mean([grid.standard_errors**2 for grid in grids]))
    # A standard deviation from this many runs is uncertain by 1 / sqrt(2 runs).
    assert typical == pytest.approx(np.std([grid.values for grid in grids]), rel=2.6 / np.sqrt(2 * runs))


def test_rows_that_are_not_independent_get_a_note():
    x, y = np.random.default_rng(0).normal(size=(2, 100, 3))
    assert not hsic.cka_test(x, y, rng=0).notes
    assert "counted once" in hsic.cka_test(np.tile(x, (2, 1)), np.tile(y, (2, 1)), rng=0).notes[0]
    assert "sequence" in hsic.cka_test(x.cumsum(axis=0), y.cumsum(axis=0), rng=0).notes[0]


@given(st.integers(5, 60), st.integers(1, 40), st.sampled_from([hsic.Linear(), hsic.Gaussian(), hsic.Distance()]))
def test_intervals_hold_the_estimate_and_close_at_one(n, width, kernel):
    grid = hsic.cka_matrix(related(n, width, 3), kernel=kernel, confidence_level=0.95)
    assert ((grid.low <= grid.values + 1e-9) & (grid.values <= grid.high + 1e-9) & (grid.high <= 1)).all()
    assert grid.low.diagonal() == pytest.approx(1, abs=1e-4)


def test_level_and_power():
    def rejections(signal, runs):
        draws = np.random.default_rng(1).normal(size=(runs, 2, 20, 30))
        return sum(hsic.cka_test(x, e + signal * x, n_resamples=99, rng=i).reject for i, (x, e) in enumerate(draws))

    assert rejections(0, 300) <= oracles.most_rejections(300)
    assert rejections(1, 20) == 20
