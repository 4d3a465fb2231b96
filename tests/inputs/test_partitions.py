"""Dask collections on the in-process scheduler, with the limits for gathering lowered so that rows are summarised."""

import numpy as np
import oracles
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import hsic
from hsic.engine import planner
from hsic.grams.random_tables import random_tables
from hsic.grams.summaries import tallies
from hsic.grams.summaries.histograms import Grid
from hsic.grams.summaries.tallies import Ruler, Tally
from hsic.inputs.levels import quantile_ranks
from hsic.inputs.partitions.source import Selection, Source, reduce_here

dask = pytest.importorskip("dask")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
pa = pytest.importorskip("pyarrow")

N = 6000
CHUNKS = (0, 1500, 1, 0, 3000, 1499, 0)


@pytest.fixture(autouse=True)
def _never_gather(monkeypatch):
    monkeypatch.setattr("hsic.engine.planner.BINNED_ROWS", 1000)
    for name in ("TABLE_ROWS", "FEATURE_ROWS", "WHOLE_CELLS"):
        monkeypatch.setattr(planner, name, 1000)
    with dask.config.set(scheduler="synchronous"):
        yield


class Arrays(Source):
    """Columns in memory as a source, without Dask's cost for each task."""

    def __init__(self, columns, parts=3):
        self.names = (None,) * len(columns)
        self.parts = [
            list(map(pa.array, each)) for each in zip(*(np.array_split(c, parts) for c in columns), strict=True)
        ]

    def subset(self, positions):
        return self

    def reduce(self, task, parts, step):
        return reduce_here(task, [lambda i=i: (batch for batch in [self.parts[i]]) for i in parts], step)


def selected(x, y):
    x, y = x.reshape(len(x), -1), y.reshape(len(y), -1)
    source, width = Arrays([*x.T, *y.T]), x.shape[1]
    return Selection(source, tuple(range(width))), Selection(source, tuple(range(width, len(source.names))))


def lazy(values, chunks=CHUNKS):
    return da.from_array(values, chunks=(chunks, *[1] * (values.ndim - 1)))


def assert_same(found, expected):
    assert (found.n, found.n_dropped, found.names, found.null) == (
        expected.n,
        expected.n_dropped,
        expected.names,
        expected.null,
    )
    assert found.statistic == pytest.approx(expected.statistic, rel=1e-7)
    assert found.cka == pytest.approx(expected.cka, rel=1e-7)
    assert found.pvalue == pytest.approx(expected.pvalue, rel=1e-6)
    assert found.n_resamples == expected.n_resamples
    nulls = [() if each.null_distribution is None else each.null_distribution for each in (found, expected)]
    np.testing.assert_allclose(*nulls, rtol=1e-6, atol=1e-9)


SHAPES = {
    "normal": lambda x: x,
    "heavy tails": lambda x: np.exp(20 * x),
    "mostly zeros": lambda x: np.where(x > 1, x, 0.0) * np.sign(x),
    "few values": lambda x: np.round(2 * x).astype(np.int8),
    "offset": lambda x: x + 1e9,
    "tiny": lambda x: x * 1e-200,
    "huge": lambda x: x * 1e307,
    "float32": lambda x: (x + 1000).astype(np.float32),
    "float16": lambda x: x.astype(np.float16),
    "booleans": lambda x: x > 0,
    "nanoseconds": lambda x: (20 * x).astype(np.int64) + 1_700_000_000_000_000_000,
    "dates": lambda x: np.datetime64("2024-01-01", "ns") + (1e6 * x).astype("m8[ns]"),
    "days": lambda x: np.datetime64("2024-01-01") + (100 * x).astype("m8[D]"),
    "durations": lambda x: (1e6 * x).astype("m8[ms]"),
    "labels": lambda x: np.array(["b", "c", "a", "rare"])[np.digitize(x, [-0.5, 0.5, 2.5])],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_partitioning_and_order_gives_the_result_in_memory(shape):
    z, e = np.random.default_rng(1).normal(size=(2, N))
    x, y, order = SHAPES[shape](z), 0.02 * z + e, z.argsort()
    null = hsic.Permutation(49)
    expected = hsic.independence_test(x, y, null=null, rng=3)
    assert_same(hsic.independence_test(lazy(x), lazy(y, 2500), null=null, rng=3), expected)
    assert_same(hsic.independence_test(lazy(x[order]), y[order], null=null, rng=3), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"null": hsic.Spectral(), "estimator": "biased"},
        {"kernel": hsic.Gaussian(0.7), "approximation": hsic.Binned(300), "null": hsic.Gamma()},
        {"approximation": (hsic.Binned(10), hsic.Binned(20))},
    ],
)
def test_options_give_the_result_in_memory(options):
    x, y = np.random.default_rng(2).normal(size=(2, N))
    assert_same(
        hsic.independence_test(lazy(x), lazy(y), rng=0, **options), hsic.independence_test(x, y, rng=0, **options)
    )


def test_a_bandwidth_comes_from_the_whole_of_a_sorted_column():
    x, y = np.sort(np.random.default_rng(2).lognormal(size=(2, N)))
    found = hsic.independence_test(lazy(x), lazy(y), kernel=hsic.Gaussian(), null=hsic.Permutation(19))
    assert found.kernel_x.bandwidth == pytest.approx(hsic.Gaussian().fit(x).bandwidth, rel=0.02)


def test_a_constant_column_has_a_pvalue_of_one():
    y = np.random.default_rng(0).normal(size=(N, 2))
    for x, other in [(np.full(N, 0.3), y[:, 0]), (np.full((N, 2), 0.3), y)]:
        for kernel in (hsic.Adaptive(), hsic.Gaussian()):
            result = hsic.independence_test(*selected(x, other), kernel=kernel)
            assert (result.statistic, result.pvalue) == (0, 1)
            assert "x is constant" in result.notes[0]


def test_frames_with_missing_values_and_labels():
    rng = np.random.default_rng(4)
    frame = pd.DataFrame(
        {
            "size": rng.normal(size=N),
            "count": pd.array(rng.poisson(4, N), dtype="Int64"),
            "group": pd.Categorical(rng.choice([10, 9, 200], N)),
            "when": pd.date_range("2020", periods=N, freq="h", tz="Europe/Oslo"),
        }
    )
    frame.loc[2500, "size"], frame.loc[4000, "size"] = np.nan, np.inf
    frame.loc[:1600, "count"], frame.loc[::7, "group"], frame.loc[::11, "when"] = None, None, None
    parts = dd.from_pandas(frame, npartitions=4)
    options = {"nan_policy": "omit", "null": hsic.Permutation(49), "rng": 0}
    for a, b in [("size", "group"), ("count", "when")]:
        expected = hsic.independence_test(frame[a], frame[b], **options)
        found = hsic.independence_test(parts[a], parts[b], **options)
        assert_same(found, expected)
        assert found.notes[0] == expected.notes[0]
    assert_same(hsic.independence_test(parts[[a]], parts[b].repartition(npartitions=3), **options), expected)
    with pytest.raises(
        ValueError, match=r"x \(column 'size'\) has missing or infinite .* 2 rows \(first in row 2500\)"
    ):
        hsic.independence_test(parts["size"], parts["group"])


def test_few_rows_are_gathered_and_every_option_works():
    x, y = np.random.default_rng(5).normal(size=(2, 60, 2))
    for options in [{}, {"null": hsic.Shift()}, {"null": hsic.Permutation(strata=np.arange(60) % 3)}]:
        found = hsic.independence_test(lazy(x, 7), lazy(y, (0, 50, 10)), rng=1, **options)
        assert_same(found, hsic.independence_test(x, y, rng=1, **options))
    assert hsic.cka(lazy(x, 7), lazy(y, 9), hsic.Gaussian()) == pytest.approx(hsic.cka(x, y, hsic.Gaussian()))


def test_few_complete_rows_are_gathered():
    x, y = np.random.default_rng(5).normal(size=(2, N))
    x[100:] = np.nan
    options = {"nan_policy": "omit", "rng": 1}
    assert_same(hsic.independence_test(lazy(x), lazy(y), **options), hsic.independence_test(x, y, **options))
    with pytest.raises(ValueError, match="At least 4 rows"):
        hsic.independence_test(lazy(x * np.nan), lazy(y), **options)


def test_partitions_of_unknown_length_are_paired_by_position():
    x, y = np.random.default_rng(6).normal(size=(2, N))
    a, b = lazy(x, 2000), lazy(y, (1000, 1000, 4000))
    assert_same(hsic.independence_test(a[a < 9], b[b < 9], rng=0), hsic.independence_test(x, y, rng=0))
    with pytest.raises(ValueError, match=f"x has {np.sum(x < 0)} rows and y has {N}"):
        hsic.independence_test(a[a < 0], b)
    series = pd.Series(x, index=np.arange(N) * 2)
    with pytest.raises(ValueError, match="different pandas indexes"):
        hsic.independence_test(dd.from_pandas(series, 2), dd.from_pandas(series[::-1], 2, sort=False))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"null": hsic.Shift()}, "Shift.. would move rows"),
        ({"null": hsic.Permutation(strata=np.arange(N) % 2)}, "strata would move rows"),
        ({"approximation": hsic.Exact()}, "Exact.. needs all the rows"),
        ({"kernel": hsic.Precomputed()}, "whole matrix"),
        ({"null": hsic.Permutation(99)}, "Leave n_resamples out"),
        ({"approximation": hsic.Binned()}, "one numeric column"),
    ],
)
def test_what_needs_the_rows_is_refused_with_the_reason(options, reason):
    x = lazy(np.random.default_rng(0).normal(size=(N, 2)))
    with pytest.raises(ValueError, match=reason):
        hsic.independence_test(x, x, **options)


def test_too_many_labels_and_changing_data_are_refused():
    x = np.random.default_rng(0).normal(size=N)
    with pytest.raises(ValueError, match="more than 1,000 different labels"):
        hsic.independence_test(lazy(np.arange(N).astype(str)), lazy(x))
    noise = np.random.default_rng(1)
    with pytest.raises(ValueError, match="changed between two passes"):
        hsic.independence_test(lazy(x).map_blocks(lambda block: noise.normal(size=len(block)), dtype=float), lazy(x))


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=60),
    st.floats(-1e300, 1e300),
    st.integers(1, 4),
)
def test_order_statistics_are_exact_on_any_grid(values, centre, parts):
    column = np.repeat(values, np.arange(len(values)) % 3 + 1)
    grid, ranks, pieces = Grid.around(np.array([centre])), quantile_ranks(len(column), 5), np.array_split(column, parts)
    histogram = sum(map(grid.histogram, pieces[1:]), grid.histogram(pieces[0]))
    rulers = (Ruler(grid, grid.brackets(histogram, ranks)),)
    first, *rest = (Tally.of(rulers, [piece]) for piece in pieces)
    assert sum(rest, first).order_statistics(0, ranks).values.tolist() == np.sort(column)[ranks].tolist()


def test_crowded_brackets_are_narrowed_in_more_passes(monkeypatch):
    rng = np.random.default_rng(7)
    x, y = rng.normal(size=N) + rng.choice([-1e12, 0, 1e7], N), rng.integers(3, size=N) + 1e-9 * rng.normal(size=N)
    passes, narrowed = [], Ruler.narrowed
    monkeypatch.setattr(tallies, "MOST_ROWS", 4500)
    monkeypatch.setattr(Ruler, "narrowed", lambda *arguments: passes.append(1) or narrowed(*arguments))
    assert_same(hsic.independence_test(*selected(x, y), rng=0), hsic.independence_test(x, y, rng=0))
    assert passes


@pytest.mark.parametrize("estimator", ["unbiased", "biased"])
def test_linear_measures_are_exact(estimator):
    rng = np.random.default_rng(8)
    x = rng.normal(size=(N, 2, 3))
    y = 1e-100 * (0.03 * x[:, 0] + rng.standard_t(3, size=(N, 3)))
    x = np.sort(x, axis=0) + 1e9 if estimator == "biased" else x + 1e9
    for measure in (hsic.cka, hsic.statistic):
        expected = measure(x, y, hsic.Linear(), estimator)
        assert measure(lazy(x), lazy(y), hsic.Linear(), estimator) == pytest.approx(expected, rel=1e-8, abs=0)
    options = {"kernel": hsic.Linear(), "estimator": estimator}
    found = hsic.independence_test(lazy(x), lazy(y), **options)
    expected = hsic.independence_test(x, y, null=hsic.Spectral(), **options)
    assert found.statistic == pytest.approx(expected.statistic, rel=1e-8, abs=0)
    assert found.log_pvalue == pytest.approx(expected.log_pvalue, rel=0.05)


def test_other_kernels_are_measured_only_by_a_named_approximation():
    rng = np.random.default_rng(9)
    x = rng.normal(size=(2000, 2))
    y = x**2 + rng.normal(size=x.shape)
    with pytest.raises(ValueError, match="Pass Nystrom"):
        hsic.cka(*selected(x, y), hsic.Gaussian())
    for kernel, approximation, error in [
        (hsic.Gaussian(), hsic.Nystrom(), 1e-2),
        (hsic.Polynomial(), hsic.Nystrom(20), 1e-3),
        (hsic.Distance(), hsic.Nystrom(400), 0.05),
        (hsic.Gaussian(), hsic.RandomFeatures(400), 0.3),
    ]:
        found = hsic.statistic(*selected(x, y), kernel, approximation=approximation, rng=0)
        assert found == pytest.approx(hsic.statistic(x, y, kernel), rel=error)


def test_vectors_find_an_interaction_whatever_the_order_and_partitioning():
    rng = np.random.default_rng(10)
    frame = pd.DataFrame({"a": rng.normal(size=N), "b": rng.normal(size=N), "c": rng.choice(["u", "v"], N), "d": 1.0})
    frame["y"] = 0.3 * frame.a * frame.b + rng.normal(size=N)
    tables = dd.from_pandas(frame, 3), dd.from_pandas(frame.sort_values("a", ignore_index=True), 5)
    shuffled, ordered = (hsic.independence_test(table[["a", "b", "c", "d"]], table.y) for table in tables)
    assert shuffled.pvalue < 1e-6
    assert shuffled.null.startswith("spectral")
    assert any("cannot be shuffled" in note for note in shuffled.notes)
    assert_same(ordered, shuffled)


@pytest.mark.parametrize(
    ("width", "share", "options"),
    [
        (1, 1.0, {"null": hsic.Permutation(19), "approximation": hsic.Binned(6)}),
        (2, 1.0, {"kernel": hsic.Gaussian(1.0), "approximation": hsic.Nystrom(12)}),
        (2, 0.005, {"kernel": hsic.Linear()}),
    ],
)
def test_the_level_holds(width, share, options):
    pvalues = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        x, y = rng.lognormal(size=(2, 1200, width)) * (rng.random((2, 1200, 1)) < share)
        pvalues.append(hsic.independence_test(*selected(np.sort(x, axis=0), y), rng=seed, **options).pvalue)
    oracles.assert_level(pvalues)
    assert hsic.independence_test(*selected(x, x + 0.1 * y), rng=0, **options).reject


@pytest.mark.parametrize("n", [10**9, 10**10])
def test_random_tables_at_margins_of_billions(n):
    rows, columns, count = np.array([n // 2, n // 2 - 40, 40]), np.array([n // 10, n // 5, 7 * n // 10]), 4000
    tables = random_tables(rows, columns, count, np.random.default_rng(0))
    assert (tables.sum(axis=2) == rows).all()
    assert (tables.sum(axis=1) == columns).all()
    expected = np.outer(rows / n, columns)
    scores = (tables - expected) / np.sqrt(expected * np.outer(1 - rows / n, 1 - columns / n))
    assert np.abs(scores.mean(axis=0)).max() < 4.5 / count**0.5
    assert np.abs(scores.var(axis=0) - 1).max() < 4.5 * (2.2 / count) ** 0.5
    assert scipy.stats.kstest(scores[:, 0, 0], "norm").pvalue > 1e-4
    pearson = ((tables - expected) ** 2 / expected).sum(axis=(1, 2))
    assert abs(pearson.mean() - 4) < 4.5 * (8 / count) ** 0.5
