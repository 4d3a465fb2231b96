"""Checked variables whose rows line up."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np

from hsic.inputs.codes import shared_code_notes
from hsic.inputs.columns import Block, UnusableColumnError, blocks_of, pandas_indexes, require_one_index
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_choice

NanPolicy: TypeAlias = Literal["raise", "omit"]

MIN_ROWS = 4
"""The unbiased estimator divides by n - 3."""


@dataclass(frozen=True)
class Variable:
    """One or more columns that are treated as one variable. `role` is the argument that it came in: x, y, ..."""

    blocks: tuple[Block, ...]
    role: str = "x"
    kept: Array | None = None
    """If the variable was a square matrix and has lost rows, the positions of those that are left."""

    @property
    def n(self) -> int:
        return len(self.blocks[0].values)

    @property
    def width(self) -> int:
        return sum(block.values.shape[1] for block in self.blocks)

    @property
    def name(self) -> str:
        """The column names where there are any, for people to read."""
        names = [block.name for block in self.blocks if block.name is not None]
        if len(names) < len(self.blocks):
            return self.role
        return ", ".join(names) if len(names) <= 4 else f"{names[0]} and {len(names) - 1} more columns"

    @property
    def categories(self) -> list[Array]:
        """The codes of each categorical column."""
        return [block.values[:, 0] for block in self.blocks if block.categorical]

    def numeric_columns(self) -> Iterator[Array]:
        """Views of the numeric columns, in their own dtype."""
        return (column for block in self.blocks if not block.categorical for column in block.values.T)

    @cached_property
    def values(self) -> Array:
        """All columns in float64, with codes for categories."""
        if len(self.blocks) == 1:
            return np.asarray(self.blocks[0].values, dtype=float)
        return np.concatenate([block.values for block in self.blocks], axis=1, dtype=float)

    def numbers(self, user: object) -> Array:
        """`values`, for a `user` (a kernel, say) that cannot take categories."""
        for block in self.blocks:
            if block.categorical:
                where = self.role if block.name is None else f"{self.role} (column {block.name!r})"
                raise TypeError(
                    f"{where} holds categories, and {user} needs numbers. Use the Delta or Adaptive kernel for it."
                )
        return self.values

    @cached_property
    def constant(self) -> bool:
        # Nearly all variables differ within their first rows.
        return all(
            (block.values[rows] == block.values[0]).all() for rows in (slice(8), slice(None)) for block in self.blocks
        )

    def take(self, rows: Array | slice) -> "Variable":
        kept = np.arange(self.n) if self.kept is None and self.n == self.width else self.kept
        blocks = tuple(replace(block, values=block.values[rows]) for block in self.blocks)
        return Variable(blocks, self.role, None if kept is None else kept[rows])


@dataclass(frozen=True)
class Sample:
    """Variables of equal length with no missing values, by role."""

    variables: Mapping[str, Variable]
    n_dropped: int = 0
    notes: tuple[str, ...] = ()
    n_copies: int = 0
    """How many rows were left out as copies of others."""
    copies_sought: bool = False
    """Whether copies have been looked for. A second look, at residuals say, would take real ties for copies."""

    def __getitem__(self, role: str) -> Variable:
        return self.variables[role]

    @property
    def n(self) -> int:
        return next(iter(self.variables.values())).n

    def take(self, rows: Array, note: str) -> "Sample":
        variables = {role: variable.take(rows) for role, variable in self.variables.items()}
        return replace(
            self, variables=variables, n_dropped=self.n_dropped + self.n - len(rows), notes=(*self.notes, note)
        )


def as_variable(data: Any, role: str = "x") -> Variable:
    """`data` as a variable, which may still have missing values."""
    if isinstance(data, Variable):
        return data if data.role == role else Variable(data.blocks, role, data.kept)
    blocks = tuple(block for block in blocks_of(data, role) if block.values.shape[1])
    if not blocks:
        raise ValueError(f"{role} has no columns.")
    for block in blocks:
        if block.problem:
            raise UnusableColumnError(block.problem)
    return Variable(blocks, role)


def as_sample(data: Mapping[str, Any], nan_policy: NanPolicy = "raise", *, min_rows: int = MIN_ROWS) -> Sample:
    """Check the variables in `data` against each other, and apply `nan_policy`. Rows are counted from 0."""
    require_choice("nan_policy", nan_policy, ("raise", "omit"))
    sample = Sample({role: as_variable(values, role) for role, values in data.items()})
    first = next(iter(data))
    for role, variable in sample.variables.items():
        if variable.n != sample.n:
            raise ValueError(
                f"{first} has {sample.n} rows and {role} has {variable.n}. They must be paired row by row."
            )
    require_one_index([found for role, values in data.items() for found in pandas_indexes(values, role)])
    complete = _complete_rows(sample, nan_policy)
    if complete.n >= min_rows:
        notes = shared_code_notes(_few_columns(complete)) if len(data) > 1 else []
        return replace(complete, notes=(*complete.notes, *notes)) if notes else complete
    left = ""
    if complete.n_dropped:
        blocks = ((role, block) for role, variable in sample.variables.items() for block in variable.blocks)
        role, worst = max(blocks, key=lambda each: 0 if (rows := each[1].missing()) is None else rows.sum())
        left = f" after dropping {complete.n_dropped} with missing values, of which {worst.name or role} has the most"
    raise ValueError(f"At least {min_rows} rows are needed, and there are {complete.n}{left}.")


def _few_columns(sample: Sample) -> Iterator[tuple[str, Array]]:
    """Those of the variables that may be measurements, and not a layer's activations or a matrix of similarities."""
    for role, variable in sample.variables.items():
        for block in variable.blocks if variable.width <= 20 else ():
            if not block.categorical and not block.from_least:
                yield from ((block.name or role, column) for column in block.values.T)


def _complete_rows(sample: Sample, nan_policy: NanPolicy) -> Sample:
    incomplete, infinite = None, False
    for role, variable in sample.variables.items():
        for block in variable.blocks:
            if (rows := block.missing()) is None:
                continue
            infinite |= bool(np.isinf(block.values[rows]).any())
            if nan_policy == "raise":
                where = role if block.name is None else f"{role} (column {block.name!r})"
                raise missing_error(where, rows.sum(), int(rows.argmax()), infinite)
            incomplete = rows if incomplete is None else incomplete | rows
    if incomplete is None:
        return sample
    return sample.take(np.flatnonzero(~incomplete), dropped_note(incomplete.sum(), infinite))


def missing_error(where: str, count: int, first: int, infinite: bool) -> ValueError:
    return ValueError(
        f"{where} has {'missing or infinite' if infinite else 'missing'} values in {_rows(count)} "
        f"(first in row {first}). Pass nan_policy='omit' to drop those rows."
    )


def dropped_note(count: int, infinite: bool) -> str:
    return f"Dropped {_rows(count)} with {'missing or infinite' if infinite else 'missing'} values."


def _rows(count: int) -> str:
    return "1 row" if count == 1 else f"{count} rows"
