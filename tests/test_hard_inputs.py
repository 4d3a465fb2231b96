"""Kinds of input that break other tools."""

import datetime
import json

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from threadpoolctl import threadpool_limits

import hsic

x, e, z = np.random.default_rng(0).normal(size=(3, 200))
y = x + 0.5 * e
labels = np.array(["low", "mid", "high"])[np.digitize(x, [-0.5, 0.5])]

scale_free = pytest.mark.parametrize("kernel", [hsic.Adaptive(), hsic.Gaussian(), hsic.Laplace()], ids=repr)
any_kernel = pytest.mark.parametrize(
    "kernel", [hsic.Adaptive(), hsic.Gaussian(), hsic.Matern(), hsic.Linear(), hsic.Distance()], ids=repr
)


def run(a, b, kernel=None, **options):
    return hsic.independence_test(a, b, kernel=kernel or hsic.Adaptive(), rng=0, **options)


@any_kernel
@pytest.mark.parametrize("null", [hsic.Permutation(), hsic.Shift(), hsic.Spectral()], ids=repr)
@pytest.mark.parametrize("approximation", [None, hsic.Nystrom(5), hsic.Exact("dense")], ids=repr)
def test_a_constant_is_independent(kernel, null, approximation):
    result = run(np.full(200, 0.3), y, kernel, null=null, approximation=approximation)
    assert (result.statistic, result.pvalue, result.cka) == (0, 1, 0)
    assert "x is constant" in result.notes[0]


@any_kernel
def test_a_constant_column_changes_nothing(kernel):
    padded = np.column_stack([np.full(200, 0.3), x, np.full(200, 1e9)])
    assert run(padded, y, kernel).statistic == pytest.approx(run(x, y, kernel).statistic, rel=1e-9)


@scale_free
def test_mostly_tied_data(kernel):
    tied, order = np.where(x > 1.04, x, 0), x.argsort()
    result = run(tied, y, kernel)
    assert result.kernel_x.bandwidth > 0
    assert result.reject
    assert run(tied[order] * 1e4, y[order], kernel).statistic == pytest.approx(result.statistic, rel=1e-9)


@any_kernel
@pytest.mark.parametrize("estimator", ["unbiased", "biased"])
@pytest.mark.parametrize("half", [10, 150, 3000])
def test_all_shuffles_tie(kernel, estimator, half):
    lone, halves = np.r_[0.7, np.full(2 * half - 1, 0.1)], np.repeat([0.1, 0.7], half)
    assert run(lone, halves, kernel, estimator=estimator).pvalue == 1


def test_the_floor_is_said_to_be_one():
    result = run(x, y, null=hsic.Permutation(99))
    assert result.pvalue == 0.01
    assert "at most 0.01" in str(result)


@given(st.integers(0, 99), st.sampled_from([1, 3]), st.sampled_from([1e-200, 1e-3, 1e3, 1e200]), st.booleans())
def test_units_and_order_do_not_matter(seed, columns, unit, adaptive):
    rng, kernel = np.random.default_rng(seed), hsic.Adaptive() if adaptive else hsic.Gaussian()
    a, b = rng.standard_t(2, (2, 60, columns))
    order = rng.permutation(60)
    assert run(b[order] * unit, a[order], kernel).statistic == pytest.approx(run(a, b, kernel).statistic, rel=1e-8)


@pytest.mark.parametrize(("n", "columns"), [(3000, 4), (200_000, 1)])
def test_units_and_order_do_not_matter_to_the_large_paths(n, columns):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(n, columns))
    b, order, few = a**2 + rng.normal(size=a.shape), rng.permutation(n), hsic.Permutation(19)
    moved = run(b[order] * 10.0 ** np.arange(1, columns + 1), a[order], null=few)
    assert moved.statistic == pytest.approx(run(a, b, null=few).statistic, rel=1e-5)


@any_kernel
@pytest.mark.parametrize("moved", [x + 1e9, x * 1e-200, x * 1e200, x * 5e307], ids=["offset", "tiny", "huge", "limit"])
def test_offsets_and_range(kernel, moved):
    result, expected = run(moved, z + 0.1 * x, kernel), run(x, z + 0.1 * x, kernel)
    assert result.cka == pytest.approx(expected.cka, rel=1e-5)
    assert result.pvalue == expected.pvalue


@scale_free
def test_times_keep_their_nanoseconds(kernel):
    steps = x.argsort().argsort() * 20
    times = 1_700_000_000_000_000_000 + steps
    expected = run(steps, y, kernel).statistic
    dates = [datetime.date(2020, 1, 1) + datetime.timedelta(days=int(step)) for step in steps]
    zoned = pd.Series(pd.to_datetime(times, utc=True))
    for same in (times, times.tolist(), times.astype("M8[ns]"), zoned, pl.Series(dates), dates, steps.astype("m8[s]")):
        assert run(same, y, kernel).statistic == pytest.approx(expected, rel=1e-9)


@any_kernel
@pytest.mark.parametrize(
    "small",
    [(x * 30 + 128).astype("u1"), (x * 5e8).astype("i4"), x > 0, x.astype("f2"), (x + 1000).astype("f4")],
    ids=lambda small: str(small.dtype),
)
def test_small_types(kernel, small):
    assert run(small, y, kernel).statistic == run(small.astype(float), y, kernel).statistic


def test_sixty_thousand_rows_do_not_overflow():
    a, noise = np.random.default_rng(0).normal(size=(2, 60_000))
    # For standard normals with correlation r and bandwidth 1, HSIC has a closed form.
    r = 0.5**0.5
    expected = (9 - 4 * r * r) ** -0.5 + 1 / 3 - 2 * (9 - r * r) ** -0.5
    assert hsic.statistic(a, r * (a + noise), hsic.Gaussian(1)) == pytest.approx(expected, rel=0.03)


def with_gap(values, gap):
    return [*values[:7], gap, *values[8:]]


@pytest.mark.parametrize(
    "gappy",
    [
        np.array(with_gap(x, np.nan)),
        np.array(with_gap(x, np.inf)),
        with_gap(x, None),
        with_gap(labels.tolist(), None),
        with_gap(labels.tolist(), np.nan),
        np.ma.array(x, mask=np.arange(200) == 7),
        np.ma.array(x.astype(int), mask=np.arange(200) == 7),
        pd.Series(with_gap(range(200), pd.NA), dtype="Int64"),
        pd.Series(with_gap(labels, None), dtype="category"),
        pd.Series(with_gap(labels, None), dtype="str"),
        pl.Series(with_gap(x, None)),
        pa.array(with_gap((x > 0).tolist(), None)),
        np.array(with_gap(range(200), "NaT"), dtype="M8[D]"),
    ],
    ids=lambda gappy: type(gappy).__name__,
)
def test_missing_values(gappy):
    with pytest.raises(ValueError, match=r"^y has missing.*row 7.*nan_policy='omit'"):
        run(z, gappy)
    result = run(z, gappy, nan_policy="omit")
    assert (result.n, result.n_dropped) == (199, 1)
    assert "Dropped 1 row" in result.notes[0]


def test_too_few_rows():
    for n in range(4):
        with pytest.raises(ValueError, match=f"At least 4 rows are needed, and there are {n}"):
            run(x[:n], y[:n])
    with pytest.raises(ValueError, match="x has 200 rows and y has 199"):
        run(x, y[1:])
    assert run(x[:4], y[:4]).n_resamples == 23


def test_containers():
    numbers, categories = run(x, y).statistic, run(labels, y).statistic
    for make in (list, tuple, pd.Series, pd.Index, pl.Series, pa.array, lambda values: {"a": values}):
        assert run(make(x), make(y)).statistic == numbers
        assert run(make(labels), y).statistic == categories
    assert run(pd.Categorical(labels), y).statistic == categories
    assert run(labels, y).kernel_x == hsic.Delta()
    columns = {"size": z, "kind": labels}
    mixed = run(columns, y)
    assert mixed.reject
    assert mixed.names == ("size, kind", "y")
    for frame in (pd.DataFrame(columns), pl.DataFrame(columns), pa.table(columns), list(zip(z, labels, strict=True))):
        assert run(frame, y).statistic == mixed.statistic
    assert run({"kind": labels, "sign": np.where(z > 0, "up", "down")}, y).reject


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (pd.Series(x)[::-1], "different pandas indexes"),
        (x.astype(str), "numbers stored as text"),
        (with_gap(x, "oops"), "'oops' in row 7"),
        (x + 1j, "complex"),
        ("mass", "not its name"),
        (None, "one value or one row per observation"),
        ([[1, 2], [3]], "differ in length"),
    ],
)
def test_containers_that_cannot_be_read(bad, message):
    with pytest.raises((ValueError, TypeError), match=message):
        run(bad, pd.Series(y))


@pytest.mark.parametrize("size", [1e6, 1e150])
def test_one_outlier_hides_nothing(size):
    far = np.r_[size, x[1:]]
    assert run(far, y).at_floor
    assert run(np.column_stack([far, z]), y).at_floor
    assert run(far, y, hsic.Gaussian()).at_floor


@pytest.mark.parametrize("kernel", [hsic.Linear(), hsic.Distance()], ids=repr)
def test_one_outlier_leaves_the_unbiased_cka_its_digits(kernel):
    far = np.r_[1e6, x[1:]]
    k, m = (kernel(each).astype(np.longdouble) for each in (far, y))
    assert hsic.cka(far, y, kernel) == pytest.approx(float(oracles.cka(k, m)), rel=1e-6)


@pytest.mark.parametrize("columns", [10, 50, 2000])
def test_many_columns(columns):
    wide = np.random.default_rng(0).normal(size=(100, columns))
    assert run(wide, wide).at_floor


@pytest.mark.parametrize(("n", "columns"), [(200, 1), (600, 3), (5000, 1), (200_000, 1)])
def test_seeds_and_threads(n, columns, monkeypatch):
    a, b = np.random.default_rng(1).normal(size=(2, n, columns))
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first = run(a, b)
    monkeypatch.setattr("hsic.grams.dense.TILE", 50)
    with threadpool_limits(1):
        assert run(a, b).pvalue == first.pvalue
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_negative_estimates_keep_their_sign():
    expected = oracles.hsic(oracles.gaussian(x), oracles.gaussian(z))
    assert expected < 0
    assert hsic.statistic(x, z) == pytest.approx(expected, rel=1e-8)


def test_inputs_are_left_unchanged():
    wide = np.column_stack([x, z])
    wide.flags.writeable = False
    for kernel in (hsic.Adaptive(), hsic.Linear(), hsic.Gaussian(), hsic.Polynomial()):
        json.dumps(run(wide, y, kernel).to_dict(), allow_nan=False)
    assert (wide == np.column_stack([x, z])).all()


@pytest.mark.parametrize("call", [lambda a, b: hsic.screen({"a": a, "b": b}), lambda a, b: run({"a": a}, b)])
def test_indexes_inside_a_dictionary_must_agree(call):
    with pytest.raises(ValueError, match="different pandas indexes"):
        call(pd.Series(x), pd.Series(y).sample(frac=1, random_state=0))


@pytest.mark.parametrize(
    "steps",
    [
        pd.Series(pd.period_range("2000-01-01", periods=200, freq="D")),
        pd.MultiIndex.from_arrays([np.arange(200), np.zeros(200)]),
        pl.Series(range(200), dtype=pl.Int128),
        pa.table([np.arange(200), np.zeros(200)], names=["a", "a"]),
        np.arange(200).astype("m8[M]"),
    ],
    ids=["periods", "MultiIndex", "Int128", "repeated names", "months"],
)
def test_rarer_containers(steps):
    assert run(steps, y.cumsum()).statistic == pytest.approx(run(np.arange(200), y.cumsum()).statistic)


def test_a_precomputed_matrix_loses_the_columns_of_dropped_rows():
    matrix, gappy = hsic.Gaussian(1)(x), np.where(np.arange(200) % 50, y, np.nan)
    options = {"nan_policy": "omit"}
    expected = hsic.statistic(x, gappy, hsic.Gaussian(1), **options)
    kernel = (hsic.Precomputed(), hsic.Gaussian(1))
    assert run(matrix, gappy, kernel, **options).statistic == pytest.approx(expected)
    assert hsic.cka_test(matrix, gappy, kernel, **options).n == 196


@pytest.mark.parametrize(
    "times", [17 * 10**17 + 20 * np.arange(32), pd.DataFrame({"t": pd.date_range("2020", periods=32)})]
)
def test_the_accumulator_refuses_what_each_batch_would_count_from_its_own_origin(times):
    with pytest.raises(TypeError, match="one origin"):
        hsic.CKAAccumulator().update([times], [y[:32]])
