"""Cross-products of two variables' features, and the Gram matrices and pair that they amount to."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.factor import Factor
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
    """Z.T @ Z. Z holds each variable's features and each of its kernels' squared norms, and then a column of ones."""
    sums: Any = 0
    for rows in spans(len(columns[0]), _ROWS):
        blocks = []
        for each, own in zip(maps, places, strict=True):
            features = each.features(np.column_stack([columns[i][rows] for i in own]))
            blocks += [features, np.square(features) @ each.weights.T]
        side_by_side = np.column_stack([*blocks, np.ones(len(blocks[0]))])
        sums += side_by_side.T @ side_by_side
    return np.asarray(sums)


def _without_rows(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(Message("This needs the rows themselves, and only their sums are at hand. Use ", SPECTRAL, "."))


class SummedFactor(Factor):
    """A factor of which only sums over the rows are known: the centred cross-products of its features and diagonals."""

    def __init__(self, fitted: FeatureMap, n: int, covariance: Array, diagonals: Array) -> None:
        self.kernel_set, self.kernels, self.search_weights = (
            fitted.kernel_set,
            fitted.kernel_set.kernels,
            fitted.kernel_set.search_weights,
        )
        self.n, self.scale, self.weights = n, fitted.kernel_set.scale, fitted.weights
        self.representation, self.basis = fitted.representation, np.empty((0, len(covariance)))
        self.covariance, self.diagonal_products = covariance, diagonals
        self.trace = self.weights @ covariance.diagonal()
        whole, u_norm2 = (self.weights @ covariance**2 * self.weights).sum(axis=1), self.u_inner().diagonal()
        self.diagonal_norm2 = np.where(diagonals.diagonal() > 1e-24 * whole, diagonals.diagonal(), 0)
        self.u_norm2 = np.where(u_norm2 > 1e-9 * whole, u_norm2, 0)

    diagonal = centred_rows = _without_rows

    def u_inner(self) -> Array:
        n, whole = self.n, self.weights @ self.covariance**2 @ self.weights.T
        return whole - self.diagonal_products * (n / (n - 2)) - np.outer(self.trace, self.trace) / (n - 1)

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
        n, means = round(sums[-1, -1]), sums[-1, :-1] / sums[-1, -1]
        scatter = sums[:-1, :-1] - n * np.outer(means, means)
        own, readouts, start = [], [], 0
        for each in maps:
            kernels, rank = each.weights.shape
            own.append(features := slice(start, start + rank))
            start += rank + kernels
            # Up to a constant, a row's squared distance from the mean is linear in its features and its squared norm.
            readout = np.zeros((kernels, len(means)))
            readout[:, features], readout[:, start - kernels : start] = (
                -2 * each.weights * means[features],
                np.eye(kernels),
            )
            readouts.append(readout)
        x, y = (
            SummedFactor(each, n, scatter[part, part], readout @ scatter @ readout.T)
            for each, part, readout in zip(maps, own, readouts, strict=True)
        )
        diagonal_inner = readouts[0] @ scatter @ readouts[1].T
        u_inner = x.weights @ scatter[own[0], own[1]] ** 2 @ y.weights.T - np.outer(x.trace, y.trace) / (n - 1)
        super().__init__(x, y, estimator, u_inner - diagonal_inner * (n / (n - 2)), diagonal_inner)

    def law(self) -> Law:
        cubes = np.outer(self.x.third_moments.entries, self.y.third_moments.entries) * self.per_deviation**3
        if cubes.max() > self.n**2 / 4:
            return Law([VarianceBound()] * np.count_nonzero(self.live), method="variance bound", notes=(_LUMPY,))
        return replace(super().law(), affordable=0)

    tolerance = crossed = _without_rows
