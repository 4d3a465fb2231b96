"""The settings that settle what a file leaves open."""

import codecs
from dataclasses import dataclass
from typing import Literal

from hsic.runtime.limits import require_choice, require_count


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. A setting left at None is detected. Lines are counted from 1, as in an editor.

    `header` is the line with the column names, or 0 if there is none. `skip_lines` are left out. `sheet` is a name, or
    a number from 1. `missing` adds marks for missing values and `not_missing` removes them. The columns in `category`
    hold labels, whatever they look like, and those in `exclude` are not read.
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

    def __post_init__(self) -> None:
        for name in ("missing", "not_missing", "category", "exclude"):
            value = getattr(self, name)
            object.__setattr__(self, name, (value,) if isinstance(value, str) else tuple(map(str, value)))
        object.__setattr__(self, "skip_lines", tuple(self.skip_lines))
        for line in self.skip_lines:
            require_count("Each of skip_lines", line)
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
