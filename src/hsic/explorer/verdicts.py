"""A test's outcome in a word or two."""

from typing import Any

from hsic.presentation.words.common import format_pvalue

HEADLINES = {"dependent": "Dependent", "undecided": "Cannot tell", "none": "No evidence"}
"""By state, which is also a class in the style sheet."""


def state_of(reject: bool, undecided: bool) -> str:
    return "dependent" if reject else "undecided" if undecided else "none"


def state(result: Any) -> str:
    return state_of(result.reject, result.undecided)


def headline(result: Any) -> str:
    return HEADLINES[state(result)]


def pvalue_text(result: Any) -> str:
    return f"p {'≤' if result.at_floor else '='} {format_pvalue(result.log_pvalue)}"
