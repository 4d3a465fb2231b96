"""The null moments of d-variable HSIC (Pfister, Bühlmann, Schölkopf and Peters 2018)."""

from dataclasses import dataclass

import numpy as np

from hsic.grams.pair import require_gamma_rows
from hsic.runtime.arrays import Array


@dataclass(frozen=True)
class GramMeans:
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

    def require_contrast(self) -> None:
        """Raise unless two kernels at least vary by enough for the statistic to rise above rounding error."""
        contrasts = np.sort(1 - self.entries**2 / np.maximum(self.squares, 1e-300)).clip(0)
        if np.sqrt(contrasts[-2:].prod()) < 1e-12 * self.n:
            raise ValueError(
                "To these kernels all rows look alike, so the joint statistic would be rounding error. "
                "Choose bandwidths near the distances between rows, or leave them out."
            )

    def effect(self, value: float) -> float:
        """`value` on a scale where copies of one variable give 1. For two variables that is CKA."""
        size = np.prod(np.maximum(self.own, 0) ** (1 / len(self.own)))
        return float(np.clip(value / size, -1, 1)) if size > 0 else 0.0

    def gamma_moments(self) -> tuple[float, float]:
        """The null mean and variance of the biased statistic, as R's dHSIC takes them."""
        n, d = self.n, len(self.entries)
        require_gamma_rows(n, d)
        a, b, c = self.entries, self.squares, self.squared_rows
        # The paper's sums of products nearly cancel. Regrouped, they run over two sets of at least two variables each,
        # and every term is positive. The tables are indexed by the sets' sizes so far: 0, 1, or more.
        grow = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 1]])
        means, variances = np.eye(3)[0], np.diag([1.0, 0, 0])
        for j in range(d):
            means = a[j] * means + (self.diagonal[j] - a[j]) * grow @ means
            in_one, in_both = grow @ variances + variances @ grow.T, grow @ variances @ grow.T
            variances = a[j] ** 2 * variances + (c[j] - a[j] ** 2) * in_one + (b[j] - 2 * c[j] + a[j] ** 2) * in_both
        mean, variance = means[2] / n, variances[2, 2]
        steps = np.arange(2 * d - 2)
        variance *= 2 * np.prod((n - 2 * d - steps) / (n - 2 - steps)) / (n * (n - 1))
        return mean, variance


def own_statistic(rows: Array, d: int, power_mean: float) -> float:
    """The statistic of d copies of a Gram matrix, from its row means and the mean of its entries to the power d."""
    return float(power_mean + rows.mean() ** d - 2 * (rows**d).mean())
