"""The series test: are these variables related, if their rows are steps in time?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress

import numpy as np

from hsic.engine import planner
from hsic.engine.search import from_log
from hsic.engine.statistic import Doubt
from hsic.inference.rows.changes import Changes
from hsic.inference.rows.correlations import pair_log_pvalues
from hsic.inference.rows.order import (
    SUGGESTIVE,
    both_serial,
    column_pvalues,
    single_columns,
    variable_pvalue,
)
from hsic.inference.rows.sorting import Sorting, sorted_by_either, sorting
from hsic.inputs.columns import Block
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array, spans
from hsic.runtime.remedies import PERMUTATION, Message

CASE = "if the rows are a time series"
SETTLE = Message("If their order means nothing, use ", PERMUTATION, ".")
_COLUMNS = 32
"""A wider variable is tested through its principal components,"""
_COMPONENTS = 12
"""of which it keeps so many."""
_TILE = 128


@dataclass(frozen=True)
class SeriesTest:
    log_pvalue: float
    view: str
    """What was compared: "levels", "changes", or "levels and changes"."""
    stationary: bool = False
    """Whether at most one variable has a trend, a season or a memory too long for its levels to be shifted."""

    @property
    def pvalue(self) -> float:
        # Rounded, so that a p-value of 1 / 20 comes back from its logarithm as 0.05.
        return float(f"{from_log(self.log_pvalue):.14g}")

    @property
    def doubt(self) -> Doubt:
        return Doubt(SETTLE, self.pvalue, CASE)


def are_series(
    variables: Sequence[Variable], groups: Array | None = None, *, keys: Sequence[Variable] | None = None
) -> bool:
    """Whether two of the variables depend on their own past, and the table is not merely sorted by one of them.

    `keys` stand for the variables in that second question; with none, it is not asked.
    """
    keys = variables if keys is None else keys
    pvalues = [variable_pvalue(variables[0], groups)]
    if len(variables) == 2 and not both_serial(pvalues[0], 0.0):
        return False
    pvalues += [variable_pvalue(variable, groups) for variable in variables[1:]]
    pairs = [(i, j) for i, j in combinations(range(len(variables)), 2) if both_serial(pvalues[i], pvalues[j])]
    if not (pairs and keys):
        return bool(pairs)
    sortings = [_sorting(key, groups) for key in keys]
    return any(not sorted_by_either(sortings[i], sortings[j]) for i, j in pairs)


def _sorting(variable: Variable, groups: Array | None) -> Sorting:
    """A variable is a sort key if all of its columns that depend on their past are."""
    columns = single_columns(variable)
    serial = column_pvalues(columns, groups) * len(columns) <= SUGGESTIVE if len(columns) > 1 else [True]
    found = [sorting(column, groups) for column in compress(columns, serial)]
    # The columns of a design do not all show that they are one.
    return Sorting.DESIGN if 2 * found.count(Sorting.DESIGN) >= len(found) > 0 else min(found, default=Sorting.NONE)


def series_test(
    variables: Sequence[Variable], groups: Array | None = None, given: Variable | None = None
) -> SeriesTest:
    """Test the changes of every two variables, within `groups` and with those of `given` held fixed."""
    columns = [_leading(variable) for variable in variables]
    owners = np.repeat(np.arange(len(columns)), [len(each) for each in columns])
    held = [] if given is None else _leading(given)[: max(variables[0].n // 16, 1)]
    logs, stationary = column_log_pvalues([column for each in columns for column in each], None, groups, held)
    between = logs[owners[:, None] < owners]
    unsettled = len(set(owners[~stationary].tolist()))
    return SeriesTest(min(float(between.min()) + math.log(between.size), 0.0), "changes", unsettled <= 1)


def series_floors(columns: Sequence[Block], other: Variable) -> Array:
    """For each column, the least p-value against `other` that the order of the rows allows."""
    pairs = ([Variable((column,)), other] for column in columns)
    return np.array([series_test(pair).pvalue if are_series(pair) else 0.0 for pair in pairs])


def column_log_pvalues(
    columns: Sequence[Block], target: int | None = None, groups: Array | None = None, given: Sequence[Block] = ()
) -> tuple[Array, Array]:
    """The log p-value of every two columns, or one row of them for a `target`; and which columns are stationary."""
    n = len(columns[0].values)
    orders = [np.arange(n)]
    if groups is not None and np.count_nonzero(np.diff(groups)) > groups.max():
        # Time may run down the table or through each group in turn, so both must agree.
        orders.append(groups.argsort(kind="stable"))
    stationary, worst = np.ones(len(columns), bool), []
    for order in orders:
        found = []
        for rows in _stretches(order, planner.series_rows(len(columns))):
            taken = [[replace(column, values=column.values[rows]) for column in each] for each in (columns, given)]
            if groups is None and not given:
                changes = Changes.of(taken[0])
            else:
                changes = Changes.holding(
                    taken[0], np.zeros(len(rows), int) if groups is None else groups[rows], taken[1]
                )
            stationary &= changes.stationary
            found.append(_all_pairs(changes, target))
        worst.append(np.minimum(np.min(found, axis=0) + math.log(len(found)), 0))
    return np.max(worst, axis=0), stationary


def _stretches(order: Array, most: int) -> Iterator[Array]:
    """Of a long series, its first rows, which show quick changes, and evenly spaced ones, which show slow ones."""
    yield order[:most]
    if len(order) > most:
        yield order[:: -(-len(order) // most)]


def _all_pairs(changes: Changes, target: int | None) -> Array:
    tiles = [(columns, changes[columns]) for columns in spans(len(changes), _TILE)]
    if target is not None:
        return np.hstack([pair_log_pvalues(changes[target : target + 1], tile) for _, tile in tiles])
    logs = np.zeros((len(changes), len(changes)))
    for i, (rows, x) in enumerate(tiles):
        for columns, y in tiles[i:]:
            logs[rows, columns] = pair_log_pvalues(x, y)
    return np.triu(logs) + np.triu(logs, 1).T


def _leading(variable: Variable) -> list[Block]:
    if variable.width <= _COLUMNS or variable.categories:
        return single_columns(variable, 2 * _COLUMNS)
    values = np.hstack([column.values for column in single_columns(variable, 256)], dtype=float)
    values -= values.mean(axis=0)
    values /= np.abs(values).max(axis=0) + np.finfo(float).tiny
    axes = np.linalg.eigh(values.T @ values)[1][:, -_COMPONENTS:]
    return [Block(component[:, None]) for component in (values @ axes).T]
