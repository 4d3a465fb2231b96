"""A few weighted rows that have the same quantile bins, and the same table of counts, as all the rows.

A value between two brackets matters only by which two those are, so such rows are merely counted. The few that are
inside a bracket are kept, with ties as counts. Should even those be too many, the tally forgets the pairing and
becomes finer histograms, for narrower brackets and another pass.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hsic.grams.summaries.histograms import CHUNK, Brackets, Grid, Histogram, from_keys, keys
from hsic.inputs.levels import Quantiles
from hsic.runtime.arrays import Array, spans

MOST_ROWS = 3_000_000
_STEPS = 2**12


@dataclass(frozen=True)
class Ruler:
    """The brackets around the wanted order statistics of one numeric column."""

    grid: Grid
    brackets: Brackets

    @cached_property
    def _zones(self) -> tuple[Array, Array]:
        """The cells that hold brackets, and a value from each zone."""
        cells = np.unique(self.grid.cells(self.brackets.lows))
        return cells, np.append(-np.inf, self.grid.first_values(np.column_stack([cells, cells + 1]).ravel()))

    def classify(self, values: Array) -> tuple[Array, Array, Array]:
        """Each row's zone, a value that stands for each zone, and the rows that it does not stand for."""
        cells, typical = self._zones
        zones, typical = self.grid.zones(values, cells), typical.copy()
        close = np.flatnonzero((zones & 1).astype(bool))
        own, held = zones[close].astype(np.intp), values[close]
        # Where ties crowd a cell, any one of its values is likely to be the tied one.
        typical[own] = held
        return zones, typical, close[held != typical[own]]

    def _shifts(self) -> Array:
        widths = keys(self.brackets.highs).view(np.uint64) - keys(self.brackets.lows).view(np.uint64)
        return np.array([(width // _STEPS).bit_length() for width in widths.tolist()])

    def histogram(self, values: Array, counts: Array) -> Histogram:
        """With `_STEPS` cells in each bracket, and one for the gap after it."""
        index, inside = self.brackets.find(values)
        offsets = (keys(values) - keys(self.brackets.lows)[index]).view(np.uint64)
        steps = (offsets >> self._shifts().astype(np.uint64)[index]).view(np.int64)
        return Histogram.of(index * (_STEPS + 1) + np.where(inside, steps, _STEPS), counts)

    def narrowed(self, histogram: Histogram, ranks: Array) -> "Ruler":
        index, steps = np.divmod(np.unique(histogram.at(ranks)), _STEPS + 1)
        shifts = self._shifts()[index]
        lows = keys(self.brackets.lows)[index] + (steps << shifts)
        highs = np.minimum(lows + ((1 << shifts) - 1), keys(self.brackets.highs)[index])
        return Ruler(self.grid, Brackets(from_keys(lows), from_keys(highs)))


@dataclass(frozen=True)
class Tally:
    """Of one or two columns, each with a ruler or the number of its labels.

    Each of `pieces` holds the columns' values and then the counts. `finer` takes their place when they overflow.
    """

    rulers: tuple[Ruler | int, ...]
    n: int
    pieces: tuple[tuple[Array, ...], ...] = ()
    finer: tuple[Histogram | None, ...] | None = None

    @classmethod
    def of(cls, rulers: tuple[Ruler | int, ...], columns: Sequence[Array]) -> "Tally":
        zones, typical, strays = zip(*map(_classify, rulers, columns), strict=True)
        shape = [len(each) for each in typical]
        joint = zones[0]
        if len(zones) == 2:
            joint = joint * np.min_scalar_type(math.prod(shape)).type(shape[1]) + zones[1]
        kept = Histogram.of(rows := np.concatenate(strays), rows).cells
        counts = -np.bincount(joint[kept], minlength=math.prod(shape))
        for span in spans(len(joint), max(CHUNK, 8 * len(counts))):
            counts += np.bincount(joint[span], minlength=len(counts))
        filled = np.flatnonzero(counts)
        values = [
            np.append(usual[places], column[kept])
            for usual, places, column in zip(typical, np.unravel_index(filled, shape), columns, strict=True)
        ]
        return cls(rulers, len(joint), ((*values, np.append(counts[filled], np.ones(len(kept), np.int64))),))

    def __add__(self, other: "Tally") -> "Tally":
        n = self.n + other.n
        if self.finer or other.finer:
            pairs = zip(self._histograms(), other._histograms(), strict=True)
            return Tally(self.rulers, n, finer=tuple(a and b and a + b for a, b in pairs))
        merged = Tally(self.rulers, n, self.pieces + other.pieces)
        if sum(len(piece[0]) for piece in merged.pieces) <= MOST_ROWS:
            return merged
        merged = Tally(self.rulers, n, (merged._distinct(),))
        return merged if len(merged.pieces[0][0]) <= MOST_ROWS // 2 else Tally(self.rulers, n, (), merged._histograms())

    @cached_property
    def rows(self) -> tuple[Array, ...]:
        """Each column's values, and then the counts."""
        return tuple(map(np.concatenate, zip(*self.pieces, strict=True)))

    def order_statistics(self, column: int, ranks: Array) -> Quantiles:
        values, counts = self.rows[column], self.rows[-1]
        # Nearly all counts are 1, and sorting values is several times faster than sorting positions.
        ordered, many = np.sort(values), np.flatnonzero(counts > 1)
        extra = Histogram.of(values[many], counts[many] - 1)
        reached = np.ones(len(ordered), np.int64)
        reached[ordered.searchsorted(extra.cells)] += extra.counts
        return Quantiles.of_sorted(ordered, ranks, reached.cumsum())

    def _distinct(self) -> tuple[Array, ...]:
        joint, levels = np.zeros(len(self.rows[0]), np.int64), []
        for ruler, values in zip(self.rulers, self.rows, strict=False):
            snapped = ruler.brackets.snapped(values) if isinstance(ruler, Ruler) else values
            distinct, codes = np.unique(snapped, return_inverse=True)
            joint = joint * len(distinct) + codes
            levels.append(distinct)
        merged = Histogram.of(joint, self.rows[-1])
        places = np.unravel_index(merged.cells, [len(each) for each in levels])
        return (*(each[place] for each, place in zip(levels, places, strict=True)), merged.counts)

    def _histograms(self) -> tuple[Histogram | None, ...]:
        return self.finer or tuple(
            ruler.histogram(values, self.rows[-1]) if isinstance(ruler, Ruler) else None
            for ruler, values in zip(self.rulers, self.rows, strict=False)
        )


def _classify(ruler: Ruler | int, values: Array) -> tuple[Array, Array, Array]:
    if isinstance(ruler, Ruler):
        return ruler.classify(values)
    return values.astype(np.min_scalar_type(ruler)), np.arange(float(ruler)), np.zeros(0, np.intp)
