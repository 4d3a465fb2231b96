"""Fit the constants of the screen's analytic tail (hsic/tails/batched.py) to simulated permutation tails.

    python benchmarks/fit_tail.py [file in which to keep the simulated tails]

It prints how close the tail is with today's constants, with each one switched off, and with the best that it finds.
"""

import pickle
import sys
from itertools import combinations_with_replacement
from pathlib import Path
from unittest.mock import patch

import numpy as np
from common import print_table
from scipy.optimize import minimize

from hsic.engine.schemes import random_orders
from hsic.inference.screening.columns import named_blocks
from hsic.inference.screening.in_memory import encode_all
from hsic.inference.screening.margins import level_kernels, norms
from hsic.inference.screening.scores import Panel
from hsic.kernels.adaptive import head_starts
from hsic.tails import batched

MARGINS = {
    "normal": lambda r, size: r.normal(size=size),
    "heavy tails": lambda r, size: r.standard_t(1.5, size) ** 2,
    "ties": lambda r, size: r.poisson(1.2, size),
    "85% zeros": lambda r, size: r.lognormal(size=size) * (r.random(size) < 0.15),
    "binary": lambda r, size: r.random(size) < 0.3,
    "categories": lambda r, size: np.minimum(r.zipf(1.7, size), 8).astype(str),
}
OFF = {"_BOUND": 0.0, "_SMOOTH": 0.0, "_SEPARATION": 1e3, "_MARGIN": 0.0}
"""The value at which each constant does nothing."""
OVERSTATING = 200
"""A p-value that is too small by some factor costs this many times as much as one that is too large by it."""


def far_pairings(table, rng, particles=400):
    """Yield orders of y, their ever larger scores and the permutation tails of those, by multilevel splitting."""
    columns, codes, _ = encode_all(named_blocks(table), {"x", "y"})
    n, sides = codes.shape[1], []
    for column, rows in zip(columns, codes, strict=True):
        basis, weights = column.features.values[rows], column.features.weights
        basis = basis - basis.mean(axis=0)
        size = norms(level_kernels(column.features.values, weights), column.levels.counts[None])[0]
        weights = weights * (column.kernel_set.search_weights / np.where(size > 0, size, np.inf))[:, None]
        diagonals = basis**2 @ weights.T
        sides.append((np.hstack([basis, diagonals - diagonals.mean(axis=0)]), weights, diagonals.sum(axis=0)))
    (x, x_weights, x_trace), (y, y_weights, y_trace) = sides
    a, b = x_weights.shape[1], y_weights.shape[1]
    starts = head_starts(*(column.kernel_set.kernels for column in columns))

    def score(products):
        inner = x_weights @ products[:, :a, :b] ** 2 @ y_weights.T - products[:, a:, b:] * n / (n - 2)
        return ((inner - np.outer(x_trace, y_trace) / (n - 1)) * (n * (n - 3) / 2) ** 0.5 + starts).max(axis=(1, 2))

    orders, every, tail = random_orders(particles + 1, n, rng)[1:], np.arange(particles), 1.0
    products = x.T @ y[orders]
    scores = score(products)
    while len(kept := np.flatnonzero(scores > (bar := np.quantile(scores, 0.7, method="lower") + 1e-7))) >= 5:
        tail *= len(kept) / particles
        least = kept[scores[kept].argmin()]
        yield orders[least], scores[least], tail
        copies = rng.choice(kept, particles)
        orders, products, scores = orders[copies], products[copies], scores[copies]
        for _ in range(max(16, n // 4)):
            i, j = rng.integers(n, size=(2, particles))
            first, second = orders[every, i], orders[every, j]
            swapped = products + (x[i] - x[j])[:, :, None] * (y[second] - y[first])[:, None, :]
            moved = np.flatnonzero((new := score(swapped)) > bar)
            products[moved], scores[moved] = swapped[moved], new[moved]
            orders[moved, i[moved]], orders[moved, j[moved]] = second[moved], first[moved]


def simulated(x_margin, y_margin, n, seed=0, deepest=1e-8):
    """The arguments of `log_tail` at ever larger scores, the observed table's own chance, and the true tails."""
    from scipy.stats import random_table

    rng, table = np.random.default_rng([n, seed]), {"x": [0], "y": [0]}
    while min(np.unique(each, return_counts=True)[1].size for each in table.values()) < 2:
        table = {"x": MARGINS[x_margin](rng, n), "y": MARGINS[y_margin](rng, n)}
    columns, codes, _ = encode_all(named_blocks(table), {"x", "y"})
    x, y = (Panel.of(columns, np.array([i]), len(columns[i])) for i in (0, 1))
    points = []
    for order, score, tail in far_pairings(table, rng) if x.norms.any() and y.norms.any() else ():
        counts = np.zeros((x.size, y.size))
        np.add.at(counts, (codes[0], codes[1][order]), 1)
        points.append((score, random_table.logpmf(counts, counts.sum(axis=1), counts.sum(axis=0)), np.log(tail)))
        if tail < deepest:
            break
    scores, atoms, true = np.reshape(points, (-1, 3)).T
    starts, weights = head_starts(x.kernel_set.kernels, y.kernel_set.kernels), [x.kernel_set, y.kernel_set]
    thresholds = (scores[:, None, None] - starts) / np.outer(*(each.search_weights for each in weights))
    shapes = [batched.NullShape(*(each.repeat(len(scores), axis=0) for each in side.shape)) for side in (x, y)]
    live = np.broadcast_to(np.outer(x.norms, y.norms) > 0, thresholds.shape)
    return (thresholds, *shapes, np.full(len(scores), n), live), atoms, true


def all_cases():
    pairs = list(combinations_with_replacement(MARGINS, 2))
    cases = [(*pair, n) for n in (12, 23, 60, 150) for pair in pairs] + [(name, name, 400) for name in MARGINS]
    return {case: found for case in cases if len((found := simulated(*case))[-1])}


def log_ratios(cases, **constants):
    """The logarithm of the analytic tail over the true one, at every simulated point."""
    with patch.multiple(batched, **constants | {"__doc__": batched.__doc__}):
        return np.concatenate(
            [np.logaddexp(batched.log_tail(*arguments), atoms) - true for arguments, atoms, true in cases.values()]
        )


def loss(ratios):
    return float(np.mean(ratios**2 * np.where(ratios < 0, OVERSTATING, 1)))


def main():
    kept = Path(sys.argv[1]) if sys.argv[1:] else None
    cases = pickle.loads(kept.read_bytes()) if kept and kept.exists() else all_cases()
    if kept:
        kept.write_bytes(pickle.dumps(cases))
    today = {name: getattr(batched, name) for name in OFF}

    def constants(logs):
        return dict(zip(today, np.exp(logs).tolist(), strict=True))

    def row(name, changes):
        ratios = log_ratios(cases, **changes)
        return (
            name,
            f"{loss(ratios):.2f}",
            *(f"{each:.2f}" for each in np.exp(np.quantile(ratios, [0, 0.05, 0.5, 0.95]))),
        )

    start, options = np.log(list(today.values())), {"maxfev": 150}
    best = constants(
        minimize(lambda at: loss(log_ratios(cases, **constants(at))), start, method="COBYQA", options=options).x
    )
    rows = [row("today's", {}), *(row(f"no {name}", {name: off}) for name, off in OFF.items()), row("best", best)]
    print(f"Analytic over true tail, for {len(cases)} pairs of margins:\n")
    print_table(["Constants", "Loss", "Least", "5%", "Median", "95%"], rows)
    print({name: round(value, 3) for name, value in best.items()})


if __name__ == "__main__":
    main()
