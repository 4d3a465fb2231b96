"""`screen`: its numbers against slow formulas, and its handling of tables."""

import json
from itertools import permutations

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from threadpoolctl import threadpool_limits

import hsic
from hsic.inference.screening import pair_tables, screen_counts
from hsic.inference.screening.columns import MISSING, named_blocks
from hsic.inference.screening.corrections import adjust, max_t
from hsic.inference.screening.in_memory import encode_all
from hsic.inference.screening.margins import level_kernels, shape_of
from hsic.kernels.adaptive import head_starts
from hsic.tails.batched import skewness

ANALYTIC = hsic.Spectral()


def by_pair(result):
    return {(pair["x"], pair["y"]): pair for pair in result.to_dict()["pairs"]}


def numbers(pair):
    return [pair[name] or 0 for name in ("n", "cka", "spearman", "pvalue")]


def mixed(n, seed=0, missing=0.0):
    r = np.random.default_rng(seed)
    x = r.normal(size=n)
    frame = pd.DataFrame(
        {
            "x": x,
            "square": x**2 + 0.3 * r.normal(size=n),
            "heavy": r.standard_cauchy(n),
            "sparse": r.exponential(size=n) * (r.random(n) < 0.3),
            "score": r.integers(5, size=n),
            "label": np.where(x + 0.5 * r.normal(size=n) > 0.5, "high", r.choice(["a", "b"], n)),
            "flag": (r.random(n) < 0.4).astype(float),
        }
    )
    return frame.mask(r.random(frame.shape) < missing)


def grams(column, codes):
    return [kernel[np.ix_(codes, codes)] for kernel in level_kernels(column.features.values, column.features.weights)]


@given(st.integers(12, 90), st.integers(0, 1000), st.sampled_from([0, 0.1, 0.4]))
def test_cka_and_spearman_match_the_slow_formulas_on_shared_rows(n, seed, missing):
    frame = mixed(n, seed, missing).iloc[:, np.random.default_rng(seed).permutation(7)[:4]]
    columns, codes, _ = encode_all(named_blocks(frame), ())
    coded = {column.name: (column, each) for column, each in zip(columns, codes, strict=True)}
    found, expected = [], []
    for (a, b), pair in by_pair(hsic.screen(frame, null=ANALYTIC)).items():
        (x, x_codes), (y, y_codes) = coded[a], coded[b]
        rows = (x_codes != MISSING) & (y_codes != MISSING)
        assert pair["n"] == len(frame[[a, b]].dropna())
        starts = head_starts(x.kernel_set.kernels, y.kernel_set.kernels)
        root = abs(pair["n"] * (pair["n"] - 3) / 2) ** 0.5
        weights = np.outer(x.kernel_set.search_weights, y.kernel_set.search_weights)
        candidates = [
            (weights[i, j] * root * (cka := oracles.cka(k, m)) + starts[i, j], cka)
            for i, k in enumerate(grams(x, x_codes[rows]))
            for j, m in enumerate(grams(y, y_codes[rows]))
            if pair["n"] >= 8 and min(oracles.hsic(k, k), oracles.hsic(m, m)) > 1e-12
        ]
        # Where a kernel is constant on the shared rows, the slow formula has no value.
        if len(candidates) == weights.size:
            spearman = np.nan if "label" in (a, b) else stats.spearmanr(frame[a][rows], frame[b][rows]).statistic
            found += [pair["cka"], np.nan if "label" in (a, b) else pair["spearman"]]
            expected += [max(candidates)[1], spearman]
    assume(found)
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_small_table_has_the_single_tests_effect_size_and_p_value():
    frame = mixed(50)
    for (a, b), pair in by_pair(hsic.screen(frame, rng=0)).items():
        single = hsic.independence_test(frame[a], frame[b], null=hsic.Permutation(4999), rng=0)
        if "flag" not in (a, b):
            assert pair["cka"] == pytest.approx(single.cka, abs=1e-9)
        assert pair["pvalue"] == pytest.approx(single.pvalue, abs=5 * np.sqrt(single.pvalue / 999) + 1e-3)


@pytest.mark.parametrize("n", [4, 5, 7])
def test_skewness_is_that_of_all_permutations(n):
    r = np.random.default_rng(n)
    columns, codes, _ = encode_all(named_blocks({"x": r.exponential(size=n), "y": [0, 1, 1, 2, 5, 5, 5][:n]}), ())
    shapes = [
        shape_of(level_kernels(column.features.values, column.features.weights)[None], column.levels.counts[None])
        for column in columns
    ]
    k, m = grams(columns[0], codes[0])[1], grams(columns[1], codes[1])[2]
    values = [oracles.hsic(k, m[np.ix_(order, order)]) for order in permutations(range(n))]
    assert skewness(*shapes, np.array([n]))[0, 1, 2] == pytest.approx(stats.skew(values), abs=1e-3)


@pytest.mark.parametrize("missing", [0, 0.2])
def test_single_precision_in_a_wide_table_changes_nothing_that_matters(missing):
    r = np.random.default_rng(0)
    values = r.exponential(size=(30, 210)) * (r.random((30, 210)) < np.linspace(0.15, 1, 210))
    values[r.random(values.shape) < missing] = np.nan
    wide, narrow = by_pair(hsic.screen(values, null=ANALYTIC)), by_pair(hsic.screen(values[:, :30], null=ANALYTIC))
    assert max(abs(wide[key]["cka"] - pair["cka"]) for key, pair in narrow.items()) < 1e-3


@given(st.lists(st.floats(1e-12, 1), min_size=1, max_size=30))
def test_corrections_match_their_definitions(pvalues):
    p = np.sort(pvalues)
    for method in ("bh", "by"):
        assert adjust(p, method) == pytest.approx(stats.false_discovery_control(p, method=method))
    holm = [min(1, max((len(p) - j) * p[j] for j in range(i + 1))) for i in range(len(p))]
    assert adjust(p, "holm") == pytest.approx(holm)


def test_max_t_steps_down():
    resampled = np.array([[0, 5, 0], [1, 1, 3], [2.5, 0, 0]])
    assert max_t(np.array([4.0, 2.0, 2.75]), resampled).tolist() == [0.5, 0.5, 0.5]
    assert max_t(np.array([6.0, 2.0, 4.0]), resampled).tolist() == [0.25, 0.5, 0.25]


def test_pairs_are_ranked_and_what_correlation_misses_is_marked():
    result = hsic.screen(mixed(600), alpha=0.001, rng=0)
    pairs = by_pair(result)
    assert {key for key, pair in pairs.items() if pair["reject"]} == {
        ("x", "square"),
        ("x", "label"),
        ("square", "label"),
    }
    assert [key for key, pair in pairs.items() if pair["nonmonotone"]] == [("x", "square")]
    assert pairs["x", "label"]["spearman"] is None
    assert (np.diff(result.pairs["pvalue"]) >= 0).all()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["n_pairs"] == 21
    assert str(result).startswith("3 of 21 pairs are dependent")
    assert result.matrix()[0, 1] == result.matrix()[1, 0] == pairs["x", "square"]["cka"]
    for library in ("pandas", "polars", "pyarrow"):
        assert result.to_frame(library).shape == (21, 15)


def test_containers_units_and_row_order_do_not_matter():
    frame = mixed(120, missing=0.05).assign(day=pd.date_range("2024-01-01", periods=120), yes=np.arange(120) % 3 == 0)
    expected = by_pair(hsic.screen(frame, rng=0))
    others = [
        pl.from_pandas(frame),
        pa.table(frame),
        frame.astype({"label": "category", "score": "Int64"}),
        frame.sample(frac=1, random_state=0),
        frame.assign(x=frame.x * 1e-200, heavy=frame.heavy * 1e200, score=frame.score + 1e9),
    ]
    for other in others:
        for key, pair in by_pair(hsic.screen(other, rng=0)).items():
            assert numbers(pair) == pytest.approx(numbers(expected[key]), rel=1e-4)


def test_threads_do_not_matter():
    values = np.random.default_rng(0).normal(size=(40, 70))
    with threadpool_limits(1):
        one = hsic.screen(values, null=hsic.Permutation(9), target=0, rng=0), hsic.screen(values, null=ANALYTIC)
    with threadpool_limits(2):
        two = hsic.screen(values, null=hsic.Permutation(9), target=0, rng=0), hsic.screen(values, null=ANALYTIC)
    assert [result.to_dict() for result in one] == [result.to_dict() for result in two]


def test_a_target_gives_the_same_pairs_by_name_position_or_values():
    frame = mixed(100, missing=0.1)
    every = by_pair(hsic.screen(frame, null=ANALYTIC))
    for table, target in ((frame, "square"), (frame, frame.square), (frame.drop(columns="square"), frame.square)):
        found = by_pair(hsic.screen(table, target, null=ANALYTIC))
        assert len(found) == 6
        for (a, b), pair in found.items():
            twin = every.get((a, b)) or every[b, a]
            assert a == "square"
            assert numbers(pair) == pytest.approx(numbers(twin), rel=1e-3)
    assert hsic.screen(frame.iloc[:, :3].to_numpy(), 1, rng=0).pairs["y"][0] == "0"


def test_columns_that_cannot_inform_are_set_aside_and_listed():
    rows = np.arange(60)
    extra = {"one": 0.3, "none": np.nan, "name": [f"r{i}" for i in rows], "user_id": rows, "year": 1960 + rows}
    frame = mixed(60).assign(**extra, rare=np.where(rows < 3, rows, np.nan))
    result = hsic.screen(frame, null=ANALYTIC)
    expected = {"one": "constant", "none": "empty", "name": "identifier", "user_id": "identifier"}
    assert result.set_aside == expected | {"rare": "too few values"}
    assert "'name', 'user_id'" in str(result)
    assert "user_id" in hsic.screen(frame, keep=["user_id"], null=ANALYTIC).columns
    assert hsic.screen(frame, "user_id", null=ANALYTIC).target == "user_id"


@pytest.mark.parametrize("options", [{}, {"null": hsic.Shift()}, {"correction": "max-t"}])
def test_pairs_with_nothing_to_test_get_a_p_value_of_one(options):
    x = np.random.default_rng(0).normal(size=40)
    early = np.arange(40) < 20
    table = {"a": np.where(early, x, np.nan), "b": np.where(early, np.inf, x), "c": np.where(early, 1, x)}
    pairs = by_pair(result := hsic.screen(table, rng=0, **options))
    assert [pairs["a", "b"][name] for name in ("n", "pvalue", "adjusted_pvalue", "spearman")] == [0, 1, 1, None]
    assert [pairs["a", "c"][name] for name in ("n", "pvalue", "cka")] == [20, 1, 0]
    assert pairs["b", "c"]["pvalue"] <= 0.05
    assert "fewer than 4 rows in common" in result.notes[-1]
    assert "<svg" in result.to_html()


def test_many_labels_are_pooled_and_still_show_dependence():
    r = np.random.default_rng(0)
    codes = r.integers(300, size=3000)
    table = {"zip": codes.astype(str), "y": r.normal(size=300)[codes] + r.normal(size=3000)}
    result = hsic.screen(table, rng=0)
    assert result.pairs["pvalue"][0] < 1e-6
    assert "pooled" in result.notes[0]


def test_tables_counted_in_parts_give_the_result_for_the_whole():
    frame = mixed(200_000, missing=0.02).drop(columns="label")
    columns, codes, _ = encode_all(named_blocks(frame), ())
    wanted = [(i, j) for j in range(6) for i in range(j)]
    parts = [pair_tables(columns, part, wanted) for part in np.array_split(codes, [7, 90_000], axis=1)]
    tables = dict(zip(wanted, map(sum, zip(*parts, strict=True)), strict=True))
    result = hsic.screen(frame)
    assert screen_counts(columns, lambda i, j: tables[i, j], len(frame)).to_dict() == result.to_dict()
    assert result.n_dependent == 1
    assert 0 < result.pairs["pvalue"][0] < 1e-300
    exact = frame.corr("spearman")
    assert all(abs(pair["spearman"] - exact[a][b]) < 2e-3 for (a, b), pair in by_pair(result).items())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda f: hsic.screen(f, "sqare"), "Did you mean 'square'"),
        (lambda f: hsic.screen(f.assign(c=1), "c"), r"target 'c' cannot be tested \(constant\)"),
        (lambda f: hsic.screen(f[["x"]].assign(c=1)), r"At least 2 columns.*c \(constant\)"),
        (lambda f: hsic.screen(f[:3]), "At least 4 rows"),
        (lambda f: hsic.screen(f[:0]), "At least 4 rows"),
        (lambda f: hsic.screen({}), "no columns"),
        (lambda f: hsic.screen(f, np.arange(5.0)), "30 rows and target has 5"),
        (lambda f: hsic.screen(f, f.x[::-1]), "different pandas indexes"),
        (lambda f: hsic.screen(f, f[["x", "heavy"]]), "one column"),
        (lambda f: hsic.screen(f, correction="fdr"), "'bh', 'by', 'holm', 'max-t'"),
        (lambda f: hsic.screen(f, alpha=5), "between 0 and 1"),
        (lambda f: hsic.screen(f, null=hsic.Gamma()), "far tail"),
        (lambda f: hsic.screen(f, null=ANALYTIC, correction="max-t"), "needs resamples"),
        (lambda f: hsic.screen(f, null=hsic.Permutation(strata=np.arange(30))), "No shuffle is possible"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call(mixed(30))


def test_resampling_that_would_take_hours_is_refused():
    with pytest.raises(hsic.TooLargeError, match="hours"):
        hsic.screen(np.random.default_rng(0).random((9, 100)), null=hsic.Permutation(10**7), correction="max-t")


def test_scikit_learn_selects_features_that_correlation_misses():
    from scipy.sparse import csr_matrix
    from sklearn.feature_selection import SelectFdr, SelectKBest

    r = np.random.default_rng(0)
    X = r.normal(size=(400, 30))
    X[:, 0] = 1
    y = X[:, 3] ** 2 + 2 * np.cos(3 * X[:, 7]) + 0.3 * r.normal(size=400)
    for data, target in ((X, y), (X, np.where(y > 1, "yes", "no")), (csr_matrix(X), (y > 1).astype(int))):
        assert SelectKBest(hsic.feature_scores, k=2).fit(data, target).get_support(True).tolist() == [3, 7]
    selector = SelectFdr(hsic.feature_scores, alpha=0.01).fit(X, y)
    assert selector.get_support(True).tolist() == [3, 7]
    assert (selector.scores_[0], selector.pvalues_[0]) == (0, 1)
    assert hsic.feature_scores(X[:, :1], y)[1].tolist() == [1]
    with pytest.raises(ValueError, match="400 rows"):
        hsic.feature_scores(X, y[1:])


@pytest.mark.parametrize(
    ("n", "options"),
    [(5000, {}), (5000, {"target": "late"}), (5000, {"null": hsic.Permutation()}), (200_000, {"target": "time"})],
)
def test_a_column_that_was_added_late(n, options):
    time, rng = np.arange(n) + 0.5, np.random.default_rng(0)
    late = np.where(time > n - 60, time + rng.normal(size=n), np.nan)
    result = hsic.screen({"time": time, "late": late, "noise": rng.normal(size=n)}, rng=0, **options)
    (best,) = result.to_dict(1)["pairs"]
    assert ({best["x"], best["y"]}, best["n"], result.n_dependent) == ({"time", "late"}, 60, 1)
    assert best["cka"] == pytest.approx(hsic.cka(time, late, hsic.Adaptive(), nan_policy="omit"), abs=0.02)
