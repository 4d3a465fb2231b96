"""Remedies as the flags that apply them."""

import shlex

from hsic.runtime.remedies import Message, Remedy

_FLAGS = {"rng": "seed"}
"""The options whose flag is not their own name."""


def as_flag(remedy: Remedy) -> str:
    flag = "--" + _FLAGS.get(remedy.option, remedy.option).replace("_", "-")
    if remedy.value is None or remedy.value is True:
        return flag
    values = map(str, remedy.value if isinstance(remedy.value, tuple | list) else [remedy.value])
    # A value that starts with a dash would be taken for another flag.
    return " ".join(f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}" for value in values)


def in_flags(text: str) -> str:
    return Message(text).phrased(as_flag)
