"""Inner products of two factors under many pairings: squared cross-products of their features."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import product as combinations

import numpy as np

from hsic.engine.statistic import Estimator
from hsic.grams.factor import Factor, product
from hsic.grams.moments import Inner
from hsic.grams.pair import GramPair
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import stream


@dataclass(frozen=True)
class Working:
    """A factor in the precision of the shuffles, with weights and diagonals scaled to keep them in its range."""

    basis: Array
    weights: Array
    diagonals: Array
    unit: Array
    codes: Array | None

    @classmethod
    def of(cls, factor: Factor, dtype: type) -> "Working":
        if dtype not in factor.working:
            factor.working[dtype] = cls._converted(factor, dtype)
        return factor.working[dtype]

    @classmethod
    def _converted(cls, factor: Factor, dtype: type) -> "Working":
        unit = np.where(factor.trace > 0, factor.trace / factor.n, 1.0)
        basis, weights = factor.basis, factor.weights / unit[:, None]
        if basis.dtype != dtype:
            size = np.abs(basis).max(axis=0) + 1e-150
            basis, weights = (basis / size).astype(dtype, order="C"), weights * size**2
        # Denormal numbers slow a matrix product many times over.
        weights = np.where(weights * factor.n > 1e-20, weights, 0).astype(dtype)
        return cls(basis, weights, (factor.level_diagonals / unit).astype(dtype), unit, factor.codes)

    def index(self, rows: Array) -> Array:
        return rows if self.codes is None else self.codes.take(rows)


class FactorPair(GramPair):
    x: Factor
    y: Factor

    def __init__(self, x: Factor, y: Factor, estimator: Estimator, *, truncate: bool = True) -> None:
        """With `truncate`, the shuffles and the value compared with them use only the `leading` axes."""
        self.x, self.y, self.truncate = x, y, truncate
        inner = Inner.of(*self._observed(), (x.weights, y.weights), (x.trace, y.trace), x.n)
        super().__init__(x, y, estimator, inner.u_centred, inner.diagonal)

    def _observed(self) -> tuple[Array, Array]:
        """The cross-products of the two bases and of the two sets of diagonals."""
        x, y = self.x, self.y

        def piece(rows: slice) -> tuple[Array, Array]:
            i, j = (rows if factor.codes is None else factor.codes[rows] for factor in (x, y))
            return product(x.basis[i], y.basis[j]), x.level_diagonals[i].T @ y.level_diagonals[j]

        seconds = x.n * (x.rank + 40) * (y.rank + 40) * 2e-11
        cross, diagonals = np.zeros((x.rank, y.rank)), np.zeros((len(x.weights), len(y.weights)))
        for more_cross, more_diagonals in stream(piece, spans(x.n, 4096), seconds=seconds, step="Products"):
            cross += more_cross
            diagonals += more_diagonals
        return cross, diagonals

    @cached_property
    def leading(self) -> tuple[Factor, Factor]:
        return (self.x.leading or self.x, self.y.leading or self.y) if self.truncate else (self.x, self.y)

    @cached_property
    def _cancellation(self) -> Array:
        """How much larger the terms of a score are than the score's deviation, relative to a typical case."""
        sizes = np.sqrt(np.outer(self.x.norm2("biased"), self.y.norm2("biased")))
        return sizes * self.per_deviation / self.n

    @cached_property
    def dtype(self) -> type:
        return np.float32 if self._cancellation.max() < 20 else np.float64

    @cached_property
    def working(self) -> tuple[Working, Working]:
        return Working.of(self.leading[0], self.dtype), Working.of(self.leading[1], self.dtype)

    def tolerance(self) -> Array:
        size = np.abs(self.scores) + np.outer(self.x.trace, self.y.trace) / self.n * self.per_deviation + 1
        epsilon = 4 * np.finfo(np.float32).eps if self.dtype is np.float32 else 256 * np.finfo(float).eps
        return epsilon * (np.sqrt(self.n * self._cancellation * size) + size)

    def seconds(self, count: int) -> tuple[float, float]:
        """Rough costs of `count` pairings by `crossed` and by `rotated`."""
        x, y = (factor.rank + 2 for factor in self.leading)
        rounds, period = -(-count // self.n), min(self.n, 3 * count // 2)
        rotating = rounds * (3e-4 + period * x * y * 5e-9 + self.n * ((x + y) * 6e-9 + x * y * 3e-11))
        return count * x * y * (self.n + 60) * 1.1e-11 + count**0.5 * self.n * (2e-8 + (x + y) * 5e-10), rotating

    def prefers_rotation(self, count: int) -> bool:
        crossing, rotating = self.seconds(count)
        return self.n >= 200 and rotating < crossing

    def to_scores(self, squares: Array, diagonals: Callable[[], Array]) -> Array:
        """From the working weighted sums of squared cross-products, and the cross-products of the diagonals."""
        x, y = self.working
        if self.estimator == "unbiased":
            squares -= self.diagonal_weight * diagonals()
        units = np.outer(x.unit, y.unit)
        squares -= np.outer(self.leading[0].trace, self.leading[1].trace) / (self.n - 1) / units
        squares *= units * self.per_deviation
        return squares

    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        x, y = self.working
        return self._crossed(x.index(x_orders.T), y.index(y_orders.T))

    def recoded(self, y_codes: Array) -> Array:
        """Scores with y's codes replaced by each row of `y_codes`, which should have nearly the same counts."""
        return self._crossed(self.working[0].index(np.arange(self.n)[:, None]), y_codes.T)[0]

    def _crossed(self, x_rows: Array, y_rows: Array) -> Array:
        """Each column of the arguments lists rows of a working basis."""
        x, y = self.working
        scores: Array = np.empty((x_rows.shape[1], y_rows.shape[1], len(x.weights), len(y.weights)), self.dtype)

        def block(task: tuple[slice, ...]) -> None:
            i, j = x_rows[:, task[0]], y_rows[:, task[1]]
            cross = _side_by_side(x.basis, i, y.basis, j)
            cross *= cross
            a, rank, b = cross.shape[:3]
            squares = x.weights @ (cross.reshape(-1, cross.shape[3]) @ y.weights.T).reshape(a, rank, -1)
            squares = squares.reshape(a, len(x.weights), b, -1).swapaxes(1, 2)
            scores[task] = self.to_scores(squares, lambda: _side_by_side(x.diagonals, i, y.diagonals, j).swapaxes(1, 2))

        sides = (spans(rows.shape[1], 640 // w.basis.shape[1]) for rows, w in ((x_rows, x), (y_rows, y)))
        seconds = self.seconds(x_rows.shape[1] * y_rows.shape[1])[0]
        list(stream(block, list(combinations(*sides)), seconds=seconds, step="Shuffling"))
        return scores

    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int = 0) -> Array:
        x, y = self.working
        x_rows, y_rows = x.index(x_orders), y.index(y_order)
        seconds = len(x_orders) * self.seconds(period)[1]
        # Blocks of features bound the memory, and give the threads something to share.
        step = int(np.clip(np.sqrt(1.7e7 / period), 8, 128))
        x_step = step if len(x_orders) > 1 or seconds < 4e-3 else min(step, (x.basis.shape[1] + 1) // 2)
        tasks = list(combinations(range(len(x_orders)), spans(x.basis.shape[1], x_step), spans(y.basis.shape[1], step)))

        def block(task: tuple[int, slice, slice]) -> Array:
            a, i, j = task
            cross = _correlate(x.basis[:, i], x_rows[a], y.basis[:, j], y_rows, period, still)
            cross *= cross
            inner = (cross.reshape(-1, cross.shape[2]) @ y.weights[:, j].T).reshape(period, cross.shape[1], -1)
            return x.weights[:, i] @ inner

        squares: Array = np.zeros((len(x_orders), period, len(x.weights), len(y.weights)), self.dtype)
        for task, part in zip(tasks, stream(block, tasks, seconds=seconds, step="Shuffling"), strict=True):
            squares[task[0]] += part
        diagonals = (_correlate(x.diagonals, rows, y.diagonals, y_rows, period, still) for rows in x_rows)
        return self.to_scores(squares, lambda: np.stack(list(diagonals)))


def _side_by_side(x: Array, x_rows: Array, y: Array, y_rows: Array) -> Array:
    """x[x_rows[:, a]].T @ y[y_rows[:, b]] for every a and b, as one product; the axes are a, x, b, y."""
    total: Array | None = None
    for rows in spans(len(x_rows), 1024):
        left, right = x.take(x_rows[rows], axis=0), y.take(y_rows[rows], axis=0)
        part = left.reshape(len(left), -1).T @ right.reshape(len(right), -1)
        total = part if total is None else np.add(total, part, out=total)
    assert total is not None
    return total.reshape(x_rows.shape[1], x.shape[1], y_rows.shape[1], y.shape[1])


def _correlate(x: Array, x_rows: Array, y: Array, y_rows: Array, period: int, still: int) -> Array:
    """x[x_rows].T @ y[y_rows] under every circular shift of y by whole blocks, through the Fourier transform."""
    from scipy.fft import irfft, rfft

    length = (len(x_rows) - still) // period
    x_blocks, y_blocks = (rows[: period * length].reshape(period, length) for rows in (x_rows, y_rows))
    spectrum: Array | None = None
    for part in spans(length, 64):
        left, right = rfft(x[x_blocks[:, part]], axis=0), rfft(y[y_blocks[:, part]], axis=0)
        left = np.conjugate(left, out=left).swapaxes(1, 2)
        term = left * right if length == 1 else left @ right
        spectrum = term if spectrum is None else np.add(spectrum, term, out=spectrum)
    assert spectrum is not None
    spectrum[0] += period * (x[x_rows[period * length :]].T @ y[y_rows[period * length :]])
    return irfft(spectrum, period, axis=0, overwrite_x=True)
