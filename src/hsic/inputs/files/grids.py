"""Text that holds nothing but plain numbers, which needs no parser: its delimiters alone say where each cell is."""

from typing import Any

import numpy as np
import pyarrow as pa

from hsic.inputs.arrow import to_numpy
from hsic.inputs.files.text import Chunk
from hsic.runtime.arrays import Array

_PIECE_BYTES = 2**18
"""With its offsets, a piece of this size stays in a core's cache."""
_LINE_FEED = 10


def read_grid(chunk: Chunk, width: int) -> Array | None:
    """The numbers, columns by rows, or None unless every line has `width` of them and nothing else.

    This takes from two thirds of the time of Arrow's CSV reader, for a wide table, to nine tenths for a narrow one.
    """
    text, columns = np.frombuffer(chunk.data, np.uint8), np.empty((width, chunk.end - chunk.line))
    start = row = 0
    while start < len(text):
        piece = text[start : chunk.data.find(b"\n", start + _PIECE_BYTES) + 1 or None]
        ends = np.flatnonzero((piece == ord(chunk.delimiter)) | (piece == _LINE_FEED))
        if len(ends) % width or (piece[ends[width - 1 :: width]] != _LINE_FEED).any():
            return None
        try:
            values = to_numpy(_cells(piece, ends).cast(pa.float64()))[::2].reshape(-1, width)
        except pa.ArrowInvalid:
            return None
        columns[:, row : row + len(values)] = values.T
        start, row = start + len(piece), row + len(values)
    # Two short lines can pass for one whole one.
    return columns if row == columns.shape[1] else None


def _cells(text: Array, ends: Array) -> Any:
    """The text itself, uncopied, as an array in which each cell is followed by its delimiter as a null."""
    offsets = np.zeros(2 * len(ends) + 1, np.int32)
    offsets[1::2], offsets[2::2] = ends, ends + 1
    every_other = np.full(len(ends) // 4 + 1, 0b01010101, np.uint8)
    return pa.Array.from_buffers(pa.string(), 2 * len(ends), list(map(pa.py_buffer, (every_other, offsets, text))))
