"""From Arrow columns to floats, in the same way for a frame, a file and every part of either."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from hsic.inputs.arrow import in_basic_type, known_values, strings, to_numpy, truths
from hsic.inputs.columns import EXACT_INTEGERS, Block, UnusableColumnError, from_objects, numbers_as_text
from hsic.inputs.partitions.source import Batch, total
from hsic.runtime.arrays import Array

MAX_LABELS = 10_000
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_DAY = 86_400 * 10**6
_CALENDAR_UNITS = tuple(f"{kind}8[{unit}]" for kind in "Mm" for unit in "YMWDhm")


def labelled(labels: Sequence[str | None]) -> Any:
    """A categorical column, which is missing where a label is None."""
    return strings(labels).dictionary_encode()


def standard(column: Any, where: str) -> Any:
    """A NumPy, pandas or Arrow column as Arrow floats, integers, timestamps, durations or labels."""
    column = _as_arrow(in_basic_type(_as_arrow(column, where)), where)
    kind, types = column.type, pa.types
    if types.is_float64(kind) or types.is_float32(kind) or types.is_integer(kind) or types.is_duration(kind):
        return column
    if column.null_count == len(column):
        return pa.nulls(len(column))
    if types.is_decimal(kind) and kind.scale == 0 and kind.precision <= 38:
        return column.cast(pa.decimal128(38))
    if types.is_floating(kind) or types.is_boolean(kind) or types.is_decimal(kind):
        return column.cast(pa.float64())
    if types.is_timestamp(kind) or types.is_date(kind):
        return column.cast(pa.timestamp(getattr(kind, "unit", "ms")))
    if types.is_time(kind):
        return column.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.timestamp("ns"))
    if types.is_interval(kind):
        spans = column.to_pylist()
        return pa.array(
            [each and (30 * each.months + each.days) * _DAY + each.nanoseconds // 1000 for each in spans],
            "duration[us]",
        )
    if types.is_nested(kind):
        raise UnusableColumnError(f"{where} holds {kind} values. Pass one number, date or label in each cell.")
    if not types.is_dictionary(kind):
        column = column.dictionary_encode()
        some = list(map(str, column.dictionary[:200].to_pylist()))
        if text := numbers_as_text(some, len(column.dictionary), len(column)):
            raise UnusableColumnError(
                f"{where} holds numbers stored as text, such as {text!r}. "
                "Convert it to numbers, or to a categorical type if these are labels."
            )
    if types.is_string(column.dictionary.type) and not column.dictionary.null_count:
        return column.cast(pa.dictionary(pa.int32(), pa.string()))
    labels = [label if label is None else str(label) for label in column.dictionary.to_pylist()]
    return labelled(labels).take(column.indices)


def _as_arrow(column: Any, where: str) -> Any:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if isinstance(column, pa.Array):
        return column
    if column.dtype.name == "category":
        labels = labelled(list(map(str, column.cat.categories)))
        return labels.take(pa.array(codes := column.cat.codes.to_numpy(), mask=codes < 0))
    if column.dtype.name.startswith("period"):
        column = column.dt.to_timestamp()
    if column.dtype == object or column.dtype.name.startswith(("interval", "Sparse")):
        return from_objects(column.tolist(), where)
    if isinstance(column.dtype, np.dtype):
        column = np.asanyarray(column, column.dtype.newbyteorder("="))
        column = column.astype(f"{column.dtype.kind}8[s]") if column.dtype in _CALENDAR_UNITS else column
    try:
        return _as_arrow(pa.array(column, from_pandas=column.dtype.kind != "f"), where)
    except pa.ArrowException:
        raise UnusableColumnError(f"{where} holds {column.dtype} values. Pass real numbers, dates or labels.") from None


def block_of(pieces: Sequence[Any], name: str | None, where: str, unit: str | None = None) -> Block:
    """The `standard` pieces of a column as one block."""
    coding = total(Coding.of(piece, where, most_labels=None) for piece in pieces) or Coding(where)
    values = [coding.floats(piece) for piece in pieces] or [np.zeros(0)]
    unit = "s" if any(pa.types.is_duration(piece.type) for piece in pieces) else unit
    return coding.block(values[0] if len(values) == 1 else np.concatenate(values), name, unit)


def gathered(batches: Sequence[Batch], position: int, name: str | None, where: str) -> Block:
    """One column of all the batches, as if it had been passed whole."""
    return block_of([batch[position] for batch in batches], name, where)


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
    """Whether there are more than `most_labels` labels, of which none are then kept."""
    most_labels: int | None = None

    @classmethod
    def of(cls, column: Any, where: str, most_labels: int | None = MAX_LABELS) -> "Coding":
        kind = column.type
        if column.null_count == len(column):
            return cls(where)
        if pa.types.is_dictionary(kind):
            used = np.flatnonzero(np.bincount(known_values(column.indices)))
            if most_labels and len(used) > most_labels:
                return cls(where, "labels", crowded=True)
            labels = frozenset(map(column.dictionary.to_pylist().__getitem__, used.tolist()))
            return cls(where, "labels", labels=labels, most_labels=most_labels)
        if pa.types.is_decimal(kind):
            known = column.drop_null().to_pylist()
            return cls(where, "numbers", int(min(known)), int(max(known)))
        if not (pa.types.is_timestamp(kind) or pa.types.is_integer(kind)):
            return cls(where, "numbers")
        values = known_values(column)
        if pa.types.is_integer(kind):
            return cls(where, "numbers", int(values.min()), int(values.max()))
        tick = 10**9 // _PER_SECOND[kind.unit]
        return cls(where, "dates", int(values.min()) * tick, int(values.max()) * tick)

    def __add__(self, other: "Coding") -> "Coding":
        if self.kind and other.kind and self.kind != other.kind:
            raise TypeError(f"{self.where} holds {self.kind} in one part of the data and {other.kind} in another.")
        labels, limit = self.labels | other.labels, self.most_labels or other.most_labels
        if self.crowded or other.crowded or (limit and len(labels) > limit):
            return Coding(self.where, "labels", crowded=True)
        ends = [end for end in (self.least, self.most, other.least, other.most) if end is not None]
        least, most = min(ends, default=None), max(ends, default=None)
        return Coding(self.where, self.kind or other.kind, least, most, labels, most_labels=limit)

    @property
    def origin(self) -> int:
        """What is subtracted before the conversion to float, which would round the differences away."""
        if self.least is None or self.most is None:
            return 0
        return self.least if self.kind == "dates" or max(self.most, -self.least) > EXACT_INTEGERS else 0

    @cached_property
    def codes(self) -> dict[str, int]:
        # Codes in order of appearance would carry the row order, and with it the pairing, into the kernel.
        return {label: code for code, label in enumerate(sorted(self.labels))}

    def block(self, floats: Array, name: str | None, unit: str | None = None) -> Block:
        """Values from `floats`, with what they stand for."""
        column = floats[:, None]
        if self.kind == "labels":
            codes = np.nan_to_num(column, nan=-1).astype(np.intp)
            return Block(codes, name, categorical=True, labels=tuple(self.codes))
        if self.kind == "dates":
            tick = next(tick for tick, count in _PER_SECOND.items() if self.origin % (10**9 // count) == 0)
            origin = np.datetime64(self.origin // (10**9 // _PER_SECOND[tick]), tick)  # type: ignore[call-overload]
            return Block(column, name, from_least=True, origin=origin)
        return Block(column, name, from_least=bool(self.origin), unit=unit, least=self.origin)

    def floats(self, column: Any) -> Array:
        """NaN where missing. Labels become their positions in sorted order, and dates seconds from the earliest."""
        kind, origin = column.type, self.origin
        if column.null_count == len(column):
            return np.full(len(column), np.nan)
        if pa.types.is_dictionary(kind):
            codes = np.array([self.codes.get(label, 0) for label in column.dictionary.to_pylist()], float)
            values = codes.take(to_numpy(column.indices), mode="clip")
        elif pa.types.is_decimal(kind) or (abs(origin) >= 2**63 and pa.types.is_int64(kind)):
            values = np.array([int(value or Decimal()) - origin for value in column.to_pylist()], float)
        elif pa.types.is_floating(kind):
            values = np.asarray(to_numpy(column), dtype=float)
            values = values - float(origin) if origin else values
        else:
            per_second = _PER_SECOND[kind.unit] if pa.types.is_temporal(kind) else 1
            origin, rest = divmod(origin, 10**9 // per_second if self.kind == "dates" else 1)
            # Unsigned differences cannot overflow, since the origin is the least value.
            values = to_numpy(column)
            values = (values.astype(np.uint64) - np.uint64(origin % 2**64) if origin else values).astype(float)
            if per_second > 1 or rest:
                values = values / per_second - rest / 1e9
        return np.where(truths(column), values, np.nan) if column.null_count else values


def absent(values: Array) -> Array | None:
    """Which values are missing or infinite, or None if none is."""
    return None if (finite := np.isfinite(values)).all() else ~finite


def complete_rows(columns: list[Array]) -> list[Array]:
    gaps = [rows for column in columns if (rows := absent(column)) is not None]
    keep = ~np.logical_or.reduce(gaps) if gaps else slice(None)
    return [column[keep] for column in columns]
