"""What the commands show: progress on a terminal, and results as text or JSON."""

import json
import re
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hsic.cli.advice import in_flags
from hsic.engine.report import describe
from hsic.runtime.progress import reporting

_PATIENCE = 0.7
"""Seconds of work before a progress bar appears."""


class _Bar:
    def __init__(self) -> None:
        self.began = time.monotonic()
        self.display: Any = None

    def __call__(self, step: str, done: int, total: int | None) -> None:
        if time.monotonic() - self.began < _PATIENCE:
            return
        if self.display is None:
            from rich.console import Console
            from rich.progress import Progress

            self.display = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            self.display.start()
        if done == 1 or not self.display.tasks:
            for task in self.display.task_ids:
                self.display.remove_task(task)
            self.display.add_task(step, total=total)
        self.display.update(self.display.task_ids[0], description=step, completed=done, total=total)
        if done == total:
            self.close()

    def close(self) -> None:
        if self.display is not None:
            self.display.stop()
            self.display = None


@contextmanager
def progress_bar() -> Iterator[None]:
    bar = _Bar()
    try:
        with reporting(bar if sys.stderr.isatty() else None):
            yield
    finally:
        bar.close()


def show(result: Any, *, as_json: bool, **options: Any) -> None:
    """Print a result."""
    if as_json:
        print(json.dumps(result.to_dict(), allow_nan=False))
    else:
        print(_printable(describe(result, **options)))


def say(*messages: str) -> None:
    """Print notes or an error on standard error."""
    print(*map(_printable, messages), sep="\n", file=sys.stderr)


def _printable(message: str) -> str:
    """Control characters in names and cells must not reach the terminal as commands."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", "?", in_flags(message))
