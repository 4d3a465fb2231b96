"""The ways in which samples may differ, as features of a row whose means are compared.

Each column has the screen's kernels on its levels. The columns together have the adaptive kernel's sums over columns
and its Gaussians, and each pair of columns has the products of a few features of each.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import combinations

import numpy as np

from hsic.inference.screening.columns import BinnedColumn
from hsic.inputs.levels import Levels
from hsic.kernels.adaptive import column_sums, positions
from hsic.kernels.radial import Gaussian
from hsic.runtime.arrays import Array, spans

COLUMNS, LOCATIONS, SHAPES, PAIRS = range(4)
SHARES = (0.2, 0.6, 0.1, 0.1)
"""Each group's share of the level. A small shift of every column is the one change on which a classical MMD is nearly
the best test, so it needs the most; the others win by far where they win. benchmarks/compare.py measures the result."""

_AXES = 60
"""How many features, of all columns together, enter products; each column has at least one."""
_RARE_SHARE = 0.1
_TAIL_WEIGHT = 0.7
"""The search weight of a column's outermost levels. At full weight, two more heavy tails would cost the others."""
_PAIRED_COLUMNS = 150
_SUMMED_FEATURES = 4096
_WAVES = 2**20
"""About how many values of random Fourier features each bandwidth gets."""


@dataclass(frozen=True, eq=False)
class Layout:
    """Where the levels of each column lie. Every table here has one more row than its column has levels, for a gap."""

    columns: Sequence[BinnedColumn]
    n: int

    def counts(self, j: int) -> Array:
        counts = self.columns[j].levels.counts
        return np.append(counts, self.n - counts.sum())

    def has_order(self, j: int) -> bool:
        return not self.columns[j].categorical and int(np.count_nonzero(self.columns[j].levels.counts)) > 2

    @cached_property
    def places(self) -> dict[int, tuple[Array, float, float]]:
        """For each ordered column, its standardised positions, and the mean and deviation that were taken out."""
        found = {}
        for j in filter(self.has_order, range(len(self.columns))):
            levels = self.columns[j].levels
            position, shares = positions(Levels(levels.values, levels.counts))[0], levels.counts / levels.counts.sum()
            deviation = np.sqrt(shares @ (position - (mean := shares @ position)) ** 2)
            found[j] = np.append((position - mean) / deviation, 0).astype(np.float32), mean, deviation
        return found

    def indicated(self, j: int) -> Array:
        """The levels that have an indicator, the most common first: all labels, and the gap."""
        counts = self.counts(j)
        levels = (-counts).argsort(kind="stable")[: np.count_nonzero(counts)]
        return levels[levels == len(counts) - 1] if self.has_order(j) else levels

    @cached_property
    def axes(self) -> list[Array]:
        """For each column, a few standardised features, by its levels: position and spread, or indicators."""
        most, found = int(np.clip(_AXES // len(self.columns), 1, 8)), []
        for j in range(len(self.columns)):
            shares = self.counts(j) / self.n
            indicators = list(np.eye(len(shares))[self.indicated(j)])
            if j in self.places:
                features = [self.places[j][0], np.abs(self.places[j][0]), *indicators]
            else:
                # The last label follows from the others.
                features = indicators[:-1] or indicators
            centred = np.array(features[:most])
            centred = centred - (centred @ shares)[:, None]
            found.append((centred / np.sqrt(centred**2 @ shares + 1e-12)[:, None]).astype(np.float32))
        return found


@dataclass(frozen=True, eq=False)
class Rows:
    """The levels of some rows, as columns by rows. Each `size` rows in turn make a unit."""

    layout: Layout
    codes: Array
    size: int

    def table(self, j: int) -> Array:
        """Units by levels."""
        levels, codes = len(self.layout.columns[j]) + 1, self.codes[j].reshape(-1, self.size)
        cells = np.minimum(codes, levels - 1) + levels * np.arange(len(codes))[:, None]
        return np.bincount(cells.ravel(), minlength=len(codes) * levels).reshape(-1, levels)

    def sums(self, features: Array) -> Array:
        """Units by features, from rows by features."""
        return np.ones(self.size, features.dtype) @ features.reshape(-1, self.size, features.shape[1])

    @cached_property
    def points(self) -> Array:
        """Rows by standardised positions and then indicators, as the adaptive kernel lays out several columns."""
        layout = self.layout
        parts = [place.take(self.codes[j], mode="clip")[None] for j, (place, *_) in layout.places.items()]
        for j, column in enumerate(layout.columns):
            parts.append(layout.indicated(j)[:, None] == np.minimum(self.codes[j], len(column)))
        return np.concatenate(parts, dtype=np.float32).T

    @cached_property
    def axes(self) -> Array:
        """Units by all columns' axes by the unit's rows."""
        pairs = zip(self.layout.axes, self.codes, strict=True)
        stacked = np.concatenate([axes.take(codes, axis=1, mode="clip") for axes, codes in pairs])
        return stacked.reshape(len(stacked), -1, self.size).swapaxes(0, 1)


@dataclass(frozen=True, eq=False)
class View:
    """Kernels that share features: `weights` is kernels by features, and `sums` gives units by features."""

    sums: Callable[[Rows], Array]
    weights: Array
    search_weights: Array
    groups: tuple[int, ...]
    subjects: tuple[tuple[int, ...], ...]
    """For each kernel, the columns that it sees."""


def column_view(layout: Layout, j: int) -> tuple[Array, Array, Array]:
    """The column's features by levels, its kernels' weights on those, and their search weights."""
    column, counts = layout.columns[j], layout.counts(j)
    known, features, weights = counts[:-1], column.features.values, column.features.weights
    search_weights = column.kernel_set.search_weights
    rare = np.flatnonzero((known > 0) & (known < _RARE_SHARE * known.sum()))
    if layout.has_order(j):
        # Outliers share the outermost levels, and smooth kernels see little of so few rows.
        ends = np.eye(len(known))[np.intersect1d(rare, np.flatnonzero(known)[[0, -1]])]
        features, weights = np.hstack([features, ends.T]), _side_by_side(weights, np.eye(len(ends)))
        search_weights = np.append(search_weights, np.full(len(ends), _TAIL_WEIGHT))
    elif np.count_nonzero(known) > 2:
        # Common labels would drown a rare or new one. Pearson's chi-squared weighs all alike, and each rare label
        # also gets a candidate of its own.
        weights = np.vstack([weights, (known > 0) / np.maximum(known, 1), np.eye(len(known))[rare]])
        search_weights = np.ones(len(weights))
    features = features - known @ features / max(known.sum(), 1)
    if not counts[-1]:
        return np.vstack([features, np.zeros(features.shape[1])]), weights, search_weights
    return _side_by_side(features, 1), _side_by_side(weights, 1), np.append(search_weights, 1)


def joint_views(layout: Layout) -> Iterator[View]:
    if len(layout.columns) > 1:
        yield _together(layout)
    if len(layout.columns) <= _PAIRED_COLUMNS:
        pairs = list(combinations(range(len(layout.columns)), 2))
        widest = max(map(len, layout.axes)) if pairs else 1
        yield from (_products(layout, pairs[part]) for part in spans(len(pairs), 128 // widest**2))


def _together(layout: Layout) -> View:
    count = len(layout.columns)
    width = len(layout.places) + sum(len(layout.indicated(j)) for j in range(count))
    moments = np.array([moments for _, *moments in layout.places.values()], np.float32).reshape(-1, 2)
    summed = column_sums(np.zeros((1, width), np.float32), moments, _SUMMED_FEATURES).weights
    # A fixed seed makes the statistic a function of the data.
    rng, waves = np.random.default_rng(0), int(np.clip(_WAVES // layout.n, 32, 192))
    bandwidths = np.repeat(np.sqrt(2 * count - 4 / 3) / np.array([2, 4]), waves)
    frequencies = (Gaussian().frequencies(rng, (width, 2 * waves)) / bandwidths).astype(np.float32)
    phases = rng.uniform(0, 2 * np.pi, 2 * waves).astype(np.float32)
    weights = _side_by_side(summed, np.ones(waves), np.ones(waves))
    groups = (LOCATIONS, *[SHAPES] * (len(weights) - 1))
    sums = partial(_sums_together, moments, frequencies, phases)
    return View(sums, weights, np.ones(len(weights)), groups, (tuple(range(count)),) * len(weights))


def _sums_together(moments: Array, frequencies: Array, phases: Array, rows: Rows) -> Array:
    angles = rows.points @ frequencies
    angles += phases
    summed = column_sums(rows.points, moments, _SUMMED_FEATURES).values
    return np.hstack([rows.sums(summed), rows.sums(np.cos(angles, out=angles))])


def _products(layout: Layout, pairs: Sequence[tuple[int, int]]) -> View:
    """For each pair, the product of the two first axes, which is a correlation, and the products of all."""
    starts = np.cumsum([0, *map(len, layout.axes)])
    factors, weights, subjects = [], [], []
    for i, j in pairs:
        own = [(a, b) for a in range(starts[i], starts[i + 1]) for b in range(starts[j], starts[j + 1])]
        kernels = np.ones((1, 1)) if len(own) == 1 else np.vstack([np.eye(1, len(own)), np.ones(len(own))])
        factors += own
        weights.append(kernels)
        subjects += [(i, j)] * len(kernels)
    sums, count = partial(_sums_of_products, *np.array(factors).T), len(subjects)
    return View(sums, _side_by_side(*weights), np.ones(count), (PAIRS,) * count, tuple(subjects))


def _sums_of_products(left: Array, right: Array, rows: Rows) -> Array:
    first = left.min()
    return (rows.axes[:, first : left.max() + 1] @ rows.axes.swapaxes(1, 2))[:, left - first, right]


def column_views(layout: Layout, together: int) -> Iterator[View]:
    """Views of single columns, so many to a view."""
    for part in spans(len(layout.columns), together):
        members = range(part.start, part.stop)
        features, weights, search_weights = zip(*(column_view(layout, j) for j in members), strict=True)
        subjects = tuple((j,) for j, own in zip(members, weights, strict=True) for _ in own)
        sums = partial(_sums_of_columns, members, features)
        yield View(sums, _side_by_side(*weights), np.concatenate(search_weights), (COLUMNS,) * len(subjects), subjects)


def _sums_of_columns(members: Sequence[int], features: Sequence[Array], rows: Rows) -> Array:
    return np.hstack([rows.table(j) @ own for j, own in zip(members, features, strict=True)])


def _side_by_side(*blocks: Array | int) -> Array:
    """A block-diagonal matrix. SciPy's takes ten times as long for many small blocks."""
    matrices = [np.atleast_2d(block) for block in blocks]
    whole, row, column = np.zeros(np.sum([each.shape for each in matrices], axis=0)), 0, 0
    for each in matrices:
        whole[row : (row := row + each.shape[0]), column : (column := column + each.shape[1])] = each
    return whole
