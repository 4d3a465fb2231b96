"""Refusing work that is too large, and settings that make no sense, before any of it starts."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from hsic.runtime.memory import available_memory
from hsic.runtime.remedies import Message


class TooLargeError(ValueError, MemoryError):
    """The request is past a limit of memory or time. The message gives its size and the remedy."""


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise unless `size` bytes are available."""
    if size < 2**26:
        return
    available = available_memory()
    if size > available:
        need = f"{what} would need {_amount(size)} of memory, and {_amount(available)} is available. "
        raise TooLargeError(Message(need, remedy))


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"


def require_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")


def require_positive(name: str, value: object, *, or_zero: bool = False) -> None:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not (0 < float(value) < math.inf or (or_zero and value == 0)):
        raise ValueError(f"{name} must be finite and {'at least' if or_zero else 'above'} 0, not {value}.")


def require_level(name: str, value: float) -> None:
    require_positive(name, value)
    if value >= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value}.")


def require_choice(name: str, value: object, choices: Collection[object]) -> None:
    if not any(isinstance(value, type(choice)) and value == choice for choice in choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
