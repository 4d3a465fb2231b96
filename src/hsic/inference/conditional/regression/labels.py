"""A curve for each label: random slopes, fitted label by label, so that any number of labels costs the same."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hsic.inference.conditional.columns import Groups
from hsic.inference.conditional.regression.ridge import MACKAY_STEPS, mackay_update
from hsic.runtime.arrays import Array


@dataclass(frozen=True)
class RandomSlopes:
    """Within each label, a ridge regression on a few `functions`, with prior variances that all labels share."""

    functions: Array
    design: Any
    """The same as a sparse matrix, with a column for each label and function."""
    variances: Array
    grams: Array
    """Labels by functions by functions."""

    @classmethod
    def of(cls, groups: Groups, functions: Array, variances: Array) -> "RandomSlopes":
        design = groups.design(functions)
        return cls(functions, design, variances, (design.T @ functions).reshape(len(groups), len(variances), -1))

    @classmethod
    def tuned(cls, groups: Groups, functions: Array, targets: Array) -> "RandomSlopes | None":
        """The slopes that these `targets` need, or None if they need none."""
        n, sizes = len(targets), np.maximum(np.square(functions).sum(axis=0), 1e-6)
        slopes = cls.of(groups, functions, 0.5 * n / sizes)
        cross, totals = slopes._crossed(targets), np.square(targets).sum(axis=0)
        # With few rows to a label, the updates are small.
        for _ in range(2 * MACKAY_STEPS):
            coefficients = slopes.inverses @ cross
            shares = 1 - slopes.inverses.diagonal(axis1=1, axis2=2) / slopes.variances
            noise = np.maximum(totals - (coefficients * cross).sum(axis=(0, 1)), 1e-9 * totals + 1e-30) / n
            signal = (np.square(coefficients) / noise).sum(axis=0).mean(axis=1)
            slopes = replace(slopes, variances=mackay_update(signal, shares.sum(axis=0), sizes))
        # This is twice the squared ratio of each variance to its standard error.
        kept = np.flatnonzero(np.square(shares).sum(axis=0) * len(totals) > 1)
        return cls.of(groups, functions[:, kept], slopes.variances[kept]) if len(kept) else None

    def scaled(self, factor: float) -> "RandomSlopes":
        """With the penalties divided by `factor`."""
        return replace(self, variances=self.variances * factor)

    @cached_property
    def inverses(self) -> Array:
        return np.linalg.inv(self.grams + np.diag(1 / self.variances))

    @cached_property
    def _transposed(self) -> Any:
        return self.design.T

    def _crossed(self, values: Array) -> Array:
        """Labels by functions by values: the cross-products within each label."""
        return np.asarray(self._transposed @ values).reshape(len(self.grams), len(self.variances), -1)

    def leverage(self) -> Array:
        return np.vecdot(self.design @ self.inverses.reshape(-1, len(self.variances)), self.functions)

    def fitted(self, values: Array) -> Array:
        return np.asarray(self.design @ (self.inverses @ self._crossed(values)).reshape(-1, values.shape[1]))
