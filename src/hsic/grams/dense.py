"""Gram matrices evaluated in full, a tile at a time."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from hsic.engine.statistic import Representation
from hsic.grams.factor import Factor
from hsic.grams.gram import Gram, row_effects
from hsic.grams.third_moments import dense_moments
from hsic.kernels.base import Features, Form, KernelSet, Pairwise
from hsic.runtime.arrays import Array, Tensor, namespace, spans
from hsic.runtime.threads import parallel, stream
from hsic.tails.moments import ThirdMoments

TILE = 192
"""Rows in a tile. A tile and its temporaries should stay in the processor's cache."""
TENSOR_TILE = 512


def dot(a: Tensor, b: Tensor) -> Tensor:
    return a @ b.T


def pairwise(form: Form) -> Iterator[Pairwise]:
    """Each kernel of `form` as a formula."""
    if isinstance(form, Pairwise):
        yield form
        return
    for weights in form.weights:
        used = weights > 1e-17
        yield Pairwise(form.values if (weights == 1).all() else form.values[:, used] * np.sqrt(weights[used]), dot)


class Dense(Gram):
    """U-centred tiles, computed when asked for. `DensePair` fills in the norms, and the matrices if it needs them."""

    matrices: Array
    """Kernels by n by n, in float32, each U-centred and in units of `unit`."""

    def __init__(self, kernel_set: KernelSet, representation: Representation | None = None) -> None:
        self.kernels, self.search_weights, self.n, self.scale = (
            kernel_set.kernels,
            kernel_set.search_weights,
            kernel_set.n,
            kernel_set.scale,
        )
        self.representation = representation or Representation("dense")
        self.formulas = [formula for form in kernel_set.forms for formula in pairwise(form)]
        if kernel_set.codes is not None:
            self.formulas = [replace(formula, points=formula.points[kernel_set.codes]) for formula in self.formulas]
        self.xp = xp = namespace(self.formulas[0].points)
        n = self.n
        self.tile_rows = TILE if xp is np else TENSOR_TILE
        self.panels = spans(n, self.tile_rows)
        self.seconds = n * n * sum(2 + formula.points.shape[1] / 80 for formula in self.formulas) * 1e-9
        # Other libraries have threads of their own, and keep their gradient mode per thread.
        self.seconds *= xp is np
        sums, own = (xp.stack(arrays) for arrays in zip(*map(self._row_sums, self.formulas), strict=True))
        total = xp.sum(sums, axis=1, keepdims=True)
        self.effects = row_effects(sums, total, n)
        diagonals = own - 2 * (sums + own) / n + (total + xp.sum(own, axis=1, keepdims=True)) / n**2
        self.trace = xp.sum(diagonals, axis=1)
        self._diagonals = (diagonals - self.trace[:, None] / n).T
        sizes = n * xp.sum(self.effects**2, axis=1) + xp.sum(own**2, axis=1)
        self._rounding = (64 * xp.finfo(sums.dtype).eps) ** 2 * sizes
        self.diagonal_norm2 = self.above_rounding(xp.sum(self._diagonals**2, axis=0), 1 / n)
        self.unit = xp.where(self.trace == 0, 1.0, xp.abs(self.trace) / n)

    @classmethod
    def from_factor(cls, factor: Factor) -> "Dense":
        return cls(replace(factor.kernel_set, forms=(Features(factor.basis, factor.weights),)), factor.representation)

    def diagonal(self) -> Tensor:
        return self._diagonals

    def centred_rows(self, rows: slice) -> Array:
        n, formula = self.n, self.formulas[0]
        own = self._diagonals[:, 0] + self.trace[0] / n
        effects = self.effects[0] + (own - self.trace[0] / (2 * (n - 1))) / (n - 2)
        return formula.similarity(formula.points[rows], formula.points) - effects[rows, None] - effects

    def u_inner(self) -> Array:
        flat = self.matrices.reshape(len(self.matrices), -1)
        return (flat @ flat.T) * np.outer(self.unit, self.unit)

    @cached_property
    def spectra(self) -> list[Array]:
        """By subspace iteration, once a full decomposition would be slow."""
        n = self.n

        def leading(k: int) -> Array:
            # On centred vectors, the doubly centred matrix acts as the U-centred one plus this diagonal.
            diagonal = self._diagonals[:, k, None] * (n / (n - 2)) + self.trace[k] / (n - 1)
            basis = np.eye(n) if n <= 200 else np.random.default_rng(0).standard_normal((n, 64))
            for _ in range(0 if n <= 200 else 3):
                basis = np.linalg.qr(self.matrices[k] @ basis.astype(np.float32))[0]
            basis = basis - basis.mean(axis=0)
            image = self.unit[k] * (self.matrices[k] @ basis.astype(np.float32)) + diagonal * basis
            values = np.linalg.eigvalsh(basis.T @ image)[::-1]
            return values[values > 1e-7 * values[0]]

        return parallel(leading, range(len(self.kernels)), seconds=self.matrices.size * 5e-9, step="Eigenvalues")

    @cached_property
    def third_moments(self) -> ThirdMoments:
        def one(k: int) -> ThirdMoments:
            matrix, unit = self.matrices[k], self.unit[k]
            u_spectrum = (spectra[k] - self.trace[k] / self.n) / unit
            triangles = np.vdot(matrix @ matrix.T, matrix) if self.n <= 1500 else np.sum(u_spectrum**3)
            return dense_moments(matrix, unit, self._diagonals[:, k], float(triangles))

        spectra = self.spectra
        return ThirdMoments.stack(parallel(one, range(len(spectra)), seconds=self.matrices.size * 9e-9, step="Moments"))

    def above_rounding(self, norm2: Tensor, share: float = 1.0) -> Tensor:
        return self.xp.where(norm2 > share * self._rounding, norm2, 0.0)

    def columns(self, rows: slice) -> list[slice]:
        """The tiles of the upper triangle in a panel of rows, starting with the square one on the diagonal."""
        return [rows, *spans(self.n, 2 * self.tile_rows, rows.stop)]

    def tile(self, rows: slice, columns: slice) -> Tensor:
        """Kernels by rows by columns."""
        tiles = [formula.similarity(formula.points[rows], formula.points[columns]) for formula in self.formulas]
        tile = (self.xp.stack(tiles) if len(tiles) > 1 else tiles[0][None]) - self.effects[:, rows, None]
        tile -= self.effects[:, None, columns]
        return tile * self._off_diagonal(tile) if rows == columns else tile

    def _off_diagonal(self, square: Tensor) -> Tensor:
        return 1 - self.xp.eye(square.shape[-1], dtype=square.dtype, device=square.device)

    def _row_sums(self, formula: Pairwise) -> tuple[Tensor, Tensor]:
        """The sums of the rows without their diagonal entries, and those entries."""
        xp, points = self.xp, formula.points
        if formula.similarity is dot and points.shape[1] > 8:
            own = xp.vecdot(points, points)
            return points @ xp.sum(points, axis=0) - own, own

        def panel(rows: slice) -> tuple[Tensor, Tensor]:
            square = formula.similarity(points[rows], points[rows])
            across, down = xp.sum(square * self._off_diagonal(square), axis=1), []
            for columns in self.columns(rows)[1:]:
                tile = formula.similarity(points[rows], points[columns])
                across = across + xp.sum(tile, axis=1)
                down.append(xp.sum(tile, axis=0))
            return xp.concat(
                [xp.zeros(rows.start, dtype=across.dtype, device=across.device), across, *down]
            ), xp.linalg.diagonal(square) + 0

        sums, diagonals = 0, []
        for shares, own in stream(panel, self.panels, seconds=self.seconds / len(self.formulas), step="Centring"):
            sums = sums + shares
            diagonals.append(own)
        return sums, xp.concat(diagonals)
