"""Screening: speed against a loop over causal-learn's KCI, error rates on null tables, the far tail, and power.

python benchmarks/screen.py [speed] [rates] [tail] [power]
"""

import sys
import tracemalloc

import numpy as np
from common import best_time, duration, print_table
from fit_tail import MARGINS, far_pairings
from relations import ONE_COLUMN

import hsic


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


def tail():
    levels = (1e-3, 1e-5, 1e-7, 1e-9)

    def rows():
        for n in (23, 150):
            for name, draw in MARGINS.items():
                r = np.random.default_rng(7)
                x, y, ratios = draw(r, n), draw(r, n), []
                for order, _, true in far_pairings({"x": x, "y": y}, r):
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
