"""Spectral() against the permutation p-value that it estimates: analytic p over true p, at true p of 1e-2 to 1e-4.

The true p-values come from 400,000 permutations (100,000 with Adaptive) of each of two samples.
"""

import numpy as np
from common import print_table

import hsic
from hsic.engine.planner import Job
from hsic.grams.choose import pair_of
from hsic.inputs.variables import as_variable
from hsic.nulls.spectral import log_tail
from hsic.runtime.threads import own_threads

MARGINS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "lognormal": lambda rng, n: rng.lognormal(size=n),
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "90% zeros": lambda rng, n: rng.permutation(np.arange(n) < n / 10) * rng.normal(size=n),
    "10 columns": lambda rng, n: rng.normal(size=(n, 10)),
}


@own_threads()
def ratios(margin, n, kernel, estimator, levels, count, seed):
    rng = np.random.default_rng(seed)
    x, y = (as_variable(MARGINS[margin](rng, n)) for _ in range(2))
    pair = pair_of(x, y, kernel, None, estimator, 0, Job(n, count, test=True))
    values = (pair.shuffled(count, rng) * pair.search_weights).max(axis=(1, 2))
    for level in levels:
        threshold = np.quantile(values, 1 - level)
        true = np.mean(values >= threshold - 1e-4)
        yield np.exp(log_tail(pair, pair.law(), threshold)) / true


def rows(kernel, estimators, levels, count):
    for margin in MARGINS:
        for n in (50, 200, 1000):
            cells = []
            for estimator in estimators:
                samples = np.array([list(ratios(margin, n, kernel, estimator, levels, count, seed)) for seed in (0, 1)])
                cells += [f"{low:.2f}-{high:.2f}" for low, high in zip(samples.min(0), samples.max(0), strict=True)]
            yield margin, n, *cells


def main():
    estimators, levels = ("unbiased", "biased"), (1e-2, 1e-3, 1e-4)
    header = [f"{estimator}, {level:g}" for estimator in estimators for level in levels]
    print_table(["Gaussian()", "n", *header], rows(hsic.Gaussian(), estimators, levels, 400_000))
    levels = (5e-2, 1e-2, 1e-3)
    print_table(["Adaptive()", "n", *map(str, levels)], rows(hsic.Adaptive(), ["unbiased"], levels, 100_000))


if __name__ == "__main__":
    main()
