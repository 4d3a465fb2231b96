"""Sensitivity indices on Ishigami's function: agreement and time beside OpenTURNS, detection, and coverage.

    python benchmarks/sensitivity.py [runs]

Times are processor times on one thread, taken in turns.
"""

import sys
import time

import numpy as np
import openturns as ot
from common import duration, print_table
from threadpoolctl import threadpool_limits

import hsic


def ishigami(n, seed):
    """Three inputs and a dummy."""
    x = np.random.default_rng(seed).uniform(-np.pi, np.pi, (n, 4))
    return x, np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2


def nearness(y):
    return np.exp(-np.maximum(5 - y, 0) / 0.7)


def analyses(x, y):
    """For each kind, our options and OpenTURNS' estimator."""
    widths = [column.std(ddof=1) for column in (*x.T, y)]
    theirs = [ot.SquaredExponential([width]) for width in widths], ot.Sample(x), ot.Sample(y[:, None])
    region = ot.SymbolicFunction(["y"], ["exp(-max(5 - y, 0) / 0.7)"])
    ours = {"kernel": [hsic.Gaussian(width) for width in widths], "estimator": "biased"}
    return {
        "global": (ours, ot.HSICEstimatorGlobalSensitivity(*theirs, ot.HSICVStat())),
        "target": (ours | {"target": nearness}, ot.HSICEstimatorTargetSensitivity(*theirs, ot.HSICVStat(), region)),
        "conditional": (ours | {"condition": nearness}, ot.HSICEstimatorConditionalSensitivity(*theirs, region)),
    }


def agreement():
    x, y = ishigami(200, 0)

    def row(kind, options, theirs):
        ours = hsic.sensitivity(x, y, **options)
        pairs = (ours.hsic, theirs.getHSICIndices()), (ours.indices, theirs.getR2HSICIndices())
        return kind, *(f"{np.abs(a / np.array(b) - 1).max():.1g}" for a, b in pairs)

    print_table(["Relative gap to OpenTURNS", "HSIC", "Index"], (row(k, *both) for k, both in analyses(x, y).items()))


def seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def speed():
    x, y = ishigami(1000, 0)
    options, theirs = analyses(x, y)["global"]
    theirs.setPermutationSize(999)
    calls = {"hsic, its kernels": options, "hsic, default": {}}
    before = {name: [seconds(lambda: hsic.sensitivity(x, y, **own)) for _ in range(7)] for name, own in calls.items()}
    times = {"OpenTURNS": seconds(theirs.getPValuesPermutation)}
    for name, own in calls.items():
        times[name] = np.median(before[name] + [seconds(lambda: hsic.sensitivity(x, y, **own)) for _ in range(7)])
    rows = ((name, duration(each), f"{times['OpenTURNS'] / each:,.0f}") for name, each in times.items())
    print_table(["1,000 runs, 4 inputs, 999 permutations", "Time", "Times as fast"], rows)


def rates(runs):
    truth = hsic.sensitivity(*ishigami(60_000, runs), null=hsic.Spectral())
    results = [hsic.sensitivity(*ishigami(300, seed), rng=seed) for seed in range(runs)]

    def covered(values, intervals):
        value, ends = getattr(truth, values), np.array([getattr(result, intervals) for result in results])
        return (ends[..., 0] <= value) & (value <= ends[..., 1])

    found = {
        "p-value at most 0.05": [result.pvalues <= 0.05 for result in results],
        "Named as influential": [result.adjusted_pvalues <= 0.05 for result in results],
        "The index's interval covers": covered("indices", "intervals"),
        "The total index's interval covers": covered("total", "total_intervals"),
    }
    rows = ((name, *(f"{rate:.2f}" for rate in np.mean(each, axis=0))) for name, each in found.items())
    print_table(["300 runs", "x1", "x2", "x3", "Dummy"], rows)


if __name__ == "__main__":
    ot.TBB.Disable()
    with threadpool_limits(1):
        agreement()
        rates(int(sys.argv[1]) if sys.argv[1:] else 300)
        speed()
