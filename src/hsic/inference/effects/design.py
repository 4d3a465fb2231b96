"""How much less than their number rows tell, when they come in clusters or as a time series."""

import math

import numpy as np

from hsic.runtime.arrays import Array


def stretches(n: int) -> Array:
    """A time series as clusters of about the root of its length, as in the method of batch means."""
    return np.arange(n) // max(math.isqrt(n), 1)


def design_effect(f: Array, g: Array, clusters: Array) -> float:
    """The variance of the correlation of f and g with clusters as the units, over that with rows (Kish 1965)."""
    f, g = ((each - each.mean()) / (each.std() or 1.0) for each in (f, g))
    influence = f * g - np.mean(f * g) * (f**2 + g**2) / 2
    count, by_rows = len(np.unique(clusters)), float(influence @ influence)
    if count < 2 or by_rows < 1e-12:
        return 1.0
    return max(float(np.sum(np.bincount(clusters, influence) ** 2)) * count / (count - 1) / by_rows, 1.0)


def widened(strength: Array, effect: float) -> Array:
    """A strength and the ends of its interval, with `effect` times the variance in Fisher's z."""
    z = np.arctanh(strength.clip(0, 1 - 1e-12))
    ends = np.tanh(z[0] + (z[1:] - z[0]) * math.sqrt(effect))
    return np.array([strength[0], np.clip(ends[0], 0, strength[1]), max(ends[1], strength[2])])
