"""What the permutation distribution of a score takes from one side: the shape of a U-centred Gram matrix.

Matrices here are between levels, and `counts` says how many rows each level has. The diagonal of such a matrix is the
entry between two different rows of one level; a row's entry with itself is 0.
"""

import numpy as np

from hsic.grams.gram import row_effects, u_inner_from_sums
from hsic.runtime.arrays import Array
from hsic.tails.batched import NullShape

_NEGLIGIBLE = 1e-8
"""Below this share of the squared norm before centring, single precision leaves too few digits."""


def level_kernels(features: Array, weights: Array) -> Array:
    """Any leading axes, by kernels, by levels, by levels."""
    features = features[..., None, :, :]
    return (features * weights[:, None, :]) @ features.swapaxes(-1, -2)


def norms(kernels: Array, counts: Array) -> Array:
    """The norms of one column's U-centred matrices, for many sets of rows at once: sets by kernels."""
    count, size = kernels.shape[:2]
    n = np.maximum(counts.sum(axis=1, keepdims=True), 4)
    diagonal = kernels.diagonal(axis1=1, axis2=2)
    flat = kernels.reshape(-1, size).T
    sums = (counts @ flat).reshape(-1, count, size) - diagonal
    weights = counts[:, :, None]
    raw = ((counts @ flat**2).reshape(-1, count, size) @ weights)[..., 0]
    plain, totals = raw - counts @ diagonal.T**2, (sums @ weights)[..., 0]
    squares = u_inner_from_sums(plain, (sums**2 @ weights)[..., 0], totals**2, n)
    return np.sqrt(np.where(squares > _NEGLIGIBLE * raw, squares, 0))


def shape_of(kernels: Array, counts: Array) -> NullShape:
    """From matrices (columns by kernels by levels by levels) and counts (columns by levels)."""
    counts = counts[:, None, :].astype(float)
    n = np.maximum(counts.sum(axis=-1), 4)

    def over_rows(by_level: Array) -> Array:
        return (by_level * counts).sum(axis=-1)

    def times(matrix: Array, vector: Array) -> Array:
        """The product of the rows' matrix, whose diagonal is 0, and a vector that is constant within levels."""
        return (matrix @ (counts * vector)[..., None])[..., 0] - matrix.diagonal(axis1=-2, axis2=-1) * vector

    ones = np.ones_like(counts)
    sums = times(kernels, ones)
    offsets = row_effects(sums, over_rows(sums)[..., None], n[..., None])
    centred = kernels - offsets[..., None] - offsets[..., None, :]
    diagonal = centred.diagonal(axis1=-2, axis2=-1)
    squares = centred * centred
    row_norms = times(squares, ones)
    norm = np.sqrt(np.maximum(over_rows(row_norms), 1e-60))

    rooted = centred * np.sqrt(counts[..., None] * counts[..., None, :])
    cycles = np.einsum("...ij,...ij->...", rooted @ rooted, rooted)
    cycles -= over_rows(diagonal * (3 * row_norms + diagonal**2))
    cubes = over_rows(times(squares * centred, ones)) * n

    # A few power steps from the weightiest level, which also pick it out where several axes tie.
    axis = np.take_along_axis(centred, (row_norms * counts).argmax(axis=-1)[..., None, None], axis=-2)[..., 0, :]
    for _ in range(4):
        axis = times(centred, axis) + diagonal * axis
        axis = axis - (over_rows(axis) / n)[..., None]
        axis /= np.sqrt(np.maximum(over_rows(axis**2), 1e-200))[..., None]
    third, fourth = over_rows(axis**2 * axis), over_rows((axis**2) ** 2)
    lead = over_rows(axis * times(centred, axis)) / np.maximum(1 - fourth, 0.25)
    peakedness = np.sqrt(np.maximum(n * third**2, n * fourth - 3))

    flat = rooted.reshape(*rooted.shape[:2], -1)
    cosines = flat @ flat.swapaxes(1, 2) - (diagonal * counts) @ diagonal.swapaxes(1, 2)
    nearest = np.tril(cosines / (norm[:, :, None] * norm[:, None, :]), -1).max(axis=-1).clip(0, 1)
    figures = (
        (cycles / norm**3).clip(-1, 1),
        (cubes / norm**3).clip(-n, n),
        (lead / norm).clip(0.01, 2),
        np.minimum(peakedness, np.sqrt(n)),
        1 / np.maximum(n * (fourth - third**2), 1) ** 2,
        np.sqrt(1 - nearest**2),
    )
    return NullShape(*(figure.astype(np.float32) for figure in figures))
