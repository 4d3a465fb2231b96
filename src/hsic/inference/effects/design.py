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
    effect = float(np.sum(np.bincount(clusters, influence) ** 2)) * count / (count - 1) / by_rows
    # Within its own standard error of 1, the rows are as good as independent.
    return effect if effect > 1 + math.sqrt(2 / count) else 1.0
