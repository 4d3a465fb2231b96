"""Signs that the rows are not independent draws, which plain shuffling assumes."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hsic.engine.statistic import Statistic
from hsic.inputs.variables import Sample, Variable
from hsic.nulls.base import Null
from hsic.nulls.shift import Shift
from hsic.runtime.arrays import Array
from hsic.runtime.remedies import CLUSTERS, SHIFT, Message

_ROWS = 20_000
_COLUMNS = 8
_USE_SHIFT = Message("Use ", SHIFT, ".")


def serial_note(remedy: str = _USE_SHIFT, *, where: str = "both variables") -> str:
    return (
        f"Neighbouring rows are alike in {where}. If the table is merely sorted or grouped, that does no harm. "
        f"If the rows are a time series, p-values come out too small. " + remedy
    )


def repeats_note(*, takes_clusters: bool = True) -> str:
    return (
        "Many rows are exact repeats. If they are copies or repeated measures, p-values come out too small. "
        "Remove the copies" + (Message(", or label them with ", CLUSTERS, ".") if takes_clusters else ".")
    )


def row_notes(x: Variable, y: Variable, *, for_series: str = _USE_SHIFT, takes_clusters: bool = True) -> list[str]:
    """The notes that apply to these rows. `for_series` is the remedy for a time series."""
    notes = [serial_note(for_series)] if serially_dependent(x, y) else []
    return [*notes, repeats_note(takes_clusters=takes_clusters)] if repeated_rows(x, y) else notes


def doubts(
    statistic: Statistic, variables: Sequence[Variable], sample: Sample, null: Null, rng: np.random.Generator
) -> tuple[list[str], float | None]:
    """The notes that apply to a test's rows, and its p-value under `Shift` if they may be a time series."""
    fitted = bool(statistic.residuals)
    assumed = statistic.assumes_independent_rows and ("clusters" not in null.design() if fitted else null.free)
    if not assumed or not all(kernel.takes_rows for kernel in statistic.candidate(0).kernels):
        return [], None
    notes, shift_pvalue = [], None
    if sum(serially_dependent(each, each) for each in statistic.residuals or variables) > 1:
        if fitted:
            notes.append(serial_note("Add lagged values to the regression.", where="what the fit leaves"))
        else:
            shift_pvalue = Shift().calibrate(statistic, sample, rng).pvalue
            notes.append(serial_note(Message("Go by the p-value of ", SHIFT, f", {shift_pvalue:.3g}.")))
    if repeated_rows(*variables[:2]):
        notes.append(repeats_note(takes_clusters=not fitted))
    return notes, shift_pvalue


def _columns(x: Variable) -> list[Array]:
    return [*islice(x.numeric_columns(), _COLUMNS), *x.categories[:_COLUMNS]]


def _serial_correlation(x: Variable) -> float:
    """The lag-one correlation of the column with the strongest, on ranks so that outliers do not decide it."""
    best = 0.0
    for column in _columns(x):
        head = column[:_ROWS]
        # Ranks among a few of the values are enough. Counting from both sides treats ties evenly.
        knots = np.sort(head[:: max(1, len(head) // 15)])
        ranks = (knots.searchsorted(head) + knots.searchsorted(head, side="right")).astype(float)
        ranks -= ranks.sum() / len(ranks)
        best = max(best, abs(ranks[1:] @ ranks[:-1]) / (ranks @ ranks or 1.0))
    return best


def serially_dependent(x: Variable, y: Variable) -> bool:
    """Whether neighbouring rows are clearly alike in both variables. In one alone, that does no harm."""
    threshold = max(3.2 / min(x.n, _ROWS) ** 0.5, 0.1)
    return all(_serial_correlation(each) > threshold for each in (x, y))


def repeated_rows(x: Variable, y: Variable) -> bool:
    """Whether many rows recur exactly, though both variables have so many values that chance would not do that."""
    x_keys = _keys(_columns(x))
    rows: Array | slice = slice(None)
    if x.n > _ROWS:
        # Choosing rows by their value keeps each row's copies together.
        rows = np.flatnonzero(x_keys < 2**64 // x.n * _ROWS)[: 2 * _ROWS]
    x_keys = x_keys[rows]
    x_count = _distinct(x_keys)
    if not 20 <= x_count <= 0.85 * len(x_keys):
        return False
    y_keys = _keys([column[rows] for column in _columns(y)])
    pairs = _distinct(_keys([x_keys >> 12, y_keys >> 12]))
    return pairs <= 0.85 * len(x_keys) and pairs <= 1.05 * min(x_count, _distinct(y_keys))


def _keys(columns: list[Array]) -> Array:
    """A hash of each row."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        keys += np.asarray(column, dtype=float).view(np.uint64)
        keys ^= keys >> 32
        keys *= 0x9E3779B97F4A7C15
    return keys


def _distinct(keys: Array) -> int:
    ordered = np.sort(keys)
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))
