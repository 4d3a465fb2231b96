"""One column as a few levels that remember what they stand for, and two such columns as a table of counts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hsic.grams.table_pair import count_table
from hsic.inputs.columns import Block
from hsic.inputs.levels import Bins, Levels
from hsic.runtime.arrays import Array

BINS = 56
"""As in a screen. Seven bins to a period lose 3% of a wave, and `correlation` puts most of that back."""
MOST_LABELS = 1024
"""The commonest labels that are measured where both sides have many: their table's decomposition costs the cube."""
ABSENT = -1


@dataclass(frozen=True, eq=False)
class Levelled:
    """Level i holds the values from lows[i] to highs[i]; a category's are its code. `block` has the name and unit."""

    block: Block
    lows: Array
    highs: Array
    counts: Array

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def name(self) -> str:
        return str(self.block.name)

    @cached_property
    def ordered(self) -> bool:
        """Two categories can be put in order either way, and so behave as numbers do."""
        return not self.block.categorical or bool(np.count_nonzero(self.counts) <= 2)

    @cached_property
    def binned(self) -> Array:
        """Which levels hold more than one value."""
        return np.asarray(self.highs > self.lows)

    def label(self, level: int) -> str:
        code = int(self.lows[level])
        return self.block.labels[code] if self.block.labels else f"category {code}"

    @classmethod
    def of(cls, block: Block, most_labels: int = MOST_LABELS) -> tuple["Levelled", Array]:
        """The column and each row's level: ABSENT for a missing value, and for a label too rare to measure."""
        values = np.asarray(block.values[:, 0], dtype=float)
        known = values >= 0 if block.categorical else np.isfinite(values)
        ordered = np.sort(values[known])
        first = np.flatnonzero(np.append(len(ordered) > 0, ordered[1:] != ordered[:-1]))
        if len(first) > BINS + 4 and not block.categorical:
            edges = Bins.of_sorted(ordered, BINS).edges[1:-1]
            before, after = ordered.searchsorted(edges), ordered.searchsorted(edges, side="right")
            # A lone value on an edge goes to the outer bin, so that a reversed column has the same bins.
            cuts = np.where((after - before == 1) & (before + after > len(ordered)), before, after)
            first = np.unique(np.append(0, cuts[cuts < len(ordered)]))
        counts = np.diff(first, append=len(ordered))
        column = cls(without_rows(block), ordered[first], ordered[first + counts - 1], counts)
        codes = np.where(known, column.highs.searchsorted(values), ABSENT)
        if block.categorical:
            # A label that occurs once goes with whatever its row holds, and so says nothing.
            commonest = np.sort((-counts).argsort(kind="stable")[:most_labels])
            kept = commonest[counts[commonest] > 1]
            level_of = np.full(len(column) + 1, ABSENT)
            level_of[kept] = np.arange(len(kept))
            column, codes = column.take(kept), level_of[codes]
        return column, codes.astype(np.int8 if len(column) < 128 else np.int32)

    @classmethod
    def of_levels(cls, block: Block, levels: Levels) -> "Levelled":
        """From the bins or distinct values that a test has found already."""
        edges, values = levels.edges, np.asarray(levels.values, dtype=float)
        lows, highs = (values, values) if edges is None else (edges[:-1], edges[1:])
        block = without_rows(block)
        # A bin of one value starts just below it.
        return cls(
            block,
            np.where(block.categorical | (highs <= np.nextafter(lows, np.inf)), highs, lows),
            highs,
            levels.counts,
        )

    def take(self, levels: Array) -> "Levelled":
        return Levelled(self.block, self.lows[levels], self.highs[levels], self.counts[levels])


def without_rows(block: Block) -> Block:
    """What the numbers of a column mean. True and False are categories."""
    if block.values.dtype == bool:
        block = replace(block, categorical=True, labels=("False", "True"))
    return replace(block, values=np.zeros((0, 1)))


@dataclass(frozen=True, eq=False)
class Crossed:
    """The counts of x's levels by y's. With strata, `cells` has each row's stratum and two levels."""

    x: Levelled
    y: Levelled
    counts: Array
    cells: Array | None = None
    effect: float = 1.0
    """The design effect: so many rows tell as much as one independent row."""

    @classmethod
    def of(cls, x: tuple[Levelled, Array], y: tuple[Levelled, Array], strata: Array | None = None) -> "Crossed":
        """From what `Levelled.of` gives."""
        both = (x[1] != ABSENT) & (y[1] != ABSENT)
        codes = x[1][both].astype(np.intp), y[1][both].astype(np.intp)
        counts = count_table(*codes, (len(x[0]), len(y[0])))
        return cls(x[0], y[0], counts, None if strata is None else np.array([strata[both], *codes]))

    @cached_property
    def n(self) -> int:
        return int(self.counts.sum())

    def swapped(self) -> "Crossed":
        return Crossed(
            self.y, self.x, self.counts.T, None if self.cells is None else self.cells[[0, 2, 1]], self.effect
        )

    def trimmed(self) -> "Crossed":
        """Without empty levels, and with each level's count on the rows that the two columns share."""
        rows, columns = self.counts.sum(axis=1), self.counts.sum(axis=0)
        if (
            np.array_equal(rows, self.x.counts)
            and np.array_equal(columns, self.y.counts)
            and rows.all()
            and columns.all()
        ):
            return self
        x, y, cells = replace(self.x, counts=rows), replace(self.y, counts=columns), self.cells
        if cells is not None:
            cells = np.array([cells[0], (rows > 0).cumsum()[cells[1]] - 1, (columns > 0).cumsum()[cells[2]] - 1])
        return Crossed(x.take(rows > 0), y.take(columns > 0), self.counts[rows > 0][:, columns > 0], cells, self.effect)

    def expected(self) -> Array:
        """The counts that independence, within any strata, would give on average."""
        if self.cells is None:
            return np.outer(self.counts.sum(axis=1), self.counts.sum(axis=0) / max(self.n, 1))
        from scipy.sparse import coo_array

        strata, x, y = self.cells
        sizes = np.bincount(strata)
        left = coo_array((1 / sizes[strata], (x, strata)), (len(self.x), len(sizes)))
        right = coo_array((np.ones(len(y)), (strata, y)), (len(sizes), len(self.y)))
        return np.asarray((left.tocsr() @ right.tocsr()).toarray())
