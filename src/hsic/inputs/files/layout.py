"""Where the table is among the rows of a text file or a sheet."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import Stored, as_number, decimal_mark, is_number, is_value, missing_marks
from hsic.inputs.files.table import counted, distinct_names

Row: TypeAlias = tuple[int, list[str]]
"""A line number and the cells on that line."""

HEAD_ROWS = 200
HEAD_COLUMNS = 40
_YEARS = frozenset(range(1900, 2101))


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
    columns = [[cells[i] for cells in later if i < len(cells)] for i in range(min(width, HEAD_COLUMNS))]
    used = [i for i, cells in enumerate(columns) if 20 * sum(map(bool, cells)) > len(cells)]
    numeric = [
        i for i in used if 2 * sum(map(is_value, columns[i][-15:])) > sum(c not in marks for c in columns[i][-15:])
    ]

    if options.header:
        start = next((i for i, (line, _) in enumerate(rows) if line == options.header), -1)
        if start < 0:
            raise ValueError(f"--header is {options.header}, and that line is empty or not in the file.")
    else:
        start = _first_table_row(rows, width, used, numeric, marks)
    named = bool(options.header) if options.header is not None else _has_names(rows[start:], width, numeric, marks)
    body = [cells for _, cells in rows[start + named :]]
    if not body:
        raise ValueError("there are column names and no rows of data.")
    header = rows[start][1] if named else [""] * width
    # R leaves the name of its row names out.
    if named and len(header) == width - 1 and any(cells[-1] for cells in body) and _distinct(body):
        header = ["", *header]
    row_names = named and len(header) > 1 and not header[0] and any(cells[0] for cells in body) and _distinct(body)
    decimal = options.decimal or decimal_mark([cells[:HEAD_COLUMNS] for cells in body], delimiter)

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


def _first_table_row(
    rows: Sequence[Row], width: int, used: list[int], numeric: list[int], marks: frozenset[str]
) -> int:
    """Titles, export details and group names are narrower than the table, or stand apart from it."""

    def values(index: int) -> int:
        return sum(is_value(cell) for i, cell in enumerate(rows[index][1][:HEAD_COLUMNS]) if i in numeric)

    def gaps(index: int) -> int:
        cells = rows[index][1]
        return sum(i >= len(cells) or not cells[i] for i in used)

    def is_title(index: int) -> bool:
        cells = rows[index][1]
        if cells[0].startswith(("# ", "##", "sep=")) and len(cells) != width:
            return True
        if len(cells) == width - 1 and rows[index + 1][1][0] == "1":  # R's row names follow.
            return False
        alone = not any(cells[1:]) and (len(cells) < width or used not in ([], [0]))
        narrow = alone or gaps(index) > max(1, len(used) // 4)
        return narrow and not (values(index) and values(index + 1) and len(cells) == width)

    start = next((index for index in range(len(rows) - 1) if not is_title(index)), 0)
    for index in range(start + 1, min(start + 8, len(rows) - 1)):
        line, cells = rows[index]
        if not values(index) and values(index + 1) and not gaps(index) and marks.isdisjoint(cells):
            below_groups = index == start + 1 and gaps(start) > (not rows[start][1][0])
            below_details = len(used) <= 3 and line > rows[index - 1][0] + 1 and cells != rows[start][1]
            if below_groups or (below_details and sum(values(i) == len(numeric) for i in range(index)) < 3):
                return index
    # Names with gaps, right above the first row of data, are the header.
    line, cells = rows[start - 1]
    if start and values(start) and not values(start - 1) and line + 1 == rows[start][0] and len(cells) == width:
        return start - (sum(map(bool, cells)) > 1 and any(cells[i] for i in numeric))
    return start


def _has_names(rows: Sequence[Row], width: int, numeric: list[int], marks: frozenset[str]) -> bool:
    """Words above numbers are names. So are dates, years or wavelengths that the rows below do not resemble."""
    line, cells = rows[0]
    if len(cells) < width or not numeric or len(rows) < 2 or not any(cells[i] for i in numeric):
        return True
    if any(cells[i] not in marks and not is_value(cells[i]) for i in numeric):
        return True
    below = rows[1][1] + [""] * width
    pairs = [(as_number(cells[i], "."), as_number(below[i], ".")) for i in numeric if is_value(cells[i])]
    if any(is_value(cells[i]) and not is_number(cells[i]) and is_number(below[i]) for i in numeric):
        return True
    first, second = [a for a, _ in pairs if a is not None], [b for _, b in pairs if b is not None]
    steps, next_steps = ({b - a for a, b in pairwise(row)} for row in (first, second))
    if len(first) >= 8 and min(steps) > 0 >= min(next_steps, default=0):
        return True
    years = bool(first) and all(value in _YEARS for value in first) and not any(value in _YEARS for value in second)
    if years or steps == {1} or (first == [0] and not cells[0]):
        fractions = any(isinstance(value, float) for value in second)
        if not cells[0] or (years and len(first) > 1) or (fractions and (first[0] == 0 or len(first) > 2)):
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


def shown(cells: Sequence[str]) -> str:
    text = ", ".join(cell.strip() for cell in cells)
    return repr(text if len(text) <= 70 else text[:67] + "...")
