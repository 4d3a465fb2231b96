"""A workbook's sheet, written out as delimited text with one line for each row, and then read as that."""

import csv
import datetime
import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported, SheetTypeEnum, SheetVisibleEnum

from hsic.inputs.files.delimited import TextFile
from hsic.inputs.files.errors import ReadError, ask, not_data, option
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import only_mark
from hsic.inputs.files.table import listed
from hsic.inputs.files.totals import without_summaries
from hsic.runtime.remedies import Message

_EXPLAINS = re.compile(r"(?:.* )?(?:description|definition|meaning|explanation)s?", re.IGNORECASE)
_FORMULA = rb'<c r="([A-Z]+)(\d+)"(?![^>]* t="str")[^>]*><f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v>%s</v>)?</c>'


def open_sheet(path: Path, name: str, options: ReadOptions) -> TextFile:
    sheet, cells, notes = _sheet(path, options)
    margin = (sheet.start or (0, 0))[1]
    columns = [_written(column, options) for column in list(zip(*cells, strict=True))[margin:]]
    csv.writer(text := io.StringIO(), delimiter="\t").writerows(zip(*columns, strict=True))
    opener = partial(io.BytesIO, text.getvalue().encode())
    file = without_summaries(TextFile(opener, name, replace(options, delimiter="\t", encoding="utf-8")))
    file.facts, file.notes = (f"sheet {sheet.name!r}", *file.facts[1:]), (*notes, *file.notes)
    problems: dict[str, ReadError] = {}
    for line, column in _formulas_without_values(path, sheet.name):
        if line >= file.layout.first_line and line not in file.skipped and 0 <= column - margin < len(file.names):
            key = file.names[column - margin]
            problem = (
                "holds a formula whose value was never stored. Open the file in a spreadsheet program and save it."
            )
            problems.setdefault(key, ask(f"{name}: line {line}, column {key!r} {problem}", not_data(line)))
    file.problems = problems
    return file


def _sheet(path: Path, options: ReadOptions) -> tuple[Any, list[list[Any]], list[str]]:
    """The sheet that holds the data, its cells, and notes."""
    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            found = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            names = [sheet.name for sheet in found if sheet.visible == SheetVisibleEnum.Visible]
            if options.sheet is not None:
                names = [_named(str(options.sheet), [sheet.name for sheet in found])]
            try:
                sheets, merges = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in names], True
            except MergedCellsNotSupported:
                sheets, merges = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names], False
            tables = list(filter(_holds_data, sheets)) or [sheet for sheet in sheets if sheet.height]
            if not tables:
                raise ReadError("the sheet is empty.")
            if len(tables) > 1:
                choices = (option("sheet", sheet.name, f"the data are in {sheet.name!r}") for sheet in tables)
                raise ask(f"the sheets {listed([sheet.name for sheet in tables])} all hold data.", *choices)
            cells = tables[0].to_python(skip_empty_area=False)
            filled = _fill_merged(cells, (tables[0].merged_cell_ranges or []) if merges else [])
    except CalamineError as error:
        raise ReadError(f"the workbook is cut off, damaged or locked ({str(error)!r}). Save it again.") from None
    notes = ["Read each merged cell as the value of every row of data that it spans."] if filled else []
    if others := [name for name in names if name != tables[0].name]:
        notes.insert(0, Message(f"Left out the sheets {listed(others)}; see ", option("sheet"), "."))
    return tables[0], cells, notes


def _holds_data(sheet: Any) -> bool:
    """A sheet of notes is one column wide or has too few rows to test, and a codebook explains one name in each row."""
    if sheet.width < 2 or sheet.height <= 4:
        return False
    header, *rows = sheet.to_python(nrows=20)
    explains = any(_EXPLAINS.fullmatch(str(cell).strip()) for cell in header)
    return not (explains and all(isinstance(cell, str) for row in rows for cell in row))


def _named(wanted: str, names: list[str]) -> str:
    known = {str(number): name for number, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
    if wanted.casefold() not in known:
        raise ask(
            f"there is no sheet {wanted!r}.", *(option("sheet", name, f"the data are in {name!r}") for name in names)
        )
    return known[wanted.casefold()]


def _fill_merged(cells: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> bool:
    """Copy merged cells down, and say if any was. A row with no cell of its own is only more room for the one above."""
    used = [any(cell != "" for cell in row) for row in cells] if ranges else []
    targets = [
        (top, i, left) for (top, left), (bottom, _) in ranges for i in range(top + 1, min(bottom + 1, len(used)))
    ]
    targets = [(top, i, left) for top, i, left in targets if used[i] and left < len(cells[i])]
    for top, i, left in targets:
        cells[i][left] = cells[top][left]
    return bool(targets)


def _written(column: tuple[Any, ...], options: ReadOptions) -> list[str]:
    """Stored numbers take the decimal mark of the numbers that were typed as text, and leave no doubt about it."""
    commas = options.decimal == "," or any(type(cell) is str and only_mark(cell.strip()) == "," for cell in column)

    def text(value: Any) -> str:
        value = value.total_seconds() if isinstance(value, datetime.timedelta) else value
        if type(value) not in (float, int):
            return " ".join(str(value).split())
        number = repr(value).removesuffix(".0")
        # 1.234 could be taken for thousands, and 1.2340 cannot.
        number += "0" if number[-4:-3] == "." and "e" not in number else ""
        return number.replace(".", ",") if commas else number

    return list(map(text, column))


def _formulas_without_values(path: Path, sheet: str) -> Iterator[tuple[int, int]]:
    """The line and column of each such cell of an xlsx file. Calamine gives them as empty, or as 0."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            return
        book, links = (
            ElementTree.fromstring(archive.read(f"xl/{f}")) for f in ("workbook.xml", "_rels/workbook.xml.rels")
        )
        ids = {
            value
            for each in book.iterfind(".//{*}sheet")
            if each.get("name") == sheet
            for value in each.attrib.values()
        }
        target = next(link.attrib["Target"] for link in links if link.get("Id") in ids)
        xml = archive.read(target.lstrip("/") if target.startswith("/") else f"xl/{target}")
    # Programs that cannot calculate store no value, or a 0 for every formula.
    zeros = book.find("{*}calcPr[@fullCalcOnLoad='1']") is not None and not re.search(rb"</f><v>(?!0?</v>)", xml)
    for letters, line in re.findall(_FORMULA % (b"0?" if zeros else b""), xml):
        yield int(line), sum((letter - 64) * 26**i for i, letter in enumerate(reversed(letters))) - 1
