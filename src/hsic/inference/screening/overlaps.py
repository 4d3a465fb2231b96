"""Pairs whose shared rows cover a small part of a column's range, as for a sensor that was added late.

The bins of the whole column are too coarse for those rows, so such a pair gets bins of its own. The choice depends on
each margin alone, and so leaves the p-value valid.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsic.inference.screening.columns import MISSING, BinnedColumn, encode
from hsic.inputs.columns import Block
from hsic.inputs.files.table import counted
from hsic.inputs.variables import MIN_ROWS
from hsic.runtime.arrays import Array, spans

_NARROW = 0.35
"""The spread of a column's levels in the shared rows, relative to that in all its rows, below which bins are coarse."""
_FEW_LEVELS = 30
"""A column with fewer levels has not been binned."""


def _spread(count: Array, total: Array, squares: Array) -> Array:
    return np.sqrt(np.maximum(squares * count - total**2, 0)) / np.maximum(count, 1)


def _of_counts(counts: Array) -> float:
    levels = np.arange(float(len(counts)))
    return float(_spread(counts.sum(dtype=float), counts @ levels, counts @ levels**2))


def _whole(column: BinnedColumn) -> float:
    return 0.0 if column.categorical or len(column) < _FEW_LEVELS else _of_counts(column.levels.counts)


def coarse_note(count: int) -> str:
    return (
        f"For {counted(count, 'pair')}, the rows in common span few of a column's bins, so dependence may be missed. "
        "Screen those rows alone, or test such a pair on its own."
    )


def is_narrow(x: BinnedColumn, y: BinnedColumn, table: Array) -> bool:
    """From the pair's table of counts."""
    sides = ((x, table.sum(axis=1)), (y, table.sum(axis=0)))
    return table.sum() >= MIN_ROWS and any(_of_counts(counts) < _NARROW * _whole(column) for column, counts in sides)


def narrow_pairs(columns: Sequence[BinnedColumn], codes: Array, target: int | None) -> list[frozenset[int]]:
    """From each column's levels, the narrowest first."""
    if min(column.levels.counts.sum() for column in columns) >= 0.75 * codes.shape[1]:
        return []
    every, whole = np.arange(len(columns)), np.array([_whole(column) for column in columns])
    found: list[tuple[float, int, int]] = []
    for left, right in [(every, every)] if target is None else [(every, every[[target]]), (every[[target]], every)]:
        sums = np.zeros((3, len(left), len(right)))
        for rows in spans(codes.shape[1], 2**21 // len(columns)):
            known = codes[:, rows] != MISSING
            levels, others = (codes[left, rows] * known[left]).astype(float), known[right].T.astype(float)
            sums += [known[left] @ others, levels @ others, levels**2 @ others]
        spreads = _spread(*sums)
        i, j = np.nonzero((spreads < _NARROW * whole[left, None]) & (sums[0] >= MIN_ROWS))
        found += zip((spreads[i, j] / whole[left[i]]).tolist(), left[i].tolist(), right[j].tolist(), strict=True)
    return list(dict.fromkeys(frozenset(pair) for _, *pair in sorted(found)))


def on_shared_rows(
    columns: Sequence[BinnedColumn], blocks: Sequence[Block], codes: Array
) -> tuple[list[BinnedColumn], Array]:
    """Two columns and their levels, with those of a binned one taken from the rows that they share."""
    columns, shared = list(columns), (codes != MISSING).all(axis=0)
    codes = codes.copy()
    for side, (column, block) in enumerate(zip(columns, blocks, strict=True)):
        if _whole(column):
            values = np.where(shared[:, None], block.values, np.nan)
            if not isinstance(again := encode(column.name, replace(block, values=values), [column.name]), str):
                columns[side], codes[side] = again
    return columns, codes
