"""Cross-products of two variables' features, and the Gram matrices and pair that they amount to."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.factor import Factor
from hsic.grams.moments import CrossMoments, extended
from hsic.grams.pair import GramPair
from hsic.grams.summaries.feature_maps import FeatureMap
from hsic.runtime.arrays import Array, spans
from hsic.runtime.remedies import SPECTRAL, Message
from hsic.tails.laws import Law, VarianceBound
from hsic.tails.moments import ThirdMoments

_ROWS = 2048
_LUMPY = (
    "A few rows dominate both variables, so the spectral null does not apply, and sums over partitions cannot be "
    "shuffled. The p-value is an upper bound."
)


def cross_products(maps: Sequence[FeatureMap], places: Sequence[Sequence[int]], columns: list[Array]) -> Array:
    """Z.T @ Z, where Z holds the extended features of x and then of y."""
    sums: Any = 0
    for rows in spans(len(columns[0]), _ROWS):
        features = (
            each.features(np.column_stack([columns[i][rows] for i in own]))
            for each, own in zip(maps, places, strict=True)
        )
        side_by_side = np.hstack([extended(values, each.weights) for values, each in zip(features, maps, strict=True)])
        sums += side_by_side.T @ side_by_side
    return np.asarray(sums)


def _without_rows(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(Message("This needs the rows themselves, and only their sums are at hand. Use ", SPECTRAL, "."))


class SummedFactor(Factor):
    """A factor of which only sums over the rows are known: the centred cross-products of its features and diagonals."""

    def __init__(self, fitted: FeatureMap, n: int, moments: CrossMoments) -> None:
        self.kernel_set, self.kernels, self.search_weights = (
            fitted.kernel_set,
            fitted.kernel_set.kernels,
            fitted.kernel_set.search_weights,
        )
        self.n, self.scale, self.weights = n, fitted.kernel_set.scale, fitted.weights
        rank = self.weights.shape[1]
        self.covariance, self.inner = moments.scatter()[:rank, :rank], moments.inner()
        self.representation, self.basis = fitted.representation, np.empty((0, len(self.covariance)))
        self.trace = self.inner.x_trace
        self.u_norm2, self.diagonal_norm2 = self.inner.norms(1e-9)

    diagonal = centred_rows = _without_rows

    @cached_property
    def third_moments(self) -> ThirdMoments:
        """Estimates, where the sums at hand do not give the values.

        With this many rows those terms count only when a few rows stand out. Their diagonal entries then stand out as
        well, and the Cauchy-Schwarz bounds that those give are nearly reached.
        """
        squares, norm = self.diagonal_norm2, np.sqrt(self.u_norm2)
        triangles = np.minimum([np.sum(values**3) for values in self.spectra], norm**3)
        mixed = np.minimum(squares * norm, np.sqrt(squares) * self.u_norm2)
        entries, rows = np.minimum(squares * norm, norm**3), np.full(len(norm), float(self.n))
        return ThirdMoments(entries, triangles, mixed, mixed, squares**1.5, rows)


class SummedPair(GramPair):
    """It has the data's own scores and what an analytic null needs, and cannot be shuffled."""

    has_rows = False

    def __init__(self, maps: Sequence[FeatureMap], sums: Array, estimator: Estimator) -> None:
        split = sum(maps[0].weights.shape) + 1
        own = slice(split), slice(split, None)

        def moments(i: int, j: int) -> CrossMoments:
            return CrossMoments(sums[own[i], own[j]], maps[i].weights, maps[j].weights)

        x, y = (SummedFactor(maps[i], round(sums[-1, -1]), moments(i, i)) for i in (0, 1))
        inner = moments(0, 1).inner()
        super().__init__(x, y, estimator, inner.u_centred, inner.diagonal)

    def law(self) -> Law:
        cubes = np.outer(self.x.third_moments.entries, self.y.third_moments.entries) * self.per_deviation**3
        if cubes.max() > self.n**2 / 4:
            return Law([VarianceBound()] * np.count_nonzero(self.live), method="variance bound", notes=(_LUMPY,))
        return replace(super().law(), affordable=0)

    tolerance = crossed = _without_rows
