"""Points in the plane and altered copies of them, to show what CKA notices."""

import numpy as np

from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_count
from hsic.runtime.randomness import Seed


def cloud(n: int = 90, *, rng: Seed = None) -> Array:
    """n points in three clumps in the plane, spread far more along the first axis than the second, sorted along it."""
    require_count("n", n)
    centres = np.array([[-1.0, -0.2], [0.0, 0.4], [1.0, -0.2]])
    points = centres[np.arange(n) % 3] + np.random.default_rng(rng).normal(0, [0.28, 0.2], (n, 2))
    return points[points[:, 0].argsort()]


def distort(
    points: Array,
    *,
    squash: tuple[float, float] = (0.0, 0.0),
    warp: float = 0.0,
    noise: float = 0.0,
    rotate: float = 0.0,
    scale: float = 1.0,
    shuffle: bool = False,
    rng: Seed = None,
) -> Array:
    """Another representation of points in the plane, made in the order of the arguments.

    `squash` is the share taken off each axis, `warp` the height of a wave that bends the plane, `noise` a standard
    deviation, and `rotate` an angle in degrees. `shuffle` forgets which point is which.
    """
    rng = np.random.default_rng(rng)
    moved = points * (1 - np.array(squash))
    moved = moved + warp * np.sin(4 * moved[:, ::-1]) + noise * rng.standard_normal(points.shape)
    cosine, sine = np.cos(np.radians(rotate)), np.sin(np.radians(rotate))
    moved = scale * moved @ np.array([[cosine, sine], [-sine, cosine]])
    return rng.permutation(moved) if shuffle else moved
