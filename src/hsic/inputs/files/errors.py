"""Refusals that carry the options which would settle them."""

from collections.abc import Iterator
from contextlib import contextmanager

from hsic.runtime.limits import TooLargeError
from hsic.runtime.remedies import Message, Remedy, joined, message_of


class ReadError(ValueError):
    """A file, or a column of it, is damaged or can be read in several ways."""

    @property
    def choices(self) -> list[Remedy]:
        """Each reading: an `option` of `ReadOptions`, its `value`, and a `label`. See `ReadOptions.choosing`."""
        return [remedy for remedy in message_of(self).remedies if remedy.label]


def option(name: str, value: object = None, label: str | None = None) -> Remedy:
    """A field of `ReadOptions`. With a `label`, which says what is true of the file, it is a choice."""
    return Remedy(name, value, f"ReadOptions({name}={'...' if value is None else repr(value)})", label)


def ask(problem: str, *choices: Remedy) -> ReadError:
    offers = [Message(choice, f" if {choice.label}") for choice in choices]
    offers[-1] = ("or " if len(offers) > 1 else "") + offers[-1]
    return ReadError(Message(problem, " Pass ", joined(", ", offers), "."))


def not_data(line: int) -> Remedy:
    return option("skip_lines", (line,), f"line {line} is not data")


def is_data(line: int) -> Remedy:
    return option("keep_lines", (line,), f"line {line} is data")


def shown(*cells: str) -> str:
    """Users' text, short and with its control characters escaped."""
    text = ", ".join(cell.strip() for cell in cells)
    return repr(text if len(text) <= 70 else text[:67] + "...")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Whatever goes wrong with a file leaves the block as a `ReadError` that begins with the file's name."""
    from pyarrow import ArrowException

    try:
        yield
    except TooLargeError:
        raise
    except (ArrowException, OSError) as error:
        cause = getattr(error, "strerror", None) or f"the file is cut off or damaged ({str(error).strip()[:300]!r})"
        raise ReadError(f"{name}: {cause}.") from None
    except ValueError as error:
        raise ReadError(f"{name}: " + message_of(error)) from None
