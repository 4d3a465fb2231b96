"""Standard output and error that are closed, full or no longer read."""

import io
import os
import sys
from contextlib import suppress
from typing import Any, TextIO


class _Lossy(io.FileIO):
    """A note that cannot be shown is no reason to lose the result."""

    def write(self, data: Any) -> int:
        with suppress(OSError):
            return super().write(data)
        return len(data)


def prepare_streams() -> None:
    sys.stdout, sys.stderr = sys.stdout or _nowhere(), sys.stderr or _nowhere()
    if isinstance(sys.stderr, io.TextIOWrapper) and sys.stderr is sys.__stderr__ and not sys.stderr.isatty():
        raw = _Lossy(sys.stderr.fileno(), "w", closefd=False)
        sys.stderr = io.TextIOWrapper(raw, sys.stderr.encoding, "backslashreplace", write_through=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A column's name need not fit the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")


def discard_unwritten() -> None:
    """Python would try again to write it at exit, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(_nowhere().fileno(), sys.stdout.fileno())


def _nowhere() -> TextIO:
    # This also fills the closed descriptor, which the next file to be opened would otherwise get.
    return open(os.open(os.devnull, os.O_WRONLY), "w", errors="backslashreplace", closefd=False)
