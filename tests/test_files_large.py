"""What DuckDB reads: Parquet, and long text files, which must agree with the line-by-line reader."""

import datetime
from decimal import Decimal

import numpy as np
import pytest
from test_files import UNTIDY, contents

from hsic.inputs.files import ReadOptions, query_table, read_table, reader

LONG = "n,word,when,big,flag\n" + "".join(
    f"{i / 8},w{i % 3},2024-01-01 00:00:00.{i:09},{2**62 + i},{i % 2 == 0}\n" for i in range(300)
)
ROW = "1,w1,2024-01-01,5,true\n"
ENDINGS = [
    "",
    "NA,NA,NA,NA,NA\n,,,,\n\n",
    "-999.0,w1,,,\n",
    "oops" + ROW,
    "1,w1\n" + ROW,
    "1," + ROW,
    '1,"w1,,,\n' + ROW,
    '1, "w1",,,\n',
    "1,w1,2024-01-01 00:00+02:00,1.5,\n",
    "Total,,,,\n",
    LONG,
]
TEXTS = [
    *UNTIDY.values(),
    *(LONG + ending for ending in ENDINGS),
    (LONG + "1,€é,,,\n").encode("cp1252"),
    "a,b\n" + "1,x\n" * 300 + f"{2**62 + 1},y\n",
    "a;b\n" + "1,5;x\n" * 300 + "1.234;y\n",
    'a,"b\n(unit)"\r\n' + "1,x\r\n2,y\r\n" * 200,
    'A 5" title\na,b\n' + "1,x\n2,y\n" * 200,
    '"A\ntitle"\n\n\na,b\n' + "1,x\n2,y\n" * 200,
]


def outcome(data, columns=None):
    try:
        table = read_table(data, columns, ReadOptions(missing=("-999",)))
    except ValueError as error:
        return str(error)
    return contents(table), [table.kind(name) for name in table], table.description


@pytest.mark.parametrize("index", range(len(TEXTS)))
def test_both_readers_agree(index, monkeypatch):
    data = TEXTS[index] if isinstance(TEXTS[index], bytes) else TEXTS[index].encode()
    slow = outcome(data), outcome(data, ["word"])
    monkeypatch.setattr(reader, "_is_long", lambda path: True)
    assert (outcome(data), outcome(data, ["word"])) == slow


@pytest.mark.parametrize("name", ["a[1].csv", "a*.csv", "it's?.csv", "s3:/n=1/a.csv.gz"])
def test_a_query_reads_the_named_file_alone(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a1.csv").write_text("n;it's\n9,5;9\n")
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("Title\n\nn;it's\n1,5;NA\n;\n2,5;4\n")
    with query_table(name.replace(":/", "://"), ["it's", "n"]) as query:
        assert query.kinds == {"it's": "number", "n": "number"}
        assert query.connection.execute(query.sql).fetchall() == [(None, 1.5), (4, 2.5)]


def test_a_query_stops_at_a_late_stray_word():
    with (
        pytest.raises(ValueError, match=r"the upload.*'n' has oops1"),
        query_table((LONG + "oops" + ROW).encode()) as q,
    ):
        q.connection.execute(q.sql).fetchall()


def test_parquet(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    stored = {
        "list": [[1], [2], [3]],
        "a": [1.5, None, np.nan],
        "A": [1, None, 3],
        "big": [2**62, None, 2**62 + 3],
        "time": pa.array([2**60, None, 2**60 + 20], pa.timestamp("ns")),
        "zoned": pa.array([2**60, None, 2**60 + 20], pa.timestamp("ns", "UTC")),
        "day": [datetime.date(2024, 1, 2), None, datetime.date(2024, 1, 1)],
        "price": [Decimal("1.25"), None, Decimal("2.50")],
        "flag": [True, None, False],
        "word": pa.array(["y", None, "x"]).dictionary_encode(),
    }
    pq.write_table(pa.table(stored), path := tmp_path / "it's [1].parquet")
    table = read_table(path)
    assert contents(table) == {
        "a": [1.5, None, None],
        "A": [1, None, 3],
        "big": [0, None, 3],
        "time": [0, None, 2e-8],
        "zoned": [0, None, 2e-8],
        "day": [86400, None, 0],
        "price": [1.25, None, 2.5],
        "flag": [1, None, 0],
        "word": ["y", None, "x"],
    }
    assert "'list'" in table.notes[0]
    assert read_table(path, ["A"], ReadOptions(category=("A",))).labels("A") == ("1", "3")
    with pytest.raises(ValueError, match=r"^cut\.bin: .*cut off"):
        read_table(path.read_bytes()[:-20], name="cut.bin")
