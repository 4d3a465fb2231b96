"""A column of text cells, as numbers, dates, booleans or categories."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hsic.inputs.columns import Block, blocks_of
from hsic.inputs.files.dates import ISO_DATE, LOOSE_FORMATS, as_date, date_formats, in_one_run
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import Stored, as_number, is_number, missing_marks
from hsic.inputs.files.table import Column, Kind, listed
from hsic.inputs.files.units import split_unit, without_unit

_NEARLY_A_NUMBER = re.compile(r"[^\w#]{0,3}\d[\d.,' ]*\D{0,14}")
_FEW_LEVELS = 12


def column_of(values: Any, name: str, kind: Kind) -> Column:
    return Column(replace(blocks_of(values, name)[0], name=name), kind)


@dataclass
class Cells:
    """The text of a column. `place` says where a row is in the file; `decimal` is the file's mark, if it has one."""

    name: str
    cells: Sequence[str]
    place: Callable[[int], str]
    decimal: str | None
    options: ReadOptions

    def convert(self, *, as_labels: bool) -> Column:
        if as_labels:
            return self._categories(merge=False)
        column = self._plain() or self._booleans() or self._numbers() or self._dates() or self._with_unit()
        if column is None:
            self._refuse_spoilt_numbers()
        return column or self._categories(merge=True)

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(self.cells)

    @cached_property
    def _texts(self) -> dict[str, str]:
        """The distinct cells that are not missing, in order of appearance, each without its padding."""
        marks = missing_marks(self.options, among_numbers=True)
        texts = ((cell, cell if isinstance(cell, Stored) else cell.strip()) for cell in self._counts)
        return {cell: text for cell, text in texts if text not in marks}

    def _plain(self) -> Column | None:
        """Clean columns, without a look at each cell."""
        with suppress(ValueError):
            if ISO_DATE.fullmatch(self.cells[0]) and not self.options.missing:
                if all(map(ISO_DATE.fullmatch, filter(None, self.cells))):
                    return column_of(np.array(self.cells, dtype="M8"), self.name, "date")
            elif self.decimal == "." and not self.options.missing:
                try:
                    values = np.fromiter(map(float, self.cells), float, len(self.cells))
                except ValueError:
                    marks = missing_marks(self.options, among_numbers=True)
                    values = np.array([np.nan if cell in marks else float(cell) for cell in self.cells])
                # Python reads the label 1_2 as twelve.
                if 0 < np.fmax.reduce(np.abs(values)) < 2**53 and "_" not in "".join(self.cells):
                    return Column(Block(values[:, None], self.name), "number")
        return None

    def _booleans(self) -> Column | None:
        if not self._texts or any(text.lower() not in ("true", "false") for text in self._texts.values()):
            return None
        return self._column({cell: float(text.lower() == "true") for cell, text in self._texts.items()}, "boolean")

    def _numbers(self, texts: Mapping[str, str] | None = None) -> Column | None:
        texts = self._texts if texts is None else texts
        if not texts and len(self._categories(merge=False).labels or ()) > 1:
            return None
        readings = []
        for mark in self.options.decimal or (",." if self.decimal == "," else ".,"):
            if (reading := _read_all(texts, as_number, mark)) is not None:
                readings.append(reading)
                if self.decimal:
                    break
        if not readings:
            return None
        self._refuse_ambiguous(readings, "has a decimal mark or a thousands mark", "--decimal . or --decimal ,")
        # -999 also stands for -999.0.
        marks = {as_number(mark, ".") for mark in self.options.missing}
        return self._column({cell: value for cell, value in readings[0].items() if value not in marks}, "number")

    def _with_unit(self) -> Column | None:
        parts = _read_all(self._texts, lambda text, _: split_unit(text), "")
        if not parts or (found := without_unit(parts)) is None:
            return None
        numbers, how = found
        column = self._numbers(numbers)
        return column and replace(column, notes=(f"Read column {self.name!r} as numbers{how}.",))

    def _dates(self) -> Column | None:
        forms = date_formats(list(self._texts.values()), self.options.date_order)
        readings = {form: reading for form in forms if (reading := _read_all(self._texts, as_date, form))}
        if "elapsed" in readings and {1, 2} <= {text.count(":") for text in self._texts.values()}:
            short = next(cell for cell in self._texts if cell.count(":") == 1)
            raise self._error(short, "may be hours or minutes, beside times with seconds. Write them all as H:MM:SS.")
        if readings:
            question, flags = "has the day or the month first", "--date-order dmy or --date-order mdy"
            self._refuse_ambiguous(list(readings.values()), question, flags)
            form, dates = readings.popitem()
            if (moved := in_one_run(dates) if "%y" in form else dates) is None:
                raise self._error(next(iter(dates)), "does not show its century. Write the years in full.")
            note = f"Read the two-digit years in column {self.name!r} as starting in {str(min(moved.values()))[:4]}."
            return replace(self._column(moved, "date"), notes=(note,) * (moved is not dates))
        if forms:
            failures = ([c for c, text in self._texts.items() if as_date(text, form) is None] for form in forms)
            strays = min(failures, key=len)
            if not (set(forms) <= set(LOOSE_FORMATS) and all(re.fullmatch(r"\s*\d+[:/]\d+\s*", c) for c in strays)):
                self._refuse_strays(strays, "dates")
        return None

    def _refuse_spoilt_numbers(self) -> None:
        nearly = [text for text in self._texts.values() if _NEARLY_A_NUMBER.fullmatch(text) or is_number(text)]
        if not nearly:
            return
        failures = [
            [cell for cell, text in self._texts.items() if as_number(text, mark) is None]
            for mark in self.options.decimal or ".,"
        ]
        self._refuse_strays(strays := min(failures, key=len), "numbers")
        if 2 * len(nearly) > len(self._texts) and (
            len(nearly) > _FEW_LEVELS or all(re.search(r"\d[.,]\d", text) for text in nearly)
        ):
            raise self._error(strays[0], "is not a plain number. Correct the column, or pass " + self._as_labels)

    def _refuse_strays(self, strays: Sequence[str], kind: str) -> None:
        """Raise if `strays` are the exceptions, by cells or by distinct values."""
        count = sum(self._counts[cell] for cell in strays)
        if 2 * count <= sum(self._counts[cell] for cell in self._texts) or 2 * len(strays) < len(self._texts):
            raise self._error(
                strays[0],
                f"is among {kind}{f', as are {count - 1:,} more such cells' if count > 1 else ''}. Correct it, or pass "
                f"--missing {_short(strays[0])} if it marks a missing value, --skip-lines if the line is not data, "
                f"or {self._as_labels}",
            )

    def _refuse_ambiguous(self, readings: Sequence[Mapping[str, Any]], question: str, flags: str) -> None:
        for other in readings[1:]:
            for cell, value in readings[0].items():
                if other[cell] != value:
                    raise self._error(cell, f"does not show whether it {question}. Pass {flags}")

    @property
    def _as_labels(self) -> str:
        return f"--category {self.name!r} if the column holds labels."

    def _error(self, cell: str, problem: str) -> ValueError:
        return ValueError(f"{self.place(self.cells.index(cell))}, column {self.name!r}: {_short(cell)} {problem}")

    def _column(self, values: Mapping[str, Any], kind: Kind) -> Column:
        cells = list(map(values.get, self.cells))
        if kind == "date":
            return column_of(np.array(cells, dtype="M8"), self.name, kind)
        exact = all(isinstance(value, int) or value.is_integer() for value in values.values())
        if exact and any(isinstance(value, int) and abs(value) >= 2**53 for value in values.values()):
            return column_of(np.array([None if v is None else int(v) for v in cells], dtype=object), self.name, kind)
        return column_of(np.array(cells, dtype=float), self.name, kind)

    def _categories(self, *, merge: bool) -> Column:
        marks = missing_marks(self.options, among_numbers=False)
        labels = {cell: unicodedata.normalize("NFC", " ".join(cell.split())) for cell in self._counts}
        notes = []
        if found := sorted(marks.intersection(labels.values()) - {"", *self.options.missing}):
            notes.append(f"Read {listed(found)} in column {self.name!r} as missing; --not-missing keeps it as a label.")
        labels = {cell: label for cell, label in labels.items() if label not in marks}
        if merge and (slips := self._slips(labels)):
            labels = {cell: slips.get(label, label) for cell, label in labels.items()}
            notes.append(
                f"Read {listed(slips)} in column {self.name!r} as {listed(list(slips.values()))}; "
                "--category keeps them apart."
            )
        codes = {label: code for code, label in enumerate(sorted(set(labels.values())))}
        code_of = dict.fromkeys(self._counts, -1) | {cell: codes[label] for cell, label in labels.items()}
        values = np.fromiter(map(code_of.__getitem__, self.cells), np.intp, len(self.cells))
        return Column(Block(values[:, None], self.name, categorical=True), "category", tuple(codes), tuple(notes))

    def _slips(self, labels: Mapping[str, str]) -> dict[str, str]:
        """Rare spellings of a common word, with the common one. Short codes, such as genotypes, differ on purpose."""
        commonest: dict[str, str] = {}
        slips = {}
        for cell, count in self._counts.most_common():
            key = unicodedata.normalize("NFKC", labels.get(cell, "")).casefold().rstrip(".")
            usual = commonest.setdefault(key, cell)
            if len(set(key)) > 2 and 10 * count <= self._counts[usual] and labels[cell] != labels[usual]:
                slips[labels[cell]] = labels[usual]
        return slips


def _read_all(texts: Mapping[str, str], read: Callable[[str, str], Any], form: str) -> dict[str, Any] | None:
    values = {}
    for cell, text in texts.items():
        if (value := read(text, form)) is None:
            return None
        values[cell] = value
    return values


def _short(cell: str) -> str:
    return repr(cell.strip() if len(cell) <= 60 else cell[:57] + "...")
