"""`read_table` beside `pandas.read_csv`, and the memory that one untidy line costs.

python benchmarks/reading.py

With OMP_NUM_THREADS=1 both get one thread and are compared by processor time, which other work disturbs less.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import duration, print_table

import hsic

SHAPES = [(10_000, 10), (1000, 1000), (1_000_000, 3)]
PEAK = """
import resource, sys, hsic
hsic.read_table(sys.argv[1])
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024))
"""


def in_turns(works, clock, runs: int) -> list[float]:
    """The best time of each, taken in turns so that a change in the machine's pace touches all alike."""
    times = np.zeros((runs, len(works)))
    for run, i in np.ndindex(times.shape):
        began = clock()
        works[i]()
        times[run, i] = clock() - began
    return times.min(axis=0).tolist()


def speeds(path: Path, clock):
    for rows, columns in SHAPES:
        for digits in (4, 16):
            values = np.random.default_rng(0).normal(size=(rows, columns)).round(digits)
            pd.DataFrame(values).add_prefix("v").to_csv(path, index=False)
            assert np.array_equal(hsic.read_table(path)["v1"].values[:, 0], values[:, 1])
            works = [lambda: hsic.read_table(path), lambda: pd.read_csv(path)]
            own, peer = in_turns(works, clock, 60 if rows * columns < 10**6 else 10)
            yield f"{rows:,} × {columns:,}", digits, duration(own), duration(peer), f"{peer / own:.2f}"


def peaks(path: Path):
    """`path` holds the last of the shapes."""
    header, body = path.read_bytes().split(b"\n", 1)
    for name, line in [("none", b""), ("one", b"1,2,3,,\n")]:
        with path.open("wb") as file:
            file.writelines([header, b"\n", body, line, body])
        # By way of a shell, so that the child does not start with this process's peak.
        peak = subprocess.check_output(["sh", "-c", '"$@"; true', "sh", sys.executable, "-c", PEAK, path])
        yield name, f"{path.stat().st_size / 1e6:.0f} MB", f"{float(peak):.0f} MB"


def main() -> None:
    if single := os.environ.get("OMP_NUM_THREADS") == "1":
        pd.set_option("mode.max_threads", 1)
    with tempfile.TemporaryDirectory() as folder:
        path, clock = Path(folder, "table.csv"), time.process_time if single else time.perf_counter
        print_table(["Table", "Decimals", "read_table", f"pandas {pd.__version__}", "Ratio"], speeds(path, clock))
        print_table(["Untidy lines", "File", "Peak memory"], peaks(path))


if __name__ == "__main__":
    main()
