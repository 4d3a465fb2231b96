"""From the bytes of a text file to chunks of whole records in UTF-8, and from those to rows of cells."""

import codecs
import csv
import os
import re
import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import BinaryIO, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hsic.inputs.files.errors import ReadError, ask, not_data, option
from hsic.runtime.arrays import spans
from hsic.runtime.remedies import Message

Row: TypeAlias = tuple[int, list[str]]
"""A line number and the cells on that line."""

LONGEST_RECORD = 2**26
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_field_limit = threading.Lock()


def blocks(stream: BinaryIO, size: int, encoding: str | None) -> Iterator[bytes]:
    """Whole lines in UTF-8, about `size` bytes at a time, that end in a line feed whatever they ended in."""
    decoder, rest = None, b""
    while True:
        ended = not (data := _read_on(stream, size))
        # ASCII is UTF-8 already, and says nothing of the encoding of what follows.
        if decoder is None and (encoding or not data.isascii() or b"\0" in data[:100]):
            decoder = codecs.getincrementaldecoder(encoding or _encoding_of(data))()
        try:
            data = rest + (data if decoder is None else decoder.decode(data, ended).removeprefix("\ufeff").encode())
        except UnicodeError:
            raise _not_text(encoding) from None
        # A final carriage return may be half of a line end.
        end = len(data) if ended else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        data, rest = data[:end], data[end:]
        if len(rest) > LONGEST_RECORD:
            raise ReadError(f"a line is longer than {LONGEST_RECORD // 2**20} MiB.")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if data:
            yield data if data.endswith(b"\n") else data + b"\n"
        if ended:
            return


def _read_on(stream: BinaryIO, size: int) -> bytes:
    """`size` bytes and the rest of their last line, in one piece where the stream can be looked ahead in."""
    if not stream.seekable():
        return stream.read(size) + stream.readline(2**16)
    start = stream.seek(size, os.SEEK_CUR) - size
    size += len(stream.readline(2**16))
    stream.seek(start)
    return stream.read(size)


def _encoding_of(data: bytes) -> str:
    import chardet

    found = chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data))["encoding"]
    if found is None:
        raise _not_text(None)
    return found


def _not_text(encoding: str | None) -> ReadError:
    problem = f"this is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}, nor a format that can be read. "
    return ReadError(Message(problem, "If it is in another encoding, pass ", option("encoding"), "."))


def count_lines(data: bytes) -> int:
    """Several times faster than `bytes.count`, in pieces that stay in the cache."""
    text = np.frombuffer(data, np.uint8)
    return sum(int(np.count_nonzero(text[piece] == ord("\n"))) for piece in spans(len(text), 2**17))


def contains(data: bytes, pattern: str) -> bool:
    """By Arrow's regular expressions, which are many times faster than Python's on long text."""
    offsets = pa.py_buffer(np.array([0, len(data)]))
    whole = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, pa.py_buffer(data)])
    return bool(pc.match_substring_regex(whole, pattern)[0].as_py())


@dataclass(frozen=True)
class Chunk:
    """Whole lines, of which the first is `line` of the file."""

    line: int
    data: bytes
    delimiter: str

    @cached_property
    def end(self) -> int:
        """The line after the last."""
        return self.line + count_lines(self.data)

    @cached_property
    def regular(self) -> bool:
        """Whether quotation marks only enclose whole fields, and none stands alone as a ditto mark does."""
        if b'"' not in self.data:
            return True
        d = f"\\x{ord(self.delimiter):02x}"
        field = rf'(?:"(?:(?:[^"{d}\n]|"")(?:[^"]|"")*)?"|[^"{d}\n]*)'
        return contains(self.data, rf"\A(?:{field}[{d}\n])*\z")

    def whole_records(self) -> int:
        """How many bytes come before a record whose quotation is still open at the end."""
        if self.regular:
            return len(self.data)
        d = re.escape(self.delimiter)
        field = rf'(?: *"(?:[^"]++|"")*+"|(?! *"))[^{d}\n]*+'
        return re.match(rf"(?:{field}(?:{d}{field})*+\n)*+".encode(), self.data).end()  # type: ignore[union-attr]

    def starting_at(self, line: int) -> "Chunk":
        start = 0
        for _ in range(min(line, self.end) - self.line):
            start = self.data.index(b"\n", start) + 1
        return Chunk(min(line, self.end), self.data[start:], self.delimiter) if start else self

    def without(self, lines: Collection[int]) -> "Chunk":
        """With these lines emptied, so that the others keep their numbers."""
        if not any(self.line <= line < self.end for line in lines):
            return self
        kept = (b"" if i in lines else text for i, text in enumerate(self.data.split(b"\n"), self.line))
        return Chunk(self.line, b"\n".join(kept), self.delimiter)

    def pieces(self, size: int) -> Iterator["Chunk"]:
        start, line = 0, self.line
        while start < len(self.data):
            end = self.data.find(b"\n", start + size) + 1 or len(self.data)
            yield (piece := Chunk(line, self.data[start:end], self.delimiter))
            start, line = end, piece.end

    def rows(self, most: int | None = None, *, strict: bool = True) -> list[Row]:
        """The first rows that are not empty. Unless `strict`, the chunk may end inside quotation marks."""
        # The limit on a field's length is a setting of the whole process.
        with _field_limit:
            limit = csv.field_size_limit(LONGEST_RECORD)
            try:
                return list(islice(self._rows(strict), most))
            finally:
                csv.field_size_limit(limit)

    def _rows(self, strict: bool) -> Iterator[Row]:
        lines = self.data.decode(errors="replace").split("\n")[:-1]
        ended = (f"{text.strip() if self.delimiter == ' ' else text}\n" for text in lines)
        reader = csv.reader(ended, delimiter=self.delimiter, skipinitialspace=True, strict=strict)
        start = 0
        try:
            for cells in reader:
                if strict and reader.line_num > start + 1:
                    self._refuse_dittos(lines[start : reader.line_num], self.line + start)
                if cells and (cells[0].strip() or "".join(cells).strip()):
                    yield self.line + start, cells
                start = reader.line_num
        except csv.Error:
            self._refuse_dittos(lines[start : start + 1], self.line + start, unclosed=True)
            raise unclosed_quote(self.line + start) from None

    def _refuse_dittos(self, lines: list[str], line: int, *, unclosed: bool = False) -> None:
        """Two ditto marks make a valid quotation of all that lies between them, which swallows rows."""
        split = [[cell.strip() for cell in text.split(self.delimiter)] for text in lines if text]
        closed = len(split) > 1 and '"' in split[-1] and len(split[0]) == len(split[-1]) > 1
        if (closed or (unclosed and split)) and '"' in split[0]:
            raise ask(f'line {line} has a lone ", as a ditto mark is. Write the value out.', not_data(line))


def unclosed_quote(line: int) -> ReadError:
    problem = f"line {line} has a quotation mark that is not closed where its field ends. The file may be cut off."
    return ask(problem, not_data(line))


def in_records(chunks: Iterable[Chunk]) -> Iterator[Chunk]:
    """The same lines, cut so that no record with a line break in quotation marks is split."""
    rest = None
    for chunk in chunks:
        chunk = Chunk(rest.line, rest.data + chunk.data, chunk.delimiter) if rest else chunk
        if (end := chunk.whole_records()) == len(chunk.data):
            rest = None
            yield chunk
            continue
        done = Chunk(chunk.line, chunk.data[:end], chunk.delimiter)
        rest = Chunk(done.end, chunk.data[end:], chunk.delimiter)
        if len(rest.data) > LONGEST_RECORD:
            raise unclosed_quote(rest.line)
        yield done
    if rest:
        yield rest
