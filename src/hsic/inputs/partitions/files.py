"""A large file, or a folder of files, as a source."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from hsic.inputs.files import ReadError, ReadOptions
from hsic.inputs.files.formats import format_of, open_file
from hsic.inputs.files.reader import Reader
from hsic.inputs.files.table import find_readable
from hsic.inputs.partitions.source import Part, Selection, Source, reduce_here, reduce_on_dask

S = TypeVar("S")

LARGE_TEXT = 2**27
"""Bytes past which a text or Arrow file is read in parts."""
LARGE_PARQUET = 2**23
"""Cells of the chosen columns past which a Parquet file is."""
_COMPRESSION = 8
"""About the most by which a table of text shrinks."""


def is_large(path: Path, columns: Sequence[str] | None) -> bool:
    """Whether `path` is a folder, or a file that is better read in parts. A damaged file is left to the reader."""
    with suppress(ValueError, OSError):
        form, compression = format_of(path) if path.is_file() else ("", None)
        if form == "Parquet":
            file = open_file(path, str(path), ReadOptions())
            return file.stated_rows * len(columns or file.names) > LARGE_PARQUET
        if form in ("text", "JSON Lines", "Arrow"):
            return path.stat().st_size * (_COMPRESSION if compression else 1) > LARGE_TEXT
    return path.is_dir()


class FileSource(Source):
    """The arguments are those of `read_table`. `client` is a Dask client whose workers see the same paths."""

    def __init__(
        self,
        path: Path,
        columns: Sequence[str] | None,
        options: ReadOptions,
        client: Any = None,
        *,
        set_aside: bool = False,
    ) -> None:
        self._reduce = reduce_here if client is None else partial(reduce_on_dask, client=client)
        self._reader = Reader(path.absolute(), str(path), columns, options, set_aside=set_aside, reduce=self._reduce)
        self.description, self.notes = self._reader.describe(), self._reader.notes
        self.set_aside: Mapping[str, ReadError] = self._reader.set_aside
        self._choose(list(self._reader.rules))
        if not self.parts:
            raise ReadError(f"{path}: there are column names and no rows of data.")

    def _choose(self, names: list[str]) -> None:
        self.kinds = {name: self._reader.rules[name].kind for name in names}
        self.names, self.parts = tuple(names), self._reader.parts(names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.kinds)

    def __len__(self) -> int:
        return len(self.kinds)

    def __contains__(self, name: object) -> bool:
        return name in self.kinds

    def subset(self, positions: Sequence[int]) -> "FileSource":
        names, source = list(self), copy(self)
        source._choose([names[i] for i in positions])
        return source

    def reduce(self, task: Callable[[Part], S], parts: Sequence[int], step: str) -> S | None:
        return self._reduce(task, [self.parts[i] for i in parts], step)

    def select(self, names: Iterable[str] | None = None) -> Selection:
        known = list(self)
        chosen = known if names is None else find_readable(names, known, self.set_aside)
        return Selection(self, tuple(map(known.index, chosen)))
