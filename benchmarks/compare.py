"""Comparing samples: level, power beside hyppo and Kolmogorov-Smirnov tests, and time beside goodpoints.

    python benchmarks/compare.py [level] [power] [series] [speed] [--runs N]

Times are processor times on one thread, taken in turns.
"""

import argparse
import time
import warnings

import numpy as np
from common import duration, print_table
from scipy.signal import lfilter
from scipy.spatial.distance import pdist, squareform
from scipy.stats import ks_2samp
from threadpoolctl import threadpool_limits

import hsic


def shifted(rows, columns, shift, changed):
    def draw(rng):
        a, b = rng.normal(size=(2, rows, columns))
        b[:, :changed] += shift
        return a, b

    return draw


def wider(rng):
    return rng.normal(size=(100, 5)), 1.17 * rng.normal(size=(100, 5))


def correlated(rng):
    a, b = rng.normal(size=(2, 100, 5))
    b[:, 1] = 0.55 * b[:, 0] + np.sqrt(1 - 0.55**2) * b[:, 1]
    return a, b


CHANGES = {
    "mean of one column, alone": (shifted(100, 1, 0.35, 1), 1),
    "mean of all 5 columns": (shifted(100, 5, 0.2, 5), 5),
    "spread of all 5 columns": (wider, 5),
    "mean of one column among 50": (shifted(100, 50, 0.6, 1), 1),
    "correlation of two columns among 5": (correlated, 0),
}
"""Each has two samples of 100 rows, and the number of leading columns whose own distribution changes."""


def shuffled_mmd(a, b, rng):
    """The p-value of hyppo's MMD with auto=False, whose own shuffles are too slow to simulate."""
    distances = pdist(np.vstack([a, b]))
    gram = squareform(np.exp(-0.5 * (distances / np.median(distances)) ** 2))
    signs = np.repeat([1.0, -1.0], [len(a), len(b)])
    signs = np.vstack([signs, rng.permuted(np.tile(signs, (999, 1)), axis=1)])
    values = ((signs @ gram) * signs).sum(axis=1)
    return np.mean(values >= values[0])


def power(runs):
    from hyppo.ksample import MMD

    def row(name, draw, changed):
        hits = []
        for seed in range(runs):
            a, b = draw(rng := np.random.default_rng(seed))
            ours = hsic.two_sample_test(a, b, rng=seed)
            peers = MMD().test(a, b).pvalue, shuffled_mmd(a, b, rng), ks_2samp(a, b).pvalue.min() * a.shape[1]
            hits.append([ours.reject, *(p <= 0.05 for p in peers), any(int(j) >= changed for j in ours.changed)])
        return name, *(f"{rate:.3f}" for rate in np.mean(hits, axis=0))

    header = ["Change", "hsic", "hyppo's MMD", "MMD by shuffles", "KS with Holm", "False column"]
    print_table(header, (row(name, *change) for name, change in CHANGES.items()))


def rates(draw, runs, **options):
    results = [hsic.two_sample_test(*draw(np.random.default_rng(seed)), rng=seed, **options) for seed in range(runs)]
    return f"{np.mean([result.reject for result in results]):.3f}", f"{np.mean([bool(r.changed) for r in results]):.3f}"


def level(runs):
    def mixed(rng, n):
        gaps = np.where(rng.random(n) < 0.1, np.nan, rng.lognormal(size=n))
        return {
            "label": rng.choice(list("abcd"), n, p=[0.6, 0.3, 0.07, 0.03]),
            "count": rng.poisson(1, n),
            "gaps": gaps,
        }

    designs = {
        "15 and 90 rows, 3 normal columns": lambda rng: [rng.normal(size=(n, 3)) for n in (15, 90)],
        "15 and 90 rows, mixed columns with gaps": lambda rng: [mixed(rng, n) for n in (15, 90)],
        "700, 1,000 and 3,000 rows, mixed columns with gaps": lambda rng: [mixed(rng, n) for n in (700, 1000, 3000)],
    }
    print_table(["Samples", "Rejected", "A column named"], ((k, *rates(draw, runs)) for k, draw in designs.items()))


def series(runs):
    def memory(coefficient, lag=1):
        return lambda rng: lfilter([1], np.r_[1, np.zeros(lag - 1), -coefficient], rng.normal(size=1800))[1200:]

    kinds = {
        "autoregression 0.5": memory(0.5),
        "autoregression 0.9": memory(0.9),
        "autoregression 0.99": memory(0.99),
        "memory of twelve steps": memory(0.9, 12),
        "random walk": lambda rng: rng.normal(size=600).cumsum(),
        "volatile spells": lambda rng: np.exp(memory(0.97)(rng) / 4) * rng.normal(size=600),
        "spells of yes and no": lambda rng: (rng.random(600) < 0.1).cumsum() % 2 == 0,
        "five rows a subject": lambda rng: np.repeat(rng.normal(size=120), 5) + rng.normal(size=600) / 2,
    }

    def row(name, draw):
        halves = lambda rng: np.split(draw(rng), 2)  # noqa: E731
        return name, rates(halves, runs)[0], rates(halves, runs // 4, null=hsic.Permutation())[0]

    print_table(["Two stretches of 300 rows", "Default", "Permutation()"], (row(*kind) for kind in kinds.items()))


def speed(runs):
    from goodpoints.ctt import ctt

    tests = {"hsic": lambda a, b, seed: hsic.two_sample_test(a, b, rng=seed).reject}
    for g in (0, 1):
        # Its kernel is exp(-d**2 / lam**2), so this is the median heuristic.
        tests[f"ctt, g={g}"] = lambda a, b, seed, g=g: (
            ctt(a, b, g, lam=4.2, null_seed=seed, statistic_seed=seed).rejects
        )
    found = {name: [] for name in tests}
    for seed in range(runs):
        a, b = shifted(16_384, 5, 0.04, 1)(np.random.default_rng(seed))
        for name, test in tests.items():
            began = time.process_time()
            found[name].append((test(a, b, seed), time.process_time() - began))
    rows = ((k, f"{np.mean(v, axis=0)[0]:.2f}", duration(np.median(v, axis=0)[1])) for k, v in found.items())
    print_table(["2 × 16,384 × 5, a shift of 0.04 in one column", "Power", "Time"], rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (level, power, series, speed)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--runs", type=int, default=300)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", RuntimeWarning)
    with threadpool_limits(1):
        for name in arguments.parts:
            parts[name](arguments.runs)
