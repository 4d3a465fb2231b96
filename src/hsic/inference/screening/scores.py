"""The adaptive test of many pairs of columns at once, from their tables of counts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from hsic.grams.moments import CrossMoments, extended
from hsic.inference.screening.columns import BinnedColumn
from hsic.inference.screening.margins import level_kernels, norms, shape_of
from hsic.inputs.variables import MIN_ROWS
from hsic.kernels.adaptive import head_starts
from hsic.kernels.base import KernelSet
from hsic.runtime.arrays import Array, spans
from hsic.runtime.threads import parallel
from hsic.tails.batched import NullShape, log_tail

TableCounter: TypeAlias = Callable[[int, Array, int, int], Array]
"""Given a column, other columns, and the sizes of their panels: the tables, as x's levels by columns by y's levels.

Each table has one more row and one more column, for the rows where that side has no value.
"""

PAIR = np.dtype(
    [("x", np.int32), ("y", np.int32), ("n", np.int64), ("score", float), ("cka", float), ("log_pvalue", float)]
)

_SIZES = np.array([2, 3, 4, 6, 8, 12, 16, 24, 32, 44, 60])
_WIDTH = 64
_CELLS = 2**16
"""Cells of the tables that are held at a time, to stay in cache."""
_SMALL_TABLE = 256


@dataclass(frozen=True)
class Panel:
    """Columns with the same kernels, padded to the same number of levels; columns are the first axis."""

    members: Array
    counts: Array
    features: Array
    """By levels: the centred features, `extended`."""
    weights: Array
    kernel_set: KernelSet
    """Of the first column. The others' kernels differ only in their units."""
    norms: Array
    shape: NullShape

    @classmethod
    def of(cls, columns: Sequence[BinnedColumn], members: Array, size: int) -> "Panel":
        first = columns[members[0]]
        weights = first.features.weights if len(first.kernel_set.kernels) > 1 else np.ones((1, size))
        counts, basis = np.zeros((len(members), size)), np.zeros((len(members), size, weights.shape[1]))
        for row, column in enumerate(columns[i] for i in members):
            values = column.features.values
            counts[row, : len(column)], basis[row, : len(column), : values.shape[1]] = column.levels.counts, values
        shares = (counts / counts.sum(axis=1, keepdims=True))[:, None, :]
        basis -= shares @ basis
        features = extended(basis, weights)
        kernels = level_kernels(basis, weights)
        whole = np.concatenate([norms(*each) for each in zip(kernels, counts[:, None], strict=True)])
        return cls(
            members,
            counts,
            features,
            weights,
            first.kernel_set,
            whole,
            shape_of(kernels, counts),
        )

    @property
    def size(self) -> int:
        return int(self.counts.shape[1])

    @property
    def rank(self) -> int:
        return int(self.weights.shape[1])

    def kernels(self, rows: int | Array) -> Array:
        return level_kernels(self.features[rows, :, : self.rank], self.weights)


@dataclass(frozen=True)
class _Side:
    """One side of many pairs, on the rows that each pair shares."""

    panel: Panel
    rows: Array
    counts: Array
    norms: Array

    @classmethod
    def of(cls, panel: Panel, rows: Array, lost: Array) -> "_Side":
        counts, found = panel.counts[rows] - lost, panel.norms[rows]
        changed = np.flatnonzero(lost.any(axis=1))
        for row in np.unique(rows[changed]):
            pairs = changed[rows[changed] == row]
            found[pairs] = norms(panel.kernels(row), counts[pairs])
        return cls(panel, rows, counts, found)

    def shape(self, pairs: Array | slice) -> NullShape:
        """The shape of the whole column, which serves unless the shared rows are unlike the rest."""
        return NullShape(*(figure[self.rows[pairs]] for figure in self.panel.shape))

    def unlike(self) -> Array:
        share = self.counts.sum(axis=1) / self.panel.counts.sum(axis=1)[self.rows]
        expected = self.panel.norms[self.rows] * share[:, None]
        return np.asarray((np.abs(self.norms - expected) > 0.15 * expected).any(axis=1))

    def own_shape(self, pairs: Array) -> NullShape:
        rows, inverse = np.unique(self.rows[pairs], return_inverse=True)
        return shape_of(self.panel.kernels(rows)[inverse], self.counts[pairs])


def score_pairs(columns: Sequence[BinnedColumn], target: int | None, count: TableCounter, rows: int | None) -> Array:
    """A PAIR record for every two columns, or for `target` (as x) and every other.

    `rows` is how many rows `count` must go through, or None if its tables are counted already.
    """
    groups: dict[tuple[int, ...], list[int]] = {}
    for i, column in enumerate(columns):
        size, kernels = int(_SIZES[_SIZES.searchsorted(len(column))]), len(column.kernel_set.kernels)
        groups.setdefault((i != target, size, kernels, column.features.values.shape[1] * (kernels > 1)), []).append(i)
    width = _WIDTH if target is None else 4 * _WIDTH
    # Narrow panels keep the threads busy where a few pairs have many rows.
    width = min(width, max(2**22 // (rows or 1), 4))
    parts = [
        (np.array(group[part]), key[1]) for key, group in sorted(groups.items()) for part in spans(len(group), width)
    ]
    panels = parallel(lambda part: Panel.of(columns, *part), parts, seconds=2e-4 * len(columns), step="Columns")
    if target is None:
        tiles = [(x, y) for i, x in enumerate(panels) for y in panels[i:] if y is not x or len(x.members) > 1]
    else:
        tiles = [(panels[0], y) for y in panels[1:]]
    pairs = len(columns) ** 2 // 2 if target is None else len(columns)
    dtype = np.float32 if pairs > 20_000 and rows is not None and rows < 20_000 else np.float64
    seconds = pairs * (1e-5 + (rows or 0) * 2e-9)
    found = parallel(lambda tile: _score_tile(*tile, count, dtype), tiles, seconds=seconds, step="Pairs")
    return np.concatenate([np.empty(0, PAIR), *found])


def _score_tile(x: Panel, y: Panel, count: TableCounter, dtype: type) -> Array:
    wanted = np.ones((len(x.members), len(y.members)), bool)
    x_rows, y_rows = np.nonzero(np.triu(wanted, 1) if x is y else wanted)
    inner: Array = np.empty((len(x_rows), len(x.weights), len(y.weights)), dtype)
    x_lost, y_lost = np.empty((len(x_rows), x.size)), np.empty((len(x_rows), y.size))
    factorials = np.zeros(len(x_rows))
    x_features: Array = x.features.astype(dtype)
    y_features: Array = y.features.astype(dtype)
    done = 0
    for i, column in enumerate(x.members):
        for others in spans(len(y.members), 2 * _CELLS // (x.size * y.size), (i + 1) * (x is y)):
            tables = count(column, y.members[others], x.size, y.size)
            pairs = slice(done, done := done + tables.shape[1])
            x_lost[pairs], y_lost[pairs] = tables[:-1, :, -1].T, tables[-1, :, :-1]
            if x.size * y.size <= _SMALL_TABLE:
                factorials[pairs] = _log_factorial(tables[:-1, :, :-1]).sum(axis=(0, 2))
            half = x_features[i].T @ tables[:-1].reshape(x.size, -1).astype(dtype)
            products = half.reshape(len(half), -1, y.size + 1)[:, :, :-1].swapaxes(0, 1) @ y_features[others]
            moments = CrossMoments(products, x.weights.astype(dtype), y.weights.astype(dtype))
            whole = not (x_lost[pairs].any() or y_lost[pairs].any())
            # Pairs that lack some rows are centred afresh on those that they share. Those with too few are not tested.
            with np.errstate(divide="ignore", invalid="ignore"):
                inner[pairs] = moments.inner(centred=whole).u_centred
    found = _test(inner, _Side.of(x, x_rows, x_lost), _Side.of(y, y_rows, y_lost), factorials)
    found["x"], found["y"] = x.members[x_rows], y.members[y_rows]
    return found


def _test(inner: Array, x: _Side, y: _Side, factorials: Array) -> Array:
    found = np.zeros(len(inner), PAIR)
    found["n"] = x.counts.sum(axis=1)
    n = np.maximum(found["n"], MIN_ROWS).astype(float)
    scale = x.norms[:, :, None] * y.norms[:, None, :]
    live = (scale > 0) & (found["n"] >= MIN_ROWS)[:, None, None]
    cka = np.divide(inner, scale, out=np.zeros_like(scale), where=live).clip(-1, 1).reshape(len(n), -1)
    weights = np.outer(x.panel.kernel_set.search_weights, y.panel.kernel_set.search_weights)
    starts = head_starts(x.panel.kernel_set.kernels, y.panel.kernel_set.kernels)
    evidence = cka * np.sqrt(n * (n - 3) / 2)[:, None] * weights.ravel() + starts.ravel()
    evidence[~live.reshape(cka.shape)] = -np.inf
    best, tested = (np.arange(len(n)), evidence.argmax(axis=1)), live.any(axis=(1, 2))
    found["cka"] = cka[best]
    found["score"] = score = np.where(tested, evidence[best], 0)

    def tail(pairs: Array | slice, x_shape: NullShape, y_shape: NullShape) -> Array:
        return log_tail((score[pairs, None, None] - starts) / weights, x_shape, y_shape, n[pairs], live[pairs])

    logs = np.empty(len(n))
    for part in spans(len(n), _CELLS // weights.size):
        logs[part] = tail(part, x.shape(part), y.shape(part))
    again = np.flatnonzero(tested & (x.unlike() | y.unlike()) & ((logs < -3.5) | (len(n) < 256)))
    for pairs in (again[part] for part in spans(len(again), 16)):
        logs[pairs] = tail(pairs, x.own_shape(pairs), y.own_shape(pairs))
    # A smooth curve passes through the middle of each step of a discrete tail, so add the observed table's own chance.
    atom = -_log_factorial(n)
    if x.panel.size * y.panel.size <= _SMALL_TABLE:
        atom += _log_factorial(x.counts).sum(axis=1) + _log_factorial(y.counts).sum(axis=1) - factorials
    found["log_pvalue"] = np.where(tested, np.minimum(np.logaddexp(logs, atom), 0), 0)
    return found


def _log_factorial(counts: Array) -> Array:
    from scipy.special import gammaln

    return np.asarray(gammaln(counts + 1.0))
