"""Where the table is among the rows of a text file or a sheet."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import Stored, as_number, decimal_mark, is_value, missing_marks
from hsic.inputs.files.table import counted, distinct_names

Row: TypeAlias = tuple[int, list[str]]
"""A line number and the cells on that line."""

HEAD_ROWS = 200
_HEAD_COLUMNS = 40
_TOTAL = re.compile(r"(grand )?totals?|totale?|sum|summe|gesamt|mean|average|合计|合計", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """`header` has a name, or an empty text, for each field. The data start on `first_line`."""

    header: list[str]
    first_line: int
    decimal: str | None
    row_names: bool
    facts: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        return distinct_names(self.header)


def find_layout(head: Sequence[Row], options: ReadOptions, delimiter: str | None) -> Layout:
    """The layout that the first rows show. None of them is empty."""
    rows = [(line, [cell if isinstance(cell, Stored) else cell.strip() for cell in cells]) for line, cells in head]
    if not rows:
        raise ValueError("the file is empty.")
    marks = missing_marks(options, among_numbers=True)
    later = [cells for _, cells in rows[len(rows) // 2 :]]
    width = sorted(map(len, later))[len(later) // 2]
    columns = [[cells[i] for cells in later if i < len(cells)] for i in range(min(width, _HEAD_COLUMNS))]
    used = [i for i, cells in enumerate(columns) if 2 * sum(map(bool, cells)) > len(cells)]
    numeric = [
        i for i in used if 2 * sum(map(is_value, columns[i][-15:])) > sum(c not in marks for c in columns[i][-15:])
    ]

    if options.header:
        start = next((i for i, (line, _) in enumerate(rows) if line == options.header), -1)
        if start < 0:
            raise ValueError(f"--header is {options.header}, and that line is empty or not in the file.")
    else:
        start = _first_table_row(rows, width, used, numeric)
    named = bool(options.header) if options.header is not None else _has_names(rows[start:], width, numeric, marks)
    body = [cells for _, cells in rows[start + named :]]
    if not body:
        raise ValueError("there are column names and no rows of data.")
    header = rows[start][1] if named else [""] * width
    # R leaves the name of its row names out.
    if named and len(header) == width - 1 and any(cells[-1] for cells in body) and _distinct(body):
        header = ["", *header]
    row_names = named and len(header) > 1 and not header[0] and any(cells[0] for cells in body) and _distinct(body)
    decimal = options.decimal or decimal_mark((c for cells in body for c in cells[:_HEAD_COLUMNS]), delimiter)

    facts = [f"decimal mark {decimal!r}"] if decimal and delimiter else []
    if start:
        facts.append(f"skipped {counted(rows[start][0] - 1, 'line')} above the table")
    if options.skip_lines:
        facts.append(f"skipped {counted(len(set(options.skip_lines)), 'line')} as asked")
    notes = []
    if not named and options.header is None:
        notes.append(f"Line {rows[start][0]} holds data, so the columns are named column1, column2, ...; see --header.")
    return Layout(header, rows[start + named][0], decimal, row_names, tuple(facts), tuple(notes))


def _distinct(body: Sequence[list[str]]) -> bool:
    return len({cells[0] for cells in body}) == len(body)


def _first_table_row(rows: Sequence[Row], width: int, used: list[int], numeric: list[int]) -> int:
    """Titles and export details are narrower than the table, or stand apart from it."""
    start = None
    for index, (line, cells) in enumerate(rows[:-1]):
        filled = [i for i in used if i < len(cells) and cells[i]]
        values = sum(is_value(cells[i]) for i in numeric if i < len(cells))
        title = len(used) > 1 and not any(cells[1:]) and not (len(cells) == width - 1 and rows[index + 1][1][0] == "1")
        if (cells[0].startswith(("# ", "##", "sep=")) and (len(cells) != width or title)) or (title and not values):
            continue
        if start is None:
            if values or len(filled) >= len(used) - 1 or 4 * len(filled) > 3 * len(used):
                start = index
        elif numeric and not values and len(filled) == len(used):
            above = rows[start][1]
            if (line > rows[index - 1][0] + 1 and cells != above) or sum(map(bool, above)) < len(used) - (not above[0]):
                start = index
        if (
            values == len(numeric)
            and index
            and all(is_value(c[i]) for _, c in rows[index:][:3] for i in numeric if i < len(c))
        ):
            break
    return start or 0


def _has_names(rows: Sequence[Row], width: int, numeric: list[int], marks: frozenset[str]) -> bool:
    """Words above numbers are names. So are numbers such as years or wavelengths, which rise along the row."""
    line, cells = rows[0]
    if len(cells) < width or not numeric or len(rows) < 2:
        return True
    if any(cells[i] not in marks and not is_value(cells[i]) for i in numeric) or all(not cells[i] for i in numeric):
        return True
    first, second = ([as_number(row[i], ".") for i in numeric if i < len(row) and row[i]] for _, row in rows[:2])
    steps, next_steps = (
        {b - a if a is not None and b is not None else 0 for a, b in pairwise(r)} for r in (first, second)
    )
    if len(first) >= 8 and min(steps) > 0 >= min(next_steps, default=0):
        return True
    if steps == {1} or (first == [0] and not cells[0]):
        fractions = any(isinstance(value, float) for value in second)
        if not cells[0] or (fractions and (first[0] == 0 or len(first) > 2)):
            return True
        raise ValueError(
            f"line {line} ({shown(cells)}) could be column names or data. "
            f"Pass --header {line} for names, or --header 0 for data."
        )
    return False


def data_rows(rows: Iterable[Row], layout: Layout) -> list[Row]:
    """The rows below the header, each with one cell per column."""
    width = len(layout.header)
    least = max((i for i, name in enumerate(layout.header, 1) if name), default=width)
    body = [row for row in rows if row[0] >= layout.first_line]
    for line, cells in body:
        if len(cells) != width:
            if len(cells) < least or "".join(cells[width:]).strip():
                raise ValueError(
                    f"line {line} has {counted(len(cells), 'field')} where the table has {width}: {shown(cells)}. "
                    f"Correct it, or pass --skip-lines {line} if it is not data. If the table was misread, "
                    "pass --delimiter or --header."
                )
            cells[:] = (cells + [""] * width)[:width]
        if cells[-1].strip() == layout.header[-1] and least > 1 and [c.strip() for c in cells] == layout.header:
            raise ValueError(f"line {line} repeats the column names. Pass --skip-lines {line} to read on past it.")
    return body


def total_label(last: Sequence[str], others: Iterable[Row]) -> int | None:
    """The position of the word that makes `last` a row of totals, if there is one."""
    position, label = next(((i, cell) for i, cell in enumerate(last) if cell.strip()), (0, ""))
    if _TOTAL.fullmatch(label.strip(" :")) and all(label not in cells for _, cells in others):
        return position
    return None


def shown(cells: Sequence[str]) -> str:
    text = ", ".join(cell.strip() for cell in cells)
    return repr(text if len(text) <= 70 else text[:67] + "...")
