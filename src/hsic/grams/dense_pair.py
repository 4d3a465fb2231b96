"""Inner products of two dense Gram matrices under many pairings."""

from collections.abc import Callable
from functools import partial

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
    whole_matrices = True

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

    def _scores(self, inner: Array, diagonals: Callable[[], Array]) -> Array:
        inner = inner * np.outer(self.x.unit, self.y.unit) * np.outer(self.x.u_norm2 > 0, self.y.u_norm2 > 0)
        if self.estimator == "biased":
            inner += self.diagonal_weight * diagonals()
        return inner * self.per_deviation

    def _crossed_diagonals(self, x_orders: Array, y_orders: Array) -> Array:
        return np.tensordot(self.x.diagonal()[x_orders], self.y.diagonal()[y_orders], (1, 1)).swapaxes(1, 2)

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
        return self._scores(inner, partial(self._crossed_diagonals, x_orders, y_orders))

    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int = 0) -> Array:
        return self.crossed_rotations(x_orders, y_order[None], period, still)

    def crossed_rotations(self, x_orders: Array, y_orders: Array, period: int, still: int) -> Array:
        """A circular shift slides every wrapped diagonal along itself, so their transforms give all the shifts."""
        x, y, moving = self.x.matrices, self.y.matrices, self.n - still
        y_spectra = [_diagonal_spectra(y, order, period, moving).swapaxes(1, 2) for order in y_orders]
        y_corners = [_corner(y, order[moving:]) for order in y_orders]

        def shifts(order: Array) -> list[Array]:
            spectra, corner = _diagonal_spectra(x, order, period, moving, middle=0.5), _corner(x, order[moving:])
            np.conjugate(spectra, out=spectra)
            return [
                2 * np.fft.irfft((spectra @ other).astype(complex), period, axis=0) + corner @ other_corner.T
                for other, other_corner in zip(y_spectra, y_corners, strict=True)
            ]

        inner = np.array(parallel(shifts, list(x_orders), seconds=len(x_orders) * x.size * 2e-9, step="Shuffling"))
        return np.concatenate(
            [
                self._scores(inner[:, j], partial(self._rotated_diagonals, x_orders, order, period, moving))
                for j, order in enumerate(y_orders)
            ]
        )

    def _rotated_diagonals(self, x_orders: Array, y_order: Array, period: int, moving: int) -> Array:
        x, y = self.x.diagonal()[x_orders], self.y.diagonal()[y_order]
        spectrum = np.fft.rfft(x[:, :moving], axis=1).conj()[..., None] * np.fft.rfft(y[:moving], axis=0)[:, None]
        fixed = x[:, moving:].swapaxes(1, 2) @ y[moving:]
        return np.fft.irfft(spectrum, moving, axis=1)[:, :: moving // period] + fixed[:, None]


def _corner(matrices: Array, rows: Array) -> Array:
    """Kernels by the entries among these rows."""
    return matrices[:, rows[:, None], rows].reshape(len(matrices), -1)


def _diagonal_spectra(matrices: Array, order: Array, period: int, moving: int, middle: float = 1.0) -> Array:
    """Frequencies by kernels by sequences, each of which a shift of the first `moving` rows moves along by one.

    The sequences are cut from wrapped diagonals 1 to moving // 2 after reordering, and from the rows that stay still.
    The `middle` diagonal is its own mirror image, so one side halves it.
    """
    from scipy.fft import rfft

    count, n = matrices.shape[:2]
    step, half, wrapped = moving // period, moving // 2, np.tile(order[:moving], 2)
    spectra = np.empty((period // 2 + 1, count, step, half + n - moving), np.complex64)

    def put(sequences: Array, kernels: slice, place: slice) -> None:
        spectra[:, kernels, :, place] = rfft(sequences.reshape(period, step, *sequences.shape[1:]), axis=0).swapaxes(
            1, 2
        )

    def transform(task: tuple[slice, slice]) -> None:
        kernels, offsets = task
        width = offsets.stop - offsets.start
        diagonals = np.empty((moving, kernels.stop - kernels.start, width), np.float32)
        for rows in spans(moving, 64):
            columns = wrapped[rows.start + 1 + offsets.start : rows.stop + offsets.stop]
            band = matrices[kernels].take(order[rows], axis=1).take(columns, axis=2, mode="wrap")
            kernel_step, row_step, cell = band.strides
            diagonals[rows] = as_strided(band, diagonals[rows].shape, (row_step + cell, kernel_step, cell))
        put(diagonals, kernels, offsets)

    groups = spans(count, 2**18 // n**2)
    pieces = spans(half, min(1024, half if len(groups) > 1 or n < 600 else (half + 1) // 2))
    tasks = [(kernels, offsets) for kernels in groups for offsets in pieces]
    parallel(transform, tasks, seconds=matrices.size * 2e-9, step="Shuffling")
    if moving % 2 == 0:
        spectra[..., half - 1] *= middle
    if moving < n:
        still = matrices.take(order[moving:], axis=1).take(order[:moving], axis=2)
        put(still.transpose(2, 0, 1), slice(None), slice(half, None))
    return spectra.reshape(len(spectra), count, -1)
