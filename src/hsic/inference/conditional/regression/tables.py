"""A trend that is a table: a value for each band of one column, or for each pair of bands of two.

This is a decision table (Kohavi 1995). All its cells share a few thresholds, so it learns a staircase or a checkerboard
from rows that are too few to show each cell as a rule of its own.
"""

from itertools import combinations

import numpy as np

from hsic.inference.conditional.columns import support
from hsic.inference.conditional.regression.rules import Cuts
from hsic.inference.conditional.regression.smoother import Smoother
from hsic.runtime.arrays import Array

_MOST_CUTS = 24
_MOST_COLUMNS = 12
_PRICE = 1.5
"""What each cell must gain, in variances of the noise, of which it gains 1 by chance."""


class Table:
    """Thresholds on two columns. Each is the number of rows that lie below it."""

    def __init__(self, cuts: Cuts, target: Array, columns: tuple[int, ...]) -> None:
        self.cuts, self.target = cuts, target
        self.thresholds: dict[int, list[int]] = {column: [] for column in columns}

    def cells(self) -> Array:
        cells = np.zeros(self.cuts.n, np.int16)
        for column, own in self.thresholds.items():
            cells = cells * (len(own) + 1) + np.sort(own).searchsorted(self.cuts.ranks[column], side="right")
        return cells.astype(np.int16)

    def gains(self, column: int) -> Array:
        """For each new threshold on `column`, the fall in the sum of squares from splitting every cell there."""
        order = self.cuts.orders[column]
        cells, values = self.cells()[order], self.target[order]
        sizes, grouped = np.bincount(cells), cells.argsort(kind="stable")
        values = values - (np.bincount(cells, values) / np.maximum(sizes, 1))[cells]
        # Cell by cell, in the column's order. Each cell sums to 0, so the running sum starts afresh in the next.
        own = cells[grouped]
        below = np.arange(1, len(own) + 1) - (sizes.cumsum() - sizes)[own]
        gains = np.square(values[grouped].cumsum()) / np.maximum(below * (1 - below / sizes[own]), 0.5)
        changes = np.empty(len(own))
        changes[grouped] = np.diff(gains, prepend=0)
        return np.asarray(changes.cumsum()[:-1] * self.cuts.between[column])

    def __len__(self) -> int:
        return sum(map(len, self.thresholds.values()))

    def grow(self, noise: float) -> None:
        """Add thresholds while they gain more than noise of this variance would."""
        while len(self) < _MOST_CUTS and (best := self._best(noise)):
            self.thresholds[best[0]].append(best[1])

    def _best(self, noise: float) -> tuple[int, int] | None:
        best, most = None, 2 * np.log(self.cuts.n) * noise
        for column in self.thresholds:
            gains = self.gains(column)
            split = 1 + sum(len(own) for other, own in self.thresholds.items() if other != column)
            if (gain := gains.max() - split * noise) > most:
                best, most = (column, int(gains.argmax()) + 1), gain
        return best

    def polish(self, noise: float) -> None:
        """Place each threshold again, given the others, or drop it."""
        for column, own in self.thresholds.items():
            for _ in range(len(own)):
                del own[0]
                gains = self.gains(column)
                if gains.max() > 2 * np.log(self.cuts.n) * noise:
                    own.append(int(gains.argmax()) + 1)


def find_table(cuts: Cuts, target: Array, smoother: Smoother, residuals: Array) -> Array | None:
    """Rows by the cells of a table for `target`, if that adds to the `smoother`, which leaves these `residuals`."""
    (grid, bins), noise = cuts.grid, float(residuals.var())
    count, width = min(len(bins), _MOST_COLUMNS), grid.shape[1] + 1

    def unexplained(columns: tuple[int, ...]) -> float:
        cells = bins[columns[0]] * width + bins[columns[-1]]
        sizes = np.bincount(cells)
        explained = np.square(np.bincount(cells, target)) @ (1 / np.maximum(sizes, 1))
        return float(target @ target - explained) / max(cuts.n - np.count_nonzero(sizes), 1)

    columns = min(combinations(range(count), min(count, 2)), key=unexplained)
    # Two columns must hold most of the trend.
    if unexplained(columns) > (2 * noise + target.var()) / 3:
        return None
    table = Table(cuts, target, columns)
    # On a checkerboard, no threshold gains anything until the other column has one.
    table.thresholds[columns[-1]] = [int(cut) for cut in np.unique(grid[columns[-1]])]
    table.grow(noise)
    table.thresholds[columns[-1]] = []
    table.grow(noise)
    table.polish(noise)
    cells = np.unique(table.cells(), return_inverse=True)[1]
    if not 3 < cells.max() < min(cuts.n // 4, 200):
        return None
    indicators = np.equal.outer(cells, np.arange(1, cells.max() + 1)).astype(float)
    left = smoother.residuals(indicators)
    cross = indicators.T @ residuals
    heights = np.linalg.solve(indicators.T @ left + 1e-6 * np.eye(len(cross)), cross)
    enough = heights @ cross / noise > _PRICE * len(cross) + 4 * len(table)
    return indicators if enough and support(left @ heights, residuals) > len(cross) else None
