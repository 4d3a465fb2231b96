"""Restricted permutations, shifts and the analytic nulls."""

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import hsic
from hsic.engine.exchange import Exchange
from hsic.inputs.variables import as_sample
from hsic.nulls.spectral import log_tail


def series(rng, effect):
    x, y = signal.lfilter([1], [1, -0.9], rng.normal(size=(2, 300)))[:, 100:]
    return x, y + 2 * effect * x, hsic.Shift()


def confounded(rng, effect):
    site = rng.integers(4, size=80)
    x, y = site + rng.normal(size=(2, 80))
    return x, y + effect * x, hsic.Permutation(99, strata=site)


def clustered(rng, effect):
    subject = np.repeat(np.arange(25), rng.integers(2, 6, 25))
    x, y = rng.normal(size=(2, 25))[:, subject] + 0.3 * rng.normal(size=(2, len(subject)))
    return x, y + 1.5 * effect * x, hsic.Permutation(99, clusters=subject)


def all_sizes_differ(rng, effect):
    subject = np.repeat(np.arange(16), 3 + np.arange(16))
    x, y = rng.normal(size=(2, 16))[:, subject] + 0.3 * rng.normal(size=(2, len(subject)))
    return x, y + 3 * effect * x, hsic.Permutation(99, clusters=subject)


@pytest.mark.parametrize("design", [series, confounded, clustered, all_sizes_differ])
@pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian()], ids=repr)
def test_restricted_nulls_hold_their_level_where_plain_shuffling_fails(design, kernel):
    def pvalues(runs, effect, null=None):
        samples = (design(np.random.default_rng(seed), effect) for seed in range(runs))
        return np.array(
            [hsic.independence_test(x, y, kernel=kernel, null=null or own, rng=0).pvalue for x, y, own in samples]
        )

    oracles.assert_level(pvalues(250, 0))
    assert sum(pvalues(30, 0, hsic.Permutation(99)) <= 0.05) >= 12
    assert sum(pvalues(30, 1) <= 0.05) >= 24


@given(st.lists(st.integers(1, 3), min_size=4, max_size=12), st.integers(0, 99))
def test_clusters_move_whole_and_stay_in_their_stratum(sizes, seed):
    rng = np.random.default_rng(seed)
    clusters = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    exchange = Exchange.of(as_sample({"clusters": clusters, "strata": clusters % 2}))
    for order in exchange.draw(4, rng):
        assert sorted(order) == list(range(len(clusters)))
        assert (clusters[order] % 2 == clusters % 2).all()
        assert len(set(zip(clusters, clusters[order], strict=True))) == len(sizes)


@given(st.lists(st.integers(300, 500), min_size=1, max_size=3), st.integers(0, 99))
def test_cycles_move_whole_clusters_within_their_stratum(counts, seed):
    rng = np.random.default_rng(seed)
    stratum = np.repeat(np.arange(len(counts)), np.array(counts) * 10)
    clusters = rng.permutation(np.repeat(np.arange(len(stratum)), 1 + stratum))
    order, period, still = Exchange.of(as_sample({"clusters": clusters, "strata": stratum[clusters]})).cycles(200, rng)
    assert sorted(order) == list(range(len(clusters)))
    assert still <= 0.03 * len(clusters)
    blocks = clusters[order[: len(order) - still]].reshape(period, -1)
    assert (stratum[blocks] == stratum[blocks[0]]).all()
    assert len(set(zip(blocks.ravel(), np.roll(blocks, 1, axis=0).ravel(), strict=True))) == len(np.unique(blocks))


@pytest.mark.parametrize("role", ["strata", "clusters"])
def test_large_groups_hold_their_level(role):
    def pvalue(seed, effect):
        rng = np.random.default_rng(seed)
        groups = rng.integers(2, size=1500) if role == "strata" else np.arange(1500) // 3
        x, y = 2 * rng.normal(size=(2, 500))[:, groups] + rng.normal(size=(2, 1500))
        null = hsic.Permutation(199, **{role: groups})
        return hsic.independence_test(x, y + effect * x, null=null, rng=seed).pvalue

    oracles.assert_level(pvalue(seed, 0) for seed in range(200))
    assert sum(pvalue(seed, 0.4) <= 0.05 for seed in range(20)) >= 18


@pytest.mark.parametrize(
    "null", [hsic.Shift(), *(hsic.Permutation(**{r: np.arange(200) % 40}) for r in ("strata", "clusters"))]
)
def test_groups_that_do_not_matter_leave_the_effect_size(null):
    x, y = hsic.datasets.line(200, noise=0.2, rng=0)
    plain = hsic.independence_test(x, y, rng=0).cka
    result = hsic.independence_test(x, y, null=null, rng=0)
    assert result.cka == plain
    assert result.statistic > 1000**0.5


def test_a_level_below_the_floor_is_not_read_as_no_evidence():
    x, y = hsic.datasets.line(rng=0)
    for result in (hsic.independence_test(x, y, alpha=1e-4), hsic.bandwidth_scan(x, y, multiples=[1], alpha=1e-4)):
        assert str(result).startswith("Cannot tell")
        assert "n_resamples=99999" in result.notes[0]
    assert hsic.independence_test(x, y, alpha=1e-4, null=hsic.Permutation(99_999)).reject
    assert not hsic.independence_test(*hsic.datasets.independent(rng=0), alpha=1e-4, rng=0).notes


def test_few_restricted_shuffles_are_enumerated():
    x = np.arange(7.0)
    result = hsic.independence_test(x, x, null=hsic.Permutation(strata=list("aaabbcc")))
    assert (result.n_resamples, result.mc_error) == (6 * 2 * 2 - 1, 0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"null": hsic.Permutation(strata=range(12))}, "every stratum has a single row"),
        ({"null": hsic.Permutation(strata=[0, 1] * 6, clusters=[0, 0, 1] * 4)}, "more than one stratum"),
        ({"null": hsic.Permutation(clusters=[0] * 12)}, "No shuffle is possible"),
        ({"null": hsic.Permutation(strata=[0, 1])}, "strata has 2"),
        ({"null": hsic.Gamma()}, "Name a kernel"),
        ({"null": "shift"}, "null must be"),
        ({"alpha": 5}, "alpha must be between"),
    ],
)
def test_invalid_combinations_are_refused(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hsic.independence_test(np.arange(12), np.arange(12), **options)


def test_serial_dependence_in_both_variables_is_pointed_out():
    x, y, _ = series(np.random.default_rng(0), 0)
    result = hsic.independence_test(x, y, rng=0)
    assert result.shift_pvalue == hsic.independence_test(x, y, null=hsic.Shift()).pvalue
    assert "time series" in str(result)
    assert hsic.independence_test(x, np.random.default_rng(0).permutation(y), rng=0).notes == ()


@pytest.mark.parametrize("n", [100, 30_000])
def test_repeated_rows_are_pointed_out(n):
    rng, null = np.random.default_rng(0), hsic.Permutation(19)
    x, y = rng.normal(size=(2, n))
    assert "clusters" in hsic.independence_test(np.tile(x, 2), np.tile(y, 2), null=null).notes[-1]
    assert hsic.independence_test(x.round(1), y.round(1), null=null).notes == ()


@pytest.mark.parametrize(
    ("draw", "kernel", "estimator"),
    [
        (lambda rng: rng.normal(size=(2, 50)), hsic.Gaussian(), "unbiased"),
        (lambda rng: rng.lognormal(size=(2, 400)), hsic.Gaussian(), "biased"),
        (lambda rng: rng.normal(size=(2, 300, 10)), hsic.Gaussian(), "unbiased"),
        (lambda rng: rng.normal(size=(2, 200)) * (rng.random((2, 200)) < 0.1), hsic.Gaussian(), "unbiased"),
        (lambda rng: rng.normal(size=(2, 250)), hsic.Adaptive(), "unbiased"),
    ],
)
def test_spectral_is_close_to_the_permutation_tail(draw, kernel, estimator):
    from hsic.engine.planner import Job
    from hsic.grams.choose import pair_of

    sample = as_sample(dict(zip("xy", draw(np.random.default_rng(0)), strict=True)))
    pair = pair_of(sample["x"], sample["y"], kernel, None, estimator, 0, Job(sample.n, 999, test=True))
    values = (pair.shuffled(60_000, np.random.default_rng(1)) * pair.search_weights).max(axis=(1, 2))
    for level in (1e-2, 2e-3):
        assert 1 / 1.6 < np.exp(log_tail(pair, pair.law(), np.quantile(values, 1 - level))) / level < 1.6


@pytest.mark.parametrize("n", [2000, 500_000])
def test_spectral_does_not_overstate_one_coincidence(n):
    x, y = np.zeros((2, n))
    x[:3] = y[2:5] = 1
    result = hsic.independence_test(x, y, kernel=hsic.Gaussian(), estimator="biased", null=hsic.Spectral())
    assert result.pvalue == pytest.approx(9 / n, rel=0.5)


def test_spectral_ranks_findings_past_the_range_of_a_float():
    x, noise = np.random.default_rng(0).normal(size=(2, 5000))
    weak, strong = (
        hsic.independence_test(x, x + size * noise, kernel=hsic.Gaussian(), null=hsic.Spectral()) for size in (0.5, 0.1)
    )
    assert strong.log_pvalue < weak.log_pvalue < -800
    assert strong.pvalue > 0
    few = hsic.independence_test(x[:90], noise[:90], kernel=hsic.Gaussian(), null=hsic.Spectral())
    spectra = [np.linalg.eigvalsh(oracles.centre(oracles.gaussian(v[:90]))) / 90 for v in (x, noise)]
    assert few.weights[0] == pytest.approx(spectra[0][-1] * spectra[1][-1], rel=1e-5)


@pytest.mark.parametrize("n", [60, 300])
def test_gamma_with_the_moments_of_lingam(n):
    x, y = np.random.default_rng(0).normal(size=(2, n))
    k, m = oracles.gaussian(x), oracles.gaussian(y)
    off = ~np.eye(n, dtype=bool)
    mean = (1 - k[off].mean()) * (1 - m[off].mean()) / n
    squares = np.mean((oracles.centre(k) * oracles.centre(m))[off] ** 2)
    variance = 2 * (n - 4) * (n - 5) / (n * (n - 1) * (n - 2) * (n - 3)) * squares
    expected = stats.gamma.sf(oracles.hsic(k, m, "biased"), mean**2 / variance, scale=variance / mean)
    result = hsic.independence_test(x, y, kernel=hsic.Gaussian(), estimator="biased", null=hsic.Gamma("lingam"))
    assert result.pvalue == pytest.approx(expected, rel=1e-8)
