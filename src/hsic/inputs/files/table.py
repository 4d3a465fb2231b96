"""Named columns, and finding them by the names that people type."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from hsic.inputs.columns import Block
from hsic.inputs.files.errors import ReadError
from hsic.runtime.remedies import message_of

Kind: TypeAlias = Literal["number", "category", "date", "boolean"]


@dataclass(frozen=True)
class Column:
    block: Block
    kind: Kind
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Table(Mapping[str, Block]):
    """Columns by name. `description` says what was read, and `notes` what was left out or changed."""

    columns: Mapping[str, Column]
    n: int
    description: str = ""
    notes: tuple[str, ...] = ()
    set_aside: Mapping[str, ReadError] = field(default_factory=dict)
    """The columns that could not be read, each with the error that asking for it raises."""

    def __contains__(self, name: object) -> bool:
        return name in self.columns or any(name_key(str(name)) == name_key(other) for other in self.columns)

    def __getitem__(self, name: str) -> Block:
        try:
            return self._column(name).block
        except ReadError:
            raise
        except ValueError as error:
            raise KeyError(str(error)) from None

    def __iter__(self) -> Iterator[str]:
        return iter(self.columns)

    def __len__(self) -> int:
        return len(self.columns)

    def __repr__(self) -> str:
        return f"<Table of {counted(self.n, 'row')}: {listed(self.columns)}>"

    def select(self, names: Iterable[str]) -> "Table":
        """The named columns, in that order, to pass as one variable."""
        chosen = find_readable(names, self.columns, self.set_aside)
        return replace(self, columns={name: self.columns[name] for name in chosen})

    def unreadable(self) -> list[Block]:
        """A block for each column that was set aside."""
        return [Block.unusable(self.n, name, message_of(error)) for name, error in self.set_aside.items()]

    def kind(self, name: str) -> Kind:
        return self._column(name).kind

    def labels(self, name: str) -> tuple[str, ...] | None:
        """The labels of a category in the order of their codes, or None for other kinds."""
        return self._column(name).block.labels

    def _column(self, name: str) -> Column:
        return self.columns.get(name) or self.columns[find_readable([name], self.columns, self.set_aside)[0]]


def distinct_names(header: Sequence[str]) -> list[str]:
    """Names without padding. Blank and repeated ones are told apart by their position."""
    names = [" ".join(unicodedata.normalize("NFC", name).split()) or f"column{i}" for i, name in enumerate(header, 1)]
    while len(counts := Counter(names)) < len(names):
        names = [f"{name} (column {i})" if counts[name] > 1 else name for i, name in enumerate(names, 1)]
    return names


def find(name: str, names: Collection[str]) -> str:
    """The one of `names` that `name` means. Case and spacing count only where they tell two columns apart."""
    if name in names:
        return name
    key = name_key(str(name))
    matches = [other for other in names if name_key(other) == key]
    if len(matches) == 1:
        return matches[0]
    if matches := matches or [other for other in names if name_key(other).startswith(f"{key} (column ")]:
        raise ValueError(f"Several columns are named {name!r}. Choose one of {listed(matches)}.")
    import difflib

    keys = {name_key(other): other for other in names}
    nearest = difflib.get_close_matches(key, keys) or [other for other in keys if key in other]
    hint = f"Did you mean {listed([keys[k] for k in nearest])}?" if nearest else f"The columns are {listed(names)}."
    raise ValueError(f"There is no column {name!r}. {hint}")


def find_all(wanted: Iterable[str], names: Collection[str]) -> list[str]:
    return list(dict.fromkeys(find(name, names) for name in ([wanted] if isinstance(wanted, str) else wanted)))


def find_readable(wanted: Iterable[str], names: Iterable[str], set_aside: Mapping[str, ReadError]) -> list[str]:
    """As `find_all`, but a column that was set aside raises its error."""
    found = find_all(wanted, dict.fromkeys([*names, *set_aside]))
    for name in found:
        if name in set_aside:
            raise set_aside[name]
    return found


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spacing, underscores or a leading #."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").lstrip("#").split())


def listed(names: Collection[str], most: int = 12) -> str:
    return ", ".join(map(repr, list(names)[:most])) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
