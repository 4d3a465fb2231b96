"""Legends and totals around the data. A row of totals is an outlier in every column, and so looks like dependence."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hsic.inputs.files.dataset import Dataset
from hsic.inputs.files.delimited import TextFile
from hsic.inputs.files.errors import ask, is_data, not_data, option, shown
from hsic.inputs.files.layout import HEAD_COLUMNS
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.rules import Rule
from hsic.inputs.files.spelling import as_number, is_value
from hsic.inputs.files.text import Row
from hsic.inputs.partitions.coding import Coding
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import Message

_STATISTICS = {
    "sum": r"(?:.+ )?(?:sub-?)?totals?(?: .+)?|totale|sums?|summe|(?:ins)?gesamt|all|overall|合计|合計|总计",
    "mean": r"(?:.+ )?(?:mean|average)s?(?: .+)?|avg\.?|mittelwert|moyenne|all|overall",
    "median": r"median",
    "min": r"min\.?|minimum",
    "max": r"max\.?|maximum",
    "count": r"count|n",
    "sd": r"s\.?d\.?|std\.?|st[d.]* ?dev\.?|standard deviation",
    "se": r"s\.?e\.?|sem|standard error",
}
_SUMMARY = re.compile("|".join(_STATISTICS.values()), re.IGNORECASE)
_SUBTOTAL = r".+ total|sub-?total\b.*|total .+"
_EVERYDAY = re.compile(r"all|overall|min|max|count|n|s[de]", re.IGNORECASE)
"""These are also answers, names, and the codes of places."""
_PROSE = re.compile(r"[#*†©(`]|.*[:=] ")
_LAST_LINES, _MOST_LINES = 7, 1000


def without_summaries(file: TextFile) -> TextFile:
    """The file without its legend, and without the rows whose label and arithmetic both say that they sum it up."""
    tail = file.glimpse_end(_LAST_LINES)
    if tail and not (_may_be_legend(tail[-1], file) or _suspects(tail, file) or file.options.keep_lines):
        return file
    lines = _LAST_LINES
    while True:
        tail = file.last_rows(lines)
        end = len(tail)
        while end and _may_be_legend(tail[end - 1], file):
            end -= 1
        enough = sum(not _is_labelled(row) for row in tail[:end]) >= 6
        if enough or (tail and tail[0][0] <= file.layout.first_line) or lines > _MOST_LINES:
            break
        lines *= 10
    start = next((i for i in range(max(end, 1), len(tail)) if _opens_legend(tail, i, file)), len(tail))
    # Several rows of numbers are another table, and no legend.
    if sum(any(map(is_value, cells)) for _, cells in tail[start:]) > 4:
        return file
    if legend := tail[start:]:
        first, last = legend[0][0], legend[-1][0] + "".join(legend[-1][1]).count("\n")
        where = f"line {first}" if first == last else f"lines {first} to {last}"
        file = _leaving_out(file, range(first, last + 1), [f"Left out the notes below the table, on {where}."])
    suspects = _suspects(tail[:start], file)
    return _judged(file, suspects) if suspects else file


def _leaving_out(file: TextFile, lines: Sequence[int], notes: Sequence[str] = ()) -> TextFile:
    file = copy(file)
    file.skipped, file.notes = file.skipped.union(lines), (*file.notes, *notes)
    return file


def _label(row: Row) -> str:
    return next(cell for cell in row[1] if cell.strip()).strip(" :")


def _is_labelled(row: Row) -> bool:
    return _SUMMARY.fullmatch(_label(row)) is not None


def _may_be_legend(row: Row, file: TextFile) -> bool:
    line, cells = row
    layout = file.layout
    if is_value(_label(row)) or line in file.options.keep_lines:
        return False
    if sum(bool(cell.strip()) for cell in cells) == 1 or len(cells) not in (len(layout.header), layout.fields):
        return True
    among_numbers = [cells[i].strip() for i in layout.numeric if cells[i].strip()]
    return bool(among_numbers) and not any(cell in file.marks or is_value(cell) for cell in among_numbers)


def _opens_legend(rows: Sequence[Row], index: int, file: TextFile) -> bool:
    """An empty line or a total comes before a legend, or it reads as prose. A line that was cut off does neither."""
    (line, cells), above, label = rows[index], rows[index - 1], _label(rows[index])
    spacing = above[0] - rows[index - 2][0] if index > 1 else 1
    skipped = sum(above[0] < other < line for other in file.skipped) + "".join(above[1]).count("\n")
    if len(file.layout.header) == 1 and not file.layout.numeric:
        return False
    if line - skipped - above[0] > spacing or _is_labelled(above):
        return True
    short = len(cells) < len(file.layout.header)
    alone = cells[0].strip() and not "".join(cells[1:]).strip()
    prose = _PROSE.match(cells[0].strip()) or (short and (len(label.split()) > 2 or 0 in file.layout.numeric))
    return bool(prose and (alone or short) and label not in file.marks) or bool(alone and _is_labelled(rows[index]))


def _suspects(tail: Sequence[Row], file: TextFile) -> list[Row]:
    """The first and last rows that are labelled as summaries, or a last row that is unlike those above it."""
    end = len(tail)
    while end and _is_labelled(tail[end - 1]):
        end -= 1
    found = list(tail[end:])
    if not found and len(tail) > 4 and (_lacks_label(tail) or _towers(tail, file.layout.numeric)):
        found = [tail[-1]]
    first = file.layout.first_line, file.layout.body[0] if file.layout.body else []
    if first[1] and _is_labelled(first) and first[0] not in dict(found):
        found.insert(0, first)
    return [row for row in found if row[0] not in file.options.keep_lines] if file.layout.numeric else []


def _lacks_label(tail: Sequence[Row]) -> bool:
    return not tail[-1][1][0].strip() and all(cells[0].strip() for _, cells in tail[:-1])


def _towers(tail: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether the last row is far larger than the others in two columns or more, and in half of those it fills."""

    def size(cells: list[str], i: int) -> float:
        cell = cells[i] if i < len(cells) else ""
        try:
            return abs(float(cell))
        except ValueError:
            digits = re.sub(r"[^\d.,]", "", cell)
            return as_number(digits) or as_number(digits, ",") or 0

    sizes = {i: last for i in numeric if (last := size(tail[-1][1], i))}
    count = sum(all(last >= 2 * size(cells, i) for _, cells in tail[-7:-1]) for i, last in sizes.items())
    return count >= max(2, len(sizes) / 2)


@dataclass(frozen=True)
class _Moments:
    """Of a column: sums that add up over rows, the last two for each suspect's value, and its least and greatest."""

    count: int
    nonzero: int
    total: float
    squares: float
    below: Array
    above: Array
    ends: tuple[float, float]

    @classmethod
    def of(cls, values: Array, suspects: Array) -> "_Moments":
        values = values[np.isfinite(values)]
        below, above = ((compare(values, suspects[:, None])).sum(axis=1) for compare in (np.less, np.greater))
        ends = values.min(initial=np.inf), values.max(initial=-np.inf)
        with np.errstate(over="ignore"):
            return cls(len(values), int((values != 0).sum()), values.sum(), np.sum(values**2), below, above, ends)

    def __add__(self, other: "_Moments") -> "_Moments":
        sums = (getattr(self, name) + getattr(other, name) for name in list(self.__dataclass_fields__)[:-1])
        return _Moments(*sums, (min(self.ends[0], other.ends[0]), max(self.ends[1], other.ends[1])))  # type: ignore[call-arg]

    def matched(self, suspect: int, value: float, cell: str) -> set[str]:
        """The statistics that `value` equals, as far as the digits of its `cell` show."""
        n, mean = self.count, self.total / self.count
        spread = max(self.squares - n * mean * mean, 0)
        sds = [(spread / n) ** 0.5, (spread / max(n - 1, 1)) ** 0.5]
        expected = {"sum": [self.total], "mean": [mean], "sd": sds, "se": [sd / n**0.5 for sd in sds]}
        fraction = re.search(r"[.,](\d+)\D*$", cell)
        rounding = 0.51 * 10.0 ** -len(fraction[1] if fraction else "") + 1e-3 * abs(value)
        found = {name for name, values in expected.items() if any(abs(value - each) <= rounding for each in values)}
        found |= {name for name, each in zip(("min", "max", "count"), (*self.ends, n), strict=True) if value == each}
        return found | ({"median"} if 2 * max(self.below[suspect], self.above[suspect]) <= n else set())


def _judged(file: TextFile, suspects: list[Row]) -> TextFile:
    """Compare each suspect's numbers with the other rows of their columns."""
    # A label that other rows have too, such as the rating Average, marks no summary.
    labels = {row[0]: _label(row) for row in suspects if _is_labelled(row)}
    suspects = [
        row for row in suspects if row[0] not in labels or len(_lines_labelled(file, re.escape(labels[row[0]]), 2)) < 2
    ]
    grand = [line for line, label in labels.items() if label.lower() == "grand total"]
    subtotals = sorted(_lines_labelled(file, _SUBTOTAL) - {*grand, *file.options.keep_lines}) if grand else []
    if not (suspects := [row for row in suspects if row[0] not in subtotals]):
        return file
    options = file.options
    basic = ReadOptions(decimal=options.decimal, missing=options.missing, not_missing=options.not_missing)
    rest = Dataset([_leaving_out(file, [*dict(suspects), *subtotals])], basic)
    names = [file.names[i] for i in file.layout.numeric if i < min(len(file.names), HEAD_COLUMNS)]
    rules = {name: rule for name, rule in rest.rules(names).items() if isinstance(rule, Rule) and rule.ends}
    cells = {name: [(row + [""] * len(file.names))[file.names.index(name)] for _, row in suspects] for name in rules}
    values = {name: np.array([_value(rule, cell) for cell in cells[name]]) for name, rule in rules.items()}
    moments = rest.summarise(list(rules), partial(_moments, rules, values), "Checking totals")
    for k, row in enumerate(suspects):
        known = {name: each for name, each in moments.items() if each.count > 1 and np.isfinite(values[name][k])}
        matches = [each.matched(k, values[name][k], cells[name][k]) for name, each in known.items()]
        outside = [each.count in (each.below[k], each.above[k]) for name, each in known.items()]
        if _is_summary(row, matches, outside, [each.nonzero for each in known.values()], len(suspects) == 1):
            lines = [row[0], *(subtotals if row[0] in grand else ())]
            note = Message(f"Left out line {row[0]}, which is labelled {shown(_label(row))} and sums up the others")
            note += f", and the subtotals on lines {', '.join(map(str, lines[1:]))}." if lines[1:] else "."
            file = _leaving_out(file, lines, [note])
        elif _is_labelled(row) and not _EVERYDAY.fullmatch(_label(row)):
            note = Message(
                f"Kept line {row[0]}: it is labelled {shown(_label(row))}, but its numbers are no such thing; "
            )
            file = _leaving_out(file, [], [note + option("skip_lines", (row[0],)) + " leaves it out."])
    return file


def _is_summary(row: Row, matches: list[set[str]], outside: list[bool], nonzero: list[int], alone: bool) -> bool:
    """Whether label and arithmetic agree. If only one of them says so, and it matters, the user must say."""
    line, label = row[0], _label(row)
    claimed = {name for name, pattern in _STATISTICS.items() if re.fullmatch(pattern, label, re.IGNORECASE)}
    sums = sum("sum" in found and count >= 4 for found, count in zip(matches, nonzero, strict=True))
    if claimed:
        agreeing = sum(bool(claimed & found) for found in matches)
        if _EVERYDAY.fullmatch(label):
            return agreeing == len(matches) > 0 and (agreeing > 1 or sums > 0 or not alone)
        # A row of totals may give the mean of a column that cannot be added, such as a price.
        if (
            "sum" in claimed
            and agreeing
            and 2 * sum(bool({"sum", "mean"} & found) for found in matches) >= len(matches)
        ):
            return True
        if 2 * agreeing > len(matches):
            return True
        if matches and 2 * sum(outside) <= len(outside):
            return False
        problem = f"is labelled {shown(label)}, but does not agree with the other rows."
    else:
        unlabelled = not row[1][0].strip()
        shared = set.intersection(*matches) & {"max", "min", "mean"} if unlabelled and len(matches) > 1 else set()
        if not shared and sums < max(1 if unlabelled else 2, len(matches) / 2):
            return False
        problem = f"holds the {min(shared, default='sum')} of its columns, but has no label that says so."
    raise ask(f"line {line} ({shown(*row[1])}) {problem}", not_data(line), is_data(line))


def _lines_labelled(file: TextFile, pattern: str, enough: float = np.inf) -> set[int]:
    """The lines on which a first column of text matches `pattern`, until there are `enough`."""
    lines: set[int] = set()
    columns = [i for i in range(min(len(file.names), 4)) if i == 0 or i not in file.layout.numeric]
    for rows in file.read(None, columns, columns):
        matches = (pc.match_substring_regex(cells, rf"(?i)^ *(?:{pattern})[ :]*$") for cells in rows.table.columns)
        if found := [i for each in matches for i in pc.indices_nonzero(each).to_pylist()]:
            lines.update(np.take(rows.lines(), found).tolist())  # type: ignore[misc]
        if len(lines) >= enough:
            break
    return lines


def _floats(rule: Rule, column: Any) -> Array:
    return Coding("the column").floats(rule.convert(column))


def _value(rule: Rule, cell: str) -> float:
    found = _floats(rule, pa.array([cell]))[0]
    # The other rows may not have shown a decimal mark.
    return found if np.isfinite(found) else as_number(cell.strip()) or as_number(cell.strip(), ",") or np.nan


def _moments(rules: dict[str, Rule], values: dict[str, Array], name: str, column: Any, file: Any) -> _Moments:
    return _Moments.of(_floats(rules[name], column), values[name])
