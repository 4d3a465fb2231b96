"""How a column is laid along an axis, and the ticks for any stretch of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from matplotlib import dates
from matplotlib.ticker import LogLocator

from hsic.explorer.charts import Axis, distinct_texts, round_numbers
from hsic.inputs.columns import Block
from hsic.runtime.arrays import Array

_MOST_LABELS = 20
_DAY = 86_400
Ticks = list[tuple[float, str]]


@dataclass(frozen=True, eq=False)
class Ruler(ABC):
    block: Block
    values: Array
    """The block's values in the rows that are drawn."""
    label: ClassVar[str]

    @abstractmethod
    def place(self, values: Array) -> Array: ...

    @abstractmethod
    def ticks(self, low: float, high: float) -> Ticks:
        """For the places from `low` to `high`."""

    @cached_property
    def places(self) -> Array:
        return self.place(self.values)

    @property
    def name(self) -> str:
        return f"{self.block.name}" + (f" ({self.block.unit})" if self.block.unit else "")

    def axis(self, begin: float, end: float) -> Axis:
        """The stretch between two shares of the whole."""
        whole = Axis.around(self.name, self.places)
        low, high = (whole.low * (1 - share) + whole.high * share for share in (begin, end))
        high = max(high, np.nextafter(low, np.inf))
        return Axis(self.name, low, high, self.ticks(low, high))

    def texts(self, values: Array) -> list[str]:
        if self.block.origin is None:
            return distinct_texts(values)
        moments = self.block.origin + (1e6 * values).astype("m8[us]")
        units = ("m", "s") if self._one_day() else ("D", "m", "s")
        unit = next((unit for unit in units if len(set(moments.astype(f"M8[{unit}]"))) == len(moments)), "us")
        return self._written(moments, unit)

    def _one_day(self) -> bool:
        """Whether only the time differs. Times of day are read with a date that is not the user's."""
        ends = self.block.origin + np.array([self.values.min(initial=0), self.values.max(initial=0)]).astype("m8[s]")
        return bool(ends[0] != ends[1] and np.ptp(ends.astype("M8[D]")) == 0)

    def _written(self, moments: Array, unit: Any) -> list[str]:
        texts = [text.replace("T", " ") for text in np.datetime_as_string(moments, unit)]
        return [text.split()[-1] for text in texts] if self._one_day() else texts


class Linear(Ruler):
    label = "Linear"

    def place(self, values: Array) -> Array:
        return values

    def ticks(self, low: float, high: float) -> Ticks:
        values = round_numbers(low, high)
        return list(zip(values, self.texts(values), strict=True))


class Dates(Linear):
    label = "Dates"

    def ticks(self, low: float, high: float) -> Ticks:
        origin, locator = dates.date2num(self.block.origin), dates.AutoDateLocator(minticks=3, maxticks=7)
        # The calendar runs from the year 1 to 9999, and the locator looks a little past the ends that it is given.
        ends = np.clip(origin + np.array([low, high]) / _DAY, *dates.date2num(np.array(["0600", "9000"], "M8[D]")))
        if ends[1] - ends[0] < 1 / _DAY:
            return super().ticks(low, high)
        days = np.array(locator.tick_values(*dates.num2date(ends)))
        moments = np.array([each.replace(tzinfo=None) for each in dates.num2date(days)], "M8[ms]")
        unit = next(
            unit for unit in ("Y", "M", "D", "m", "s", "ms") if (moments.astype(f"M8[{unit}]") == moments).all()
        )
        return list(zip((days - origin) * _DAY, self._written(moments, unit), strict=True))


class Logarithmic(Ruler):
    label = "Log"

    def place(self, values: Array) -> Array:
        return np.log10(np.maximum(values, np.finfo(float).tiny))

    def ticks(self, low: float, high: float) -> Ticks:
        least, most = 10 ** np.clip([low, high], -300, 300)
        locator = LogLocator(subs=(1, 2, 5) if high - low < 2.5 else (1,), numticks=7)
        values = round_numbers(least, most) if high - low < 1 else np.asarray(locator.tick_values(least, most))
        values = values[(least <= values) & (values <= most)]
        return list(zip(self.place(values), self.texts(values), strict=True))


class Ranks(Ruler):
    """Tied values share their middle rank. The ticks name the values that lie there."""

    label = "Rank"

    @cached_property
    def ordered(self) -> Array:
        return np.sort(self.values)

    @property
    def name(self) -> str:
        return f"{super().name}, by rank"

    def place(self, values: Array) -> Array:
        return (self.ordered.searchsorted(values) + self.ordered.searchsorted(values, side="right") - 1) / 2

    def ticks(self, low: float, high: float) -> Ticks:
        ranks = np.linspace(max(low, 0), min(high, len(self.values) - 1), 5).round().clip(0, len(self.values) - 1)
        values = np.unique(self.ordered[ranks.astype(int)])
        return list(zip(self.place(values), self.texts(values), strict=True))


class Labels(Ruler):
    """A slot for each category, across which its rows are spread so that their number shows."""

    label = "Categories"
    spread: ClassVar[float] = 0.3

    def place(self, values: Array) -> Array:
        return values

    @cached_property
    def places(self) -> Array:
        # Another seed for each column, or two columns of categories would be spread along a diagonal.
        rng = np.random.default_rng(list(self.name.encode(errors="replace")))
        return self.values + rng.uniform(-self.spread, self.spread, len(self.values))

    def ticks(self, low: float, high: float) -> Ticks:
        labels = self.block.labels or ("false", "true")
        codes = range(max(int(np.ceil(low)), 0), min(int(np.floor(high)) + 1, len(labels)))
        return [(code, labels[code]) for code in codes[:: len(codes) // _MOST_LABELS + 1]]


def rulers(block: Block, kind: str, values: Array) -> dict[str, Ruler]:
    """The scales that suit a column, by the value of their control."""
    if kind in ("category", "boolean"):
        return {"auto": Labels(block, values)}
    if block.origin is not None:
        return {"auto": Dates(block, values), "rank": Ranks(block, values)}
    logarithmic: dict[str, Ruler] = {"log": Logarithmic(block, values)} if (values > 0).all() else {}
    return {"auto": Linear(block, values), **logarithmic, "rank": Ranks(block, values)}
