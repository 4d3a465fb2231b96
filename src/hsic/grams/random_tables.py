"""Tables of counts under uniformly random pairing, for margins of any size.

`scipy.stats.random_table` holds the interpreter lock, and its time per cell grows with the counts. Halving the rows
and the columns needs only a few large, vectorised hypergeometric draws.
"""

import numpy as np

from hsic.grams.hypergeometric import hypergeometric
from hsic.runtime.arrays import Array


def random_tables(rows: Array, columns: Array, count: int, rng: np.random.Generator) -> Array:
    """`count` tables with these row and column sums."""
    tables = np.broadcast_to(columns.astype(np.int64)[:, None, None], (len(columns), 1, count))
    for sizes in _halvings(rows.astype(np.int64))[1:]:
        # Deal each group of rows' share of every column between its two halves, by halving the columns in turn.
        pairs = len(sizes) // 2
        taken = np.broadcast_to(sizes[: 2 * pairs : 2, None], (1, pairs, count))
        for totals in _halvings(tables[:, :pairs])[1:]:
            even = 2 * (len(totals) // 2)
            taken = _halved(taken, hypergeometric(totals[:even:2], totals[1::2], taken[: even // 2], rng))
        tables = _halved(tables.swapaxes(0, 1), taken.swapaxes(0, 1)).swapaxes(0, 1)
    return tables.T


def _halvings(counts: Array) -> list[Array]:
    """The counts, and their sums in twos, fours and so on; the coarsest first. An odd one at the end stays single."""
    levels = [counts]
    while len(finer := levels[0]) > 1:
        levels.insert(0, finer[0::2].copy())
        levels[0][: len(finer) // 2] += finer[1::2]
    return levels


def _halved(wholes: Array, firsts: Array) -> Array:
    """The reverse of one step of `_halvings`, given the first halves of the leading `wholes`."""
    pairs = len(firsts)
    halves = np.empty((len(wholes) + pairs, *wholes.shape[1:]), np.int64)
    halves[: 2 * pairs : 2], halves[2 * pairs :] = firsts, wholes[pairs:]
    np.subtract(wholes[:pairs], firsts, out=halves[1 : 2 * pairs : 2])
    return halves
