"""The kernel protocol, and the forms in which a kernel hands its similarities to the next layer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self, TypeAlias

import numpy as np

from hsic.inputs.variables import Variable, as_sample
from hsic.runtime.arrays import Array, Tensor, is_tensor


@dataclass(frozen=True)
class Pairwise:
    """One kernel as a formula on pairs of points, rescaled so that it is safe to evaluate.

    It may differ from the true kernel by terms in one argument alone, which centring removes.
    """

    points: Tensor
    similarity: Callable[[Tensor, Tensor], Tensor]
    zero_diagonal: bool = False
    """Whether similarity(a, a) is always 0."""
    definite: bool = True
    """Whether the centred matrix is known to be positive semi-definite."""
    smooth: bool = False
    """Whether the eigenvalues fall so fast that a few columns give a small numerical rank."""
    frequencies: Callable[[np.random.Generator, tuple[int, int]], Array] | None = None
    """Draws columns w with E cos(w . (a - b)) = 1 + similarity(a, b)."""

    def __len__(self) -> int:
        return 1


@dataclass(frozen=True)
class Features:
    """Kernels that share explicit features: kernel j is (values * weights[j]) @ values.T."""

    values: Tensor
    weights: Array

    def __len__(self) -> int:
        return len(self.weights)


Part: TypeAlias = Pairwise | Features


@dataclass(frozen=True)
class Bank:
    """The fitted kernels of one variable. The `parts` hold them in order, one row per row of the variable.

    With `counts`, the parts have one row per distinct value instead, and `codes` maps the variable's rows to those.
    """

    kernels: tuple["Kernel", ...]
    parts: tuple[Part, ...]
    priors: Array = field(default_factory=lambda: np.ones(1))
    """What each kernel's score is multiplied by in a search."""
    counts: Array | None = None
    codes: Array | None = None
    scale: float = 1.0
    """What the parts must be multiplied by to give the true kernel."""

    @property
    def n(self) -> int:
        if self.counts is not None:
            return int(self.counts.sum())
        part = self.parts[0]
        return (part.points if isinstance(part, Pairwise) else part.values).shape[0]


class Kernel(ABC):
    """A similarity between rows. Kernels are frozen values.

    A kernel of your own needs no base class: any callable `k(a, b)` that takes two 2-D arrays and returns the matrix
    of similarities between their rows will do. If it has a method `fit(x)`, the kernel which that returns is used.
    """

    def fit(self, x: Any) -> Self:
        """This kernel with every setting that was left out chosen from `x`."""
        return self.fitted(as_sample({"x": x}, min_rows=2)["x"])

    def fitted(self, x: Variable) -> Self:
        """`fit` for a variable that has been checked."""
        return self

    @abstractmethod
    def bank(self, x: Variable, width: int | None = None) -> Bank:
        """Fit to `x` and describe its similarities. `width` is a wish for at most that many explicit features."""

    def to_dict(self) -> dict[str, Any]:
        return {"name": type(self).__name__, **vars(self)}


class FixedKernel(Kernel):
    """One formula, as opposed to a search over several."""

    def __call__(self, a: Any, b: Any = None) -> Tensor:
        """The similarities between the rows of `a` and of `b` (or `a`). Settings left out are fitted to `a`."""
        if is_tensor(a) or is_tensor(b):
            from hsic.kernels.tensors import similarities

            return similarities(self, a, b)
        a = np.asarray(a).reshape(len(a), -1)
        b = a if b is None else np.asarray(b).reshape(len(b), -1)
        return self.fit(a).formula(a, b) if self.needs_fit else self.formula(a, b)

    @property
    def needs_fit(self) -> bool:
        return False

    @abstractmethod
    def formula(self, a: Array, b: Array) -> Array:
        """The kernel as its docstring defines it."""

    @abstractmethod
    def part(self, x: Variable) -> tuple[Part, float]:
        """The fitted kernel on the rows of `x` in a form that is safe to centre, and the scale taken out of it."""

    def bank(self, x: Variable, width: int | None = None) -> Bank:
        fitted = self.fitted(x)
        part, scale = fitted.part(x)
        return Bank((fitted,), (part,), scale=scale)
