"""A test on a large Parquet file against DuckDB's sums, and what a cluster would have to move.

python benchmarks/scale.py [ROWS]
"""

import json
import os
import pickle
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from common import best_time, duration, print_table

import hsic
from hsic.inputs.files import ReadOptions
from hsic.inputs.partitions.files import FileSource

SUMS = "SELECT sum(x), sum(y) FROM read_parquet($1)"
SUMS_COMMAND = f"import duckdb, sys\nfor _ in range(2): duckdb.execute({SUMS!r}, [sys.argv[1]]).fetchall()"


def write(path: Path, rows: int) -> None:
    rng, schema = np.random.default_rng(0), pa.schema({"x": pa.float64(), "y": pa.float64()})
    with pq.ParquetWriter(path, schema, use_dictionary=False) as writer:
        for start in range(0, rows, 10**6):
            x, y = rng.normal(size=(2, min(10**6, rows - start)))
            writer.write_table(pa.table([x, np.exp(y + 0.001 * x * x)], schema=schema))


def process(*arguments: str) -> tuple[float, float, bytes]:
    """The seconds, peak megabytes and output of a fresh Python process."""
    began = time.perf_counter()
    child = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = child.stdout.read()
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return time.perf_counter() - began, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024), output


def processor_time(work) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def in_turns(measure, works) -> list:
    """The best of five for each, taken in turns so that a change in the machine's pace touches all alike."""
    return list(map(min, zip(*([measure(work) for work in works] for _ in range(5)), strict=True)))


def test(source: FileSource, x: list[str], y: list[str]) -> hsic.Result:
    return hsic.independence_test(source.select(x), source.select(y), rng=0)


class Metered(FileSource):
    """Records, for each pass, one core's seconds and the bytes of the summaries of the parts."""

    def summarise(self, summary, step):
        seconds, sizes = [], []

        def metered(batch):
            found = summary(batch)
            began = time.thread_time()
            sizes.append(len(pickle.dumps(found)))
            seconds.append(time.thread_time() - began)
            return found

        began = time.process_time()
        found = super().summarise(metered, step)
        self.passes.append((step, time.process_time() - began - sum(seconds), sum(sizes), len(sizes)))
        return found


def main(rows: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "rows.parquet"), rows)
        commands = [("-m", "hsic", "test", str(path), "-x", "x", "-y", "y", "--json"), ("-c", SUMS_COMMAND, str(path))]
        command, peer_command = in_turns(lambda arguments: process(*arguments), commands)
        assert json.loads(command[2])["n"] == rows
        works = [
            lambda: test(FileSource(path, ["x", "y"], ReadOptions()), ["x"], ["y"]),
            lambda: [duckdb.execute(SUMS, [str(path)]).fetchall() for _ in range(2)],
        ]
        times = {
            "in a running process": in_turns(partial(best_time, most=1), works),
            "the same, in processor time": in_turns(processor_time, works),
            "as a command, with start-up": [command[0], peer_command[0]],
        }
        print_table(
            [f"{rows:,} rows", "hsic", "DuckDB, two sums", "ratio"],
            [[how, duration(own), duration(peer), f"{own / peer:.2f}"] for how, (own, peer) in times.items()],
        )
        print(f"Peak memory of the command: {command[1]:.0f} MB\n")
        lines = []
        for job, count, x in [
            ("one column each", rows, ["x"]),
            ("two columns against one", min(rows, 3 * 10**6), ["x", "y"]),
        ]:
            if count < rows:
                write(path, count)
            source = Metered(path, ["x", "y"], ReadOptions())
            source.passes = []
            test(source, x, ["y"])
            for step, seconds, size, parts in source.passes:
                speed = f"{count / seconds / 1e6:.3g} million"
                lines.append([job, step, speed, f"{count // parts:,}", f"{size / parts / 1e3:,.0f} kB"])
        print_table(
            ["job", "pass", "rows a second on one core", "rows in a partition", "summary of a partition"], lines
        )


if __name__ == "__main__":
    main(int(float(sys.argv[1])) if len(sys.argv) > 1 else 10**8)
