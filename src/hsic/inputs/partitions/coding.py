"""From the columns of a batch to floats, in the same way in every part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from hsic.inputs.columns import Block, blocks_of
from hsic.inputs.partitions.source import Batch
from hsic.runtime.arrays import Array

MAX_LABELS = 10_000
_EXACT_INTEGERS = 2**53
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def labelled(codes: Any, labels: Sequence[str]) -> Any:
    """A categorical column; `codes` are null where it is missing."""
    return pa.DictionaryArray.from_arrays(codes.cast(pa.int32()), pa.array(labels, pa.string()))


def standard(column: Any, where: str) -> Any:
    """A NumPy, pandas or Arrow column as Arrow floats, integers, timestamps, durations or labels."""
    if not isinstance(column, pa.Array):
        if isinstance(column.dtype, np.dtype):
            column = np.asanyarray(column)
            column = column.astype("M8[s]") if column.dtype in ("M8[Y]", "M8[M]", "M8[h]", "M8[m]") else column
        try:
            column = pa.array(column, from_pandas=column.dtype.kind != "f")
        except (pa.ArrowException, OverflowError):
            raise TypeError(f"{where} must hold only real numbers, only dates or only labels.") from None
        column = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column
    kind, types = column.type, pa.types
    if kind in (pa.float64(), pa.float32()) or types.is_integer(kind) or types.is_duration(kind):
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if types.is_floating(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        return column.cast(pa.float64())
    if types.is_timestamp(kind) or types.is_date(kind):
        return column.cast(pa.timestamp(getattr(kind, "unit", "ms")))
    if types.is_time(kind):
        return column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.timestamp("ns"))
    if types.is_nested(kind) or types.is_interval(kind):
        raise TypeError(f"{where} holds {kind} values. Pass one number, date or label in each cell.")
    column = column if types.is_dictionary(kind) else column.dictionary_encode()
    return labelled(column.indices, list(map(str, column.dictionary.to_pylist())))


def gathered(batches: Sequence[Batch], position: int, name: str | None, where: str) -> Block:
    """One column of all the batches, as if it had been passed whole."""
    tables = [pa.table([batch[position]], ["values"]) for batch in batches] or [pa.table([np.zeros(0)], ["values"])]
    try:
        column = pa.concat_tables(tables, promote_options="permissive")[0]
    except pa.ArrowException:
        kinds = " and ".join(sorted({str(table[0].type) for table in tables}))
        raise TypeError(f"{where} has different types in different parts of the data: {kinds}.") from None
    (block,) = blocks_of(column.cast(pa.float64()) if column.type == pa.null() else column, where)
    return Block(block.values, name, block.categorical)


@dataclass(frozen=True)
class Coding:
    """What a column has been seen to hold, and so how it becomes floats. The codings of separate rows add up.

    `least` and `most` are those of its integers, or of its dates in nanoseconds.
    """

    where: str
    kind: Literal["numbers", "dates", "labels"] | None = None
    least: int | None = None
    most: int | None = None
    labels: frozenset[str] = frozenset()
    crowded: bool = False
    """Whether there are more than `MAX_LABELS` labels, of which none are then kept."""

    @classmethod
    def of(cls, column: Any, where: str) -> "Coding":
        kind = column.type
        if column.null_count == len(column):
            return cls(where)
        if pa.types.is_dictionary(kind):
            used = np.flatnonzero(np.bincount(column.indices.drop_null().to_numpy()))
            if len(used) > MAX_LABELS:
                return cls(where, "labels", crowded=True)
            return cls(where, "labels", labels=frozenset(column.dictionary.take(used).to_pylist()))
        if not (pa.types.is_timestamp(kind) or pa.types.is_integer(kind)):
            return cls(where, "numbers")
        values = _to_numpy(column.drop_null() if column.null_count else column)
        if pa.types.is_integer(kind):
            return cls(where, "numbers", int(values.min()), int(values.max()))
        values, tick = values.view(np.int64), 10**9 // _PER_SECOND[kind.unit]
        return cls(where, "dates", int(values.min()) * tick, int(values.max()) * tick)

    def __add__(self, other: "Coding") -> "Coding":
        if self.kind and other.kind and self.kind != other.kind:
            raise TypeError(f"{self.where} holds {self.kind} in one part of the data and {other.kind} in another.")
        if self.crowded or other.crowded or len(self.labels | other.labels) > MAX_LABELS:
            return Coding(self.where, "labels", crowded=True)
        ends = [end for end in (self.least, self.most, other.least, other.most) if end is not None]
        least, most = min(ends, default=None), max(ends, default=None)
        return Coding(self.where, self.kind or other.kind, least, most, self.labels | other.labels)

    @property
    def origin(self) -> int:
        """What is subtracted before the conversion to float, which would round the differences away."""
        if self.least is None or self.most is None:
            return 0
        return self.least if self.kind == "dates" or max(self.most, -self.least) > _EXACT_INTEGERS else 0

    def floats(self, column: Any) -> Array:
        """NaN where missing. Labels become their positions in sorted order, and dates seconds from the earliest."""
        kind = column.type
        if pa.types.is_dictionary(kind):
            codes = {label: code for code, label in enumerate(sorted(self.labels))}
            known = [codes.get(label, 0) for label in column.dictionary.to_pylist()]
            return np.array([*known, np.nan])[column.indices.fill_null(-1).to_numpy()]
        if column.null_count == len(column):
            return np.full(len(column), np.nan)
        if pa.types.is_floating(kind):
            values = np.asarray(_to_numpy(column), dtype=float)
            return values - float(self.origin) if self.origin else values
        per_second = _PER_SECOND[kind.unit] if pa.types.is_temporal(kind) else 1
        column = column.cast(pa.int64()) if pa.types.is_temporal(kind) else column
        integers = _to_numpy(column.fill_null(0) if column.null_count else column)
        origin, rest = divmod(self.origin, 10**9 // per_second if self.kind == "dates" else 1)
        # Unsigned differences cannot overflow, since the origin is the least value.
        values = (integers.astype(np.uint64) - np.uint64(origin % 2**64) if origin else integers).astype(float)
        if per_second > 1 or rest:
            values = values / per_second - rest / 1e9
        if column.null_count:
            values[column.is_null().to_numpy(zero_copy_only=False)] = np.nan
        return values


def _to_numpy(column: Any) -> Array:
    # Arrow's own conversion imports pandas, which takes as long as reading 50 million rows.
    plain = not (column.null_count or pa.types.is_temporal(column.type))
    return np.from_dlpack(column) if plain else column.to_numpy(zero_copy_only=False)


def absent(values: Array) -> Array | None:
    """Which values are missing or infinite, or None if none is."""
    return None if (finite := np.isfinite(values)).all() else ~finite


def complete_rows(columns: list[Array]) -> list[Array]:
    gaps = [rows for column in columns if (rows := absent(column)) is not None]
    keep = ~np.logical_or.reduce(gaps) if gaps else slice(None)
    return [column[keep] for column in columns]
