import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

import hsic
from hsic.engine import planner
from hsic.inference.comparing import partitioned


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(planner, "TABLE_ROWS", 2000)
    monkeypatch.setattr(planner, "MOST_BLOCKS_IN_PARTS", 256)
    monkeypatch.setattr(partitioned, "_KEPT_CELLS", 8000)


def table(n, seed):
    rng = np.random.default_rng(seed)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(300, size=n), "D")
    return pd.DataFrame(
        {"u": rng.normal(size=n), "v": rng.normal(size=n), "kind": rng.choice(list("xyz"), n), "day": days}
    )


def in_parts(frame):
    return dd.from_pandas(frame, npartitions=3)


@pytest.mark.parametrize("first", [in_parts, pd.DataFrame])
def test_parts_give_the_answer_of_the_whole(first):
    a, b = table(9000, 0), table(7000, 1).assign(extra=1)
    b["u"] += 0.15
    b["v"] = b.v.mask(b.index % 97 == 5).sample(frac=1, random_state=0).to_numpy()
    b.loc[b.sample(40, random_state=0).index, "kind"] = "new"
    b = b[b.columns[::-1]]
    whole, parts = hsic.two_sample_test(a, b, rng=0), hsic.two_sample_test(first(a), in_parts(b), rng=0)
    assert set(parts.changed) == set(whole.changed) == {"u", "v", "kind"}
    assert (parts.sizes, parts.set_aside) == (whole.sizes, whole.set_aside)
    for mine, theirs in zip(*(sorted(r.columns, key=lambda c: c.name) for r in (parts, whole)), strict=True):
        assert (mine.aspect, mine.label) == (theirs.aspect, theirs.label)
        assert mine.figures == pytest.approx(theirs.figures, abs=0.1)
    parts.plot()


def test_level_in_parts_of_sorted_files():
    def rejects(seed):
        a, b = (
            in_parts(table(n, 2 * seed + n % 2)[["u", "v"]].sort_values("u", ignore_index=True)) for n in (5000, 8001)
        )
        return hsic.two_sample_test(a, b, rng=seed).reject

    assert sum(map(rejects, range(6))) <= binom.ppf(1 - 1e-3, 6, 0.05)


def test_a_small_sample_against_a_large_one():
    small = table(30, 0)
    small["u"] += 1.5
    result = hsic.two_sample_test(small, in_parts(table(9000, 1)), rng=0)
    assert result.changed == ("u",)
    assert "Of 9,030 rows" in result.notes[0]


def test_stretches_of_a_series_in_parts():
    walk = pd.DataFrame({"walk": np.random.default_rng(0).normal(size=30_000).cumsum()})
    assert hsic.two_sample_test(in_parts(walk[:15_000]), in_parts(walk[15_000:]), rng=0).undecided


def test_missing_values_in_parts():
    a, b = table(6000, 0), table(6000, 1)
    b.loc[b.sample(500, random_state=0).index, "u"] = np.nan
    omitted = hsic.two_sample_test(in_parts(a), in_parts(b), nan_policy="omit", rng=0)
    assert (omitted.reject, omitted.sizes, omitted.n_dropped) == (False, (6000, 5500), 500)
    with pytest.raises(ValueError, match="missing values in 500 rows"):
        hsic.two_sample_test(in_parts(a), in_parts(b), nan_policy="raise")
