"""The joint test beside hyppo's dHsic.

python benchmarks/joint.py [speed] [rates] [--runs 200]
"""

import argparse
import warnings
from functools import partial

import numpy as np
from common import best_time, duration, print_table

import hsic

KERNELS = {"default": hsic.Adaptive(), "Gaussian()": hsic.Gaussian()}
PEER_RESAMPLES = 40


def vectors(rng, n):
    """Independent variables, each of three columns that are alike."""
    return rng.normal(size=(3, n, 1)) + rng.normal(size=(3, n, 3)) / 2


def signs(rng, n):
    a, b, c = rng.normal(size=(3, n))
    return a, b, np.sign(a * b) * np.abs(c)


def remainder(rng, n):
    a, b = rng.random((2, n))
    return a, b, (a + b) % 1


def common_cause(rng, n):
    return rng.normal(size=(4, n)) + 0.45 * rng.normal(size=n)


def parabola(rng, n):
    a, b, c = rng.normal(size=(3, n))
    return a, b + 0.35 * a**2, c


DESIGNS = {
    "independent vectors (level)": vectors,
    "product of signs": signs,
    "sum modulo 1": remainder,
    "weak common cause of four": common_cause,
    "one weak parabola": parabola,
}


def peer_seconds(data):
    """The time of 1000 resamples, from that of a few: hyppo repeats the whole statistic for each."""
    from hyppo.d_variate import dHsic

    warnings.filterwarnings("ignore", "The number of replications is low")
    return best_time(lambda: dHsic().test(*data, reps=PEER_RESAMPLES), most=2) * 1001 / (PEER_RESAMPLES + 1)


def speed_rows():
    for n in (1000, 100_000):
        data = np.random.default_rng(0).normal(size=(3, n, 1))
        peer = peer_seconds(data) if n == 1000 else None
        for name, kernel in KERNELS.items():
            own = best_time(partial(hsic.joint_test, *data, kernel=kernel, rng=0), most=25 if peer else 1)
            yield f"{n:,}", name, duration(own), *((duration(peer), f"{peer / own:.0f}x") if peer else ("", ""))


def rate(design, kernel, runs):
    results = (
        hsic.joint_test(*design(np.random.default_rng(seed), 80), kernel=kernel, null=hsic.Permutation(99), rng=seed)
        for seed in range(runs)
    )
    return f"{np.mean([result.reject for result in results]):.3f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["speed", "rates"])
    parser.add_argument("--runs", type=int, default=200)
    options = parser.parse_args()
    if "speed" in options.tables:
        header = ["rows", "kernel", "hsic", f"hyppo (scaled from {PEER_RESAMPLES} resamples)", "ratio"]
        print_table(header, speed_rows())
    if "rates" in options.tables:
        rows = ([name, *(rate(f, kernel, options.runs) for kernel in KERNELS.values())] for name, f in DESIGNS.items())
        print_table(["80 rows, rejected at 0.05", *KERNELS], rows)
