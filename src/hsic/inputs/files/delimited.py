"""Delimited text. Arrow parses it, except for the few lines around an untidy one, which are checked one by one."""

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, closing, suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from hsic.inputs.arrow import from_numpy, strings
from hsic.inputs.files.delimiters import find_delimiter
from hsic.inputs.files.errors import ReadError, ask, not_data, option, shown
from hsic.inputs.files.file import File, Rows
from hsic.inputs.files.grids import read_grid
from hsic.inputs.files.layout import HEAD_COLUMNS, Layout, find_layout
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import missing_marks, only_mark
from hsic.inputs.files.table import counted, distinct_names
from hsic.inputs.files.text import Chunk, Row, blocks, contains, in_records
from hsic.runtime.threads import pooled, workers

CHUNK_BYTES = 2**20
"""For up to 50 columns. A wider table gets larger chunks, since each column of a chunk has a fixed cost."""
_UNTIDY_BYTES = 2**15
"""An untidy chunk is cut down to this size, since Python reads a line in about ten times Arrow's time and space."""
_FEW_ROWS, _HEAD_ROWS = 8, 200
_COMMENT = r"#(?:[#\t ]|$)"
# A header may begin with "#" or "# of children", and a row with "#1".
_COMMENTS = re.compile(rb"(?:[ \t,;]*\n|#(?![,;|\t\d]| of ).*\n)*")
_PLAIN_NUMBER = re.compile(r"[-+]?(?:\d+[.,]?|[.,]\d)\d*(?:[eE][-+]?\d+)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]{5,15}(?P<zone>Z|[-+]\d\d:\d\d)?)?")
_FLOAT = pa.float64()
_STAND_IN = "\x1f"
"""For a delimiter that takes more than one byte."""


class TextFile(File):
    """`opener` gives its bytes from the start. `like` is another file of the folder, whose header this may share."""

    delimiter: str

    def __init__(
        self,
        opener: Callable[[], AbstractContextManager[BinaryIO]],
        name: str,
        options: ReadOptions,
        like: "TextFile | None" = None,
    ) -> None:
        self.opener, self.name, self.options = opener, name, options
        self.skipped = frozenset(options.skip_lines)
        self.marks = missing_marks(options, among_numbers=True)
        self.delimiter, self.layout, self.preamble = self._structure(like)
        layout, self.names = self.layout, distinct_names(self.layout.header)
        self.unnamed = {name for name, cell in zip(self.names, layout.header, strict=True) if not cell}
        if layout.row_names:
            self.hidden = {self.names[0]: f"Left out the row names; they can be read as {self.names[0]!r}."}
        shown_marks = (
            {only_mark(cell) for cells in layout.body for cell in cells[:HEAD_COLUMNS]}
            if self.delimiter != ","
            else set()
        )
        self.point = options.decimal or ("," if shown_marks - {None} == {","} else ".")
        facts = [f"delimiter {options.delimiter or self.delimiter!r}"]
        facts += [f"skipped {counted(layout.top - 1, 'line')} above the table"] if layout.top > 1 else []
        facts += [f"skipped {counted(len(self.skipped), 'line')} as asked"] if self.skipped else []
        self.facts, self.notes = tuple(facts), layout.notes

    def _structure(self, like: "TextFile | None") -> tuple[str, Layout, bytes]:
        """The delimiter, the layout, and the bytes above the data. A plain table shows them in its first few rows."""
        if like:
            head = self._head(like.layout.first_line + _FEW_ROWS)
            # Where there is no header to share, a file of many rows shows its own layout.
            if head.data.startswith(like.preamble) and (like.preamble or head.end <= _FEW_ROWS):
                body = replace(head, delimiter=like.delimiter).starting_at(like.layout.first_line).rows(strict=False)
                return like.delimiter, replace(like.layout, body=[cells for _, cells in body]), like.preamble
        with suppress(ReadError):
            _, layout, _ = found = self._first_rows(_FEW_ROWS)
            plain = layout.top == 1 and layout.first_line == 2 and all(layout.header) and layout.numeric
            if plain and layout.fields > 2 and all(len(cells) == layout.fields for cells in layout.body):
                return found
        return self._first_rows(_HEAD_ROWS + (self.options.header or 0))

    def _first_rows(self, count: int) -> tuple[str, Layout, bytes]:
        lines = count
        while True:
            head = self._head(lines)
            start = 0 if self.options.header else _COMMENTS.match(head.data).end()  # type: ignore[union-attr]
            table = head.starting_at(1 + head.data.count(b"\n", 0, start))
            delimiter = self._given_delimiter or find_delimiter(table, count)
            rows = replace(table, delimiter=delimiter).rows(count + 1, strict=False)
            # Comments, and line breaks in quotation marks, may have taken up the lines.
            if len(rows) >= count or head.end <= lines:
                break
            lines *= 4
        above = head.data[:start].rstrip(b" \t,;\n").rpartition(b"\n")[2].lstrip(b"# \t")
        comment = Chunk(table.line - 1, above + b"\n", delimiter).rows(strict=False)
        layout = find_layout(rows[:count], comment[0] if comment else None, self.options)
        return delimiter, layout, head.data[: len(head.data) - len(head.starting_at(layout.first_line).data)]

    @property
    def _given_delimiter(self) -> str | None:
        return self.options.delimiter and (self.options.delimiter if self.options.delimiter.isascii() else _STAND_IN)

    def _head(self, lines: int) -> Chunk:
        """That many first lines, or all that there are."""
        found = []
        with closing(self._lines(2**12 if lines <= _FEW_ROWS else 2**16, ",")) as chunks:
            for chunk in chunks:
                found.append(chunk.data[: len(chunk.data) - len(chunk.starting_at(lines + 1).data)])
                if chunk.end > lines:
                    break
        return Chunk(1, b"".join(found), ",")

    def _lines(self, size: int, delimiter: str, past: bytes = b"") -> Any:
        """From the start, or from behind the lines `past` if the file has them byte for byte, which saves a copy."""
        with self.opener() as stream:
            line = 1
            if past and past.isascii() and stream.seekable():
                if stream.read(len(past)) == past:
                    line += past.count(b"\n")
                else:
                    stream.seek(0)
            for data in blocks(stream, size, self.options.encoding):
                if self._given_delimiter == _STAND_IN:
                    data = data.replace(str(self.options.delimiter).encode(), _STAND_IN.encode())
                chunk = Chunk(line, data, delimiter)
                line = chunk.end
                yield chunk.without(self.skipped)

    def _chunks(self) -> Iterator[Chunk]:
        size = CHUNK_BYTES * min(1 + self.layout.fields // 50, 32)
        lines = self._lines(size, self.delimiter, self.preamble)
        return in_records(each.starting_at(self.layout.first_line) for each in lines)

    def glimpse_end(self, count: int) -> list[Row]:
        """The last rows, without their true line numbers, if they are tidy and can be had without reading the rest."""
        with self.opener() as stream:
            if not stream.seekable() or self.options.encoding or self.skipped:
                return []
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - 24 * count * self.layout.fields - 2**11))
            lines = stream.read().splitlines()[1:][-count:]
        chunk = Chunk(self.layout.first_line + 1, b"\n".join([*lines, b""]), self.delimiter)
        rows = chunk.rows(strict=False) if b"\0" not in chunk.data and chunk.regular else []
        return rows if len(rows) == count and all(len(cells) == self.layout.fields for _, cells in rows) else []

    def last_rows(self, lines: int) -> list[Row]:
        """The rows on about that many last lines, not counting empty lines at the very end."""
        last: deque[Chunk] = deque()
        for chunk in self._chunks():
            last.append(chunk)
            while len(last) > 1 and last[-1].end - last[1].line >= lines:
                last.popleft()
        rows: list[Row] = []
        for chunk in reversed(last):
            start = len(chunk.data)
            for _ in range(lines + 1):
                start = chunk.data.rfind(b"\n", 0, max(start, 0))
            if start >= 0 and b'"' in chunk.data[start:]:
                start = replace(chunk, data=chunk.data[: start + 1]).whole_records() - 1
            data = chunk.data[start + 1 :]
            rows[:0] = Chunk(chunk.end - data.count(b"\n"), data, self.delimiter).rows(strict=False)
            if start >= 0:
                break
        return rows

    def read(self, part: None, columns: Sequence[int], as_text: Collection[int]) -> Iterator[Rows]:
        parser = _Parser(self, columns, as_text)
        chunks = self._chunks()
        first = list(islice(chunks, 2))
        # Several chunks are parsed side by side, and a single one on Arrow's own threads.
        for rows in (pooled if len(first) > 1 else map)(lambda chunk: list(parser.rows(chunk)), chain(first, chunks)):
            yield from rows


class _Parser:
    """Reads some columns of a file's chunks, typed where they are ISO dates or plain numbers with a sure mark."""

    def __init__(self, file: TextFile, columns: Sequence[int], as_text: Collection[int]) -> None:
        self.file, self.columns, self.layout = file, columns, file.layout
        self.keys = list(map(str, columns))
        self.types = {
            key: None if i in as_text else self._plain_type(i) for i, key in zip(columns, self.keys, strict=True)
        }
        # Looking each cell up among the marks takes a sixth of the time, so a file is first tried without them.
        self.attempts: list[Collection[str] | None] = [file.marks, None]
        if all(map(file.marks.isdisjoint, self.layout.body)):
            self.attempts.insert(0, ())
        floats = file.point == "." and list(self.types.values()).count(_FLOAT) == self.layout.fields
        self.grid = floats and () in self.attempts and list(columns) == list(range(self.layout.fields))

    def _plain_type(self, column: int) -> Any:
        """Only a guess from the first rows, which a chunk that does not fit it overrules."""
        file = self.file
        cells = (row[column] for row in self.layout.body if column < len(row) and row[column] not in file.marks)
        first = next(cells, "0")
        if not _PLAIN_NUMBER.fullmatch(first):
            iso = None if file.options.missing else _ISO_DATE.fullmatch(first)
            return iso and pa.timestamp("us", iso["zone"] and "UTC")
        sure = file.options.decimal or file.delimiter == "," or file.point in map(only_mark, (first, *cells))
        return _FLOAT if sure else pa.int64()

    def rows(self, chunk: Chunk) -> Iterator[Rows]:
        if not chunk.data or chunk.data.isspace():
            return
        if (table := self._by_arrow(chunk)) is not None:
            yield Rows(table, lambda: [line for line, _ in self._checked(chunk)[0]])
            return
        pieces = list(in_records(chunk.pieces(max(len(chunk.data) // 16, _UNTIDY_BYTES))))
        if sum(bool(piece.data) for piece in pieces) > 1:
            for piece in pieces:
                yield from self.rows(piece)
            return
        rows, comments = self._checked(chunk)
        table = pa.Table.from_arrays([strings([cells[i] for _, cells in rows]) for i in self.columns], self.keys)
        yield Rows(self._with_types(table), lambda: [line for line, _ in self._checked(chunk)[0]], comments)

    def _by_arrow(self, chunk: Chunk) -> Any:
        """The columns, or None if the chunk is untidy."""
        # A grid is read on one thread, so a chunk that has several to itself is left to Arrow's reader.
        if self.grid and _threads() == 1 and (columns := read_grid(chunk, len(self.keys))) is not None:
            values, rows = from_numpy(columns.ravel()), columns.shape[1]
            return pa.Table.from_arrays([values.slice(i * rows, rows) for i in self.columns], self.keys)
        self.grid = False
        if not chunk.regular or (chunk.delimiter == " " and contains(chunk.data, "(?m)  |^ | $")):
            return None
        for i, marks in enumerate(attempts := self.attempts):
            try:
                table = self._parsed(chunk, marks)
            except pa.ArrowInvalid as error:
                if "conversion error" not in str(error):
                    return None
                continue
            self.attempts = attempts[i:]
            # A column that is all numbers shows that no line is empty, a comment or a header.
            if marks is not None and any(self.types[key] and not table[key].null_count for key in self.keys):
                return table
            if contains(chunk.data, self._odd_line):
                return None
            return table if marks is not None else self._with_types(table)
        return None

    @property
    def _odd_line(self) -> str:
        gap = rf'[\x{ord(self.file.delimiter):02x} \t"]'
        names = [re.sub(r"[^A-Za-z0-9]+", ".*", name) for name in self.layout.header[:40]]
        repeat = f"|^{gap}*{f'{gap}+'.join(names)}" if sum(map(bool, names)) > 1 else ""
        return rf"(?m)^{gap}+$|^{_COMMENT}{repeat}"

    def _parsed(self, chunk: Chunk, marks: Collection[str] | None) -> Any:
        """With `marks` as missing among numbers, or as text if they are None."""
        surplus = list(map(str, range(len(self.layout.header), self.layout.fields)))
        types = {key: (marks is not None and kind) or pa.string() for key, kind in self.types.items()}
        threads = _threads()
        reading = csv.ReadOptions(
            use_threads=threads > 1,
            block_size=len(chunk.data) // threads + 2**14,
            column_names=list(map(str, range(self.layout.fields))),
        )
        quoted = b'"' in chunk.data
        parsing = csv.ParseOptions(delimiter=chunk.delimiter, quote_char=quoted and '"', newlines_in_values=quoted)
        converting = csv.ConvertOptions(
            column_types=types | dict.fromkeys(surplus, pa.null()),
            include_columns=self.keys + surplus,
            null_values=[*(marks or ()), *([""] if surplus else [])],
            decimal_point=self.file.point,
        )
        return csv.read_csv(pa.BufferReader(chunk.data), reading, parsing, converting).drop_columns(surplus)

    def _with_types(self, table: Any) -> Any:
        """The columns of text that are plain numbers or dates after all, as those."""
        columns = table.columns
        for i, kind in enumerate(self.types.values()):
            if kind is not None:
                cells = pc.utf8_trim_whitespace(columns[i])
                cells = pc.if_else(pc.is_in(cells, strings(self.file.marks)), pa.NA, cells)
                if self.file.point == "," and not pa.types.is_timestamp(kind):
                    cells = pc.replace_substring(pc.replace_substring(cells, ".", "point"), ",", ".")
                with suppress(pa.ArrowInvalid):
                    columns[i] = cells.cast(kind)
        return pa.Table.from_arrays(columns, self.keys)

    def _checked(self, chunk: Chunk) -> tuple[list[Row], tuple[int, ...]]:
        """The rows of data, each with one cell for each column, and the lines of comments."""
        header, rows, comments = self.layout.header, [], []
        width, least = len(header), max((i for i, name in enumerate(header, 1) if name), default=len(header))
        for line, cells in chunk.rows():
            if len(cells) != width:
                if re.match(_COMMENT, cells[0]):
                    comments.append(line)
                    continue
                if len(cells) < least or "".join(cells[width:]).strip():
                    problem = f"line {line} has {counted(len(cells), 'field')} where the table has {width}"
                    error = ask(f"{problem}: {shown(*cells)}. Correct it.", not_data(line)).args[0]
                    raise ReadError(
                        error
                        + " If the table was misread, see "
                        + option("delimiter")
                        + " and "
                        + option("header")
                        + "."
                    )
                cells = (cells + [""] * width)[:width]
            if cells[-1].strip() == header[-1] and least > 1 and list(map(str.strip, cells)) == header:
                raise ask(f"line {line} repeats the column names.", not_data(line))
            rows.append((line, cells))
        return rows, tuple(comments)


def _threads() -> int:
    return int(min(workers(), pa.cpu_count()))
