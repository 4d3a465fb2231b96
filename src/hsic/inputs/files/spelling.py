"""How numbers, dates and missing values are written in a cell."""

import datetime
import re
import unicodedata
from collections.abc import Iterable, Iterator

import numpy as np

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

_DATES = ("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y")
_MORE_DATES = ("%b %d, %Y", "%B %d, %Y", "%Y-%m", "%b %Y", "%B %Y")
_DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y")
_TIMES = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p")
_DATE_LIKE = re.compile(r"\d{1,4}([-/.])\w+\1\d|\d{4}-\d\d$|\d\d?:\d\d|(\d\d? )?[A-Za-z]{3,9} (\d\d?, )?\d{4}")
ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?")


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
    return is_number(text) or _DATE_LIKE.match(text) is not None


def decimal_mark(cells: Iterable[str], delimiter: str | None) -> str | None:
    """The mark that the cells show, or None if all they show is the likes of 1,234."""
    points, commas, doubt = 0, 0, False
    for cell in {cell for cell in cells if not isinstance(cell, Stored) and ("," in cell or "." in cell)}:
        point, comma = as_number(cell, ".") is not None, as_number(cell, ",") is not None
        points += point and not comma
        commas += comma and not point
        doubt |= point and comma and ("," in cell or delimiter == ";")
    if commas and not points:
        return ","
    return "." if points > commas or not (doubt or commas) else None


def date_formats(text: str, order: str | None) -> Iterator[str]:
    """The formats under which `text` is a date or a time of day."""
    if not _DATE_LIKE.match(text):
        return
    if as_date(text, "iso") is not None:
        yield "iso"
        return
    dates = [*_DATES, *_MORE_DATES, *(_DAY_FIRST if order != "mdy" else ())]
    dates += [form.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m") for form in _DAY_FIRST if order != "dmy"]
    yield from (form for form in ("", *dates) if as_date(text, form) is not None)


def as_date(text: str, form: str) -> np.datetime64 | None:
    """The time that `text` is, in UTC if it has a zone. A time of day may follow the date."""
    for time in ("",) if form == "iso" or ":" not in text else _TIMES:
        try:
            if form != "iso":
                return np.datetime64(datetime.datetime.strptime(text, f"{form} {time}".strip()))
            if ISO_DATE.fullmatch(text):
                return np.datetime64(text)
            moment = datetime.datetime.fromisoformat(text.removesuffix(" UTC"))
            # Python stops at microseconds.
            nanoseconds = re.search(r"\.\d{6}(\d{1,3})", text)
            rest = np.timedelta64(int(nanoseconds[1].ljust(3, "0")), "ns") if nanoseconds else np.timedelta64(0, "us")
            return np.datetime64(moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())) + rest
        except (ValueError, OverflowError):
            continue
    return None
