"""The columns of one or more files, typed by all their rows. A small file is the case of one part, held in memory."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from hsic.inputs.arrow import from_numpy, known_values
from hsic.inputs.codes import Extremes, may_be_code, written
from hsic.inputs.columns import EXACT_INTEGERS
from hsic.inputs.files.errors import ReadError, ask, naming, option
from hsic.inputs.files.file import File, Rows
from hsic.inputs.files.layout import HEAD_COLUMNS
from hsic.inputs.files.options import ReadOptions
from hsic.inputs.files.profiles import Profile, profile
from hsic.inputs.files.rules import Rule, Typing, tidied
from hsic.inputs.files.spelling import as_number
from hsic.inputs.files.table import find, find_all
from hsic.inputs.partitions.coding import Coding, labelled
from hsic.inputs.partitions.source import reduce_here, total
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_memory

S = TypeVar("S")

_NOTHING = Profile()
_READ_LESS = "Read fewer columns, or a part of the data."


@dataclass(frozen=True)
class FilePart:
    """A piece of a file that can be read on any machine: these `columns` of it, by name and position."""

    file: File
    part: Any
    columns: Mapping[str, int]
    as_text: frozenset[int]

    def __call__(self) -> Iterator[Rows]:
        with naming(self.file.name):
            # With no column to read, the first one gives the number of rows.
            for rows in self.file.read(self.part, list(self.columns.values()) or [0], self.as_text):
                table = rows.table.rename_columns(list(self.columns)) if self.columns else rows.table.select([])
                yield replace(rows, table=table)


class ByColumn(dict[Any, Any]):
    """Summaries by column, which add up one by one."""

    def __add__(self, other: "ByColumn") -> "ByColumn":
        return ByColumn({name: total((self.get(name), other.get(name))) for name in self | other})


class Dataset:
    """Columns are matched by name. `keys` gives, for each file, the value of each column that its folders add.

    With `hold`, what has been read stays in memory. Otherwise `reduce` runs each pass over the parts.
    """

    def __init__(
        self,
        files: Sequence[File],
        options: ReadOptions,
        keys: Sequence[Mapping[str, str | None]] = (),
        *,
        hold: bool = False,
        reduce: Callable[..., Any] = reduce_here,
    ) -> None:
        self.files, self.keys, self.reduce = files, keys or [{}] * len(files), reduce
        self.positions = [{name: i for i, name in enumerate(files[0].names)}]
        self.names = dict.fromkeys(files[0].names)
        for file in files[1:]:
            self.positions.append({self._shared_name(name, file): i for i, name in enumerate(file.names)})
            self.names |= dict.fromkeys(self.positions[-1])
        self.added = [key for key in self.keys[0] if key not in self.names]
        self.names |= dict.fromkeys(self.added)
        named = ("category", "exclude", "merge_spellings", "parse")
        self.options = replace(options, **{key: find_all(getattr(options, key), self.names) for key in named})  # type: ignore[arg-type]
        self.as_text = set(self.options.category)
        self.comments: set[tuple[str, int]] = set()
        self.empty: set[str] = set()
        self.hold = hold
        self._held: dict[str, list[tuple[File, Any]]] = {}
        """For each column, the tables that it was read in, each with its file."""

    def _shared_name(self, name: str, file: File) -> str:
        try:
            found = find(name, self.names)
        except ValueError:
            return name
        return name if found in file.names else found

    def parts(self, names: Sequence[str]) -> list[tuple[FilePart, Mapping[str, str | None]]]:
        """Each part that reads these columns, with the keys of its file."""
        found = []
        for file, positions, keys in zip(self.files, self.positions, self.keys, strict=True):
            columns = {name: positions[name] for name in names if name in positions}
            as_text = frozenset(columns[name] for name in self.as_text.intersection(columns))
            found += [(FilePart(file, part, columns, as_text), keys) for part in file.parts(len(names))]
        return found

    def _tables(self, names: Sequence[str]) -> dict[str, list[tuple[File, Any]]]:
        if unread := [name for name in names if name not in self._held]:
            stated = sum(file.stated_rows for file in self.files)
            require_memory(16 * stated * len(unread), f"Reading {stated:,} rows", _READ_LESS)
            tables, size = [], 0
            for part, keys in self.parts(unread):
                for rows in part():
                    size += rows.table.nbytes
                    require_memory(size, "Typing the rows that have been read so far", _READ_LESS)
                    self.comments.update((part.file.name, line) for line in rows.comments)
                    tables.append((part.file, with_keys(rows.table, {k: keys[k] for k in keys if k in unread})))
            self._held |= dict.fromkeys(unread, tables)
        return {name: self._held[name] for name in names}

    def pieces(self, names: Sequence[str]) -> dict[str, list[tuple[File, Any]]]:
        """Each column in memory, in the pieces in which it was read, each with its file."""
        return {name: [(file, table[name]) for file, table in own] for name, own in self._tables(names).items()}

    def plain_numbers(self, names: Sequence[str]) -> dict[str, Array]:
        """The columns of floats that their rule would leave as they are, in memory and all at once.

        In a wide table, typing such columns one by one would take longer than parsing them.
        """
        if self.options.missing or len(self.files) > 1 or self.files[0].problems or not names:
            return {}
        tables, floats = [table for _, table in self._tables(names)[names[0]]], pa.float64()
        kinds = zip(*(table.schema.types for table in tables), strict=True)
        chosen = [i for i, own in enumerate(kinds) if own.count(floats) == len(own) and names[i] not in self.as_text]
        if not (chosen and (rows := sum(map(len, tables)))):
            return {}
        values, start = np.empty((len(chosen), rows)), 0
        for batch in (batch for table in tables for batch in table.select(chosen).to_batches() if len(batch)):
            values[:, start : start + len(batch)] = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
            start += len(batch)
        ends = zip(np.fmin.reduce(values, axis=1).tolist(), np.fmax.reduce(values, axis=1).tolist(), strict=True)
        return {
            names[i]: column
            for i, column, (least, most) in zip(chosen, values[:, :, None], ends, strict=True)
            if -EXACT_INTEGERS < least <= most < EXACT_INTEGERS and not (may_be_code(least) or may_be_code(most))
        }

    def summarise(self, names: Sequence[str], summary: Callable[[str, Any, File], S], step: str) -> dict[str, S]:
        """One pass: for each column that has rows, the sum of the summaries of its pieces."""
        if self.hold:
            pieces = self.pieces(names).items()
            found = {name: total(summary(name, column, file) for file, column in own) for name, own in pieces}
            return {name: each for name, each in found.items() if each is not None}
        parts = [part for part, _ in self.parts(names)] if names else []
        sums = (self.reduce(partial(_summarise, summary), parts, step) if parts else None) or {}
        self.comments.update(sums.pop(None, ()))
        return sums

    def rules(self, names: Sequence[str]) -> dict[str, Rule | ReadError]:
        """How each column is read, or why it cannot be."""
        problems = {name: problem for name in names if (problem := self._problem(name))}
        profiles = self._profiles([name for name in names if name not in problems])
        self.empty.update(name for name, found in profiles.items() if not (found.kinds or found.labels))
        delimiters = frozenset(file.delimiter for file in self.files if file.delimiter)
        dates = any(file.dates_as_text for file in self.files)
        rules: dict[str, Rule | ReadError] = {}
        for name, found in profiles.items():
            locate = partial(self._locate_cell, name)
            try:
                rules[name] = Typing(name, found, self.options, locate, self.file_mark, delimiters, dates).rule()
            except ReadError as error:
                rules[name] = error
        return {name: problems.get(name) or rules[name] for name in names}

    def _problem(self, name: str) -> ReadError | None:
        for file, positions in zip(self.files, self.positions, strict=True) if name not in self.added else ():
            if name not in positions:
                return ReadError(f"{file.name}: there is no column {name!r}, which other files of the folder have.")
            if file.problems and file.names[positions[name]] in file.problems:
                return file.problems[file.names[positions[name]]]
        return None

    def _profiles(self, names: Sequence[str]) -> dict[str, Profile]:
        profiles = {name: found for name in names if (found := self._stated(name)) is not None}
        task = partial(_profile, self.options)
        profiles |= self.summarise([name for name in names if name not in profiles], task, "Typing")
        # Values that came typed have lost their spelling, which matters beside other text and in huge integers.
        if again := [name for name in profiles if name not in self.as_text and self._needs_text(profiles[name])]:
            self._read_as_text(again)
            profiles |= self.summarise(again, task, "Typing")
        return {name: profiles.get(name, _NOTHING) for name in names}

    def _needs_text(self, found: Profile) -> bool:
        if not (found.kinds.keys() & {"number", "date"} and any(file.delimiter for file in self.files)):
            return False
        return len(found.kinds) > 1 or EXACT_INTEGERS <= max(map(abs, found.ends.get(None, [0]))) < 1e38

    def _read_as_text(self, names: Collection[str]) -> None:
        self.as_text.update(names)
        self._held = {name: tables for name, tables in self._held.items() if name not in names}

    def _stated(self, name: str) -> Profile | None:
        if name in self.added:
            return profile(pa.array([keys[name] for keys in self.keys], pa.string()), "a folder", False, self.options)
        found = [file.stated(positions[name]) for file, positions in zip(self.files, self.positions, strict=True)]
        return None if None in found else total(found)

    def file_mark(self) -> str | None:
        """The decimal mark that the columns of text show, if those that show one agree."""
        return self._shown_marks[0] if len(self._shown_marks) == 1 else None

    @cached_property
    def _shown_marks(self) -> list[str]:
        others = Dataset(
            [file for file in self.files if file.delimiter] or self.files, ReadOptions(), reduce=self.reduce
        )
        others.as_text = set(names := list(others.names)[:HEAD_COLUMNS])
        profiles = others.summarise(names, partial(_profile, self.options), "Typing").values()
        return [a for a, b in (".,", ",.") if any(found.lacking(b) and not found.lacking(a) for found in profiles)]

    def refuse_codes(self, rules: Mapping[str, Rule]) -> dict[str, ReadError]:
        """A question for each column of numbers that repeats what looks like a code for a missing value."""
        suspects = {name: rule for name, rule in rules.items() if rule.ends and any(map(may_be_code, rule.ends))}
        suspects = {name: rule for name, rule in suspects.items() if name not in self.added}
        values = [value for value in map(as_number, self.options.not_missing) if value is not None]
        errors = {}
        for name, extremes in self.summarise(list(suspects), partial(_extremes, suspects), "Checking").items():
            codes, (least, most) = extremes.codes(values)
            if codes:
                place, _ = self._locate(name, partial(_has_value, suspects[name], codes))
                texts, count = tuple(map(written, codes)), sum(extremes.counts[code] for code in codes)
                words = " or ".join(texts)
                errors[name] = ask(
                    f"{place}, column {name!r}: {words} is in {count:,} rows, apart from the other values "
                    f"({least:.6g} to {most:.6g}).",
                    option("missing", texts, f"{words} marks a missing value"),
                    option("not_missing", texts, f"{words} is a real value"),
                )
        return errors

    def _locate_cell(self, name: str, cell: str) -> tuple[str, int | None]:
        return ("A folder's name", None) if name in self.added else self._locate(name, partial(_has_text, cell))

    def _locate(self, name: str, test: Callable[[Any], Any]) -> tuple[str, int | None]:
        """Where `test` first holds in a column, and the line of that row where one option could skip it."""
        counts: dict[str, int] = {}
        for part, _ in self.parts([name]):
            for rows in part():
                before, file = counts.get(part.file.name, 0), part.file.name
                if len(found := np.flatnonzero(test(rows.table[name]))):
                    line = rows.lines()[found[0]] if rows.lines else None
                    place = f"row {before + found[0] + 1}" if line is None else f"line {line}"
                    return f"{file}: {place}", line if len(self.files) == 1 else None
                counts[file] = before + len(rows.table)
        return self.files[0].name, None


def with_keys(table: Any, keys: Mapping[str, str | None]) -> Any:
    """With a constant column for each key of a folder that the table lacks."""
    for name, value in keys.items():
        if name not in table.column_names:
            table = table.append_column(name, labelled([value]).take(from_numpy(np.zeros(len(table), np.int32))))
    return table


def _summarise(summary: Callable[[str, Any, File], Any], part: FilePart) -> ByColumn | None:
    """Under None are the lines of comments."""

    def of(rows: Rows) -> ByColumn:
        found = {name: summary(name, rows.table[name], part.file) for name in part.columns}
        return ByColumn(found | {None: [(part.file.name, line) for line in rows.comments]})

    return total(map(of, part()))


def _profile(options: ReadOptions, name: str, column: Any, file: File) -> Profile:
    column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return profile(column, file.name, file.delimiter is None, options)


def _extremes(rules: Mapping[str, Rule], name: str, column: Any, file: File) -> Extremes:
    column = rules[name].convert(column)
    exact = pa.types.is_floating(column.type) or pa.types.is_integer(column.type)
    return Extremes.of(known_values(column) if exact else Coding(name).floats(column))


def _has_value(rule: Rule, codes: Sequence[float], column: Any) -> Any:
    return np.isclose(Coding("the column").floats(rule.convert(column))[:, None], codes, 1e-7, 0).any(axis=1)


def _has_text(cell: str, column: Any) -> Any:
    column = column.cast(pa.string()).combine_chunks().dictionary_encode()
    same = pa.array([tidied(each) == tidied(cell) for each in column.dictionary.to_pylist()], pa.bool_())
    return same.take(column.indices).fill_null(False).to_numpy(zero_copy_only=False)
