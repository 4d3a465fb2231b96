"""What the diagnostics share."""

import numpy as np

from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array
from hsic.runtime.randomness import Seed, split


def numbers_of(x: Variable, what: str) -> Array:
    if x.categories:
        raise TypeError(f"{x.name} holds categories, which have no {what}. The default test takes them as they are.")
    return x.values


def some_rows(n: int, most: int, rng: Seed) -> Array:
    """All the rows if there are at most `most`, or else that many at random, in their order."""
    return np.arange(n) if n <= most else np.sort(split(rng, 1)[0].choice(n, most, replace=False))
