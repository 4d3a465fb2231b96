"""Columns in forms that suit a regression, whatever their units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hsic.inputs.columns import Block
from hsic.inputs.levels import Levels, levels_of
from hsic.inputs.variables import Variable
from hsic.kernels.adaptive import cosines, positions
from hsic.runtime.arrays import Array

_TAME = 0.85
"""The correlation with its normal scores below which a column is too skewed or heavy-tailed to be used as it is."""


@dataclass(frozen=True)
class Covariate:
    """One column. Each form is computed once, so a search over many tests can keep its columns."""

    block: Block

    @cached_property
    def levels(self) -> Levels:
        return levels_of(self.block.values[:, 0])

    @property
    def codes(self) -> Array:
        assert self.levels.codes is not None
        return self.levels.codes

    @property
    def varies(self) -> bool:
        return len(self.levels.values) > 1

    @property
    def continuous(self) -> bool:
        """Whether it makes sense to subtract a trend: the values are numbers, and no one of them is common."""
        counts = self.levels.counts
        return not self.block.categorical and counts.max() <= max(counts.sum() // 10, 1)

    @cached_property
    def values(self) -> Array:
        """The values, standardised."""
        values = self.levels.values / np.abs(self.levels.values).max()
        return standardised(values[self.codes])

    @cached_property
    def deviation(self) -> float:
        size = np.abs(self.levels.values).max()
        return float(size * (self.levels.values / size)[self.codes].std())

    @cached_property
    def tame(self) -> Array:
        """`values` where that is safe, since linear relations stay linear; otherwise normal scores."""
        from scipy.special import ndtri

        counts = self.levels.counts
        scores = standardised(ndtri((counts.cumsum() - counts / 2) / counts.sum())[self.codes])
        return self.values if scores @ self.values >= _TAME * len(scores) else scores

    def cosines(self, count: int) -> Array:
        """Rows by at most `count` smooth functions of the column, from slow to fast."""
        position = positions(self.levels)[0].astype(np.float32)
        return np.array(list(cosines(position, min(count, len(position) - 1)))).T[self.codes]

    def indicators(self, count: int) -> Array:
        """Rows by the `count` most common labels."""
        common = (-self.levels.counts).argsort(kind="stable")[:count]
        return np.equal.outer(self.codes, common).astype(np.float32)


def columns_of(x: Variable, *, categorical: bool = False) -> list[Covariate]:
    """The columns that vary. With `categorical`, numbers are taken as labels."""
    columns = (
        Covariate(Block(block.values[:, j : j + 1], block.name, categorical or block.categorical))
        for block in x.blocks
        for j in range(block.values.shape[1])
    )
    return [column for column in columns if column.varies]


def coordinates(columns: list[Covariate], labels: int) -> Array:
    """Centred coordinates on a common scale: one for a number, and up to `labels` for a category."""
    points = np.column_stack([c.indicators(labels) * 2 if c.block.categorical else c.tame for c in columns])
    return points - points.mean(axis=0)


def standardised(values: Array) -> Array:
    values = values - values.mean(axis=0)
    deviation = np.sqrt(np.square(values).mean(axis=0))
    return values / np.where(deviation > 0, deviation, 1)
