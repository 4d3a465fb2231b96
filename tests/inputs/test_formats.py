"""Each format gives the table that was saved in it, with the types that it declares."""

import bz2
import datetime
import gzip
import io
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from tables import contents, read, whole

from hsic.inputs.files import ReadError, ReadOptions, read_table
from hsic.inputs.partitions.files import FileSource

EXPECTED = {
    "size": [1.5, -2.25, 3.5, 0.75, 8.125],
    "colour": ["rose", "blue", "rose", None, "blue"],
    "mass": [10, None, 30, 41, 7],
}
FRAME = pd.DataFrame(EXPECTED)


def arrow_stream(path):
    with pa.ipc.new_stream(str(path), (table := pa.table(EXPECTED)).schema) as writer:
        writer.write_table(table, max_chunksize=2)


WRITERS = {
    "csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "csv.zst": lambda path: path.write_bytes(pa.compress(FRAME.to_csv(index=False).encode(), "zstd", asbytes=True)),
    "jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "feather": FRAME.to_feather,
    "arrow": pl.DataFrame(EXPECTED, schema_overrides={"colour": pl.Categorical}).write_ipc,
    "ipc": pl.DataFrame(EXPECTED).write_ipc,
    "arrows": arrow_stream,
    "parquet": FRAME.to_parquet,
    "xlsx": lambda path: FRAME.to_excel(path, index=False),
    "ods": lambda path: FRAME.to_excel(path, index=False),
    "dta": lambda path: FRAME.fillna({"colour": ""}).to_stata(path, write_index=False),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "xpt": lambda path: pyreadstat.write_xport(FRAME, path),
}


@pytest.mark.parametrize("form", WRITERS)
def test_a_format_is_known_by_its_content(form, tmp_path):
    WRITERS[form](path := tmp_path / f"it's [1].{form}")
    assert contents(read(path.read_bytes())) == contents(whole(FileSource(path, None, ReadOptions()))) == EXPECTED
    if form not in ("arrows", "xpt"):
        with pytest.raises(ReadError, match=r"^the upload: "):
            read(path.read_bytes()[:-25])


def test_old_workbooks():
    sheet = (book := pytest.importorskip("xlwt").Workbook()).add_sheet("data")
    for j, (name, cells) in enumerate(EXPECTED.items()):
        for i, cell in enumerate([name, *cells]):
            sheet.write(i, j, cell)
    book.save(file := io.BytesIO())
    assert contents(read(file.getvalue())) == EXPECTED


def archive():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as zipped:
        zipped.writestr("table.csv", "a,b\n1,2\n")
    return file.getvalue()


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (b'[{"a": 1}]', "JSON"),
        (b'{"a": {"0": 1}}', "JSON"),
        (b"<html><table>", "HTML"),
        (b"%PDF-1.7", "PDF"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\x89HDF\r\n", "HDF5"),
        (gzip.compress(b"X\n\0\0\0\3"), "R data"),
        (bz2.compress(b"a,b\n1,2\n"), "bzip2"),
        (archive(), "zip"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_formats_are_refused_by_name(data, name):
    with pytest.raises(ReadError, match=f"this is {name}"):
        read(data)


def test_value_labels_and_declared_missing_codes(tmp_path):
    frame = pd.DataFrame({"sex": [1.0, 2, 9, 1], "scale": [1.0, 4, 7, -999]})
    labels = {"sex": {1: "male", 2: "female", 9: "refused"}, "scale": {1: "not at all", 7: "very"}}
    pyreadstat.write_sav(
        frame, path := tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"sex": [9], "scale": [-999]}
    )
    assert contents(read_table(path)) == {"sex": ["male", "female", None, "male"], "scale": [1, 4, 7, None]}


def test_json_lines_may_leave_keys_out():
    text = '{"a": 1, "day": "2024-01-01"}\n{"a": 2.5, "code": "01", "day": "2024-01-02"}\n'
    assert contents(read(text)) == {"a": [1, 2.5], "day": [0, 86400], "code": [None, "01"]}


def test_parquet_keeps_its_types_whole_and_in_parts(tmp_path):
    columns = {
        "a": ([1.5, None, np.nan], [1.5, None, None]),
        "A": ([1, None, 3], [1, None, 3]),
        "big": ([2**62, None, 2**62 + 3], [0, None, 3]),
        "zoned": (pa.array([2**60, None, 2**60 + 20], pa.timestamp("ns", "UTC")), [0, None, 2e-8]),
        "day": ([datetime.date(2024, 1, 2), None, datetime.date(2024, 1, 1)], [86400, None, 0]),
        "span": (pa.array([1500, None, 250], pa.duration("ms")), [1.5, None, 0.25]),
        "price": ([Decimal("1.25"), None, Decimal("2.50")], [1.25, None, 2.5]),
        "flag": ([True, None, False], [1, None, 0]),
        "code": (pa.array(["01", "1", "001"]).dictionary_encode(), ["01", "1", "001"]),
        "key": (pa.array([bytes(16), None, None], pa.uuid()), ["00000000-0000-0000-0000-000000000000", None, None]),
        "region": (["NA", "1_1", None], ["NA", "1_1", None]),
    }
    table = pa.table({"list": [[1], [2], [3]]} | {name: stored for name, (stored, _) in columns.items()})
    pq.write_table(table, path := tmp_path / "a.parquet", row_group_size=2)
    expected = {name: values for name, (_, values) in columns.items()}
    assert contents(read_table(path)) == contents(whole(FileSource(path, None, ReadOptions()))) == expected
    assert "'list'" in read_table(path).notes[0]
    assert read(path, ["A"], category="A").labels("A") == ("1", "3")


def test_parquet_from_spark_and_pandas(tmp_path):
    times = pa.array([datetime.datetime(9999, 12, 31), datetime.datetime(2000, 1, 1)])
    pq.write_table(pa.table({"end": times}), path := tmp_path / "a.parquet", use_deprecated_int96_timestamps=True)
    assert contents(read_table(path)) == {"end": [(times[0].as_py() - times[1].as_py()).total_seconds(), 0]}
    pd.DataFrame({"site": pd.Categorical([10, 9, 10])}).to_parquet(path)
    assert contents(read_table(path)) == {"site": ["10", "9", "10"]}


def test_parquet_intervals(tmp_path):
    query = "COPY (SELECT INTERVAL (i) DAY + INTERVAL 5 SECOND AS span FROM range(2) rows(i)) TO $1"
    pytest.importorskip("duckdb").execute(query, [str(path := tmp_path / "a.parquet")])
    assert contents(read_table(path)) == contents(whole(FileSource(path, None, ReadOptions()))) == {"span": [5, 86405]}


def test_measurements_stored_as_text_are_a_question(tmp_path):
    pq.write_table(pa.table({"v": [f"{i}.5" for i in range(40)]}), path := tmp_path / "a.parquet")
    with pytest.raises(ReadError, match=r"row 1, column 'v'.*--parse v.*--category v"):
        read(path)
    assert (read(path, parse="v").kind("v"), read(path, category="v").kind("v")) == ("number", "category")


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def test_workbooks():
    rows = [list(EXPECTED), *zip(*EXPECTED.values(), strict=True)]
    moved = [[None, "Title"], [], *([None, *row] for row in rows)]
    codebook = [["Column", "Description"], *[["size", "The size, in a sentence."]] * 5]
    assert contents(read(workbook(notes=[["Read me"]], codebook=codebook, data=moved))) == EXPECTED
    with pytest.raises(ValueError, match="line 9, column 'size': 'big'"):
        read(workbook(data=[*moved, [None, "big", "blue", 1]]))
    with pytest.raises(ValueError, match=r"--sheet one.*--sheet two"):
        read(workbook(one=rows, two=rows))
    assert read(workbook(one=rows, two=rows[:3]), sheet="Two").n == 2
    assert contents(read(workbook(data=[["v"], ["2,5"], [1.234]]))) == {"v": [2.5, 1.234]}


def test_a_formula_without_a_stored_value_is_named():
    data = workbook(data=[["a", "b"], *([i, f"=A{i + 2}*2"] for i in range(6))])
    with pytest.raises(ReadError, match="line 2, column 'b' holds a formula"):
        read(data)
    assert read(data, ["a"]).n == 6


def test_a_merged_cell_fills_its_rows():
    book = openpyxl.Workbook()
    for row in [["site", "v"], ["north", 1], [None, 2], [None, 3], ["south", 4], [None, 5], ["west", 6], []]:
        book.active.append(row)
    for cells in ("A2:A3", "A5:A6", "A7:A8"):
        book.active.merge_cells(cells)
    book.save(file := io.BytesIO())
    assert contents(read(file.getvalue()))["site"] == ["north", "north", None, "south", "south", "west"]
