"""Orthonormal functions of a column's levels, from the smoothest to the roughest."""

from dataclasses import dataclass

import numpy as np

from hsic.kernels.adaptive import cosines
from hsic.runtime.arrays import Array

_LEVERAGE = 0.1, 0.4
"""The most that one row may weigh in a fit: of many rows, and of 200 or fewer, which need more to fit a fine wave.
Functions that single out a row or two correlate perfectly by chance."""
_TAIL = 0.008
"""Normal scores are flat beyond this share, or what the cosines leave of them would single out the extreme rows."""


def midranks(counts: Array) -> Array:
    """The share of the rows that lie below each level's middle. The levels are the last axis."""
    return np.asarray((counts.cumsum(axis=-1) - counts / 2) / np.maximum(counts.sum(axis=-1, keepdims=True), 1))


def normal_scores(counts: Array) -> Array:
    from scipy.special import ndtri

    return np.asarray(ndtri(midranks(counts).clip(_TAIL, 1 - _TAIL)))


@dataclass(frozen=True)
class Basis:
    """For each of many margins (the first axis), functions with mean 0 and variance 1 that are uncorrelated.

    `functions` is levels by functions, of which the first `usable` count; equal margins share one set. Labels have
    none: their indicators, times `scale`, serve as they are, since the other side of a product is centred.
    """

    usable: Array
    functions: Array | None = None
    scale: Array | None = None

    @classmethod
    def of_labels(cls, counts: Array) -> "Basis":
        shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        scale = np.divide(1, np.sqrt(shares), out=np.zeros(counts.shape), where=counts > 0)
        return cls(np.maximum(np.count_nonzero(counts, axis=1) - 1, 0), scale=scale)

    @classmethod
    def of_numbers(cls, counts: Array, most: int = 64) -> "Basis":
        """The normal score, which is the best function for normal data, and then cosines of the rank."""
        # Complete columns without ties all have the same margin.
        places: dict[bytes, int] = {}
        inverse = np.array([places.setdefault(margin.tobytes(), len(places)) for margin in counts])
        counts = counts[np.unique(inverse, return_index=True)[1]]
        n, levels = np.maximum(counts.sum(axis=1), 1), counts.shape[1]
        limits = n * (200 * _LEVERAGE[1] / n).clip(*_LEVERAGE)
        size = int(np.clip(min(levels - 1, limits.max() / 2, most), 1, None))
        first, second, *rest = cosines(midranks(counts), max(size, 2))
        # The first cosine is nearly the normal score, so the second, which is a parabola, goes before it.
        raw = np.stack([np.ones(counts.shape), normal_scores(counts), second, first, *rest][: size + 1], axis=2)
        roots = np.sqrt(counts / n[:, None])[:, :, None]
        # Where the cosines run out, QR completes the basis from the leading rows, so empty levels go last.
        margins, order = np.arange(len(counts))[:, None], (counts == 0).argsort(axis=1, kind="stable")
        orthonormal = np.empty(raw.shape)
        orthonormal[margins, order] = np.linalg.qr((raw * roots)[margins, order])[0]
        functions = np.divide(orthonormal, roots, out=np.zeros(raw.shape), where=roots > 0)[:, :, 1:]
        light = (functions**2).cumsum(axis=2).max(axis=1) <= limits[:, None]
        usable = np.minimum(np.maximum(light.sum(axis=1), 1), np.count_nonzero(counts, axis=1) - 1).clip(0)
        functions *= np.arange(size) < usable[:, None, None]
        functions = np.ascontiguousarray(functions[:, :, : max(usable.max(), 1)])
        return cls(usable[inverse], functions if len(functions) == 1 else functions[inverse])

    def products(self, tables: Array) -> Array:
        """From tables whose second axis is the levels, to ones where it is the functions."""
        if self.functions is None:
            assert self.scale is not None
            return np.asarray(tables * self.scale[:, :, None])
        return np.asarray(self.functions.swapaxes(1, 2) @ tables)

    def values(self, coefficients: Array) -> Array:
        """One function for each margin, at its levels."""
        if self.functions is None:
            return np.asarray(coefficients * self.scale)
        return np.asarray((self.functions @ coefficients[:, :, None])[:, :, 0])

    def leverages(self, sizes: Array) -> Array:
        """n times each level's weight in its own fitted value, in a fit of the first `sizes` functions."""
        if self.functions is None:
            assert self.scale is not None
            return np.maximum(self.scale**2 - 1, 0)
        used = np.arange(self.functions.shape[2]) < sizes[:, None]
        return np.asarray((self.functions**2 @ used[:, :, None].astype(float))[:, :, 0])
