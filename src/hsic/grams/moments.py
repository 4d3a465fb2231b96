"""HSIC in feature space, from sums over rows.

With centred features F and G, tr(KHLH) is the sum of the squares of F.T @ G. The unbiased estimator (Song et al. 2012)
takes from that what the diagonals and the traces of the two centred Gram matrices contribute; `gram.py` has the split.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.runtime.arrays import Array, Tensor, namespace


def u_inner_from_features(whole: Tensor, diagonal: Tensor, traces: Tensor, n: Any) -> Tensor:
    """The inner product of two U-centred matrices, from the fields of `Inner` and the product of the two traces."""
    return whole - diagonal * (n / (n - 2)) - traces / (n - 1)


@dataclass(frozen=True)
class Inner:
    """Inner products of centred Gram matrices of `n` rows: any leading axes, by x's kernels, by y's kernels."""

    whole: Tensor
    diagonal: Tensor
    """Of the diagonals, each less its mean."""
    x_trace: Tensor
    y_trace: Tensor
    n: Any

    @classmethod
    def of(
        cls, cross: Tensor, diagonal: Tensor, weights: tuple[Any, Any], traces: tuple[Tensor, Tensor], n: Any
    ) -> "Inner":
        """From the cross-products of centred features, and each side's kernels by features; None for one plain sum."""
        x_weights, y_weights = weights
        if x_weights is None:
            xp = namespace(cross)
            whole = xp.sum(xp.vecdot(cross, cross), axis=-1)[..., None, None]
        else:
            half = np.square(cross).reshape(-1, cross.shape[-1]) @ y_weights.T
            whole = x_weights @ half.reshape(*cross.shape[:-1], -1)
        return cls(whole, diagonal, *traces, n)

    @property
    def u_centred(self) -> Tensor:
        traces = self.x_trace[..., :, None] * self.y_trace[..., None, :]
        return u_inner_from_features(self.whole, self.diagonal, traces, self.n)

    def hsic(self, estimator: Estimator) -> Tensor:
        return self.whole / self.n**2 if estimator == "biased" else self.u_centred / (self.n * (self.n - 3))

    def norms(self, rounding: float) -> tuple[Tensor, Tensor]:
        """Of a variable with itself: each kernel's squared U-centred and diagonal norms.

        Each is exactly 0 where it may be nothing but the `rounding` error of the whole.
        """
        xp = namespace(self.whole)
        whole, left, diagonal = (xp.linalg.diagonal(each) for each in (self.whole, self.u_centred, self.diagonal))
        return xp.where(left > rounding * whole, left, 0.0), xp.where(diagonal > 1e-24 * whole, diagonal, 0.0)


@dataclass(frozen=True)
class CrossMoments:
    """Sums over rows of the products of x's and y's `extended` features. Those of separate rows add up.

    The features need not be centred, though an origin far from the data costs digits. `sums` may have leading axes,
    for many pairs of variables at once. The weights are kernels by features, or both None for one plain sum each.
    """

    sums: Tensor
    x_weights: Array | None = None
    y_weights: Array | None = None

    @classmethod
    def of(
        cls,
        x: Array,
        y: Array,
        x_weights: Array | None = None,
        y_weights: Array | None = None,
        row_weights: Array | None = None,
    ) -> "CrossMoments":
        """From rows by features. A row of weight w counts as w rows."""
        left, right = extended(x, x_weights), extended(y, y_weights)
        right = right if row_weights is None else right * row_weights[..., None]
        return cls(left.swapaxes(-1, -2) @ right, x_weights, y_weights)

    def __add__(self, other: "CrossMoments") -> "CrossMoments":
        return replace(self, sums=self.sums + other.sums)

    def inner(self, *, centred: bool = False) -> Inner:
        """`centred` promises that the features have mean 0 over these rows, which saves work."""
        sums, xp = self.sums, namespace(self.sums)
        n, (a, b) = sums[..., -1:, -1:], self._ranks
        x_means, y_means = sums[..., :-1, -1] / n[..., 0], sums[..., -1, :-1] / n[..., 0]
        if centred:
            cross, x_variance, y_variance = sums[..., :a, :b], x_means[..., a:], y_means[..., b:]
            diagonal = sums[..., a:-1, b:-1] - sums[..., a:-1, -1:] * y_variance[..., None, :]
        else:
            x_readout, x_variance = _readout(x_means, self.x_weights)
            y_readout, y_variance = _readout(y_means, self.y_weights)
            scatter = self.scatter()
            cross, left = scatter[..., :a, :b], scatter[..., a:, :] + x_readout @ scatter[..., :a, :]
            diagonal = left[..., b:] + left[..., :b] @ xp.matrix_transpose(y_readout)
        traces = n[..., 0] * x_variance, n[..., 0] * y_variance
        return Inner.of(cross, diagonal, (self.x_weights, self.y_weights), traces, n)

    def scatter(self) -> Tensor:
        """The cross-products of the features and then of the squared norms, about their means."""
        sums = self.sums
        return sums[..., :-1, :-1] - sums[..., :-1, -1:] * (sums[..., -1:, :-1] / sums[..., -1:, -1:])

    @property
    def _ranks(self) -> tuple[int, int]:
        if self.x_weights is None or self.y_weights is None:
            return self.sums.shape[-2] - 2, self.sums.shape[-1] - 2
        return self.x_weights.shape[1], self.y_weights.shape[1]


def _readout(means: Tensor, weights: Array | None) -> tuple[Tensor, Tensor]:
    """For each kernel: the map from features that, added to a row's squared norm, gives its squared distance from the
    mean up to a constant; and the average of those squared distances."""
    count = 1 if weights is None else len(weights)
    mean = means[..., None, :-count]
    weighted = mean if weights is None else weights * mean
    return -2 * weighted, means[..., -count:] - namespace(means).sum(weighted * mean, axis=-1)


def extended(features: Tensor, weights: Array | None = None) -> Tensor:
    """The features, then each kernel's squared norm of the row, then 1: what gives the means and the diagonals."""
    xp, squares = namespace(features), features * features
    norms = xp.sum(squares, axis=-1, keepdims=True) if weights is None else squares @ weights.T
    return xp.concat([features, norms, xp.ones_like(norms[..., :1])], axis=-1)
