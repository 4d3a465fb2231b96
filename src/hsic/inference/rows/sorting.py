"""Columns whose order was laid down, by sorting or by design. They depend on their past, but are no time series."""

from enum import IntEnum

import numpy as np

from hsic.engine import planner
from hsic.inputs.columns import Block, present
from hsic.runtime.arrays import Array

_FEW_CODES = 12


class Sorting(IntEnum):
    """Whether a table is sorted by a column, and how."""

    NONE = 0
    CURVE = 1
    """It follows a smooth curve with no noise. Beside a noisy series, that is a trend like any other."""
    GROUPS = 2
    """Each label, or each of a few values, fills one run of rows."""
    GRID = 3
    """It is a date, or moves in even or smoothly changing steps."""
    SAMPLE = 4
    """It moves as sorted random draws do: of two neighbouring gaps, each one's share of their sum is uniform."""
    DESIGN = 5
    """It is a quasi-random sequence, such as Sobol's or Halton's."""


def sorting(column: Block, groups: Array | None = None) -> Sorting:
    """With `groups`, numbers need only be sorted within each.

    Steady growth also never falls, but its steps are neither as alike as a grid's nor as unequal as a sample's.
    """
    known = present(column)
    values = column.values[known, 0]
    runs = values[np.append(True, values[1:] != values[:-1])[: len(values)]]
    labelled = column.categorical or (len(runs) <= _FEW_CODES and (runs % 1 == 0).all())
    if labelled and len(np.unique(runs)) == len(runs):
        return Sorting.GROUPS
    order = np.arange(len(values)) if groups is None else groups[known].argsort(kind="stable")
    steps = np.diff(values[order] / 2)
    if groups is not None:
        steps = steps[np.diff(groups[known][order]) == 0]
    if column.categorical or len(steps) < 2:
        return Sorting.NONE
    if steps.min() < 0 < steps.max():
        head = values[: planner.ORDER_ROWS] / 32
        return Sorting.CURVE if _is_smooth(head) else Sorting.DESIGN if _is_quasi_random(head) else Sorting.NONE
    if np.count_nonzero(steps) <= len(steps) / 2:
        return Sorting.GROUPS
    sums = np.abs(steps[1:] + steps[:-1])
    unequal = np.median(np.abs(np.diff(steps))[sums > 0] / sums[sums > 0])
    if unequal < 0.02 or column.from_least:
        return Sorting.GRID
    return Sorting.SAMPLE if unequal > 0.3 else Sorting.NONE


def _is_smooth(values: Array) -> bool:
    """Noise grows with each further difference, and the differences of a smooth curve shrink."""
    return len(values) > 10 and bool(
        np.median(np.abs(np.diff(values, 4))) < 0.2 * np.median(np.abs(np.diff(values, 2)))
    )


def _is_quasi_random(values: Array) -> bool:
    """Whether later rows fill the gaps between earlier ones, and so leave the values more evenly spaced than chance.

    Of two random draws that are neighbours in value, one is early and one late half of the time (Wald and Wolfowitz
    1940). Each sign is counted in standard errors.
    """
    n, order = len(values), values.argsort()
    gaps, late = np.diff(values[order]), order >= n // 2
    # A slow path that turns back also passes between its earlier values.
    if not gaps.all() or np.abs(np.diff(order.argsort())).mean() < 0.04 * n:
        return False
    filling = (np.mean(late[1:] != late[:-1]) - 0.5) * 2 * n**0.5
    unequal = np.mean(np.abs(np.diff(gaps)) / (gaps[1:] + gaps[:-1]))
    # Ranks are evenly spaced too, whatever they are the ranks of.
    evenness = (0.5 - unequal) * 3.2 * n**0.5 if unequal > 0.1 else 0
    return bool(filling + evenness > 5.5)


def sorted_by_either(x: Array | Sorting, y: Array | Sorting) -> Array:
    """Two variables that both rise at random may be two running totals."""
    both_random = (x == Sorting.SAMPLE) & (y == Sorting.SAMPLE)
    laid_down = (np.maximum(x, y) > Sorting.CURVE) | (np.minimum(x, y) == Sorting.CURVE)
    return np.asarray(laid_down & np.logical_not(both_random))
