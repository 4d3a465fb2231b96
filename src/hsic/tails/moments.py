"""The exact third moment of HSIC under uniformly random pairing (Kazi-Aoual et al. 1995).

Expand the cube, and group its terms by which of their row indices coincide. The mean of a group is its sum over x's
matrix times its sum over y's, over the number of ways to choose its distinct indices. Zero row sums reduce each such
sum to the five in `ThirdMoments`.
"""

import math
from dataclasses import dataclass

import numpy as np

from hsic.runtime.arrays import Array

# Three off-diagonal entries: (terms, distinct indices, multiple of `entries`, multiple of `triangles`).
EDGE_PATTERNS = [
    (4, 2, 1, 0),
    (24, 3, -1, 0),
    (8, 3, 0, 1),
    (14, 4, 2, 0),
    (24, 4, 1, -1),
    (12, 5, -4, 2),
    (1, 6, 16, -8),
]
# Two off-diagonal entries and a diagonal one: (terms, distinct indices, multiple of `rows`).
_TWO_EDGES = [(4, 2, 1), (2, 3, -2), (12, 3, -1), (4, 4, 3), (4, 4, 2), (1, 5, -8)]
# One off-diagonal entry and two diagonal ones: (terms, distinct indices, multiple of `edges`).
_ONE_EDGE = [(2, 2, 1), (4, 3, -1), (1, 4, 2)]


@dataclass(frozen=True)
class ThirdMoments:
    """With A the U-centred matrix and a the centred diagonal. Each field is a number, or has one for each kernel."""

    entries: Array
    """The sum of A[i, j] ** 3."""
    triangles: Array
    """The trace of A @ A @ A."""
    rows: Array
    """The sum of a[i] * A[i, j] ** 2."""
    edges: Array
    """a @ A @ a."""
    diagonal: Array
    """The sum of a[i] ** 3."""
    effective_rows: Array
    """How many rows of equal size would concentrate the squares of A as much as its rows do."""

    @classmethod
    def stack(cls, each: "list[ThirdMoments]") -> "ThirdMoments":
        return cls(*np.array([list(vars(cubes).values()) for cubes in each]).T)


def third_moment(x: ThirdMoments, y: ThirdMoments, n: int, estimator: str) -> Array:
    """The third central moment of the inner product, for x's kernels by y's."""

    def chance(terms: int, indices: int) -> float:
        return terms / math.perm(n, indices) if indices <= n else 0.0

    moment = sum(
        chance(terms, indices) * np.outer(s * x.entries + t * x.triangles, s * y.entries + t * y.triangles)
        for terms, indices, s, t in EDGE_PATTERNS
    )
    if estimator == "biased":
        weight = n / (n - 2)
        two, one = (sum(chance(terms, k) * m * m for terms, k, m in table) for table in (_TWO_EDGES, _ONE_EDGE))
        moment += 3 * weight * two * np.outer(x.rows, y.rows) + 3 * weight**2 * one * np.outer(x.edges, y.edges)
        moment += weight**3 * n / ((n - 1) * (n - 2)) * np.outer(x.diagonal, y.diagonal)
    return np.asarray(moment)
