"""`screen`: error rates and power, as rates with bounds."""

import numpy as np
import pandas as pd
import pytest
from oracles import fewest_rejections, most_rejections
from scipy import stats

import hsic

ANALYTIC = hsic.Spectral()
MARGINS = {
    "normal": lambda r, size: r.normal(size=size),
    "heavy": lambda r, size: r.standard_cauchy(size) ** 2,
    "ties": lambda r, size: r.poisson(1.0, size),
    "sparse": lambda r, size: r.exponential(size=size) * (r.random(size) < 0.12),
    "binary": lambda r, size: r.random(size) < 0.25,
    "labels": lambda r, size: np.minimum(r.zipf(1.6, size), 9).astype(str),
}


def assert_valid(pvalues, levels=(0.05, 1e-2, 1e-3, 1e-4, 1e-5)):
    # Pairs that share a column are still pairwise independent, so the count has the binomial's variance.
    for level in levels:
        assert np.count_nonzero(pvalues <= level) <= most_rejections(len(pvalues), level)


@pytest.mark.parametrize(("n", "missing"), [(23, 0), (150, 0.15)])
@pytest.mark.parametrize("margin", MARGINS)
def test_analytic_p_values_are_valid_on_null_tables(margin, n, missing):
    r = np.random.default_rng(0)
    frame = pd.DataFrame(MARGINS[margin](r, (n, 120 if missing else 250)))
    pvalues = hsic.screen(frame.mask(r.random(frame.shape) < missing), null=ANALYTIC).pairs["pvalue"]
    assert_valid(pvalues)
    assert np.count_nonzero(pvalues <= 0.05) >= fewest_rejections(
        len(pvalues), 0.005 if margin in ("sparse", "binary") else 0.02
    )


def test_p_values_are_valid_where_the_shared_rows_are_unlike_the_rest():
    r = np.random.default_rng(0)
    # In the first rows, which are all that the other columns have, these are rare events.
    wide = np.vstack([r.exponential(size=(80, 70)) * (r.random((80, 70)) < 0.1), r.normal(size=(500, 70))])
    short = np.vstack([r.random((80, 70)) < 0.1, np.full((500, 70), np.nan)])
    pairs = hsic.screen(np.hstack([wide, short]), null=ANALYTIC).pairs
    assert_valid(pairs["pvalue"][pairs["n"] == 80])


def test_the_false_discovery_rate_holds_with_planted_pairs():
    shares, found = [], 0
    for seed in range(25):
        r = np.random.default_rng(seed)
        values = np.hstack([MARGINS[name](r, (80, 8)) for name in ("normal", "heavy", "ties", "sparse")])
        values[:, :4] = np.abs(values[:, 4:8]) + 0.2 * r.normal(size=(80, 4))
        pairs = hsic.screen(values, null=ANALYTIC).pairs
        x, y = (pairs[side][pairs["reject"]].astype(int) for side in "xy")
        true = (x < 4) & (y == x + 4)
        shares.append((~true).sum() / max(len(true), 1))
        found += true.sum()
    assert np.mean(shares) <= 0.05 + 3 * stats.sem(shares)
    assert found >= 95


def test_p_values_survive_correction_over_half_a_million_pairs():
    x, e = np.random.default_rng(0).normal(size=(2, 1000))
    assert hsic.screen({"x": x, "y": 0.3 * x**2 + e}, rng=0).pairs["pvalue"][0] < 0.05 / 500_000


@pytest.mark.parametrize("shape", ["parabola", "circle", "sine"])
def test_power_is_the_single_tests(shape):
    r = np.random.default_rng(0)
    t, (a, b) = r.uniform(-1, 1, (60, 100)), r.normal(size=(2, 60, 100))
    xs, ys = {
        "parabola": (t, t**2 + 0.6 * a),
        "circle": (np.cos(np.pi * t) + 0.25 * a, np.sin(np.pi * t) + 0.25 * b),
        "sine": (t, np.sin(4 * np.pi * t) + 0.9 * a),
    }[shape]
    single = sum(hsic.independence_test(x, y, rng=0).reject for x, y in zip(xs, ys, strict=True))
    screened = sum(hsic.feature_scores(x[:, None], y)[1][0] <= 0.05 for x, y in zip(xs, ys, strict=True))
    assert screened >= max(single - 5, 25)


def test_thousands_of_short_rounded_columns_against_time():
    genes = (0.3 * np.random.default_rng(0).standard_t(4, size=(23, 4000))).round(2)
    pvalues = hsic.screen(genes, np.arange(23), rng=0).pairs["pvalue"]
    assert_valid(pvalues)
    assert np.count_nonzero(pvalues <= 0.01) >= fewest_rejections(len(pvalues), 0.01)


def test_strata_remove_what_groups_explain_and_shuffles_deepen_to_survive_correction():
    r = np.random.default_rng(0)
    groups = r.integers(3, size=60)
    values = r.normal(size=(60, 22)) + 3 * groups[:, None]
    values[:, 1] = values[:, 0] + 0.1 * r.normal(size=60)
    assert hsic.screen(values, null=ANALYTIC).n_dependent == 231
    result = hsic.screen(values, null=hsic.Permutation(strata=groups), rng=0)
    assert (result.pairs["x"][0], result.pairs["y"][0], result.pairs["reject"][0]) == ("0", "1", True)
    assert_valid(result.pairs["pvalue"][1:], (0.2, 0.05, 0.01))


def test_clusters_hold_the_level_for_repeated_rows():
    values = np.repeat(np.random.default_rng(0).normal(size=(30, 14)), 2, axis=0)
    null = hsic.Permutation(199, clusters=np.arange(60) // 2)
    assert_valid(hsic.screen(values, null=null, rng=0).pairs["pvalue"], (0.2, 0.05))
    assert hsic.screen(values, null=ANALYTIC).n_dependent > 10


def test_clusters_of_different_sizes_are_evened_out():
    clusters = np.repeat(np.arange(6), np.arange(3, 9))
    values = np.random.default_rng(0).normal(size=(33, 2))
    assert hsic.screen(values, null=hsic.Permutation(clusters=clusters), rng=0).pairs["n"].tolist() == [18]


def test_shift_holds_the_level_for_time_series():
    from scipy.signal import lfilter

    r = np.random.default_rng(0)
    values = lfilter([1], [1, -0.9], r.normal(size=(300, 16)), axis=0)[100:]
    values[:, 1] = values[:, 0] ** 2 + r.normal(size=200)
    result = hsic.screen(values, null=hsic.Shift(), rng=0)
    assert (result.pairs["x"][0], result.pairs["y"][0], result.pairs["reject"][0]) == ("0", "1", True)
    assert_valid(result.pairs["pvalue"][1:], (0.2, 0.05))
    assert not any("no p-value below" in note for note in result.notes)
    assert hsic.screen(values, null=ANALYTIC).n_dependent > 30


def test_max_t_holds_the_family_wise_rate_and_loses_nothing_to_copies():
    errors, null = 0, hsic.Permutation(99)
    for seed in range(60):
        values = np.random.default_rng(seed).exponential(size=(20, 4))
        errors += hsic.screen(values, correction="max-t", null=null, alpha=0.2, rng=seed).n_dependent > 0
    assert fewest_rejections(60, 0.2) <= errors <= most_rejections(60, 0.2)
    x, e = np.random.default_rng(0).normal(size=(2, 60))
    pairs = hsic.screen(np.tile(x, (10, 1)).T, 0.7 * x + e, correction="max-t", rng=0).pairs
    assert pairs["adjusted_pvalue"] == pytest.approx(pairs["pvalue"])
    assert pairs["pvalue"][0] < 0.2
