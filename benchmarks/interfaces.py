"""The same work through each interface, and on cores that are shared. About two minutes."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import torch
from common import best_time, duration, print_table

import hsic


def data(n, columns=1):
    return np.random.default_rng(0).standard_t(3, (2, n, columns))


def containers():
    makers = {
        "NumPy": lambda v: v,
        "list": lambda v: v.tolist(),
        "pandas": pd.Series,
        "polars": pl.Series,
        "torch": torch.tensor,
        "pandas, 5% missing": lambda v: pd.Series(np.where(v > 2.35, np.nan, v)),
        "pandas, categorical": lambda v: pd.Series(v.clip(-4, 4).round().astype(str), dtype="category"),
        "pandas, text": lambda v: pd.Series(v.clip(-4, 4).round().astype(str)),
    }
    for name, make in makers.items():
        pairs = ([make(v[:, 0]) for v in data(n)] for n in (100, 10_000, 1_000_000))
        times = (best_time(lambda: hsic.independence_test(*pair, nan_policy="omit"), budget=0.5) for pair in pairs)
        yield name, *map(duration, times)


def commands(folder):
    def timed(*arguments):
        return best_time(
            lambda: subprocess.run([sys.executable, *arguments], capture_output=True, check=True, cwd=folder)
        )

    for name, n in {"small": 200, "large": 1_000_000}.items():
        x, y = hsic.datasets.circle(n, rng=0)
        frame = pl.DataFrame({"x": x, "y": y, "z": np.random.default_rng(0).normal(size=n)})
        frame.write_csv(folder / f"{name}.csv")
        frame.write_parquet(folder / f"{name}.parquet")
    np.save(folder / "layer.npy", data(500, 64)[0])
    baseline = timed("-c", "import numpy, scipy.stats")
    yield '`python -c "import numpy, scipy.stats"`', duration(baseline), "1.00"
    for command in [
        "test small.csv -x x -y y",
        "test small.parquet -x x -y y",
        "test small.csv -x x -y y --given z",
        "test small.csv -x x -y y --joint z",
        "scan small.csv -x x -y y",
        "screen small.csv",
        "cka layer.npy layer.npy",
        "sample circle",
        "test large.csv -x x -y y",
        "test large.parquet -x x -y y",
        "screen large.parquet",
    ]:
        seconds = timed("-m", "hsic", *command.split())
        yield f"`hsic {command}`", duration(seconds), f"{seconds / baseline:.2f}"


def shared_cores():
    for n, columns, calls in [(100, 1, 200), (1500, 1, 40), (1000, 10, 6)]:
        x, y = data(n, columns)

        def loop(run):
            return run(joblib.delayed(hsic.independence_test)(x, y, rng=seed) for seed in range(calls))

        alone = best_time(lambda: loop(joblib.Parallel(1)))
        pools = [best_time(lambda: loop(joblib.Parallel(-1, prefer=kind))) for kind in ("processes", "threads")]
        spin = [sys.executable, "-c", "import time\nend = time.time() + 60\nwhile time.time() < end: pass"]
        others = [subprocess.Popen(spin) for _ in range(os.cpu_count())]
        busy = best_time(lambda: loop(joblib.Parallel(1)))
        for other in others:
            other.kill()
            other.wait()
        yield f"{n:,} × {columns}", duration(alone / calls), *(f"{each / alone:.2f}" for each in (*pools, busy))


if __name__ == "__main__":
    print_table(["Input", "100 rows", "10,000 rows", "1,000,000 rows"], containers())
    with tempfile.TemporaryDirectory() as directory:
        print_table(["Command", "Time", "Over the baseline"], commands(Path(directory)))
    print_table(["Data", "One call", "joblib processes", "joblib threads", "Every core busy"], shared_cores())
