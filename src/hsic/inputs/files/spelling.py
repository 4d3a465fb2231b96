"""How numbers and missing values are written in a cell. The patterns suit both Python and Arrow."""

import re
import unicodedata

from hsic.inputs.files.options import ReadOptions

_MISSING = frozenset({"", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "<NA>", "NaT", "\\N", "?", "."}) | {
    f"#{error}" for error in ("N/A", "NV", "DIV/0!", "VALUE!", "REF!", "NUM!", "NAME?", "NULL!")
}
# These are ordinary labels in a column of words.
_MISSING_AMONG_NUMBERS = frozenset(
    {"None", "none", "na", "Na", "NAN", "-nan", "Null", "n.a.", "missing", "..", "..."}
) | {mark * count for mark in "-*\N{EN DASH}\N{EM DASH}" for count in range(1, 7)}

MINUS = "\N{MINUS SIGN}"
SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}"
GROUPING = {mark: f"[{other}'\N{RIGHT SINGLE QUOTATION MARK}{SPACES}]" for mark, other in (".,", ",.")}
"""By decimal mark, what may stand between thousands."""
_LAKHS = {".": r"[1-9][0-9]?(?:,[0-9][0-9])+,[0-9]{3}|", ",": ""}
NUMBER = {
    mark: rf"[-+{MINUS}]?(?:(?:(?:[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|{_LAKHS[mark]}[0-9]+)(?:[{mark}][0-9]*)?"
    rf"|[{mark}][0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"
    for mark, group in GROUPING.items()
}
DATE_LIKE = (
    r"\d{1,4}[-/.] ?\w+[-/.] ?\d|\d{4}[-/]\d\d$|\d\d?/\d{4}$|\d+:\d\d|\d+ days? |\d\d[A-Za-z]{3}\d{4}"
    r"|[A-Z][a-z]{2}-\d\d"
    r"|(?:[A-Z][a-z]+, )?(?:\d\d? )?[A-Za-z]{3,9}\.? (?:\d\d?,? )?\d{4}|\d{4}[- ]?Q[1-4]$|Q[1-4][- ]\d{4}$"
)
_NUMBER = {mark: re.compile(pattern) for mark, pattern in NUMBER.items()}
_VALUE = re.compile(f"(?:{NUMBER['.']}|{NUMBER[',']})$|{DATE_LIKE}")


def missing_marks(options: ReadOptions, *, among_numbers: bool) -> frozenset[str]:
    usual = _MISSING | _MISSING_AMONG_NUMBERS if among_numbers else _MISSING
    return usual.difference(options.not_missing).union(mark.strip() for mark in options.missing)


def as_number(text: str, decimal: str = ".") -> float | None:
    """The number that `text` is under this decimal mark, if it is one."""
    if not _NUMBER[decimal].fullmatch(text):
        return None
    return float(re.sub(GROUPING[decimal], "", text).replace(",", ".").replace(MINUS, "-"))


def only_mark(text: str) -> str | None:
    """The decimal mark that `text` shows, if it is a number under that one alone."""
    marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(text)]
    return marks[0] if len(marks) == 1 else None


def is_value(text: str) -> bool:
    """Whether `text` looks like a number or a date, and so not like a name."""
    return _VALUE.match(text if text.isascii() else unicodedata.normalize("NFKC", text)) is not None
