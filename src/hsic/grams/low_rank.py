"""Features for a kernel that has none of its own: pivoted Cholesky, Nyström and random Fourier features."""

from dataclasses import replace

import numpy as np

from hsic.kernels.base import Pairwise
from hsic.kernels.median import spread_rows
from hsic.runtime.arrays import Array, spans
from hsic.runtime.progress import track
from hsic.runtime.threads import parallel

TOLERANCE = 1e-13
"""The share of the trace that a Cholesky factor may leave out and still count as exact."""
_DOUBTFUL_RANK = 40


class Anchored:
    """The kernel with the features of one row, the anchor, subtracted from every row's.

    That changes nothing once centred. It makes distances positive definite, and keeps the digits of a wide kernel.
    """

    def __init__(self, form: Pairwise, anchor: int) -> None:
        self.points, self.similarity = form.points, form.similarity
        self.to_anchor = np.asarray(self.similarity(self.points[anchor : anchor + 1], self.points)[0], dtype=float)
        self.at_anchor = float(self.to_anchor[anchor])
        own: Array | float = 0.0
        if not form.zero_diagonal:
            blocks = (self.points[rows] for rows in spans(len(self.points), 64))
            own = np.concatenate([self.similarity(block, block).diagonal() for block in blocks])
        self.diagonal = own - 2 * self.to_anchor + self.at_anchor

    def __call__(self, rows: Array | slice, columns: Array | slice) -> Array:
        block = self.similarity(self.points[rows], self.points[columns])
        block -= self.to_anchor[columns]
        block -= self.to_anchor[rows, None] - self.at_anchor
        return block


def _central_row(points: Array) -> int:
    """Kernels put a typical row at the origin."""
    return int(np.einsum("ij,ij->i", points, points).argmin())


def pivoted_cholesky(form: Pairwise, max_rank: int) -> tuple[Array, float] | None:
    """Features that give the kernel to `TOLERANCE`, and the error left; None if that takes more than `max_rank`."""
    kernel = Anchored(form, _central_row(form.points))
    residual = kernel.diagonal.copy()
    trace = float(residual.sum())
    # The operating system commits no memory to the rows that are never written.
    factor = np.empty((max_rank + 1, len(residual)))
    factor[0] = 0
    for rank in track(range(max_rank + 1), "Factorising", None):
        left = float(residual.sum())
        if left <= TOLERANCE * trace:
            return factor[: max(rank, 1)].T, max(left, 0) / (trace or 1)
        # A smooth kernel that has this much left, this far in, will not reach the tolerance.
        if form.smooth and rank == max_rank // 4 and left > trace / 4 and len(residual) > 2 * max_rank:
            return None
        # The rank of a few rows is at most that of all, and far cheaper to find too high.
        if rank == _DOUBTFUL_RANK and len(residual) > 8 * max_rank:
            few = replace(form, points=spread_rows(form.points, 2 * max_rank))
            if pivoted_cholesky(few, max_rank) is None:
                return None
        pivot = int(residual.argmax())
        row = kernel(slice(pivot, pivot + 1), slice(None))[0]
        row -= factor[:rank, pivot] @ factor[:rank]
        np.multiply(row, residual[pivot] ** -0.5, out=factor[rank])
        residual -= np.square(factor[rank], out=row)
        residual[pivot] = 0
    return None


def whitening(gram: Array, ridge: float, epsilon: float) -> Array:
    """What turns similarities to landmarks into features, from their own Gram matrix, rounded to `epsilon`."""
    values, vectors = np.linalg.eigh(gram.astype(float))
    usable = values > max(values[-1], 0) * epsilon * 8
    return vectors * usable / np.sqrt(np.where(usable, values + ridge * np.maximum(values, 0).mean(), 1))


def nystrom(form: Pairwise, landmarks: Array, ridge: float, out: Array) -> float:
    """Fill `out` with the features from projecting on the rows `landmarks`, and return the trace error.

    One landmark serves as the anchor, so `out` has a column for each of the others.
    """
    anchor = _central_row(form.points[landmarks])
    kernel, others = Anchored(form, landmarks[anchor]), np.delete(landmarks, anchor)
    if not kernel.diagonal.any():
        out[:] = 0
        return 0.0
    mapping = whitening(kernel(others, others), ridge, np.finfo(form.points.dtype).eps).astype(out.dtype)

    def fill(rows: slice) -> float:
        out[rows] = features = kernel(rows, others) @ mapping
        return float(np.vdot(features, features))

    kept = sum(parallel(fill, spans(len(out), 2**16 // len(others)), seconds=out.size * 5e-9, step="Features"))
    return max(1 - kept / float(kernel.diagonal.sum()), 0)


def fourier(form: Pairwise, rank: int, rng: np.random.Generator) -> Array:
    """`rank` random features: a cosine and a sine at each frequency, which share one random phase."""
    assert form.frequencies is not None
    count = (rank + 1) // 2
    frequencies, phases = form.frequencies(rng, (form.points.shape[1], count)), rng.uniform(0, 2 * np.pi, count)
    features = np.empty((len(form.points), rank))

    def fill(rows: slice) -> None:
        angles = form.points[rows] @ frequencies + phases
        features[rows] = np.hstack([np.cos(angles), np.sin(angles[:, : rank - count])]) * np.sqrt(2 / rank)

    parallel(fill, spans(len(features), 2**16 // rank), seconds=features.size * 1e-8, step="Features")
    return features
