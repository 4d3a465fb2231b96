"""Arrays of text as dates, times of day and durations."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hsic.inputs.files.numbers import matching


@dataclass(frozen=True)
class Form:
    """A way to write a day: its `pattern`, and its `strptime` format once its separators are spaces.

    Ratios, scores, seasons and version numbers look like the `loose` forms too.
    """

    pattern: str
    format: str
    order: str | None = None
    loose: bool = False


_MONTH = r"[A-Za-z]{3,9}\.?"
ELAPSED = Form(r"(?:\d{1,6} days?)?", "days", loose=True)
MONTH_AND_YEAR = Form(r"[A-Z][a-z]{2}-\d\d", "%b %y")
DOTTED_TIME = Form(r"(?:[01]\d|2[0-4])\.[0-5]\d\.[0-5]\d", "time", loose=True)
_ISO = Form(r"\d{4}[-/.]\d\d?[-/.]\d\d?", "%Y %m %d")
_QUARTER = Form(r"\d{4}[- ]?Q[1-4]|Q[1-4][- ]\d{4}", "%Y Q%m")
_FORMS = (
    _ISO,
    Form(r"\d\d?[-/]\d\d?[-/]\d{4}", "%d %m %Y", "dmy"),
    Form(r"\d\d?[-/]\d\d?[-/]\d{4}", "%m %d %Y", "mdy"),
    Form(r"\d\d?/\d\d?/\d\d", "%d %m %y", "dmy"),
    Form(r"\d\d?/\d\d?/\d\d", "%m %d %y", "mdy"),
    Form(r"\d\d?\. ?\d\d?\. ?\d{4}", "%d %m %Y"),
    Form(r"\d\d\.\d\d\.\d\d", "%d %m %y", loose=True),
    Form(rf"\d\d?[- ]?{_MONTH}[- ]?\d{{4}}", "%d %b %Y"),
    Form(rf"\d\d?-{_MONTH}-\d\d", "%d %b %y"),
    Form(rf"{_MONTH} \d\d?,? \d{{4}}", "%b %d %Y"),
    Form(rf"{_MONTH}[- ]\d{{4}}", "%b %Y"),
    MONTH_AND_YEAR,
    Form(r"\d{4}[-/]\d\d", "%Y %m", loose=True),
    Form(r"\d\d?/\d{4}", "%m %Y", loose=True),
    _QUARTER,
    ELAPSED,
    DOTTED_TIME,
)
_WITH_TIME = (
    r"^(?:[A-Z][a-z]+, )?(?P<day>.*?)(?:(?:^|,? +|T)(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d)(?:[.,](?P<fraction>\d{1,9}))?)?(?: ?(?P<half>[AaPp])[Mm])?"
    r"(?: ?(?:Z|GMT|UTC)| ?(?P<east>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?)?$"
)
_PLAIN_ISO = r"^\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?$"
_DAY = 86_400
_CENTURY = 36_525 * _DAY
"""Every century from 1901 to 2099 has this many seconds."""


class Times:
    """Cells, each split into a day and a time of day."""

    def __init__(self, cells: Any) -> None:
        self.cells = cells

    @cached_property
    def _plain(self) -> Any:
        """Arrow reads the commonest form itself, many times faster."""
        with suppress(pa.ArrowInvalid):
            if pc.all(pc.match_substring_regex(self.cells, _PLAIN_ISO)).as_py():
                return self.cells.cast(pa.timestamp("us"))
        return None

    @cached_property
    def _parts(self) -> Any:
        return pc.extract_regex(self.cells, _WITH_TIME)

    @cached_property
    def days(self) -> Any:
        return pc.struct_field(self._parts, "day").dictionary_encode()

    def forms(self, order: str | None) -> Iterator[Form]:
        """The forms that some of the days have."""
        if self._plain is not None:
            yield _ISO
            return
        for form in _FORMS:
            allowed = not (order and form.order) or form.order == order
            if allowed and matching(self.days.dictionary, form.pattern).null_count < len(self.days.dictionary):
                yield form

    def read(self, form: Form, first_year: int = 1969) -> Any:
        """Timestamps, in UTC if they have a zone, or null. Two-digit years are those from `first_year` on."""
        if form == DOTTED_TIME:
            return Times(pc.replace_substring(matching(self.cells, form.pattern), ".", ":")).read(ELAPSED)
        if form == _ISO and self._plain is not None:
            return self._plain
        start = _start_of(self.days.dictionary, form).take(self.days.indices)
        known, seconds = start.is_valid().to_numpy(zero_copy_only=False), start.fill_null(0).to_numpy()
        if "%y" in form.format:
            first = np.datetime64(str(first_year), "s").astype(int)
            seconds = first + (seconds - first) % _CENTURY
        hours, afternoon = self._number("hours"), self._has("half", "[Pp]")
        hours = np.where(self._has("half", "."), hours % 12 + 12 * afternoon, hours)
        zone = (60 * self._number("zone_hours") + self._number("zone_minutes")) * (1 - 2 * self._has("east", "-"))
        seconds = seconds + 3600 * hours + 60 * (self._number("minutes") - zone) + self._number("seconds")
        nanoseconds, unknown = self._number("fraction", 9), ~known | ((hours > 24) & (form != ELAPSED))
        # Nanoseconds reach only from 1678 to 2262.
        if (nanoseconds % 1000).any() and np.abs(seconds).max() < 9e9:
            return pa.array(seconds * 10**9 + nanoseconds, pa.timestamp("ns"), unknown)
        return pa.array(seconds * 10**6 + nanoseconds // 1000, pa.timestamp("us"), unknown)

    def _has(self, part: str, pattern: str) -> Any:
        found = pc.match_substring_regex(pc.struct_field(self._parts, part), pattern)
        return found.fill_null(False).to_numpy(zero_copy_only=False)

    def _number(self, part: str, digits: int = 1) -> Any:
        text = pc.utf8_rpad(pc.struct_field(self._parts, part), digits, "0")
        return text.cast(pa.int64()).fill_null(0).to_numpy()


def _start_of(days: Any, form: Form) -> Any:
    """Seconds from 1970 to the start of each day, or null."""
    days = matching(days, form.pattern)
    if form == ELAPSED:
        count = pc.utf8_lpad(pc.replace_substring_regex(days, " days?", ""), 1, "0")
        return pc.multiply(count.cast(pa.int64()), _DAY)
    days = pc.replace_substring(pc.replace_substring_regex(days, "[-/., ]+", " "), "Sept ", "Sep ")
    if form == _QUARTER:
        days = pc.replace_substring_regex(days, r"(Q\d) (\d+)", r"\2 \1")
        for quarter, month in (("Q4", "Q10"), ("Q3", "Q07"), ("Q2", "Q04")):
            days = pc.replace_substring(days, quarter, month)
    return pc.strptime(days, form.format, "s", error_is_null=True).cast(pa.int64())


def run_like_months(cells: Sequence[str]) -> bool:
    """Whether the likes of Jan-05 give a month and its year, as spreadsheets write them, and not a day."""
    numbers = [int(cell[4:6]) for cell in cells]
    least, most = min(numbers), max(numbers)
    return least == 0 or most > 31 or (len(cells) >= 4 * (most - least) + 2 and not (least == 1 and most >= 28))


def first_year_of(endings: Collection[str]) -> int | None:
    """Where two-digit years start, in the centuries that keep them closest together; None if that is not clear."""
    years = np.unique([1969 + (int(ending) - 69) % 100 for ending in endings])
    gaps = np.diff(years, append=years[0] + 100)
    if gaps.max() < 2 * np.sort(np.append(gaps, 0))[-2]:
        return None
    return int(years[0] if gaps[-1] == gaps.max() else years[gaps.argmax() + 1] - 100)
