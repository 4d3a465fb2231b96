"""The linear kernel in feature space: sums over rows that give both estimators exactly, in any number of pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.gram import Norms
from hsic.grams.moments import CrossMoments, extended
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
    """The sums of `CrossMoments` for every pair of layers that a grid needs, in one pass."""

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
            return extended_layer(layers[part[0]][pieces[part[1]]], self.frames[part[0]], self.dtype)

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
        xp = namespace(self.sums[0, 0])
        found = {pair: CrossMoments(sums).inner() for pair, sums in self.sums.items()}

        def norms(layers: range) -> Norms:
            side, own = Norms(), [found[i, i] for i in layers]
            side.n, side.trace, side.scale = self.n, xp.concat([each.x_trace for each in own]), 1.0
            side.u_norm2, side.diagonal_norm2 = map(xp.concat, zip(*(each.norms(1e-13) for each in own), strict=True))
            return side

        rows, columns = self.cells.rows, self.cells.columns
        cells = [found[min(i, j), max(i, j)] for i in rows for j in columns]
        u_inner, diagonal = (
            xp.reshape(xp.concat(each), (len(rows), len(columns)))
            for each in ([cell.u_centred for cell in cells], [cell.diagonal for cell in cells])
        )
        return Alignment(norms(rows), norms(columns), estimator, u_inner, diagonal)


def extended_layer(values: Tensor, frame: Frame, dtype: Any) -> Tensor:
    """The `extended` form of `values` in the `frame`."""
    if namespace(values) is not np:
        return extended(frame.apply(values, dtype))
    # Written in place, since a layer can be large.
    out = np.empty((len(values), values.shape[1] + 2), dtype, order="F" if values.shape[1] < 16 else "C")
    points = frame.apply(values, dtype, out=out[:, :-2])
    out[:, -2], out[:, -1] = np.einsum("ij,ij->i", points, points), 1
    return out
