"""What the diagnostics share."""

from collections.abc import Sequence
from dataclasses import fields
from html import escape
from typing import Any

import numpy as np

from hsic.inference.result import plain
from hsic.inputs.variables import Variable
from hsic.runtime.arrays import Array
from hsic.runtime.randomness import Seed, split


class Diagnostic:
    """A frozen dataclass that prints as a short report."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def to_dict(self) -> dict[str, Any]:
        """Every field as plain values, ready for JSON."""
        return {f.name: plain(getattr(self, f.name)) for f in fields(self)}  # type: ignore[arg-type]

    def _repr_html_(self) -> str:
        return f"<pre>{escape(str(self))}</pre>"


def numbers_of(x: Variable, what: str) -> Array:
    if x.categories:
        raise TypeError(f"{x.name} holds categories, which have no {what}. The default test takes them as they are.")
    return x.values


def some_rows(n: int, most: int, rng: Seed) -> Array:
    """All the rows if there are at most `most`, or else that many at random, in their order."""
    return np.arange(n) if n <= most else np.sort(split(rng, 1)[0].choice(n, most, replace=False))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """The lines of an indented table."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  " + "  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]


def noted(notes: Sequence[str]) -> list[str]:
    return [f"  note: {note}" for note in notes]
