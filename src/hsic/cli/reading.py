"""The flags for reading a file, which every command shares."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from hsic.cli.terminal import say
from hsic.inputs.files import ReadOptions, Table, read_table
from hsic.runtime.remedies import Message, Remedy

_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " "}
_MOST_LINES = 10**6


@Parameter(name="*", group=Group("Reading the file"), negative="", show_default=False)
@dataclass(frozen=True, kw_only=True)
class ReadFlags:
    """How to read the file.

    Parameters
    ----------
    delimiter
        The character between fields, or "tab" or "space". Detected by default.
    decimal
        The decimal mark. Detected by default.
    header
        The line with the column names, or 0 if there is none. Detected by default.
    skip_lines
        Lines to leave out, counted from 1, such as 2 or 126-127,171.
    keep_lines
        Lines that are data, although they look like headings, notes or totals.
    sheet
        The name or number of the workbook's sheet.
    missing
        Another mark for a missing value, such as -999. Repeat for more.
    not_missing
        A mark such as NA, or a code such as -999, that is a real value here. Repeat for more.
    category
        A column that holds labels, whatever they look like. Repeat for more.
    merge_spellings
        A column in which labels that differ only in case or a final stop are one. Repeat for more.
    parse
        A column that the file stores as text, and that holds numbers or dates. Repeat for more.
    date_order
        Whether 01/02/2024 has the day or the month first.
    encoding
        The encoding of a file that is not UTF-8, UTF-16 or Windows-1252.
    """

    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header: int | None = None
    skip_lines: tuple[str, ...] = ()
    keep_lines: tuple[str, ...] = ()
    sheet: str | None = None
    missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    not_missing: Annotated[tuple[str, ...], Parameter(allow_leading_hyphen=True)] = ()
    category: tuple[str, ...] = ()
    merge_spellings: tuple[str, ...] = ()
    parse: tuple[str, ...] = ()
    date_order: Literal["dmy", "mdy"] | None = None
    encoding: str | None = None

    def options(self) -> ReadOptions:
        settings: dict[str, Any] = asdict(self) | {"delimiter": _DELIMITERS.get(self.delimiter or "", self.delimiter)}
        for flag in ("skip_lines", "keep_lines"):
            settings[flag] = [
                line for text in settings[flag] for part in text.split(",") for line in _lines(part, flag)
            ]
        return ReadOptions(**settings)


def _lines(text: str, flag: str) -> range:
    match = re.fullmatch(r"(\d+)(?:-(\d+))?", text.strip())
    lines = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
    if not lines or lines[_MOST_LINES:]:
        rule = f" takes lines and ranges of up to {_MOST_LINES:,}, such as 2,10-12, not {text!r}."
        raise ValueError(Message(Remedy(flag), rule))
    return lines


def load(file: str, columns: Sequence[str] | None, options: ReadOptions, *, set_aside: bool = False) -> Table:
    """Read a file, a folder, or standard input for "-", and say on standard error what was read."""
    table = read_table(file, columns, options, set_aside=set_aside)
    say(table.description, *table.notes)
    return table
