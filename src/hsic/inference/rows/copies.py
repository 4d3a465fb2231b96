"""Rows that are exact copies of others, beyond what rounding, common values and a real dependence would give.

The column with the most distinct values is the key. Two rows that merely happen to share a key agree in the other
columns about as often as two rows with neighbouring keys do. Copies agree far more often.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsic.engine import planner
from hsic.inference.rows.order import single_columns
from hsic.inputs.columns import Block
from hsic.inputs.levels import Levels, levels_of
from hsic.inputs.variables import Sample, Variable
from hsic.runtime.arrays import Array

_LEVEL = 1e-3
_MANY_VALUES = 20
"""A column needs so many distinct values to tell rows apart by itself,"""
_MANY_COLUMNS = 8
"""and otherwise a row needs so many columns."""
_CROWD = 4
"""A value of the key is common if this many times the usual number of different rows have it."""
_NEAR = 3
"""How many distinct values apart two numbers may be, and still show a dependence that would also make ties."""
_COLUMNS = 32


def copies_note(count: int) -> str:
    rows = "1 row is an exact copy" if count == 1 else f"{count:,} rows are exact copies"
    return f"{rows} of others, far more than chance would give"


def without_copies(sample: Sample, roles: Sequence[str] | None = None) -> Sample:
    """The sample with each copied row once. Rows are compared in the variables with these `roles`, or in all."""
    if sample.copies_sought:
        return sample
    sample = replace(sample, copies_sought=True)
    copies = copied_rows([sample[role] for role in roles or sample.variables])
    if copies is None:
        return sample
    count = int(copies.sum())
    fewer = sample.take(np.flatnonzero(~copies), f"{copies_note(count)}. Each was counted once.")
    return replace(fewer, n_dropped=sample.n_dropped, n_copies=sample.n_copies + count)


def copied_rows(variables: Sequence[Variable]) -> Array | None:
    """Which rows are copies of an earlier one; None if none are."""
    columns = [column for variable in variables for column in single_columns(variable, _COLUMNS)]
    n = variables[0].n
    if n > planner.COPY_ROWS and not any(_copies(_taken(columns, rows)) is not None for rows in _samples(columns)):
        return None
    firsts = _copies(columns)
    if firsts is None:
        return None
    copies = np.flatnonzero(firsts != np.arange(n))
    # A wide variable was judged by some of its columns, and a hash may collide.
    for block in (block for variable in variables for block in variable.blocks):
        a, b = block.values[copies], block.values[firsts[copies]]
        copies = copies[((a == b) | ((a != a) & (b != b))).all(axis=1)]
    return np.isin(np.arange(n), copies) if len(copies) else None


def _taken(columns: Sequence[Block], rows: Array | slice) -> list[Block]:
    return [replace(column, values=column.values[rows]) for column in columns]


def _samples(columns: Sequence[Block]) -> list[Array | slice]:
    """Evenly spaced rows, which show a row with many copies, and all rows in a narrow range of the key."""
    spaced = slice(None, None, len(columns[0].values) // planner.ORDER_ROWS | 1)
    distinct = [np.unique(column.values[spaced][np.isfinite(column.values[spaced])]) for column in columns]
    key = max(range(len(columns)), key=lambda j: len(distinct[j]) * (not columns[j].categorical))
    values, knots = columns[key].values[:, 0], distinct[key]
    if len(knots) < _MANY_VALUES:
        return [spaced, slice(planner.ORDER_ROWS)]
    middle, width = len(knots) // 2, max(len(knots) * planner.ORDER_ROWS // len(values), 1)
    inside = np.flatnonzero((values >= knots[middle]) & (values < knots[middle + width]))
    return [spaced, inside[: planner.COPY_ROWS]]


def _hashes(columns: Sequence[Array]) -> Array:
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        # Adding zero turns -0.0 into 0.0.
        hashes += np.add(column, 0.0, dtype=float).view(np.uint64)
        hashes ^= hashes >> np.uint64(32)
        hashes *= np.uint64(0x9E3779B97F4A7C15)
    return hashes


def _pairs_within(counts: Array) -> float:
    return float(counts @ (counts - 1.0)) / 2


def _copies(columns: Sequence[Block]) -> Array | None:
    """The first row that each row is a copy of, which is itself for most; None if the ties may all be real."""
    values, n = [column.values[:, 0] for column in columns], len(columns[0].values)
    hashes = _hashes(values)
    if (np.diff(np.sort(hashes)) != 0).all():
        return None
    _, first, cell = np.unique(hashes, return_index=True, return_inverse=True)
    if len(first) < _MANY_VALUES // 2:
        return None
    # From here on, a missing value is one more level, below the rest.
    levels = [levels_of(np.nan_to_num(each[first].astype(float), nan=-np.inf, neginf=-np.inf)) for each in values]
    numeric = sorted(
        (j for j, each in enumerate(columns) if not each.categorical), key=lambda j: -len(levels[j].counts)
    )
    fine = bool(numeric) and len(levels[numeric[0]].counts) >= min(_MANY_VALUES, max(n / 3, _MANY_VALUES // 2))
    if len(columns) < 2 or not (fine or len(numeric) >= _MANY_COLUMNS):
        return None
    tells = np.array([_telling(levels[j]) for j in numeric])
    telling = tells.any(axis=0)
    if fine:
        # Where the key is missing or at its limit, many rows share it, so coarser columns agree by chance.
        key, many = levels[numeric[0]], [len(levels[j].counts) >= _MANY_VALUES for j in numeric]
        shared = key.counts[key.codes] > _CROWD * np.median(key.counts)
        telling &= ~shared | (tells[many][1:].sum(axis=0) >= 2)
    else:
        # Some people give the same answer to every question.
        telling &= np.any([values[j][first] != values[numeric[0]][first] for j in numeric], axis=0)
    firsts = np.where(telling[cell] & ~_standing_still(values[numeric[0]], hashes), first[cell], np.arange(n))
    counts = np.bincount(firsts, minlength=n)[first]
    if counts.max() < 2 or _designed([levels[j] for j in numeric], len(columns), counts):
        return None
    found, expected = np.count_nonzero(counts > 1), 2 * _chance_ties(levels, numeric, np.bincount(cell), telling)
    # Chernoff's bound on the tail of a Poisson count.
    if found > 2 * expected and found * math.log(found / expected) - found + expected > -math.log(_LEVEL):
        return firsts
    # Among rows that seldom repeat, one that is there many times stands out by itself.
    heavy = counts > 5 + 4 * np.quantile(counts[telling], 0.99, method="lower")
    return np.where(heavy[cell], firsts, np.arange(n)) if heavy.any() and counts[~heavy].mean() < 1.3 and fine else None


def _telling(levels: Levels) -> Array:
    """For each row, whether its value would be a coincidence in another row. Limits and round numbers are not."""
    values = levels.values
    known = np.flatnonzero(np.isfinite(values))
    telling = np.zeros(len(values), bool)
    if len(known) > 2:
        inner = values[known[1:-1]]
        with np.errstate(all="ignore"):
            steps = inner / 10 ** np.ceil(np.log10(50 * np.diff(values[known]).min()))
            telling[known[1:-1]] = (np.abs(steps - np.rint(steps)) > 1e-9) | (np.abs(steps) > 1e12)
    return np.asarray(telling[levels.codes])


def _standing_still(key: Array, hashes: Array) -> Array:
    """Rows that repeat the one above only because each column stays put for a while, as prices and states do."""
    repeated, same_key = np.append(False, hashes[1:] == hashes[:-1]), np.append(False, key[1:] == key[:-1])
    unsorted = (key[1:] < key[:-1]).any() and (key[1:] > key[:-1]).any()
    sticky = unsorted and same_key.mean() > 0.25 and np.count_nonzero(same_key & ~repeated) > 0.1 * repeated.sum()
    return np.asarray(repeated & sticky)


def _designed(numeric: Sequence[Levels], width: int, counts: Array) -> bool:
    """Whether a few columns are functions of one that takes the values of an even grid, most of them repeatedly."""
    if width > 3 or counts.mean() < 1.5:
        return False
    gaps = (np.diff(levels.values) for levels in numeric if len(levels.values) == len(counts))
    return any(np.mean(each < 1.001 * each.min()) > 0.5 for each in gaps)


def _chance_ties(levels: Sequence[Levels], numeric: Sequence[int], counts: Array, telling: Array) -> float:
    """How many pairs of rows would be equal by chance, judged by those that nearly are.

    `levels` are of the distinct rows, each of which occurs `counts` times.
    """
    codes, key = [np.asarray(each.codes) for each in levels], numeric[0]
    second = numeric[1] if len(numeric) > 1 and len(levels[numeric[1]].counts) >= _MANY_VALUES else None
    multipliers = np.random.default_rng(0).integers(2**63, size=len(codes), dtype=np.uint64)
    cells = np.sum([each.astype(np.uint64) * times for each, times in zip(codes, multipliers, strict=True)], axis=0)
    order = cells.argsort()
    # A row with very many copies must not hide behind its own weight.
    counts = np.minimum(counts, 1 + np.quantile(counts, 0.99, method="lower")) * telling
    cells, weights = cells[order], counts[order].astype(float)

    def neighbours(key_steps: int, second_steps: int) -> float:
        offset = key_steps * int(multipliers[key]) + (0 if second is None else second_steps * int(multipliers[second]))
        wanted = cells + np.uint64(offset % 2**64)
        places = cells.searchsorted(wanted) % len(cells)
        return float(weights @ (weights[places] * (cells[places] == wanted)))

    sizes = np.bincount(codes[key], counts)
    agreeing = [neighbours(1, steps) for steps in ([0] if second is None else range(-_NEAR, _NEAR + 1))]
    share = (max(*agreeing, sum(agreeing) / _NEAR) + 0.5) / (sizes[1:] @ sizes[:-1] + 1)
    if share > 0.8:
        # The other columns follow the key so closely that they would agree wherever it does.
        return math.inf
    # Rows that share a key and differ elsewhere show how often keys are shared by chance.
    differing = _pairs_within(sizes) - _pairs_within(weights) + 0.5 / len(counts)
    return max(float(differing * share / (1 - share)), 0 if second is None else neighbours(0, 1))
