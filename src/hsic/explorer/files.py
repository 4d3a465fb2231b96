"""The files that the explorer has been given."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from hsic.explorer.advice import REFUSALS
from hsic.explorer.memo import remembered
from hsic.inputs.files import ReadOptions, Table, read_table

UPLOAD_BYTES = 250 * 10**6
KEPT_UPLOADS = 4
"""Uploads stay in memory, so that a page can be reloaded. A few serve a few tabs."""


@dataclass(frozen=True, eq=False)
class File:
    path: str
    """What a script would open. Of an upload, a browser reveals the name alone."""
    content: bytes | None = field(default=None, repr=False)
    """Of an upload or of standard input. Any other file is read from its path."""
    key: str = field(default_factory=secrets.token_urlsafe)

    @property
    def name(self) -> str:
        return "standard input" if self.path == "-" else Path(self.path).name or self.path


@dataclass(frozen=True)
class Source:
    """A file, and the way to read it."""

    file: File
    options: ReadOptions

    @property
    def table(self) -> Table:
        return _read(self)

    @property
    def readable(self) -> bool:
        try:
            return self.table is not None
        except REFUSALS:
            return False


@remembered(2)
def _read(source: Source) -> Table:
    file = source.file
    content = file.path if file.content is None else file.content
    return read_table(content, None, source.options, name=file.name, set_aside=True)


class Files:
    """The file that the command named, if any, and the latest uploads."""

    def __init__(self, first: File | None = None) -> None:
        self.first = first
        self._uploads: list[File] = []

    def add(self, file: File) -> None:
        self._uploads = [*self._uploads, file][-KEPT_UPLOADS:]

    def get(self, key: str) -> File | None:
        return next((file for file in (self.first, *self._uploads) if file and file.key == key), None)
