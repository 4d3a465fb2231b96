"""Messages that name a remedy as a value, so that Python, the command and the page can each phrase it their own way.

    raise ValueError(Message(f"{name} has too few rows. Use ", PERMUTATION, ", which is exact."))

A `Message` is the text as Python phrases it. Only its remedies are ever phrased again, so users' text stays as it is.
An f-string would flatten a message: compose with `+`, `Message(...)` or `joined`.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True)
class Remedy:
    """Setting `option` to `value`; with no value, the option itself."""

    option: str
    value: object = None
    python: str | None = None
    """How Python spells it, where that is not `option=value`."""
    label: str | None = None
    """What it means in plain words, for a front end that offers it as a choice."""

    @classmethod
    def named(cls, option: str, name: str) -> Self:
        """A kernel, null or approximation, by the name of its class."""
        return cls(option, re.sub(r"\B(?=[A-Z])", "-", name).lower(), f"{name}()")

    def __str__(self) -> str:
        return self.python or (self.option if self.value is None else f"{self.option}={self.value!r}")


class Message(str):
    """Text made of `pieces`, some of which are remedies."""

    pieces: tuple[str | Remedy, ...]

    def __new__(cls, *pieces: str | Remedy) -> Self:
        message = super().__new__(cls, "".join(map(str, pieces)))
        message.pieces = tuple(each for piece in pieces for each in getattr(piece, "pieces", (piece,)))
        return message

    def __add__(self, other: str | Remedy) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str | Remedy) -> "Message":
        return Message(other, self)

    @property
    def remedies(self) -> list[Remedy]:
        return [piece for piece in self.pieces if isinstance(piece, Remedy)]

    def phrased(self, phrase: Callable[[Remedy], str]) -> str:
        return "".join(phrase(piece) if isinstance(piece, Remedy) else piece for piece in self.pieces)


def joined(separator: str, items: Iterable[str | Remedy]) -> Message:
    """`separator.join(items)`, with the remedies kept."""
    return Message(*[each for item in items for each in (separator, item)][1:])


def message_of(error: BaseException) -> Message:
    """What `error` says, with any remedies that it was raised with."""
    return error.args[0] if len(error.args) == 1 and isinstance(error.args[0], Message) else Message(str(error))


ADAPTIVE, DELTA, GAUSSIAN, LINEAR = (Remedy.named("kernel", n) for n in ("Adaptive", "Delta", "Gaussian", "Linear"))
BINNED, EXACT, NYSTROM, RANDOM_FEATURES = (
    Remedy.named("approximation", name) for name in ("Binned", "Exact", "Nystrom", "RandomFeatures")
)
GAMMA, PERMUTATION, SHIFT, SPECTRAL = (Remedy.named("null", n) for n in ("Gamma", "Permutation", "Shift", "Spectral"))
STRATA, CLUSTERS = (Remedy(role, python=f"Permutation({role}=...)") for role in ("strata", "clusters"))
HOLM = Remedy("correction", "holm")
AUTO = Remedy.named("null", "Auto")
