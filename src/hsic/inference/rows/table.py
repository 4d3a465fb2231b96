"""What the order of its rows means for every pair of a table's columns."""

import math
from collections.abc import Sequence

import numpy as np

from hsic.inference.rows.order import (
    SUGGESTIVE,
    both_serial,
    centred_within,
    column_pvalues,
    features_of,
    lagged_products,
    standardised,
)
from hsic.inference.rows.series import column_log_pvalues
from hsic.inference.rows.sorting import Sorting, sorted_by_either, sorting
from hsic.inputs.columns import Block
from hsic.runtime.arrays import Array, spans

_ANY_SERIES = 0.02
"""The level of Simes' test that no column is a series. Most tables stop there."""
_MOST_GROUPS = 30
_MOST_MEMORY = 0.6
"""Two columns with more autocorrelation than this within the groups are series, whatever groups the table."""


def series_log_pvalues(
    columns: Sequence[Block],
    x: Array,
    y: Array,
    shuffled: Array,
    groups: Array | None = None,
    *,
    declared: bool = False,
) -> Array:
    """For the pairs of columns at positions `x` and `y`, the log p-value as series; NaN for those that are none.

    `shuffled` holds their log p-values for independent rows. `groups` are strata that the null holds fixed, and
    `declared` says that the rows are known to be in time order.
    """
    found, pvalues = np.full(len(x), np.nan), np.ones(len(columns))
    # Against one column that is no series, nothing else needs a look.
    if (x == x[0]).all() and column_pvalues([columns[x[0]]], groups)[0] > SUGGESTIVE:
        return found
    for part in spans(len(columns), max(2**17 // len(columns[0].values), 1)):
        pvalues[part] = column_pvalues(columns[part], groups)
    if not (np.sort(pvalues) <= _ANY_SERIES * np.arange(1, len(columns) + 1) / len(columns)).any():
        return found
    serial = both_serial(pvalues[x], pvalues[y])
    if not declared:
        suspects = zip(columns, pvalues <= SUGGESTIVE, strict=True)
        keys = np.array([sorting(column, groups) if suspect else Sorting.NONE for column, suspect in suspects])
        serial &= ~sorted_by_either(keys[x], keys[y])
    if not serial.any():
        return found
    used, places = np.unique([x[serial], y[serial]], return_inverse=True)
    i, j = places.reshape(2, -1)
    series, one = [columns[k] for k in used], bool((i == i[0]).all())
    logs = column_log_pvalues(series, int(i[0]) if one else None, groups)[0][0 if one else i, j]
    if groups is None and not declared and (own := _grouping(columns, levels := _levels(series))) is not None:
        memory = lagged_products(standardised(centred_within(levels, own)))[:, 1 : 2 + len(own) // (own[-1] + 1) // 4]
        memory /= len(own)
        # Correlated neighbours inflate the variance of a cross-product by this factor (Bartlett 1935).
        inflation = np.maximum(1 + 2 * memory @ memory.T, 1)[i, j]
        grouped = np.minimum(memory[i, 0], memory[j, 0]) <= _MOST_MEMORY
        logs = np.where(grouped, np.minimum(logs, shuffled[serial] / inflation), logs)
        keys = np.array([sorting(column, own) for column in series])
        logs[sorted_by_either(keys[i], keys[j])] = np.nan
    found[serial] = logs
    return found


def _levels(columns: Sequence[Block]) -> Array:
    return standardised(np.array([features_of(column)[0] for column in columns], float))


def _grouping(columns: Sequence[Block], levels: Array) -> Array | None:
    """Each row's group, if the table is sorted by a column of a few labels at whose changes these series jump."""
    n, best, found = levels.shape[1], 0.0, None
    for column in columns:
        values = column.values[:, 0]
        starts = np.flatnonzero(values[1:] != values[:-1]) + 1
        if not 0 < len(starts) < min(math.sqrt(n), _MOST_GROUPS) or sorting(column) != Sorting.GROUPS:
            continue
        groups = starts.searchsorted(np.arange(n), side="right")
        # Groups that are only stretches of a trend, as years are, explain no more than when they are moved by half.
        middles = (np.append(0, starts) + np.append(starts, n)) // 2
        moved = middles.searchsorted(np.arange(n), side="right")
        explained, explained_moved = (1 - np.mean(centred_within(levels, each) ** 2) for each in (groups, moved))
        if explained > max(1.2 * explained_moved, best):
            best, found = explained, groups
    return found
