"""What a column holds. The profiles of separate rows add up, so a column is judged by all of it, however it is cut."""

from collections import Counter
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hsic.inputs.arrow import EMPTY_TEXT, from_numpy, known_values, strings, to_numpy, truths
from hsic.inputs.files.dates import Times
from hsic.inputs.files.numbers import NEARLY_A_NUMBER, numbers, split_units
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import DATE_LIKE, MINUS, missing_marks
from hsic.inputs.partitions.coding import MAX_LABELS

_EXAMPLES = 128
"""Enough for all two-digit years."""
_WORTH_READING = (
    rf"^(?:[^A-Za-z]*(?:[A-Z]{{1,3}}|Rs|kr)?[^A-Za-z]*\d|{DATE_LIKE}|.?(?i:inf|infinity)$)|-(?:\W*| [A-Z]{{3}})$"
)
"""Any cell that is a number or a date has an early digit or a month's name, is infinite, or is an account's dash."""
_BYTE = r"(?:25[0-5]|2[0-4]\d|1?\d?\d)"
_TRAITS = {
    # IP addresses, and version numbers that are not grouped as thousands are.
    "dotted": rf"^(?:{_BYTE}(?:\.{_BYTE}){{3}}|\d+\.\d\d?(?:\.\d+)+|\d+(?:\.\d+)+\.(?:\d\d?|\d{{4,}}))$",
    "marked": "[.,]",
    "hundreds": r"^[-+]?\d{3}$",
    "nearly": NEARLY_A_NUMBER,
    "brackets": r"\(.*\)",
    "minus": f"[-{MINUS}]",
    "dash": r"^\D*-(?:\W*| [A-Z]{3})$",
    "one colon": r"^\d+:\d\d$",
    "two colons": r"^\d+:\d\d:",
}


@dataclass(frozen=True)
class Tally:
    """How many cells have some trait, and the first distinct ones."""

    count: int = 0
    cells: tuple[str, ...] = ()

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(self.count + other.count, tuple(islice(dict.fromkeys(self.cells + other.cells), _EXAMPLES)))

    def __bool__(self) -> bool:
        return self.count > 0


@dataclass(frozen=True)
class Profile:
    """`kinds` has "cells" for text that is yet to be typed, and the kinds that were declared or plainly spelled.

    `ends` are the least and greatest number, by decimal mark for cells. `known` are the cells that are not missing.
    `fits` tallies them by reading or trait, and `misfits` the others. `labels` counts all cells, unless they are many.
    """

    kinds: Mapping[str, str] = field(default_factory=dict)
    """Each with a file that has it."""
    ends: Mapping[str | None, tuple[float, float]] = field(default_factory=dict)
    known: Tally = Tally()
    fits: Mapping[Hashable, Tally] = field(default_factory=dict)
    misfits: Mapping[Hashable, Tally] = field(default_factory=dict)
    labels: Counter[str] | None = field(default_factory=Counter)

    def having(self, trait: Hashable) -> Tally:
        return self.fits.get(trait, Tally())

    def lacking(self, trait: Hashable) -> Tally:
        return self.misfits.get(trait, self.known)

    def __add__(self, other: "Profile") -> "Profile":
        ends = {**self.ends, **other.ends}
        for key in self.ends.keys() & other.ends.keys():
            ends[key] = min(self.ends[key][0], other.ends[key][0]), max(self.ends[key][1], other.ends[key][1])
        traits = {**self.fits, **other.fits}
        labels = None if self.labels is None or other.labels is None else self.labels + other.labels
        return Profile(
            {**other.kinds, **self.kinds},
            ends,
            self.known + other.known,
            {trait: self.having(trait) + other.having(trait) for trait in traits},
            {trait: self.lacking(trait) + other.lacking(trait) for trait in traits},
            labels if labels is not None and len(labels) <= MAX_LABELS else None,
        )


def kind_of(stored: Any) -> str:
    """What a column of this Arrow type is declared to hold. "text" may be declared for want of another type."""
    types = pa.types
    if types.is_floating(stored) or types.is_integer(stored) or types.is_decimal(stored):
        return "number"
    if types.is_boolean(stored):
        return "boolean"
    if types.is_duration(stored) or types.is_interval(stored):
        return "duration"
    if types.is_temporal(stored):
        return "date"
    return "text" if stored in (pa.string(), pa.large_string(), pa.string_view()) else "category"


def profile(column: Any, file: str, declared: bool, options: ReadOptions) -> Profile:
    """Of some rows of a column, from a file whose text is `declared` to be text or is yet to be typed."""
    if column.null_count == len(column):
        return Profile()
    if (kind := kind_of(column.type)) == "number":
        return Profile({kind: file}, {None: both}) if (both := ends_of(column)) else Profile()
    if kind != "text":
        return Profile({kind: file})
    distinct, counts = pc.value_counts(column.drop_null()).flatten()
    cells, counts = as_values(distinct.cast(pa.string()), options), to_numpy(counts)
    labels: Counter[str] | None = None
    if len(cells) <= MAX_LABELS:
        labels = Counter(dict(zip(distinct.to_pylist(), counts.tolist(), strict=True)))
    known = cells.is_valid()
    cells, counts = cells.filter(known), counts[truths(known)]
    fits, misfits = {}, {}
    ends: dict[Any, tuple[float, float]] = {}
    for trait, found in _readings(cells, options) if len(cells) else ():
        if trait in (".", ",") and (found_ends := ends_of(found)):
            ends[trait] = found_ends
        chosen = truths(found)
        fits[trait], misfits[trait] = _tally(cells, counts, chosen), _tally(cells, counts, ~chosen)
        if pa.types.is_string(found.type):
            # What is read from the cells as text, such as their units, is tallied in their place.
            fits[trait] = Tally(fits[trait].count, tuple(found.drop_null().unique()[:_EXAMPLES].to_pylist()))
    kinds = {"text" if declared else "cells": file} if declared or len(cells) else {}
    return Profile(kinds, ends, _tally(cells, counts, counts > 0), fits, misfits, labels)


def as_values(cells: Any, options: ReadOptions) -> Any:
    """Cells without their padding, with plain digits for full-width ones, and null where a number would be missing."""
    cells = pc.utf8_trim_whitespace(cells)
    if not pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        wide = pc.match_substring_regex(cells, "[\N{FULLWIDTH DIGIT ZERO}-\N{FULLWIDTH DIGIT NINE}]")
        cells = pc.if_else(wide, pc.utf8_normalize(cells, "NFKC"), cells)
    return pc.if_else(pc.is_in(cells, strings(missing_marks(options, among_numbers=True))), pa.NA, cells)


def ends_of(column: Any) -> tuple[float, float] | None:
    """The least and the greatest number, if there is one."""
    values = known_values(column.cast(pa.float64(), safe=False) if pa.types.is_decimal(column.type) else column)
    if not len(values) or np.isnan(least := float(np.fmin.reduce(values))):
        return None
    return least, float(np.fmax.reduce(values))


def _readings(cells: Any, options: ReadOptions) -> Iterator[tuple[Hashable, Any]]:
    """Each reading or trait, with what it makes of the cells: null or false where it does not fit."""
    yield "boolean", pc.match_substring_regex(cells, "^(?i:true|false)$")
    yield "words", pc.match_substring_regex(cells, r"^\D*$")
    if not pc.any(pc.match_substring_regex(cells, _WORTH_READING)).as_py():
        return
    yield from ((trait, pc.match_substring_regex(cells, pattern)) for trait, pattern in _TRAITS.items())
    bare, units = split_units(cells)
    yield "units", units
    yield "with unit", pc.not_equal(units, EMPTY_TEXT)
    for mark in options.decimal or ".,":
        yield mark, (values := numbers(bare, mark))
        yield f"plain {mark}", pc.and_(values.is_valid(), pc.equal(bare, cells))
    if pc.any(pc.match_substring_regex(cells, f"^(?:{DATE_LIKE})")).as_py():
        times = Times(cells)
        dates = {form: times.read(form) for form in times.forms(options.date_order)}
        yield from dates.items()
        if any("%y" in form.format for form in dates):
            yield "years", pc.extract_regex(times.days.cast(pa.string()), r"(?P<year>\d\d)$").flatten()[0]
        for first, second in ((a, b) for a in dates for b in dates if a.order == "dmy" and a.pattern == b.pattern):
            if first != second:
                yield (first, second), pc.not_equal(dates[first], dates[second])


def _tally(cells: Any, counts: Any, chosen: Any) -> Tally:
    first = np.flatnonzero(chosen)[:_EXAMPLES]
    return Tally(
        int(counts[chosen].sum()), tuple(dict.fromkeys(cells.take(from_numpy(first)).to_pylist())) if len(first) else ()
    )
