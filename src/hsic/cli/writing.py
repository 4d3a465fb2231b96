"""Writing tables, pictures and pages. A write that fails leaves an existing file as it was."""

import io
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from hsic.runtime.arrays import Array
from hsic.runtime.extras import require_extra

TABLE_FORMATS = (".csv", ".tsv", ".parquet")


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
    import pyarrow as pa
    import pyarrow.parquet as pq

    suffix = ".csv" if path is None else Path(path).suffix.lower()
    clean = str if suffix == ".parquet" else _inert
    table = pa.table([_column(values, clean) for values in columns.values()], list(map(clean, columns)))
    if path is None:
        _write_text(table, text := io.BytesIO(), ",")
        shutil.copyfileobj(io.StringIO(text.getvalue().decode()), sys.stdout)
        return
    check_destination(path)
    with replacing(path) as draft, draft.open("wb") as file:
        if suffix == ".parquet":
            pq.write_table(table, file)
        else:
            _write_text(table, file, "," if suffix == ".csv" else "\t")


def _inert(text: str) -> str:
    formula = text.startswith(("\t", "\r")) or text.lstrip().startswith(("=", "+", "-", "@"))
    return "'" + text if formula else text


def _column(values: Array | Sequence[Any], clean: Callable[[str], str]) -> Any:
    import pyarrow as pa

    array = np.asarray(values)
    if array.dtype.kind not in "OUST":
        return pa.array(array, from_pandas=True)
    column = pa.array([clean(cell) if isinstance(cell, str) else cell for cell in array.tolist()], from_pandas=True)
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def _write_text(table: Any, file: BinaryIO, delimiter: str) -> None:
    """Arrow quotes all text or none, so it is asked for quotation marks only if some cell needs them."""
    from pyarrow import csv

    def style(cells: Iterable[str | None]) -> str:
        return "needed" if any(cell and re.search(f'[{delimiter}"\r\n]', cell) for cell in cells) else "none"

    cells = (cell for column in table.columns if column.type == "string" for cell in column.unique().to_pylist())
    options = csv.WriteOptions(
        delimiter=delimiter, quoting_style=style(cells), quoting_header=style(table.column_names)
    )
    csv.write_csv(table, file, options)
