"""How a column differs between samples, from its table of counts and its values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hsic.inference.comparing.pooled import Pooled
from hsic.inference.comparing.result import Aspect, ColumnChange
from hsic.inference.comparing.views import Layout
from hsic.inference.screening import spearman
from hsic.inputs.columns import Block
from hsic.runtime.arrays import Array

_FEW_VALUES = 12
"""With so few values a median hardly moves, so the mean is given."""
_PLAIN_SHARE = 0.25
"""A change of location or spread is reported if it has this share of the chi-squared of the best cut or wave."""


def column_change(pooled: Pooled, j: int, counts: Array, pvalue: float) -> ColumnChange:
    """`counts` is samples by levels."""
    column, block, known = pooled.layout.columns[j], pooled.blocks[j], counts[:, :-1]
    shares = known[known.any(axis=1)] / known.sum(axis=1, keepdims=True)[known.any(axis=1)]
    if not len(shares):
        distance = 0.0
    elif j in pooled.level_names:
        distance = np.abs(shares[:, None] - shares).sum(axis=2).max() / 2
    else:
        distance = np.ptp(shares.cumsum(axis=1), axis=0).max()
    return ColumnChange(
        name=column.name,
        pvalue=pvalue,
        distance=float(max(distance, np.ptp(counts[:, -1] / counts.sum(axis=1)))),
        levels=pooled.level_names.get(j, column.levels.values),
        origin=None if block.origin is None else str(block.origin),
        counts=counts,
    )


def explained(change: ColumnChange, layout: Layout, j: int, block: Block, rows: Sequence[slice]) -> ColumnChange:
    """With the aspect that differs most clearly, and its value in each sample."""
    counts, known = change.counts, change.counts[:, :-1]
    gaps = _chi_squared(counts, np.eye(counts.shape[1])[-1:])[0]
    missing = replace(change, aspect="missing", figures=tuple((counts[:, -1] / counts.sum(axis=1)).tolist()))
    if not known.any(axis=1).all():
        return missing
    if isinstance(change.levels, tuple):
        evidence = _chi_squared(known, np.eye(known.shape[1]))
        # A label that one sample lacks is the news, even if another's loss mirrors it.
        level = int((evidence * np.where(known.all(axis=0), 1, 2)).argmax())
        shares = tuple((known[:, level] / known.sum(axis=1)).tolist())
        found = replace(change, aspect="label", label=change.levels[level], figures=shares)
        return missing if gaps >= evidence.max() else found
    position = layout.places[j][0][:-1] if j in layout.places else np.arange(known.shape[1], dtype=float)
    steps = np.tri(known.shape[1])
    location, spread, *others = _chi_squared(known, np.vstack([position, position**2, np.cos(3 * position), steps]))
    if gaps >= (most := max(location, spread, *others)):
        return missing
    values = [column[np.isfinite(column)] for column in (block.values[own, 0] for own in rows)]
    if max(location, spread) < _PLAIN_SHARE * most or not all(map(len, values)):
        return replace(change, aspect="shape")
    aspect: Aspect = "spread" if spread > location else "mean" if known.shape[1] <= _FEW_VALUES else "median"
    if aspect == "median" and len({float(np.median(own)) for own in values}) == 1:
        aspect = "mean"
    # Squares of values near the largest float would overflow.
    unit = 2.0 ** (np.frexp(max(np.abs(own).max() for own in values))[1] - 1)
    measure = {"spread": np.std, "mean": np.mean, "median": np.median}[aspect]
    figures = [float(measure(own / unit) * unit) for own in values]  # type: ignore[operator]
    if block.origin is None or aspect == "spread":
        return replace(
            change, aspect=aspect, figures=tuple(each + block.least * (aspect != "spread") for each in figures)
        )
    dates = block.origin + np.rint(figures).astype("m8[s]")
    return replace(change, aspect=aspect, figures=tuple(np.datetime_as_string(dates, "auto").tolist()))


def _chi_squared(counts: Array, features: Array) -> Array:
    """For each feature of the levels, the sum of squares between samples over its variance."""
    sizes, pooled = counts.sum(axis=1), counts.sum(axis=0) / counts.sum()
    centred = features - (features @ pooled)[:, None]
    return np.asarray(((centred @ counts.T) ** 2 / sizes).sum(axis=1) / (centred**2 @ pooled + 1e-12))


def correlations(pair: Sequence[Block], rows: Sequence[slice]) -> tuple[float, ...]:
    if any(block.categorical for block in pair):
        return ()
    first, second = np.zeros(1, int), np.ones(1, int)
    parts = ([replace(block, values=block.values[own]) for block in pair] for own in rows)
    return tuple(float(spearman.of_pairs(part, first, second, None)[0]) for part in parts)
