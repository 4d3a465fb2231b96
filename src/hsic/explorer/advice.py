"""Remedies as the page's own controls."""

from dataclasses import fields
from typing import Any

from markupsafe import Markup

from hsic.explorer.markup import pieces
from hsic.inputs.files import ReadOptions
from hsic.runtime.remedies import AUTO, CLUSTERS, PERMUTATION, SHIFT, STRATA, Message, Remedy

REFUSALS = (ValueError, TypeError, OSError, MemoryError, ModuleNotFoundError)
"""The errors by which the library says what is wrong with its input."""

ROWS = {
    "unknown": "Detect",
    "independent": "Independent",
    "strata": "In groups: compare within each",
    "clusters": "In groups: repeated measures",
    "series": "A time series",
}
"""What can be declared about the rows."""

READING = {
    "sheet": "Sheet",
    "decimal": "Decimal mark",
    "date_order": "Date order",
    "delimiter": "Delimiter",
    "header": "Line of the header",
    "encoding": "Encoding",
    "missing": "Missing code",
    "not_missing": "Not a missing code",
    "skip_lines": "Line to skip",
    "keep_lines": "Line to keep",
    "category": "Column of labels",
    "merge_spellings": "Column with loose spelling",
    "parse": "Column of numbers as text",
    "exclude": "Column to leave out",
}
"""The page's name for each of the reader's options."""

_SPELLED = {",": "comma", ".": "point", "\t": "tab", " ": "space", "dmy": "day first", "mdy": "month first"}
_DECLARATIONS = (
    (AUTO, "unknown"),
    (PERMUTATION, "independent"),
    (STRATA, "strata"),
    (CLUSTERS, "clusters"),
    (SHIFT, "series"),
)


def in_page_terms(text: str, options: ReadOptions | None = None) -> Markup:
    """`text`, with each remedy as a link that applies it, or else as the place where it can be applied.

    A remedy for the reader is added to the `options` that are in force.
    """
    phrases = (_phrased(piece, options) if isinstance(piece, Remedy) else piece for piece in Message(text).pieces)
    return Markup().join(phrases)


def _phrased(remedy: Remedy, options: ReadOptions | None) -> str:
    for declaration, rows in _DECLARATIONS:
        if (remedy.option, remedy.value) == (declaration.option, declaration.value):
            return pieces.link(f"Rows: {ROWS[rows]}", {"rows": rows})
    if remedy.option not in READING:
        return f"{remedy} (in the saved script)"
    if options is None or remedy.value is None:
        return f"“{READING[remedy.option]}” under “How it is read”"
    return pieces.link(setting(remedy.option, remedy.value), {"options": chosen(options.choosing(remedy))})


def chosen(options: ReadOptions) -> dict[str, Any]:
    """The options that are not left to the reader."""
    return {each.name: value for each in fields(options) if (value := getattr(options, each.name)) != each.default}


def setting(option: str, value: object) -> str:
    """One of the reader's options with its value, in words."""
    values = map(str, value if isinstance(value, tuple) else [value])
    return f"{READING.get(option, option)}: {', '.join(_SPELLED.get(each, each) for each in values)}"
