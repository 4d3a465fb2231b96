"""Where a picture's points, regions and ticks go, from 0 to 1 along each axis. Every way of drawing one uses this."""

import math
from dataclasses import dataclass

import numpy as np

from hsic.inference.effects.picture import Axis, Picture
from hsic.inference.effects.regions import Region
from hsic.presentation.plots.style import BLUE, RED
from hsic.presentation.words.values import date_words, moment, number_words
from hsic.runtime.arrays import Array
from hsic.runtime.randomness import split

MORE, FEWER = "more rows than chance gives", "fewer rows than chance gives"
_CALENDAR = [
    *((unit, count) for unit in ("us", "ms") for count in (1, 2, 5, 10, 20, 50, 100, 200, 500)),
    *((unit, count) for unit in ("s", "m") for count in (1, 2, 5, 10, 15, 30)),
    *(("h", count) for count in (1, 2, 3, 6, 12)),
    *(("D", count) for count in (1, 2, 4, 7, 14)),
    *(("M", count) for count in (1, 2, 3, 6)),
    *(("Y", count) for count in (1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)),
]


@dataclass(frozen=True)
class Box:
    """A region's edges as places, and its look. A greater departure from chance is less transparent."""

    x: tuple[float, float]
    y: tuple[float, float]
    colour: str
    opacity: float
    meaning: str


def limits(axis: Axis) -> tuple[float, float]:
    """The places at the two ends of the frame."""
    margin = 0 if axis.kind == "category" else max(0.04, 0.55 * axis.gap)
    return -margin, 1 + margin


def points(picture: Picture) -> tuple[Array, Array]:
    """Tied values are spread a little, so that their number shows."""
    (rng,) = split(0, 1)
    x, y = (
        axis.place(values) + axis.gap * rng.uniform(-0.28, 0.28, len(values))
        for axis, values in ((picture.x, picture.x_values), (picture.y, picture.y_values))
    )
    return x, y


def boxes(picture: Picture) -> list[Box]:
    return [_box(picture, region) for region in picture.regions]


def _box(picture: Picture, region: Region) -> Box:
    edges = []
    for axis, ends in ((picture.x, region.x), (picture.y, region.y)):
        low, high = axis.place(np.array(ends)).tolist()
        margin = max(0.46 * axis.gap, (0.03 - (high - low)) / 2, 0)
        edges.append((low - margin, high + margin))
    departure = abs(math.log2((region.rows + 1) / (region.expected + 1)))
    colour, meaning = (RED, MORE) if region.crowded else (BLUE, FEWER)
    return Box(edges[0], edges[1], colour, float(np.clip(0.06 + 0.08 * departure, 0.08, 0.28)), meaning)


def title(axis: Axis) -> str:
    remarks = [
        axis.unit,
        axis.held and f"adjusted for {axis.held}",
        {"log": "log scale", "rank": "spaced by rank"}.get(axis.scale),
    ]
    remarks.append(f"{axis.hidden:,} more categories not shown" if axis.hidden else None)
    return axis.name + (f" ({'; '.join(filter(None, remarks))})" if any(remarks) else "")


def rows_words(picture: Picture) -> str:
    """What the points are."""
    shown = len(picture.x_values)
    if picture.simulated:
        return f"{shown:,} points stand for the binned counts of {picture.n:,} rows"
    return f"{picture.n:,} rows" if shown >= picture.n else f"{shown:,} of {picture.n:,} rows drawn"


def ticks(axis: Axis, most: int = 6) -> list[tuple[float, str]]:
    """Places and their labels: every category, or up to about `most` round numbers or dates."""
    if axis.kind == "category":
        return list(zip(axis.places.tolist(), axis.labels, strict=True))
    low, high = float(axis.knots[0]), float(axis.knots[-1])
    if axis.origin is not None:
        labelled = _dates(axis.origin, low, high, most)
    elif axis.scale == "rank":
        values = np.unique(axis.knots[np.abs(axis.places - np.linspace(0, 1, most)[:, None]).argmin(axis=1)])
        steps = np.minimum(np.diff(values / 8, prepend=-np.inf), np.diff(values / 8, append=np.inf))
        texts = map(
            number_words, values.tolist(), np.maximum(steps, np.abs(values) / 1000 * (steps > 1e-3 * np.abs(values)))
        )
        labelled = list(zip(values.tolist(), texts, strict=True))
    elif axis.scale == "log":
        labelled = [(value, number_words(value, value)) for value in _powers(low, high, most)]
    else:
        rough = max((high / most - low / most), axis.gap * (high - low) * 0.999, 1e-300)
        unit = 10.0 ** math.floor(math.log10(rough))
        step = next(unit * count for count in (1, 2, 5, 10) if unit * count >= rough * 0.8)
        multiples = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        labelled = [(k * step, number_words(k * step, step)) for k in multiples]
    if len(labelled) < 2:
        step = high / 10 - low / 10
        words = [
            number_words(v, step) if axis.origin is None else date_words(axis.origin, v, step) for v in (low, high)
        ]
        labelled = list(zip((low, high), words, strict=True))
    return [(float(axis.place(np.array(value))), text) for value, text in labelled]


def _powers(low: float, high: float, most: int) -> list[float]:
    exponents = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    for factors in ((1, 2, 5), (1, 3), (1,)):
        values = [value for e in exponents for f in factors if low <= (value := f * 10.0**e) <= high]
        if len(values) <= most:
            break
    return values[:: len(values) // (most + 1) + 1]


def _dates(origin: np.datetime64, low: float, high: float, most: int) -> list[tuple[float, str]]:
    first, last = moment(origin, low), moment(origin, high)
    for unit, count in _CALENDAR:
        start, stop = (int(each.astype(f"M8[{unit}]").astype(np.int64)) for each in (first, last))
        if (stop - start) / count <= most * 0.8:
            break
    # Years are counted from 1970.
    shift = 1970 * (unit == "Y")
    dates = np.arange((start + shift) // count * count - shift, stop + 1, count).astype(f"M8[{unit}]")
    dates = dates[dates >= first].astype("M8[m]" if unit == "h" else dates.dtype)
    texts = [text.replace("T", " ") for text in np.datetime_as_string(dates).tolist()]
    if first.astype("M8[D]") == last.astype("M8[D]"):
        texts = [text.partition(" ")[2] or text for text in texts]
    seconds = (dates - moment(origin, 0)) / np.timedelta64(1, "s")
    return list(zip(seconds.tolist(), texts, strict=True))
