"""Parallel work on our own threads, with BLAS held to one.

BLAS threads spin while they wait for each other, which is ruinous when the cores are shared, and they do nothing
for gathers and FFTs. The number of threads is the one that BLAS was given, so OMP_NUM_THREADS, threadpoolctl and
joblib's limits all apply.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from types import ModuleType
from typing import Any, TypeVar

import numpy  # noqa: F401  (loads the BLAS that the controller must find)
from threadpoolctl import ThreadpoolController

from hsic.runtime.progress import track

T = TypeVar("T")
R = TypeVar("R")

_WORTH_THREADS = 2e-3
"""Seconds of work below which starting threads costs more than it saves."""

_lock = threading.Lock()
_holders: list[int] = []
"""For each open block, its thread; 0 for the threads of our own pools."""
_allowed: dict[str, tuple[Any, int]] = {}
"""Each library that is held, by its path, with the number of threads that it had."""
_local = threading.local()


@lru_cache(maxsize=1)
def _blas(modules_loaded: int) -> list[Any]:
    """Looking takes milliseconds, and only an import brings another library."""
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _hold() -> None:
    for library in _blas(len(sys.modules)):
        if library.filepath not in _allowed:
            _allowed[library.filepath] = library, library.num_threads
            library.set_num_threads(1)


@contextmanager
def own_threads() -> Iterator[None]:
    """Hold BLAS to one thread until the last block, in any thread, has ended. Also a decorator."""
    holder = 0 if getattr(_local, "busy", False) else threading.get_ident()
    with _lock:
        _hold()
        _holders.append(holder)
    try:
        yield
    finally:
        with _lock:
            _holders.remove(holder)
            while _allowed and not _holders:
                library, count = _allowed.popitem()[1]
                library.set_num_threads(count)


def scipy_linalg() -> ModuleType:
    """`scipy.linalg`, imported on first use. It brings a BLAS of its own, which joins any hold that is open."""
    import scipy.linalg

    with own_threads():
        return scipy.linalg


def workers() -> int:
    """How many threads the caller may use: a share if other threads are calling too, and one inside a task."""
    if getattr(_local, "busy", False):
        return 1
    with _lock:
        allowed = min((count for _, count in _allowed.values()), default=os.cpu_count() or 1)
    return max(allowed // (len(set(_holders) - {0}) or 1), 1)


def _enter_worker() -> None:
    _local.busy = True


def stream(task: Callable[[T], R], items: Sequence[T], *, seconds: float, step: str = "Working") -> Iterator[R]:
    """Yield task(item) in order, holding few results at a time. `seconds` is a rough cost of all the tasks.

    Callers split their work without regard to the thread count, so that results do not depend on it.
    """
    if len(items) == 1 or seconds < _WORTH_THREADS:
        return map(task, items)
    return track(pooled(task, items), step, len(items))


def pooled(task: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Yield task(item) in order, taking items only a little ahead of the results."""
    with own_threads():
        count = min(workers(), len(items)) if isinstance(items, Sequence) else workers()
        if count <= 1:
            yield from map(task, items)
            return
        pool = ThreadPoolExecutor(count, initializer=_enter_worker)
        try:
            pending: deque[Future[R]] = deque()
            for item in items:
                pending.append(pool.submit(task, item))
                if len(pending) > 2 * count:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def parallel(task: Callable[[T], R], items: Sequence[T], *, seconds: float, step: str = "Working") -> list[R]:
    """The results of `stream`, all at once."""
    return list(stream(task, items, seconds=seconds, step=step))
