"""Partitioned variables by role: what they are called, and the whole of them where that is small."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hsic.inputs.columns import Block
from hsic.inputs.partitions.coding import gathered
from hsic.inputs.partitions.source import Batch, Selection, Source
from hsic.inputs.variables import Variable
from hsic.runtime.limits import TooLargeError


def too_many_rows(most: int, obstacle: str) -> TooLargeError:
    return TooLargeError(
        f"These data have more than {most:,} rows, so they are read in parts and never held whole. " + obstacle
    )


@dataclass(frozen=True)
class Partitioned:
    """`roles` gives each variable's columns, by their positions in the source."""

    source: Source
    roles: Mapping[str, tuple[int, ...]]

    @classmethod
    def of(cls, data: Mapping[str, Any], lenient: str | None = None) -> "Partitioned":
        """From columns of one source, or from Dask collections and data in memory.

        Columns of the role `lenient` that cannot be used go into the source's `set_aside`.
        """
        if not any(isinstance(value, Selection) for value in data.values()):
            from hsic.inputs.partitions.lazy import select_lazily

            data = select_lazily(data, lenient)
        (source,) = {value.source for value in data.values()}
        return cls(source, {role: value.columns for role, value in data.items()})

    def narrowed(self) -> "Partitioned":
        """With a source that reads no other columns."""
        used = sorted(self.wheres)
        places = {position: place for place, position in enumerate(used)}
        roles = {role: tuple(places[i] for i in columns) for role, columns in self.roles.items()}
        return Partitioned(self.source.subset(used), roles)

    @cached_property
    def wheres(self) -> dict[int, str]:
        """What messages call each column that is used, by its position."""
        names = self.source.names
        return {
            i: role if names[i] is None else f"{role} (column {names[i]!r})"
            for role, columns in self.roles.items()
            for i in columns
        }

    def places(self, role: str) -> list[int]:
        """The positions in `wheres` of the variable's columns."""
        places = {position: place for place, position in enumerate(self.wheres)}
        return [places[position] for position in self.roles[role]]

    def variables(self, blocks: Sequence[Block] | None = None) -> dict[str, Variable]:
        """From a block for each of `wheres`. Without those, they have names and no rows."""
        blocks = blocks or [Block(np.zeros((0, 1)), self.source.names[i]) for i in self.wheres]
        return {role: Variable(tuple(blocks[i] for i in self.places(role)), role) for role in self.roles}

    def gather(self, batches: Sequence[Batch]) -> dict[str, Variable]:
        return self.variables([gathered(batches, i, self.source.names[i], where) for i, where in self.wheres.items()])
