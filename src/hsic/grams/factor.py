"""Gram matrices as products of features."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from hsic.engine.statistic import Representation
from hsic.grams.gram import Gram
from hsic.grams.moments import Inner
from hsic.grams.third_moments import factor_moments
from hsic.inputs.levels import Levels
from hsic.kernels.base import Kernel, KernelSet
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import stream
from hsic.tails.moments import ThirdMoments


def product(a: Array, b: Array, counts: Array | None = None) -> Array:
    """a.T @ b in float64, with each row counted `counts` times."""

    def piece(rows: slice) -> Array:
        left = np.asarray(a[rows], dtype=float)
        right = left if b is a else np.asarray(b[rows], dtype=float)
        return left.T @ (right if counts is None else right * counts[rows, None])

    seconds = len(a) * (a.shape[1] + 20) * (b.shape[1] + 20) * 2e-11
    return sum(stream(piece, spans(len(a), 4096), seconds=seconds, step="Products"), np.zeros((a.shape[1], b.shape[1])))


class Factor(Gram):
    """Centred Gram matrices held as features: matrix j is (basis * weights[j]) @ basis.T.

    `hsic.factor` returns one for a single kernel, where `features @ features.T` is the centred Gram matrix. With
    `counts`, the basis has one row per distinct value, and `codes` (if the rows are at hand) maps rows to those.
    """

    levels: Levels | None = None
    """The bins or values that the rows of the basis stand for, if it was made from those."""

    def __init__(self, kernel_set: KernelSet, basis: Array, weights: Array, representation: Representation) -> None:
        """Takes over `basis`, and centres it in place."""
        self.kernel_set = replace(kernel_set, forms=())
        self.kernels, self.search_weights, self.counts, self.codes = (
            kernel_set.kernels,
            kernel_set.search_weights,
            kernel_set.counts,
            kernel_set.codes,
        )
        self.working: dict[type, Any] = {}
        """The forms in which pairs have shuffled it, by their precision."""
        self.n = n = len(basis) if kernel_set.counts is None else int(kernel_set.counts.sum())
        self.scale, self.basis, self.weights, self.representation = kernel_set.scale, basis, weights, representation
        self.row_weights = None if len(basis) == n and (self.counts is None or self.counts.all()) else self.counts
        counts = np.ones(len(basis)) if self.row_weights is None else self.row_weights.astype(float)
        diagonals = np.empty((len(basis), len(weights)))
        pieces = spans(len(basis), 4096)
        basis -= (np.sum([counts[rows] @ basis[rows] for rows in pieces], axis=0) / n).astype(basis.dtype)
        for rows in pieces:
            diagonals[rows] = np.square(basis[rows], dtype=float) @ weights.T
        self.covariance = product(basis, basis, self.row_weights)
        """basis.T @ basis over all n rows."""
        self.trace = weights @ self.covariance.diagonal()
        diagonals -= self.trace / n
        self.level_diagonals = diagonals
        self.inner = Inner.of(
            self.covariance,
            product(diagonals, diagonals, self.row_weights),
            (weights, weights),
            (self.trace, self.trace),
            n,
        )
        self.u_norm2, self.diagonal_norm2 = self.inner.norms(1e-12)

    @property
    def kernel(self) -> Kernel:
        """The kernel, with the bandwidth that was used."""
        return self.kernels[0]

    @property
    def rank(self) -> int:
        return int(self.basis.shape[1])

    @property
    def features(self) -> Array:
        """n by rank, with centred columns."""
        return self.rows(self.basis * np.sqrt(self.scale * self.weights[0]))

    def rows(self, by_level: Array) -> Array:
        """One row for each of the variable's rows, from one for each row of the basis."""
        return by_level if self.codes is None else by_level.take(self.codes, axis=0)

    def diagonal(self) -> Array:
        return self.rows(self.level_diagonals)

    def centred_rows(self, rows: slice) -> Array:
        basis = self.rows(self.basis)
        return (basis[rows] * self.weights[0]) @ basis.T

    def u_inner(self) -> Array:
        return self.inner.u_centred

    @cached_property
    def _axes(self) -> list[tuple[Array, Array]]:
        """For each kernel, its eigenvalues above rounding, and the map from the basis to their features."""
        axes = []
        for weights in self.weights:
            used = np.flatnonzero(weights > 1e-17)
            roots = np.sqrt(weights[used])
            values, vectors = np.linalg.eigh(self.covariance[np.ix_(used, used)] * roots * roots[:, None])
            keep = np.flatnonzero(values > 1e-14 * values[-1])[::-1]
            mapping = np.zeros((self.rank, len(keep)))
            mapping[used] = roots[:, None] * vectors[:, keep]
            axes.append((values[keep], mapping.astype(self.basis.dtype)))
        return axes

    @property
    def spectra(self) -> list[Array]:
        return [values for values, _ in self._axes]

    @cached_property
    def third_moments(self) -> ThirdMoments:
        counts = np.ones(len(self.basis)) if self.row_weights is None else self.row_weights.astype(float)
        most = max(int(1e7 / len(counts)), 12)
        # Axes far below the rest have no say in a third moment.
        maps = [
            mapping[:, : min(np.count_nonzero(values > 1e-4 * norm2**0.5), most)]
            for (values, mapping), norm2 in zip(self._axes, self.u_norm2, strict=True)
        ]
        # A few long columns are faster to work on when each is contiguous.
        columns = (np.asarray(mapping.T @ self.basis.T, dtype=float) for mapping in maps)
        return ThirdMoments.stack([factor_moments(each.T, counts) for each in columns])

    def cancellation(self) -> Array:
        """For each kernel, how many times larger the norm is with the diagonal than without it."""
        whole = self.norm2("biased")
        return np.sqrt(np.divide(whole, self.u_norm2, out=np.where(whole > 0, np.inf, 1.0), where=self.u_norm2 > 0))

    @cached_property
    def leading(self) -> "Factor | None":
        """Without the axes that could not move the statistic by a tenth of a null deviation at perfect correlation.

        None if that saves little.
        """
        # Kernels that share their features would need more axes apart than they have together.
        if self.rank <= 4 or (len(self.weights) > 1 and np.count_nonzero(self.weights) > 1.5 * self.rank):
            return None
        maps = [
            mapping[:, values * self.n > 0.1 * norm2**0.5]
            for (values, mapping), norm2 in zip(self._axes, self.u_norm2, strict=True)
        ]
        sizes = [mapping.shape[1] for mapping in maps]
        if not 0 < sum(sizes) < (self.rank if len(maps) == 1 else 0.7 * self.rank):
            return None
        weights = np.repeat(np.eye(len(maps)), sizes, axis=1)
        return Factor(self.kernel_set, self.basis @ np.hstack(maps), weights, self.representation)
