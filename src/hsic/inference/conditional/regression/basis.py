"""z in the forms that the learners use, and the functions of it that every regression starts from."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hsic.engine import planner
from hsic.grams.factor import product
from hsic.inference.conditional.columns import Covariate, Groups, coordinates, orthonormal, standardised
from hsic.inputs.levels import projection, row_codes
from hsic.runtime.arrays import Array
from hsic.runtime.limits import TooLargeError, require_memory

MAX_COLUMNS = 500
"""The most columns that a regression conditions on. A column may have any number of labels."""
_DENSE_LABELS = 300
"""How many labels, beside those of the column with most, get a function in the basis. The rest are backfitted."""
_SQUARED = 12
"""Up to this many coordinates, the basis has their products."""
_NEIGHBOURS = 2
_NEIGHBOUR_COLUMNS = 8
_OCTAVES = [slice(0, 3), slice(3, 6), slice(6, 12), slice(12, 24), slice(24, 48)]


@dataclass(frozen=True)
class Basis:
    """Blocks of centred functions of z. The ridge gives each block a penalty of its own."""

    values: Array
    gram: Array
    blocks: Array
    """The block of each function."""
    free: Array
    """Which functions go unpenalised."""
    groups: Groups
    """The labels within which the functions are centred, which fits a mean for each (Frisch and Waugh 1933)."""
    means: Array
    """Labels by functions: what that took out."""

    @classmethod
    def empty(cls, groups: Groups) -> "Basis":
        n = len(groups.codes)
        values = np.empty((n, 0), np.float32 if n > planner.SINGLE_BASIS_ROWS else float)
        return cls(values, np.empty((0, 0)), np.empty(0, int), np.empty(0, bool), groups, np.empty((len(groups), 0)))

    def extended(self, blocks: list[Array], *, free: bool = False) -> "Basis":
        if not blocks:
            return self
        raw = np.concatenate(blocks, axis=1, dtype=self.values.dtype)
        new = self.groups.centred(raw)
        cross = product(self.values, new)
        labels = self.blocks.max(initial=-1) + 1 + np.arange(len(blocks))
        return replace(
            self,
            values=np.hstack([self.values, new]),
            gram=np.block([[self.gram, cross], [cross.T, product(new, new)]]),
            blocks=np.append(self.blocks, np.repeat(labels, [block.shape[1] for block in blocks])),
            free=np.append(self.free, np.full(new.shape[1], free)),
            means=np.hstack([self.means, self.groups.means(raw)]),
        )

    def only(self, kept: Array) -> "Basis":
        """The functions where `kept` is true."""
        if kept.all():
            return self
        values, blocks = self.values.compress(kept, axis=1), np.unique(self.blocks[kept], return_inverse=True)[1]
        return Basis(values, self.gram[np.ix_(kept, kept)], blocks, self.free[kept], self.groups, self.means[:, kept])


class Predictors:
    """The columns of z, and what depends on them alone. Every variable that is regressed on z shares it."""

    def __init__(self, z: list[Covariate]) -> None:
        self.columns, self.n = z, len(z[0].block.values)
        if len(z) > MAX_COLUMNS:
            raise TooLargeError(
                f"z has {len(z):,} columns, and the limit is {MAX_COLUMNS} unless every column is categorical. "
                "Condition on fewer columns."
            )
        self.numeric = [column for column in z if not column.block.categorical]
        self.labelled = sorted((c for c in z if c.block.categorical), key=lambda c: -len(c.levels.values))
        self.points = coordinates(z, 12)
        width = self.points.shape[1] + _DENSE_LABELS + 1000
        require_memory(8.0 * self.n * width, f"A regression on {self.n:,} rows", "Test a random sample of the rows.")
        self.order = projection(self.points).argsort(kind="stable")

    def rows(self, count: int) -> Array:
        """At most `count` rows that stand for all of them, whatever their order."""
        return self.order[:: -(-self.n // count)]

    def design(self) -> Array:
        """For a user's regressor: the numbers as they were given, then an indicator for each label."""
        labels = sum(len(column.levels.values) for column in self.labelled)
        require_memory(24.0 * self.n * labels, f"Indicators of {labels:,} labels", "Leave the regressor out.")
        numbers = [column.block.values for column in self.numeric]
        return np.hstack([*numbers, *(column.indicators(labels) for column in self.labelled)], dtype=float)

    @cached_property
    def groupings(self) -> list[Groups]:
        """The sets of labels that may each have a curve of their own: every column, and all of them crossed."""
        codes = [column.codes for column in self.labelled]
        return [Groups(each) for each in ([*codes, row_codes(np.column_stack(codes))] if len(codes) > 1 else codes)]

    @cached_property
    def groups(self) -> Groups:
        """The labels that each get a mean: all columns crossed if there are rows to spare, else the one with most."""
        if not self.groupings:
            return Groups(np.zeros(self.n, np.intp))
        return self.groupings[-1 if len(self.groupings[-1]) <= self.n // 6 else 0]

    def has_means(self, groups: Groups) -> bool:
        return self.groups in (groups, self.groupings[-1])

    @cached_property
    def neighbours(self) -> Any:
        """A sparse matrix that takes values to their mean over each row's nearest other rows in z."""
        from scipy.sparse import csr_array
        from scipy.spatial import KDTree

        numbers = [column.tame for column in self.numeric[:_NEIGHBOUR_COLUMNS]]
        # Rows with other labels are further away than any with the same.
        points = np.column_stack([*numbers, 100.0 * [self.groups, *self.groupings][-1].codes])[self.order]
        # An approximate search is many times faster in several dimensions.
        found = KDTree(points).query(points, _NEIGHBOURS + 1, eps=0 if len(numbers) <= 3 else 2)[1]
        rows, others = self.order.repeat(_NEIGHBOURS + 1), self.order[found.ravel()]
        apart = rows != others
        weights = np.full(apart.sum(), 0.5 / _NEIGHBOURS)
        nearest = csr_array((weights, (rows[apart], others[apart])), shape=(self.n, self.n))
        return nearest + nearest.T

    @cached_property
    def neighbour_error(self) -> float:
        """The standard error of the sum of two unrelated variables' products with `neighbours`, over that without."""
        return float(np.sqrt(np.square(self.neighbours.data).sum() / self.n))

    def alike_nearby(self, residuals: Array, remove: Callable[[Array], Array]) -> bool:
        """Whether neighbours in z have clearly similar residuals, by Moran's I, which means that a trend is left.

        A fit makes neighbours' residuals unlike, so they are compared with what `remove` leaves of pure noise.
        """
        noise = np.empty((self.n, 8))
        noise[self.order] = np.random.default_rng(0).standard_normal(noise.shape)
        both = standardised(np.hstack([remove(noise), residuals]))
        products = both * (self.neighbours @ both)
        excess = products[:, 8:].sum(axis=0) - products[:, :8].sum(axis=0).mean()
        return bool((excess > 3 * np.sqrt(2 * np.square(products[:, 8:]).sum(axis=0))).any())

    @cached_property
    def _quadratics(self) -> Array:
        return orthonormal(self.groups.centred(np.hstack([self.points, self._squares()])))

    def may_explain(self, values: Array) -> bool:
        """False if no standardised column of `values` follows a quadratic in z more than noise would, at level 0.01."""
        from scipy.special import chdtri

        if self.points.shape[1] > _SQUARED:
            return True
        return bool(np.square(self._quadratics @ values).sum(axis=0).max() > chdtri(len(self._quadratics), 0.01))

    def _order_statistics(self) -> Array:
        """Each row's standardised numbers in order, if there are few, which gives their least, median and largest."""
        if not 3 <= len(self.numeric) <= 12:
            return np.empty((self.n, 0))
        return np.sort(np.column_stack([column.tame for column in self.numeric]), axis=1)

    def _squares(self) -> Array:
        """Products of pairs of coordinates, if there are few. They follow a curved trend into the sparse tails."""
        i, j = np.triu_indices(self.points.shape[1] if self.points.shape[1] <= _SQUARED else 0)
        return self.points[:, i] * self.points[:, j]

    @cached_property
    def basis(self) -> Basis:
        """Lines, products, labels, and the cosines of each number, an octave to a block."""
        n, numeric = self.n, self.numeric
        lines = [column.tame for column in numeric] + [c.values for c in numeric if c.tame is not c.values]
        harmonics = int(np.clip((60 if n < 5000 else 120) / max(len(numeric), 1), 2, min(3 * n**0.5, 48)))
        curves = [column.cosines(harmonics) for column in numeric]
        blocks = [np.column_stack(lines)] if lines else []
        blocks += [block for block in (self._squares(), self._order_statistics()) if block.size]
        blocks += [curve[:, octave] for curve in curves for octave in _OCTAVES if octave.start < curve.shape[1]]
        others = [c for c, own in zip(self.labelled, self.groupings, strict=False) if not self.has_means(own)][::-1]
        counts = np.cumsum([len(column.levels.values) for column in others])
        blocks += [c.indicators(_DENSE_LABELS) for c, used in zip(others, counts, strict=True) if used <= _DENSE_LABELS]
        return Basis.empty(self.groups).extended(blocks)
