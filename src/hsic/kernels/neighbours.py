"""Kernels on neighbouring ranks, which leave the default search with no finest scale.

A column's distinct values are cut into cells of 1, 3, 9, ... values. Two rows are alike if their cells are the same or
adjacent. With cells of one value this is the kernel behind Chatterjee's (2021) xi, except that neighbours which lie far
apart count for less.
"""

from dataclasses import dataclass

import numpy as np

from hsic.runtime.arrays import Array

_FEWEST_VALUES = 18
"""The cosines of the smooth kernels tell fewer values apart."""
_FEWEST_CELLS = 80
"""Coarser cells resolve about ten periods, which the smooth kernels see better."""
_REACH = 1.5
"""The gap, in average gaps, at which neighbours count 1 / e. benchmarks/weights.py measures what this buys."""
_RUNS = 4


@dataclass(frozen=True)
class Cells:
    """One kernel. Rows of cells c and d have similarity b / sqrt(counts[c] * counts[d]).

    b is 1 within a cell, `closeness[c]` between cells c and c + 1, and otherwise 0.
    """

    size: int
    """How many distinct values a cell holds."""
    skipped: int
    """How many values at each end are in no cell."""
    counts: Array
    closeness: Array

    @property
    def within(self) -> Array:
        """The similarity of two rows of each cell; 0 where it has only one."""
        return (self.counts > 1) / self.counts

    @property
    def between(self) -> Array:
        """The similarity of a row of each cell to a row of the next."""
        return self.closeness / np.sqrt(self.counts[:-1] * self.counts[1:])


def in_threes(values: Array) -> Array:
    """Sums of three entries of the first axis. Both ends lose equally many, so a mirror image gets the same cells."""
    spare = -len(values) % 3
    values = values[spare : len(values) - spare]
    return values[0::3] + values[1::3] + values[2::3]


def neighbourhoods(counts: Array, position: Array, rows: int) -> tuple[Array, list[Cells]]:
    """The indexes of the distinct values that take part, and the kernels on those, the finest first.

    `counts` and `position`, on [0, 1], are of a column's sorted distinct values. About `rows` rows take part.
    """
    # A very common value has no fine structure, and would use up the rows.
    used = np.flatnonzero(counts <= counts.sum() / 16)
    distinct = len(used)
    if distinct < _FEWEST_VALUES:
        return used[:0], []
    used = used[_in_runs(counts[used], rows)]
    sizes, totals = counts[used].astype(float), counts[used] * position[used]
    found, size = [], 1
    while len(sizes) >= 6 and (size == 1 or distinct >= _FEWEST_CELLS * size):
        gaps = np.diff(totals / sizes) * (distinct / size)
        # A cut-off keeps denormal numbers, which are slow, out of the products.
        closeness = np.exp(-gaps / _REACH) * (gaps < 20 * _REACH)
        found.append(Cells(size, (len(used) - size * len(sizes)) // 2, sizes, closeness))
        sizes, totals, size = in_threes(sizes), in_threes(totals), 3 * size
    return used, found


def _in_runs(counts: Array, rows: int) -> Array | slice:
    """Evenly spaced runs of values that hold about so many rows. A wave shows in any few of its periods."""
    total = int(counts.sum())
    if total <= rows:
        return slice(None)
    from_middle = np.abs(2 * counts.cumsum() - counts - total)
    from_run = np.abs(from_middle * _RUNS % (2 * total) - total)
    return from_run <= rows


def similarity(a: Array, b: Array) -> Array:
    """Between rows that hold their cell, its `within`, and its `between`, as `points` gives them."""
    step = b[:, 0] - a[:, :1]
    return (step == 0) * a[:, 1:2] + (step == 1) * a[:, 2:] + (step == -1) * b[:, 2]


def points(cells: Cells, used: Array, distinct: int) -> Array:
    """For each of a column's `distinct` values, what `similarity` needs."""
    found = np.zeros((distinct, 3))
    found[:, 0] = -2
    by_cell = np.column_stack([np.arange(len(cells.counts)), cells.within, np.append(cells.between, 0)])
    found[used[cells.skipped : len(used) - cells.skipped]] = by_cell.repeat(cells.size, axis=0)
    return found
