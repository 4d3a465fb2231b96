"""Fine histograms, and the narrow brackets that they put around order statistics."""

from dataclasses import dataclass

import numpy as np

from hsic.inputs.levels import Bins
from hsic.runtime.arrays import Array, spans

CHUNK = 2**16
"""Rows whose intermediate arrays stay in the processor's cache."""
_DROPPED_BITS = 12
_HALF = 2 ** (31 - _DROPPED_BITS)
_SIGN = np.int64(-(2**63))


def keys(values: Array) -> Array:
    """Integers in the order of the floats, in which neighbouring floats are neighbours."""
    bits = np.asarray(values, dtype=float).view(np.int64)
    return np.where(bits < 0, _SIGN - bits, bits)


def from_keys(integers: Array) -> Array:
    return np.where(integers < 0, _SIGN - integers, integers).view(float)


@dataclass(frozen=True)
class Histogram:
    """The occupied cells, in rising order, and their counts."""

    cells: Array
    counts: Array

    @classmethod
    def of(cls, cells: Array, counts: Array) -> "Histogram":
        """From cells in any order, which may repeat."""
        order = cells.argsort(kind="stable")
        cells = cells[order]
        starts = np.flatnonzero(np.append(len(cells) > 0, cells[1:] != cells[:-1]))
        return cls(cells[starts], np.add.reduceat(counts[order], starts, dtype=np.int64))

    def __add__(self, other: "Histogram") -> "Histogram":
        if not len(self.cells):
            return other
        places = self.cells.searchsorted(other.cells)
        known = self.cells.take(places, mode="clip") == other.cells
        counts, new = self.counts.astype(np.int64), ~known
        counts[places[known]] += other.counts[known]
        cells = np.insert(self.cells, places[new], other.cells[new])
        return Histogram(cells, np.insert(counts, places[new], other.counts[new]))

    def at(self, ranks: Array) -> Array:
        """The cell of the row at each of these positions in sorted order."""
        return self.cells[self.counts.cumsum().searchsorted(ranks, side="right")]


@dataclass(frozen=True)
class Brackets:
    """Closed intervals in rising order, which do not overlap. The first one holds the least value of the column."""

    lows: Array
    highs: Array

    def find(self, values: Array) -> tuple[Array, Array]:
        """The last bracket that starts at or below each value, and whether the value is in it."""
        index = self.lows.searchsorted(values, side="right") - 1
        return index, (values <= self.highs[index]) & (index >= 0)

    def snapped(self, values: Array) -> Array:
        """With the values between two brackets made equal, which moves no order statistic inside a bracket."""
        index, inside = self.find(values)
        return np.where(inside, values, from_keys(keys(self.highs) + 1)[index])


@dataclass(frozen=True)
class Grid:
    """A million cells, by the leading bits of the distance from `centre`: each is 1/2048 of that distance wide.

    That suits any tail and needs no search. A poor centre makes the brackets wider, and changes no result.
    """

    centre: float
    scale: float

    @classmethod
    def around(cls, sample: Array) -> "Grid":
        some = np.sort(sample[:: len(sample) // 4096 + 1])
        if not len(some := some[np.isfinite(some)]):
            return cls(0.0, 1.0)
        centre = float(some[len(some) // 2])
        spread = float(some[-1] / 2 - some[0] / 2) or abs(centre) or 1.0
        if abs(centre) / 2 <= some[3 * len(some) // 4] / 2 - some[len(some) // 4] / 2:
            centre = 0.0
        return cls(centre, 1.0 if 1e-12 < spread < 1e12 else 1 / max(spread, 1e-300))

    def slots(self, values: Array) -> Array:
        """Positions in a lookup table. Those of negative distances come after the others, in falling order."""
        with np.errstate(over="ignore"):
            distances = values - self.centre if self.centre else values
            bits = (distances if self.scale == 1 else distances * self.scale).astype(np.float32).view(np.uint32)
        bits >>= _DROPPED_BITS
        return bits.astype(np.intp)

    def cells(self, values: Array) -> Array:
        slots = self.slots(values)
        return np.where(slots < _HALF, slots, _HALF - slots)

    def histogram(self, values: Array) -> Histogram:
        if len(values) < CHUNK:
            return Histogram(*np.unique(self.cells(values).astype(np.int32), return_counts=True))
        counts, one = np.zeros(2 * _HALF, np.int32), np.int32(1)
        for rows in spans(len(values), CHUNK):
            np.add.at(counts, self.slots(values[rows]), one)
        counts[0], counts[_HALF] = counts[0] + counts[_HALF], 0
        above, below = (np.flatnonzero(half != 0) for half in counts.reshape(2, -1))
        cells = np.append(-below[::-1], above).astype(np.int32)
        return Histogram(cells, np.append(counts[_HALF + below[::-1]], counts[above]))

    def first_values(self, cells: Array) -> Array:
        """The least float in or above each cell, by bisection."""
        low, high = (np.full(len(cells), keys(np.array(end))) for end in (-np.finfo(float).max, np.inf))
        for _ in range(64):
            middle = (low >> 1) + (high >> 1) + (low & high & 1)
            reached = (self.cells(from_keys(middle)) >= cells) | (middle == high)
            low, high = np.where(reached, low, middle + 1), np.where(reached, middle, high)
        return from_keys(high)

    def brackets(self, histogram: Histogram, ranks: Array) -> Brackets:
        cells = np.unique(histogram.at(ranks))
        lows, ends = self.first_values(np.append(cells, cells + 1)).reshape(2, -1)
        return Brackets(lows, from_keys(keys(ends) - 1))

    def lookup(self, starts: Array) -> Array:
        """For each slot, how many of the rising cells `starts` are at or below its cell."""
        lengths = np.diff(starts, prepend=1 - _HALF, append=_HALF)
        by_cell = np.repeat(np.arange(len(lengths), dtype=np.min_scalar_type(len(starts))), lengths)
        return np.append(by_cell[_HALF - 1 :], by_cell[_HALF - 1 :: -1])

    def codes(self, values: Array, bins: Bins) -> Array:
        """`bins.codes(values)` several times faster, where there are many values and fewer than 255 bins."""
        if len(values) < CHUNK or len(bins) >= 255:
            return bins.codes(values)
        cells = self.cells(bins.edges[1:-1])
        table = self.lookup(cells + 1)
        table[table != self.lookup(cells)] = 255
        codes = self._look_up(table, values)
        close = np.flatnonzero(codes == 255)
        codes[close] = bins.codes(values[close])
        return codes

    def zones(self, values: Array, cells: Array) -> Array:
        """2i + 1 for a value in cells[i], and 2i + 2 for one between that cell and the next."""
        return self._look_up(self.lookup(np.column_stack([cells, cells + 1]).ravel()), values)

    def _look_up(self, table: Array, values: Array) -> Array:
        found = np.empty(len(values), table.dtype)
        for rows in spans(len(values), CHUNK):
            table.take(self.slots(values[rows]), out=found[rows], mode="wrap")
        return found
