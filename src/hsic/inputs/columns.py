"""Any container, split into blocks of numbers and columns of category codes."""

import datetime
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from hsic.runtime.arrays import Array, to_numpy

_EXACT_INTEGERS = 2**53
_DECIMAL = re.compile(r"[-+]?\d*[.,]\d+([eE][-+]?\d+)?")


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


def blocks_of(data: Any, name: str) -> list[Block]:
    """Split `data`, whose first axis is the rows. `name` is for messages."""
    if isinstance(data, Block):
        return [data]
    if isinstance(data, Mapping):
        return _named(data, name)
    if isinstance(data, str | bytes):
        raise TypeError(f"{name} is the text {data!r}. Pass the column's values, not its name.")
    if type(data).__module__.partition(".")[0] in ("pandas", "polars", "pyarrow"):
        return _from_frame(data, name)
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


def _from_frame(data: Any, name: str) -> list[Block]:
    import narwhals as nw

    library = sys.modules[type(data).__module__.partition(".")[0]]
    if library.__name__ == "pandas":
        data = data.to_frame() if isinstance(data, library.MultiIndex) else data
        if isinstance(data, library.DataFrame):
            # narwhals refuses the repeated column names that pandas allows.
            return [block for _, column in data.items() for block in _from_frame(column, name)]
        data = data if isinstance(data, library.Series) else library.Series(data)
        if isinstance(data.dtype, library.PeriodDtype):
            data = data.dt.to_timestamp()
        if isinstance(data.dtype, np.dtype):
            return _from_array(data.to_numpy(), name, None if data.name is None else str(data.name))
    elif library.__name__ == "pyarrow" and isinstance(data, library.Array):
        data = library.chunked_array([data])
    elif library.__name__ == "pyarrow" and isinstance(data, library.RecordBatch | library.Table):
        named = zip(data.column_names, data.columns, strict=True)
        return [block for key, column in named for block in _named({key: column}, name)]
    frame = nw.from_native(data, allow_series=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    columns = [frame] if isinstance(frame, nw.Series) else frame.iter_columns()
    return [block for column in columns for block in _from_series(column, name)]


def _from_series(series: Any, name: str) -> list[Block]:
    import narwhals as nw

    column = None if series.name in (None, "") else str(series.name)
    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        return [_categories(_without_missing(series.to_list()), column)]
    if dtype == nw.Datetime and dtype.time_zone:
        series = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
    if dtype.is_float():
        series = series.cast(nw.Float64)
    direct = dtype.is_float() or dtype in (nw.Datetime, nw.Duration)
    whole = (dtype.is_integer() and dtype not in (nw.Int128, nw.UInt128)) or dtype == nw.Boolean
    if direct or (whole and not series.null_count()):
        return _from_array(series.to_numpy(), name, column)
    if dtype in (nw.List, nw.Array):
        return _from_array(_as_array(series.to_list(), name), name, column)
    return [_from_objects(series.to_list(), name, column)]


def _from_array(array: Array, name: str, column: str | None) -> list[Block]:
    if array.dtype.names:
        return _named({field: array[field] for field in array.dtype.names}, name)
    array = np.asarray(array).reshape(len(array), int(np.prod(array.shape[1:])))
    kind = array.dtype.kind
    if kind in "fb":
        return [Block(array, column)]
    if kind in "iu":
        too_large = array.size and array.itemsize == 8 and max(int(array.max()), -int(array.min())) > _EXACT_INTEGERS
        return [Block(_from_smallest(array) if too_large else array, column, from_least=bool(too_large))]
    if kind in "mM":
        return [_times(values, column) for values in array.T]
    if kind in "OUST":
        return [_from_objects(values.tolist(), name, column) for values in array.T]
    raise TypeError(f"{name} holds {array.dtype} values. Pass real numbers, dates or labels.")


def _from_smallest(integers: Array) -> Array:
    """Differences are taken before the conversion to float, which would round them away."""
    return (integers - integers.min(axis=0)).astype(np.uint64).astype(float)


def _times(times: Array, column: str | None) -> Block:
    if times.dtype.kind == "m":
        return Block(_seconds(times)[:, None], column, unit="s")
    known = times[~np.isnat(times)]
    return Block(_seconds(times)[:, None], column, from_least=True, origin=known.min() if len(known) else None)


def _seconds(times: Array) -> Array:
    """Durations in seconds, and dates in seconds since the earliest."""
    known = ~np.isnat(times)
    if times.dtype.kind == "M":
        if np.datetime_data(times.dtype)[0] in "YM":
            times = times.astype("M8[D]")
        times = times - (times[known].min() if known.any() else times)
    elif np.datetime_data(times.dtype)[0] in "YM":
        times = times.astype("m8[s]")
    return times / np.timedelta64(1, "s")


def _without_missing(values: list[Any]) -> list[Any]:
    """Every library's mark for a missing value, as None."""
    return [
        value if type(value) is str or not (type(value).__name__ in _MISSING_TYPES or value != value) else None
        for value in values
    ]


_MISSING_TYPES = frozenset({"NAType", "MaskedConstant"})


def _from_objects(values: list[Any], name: str, column: str | None) -> Block:
    where = name if column is None else f"{name} (column {column!r})"
    types = set(map(type, values))
    if any(issubclass(kind, list | dict | set | np.ndarray | complex) for kind in types):
        raise TypeError(f"{where} holds nested or complex values. Pass one number, date or label in each cell.")
    if not types <= {str, type(None)}:
        values = _without_missing(values)
        types = set(map(type, values))
    types.discard(type(None))
    numeric = {kind for kind in types if issubclass(kind, Real | Decimal | np.bool_)}
    if numeric == types:
        if all(issubclass(kind, Integral) for kind in types):
            known = [int(value) for value in values if value is not None]
            if known and max(map(abs, known)) > _EXACT_INTEGERS:
                least = min(known)
                values = [None if value is None else int(value) - least for value in values]
                return Block(np.array(values, dtype=float).reshape(-1, 1), column, from_least=True)
        return Block(np.array(values, dtype=float).reshape(-1, 1), column)
    if numeric:
        row = next(row for row, value in enumerate(values) if value is not None and type(value) not in numeric)
        raise TypeError(f"{where} mixes numbers with other values, such as {values[row]!r} in row {row}.")
    if all(issubclass(kind, datetime.date | datetime.time | datetime.timedelta | np.datetime64) for kind in types):
        return _times(np.array([_as_time(value) for value in values]), column)
    block = _categories(values, column)
    _refuse_numbers_as_text(values, block, where)
    return block


def _as_time(value: Any) -> Any:
    if value is None:
        return np.datetime64("NaT", "us")
    if isinstance(value, datetime.timedelta):
        return np.datetime64(0, "us") + np.timedelta64(value)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date(2000, 1, 1), value)
    if isinstance(value, datetime.datetime) and value.tzinfo:
        value = value.astimezone(datetime.UTC).replace(tzinfo=None)
    return np.datetime64(value)


def _categories(values: list[Any], column: str | None) -> Block:
    # Codes in order of appearance would carry the row order, and with it the pairing, into the kernel.
    codes = {label: code for code, label in enumerate(sorted(set(values) - {None}, key=str))} | {None: -1}
    found = np.fromiter(map(codes.__getitem__, values), np.intp, len(values))[:, None]
    return Block(found, column, categorical=True, labels=tuple(map(str, codes))[:-1])


def _refuse_numbers_as_text(values: list[Any], block: Block, where: str) -> None:
    """Measurements read as text are all different categories, and would show no dependence on anything."""
    if block.values.max() < max(20, len(values) / 10):
        return
    head = [value for value in values[:200] if isinstance(value, str)]
    decimals = [text for text in head if _DECIMAL.fullmatch(text.strip())]
    if 2 * len(decimals) > len(head):
        raise TypeError(
            f"{where} holds numbers stored as text, such as {decimals[0]!r}. "
            "Convert it to numbers, or to a categorical type if these are labels."
        )
