"""Long loops report here; a front end may listen."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias, TypeVar

T = TypeVar("T")
Listener: TypeAlias = Callable[[str, int, int | None], None]
"""Called with the name of a step, the parts done and the parts in all (None when that is unknown)."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting(listener: Listener | None) -> Iterator[None]:
    """Send the progress of everything inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def track(items: Iterable[T], step: str, total: int | None) -> Iterator[T]:
    """Yield `items`, reporting after each."""
    listener = _listener.get()
    for done, item in enumerate(items, 1):
        yield item
        if listener is not None:
            listener(step, done, total)
