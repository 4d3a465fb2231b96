"""What the explorer tells its reader to try really happens, at its own settings and for most samples."""

import numpy as np
import pytest
from oracles import fewest_rejections, most_rejections
from scipy.stats import permutation_test

import hsic
from hsic import datasets
from hsic.explorer.controls import Controls
from hsic.explorer.lesson.bandwidth import scan_of
from hsic.explorer.lesson.data import CLASSIC, data_of, example


def samples(shape, runs, n=200):
    return [example(shape, n, 0.1, seed) for seed in range(1, runs + 1)]


def rejections(data, test):
    return sum(getattr(each, test).reject for each in data)


@pytest.mark.parametrize("shape", ["parabola", "circle", "funnel", "cross"])
def test_correlation_misses_what_the_gaussian_kernel_finds(shape):
    data = samples(shape, 60)
    assert np.mean([abs(np.corrcoef(each.x, each.y)[0, 1]) for each in data]) < 0.1
    assert rejections(data, "median") == 60
    # Uncorrelated but dependent data can make a test of independence reject at somewhat more than its level.
    assert rejections(data, "linear") <= most_rejections(60, 0.15)
    assert not data[0].linear.reject


@pytest.mark.parametrize("count", [12, 16, 24, 40, 60])
def test_a_ring_that_is_drawn_in_order_is_found(count):
    turns = np.arange(count) * 2 * np.pi / count
    points = 0.5 + 0.4 * np.c_[np.cos(turns), np.sin(turns)] + np.random.default_rng(0).normal(0, 0.005, (count, 2))
    result = data_of(Controls(data="drawn", points=tuple(map(tuple, points)))).adaptive
    assert result.reject
    assert "series" not in str(result)


def test_the_linear_test_is_pearsons():
    data = example("funnel", 6, 0.1, 0)
    squared = permutation_test((data.y,), lambda y: np.corrcoef(data.x, y)[0, 1] ** 2, permutation_type="pairings")
    result = hsic.independence_test(data.x, data.y, kernel=hsic.Linear(), estimator="biased")
    assert result.pvalue == pytest.approx(np.mean(squared.null_distribution >= squared.statistic - 1e-12))


def test_twelve_points_are_missed_about_half_the_time():
    found = rejections(samples("parabola", 200, 12), "median")
    assert fewest_rejections(200, 0.45) <= found <= most_rejections(200, 0.55)


@pytest.mark.parametrize("test", ["linear", "median"])
def test_one_independent_sample_in_twenty_crosses(test):
    assert fewest_rejections(400) <= rejections(samples("independent", 400), test) <= most_rejections(400)


@pytest.mark.parametrize("shape", ["checkerboard", "sine"])
def test_fine_patterns_are_missed_at_the_median_and_found_lower_down(shape):
    data = samples(shape, 60)
    assert max(rejections(data, "linear"), rejections(data, "median")) <= most_rejections(60, 0.08)
    assert rejections(data, "adaptive") == 60
    assert rejections(data[:1], "linear") == rejections(data[:1], "median") == 0
    for each in data[:4]:
        scan = scan_of(each)
        assert scan.pvalues[np.isclose(scan.multiples_x, 10**-0.75)] <= 0.05


@pytest.mark.parametrize("seed", range(1, 6))
def test_each_shape_lights_its_own_cell(seed):
    def powers(shape, degree):
        return hsic.feature_correlations(*datasets.sample(shape, rng=seed), degree)

    assert abs(powers("parabola", 1).table[0, 0]) < 0.25
    assert powers("parabola", 2).strongest == (2, 1)
    assert powers("parabola", 2).table[1, 0] > 0.9
    assert powers("circle", 2).table[1, 1] < -0.8
    assert np.abs(powers("sine", 4).table).max() < 0.4
    sums = [powers("line", degree).sum_of_squares for degree in range(1, 5)]
    assert (np.diff(sums) > 0.5).all()


def test_the_parabolas_arms_disagree_and_its_neighbours_outweigh_them():
    found = hsic.agreement(*example("parabola", 200, 0.1, 1).some(40), hsic.Gaussian())
    assert (found.gram_y[:3, -3:] > 0).all()
    assert (found.gram_x[:3, -3:] < 0).all()
    assert (found.product[:3, -3:] < 0).all()
    near = np.abs(np.subtract.outer(range(40), range(40))) <= 5
    assert found.product[near].sum() > 0.5 * found.product.sum() > 0


def test_shuffling_y_keeps_the_x_table_and_lowers_the_average():
    x, y = datasets.line(40, rng=0)
    paired, shuffled = (hsic.agreement(x, v, hsic.Gaussian()) for v in (y, np.random.default_rng(1).permutation(y)))
    np.testing.assert_array_equal(paired.gram_x, shuffled.gram_x)
    assert shuffled.statistic < paired.statistic / 5


@pytest.mark.parametrize("shape", datasets.SHAPES)
def test_both_ends_of_the_curve(shape):
    (data,) = samples(shape, 1)
    x, y, scan = data.x, data.y, scan_of(data)
    assert scan.scores[-1] == pytest.approx(scan.linear.score, rel=1e-4, abs=1e-4)
    kernels = hsic.Gaussian(scan.bandwidths_x[0]), hsic.Gaussian(scan.bandwidths_y[0])
    spike = hsic.independence_test(x, y, kernel=kernels, **CLASSIC).null_distribution
    assert spike.std() < 0.01 * spike.mean()
    if shape == "parabola":
        assert 0.3 < scan.multiples_x[scan.best] < 1


def ckas(**changes):
    cloud = datasets.cloud(rng=0)
    changed = datasets.distort(cloud, rng=1, **changes)
    kernels = hsic.Linear(), hsic.Gaussian()
    return np.array([[hsic.cka(cloud, changed, k, form) for form in ("biased", "unbiased")] for k in kernels])


def test_what_cka_ignores_and_what_it_notices():
    np.testing.assert_allclose(ckas(rotate=60, scale=0.6), 1)
    assert 0.97 < ckas(squash=(0, 0.9))[0].min() < 1
    assert ckas(squash=(0.9, 0))[0].max() < 0.5
    assert ckas(warp=0.6).max() < 0.9
    assert ckas(noise=0.5).max() < 0.9
    classic, unbiased = ckas(shuffle=True).T
    assert np.abs(unbiased).max() < 0.05
    assert ((unbiased < classic) & (classic < 0.1)).all()
