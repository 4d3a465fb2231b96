"""Whether a few rows decide a linear CKA, as each sequence's first token does in many language models.

A row's weight in linear CKA grows with the fourth power of its distance from the centre (Davari et al. 2022).
"""

from collections.abc import Sequence

import numpy as np

from hsic.inputs.variables import MIN_ROWS, Variable
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel
from hsic.similarity.alignment import Aligned, align
from hsic.similarity.frames import Frame, stored
from hsic.similarity.moments import Cells

FAR = 3
"""A row is far out at this many times the upper quartile of the distances: 3.5 deviations in one normal column."""
LARGE_CHANGE = 0.1


def influence_notes(found: Aligned, layers: Sequence[Variable], cells: Cells, among: str = "rows") -> list[str]:
    """A note if leaving out the rows that lie far out in some layer changes a cell of the grid by much."""
    if not found.frames:
        return []
    n, tasks = layers[0].n, list(zip(layers, found.frames, strict=True))
    seconds = n * sum(layer.width for layer in layers) * 5e-10
    far = np.array(parallel(lambda task: _far_rows(*task), tasks, seconds=seconds, step="Layers"))
    # Layers in which many rows lie far out are skewed throughout; the others come first, up to a quarter of the rows.
    unions = np.logical_or.accumulate(far[far.sum(axis=1).argsort()])
    left_out = unions[4 * unions.sum(axis=1) <= n].any(axis=0)
    count = int(left_out.sum())
    if count == 0 or n - count < MIN_ROWS:
        return []
    kept = np.flatnonzero(~left_out)
    before = found.alignment.cka()
    after = align(
        [layer.take(kept) for layer in layers], cells, found.kernels, found.alignment.estimator
    ).alignment.cka()
    i, j = np.unravel_index(np.abs(after - before).argmax(), before.shape)
    if abs(after[i, j] - before[i, j]) < LARGE_CHANGE:
        return []
    positions = ", ".join(map(str, np.flatnonzero(left_out)[:4])) + (", ..." if count > 4 else "")
    return [
        f"A few rows decide the result. Without {count:,} of {n:,} {among} that lie far from the rest ({positions}), "
        f"the CKA of {layers[cells.rows[i]].role} with {layers[cells.columns[j]].role} goes from {before[i, j]:z.2f} "
        f"to {after[i, j]:z.2f}. In a language model these are often each sequence's first token."
    ]


def _far_rows(layer: Variable, frame: Frame) -> Array:
    values, dtype = stored(layer), np.float32 if frame.single else np.float64
    pieces = (frame.apply(values[rows], dtype) for rows in spans(layer.n, 2**16 // layer.width))
    squares = np.concatenate([np.einsum("ij,ij->i", piece, piece) for piece in pieces])
    quartile = np.quantile(squares, 0.75, method="higher")
    # Where most rows are equal, as in an indicator, the others are the variable and no outliers.
    return (squares > FAR**2 * quartile) & (quartile > 0)
