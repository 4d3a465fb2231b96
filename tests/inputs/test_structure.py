"""Headings, comments, legends and totals are found without help, and reported."""

import pytest
from tables import contents, read

from hsic.inputs.files import ReadError, ReadOptions, delimited, read_table


def rows(line, count=30):
    return "".join(line(i) + "\n" for i in range(count))


BODY = rows(lambda i: f"k{i},{i},{i % 7}")
"""Its columns add up to 435 and 85."""
ANSWERS = rows(lambda i: f"{1000 + i},{'Yes' if i % 2 else 'No'},{'Yes' if i % 3 else 'No'},{'MF'[i % 2]}")
NAMES = ["name", "a", "b"]
TABLES = {
    "many comments": ("# one, two, three\n#\n#four\n" * 90 + "name,a,b\n" + BODY, NAMES),
    "names in a comment": ("# Lakes\n# name a b\n" + BODY.replace(",", "   "), NAMES),
    "a comment among the data": ("name,a,b\n" + BODY.replace("k7,", "# recalibrated\nk7,"), NAMES),
    "a name with a hash": ("# of trips,a,b\n" + BODY, ["# of trips", "a", "b"]),
    "export details": (rows(lambda i: f"setting {i},{i}", 12) + "\nname,a,b\n" + BODY, NAMES),
    "a logger": ('"TOA5","Field","CR300","1","Hourly"\nname,a,b\n"TS","Deg C","%"\n"","Avg","Smp"\n' + BODY, NAMES),
    "units": ("name,a,b\n,[mm],(kg)\n" + BODY, NAMES),
    "a survey": ("id,Q1,Q2,Sex\n,Response,Response,Response\n" + ANSWERS, ["id", "Q1", "Q2", "Sex"]),
    "a survey's grid": ("id,Do you use,,Sex\n,Bus,Tram,Response\n" + ANSWERS, ["id", "Bus", "Tram", "Sex"]),
    "a survey's boxes": (
        "id,Do you use,,Sex\n,Bus,Tram,Response\n" + rows(lambda i: f"{i},{'Bus' * (i % 2)},{'Tram' * (i % 3 > 0)},M"),
        ["id", "Bus", "Tram", "Sex"],
    ),
    "long questions": (
        'id,Q1,Q2,Q3\nYour ID,"Look' + "\n" * 300 + 'Good?",Why?,Who?\n' + ANSWERS,
        ["id", "Q1", "Q2", "Q3"],
    ),
    "a long field": ("name,a,b\n" + BODY.replace("k3,", f'"{"x" * 200_000}",'), NAMES),
    "a legend": ("name,a,b\n" + BODY + "\na: length, in mm\nb: mass\n\nCopyright, an agency\n", NAMES),
    "a comma in each name": ("name\tscore\n" + rows(lambda i: f"Smith, {chr(65 + i % 26)}\t{i}"), ["name", "score"]),
    "inch marks": ("name,a,b\n" + rows(lambda i: f'{i % 3}" pipe,{i},1'), NAMES),
    "totals": ("name,a,b\n" + BODY + "Total,435,85\nSource: a survey,,\n", NAMES),
    "a mean and its spread": ("name,a,b\n" + BODY + "Average,14.5,2.83\nSD,8.8,2.04\n", NAMES),
    "totals of money": (
        "name,a,b\n" + rows(lambda i: f'k{i},"${100 * i:,}.00",{i % 7}%') + 'Total,"$43,500.00",85%\n',
        NAMES,
    ),
}


@pytest.mark.parametrize("chunk", [delimited.CHUNK_BYTES, 64])
@pytest.mark.parametrize("form", TABLES)
def test_the_table_is_found(form, chunk, monkeypatch):
    monkeypatch.setattr(delimited, "CHUNK_BYTES", chunk)
    table = read(TABLES[form][0])
    assert (table.n, list(table)) == (30, TABLES[form][1])


@pytest.mark.parametrize(
    ("form", "report"),
    [
        ("units", "line 2"),
        ("a legend", "lines 33 to 36"),
        ("totals", "line 32"),
        ("a comment among the data", "line 9"),
    ],
)
def test_what_is_left_out_is_reported(form, report):
    assert any(report in note for note in read(TABLES[form][0]).notes)


@pytest.mark.parametrize("first", ["<5", "ND"])
def test_a_first_row_below_the_limit_of_detection_is_data(first):
    text = f"id,a,b,\nx,{first},{first},low\n" + rows(lambda i: f"s{i},{i + 5},{2 * i + 6},high")
    with pytest.raises(ReadError, match=f"line 2, column 'a': '{first}'"):
        read(text)
    assert (read(text, missing=first).n, list(read(text, missing=first))) == (31, ["id", "a", "b", "column4"])


@pytest.mark.parametrize(
    "text",
    [
        "name,a,b\n" + BODY + "Average,3,5\n",
        "name,a,b\nTotal,5,4\n" + BODY,
        "name,a,b\n" + BODY + "Max,29,2\n",
        "name,a,b\n" + BODY + "k30,300,900\n",
        "rating,a\n" + rows(lambda i: f"{'Average' if i == 2 else 'Good'},{i % 5}") + "Average,2\n",
    ],
)
def test_a_row_that_only_resembles_a_total_is_data(text):
    assert read(text).n == 31


@pytest.mark.parametrize("last", ["k30,435,85", ",435,85", ",29,6", "Total,9000,5000"])
def test_a_label_or_arithmetic_alone_is_a_question(last):
    data = f"name,a,b\n{BODY}{last}\n".encode()
    with pytest.raises(ReadError, match="line 32") as caught:
        read_table(data)
    assert [read_table(data, options=ReadOptions().choosing(each)).n for each in caught.value.choices] == [30, 31]


@pytest.mark.parametrize("dittos", ['",3,4\n",5,6\n', '",3,4\n\nk,1,1\n",5,6\n', '",3,4\n'])
def test_ditto_marks_swallow_no_rows(dittos):
    with pytest.raises(ReadError, match='line 32 has a lone "'):
        read("name,a,b\n" + BODY + dittos + BODY)


def test_line_breaks_in_quotes_survive_any_cut(monkeypatch):
    text = "note,a\n" + rows(lambda i: f'"first\n""{i % 3}"", second",{i}', 400) + "x,oops\n1,1\n"
    expected = contents(read(text, missing="oops"))
    monkeypatch.setattr(delimited, "CHUNK_BYTES", 101)
    assert contents(read(text, missing="oops")) == expected
    with pytest.raises(ReadError, match="line 802, column 'a'"):
        read(text)


def test_only_the_lines_near_an_untidy_one_are_read_by_python(monkeypatch):
    sizes, checked = [], delimited._Parser._checked
    monkeypatch.setattr(delimited._Parser, "_checked", lambda self, c: sizes.append(len(c.data)) or checked(self, c))
    half = "1.5,2.5,3.5\n" * 100_000
    assert read(f"a,b,c\n{half}1,2,3,,\n{half}").n == 200_001
    assert 0 < sum(sizes) < 100_000


@pytest.mark.parametrize("lines", ["1.5\n2.5,3.5\n", "1.5,2.5,3.5,4.5\n1.5,2.5\n", "1.5,,3.5,\n2.5\n"])
def test_lines_of_numbers_whose_fields_add_up_are_still_checked(lines):
    half = "1.5,-2.5e3,+3\n" * 300
    assert contents(read(f"a,b,c\n{half}")) == {"a": [1.5] * 300, "b": [-2500] * 300, "c": [3] * 300}
    with pytest.raises(ReadError, match=r"line 30[23] has"):
        read(f"a,b,c\n{half}{lines}{half}")
