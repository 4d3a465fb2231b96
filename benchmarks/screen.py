"""Screening: speed against a loop over causal-learn's KCI, error rates on null tables, the far tail, and power.

python benchmarks/screen.py [speed] [rates] [tail] [power]
"""

import sys
import tracemalloc

import numpy as np
from common import best_time, duration, print_table
from relations import ONE_COLUMN

import hsic
from hsic.engine.schemes import random_orders
from hsic.inference.screening.columns import named_blocks
from hsic.inference.screening.in_memory import encode_all
from hsic.inference.screening.margins import level_kernels, norms

MARGINS = {
    "normal": lambda r, size: r.normal(size=size),
    "heavy tails": lambda r, size: r.standard_t(1.5, size) ** 2,
    "ties": lambda r, size: r.poisson(1.2, size),
    "85% zeros": lambda r, size: r.lognormal(size=size) * (r.random(size) < 0.15),
    "binary": lambda r, size: r.random(size) < 0.3,
    "categories": lambda r, size: np.minimum(r.zipf(1.7, size), 8).astype(str),
}


def speed():
    from causallearn.utils.KCI.KCI import KCI_UInd

    r = np.random.default_rng(0)
    square = r.normal(size=(1000, 1000))
    peer = best_time(lambda: KCI_UInd().compute_pvalue(square[:, :1], square[:, 1:2]))
    tables = {
        "1000 rows, 1000 columns": lambda: square,
        "the same, 5% missing": lambda: np.where(r.random(square.shape) < 0.05, np.nan, square),
        "the same, all dependent": lambda: square + square[:, :1],
        "1,000,000 rows, 20 columns": lambda: r.normal(size=(10**6, 20)),
    }

    def rows():
        for name, make in tables.items():
            table = make()
            seconds = best_time(lambda table=table: hsic.screen(table, rng=0), most=1)
            tracemalloc.start()
            pairs = len(hsic.screen(table, rng=0))
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            loop = (duration(peer * pairs), f"{peer * pairs / seconds:,.0f} x") if len(table) == 1000 else ("", "")
            yield name, f"{pairs:,}", duration(seconds), f"{peak / 1e6:,.0f} MB", *loop

    print(f"KCI_UInd takes {duration(peer)} a pair; its loop is that times the pairs.\n")
    print_table(("Table", "Pairs", "screen", "Peak allocation", "KCI loop", "Ratio"), rows())


def rates():
    levels = np.array([0.05, 1e-3, 1e-4, 1e-5])

    def rows():
        for n, missing, width in ((23, 0, 700), (200, 0.1, 300)):
            for name, draw in MARGINS.items():
                r = np.random.default_rng(2024)
                values = draw(r, (width, n)).astype(object)
                values[r.random(values.shape) < missing] = None
                result = hsic.screen(dict(enumerate(values)), null=hsic.Spectral())
                counts = (result.pairs["pvalue"][:, None] <= levels).sum(axis=0)
                cells = (f"{count:,} / {len(result) * level:,.1f}" for count, level in zip(counts, levels, strict=True))
                yield name, n, f"{missing:.0%}", *cells, result.n_dependent

    print("Null tables: pairs found / pairs allowed at each level.\n")
    print_table(("Columns", "Rows", "Missing", *(f"p <= {level:g}" for level in levels), "Discoveries"), rows())


def far_pairings(table, rng, particles=400):
    """Yield orders of y with ever larger scores and their permutation tails, by multilevel splitting."""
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

    def score(products):
        inner = x_weights @ products[:, :a, :b] ** 2 @ y_weights.T - products[:, a:, b:] * n / (n - 2)
        return (inner - np.outer(x_trace, y_trace) / (n - 1)).max(axis=(1, 2))

    orders, every, tail = random_orders(particles + 1, n, rng)[1:], np.arange(particles), 1.0
    products = x.T @ y[orders]
    scores = score(products)
    while len(kept := np.flatnonzero(scores > (bar := np.quantile(scores, 0.7, method="lower") + 1e-9))) >= 5:
        tail *= len(kept) / particles
        yield orders[kept[scores[kept].argmin()]], tail
        copies = rng.choice(kept, particles)
        orders, products, scores = orders[copies], products[copies], scores[copies]
        for _ in range(max(16, n // 4)):
            i, j = rng.integers(n, size=(2, particles))
            first, second = orders[every, i], orders[every, j]
            swapped = products + (x[i] - x[j])[:, :, None] * (y[second] - y[first])[:, None, :]
            moved = np.flatnonzero((new := score(swapped)) > bar)
            products[moved], scores[moved] = swapped[moved], new[moved]
            orders[moved, i[moved]], orders[moved, j[moved]] = second[moved], first[moved]


def tail():
    levels = (1e-3, 1e-5, 1e-7, 1e-9)

    def rows():
        for n in (23, 150):
            for name, draw in MARGINS.items():
                r = np.random.default_rng(7)
                x, y, ratios = draw(r, n), draw(r, n), []
                for order, true in far_pairings({"x": x, "y": y}, r):
                    if true <= levels[len(ratios)]:
                        found = hsic.screen({"x": x, "y": y[order]}, null=hsic.Spectral()).pairs["pvalue"][0]
                        ratios.append(f"{found / true:,.1f}")
                    if len(ratios) == len(levels):
                        break
                yield name, n, *ratios, *["out of reach"] * (len(levels) - len(ratios))

    print("Analytic p-value over the simulated permutation p-value; above 1 is on the safe side.\n")
    print_table(("Columns", "Rows", *(f"at {level:g}" for level in levels)), rows())


def power(runs=60):
    def rows():
        found = []
        for shape in ONE_COLUMN:
            samples = [shape(np.random.default_rng(seed), 100) for seed in range(runs)]
            single = [hsic.independence_test(x, y, rng=0).reject for x, y in samples]
            analytic = [hsic.feature_scores(x[:, None], y)[1][0] <= 0.05 for x, y in samples]
            found.append(np.mean([single, analytic], axis=1))
            yield shape.__name__, *(f"{rate:.2f}" for rate in found[-1])
        yield "mean", *(f"{rate:.3f}" for rate in np.mean(found, axis=0))

    print_table(("Power at n = 100", "independence_test", "screen, analytic tail alone"), rows())


if __name__ == "__main__":
    sections = {section.__name__: section for section in (speed, rates, tail, power)}
    for name in sys.argv[1:] or sections:
        sections[name]()
