"""How dates, times and durations are written in a cell."""

import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?)?")
DATE_LIKE = re.compile(
    r"\d{1,4}([-/.])\w+\1\d|\d{4}[-/]\d\d$|\d\d?/\d{4}$|\d+:\d\d|\d+ days? \d|\d\d[A-Za-z]{3}\d{4}|[A-Z][a-z]{2}-\d\d"
    r"|([A-Z][a-z]+, )?(\d\d? )?[A-Za-z]{3,9} (\d\d?,? )?\d{4}|\d{4}[- ]?Q[1-4]$|Q[1-4][- ]\d{4}$"
)
_DAYS = (
    *("%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%d%b%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y", "%A, %B %d, %Y", "%A, %d %B %Y", "%a, %d %b %Y"),
)
_MONTHS = ("%Y-%m", "%Y/%m", "%m/%Y", "%b %Y", "%B %Y", "%b-%Y", "%b-%y")
_DAY_FIRST = ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y")
LOOSE_FORMATS = ("elapsed", "%Y/%m", "%m/%Y")
"""Ratios, scores, seasons and case numbers look like these too."""
_QUARTER = re.compile(r"(?:(\d{4})[- ]?Q([1-4])|Q([1-4])[- ](\d{4}))")
_WITH_TIME = re.compile(
    r"(.*?)(?:(?:^|,? )(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AaPp])[Mm])?(?: (?:GMT|UTC))?)?"
)
_ELAPSED_DAYS = re.compile(r"(\d{1,6}) days?")
_EPOCH = datetime.datetime(1970, 1, 1)


def date_formats(texts: Sequence[str], order: str | None) -> list[str]:
    """The formats under which some of the first `texts` are dates, times of day or durations."""
    forms = {form for text in texts[:3] for form in _formats(text, order)}
    if "%b-%y" in forms and not _run_like_months(texts):
        forms.remove("%b-%y")
    return sorted(forms)


def _run_like_months(texts: Sequence[str]) -> bool:
    """Whether the likes of Jan-05 give a month and its year, as spreadsheets write them, and not a day."""
    numbers = [int(text[-2:]) for text in texts if text[-2:].isdecimal()]
    least, most = min(numbers, default=1), max(numbers, default=1)
    return least == 0 or most > 31 or (len(texts) >= 4 * (most - least) + 2 and not (least == 1 and most >= 28))


def _formats(text: str, order: str | None) -> Iterator[str]:
    if not DATE_LIKE.match(text):
        return
    if as_date(text, "iso") is not None:
        yield "iso"
        return
    forms = ["elapsed", "quarter", *_DAYS, *_MONTHS, *_DAY_FIRST * (order != "mdy"), *_MONTH_FIRST * (order != "dmy")]
    yield from (form for form in forms if as_date(text, form) is not None)


def as_date(text: str, form: str) -> np.datetime64 | None:
    """The time that `text` is, in UTC if it has a zone. A time of day may follow the date."""
    try:
        if form == "iso":
            return _iso(text)
        if (match := _WITH_TIME.fullmatch(text)) is None or not text:
            return None
        day, hours, minutes, seconds, half = match.groups()
        hours = int(hours or 0) if half is None else int(hours) % 12 + 12 * (half in "Pp")
        if (start := _day(day, form)) is None or hours > (10**6 if form == "elapsed" else 24):
            return None
        return np.datetime64(start + round(1e6 * (3600 * hours + 60 * int(minutes or 0) + float(seconds or 0))), "us")
    except (ValueError, OverflowError):
        return None


def _iso(text: str) -> np.datetime64:
    if ISO_DATE.fullmatch(text):
        return np.datetime64(text)
    moment = datetime.datetime.fromisoformat(text.removesuffix(" UTC"))
    # Python stops at microseconds.
    nanoseconds = re.search(r"\.\d{6}(\d{1,3})", text)
    rest = np.timedelta64(int(nanoseconds[1].ljust(3, "0")), "ns") if nanoseconds else np.timedelta64(0, "us")
    return np.datetime64(moment.replace(tzinfo=None) - (moment.utcoffset() or datetime.timedelta())) + rest


@lru_cache(2**15)
def _day(text: str, form: str) -> int | None:
    """Microseconds from 1970 to the start of the day."""
    if form == "elapsed":
        match = _ELAPSED_DAYS.fullmatch(text or "0 days")
        return None if match is None else int(match[1]) * 86_400 * 10**6
    if form == "quarter":
        if (match := _QUARTER.fullmatch(text)) is None:
            return None
        start = datetime.datetime(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)
    else:
        start = datetime.datetime.strptime(text, form)
    return (start - _EPOCH) // datetime.timedelta(microseconds=1)


def in_one_run(dates: Mapping[str, np.datetime64]) -> Mapping[str, np.datetime64] | None:
    """Dates with two-digit years, in the centuries that keep them closest together; None if that is not clear.

    The same mapping comes back if it needs no change.
    """
    years = np.unique(np.array(list(dates.values())).astype("M8[Y]"))
    gaps = np.diff(years, append=years[0] + np.timedelta64(100, "Y")).astype(int)
    if gaps.max() < 2 * np.sort(np.append(gaps, 0))[-2]:
        return None
    if gaps[-1] == gaps.max():
        return dates
    # Every century from 1901 to 2099 has this many days.
    cut, century = years[gaps.argmax() + 1], np.timedelta64(36_525, "D")
    return {cell: date - century if date >= cut else date for cell, date in dates.items()}
