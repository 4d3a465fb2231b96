"""Two variables with few distinct values or bins. Their table of counts is all that a test needs."""

from functools import cached_property

import numpy as np

from hsic.engine.schemes import in_batches
from hsic.engine.statistic import Estimator
from hsic.grams.factor import Factor
from hsic.grams.factor_pair import FactorPair, Working
from hsic.grams.random_tables import random_tables
from hsic.inputs.levels import Levels
from hsic.runtime.arrays import Array


def count_table(x_codes: Array, y_codes: Array, shape: tuple[int, int], counts: Array | None = None) -> Array:
    """How many rows have each pair of codes, each taken `counts` times. The tables of separate rows add up."""
    return np.bincount(x_codes * shape[1] + y_codes, counts, shape[0] * shape[1]).astype(np.int64).reshape(shape)


class TablePair(FactorPair):
    """A shuffle is a random table with the same margins, whose cost hardly depends on the number of rows."""

    draws_tables = True

    def __init__(self, x: Factor, y: Factor, estimator: Estimator, table: Array | None = None) -> None:
        """Without `table`, it is counted from the factors' codes."""
        if table is None:
            assert x.codes is not None
            assert y.codes is not None
            table = count_table(x.codes, y.codes, (len(x.basis), len(y.basis)))
        self.table = table
        super().__init__(x, y, estimator, truncate=False)

    @staticmethod
    def seconds_for(x: Factor, y: Factor, count: int) -> float:
        return 5e-4 + (count + 1) * (len(x.basis) * len(y.basis) * 1.1e-7 + x.rank * y.rank * 5e-9)

    def counted(self) -> tuple[Levels, Levels, Array]:
        """Levels that were not given have no values, and their codes tell which rows hold them."""
        x, y = (
            factor.levels or Levels(np.zeros(0), self.table.sum(axis=axis), factor.codes)
            for factor, axis in ((self.x, 1), (self.y, 0))
        )
        return x, y, self.table

    def _observed(self) -> tuple[Array, Array]:
        x, y = self.x, self.y
        return x.basis.T @ self.table @ y.basis, x.level_diagonals.T @ self.table @ y.level_diagonals

    @cached_property
    def dtype(self) -> type:
        return np.float64

    def shuffled(self, count: int, rng: np.random.Generator) -> Array:
        x, y = self.working
        rows, columns = self.table.sum(axis=1), self.table.sum(axis=0)

        def draw(size: int, rng: np.random.Generator) -> Array:
            return self._table_scores(x, y, random_tables(rows, columns, size, rng))

        size, seconds = max(16, 2**18 // self.table.size), self.seconds_for(self.x, self.y, count)
        drawn = in_batches(draw, count, size, rng, seconds=seconds)
        return np.concatenate([self._table_scores(x, y, self.table[None]), drawn])

    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        x, y = self.working
        # Counting a table costs less than multiplying the features once each cell has many rows.
        if x.codes is None or y.codes is None or self.n < 8 * self.table.size or min(len(x_orders), len(y_orders)) > 1:
            return super().crossed(x_orders, y_orders)
        shape = len(x.basis), len(y.basis)
        tables = [[count_table(rows, y.codes[j], shape) for j in y_orders] for rows in map(x.codes.take, x_orders)]
        return np.array([self._table_scores(x, y, np.array(row)) for row in tables])

    def _table_scores(self, x: Working, y: Working, tables: Array) -> Array:
        tables = tables.astype(float)
        squares = x.weights @ (x.basis.T @ tables @ y.basis) ** 2 @ y.weights.T
        return self.to_scores(squares, lambda: x.diagonals.T @ tables @ y.diagonals)
