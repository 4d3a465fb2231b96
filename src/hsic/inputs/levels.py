"""Distinct values and quantile bins. Both depend on a variable's values alone, never on its row order."""

from dataclasses import dataclass

import numpy as np

from hsic.runtime.arrays import Array

_ROUNDS = 2
"""Cuts are spent again until there are this many ranks for each bin. Over partitions, each round is a pass."""


@dataclass(frozen=True)
class Levels:
    """Sorted distinct values with their counts. `codes` gives each row's level, where the rows are at hand."""

    values: Array
    counts: Array
    codes: Array | None = None
    edges: Array | None = None
    """Those of the bins, where the values are their midpoints."""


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


def fold_labels(counts: Array, most: int) -> Array:
    """A code below `most` for each label. The commonest get one each, and the rest are dealt out among those."""
    return (-counts).argsort(kind="stable").argsort() % most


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
class Quantiles:
    """The `values` of a column at rising `ranks`, from which its bins are cut.

    Rows `firsts[i]` up to `ends[i]` of the sorted column equal values[i].
    """

    ranks: Array
    values: Array
    firsts: Array
    ends: Array

    @classmethod
    def of_sorted(cls, ordered: Array, ranks: Array, ends: Array | None = None) -> "Quantiles":
        """`ends` is the running count of rows, where a value in `ordered` may stand for several."""
        values = ordered[ranks if ends is None else ends.searchsorted(ranks, side="right")]
        firsts, lasts = ordered.searchsorted(values), ordered.searchsorted(values, side="right")
        if ends is not None:
            firsts, lasts = np.where(firsts > 0, ends[firsts - 1], 0), ends[lasts - 1]
        return cls(ranks, values, firsts, lasts)

    @property
    def bins(self) -> "Bins":
        """A value that fills a whole share gets a bin to itself."""
        repeated = self.values[1:][self.values[1:] == self.values[:-1]]
        return Bins(np.unique(np.concatenate([self.values, np.nextafter(repeated, -np.inf)])))

    def finer_ranks(self, bins: int) -> Array | None:
        """Where ties have swallowed half the cuts: the ranks with those cuts spent again, on the other rows.

        So a rare value keeps a bin of its own beside a common one, and there are never more bins than without ties.
        """
        spare = bins + 4 - len(self.bins)
        firsts, where = np.unique(self.firsts[1:][self.values[1:] == self.values[:-1]], return_index=True)
        sizes = self.ends[1:][self.values[1:] == self.values[:-1]][where] - firsts
        others = int(self.ends[-1] - sizes.sum())
        if spare < max(bins / 2, 7) or not others or len(self.ranks) > _ROUNDS * bins:
            return None
        ranks, skipped = quantile_ranks(others, spare - 5), np.append(0, sizes.cumsum())
        ranks += skipped[(firsts - skipped[:-1]).searchsorted(ranks, side="right")]
        return np.sort(np.append(self.ranks, ranks))


@dataclass(frozen=True)
class Bins:
    """Bin i holds the values above edges[i] up to and including edges[i + 1]; the first holds edges[0] too."""

    edges: Array

    @classmethod
    def of_sorted(cls, ordered: Array, bins: int) -> "Bins":
        ranks: Array | None = quantile_ranks(len(ordered), bins)
        while ranks is not None:
            quantiles = Quantiles.of_sorted(ordered, ranks)
            ranks = quantiles.finer_ranks(bins)
        return quantiles.bins

    @classmethod
    def of(cls, column: Array, bins: int) -> "Bins":
        return cls.of_sorted(np.sort(column), bins)

    def __len__(self) -> int:
        return len(self.edges) - 1

    def codes(self, column: Array) -> Array:
        return np.searchsorted(self.edges[1:-1], column)

    def levels(self, counts: Array, codes: Array | None = None) -> Levels:
        """The midpoints of the bins, with the given counts. Empty bins stay."""
        return Levels(self.edges[:-1] / 2 + self.edges[1:] / 2, counts, codes, self.edges)
