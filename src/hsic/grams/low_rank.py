"""Features for a kernel that has none of its own: pivoted Cholesky, Nyström and random Fourier features."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from hsic.kernels.base import Pairwise
from hsic.kernels.median import spread_rows
from hsic.runtime.arrays import Array, spans
from hsic.runtime.progress import track
from hsic.runtime.threads import parallel

PointMap: TypeAlias = Callable[[Array], Array]
"""From any points to their features."""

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


def nystrom_map(form: Pairwise, landmarks: Array, ridge: float, dtype: type = float) -> PointMap:
    """Nyström features (Williams and Seeger 2001): the projection on the points `landmarks`, whitened.

    The first landmark serves as the anchor, so there is a feature for each of the others.
    """
    kernel, similarity = Anchored(replace(form, points=landmarks), 0), form.similarity
    values, vectors = np.linalg.eigh(kernel(slice(1, None), slice(1, None)).astype(float))
    usable = values > max(values[-1], 0) * np.finfo(landmarks.dtype).eps * 8
    # The eigenvectors go out with the map, since another machine might give them other signs.
    whitening = (vectors * usable / np.sqrt(np.where(usable, values + ridge * values.clip(0).mean(), 1))).astype(dtype)
    offsets = kernel.to_anchor[1:] - kernel.at_anchor

    def features(points: Array) -> Array:
        block = similarity(points, landmarks)
        block = block[:, 1:] - block[:, :1]
        block -= offsets
        return np.asarray(block @ whitening)

    return features


def fourier_map(form: Pairwise, rank: int, rng: np.random.Generator) -> PointMap:
    """Random Fourier features (Rahimi and Recht 2007): a cosine and a sine at each frequency, with one random phase."""
    assert form.frequencies is not None
    count = (rank + 1) // 2
    frequencies, phases = form.frequencies(rng, (form.points.shape[1], count)), rng.uniform(0, 2 * np.pi, count)

    def features(points: Array) -> Array:
        angles = points @ frequencies + phases
        return np.hstack([np.cos(angles), np.sin(angles[:, : rank - count])]) * np.sqrt(2 / rank)

    return features


def fill(out: Array, features: PointMap, points: Array) -> float:
    """Put the features of `points` into `out`, and return the sum of their squares."""

    def piece(rows: slice) -> float:
        out[rows] = found = features(points[rows])
        return float(np.vdot(found, found))

    return sum(parallel(piece, spans(len(out), 2**16 // out.shape[1]), seconds=out.size * 5e-9, step="Features"))


def nystrom(form: Pairwise, landmarks: Array, ridge: float, out: Array) -> float:
    """Fill `out` with the features from projecting on the rows `landmarks`, and return the trace error."""
    anchor = _central_row(form.points[landmarks])
    landmarks = np.append(landmarks[anchor], np.delete(landmarks, anchor))
    trace = float(Anchored(form, landmarks[0]).diagonal.sum())
    kept = fill(out, nystrom_map(form, form.points[landmarks], ridge, out.dtype.type), form.points)
    return max(1 - kept / trace, 0) if trace else 0.0
