"""One reader for text, workbooks, Parquet and other files of tables, and for folders of them.

A file is opened by its format (`formats`), which finds its structure and gives its rows in parts. One pass takes the
profile of each column (`profiles`), which settles how the whole column is read (`rules`). Every part is then read so.
"""

import os
from collections.abc import Sequence

from hsic.inputs.files.errors import ReadError
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.table import Table

__all__ = ["ReadError", "ReadOptions", "Table", "read_table"]

_DEFAULTS = ReadOptions()


def read_table(
    source: str | os.PathLike[str] | bytes,
    columns: Sequence[str] | None = None,
    options: ReadOptions = _DEFAULTS,
    *,
    name: str | None = None,
    set_aside: bool = False,
) -> Table:
    """Read a table into memory. `source` is the path of a file or folder, "-" for standard input, or a file's bytes.

    With `columns`, only those are converted and checked. `name` is what messages call the file. A file that is
    damaged or ambiguous raises a `ReadError`, which is a ValueError, with the line, the value and the option for each
    reading. With `set_aside`, an error that concerns one column goes into the table's `set_aside` instead.
    """
    # Importing hsic should not wait for Arrow.
    from hsic.inputs.files.reader import Reader, as_path

    if not isinstance(source, str | os.PathLike | bytes):
        raise TypeError(f"source must be a path, '-' or bytes, not a {type(source).__name__}.")
    name = name or ("the upload" if isinstance(source, bytes) else "standard input" if source == "-" else str(source))
    with as_path(source, name) as path:
        return Reader(path, name, columns, options, set_aside=set_aside, hold=True).table()
