"""Writing tables, pictures and pages. A write that fails leaves an existing file as it was."""

import os
import shutil
import sys
import tempfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hsic.runtime.arrays import Array
from hsic.runtime.extras import require_extra

TABLE_FORMATS = {".csv": "FORMAT csv", ".tsv": "FORMAT csv, DELIMITER '\t'", ".parquet": "FORMAT parquet"}


def check_destination(path: str | Path, suffixes: Collection[str] = TABLE_FORMATS) -> None:
    """Raise if `path` plainly cannot be written, so that a command can say so before it starts its work."""
    path = Path(path)
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")
    if path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir():
        raise ValueError(f"Cannot write {path}: there is no folder {path.parent}.")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"Cannot write {path}: it is read-only.")


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a file name to write to. The file takes the place of `path` once the block has ended without error."""
    target = Path(path).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".hsic-", dir=target.parent) as folder:
            draft = Path(folder, "draft" + target.suffix)
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise ValueError(f"Cannot write {path}: {error.strerror or error}.") from None


def check_picture(path: Path) -> None:
    check_destination(path, (".png", ".svg", ".pdf"))
    require_extra("matplotlib", "plot").use("agg")


def write_picture(axes: Any, path: Path) -> None:
    with replacing(path) as draft:
        axes.figure.savefig(draft, dpi=150)


def write_table(columns: Mapping[str, Array | Sequence[Any]], path: str | Path | None) -> None:
    """Write CSV, TSV or Parquet, as the name of `path` says; None means CSV on standard output.

    NaN and None are missing values. In CSV and TSV, text that a spreadsheet would run as a formula gets a leading
    apostrophe.
    """
    if path is not None:
        check_destination(path)
        with replacing(path) as draft:
            _copy(columns, draft, Path(path).suffix.lower())
        return
    with tempfile.TemporaryDirectory(prefix="hsic-") as folder:
        _copy(columns, draft := Path(folder, "table.csv"), ".csv")
        with draft.open(encoding="utf-8") as file:
            shutil.copyfileobj(file, sys.stdout)


def _inert(text: str) -> str:
    formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if formula else text


def _copy(columns: Mapping[str, Array | Sequence[Any]], file: Path, suffix: str) -> None:
    import duckdb

    from hsic.inputs.files.database import connect, literal

    clean = str if suffix == ".parquet" else _inert
    arrays, terms, labels = {}, [], []
    for j, (name, values) in enumerate(columns.items()):
        array, term = np.asarray(values), f"c{j}"
        if array.dtype.kind in "OUST":
            # DuckDB needs pandas to scan text, so it gets codes and a list to look them up in.
            cells = array.tolist()
            distinct = [cell for cell in dict.fromkeys(cells) if cell is not None and cell == cell]
            codes = {cell: code for code, cell in enumerate(distinct, 1)}
            array = np.array([codes.get(cell, 0) for cell in cells], np.int64)
            text = any(isinstance(cell, str) for cell in distinct) or not distinct
            labels.append([clean(str(cell)) for cell in distinct] if text else distinct)
            term = f"(${len(labels)}{'::VARCHAR[]' * text})[{term}]"
        elif array.dtype.kind == "f":
            term = f"CASE WHEN isnan({term}) THEN NULL ELSE {term} END"
        elif array.dtype == "M8[D]":
            array, term = array.astype("M8[s]"), f"{term}::DATE"
        arrays[f"c{j}"] = np.ascontiguousarray(array)
        terms.append(term + ' AS "' + clean(name).replace('"', '""') + '"')
    with connect() as connection:
        connection.register("cells", arrays)
        query = f"COPY (SELECT {', '.join(terms)} FROM cells) TO {literal(str(file))} ({TABLE_FORMATS[suffix]})"
        try:
            connection.execute(query, labels)
        except duckdb.IOException as error:
            raise OSError(str(error).rpartition(": ")[2]) from None
