"""Screens of Dask frames and folders, against the same table in memory."""

import json

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.cli import main
from hsic.engine import planner

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")

N = 12_000


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr("hsic.engine.planner.BINNED_ROWS", 1000)
    monkeypatch.setattr(planner, "WHOLE_CELLS", 10_000)
    with dask.config.set(scheduler="synchronous"):
        yield


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    x = rng.normal(size=N)
    return pd.DataFrame(
        {
            "row_id": np.arange(N),
            "name": [f"person {i}" for i in range(N)],
            "x": x + 1e6,
            "square": np.where(rng.random(N) < 0.1, np.nan, 0.1 * x * x + rng.normal(size=N)),
            "shop id": rng.poisson(3, N),
            "town": np.where(rng.random(N) < 0.05, None, np.char.add("town ", rng.integers(80, size=N).astype(str))),
            "day": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(500, size=N), "D"),
            "same": 1.5,
            "blank": np.nan,
        }
    )


def assert_same(found, expected):
    assert found["set_aside"] == expected["set_aside"] | {"name": "more than 10,000 labels"}
    assert (found["n"], found["columns"], found["target"]) == (expected["n"], expected["columns"], expected["target"])
    for ours, theirs in zip(found["pairs"], expected["pairs"], strict=True):
        assert ours == {key: pytest.approx(v, rel=1e-5) if isinstance(v, float) else v for key, v in theirs.items()}


@pytest.mark.parametrize("target", [None, "square"])
def test_a_sorted_dask_frame_gives_the_result_in_memory(frame, target):
    found = hsic.screen(dd.from_pandas(frame.sort_values("x", ignore_index=True), 4), target)
    assert_same(found.to_dict(), hsic.screen(frame, target).to_dict())
    assert {found.pairs["x"][0], found.pairs["y"][0]} == {"x", "square"}
    assert found.pairs["reject"][0]


def test_an_array_against_a_separate_target(frame):
    table, target = frame[["x", "shop id"]].astype(float), frame.square.to_numpy()
    found = hsic.screen(dd.from_pandas(table, 3).to_dask_array(), target).to_dict()
    assert found["pairs"] == hsic.screen(table.to_numpy(), target).to_dict()["pairs"]


def test_resampling_works_on_few_rows_and_is_refused_on_many(frame):
    table = frame[["x", "square", "day"]]
    few, strata = dd.from_pandas(frame[:200], 3), frame["shop id"][:200] % 2
    found = hsic.screen(few[list(table)], null=hsic.Permutation(99, strata=few["shop id"] % 2), rng=0)
    assert found.to_dict() == hsic.screen(table[:200], null=hsic.Permutation(99, strata=strata), rng=0).to_dict()
    with pytest.raises(ValueError, match="would move rows between parts"):
        hsic.screen(dd.from_pandas(table, 3), correction="max-t")


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_the_command_screens_a_folder(frame, tmp_path, capsys, form):
    (folder := tmp_path / "parts").mkdir()
    for i in range(3):
        getattr(frame[i::3], f"to_{form}")(folder / f"{i}.{form}", index=False)
    assert main(["screen", str(folder), "--exclude", "day", "--json", "--output", str(tmp_path / "pairs.csv")]) == 0
    assert_same(json.loads(capsys.readouterr().out), hsic.screen(frame.drop(columns="day")).to_dict())
    assert len(pd.read_csv(tmp_path / "pairs.csv")) == 6
