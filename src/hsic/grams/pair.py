"""Two variables' Gram matrices, and their inner products when the rows are paired in other ways."""

import math
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from hsic.grams.gram import Estimator, Gram, Norms
from hsic.runtime.arrays import Array, Tensor, namespace, to_numpy


class Alignment:
    """Everything is an array of x's kernels by y's kernels, after any leading axes for the pairings.

    A *score* is the inner product of two centred matrices less its mean, over its standard deviation, where both are
    the exact ones under uniformly random pairing. Where that deviation is 0, the score is 0.
    """

    def __init__(self, x: Norms, y: Norms, estimator: Estimator, u_inner: Tensor, diagonal_inner: Tensor) -> None:
        self.x, self.y, self.estimator, self.n = x, y, estimator, x.n
        self.diagonal_weight = self.n / (self.n - 2)
        xp = namespace(u_inner)
        self.centred = xp.where(x.u_norm2[:, None] * y.u_norm2 > 0, u_inner, 0.0)
        self.mean: Tensor = xp.zeros_like(u_inner)
        self.biased_inner = u_inner + self.diagonal_weight * diagonal_inner + x.trace[:, None] * y.trace / (self.n - 1)
        if estimator == "biased":
            self.centred = self.centred + self.diagonal_weight * diagonal_inner
            self.mean = x.trace[:, None] * y.trace / (self.n - 1)

    @cached_property
    def deviation(self) -> Array:
        x, y, n = self.x, self.y, self.n
        variance = np.outer(to_numpy(x.u_norm2), to_numpy(y.u_norm2)) * (2 / (n * (n - 3)))
        if self.estimator == "biased":
            diagonals = np.outer(to_numpy(x.diagonal_norm2), to_numpy(y.diagonal_norm2))
            variance += diagonals * (self.diagonal_weight**2 / (n - 1))
        return np.sqrt(variance)

    @cached_property
    def per_deviation(self) -> Array:
        return np.divide(1, self.deviation, out=np.zeros_like(self.deviation), where=self.deviation > 0)

    @cached_property
    def scores(self) -> Array:
        """The scores of the data as they are paired, in full precision."""
        return to_numpy(self.centred) * self.per_deviation

    @property
    def priors(self) -> Array:
        return np.outer(self.x.priors, self.y.priors)

    @property
    def searching(self) -> bool:
        """Whether there is more than one pair of kernels."""
        return len(self.x.kernels) * len(self.y.kernels) > 1

    def evidence(self) -> Array:
        """What a search maximises. A pair of kernels that cannot tell pairings apart takes no part in it."""
        live = self.deviation > 0
        return np.where(live, self.scores * self.priors, -np.inf if live.any() else 0.0)

    def hsic(self, scores: Array | None = None) -> Tensor:
        """HSIC in the kernels' own units: of the data, or of pairings with the given scores."""
        inner = self.mean + (self.centred if scores is None else scores * self.deviation)
        inner = inner / (self.n * (self.n - 3 * (self.estimator == "unbiased")))
        small, large = sorted([self.x.scale, self.y.scale])
        # HSIC of a linear kernel on values near 1e200 is truly past the range of a float.
        with np.errstate(over="ignore", invalid="ignore"):
            return namespace(inner).where(inner == 0, 0.0, inner * small * large)

    def cka(self) -> Tensor:
        """HSIC over the root of each variable's HSIC with itself, or 0 where one of those is 0."""
        xp = namespace(self.centred)
        x, y = (xp.sqrt(xp.where((norm2 := g.norm2(self.estimator)) > 0, norm2, math.inf)) for g in (self.x, self.y))
        return xp.clip((self.mean + self.centred) / x[:, None] / y, -1.0, 1.0)


class Pair(Alignment, ABC):
    """An alignment whose rows can be paired in other ways."""

    x: Gram
    y: Gram

    @abstractmethod
    def tolerance(self) -> Array:
        """How far rounding may part the scores of two pairings that truly tie with the data's."""

    @abstractmethod
    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        """Scores with x's rows in each of `x_orders` against y's in each of `y_orders`; two leading axes."""

    @abstractmethod
    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int = 0) -> Array:
        """Scores with x's rows in each of `x_orders` against `period` circular shifts of y's; two leading axes.

        Shift s moves y by s * ((n - still) // period) places. The rows left over at the end stay where they are.
        """

    @abstractmethod
    def period(self, count: int) -> int:
        """The period with which `rotated` gives `count` pairings most cheaply, if not all n shifts."""

    @abstractmethod
    def prefers_rotation(self, count: int) -> bool:
        """Whether `rotated` gives `count` pairings more cheaply than `crossed`."""

    def shuffled(self, count: int, rng: np.random.Generator) -> Array:
        """The scores of the data and then of `count` uniformly random pairings, all in the same precision."""
        n = self.n
        if not self.prefers_rotation(count + 1):
            x_orders, y_orders = (random_orders(size, n, rng) for size in crossing(count + 1))
            return choose_cells(self.crossed(x_orders, y_orders), count, rng)
        # The circular shifts of rows that are in random order are random pairings, and a group.
        period, order = self.period(count + 1), rng.permutation(n)
        x_orders = order[random_orders(-(-(count + 1) // period), n, rng)]
        return choose_cells(self.rotated(x_orders, order, period), count, rng)


def crossing(cells: int) -> tuple[int, int]:
    """The sides of a nearly square table with at least this many cells."""
    root = math.isqrt(cells)
    side = min(range(root, root * 3 // 4, -1), key=lambda side: -cells % side)
    return side, -(-cells // side)


def random_orders(count: int, n: int, rng: np.random.Generator) -> Array:
    """The rows in place, then in `count - 1` random orders."""
    orders = np.tile(np.arange(n), (count, 1))
    rng.permuted(orders[1:], axis=1, out=orders[1:])
    return orders


def choose_cells(table: Array, count: int, rng: np.random.Generator) -> Array:
    """The first cell of the two leading axes, which is the data's, and `count` of the others at random."""
    cells = table.reshape(-1, *table.shape[2:])
    if len(cells) == count + 1:
        return cells
    return cells[np.append(0, 1 + rng.choice(len(cells) - 1, count, replace=False))]
