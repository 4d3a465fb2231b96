"""Any container, split into blocks of numbers and columns of category codes."""

import datetime
import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from hsic.runtime.arrays import Array, to_numpy

EXACT_INTEGERS = 2**53
_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")
_MISSING_TYPES = frozenset({"NAType", "MaskedConstant"})


class UnusableColumnError(TypeError):
    """A column holds something other than numbers, dates or labels."""


@dataclass(frozen=True)
class Block:
    """Columns of one type, rows by columns.

    Numbers keep their dtype and are NaN where missing. Categories are one column of codes in the order of their
    labels, and -1 where missing. Dates and huge integers are `from_least`: counted from the least in the block.
    """

    values: Array
    name: str | None = None
    categorical: bool = False
    from_least: bool = False
    labels: tuple[str, ...] | None = None
    """The name of each category, by its code. Sentences and pictures use this, `origin` and `unit`."""
    origin: np.datetime64 | None = None
    """For dates, the one that 0 stands for. The values are seconds since then."""
    unit: str | None = None
    """What a file wrote beside each number, such as kg or $; s for durations."""
    least: int = 0
    """For huge integers, the one that 0 stands for."""
    problem: str | None = None
    """Why the column cannot be used, in which case all its values are missing. A screen sets it aside."""

    @classmethod
    def unusable(cls, rows: int, name: str | None, problem: str) -> "Block":
        return cls(np.full((rows, 1), np.nan), name, problem=problem)

    def missing(self) -> Array | None:
        """Which rows hold a missing or infinite value, or None if none does."""
        if self.categorical:
            rows = self.values[:, 0] < 0
            return rows if rows.any() else None
        if self.values.dtype.kind != "f" or self.values.size == 0:
            return None
        if np.isfinite(self.values.min()) and np.isfinite(self.values.max()):
            return None
        return np.asarray(~np.isfinite(self.values).all(axis=1))


def present(column: Block) -> Array:
    """Which rows of a single column hold a value."""
    return column.values[:, 0] >= 0 if column.categorical else np.isfinite(column.values[:, 0])


def blocks_of(data: Any, name: str) -> list[Block]:
    """Split `data`, whose first axis is the rows. `name` is for messages."""
    if isinstance(data, Block):
        return [data]
    if isinstance(data, Mapping):
        return _named(data, name)
    if isinstance(data, str | bytes):
        raise TypeError(f"{name} is the text {data!r}. Pass the column's values, not its name.")
    # A subclass of a frame is still one.
    for library in ("pandas", "polars", "pyarrow"):
        if any(kind.__module__.partition(".")[0] == library for kind in type(data).__mro__):
            return _from_frame(data, sys.modules[library], name)
    if hasattr(data, "toarray"):
        raise TypeError(f"{name} is a sparse matrix. Pass {name}.toarray().")
    return _from_array(_as_array(data, name), name, None)


def pandas_indexes(data: Any, name: str) -> list[tuple[str, Any]]:
    """The index of `data`, or of each of its columns, with what messages call it."""
    if (pandas := sys.modules.get("pandas")) is None:
        return []
    if isinstance(data, dict):
        return [found for key, column in data.items() for found in pandas_indexes(column, f"{name} (column {key!r})")]
    return [(name, data.index)] if isinstance(data, pandas.Series | pandas.DataFrame) else []


def require_one_index(indexes: Sequence[tuple[str, Any]]) -> None:
    for name, index in indexes[1:]:
        if len(index) == len(indexes[0][1]) and not index.equals(indexes[0][1]):
            raise ValueError(
                f"{indexes[0][0]} and {name} have different pandas indexes, so it is unclear which rows are paired. "
                "Align them, or use .to_numpy() to pair them by position."
            )


def _named(columns: Mapping[Any, Any], name: str) -> list[Block]:
    require_one_index(pandas_indexes(columns, name))
    blocks = [
        replace(block, name=str(key))
        for key, column in columns.items()
        for block in blocks_of(column, f"{name} (column {key!r})")
    ]
    lengths = {len(block.values) for block in blocks}
    if len(lengths) > 1:
        raise ValueError(f"The columns of {name} differ in length: {', '.join(map(str, sorted(lengths)))} rows.")
    return blocks


def _as_array(data: Any, name: str) -> Array:
    if isinstance(data, np.ma.MaskedArray):
        if data.dtype.kind == "f":
            return data.filled(np.nan)
        return np.where(np.ma.getmaskarray(data), np.array(None), data.data.astype(object))
    try:
        array = to_numpy(data)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in length.") from None
    if array.ndim == 0:
        raise TypeError(f"{name} must hold one value or one row per observation, not a {type(data).__name__}.")
    # NumPy would turn the numbers in a list of mixed rows into text.
    return np.array(data, dtype=object) if array.dtype.kind in "US" and isinstance(data, Sequence) else array


def _from_frame(data: Any, library: Any, name: str) -> list[Block]:
    if library.__name__ == "pandas":
        data = data.to_frame() if isinstance(data, library.MultiIndex) else data
        if isinstance(data, library.DataFrame):
            return [block for _, column in data.items() for block in _from_frame(column, library, name)]
        data = data if isinstance(data, library.Series) else library.Series(data)
        column = None if data.name is None else str(data.name)
        if isinstance(data.dtype, np.dtype):
            return _from_array(data.to_numpy(), name, column)
        return [_typed(data, name, column)]
    if library.__name__ == "polars":
        data = data.collect() if isinstance(data, library.LazyFrame) else data
        series = [data] if isinstance(data, library.Series) else data.get_columns()
        # Arrow has no type for these.
        plain = (library.Object, library.Int128, getattr(library, "UInt128", library.Int128))
        named = [
            (s.name or None, np.fromiter(s.to_list(), object) if s.dtype in plain else s.to_arrow()) for s in series
        ]
    elif isinstance(data, library.RecordBatch | library.Table):
        named = list(zip(data.column_names, data.columns, strict=True))
    else:
        named = [(None, data)]
    return [block for column, values in named for block in _from_arrow(values, name, column)]


def _from_arrow(values: Any, name: str, column: str | None) -> list[Block]:
    """A column of equally long lists is a vector in each row."""
    if hasattr(getattr(values, "type", None), "value_field"):
        with suppress(ValueError):
            return _from_array(_as_array(values.to_pylist(), name), name, column)
    return [_typed(values, name, column)]


def _from_array(array: Array, name: str, column: str | None) -> list[Block]:
    if array.dtype.names:
        return _named({field: array[field] for field in array.dtype.names}, name)
    array = np.asarray(array).reshape(len(array), int(np.prod(array.shape[1:])))
    kind = array.dtype.kind
    if kind in "fb":
        return [Block(array, column)]
    if kind in "iu":
        if not (array.size and array.itemsize == 8 and max(int(array.max()), -int(array.min())) > EXACT_INTEGERS):
            return [Block(array, column)]
    elif kind in "UST":
        array = array.astype(object)
    return [_typed(values, name, column) for values in array.T]


def _typed(values: Any, name: str, column: str | None) -> Block:
    """Any column but plain numbers, by the step that types files and partitions too."""
    from hsic.inputs.partitions.coding import block_of, standard

    where = name if column is None else f"{name} (column {column!r})"
    try:
        return block_of([standard(values, where)], column, where)
    except UnusableColumnError as error:
        return Block.unusable(len(values), column, str(error))


def numbers_as_text(some: Sequence[str], labels: int, rows: int) -> str | None:
    """One of `some` labels, if they are measurements: as categories, those would show no dependence on anything."""
    if labels <= max(20, rows / 10):
        return None
    decimals = [text for text in some if _DECIMAL.fullmatch(text.strip())]
    return decimals[0] if 2 * len(decimals) > len(some) else None


def from_objects(values: list[Any], where: str) -> Any:
    """Python objects as an Arrow array. Whatever is neither a number nor a time is a label."""
    import pyarrow as pa

    from hsic.inputs.arrow import strings

    types = set(map(type, values))
    if any(issubclass(kind, list | dict | set | np.ndarray | complex) for kind in types):
        raise UnusableColumnError(
            f"{where} holds nested or complex values. Pass one number, date or label in each cell."
        )
    if types <= {str, type(None)}:
        return strings(values)
    values = [None if type(value).__name__ in _MISSING_TYPES or value != value else value for value in values]
    types = set(map(type, values)) - {type(None)}
    numeric = {kind for kind in types if issubclass(kind, Real | Decimal | np.bool_) and kind is not np.timedelta64}
    if numeric == types:
        largest = max((abs(int(v)) for v in values if v is not None), default=0) if _all(types, Integral) else 0
        if EXACT_INTEGERS < largest < 10**38:
            return pa.array([None if value is None else int(value) for value in values], pa.decimal128(38))
        return pa.array(np.array(values, dtype=float), from_pandas=True)
    if numeric:
        row = next(row for row, value in enumerate(values) if value is not None and type(value) not in numeric)
        raise UnusableColumnError(f"{where} mixes numbers with other values, such as {values[row]!r} in row {row}.")
    if _all(types, datetime.timedelta | np.timedelta64):
        return pa.array(np.array(values, "m8[us]"))
    if _all(types, datetime.date | datetime.time | np.datetime64):
        times = np.array([_as_time(value) for value in values], "M8")
        return pa.array(times.astype(np.promote_types(times.dtype, "M8[s]")))
    return strings([None if value is None else str(value) for value in values])


def _all(types: set[type], kind: Any) -> bool:
    return all(issubclass(each, kind) for each in types)


def _as_time(value: Any) -> Any:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(2000, 1, 1), value)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64("NaT", "s") if value is None else np.datetime64(value)
