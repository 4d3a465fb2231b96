"""Whether the order of the rows says anything about a column: does it depend on its own past?"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsic.engine import planner
from hsic.inputs.columns import Block, present
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array

SUGGESTIVE = 0.1
"""Each of two variables must have a p-value of serial dependence below this, for the two to count as series,"""
CLEAR = 1e-4
"""and their product must be below this. Two unordered variables then pass about once in 3,000 times."""
MIN_SERIES_ROWS = 10
_COLUMNS = 64
_KNOTS = 31


def single_columns(variable: Variable, most: int = _COLUMNS) -> list[Block]:
    """The variable's columns; of a wide variable, `most` of them, evenly spread."""
    step = -(-variable.width // most)
    if variable.width == len(variable.blocks):
        return list(variable.blocks[::step])
    return [
        Block(block.values[:, j : j + 1], block.name, block.categorical)
        for block in variable.blocks
        for j in range(0, block.values.shape[1], step)
    ]


def standardised(series: Array) -> Array:
    """Each series, along the last axis, with mean 0 and variance 1; all 0 if it is constant."""
    centred = series - series.mean(axis=-1, keepdims=True)
    size = np.sqrt(np.square(centred).mean(axis=-1, keepdims=True))
    return np.asarray(centred / np.where(size > 1e-9, size, np.inf))


def lagged_products(series: Array) -> Array:
    """The sums of series[t] * series[t + h] along the last axis, for h from 0 to n - 1."""
    n = series.shape[-1]
    length = 1 << (2 * n - 1).bit_length()
    spectrum = np.fft.rfft(series, length)
    return np.fft.irfft(spectrum.real**2 + spectrum.imag**2, length)[..., :n]


def level_and_spread(column: Block) -> Array:
    """Two bounded series that stand for a column: its rough rank, and that rank's distance from the middle.

    For labels, they are the indicator of the commonest, and a sign that is drawn for each label.
    """
    values = column.values[:, 0]
    some = values[:: max(1, len(values) // _KNOTS) | 1]
    if column.categorical:
        signs = (values.astype(np.uint32) * np.uint32(2654435761)) >> np.uint32(31)
        return np.array([values == np.bincount(some).argmax(), signs], np.float32)
    knots = np.sort(some)
    if len(values) > planner.ORDER_ROWS:
        low, middle, high = knots[np.array([1, 2, 3]) * len(knots) // 4]
        return np.array(
            [(values > middle) if middle < knots[-1] else values < middle, (values > high) | (values < low)]
        )
    # Counting from both sides treats ties evenly.
    ranks = (knots.searchsorted(values) + knots.searchsorted(values, side="right")).astype(np.float32)
    return np.array([ranks, np.abs(ranks - ranks.mean())])


def serial_pvalues(series: Array, most: int | None = None) -> Array:
    """For each row of `series`, a p-value against its being in random order.

    It is Bonferroni's bound over the autocorrelations at all lags, of which the short ones weigh most, and over their
    running sums, which show a memory that is weak but long. Past `most` rows it takes the first so many, and as many
    means of runs.
    """
    n, most = series.shape[1], most or planner.ORDER_ROWS
    if n > most:
        step = -(-n // most)
        means = series[:, : n - n % step].reshape(len(series), -1, step) @ np.ones(step, np.float32)
        return 2 * np.minimum(serial_pvalues(series[:, :most]), serial_pvalues(means))
    series = standardised(series.astype(float))
    lags = np.arange(1, n // 2 + 1)
    products, squares = lagged_products(np.array([series, series**2]))[..., lags]
    products += (n - lags) / (n - 1)
    # One coincidence of two rare values is no evidence, so large terms count in their own variance.
    variances = np.maximum(squares / 2, n - lags)
    spans = 2 ** np.arange(2, max(n.bit_length() - 2, 3)) - 1
    sums = np.maximum(products.cumsum(axis=1)[:, spans], 0) / np.sqrt(variances.cumsum(axis=1)[:, spans])
    # A sum over many lags is skewed like a chi-squared variable (Wilson and Hilferty 1931).
    freedom = 1.5 * n / (spans + 1) / 2
    sums = (np.cbrt(1 + sums * np.sqrt(2 / freedom)) - 1 + 2 / (9 * freedom)) * np.sqrt(4.5 * freedom)
    shares = np.append(0.6, 0.3 / (lags[1:] + 4) / math.log(n / 10 + 1))
    single = _tail(products / np.sqrt(variances)) * np.where(products > 0, 1.25, 5) / shares
    return np.asarray(np.minimum(single.min(axis=1), _tail(sums).min(axis=1) * len(spans) / 0.3))


def _tail(z: Array) -> Array:
    """The normal tail beyond |z|, to 0.3% (Borjesson and Sundberg 1979). SciPy would be slow to import for this."""
    z = np.abs(z)
    return np.asarray(0.39894 * np.exp(-z * z / 2) / (0.661 * z + 0.339 * np.sqrt(z * z + 5.51)))


def column_pvalues(columns: Sequence[Block], groups: Array | None = None, most: int | None = None) -> Array:
    """The p-value of serial dependence in each column's level or spread; within `groups`, if those are given."""
    if len(columns[0].values) < MIN_SERIES_ROWS:
        return np.ones(len(columns))
    series = np.concatenate([features_of(column) for column in columns])
    if groups is None:
        pvalues = serial_pvalues(series, most)
    else:
        series = centred_within(series, groups)
        pvalues = 2 * np.minimum(serial_pvalues(series), serial_pvalues(series[:, groups.argsort(kind="stable")]))
    return np.minimum(pvalues[::2] / 0.7, pvalues[1::2] / 0.3)


def features_of(column: Block) -> Array:
    """`level_and_spread`, at their means where the column has no value."""
    if column.missing() is None:
        return level_and_spread(column)
    known, series = present(column), np.zeros((2, len(column.values)), np.float32)
    if known.any():
        series[:, known] = standardised(level_and_spread(replace(column, values=column.values[known])))
    return series


def centred_within(series: Array, groups: Array) -> Array:
    """Each row of `series`, less its mean in each group."""
    sizes = np.maximum(np.bincount(groups), 1)
    return np.array([each - (np.bincount(groups, each) / sizes)[groups] for each in series])


def variable_pvalue(variable: Variable, groups: Array | None = None) -> float:
    columns = single_columns(variable)
    return float(column_pvalues(columns, groups).min() * len(columns))


def both_serial(x: Array | float, y: Array | float) -> Array:
    """Whether two p-values of serial dependence make two series. In one variable alone, it does no harm."""
    return np.asarray((np.maximum(x, y) <= SUGGESTIVE) & (np.multiply(x, y) <= CLEAR))
