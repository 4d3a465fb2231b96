"""DuckDB, kept off the network, and users' text made safe for its queries."""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def connect() -> Iterator["DuckDBPyConnection"]:
    """A connection whose errors leave the block as ValueError."""
    import duckdb

    settings: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": "",
    }
    try:
        with duckdb.connect(config=settings) as connection:
            connection.execute("SET enable_progress_bar = false")
            yield connection
    except (duckdb.Error, RuntimeError) as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        # Damaged text in a Parquet file fails on its way into Python.
        if not isinstance(error, duckdb.Error) and "conversion error" not in str(error):
            raise
        # What follows the cause is advice on DuckDB's own options.
        cause = str(error).partition("Possible ")[0].partition("\nLINE ")[0].split("Error: ", 1)[-1]
        raise ValueError(f"the file is cut off, damaged or untidy: {' '.join(cause.split())[:400]}") from None


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def file_literal(path: Path) -> str:
    """DuckDB takes a path for a pattern, and a relative one perhaps for a URL."""
    return literal(glob.escape(os.fsencode(path.absolute()).decode(errors="replace")))
