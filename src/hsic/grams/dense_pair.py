"""Inner products of two dense Gram matrices under many pairings."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from hsic.engine.statistic import Estimator
from hsic.grams.dense import Dense
from hsic.grams.pair import GramPair
from hsic.runtime.arrays import Array, Tensor, spans
from hsic.runtime.threads import parallel, stream


class DensePair(GramPair):
    x: Dense
    y: Dense

    def __init__(self, x: Dense, y: Dense, estimator: Estimator, *, store: bool) -> None:
        """One pass over the tiles. Only with `store`, which shuffling needs, does the memory grow as n squared."""
        xp = x.xp
        for gram in (x, y) if store else ():
            gram.matrices = np.empty((len(gram.kernels), x.n, x.n), np.float32)

        def flat_tile(gram: Dense, rows: slice, columns: slice) -> Tensor:
            tile = gram.tile(rows, columns)
            if store:
                stored = gram.matrices[:, rows, columns]
                np.multiply(tile, 1 / gram.unit[:, None, None], out=stored, casting="same_kind")
                if rows != columns:
                    gram.matrices[:, columns, rows] = stored.swapaxes(1, 2)
            return xp.reshape(tile, (tile.shape[0], -1))

        def panel(rows: slice) -> list[Tensor]:
            sums: list[Tensor] = [0, 0, 0]
            for columns in x.columns(rows):
                a = flat_tile(x, rows, columns)
                b = a if y is x else flat_tile(y, rows, columns)
                terms = a @ b.T, xp.vecdot(a, a), xp.vecdot(b, b)
                sums = [total + term * (1 if columns == rows else 2) for total, term in zip(sums, terms, strict=True)]
            return sums

        panels = parallel(panel, x.panels, seconds=x.seconds + y.seconds, step="Similarities")
        u_inner, x_norm2, y_norm2 = map(sum, zip(*panels, strict=True))
        x.u_norm2, y.u_norm2 = x.above_rounding(x_norm2), y.above_rounding(y_norm2)
        super().__init__(x, y, estimator, u_inner, x.diagonal().T @ y.diagonal())

    def tolerance(self) -> Array:
        return np.finfo(np.float32).eps * (self.n / 2 + 8 * np.sqrt(self.n) + 8 * np.abs(self.scores))

    def period(self, count: int) -> int:
        return self.n

    def prefers_rotation(self, count: int) -> bool:
        return self.n >= 80

    def _scores(self, inner: Array, x_orders: Array, y_orders: Array | None, y_order: Array | None = None) -> Array:
        inner = inner * np.outer(self.x.unit, self.y.unit) * np.outer(self.x.u_norm2 > 0, self.y.u_norm2 > 0)
        if self.estimator == "biased":
            x, y = self.x.diagonal()[x_orders], self.y.diagonal()
            if y_orders is None:
                spectrum = np.fft.rfft(x, axis=1).conj()[..., None] * np.fft.rfft(y[y_order], axis=0)[:, None]
                inner += self.diagonal_weight * np.fft.irfft(spectrum, self.n, axis=1)
            else:
                inner += self.diagonal_weight * np.tensordot(x, y[y_orders], (1, 1)).swapaxes(1, 2)
        return inner * self.per_deviation

    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        x, y, n = self.x.matrices, self.y.matrices, self.n

        def shuffled(matrices: Array, orders: Array, rows: slice) -> Array:
            tiles = np.empty((len(orders), len(matrices), rows.stop - rows.start, n - rows.start), np.float32)
            if tiles[0].size < 4000:
                cells = orders[:, rows, None] * n + orders[:, None, rows.start :]
                tiles[:] = matrices.reshape(len(matrices), -1).take(cells, axis=1).swapaxes(0, 1)
                return tiles
            for tile, order in zip(tiles, orders, strict=True):
                matrices.take(order[rows], axis=1).take(order[rows.start :], axis=2, out=tile, mode="wrap")
            return tiles

        def panel(rows: slice) -> Array:
            a, b = shuffled(x, x_orders, rows), shuffled(y, y_orders, rows)
            # Everything right of the square on the diagonal stands for its mirror image too.
            a[..., : rows.stop - rows.start] /= 2
            return a.reshape(len(a) * len(x), -1) @ b.reshape(len(b) * len(y), -1).T

        tiles = len(x_orders) * len(x) + len(y_orders) * len(y)
        panels = spans(n, min(max(2**23 // (n * tiles), 1), 32))
        total = np.zeros((len(x_orders) * len(x), len(y_orders) * len(y)))
        for part in stream(panel, panels, seconds=n * n * tiles * 1e-9, step="Shuffling"):
            total += part
        inner = 2 * total.reshape(len(x_orders), len(x), len(y_orders), len(y)).swapaxes(1, 2)
        return self._scores(inner, x_orders, y_orders)

    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int = 0) -> Array:
        """A circular shift slides every wrapped diagonal along itself, so their transforms give all n shifts."""
        assert (period, still) == (self.n, 0)
        n, x, y = self.n, self.x.matrices, self.y.matrices
        y_spectra = _diagonal_spectra(y, y_order).swapaxes(1, 2)

        def shifts(order: Array) -> Array:
            spectra = _diagonal_spectra(x, order)
            if n % 2 == 0:
                spectra[..., -1] /= 2  # the middle diagonal is its own mirror image
            cross = np.conjugate(spectra, out=spectra) @ y_spectra
            return 2 * np.fft.irfft(cross.astype(complex), n, axis=0)

        inner = parallel(shifts, list(x_orders), seconds=len(x_orders) * x.size * 2e-9, step="Shuffling")
        return self._scores(np.stack(inner), x_orders, None, y_order)


def _diagonal_spectra(matrices: Array, order: Array) -> Array:
    """Frequencies by kernels by diagonals: the transforms of wrapped diagonals 1 to n // 2, after reordering."""
    from scipy.fft import rfft

    count, n = matrices.shape[:2]
    half, wrapped = n // 2, np.concatenate([order, order])
    spectra = np.empty((half + 1, count, half), np.complex64)

    def transform(task: tuple[slice, slice]) -> None:
        kernels, offsets = task
        width = offsets.stop - offsets.start
        diagonals = np.empty((n, kernels.stop - kernels.start, width), np.float32)
        for rows in spans(n, 64):
            columns = wrapped[rows.start + 1 + offsets.start : rows.stop + offsets.stop]
            band = matrices[kernels].take(order[rows], axis=1).take(columns, axis=2, mode="wrap")
            kernel_step, row_step, step = band.strides
            diagonals[rows] = as_strided(band, diagonals[rows].shape, (row_step + step, kernel_step, step))
        spectra[:, kernels, offsets] = rfft(diagonals, axis=0)

    groups = spans(count, 2**18 // n**2)
    pieces = spans(half, min(1024, half if len(groups) > 1 or n < 600 else (half + 1) // 2))
    tasks = [(kernels, offsets) for kernels in groups for offsets in pieces]
    parallel(transform, tasks, seconds=matrices.size * 2e-9, step="Shuffling")
    return spectra
