"""Tables of counts under uniformly random pairing, for margins of any size.

`scipy.stats.random_table` holds the interpreter lock, and its time per cell grows with the counts. Halving the rows
and the columns needs only a few large, vectorised hypergeometric draws.
"""

import numpy as np

from hsic.runtime.arrays import Array

_NUMPY_LIMIT = 10**9
"""NumPy's hypergeometric sampler refuses populations from this size on."""


def random_tables(rows: Array, columns: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` tables with these row and column sums."""
    row_levels, column_levels = _halvings(rows), _halvings(columns)
    tables = np.broadcast_to(column_levels[-1][None, :, None], (1, len(column_levels[-1]), count))
    for sizes in row_levels[1:]:
        # Deal each group of rows' share of every column between its two halves, by halving the columns in turn.
        used = np.flatnonzero(sizes[0::2] * (sizes[1::2] > 0))
        first = np.where((sizes[1::2] == 0)[:, None, None], tables, 0)
        taken = np.broadcast_to(sizes[0::2][used, None, None], (len(used), 1, count))
        for totals in _halvings(tables[used], axis=1)[1:]:
            left = _hypergeometric(totals[:, 0::2], totals[:, 1::2], taken, rng)
            taken = _interleave(left, taken - left, axis=1)
        first[used] = taken
        tables = _interleave(first, tables - first, axis=0)
    return tables[: len(rows), : len(columns)].transpose(2, 0, 1)


def _halvings(counts: Array, axis: int = 0) -> list[Array]:
    """The counts padded to a power of two, and their sums in twos, fours and so on; the coarsest first."""
    counts = np.moveaxis(counts, axis, 0).astype(np.int64, copy=False)
    if padding := 2 ** (len(counts) - 1).bit_length() - len(counts):
        counts = np.concatenate([counts, np.zeros((padding, *counts.shape[1:]), np.int64)])
    levels = [counts]
    while len(levels[0]) > 1:
        levels.insert(0, levels[0][0::2] + levels[0][1::2])
    return [np.moveaxis(level, 0, axis) for level in levels]


def _interleave(even: Array, odd: Array, axis: int) -> Array:
    shape = list(even.shape)
    shape[axis] *= 2
    return np.stack([even, odd], axis=axis + 1).reshape(shape)


def _hypergeometric(good: Array, bad: Array, drawn: Array, rng: np.random.Generator) -> Array:
    if good.size == 0 or max(good.max(), bad.max()) < _NUMPY_LIMIT:
        return rng.hypergeometric(good, bad, drawn)
    # Toss a coin for every item. The heads are a uniformly random subset of nearly the right size, so either keep them
    # all and draw the shortfall from the rest, or draw from among them alone. Each round leaves about the square root.
    kept = np.zeros(good.shape, np.int64)
    while ((drawn > 0) & (drawn < good + bad)).any():
        chance = drawn / np.maximum(good + bad, 1)
        good_heads, bad_heads = rng.binomial(good, chance), rng.binomial(bad, chance)
        short = good_heads + bad_heads < drawn
        kept += short * good_heads
        drawn = drawn - short * (good_heads + bad_heads)
        good, bad = np.where(short, good - good_heads, good_heads), np.where(short, bad - bad_heads, bad_heads)
    return kept + good * (drawn > 0)
