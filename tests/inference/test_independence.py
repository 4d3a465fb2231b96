"""The main test: its level, its power and what it reports."""

import dataclasses
import itertools

import numpy as np
import oracles
import pytest

import hsic

MARGINS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "cauchy": lambda rng, n: rng.standard_cauchy(n),
    "tied": lambda rng, n: rng.poisson(2, n),
    "labels": lambda rng, n: rng.choice(list("abcde"), n),
    "wide": lambda rng, n: rng.normal(size=(n, 50)),
}


@pytest.mark.parametrize(
    ("margin", "n", "options"),
    [
        ("normal", 12, {}),
        ("cauchy", 40, {}),
        ("labels", 40, {}),
        ("wide", 20, {"kernel": hsic.Gaussian()}),
        ("normal", 90, {"kernel": hsic.Distance(), "estimator": "biased"}),
        ("normal", 700, {"kernel": hsic.Gaussian()}),
        ("tied", 3000, {"kernel": hsic.Delta()}),
        ("cauchy", 30, {"kernel": hsic.Gaussian(), "approximation": hsic.Nystrom(3)}),
        ("tied", 30, {"kernel": hsic.Gaussian(), "approximation": hsic.RandomFeatures(4)}),
    ],
)
def test_level(margin, n, options):
    def rejects(seed):
        rng = np.random.default_rng(seed)
        x, y = MARGINS[margin](rng, n), MARGINS[margin](rng, n)
        return hsic.independence_test(x, y, null=hsic.Permutation(99), rng=seed, **options).reject

    assert oracles.fewest_rejections(500) <= sum(map(rejects, range(500))) <= oracles.most_rejections(500)


@pytest.mark.parametrize("shape", sorted(set(hsic.datasets.SHAPES) - {"independent"}))
def test_the_default_finds_every_shape(shape):
    found = sum(hsic.independence_test(*hsic.datasets.sample(shape, rng=seed), rng=seed).reject for seed in range(20))
    assert found >= 19


def test_the_checkerboard_is_missed_at_the_median_and_reported_below_it():
    samples = [hsic.datasets.checkerboard(rng=seed) for seed in range(20)]
    assert sum(hsic.independence_test(x, y, kernel=hsic.Gaussian(), rng=0).reject for x, y in samples) <= 8
    x, y = samples[0]
    result = hsic.independence_test(x, y, rng=0)
    assert result.kernel_x.bandwidth < hsic.Gaussian().fit(x).bandwidth / 2
    assert (result.scales[0].kernel_x, result.scales[0].pvalue) == (result.kernel_x, result.pvalue)
    assert hsic.cka(x, y, (result.kernel_x, result.kernel_y)) == pytest.approx(result.cka)
    assert hsic.statistic(x, y, hsic.Adaptive()) == pytest.approx(result.statistic)


@pytest.mark.parametrize("n", [300, 3000])
def test_an_interaction_and_one_column_among_many_are_found(n):
    x = np.random.default_rng(0).normal(size=(n, 30))
    assert hsic.independence_test(x[:, :3], x[:, 0] * x[:, 1] > 0, rng=0).at_floor
    assert hsic.independence_test(x, np.cos(2 * x[:, 17]), rng=0).at_floor


def test_a_common_label_among_thousands_of_rare_ones_is_found():
    rng = np.random.default_rng(0)
    labels = rng.zipf(1.2, 12_000)
    result = hsic.independence_test(labels.astype(str), (labels == 2) + 3 * rng.normal(size=12_000), rng=0)
    assert result.at_floor
    assert result.approximation[0].exact


@pytest.mark.parametrize("estimator", ["unbiased", "biased"])
def test_small_samples_are_enumerated(estimator):
    x, y = np.array([1, 1, 2, 3, 5, 8.0]), np.array([0, 1, 0, 2, 2, 7.0])
    k, m = oracles.gaussian(x), oracles.gaussian(y)
    values = np.array([oracles.hsic(k, m[np.ix_(p, p)], estimator) for p in itertools.permutations(range(6))])
    result = hsic.independence_test(x, y, kernel=hsic.Gaussian(), estimator=estimator)
    assert result.pvalue == pytest.approx(np.mean(values >= values[0] - 1e-12))
    assert (result.n_resamples, result.mc_error) == (719, 0)


@pytest.mark.parametrize("count", [1, 2, 96, 1008, 5002])
@pytest.mark.parametrize(("n", "columns"), [(30, 1), (120, 4), (2500, 1)])
@pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian()], ids=repr)
def test_any_number_of_resamples_gives_the_pvalue_of_its_null_distribution(count, n, columns, kernel):
    x, y = np.random.default_rng(n).normal(size=(2, n, columns))
    result = hsic.independence_test(x, y, kernel=kernel, null=hsic.Permutation(count), rng=0)
    assert result.null_distribution.shape == (count,)
    assert result.pvalue == (1 + np.sum(result.null_distribution >= result.statistic)) / (1 + count)


@pytest.mark.parametrize(("n", "columns"), [(40, 1), (150, 5), (3000, 1)])
def test_the_monte_carlo_error_is_the_spread_between_seeds(n, columns):
    x, y = np.random.default_rng(3).normal(size=(2, n, columns))
    null = hsic.Permutation(199)
    results = [hsic.independence_test(x, y, kernel=hsic.Gaussian(), null=null, rng=seed) for seed in range(200)]
    assert np.std([r.pvalue for r in results]) == pytest.approx(np.mean([r.mc_error for r in results]), rel=0.2)


def test_a_result_is_frozen_and_escapes_names():
    x, y = hsic.datasets.line(rng=0)
    result = hsic.independence_test({"<b>{0}</b>": x}, y, rng=0)
    assert str(result).startswith("<b>{0}</b> and y are dependent.")
    assert "<b>" not in result._repr_html_()
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.pvalue = 0
    with pytest.raises(ValueError, match="read-only"):
        result.null_distribution[0] = 0
