"""The rows of a delimited text file."""

import csv
import io
import math
import re
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from hsic.inputs.files.database import connect, file_literal
from hsic.inputs.files.layout import Row
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.spelling import as_number, is_number, missing_marks

_DELIMITERS = ",;\t|"


def decode(data: bytes, options: ReadOptions) -> tuple[str, str]:
    """The text and its encoding."""
    from charset_normalizer import from_bytes

    encodings = [options.encoding] if options.encoding else ["utf_8", "utf_16", "cp1252"]
    matches = from_bytes(data, cp_isolation=encodings, threshold=math.inf, enable_fallback=False)
    # Ranked by how much they look like prose, valid UTF-8 with a minus sign in it loses to Windows-1252.
    match = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if match is None or len(re.findall(r"[\x00-\x08]", str(match)[:1000])) > 20:
        raise ValueError(
            f"this is not xlsx, Parquet, or text in {options.encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
            "Save it as one of those, or pass --encoding."
        )
    return str(match).removeprefix("\ufeff"), match.encoding


def text_rows(text: str, delimiter: str, options: ReadOptions, *, whole: bool = True) -> Iterator[Row]:
    """The rows that are neither empty nor skipped. If `text` is not `whole`, it may end inside quotes."""
    skipped = set(options.skip_lines)
    lines = ("\n" if i in skipped else line for i, line in enumerate(io.StringIO(text, newline=None), 1))
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=whole)
    line = 1
    try:
        for cells in reader:
            if cells and (cells[0].strip() or "".join(cells).strip()):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a quotation mark that is not closed where its field ends ({error}). "
            f"The file may be cut off. Correct it, or pass --skip-lines {line}."
        ) from None


def find_delimiter(text: str) -> str:
    lines = [line for line in islice(io.StringIO(text[: 2**19], newline=None), 100) if line.strip(_DELIMITERS + " \n")]
    # Titles would mislead the sniffer, and it is slow on many long lines.
    sample = lines[len(lines) // 2 :][:20] if len(lines) > 4 else lines
    bare = [re.sub(r'"[^"]*"', "", line) for line in sample]
    present = [mark for mark in _DELIMITERS if 2 * sum(mark in line for line in bare) >= max(len(bare), 1)]
    # Commas may be decimal marks, at which the sniffer would split a single column or a file with no header.
    cells = {line.strip('"\n ') for line in lines[1:]} - missing_marks(ReadOptions(), among_numbers=True)
    if any("," in c for c in cells) and "," not in lines[0] and all(as_number(c, ",") is not None for c in cells):
        return ";"
    if len(present) > 1 and not any(re.search(r"(?<!\d),|,(?!\d)", line.rstrip(",\n")) for line in bare[1:]):
        present = [mark for mark in present if mark != ","]
    if len(present) > 1:
        with tempfile.TemporaryDirectory() as folder, connect() as connection:
            (path := Path(folder, "sample.csv")).write_text("".join(sample), encoding="utf-8")
            query = f"SELECT Delimiter FROM sniff_csv({file_literal(path)}, all_varchar=true, ignore_errors=true)"
            return str(connection.execute(query).fetchall()[0][0])
    if present:
        return present[0]
    spaced = len({len(line.split()) for line in bare[1:]}) == 1 and len(sample[-1].split()) > 1
    return " " if spaced and sum(map(is_number, sample[-1].split())) + sample[-1].count('"') > 1 else ","
