"""Distance covariance of two single columns by sorting, with no pass over all pairs of rows."""

from functools import lru_cache

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.dense import Dense
from hsic.grams.dense_pair import DensePair
from hsic.grams.gram import u_inner_from_sums
from hsic.grams.pair import GramPair
from hsic.kernels.base import KernelSet, Pairwise
from hsic.kernels.simple import Distance
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel

_UNCUT_ROWS = 250
"""Up to here, all pairs of rows cost less than any cut."""
_BLOCK_ROWS = 32
"""Cutting stops at blocks of between this many rows and twice as many."""
_EXPANSION = np.array([1.0, -1.0, -1.0, 1.0])[:, None, None]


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


def line_inners(x: Array, y: Array, estimator: Estimator) -> tuple[float, list[float], list[float]]:
    """The inner product of the centred distance matrices; their squared norms; and those before centring."""
    n, x_order = len(x), x.argsort()
    x, y = x[x_order], y[x_order]
    y_order = y.argsort()
    ordered = np.array([x, y[y_order]])
    # Taking off an actual value is exact for its neighbours.
    y = y - ordered[1, n // 2]
    ordered -= ordered[:, n // 2, None].copy()
    sums = _distance_sums(ordered)
    totals, own = sums.sum(axis=1).tolist(), np.vecdot(sums, sums).tolist()
    raw = (2 * n * np.vecdot(ordered, ordered) - 2 * ordered.sum(axis=1) ** 2).tolist()

    def centred(entries: float, rows: float, total: float) -> float:
        if estimator == "unbiased":
            return u_inner_from_sums(entries, rows, total, n)
        return entries - 2 * rows / n + total / n / n

    inner = centred(_distance_products(ordered[0], y), float(sums[0, y_order].dot(sums[1])), totals[0] * totals[1])
    return inner, [centred(raw[i], own[i], totals[i] * totals[i]) for i in (0, 1)], raw


def _distance_products(x: Array, y: Array) -> float:
    """The sum of |x[i] - x[j]| * |y[i] - y[j]| over all i and j, for sorted x.

    Halve the rows again and again. Across a cut, the sign of x[i] - x[j] is known, and a row's summed distance in y to
    the other half is that to its whole block less that to its own half.
    """
    if len(x) <= _UNCUT_ROWS:
        return _all_pairs(x[None], y[None])
    depth = (len(x) // _BLOCK_ROWS).bit_length() - 1
    # Copies of the last row make the halves equal, and what they add is taken off again.
    copies = -len(x) % 2**depth
    added = copies * (x[-1] - x).dot(np.abs(y[-1] - y))
    x, y = (np.concatenate([values, values[-1:].repeat(copies)]) for values in (x, y))
    order = y.argsort()
    ranks, ordered = np.empty(len(y), np.int32), y[order]
    ranks[order] = np.arange(len(y))
    x, y, signs = x.reshape(2**depth, -1), y.reshape(2**depth, -1), _signs(depth)

    def level(cuts: int) -> float:
        blocks = np.sort(ranks.reshape(2**cuts, -1), axis=1).astype(np.intp)
        return float(np.vdot((x * signs[cuts]).take(order.take(blocks)), _distance_sums(ordered.take(blocks))))

    across = sum(parallel(level, range(depth + 1), seconds=1e-8 * x.size * depth, step="Sorting"))
    within = sum(_all_pairs(x[some], y[some]) for some in spans(len(x), 2**16 // x.shape[1] ** 2))
    return 2 * float(across - added) + within


@lru_cache(maxsize=4)
def _signs(depth: int) -> Array:
    """For each number of cuts and each smallest block: its side of the next cut less its side of the last, each ±1."""
    sides = (np.arange(2**depth) >> np.arange(depth)[::-1, None]) % 2 * 2.0 - 1
    return np.diff(sides, axis=0, prepend=0, append=0)[..., None]


def _all_pairs(x: Array, y: Array) -> float:
    """The same sum within each row of x and y. One matrix product gives every (x[i] - x[j]) * (y[i] - y[j])."""
    terms = np.array([x * y, x, y, np.ones(x.shape)])
    products = terms.transpose(1, 2, 0) @ (terms[::-1] * _EXPANSION).swapaxes(0, 1)
    return float(np.abs(products, out=products).sum())
