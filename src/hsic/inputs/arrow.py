"""Between Arrow and NumPy or Python, by way of their buffers.

Arrow's own conversions import pandas if it is installed, which takes a command as long as reading 50 million rows.
"""

from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa

from hsic.runtime.arrays import Array

_MANY = 10**5
"""From here on, Arrow's faster conversion makes up for the import."""


def to_numpy(column: Any) -> Array:
    """A view of an Arrow array of numbers or times, with arbitrary values where it is null."""
    kind = column.type
    letter = "f" if pa.types.is_floating(kind) else "u" if pa.types.is_unsigned_integer(kind) else "i"
    data, start = (column.buffers()[1], column.offset * kind.byte_width) if len(column) else (b"", 0)
    return np.frombuffer(data, f"{letter}{kind.byte_width}", len(column), start)


def truths(column: Any) -> Array:
    """Where an array of booleans is true, or any other array is not null."""
    found = to_numpy(column.is_valid().cast(pa.uint8())).view(bool)
    return found & (to_numpy(column.cast(pa.uint8())) > 0) if pa.types.is_boolean(column.type) else found


def known_values(column: Any) -> Array:
    return to_numpy(column)[truths(column)] if column.null_count else to_numpy(column)


def from_numpy(values: Array) -> Any:
    """Of numbers that lie side by side in memory."""
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [None, pa.py_buffer(values)])


def strings(texts: Collection[str | None]) -> Any:
    if len(texts) > _MANY:
        return pa.array(texts, pa.string())
    encoded = [b"" if text is None else text.encode(errors="backslashreplace") for text in texts]
    known = np.packbits(np.array([text is not None for text in texts], bool), bitorder="little")
    buffers = (known, np.cumsum([0, *map(len, encoded)]), b"".join(encoded))
    return pa.Array.from_buffers(pa.large_string(), len(texts), list(map(pa.py_buffer, buffers))).cast(pa.string())


def in_basic_type(column: Any) -> Any:
    """Without the views and extension types that most of Arrow's functions do not take."""
    kind = column.type
    if isinstance(kind, pa.BaseExtensionType):
        if kind == pa.uuid():
            return strings([value and str(value) for value in column.to_pylist()])
        return in_basic_type(column.cast(kind.storage_type))
    if pa.types.is_dictionary(kind) and pa.types.is_string_view(kind.value_type):
        return column.cast(pa.dictionary(kind.index_type, pa.large_string()))
    return column.cast(pa.large_string()) if pa.types.is_string_view(kind) else column


EMPTY_TEXT = strings([""])[0]
