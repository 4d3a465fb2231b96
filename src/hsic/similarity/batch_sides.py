"""One variable of a batch, as a whole centred Gram matrix or as centred features.

Each gives its `inner` product with another of its kind, and the `gradient` of
scale * (inner(other) - share * inner(itself) / 2) with respect to its rows.
"""

import math
from functools import lru_cache
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.gram import centring_effects
from hsic.grams.moments import u_inner_from_features
from hsic.kernels.distances import squared_distances
from hsic.kernels.median import middle_squares
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel, stream

_LIMITS = {4: (1e-5, 1e24), 8: (1e-8, 1e100)}
"""By the bytes of a float: the least share of a sum of squares that centring may leave, and the range of such sums."""


class Untrusted(Exception):
    """Plain arithmetic would not give this batch's value to the precision of its type."""


def require_digits(left: float, before: float, dtype: np.dtype) -> None:
    """Raise unless enough is `left` of a sum of squares. NaN fails too."""
    share, largest = _LIMITS[dtype.itemsize]
    if not (left > share * before and 1 / largest < left < largest):
        raise Untrusted


def _about_mean(values: Array) -> tuple[Array, Array, float]:
    """The centred rows, their squared norms, and the sum of those."""
    n = len(values)
    mean = _ones(n, values.dtype).dot(values) / n
    points = values - mean
    norms = np.vecdot(points, points)
    total = float(_ones(n, values.dtype).dot(norms))
    require_digits(total, n * float(mean.dot(mean)), values.dtype)
    return points, norms, total


@lru_cache(maxsize=8)
def _ones(n: int, dtype: np.dtype) -> Array:
    """A product with these is several times faster than `sum`."""
    return np.ones(n, dtype)


class FeatureSide:
    """The linear kernel, where there are fewer columns than rows."""

    def __init__(self, values: Array, kernel: Any, estimator: Estimator) -> None:
        self.n, self.unbiased = len(values), estimator == "unbiased"
        self.points, norms, self.trace = self._prepared(values)
        self.diagonal = norms - self.trace / self.n
        self.crosses: dict[int, Array] = {}
        self.norm2 = self.inner(self)
        # What the diagonal takes away cancels in the sum itself, and not entry by entry.
        require_digits(self.norm2 * 1e-3, float(self.diagonal.dot(self.diagonal)), values.dtype)

    def _prepared(self, values: Array) -> tuple[Array, Array, float]:
        return _about_mean(values)

    def _cross(self, other: Any) -> Array:
        return self.points.T.dot(other.points)

    def inner(self, other: "FeatureSide") -> float:
        cross = self._cross(other)
        self.crosses[id(other)], other.crosses[id(self)] = cross.T, cross
        whole = float(np.vdot(cross, cross))
        if not self.unbiased:
            return whole
        return u_inner_from_features(whole, float(self.diagonal.dot(other.diagonal)), self.trace * other.trace, self.n)

    def gradient(self, other: "FeatureSide", share: float, scale: float) -> Array:
        gradient = other.points.dot(self.crosses[id(other)] * (2 * scale))
        if share:
            gradient -= self.points.dot(self.crosses[id(self)] * (2 * scale * share))
        if self.unbiased:
            # The formula is linear in each row's squared norm.
            diagonal, trace = other.diagonal - share * self.diagonal, other.trace - share * self.trace
            rates = u_inner_from_features(0.0, diagonal, trace, self.n) * (2 * scale)
            gradient += self.points * rates[:, None]
            gradient -= rates.dot(self.points) / self.n
        return gradient


class UncopiedSide(FeatureSide):
    """For a large variable whose mean is not far from 0. The products are centred afterwards, which saves a copy."""

    def _prepared(self, values: Array) -> tuple[Array, Array, float]:
        def sums(rows: slice) -> tuple[Array, Array]:
            with np.errstate(all="ignore"):
                piece = values[rows]
                return _ones(len(piece), piece.dtype).dot(piece).astype(float), np.vecdot(piece, piece).astype(float)

        self.pieces = spans(self.n, max(1280, 2**18 // values.shape[1]))
        totals, norms = zip(*parallel(sums, self.pieces, seconds=values.size * 5e-10, step="Centring"), strict=True)
        self.mean: Array = np.sum(totals, axis=0) / self.n
        offset = float(self.mean @ self.mean)
        squares = np.concatenate(norms) - 2 * (values @ self.mean.astype(values.dtype)) + offset
        # An offset costs digits here as its square, and in a centred copy only as itself.
        require_digits(float(squares.sum()), 3e4 * self.n * offset, values.dtype)
        return values, squares, float(squares.sum())

    def _cross(self, other: Any) -> Array:
        def product(rows: slice) -> Array:
            with np.errstate(all="ignore"):
                return self.points[rows].T @ other.points[rows]

        total = np.outer(-self.n * self.mean, other.mean)
        for term in stream(
            product, min(self.pieces, other.pieces, key=len), seconds=self.n * total.size * 3e-11, step="Products"
        ):
            total += term
        return total


class GramSide:
    """The linear kernel, the delta kernel on one column, or any function of the distance."""

    def __init__(self, values: Array, kernel: Any, estimator: Estimator) -> None:
        self.kernel, self.n = kernel, len(values)
        n, least_size = self.n, 0.0
        if kernel.takes_labels and values.shape[1] == 1 and np.isfinite(values).all():
            gram = (values == values.T).astype(values.dtype)
        elif kernel.linear:
            self.points = _about_mean(values)[0]
            gram = self.points.dot(self.points.T)
        elif kernel.isotropic:
            self.points, _, spread = _about_mean(values)
            gram = self._of_distances(spread)
            # Similarities far below the 1 on the diagonal of a kernel with a bandwidth count as none.
            least_size = 1e-12 * float(gram[0, 0]) * n * n
        else:
            raise Untrusted
        if estimator == "unbiased":
            gram.reshape(-1)[:: n + 1] = 0
        sums = gram.dot(_ones(n, gram.dtype))
        effects = centring_effects(sums, float(sums.dot(_ones(n, gram.dtype))), n, estimator)
        self.gram, self.matrix = gram, gram - effects
        self.matrix -= effects[:, None]
        if estimator == "unbiased":
            self.matrix.reshape(-1)[:: n + 1] = 0
        self.norm2 = self.inner(self)
        require_digits(self.norm2, max(4 * n * float(effects.dot(effects)), least_size), gram.dtype)

    def _of_distances(self, spread: float) -> Array:
        kernel, squares = self.kernel, squared_distances(self.points, self.points)
        self.middle = middle_squares(squares) if kernel.needs_fit else ()
        self.bandwidth = sum(map(math.sqrt, self.middle)) / 2 if self.middle else getattr(kernel, "bandwidth", None)
        if self.bandwidth is not None:
            require_digits(self.bandwidth * self.bandwidth, spread / self.n, squares.dtype)
        self.rate = 1 / (self.bandwidth or 1.0)
        self.squares, self.apart = squares, squares if kernel.squared else np.sqrt(squares)
        return kernel.of_distances(self.apart, self.rate, np)

    def inner(self, other: "GramSide") -> float:
        return float(np.vdot(self.matrix, other.matrix))

    def gradient(self, other: "GramSide", share: float, scale: float) -> Array | None:
        kernel = self.kernel
        if kernel.takes_labels:
            return None
        # Centring is a projection, so the derivative by each similarity is the other centred matrix.
        weights = other.matrix
        if share:
            weights = weights - share * self.matrix
        if kernel.linear:
            return weights.dot(self.points) * (2 * scale)
        # From here on they are the derivatives by the squared distances.
        if kernel.squared:
            weights = weights * self.gram
            scale *= kernel.slope(1.0, self.rate, 1.0)
        else:
            weights = weights * kernel.slope(self.apart, self.rate, self.gram)
            weights /= np.where(self.apart > 0, self.apart, np.inf)
            scale /= 2
        gradient = self.points * weights.dot(_ones(self.n, weights.dtype))[:, None]
        gradient -= weights.dot(self.points)
        gradient *= 4 * scale
        if self.middle:
            self._follow_median(gradient)
        return gradient

    def _follow_median(self, gradient: Array) -> None:
        """Add the effect through the bandwidth, which takes back whatever stretching all the points would gain."""
        assert self.bandwidth is not None
        by_bandwidth = -float(np.vdot(gradient, self.points)) / self.bandwidth
        for square in self.middle:
            i, j = divmod(int((self.squares == square).argmax()), self.n)
            step = (self.points[i] - self.points[j]) * (by_bandwidth / 2 / math.sqrt(square))
            gradient[i] += step
            gradient[j] -= step
