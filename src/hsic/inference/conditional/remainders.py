"""What is left of a variable once z is taken out, in its own units or labels, for effect sizes and pictures.

Two remainders should be unrelated where the variables are unrelated given z. Taking out the means is not enough for
that: spreads that follow z would still go together, and the few values that a count less its mean can take give z away.
"""

import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import TypeAlias

import numpy as np

from hsic.inference.conditional.columns import Covariate
from hsic.inputs.columns import Block
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array

Remove: TypeAlias = Callable[[Array], Array]
"""From values, rows by columns, to what a fit on z leaves of them."""

_BINS = 16


def remainder_of(columns: list[Covariate], role: str, detrend: Remove, remove: Remove) -> Variable:
    """`detrend` is a fit that suits the means of the columns, and `remove` one that suits their spread and shape."""
    blocks = (_continuous(c, detrend, remove) if c.continuous else _discrete(c, remove) for c in columns)
    return Variable(tuple(blocks), role)


def _continuous(column: Covariate, detrend: Remove, remove: Remove) -> Block:
    """The column less its trend, with the spread that it has on average in every row."""
    left = detrend(column.tame[:, None])
    sizes = np.abs(left)
    spread = (sizes - remove(sizes)) / (sizes.mean() or 1.0)
    # A fitted spread can come out near 0, or below it.
    unit = "s" if column.block.origin is not None else column.block.unit
    return Block(left / np.maximum(spread, 0.25) * column.unit, column.block.name, unit=unit)


def _discrete(column: Covariate, remove: Remove) -> Block:
    """The value that has the same quantile among all rows as each row's has given its z.

    That quantile is Dunn and Smyth's (1996) randomised quantile residual. Where z does not matter, nothing changes.
    """
    counts, n = column.levels.counts, len(column.codes)
    ends = counts.cumsum()
    # Seeded by the column, so that it has the same picture in every test, and draws that no other column shares.
    rng = np.random.default_rng(zlib.crc32(column.codes.tobytes()))
    ranks = ends[column.codes] - counts[column.codes] * rng.random(n)
    edges = ends if len(ends) <= _BINS else np.unique(ends[ends.searchsorted(np.arange(1, _BINS + 1) * n // _BINS)])
    below = (ranks[:, None] <= edges[:-1]).astype(float)
    chances = np.pad(np.sort((below - remove(below)).clip(0, 1), axis=1), ((0, 0), (1, 1)), constant_values=(0, 1))
    bins, rows, edges = edges.searchsorted(ranks), np.arange(n), np.append(0, edges)
    within = (ranks - edges[bins]) / (edges[bins + 1] - edges[bins])
    quantiles = chances[rows, bins] + within * (chances[rows, bins + 1] - chances[rows, bins])
    values = np.sort(column.block.values[:, 0])[np.minimum(quantiles * n, n - 1).astype(np.intp)]
    return replace(column.block, values=values[:, None])
