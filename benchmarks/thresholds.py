"""Power on each side of each size at which the planner changes the way of computing.

    python benchmarks/thresholds.py [--runs 200] [--scale 1] [CASE ...]

Both sides of a threshold get the same samples, one row apart. `--scale 5` divides the thresholds of dense matrices by
5, with signals to match, for a run that takes a twenty-fifth of the time.
"""

import argparse

import numpy as np

import hsic
from hsic.engine import planner

NULL = hsic.Permutation(199)


def interaction(columns, strength):
    def draw(rng, n):
        x = rng.normal(size=(n, columns))
        return x, np.where(rng.random(n) < strength / n**0.5, np.sign(x[:, 3] * x[:, 7]), rng.choice([-1, 1], n))

    return draw


def one_column(columns, strength):
    def draw(rng, n):
        x = rng.normal(size=(n, columns))
        return x, strength / n**0.5 * x[:, 3] + rng.normal(size=n)

    return draw


def wave(periods, strength):
    def draw(rng, n):
        x = rng.random(n)
        return x, strength / n**0.5 * np.sin(2 * np.pi * periods * x + rng.uniform(0, 7)) + rng.normal(size=n)

    return draw


def rare_value(rng, n):
    x = rng.normal(size=n)
    return x, (rng.random(n) < 5e-4) * (1.0 + (x + 1.5 * rng.normal(size=n) > 0))


def one_label(labels):
    def draw(rng, n):
        x = rng.integers(labels, size=n)
        return x.astype(str), np.isin(np.arange(n), [*np.flatnonzero(x == x[0])[:3], *rng.integers(n, size=12)])

    return draw


def cases():
    """For each: the sample, the last size below the threshold, and the options of the test."""
    search, test, binned = planner.DENSE_SEARCH_ROWS, planner.DENSE_TEST_ROWS, planner.BINNED_ROWS - 1
    gaussian = {"kernel": hsic.Gaussian()}
    return {
        "2 of 20 columns interact": (interaction(20, 17), search, {}),
        "2 of 100 columns interact": (interaction(100, 36), search, {}),
        "1 of 500 columns": (one_column(500, 11), search, {}),
        "1 of 8 columns": (one_column(8, 4), search, {}),
        "1 label of 1,000": (one_label(1000), search, {}),
        "2 of 20 interact, Gaussian": (interaction(20, 45), test, gaussian),
        "a line, Gaussian factor": (one_column(4, 4), planner.FACTOR_ROWS - 1, gaussian),
        "a rare value, bins": (rare_value, binned, {}),
        "a wave of 2 periods, bins": (wave(2, 5), binned, {}),
        "a wave of 12 periods, bins": (wave(12, 12), binned, {}),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--scale", type=int, default=1)
    parser.add_argument("names", nargs="*", help="parts of the names of the cases to run")
    options = parser.parse_args()
    planner.DENSE_SEARCH_ROWS //= options.scale
    planner.DENSE_TEST_ROWS //= options.scale
    print("| Dependence | Rows | Power below | Power past |\n|---|---|---|---|")
    for name, (draw, n, more) in cases().items():
        if options.names and not any(part in name for part in options.names):
            continue
        found = np.zeros(2)
        for seed in range(options.runs):
            x, y = draw(np.random.default_rng(seed), n + 1)
            found += [hsic.independence_test(x[:m], y[:m], null=NULL, rng=seed, **more).reject for m in (n, n + 1)]
        print(f"| {name} | {n:,} | {found[0] / options.runs:.2f} | {found[1] / options.runs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
