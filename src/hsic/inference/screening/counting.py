"""Tables of counts for pairs of columns. Those of separate sets of rows add up."""

from collections.abc import Callable, Sequence

import numpy as np

from hsic.inference.screening.columns import BinnedColumn
from hsic.inference.screening.scores import TableCounter
from hsic.runtime.arrays import Array, spans
from hsic.runtime.limits import require_memory
from hsic.runtime.threads import parallel

_CODES = 2**16
"""Codes that are counted at a time, to stay in cache."""


def counter_of_codes(codes: Array) -> TableCounter:
    """Count from the level of each column (first axis) in each row."""

    def count(x: int, others: Array, x_size: int, y_size: int) -> Array:
        cells = (x_size + 1, len(others), y_size + 1)
        starts = np.arange(len(others), dtype=np.int32)[:, None] * cells[2]
        total = None
        for rows in spans(codes.shape[1], max(_CODES // len(others), 4096)):
            index = np.minimum(codes[others, rows], y_size) + starts
            index += np.minimum(codes[x, rows], x_size).astype(np.int32) * (cells[1] * cells[2])
            counts = np.bincount(index.ravel(), minlength=cells[0] * cells[1] * cells[2])
            total = counts if total is None else total + counts
        assert total is not None
        return total.reshape(cells)

    return count


def pair_tables(columns: Sequence[BinnedColumn], codes: Array, pairs: Sequence[tuple[int, int]]) -> list[Array]:
    """The table of each pair of positions, from each column's levels (a row of `codes`, MISSING for no value)."""
    count = counter_of_codes(codes)

    def table(pair: tuple[int, int]) -> Array:
        x, y = pair
        return count(x, np.array([y]), len(columns[x]), len(columns[y]))[:-1, 0, :-1]

    require_memory(3e4 * len(pairs), f"The tables of {len(pairs):,} pairs", "Choose a target, or fewer columns.")
    return parallel(table, pairs, seconds=len(pairs) * codes.shape[1] * 2e-9, step="Counting")


def counter_of_tables(columns: Sequence[BinnedColumn], table: Callable[[int, int], Array]) -> TableCounter:
    """Use tables that have been counted already, over the rows where both columns have a value."""

    def count(x: int, others: Array, x_size: int, y_size: int) -> Array:
        tables = np.zeros((x_size + 1, len(others), y_size + 1), np.int64)
        for padded, y in zip(tables.swapaxes(0, 1), others, strict=True):
            found = table(x, y)
            rows, cells = len(columns[x]), len(columns[y])
            padded[:rows, :cells] = found
            padded[:rows, -1] = columns[x].levels.counts - found.sum(axis=1)
            padded[-1, :cells] = columns[y].levels.counts - found.sum(axis=0)
        if tables.min() < 0:
            raise ValueError(f"A table of counts for {columns[x].name!r} holds more rows than its columns do.")
        return tables

    return count
