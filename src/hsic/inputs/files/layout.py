"""Where the table starts among the first rows of a text file or a sheet, and what its columns are called."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from hsic.inputs.files.errors import ReadError, ask, is_data, not_data, option, shown
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import as_number, is_value, missing_marks
from hsic.inputs.files.text import Row
from hsic.runtime.remedies import Message

HEAD_COLUMNS = 40
"""The columns by which the structure of a table is judged."""
_YEARS = frozenset(range(1900, 2101))
_NEARLY_A_VALUE = re.compile(r"[<>≤≥~=(]* ?[-+]?[$€£]? ?[.,]?\d")
_CENSORED = re.compile(r"n\.?d\.?|b[dq]l|b?l?lo[dq]|<.*|trace|lost|error|unknown", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"|(?:.* )?Response|Unnamed: .*")


@dataclass(frozen=True)
class Layout:
    """`header` has a name, or an empty text, for each column. The data start on `first_line` with the rows `body`.

    A line has `fields` fields, of which those beyond the header are empty. `numeric` columns hold numbers or dates.
    """

    header: list[str]
    first_line: int
    body: list[list[str]]
    fields: int
    numeric: list[int]
    top: int
    """The line on which the table starts."""
    row_names: bool = False
    notes: tuple[str, ...] = ()


def later_rows(rows: Sequence[Row]) -> tuple[Sequence[Row], int]:
    """The rows that are most surely data, being below any titles and above any legend, and their usual width."""
    end = len(rows)
    while end and not any(map(str.strip, rows[end - 1][1][1:])) and not is_value(rows[end - 1][1][0].strip()):
        end -= 1
    later = rows[end // 2 : end] if end > 2 or end == len(rows) else rows[len(rows) // 2 :]
    return later, sorted(len(cells) for _, cells in later)[len(later) // 2] if later else 0


def find_layout(head: Sequence[Row], comment: Row | None, options: ReadOptions) -> Layout:
    """The layout that the first rows show. None of them is empty. `comment` is a comment right above them."""
    if not head:
        raise ReadError("the file is empty.")
    return _Head(head, options).layout(comment)


class _Head:
    def __init__(self, head: Sequence[Row], options: ReadOptions) -> None:
        self.rows = [(line, list(map(str.strip, cells))) for line, cells in head]
        self.options, self.marks = options, missing_marks(options, among_numbers=True)
        later, self.width = later_rows(self.rows)
        self.columns = [
            [cells[i] for _, cells in later if i < len(cells)] for i in range(min(self.width, HEAD_COLUMNS))
        ]
        self.used = [i for i, cells in enumerate(self.columns) if 20 * sum(map(bool, cells)) > len(cells)]
        known = {i: [cell for cell in self.columns[i] if cell not in self.marks][-15:] for i in self.used}
        self.numeric = [i for i, cells in known.items() if 2 * sum(map(_is_measure, cells)) > len(cells)]

    def layout(self, comment: Row | None) -> Layout:
        rows, given = self.rows, self.options.header
        if given:
            start = next((i for i, (line, _) in enumerate(rows) if line == given), -1)
            if start < 0:
                raise ReadError(Message(option("header", given), " names a line that is empty or not in the file."))
        else:
            start = self._first_table_row()
        named = bool(given) if given is not None else self._has_names(start)
        top, header, first, notes = rows[start][0], rows[start][1] if named else [""] * self.width, start + named, []
        # The last comment may hold the names.
        comment = comment if comment and given is None and start == 0 and len(comment[1]) == self.width else None
        if comment and (not named or (not self.numeric and self._is_like_data(0))):
            top, header, first, named = comment[0], list(map(str.strip, comment[1])), 0, False
        if named and given is None and (upper := self._groups_at(start)) is not None:
            top, header, first = rows[upper][0], _joined(rows[upper][1], rows[upper + 1][1]), upper + 2
        while named and first < min(start + 6, len(rows) - 1) and self._is_heading(first):
            line = rows[first][0]
            note = f"Left out line {line} ({shown(*rows[first][1])}), which is one more heading; "
            notes.append(Message(note, option("keep_lines", (line,)), " keeps it."))
            first += 1
        if not named and given is None and not comment:
            note = f"Line {top} holds data, so the columns are named column1, column2, ...; see "
            notes.append(Message(note, option("header"), "."))
        body = [cells for _, cells in rows[first:]]
        distinct = bool(body) and len({cells[0] for cells in body}) == len(body)
        # R leaves the name of its row names out.
        if len(header) == self.width - 1 and distinct and any(cells[-1] for cells in body):
            header = ["", *header]
        row_names = any(header) and not header[0] and distinct and any(cells[0] for cells in body)
        first_line = rows[first][0] if body else rows[-1][0] + 1 + "".join(rows[-1][1]).count("\n")
        return Layout(
            header, first_line, body, max(len(header), self.width), self.numeric, top, row_names, tuple(notes)
        )

    def _values(self, index: int) -> int:
        cells = self.rows[index][1]
        return sum(_is_measure(cells[i]) for i in self.numeric if i < len(cells))

    def _gaps(self, index: int) -> int:
        cells = self.rows[index][1]
        return sum(i >= len(cells) or not cells[i] for i in self.used)

    def _is_title(self, index: int) -> bool:
        """Titles, export details and group names are narrower or wider than the table."""
        cells, below, width = self.rows[index][1], self.rows[index + 1][1], self.width
        if cells[0].startswith(("#", "sep=")) and len(cells) != width:
            return True
        if len(cells) == width - 1 and below[0] == "1":  # R's row names follow.
            return False
        if len(cells) < width and (len(below) < width or (self.numeric and not self._is_like_data(index + 1))):
            return True
        if any(cells[width:]):
            return bool(self.numeric) and not self._values(index + 1) and not any(below[width:])
        alone = not any(cells[1:]) and (len(cells) < width or self.used not in ([], [0]))
        narrow = alone or self._gaps(index) > max(1, len(self.used) // 4)
        return narrow and not (len(cells) == width and self._values(index) and self._values(index + 1))

    def _first_table_row(self) -> int:
        rows = self.rows
        start = next((index for index in range(len(rows) - 1) if not self._is_title(index)), 0)
        # Export details can be as wide as a narrow table, and then only an empty line sets them apart.
        for index in range(start + 1, min(start + 8, len(rows) - 1)) if len(self.used) <= 3 else ():
            line, cells = rows[index]
            apart = line > rows[index - 1][0] + 1 and cells != rows[start][1] and self.marks.isdisjoint(cells)
            names = apart and not self._values(index) and self._values(index + 1) and not self._gaps(index)
            if names and sum(self._values(i) == len(self.numeric) for i in range(index)) < 3:
                return index
        # Names with gaps, right above the first row of data, are the header.
        line, cells = rows[start - 1]
        above = start and line + 1 == rows[start][0] and len(cells) == self.width and sum(map(bool, cells)) > 1
        if above and not self._values(start - 1) and self._is_like_data(start):
            return start - (not self.numeric or any(cells[i] for i in self.numeric))
        return start

    def _has_names(self, start: int) -> bool:
        """Words above numbers are names. So are dates, years or wavelengths that the rows below do not resemble."""
        (line, cells), numeric = self.rows[start], self.numeric
        if len(cells) < self.width or not numeric or start + 1 == len(self.rows) or not any(cells[i] for i in numeric):
            return True
        if any(cells[i] not in self.marks and not is_value(cells[i]) for i in numeric):
            return True
        below = self.rows[start + 1][1] + [""] * self.width
        pairs = [(_number(cells[i]), _number(below[i])) for i in numeric if is_value(cells[i])]
        if any(a is None and b is not None for a, b in pairs):
            return True
        first, second = [a for a, _ in pairs if a is not None], [b for _, b in pairs if b is not None]
        steps, next_steps = ({b - a for a, b in pairwise(row)} for row in (first, second))
        if len(first) >= 8 and min(steps) > 0 >= min(next_steps, default=0):
            return True
        years = bool(first) and _YEARS.issuperset(first) and _YEARS.isdisjoint(second)
        if years or (steps == {1} and first[0].is_integer()) or (first == [0] and not cells[0]):
            fractions = not all(value.is_integer() for value in second)
            if not cells[0] or (years and len(first) > 1) or (fractions and (first[0] == 0 or len(first) > 2)):
                return True
            choices = option("header", line, f"line {line} holds names"), option("header", 0, "there are no names")
            raise ask(f"line {line} ({shown(*cells)}) could be column names or data.", *choices)
        return False

    def _is_like_data(self, index: int) -> bool:
        """Whether the row has a value, or a label that comes again below it or is numbered like those that do."""
        cells, below = self.rows[index][1], self.rows[index + 1 :]
        for i, cell in enumerate(cells[: len(self.columns)]):
            if cell not in self.marks or cell in self.options.missing:
                column = {row[i] for _, row in below if i < len(row) and row != cells}
                numbered = re.sub(r"\d+", "0", cell) in {re.sub(r"\d+", "0", other) for other in self.columns[i]}
                measured = i in self.numeric and (_is_measure(cell) or _CENSORED.fullmatch(cell) or cell in self.marks)
                if measured or ((numbered or cell in column) and not self._is_tick(i, cell)):
                    return True
        return False

    def _is_tick(self, column: int, cell: str) -> bool:
        """A survey's box holds its own name where it was ticked, so that name may be a heading or an answer."""
        return set(self.columns[column]) == {cell, ""}

    def _groups_at(self, start: int) -> int | None:
        """The upper of two rows of names, where it names groups of columns and so has gaps."""
        rows = self.rows
        for upper in (start - 1, start):
            if 0 <= upper < len(rows) - 2 and len(rows[upper][1]) == len(rows[upper + 1][1]) == self.width:
                above, below = rows[upper][1], rows[upper + 1][1]
                fills = [i for i in self.used if i and below[i] not in self.marks and not above[i]]
                adjacent = (
                    rows[upper + 1][0] == rows[upper][0] + 1 and rows[upper + 1][0] not in self.options.keep_lines
                )
                if fills and adjacent and sum(map(bool, above)) > 1 and not self._is_like_data(upper + 1):
                    return upper
        return None

    def _is_heading(self, index: int) -> bool:
        """Whether a row under the header holds units or questions, by the columns in which it is foreign."""
        line, cells = self.rows[index]
        if len(cells) != self.width or self._values(index) or line in self.options.keep_lines:
            return False
        if self._is_like_data(index):
            return False
        words = [i for i in self.used if cells[i] not in self.marks and not self._is_tick(i, cells[i])]
        closed = [i for i in words if i in self.numeric or 2 * len(set(self.columns[i])) <= len(self.columns[i])]
        emptied = [i for i in self.numeric if not cells[i] and all(self.columns[i])]
        if not closed or len(closed) + len(emptied) < 2:
            return False
        if len(closed) + len(emptied) > 2 or any(i in self.numeric for i in closed):
            return True
        raise ask(f"line {line} ({shown(*cells)}) could be a second heading or data.", not_data(line), is_data(line))


def _is_measure(cell: str) -> bool:
    """A value, or one with a sign such as < or $ before it."""
    return is_value(cell) or (_NEARLY_A_VALUE.match(cell) is not None and not cell[0].isdigit())


def _number(cell: str) -> float | None:
    return as_number(cell) if as_number(cell) is not None else as_number(cell, ",")


def _joined(groups: list[str], names: list[str]) -> list[str]:
    """One name for each column: the lower one, with its group's where that alone would not tell it apart."""
    counts, header, group = Counter(names), [], ""
    for upper, name in zip(groups, names, strict=True):
        group = upper or group
        if _PLACEHOLDER.fullmatch(name):
            header.append(upper)
        else:
            header.append(f"{group} {name}".strip() if counts[name] > 1 else name)
    return header
