"""The rows of a workbook's sheet, as text."""

import datetime
from pathlib import Path
from typing import Any

from hsic.inputs.files.layout import Row
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import Stored
from hsic.inputs.files.table import listed


def sheet_rows(path: Path, options: ReadOptions) -> tuple[list[Row], str, list[str]]:
    """The rows that are neither empty nor skipped, the name of their sheet, and notes."""
    from python_calamine import (
        CalamineError,
        CalamineWorkbook,
        MergedCellsNotSupported,
        SheetTypeEnum,
        SheetVisibleEnum,
    )

    try:
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
            if options.sheet is not None:
                choices = [_named_sheet(str(options.sheet), names)]
            else:
                visible = {
                    sheet.name for sheet in workbook.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
                }
                choices = [name for name in names if name in visible]
            try:
                sheets, merges = [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in choices], True
            except MergedCellsNotSupported:
                sheets, merges = [workbook.get_sheet_by_name(name, load_merged_cells=False) for name in choices], False
            # A sheet of notes is one column wide, or has too few rows to test.
            tables = [sheet for sheet in sheets if sheet.width > 1 and sheet.height > 4]
            tables = tables or [sheet for sheet in sheets if sheet.height]
            if not tables:
                raise ValueError("the sheet is empty.")
            if len(tables) > 1:
                raise ValueError(
                    f"the sheets {listed([s.name for s in tables])} all hold data. Choose one with --sheet."
                )
            cells = tables[0].to_python(skip_empty_area=False)
            filled = _fill_merged(cells, tables[0].merged_cell_ranges if merges else [])
    except CalamineError as error:
        raise ValueError(f"the workbook is cut off, damaged or locked ({error}). Save it again.") from None
    margin, skipped = (tables[0].start or (0, 0))[1], set(options.skip_lines)
    rows = [(line, list(map(_text, row[margin:]))) for line, row in enumerate(cells, 1) if line not in skipped]
    others = [name for name in choices if name != tables[0].name]
    notes = [f"Left out the sheets {listed(others)}; see --sheet."] if others else []
    notes += ["Read each merged cell as the value of every row of data that it spans."] * filled
    return [row for row in rows if "".join(row[1]).strip()], tables[0].name, notes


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


def _named_sheet(wanted: str, names: list[str]) -> str:
    choices = {str(number): name for number, name in enumerate(names, 1)} | {name.casefold(): name for name in names}
    if wanted.casefold() not in choices:
        raise ValueError(f"there is no sheet {wanted!r}. Pass --sheet with one of {listed(names)}.")
    return choices[wanted.casefold()]


def _text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    return Stored(repr(value).removesuffix(".0")) if type(value) in (float, int) else str(value)
