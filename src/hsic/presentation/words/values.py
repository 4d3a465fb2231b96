"""Numbers, dates and ranges in a column's own terms."""

import math

import numpy as np

_DAY = 86_400
_BEFORE = "$€£¥₹₩"


def number_words(value: float, step: float) -> str:
    """`value` to the digit that tells apart numbers that are `step` apart."""
    if not step > 0 or not math.isfinite(step):
        return f"{value:z.6g}"
    decimals = -math.floor(math.log10(step) + 1e-9)
    rounded = round(value, decimals)
    if rounded and not 1e-4 <= abs(rounded) < 1e12:
        return f"{rounded:.{max(math.floor(math.log10(abs(rounded))) + decimals + 1, 1)}g}"
    # Years have no comma.
    text = f"{rounded:z{',' * (abs(rounded) >= 10_000)}.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def moment(origin: np.datetime64, seconds: float) -> np.datetime64:
    """To the microsecond, in which every calendar date fits."""
    return np.datetime64(origin.astype("M8[us]") + np.timedelta64(round(seconds * 1e6), "us"))


def date_words(origin: np.datetime64, seconds: float, step: float) -> str:
    unit = "D" if step >= _DAY / 4 else "m" if step >= 60 else "s" if step >= 1 else "us"
    return str(np.datetime_as_string(moment(origin, seconds), unit)).replace("T", " ")  # type: ignore[call-overload]


def with_unit(text: str, unit: str | None) -> str:
    if not unit:
        return text
    if unit in _BEFORE:
        return f"-{unit}{text[1:]}" if text.startswith("-") else unit + text
    return text + unit if unit[0] in "%°" else f"{text} {unit}"
