"""Columns in forms that suit a regression, whatever their units."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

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
    def unit(self) -> float:
        """What one unit of `tame` stands for in the data: their deviation, or that of a normal with their quartiles."""
        size = np.abs(self.levels.values).max()
        values = (self.levels.values / size)[self.codes]
        spread = 0.0 if self.tame is self.values else np.ptp(np.quantile(values, [0.25, 0.75])) / 1.349
        return float(size * (spread or values.std()))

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


def has_no_columns(z: Any) -> bool:
    """Whether z is empty, as at the start of a causal search."""
    if hasattr(z, "shape"):
        return len(z.shape) == 2 and z.shape[1] == 0
    return z is None or (isinstance(z, list | tuple | Mapping) and not z)


def columns_of(x: Variable, *, categorical: bool = False) -> list[Covariate]:
    """The columns that vary. With `categorical`, numbers are taken as labels."""
    columns = (
        Covariate(replace(block, values=block.values[:, j : j + 1], categorical=categorical or block.categorical))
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


class Groups:
    """The rows that share a code."""

    def __init__(self, codes: Array) -> None:
        self.codes, self.sizes = codes, np.bincount(codes)

    def __len__(self) -> int:
        return len(self.sizes)

    def design(self, functions: Array) -> Any:
        """A sparse matrix with a column for each group and function, which is 0 outside that group."""
        from scipy.sparse import csr_array

        n, width = functions.shape
        places = (self.codes[:, None] * width + np.arange(width)).ravel()
        return csr_array((functions.ravel(), places, np.arange(n + 1) * width), shape=(n, len(self) * width))

    @cached_property
    def _members(self) -> Any:
        return self.design(np.ones((len(self.codes), 1))).T

    def means(self, values: Array) -> Array:
        """Groups by columns."""
        if len(self) == 1:
            return values.mean(axis=0, dtype=float, keepdims=True)
        return np.asarray(self._members @ values / np.maximum(self.sizes, 1)[:, None])

    def centred(self, values: Array) -> Array:
        """`values` less their mean in each group."""
        means = self.means(values).astype(values.dtype)
        return values - (means if len(self) == 1 else means[self.codes])

    def leverage(self) -> Array:
        """Each row's weight in its group's mean. A group's only row has no residual, and so nothing to correct."""
        return 1 / np.maximum(self.sizes, 2)[self.codes]


def unless_rounding(residuals: Array, values: Array, share: float = 1e-9) -> Array:
    """`residuals`, with 0 in each column that is too small a `share` of its `values` to be more than rounding."""
    return residuals * (np.square(residuals).sum(axis=0) > share * np.square(values).sum(axis=0))


def support(function: Array, residuals: Array) -> Array:
    """The squared score of a function under White's (1980) variance: at most the number of rows that speak for it."""
    products = function * residuals
    return np.asarray(np.square(products.sum(axis=-1)) / (np.square(products).sum(axis=-1) + 1e-30))


def orthonormal(columns: Array) -> Array:
    """Orthonormal rows that span the same space as `columns`."""
    sizes = np.linalg.norm(columns, axis=0)
    columns = columns / np.maximum(sizes, 1e-6 * sizes.max() or 1.0)
    values, vectors = np.linalg.eigh(columns.T @ columns)
    kept = values > 1e-8 * values[-1]
    return np.asarray((vectors[:, kept] / np.sqrt(values[kept])).T @ columns.T)
