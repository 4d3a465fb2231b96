"""Similarities that the user supplies, and the reading of a `kernel=` argument."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np

from hsic.inputs.variables import Variable
from hsic.kernels.base import FixedKernel, Kernel, Pairwise
from hsic.runtime.arrays import Array, Tensor, as_double, namespace, spans, to_numpy, widest_float

KernelLike: TypeAlias = Kernel | Callable[[Any, Any], Any]
KernelChoice: TypeAlias = KernelLike | tuple[KernelLike, ...]
"""One kernel for both variables, or a pair: for x, for y."""


@dataclass(frozen=True)
class Precomputed(FixedKernel):
    """The variable is itself a symmetric n by n matrix of similarities."""

    takes_rows = False

    def formula(self, a: Array, b: Array) -> Array:
        return as_double(a) + 0

    def form(self, x: Variable) -> tuple[Pairwise, float]:
        matrix = x.numbers(self) if x.kept is None else x.numbers(self)[:, x.kept]
        xp = namespace(matrix)
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"Precomputed() needs a square matrix, and {x.role} is {matrix.shape[0]} by {matrix.shape[1]}. "
                "To leave out an observation, remove both its row and its column."
            )
        values = to_numpy(matrix)
        unit = float(max(values.max(), -values.min())) or 1.0
        for rows in spans(x.n, 256):
            _require_symmetric(values[rows], values[:, rows], unit, f"The precomputed matrix {x.role}")

        def similarity(a: Tensor, b: Tensor) -> Tensor:
            return matrix[xp.astype(a, xp.int64), xp.astype(b[:, 0], xp.int64)] / unit

        return Pairwise(
            xp.arange(x.n, dtype=matrix.dtype, device=matrix.device)[:, None], similarity, definite=False
        ), unit


@dataclass(frozen=True)
class Custom(FixedKernel):
    """A user's callable `function(a, b)`, checked."""

    function: Any

    def fitted(self, x: Variable) -> Self:
        return type(self)(self.function.fit(x.values) or self.function) if hasattr(self.function, "fit") else self

    def formula(self, a: Tensor, b: Tensor) -> Tensor:
        xp = namespace(a)
        matrix = self.function(a, b)
        if xp is np or isinstance(matrix, np.ndarray):
            matrix = xp.asarray(np.array(matrix, dtype=float), dtype=widest_float(a), device=a.device)
        matrix = as_double(matrix)
        if tuple(matrix.shape) != (a.shape[0], b.shape[0]):
            raise ValueError(
                f"{self} returned shape {tuple(matrix.shape)} for {a.shape[0]} and {b.shape[0]} rows. "
                "A kernel takes two 2-D arrays and returns the matrix of similarities between their rows."
            )
        if not xp.all(xp.isfinite(matrix)):
            raise ValueError(f"{self} returned a similarity that is NaN or infinite.")
        return matrix

    def unchecked(self, points: Tensor) -> Tensor:
        function = (self.function.fit(points) or self.function) if hasattr(self.function, "fit") else self.function
        return function(points, points)

    def form(self, x: Variable) -> tuple[Pairwise, float]:
        some = to_numpy(self.formula(x.values[:32], x.values[:32]))
        _require_symmetric(some, some, np.abs(some).max(), str(self))
        return Pairwise(x.values, self.formula, definite=False), 1.0

    def __str__(self) -> str:
        return getattr(self.function, "__name__", None) or repr(self.function)

    def to_dict(self) -> dict[str, Any]:
        return {"name": str(self)}


def _require_symmetric(rows: Array, columns: Array, size: float, what: str) -> None:
    if np.abs(rows - columns.T).max() > 1e-5 * size:
        raise ValueError(f"{what} is not symmetric: the similarity of a to b must equal that of b to a.")


def as_kernel(kernel: Any) -> Kernel:
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type):
        raise TypeError(f"kernel must be an instance: write {kernel.__name__}(), with the parentheses.")
    if callable(kernel):
        return Custom(kernel)
    raise TypeError(f"kernel must be a kernel such as hsic.Gaussian(), or a function k(a, b), not {kernel!r}.")


def one_each(choice: Any, name: str, count: int = 2) -> tuple[Any, ...]:
    """An argument that is one value for all variables, or one for each."""
    if not isinstance(choice, tuple | list):
        return (choice,) * count
    if len(choice) != count:
        raise ValueError(f"{name} must be one value, or one for each of the {count} variables, not {len(choice)}.")
    return tuple(choice)
