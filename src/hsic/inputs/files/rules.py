"""From the profile of a whole column to the one way in which every part of it is read, or to a question."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hsic.inputs.arrow import strings, to_numpy
from hsic.inputs.columns import numbers_as_text
from hsic.inputs.files.dates import ELAPSED, MONTH_AND_YEAR, Form, Times, first_year_of, run_like_months
from hsic.inputs.files.errors import ask, not_data, option, shown
from hsic.inputs.files.numbers import SIGNS, numbers, split_units
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.profiles import Profile, Tally, as_values, kind_of
from hsic.inputs.files.spelling import as_number, missing_marks
from hsic.inputs.files.table import Kind, listed
from hsic.inputs.partitions.coding import labelled, standard
from hsic.runtime.remedies import Message, Remedy

_FEW_LEVELS = 12
"""Up to this many spellings such as <5 and 10+ are the bands of a question, and not measurements."""


@dataclass(frozen=True)
class Rule:
    """How a column is read. `parse` takes its distinct cells. `ends` are its least and greatest number."""

    kind: Kind
    parse: Callable[[Any], Any] | None = None
    missing: tuple[float, ...] = ()
    notes: tuple[str, ...] = ()
    ends: tuple[float, float] | None = None
    mark: str | None = None
    """The decimal mark, if the column has one."""
    unit: str | None = None

    def convert(self, column: Any) -> Any:
        """Some rows, in the types that `standard` gives."""
        if self.parse and (self.kind == "category" or kind_of(column.type) in ("text", "category")):
            column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
            column = (column.cast(pa.string()) if pa.types.is_null(column.type) else column).dictionary_encode()
            column = self.parse(column.dictionary.cast(pa.string())).take(column.indices)
        column = standard(column, "the column")
        if self.missing and kind_of(column.type) == "number":
            # A code such as -99.9 is compared at the precision at which it was stored.
            stored = to_numpy(column.cast(pa.float64(), safe=False) if pa.types.is_decimal(column.type) else column)
            codes = np.array(self.missing, stored.dtype if stored.dtype.kind == "f" else float)
            column = pc.if_else(np.isin(stored, codes), None, column)
        return column


@dataclass
class Typing:
    """Settles one column. `locate` gives the place and line of a cell; `file_mark`, the other columns' decimal mark."""

    name: str
    profile: Profile
    options: ReadOptions
    locate: Callable[[str], tuple[str, int | None]]
    file_mark: Callable[[], str | None]
    delimiters: frozenset[str]
    dates_as_text: bool

    def rule(self) -> Rule:
        """`options` must name columns exactly as `name` does."""
        kinds = self.profile.kinds
        if self.name in self.options.category:
            return self._labels() if kinds.keys() <= {"cells"} else self._declared_labels()
        if kinds.keys() <= ({"cells", "text"} if self.name in self.options.parse else {"cells"}):
            return self._booleans() or self._numbers() or self._dates() or self._text()
        if kinds.keys() <= {"text", "category", "cells"}:
            return self._stored_text()
        if "cells" in kinds and len(kinds) == 2:
            # Text beside files that declare the type, in one folder.
            rule = self._booleans() or self._numbers() or self._dates() or self._text()
            if rule.kind in kinds:
                return rule
        if len(kinds) > 1:
            found = " and ".join(f"as {kind} in {file}" for kind, file in kinds.items())
            raise ask(f"Column {self.name!r} is stored {found}.", self._as_labels)
        (kind,) = kinds
        if kind == "number":
            return Rule("number", partial(_parse_numbers, ".", self.options), self._codes, (), self.profile.ends[None])
        return Rule("number" if kind == "duration" else kind, _parse_nothing)  # type: ignore[arg-type]

    @property
    def _codes(self) -> tuple[float, ...]:
        """-999 also stands for -999.0."""
        marks = (as_number(mark.strip(), self.options.decimal or ".") for mark in self.options.missing)
        return tuple(mark for mark in (*marks, *map(as_number, self.options.missing)) if mark is not None)

    @property
    def _as_labels(self) -> Remedy:
        return option("category", self.name, f"column {self.name!r} holds labels")

    def _problem(self, cell: str, problem: str) -> str:
        return f"{self.locate(cell)[0]}, column {self.name!r}: {shown(cell)} {problem}"

    def _booleans(self) -> Rule | None:
        return Rule("boolean", _parse_booleans) if self.profile.known and not self.profile.lacking("boolean") else None

    def _numbers(self) -> Rule | None:
        profile = self.profile
        marks = [mark for mark in self.options.decimal or ".," if not profile.lacking(mark)]
        if not profile.known and len(self._counts().keys() - missing_marks(self.options, among_numbers=False)) > 1:
            return None  # Such as "-" and "***", which here are all that there is.
        if not marks or (profile.known and not profile.lacking("dotted")) or (how := self._unit()) is None:
            return None
        mark, notes = marks[0], [f"Read column {self.name!r} as numbers{how}."] if how else []
        if (marked := profile.having("marked")) and len(marks) > 1:
            mark = self._decimal_mark(cell := marked.cells[0])
            if mark not in cell:
                notes.append(f"Read {shown(cell)} in column {self.name!r} as thousands, by the other columns' marks.")
        parse = partial(_parse_numbers, mark, self.options, with_unit=bool(how))
        unit = max(profile.having("units").cells, key=len, default=None) or None
        return Rule("number", parse, self._codes, tuple(notes), profile.ends.get(mark), mark if marked else None, unit)

    def _decimal_mark(self, cell: str) -> str:
        """For a column whose only marks are like the one in 1,234 or 1.234."""
        if "." in cell and self.delimiters <= {","}:
            return "."
        # Beside 993, the point in 2.023 may well mark thousands.
        likely = "." in cell and ";" not in self.delimiters and not self.profile.having("hundreds")
        mark = self.file_mark()
        if likely and mark != ",":
            return "."
        if mark and not likely:
            return mark
        meanings = {each: "decimals" if each in cell else "thousands" for each in ".,"}
        choices = (option("decimal", each, f"{shown(cell)} has {meaning}") for each, meaning in meanings.items())
        raise ask(self._problem(cell, "does not show whether its mark is for decimals or thousands."), *choices)

    def _unit(self) -> str | None:
        """How numbers are to be read, in words, or None unless all carry the same unit."""
        profile, units = self.profile, set(self.profile.having("units").cells)
        unit = max(units, key=len, default="")
        if not units <= {unit, unit.removesuffix("s") if len(unit) > 3 else unit}:
            return None
        how = f" in {unit!r}" if unit else ""
        if not (profile.having("brackets") or profile.having("dash")):
            return how
        money = any(sign in unit for sign in SIGNS) or (len(unit) == 3 and unit.isupper())
        # Beside a minus sign, or around every number, bare brackets mean something else.
        if money or (not unit and profile.lacking("brackets") and not profile.having("minus")):
            return how + ", with brackets for a minus" + (" and a dash for 0" if profile.having("dash") else "")
        return None

    def _dates(self) -> Rule | None:
        profile = self.profile
        forms = [form for form, cells in profile.fits.items() if isinstance(form, Form) and cells]
        if MONTH_AND_YEAR in forms and not run_like_months(profile.having(MONTH_AND_YEAR).cells):
            forms.remove(MONTH_AND_YEAR)
        if not forms:
            return None
        form = min(forms, key=lambda form: (profile.lacking(form).count, form.format))
        if strays := profile.lacking(form):
            if not form.loose or strays.count == profile.having("words").count:
                self._refuse_strays(strays, profile.having(form), "dates")
            return None
        if form == ELAPSED and profile.having("one colon") and profile.having("two colons"):
            problem = "may be hours or minutes, beside times with seconds. Write them all as H:MM:SS."
            raise ask(self._problem(profile.having("one colon").cells[0], problem), self._as_labels)
        for rival in forms:
            if not profile.lacking(rival) and (differing := profile.having((form, rival))):
                raise ask(
                    self._problem(differing.cells[0], "does not show the order of day and month."),
                    option("date_order", "dmy", "the day comes first"),
                    option("date_order", "mdy", "the month comes first"),
                )
        if "%y" not in form.format:
            return Rule("date", partial(_parse_dates, form, 1969, self.options))
        if (year := first_year_of(profile.having("years").cells)) is None:
            problem = "does not show its century. Write the years in full."
            raise ask(self._problem(profile.known.cells[0], problem), self._as_labels)
        notes = [f"Read the two-digit years in column {self.name!r} as starting in {year}."] if year < 1969 else []
        return Rule("date", partial(_parse_dates, form, year, self.options), notes=tuple(notes))

    def _text(self) -> Rule:
        profile = self.profile
        if len(profile.having("dotted").cells) > 1 and 10 * profile.having("dotted").count > profile.known.count:
            return self._labels()
        plain = max((f"plain {mark}" for mark in ".,"), key=lambda reading: profile.having(reading).count)
        if profile.having(plain):
            self._refuse_strays(profile.lacking(plain), profile.having(plain), "numbers")
        if len({"", *profile.having("units").cells}) == 2 and len(profile.having("with unit").cells) > _FEW_LEVELS:
            self._refuse_strays(profile.lacking("with unit"), profile.having("with unit"), "numbers with a unit")
        nearly = profile.having("nearly") + profile.having(plain)
        if 2 * nearly.count > profile.known.count and (
            len(nearly.cells) > _FEW_LEVELS or all("." in cell for cell in nearly.cells)
        ):
            problem = "is not a plain number. Correct the column."
            raise ask(self._problem(profile.lacking(plain).cells[0], problem), self._as_labels)
        return self._labels(self._slips())

    def _refuse_strays(self, strays: Tally, others: Tally, kind: str) -> None:
        """Raise if `strays` are the exceptions, by cells or by distinct values."""
        if not strays or (strays.count > others.count and len(strays.cells) >= len(others.cells)):
            return
        (place, line), cell = self.locate(strays.cells[0]), strays.cells[0]
        more = f", as are {strays.count - 1:,} more such cells" if strays.count > 1 else ""
        choices = [option("missing", cell, f"{shown(cell)} marks a missing value")] if len(cell) < 70 else []
        choices += [self._as_labels] if line is None else [not_data(line), self._as_labels]
        raise ask(f"{place}, column {self.name!r}: {shown(cell)} is among {kind}{more}.", *choices)

    def _counts(self) -> Counter[str]:
        counts: Counter[str] = Counter()
        for cell, count in (self.profile.labels or {}).items():
            counts[tidied(cell)] += count
        return counts

    def _slips(self) -> dict[str, str]:
        """The other spellings of each label, with its commonest one."""
        counts, marks = self._counts(), missing_marks(self.options, among_numbers=False)
        commonest: dict[str, str] = {}
        slips, doubted = {}, []
        for label in sorted(counts.keys() - marks, key=lambda label: (-counts[label], label)):
            key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            if (usual := commonest.setdefault(key, label)) != label:
                slips[label] = usual
                # Short codes, such as the genotypes AA, Aa and aa, differ on purpose unless one is rare.
                if counts[usual] >= (5 if len(set(key)) > 2 else 10 * counts[label]):
                    doubted.append(label)
        if self.name in self.options.merge_spellings:
            return slips
        if doubted:
            raise ask(
                self._problem(doubted[0], f"may be another spelling of {shown(slips[doubted[0]])}."),
                option("merge_spellings", self.name, "they are one label"),
                option("category", self.name, "they are different labels"),
            )
        return {}

    def _labels(self, slips: Mapping[str, str] | None = None) -> Rule:
        marks, notes = missing_marks(self.options, among_numbers=False), []
        if found := sorted(marks.intersection(self._counts()) - {"", *self.options.missing}):
            note = f"Read {listed(found)} in column {self.name!r} as missing; "
            notes.append(Message(note, option("not_missing", found[0]), " keeps it as a label."))
        if slips:
            notes.append(Message(f"Read {listed(slips)} in column {self.name!r} as {listed(list(slips.values()))}."))
        return Rule("category", partial(_parse_labels, dict.fromkeys(marks) | {**(slips or {})}), notes=tuple(notes))

    def _declared_labels(self) -> Rule:
        return Rule("category", partial(_parse_labels, dict.fromkeys(self.options.missing), tidy=False))

    def _stored_text(self) -> Rule:
        """Text that a file declares stays text, as it does in a data frame."""
        profile, parse = self.profile, option("parse", self.name, f"column {self.name!r} holds numbers or dates")
        if cell := numbers_as_text(profile.known.cells, len(profile.labels or range(2**62)), profile.known.count):
            raise ask(self._problem(cell, "is a number that is stored as text."), parse, self._as_labels)
        if any(isinstance(form, Form) and not (form.loose or profile.lacking(form)) for form in profile.fits):
            if self.dates_as_text and (rule := self._dates()):
                return rule
            note = Message(f"Column {self.name!r} is stored as text, so it holds labels; ", parse, " reads its dates.")
            return replace(self._declared_labels(), notes=(note,))
        return self._declared_labels()


def tidied(cell: str) -> str:
    return unicodedata.normalize("NFC", " ".join(cell.split()))


def _parse_labels(changes: Mapping[str, str | None], cells: Any, *, tidy: bool = True) -> Any:
    labels = cells.to_pylist()
    # A label of printable ASCII with single spaces inside it is tidy already.
    if tidy and pc.any(pc.match_substring_regex(cells, "[^ -~]|^ |  | $")).as_py():
        labels = list(map(tidied, labels))
    return labelled(list(map(changes.get, labels, labels)))


def _parse_booleans(cells: Any) -> Any:
    return pc.index_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), strings(["false", "true"]))


def _parse_numbers(mark: str, options: ReadOptions, cells: Any, *, with_unit: bool = False) -> Any:
    cells = as_values(cells, options)
    return numbers(split_units(cells)[0] if with_unit else cells, mark)


def _parse_dates(form: Form, first_year: int, options: ReadOptions, cells: Any) -> Any:
    return Times(as_values(cells, options)).read(form, first_year)


def _parse_nothing(cells: Any) -> Any:
    """For a text file whose cells are all missing, beside files that declare the column's type."""
    return pa.nulls(len(cells))
