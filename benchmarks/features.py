"""Choosing features: success and time beside pyHSICLasso, and memory on a wide table.

    python benchmarks/features.py [runs]

Times are processor times on one thread, taken in turns.
"""

import contextlib
import io
import sys
import time
import tracemalloc

import numpy as np
from common import duration, print_table
from threadpoolctl import threadpool_limits

import hsic

PEER_RUNS = 3


def problem(seed, rows=1000, columns=500):
    """Columns 0 to 2 are signals, and column j of the next six is a near-copy of signal j % 3."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    x[:, 3:9] = np.tile(x[:, :3], 2) + 0.1 * x[:, 3:9]
    return x, -2 * np.sin(2 * x[:, 0]) + x[:, 1] ** 2 + 1.5 * np.abs(x[:, 2]) + rng.normal(size=rows)


def ours(x, y):
    return hsic.HSICLasso(3).fit(x, y).order_


def peer(x, y):
    from pyHSICLasso import HSICLasso

    lasso = HSICLasso()
    lasso.input(x, y)
    with contextlib.redirect_stdout(io.StringIO()):
        lasso.regression(3, n_jobs=1)
    return lasso.get_index()


def main(runs):
    found = {ours: [], peer: []}
    for seed in range(runs):
        x, y = problem(seed)
        for select in list(found)[: 1 + (seed < PEER_RUNS)]:
            began = time.process_time()
            chosen = select(x, y)
            found[select].append((sorted(j % 3 for j in chosen if j < 9) == [0, 1, 2], time.process_time() - began))
    rows = (
        (name, f"{sum(hit for hit, _ in each)} of {len(each)}", duration(np.median(each, axis=0)[1]))
        for name, each in zip(("hsic", "pyHSICLasso"), found.values(), strict=True)
    )
    print_table(["3 of 500 columns, 1,000 rows", "One of each signal", "Time"], rows)
    tracemalloc.start()
    chosen = ours(*problem(0, 500, 20_000))
    print(f"20,000 columns of 500 rows: {tracemalloc.get_traced_memory()[1] / 1e9:.2f} GB at most; chose {chosen}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if sys.argv[1:] else 100)
