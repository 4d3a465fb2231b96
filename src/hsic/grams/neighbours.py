"""HSIC between the kernels on one column's neighbouring ranks and the linear kernel on other columns.

These kernels are band matrices, so a score takes one pass over the rows, and needs only sums over cells.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.grams.gram import u_inner_from_sums
from hsic.inputs.levels import Levels, levels_of
from hsic.kernels.adaptive import Scale, positions
from hsic.kernels.neighbours import Cells, in_threes, neighbourhoods
from hsic.runtime.arrays import Array
from hsic.tails.stretched import gamma_quantile

_KNEE = 2.35
"""The normal score from which evidence is stretched. It leaves these kernels a few hundredths of the level."""
_MOST_SKEWED = 1.0
"""Past this, a score hangs on a few coincidences among rare values."""
FAR_SKEWNESS = 1.5
"""Rare values that crowd into one cell give a heavier far tail than a gamma's. This times the skewness covers it."""
_MOST_LABELS = 4
"""Each label is a partner of its own, at the cost of a numeric column."""
_LATTICE = 100_000


def fine_levels(column: Array) -> Levels:
    """The distinct values. For so many rows that ranking them is slow, the steps of a fine lattice that hold any."""
    if len(column) < planner.BINNED_ROWS:
        return levels_of(column)
    column, tenth = np.asarray(column, dtype=float) / 8, len(column) // 10
    low, high = np.sort(column)[[tenth, -1 - tenth]]
    if low == high:
        return levels_of(8 * column)
    # Just short of a whole number of steps, so that rounding does not decide the step of an evenly spaced value.
    steps = ((column - low) / (high - low) - 0.5).clip(-1.25, 1.25) * (_LATTICE / 2.5 - 0.00317)
    steps = np.rint(steps, out=steps).astype(np.intp) + _LATTICE // 2
    counts = np.bincount(steps)
    held = np.flatnonzero(counts)
    return Levels(held * ((high - low) * 20 / _LATTICE), counts[held], ((counts > 0).cumsum() - 1)[steps])


class Neighbours:
    """One column's kernels. A *partner* is another column, with mean 0 and mean square 1 over all n rows."""

    def __init__(self, levels: Levels, rows: int) -> None:
        """About `rows` rows take part."""
        assert levels.codes is not None
        self.levels, self.n = levels, len(levels.codes)
        self.position, self.span = positions(levels)
        self.used, self.cells = neighbourhoods(levels.counts, self.position, rows)
        place = np.full(len(levels.counts), -1)
        place[self.used] = np.arange(len(self.used))
        place = place[levels.codes]
        self.rows = np.flatnonzero(place >= 0)
        """Those that take part. Where none of them tie, they are in the order of their values."""
        self.tied, self._places = len(self.rows) > len(self.used), place[self.rows]
        if not self.tied:
            self.rows[self._places] = self.rows.copy()
        self._of_squares = np.zeros((len(self.cells), len(self.used)))
        figures = [self._describe(*each) for each in zip(self.cells, self._of_squares, strict=True)]
        self._totals, self._norms, self._cubes, self._triangles = np.reshape(figures, (-1, 4)).T
        if self.tied:
            self._of_squares = self._of_squares[:, self._places]

    def _describe(self, cells: Cells, of_squares: Array) -> tuple[float, ...]:
        """Fill in the coefficients of a partner's squares, and give the kernel's total, norm and third moments."""
        n, counts, within, between = self.n, cells.counts, cells.within, cells.between
        row_sums, diagonal, squares = within * (counts - 1), 1 - 1 / counts, cells.closeness**2
        row_sums[:-1] += between * counts[1:]
        row_sums[1:] += between * counts[:-1]
        # No row is its own neighbour, and U-centring adds a term for the row sums.
        coefficients = 2 * row_sums / (n - 2) - within
        of_squares[cells.skipped : len(of_squares) - cells.skipped] = coefficients.repeat(cells.size)
        total, plain = counts @ row_sums, diagonal.sum() + 2 * squares.sum()
        cubes = diagonal @ within + 2 * squares @ between
        triangles = (diagonal * (diagonal**2 - within**2)).sum() + 3 * squares @ (diagonal[:-1] + diagonal[1:])
        norm2 = max(u_inner_from_sums(plain, counts @ row_sums**2, total**2, n), 0)
        return total, math.sqrt(norm2), cubes, triangles

    def scale(self, index: int) -> Scale:
        size = self.cells[index].size
        return Scale("neighbours", float(size), self.span * size / len(self.position))

    @cached_property
    def _adder(self) -> Any:
        from scipy.sparse import csc_array

        rows = len(self.rows)
        return csc_array((np.ones(rows, np.float32), self._places, np.arange(rows + 1)), (len(self.used), rows))

    def inner(self, partners: Array) -> Array:
        """Kernels by partners: the inner products of the U-centred matrices, from the partners' values in `rows`."""
        n, dtype, squares = self.n, partners.dtype, partners * partners
        sums = self._adder @ partners if self.tied else partners
        # A product for each kernel is faster than one for so few.
        inner = np.array([each @ squares for each in self._of_squares.astype(dtype, order="C")])
        for found, cells in zip(inner, self.cells, strict=True):
            sums = sums if cells.size == 1 else in_threes(sums)
            found += (2 * cells.between).astype(dtype) @ np.multiply(sums[:-1], sums[1:], out=squares[: len(sums) - 1])
            if self.tied or cells.size > 1:
                found += cells.within.astype(dtype) @ np.multiply(sums, sums, out=squares[: len(sums)])
        inner -= (self._totals[:, None] * (n / (n - 1) / (n - 2))).astype(dtype)
        return inner

    def null(self, kurtosis: Array) -> tuple[Array, Array, Array]:
        """Kernels by partners of this `kurtosis`, under random pairing: 1 / deviation, skewness, and the knee.

        The first is 0 where a score is not used. The skewness takes a partner's own at the most that its kurtosis
        allows, which also covers the excess kurtosis of the score.
        """
        n, norms = self.n, np.maximum(self._norms[:, None], 1e-30)
        partner_norm2 = np.maximum(u_inner_from_sums(n * (n - kurtosis), n * kurtosis, n * n, n), 1e-30)
        deviation = norms * np.sqrt(partner_norm2 * (2 / (n * (n - 3))))
        third = 4 * self._cubes[:, None] * (kurtosis - 1) + 8 * self._triangles[:, None]
        skewness = np.clip(third / deviation**3, 0.02, 2 * _MOST_SKEWED)
        # Each further kernel is one more chance of a large score.
        knee = gamma_quantile(math.sqrt(_KNEE**2 + 2 * math.log(len(self.cells))), skewness)
        return (skewness <= _MOST_SKEWED) / deviation, skewness, knee


def label_partners(codes: Array) -> list[Array]:
    """The indicators of a few labels. One of two says all."""
    labels = np.flatnonzero(np.bincount(codes))
    return [codes == label for label in labels[len(labels) <= 2 :]] if len(labels) <= _MOST_LABELS else []


def standardised(values: Array) -> Array:
    """As a partner; all 0 if they do not vary."""
    values = values - values.mean()
    return values / (math.sqrt(values @ values / len(values)) or 1)
