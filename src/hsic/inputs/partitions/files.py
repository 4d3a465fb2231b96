"""A large Parquet or text file, or a folder of them, as a source."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from hsic.inputs.files import ReadOptions, query_table
from hsic.inputs.files.cells import Cells
from hsic.inputs.files.table import Column, Kind, Table, counted, distinct_names, find, find_all, listed, name_key
from hsic.inputs.partitions.coding import gathered, labelled, standard
from hsic.inputs.partitions.source import (
    Batch,
    Part,
    Selection,
    Source,
    batch_rows,
    reduce_here,
    reduce_on_dask,
)
from hsic.inputs.partitions.variables import WHOLE_CELLS, too_many_rows
from hsic.runtime.progress import track

S = TypeVar("S")

LARGE_TEXT = 2**27
"""Bytes past which a text file is read in parts."""
LARGE_PARQUET = 2**23
"""Cells of the chosen columns past which a Parquet file is."""
_NOT_DATA = (".md", ".json", ".crc", ".yaml", ".yml", ".log")
_HEADER_BYTES = 2**16
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def is_large(path: Path, columns: Sequence[str] | None) -> bool:
    """Whether `path` is a folder, or a file that is better read in parts. A damaged file is left to the reader."""
    if not path.is_file():
        return path.is_dir()
    with path.open("rb") as file:
        start = file.read(4)
    if start != b"PAR1":
        return path.stat().st_size > LARGE_TEXT and start[:2] not in (b"PK", b"\xd0\xcf")
    try:
        with _parquet(path) as file:
            return file.metadata.num_rows * len(columns or file.schema) > LARGE_PARQUET
    except ValueError:
        return False


@dataclass(frozen=True)
class TextColumn:
    """How the text of a column is read in every part. `anchor` is a cell that dates are counted from."""

    name: str
    kind: Kind
    anchor: str
    decimal: str | None
    options: ReadOptions

    @classmethod
    def of(
        cls, name: str, cells: Sequence[str], declared: bool, decimal: str | None, options: ReadOptions
    ) -> "TextColumn":
        column = Cells(name, cells, lambda row: f"row {row + 1}", decimal, options).convert(as_labels=declared)
        if (missing := column.block.missing()) is not None and missing.all():
            return cls(name, "category", "", decimal, options)
        return cls(name, column.kind, cells[0 if missing is None else int(missing.argmin())], decimal, options)

    def convert(self, text: Any) -> Any:
        """Each distinct cell is converted once."""
        text = text.fill_null("").dictionary_encode()
        cells = Cells(
            self.name, [self.anchor, *text.dictionary.to_pylist()], lambda _: "a row", self.decimal, self.options
        )
        column = cells.convert(as_labels=self.kind == "category")
        if column.kind != self.kind:
            raise ValueError(f"column {self.name!r} begins with {self.kind}s and later holds other values.")
        if self.kind == "date" and column.notes:
            raise ValueError(f"column {self.name!r} has two-digit years from before 1969. Write the years in full.")
        values = column.block.values[:, 0]
        if column.labels is not None:
            return labelled(pa.array(values[1:], mask=values[1:] < 0).take(text.indices), column.labels)
        # Dates and huge integers come back counted from the least in the batch.
        shift = values[0] if self.kind == "date" or len(self.anchor) > 15 else 0
        return pa.array(values[1:] - shift, pa.float64()).take(text.indices)


class FileSource(Source):
    """Folders named key=value add a column. `client` is a Dask client whose workers see the same paths."""

    kinds: dict[str, Kind]
    texts: dict[str, TextColumn]

    def __init__(self, path: Path, columns: Sequence[str] | None, options: ReadOptions, client: Any = None) -> None:
        self.path, self.client, self._given = path, client, options
        files, self.notes = _files(path)
        keys = [_keys(file.relative_to(path)) for file in files]
        own = None if columns is None else [name for name in columns if name not in keys[0]]
        self.options = replace(
            options,
            category=tuple(name for name in options.category if name not in keys[0]),
            exclude=tuple(name for name in options.exclude if name_key(name) not in map(name_key, keys[0])),
        )
        largest = max(files, key=lambda file: file.stat().st_size)
        self._inspect(largest, own or None)
        with largest.open("rb") as start:
            self._header = start.readline(_HEADER_BYTES).strip()
        stored = list(self.kinds)
        if own == []:
            # One stored column is still read, for its length.
            stored, self.kinds = stored[:1], {}
        added = [key for key in keys[0] if key not in stored and (columns is None or key in columns)]
        added = [key for key in added if name_key(key) not in map(name_key, options.exclude)]
        for key in added:
            cells = [each.get(key, "") for each in keys]
            self.texts[key] = TextColumn.of(key, cells, key in options.category, ".", options)
            self.kinds[key] = self.texts[key].kind
        self.names = tuple(self.kinds)
        self.parts: list[Part] = []
        for file, values in track(zip(files, keys, strict=True), "Opening", len(files)):
            constants = [(self.texts[key], values.get(key, "")) for key in added]
            self.parts += [partial(_with_constants, part, own != [], constants) for part in self._parts(file, stored)]
        if not self.parts:
            raise ValueError(f"{path}: there are column names and no rows of data.")
        self.description = (
            f"Reading {counted(len(self.names), 'column')} of {path} in parts ({counted(len(files), 'file')})."
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self.kinds)

    def __len__(self) -> int:
        return len(self.kinds)

    def __contains__(self, name: object) -> bool:
        return name in self.kinds

    def subset(self, positions: Sequence[int]) -> "FileSource":
        if len(positions) == len(self):
            return self
        names = list(self)
        return FileSource(self.path, [names[i] for i in positions], self._given, self.client)

    def reduce(self, task: Callable[[Part], S], parts: Sequence[int], step: str) -> S | None:
        chosen = [self.parts[i] for i in parts]
        return (
            reduce_here(task, chosen, step) if self.client is None else reduce_on_dask(task, chosen, step, self.client)
        )

    def select(self, names: Iterable[str] | None = None) -> Selection:
        known = list(self.kinds)
        return Selection(self, tuple(map(known.index, known if names is None else find_all(names, known))))

    def whole(self) -> Table:
        """All the rows in memory, for a job that cannot be done in parts."""
        batches, complete = self.head(most := WHOLE_CELLS // len(self))
        if not complete:
            raise too_many_rows(most, "This job needs them whole. Give it fewer files or columns.")
        blocks = [gathered(batches, i, name, f"column {name!r}") for i, name in enumerate(self)]
        columns = {name: Column(block, self.kinds[name]) for name, block in zip(self, blocks, strict=True)}
        n = len(blocks[0].values)
        return Table(columns, n, f"Read {counted(n, 'row')} from the folder {self.path}.", tuple(self.notes))

    def _inspect(self, path: Path, columns: Sequence[str] | None) -> None:
        """Settle how every file is read by the first rows of this one, since a small part may not show it."""
        options = self.options
        with query_table(path, columns, options) as query:
            self.notes += query.notes
            kinds, texts = dict(query.kinds), {}
            types = query.connection.sql(query.sql).types
            for i, name in enumerate(kinds):
                if types[i].id == "varchar":
                    rows = query.connection.sql(
                        f"SELECT c{i} FROM ({query.sql}) WHERE c{i} <> '' LIMIT 5000"
                    ).fetchall()
                    cells = [row[0] for row in rows] or [""]
                    texts[name] = TextColumn.of(name, cells, name in query.categories, query.decimal, options)
                    kinds[name] = texts[name].kind
        self.kinds, self.texts = kinds, texts
        self._settled = replace(options, decimal=query.decimal, category=tuple(texts))  # type: ignore[arg-type]

    def _parts(self, path: Path, names: list[str]) -> list[Part]:
        """Runs of row groups where Arrow can read the columns as they are stored, and otherwise the whole file."""
        whole: list[Part] = [partial(_queried, path.absolute(), names, self._settled, self.texts)]
        with path.open("rb") as file:
            start = file.read(_HEADER_BYTES)
        if not start.startswith(b"PAR1"):
            return [] if start and start.strip() == self._header and self.options.header != 0 else whole
        if self.options.missing or self.options.category:
            return whole
        with _parquet(path) as file:
            schema, metadata = file.schema_arrow, file.metadata
            header = distinct_names(schema.names)
            fields = [schema.field(header.index(find(name, header))) for name in names]
        if len(set(schema.names)) < len(schema) or not all(map(_is_plain, fields, map(self.texts.get, names))):
            return whole
        runs: list[list[int]] = [[]]
        rows = 0
        for group in range(metadata.num_row_groups):
            if (rows := rows + (size := metadata.row_group(group).num_rows)) > batch_rows(len(names)) and runs[-1]:
                runs.append([])
                rows = size
            runs[-1].append(group)
        columns = {field.name: self.texts.get(name) for field, name in zip(fields, names, strict=True)}
        # Parsing a long footer again for each run would take longer than reading the run.
        known = metadata if self.client is None else None
        return [partial(_row_groups, path.absolute(), known, run, columns) for run in runs]


def _files(path: Path) -> tuple[list[Path], list[str]]:
    """The files of data, in order of their names, and a note on any others."""
    if not path.is_dir():
        if not path.is_file():
            raise ValueError(f"{path}: there is no such file or folder.")
        return [path], []

    def stop(error: OSError) -> None:
        raise error

    found = []
    for folder, folders, names in os.walk(path, onerror=stop, followlinks=True):
        # Writers mark their own files and unfinished work in this way.
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        found += [Path(folder, name) for name in names if name[0] not in "._"]
    others = [file for file in found if file.suffix.lower() in _NOT_DATA or file.stem.upper() in ("README", "LICENSE")]
    if not (files := sorted(set(found) - set(others))):
        raise ValueError(f"{path}: the folder holds no Parquet or CSV files.")
    return files, [f"Left out {listed([file.name for file in others])}."] if others else []


def _keys(path: Path) -> dict[str, str]:
    pairs = (folder.split("=", 1) for folder in path.parts[:-1] if "=" in folder)
    return {unquote(key): "" if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _is_plain(field: Any, text: TextColumn | None) -> bool:
    kind, types = getattr(field.type, "value_type", field.type), pa.types
    if text is not None:
        return types.is_string(kind) or types.is_large_string(kind) or types.is_null(kind)
    return not types.is_dictionary(field.type) and (types.is_primitive(field.type) or types.is_null(kind))


@contextmanager
def _parquet(path: Path, metadata: Any = None) -> Iterator[Any]:
    import pyarrow.parquet as pq

    try:
        with (
            pa.OSFile(str(path)) as handle,
            pq.ParquetFile(
                handle, metadata=metadata, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True
            ) as file,
        ):
            yield file
    except (pa.ArrowException, OSError) as error:
        raise ValueError(
            f"{path}: the file is cut off, damaged or unreadable: {' '.join(str(error).split())}"
        ) from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def _row_groups(
    path: Path, metadata: Any, groups: list[int], columns: Mapping[str, TextColumn | None]
) -> Iterator[Batch]:
    with _parquet(path, metadata) as file:
        left = sum(file.metadata.row_group(group).num_rows for group in groups)
        for batch in (
            file.iter_batches(batch_rows(len(columns)), groups, list(columns), use_threads=False) if left else ()
        ):
            left -= len(batch)
            yield [_converted(batch[name], name, text) for name, text in columns.items()]
        if left:
            raise ValueError(f"the file is damaged: {left:,} of its rows cannot be read.")


def _queried(path: Path, names: list[str], options: ReadOptions, texts: Mapping[str, TextColumn]) -> Iterator[Batch]:
    with query_table(path, names, options) as query:
        try:
            for batch in query.connection.sql(query.sql).to_arrow_reader(batch_rows(len(names)) // 4):
                yield [
                    _converted(column, name, texts.get(name)) for column, name in zip(batch.columns, names, strict=True)
                ]
        except (pa.ArrowException, OSError) as error:
            # DuckDB's errors come through Arrow, with advice on its own options after the cause.
            cause = " ".join(str(error).partition("Possible ")[0].split("Error: ", 1)[-1].split())[:400]
            raise ValueError(f"the file is cut off, damaged or untidy: {cause}") from None


def _converted(column: Any, name: str, text: TextColumn | None) -> Any:
    if text is not None:
        return text.convert(column.cast(pa.string()))
    if pa.types.is_string(column.type) and column.null_count < len(column):
        raise ValueError(f"column {name!r} holds text here, and numbers or dates in another file.")
    return standard(column, f"column {name!r}")


def _with_constants(part: Part, keep: bool, constants: Sequence[tuple[TextColumn, str]]) -> Iterator[Batch]:
    for batch in part():
        first = np.zeros(len(batch[0]) if constants else 0, np.int32)
        yield batch * keep + [text.convert(pa.array([cell])).take(first) for text, cell in constants]
