"""`hsic compare`, `hsic screen --select` and `hsic sensitivity`."""

import json

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.cli import main
from hsic.engine import planner


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    old, new = (pd.DataFrame(hsic.datasets.birds(400, rng=seed)) for seed in (0, 1))
    old.assign(id=range(400), kilos=old.mass / 1000).to_csv("old.csv", index=False)
    new.assign(id=range(400, 800), wing=new.wing + 15).to_csv("new.csv", index=False, sep=";", decimal=",")
    x = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    runs = pd.DataFrame(x, columns=["a", "b\x1b[2J", "c"]).assign(run_id=range(300), y=x[:, 0] + x[:, 1] ** 2)
    runs.to_csv("runs.csv", index=False)

    def call(line):
        status, streams = main(line.split()), capsys.readouterr()
        return streams.err if status else streams.out

    return call


def test_compare(run, tmp_path):
    text = run("compare old.csv new.csv --plot change.png")
    assert text.startswith("old.csv and new.csv differ, in 1 of 7 columns.")
    assert "Set aside (not in new.csv): 'kilos'" in text
    assert (tmp_path / "change.png").stat().st_size > 5000
    assert not json.loads(run("compare old.csv new.csv --exclude wing --exclude kilos --json"))["changed"]
    assert json.loads(run("compare old.csv old.csv new.csv --column wing --json"))["sizes"] == [400] * 3


def test_compare_reads_a_folder_in_parts(run, tmp_path, monkeypatch):
    monkeypatch.setattr(planner, "TABLE_ROWS", 1000)
    (tmp_path / "parts").mkdir()
    for seed in range(3):
        pd.DataFrame(hsic.datasets.birds(900, rng=seed + 2)).to_parquet(f"parts/{seed}.parquet")
    found = json.loads(run("compare parts new.csv --json"))
    assert (found["changed"], found["sizes"]) == (["wing"], [2700, 400])


def test_select(run, tmp_path):
    found = json.loads(run("screen old.csv --target sex --select 3 --json -o chosen.csv --plot chosen.svg"))
    assert len(found["names"]) == 3
    assert not {"mass", "kilos"} <= set(found["names"])
    assert list(pd.read_csv("chosen.csv").feature) == found["names"]
    assert (tmp_path / "chosen.svg").exists()


def test_sensitivity(run, tmp_path):
    text = run("sensitivity runs.csv -y y --plot indices.png")
    assert text.startswith("2 of 3 inputs matter to y.")
    assert "\x1b" not in text
    assert (tmp_path / "indices.png").exists()
    within = json.loads(run("sensitivity runs.csv -y y -x a -x c --above -0.2 --conditional --json"))
    assert (within["kind"], within["n"]) == ("conditional", (pd.read_csv("runs.csv").y > -0.2).sum())
    assert "whether y reaches the region" in run("sensitivity runs.csv -y y --below 0")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare old.csv runs.csv", "none in common"),
        ("compare old.csv new.csv --exclude wnig", "Did you mean 'wing'"),
        ("screen old.csv --select 2", "--select needs a --target"),
        ("screen old.csv --target sex --select 2 --strata island", "--strata does not apply"),
        ("sensitivity runs.csv -y y -x y", "both an input and an output"),
        ("sensitivity runs.csv -y y --conditional", "needs a region"),
        ("sensitivity runs.csv -y y --above 9", "No run is in the region"),
    ],
)
def test_bad_flags(run, line, message):
    assert message in run(line)
