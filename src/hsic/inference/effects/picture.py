"""What a picture of two columns shows, as plain data that matplotlib, a page or a report can draw."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hsic.inference.effects.levelled import Crossed, Levelled
from hsic.inference.effects.regions import Region
from hsic.runtime.arrays import Array
from hsic.runtime.randomness import split

MOST_CATEGORIES = 20
_SQUEEZED = 0.15
"""Where the middle four fifths of the rows would get less than this share of an axis, it is not linear."""


@dataclass(frozen=True, eq=False)
class Axis:
    """`knots` are rising values from the column's least to its greatest, and `places` where they lie, from 0 to 1.

    A date's values are seconds since `origin`. A category's are its codes, and `labels` names each of `knots`.
    """

    name: str
    kind: Literal["number", "date", "category"]
    scale: Literal["linear", "log", "rank"]
    knots: Array
    places: Array
    labels: tuple[str, ...] = ()
    origin: np.datetime64 | None = None
    unit: str | None = None
    hidden: int = 0
    """How many categories are not shown."""
    held: str | None = None
    """What was held fixed, if the values are what that leaves of the column."""
    gap: float = 0.0
    """For a column of few values, the least distance between the places of two."""

    @classmethod
    def of(cls, column: Levelled, marked: list[int]) -> "Axis":
        """Of many categories, the `marked` levels and the commonest are shown."""
        block, counts = column.block, column.counts
        if block.categorical:
            shown = sorted(list(dict.fromkeys([*marked, *(-counts).argsort(kind="stable").tolist()]))[:MOST_CATEGORIES])
            places, labels = (np.arange(len(shown)) + 0.5) / max(len(shown), 1), tuple(map(column.label, shown))
            hidden, gap = len(column) - len(shown), 1 / max(len(shown), 1)
            return cls(column.name, "category", "linear", column.lows[shown], places, labels, hidden=hidden, gap=gap)
        low, high = (float(column.lows[0]), float(column.highs[-1])) if len(column) else (0.0, 1.0)
        knots = np.array([low, high] if low < high else [low - max(abs(low), 1) / 2, high + max(abs(low), 1) / 2])
        scale: Literal["linear", "log", "rank"] = "linear"
        places = np.array([0.0, 1.0])
        if len(column) > 10 and block.origin is None:
            first, last = counts.cumsum().searchsorted(counts.sum() * np.array([0.1, 0.9]))
            bulk = np.array([column.lows[first], column.highs[last]])
            if first < last and np.ptp(bulk / 2) < _SQUEEZED * (high / 2 - low / 2) * (2 if low > 0 else 1):
                scale = "log" if low > 0 and np.ptp(np.log(bulk)) > 2 * _SQUEEZED * np.ptp(np.log(knots)) else scale
            if scale == "linear" and first < last and np.ptp(bulk / 2) < _SQUEEZED * (high / 2 - low / 2):
                scale, (knots, where) = "rank", np.unique(np.append(low, column.highs), return_index=True)
                # A value that many rows share gets no more room than a few bins do.
                room = np.append(0, counts.clip(counts.sum() / 100, counts.sum() / 10))[where]
                places = room.cumsum() / room.sum()
        kind: Literal["number", "date"] = "number" if block.origin is None else "date"
        axis = cls(column.name, kind, scale, knots, places, origin=block.origin, unit=block.unit)
        tied = 1 < len(column) <= min(30, counts.sum() / 3) and not column.binned.any()
        return replace(axis, gap=float(np.diff(axis.place(column.lows)).min())) if tied else axis

    def place(self, values: Array) -> Array:
        """Where the values lie, from 0 to 1; NaN for a category that is not shown."""
        values = np.asarray(values, dtype=float)
        if not len(self.knots):
            return np.full(values.shape, np.nan)
        if self.scale == "log":
            return np.interp(np.log(values.clip(self.knots[0])), np.log(self.knots), self.places)
        # Each is scaled by the range, so that no slope overflows.
        unit = float(np.abs(self.knots).max()) or 1.0
        found = np.interp(values / unit, self.knots / unit, self.places)
        return np.where(np.isin(values, self.knots), found, np.nan) if self.kind == "category" else found


@dataclass(frozen=True, eq=False)
class Picture:
    """Points that stand for `n` rows, and the regions that hold significantly more or fewer than independence would.

    The points are all the rows, a sample of them, or, where only counts are at hand, `simulated` within their bins.
    """

    x: Axis
    y: Axis
    x_values: Array
    y_values: Array
    n: int
    regions: tuple[Region, ...] = ()
    simulated: bool = False

    @classmethod
    def of(
        cls, table: Crossed, points: tuple[Array, Array] | None, regions: tuple[Region, ...], most: int
    ) -> "Picture":
        """With up to `most` of the `points`, or of ones drawn from the table."""
        x = Axis.of(table.x, [region.x_levels[0] for region in regions])
        y = Axis.of(table.y, [region.y_levels[0] for region in regions])
        # Not default_rng(0), whose draws are the very values of any data that were simulated with that seed.
        (rng,) = split(0, 1)
        x_values, y_values = _drawn(table, most, rng) if points is None else points
        x_values, y_values = np.asarray(x_values, dtype=float), np.asarray(y_values, dtype=float)
        rows = np.flatnonzero(np.isfinite(x_values) & np.isfinite(y_values))
        rows = rows[np.isfinite(x.place(x_values[rows]) + y.place(y_values[rows]))]
        if len(rows) > most:
            # The rows of a small region are what the picture is about, so a sample keeps them.
            keys = rng.random(len(rows))
            for region in regions:
                keys -= (region.rows <= most // 20) * region.holds(x_values[rows], y_values[rows])
            rows = np.sort(rows[keys.argsort()[:most]])
        return cls(x, y, x_values[rows], y_values[rows], table.n, regions, points is None)


def _drawn(table: Crossed, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each cell gets its share of the points, by systematic sampling."""
    count = min(most, table.n)
    cells = table.counts.cumsum().searchsorted((np.arange(count) + 0.5) * table.n / max(count, 1))
    found = []
    for column, levels in zip((table.x, table.y), np.divmod(cells, max(len(table.y), 1)), strict=True):
        share = rng.random(count)
        lows, highs = column.lows[levels], column.highs[levels]
        found.append((lows * (1 - share) + highs * share).clip(lows, highs))
    return found[0], found[1]
