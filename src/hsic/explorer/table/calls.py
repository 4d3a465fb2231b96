"""Calls to the library that can also be written out, so that the saved script is what the page ran."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

_LINE = 100


@dataclass(frozen=True)
class Term:
    """Python source, and a way to get its value."""

    code: str
    value: Callable[[], Any]


def call(function: Callable[..., Any], *arguments: Any, **options: Any) -> Term:
    """A public function of hsic with terms or plain values as its arguments. Options that are None are left out."""
    terms = [_term(argument) for argument in arguments]
    named = {name: _term(option) for name, option in options.items() if option is not None}
    listed = ", ".join([*(term.code for term in terms), *(f"{name}={term.code}" for name, term in named.items())])
    return Term(
        f"hsic.{function.__name__}({listed})" if len(listed) < _LINE else f"hsic.{function.__name__}(\n    {listed}\n)",
        lambda: function(*(term.value() for term in terms), **{name: term.value() for name, term in named.items()}),
    )


def _term(value: Any) -> Term:
    return value if isinstance(value, Term) else Term(repr(value), lambda: value)
