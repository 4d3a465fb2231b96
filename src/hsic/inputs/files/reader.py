"""From a path, standard input or an upload to a table."""

import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from operator import itemgetter
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from hsic.inputs.files.cells import Cells, column_of
from hsic.inputs.files.database import connect
from hsic.inputs.files.layout import HEAD_ROWS, Row, data_rows, find_layout
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.queries import TableQuery, parquet_query, text_query
from hsic.inputs.files.sheets import sheet_rows
from hsic.inputs.files.table import Column, Kind, Table, choose, counted, find_all
from hsic.inputs.files.text import decode, find_delimiter, text_rows
from hsic.inputs.files.totals import without_totals
from hsic.runtime.limits import TooLargeError, require_memory

Source: TypeAlias = str | os.PathLike[str] | bytes

_DEFAULTS = ReadOptions()
_LARGE_BYTES = 2**21
"""Below this size, Python has read a file by the time that DuckDB has started."""
_WIDE_BYTES = 2**12
"""With lines longer than this, planning the query takes longer than it saves."""
_IDLE_OPTIONS = {
    "text": ("sheet",),
    "workbook": ("delimiter", "encoding"),
    "parquet": ("sheet", "delimiter", "encoding", "header", "skip_lines"),
}
_REMEDY = "Read fewer columns, or a part of the file."


def read_table(
    source: Source, columns: Sequence[str] | None = None, options: ReadOptions = _DEFAULTS, *, name: str | None = None
) -> Table:
    """Read a CSV, TSV, xlsx or Parquet file. `source` is a path, "-" for standard input, or the file's bytes.

    With `columns`, only those are converted and checked. `name` is what messages call the file. A file that is
    damaged or ambiguous raises a ValueError with the line, the value and the option that settles it.
    """
    with _opened(source, name, options) as (path, name, form):
        if form == "parquet":
            with connect() as connection:
                return _fetch(parquet_query(connection, path, columns, options), name, options)
        if form == "workbook":
            rows, sheet, notes = sheet_rows(path, options)
            return _from_rows(rows, columns, options, name, None, f"sheet {sheet!r}", notes)
        if _is_long(path):
            # Whatever DuckDB stops at is read, or reported with its line, below.
            with suppress(ValueError), connect() as connection:
                return _fetch(text_query(connection, path, columns, options), name, options)
        require_memory(20 * path.stat().st_size, f"Reading {name} line by line", "Save it as Parquet.")
        text, _ = decode(path.read_bytes(), options)
        delimiter = options.delimiter or find_delimiter(text)
        rows = list(text_rows(text, delimiter, options))
        return _from_rows(rows, columns, options, name, delimiter, f"delimiter {delimiter!r}", [])


@contextmanager
def query_table(
    source: Source, columns: Sequence[str] | None = None, options: ReadOptions = _DEFAULTS, *, name: str | None = None
) -> Iterator[TableQuery]:
    """A DuckDB query for a text or Parquet file, to be run inside the `with` block. Only the file's ends are read.

    DuckDB's errors, and any other ValueError, leave the block as a ValueError that names the file.
    """
    with _opened(source, name, options) as (path, _, form), connect() as connection:
        if form == "workbook":
            raise ValueError("a workbook cannot be read in parts. Save it as CSV or Parquet.")
        yield (parquet_query if form == "parquet" else text_query)(connection, path, columns, options)


@contextmanager
def _opened(source: Source, name: str | None, options: ReadOptions) -> Iterator[tuple[Path, str, str]]:
    """A regular file with the source's bytes, its name, and its format by its first bytes."""
    if not isinstance(source, str | os.PathLike | bytes):
        raise TypeError(f"source must be a path, '-' or bytes, not a {type(source).__name__}.")
    name = name or ("the upload" if isinstance(source, bytes) else "standard input" if source == "-" else str(source))
    try:
        with ExitStack() as stack:
            if source == "-":
                source = sys.stdin.buffer.read() if sys.stdin else b""
            elif not isinstance(source, bytes) and not (path := Path(os.path.expanduser(source))).is_file():
                source = path.read_bytes()  # A pipe can be read only once.
            if isinstance(source, bytes):
                path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "table")
                path.write_bytes(source)
            form = _format(path, name)
            for option in _IDLE_OPTIONS[form]:
                if getattr(options, option) not in (None, ()):
                    raise ValueError(f"--{option.replace('_', '-')} does not apply to a {form} file.")
            yield path, name, form
    except OSError as error:
        raise ValueError(f"{name}: {error.strerror or error}.") from error
    except TooLargeError:
        raise
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _format(path: Path, name: str) -> str:
    with path.open("rb") as file:
        start = file.read(8)
    if not start:
        raise ValueError("the file is empty.")
    if start.startswith((b"\x1f\x8b", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh91AY")):
        raise ValueError("the file is compressed. Unpack it first.")
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    is_parquet = start.startswith((b"PAR1\x15", b"PAR1\x19")) or name.lower().endswith(".parquet")
    return "parquet" if is_parquet else "text"


def _is_long(path: Path) -> bool:
    with path.open("rb") as file:
        return path.stat().st_size > _LARGE_BYTES and file.read(64 * _WIDE_BYTES).count(b"\n") > 64


def _from_rows(
    rows: list[Row],
    columns: Sequence[str] | None,
    options: ReadOptions,
    name: str,
    delimiter: str | None,
    fact: str,
    notes: list[str],
) -> Table:
    layout = find_layout(rows[: HEAD_ROWS + (options.header or 0)], options, delimiter)
    rows, totals = without_totals([row for row in rows if row[0] >= layout.first_line], layout.decimal)
    names, notes = layout.names, [*notes, *layout.notes, *totals]
    body = data_rows(rows, layout)
    unnamed = [names[i] for i, cell in enumerate(layout.header) if not cell and not any(r[i].strip() for _, r in body)]
    chosen, more = choose(names, columns, options.exclude, layout.row_names, unnamed)
    categories = find_all(options.category, names)
    fields = [cells for _, cells in body]
    converted = {
        column: Cells(
            column, list(map(itemgetter(i), fields)), lambda row: f"line {body[row][0]}", layout.decimal, options
        ).convert(as_labels=column in categories)
        for column, i in chosen.items()
    }
    return _table(converted, len(body), len(names), name, (fact, *layout.facts), (*notes, *more))


def _fetch(query: TableQuery, name: str, options: ReadOptions) -> Table:
    if "Parquet" in query.facts:
        (n,) = query.connection.execute(f"SELECT count(*) FROM ({query.sql})").fetchall()[0]
        require_memory(16 * n * len(query.kinds), f"Reading {n:,} rows of {name}", _REMEDY)
    arrays = list(query.connection.execute(query.sql).fetchnumpy().values())
    if not len(arrays[0]):
        raise ValueError("there are column names and no rows of data.")
    columns = {
        column: _from_array(array, column, kind, query, options)
        for (column, kind), array in zip(query.kinds.items(), arrays, strict=True)
    }
    return _table(columns, len(arrays[0]), query.width, name, query.facts, query.notes)


def _from_array(array: Any, name: str, kind: Kind, query: TableQuery, options: ReadOptions) -> Column:
    if array.dtype == object:
        cells = Cells(name, np.ma.filled(array, "").tolist(), lambda row: f"row {row + 1}", query.decimal, options)
        return cells.convert(as_labels=name in query.categories)
    if "Parquet" not in query.facts and array.dtype.kind == "f" and np.ma.filled(abs(array) >= 2**53, False).any():
        raise ValueError(f"column {name!r} may hold integers that the query has rounded.")
    if array.dtype.kind in "mM":
        array = np.ma.filled(array, array.dtype.type("NaT"))
    elif np.ma.is_masked(array) and -(2**53) < np.ma.getdata(array).min() <= np.ma.getdata(array).max() < 2**53:
        array = array.astype(float)
    return column_of(array if np.ma.is_masked(array) else np.asarray(array), name, kind)


def _table(
    columns: dict[str, Column], n: int, width: int, name: str, facts: Sequence[str], notes: Sequence[str]
) -> Table:
    size = counted(width, "column") if len(columns) == width else f"{len(columns):,} of {width:,} columns"
    description = f"Read {counted(n, 'row')} and {size} from {name} ({', '.join(facts)})."
    return Table(columns, n, description, (*notes, *(note for column in columns.values() for note in column.notes)))
