"""The null moments of d-variable HSIC (Pfister, Bühlmann, Schölkopf and Peters 2018)."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hsic.nulls.gamma import gamma_logsf
from hsic.runtime.arrays import Array


@dataclass(frozen=True)
class Margins:
    """Averages over each variable's own Gram matrix, one entry for each variable."""

    n: int
    diagonal: Array
    entries: Array
    squares: Array
    squared_rows: Array
    """The mean of the squared row means."""
    own: Array
    """The biased statistic of as many copies of the variable as there are variables."""

    def permutation_mean(self) -> float:
        """The mean of the biased statistic when the variables' rows are paired at random."""
        n = self.n
        off_diagonal = (n * self.entries - self.diagonal) / (n - 1)
        return float((self.diagonal.prod() + (n - 1) * off_diagonal.prod()) / n - self.entries.prod())

    def effect(self, value: float) -> float:
        """`value` on a scale where copies of one variable give 1. For two variables that is CKA."""
        size = np.prod(np.maximum(self.own, 0) ** (1 / len(self.own)))
        return float(np.clip(value / size, -1, 1)) if size > 0 else 0.0

    def gamma_log_pvalue(self, biased: float) -> float:
        n, d = self.n, len(self.entries)
        if n < 4 * d - 2:
            raise ValueError(
                f"Gamma() needs at least {4 * d - 2} rows for {d} variables, and there are {n}. "
                "Use Permutation(), which is exact."
            )
        a, b, c = self.entries, self.squares, self.squared_rows

        def swapped(values: Array, others: Array, size: int = 1) -> float:
            """The sum, over every `size` variables, of the product of their `values` and the rest's `others`."""
            return sum(values[list(s)].prod() * np.delete(others, s).prod() for s in combinations(range(d), size))

        mean = (self.diagonal.prod() - swapped(self.diagonal, a) + (d - 1) * a.prod()) / n
        variance = b.prod() + (d - 1) ** 2 * a.prod() ** 2 + 2 * (d - 1) * (c.prod() - swapped(c, a * a))
        variance += swapped(b, a * a) - 2 * swapped(b, c) + 2 * swapped(c, a * a, 2)
        steps = np.arange(2 * d - 2)
        variance *= 2 * np.prod((n - 2 * d - steps) / (n - 2 - steps)) / (n * (n - 1))
        return gamma_logsf(biased, mean, variance) if mean > 0 and variance > 0 else 0.0


def own_statistic(rows: Array, d: int, power_mean: float) -> float:
    """The statistic of d copies of a Gram matrix, from its row means and the mean of its entries to the power d."""
    return float(power_mean + rows.mean() ** d - 2 * (rows**d).mean())
