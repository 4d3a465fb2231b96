"""The conditional test beside causal-learn's KCI and RCIT.

    python benchmarks/conditional.py [speed] [level] [power] [stress] [--runs 100] [--rows 400 2000] [--columns 1 3 5]

A rate from 100 runs has a standard error of 0.02 at 0.05. Sample sizes past 400 get a quarter of the runs.
"""

import argparse
from functools import partial

import numpy as np
from common import best_time, duration, print_table

import hsic

# Each design takes z, the sum s of its columns over the root of their number, and two normal noises.
CONFOUNDED = {
    "linear": lambda z, s, e, f: (s + e / 2, s + f / 2),
    "sinusoidal": lambda z, s, e, f: (np.sin(2 * s) + e / 2, np.sin(2 * s) + f / 2),
    "variance only": lambda z, s, e, f: (np.exp(s / 2) * e, np.exp(s / 2) * f),
    "tanh and quadratic": lambda z, s, e, f: (np.tanh(s) + e / 2, s**2 / 2 + s + f / 2),
}


def shared(trend):
    return lambda z, s, e, f: (trend(z, s) + e / 2, trend(z, s) + f / 2)


STRESS = {
    "sin(3s)": shared(lambda z, s: np.sin(3 * s)),
    "a sine in each column": shared(lambda z, s: np.sin(2 * z).sum(axis=1) / z.shape[1] ** 0.5),
    "product of two columns": shared(lambda z, s: z[:, 0] * z[:, -1]),
    "little noise": lambda z, s, e, f: (s + e / 10, s + f / 10),
    "spread 0.3 + abs(s)": lambda z, s, e, f: ((0.3 + abs(s)) * e, (0.3 + abs(s)) * f),
    "a lognormal column": shared(lambda z, s: np.exp(1.5 * z[:, 0])),
    "distorted after the noise": lambda z, s, e, f: (np.exp(s + e / 2), (s + f / 2) ** 3),
    "binary": lambda z, s, e, f: (s + e / 2 > 0, s + f / 2 > 0),
    "step in s": shared(lambda z, s: 1.0 * (s > 0)),
    "sine of one column times another": shared(lambda z, s: np.sin(2 * z[:, 0]) * z[:, -1]),
    "largest column": shared(lambda z, s: 1.5 * z.max(axis=1)),
}
# What is added to y's noise. With nothing added, the row gives the level.
DEPENDENT = {
    "none": lambda z, e, f: f,
    "linear": lambda z, e, f: f + 0.15 * e,
    "quadratic": lambda z, e, f: f + 0.15 * (e**2 - 1),
    "spread": lambda z, e, f: f * np.exp(0.15 * e),
    "changes sign with z": lambda z, e, f: f + 0.2 * e * z[:, 0],
}


def draw(design, n, d, seed):
    rng = np.random.default_rng([seed, n, d])
    z = rng.normal(size=(n, d))
    return *design(z, z.sum(axis=1) / d**0.5, *rng.normal(size=(2, n))), z


def ours(x, y, z):
    return hsic.conditional_test(x, y, z, rng=0).pvalue


def kci(x, y, z):
    from causallearn.utils.KCI.KCI import KCI_CInd

    return KCI_CInd().compute_pvalue(x[:, None], y[:, None], z)[0]


def rcit(x, y, z):
    from causallearn.utils.RCIT.RCIT import RCIT

    return RCIT().compute_pvalue(x[:, None], y[:, None], z)[0]


def rate(test, design, n, d, runs):
    runs = runs if n <= 400 else max(runs // 4, 1)
    return f"{np.mean([test(*draw(design, n, d, seed)) <= 0.05 for seed in range(runs)]):.3f}"


def speed_rows():
    for test in (kci, rcit):
        test(*draw(CONFOUNDED["linear"], 200, 1, 0))  # imports are not timed
    for n, d in [(400, 1), (400, 5), (2000, 1), (2000, 5), (100_000, 1), (100_000, 5)]:
        data = draw(CONFOUNDED["tanh and quadratic"], n, d, 0)
        own = best_time(partial(ours, *data))
        peers = best_time(partial(kci, *data)) if n <= 2000 else None, best_time(partial(rcit, *data))
        yield f"{n:,}", d, duration(own), *(f"{duration(t)} ({t / own:,.1f} x)" if t else "too large" for t in peers)


def level_table(designs, rows, columns, runs):
    cells = ([name, n, *(rate(ours, designs[name], n, d, runs) for d in columns)] for n in rows for name in designs)
    print_table(["confounding", "rows", *(f"level, {d} in z" for d in columns)], cells)


def power_rows(columns, runs):
    for name, noise in DEPENDENT.items():

        def design(z, s, e, f, noise=noise):
            return np.tanh(s) + e, s / 2 + noise(z, e, f)

        yield name, *(rate(test, design, 400, d, runs) for d in columns for test in (ours, kci))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="*", default=["speed", "level", "power"])
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--rows", type=int, nargs="+", default=[400, 2000])
    parser.add_argument("--columns", type=int, nargs="+", default=[1, 3, 5])
    options = parser.parse_args()
    if "speed" in options.tables:
        print_table(["rows", "columns of z", "hsic", "KCI", "RCIT"], speed_rows())
    if "level" in options.tables:
        level_table(CONFOUNDED, options.rows, options.columns, options.runs)
    if "stress" in options.tables:
        level_table(STRESS, options.rows, options.columns, options.runs)
    if "power" in options.tables:
        columns = options.columns[:2]
        header = ["dependence", *(f"{name}, {d} in z" for d in columns for name in ("hsic", "KCI"))]
        print_table(header, power_rows(columns, options.runs // 2))
