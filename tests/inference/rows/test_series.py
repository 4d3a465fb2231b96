"""With no null, the verdict holds for time series, and unordered or merely sorted rows keep theirs."""

import json

import numpy as np
import oracles
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

import hsic
from hsic.inference.rows.changes import Changes
from hsic.inference.rows.correlations import _Band, _best_of
from hsic.inference.rows.order import column_pvalues
from hsic.inference.rows.series import column_log_pvalues
from hsic.inputs.variables import as_variable

QUICK = hsic.Auto(99)


def autoregression(rng, n, coefficient, lag=1):
    return lfilter([1], np.r_[1, np.zeros(lag - 1), -coefficient], rng.normal(size=n + 600))[600:]


SERIES = {
    "autoregression": lambda rng, n: autoregression(rng, n, 0.9),
    "walk with drift": lambda rng, n: (0.3 + rng.normal(size=n)).cumsum(),
    "curved trend": lambda rng, n: 3 * np.tanh(np.linspace(-3, 3, n)) + rng.normal(size=n),
    "volatile spells": lambda rng, n: np.exp(autoregression(rng, n, 0.97) / 4) * rng.normal(size=n),
    "memory of twelve": lambda rng, n: autoregression(rng, n, 0.9, lag=12),
    "season": lambda rng, n: 2 * np.sin(np.pi * np.arange(n) / 6) + rng.normal(size=n),
    "spells of labels": lambda rng, n: rng.choice(list("abc"), n + 1)[(rng.random(n) < 0.15).cumsum()],
    "five rows a subject": lambda rng, n: np.repeat(rng.normal(size=n), 5)[:n] + rng.normal(size=n) / 2,
}


def columns(series):
    return [as_variable(each).blocks[0] for each in series]


def walks(count, n=200, seed=0):
    return (0.3 + np.random.default_rng(seed).normal(size=(count, n))).cumsum(axis=1)


@pytest.mark.parametrize("name", SERIES)
def test_unrelated_series_are_noticed_and_hold_the_level(name):
    rng = np.random.default_rng(0)
    drawn = columns(SERIES[name](rng, 240) for _ in range(24))
    assert np.mean(column_pvalues(drawn) < 0.01) > 0.9
    pvalues = np.exp(column_log_pvalues(drawn)[0][np.triu_indices(24, 1)])
    assert np.count_nonzero(pvalues <= 0.05) <= oracles.most_rejections(len(pvalues), 0.05)


def test_unordered_columns_are_seldom_taken_for_series():
    rng = np.random.default_rng(0)
    drawn = [*rng.normal(size=(300, 100)), *(rng.random((300, 100)) < 0.04)]
    assert np.count_nonzero(column_pvalues(columns(drawn)) <= 0.02) <= oracles.most_rejections(600, 0.02)


def test_a_band_is_its_sum_of_products_over_the_larger_deviation():
    from scipy.stats import norm

    changes, band = Changes.of(columns(walks(2, 90))), _Band.within(3, slice(0, 1))
    a, b = changes.features[:, 0].astype(float)
    weighted = list(zip(band.lags, band.weights, strict=True))
    sums = np.array([sum(w * a @ np.roll(b, lag + shift) for lag, w in weighted) for shift in range(90)])
    squares = sum(w**2 * a**2 @ np.roll(b, lag) ** 2 for lag, w in weighted)
    expected = 2 * norm.sf(abs(sums[0]) / max(squares, np.mean(sums**2)) ** 0.5)
    assert np.exp(_best_of(changes[:1], changes[1:], [band])) == pytest.approx(expected, rel=1e-3)


def test_unrelated_walks_are_undecided_and_one_null_settles_it():
    x, y = walks(2)
    result, shifted = hsic.independence_test(x, y, rng=0), hsic.independence_test(x, y, null=hsic.Shift())
    assert (result.undecided, result.reject, result.shuffle_pvalue) == (True, False, 0.001)
    assert result.pvalue == result.shift_pvalue == shifted.pvalue
    first = str(result).splitlines()[0]
    assert all(part in first for part in ("Cannot tell", f"{result.pvalue:.3g}", "0.001", "Permutation()"))
    assert (shifted.series_view, shifted.shuffle_pvalue) == ("changes", None)
    assert "their changes" in str(shifted)
    trusted = hsic.independence_test(x, y, null=hsic.Permutation(), rng=0)
    assert (trusted.pvalue, trusted.reject, trusted.notes) == (0.001, True, ())
    assert "time series" in hsic.independence_test(x, y, null=hsic.Spectral()).notes[-1]
    assert json.loads(json.dumps(result.to_dict()))["undecided"]


def test_related_series_are_found():
    found = []
    for rng in map(np.random.default_rng, range(8)):
        a, b = rng.normal(size=(2, 250))
        own, slow = autoregression(rng, 305, 0.8), autoregression(rng, 400, 0.95) / 3
        pairs = [(a.cumsum(), (0.4 * a + b).cumsum()), (own[:-5], own[5:]), slow + rng.normal(size=(2, 400))]
        found.append([hsic.independence_test(x, y, null=QUICK, rng=rng).reject for x, y in pairs])
    assert (np.sum(found, axis=0) >= 7).all()


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(4, 300))
def test_unordered_rows_get_the_answer_of_plain_shuffles(seed, n):
    x, e = np.random.default_rng(seed).normal(size=(2, n))
    default, plain = (
        hsic.independence_test(x, x**2 + e, null=null(99), rng=0) for null in (hsic.Auto, hsic.Permutation)
    )
    assert (default.pvalue, default.n, default.undecided) == (plain.pvalue, n, False)


def test_sorted_and_grouped_tables_stay_dependent():
    rng = np.random.default_rng(0)
    x, (e, f), group = np.sort(rng.normal(size=240)), rng.normal(size=(2, 240)), np.repeat([0, 2, 1], [70, 100, 70])
    weekday = np.arange(240) % 7
    cases = [
        (x, x**2 + e),
        (x, x**3),
        (np.arange(240), x),
        (group.astype(str), group + e),
        (group + e / 2, group + f / 2),
    ]
    for a, b in [*cases, (weekday, 2 * (weekday > 4) + e)]:
        assert hsic.independence_test(a, b, null=QUICK, rng=0).reject


def test_designs_are_no_time_series():
    from scipy.stats import qmc

    for inputs in (qmc.Sobol(4, seed=0).random(128), qmc.Halton(4, seed=0).random(300)):
        result = hsic.sensitivity(inputs, inputs[:, 0] + np.sin(6 * inputs[:, 1]), rng=0)
        assert (result.pvalues <= 0.05).tolist() == [True, True, False, False]
    angle = np.linspace(0, 2 * np.pi, 200)
    assert hsic.independence_test(np.cos(angle), np.sin(angle), rng=0).reject
    assert hsic.independence_test(np.cos(angle), walks(1)[0], rng=0).undecided


def test_running_totals_are_not_taken_for_a_sorted_table():
    assert hsic.independence_test(*np.random.default_rng(0).exponential(size=(2, 200)).cumsum(axis=1), rng=0).undecided


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_units_do_not_matter(scale):
    x, y = walks(2)
    expected = hsic.independence_test(x, y, null=hsic.Shift()).pvalue
    assert hsic.independence_test(x * scale, y + 1e6, null=hsic.Shift()).pvalue == pytest.approx(expected, rel=1e-3)


def test_a_fixed_kernel_shifts_the_levels_of_stationary_series():
    rng = np.random.default_rng(0)
    x = autoregression(rng, 400, 0.5)
    result = hsic.independence_test(x, x + autoregression(rng, 400, 0.5), kernel=hsic.Gaussian(), null=hsic.Shift())
    assert (result.series_view, result.pvalue) == ("levels", 1 / 400)


@pytest.mark.parametrize(
    "run",
    [
        lambda x, y, z, **options: hsic.joint_test(x, y, z, **options),
        lambda x, y, z, **options: hsic.bandwidth_scan(x, y, multiples=[1], **options),
        lambda x, y, z, **options: hsic.cka_test(np.c_[x, z], y, **options),
        lambda x, y, z, **options: hsic.residual_test(x, y, n_resamples=99, **options),
        lambda x, y, z, **options: hsic.conditional_test(x, y, np.diff(z, prepend=0), **options),
        lambda x, y, z, **options: hsic.conditional_test(x, y, np.arange(200) % 2, **options),
        lambda x, y, z, **options: hsic.sensitivity({"x": x, "z": z}, y, **options),
    ],
    ids=["joint", "scan", "cka", "residual", "given numbers", "given labels", "sensitivity"],
)
def test_every_test_allows_for_series(run):
    result = run(*walks(3), rng=0)
    assert result.undecided
    assert str(result).startswith("Cannot tell")
    assert run(*walks(3), null=hsic.Permutation(), rng=0).reject


def test_series_within_strata():
    site, (x, y) = np.repeat(np.arange(4), 80), walks(8, 80).reshape(2, -1)
    assert hsic.independence_test(x, y, null=hsic.Auto(strata=site), rng=0).undecided
    assert hsic.independence_test(x, x + y, null=hsic.Auto(strata=site), rng=0).reject
    assert "time series" in hsic.independence_test(x, y, null=hsic.Permutation(strata=site), rng=0).notes[-1]


def test_series_in_parts():
    array = pytest.importorskip("dask.array")
    x, y = (array.from_array(each, chunks=10**5) for each in walks(2, 300_000))
    assert hsic.independence_test(x, y, rng=0).undecided
    assert hsic.screen(array.stack([x, y], axis=1)).n_undecided == 1


@pytest.mark.parametrize("options", [{}, {"correction": "max-t"}, {"null": hsic.Shift()}])
def test_a_screen_finds_only_the_related_walks(options):
    table = walks(6).T
    table[:, 1] += table[:, 0]
    table[::17, 0] = np.nan
    result = hsic.screen(table, rng=0, **options)
    assert [(pair["x"], pair["y"]) for pair in result.to_dict()["pairs"] if pair["reject"]] == [("0", "1")]
    if "null" not in options:
        assert result.n_undecided == 14
        assert "14 are undecided" in str(result).splitlines()[0]
        assert "Cannot tell for 14 pairs" in result.to_html()


def test_a_screen_sees_the_groups_but_takes_no_years_for_them():
    rng, group = np.random.default_rng(0), np.repeat(np.arange(3), 60)
    grouped = hsic.screen({"group": group, **dict(zip("abc", group + rng.normal(size=(3, 180)), strict=True))}, rng=0)
    assert (grouped.n_dependent, grouped.notes) == (6, ())
    trends = np.linspace(0, 4, 180) + rng.normal(size=(3, 180))
    assert hsic.screen({"year": group, **dict(zip("abc", trends, strict=True))}, rng=0).n_undecided == 3


def test_penguins_get_no_warning(shared_data):
    result = hsic.screen(hsic.read_table(shared_data / "penguins.csv"), rng=0)
    assert (result.n_undecided, result.notes) == (0, ())
