"""Copied rows count once, and real ties stay."""

import numpy as np
import pytest

import hsic
from hsic.inference.rows.copies import copied_rows
from hsic.inputs.variables import as_variable

ROWS = np.random.default_rng(0).normal(size=(255, 20))
COPIED = {"45 once": np.r_[ROWS, ROWS[:45]], "one 20 times": np.r_[ROWS, ROWS[[3] * 20]], "all": ROWS.repeat(2, axis=0)}


def count(*variables):
    copies = copied_rows([as_variable(each) for each in variables])
    return 0 if copies is None else copies.sum()


@pytest.mark.parametrize("name", COPIED)
def test_copies_count_once(name):
    table = COPIED[name]
    result, clean = hsic.independence_test(*table.T[:2], rng=0), hsic.independence_test(*ROWS.T[:2], rng=0)
    assert (result.n, result.n_copies, result.n_dropped, result.pvalue) == (255, len(table) - 255, 0, clean.pvalue)
    assert f"{len(table) - 255} rows are exact copies" in str(result)
    assert hsic.independence_test(*table.T[:2], null=hsic.Permutation(19)).n == len(table)


@pytest.mark.parametrize("name", ["45 once", "one 20 times"])
def test_a_screen_sees_copies_through_new_identifiers_rounding_and_gaps(name):
    table = {f"c{j}": column for j, column in enumerate(COPIED[name].round(1).T[:10])}
    table["c0"] = np.where(table["c0"] > 1, np.nan, table["c0"])
    result = hsic.screen({"id": np.random.default_rng(0).permutation(len(table["c0"])), **table}, rng=0)
    assert (result.n, result.n_dependent) == (255, 0)
    assert f"{result.n_copies} rows are exact copies" in result.notes[0]


def test_every_test_counts_copies_once():
    x, y, z = COPIED["45 once"].T[:3]
    results = [
        hsic.joint_test(x, y, z),
        hsic.conditional_test(x, y, z),
        hsic.residual_test(x, y, n_resamples=19),
        hsic.cka_test(x, y),
        hsic.sensitivity({"x": x, "z": z}, y),
        hsic.screen({"x": x, "y": y, "z": z}, given="z"),
        hsic.independence_test(x, y, null=hsic.Auto(strata=z > 0)),
    ]
    assert [result.n for result in results] == [255] * len(results)


def test_copies_among_many_rows():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(100_000, 2))
    assert count(rng.permutation(np.r_[rows, rows[:10_000]])) == 10_000
    assert count(rng.permutation(np.r_[rows, rows[[1] * 1000]])) == 1000


def test_copies_in_parts_leave_the_result_undecided():
    array = pytest.importorskip("dask.array")
    rows = array.from_array(np.random.default_rng(0).normal(size=(30_000, 2)).repeat(10, axis=0), chunks=(10**5, 2))
    result = hsic.independence_test(rows[:, 0], rows[:, 1], rng=0)
    assert not result.reject
    assert "copies" in str(result)
    assert hsic.screen(rows).n_dependent == 0


@pytest.mark.parametrize("n", [150, 1000, 30_000])
def test_real_ties_are_not_copies(n):
    rng = np.random.default_rng(0)
    (x, e), some, whole = rng.normal(size=(2, n)), rng.random(n) < 0.3, rng.integers(50, size=n)
    cases = {
        "joint zeros": (x * some, e * some),
        "joint defaults": (np.where(some, 0.5, x), np.where(some, 100, e)),
        "joint limits": (np.maximum(x, 0.123), np.maximum(x + e, 0.321)),
        "rounded": (x.round(1), e.round(1)),
        "rounded and close": (x.round(2), (x + e / 100).round(2)),
        "a function of a grid": (whole, whole % 7),
        "a threshold": (x.round(2), x.round(2) > 0),
        "counts": tuple(rng.poisson(np.exp(1 + x), (2, n))),
        "answers": (np.digitize(x[:, None] + rng.normal(size=(n, 10)) / 2, [-1, -0.3, 0.3, 1]),),
        "prices that seldom move": tuple((rng.normal(size=(2, n)) * (rng.random((2, n)) < 0.2)).cumsum(axis=1)),
    }
    assert [name for name, variables in cases.items() if count(*variables)] == []
