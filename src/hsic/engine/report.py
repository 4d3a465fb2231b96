"""What all results share. They hold data; `hsic.presentation` registers their words and pictures here."""

import math
from dataclasses import fields
from functools import singledispatch
from html import escape
from typing import Any

import numpy as np


@singledispatch
def describe(report: Any) -> str:
    """The result in plain words. It is a `Message` where it names a remedy."""
    return repr(report)


@singledispatch
def describe_html(report: Any) -> str:
    """A fragment for a notebook."""
    return f"<pre>{escape(describe(report))}</pre>"


@singledispatch
def draw(report: Any, *arguments: Any, **options: Any) -> Any:
    """The result's picture, on matplotlib axes."""
    raise TypeError(f"{type(report).__name__} has no picture.")


@singledispatch
def page(report: Any, *arguments: Any, **options: Any) -> str:
    """One self-contained HTML page."""
    raise TypeError(f"{type(report).__name__} has no page.")


class Report:
    """A frozen dataclass that prints as a short report."""

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def to_dict(self) -> dict[str, Any]:
        """Every field as plain values, ready for JSON."""
        return {f.name: plain(getattr(self, f.name)) for f in fields(self)}  # type: ignore[arg-type]

    def __str__(self) -> str:
        return str(describe(self))

    def _repr_html_(self) -> str:
        return describe_html(self)


def plain(value: Any) -> Any:
    """`value` as lists, dictionaries, text and finite numbers."""
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if hasattr(value, "__dataclass_fields__"):
        return {f.name: plain(getattr(value, f.name)) for f in fields(value)}
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if isinstance(value, list | tuple):
        return [plain(each) for each in value]
    if isinstance(value, str):
        return str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
