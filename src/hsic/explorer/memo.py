"""Results that several panels need, each on its own thread."""

import threading
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar

from hsic.explorer.advice import REFUSALS

T = TypeVar("T")


def remembered(size: int) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Like `lru_cache`, but a second caller waits for the first instead of repeating its work or its refusal."""

    def decorate(function: Callable[..., T]) -> Callable[..., T]:
        @lru_cache(size)
        def entry(*arguments: Any) -> tuple[threading.Lock, list[T | Exception]]:
            return threading.Lock(), []

        entries = threading.Lock()

        @wraps(function)
        def recall(*arguments: Any) -> T:
            with entries:
                working, outcome = entry(*arguments)
            with working:
                if not outcome:
                    try:
                        outcome.append(function(*arguments))
                    except REFUSALS as refusal:
                        outcome.append(refusal)
            if isinstance(outcome[0], Exception):
                raise outcome[0]
            return outcome[0]

        return recall

    return decorate
