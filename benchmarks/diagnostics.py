"""How long a bandwidth scan takes."""

from functools import partial

import numpy as np
from common import best_time, duration, print_table

import hsic


def scans():
    small = [(200, 1, False), (1000, 1, False), (1000, 1, True), (1000, 10, False)]
    for n, columns, grid in small + [(n, 1, False) for n in (3000, 20_000, 200_000)]:
        x, noise = np.random.default_rng(0).normal(size=(2, n, columns))
        scan = partial(hsic.bandwidth_scan, x, x * x + noise, grid=grid, rng=0)
        yield f"{n:,}", columns, "grid" if grid else 25, duration(best_time(scan))


if __name__ == "__main__":
    print_table(["Rows", "Columns", "Bandwidths", "Scan with 999 shuffles"], scans())
