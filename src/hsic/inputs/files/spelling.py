"""How numbers and missing values are written in a cell."""

import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

from hsic.inputs.files.dates import DATE_LIKE
from hsic.inputs.files.options import ReadOptions

_MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "?", "."}) | {
    f"#{error}" for error in ("N/A", "NV", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!")
}
# These are ordinary labels in a column of words.
_MISSING_AMONG_NUMBERS = frozenset(
    {"None", "none", "na", "Na", "NAN", "-nan", "Null", "n.a.", "missing", "..", "..."}
) | {mark * count for mark in "-*\N{EN DASH}\N{EM DASH}" for count in range(1, 7)}

_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[-+]?\d+)?"
        r"|[-+]?inf(?:inity)?",
        re.IGNORECASE,
    )
    for mark, group in (".,", ",.")
}
_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}


class Stored(str):
    """A number that a workbook stores as one, so that its decimal mark is not in doubt."""

    __slots__ = ()


def missing_marks(options: ReadOptions, *, among_numbers: bool) -> frozenset[str]:
    usual = _MISSING | _MISSING_AMONG_NUMBERS if among_numbers else _MISSING
    return usual.difference(options.not_missing).union(mark.strip() for mark in options.missing)


def as_number(text: str, decimal: str) -> int | float | None:
    """The number that `text` is under this decimal mark, if it is one."""
    if isinstance(text, Stored):
        decimal = "."
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if not _NUMBER[decimal].fullmatch(text):
        return None
    text = text.translate(_PLAIN[decimal])
    return int(text) if len(text) < 300 and text.lstrip("+-").isdigit() else float(text)


def is_number(text: str) -> bool:
    return as_number(text, ".") is not None or as_number(text, ",") is not None


def is_value(text: str) -> bool:
    """Whether `text` looks like a number or a date, and so not like a name."""
    return is_number(text) or DATE_LIKE.match(text) is not None


def decimal_mark(rows: Sequence[Sequence[str]], delimiter: str | None) -> str | None:
    """The mark that the cells show, or None if all they show is the likes of 1,234."""
    points, commas, doubt = 0, 0, False
    for column in zip_longest(*rows, fillvalue=""):
        cells = {cell for cell in column if not isinstance(cell, Stored)}
        # Beside 993, the point in 2.023 may well mark thousands.
        hundreds = delimiter == ";" or (delimiter != "," and any(len(c) == 3 and c.isdigit() for c in cells))
        for cell in (cell for cell in cells if "," in cell or "." in cell):
            point, comma = as_number(cell, ".") is not None, as_number(cell, ",") is not None
            points += point and not comma
            commas += comma and not point
            doubt |= point and comma and ("," in cell or hundreds)
    if commas and not points:
        return ","
    return "." if points > commas or not (doubt or commas) else None
