"""Formats that declare the type of each column: Parquet, Arrow, JSON Lines, and those of Stata, SPSS and SAS."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from hsic.inputs.arrow import in_basic_type
from hsic.inputs.files import delimited
from hsic.inputs.files.errors import ReadError
from hsic.inputs.files.file import File, Rows
from hsic.inputs.files.profiles import Profile, kind_of
from hsic.inputs.files.table import distinct_names
from hsic.inputs.files.text import blocks
from hsic.inputs.partitions import source
from hsic.runtime.extras import require_extra


class StoredFile(File):
    """A file of Arrow tables, which `tables` reads in order."""

    intervals: Collection[str] = ()

    def __init__(self, name: str, form: str, schema: Any, tables: Callable[[], Iterator[Any]] | None = None) -> None:
        self.name, self.facts, self.schema, self.tables = name, (form,), schema, tables
        self.names, self.hidden, self.problems = distinct_names(schema.names), {}, {}
        described = (schema.pandas_metadata or {}).get("columns", ())
        self.categories = {each["field_name"] for each in described if each["pandas_type"] == "categorical"}
        for column, field in zip(self.names, schema, strict=True):
            if column.startswith("__index_level_"):
                self.hidden[column] = f"Left out the pandas index; it can be read as {column!r}."
            kind = field.type if field.type == pa.uuid() else getattr(field.type, "storage_type", field.type)
            if pa.types.is_nested(kind) or ("binary" in str(kind) and field.name not in self.intervals):
                self.hidden[column] = f"Left out column {column!r}, which holds nested or binary values."
                problem = f"{name}: column {column!r} holds nested or binary values. Store one value in each cell."
                self.problems[column] = ReadError(problem)

    def read(self, part: Any, columns: Sequence[int], as_text: Collection[int]) -> Iterator[Rows]:
        size = source.batch_rows(len(columns))
        for table in self._tables(part, columns):
            found = [self._declared(i, column) for i, column in zip(columns, table.columns, strict=True)]
            table = pa.Table.from_arrays(found, list(map(str, columns)))
            yield from (Rows(table.slice(start, size)) for start in range(0, len(table), size))

    def _tables(self, part: Any, columns: Sequence[int]) -> Iterator[Any]:
        assert self.tables is not None
        return (table.select(list(columns)) for table in self.tables())

    def _declared(self, position: int, column: Any) -> Any:
        """Parquet keeps a categorical of numbers as plain numbers, with a word from pandas beside them."""
        column = in_basic_type(column)
        return column.dictionary_encode() if self.schema.field(position).name in self.categories else column


class ParquetFile(StoredFile):
    def __init__(self, path: Path, name: str) -> None:
        self.path, self.metadata = path, None
        with self._opened() as file:
            leaves = [file.schema.column(i) for i in range(len(file.schema))]
            self.leaves = {leaf.path: i for i, leaf in enumerate(leaves)}
            self.intervals = {leaf.path for leaf in leaves if leaf.converted_type == "INTERVAL"}
            super().__init__(name, "Parquet", file.schema_arrow)
            self.repeats = len(set(self.schema.names)) < len(self.schema)
            # Parsing a long footer again for each part would take longer than reading the part.
            self.metadata, self.stated_rows = file.metadata, file.metadata.num_rows

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"metadata": None}

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        import pyarrow.parquet as pq

        # Spark's INT96 times reach the year 9999, which nanoseconds do not.
        options = {"buffer_size": 2**20, "pre_buffer": False, "coerce_int96_timestamp_unit": "us"}
        with pa.OSFile(bytes(self.path)) as handle:
            yield pq.ParquetFile(handle, metadata=self.metadata, page_checksum_verification=True, **options)

    def _groups(self) -> list[Any]:
        if self.metadata is None:
            with self._opened() as file:
                self.metadata = file.metadata
        return [self.metadata.row_group(i) for i in range(self.metadata.num_row_groups)]  # type: ignore[attr-defined]

    def parts(self, width: int) -> list[list[int]]:
        """Runs of row groups."""
        runs: list[list[int]] = []
        rows = math.inf
        for i, group in enumerate(self._groups()):
            if (rows := rows + group.num_rows) > source.batch_rows(width):
                runs.append([])
                rows = group.num_rows
            runs[-1].append(i)
        return runs

    def _tables(self, part: list[int], columns: Sequence[int]) -> Iterator[Any]:
        names = [self.schema.field(i).name for i in columns]
        with self._opened() as file:
            left = sum(file.metadata.row_group(group).num_rows for group in part)
            size = source.batch_rows(len(columns))
            for batch in file.iter_batches(size, part, None if self.repeats else names, False) if left else ():
                left -= len(batch)
                yield batch.select(list(columns) if self.repeats else names)
        if left:
            raise ReadError(f"the file is damaged: {left:,} of its rows cannot be read.")

    def _declared(self, position: int, column: Any) -> Any:
        if self.schema.field(position).name not in self.intervals:
            return super()._declared(position, column)
        # Arrow leaves an INTERVAL as its bytes: months, days and milliseconds.
        spans = [cell and np.frombuffer(cell, "<u4").tolist() for cell in column.to_pylist()]
        return pa.array([span and (span[0], span[1], span[2] * 10**6) for span in spans], pa.month_day_nano_interval())

    def stated(self, column: int) -> Profile | None:
        field = self.schema.field(column)
        kind = "category" if field.name in self.categories else kind_of(field.type)
        unusual = field.name in self.intervals or isinstance(field.type, pa.BaseExtensionType)
        if kind == "text" or unusual or self.repeats:
            return None
        if pa.types.is_null(field.type):
            return Profile()
        found = [group.column(self.leaves[field.name]).statistics for group in self._groups() if group.num_rows]
        found = [each for each in found if each is None or each.num_values]
        if kind != "number" or not found:
            return Profile({kind: self.name}) if found else Profile()
        if not all(each is not None and each.has_min_max for each in found) or field.type == pa.float16():
            return None
        return Profile({kind: self.name}, {None: (float(min(s.min for s in found)), float(max(s.max for s in found)))})


def open_arrow(path: Path, name: str) -> File:
    first = next(_arrow_tables(path))
    return StoredFile(name, "Arrow", first.schema, partial(_arrow_tables, path))


def _arrow_tables(path: Path) -> Iterator[Any]:
    """An empty table with the schema, and then the rows."""
    from pyarrow import feather

    with pa.OSFile(bytes(path)) as handle:
        magic = handle.read_at(4, 0)
        handle.seek(0)
        if magic == b"FEA1":
            yield feather.read_table(handle)
            return
        reader = pa.ipc.open_file(handle) if magic == b"ARRO" else pa.ipc.open_stream(handle)
        yield pa.Table.from_batches([], reader.schema)
        for batch in map(reader.get_batch, range(reader.num_record_batches)) if magic == b"ARRO" else reader:
            batch.validate(full=True)
            yield batch


Opener = Callable[[], AbstractContextManager[BinaryIO]]


def open_json_lines(opener: Opener, name: str, encoding: str | None) -> File:
    """A first pass finds the columns, since a line may leave any of them out."""
    schemas = [table.schema for table in _json_tables(opener, encoding, None)]
    # Whether text holds dates is for the whole column to show, and Arrow judges by each block.
    schemas = [pa.schema(f.with_type(pa.string()) if pa.types.is_timestamp(f.type) else f for f in s) for s in schemas]
    schema = pa.unify_schemas(schemas, promote_options="permissive")
    if all(pa.types.is_nested(field.type) for field in schema):
        raise ReadError("this is JSON, which cannot be read. Save it as JSON Lines, with one row on each line.")
    file = StoredFile(name, "JSON Lines", schema, partial(_json_tables, opener, encoding, schema))
    file.dates_as_text = True
    return file


def _json_tables(opener: Opener, encoding: str | None, schema: Any) -> Iterator[Any]:
    from pyarrow import json

    with opener() as stream:
        for data in filter(bytes.strip, blocks(stream, delimited.CHUNK_BYTES, encoding)):
            reading = json.ReadOptions(block_size=len(data) + 1)
            try:
                yield json.read_json(pa.BufferReader(data), reading, json.ParseOptions(explicit_schema=schema))
            except pa.ArrowInvalid as error:
                problem = "each line of JSON Lines must be one object, and each of its keys keep one type"
                raise ReadError(f"{problem} ({str(error)[:200]!r}).") from None


def open_statistical(path: Path, name: str, form: str, suffix: str) -> File:
    """Declared missing codes are missing. A column is a category if all its values have labels."""
    pyreadstat = require_extra("pyreadstat", "stats")
    try:
        columns, about = getattr(pyreadstat, f"read_{suffix}")(str(path), output_format="dict")
        labels = about.variable_value_labels
        if suffix == "sas7bdat" and (catalog := path.with_suffix(".sas7bcat")).is_file():
            formats = pyreadstat.read_sas7bcat(str(catalog), output_format="dict")[1].value_labels
            labels = {column: formats.get(key, {}) for column, key in about.variable_to_label.items()}
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ReadError(f"the {form} file is cut off or damaged ({str(error)!r}).") from None
    table = pa.table({column: _labelled(values, labels.get(column, {})) for column, values in columns.items()})
    return StoredFile(name, form, table.schema, partial(iter, [table]))


def _labelled(values: Any, labels: dict[Any, str]) -> Any:
    # These programs write a missing text as an empty one.
    values = [None if value == "" or value != value else value for value in values]
    used = set(values) - {None}
    if not (used and used <= labels.keys()):
        return pa.array(values)
    # Two values that share a label are still two.
    distinct = len({labels[value] for value in used}) == len(used)
    names = {value: labels[value] if distinct else f"{labels[value]} ({value})" for value in used}
    return pa.array(list(map(names.get, values)), pa.string()).dictionary_encode()
