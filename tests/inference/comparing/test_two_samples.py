import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter
from scipy.stats import binom

import hsic
from hsic.engine.planner import Job
from hsic.inference.comparing.pooled import Pooled
from hsic.inference.comparing.statistic import Comparison
from hsic.inference.comparing.units import Units
from hsic.inputs.variables import as_sample

FAST = hsic.Permutation(99)


def birds(n, seed):
    return pd.DataFrame(hsic.datasets.birds(n, rng=seed))


def by_name(result):
    return {column.name: column for column in result.columns}


@pytest.mark.parametrize("size", [1, 5])
def test_a_column_of_labels_scores_as_the_unbiased_hsic_of_its_blocks(size):
    rng = np.random.default_rng(0)
    x, labels = rng.choice(list("abc"), 100), np.repeat([0, 1], [40, 60])
    pooled = Pooled.of(as_sample({"x": {"x": x}, "y": labels.astype(str)}))
    units = Units.blocks(labels, size, rng)
    found = Comparison.of_rows(pooled.layout, pooled.codes, units, Job(100))
    sums = (x[:, None] == list("abc"))[units.members].sum(axis=1)
    cka = hsic.cka(sums, units.labels, kernel=(hsic.Linear(), hsic.Delta()))
    count = len(units.labels)
    assert found.scores[0] == pytest.approx(cka * np.sqrt(count * (count - 3) / 2))


@pytest.mark.parametrize(("sizes", "runs"), [((15, 90), 200), ((300, 700), 60)])
def test_level_and_power_for_unequal_samples(sizes, runs):
    def rejects(seed, shift):
        rng = np.random.default_rng(seed)
        a, b = (rng.normal(size=(n, 2)) for n in sizes)
        return hsic.two_sample_test(a + shift, b, null=FAST, rng=seed).reject

    assert sum(rejects(seed, 0) for seed in range(runs)) <= binom.ppf(1 - 1e-3, runs, 0.05)
    assert sum(rejects(seed, 4 / sizes[0] ** 0.5) for seed in range(10)) >= 9


def test_a_large_change_neither_spreads_to_other_columns_nor_hides_a_small_one():
    names = []
    for seed in range(40):
        a, b = np.random.default_rng(seed).normal(size=(2, 600, 4))
        names.append(hsic.two_sample_test(a, b + np.array([3, 0.3, 0, 0]), null=FAST, rng=seed).changed)
    assert sum(each[:2] == ("0", "1") for each in names) >= 37
    assert sum(len(each) > 2 for each in names) <= binom.ppf(1 - 1e-3, 40, 0.05)


def test_it_says_how_each_column_changed():
    rng, a, b = np.random.default_rng(0), birds(600, 0), birds(500, 1)
    b["mass"] += 80
    b["wing"] = b.wing.mask(rng.random(500) < 0.1)
    b["island"] = b.island.mask(rng.random(500) < 0.04, "Skerry")
    b["bill_length"] = 36 + 1.5 * (b.bill_length - 36)
    result = hsic.two_sample_test(a, b[b.columns[::-1]], rng=0)
    found = by_name(result)
    assert set(result.changed) == {"mass", "wing", "island", "bill_length"}
    assert (found["mass"].aspect, found["mass"].figures) == ("median", (a.mass.median(), b.mass.median()))
    assert (found["wing"].aspect, found["wing"].figures) == ("missing", (0, b.wing.isna().mean()))
    assert (found["island"].label, found["island"].figures) == ("Skerry", (0, (b.island == "Skerry").mean()))
    assert found["bill_length"].aspect == "spread"
    assert "new label 'Skerry'" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["changed"] == list(result.changed)
    assert pickle.loads(pickle.dumps(result)).pvalues == result.pvalues
    assert [tick.get_text() for tick in result.plot(top=2).get_yticklabels()] == list(result.changed[:2])


def test_a_change_only_in_how_columns_go_together_names_no_column():
    rng = np.random.default_rng(0)
    a = rng.normal(size=(400, 4))
    b = a.copy()
    a[:, 1] = np.sort(a[:, 1])[a[:, 3].argsort().argsort()]
    result = hsic.two_sample_test(a, b, rng=0)
    assert (result.reject, result.changed) == (True, ())
    assert result.changed_pairs[0].names == ("1", "3")
    assert result.changed_pairs[0].correlations[0] == pytest.approx(1)


def test_a_change_that_only_three_columns_together_show():
    a, b = np.random.default_rng(0).normal(size=(2, 400, 3))
    b[:, 2] = np.abs(b[:, 2]) * np.sign(b[:, 0] * b[:, 1])
    assert hsic.two_sample_test(a, b, rng=0).pvalue <= 0.01


def test_a_small_sample_among_large_ones_counts():
    rng = np.random.default_rng(0)
    result = hsic.two_sample_test(rng.normal(size=40_000), rng.normal(size=900), rng.normal(1.5, size=12), rng=0)
    assert (result.reject, result.sizes, result.samples) == (True, (40_000, 900, 12), ("a", "b", "c"))


def test_labels_dates_and_huge_integers_share_one_scale():
    steps = np.random.default_rng(0).permutation(100)
    days = np.datetime64("2024-01-01") + steps
    a = {"label": np.tile(["b", "c"], 50)[steps], "day": days, "tick": 2**60 + steps}
    b = {"Label": np.tile(["a", "b"], 50)[steps], "day": days + 300, "tick": 2**60 + 300 + steps}
    result = hsic.two_sample_test(a, pl.DataFrame(b), rng=0)
    assert set(result.changed) == {"label", "day", "tick"}
    assert by_name(result)["day"].figures == ("2024-02-19T12:00", "2024-12-15T12:00")
    result.plot()


def test_columns_that_are_set_aside():
    a = birds(80, 0).assign(id=np.arange(80), site="x", old=1.0, void=np.nan, late=np.nan)
    b = birds(60, 1).assign(id=np.arange(80, 140), site="x", void=np.nan, late="filled")
    result = hsic.two_sample_test(a, b, rng=0)
    assert result.set_aside == {"old": "not in b", "id": "identifier", "site": "constant", "void": "empty"}
    assert result.changed == ("late",)
    assert "id" in hsic.two_sample_test(a, b, keep=["id"], null=FAST, rng=0).changed


def test_constant_samples():
    assert hsic.two_sample_test([1, 1, 1], [1, 1, 1]).pvalue == 1
    assert hsic.two_sample_test([np.nan] * 3, [np.nan] * 3).pvalue == 1
    assert hsic.two_sample_test([1] * 20, [2] * 20, rng=0).reject


def test_nan_policy():
    a, b = np.random.default_rng(0).normal(size=(2, 200))
    b[np.random.default_rng(1).random(200) < 0.3] = np.nan
    assert hsic.two_sample_test(a, b, rng=0).reject
    omitted = hsic.two_sample_test(a, b, nan_policy="omit", rng=0)
    assert (omitted.reject, omitted.n_dropped) == (False, np.isnan(b).sum())
    with pytest.raises(ValueError, match="b has missing values"):
        hsic.two_sample_test(a, b, nan_policy="raise")


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (np.ones((9, 2)), np.ones((9, 3)), "by position, but a has 2 columns, b has 3"),
        ({"u": [1, 2], "v": [1, 2]}, {"w": [1, 2], "z": [1, 2]}, "none in common"),
        ([1.0], [1, 2, 3], "at least 2 rows, and a has 1"),
        ({"u": [1, 2]}, {"u": ["x", "y"]}, "numbers in a and labels in b"),
    ],
)
def test_bad_input(a, b, message):
    with pytest.raises((ValueError, TypeError), match=message):
        hsic.two_sample_test(a, b)


@given(st.integers(2, 30), st.integers(2, 30), st.sampled_from([1e-200, 1000, 1e200]), st.integers(0, 99))
def test_units_do_not_matter(n, m, unit, seed):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(n, 2)), rng.normal(1, size=(m, 2))
    plain, scaled = (hsic.two_sample_test(a * u, b * u, null=FAST, rng=seed) for u in (1, unit))
    assert scaled.pvalue == pytest.approx(plain.pvalue, abs=0.011)


def test_other_nulls():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 200, 3))
    far = hsic.two_sample_test(a, b + np.array([1, 0, 1]), null=hsic.Spectral())
    assert (set(far.changed), far.pvalue < 1e-10) == ({"0", "2"}, True)
    subjects = np.repeat(np.arange(20), 20)
    a, b = np.split(rng.normal(size=20)[subjects] + rng.normal(size=400) / 9, 2)
    assert hsic.two_sample_test(a, b, null=hsic.Permutation(), rng=0).reject
    assert not hsic.two_sample_test(a, b, null=hsic.Permutation(clusters=subjects), rng=0).reject


def series(rng, memory, n=600):
    return lfilter([1], [1, -memory], rng.normal(size=n + 500))[500:]


@pytest.mark.parametrize("memory", [0.6, 0.9, 1.0])
def test_two_stretches_of_one_series_are_not_called_different(memory):
    results = [hsic.two_sample_test(*np.split(series(np.random.default_rng(s), memory), 2), rng=s) for s in range(30)]
    assert sum(result.reject for result in results) <= binom.ppf(1 - 1e-3, 30, 0.05)
    undecided = [result for result in results if result.undecided]
    assert len(undecided) >= 5
    assert str(undecided[0]).startswith("Cannot tell whether a and b differ")
    assert not any(result.changed for result in undecided)


def test_real_changes_in_series_are_still_found():
    rng = np.random.default_rng(0)
    assert hsic.two_sample_test(series(rng, 0.6), series(rng, 0.6) + 1, rng=0).reject
    a, b = ({"walk": series(rng, 1.0), "steady": rng.normal(mean, size=600)} for mean in (0, 0.5))
    assert hsic.two_sample_test(a, b, rng=0).changed == ("steady",)


@pytest.mark.parametrize("key", ["species", "mass"])
def test_sorted_tables_are_no_time_series(key):
    a, b = birds(300, 0), birds(300, 1)
    b["wing"] += 15
    result = hsic.two_sample_test(a.sort_values(key), b.sort_values(key), rng=0)
    assert (result.changed, result.notes) == (("wing",), ())


def test_copied_rows_count_once():
    a, b = np.random.default_rng(1).normal(size=(2, 80, 3))
    copied = [np.random.default_rng(0).permutation(np.repeat(each, 6, axis=0)) for each in (a, b)]
    assert hsic.two_sample_test(*copied, null=FAST, rng=0).reject
    result = hsic.two_sample_test(*copied, rng=0)
    assert not result.reject
    assert result.n < 200


def test_changes_that_fill_a_stretch_of_one_sample_are_no_series():
    a, b = birds(300, 0), birds(300, 1)
    b.loc[:60, "wing"], b.loc[:30, "island"] = np.nan, "Skerry"
    assert set(hsic.two_sample_test(a, b, rng=0).changed) == {"wing", "island"}


def test_a_few_outliers_are_a_change():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 5000))
    assert hsic.two_sample_test(a, np.where(rng.random(5000) < 0.006, 50, b), rng=0).reject


@pytest.mark.parametrize("common", [np.nan, 0])
def test_rows_that_agree_in_a_common_value_and_a_count_are_no_copies(common):
    rng = np.random.default_rng(0)

    def table(n):
        amount = np.where(rng.random(n) < 0.1, common, rng.lognormal(size=n))
        return {"label": rng.choice(list("abcd"), n), "count": rng.poisson(1, n), "amount": amount}

    assert hsic.two_sample_test(table(700), table(3000), rng=0).n_copies == 0
