"""SQL that reads a large text or Parquet file, without loading it."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from hsic.inputs.files.cells import Cells
from hsic.inputs.files.database import file_literal, literal
from hsic.inputs.files.dates import ISO_DATE
from hsic.inputs.files.layout import HEAD_ROWS, data_rows, find_layout, shown
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import missing_marks
from hsic.inputs.files.table import Kind, choose, distinct_names, find_all, listed
from hsic.inputs.files.text import decode, find_delimiter, text_rows
from hsic.inputs.files.totals import likely_total, without_totals

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

_HEAD_BYTES = 2**19
_PLAIN = {mark: re.compile(rf"\s*[-+]?[0-9{mark}]+([eE][-+]?[0-9]+)?\s*") for mark in (".", ",", "")}
_ENCODINGS = {"utf-8": "utf-8", "ascii": "utf-8", "utf-16": "utf-16", "cp1252": "latin-1", "iso8859-1": "latin-1"}


@dataclass(frozen=True)
class TableQuery:
    """`connection.execute(sql)` gives the rows in the file's order, with one column for each of `kinds`.

    SQL ignores the case of names, so the columns are called c0, c1, ... Numbers and ISO dates are typed, and NULL
    where missing. Other text stays as written, for `Cells` to convert. In a text file the kinds come from the first
    rows, and a later word among numbers stops the query. `categories` are the columns that the user declared as
    labels, and `width` counts all columns of the file.
    """

    connection: "DuckDBPyConnection"
    sql: str
    kinds: Mapping[str, Kind]
    categories: Sequence[str]
    width: int
    decimal: str | None
    facts: tuple[str, ...]
    notes: tuple[str, ...]


def text_query(
    connection: "DuckDBPyConnection", path: Path, columns: Sequence[str] | None, options: ReadOptions
) -> TableQuery:
    with path.open("rb") as file:
        data = file.read(_HEAD_BYTES)
        if cut := len(data) == _HEAD_BYTES:
            end = max(data.rfind(b"\n"), data.rfind(b"\r"))
            data = data[: end - end % 2 if b"\0" in data[:100] else end]
        file.seek(max(0, path.stat().st_size - 2**16))
        tail = file.read().decode(errors="replace").partition("\n")[2]
    text, encoding = decode(data, options)
    delimiter = options.delimiter or find_delimiter(text)
    head = list(islice(text_rows(text, delimiter, options, whole=False), HEAD_ROWS + 1))
    head = head[:-1] if cut else head
    layout = find_layout(head, options, delimiter)
    if max(options.skip_lines, default=0) >= layout.first_line:
        raise ValueError("--skip-lines works only above the data in a file that is read in parts.")
    if (encoding := _ENCODINGS.get(codecs.lookup(encoding).name, "")) == "":
        raise ValueError("a file that is read in parts must be UTF-8, UTF-16 or Windows-1252.")
    body, names = data_rows(head, layout), layout.names
    unnamed = [names[i] for i, name in enumerate(layout.header) if not name and not any(r[i].strip() for _, r in body)]
    chosen, notes = choose(names, columns, options.exclude, layout.row_names, unnamed)
    categories = find_all(options.category, names)

    kinds, fields = {}, []
    for name, i in chosen.items():
        sample = Cells(name, [row[i] for _, row in body], lambda r: f"line {body[r][0]}", layout.decimal, options)
        kinds[name] = sample.convert(as_labels=name in categories).kind
        fields.append(_typed(f"f{i}", kinds[name], sample))
    every = [f"f{i}" for i in range(len(names))]
    keep = f"coalesce({', '.join(every)}) IS NOT NULL"
    if titles := [f"f{i} = {literal(cell)}" for i, cell in enumerate(layout.header) if cell][:3]:
        keep += f" AND CASE WHEN {' AND '.join(titles)} THEN error('a line repeats the column names.') ELSE true END"
    # The end of the file may begin within its first rows.
    seen = {tuple(cells) for _, cells in head}
    ending = [row for row in text_rows(tail, delimiter, ReadOptions(), whole=False) if tuple(row[1]) not in seen]
    if cut or ending:
        count = path.stat().st_size * text.count("\n") / len(data)
        total = likely_total(body + ending[-HEAD_ROWS:], count, layout.decimal)
    else:
        kept = {line for line, _ in without_totals(body, layout.decimal)[0]}
        total = next((row for row in body if row[0] not in kept), None)
    if total:
        raise ValueError(
            f"the line {shown(total[1])} seems to hold totals. Remove it from a file that is read in parts."
        )
    # DuckDB counts a row with line breaks in its quotes as one line.
    breaks = sum(cell.count("\n") for line, cells in head if line < layout.first_line for cell in cells)
    source = (
        f"read_csv({file_literal(path)}, auto_detect=false, header=false, skip={layout.first_line - 1 - breaks}, "
        f"delim={literal(delimiter)}, quote='\"', escape='\"', encoding='{encoding}', compression='none', "
        f"hive_partitioning=false, columns={dict.fromkeys(every, 'VARCHAR')})"
    )
    sql = f"SELECT {_aliased(fields)} FROM {source} WHERE {keep}"
    facts = (f"delimiter {delimiter!r}", *layout.facts)
    return TableQuery(connection, sql, kinds, categories, len(names), layout.decimal, facts, (*layout.notes, *notes))


def _typed(field: str, kind: Kind, sample: Cells) -> str:
    """SQL for numbers and dates whose first rows are spelled plainly. It stops at any other spelling."""
    marks = missing_marks(sample.options, among_numbers=True)
    known_cells = [cell for cell in sample.cells if cell.strip() not in marks]
    if not known_cells:
        return field
    if kind == "number" and all(map(_PLAIN[sample.decimal or ""].fullmatch, known_cells)):
        # Thousands marks, and marks in doubt, fail the cast.
        text = field if sample.decimal == "." else f"translate({field}, ',.', '{'.' if sample.decimal else 'x'}x')"
        value = f"TRY_CAST({text} AS DOUBLE)"
        if any(cell.strip(" +-").isdigit() and len(cell) > 15 for cell in sample.cells):
            value = f"CASE WHEN NOT regexp_matches({text}, '[.eE]') THEN TRY_CAST({text} AS BIGINT) END"
    elif kind == "date" and all(map(ISO_DATE.fullmatch, known_cells)):
        value = f"CASE WHEN regexp_full_match({field}, '{ISO_DATE.pattern}') THEN TRY_CAST({field} AS TIMESTAMP_NS) END"
    else:
        return field
    problem = (
        f"{literal(f'column {sample.name!r} has ')} || {field} || ' among plain {kind}s. Correct it, or see --missing.'"
    )
    known = ", ".join(map(literal, sorted(marks)))
    value = f"coalesce({value}, CASE WHEN trim({field}) NOT IN ({known}) THEN error({problem}) END)"
    for mark in sample.options.missing:
        value = f"nullif({value}, TRY_CAST({literal(mark)} AS {'DOUBLE' if kind == 'number' else 'TIMESTAMP_NS'}))"
    return value


def parquet_query(
    connection: "DuckDBPyConnection", path: Path, columns: Sequence[str] | None, options: ReadOptions
) -> TableQuery:
    source = f"read_parquet({file_literal(path)}, hive_partitioning=false)"
    types = connection.sql(f"FROM {source}").types
    # DuckDB renames columns that differ only in case; the schema has the true names, with nested fields among them.
    header, nested = [], 0
    schema = connection.execute(f"SELECT name, num_children FROM parquet_schema({file_literal(path)})").fetchall()
    for name, children in schema[1:]:
        header += [] if nested else [name]
        nested += (children or 0) - bool(nested)
    names = distinct_names(header)
    unusable = [n for n, t in zip(names, types, strict=True) if t.id in ("list", "array", "struct", "map", "blob")]
    index = [name for name in names if name.startswith("__index_level_")]
    chosen, notes = choose(names, columns, options.exclude, False, [*unusable, *index])
    if refused := [name for name in chosen if name in unusable]:
        raise ValueError(f"column {refused[0]!r} holds nested or binary values. Store one value in each cell.")
    if unusable and columns is None:
        notes.append(f"Left out the nested or binary columns {listed(unusable)}.")
    if index and columns is None:
        notes.append(f"Left out the pandas index; it can be read as {listed(index)}.")
    categories = find_all(options.category, names)

    kinds: dict[str, Kind] = {}
    fields = []
    for name, i in chosen.items():
        field, stored = f"f{i}", "varchar" if name in categories else types[i].id
        if stored == "decimal":
            field += "::VARCHAR" if str(types[i]).endswith(",0)") else "::DOUBLE"
        if stored in ("float", "double", "decimal") or stored.endswith(("int", "integer")):
            kinds[name] = "number"
            for mark in options.missing if stored != "decimal" or field.endswith("DOUBLE") else ():
                field = f"nullif({field}, TRY_CAST({literal(mark)} AS {'FLOAT' if stored == 'float' else 'DOUBLE'}))"
        elif stored == "boolean":
            kinds[name] = "boolean"
        elif stored.startswith(("date", "timestamp", "interval")):
            kinds[name] = "date"
        else:
            kinds[name], field = "category", f"{field}::VARCHAR"
        fields.append(field)
    sql = f"SELECT {_aliased(fields)} FROM {source} file({', '.join(f'f{i}' for i in range(len(names)))})"
    return TableQuery(
        connection, sql, kinds, categories, len(names), options.decimal or ".", ("Parquet",), tuple(notes)
    )


def _aliased(fields: Sequence[str]) -> str:
    return ", ".join(f"{field} AS c{i}" for i, field in enumerate(fields))
