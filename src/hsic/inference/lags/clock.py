"""From times to whole steps, so that a lag means the same all along a series."""

from dataclasses import dataclass

import numpy as np

from hsic.inputs.columns import Block
from hsic.inputs.files.table import counted
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array

_DAY = 86_400
_SLACK = 0.25
"""How far from a whole number of steps two times may be apart. Months differ by a tenth."""
_UNITS = {"year": 365.25 * _DAY, "month": 30.44 * _DAY, "week": 7 * _DAY, "day": _DAY, "hour": 3600, "minute": 60}


@dataclass(frozen=True)
class Clock:
    """The rows in time order, and the step at which each of those stands."""

    order: Array
    steps: Array
    unit: str = "1 row"
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, time: Variable) -> "Clock":
        """Rows without a time are left out. Repeated times are refused."""
        block, name = time.blocks[0], time.name
        if time.width > 1 or block.categorical:
            raise ValueError(
                f"{name} must be one column of dates or numbers to order the rows. Write dates as 2024-01-31."
            )
        values = block.values[:, 0].astype(float)
        order = np.flatnonzero(np.isfinite(values))
        order = order[values[order].argsort(kind="stable")]
        gaps = np.diff(values[order])
        if len(order) < 2:
            raise ValueError(f"{name} has {counted(len(order), 'value')}, so it cannot order the rows.")
        if repeated := int((gaps == 0).sum()):
            first = values[order[gaps.argmin()]]
            shown = f"{first:.15g}" if block.origin is None else np.datetime_as_string(_dates(block, first), "auto")
            raise ValueError(
                f"{name} has {counted(repeated, 'row')} whose time another row has too, such as {shown}, so the order "
                "is unclear. Keep one series, with one row for each time."
            )
        step = float(np.quantile(gaps, 0.25, method="lower"))
        steps, unit = gaps / np.median(gaps[gaps < (1 + _SLACK) * step]), _in_words(block, step)
        if unit == "1 day" and block.origin is not None:
            days = _dates(block, values[order]).astype("M8[D]")
            if len(days) > 10 and np.is_busday(days).all():
                steps, unit = np.busday_count(days[:-1], days[1:]), "1 working day"
        whole = np.rint(steps)
        if np.mean((whole < 1) | ((np.abs(steps - whole) > _SLACK) & (whole < 5))) > 0.05:
            note = f"The times in {name} are unevenly spaced, so a lag counts rows, whatever time lies between them."
            return cls(order, np.arange(len(order)), notes=(note,))
        return cls(order, np.append(0, whole.clip(1, 2**31).cumsum()).astype(np.int64), unit)


def _dates(block: Block, seconds: Array) -> Array:
    assert block.origin is not None
    return np.asarray(block.origin.astype("M8[ms]") + np.rint(seconds * 1000).astype("m8[ms]"))


def _in_words(block: Block, step: float) -> str:
    if block.origin is None:
        return f"{step:g}" + (f" {block.unit}" if block.unit else "") + f" in {block.name or 'time'}"
    for unit, seconds in _UNITS.items():
        count = round(step / seconds)
        if count and abs(step / seconds - count) < (0.1 if unit in ("year", "month") else 0.045):
            return counted(count, unit)
    return f"{step:g} s"
