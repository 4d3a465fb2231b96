"""Made-up relations that a good test often finds at 100 rows. Each takes a generator and a number of rows."""

import numpy as np

from hsic import datasets


def _noisy(name, noise):
    def relation(rng, n):
        return datasets.sample(name, n, noise=noise, rng=rng)

    relation.__name__ = name
    return relation


def threshold(rng, n):
    """Only the top sixth of a skewed x moves y."""
    x = rng.gamma(2, size=n)
    return x, rng.normal(1.1 * (x > 3.2))


def counts(rng, n):
    x = rng.normal(size=n)
    return x, rng.poisson(np.exp(0.3 * x))


def one_column_of_four(rng, n):
    x, y = rng.normal(size=(2, n, 4))
    y[:, 2] += np.abs(x[:, 1])
    return x, y


def common_spread(rng, n):
    """Six columns whose spread changes together."""
    return tuple(rng.lognormal(0, 0.35, (n, 1)) * rng.normal(size=(2, n, 3)))


def interaction(rng, n):
    x = rng.uniform(-1, 1, (n, 3))
    return x, rng.normal(x[:, 0] * x[:, 2], 0.35)


_NOISE = {"line": 1.7, "parabola": 1.4, "circle": 0.5, "funnel": 0.25, "cross": 0.5, "sine": 1.2, "checkerboard": 0.1}
ONE_COLUMN = [*(_noisy(*each) for each in _NOISE.items()), threshold, counts]
SEVERAL_COLUMNS = [one_column_of_four, common_spread, interaction]
