"""What every representation of a variable's centred Gram matrices provides.

A doubly centred matrix splits into three orthogonal parts: its U-centred form (zero diagonal, zero row sums), a part
fixed by its diagonal less the diagonal's mean, and a part fixed by its trace. The unbiased estimator is the inner
product of the first parts and the biased one of all three, so these three describe both.
"""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator, Representation
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array, Tensor
from hsic.tails.moments import ThirdMoments


def row_effects(sums: Tensor, total: Tensor, n: Any) -> Tensor:
    """U-centring (Székely and Rizzo 2014) takes effects[i] + effects[j] from each entry off the diagonal.

    `sums` are those of the rows without their diagonal entries, and `total` is the sum of them all.
    """
    return sums / (n - 2) - total / (2 * (n - 1) * (n - 2))


def centring_effects(sums: Tensor, total: Tensor, n: Any, estimator: Estimator) -> Tensor:
    """`row_effects`, or for the biased estimator those of double centring, whose `sums` include the diagonal."""
    return row_effects(sums, total, n) if estimator == "unbiased" else sums / n - total / (2 * n * n)


def u_inner_from_sums(entries: Tensor, rows: Tensor, totals: Tensor, n: Any) -> Tensor:
    """The inner product of two U-centred matrices (Song et al. 2012), without forming them.

    The arguments are the inner products of the plain matrices off their diagonals, their row sums and their totals.
    """
    return entries - 2 * rows / (n - 2) + totals / ((n - 1) * (n - 2))


class Norms:
    """The sizes of one variable's centred Gram matrices, one for each of its kernels, each divided by `scale`."""

    kernels: tuple[Kernel, ...]
    search_weights: Array
    n: int
    scale: float
    representation: Representation

    trace: Tensor
    u_norm2: Tensor
    """The squared norms of the U-centred matrices: exactly 0 where they are only rounding error."""
    diagonal_norm2: Tensor

    def norm2(self, estimator: Estimator) -> Tensor:
        if estimator == "unbiased":
            return self.u_norm2
        return self.u_norm2 + self.diagonal_norm2 * (self.n / (self.n - 2)) + self.trace**2 / (self.n - 1)


class Gram(Norms, ABC):
    """Centred Gram matrices whose rows are at hand."""

    @abstractmethod
    def diagonal(self) -> Tensor:
        """Rows by kernels: the diagonals of the doubly centred matrices, less their means."""

    @abstractmethod
    def centred_rows(self, rows: slice) -> Array:
        """Rows of the first kernel's doubly centred matrix."""

    @abstractmethod
    def u_inner(self) -> Array:
        """Kernels by kernels: the inner products of the U-centred matrices."""

    @property
    @abstractmethod
    def spectra(self) -> list[Array]:
        """For each kernel, the leading eigenvalues of its centred matrix, the largest first."""

    @property
    @abstractmethod
    def third_moments(self) -> ThirdMoments: ...

    def alignment(self) -> Array:
        """The cosines between the kernels' U-centred matrices."""
        norms = np.sqrt(np.where(self.u_norm2 > 0, self.u_norm2, np.inf))
        return self.u_inner() / norms / norms[:, None]
