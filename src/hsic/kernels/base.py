"""The kernel protocol, and the forms in which a kernel hands its similarities to the next layer."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self, TypeAlias

import numpy as np

from hsic.inputs.columns import Block
from hsic.inputs.levels import Levels
from hsic.inputs.variables import Variable, as_sample
from hsic.runtime.arrays import Array, Tensor, is_tensor
from hsic.runtime.remedies import BINNED, Message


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
    labels: bool = False
    """Whether the points are codes from 0 up, and alike only where they are equal."""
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


Form: TypeAlias = Pairwise | Features


@dataclass(frozen=True)
class KernelSet:
    """The fitted kernels of one variable. The `forms` hold them in order, one row per row of the variable.

    With `counts`, the forms have one row per distinct value instead, and `codes` maps the variable's rows to those.
    """

    kernels: tuple["Kernel", ...]
    forms: tuple[Form, ...]
    search_weights: Array = field(default_factory=lambda: np.ones(1))
    """What each kernel's score is multiplied by in a search."""
    counts: Array | None = None
    codes: Array | None = None
    scale: float = 1.0
    """What the forms must be multiplied by to give the true kernel."""

    @property
    def n(self) -> int:
        if self.counts is not None:
            return int(self.counts.sum())
        form = self.forms[0]
        return (form.points if isinstance(form, Pairwise) else form.values).shape[0]


class Kernel(ABC):
    """A similarity between rows. Kernels are frozen values.

    A kernel of your own needs no base class: any callable `k(a, b)` that takes two 2-D arrays and returns the matrix
    of similarities between their rows will do. If it has a method `fit(x)`, the kernel which that returns is used.
    """

    searches: ClassVar[bool] = False
    """Whether it stands for several kernels, of which a test takes the best."""
    ranked: ClassVar[bool] = False
    """Whether it lays each column out by its own ranks and range, which makes it free of units."""
    pointwise: ClassVar[bool] = False
    """Whether it is a formula on two rows, which applies to tensors, batches and partitions alike."""
    takes_rows: ClassVar[bool] = True
    """False where the variable holds the similarities themselves."""
    takes_labels: ClassVar[bool] = False
    linear: ClassVar[bool] = False
    """Whether the columns are its features."""
    isotropic: ClassVar[bool] = False
    """Whether it is a function of the distance, once centred: see `Isotropic`."""
    sorts: ClassVar[bool] = False
    """Whether its HSIC on single columns can be had by sorting them."""
    stationary: ClassVar[bool] = False
    """Whether moving all points alike leaves the centred Gram matrix as it is."""
    homogeneous: ClassVar[bool] = False
    """Whether it measures from an origin, and scaling the points only scales it."""

    @property
    def motif(self) -> str | None:
        """The plain relation that a search takes it for: "line", "spread" or none."""
        return None

    def fit(self, x: Any) -> Self:
        """This kernel with every setting that was left out chosen from `x`."""
        return self.fitted(as_sample({"x": x}, min_rows=2)["x"])

    def fitted(self, x: Variable) -> Self:
        """`fit` for a variable that has been checked."""
        return self

    @abstractmethod
    def kernel_set(self, x: Variable, width: int | None = None) -> KernelSet:
        """Fit to `x` and describe its similarities. `width` is a wish for at most that many explicit features."""

    def form(self, x: Variable) -> tuple[Form, float]:
        """The fitted kernel on the rows of `x` in a form that is safe to centre, and the scale taken out of it."""
        found = self.kernel_set(x)
        form = found.forms[0]
        if found.codes is not None and isinstance(form, Features):
            form = replace(form, values=form.values[found.codes])
        return form, found.scale

    def formula(self, a: Array, b: Array) -> Array:
        """The similarities between the rows of `a` and of `b`, for a fitted kernel that is `pointwise`."""
        raise TypeError(f"{self!r} is defined by all the rows of a variable, not by two.")

    def on_points(self, points: Array) -> Pairwise:
        """A fitted `pointwise` kernel as a formula that also applies to other points in the same units."""
        return Pairwise(points, self.formula)

    def on_levels(self, levels: Levels) -> KernelSet:
        """The fitted kernel on the bins or distinct values of one numeric column."""
        raise ValueError(Message(BINNED, f" does not work with {self!r}. Leave the approximation out."))

    def for_labels(self) -> "Kernel":
        """The kernel that stands in for this one on a categorical or constant column."""
        return self

    def omitted_constant(self, scale: float) -> float:
        """What must be added to the similarities of its `form`, which has this `scale`, to give the kernel's own."""
        return 0.0

    def to_dict(self) -> dict[str, Any]:
        return {"name": type(self).__name__, **vars(self)}


class FixedKernel(Kernel):
    """One formula, as opposed to a search over several."""

    pointwise = True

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

    def unchecked(self, points: Tensor) -> Tensor:
        """The Gram matrix, by steps that never look at a value."""
        return self.formula(points, points)

    @abstractmethod
    def form(self, x: Variable) -> tuple[Form, float]: ...

    def on_levels(self, levels: Levels) -> KernelSet:
        found = self.kernel_set(Variable((Block(levels.values[:, None]),)))
        return replace(found, counts=levels.counts, codes=levels.codes)

    def kernel_set(self, x: Variable, width: int | None = None) -> KernelSet:
        fitted = self.fitted(x)
        form, scale = fitted.form(x)
        return KernelSet((fitted,), (form,), scale=scale)


class Isotropic(FixedKernel):
    """A function of how far `apart` two rows are: their distance, or its square if `squared`.

    `rate` is 1 / bandwidth, and `xp` is NumPy or torch.
    """

    isotropic = stationary = True
    squared: ClassVar[bool] = False

    @abstractmethod
    def of_distances(self, apart: Tensor, rate: Any, xp: Any) -> Tensor:
        """The similarities, up to terms that centring removes."""

    @abstractmethod
    def slope(self, apart: Any, rate: float, similarities: Any) -> Any:
        """The derivative by `apart`, given what `of_distances` returned."""
