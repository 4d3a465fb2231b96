"""A few explicit features for each kernel of a variable."""

from dataclasses import dataclass, replace

import numpy as np

from hsic.engine.statistic import Representation
from hsic.grams.factor import Factor
from hsic.kernels.base import KernelSet
from hsic.runtime.arrays import Array

_COSINES = 12
_FINEST = 1 / 16


@dataclass(frozen=True)
class Eigenfeatures:
    """Kernel j is (values * weights[j]) @ values.T. The values are centred, and have one row per row of the data."""

    kernel_set: KernelSet
    values: Array
    weights: Array
    representation: Representation

    def factor(self) -> Factor:
        return Factor(self.kernel_set, self.values.copy(), self.weights, self.representation)

    def groups(self) -> list[tuple[Array, Array]]:
        """Sets of kernels, each with the features that only it uses."""
        used = self.weights > 0
        if used.sum(axis=0).max() > 1 or len(used) == 1:
            return [(np.arange(len(used)), np.arange(used.shape[1]))]
        return [(np.array([j]), np.flatnonzero(row)) for j, row in enumerate(used)]

    def leading(self, count: int) -> Array:
        """The features that weigh most in the kernels, each in units of its own deviation."""
        variances = np.square(self.values).mean(axis=0)
        shares = self.weights * variances
        shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
        top = (-shares.sum(axis=0)).argsort(kind="stable")[:count]
        return self.values[:, top] / np.sqrt(np.maximum(variances[top], 1e-300))

    def widest(self, count: int) -> Array:
        """The positions of at most `count` features that carry the first kernel."""
        variances = np.square(self.values).mean(axis=0) * self.weights[0]
        top = (-variances).argsort(kind="stable")[:count]
        return top[variances[top] >= 0.1 * variances.max()]


def eigenfeatures_of(factor: Factor, *, whole: bool = False) -> Eigenfeatures:
    """The axes that carry each kernel, or with `whole`, all of them."""
    kernel_set, representation = replace(factor.kernel_set, counts=None, codes=None), factor.representation
    if len(factor.kernels) > 1 and representation.name in ("features", "binned"):
        # The search on one column: its kernels share cosines, and the last feature is the distance from the centre.
        kept = [j for j, kernel in enumerate(kernel_set.kernels) if getattr(kernel, "width", 0) >= _FINEST]
        columns = np.append(np.arange(_COSINES), factor.rank - 1)
        kernel_set = replace(
            kernel_set,
            kernels=tuple(kernel_set.kernels[j] for j in kept),
            search_weights=kernel_set.search_weights[kept],
        )
        basis, weights = factor.basis[:, columns], factor.weights[np.ix_(np.array(kept), columns)]
        return Eigenfeatures(kernel_set, factor.rows(basis), weights, replace(representation, rank=len(columns)))
    limit = factor.rank if whole else 32 if len(factor.kernels) == 1 else 8
    rotations, lost = [], 0.0
    for roots in np.sqrt(factor.weights):
        used = np.flatnonzero(roots)
        values, vectors = np.linalg.eigh(factor.covariance[np.ix_(used, used)] * roots[used] * roots[used, None])
        count = int(np.clip(np.count_nonzero(values > values[-1] * (1e-14 if whole else 1e-6)), 1, limit))
        rotation = np.zeros((factor.rank, count))
        rotation[used] = roots[used, None] * vectors[:, : -count - 1 : -1]
        rotations.append(rotation)
        lost = max(lost, float(values[:-count].sum() / (values.sum() or 1)))
    weights = np.repeat(np.eye(len(rotations)), [rotation.shape[1] for rotation in rotations], axis=1)
    representation = replace(representation, rank=weights.shape[1])
    if lost > 1e-4:
        representation = replace(representation, error=lost + (representation.error or 0), exact=False)
    return Eigenfeatures(kernel_set, factor.rows(factor.basis @ np.hstack(rotations)), weights, representation)
