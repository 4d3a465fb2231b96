"""The jobs on which a peer or a few plain lines come closest, each beside that peer. Under four minutes.

    python benchmarks/peers.py [--cpu] [penalty] [distance] [linear] [tests] [stream] [searches] [groups] [headline]

The two sides take turns, and each keeps its best time. A ratio is the peer's time over ours. With --cpu the clock is
processor time, which with OMP_NUM_THREADS=1 is fair on a busy machine.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from common import duration, numpy_cka, print_table

import hsic

CLOCK = time.process_time if "--cpu" in sys.argv else time.perf_counter


def in_turns(ours, peer, budget=1.0):
    """The best time of each. Short work is timed in runs of about 10 ms, and work of over 5 s only once."""

    def timed(work, calls=1):
        began = CLOCK()
        for _ in range(calls):
            work()
        return (CLOCK() - began) / calls

    best, turns, began = [timed(ours), timed(peer)], 0, CLOCK()
    while turns < 2 or CLOCK() - began < budget:
        turns += 1
        best = [
            old if old > 5 else min(old, timed(work, int(0.01 / old) + 1))
            for old, work in zip(best, (ours, peer), strict=True)
        ]
    return best


def data(n, columns=1):
    x, noise = np.random.default_rng(n).normal(size=(2, n, columns))
    return x, x**2 + 0.5 * noise


def default_test(x, y, **options):
    return partial(hsic.independence_test, x, y, rng=0, **options)


def penalty():
    import torch

    def gaussian_hsic(x, y, bandwidth):
        apart = [torch.cdist(v, v) for v in (x, y)]
        k, m = (torch.exp(-0.5 * (d / (bandwidth or d.median())) ** 2) for d in apart)
        return ((k - k.mean(0)) * (m - m.mean(1, keepdim=True))).sum() / len(x) ** 2

    def linear_cka(x, y):
        x, y = x - x.mean(0), y - y.mean(0)
        return (x.T @ y).norm() ** 2 / (x.T @ x).norm() / (y.T @ y).norm()

    losses = {
        "HSIC penalty, `Gaussian(8)`": (
            partial(hsic.statistic, kernel=hsic.Gaussian(8)),
            partial(gaussian_hsic, bandwidth=8),
        ),
        "HSIC penalty, `Gaussian()`": (hsic.statistic, partial(gaussian_hsic, bandwidth=None)),
        "linear CKA penalty": (hsic.cka, linear_cka),
    }
    for n, columns in (64, 32), (256, 32), (256, 512):
        x, y = (torch.tensor(v, dtype=torch.float32) for v in data(n, columns))
        x.requires_grad_()
        for name, (ours, lines) in losses.items():
            yield (
                f"{name}, {n} × {columns}",
                lambda: ours(x, y).backward(),
                "three lines of torch",
                lambda: lines(x, y).backward(),
            )


def distance():
    import dcor

    for n in 100, 1000:
        x, y = (v[:, 0] for v in data(n))
        peer = partial(dcor.u_distance_covariance_sqr, x, y)
        peer()  # compile its code first
        yield f"`statistic`, `Distance()`, {n:,} rows", partial(hsic.statistic, x, y, hsic.Distance()), "dcor", peer


def linear():
    for n, columns in (100, 10), (5000, 256):
        x, y = data(n, columns)
        yield f"linear `cka`, {n:,} × {columns}", partial(hsic.cka, x, y), "NumPy, biased", partial(numpy_cka, x, y)


def tests():
    from causallearn.utils.KCI.KCI import KCI_UInd
    from causallearn.utils.RCIT.RCIT import RIT

    x, y = data(10**6)
    yield "default test, a million rows", default_test(x, y), "RIT", lambda: RIT().compute_pvalue(x, y)
    x, y = data(5000)
    spectral = default_test(x, y, kernel=hsic.Gaussian(), null=hsic.Spectral())
    yield "`Gaussian()`, `Spectral()`, 5,000 rows", spectral, "KCI", lambda: KCI_UInd().compute_pvalue(x, y)


def stream():
    import duckdb
    import scale

    with tempfile.TemporaryDirectory() as folder:
        scale.write(path := Path(folder, "rows.parquet"), 10**8)
        yield (
            "100 million rows of Parquet",
            lambda: scale.test(scale.FileSource(path, ["x", "y"], hsic.ReadOptions()), ["x"], ["y"]),
            "two sums in DuckDB",
            lambda: [duckdb.execute(scale.SUMS, [str(path)]).fetchall() for _ in range(2)],
        )


def searches():
    x, y = data(60_000)
    z = np.random.default_rng(0).normal(size=len(x))
    yield "scan, 60,000 rows", partial(hsic.bandwidth_scan, x, y, rng=0), "one default test", default_test(x, y)
    joint = partial(hsic.joint_test, x, y, z, rng=0)
    yield "three-way joint test, 60,000 rows", joint, "one default test", default_test(x, y)


def groups():
    x, y = data(2000, 8)
    for name, labels in ("strata", np.random.default_rng(0).integers(5, size=2000)), ("clusters", np.arange(2000) // 4):
        grouped = default_test(x, y, null=hsic.Permutation(**{name: labels}))
        yield f"{name}, 2,000 × 8", grouped, "the plain test", default_test(x, y)


def headline():
    import dcor

    for n, columns in (1500, 1), (2000, 20):
        x, y = data(n, columns)
        # dcor's time is a fixed part and a part for each permutation, so two short runs give that of 999.
        peer = partial(dcor.independence.distance_covariance_test, x, y, random_state=0)
        few, more = in_turns(partial(peer, num_resamples=1), partial(peer, num_resamples=51))
        seconds = few + (more - few) * 998 / 50
        yield f"`Gaussian()` test, {n:,} × {columns}", default_test(x, y, kernel=hsic.Gaussian()), "dcor", seconds
        yield f"default test, {n:,} × {columns}", default_test(x, y), "dcor", seconds


def rows(sections):
    for section in sections:
        for job, ours, name, peer in section():
            mine, theirs = in_turns(ours, peer) if callable(peer) else (min(in_turns(ours, ours)), peer)
            yield job, duration(mine), f"{name}, {duration(theirs)}", f"{theirs / mine:,.2f}"


if __name__ == "__main__":
    SECTIONS = [penalty, distance, linear, tests, stream, searches, groups, headline]
    named = [section for section in SECTIONS if section.__name__ in sys.argv]
    print_table(["Job", "hsic", "Peer", "Ratio"], rows(named or SECTIONS))
