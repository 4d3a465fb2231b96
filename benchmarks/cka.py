"""CKA against pytorch-cka, ckatorch and plain NumPy, and the coverage of its intervals.

Run `python benchmarks/cka.py`, or name the tables: grid, pairs, coverage.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from common import best_time, duration, numpy_cka, print_table

import hsic

# This script has the name of pytorch-cka's package.
sys.path.pop(0)

GRAM_ROWS = 10_000
"""The packages hold several n by n matrices, 10 GB each at 50,000 rows, so they are not run past this."""


def activations(count: int, n: int, width: int, dtype: type = np.float32) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    common = rng.standard_normal((n, 16), dtype)
    return [
        np.maximum(common @ rng.standard_normal((16, width), dtype) + 6 * rng.standard_normal((n, width), dtype), 0)
        for _ in range(count)
    ]


def compared(ours: float, seconds: float | None) -> str:
    return "too large" if seconds is None else f"{duration(seconds)} ({seconds / ours:.1f} x)"


def peers() -> tuple[Callable, Callable, Callable]:
    import torch
    from cka import cka_from_features
    from ckatorch import cka_base

    return torch.from_numpy, cka_from_features, partial(cka_base, unbiased=True)


def grid() -> Iterator[list[str]]:
    tensor, pytorch_cka, ckatorch = peers()
    layers = activations(24, 2000, 768)
    a, b, tensors = layers[:12], layers[12:], list(map(tensor, layers))
    ours = best_time(lambda: hsic.cka_matrix(a, b), budget=3)
    others = [
        best_time(lambda: pytorch_cka(tensors[:12], tensors[12:]), budget=3),
        # It works pair by pair, so one pair is timed.
        144 * best_time(lambda: ckatorch(tensors[0], tensors[12])),
        best_time(lambda: [numpy_cka(x, y) for x in a for y in b]),
    ]
    products = best_time(lambda: [layer @ layer.T for layer in layers])
    yield ["its 24 Gram products alone, by NumPy", duration(products), "", "", "", ""]
    error = abs(hsic.cka_matrix(a, b)[0, 0] - ckatorch(tensors[0], tensors[12]).item())
    yield ["12 x 12 grid, 2000 x 768, float32", duration(ours), *(compared(ours, t) for t in others), f"{error:.0e}"]


def pair(n: int, width: int, dtype: type) -> list[str]:
    tensor, *packages = peers()
    x, y = activations(2, n, width, dtype)
    ours = best_time(lambda: hsic.cka(x, y))
    others = [best_time(partial(each, tensor(x), tensor(y))) if n <= GRAM_ROWS else None for each in packages]
    others.append(best_time(lambda: numpy_cka(x, y)))
    if n <= GRAM_ROWS:
        error = hsic.cka(x, y) - packages[1](tensor(x), tensor(y)).item()
    else:
        error = hsic.cka(x, y, estimator="biased") - numpy_cka(x.astype(float), y.astype(float))
    job = f"{n:,} x {width:,}, {np.dtype(dtype)}"
    return [job, duration(ours), *(compared(ours, t) for t in others), f"{abs(error):.0e}"]


def pairs() -> Iterator[list[str]]:
    for shape in ((2000, 768), (500, 50_000), (50_000, 512)):
        for dtype in (np.float32, np.float64):
            yield pair(*shape, dtype)


def coverage(runs: int = 2000, n: int = 200) -> Iterator[list[str]]:
    """The truth is CKA on so many rows that its own error is a small part of an interval."""

    def spectrum(x: np.ndarray) -> np.ndarray:
        return x / np.arange(1, x.shape[1] + 1)

    designs = [
        ("100 columns, independent", hsic.Linear(), 100, lambda x, e: (x, e)),
        ("1 column, weak", hsic.Linear(), 1, lambda x, e: (x, 0.4 * x + e)),
        ("3 columns, very weak", hsic.Linear(), 3, lambda x, e: (x, 0.2 * x + e)),
        ("1 column, strong", hsic.Linear(), 1, lambda x, e: (x, 3 * x + e)),
        ("10 columns", hsic.Linear(), 10, lambda x, e: (x, x + e)),
        ("100 columns, weak", hsic.Linear(), 100, lambda x, e: (x, 0.4 * x + e)),
        ("400 columns, weak", hsic.Linear(), 400, lambda x, e: (x, 0.3 * x + e)),
        ("100 ReLU columns, falling scales", hsic.Linear(), 100, lambda x, e: (spectrum(x), spectrum((x + e).clip(0)))),
        ("5 skewed columns", hsic.Linear(), 5, lambda x, e: (np.exp(x / 2), np.exp((x + e) / 3))),
        ("1 column, very weak", hsic.Linear(), 1, lambda x, e: (x, 0.2 * x + e)),
        ("1 column, line", hsic.Gaussian(), 1, lambda x, e: (x, x + e)),
        ("1 column, parabola", hsic.Gaussian(), 1, lambda x, e: (x, x**2 + e)),
        ("5 columns", hsic.Gaussian(), 5, lambda x, e: (x, np.tanh(x) + 0.5 * e)),
    ]
    rng = np.random.default_rng(0)
    for name, kernel, width, make in designs:
        rows, repeats = (20_000, 40 if width < 100 else 4) if kernel == hsic.Linear() or width == 1 else (1000, 60)
        truth = np.mean([hsic.cka(*make(*rng.normal(size=(2, rows, width))), kernel) for _ in range(repeats)])
        grids = [
            hsic.cka_matrix(*make(*rng.normal(size=(2, n, width))), kernel, confidence_level=0.95) for _ in range(runs)
        ]
        covered = np.mean([each.low <= truth <= each.high for each in grids])
        width = np.mean([each.high - each.low for each in grids])
        yield [name, type(kernel).__name__, f"{truth:.3f}", f"{covered:.1%}", f"{width:.3f}"]


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["grid", "pairs", "coverage"]
    if timed := [table for table in (grid, pairs) if table.__name__ in chosen]:
        header = ["Linear CKA", "hsic", "pytorch-cka", "ckatorch", "NumPy, pair by pair", "Error against float64"]
        print_table(header, (row for table in timed for row in table()))
    if "coverage" in chosen:
        print_table(["2000 samples of 200 rows", "Kernel", "True CKA", "95% intervals cover", "Mean width"], coverage())
