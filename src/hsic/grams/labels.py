"""The delta kernel on very many labels, exactly: by sums within labels, and by sparse tables of counts."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from hsic.engine.statistic import Estimator, Representation
from hsic.grams.factor import Factor
from hsic.grams.gram import Gram, row_effects
from hsic.grams.moments import Inner
from hsic.grams.pair import GramPair
from hsic.grams.third_moments import effective_rows
from hsic.kernels.base import KernelSet
from hsic.runtime.arrays import Array
from hsic.runtime.threads import parallel
from hsic.tails.laws import Law
from hsic.tails.moments import ThirdMoments

_EIGENVALUES = 256
"""How many are listed. A tail keeps 40 apart, and takes the rest from the norm."""


class Labels(Gram):
    """Similarity 1 within a label and 0 between labels. All that describes it follows from the labels' counts."""

    def __init__(self, kernel_set: KernelSet, codes: Array) -> None:
        self.kernels, self.search_weights, self.scale = kernel_set.kernels, kernel_set.search_weights, 1.0
        self.codes, self.counts, self.n = codes, np.bincount(codes).astype(float), len(codes)
        counts, n = self.counts, self.n
        self.representation, self.pairs = Representation("table", len(counts)), counts @ counts
        self.trace = np.array([n - self.pairs / n])
        self.level_diagonals = 2 * (self.pairs / n - counts) / n
        whole = self.pairs - 2 * np.sum(counts**3) / n + (self.pairs / n) ** 2
        inner = Inner(
            np.full((1, 1), whole), np.full((1, 1), counts @ self.level_diagonals**2), self.trace, self.trace, n
        )
        self.u_norm2, self.diagonal_norm2 = inner.norms(1e-12)

    def diagonal(self) -> Array:
        return self.level_diagonals[self.codes, None]

    def centred_rows(self, rows: slice) -> Array:
        shares = self.counts[self.codes] / self.n
        return (self.codes[rows, None] == self.codes) - shares[rows, None] - shares + self.pairs / self.n**2

    def u_inner(self) -> Array:
        return self.u_norm2[None]

    @property
    def spectra(self) -> list[Array]:
        """The eigenvalues lie between neighbouring counts, and are given as the smaller of each two."""
        return [np.sort(self.counts)[::-1][1 : _EIGENVALUES + 1]]

    @cached_property
    def third_moments(self) -> ThirdMoments:
        """Off its diagonal, the U-centred matrix is M[i, j] = (1 within a label) - e[i] - e[j]."""
        c, n, a = self.counts, self.n, self.level_diagonals
        e = row_effects(c - 1, self.pairs - n, n)
        own, (e1, e2, e3) = 1 - 2 * e, (c @ e**k for k in (1, 2, 3))
        row_squares = n * e**2 + 2 * e * e1 + e2 + c * (1 - 4 * e) - own**2
        entries = (c * c) @ (own**3 + (2 * e) ** 3) - 2 * n * e3 - 6 * e1 * e2 - c @ own**3
        # On the labels, M is diag(c) less a matrix of rank 2, so the trace of its cube needs only 2 by 2 products.
        p0, p1, p2 = (np.array([[c**k @ e, np.sum(c**k)], [c**k @ e**2, c**k @ e]]) for k in (1, 2, 3))
        cycles = np.sum(c**3) - np.trace(3 * p2 - 3 * p1 @ p0 + p0 @ p0 @ p0)
        figures = (
            entries,
            cycles - c @ (3 * own * row_squares + own**3),
            c @ (a * row_squares),
            np.sum((c * a) ** 2) - c @ (a * a * own),
            c @ a**3,
            effective_rows(row_squares, c),
        )
        return ThirdMoments(*np.array(figures)[:, None])


class LabelPair(GramPair):
    """Labels against labels or a factor. A pairing costs one pass over the rows, however many labels there are."""

    def __init__(self, x: Labels | Factor, y: Labels | Factor, estimator: Estimator) -> None:
        self.flipped = not isinstance(x, Labels)
        labels, self.other = (y, x) if self.flipped else (x, y)
        assert isinstance(labels, Labels)
        self.labels, self.x, self.y, self.n = labels, x, y, x.n
        inner = self._inner(*[np.arange(x.n)[None]] * 2)
        super().__init__(x, y, estimator, inner.u_centred[0, 0], inner.diagonal[0, 0])

    def tolerance(self) -> Array:
        epsilon = 1e-12 if isinstance(self.other, Labels) or self.other.basis.dtype == float else 1e-6
        return epsilon * (1 + np.abs(self.biased_inner) * self.per_deviation)

    def law(self) -> Law:
        # A shuffle costs about ten times what it does in a matrix product.
        return replace(law := super().law(), affordable=law.affordable // 10)

    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        inner = self._inner(x_orders, y_orders)
        return (inner.whole - self.mean if self.estimator == "biased" else inner.u_centred) * self.per_deviation

    def _inner(self, x_orders: Array, y_orders: Array) -> Inner:
        own, others = (y_orders, x_orders) if self.flipped else (x_orders, y_orders)
        codes, diagonals = self.labels.codes.astype(np.int32)[own], self.other.diagonal()
        label_diagonals = self.labels.level_diagonals[codes]

        def against(order: Array) -> tuple[Array, Array]:
            if isinstance(self.other, Labels):
                whole = _between_labels(self.labels, codes, self.other, order)
            else:
                whole = _within_labels(len(self.labels.counts), codes, self.other, order)
            return whole, label_diagonals @ diagonals[order]

        found = parallel(against, list(others), seconds=len(others) * codes.size * 1e-8, step="Shuffling")
        whole, diagonal = (
            np.array(each)[..., None] if self.flipped else np.array(each).swapaxes(0, 1)[:, :, None]
            for each in zip(*found, strict=True)
        )
        return Inner(whole, diagonal, self.x.trace, self.y.trace, self.n)


def _between_labels(x: Labels, x_codes: Array, y: Labels, order: Array) -> Array:
    """tr(KHLH) for each row of `x_codes`, from the cells of the table that are not empty."""
    dtype = np.uint32 if len(x.counts) * len(y.counts) < 2**32 else np.uint64
    y_codes, sums = y.codes[order], []
    starts, sizes = (y_codes * len(x.counts)).astype(dtype), y.counts[y_codes]
    for codes in x_codes:
        cells = np.sort(starts + codes.astype(dtype))
        # Nearly all cells hold one row, so only the runs of repeats are measured.
        repeats = np.flatnonzero(cells[1:] == cells[:-1])
        runs = np.diff(np.flatnonzero(np.diff(repeats, prepend=-2) > 1), append=len(repeats))
        sums.append(x.n + runs @ (runs + 1.0) - 2 * (x.counts[codes] @ sizes) / x.n)
    return np.array(sums)[:, None] + x.pairs * y.pairs / x.n**2


def _within_labels(count: int, x_codes: Array, y: Factor, order: Array) -> Array:
    """tr(KHLH) for each row of `x_codes` and each kernel of y: the squared sums of y's features within the labels."""
    from scipy.sparse import csc_array

    levels, rows = len(y.basis), order if y.codes is None else y.codes[order]
    if count * levels <= 2 * y.n:
        tables = (np.bincount(codes * levels + rows, minlength=count * levels) for codes in x_codes)
        sums = (table.reshape(count, levels) @ y.basis for table in tables)
    else:
        features, ones, starts = y.basis[rows], np.ones(y.n, y.basis.dtype), np.arange(y.n + 1, dtype=np.int32)
        sums = (csc_array((ones, codes, starts), shape=(count, y.n)) @ features for codes in x_codes)
    return np.array([np.einsum("ij,ij->j", each, each, dtype=float) for each in sums]) @ y.weights.T
