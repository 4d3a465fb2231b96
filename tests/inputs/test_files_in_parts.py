"""Files and folders that the commands read in parts."""

import json

import numpy as np
import pandas as pd
import pytest

from hsic.cli import main
from hsic.engine import planner
from hsic.inputs.partitions import source
from hsic.runtime.progress import reporting

N = 4000


@pytest.fixture(autouse=True)
def _small_limits(monkeypatch):
    monkeypatch.setattr("hsic.engine.planner.BINNED_ROWS", 1000)
    monkeypatch.setattr(source, "BATCH_CELLS", 2048)
    for name in ("TABLE_ROWS", "FEATURE_ROWS", "WHOLE_CELLS"):
        monkeypatch.setattr(planner, name, 1000)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"Wind speed": rng.lognormal(size=N).round(6), "y": rng.normal(size=N).round(6)})
    frame["site"] = rng.choice(["north", "south", "east side"], N)
    frame["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=N), "D")
    frame["flag"] = rng.random(N) < 0.3
    frame.loc[::50, "y"], frame.loc[::70, "site"] = np.nan, None
    return frame


@pytest.fixture
def run(capsys):
    def run(path, *flags, status=0):
        assert main(["test", str(path), *flags, "--json", "--n-resamples", "49"]) == status
        out, err = capsys.readouterr()
        assert bool(out) == (status == 0)
        return err if status else json.loads(out)

    return run


def assert_same(found, expected):
    for key in ("n", "n_dropped", "names", "pvalue"):
        assert found[key] == expected[key]
    assert found["statistic"] == pytest.approx(expected["statistic"], rel=1e-8)
    assert found["null_distribution"] == pytest.approx(expected["null_distribution"], rel=1e-7, abs=1e-9)


def write_folder(frame, folder, form, **options):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    (folder / "README.md").write_text("About these data.")
    frame = frame.sort_values("Wind speed")
    for i, rows in enumerate([slice(0, 2500), slice(0, 0), slice(2500, 2510), slice(2510, None)]):
        columns = frame.columns[:: -1 if i == 2 else 1]
        getattr(frame[rows][columns], f"to_{form}")(folder / f"part{i}.{form}", index=False, **options)
    return folder


@pytest.mark.parametrize(
    ("form", "options"),
    [
        ("parquet", {"row_group_size": 300}),
        ("csv", {}),
        ("csv", {"sep": ";", "decimal": ",", "na_rep": "NA", "date_format": "%d %b %Y"}),
    ],
)
def test_a_sorted_folder_gives_the_result_of_the_shuffled_file(tmp_path, frame, run, form, options):
    frame.to_parquet(tmp_path / "whole.parquet")
    folder = write_folder(frame, tmp_path / "parts", form, **options)
    for x, y in [("wind_speed", "y"), ("site", "day"), ("flag", "y")]:
        assert_same(run(folder, "-x", x, "-y", y), run(tmp_path / "whole.parquet", "-x", x, "-y", y))


def test_folder_names_are_columns_and_flags_apply(tmp_path, frame, run):
    frame = frame.assign(code=np.arange(N) % 4, y=frame.y.fillna(-999))
    frame.to_parquet(tmp_path / "whole.parquet")
    frame.to_parquet(tmp_path / "parts", partition_cols=["site", "flag"])
    for flags in ("-x site -y y --missing -999", "-x site -y flag", "-x code -y y --category code --missing -999"):
        # The folders hold the rows in another order, and the file's own order is periodic.
        given = [*flags.split(), "--null", "permutation"]
        assert_same(run(tmp_path / "parts", *given), run(tmp_path / "whole.parquet", *given))


def test_a_large_file_is_streamed_with_progress_and_no_flag(tmp_path, frame, run, monkeypatch):
    from hsic.cli import test
    from hsic.inputs.partitions import files

    frame.to_parquet(path := tmp_path / "large.parquet", row_group_size=500)
    expected, steps = run(path, "-x", "Wind speed", "-y", "y"), []
    monkeypatch.setattr(files, "LARGE_PARQUET", 1000)
    assert_same(run(path, "-x", "Wind speed", "-y", "y"), expected)
    with reporting(lambda *step: steps.append(step)):
        test.test(str(path), x=["Wind speed"], y=["y"])
    assert {("Surveying", 4, 4), ("Counting", 4, 4)} <= set(steps)


def scramble(data):
    return data[:200] + bytes(reversed(data[200:9000])) + data[9000:]


@pytest.mark.parametrize(
    ("form", "damage"),
    [
        ("parquet", lambda data: data[: len(data) // 2]),
        ("parquet", lambda data: b""),
        ("parquet", scramble),
        ("parquet", lambda data: data[:500] + bytes([data[500] ^ 1]) + data[501:]),
        ("csv", lambda data: data[: data.rindex(b"\n", 0, -9) + 4]),
        ("csv", lambda data: data + b"0.5,oops,north,2020-01-01,True\n"),
        ("csv", lambda data: data.replace(b"Wind speed", b"Gusts")),
    ],
)
def test_a_damaged_file_is_named_and_gives_no_result(tmp_path, frame, run, form, damage):
    options = {"write_page_checksum": True, "row_group_size": 300} if form == "parquet" else {}
    path = write_folder(frame, tmp_path / "parts", form, **options) / f"part3.{form}"
    path.write_bytes(damage(path.read_bytes()))
    assert str(path) in run(path.parent, "-x", "Wind speed", "-y", "y", status=1).splitlines()[-1]


def test_an_empty_folder_and_strata_are_refused(tmp_path, frame, run):
    assert "holds no files" in run(tmp_path, "-x", "a", "-y", "b", status=1)
    folder = write_folder(frame, tmp_path / "parts", "parquet")
    assert "would move rows" in run(folder, "-x", "day", "-y", "y", "--strata", "site", status=1)


def test_no_file_of_a_folder_is_passed_over(tmp_path, run):
    (tmp_path / "a.csv").write_text("".join(f"{i}.5,{i % 7}\n" for i in range(30)))
    (tmp_path / "b.csv").write_text("3.5,9\n")
    assert run(tmp_path, "-x", "column1", "-y", "column2")["n"] == 31
    (tmp_path / "c.csv").symlink_to(tmp_path / "gone.csv")
    assert "c.csv: No such file" in run(tmp_path, "-x", "column1", "-y", "column2", status=1)
