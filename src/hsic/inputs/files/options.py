"""The settings that settle what a file leaves open."""

import codecs
from dataclasses import dataclass, replace
from typing import Any, Literal

from hsic.runtime.limits import require_choice, require_count
from hsic.runtime.remedies import Remedy


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. A setting left at None is detected. Lines are counted from 1, as in an editor.

    `header` is the line with the column names, or 0 if there is none. `skip_lines` are left out, and `keep_lines` are
    data even if they look like headings or totals. `sheet` is a name, or a number from 1. `missing` adds marks for
    missing values, and `not_missing` says that a mark or a code is a value.

    The other fields name columns. Those in `category` hold labels, whatever they look like. In `merge_spellings`,
    labels that differ only in case or a final stop are one. Those in `parse` are stored as text, in Parquet for
    instance, and hold numbers or dates. Those in `exclude` are not read.
    """

    delimiter: str | None = None
    decimal: Literal[".", ","] | None = None
    header: int | None = None
    skip_lines: tuple[int, ...] = ()
    sheet: str | int | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    category: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    date_order: Literal["dmy", "mdy"] | None = None
    encoding: str | None = None
    keep_lines: tuple[int, ...] = ()
    merge_spellings: tuple[str, ...] = ()
    parse: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("missing", "not_missing", "category", "exclude", "merge_spellings", "parse"):
            value = getattr(self, name)
            values = (value,) if isinstance(value, str | int | float) else value
            object.__setattr__(self, name, tuple(map(str, values)))
        for name in ("skip_lines", "keep_lines"):
            object.__setattr__(self, name, tuple(getattr(self, name)))
            for line in getattr(self, name):
                require_count(f"Each of {name}", line)
        if self.header is not None:
            require_count("header", self.header, 0)
        require_choice("decimal", self.decimal, (None, ".", ","))
        require_choice("date_order", self.date_order, (None, "dmy", "mdy"))
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise ValueError(f"delimiter must be one character, such as ';', not {self.delimiter!r}.")
        try:
            "".encode(codecs.lookup(self.encoding or "utf-8").name)
        except LookupError:
            raise ValueError(f"encoding must name one, such as 'cp1251', not {self.encoding!r}.") from None

    def choosing(self, choice: Remedy) -> "ReadOptions":
        """These options with one of the `choices` of a `ReadError`. A list of marks, lines or columns grows."""
        value: Any = choice.value
        if isinstance(before := getattr(self, choice.option), tuple):
            value = before + (value if isinstance(value, tuple) else (value,))
        return replace(self, **{choice.option: value})
