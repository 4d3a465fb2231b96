"""The one reader: from a path, a folder, standard input or an upload to typed columns, whole or in parts."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from hsic.inputs.columns import Block
from hsic.inputs.files.dataset import Dataset, FilePart, with_keys
from hsic.inputs.files.errors import ReadError, naming
from hsic.inputs.files.file import File
from hsic.inputs.files.folders import files_in
from hsic.inputs.files.formats import open_file
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.rules import Rule
from hsic.inputs.files.table import Column, Table, counted, find_all, listed
from hsic.inputs.partitions.coding import block_of
from hsic.inputs.partitions.source import Batch, Part, reduce_here

_NUMBERS = Rule("number")


class Reader:
    """The chosen columns of a file or folder, each with the rule by which it is read.

    With `set_aside`, a column that cannot be read is left out, and otherwise its error is raised. `hold` and `reduce`
    are those of a `Dataset`.
    """

    def __init__(
        self,
        path: Path,
        name: str,
        columns: Sequence[str] | None,
        options: ReadOptions,
        *,
        set_aside: bool = False,
        hold: bool = False,
        reduce: Callable[..., Any] = reduce_here,
    ) -> None:
        self.name = name
        files, keys, notes = _open(path, name, options, reduce)
        with naming(name):
            self.dataset = dataset = Dataset(files, options, keys, hold=hold, reduce=reduce)
            chosen, more = _choose(dataset, columns)
        self.plain = dataset.plain_numbers(chosen) if hold else {}
        found = dataset.rules([name for name in chosen if name not in self.plain])
        found = {name: found.get(name, _NUMBERS) for name in chosen}
        unnamed = {name for file in files for name in file.unnamed} if columns is None else set()
        self.rules = {
            k: rule for k, rule in found.items() if isinstance(rule, Rule) and k not in unnamed & dataset.empty
        }
        problems = {**found, **dataset.refuse_codes(self.rules)}
        self.set_aside = {name: problem for name, problem in problems.items() if isinstance(problem, ReadError)}
        self.rules = {name: rule for name, rule in self.rules.items() if name not in self.set_aside}
        if self.set_aside and not (set_aside and self.rules):
            raise next(iter(self.set_aside.values()))
        if not self.rules:
            raise ReadError(f"{name}: there are no columns to read.")
        notes += _notes_of(files)
        if comments := sorted(dataset.comments):
            more.append(f"Left out {counted(len(comments), 'comment')} among the data, from line {comments[0][1]} on.")
        self.notes = (*notes, *more, *(note for rule in self.rules.values() for note in rule.notes))

    def describe(self, rows: int | None = None) -> str:
        files, count, width = self.dataset.files, len(self.rules), len(self.dataset.names)
        size = counted(width, "column") if count == width else f"{count:,} of {width:,} columns"
        facts = list(files[0].facts) if len(files) == 1 else [counted(len(files), "file")]
        if len(files) == 1 and facts[0].startswith("delimiter"):
            marks = sorted({rule.mark for rule in self.rules.values() if rule.mark}) or [files[0].point]
            facts.insert(1, f"decimal mark {' and '.join(map(repr, marks))}")
        if rows is None:
            return f"Reading {size} of {self.name} in parts ({', '.join(facts)})."
        return f"Read {counted(rows, 'row')} and {size} from {self.name} ({', '.join(facts)})."

    def parts(self, names: Sequence[str]) -> list[Part]:
        rules = {name: self.rules[name] for name in names}
        return [partial(_batches, part, keys, rules) for part, keys in self.dataset.parts(names)]

    def table(self) -> Table:
        columns, pieces = {}, self.dataset.pieces([name for name in self.rules if name not in self.plain])
        for name, rule in self.rules.items():
            if name in self.plain:
                block = Block(self.plain[name], name)
            else:
                block = block_of(
                    [rule.convert(piece) for _, piece in pieces[name]], name, f"Column {name!r}", rule.unit
                )
            columns[name] = Column(block, rule.kind, rule.notes)
        if not (rows := len(block.values)):
            raise ReadError(f"{self.name}: there are column names and no rows of data.")
        return Table(columns, rows, self.describe(rows), self.notes, self.set_aside)


@contextmanager
def as_path(source: str | os.PathLike[str] | bytes, name: str) -> Iterator[Path]:
    """A regular file or a folder with the source's bytes."""
    with naming(name):
        if source == "-":
            source = sys.stdin.buffer.read() if sys.stdin else b""
        elif not isinstance(source, bytes):
            path = Path(os.path.expanduser(source)).absolute()
            # A pipe can be read only once.
            source = path if path.is_file() or path.is_dir() else path.read_bytes()
    if not isinstance(source, bytes):
        yield Path(source)
        return
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.parquet" if name.lower().endswith(".parquet") else "table")).write_bytes(source)
        yield path


def _open(
    path: Path, name: str, options: ReadOptions, reduce: Callable[..., Any]
) -> tuple[list[File], list[Mapping[str, str | None]], list[str]]:
    """The files, the keys of each, and notes."""
    if not path.is_dir():
        return [open_file(path, name, options)], [], []
    with naming(name):
        keys, notes = files_in(path)
    largest = max(keys, key=lambda file: file.stat().st_size if file.exists() else 0)
    openers = {file: partial(open_file, file, os.path.join(name, file.relative_to(path)), options) for file in keys}
    # A small file may not show the layout that it shares with the largest.
    like = openers[largest]()
    files = reduce(partial(_open_like, like), list(openers.values()), "Opening")
    return files, list(keys.values()), notes


def _open_like(like: File, opener: Any) -> list[File]:
    return [like if opener.args[1] == like.name else opener(like)]


def _notes_of(files: Sequence[File]) -> list[str]:
    """Each note once, however many files of a folder have it."""
    having: dict[str, list[str]] = {}
    for file in files:
        for note in file.notes:
            having.setdefault(note, []).append(file.name)
    return [note if len(files) == 1 else f"In {listed(names, 1)}: " + note for note, names in having.items()]


def _choose(dataset: Dataset, wanted: Sequence[str] | None) -> tuple[list[str], list[str]]:
    """The columns to read, and notes. Row names and the like are read only if they are `wanted`."""
    excluded = dataset.options.exclude
    if wanted is not None:
        chosen = find_all(wanted, dataset.names)
        if both := [name for name in chosen if name in excluded]:
            raise ReadError(f"column {both[0]!r} is both asked for and excluded.")
        return chosen, []
    hidden = {name: note for file in dataset.files for name, note in file.hidden.items()}
    return [name for name in dataset.names if name not in hidden and name not in excluded], list(hidden.values())


def _batches(part: FilePart, keys: Mapping[str, str | None], rules: Mapping[str, Rule]) -> Iterator[Batch]:
    for rows in part():
        table = with_keys(rows.table, {name: value for name, value in keys.items() if name in rules})
        yield [rule.convert(table[name]) for name, rule in rules.items()]
