"""A sample of distinct rows that depends on their values alone, and not on their order or partitioning."""

from dataclasses import dataclass

import numpy as np

from hsic.runtime.arrays import Array


@dataclass(frozen=True)
class RowSample:
    """The `size` distinct rows with the least hashes, in that order, and how often each occurs."""

    size: int
    hashes: Array
    rows: Array
    counts: Array

    @classmethod
    def of(cls, size: int, columns: list[Array]) -> "RowSample":
        hashes = np.zeros(len(columns[0]), np.uint64)
        for column in columns:
            # Adding zero turns -0.0 into 0.0.
            hashes += (column + 0.0).view(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
            for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
                hashes ^= hashes >> 31
                hashes *= multiplier
        ordered = np.sort(hashes)
        last = ordered[np.append(True, ordered[1:] != ordered[:-1])][:size][-1]
        low = np.flatnonzero(hashes <= last)
        distinct, first, counts = np.unique(hashes[low], return_index=True, return_counts=True)
        return cls(size, distinct, np.column_stack([column[low[first]] for column in columns]), counts)

    def __add__(self, other: "RowSample") -> "RowSample":
        distinct, first, codes = np.unique(np.append(self.hashes, other.hashes), return_index=True, return_inverse=True)
        counts = np.bincount(codes, np.append(self.counts, other.counts)).astype(np.int64)
        rows = np.concatenate([self.rows, other.rows])[first[: self.size]]
        return RowSample(self.size, distinct[: self.size], rows, counts[: self.size])

    def with_repeats(self) -> Array:
        """Every row at least once, and in about the proportion in which it occurs."""
        share = min(1, 2 * self.size / self.counts.sum())
        return np.repeat(self.rows, np.ceil(self.counts * share).astype(int), axis=0)
