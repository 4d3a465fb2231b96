"""Rectangles of a table that hold more or fewer rows than independence would put there, allowing for the search."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from hsic.engine.exchange import Exchange
from hsic.engine.schemes import Resamples, RestrictedShuffles, Scheme, Shuffles
from hsic.engine.search import search
from hsic.engine.statistic import Candidate, Representation, Statistic
from hsic.grams.random_tables import random_tables
from hsic.grams.table_pair import count_table
from hsic.inference.effects.levelled import Crossed, Levelled
from hsic.runtime.arrays import Array

_RESAMPLES = 199
_RESAMPLED_CELLS = 2**13
"""Past this many cells, random tables take seconds, and Bonferroni's bound serves."""
_MOST_REGIONS = 16
_FAINTEST = 0.45
"""Regions that score less than this share of the best are mostly its echo in the margins, and would hide it."""


@dataclass(frozen=True)
class Region:
    """A rectangle with `rows` rows, where independence would put `expected`.

    `x` and `y` are the least and greatest value in it, or a category's code twice. The levels are slices of a table.
    """

    x: tuple[float, float]
    y: tuple[float, float]
    rows: int
    expected: float
    x_levels: tuple[int, int]
    y_levels: tuple[int, int]

    @property
    def crowded(self) -> bool:
        return self.rows > self.expected

    def holds(self, x: Array, y: Array) -> Array:
        return np.asarray((self.x[0] <= x) & (x <= self.x[1]) & (self.y[0] <= y) & (y <= self.y[1]))

    def swapped(self) -> "Region":
        return Region(self.y, self.x, self.rows, self.expected, self.y_levels, self.x_levels)

    @classmethod
    def of(cls, table: Crossed, expected: Array, x: tuple[int, int], y: tuple[int, int]) -> "Region":
        cells = slice(*x), slice(*y)
        x_ends, y_ends = ((float(c.lows[a]), float(c.highs[b - 1])) for c, (a, b) in ((table.x, x), (table.y, y)))
        return cls(x_ends, y_ends, int(table.counts[cells].sum()), float(expected[cells].sum()), x, y)


@lru_cache(maxsize=256)
def windows(levels: int, ordered: bool) -> tuple[Array, Array]:
    """The starts and stops of runs of levels: each alone and, if ordered, overlapping runs of growing length."""
    runs = {(start, start + 1) for start in range(levels)}
    for length in (2, 3, 5, 8, 12, 19, 30) if ordered else ():
        if length < levels:
            starts = np.linspace(0, levels - length, 1 + -(-(levels - length) // -(-length // 3))).round().astype(int)
            runs |= {(start, start + length) for start in starts.tolist()}
    starts, stops = np.array(sorted(runs)).T
    return starts, stops


def window_sums(values: Array, column: Levelled) -> Array:
    """Sums over the column's windows, along the first axis."""
    starts, stops = windows(len(column), column.ordered)
    totals = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=totals[1:])
    return np.asarray(totals[stops] - totals[starts])


def _cells(expected: Array, x_rows: Array, y_rows: Array, n: int) -> list[tuple[int, Array]]:
    """The four expected counts of a rectangle's 2 x 2 table, each with the sign of an excess in the rectangle."""
    return [(1, expected), (-1, x_rows - expected), (-1, y_rows - expected), (1, n - x_rows - y_rows + expected)]


def signed_root(observed: Array, expected: Array, x_rows: Array, y_rows: Array, n: int) -> Array:
    """The signed root of the likelihood ratio statistic G of each 2 x 2 table: in a window of x or not, and of y."""
    from scipy.special import xlogy

    excess, total = observed - expected, 0
    for sign, cell in _cells(expected, x_rows, y_rows, n):
        count = np.maximum(cell + sign * excess, 0)
        total += xlogy(count, count / np.maximum(cell, 1e-9))
    return np.asarray(np.sign(excess) * np.sqrt(2 * np.maximum(total, 0)))


def bonferroni_limit(count: int, alpha: float) -> float:
    """A signed root that any of `count` windows passes with a chance of at most `alpha`, by Chernoff's bound."""
    return float(np.sqrt(2 * np.log(2 * count / alpha)))


class Rectangles(Statistic):
    """One candidate for each window of x and each of y: a scan statistic (Kulldorff 1997) with fixed margins."""

    estimator = "biased"

    def __init__(self, table: Crossed) -> None:
        self.table, self.n, self.expected = table, table.n, table.expected()
        self.rows = window_sums(table.x.counts, table.x)[:, None], window_sums(table.y.counts, table.y)[None, :]
        self.expected_sums = self.sums(self.expected)
        self.variances = 1 / sum(
            1 / np.maximum(cell, 1e-9) for _, cell in _cells(self.expected_sums, *self.rows, self.n)
        )

    def sums(self, counts: Array) -> Array:
        return window_sums(window_sums(counts, self.table.x).T, self.table.y).T

    @cached_property
    def scores(self) -> Array:
        return np.abs(signed_root(self.sums(self.table.counts), self.expected_sums, *self.rows, self.n))

    def tolerance(self) -> Array:
        return np.full(self.scores.shape, 1e-6)

    def resample(self, scheme: Scheme, count: int, rng: np.random.Generator) -> Resamples:
        table = self.table
        if table.cells is None:
            tables = list(random_tables(table.x.counts, table.y.counts, count, rng))
        else:
            orders = (scheme.orders(2, rng)[1] for _ in range(count))
            tables = [count_table(table.cells[1], table.cells[2][order], table.counts.shape) for order in orders]
        return Resamples(np.array([self.scores.max(), *map(self._largest, tables)]), scheme.method)

    def _largest(self, counts: Array) -> float:
        observed, expected, (x_rows, y_rows) = self.sums(counts), self.expected_sums, self.rows
        # G is at most about twice the chi-square, and the largest G of a thousand rectangles is nearly always over 8.
        least = 4 if observed.size > 1000 else 0
        i, j = np.nonzero((observed - expected) ** 2 >= least * self.variances)
        roots = signed_root(observed[i, j], expected[i, j], x_rows[i, 0], y_rows[0, j], self.n)
        return float(np.abs(roots).max(initial=np.sqrt(2 * least)))

    def candidate(self, index: int) -> Candidate:
        return Candidate((), 0.0)

    @property
    def representations(self) -> tuple[Representation, ...]:
        return tuple(Representation("table", size) for size in self.table.counts.shape)


def regions_of(table: Crossed, alpha: float, rivals: int = 1) -> tuple[Region, ...]:
    """Regions that do not overlap, the clearest first. Independent rows get any with a chance of at most `alpha`.

    `table` has no empty levels. `rivals` is the number of tables from which it was chosen.
    """
    if min(table.counts.shape) < 2:
        return ()
    statistic = Rectangles(table)
    scores = statistic.scores / np.sqrt(table.effect)
    limit, faintest = bonferroni_limit(scores.size * rivals, alpha), _FAINTEST * scores.max()
    if faintest < limit and table.counts.size <= _RESAMPLED_CELLS and alpha / rivals >= 1 / (_RESAMPLES + 1):
        within = None if table.cells is None else RestrictedShuffles(Exchange.within(table.cells[0]), "within strata")
        resamples = statistic.resample(within or Shuffles(table.n), _RESAMPLES, np.random.default_rng(0))
        limit = search(statistic, resamples).threshold(alpha / rivals) or limit
    (x_starts, x_stops), (y_starts, y_stops) = (windows(len(each), each.ordered) for each in (table.x, table.y))
    found: list[Region] = []
    while len(found) < _MOST_REGIONS and scores.max() > max(limit, faintest):
        i, j = np.unravel_index(scores.argmax(), scores.shape)
        x, y = (int(x_starts[i]), int(x_stops[i])), (int(y_starts[j]), int(y_stops[j]))
        found.append(Region.of(table, statistic.expected, x, y))
        scores[np.ix_((x_starts < x[1]) & (x_stops > x[0]), (y_starts < y[1]) & (y_stops > y[0]))] = 0
    return tuple(found)
