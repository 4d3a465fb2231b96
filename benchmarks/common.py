"""Timing, tables and a baseline for the benchmark scripts."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np


def best_time(work: Callable[[], object], *, budget: float = 1.5, most: int = 25) -> float:
    """The fastest of as many runs as fit in `budget` seconds. Short work is run at least twice, to warm up."""
    times: list[float] = []
    while len(times) < most and (sum(times) < budget or (len(times) < 2 and sum(times) < 8)):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def numpy_cka(x: np.ndarray, y: np.ndarray) -> float:
    """The usual few lines, for the biased form, in the cheaper of the two spaces and the input's precision."""
    x, y = x - x.mean(axis=0), y - y.mean(axis=0)
    if x.shape[1] > len(x):
        k, m = x @ x.T, y @ y.T
        return np.vdot(k, m) / np.linalg.norm(k) / np.linalg.norm(m)
    return np.linalg.norm(x.T @ y) ** 2 / np.linalg.norm(x.T @ x) / np.linalg.norm(y.T @ y)


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row as soon as it is known."""
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    for row in rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
