"""What every representation of a variable's centred Gram matrices provides.

A doubly centred matrix splits into three orthogonal parts: its U-centred form (zero diagonal, zero row sums), a part
fixed by its diagonal less the diagonal's mean, and a part fixed by its trace. The unbiased estimator is the inner
product of the first parts and the biased one of all three, so these three describe both.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from hsic.grams.cubes import Cubes
from hsic.kernels.base import Kernel
from hsic.runtime.arrays import Array, Tensor

Estimator: TypeAlias = Literal["unbiased", "biased"]


@dataclass(frozen=True)
class Representation:
    """How one variable's Gram matrix was held.

    `name` is dense, features, cholesky, table, binned, nystrom or random features. `error` is the share of the
    kernel's trace that is left out, where that is known.
    """

    name: str
    rank: int | None = None
    error: float | None = 0.0
    exact: bool = True

    def __str__(self) -> str:
        rank = "" if self.rank is None else f", rank {self.rank}"
        return self.name + rank + (f", trace error {self.error:.1g}" if self.error and not self.exact else "")


class Norms:
    """The sizes of one variable's centred Gram matrices, one for each kernel of its bank, each divided by `scale`."""

    kernels: tuple[Kernel, ...]
    priors: Array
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
    def cubes(self) -> Cubes: ...

    def alignment(self) -> Array:
        """The cosines between the kernels' U-centred matrices."""
        norms = np.sqrt(np.where(self.u_norm2 > 0, self.u_norm2, np.inf))
        return self.u_inner() / norms / norms[:, None]
