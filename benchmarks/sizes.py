"""Time and memory of the default test from 100 to a million rows, and with every kernel and null. Four minutes.

Each cell of the first table is the worst of normal, Cauchy and tied data; memory is NumPy's peak beyond the input.
"""

import sys
import tracemalloc
from functools import partial

import numpy as np
from common import best_time, duration, print_table

import hsic

MARGINS = [
    lambda rng, shape: rng.standard_normal(shape),
    lambda rng, shape: rng.standard_cauchy(shape),
    lambda rng, shape: rng.integers(0, 5, shape),
]


def worst(n, columns):
    seconds, peak = 0.0, 0
    for margin in MARGINS:
        x, y = margin(np.random.default_rng(0), (2, n, columns))
        test = partial(hsic.independence_test, x, y, rng=0)
        tracemalloc.start()
        traced = best_time(test, most=1)
        peak = max(peak, tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        seconds = max(seconds, traced if traced > 4 else best_time(test, budget=0.2, most=3))
    return f"{duration(seconds)}, {peak / 1e6:,.0f} MB"


def choices(n):
    groups = np.arange(n) // 10
    kernels = [hsic.Gaussian(), hsic.Laplace(), hsic.Matern(), hsic.Linear(), hsic.Polynomial(), hsic.Distance()]
    return {
        **{type(kernel).__name__: {"kernel": kernel} for kernel in kernels},
        "default, Nystrom": {"approximation": hsic.Nystrom()},
        "default, strata": {"null": hsic.Permutation(strata=groups % 5)},
        "default, clusters": {"null": hsic.Permutation(clusters=groups)},
        "default, Shift": {"null": hsic.Shift()},
        "default, Spectral": {"null": hsic.Spectral()},
    }


def timed_choice(name, n, columns):
    x, y = np.random.default_rng(0).standard_t(3, (2, n, columns))
    options = choices(n)[name]
    return duration(best_time(lambda: hsic.independence_test(x, y, rng=0, **options), budget=0.2, most=1 + (n < 9000)))


if __name__ == "__main__":
    hsic.independence_test(*np.eye(2, 500))  # load the FFT first
    if "choices" not in sys.argv:
        widths = (1, 10, 100)
        cells = ([f"{n:,}", *(worst(n, d) for d in widths)] for n in (100, 1000, 2500, 10**4, 10**5, 10**6))
        print_table(["Rows", "1 column", "10 columns", "100 columns"], cells)
    if "default" not in sys.argv:
        shapes = [(100, 1), (2000, 1), (50_000, 1), (100, 1000), (2000, 8), (50_000, 8)]
        cells = ([name, *(timed_choice(name, *shape) for shape in shapes)] for name in choices(10))
        print_table(["Choice", *(f"{n:,} × {d}" for n, d in shapes)], cells)
