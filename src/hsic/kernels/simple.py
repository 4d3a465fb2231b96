"""Kernels with no bandwidth."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hsic.inputs.levels import row_codes
from hsic.inputs.variables import Variable
from hsic.kernels.base import Features, FixedKernel, Isotropic, Pairwise
from hsic.kernels.distances import centred, distances
from hsic.runtime.arrays import Array, Tensor, as_double, namespace, to_numpy
from hsic.runtime.limits import require_count, require_positive


@dataclass(frozen=True)
class Linear(FixedKernel):
    """Similarity a . b. HSIC is then the sum of the squared covariances between columns."""

    linear = stationary = homogeneous = True

    def formula(self, a: Array, b: Array) -> Array:
        return as_double(a) @ as_double(b).T

    def form(self, x: Variable) -> tuple[Features, float]:
        points, unit = centred(x.numbers(self))
        return Features(points, np.ones((1, points.shape[1]))), unit * unit


@dataclass(frozen=True)
class Polynomial(FixedKernel):
    """Similarity (a . b + offset) ** degree."""

    degree: int = 2
    offset: float = 1.0

    def __post_init__(self) -> None:
        require_count("degree", self.degree)
        require_positive("offset", self.offset, or_zero=True)

    def formula(self, a: Array, b: Array) -> Array:
        return (Linear().formula(a, b) + self.offset) ** self.degree

    def omitted_constant(self, scale: float) -> float:
        return (self.offset / scale ** (1 / self.degree)) ** self.degree if self.offset else 0.0

    def form(self, x: Variable) -> tuple[Pairwise, float]:
        points = x.numbers(self)
        xp = namespace(points)
        unit = max(float(to_numpy(xp.max(xp.abs(points)))), self.offset**0.5) or 1.0
        offset = self.offset / unit / unit

        def similarity(a: Tensor, b: Tensor) -> Tensor:
            # Horner's rule without the constant offset ** degree, which would swamp small products.
            products = a @ b.T
            total = products
            for power in range(1, self.degree):
                total = total * (products + offset) + products * offset**power
            return total

        with np.errstate(over="ignore"):
            return Pairwise(points / unit, similarity, smooth=True), float(np.float64(unit) ** (2 * self.degree))


@dataclass(frozen=True)
class Distance(Isotropic):
    """Similarity ``|a| + |b| - |a - b|``. HSIC and CKA are then squared distance covariance and correlation."""

    sorts = homogeneous = True

    def of_distances(self, apart: Tensor, rate: Any, xp: Any) -> Tensor:
        return -apart

    def slope(self, apart: Any, rate: float, similarities: Any) -> Any:
        return -1.0

    def formula(self, a: Array, b: Array) -> Array:
        a, b, norm = as_double(a), as_double(b), namespace(a).linalg.vector_norm
        return norm(a, axis=1)[:, None] + norm(b, axis=1) - distances(a, b)

    def form(self, x: Variable) -> tuple[Pairwise, float]:
        points, unit = centred(x.numbers(self))
        return Pairwise(points, lambda a, b: -distances(a, b), zero_diagonal=True), unit


@dataclass(frozen=True)
class Delta(FixedKernel):
    """Similarity 1 for equal rows and 0 for others: the kernel for categories."""

    takes_labels = True

    def omitted_constant(self, scale: float) -> float:
        return 1.0

    def formula(self, a: Array, b: Array) -> Array:
        return as_double(namespace(a).all(a[:, None] == b, axis=2))

    def form(self, x: Variable) -> tuple[Pairwise, float]:
        codes = row_codes(to_numpy(x.values)).astype(float)[:, None]
        return Pairwise(
            codes, lambda a, b: namespace(a).astype(a == b.T, a.dtype) - 1, zero_diagonal=True, labels=True
        ), 1.0
