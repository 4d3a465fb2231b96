"""Distance covariance of two single columns by sorting, with no pass over all pairs of rows."""

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.dense import Dense
from hsic.grams.dense_pair import DensePair
from hsic.grams.gram import u_inner_from_sums
from hsic.grams.pair import GramPair
from hsic.kernels.base import KernelSet, Pairwise
from hsic.kernels.simple import Distance
from hsic.runtime.arrays import Array
from hsic.runtime.threads import parallel


def on_line(kernel_set: KernelSet | None) -> bool:
    """Whether `kernel_set` is the Distance kernel on one column."""
    if kernel_set is None or not isinstance(form := kernel_set.forms[0], Pairwise):
        return False
    return kernel_set.kernels == (Distance(),) and form.points.shape[1] == 1


def _distance_sums(ordered: Array) -> Array:
    """Each value's summed distance to the others along the last axis, which is sorted."""
    size, running = ordered.shape[-1], ordered.cumsum(axis=-1)
    return ordered * np.arange(2 - size, size + 1, 2) - 2 * running + running[..., -1:]


class Line(Dense):
    def __init__(self, kernel_set: KernelSet) -> None:
        super().__init__(kernel_set)
        self.raw_norm2 = 2 * self.n**2 * self.column.var()
        self.u_norm2 = self.u_centred(self.raw_norm2, self)[0]

    def _row_sums(self, formula: Pairwise) -> tuple[Array, Array]:
        self.column = formula.points[:, 0]
        self.order, self.sums = self.column.argsort(), np.empty(self.n)
        self.sums[self.order] = _distance_sums(self.column[self.order])
        return -self.sums, np.zeros(self.n)

    def u_centred(self, products: float, other: "Line") -> Array:
        """The inner product of the U-centred matrices, from that of the plain distances."""
        rows, totals = self.sums @ other.sums, self.sums.sum() * other.sums.sum()
        return np.full((1, 1), u_inner_from_sums(products, rows, totals, self.n))


class LinePair(DensePair):
    """Gives the statistic only. Nothing is stored for shuffling."""

    def __init__(self, x: Line, y: Line, estimator: Estimator) -> None:
        products = _distance_products(x.column[x.order], y.column[x.order])
        GramPair.__init__(self, x, y, estimator, x.u_centred(products, y), x.diagonal().T @ y.diagonal())


def _distance_products(x: Array, y: Array) -> float:
    """The sum of |x[i] - x[j]| * |y[i] - y[j]| over all i and j, for sorted x.

    Halve the rows again and again. Across a cut, the sign of x[i] - x[j] is known, and a row's summed distance in y to
    the other half is that to its whole block less that to its own half.
    """
    depth = max((len(x) // 8).bit_length() - 1, 0)
    # Copies of the last row make the halves equal, and what they add is taken off again.
    copies = -len(x) % 2**depth
    added = copies * (x[-1] - x) @ np.abs(y[-1] - y)
    x, y = (np.pad(values, (0, copies), mode="edge") for values in (x, y))
    order = y.argsort()
    ranks, ordered = np.empty(len(y), np.int32), y[order]
    ranks[order] = np.arange(len(y))

    def side(cut: int) -> Array:
        """For each smallest block, -1 or 1 by its side of this cut; 0 if there is no such cut."""
        blocks = np.arange(2**depth)
        return (blocks >> (depth - cut)) % 2 * 2 - 1 if 0 < cut <= depth else 0 * blocks

    def level(cuts: int) -> float:
        blocks = np.sort(ranks.reshape(2**cuts, -1), axis=1)
        weights = (x.reshape(2**depth, -1) * (side(cuts + 1) - side(cuts))[:, None]).ravel()
        return float(np.vdot(weights[order[blocks]], _distance_sums(ordered[blocks])))

    across = sum(parallel(level, range(depth + 1), seconds=1e-8 * len(x) * depth, step="Sorting"))
    x, y = (np.ascontiguousarray(values.reshape(2**depth, -1).T) for values in (x, y))
    within = sum(np.vdot(x[gap:] - x[:-gap], np.abs(y[gap:] - y[:-gap])) for gap in range(1, len(x)))
    return 2 * float(across + within - added)
