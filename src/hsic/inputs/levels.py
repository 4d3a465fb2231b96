"""Distinct values and quantile bins. Both depend on a variable's values alone, never on its row order."""

from dataclasses import dataclass

import numpy as np

from hsic.runtime.arrays import Array


@dataclass(frozen=True)
class Levels:
    """Sorted distinct values with their counts. `codes` gives each row's level, where the rows are at hand."""

    values: Array
    counts: Array
    codes: Array | None = None


def levels_of(column: Array) -> Levels:
    column = np.ascontiguousarray(column, dtype=float)
    order = column.argsort()
    ordered = column[order]
    first = np.empty(len(column), dtype=bool)
    first[0] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    codes = np.empty(len(column), dtype=np.intp)
    codes[order] = first.cumsum() - 1
    return Levels(ordered[first], np.bincount(codes), codes)


def row_codes(rows: Array) -> Array:
    """Codes from 0 up that are equal exactly where the rows are."""
    codes = levels_of(rows[:, 0]).codes
    assert codes is not None
    for column in rows.T[1:]:
        if codes.max() == len(rows) - 1:
            break
        levels = levels_of(column)
        assert levels.codes is not None
        codes = np.unique(codes * len(levels.values) + levels.codes, return_inverse=True)[1]
    return codes


def projection(rows: Array) -> Array:
    """The rows along one fixed oblique direction: a key to sort them by that follows from their values alone."""
    if rows.shape[1] == 1:
        return rows[:, 0]
    direction = np.random.default_rng(0).standard_normal(rows.shape[1])
    # A BLAS product would round equal rows differently according to their position.
    return np.einsum("ij,j->i", rows, direction)


def quantile_ranks(n: int, bins: int) -> Array:
    """The positions, in a sorted column, of the minimum, the cuts between bins, and the maximum.

    The bins hold equal shares of the rows, and each outer one is cut twice more to keep the tails apart.
    """
    tails = np.array([0, 1 / 32, 1 / 4]) / bins
    shares = np.concatenate([tails, np.arange(1, bins) / bins, 1 - tails[::-1]])
    return np.round(shares * (n - 1)).astype(np.int64)


@dataclass(frozen=True)
class Bins:
    """Bin i holds the values above edges[i] up to and including edges[i + 1]; the first holds edges[0] too."""

    edges: Array

    @classmethod
    def from_quantiles(cls, quantiles: Array) -> "Bins":
        """From the values at `quantile_ranks`. A value that fills a whole share gets a bin to itself."""
        repeated = quantiles[1:][quantiles[1:] == quantiles[:-1]]
        return cls(np.unique(np.concatenate([quantiles, np.nextafter(repeated, -np.inf)])))

    @classmethod
    def of(cls, column: Array, bins: int) -> "Bins":
        return cls.from_quantiles(np.sort(column)[quantile_ranks(len(column), bins)])

    def __len__(self) -> int:
        return len(self.edges) - 1

    def codes(self, column: Array) -> Array:
        return np.searchsorted(self.edges[1:-1], column)

    def levels(self, counts: Array, codes: Array | None = None) -> Levels:
        """The midpoints of the bins, with the given counts. Empty bins stay."""
        return Levels(self.edges[:-1] / 2 + self.edges[1:] / 2, counts, codes)


def binned(column: Array, bins: int) -> Levels:
    column = np.ascontiguousarray(column, dtype=float)
    cuts = Bins.of(column, bins)
    codes = cuts.codes(column)
    return cuts.levels(np.bincount(codes, minlength=len(cuts)), codes)
