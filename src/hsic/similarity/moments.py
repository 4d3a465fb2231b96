"""The linear kernel in feature space: sums over rows that give both estimators exactly, in any number of pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.gram import Norms
from hsic.grams.pair import Alignment
from hsic.runtime.arrays import Tensor, as_double, namespace, spans
from hsic.runtime.threads import parallel, stream
from hsic.similarity.frames import Frame


@dataclass(frozen=True)
class Cells:
    """Which of a list of layers are the rows of a grid, and which its columns. They may be the same ones."""

    rows: range
    columns: range

    def pairs(self) -> list[tuple[int, int]]:
        """Each pair of layers that is needed, once, and then each layer with itself."""
        between = [(i, j) for i, j in product(self.rows, self.columns) if i < j]
        return between + [(i, i) for i in range(self.columns.stop)]

    def products(self, widths: Sequence[int]) -> float:
        """The multiplications for each row of data. A layer with itself is symmetric."""
        return sum((widths[i] + 2) * (widths[j] + 2) / (1 + (i == j)) for i, j in self.pairs())

    def moment_bytes(self, widths: Sequence[int]) -> int:
        return 8 * sum((widths[i] + 2) * (widths[j] + 2) for i, j in self.pairs())


class Moments:
    """Cross-products of layers, each with two more columns: its rows' squared norms, and ones.

    Those columns give the means and the diagonals of the centred Gram matrices, which the unbiased estimator leaves
    out. So one pass is enough, and the origin need not be the mean.
    """

    def __init__(self, frames: Sequence[Frame], cells: Cells, dtype: Any = np.float64) -> None:
        self.frames, self.cells, self.dtype, self.n = frames, cells, dtype, 0
        self.sums: dict[tuple[int, int], Tensor] = {}

    def add(self, layers: Sequence[Tensor]) -> None:
        widths = [layer.shape[1] for layer in layers]
        per_row = (self.cells.products(widths) * 3e-11 + sum(widths) * 1e-9) * (namespace(layers[0]) is np)
        step = max(1024, 2**17 // (max(widths) + 2))
        for rows in spans(layers[0].shape[0], max(step, min(8 * step, 2**23 // sum(widths)))):
            count = rows.stop - rows.start
            self._add([layer[rows] for layer in layers], spans(count, step), count * per_row)

    def _add(self, layers: Sequence[Tensor], pieces: list[slice], seconds: float) -> None:
        parts = list(product(range(len(layers)), range(len(pieces))))

        def extend(part: tuple[int, int]) -> Tensor:
            return extended(layers[part[0]][pieces[part[1]]], self.frames[part[0]], self.dtype)

        ready = dict(zip(parts, parallel(extend, parts, seconds=seconds, step="Centring"), strict=True))

        def multiply(task: tuple[tuple[int, int], int]) -> Tensor:
            (i, j), piece = task
            return ready[i, piece].T @ ready[j, piece]

        tasks = list(product(self.cells.pairs(), range(len(pieces))))
        for (pair, _), term in zip(tasks, stream(multiply, tasks, seconds=seconds, step="Products"), strict=True):
            if pair in self.sums:
                self.sums[pair] += term
            else:
                self.sums[pair] = as_double(term)
        self.n += layers[0].shape[0]

    def alignment(self, estimator: Estimator) -> Alignment:
        n, xp = self.n, namespace(self.sums[0, 0])
        means, traces, readouts = [], [], []
        for i in range(len(self.frames)):
            averages = self.sums[i, i][-1] / n
            mean = averages[:-2]
            variance = averages[-2] - mean @ mean
            means.append(mean)
            traces.append(n * variance)
            # An extended row times this is its squared distance from the mean, less the average of those.
            readouts.append(xp.concat([-2 * mean, averages[-1:], (mean @ mean - variance)[None]]))

        def inner(i: int, j: int) -> Tensor:
            """Of the centred matrices: their U-centred parts, their diagonals, and the whole of them."""
            sums, a, b = self.sums[i, j], means[i], means[j]
            cross = sums[:-2, :-2]
            whole = xp.sum(xp.vecdot(cross, cross)) - 2 * n * (a @ (cross @ b)) + n * n * (a @ a) * (b @ b)
            diagonal = readouts[i] @ sums @ readouts[j]
            return xp.stack([whole - diagonal * (n / (n - 2)) - traces[i] * traces[j] / (n - 1), diagonal, whole])

        found = {pair: inner(*pair) for pair in self.cells.pairs()}

        def norms(layers: range) -> Norms:
            u_norm2, diagonal, whole = xp.stack([found[i, i] for i in layers]).T
            side = Norms()
            side.n, side.trace, side.scale = n, xp.stack([traces[i] for i in layers]), 1.0
            side.u_norm2 = xp.where(u_norm2 > 1e-13 * whole, u_norm2, 0.0)
            side.diagonal_norm2 = xp.where(diagonal > 0, diagonal, 0.0)
            return side

        rows, columns = self.cells.rows, self.cells.columns
        grid = xp.stack([xp.stack([found[min(i, j), max(i, j)] for j in columns]) for i in rows])
        return Alignment(norms(rows), norms(columns), estimator, grid[..., 0], grid[..., 1])


def extended(values: Tensor, frame: Frame, dtype: Any) -> Tensor:
    """`values` in the `frame`, then their squared norms, then ones."""
    xp = namespace(values)
    if xp is not np:
        points = frame.apply(values, dtype)
        norms = xp.sum(points * points, axis=1, keepdims=True)
        return xp.concat([points, norms, xp.ones_like(norms)], axis=1)
    out = np.empty((len(values), values.shape[1] + 2), dtype, order="F" if values.shape[1] < 16 else "C")
    points = frame.apply(values, dtype, out=out[:, :-2])
    out[:, -2], out[:, -1] = np.einsum("ij,ij->i", points, points), 1
    return out
