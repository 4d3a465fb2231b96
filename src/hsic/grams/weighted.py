"""Weights on rows (Marrel and Chabridon 2021).

With weights w that sum to 1, HSIC is the sum of the squares of F.T @ diag(w) @ G, where the features F and G are
centred by their weighted means. The columns of diag(w) @ G sum to 0, so the centring of F drops out. What is left is
the plain biased HSIC of F and n * diag(w) @ G, which every null can calibrate, with each weight tied to its row of G.
"""

from dataclasses import replace

import numpy as np

from hsic.grams.factor import Factor
from hsic.runtime.arrays import Array


def centred(features: Array, weights: Array) -> Array:
    return np.asarray(features - weights @ features / weights.sum())


def weighted(factor: Factor, weights: Array) -> Factor:
    """The factor whose plain HSIC with any other is their HSIC under these weights."""
    basis = centred(factor.rows(factor.basis), weights) * (weights / weights.mean())[:, None]
    return Factor(replace(factor.kernel_set, counts=None, codes=None), basis, factor.weights, factor.representation)
