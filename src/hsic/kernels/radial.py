"""Kernels that fall with the Euclidean distance, at a rate set by a bandwidth."""

import math
from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from hsic.inputs.variables import Variable
from hsic.kernels.base import Isotropic, Pairwise
from hsic.kernels.distances import centred, distances, squared_distances
from hsic.kernels.median import median_distance
from hsic.runtime.arrays import Array, Tensor, as_double, namespace, to_numpy
from hsic.runtime.limits import require_choice, require_positive


@dataclass(frozen=True)
class Radial(Isotropic):
    bandwidth: float | None = None

    def __post_init__(self) -> None:
        if self.bandwidth is not None:
            require_positive("bandwidth", self.bandwidth)
            object.__setattr__(self, "bandwidth", float(self.bandwidth))

    @property
    def needs_fit(self) -> bool:
        return self.bandwidth is None

    def fitted(self, x: Variable) -> Self:
        return replace(self, bandwidth=median_distance(to_numpy(x.numbers(self)))) if self.needs_fit else self

    @abstractmethod
    def exponent(self, apart: Tensor, rate: Any, xp: Any) -> Tensor:
        """The logarithm of the similarity."""

    def of_distances(self, apart: Tensor, rate: Any, xp: Any) -> Tensor:
        return xp.exp(self.exponent(apart, rate, xp))

    def less_one(self, a: Tensor, b: Tensor, rate: float = 1.0, wide: bool = True) -> Tensor:
        """The similarity at bandwidth 1 / rate, less 1: all that a wide kernel sees is in that difference."""
        xp, apart = namespace(a), squared_distances(a, b) if self.squared else distances(a, b)
        if wide:
            return xp.expm1(self.exponent(apart, rate, xp))
        # On most processors this is several times faster, provided that it does not underflow.
        similarities = self.exponent(apart, rate, np)
        np.exp(np.maximum(similarities, -40, out=similarities), out=similarities)
        similarities -= 1
        return similarities

    @abstractmethod
    def frequencies(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        """Columns drawn from the Fourier transform of the kernel at bandwidth 1."""

    def formula(self, a: Array, b: Array) -> Array:
        points = self._in_bandwidths(namespace(a).concat([as_double(a), as_double(b)]))
        return 1 + self.less_one(points[: len(a)], points[len(a) :])

    def form(self, x: Variable) -> tuple[Pairwise, float]:
        return self.on(self._in_bandwidths(x.numbers(self))), 1.0

    def omitted_constant(self, scale: float) -> float:
        return 1.0

    def on_points(self, points: Array) -> Pairwise:
        assert self.bandwidth is not None
        return replace(self.on(points, 1 / self.bandwidth), similarity=self.formula, zero_diagonal=False)

    def on(self, points: Tensor, rate: float = 1.0) -> Pairwise:
        """This kernel at bandwidth 1 / rate, on points that are already near the origin."""
        return Pairwise(
            points,
            partial(self.less_one, rate=rate, wide=_is_wide(points, rate)),
            zero_diagonal=True,
            smooth=isinstance(self, Gaussian),
            frequencies=lambda rng, shape: rate * self.frequencies(rng, shape),
        )

    def _in_bandwidths(self, points: Tensor) -> Tensor:
        assert self.bandwidth is not None
        points, unit = centred(points)
        # Beyond this the squares would overflow, and all distinct points are unrelated anyway.
        points *= min(unit / self.bandwidth, float(namespace(points).finfo(points.dtype).max) ** 0.48)
        return points


def _is_wide(points: Tensor, rate: float) -> bool:
    """Whether so many similarities may be near 1 that subtracting 1 from them would cost over a digit or two."""
    if not isinstance(points, np.ndarray):
        return True
    some = points[:: len(points) // 64 + 1]
    with np.errstate(over="ignore"):
        return 2 * int(np.count_nonzero(np.vecdot(some, some) * (rate * rate) > 0.05)) < len(some)


@dataclass(frozen=True)
class Gaussian(Radial):
    """Similarity exp(-d**2 / (2 * bandwidth**2)) for points a distance d apart.

    Left out, the bandwidth is the median of the variable's non-zero pair distances.
    """

    squared = True

    def exponent(self, apart: Tensor, rate: Any, xp: Any) -> Tensor:
        return apart * (-0.5 * rate * rate)

    def slope(self, apart: Any, rate: float, similarities: Any) -> Any:
        return similarities * (-0.5 * rate * rate)

    def frequencies(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return rng.standard_normal(shape)


@dataclass(frozen=True)
class Laplace(Radial):
    """Similarity exp(-d / bandwidth) for points a Euclidean distance d apart; the median bandwidth if left out."""

    def exponent(self, apart: Tensor, rate: Any, xp: Any) -> Tensor:
        return apart * -rate

    def slope(self, apart: Any, rate: float, similarities: Any) -> Any:
        return similarities * -rate

    def frequencies(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return _student(rng, shape, 1)


@dataclass(frozen=True)
class Matern(Radial):
    """The Matérn similarity with smoothness `nu`; the median bandwidth if left out.

    With r = sqrt(2 * nu) * d / bandwidth it is exp(-r) for nu = 0.5, (1 + r) exp(-r) for 1.5 and
    (1 + r + r**2 / 3) exp(-r) for 2.5.
    """

    nu: float = 1.5

    def __post_init__(self) -> None:
        super().__post_init__()
        require_choice("nu", self.nu, (0.5, 1.5, 2.5))

    def exponent(self, apart: Tensor, rate: Any, xp: Any) -> Tensor:
        r = math.sqrt(2 * self.nu) * rate * apart
        return xp.log1p(r * (self.nu > 1) + r * r * ((self.nu > 2) / 3)) - r

    def slope(self, apart: Any, rate: float, similarities: Any) -> Any:
        factor = math.sqrt(2 * self.nu) * rate
        r = factor * apart
        share = 1.0 if self.nu < 1 else r / (1 + r) if self.nu < 2 else r * (1 + r) / (3 + r * (3 + r))
        return similarities * share * -factor

    def frequencies(self, rng: np.random.Generator, shape: tuple[int, int]) -> Array:
        return _student(rng, shape, 2 * self.nu)


def _student(rng: np.random.Generator, shape: tuple[int, int], freedom: float) -> Array:
    return rng.standard_normal(shape) / np.sqrt(rng.chisquare(freedom, shape[1]) / freedom)
