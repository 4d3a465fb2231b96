"""The units that a shuffle moves between samples: single rows, or blocks of rows of one sample.

Where rows are independent draws from one distribution, so are equal blocks of them. Shuffling a few hundred blocks is
therefore exact, and nearly as powerful as shuffling the rows (Domingo-Enrich, Dwivedi and Mackey, "Cheap permutation
testing"). It needs only each block's sums of features, which add up over the parts of a file.
"""

from dataclasses import dataclass

import numpy as np

from hsic.engine import planner
from hsic.runtime.arrays import Array


@dataclass(frozen=True)
class Units:
    """`members` is units by the positions of their rows. Rows that are left over belong to none."""

    members: Array
    labels: Array
    """The sample of each unit."""

    @classmethod
    def rows(cls, labels: Array) -> "Units":
        return cls(np.arange(len(labels))[:, None], labels)

    @classmethod
    def blocks(cls, labels: Array, size: int, rng: np.random.Generator | None) -> "Units":
        """Blocks of `size` rows: drawn at random, or runs of neighbours if there is no `rng`."""
        counts = block_counts(np.bincount(labels), size)
        members = []
        for sample, count in enumerate(counts):
            rows = np.flatnonzero(labels == sample)
            members.append((rows if rng is None else rng.permutation(rows))[: count * size].reshape(count, size))
        return cls(np.concatenate(members), np.repeat(np.arange(len(counts)), counts))


def block_size(sizes: Array) -> int:
    return max(int(sizes.min()) // planner.COMPARED_BLOCKS, 1)


def block_counts(sizes: Array, size: int) -> Array:
    return np.minimum(sizes // size, planner.MOST_COMPARED_BLOCKS)
