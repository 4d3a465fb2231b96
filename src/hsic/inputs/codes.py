"""Numbers such as -999 that stand for a missing value. Two columns that share a few look dependent."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np

from hsic.runtime.arrays import Array

_KEPT = 12
"""Distinct values at each end: more than any survey has codes."""
_CUSTOMARY = re.compile(
    r"-?(?:9[7-9](?:\.9+)?|99+[5-9](?:\.9+)?|[5-8]9{3,}|6{3,}|7{2,}|8{2,})|-9(?:\.99+)?|-1{3,}"
    # The limits of integer types, and the fill values of NetCDF, GRIB and GDAL.
    r"|-?3276[78]|65535|-?214748364[78]|4294967295|-?(?:1|9\.9+\d*|3\.4\d*|1\.70\d*)e\+[23]\d"
)


def written(value: float) -> str:
    return f"{value:.0f}" if value == round(value) and abs(value) < 1e15 else repr(value)


def is_customary(value: float) -> bool:
    # Seven digits undo the rounding of single precision.
    return _CUSTOMARY.fullmatch(written(value if 1e7 < abs(value) < 1e15 else float(f"{value:.7g}"))) is not None


def may_be_code(end: float) -> bool:
    """Whether a column whose least or greatest value this is needs a closer look."""
    if not abs(end) >= 9:
        return False
    return abs(end) == np.inf or (end < 0 and end % 100 == 0) or is_customary(end)


@dataclass(frozen=True)
class Extremes:
    """The counts of the lowest and the highest values. Those of separate rows add up."""

    counts: Counter[float]

    @classmethod
    def of(cls, values: Array) -> "Extremes":
        distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
        kept = [*range(len(distinct))[:_KEPT], *range(len(distinct))[-_KEPT:]]
        # NumPy writes a float32 with the digits that it was given.
        return cls(Counter({float(str(distinct[i])): int(counts[i]) for i in kept}))

    def __add__(self, other: "Extremes") -> "Extremes":
        counts = self.counts + other.counts
        ordered = sorted(counts)
        return Extremes(Counter({value: counts[value] for value in ordered[:_KEPT] + ordered[-_KEPT:]}))

    def codes(self, values: Collection[float] = ()) -> tuple[list[float], tuple[float, float]]:
        """The repeated values that stand apart as codes do, unless they are known `values`, and the range of the rest.

        Zeros and a cap at the end of a scale are no codes: the first is not spelled like one, and the second is not
        apart from the rest.
        """
        if not (ordered := sorted(self.counts)):
            return [], (np.nan, np.nan)
        low, high = 0, len(ordered) - 1
        while low < high and ordered[low] < 0 and (is_customary if low else may_be_code)(ordered[low]):
            low += 1
        while low < high and is_customary(ordered[high]):
            high -= 1
        least, most = ordered[low], ordered[high]
        # Beside 199 and 299, 999 is one more price.
        prices = all(written(value).endswith("9") for value in ordered[low : high + 1]) and least > 9

        def stands_apart(value: float) -> bool:
            gap, spread, impossible = max(least - value, value - most), most - least, value < 0 <= least
            if is_customary(value):
                return impossible or (gap > spread and not (prices or is_customary(most)))
            # A round number is also a level in a design, so it must be far from a column of many values.
            return high - low >= 9 and (impossible or gap > 2 * spread)

        apart = [value for value in ordered[:low] + ordered[high + 1 :] if value not in values and stands_apart(value)]
        return (apart if sum(self.counts[value] for value in apart) > 1 else []), (least, most)


def shared_code_notes(columns: Iterable[tuple[str, Array]]) -> list[str]:
    """A note if two columns hold a code in the same rows. Values that a caller passes are never changed or refused."""
    coded: list[tuple[str, float, Array]] = []
    for name, values in columns:
        ends = (np.fmin.reduce(values), np.fmax.reduce(values)) if len(values) else ()
        for code in Extremes.of(values).codes()[0] if any(may_be_code(float(end)) for end in ends) else ():
            rows = values == values.dtype.type(code)
            for other, other_code, other_rows in coded:
                if other != name and other_code == code and (count := np.count_nonzero(rows & other_rows)) > 1:
                    return [
                        f"{other} and {name} hold {written(code)} in the same {count:,} rows. If it marks a missing "
                        "value, replace it with NaN: those rows alone can make the two look dependent."
                    ]
            coded.append((name, code, rows))
    return []
