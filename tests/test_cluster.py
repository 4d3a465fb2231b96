"""A real cluster of two worker processes on loopback, with more rows than are ever gathered."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hsic
from hsic.cli import main
from hsic.engine.planner import TABLE_ROWS

distributed = pytest.importorskip("distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")

N = TABLE_ROWS + 200_000
NULL = hsic.Permutation(199)


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def data():
    x, noise = np.random.default_rng(0).normal(size=(2, N))
    y = noise + 0.001 * x**2
    return x, y, hsic.independence_test(x, y, null=NULL, rng=0)


def assert_same(found, expected):
    assert (found["n"], found["pvalue"], found["statistic"]) == (expected.n, expected.pvalue, expected.statistic)
    assert found["null_distribution"] == expected.null_distribution.tolist()


@pytest.mark.parametrize("chunks", [(N,), (0, 5, N - 500_005, 0, 500_000, 0), (N // 12,) * 12])
def test_any_partitioning_gives_the_result_in_memory(client, data, chunks):
    x, y, expected = data
    order = x.argsort() if len(chunks) == 12 else slice(None)
    lazy = [da.from_array(values[order], chunks=(chunks,)) for values in (x, y)]
    assert_same(hsic.independence_test(*lazy, null=NULL, rng=0).to_dict(), expected)


def test_frames_and_the_command_run_on_the_cluster(client, data, tmp_path, capsys):
    x, y, expected = data
    pd.DataFrame({"x": x[:0], "y": y[:0]}).to_parquet(tmp_path / "empty.parquet")
    for i, rows in enumerate(np.array_split(np.arange(N), 3)):
        pd.DataFrame({"x": x[rows], "y": y[rows]}).to_parquet(tmp_path / f"{i}.parquet")
    frame = dd.read_parquet(tmp_path)
    assert_same(hsic.independence_test(frame.x, frame.y, null=NULL, rng=0).to_dict(), expected)
    command = ["test", str(tmp_path), "-x", "x", "-y", "y", "--n-resamples", "199", "--json"]
    command += ["--scheduler", client.scheduler.address]
    before = sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
    assert main(command) == 0
    assert_same(json.loads(capsys.readouterr().out), expected)
    assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > before

    damaged = tmp_path / "0.parquet"
    damaged.write_bytes(b"PAR1\x15" + bytes(5000) + damaged.read_bytes()[5005:])
    assert main(command) == 1
    out, err = capsys.readouterr()
    assert not out
    assert str(damaged) in err.splitlines()[-1]


def test_cka_of_arrays_runs_on_the_cluster(client):
    x = da.random.default_rng(1).normal(size=(1_050_000, 16), chunks=(200_000, 16))
    y = x**3
    assert hsic.cka(x, y) == pytest.approx(hsic.cka(x.compute(), y.compute()), rel=1e-9)


def test_the_result_survives_a_killed_worker(client, data, tmp_path):
    x, y, expected = data
    folder = str(tmp_path)

    def die_in_the_last_pass(block, block_id=None):
        visits = Path(folder, "visits")
        if block_id == (5,):
            with visits.open("a") as file:
                file.write(".")
            # The pilot never reaches this block, so its second visit is in the counting pass.
            if visits.read_text() == "..":
                os.kill(os.getpid(), signal.SIGKILL)
        return block

    before = set(client.run(os.getpid).values())
    doomed = da.from_array(x, chunks=N // 12).map_blocks(die_in_the_last_pass, meta=x[:0])
    assert_same(hsic.independence_test(doomed, da.from_array(y, chunks=N // 12), null=NULL, rng=0).to_dict(), expected)
    assert len((tmp_path / "visits").read_text()) >= 3
    assert before - set(client.run(os.getpid).values())
