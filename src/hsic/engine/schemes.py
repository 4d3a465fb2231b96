"""Groups of rearrangements that leave the rows' law unchanged under a null, and the fast ways to score many of them.

docs/formulas.md shows why crossed shuffles and circular shifts keep a p-value exact.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hsic.engine import planner
from hsic.engine.exchange import Exchange
from hsic.runtime.arrays import Array, spans
from hsic.runtime.randomness import split
from hsic.runtime.threads import parallel


@dataclass(frozen=True)
class Resamples:
    """`scores` has the data first on its leading axis. With no other axis, it holds each largest weighted score."""

    scores: Array
    method: str
    standardised: bool = True
    """Whether the scores keep mean 0 and variance 1 under these resamples."""
    complete: bool = False
    """Whether these are all the resamples there are."""
    repeats: bool = False
    """Whether a few may repeat one another for some candidates, as draws from a small group do."""


class Pairings(ABC):
    """Scores of two sides of n rows, when those are paired in other ways."""

    n: int
    whole_matrices: bool = False
    """Whether putting a side in another order moves n squared numbers, so that few orders should be used."""

    @abstractmethod
    def crossed(self, x_orders: Array, y_orders: Array) -> Array:
        """Scores with x's rows in each of `x_orders` against y's in each of `y_orders`; two leading axes."""

    def rotated(self, x_orders: Array, y_order: Array, period: int, still: int = 0) -> Array:
        """Scores with x's rows in each of `x_orders` against `period` circular shifts of y's; two leading axes.

        Shift s moves y by s * ((n - still) // period) places. The rows left over at the end stay where they are.
        """
        step = (self.n - still) // period
        moving, left = np.split(y_order, [step * period])

        def shifted(shifts: slice) -> Array:
            return np.array([np.append(np.roll(moving, -step * s), left) for s in range(period)[shifts]])

        return np.hstack([self.crossed(x_orders, shifted(shifts)) for shifts in spans(period, 2**22 // self.n)])

    def crossed_rotations(self, x_orders: Array, y_orders: Array, period: int, still: int) -> Array:
        """`rotated` for each of `y_orders` in turn, joined along the first axis."""
        return np.concatenate([self.rotated(x_orders, order, period, still) for order in y_orders])

    def period(self, count: int) -> int:
        """The period with which `rotated` gives `count` pairings most cheaply, if not all n shifts."""
        return block_period(self.n, count)

    def prefers_rotation(self, count: int) -> bool:
        """Whether `rotated` gives `count` pairings more cheaply than `crossed`."""
        return False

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


class Scheme(ABC):
    """A group of rearrangements of n rows."""

    n: int
    method: str
    uniform: bool = False
    """Whether the group is all permutations, under which scores are standardised."""
    independent_rows: bool = False
    """Whether it takes the rows to be independent draws, so that each may also be given a sign of its own."""

    @abstractmethod
    def orders(self, count: int, rng: np.random.Generator) -> Array:
        """The rows in place, then in `count - 1` orders drawn uniformly from the group."""

    @abstractmethod
    def pairings(self, pair: Pairings, count: int, rng: np.random.Generator) -> Resamples:
        """About `count` resamples of `pair`, in the cheapest way that is exact."""

    def on(self, rows: Array) -> "Scheme":
        """The same kind of group for some of the rows, which are in order and hold whole clusters."""
        return replace(self, n=len(rows))  # type: ignore[type-var]

    def resamples(self, scores: Array, *, complete: bool = False) -> Resamples:
        return Resamples(scores, self.method, self.uniform, complete)


@dataclass(frozen=True)
class Shuffles(Scheme):
    """All permutations."""

    n: int
    method = "permutation"
    uniform = independent_rows = True

    def orders(self, count: int, rng: np.random.Generator) -> Array:
        return random_orders(count, self.n, rng)

    def pairings(self, pair: Pairings, count: int, rng: np.random.Generator) -> Resamples:
        if math.factorial(min(self.n, 21)) <= count + 1:
            return self.resamples(_all_pairings(pair, Exchange.within(np.zeros(self.n, np.intp))), complete=True)
        return self.resamples(pair.shuffled(count, rng))


class RestrictedShuffles(Scheme):
    """Permutations within strata, or of whole clusters."""

    def __init__(self, exchange: Exchange, method: str) -> None:
        self.exchange, self.method, self.n = exchange, method, len(exchange.rows)
        self.independent_rows = len(exchange.sizes) == self.n

    def orders(self, count: int, rng: np.random.Generator) -> Array:
        return self.exchange.draw(count, rng)

    def on(self, rows: Array) -> Scheme:
        return RestrictedShuffles(self.exchange.on(rows), self.method)

    def pairings(self, pair: Pairings, count: int, rng: np.random.Generator) -> Resamples:
        if self.exchange.count(count + 1) <= count + 1:
            return self.resamples(_all_pairings(pair, self.exchange), complete=True)
        if pair.period(count + 1) < self.n and (cycles := self.exchange.cycles(min(count + 1, 1000), rng)):
            order, period, still = cycles
            table = pair.rotated(self.orders(-(-(count + 1) // period), rng)[:, order], order, period, still)
        elif (
            pair.whole_matrices
            and self.n >= planner.CYCLED_ROWS
            and (cycles := self.exchange.long_cycles(count + 1, rng))
        ):
            order, period, still = cycles
            y_orders, x_orders = (self.orders(size, rng)[:, order] for size in crossing(-(-(count + 1) // period)))
            table = pair.crossed_rotations(x_orders, y_orders, period, still)
        else:
            table = pair.crossed(*(self.orders(size, rng) for size in crossing(count + 1)))
        return self.resamples(choose_cells(table, count, rng))


@dataclass(frozen=True)
class Shifts(Scheme):
    """Circular shifts, which keep each row's neighbours."""

    n: int
    method = "circular shift"

    def orders(self, count: int, rng: np.random.Generator) -> Array:
        return (np.arange(self.n) + np.append(0, rng.integers(self.n, size=count - 1))[:, None]) % self.n

    def pairings(self, pair: Pairings, count: int, rng: np.random.Generator) -> Resamples:
        order, period = np.arange(self.n), pair.period(count + 1)
        return self.resamples(pair.rotated(order[None], order, period)[0], complete=period == self.n)


def _all_pairings(pair: Pairings, exchange: Exchange) -> Array:
    return pair.crossed(np.arange(pair.n)[None], exchange.everything())[0]


def in_batches(
    draw: Callable[[int, np.random.Generator], Array],
    count: int,
    size: int,
    rng: np.random.Generator,
    *,
    seconds: float,
    step: str = "Shuffling",
) -> Array:
    """`count` independent resamples from `draw(how_many, rng)`, at most `size` at a time.

    Each batch has a generator of its own, so that the result does not depend on the threads.
    """
    batches = spans(count, size)
    tasks = [(batch.stop - batch.start, own) for batch, own in zip(batches, split(rng, len(batches)), strict=True)]
    return np.concatenate(parallel(lambda task: draw(*task), tasks, seconds=seconds, step=step))


def block_period(n: int, count: int) -> int:
    """A number of shifts, at least `count`, that the Fourier transform likes and that leaves few rows over."""
    if n < 2 * count:
        return n
    from scipy.fft import next_fast_len

    best = length = next_fast_len(count)
    while n % best > n // 500 and length < 2 * count:
        best = min(best, length, key=lambda period: n % period)
        length = next_fast_len(length + 1)
    return best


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
