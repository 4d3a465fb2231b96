import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import column, contents, read

from hsic.inputs.files import ReadOptions, read_table
from hsic.inputs.variables import as_sample

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="needs the public data")

CLEAN = "size,colour,mass\n1.5,rosé,10\n-2.25,blue,\n3.5,rosé,30\n0.75,,41\n8.5,blue,7\n"
EXPECTED = {
    "size": [1.5, -2.25, 3.5, 0.75, 8.5],
    "colour": ["rosé", "blue", "rosé", None, "blue"],
    "mass": [10, None, 30, 41, 7],
}
LINES = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")


UNTIDY = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "spaces": CLEAN.replace(",,", ",NA,").replace(",\n", ",NA\n").replace(",", "  "),
    "separator line": "sep=;\n" + SEMICOLONS,
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16": CLEAN.encode("utf-16"),
    "title": "Results, final\n\n" + SEMICOLONS,
    "padded title": "Results,,\n,,\n" + CLEAN,
    "date as title": "Jan 2024\n" + CLEAN,
    "details": "Exported,2024-01-31\nRows,5\n\n" + CLEAN,
    "comments": "# one, two, three, four\n# five\n" + CLEAN,
    "groups": "Looks,,Scale\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n  \n,,\n"),
    "padding": CLEAN.replace(",", " , "),
    "trailing delimiter": CLEAN.replace("\n", ",\n"),
    "trailing delimiter in data": LINES[0] + "\n" + ",\n".join(LINES[1:]) + ",\n",
    "marks": CLEAN.replace(",,", ",NA,").replace(",\n", ",#DIV/0!\n"),
    "write.csv": "\n".join(f'"{i or ""}",{line}' for i, line in enumerate(LINES)),
    "write.table": "\n".join(f'"{i}",{line}' if i else line for i, line in enumerate(LINES)),
    "totals": CLEAN + "Total,,88\n",
    "totals, a mean and a source": CLEAN + "Total,,88\nAverage,,22\nSD,,16\n\nSource: a survey\n",
    "totals first": CLEAN.replace("mass\n", "mass\nTotal,,88\n"),
    "subtotals": CLEAN.replace("0.75", "North Total,,40\n0.75") + "South Total,,48\nGrand Total,,88\n",
    "units": CLEAN.replace("5,", "5 cm,"),
    "minus": CLEAN.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_files_give_the_clean_result(form):
    assert contents(read(UNTIDY[form])) == EXPECTED


def test_a_table_says_what_was_read_and_feeds_a_test():
    table = read_table(("Title\n" + SEMICOLONS).encode(), ["MASS", "colour"], name="a.csv")
    assert table.description == (
        "Read 5 rows and 2 of 3 columns from a.csv (delimiter ';', decimal mark ',', skipped 1 line above the table)."
    )
    assert [table.kind(name) for name in table] == ["number", "category"]
    assert (table.labels("colour"), table.labels("mass"), "size" in table) == (("blue", "rosé"), None, False)
    sample = as_sample({"x": table.select(["mass"]), "y": table.select(["colour"])}, "omit", min_rows=1)
    assert (sample["x"].name, sample["x"].values[:, 0].tolist()) == ("mass", [10, 30, 7])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1,5;2,5\n3,5;0,5\n", {"column1": [1.5, 3.5], "column2": [2.5, 0.5]}),
        ("x\n1,5\n2\n3,25\n", {"x": [1.5, 2, 3.25]}),
        ("x\n1,5\nNA\n3,25\n", {"x": [1.5, None, 3.25]}),
        ("T,,\na,b,c\n1,,\n,2,\n,,3\n", {"a": [1, None, None], "b": [None, 2, None], "c": [None, None, 3]}),
        ("4.5\n2\n", {"column1": [4.5, 2]}),
        ("0,1\n0.5,0.25\n2.5,1.5\n", {"0": [0.5, 2.5], "1": [0.25, 1.5]}),
        ("land,2000,2010\na,1,5\nb,7,2\n", {"land": ["a", "b"], "2000": [1, 7], "2010": [5, 2]}),
        ("land,2020-01-01\na,1\nb,7\n", {"land": ["a", "b"], "2020-01-01": [1, 7]}),
        ("a,b\n1,NA\n\nNA,NA\n2,3\n4,5\n", {"a": [1, None, 2, 4], "b": [None, None, 3, 5]}),
        ("a,b\nx;y,1\nz;y,2\n", {"a": ["x;y", "z;y"], "b": [1, 2]}),
        ("a;b\nx, y;1\nz, y;2\n", {"a": ["x, y", "z, y"], "b": [1, 2]}),
        ("city\nNew York\nSan Jose\n", {"city": ["New York", "San Jose"]}),
        ("a\n99.125\n100\n", {"a": [99.125, 100]}),
        ("a,b,,\n1,2,3,4.5\n5,6,7,8\n", {"a": [1, 5], "b": [2, 6], "column3": [3, 7], "column4": [4.5, 8]}),
        (",b\nu,1\nu,2\n", {"column1": ["u", "u"], "b": [1, 2]}),
    ],
)
def test_layouts(text, expected):
    assert contents(read(text)) == expected


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["-.18", "***", "1e3"], [-0.18, None, 1000]),
        (["5%", "7.5%"], [5, 7.5]),
        (["TRUE", "false", ""], [1, 0, None]),
        (["None", "Mild", "-"], ["None", "Mild", "-"]),
        (["+", "-"], ["+", "-"]),
        (["1_2", "1_3"], ["1_2", "1_3"]),
        (["1st", "2nd", "10-20"], ["1st", "2nd", "10-20"]),
        (["AA"] * 9 + ["Aa", "aa"], ["AA"] * 9 + ["Aa", "aa"]),
        (["293T", "4T"], ["293T", "4T"]),
        (["5kg", "7kg"], [5, 7]),
        (["1,23,456.5", "7"], [123456.5, 7]),
        (["10.0.0.1", "192.168.1.20", "10.0.0.7"], ["10.0.0.1", "192.168.1.20", "10.0.0.7"]),
        (["1.2.10", "1.10.12", "2.0.1"], ["1.2.10", "1.10.12", "2.0.1"]),
        (["00.00.00", "13.30.00"], [0, 48_600]),
        ([2**62 + 1, "", 2**62 + 4], [0, None, 3]),
        (["2024-01-01 00:00:00.000000001", "2024-01-01 00:00:00.000000021"], [0, 2e-8]),
        (["2024-01-01T01:00:00.000000001+01:00", "2024-01-01T00:00:00.000000021Z"], [0, 2e-8]),
        (["31/01/2024", "NA", "01/02/2024 00:01"], [0, None, 86460]),
        (["1/31/2024", "2/1/2024"], [0, 86400]),
        (["31 Jan 2024", "1 Feb 2024"], [0, 86400]),
        (["9:30", "10:00"], [0, 1800]),
        (["1/31/2024, 12:00 AM", "1/31/2024, 12:30 PM"], [0, 45_000]),
        (["1:00:10", "37:00:00"], [0, 129_590]),
        (["80:20", "70:30", "40:60"], ["80:20", "70:30", "40:60"]),
        (["2011/12", "2012/13"], ["2011/12", "2012/13"]),
        (["Jan-05", "Jan-12", "Feb-02"], ["Jan-05", "Jan-12", "Feb-02"]),
        (["Jan-23", "Feb-23"], [0, 31 * 86400]),
        (["12 Broadway", "7 Broadway"], ["12 Broadway", "7 Broadway"]),
        (["0 days 23:00:00", "1 days 01:00:00"], [0, 7200]),
        (["Dec-99", "Jan-00"], [0, 31 * 86400]),
        (["Jan-01", "Jan-31"], ["Jan-01", "Jan-31"]),
        (["2023Q4", "Q1 2024"], [0, 92 * 86400]),
        (["31.12.68", "01.01.69", "31.12.68"], [0, 86400, 0]),
        (["USD 12.5", "USD 1,200.25"], [12.5, 1200.25]),
        (["2\u202f023,35\xa0€", "7,5\xa0€"], [2023.35, 7.5]),
        ([" $(2.50)", " $-  ", "$4.25"], [-2.5, 0, 4.25]),
        (["1,200.50", "(13.10)"], [1200.5, -13.1]),
        (["1 month", "20 months"], [1, 20]),
    ],
)
def test_cells(cells, expected):
    assert column(*cells) == expected


@pytest.mark.parametrize(
    ("cells", "message", "options", "expected"),
    [
        (["Aa"] * 10 + ["aa"], "line 12.*'aa'.*--merge-spellings.*--category", {"category": "v"}, ["Aa"] * 10 + ["aa"]),
        (["SOX2"] * 10 + ["Sox2."], "line 12.*'SOX2'", {"merge_spellings": "v"}, ["SOX2"] * 11),
        (["1,234", "2,500"], "line 2.*'1,234'.*--decimal", {"decimal": ","}, [1.234, 2.5]),
        (["22:10", "1:02:10"], "line 2.*hours or minutes", {"category": ["v"]}, ["22:10", "1:02:10"]),
        (["-12.5", "(13.1)", "14.2"], "line 3", {"missing": "(13.1)"}, [-12.5, None, 14.2]),
        (["2.023", "993"], "line 2.*'2.023'.*--decimal", {"decimal": ","}, [2023, 993]),
        (["15.03.50", "15.03.10"], "line 2.*century", {"category": ["v"]}, ["15.03.50", "15.03.10"]),
        (["01/02/2024", "02/02/2024"], "line 2.*--date-order", {"date_order": "mdy"}, [0, 31 * 86400]),
        ([1, "lost", 3], "line 3, column 'v': 'lost'.*--missing", {"missing": ["lost"]}, [1, None, 3]),
        ([1, 2, "X"], "line 4.*--category", {"category": ["v"]}, ["1", "2", "X"]),
        (["mm", 1.5, 2], "line 2.*--skip-lines", {"skip_lines": [2]}, [1.5, 2]),
        (["2024-01-01", "soon", "2024-01-02"], "line 3.*dates", {"missing": "soon"}, [0, None, 86400]),
        (["2024-01-01", "2024-13-01"], "line 3.*dates", {"skip_lines": [3]}, [0]),
    ],
)
def test_a_refusal_names_the_option_that_settles_it(cells, message, options, expected):
    with pytest.raises(ValueError, match=message):
        column(*cells)
    assert column(*cells, **options) == expected


def test_an_option_for_another_kind_of_file_is_refused():
    with pytest.raises(ValueError, match="--sheet does not apply to a text file"):
        read(CLEAN, sheet=2)


def test_marks_can_be_added_and_removed():
    assert column("1.5", "-999.0", "-999", missing=["-999"]) == [1.5, None, None]
    assert column("EU", "NA", not_missing=["NA"]) == ["EU", "NA"]
    assert contents(read("имя,b\nщи,1\n".encode("cp1251"), encoding="cp1251")) == {"имя": ["щи"], "b": [1]}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "empty"),
        ("\n\n", "empty"),
        ("a,b\n", "no rows"),
        (CLEAN + "4.5,bl", "line 7 has 2 fields"),
        (CLEAN + "4,5,blue,3\n", "line 7 has 4 fields"),
        (CLEAN + '4.5,"blue,3\n5,blue,2\n', "line 7 has a quotation mark"),
        (CLEAN + CLEAN, "line 7 repeats"),
        ('a,b\n"x\ny",1\nz,2\nz,oops\n', "line 5, column 'b'"),
        ("1,2\n3,4\n5,6\n", "--header 0"),
        (bytes(range(256)) * 4, "not text"),
        (b"PK\x03\x04 and no more", "damaged"),
        (b"\x1f\x8b\x08", "cut off"),
    ],
)
def test_bad_files_are_refused_by_name(data, message):
    with pytest.raises(ValueError, match=f"^the upload: .*{message}"):
        read(data)


def test_only_the_chosen_columns_are_checked():
    text = CLEAN.replace("41", "about 41")
    assert contents(read(text, ["size"])) == {"size": EXPECTED["size"]}
    assert list(read(text, exclude=["Mass"])) == ["size", "colour"]
    with pytest.raises(ValueError, match=r"no column 'color'. Did you mean 'colour'"):
        read(text, ["color"])


def test_repeated_names_are_not_confused():
    text = "a,b,a,B\n1,5,3,9\n2,6,4,8\n"
    assert contents(read(text, ["a (column 3)", "B"])) == {"a (column 3)": [3, 4], "B": [9, 8]}
    with pytest.raises(ValueError, match=r"Several columns are named 'a'.*'a \(column 1\)'"):
        read(text, ["a"])


def test_standard_input_and_absent_files(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert contents(read_table("-")) == EXPECTED
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(ValueError, match=path.name):
            read_table(path)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    # A far number that repeats may be a missing code, about which the reader asks.
    rows=st.lists(
        st.tuples(st.floats(-1e9, 1e9), st.text('xyé,;"|', min_size=1, max_size=4)),
        min_size=1,
        max_size=9,
        unique_by=lambda row: row[0],
    ),
    delimiter=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    title=st.sampled_from(["", "A title\r\n\r\n"]),
)
def test_what_is_written_is_read_back(rows, delimiter, decimal, title):
    file = io.StringIO()
    cells = [(f"{number:.17e}".replace(".", decimal), label) for number, label in rows]
    csv.writer(file, delimiter=delimiter).writerows([("number", "label"), *cells])
    assert contents(read(title + file.getvalue())) == {"number": [r[0] for r in rows], "label": [r[1] for r in rows]}


def test_the_flags_reach_the_reader(tmp_path, capsys):
    from cyclopts import App

    from hsic.cli.reading import ReadFlags, load

    app = App(result_action="return_value")

    @app.default
    def command(file: str, *, reading: ReadFlags = ReadFlags()):
        return load(file, None, reading.options())

    (path := tmp_path / "a.txt").write_text("a\tb\nmm\tkg\n\n1,250\t-999\n2,500\t-\n")
    table = app(
        [
            str(path),
            *["--delimiter", "tab", "--decimal", ",", "--skip-lines", "2-3", "--missing", "-999", "--missing", "-"],
        ]
    )
    assert contents(table) == {"a": [1.25, 2.5], "b": [None, None]}
    assert capsys.readouterr().err == table.description + "\n"


@needs_data
def test_public_untidy_files():
    folder = DATA / "untidy"
    warming = read_table(folder / "gistemp_global.csv")
    assert (warming.n, contents(warming)["DJF"][:2]) == (143, [None, -0.16])
    assert contents(read_table(folder / "sao_paulo_traffic.csv"))["Slowness in traffic (%)"][:2] == [4.1, 6.6]
    penguins = read_table(folder / "penguins_raw.csv")
    assert (penguins.kind("Date Egg"), penguins.labels("Sex")) == ("date", ("FEMALE", "MALE"))
    with pytest.raises(ValueError, match=r"line 2, .*'4,1,,'"):
        read_table(folder / "sao_paulo_traffic_trailing_commas.csv")
    for skipped, line in [((), 126), ((126,), 127), ((126, 127), 171)]:
        with pytest.raises(ValueError, match=f"--skip-lines {line}"):
            read((folder / "algerian_forest_fires.csv").read_bytes(), skip_lines=skipped)
    fires = read_table(folder / "algerian_forest_fires.csv", options=ReadOptions(skip_lines=(126, 127, 171)))
    assert (fires.n, fires.labels("Classes")) == (243, ("fire", "not fire"))


@needs_data
def test_a_wide_file():
    table = read_table(DATA / "spellman.csv")
    expected = np.loadtxt(DATA / "spellman.csv", delimiter=",", skiprows=1)
    np.testing.assert_array_equal(np.hstack([block.values for block in table.values()]), expected)


def test_an_ordinary_file_does_not_wait_for_pandas(tmp_path):
    (path := tmp_path / "a.csv").write_text("a,b,c,d\n" + "1.5,x,2024-01-01,1st\nNA,,,2nd\n" * 100)
    code = f"import sys, hsic; assert hsic.read_table({str(path)!r}).n == 200 and 'pandas' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
