"""Spearman's correlation of many pairs, each on the rows that it shares."""

from collections.abc import Sequence

import numpy as np

from hsic.inputs.columns import Block, present
from hsic.inputs.levels import levels_of, row_codes
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel


def of_table(table: Array) -> float:
    """From a table of counts whose levels are in order."""
    rows, columns = table.sum(axis=1).astype(float), table.sum(axis=0).astype(float)
    x, y = (counts.cumsum() - (counts + counts.sum()) / 2 for counts in (rows, columns))
    return float(_ratio(x @ table @ y, (rows @ x**2) * (columns @ y**2)))


def _ratio(products: Array, squares: Array) -> Array:
    return np.asarray((products / np.sqrt(np.where(squares > 0, squares, np.nan))).clip(-1, 1))


class _Ranked:
    """One column's ranks. They are doubled and centred, so whole numbers, and 0 in the rows that are left out."""

    def __init__(self, block: Block) -> None:
        self.known = present(block)
        levels = levels_of(block.values[self.known, 0])
        assert levels.codes is not None
        # The places, among the known values in order, where each row's ties start and end.
        self.starts, self.ends = np.zeros((2, len(self.known)), np.int32)
        self.ends[self.known] = levels.counts.cumsum()[levels.codes]
        self.starts[self.known] = self.ends[self.known] - levels.counts[levels.codes]
        self.whole = (self.starts + self.ends - len(levels.codes)) * self.known
        self.order = np.flatnonzero(self.known)[levels.codes.argsort()]

    def within(self, masks: Array) -> Array:
        """Rows by masks: the ranks among the rows that each mask holds."""
        below = np.zeros((len(self.order) + 1, masks.shape[1]), masks.dtype)
        np.cumsum(masks.take(self.order, axis=0), axis=0, out=below[1:])
        ranks = below.take(self.starts, axis=0)
        ranks += below.take(self.ends, axis=0)
        ranks -= below[-1]
        ranks *= masks
        ranks[~self.known] = 0
        return ranks


def of_pairs(blocks: Sequence[Block], x: Array, y: Array, target: int | None) -> Array:
    """For the pairs (blocks[x], blocks[y]). A category counts by the order of its labels."""
    n = len(blocks[0].values)
    ranked = parallel(_Ranked, blocks, seconds=len(blocks) * n * 1e-7, step="Ranking")
    # Complete columns first, so that most tiles of a table with few gaps are plain products.
    order = np.argsort([not column.known.all() for column in ranked], kind="stable")
    parts = [order[part] for part in spans(len(order), int(np.clip((2**22 / n) ** 0.5, 4, 64)))]
    if target is None:
        tiles = [(left, right) for i, left in enumerate(parts) for right in parts[i:]]
    else:
        tiles = [(np.array([target]), right) for right in parts]
    matrix = np.empty((len(blocks) if target is None else 1, len(blocks)))

    def fill(tile: tuple[Array, Array]) -> None:
        found = _correlations(*([ranked[i] for i in side] for side in tile))
        if target is None:
            matrix[np.ix_(*tile)], matrix[np.ix_(*tile[::-1])] = found, found.T
        else:
            matrix[0, tile[1]] = found[0]

    parallel(fill, tiles, seconds=len(x) * n * 1e-9, step="Correlations")
    return matrix[x, y] if target is None else matrix[0, y]


def within_strata(blocks: Sequence[Block], x: Array, y: Array, strata: Array) -> Array:
    """The same, pooled over strata, of each column's ranks within them."""
    ranks, known = np.zeros((2, len(blocks), len(strata)))
    for block, own, mask in zip(blocks, ranks, known, strict=True):
        mask[rows := present(block)] = 1
        groups = strata[rows]
        codes = row_codes(np.column_stack([groups, block.values[rows, 0]]))
        sizes, counts = np.bincount(groups), np.bincount(codes)
        own[rows] = ((counts.cumsum() - counts / 2)[codes] - (sizes.cumsum() - sizes / 2)[groups]) / sizes[groups]
    left, places = np.unique(x, return_inverse=True)
    squares = (ranks[left] ** 2 @ known.T) * (known[left] @ (ranks**2).T)
    return _ratio(ranks[left] @ ranks.T, squares)[places, y]


def _correlations(left: list[_Ranked], right: list[_Ranked]) -> Array:
    if all(len(column.order) == len(column.known) for column in left + right):
        a, b = (np.array([column.whole for column in side], float) for side in (left, right))
        return _ratio(a @ b.T, np.outer((a * a).sum(axis=1), (b * b).sum(axis=1)))
    dtype = np.int16 if len(left[0].known) < 2**14 else np.int32
    left_masks, right_masks = (np.stack([c.known for c in side], axis=1).astype(dtype) for side in (left, right))
    theirs = np.stack([column.within(left_masks).T for column in right], axis=1)
    products, squares = np.empty((2, len(left), len(right)))
    for i, column in enumerate(left):
        a, b = column.within(right_masks).T.astype(float, order="C"), theirs[i].astype(float)
        products[i], squares[i] = np.vecdot(a, b), np.vecdot(a, a) * np.vecdot(b, b)
    return _ratio(products, squares)
