"""Euclidean distances that stay accurate for any offset, unit and outlier."""

import math

import numpy as np

from hsic.runtime.arrays import Tensor, namespace, spans, to_numpy


def centred(points: Tensor) -> tuple[Tensor, float]:
    """The points less a typical row and divided by a power of two near their range; and that power."""
    xp = namespace(points)
    # Any value from the bulk of each column will do, and subtracting one is exact for its neighbours.
    some = xp.sort(points[:: max(1, points.shape[0] // 64)], axis=0)
    points = points / 2 - some[some.shape[0] // 2] / 2
    half = max(float(to_numpy(xp.max(points))), -float(to_numpy(xp.min(points))))
    limit = 1022 if points.dtype == xp.float64 else 126
    unit = 2.0 ** min(max(math.frexp(half)[1], 1 - limit), limit)
    points /= unit
    return points, 2 * unit


def squared_distances(a: Tensor, b: Tensor) -> Tensor:
    """Squared distances between the rows of `a` and of `b`; exactly 0 between equal rows."""
    xp = namespace(a)
    if a.shape[1] <= 2:
        squares = (a[:, :1] - b[:, 0]) ** 2
        return squares if a.shape[1] == 1 else squares + (a[:, 1:] - b[:, 1]) ** 2
    norms = xp.vecdot(a, a)[:, None]
    squares = (-2 * a) @ b.T
    squares += norms
    squares += norms.T if b is a else xp.vecdot(b, b)
    # Between points much closer to each other than to the origin, the product above has lost its digits.
    least = norms * xp.finfo(a.dtype).eps ** (1 / 3)
    if b is a and xp is np:
        # Mostly it is only each point and itself.
        diagonal = squares.reshape(-1)[:: len(a) + 1]
        diagonal[:] = np.inf
        all_apart = squares.min() >= least.max()
        diagonal[:] = 0
        if all_apart:
            return squares
    close = xp.nonzero(xp.reshape(squares < least, (-1,)))[0]
    for span in spans(close.shape[0], 2**20 // a.shape[1]):
        rows, columns = close[span] // b.shape[0], close[span] % b.shape[0]
        differences = a[rows] - b[columns]
        squares[rows, columns] = xp.vecdot(differences, differences)
    return squares


def distances(a: Tensor, b: Tensor) -> Tensor:
    xp = namespace(a)
    if a.shape[1] == 1:
        return xp.abs(a - b[:, 0])
    squares = squared_distances(a, b)
    if xp is np:
        return np.sqrt(squares, out=squares)
    # The square root has no gradient at 0.
    apart = squares > 0
    return xp.where(apart, xp.sqrt(xp.where(apart, squares, 1.0)), 0.0)
