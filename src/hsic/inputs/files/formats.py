"""Telling a file's format by its first bytes, and opening it."""

import io
import re
import zipfile
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa

from hsic.inputs.files import stored
from hsic.inputs.files.delimited import TextFile
from hsic.inputs.files.errors import ReadError, naming, option
from hsic.inputs.files.file import File
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.totals import without_summaries
from hsic.runtime.remedies import Message

_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "Parquet": rb"PAR1[\x15\x19]",
    "Arrow": rb"ARROW1\0|FEA1\0|\xff\xff\xff\xff",
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "JSON Lines": rb'(?:\xef\xbb\xbf)?\s*\{[ \t]*"',
    "Stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01[\0\x01]",
    "SPSS": rb"\$FL[23]",
    "SPSS portable": rb".{40}ASCII SPSS PORT FILE",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    # The rest are refused.
    "JSON": rb'(?:\xef\xbb\xbf)?\s*(?:\[\s*[\[{]|\{\s*")',
    "HTML or XML": rb"(?:\xef\xbb\xbf)?\s*<(?i:\?xml|!doctype|html|table)",
    "PDF": rb"%PDF-",
    "RTF": rb"\{\\rtf",
    "SQLite": rb"SQLite format 3\0",
    "DuckDB": rb".{8}DUCK.\0",
    "HDF5": rb"\x89HDF",
    "NetCDF": rb"CDF[\x01\x02\x05]",
    "MATLAB": rb"MATLAB \d.\d MAT-file",
    "R data": rb"RD[XA][23]\n|X\n\0\0\0",
    "NumPy": rb"\x93NUMPY",
    "Python pickle": rb"\x80[\x02-\x05]",
    "ORC": rb"ORC[\0-\x1f]",
    "Avro": rb"Obj\x01",
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "bzip2": rb"BZh\d1AY",
    "xz": rb"\xfd7zXZ",
    "lz4": rb"\x04\x22\x4d\x18",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
    "tar": rb".{257}ustar",
}
_SIGNATURE = re.compile(b"|".join(b"(%s)" % pattern for pattern in _SIGNATURES.values()), re.DOTALL)
_STATISTICAL = {"Stata": "dta", "SPSS": "sav", "SPSS portable": "por", "SAS": "sas7bdat", "SAS transport": "xport"}
_SUFFIXES = {".parquet": "Parquet", ".jsonl": "JSON Lines", ".ndjson": "JSON Lines"}
"""A file with such a name that does not begin as it should is damaged, and no table of text."""
_LINE_OPTIONS = ("header", "skip_lines", "keep_lines")
_IDLE_OPTIONS = {
    "text": ("sheet",),
    "workbook": ("delimiter", "encoding"),
    "JSON Lines": ("sheet", "delimiter", *_LINE_OPTIONS),
    **dict.fromkeys(("Parquet", "Arrow", *_STATISTICAL), ("sheet", "delimiter", "encoding", *_LINE_OPTIONS)),
}


def format_of(path: Path) -> tuple[str, str | None]:
    """The format of a file's content, and its compression."""
    form, compression = _format(path, None), None
    if form in ("gzip", "zstd"):
        form, compression = _format(path, form), form
    if form == "workbook" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            if not any(name.startswith(("xl/", "content.xml")) for name in archive.namelist()):
                form = "zip"
    return _SUFFIXES.get(path.suffix.lower(), form) if form == "text" else form, compression


def _format(path: Path, compression: str | None) -> str:
    with _stream(path, compression) as stream:
        start = stream.read(512)
    if not start:
        raise ReadError("the file is empty.")
    match = _SIGNATURE.match(start)
    return list(_SIGNATURES)[match.lastindex - 1] if match and match.lastindex else "text"


def _stream(path: Path, compression: str | None) -> BinaryIO:
    return io.BufferedReader(pa.CompressedInputStream(path.open("rb"), compression)) if compression else path.open("rb")


def open_file(path: Path, name: str, options: ReadOptions, like: Any = None) -> File:
    """`like` is another file of the same folder."""
    with naming(name):
        form, compression = format_of(path)
        if form not in _IDLE_OPTIONS or (compression and form not in ("text", "JSON Lines")):
            raise ReadError(
                f"this is {form}{f', compressed with {compression}' if compression else ''}, which cannot be read. "
                "Unpack it if it is an archive, or save it as CSV, xlsx, Parquet or JSON Lines."
            )
        for idle in _IDLE_OPTIONS[form]:
            if getattr(options, idle) not in (None, ()):
                raise ReadError(Message(option(idle), f" does not apply to a {form} file."))
        opener = partial(_stream, path, compression)
        if form == "text":
            like = like if isinstance(like, TextFile) else None
            return without_summaries(TextFile(opener, name, options, like))
        if form == "workbook":
            from hsic.inputs.files.sheets import open_sheet

            return open_sheet(path, name, options)
        if form == "JSON Lines":
            return stored.open_json_lines(opener, name, options.encoding)
        if form in _STATISTICAL:
            return stored.open_statistical(path, name, form, _STATISTICAL[form])
        return stored.ParquetFile(path, name) if form == "Parquet" else stored.open_arrow(path, name)
