"""Values are never changed on a guess, and ordinary columns raise no question."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from tables import column, contents, read

import hsic
from hsic.cli import main
from hsic.engine import planner
from hsic.inputs.files import ReadError, ReadOptions, read_table
from hsic.inputs.partitions import files


@pytest.mark.parametrize("code", ["-999", "-9999", "-200", "-7999", "9999", "-99.9", "999999999", "9.96921e+36"])
def test_a_repeated_extreme_code_is_a_question_with_two_answers(code):
    cells = [
        code if i % 17 == 5 else f"{value:.1f}" for i, value in enumerate(np.random.default_rng(0).normal(20, 8, 100))
    ]
    data = ("v,w\n" + "".join(f"{cell},1\n" for cell in cells)).encode()
    with pytest.raises(ReadError, match="line 7, column 'v'") as caught:
        read_table(data)
    choices = pickle.loads(pickle.dumps(caught.value)).choices
    assert [(each.option, each.value) for each in choices] == [("missing", (code,)), ("not_missing", (code,))]
    assert [contents(read_table(data, options=ReadOptions().choosing(each)))["v"][5] for each in choices] == [
        None,
        float(code),
    ]


def test_several_codes_are_one_question():
    with pytest.raises(ReadError, match="--missing 98 --missing 99"):
        column(*[1, 2, 3, 4, 5, 98, 3, 99] * 3, 1)


ORDINARY = {
    "zero-inflated": lambda rng: np.where(rng.random(200) < 0.8, 0, rng.normal(1000, 20, 200)),
    "top-coded": lambda rng: np.minimum(rng.lognormal(5.5, 1, 200), 999),
    "top-coded ages": lambda rng: np.minimum(rng.normal(80, 15, 200).round(), 99),
    "counts": lambda rng: rng.negative_binomial(0.2, 0.01, 200),
    "per cent": lambda rng: rng.integers(-100, 101, 200),
    "doses": lambda rng: rng.choice([0, 1, 10, 100, 1000], 200),
    "contrasts": lambda rng: rng.choice([-100, 0, 100], 200),
    "prices": lambda rng: rng.choice([199, 299, 999], 200),
    "heavy tails": lambda rng: rng.standard_cauchy(200).round(),
}


@pytest.mark.parametrize("shape", ORDINARY)
def test_ordinary_columns_raise_no_question(shape):
    for seed in range(20):
        values = ORDINARY[shape](np.random.default_rng(seed)).tolist()
        assert contents(read("v,w\n" + "".join(f"{value},{i}\n" for i, value in enumerate(values))))["v"] == values


def test_public_tables_raise_no_question(shared_data):
    for path in shared_data.glob("*.csv"):
        assert read_table(path).n == len(pd.read_csv(path))


def test_a_decimal_mark_is_settled_by_the_whole_column():
    lines = [f"{n:,};{n % 7},5\n".replace(",", ".", n > 999) for n in range(700, 1700)]
    assert contents(read("a;b\n" + "".join(lines)))["a"] == list(range(700, 1700))
    assert contents(read('a,b\n"1,2",1.125\n3,2.250\n'))["b"] == [1.125, 2.25]


def test_arrays_are_taken_as_they_are_with_a_note_on_a_shared_code():
    x, y = np.random.default_rng(0).normal(size=(2, 100))
    x[:6] = -999
    assert not any("-999" in note for note in hsic.independence_test(x, y, null=hsic.Permutation(9)).notes)
    y[:6] = -999
    result = hsic.independence_test(x, y, null=hsic.Permutation(9))
    assert result.n == 100
    for notes in (result.notes, hsic.screen({"x": x, "y": y}).notes):
        assert any("-999 in the same 6 rows" in note for note in notes)


@pytest.mark.parametrize("in_parts", [False, True])
def test_a_screen_sets_an_unreadable_column_aside(in_parts, tmp_path, capsys, monkeypatch):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(1200, 4)), columns=list("abcd")).astype({"c": object})
    frame.loc[700, "c"], frame.loc[:5, "d"] = "\x1b[2Jlost", -999
    frame.to_csv(path := tmp_path / "table.csv", index=False)
    if in_parts:
        monkeypatch.setattr(files, "LARGE_TEXT", 0)
        monkeypatch.setattr(planner, "WHOLE_CELLS", 1000)
    assert main(["screen", str(path), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (len(result["pairs"]), list(result["set_aside"])) == (1, ["c", "d"])
    assert main(["screen", str(path)]) == 0
    assert main(["screen", str(path), "--target", "c"]) == main(["test", str(path), "-x", "a", "-y", "c"]) == 1
    out, err = capsys.readouterr()
    assert "--missing=-999" in out
    assert err.count("line 702, column 'c'") == 2
    assert "\x1b" not in out + err


def test_a_frame_keeps_its_types_and_a_screen_passes_over_its_lists():
    import dask
    import dask.dataframe as dd

    class Subclass(pd.DataFrame):
        pass

    x, y = np.random.default_rng(0).normal(size=(2, 40))
    frame = Subclass({"x": x, "y": y, "group": pd.Categorical(np.arange(40) % 3), "tags": [[1], [1, 2]] * 20})
    with pytest.raises(TypeError, match="holds categories"):
        hsic.independence_test(frame[["x"]], Subclass(frame[["group"]]), kernel=hsic.Gaussian())
    with pytest.raises(TypeError, match="nested"):
        hsic.independence_test(frame.x, frame.tags)
    with dask.config.set({"dataframe.convert-string": False}):
        for table in (frame, dd.from_pandas(pd.DataFrame(frame), 2)):
            result = hsic.screen(table, null=hsic.Spectral())
            assert (len(result), list(result.set_aside)) == (3, ["tags"])
