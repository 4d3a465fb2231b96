"""Slow, obvious formulas for the fast paths to be tested against, and bounds for rates."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from scipy.stats import binom


def columns(x):
    return np.asarray(x, dtype=float).reshape(len(x), -1)


def median_distance(x):
    distances = pdist(columns(x))
    return np.median(distances[distances > 0])


def gaussian(x, bandwidth=None):
    return np.exp(-0.5 * (squareform(pdist(columns(x))) / (bandwidth or median_distance(x))) ** 2)


def centre(gram):
    return gram - gram.mean(axis=0) - gram.mean(axis=1, keepdims=True) + gram.mean()


def hsic(k, m, estimator="unbiased"):
    n = len(k)
    if estimator == "biased":
        return np.sum(centre(k) * centre(m)) / n**2
    k, m = k - np.diag(k.diagonal()), m - np.diag(m.diagonal())
    rows = k.sum(axis=0) @ m.sum(axis=0)
    return (np.sum(k * m) + k.sum() * m.sum() / ((n - 1) * (n - 2)) - 2 * rows / (n - 2)) / (n * (n - 3))


def cka(k, m, estimator="unbiased"):
    return hsic(k, m, estimator) / np.sqrt(hsic(k, k, estimator) * hsic(m, m, estimator))


def most_rejections(runs, level=0.05):
    """A test at this level rejects more often than this with chance 1e-4."""
    return binom.ppf(1 - 1e-4, runs, level)


def assert_level(pvalues, levels=(0.05, 0.2, 0.4)):
    """A few dozen runs cannot tell a rate of 0.05 from 0.15, but they can tell 0.2 from 0.6."""
    pvalues = np.fromiter(pvalues, float)
    for level in levels:
        assert np.count_nonzero(pvalues <= level) <= most_rejections(len(pvalues), level), f"at {level}"


def fewest_rejections(runs, rate=0.05):
    return binom.ppf(1e-4, runs, rate)
