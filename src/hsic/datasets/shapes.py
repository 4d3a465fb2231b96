"""Seeded examples of dependence, most of which correlation misses."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_choice, require_count, require_memory, require_positive
from hsic.runtime.randomness import Seed


class Shape(Protocol):
    def __call__(self, n: int = 200, *, noise: float = 0.1, rng: Seed = None) -> tuple[Array, Array]: ...


SHAPES: dict[str, Shape] = {}
"""Every generator, by name."""


def _shape(draw: Callable[[int, np.random.Generator], tuple[Array, Array]]) -> Shape:
    def generate(n: int = 200, *, noise: float = 0.1, rng: Seed = None) -> tuple[Array, Array]:
        require_count("n", n)
        require_positive("noise", noise, or_zero=True)
        require_memory(48.0 * n, f"A sample of {n:,} rows", "Choose a smaller n.")
        rng = np.random.default_rng(rng)
        x, y = draw(n, rng)
        return x, y + noise * rng.standard_normal(n)

    generate.__name__ = generate.__qualname__ = draw.__name__
    generate.__doc__ = f"{draw.__doc__} Returns x and y, with normal noise of deviation `noise` added to y."
    SHAPES[draw.__name__] = generate
    return generate


@_shape
def line(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """y = x."""
    x = rng.uniform(-1, 1, n)
    return x, x


@_shape
def parabola(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """y = 2 x**2 - 1."""
    x = rng.uniform(-1, 1, n)
    return x, 2 * x**2 - 1


@_shape
def circle(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Points on the unit circle."""
    angle = rng.uniform(-np.pi, np.pi, n)
    return np.cos(angle), np.sin(angle)


@_shape
def funnel(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The spread of y grows with x; its mean stays 0."""
    x = rng.uniform(-1, 1, n)
    return x, (x + 1) / 3 * rng.standard_normal(n)


@_shape
def cross(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """An X: y is x or -x."""
    x = rng.uniform(-1, 1, n)
    return x, x * rng.choice([-1, 1], n)


@_shape
def sine(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Three periods of a wave, symmetric about x = 0."""
    x = rng.uniform(-1, 1, n)
    return x, np.cos(3 * np.pi * x)


@_shape
def checkerboard(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The dark unit squares of a five by five board, each narrower than the median bandwidth."""
    row, column = np.divmod(2 * rng.integers(13, size=n), 5)
    return column + rng.random(n) - 2.5, row + rng.random(n) - 2.5


@_shape
def independent(n: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Two unrelated uniform variables."""
    return rng.uniform(-1, 1, n), rng.uniform(-1, 1, n)


def sample(shape: str, n: int = 200, *, noise: float = 0.1, rng: Seed = None) -> tuple[Array, Array]:
    """Draw the shape with this name. "x" is another name for "cross"."""
    shape = "cross" if shape in ("x", "X") else shape
    require_choice("shape", shape, SHAPES)
    return SHAPES[shape](n, noise=noise, rng=rng)
