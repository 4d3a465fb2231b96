"""The strength, its interval, the sentence and the regions; and phik, ppscore and mutual information beside them.

python benchmarks/strength.py [accuracy] [coverage] [sentences] [regions] [peers] [speed] [wide] [--runs=N]
"""

import re
import sys
import time
import warnings

import numpy as np
import pandas as pd
import strength_cases as cases
from common import duration, print_table

import hsic
from hsic.engine.report import describe
from hsic.inference.effects.keeping import named
from hsic.inference.effects.relation import Rows
from hsic.inputs.variables import as_variable

RUNS = next((int(each.partition("=")[2]) for each in sys.argv if each.startswith("--runs=")), 200)


def relation(x, y):
    """What a result keeps, without the cost of the test."""
    return Rows([named(as_variable(values, role), None) for values, role in ((x, "x"), (y, "y"))], numbered=True)


def draws(draw, n, runs):
    return (draw(np.random.default_rng([n, seed]), n) for seed in range(runs))


def strengths(draw, n=2000, runs=RUNS):
    return np.array([relation(*each).strength for each in draws(draw, n, runs)])


def accuracy():
    def normal():
        for r in (0.1, 0.2, 0.3, 0.6, -0.9):
            found = strengths(cases.normal(r))[:, 0]
            yield r, f"{found.mean():.3f}", f"{np.mean(abs(found - abs(r)) <= 0.05):.0%}"

    print_table(["Normal data, r", "Mean", "Within 0.05"], normal())
    exact = {name: cases.curve(function) for name, function in cases.CURVES.items()}
    exact |= {"step at 0.9": cases.curve(lambda x: 1.0 * (x > 0.9)), "circle": cases.circle}
    print_table(["No noise", "Least"], ((k, f"{strengths(v, runs=20)[:, 0].min():.3f}") for k, v in exact.items()))
    noisy = [cases.curve(function, r) for function in cases.CURVES.values() for r in (0.3, 0.6, 0.9)]
    changes = np.array(
        [
            [relation(*each).strength[0] for each in ((x, y), (np.exp(5 * x), y**3), (-x, y), (y, -np.log(x)))]
            for draw in noisy
            for x, y in draws(draw, 2000, 5)
        ]
    )
    changes = np.abs(changes[:, 1:] - changes[:, :1]).max(axis=0)
    print_table(["Largest change: rising transforms", "x reversed", "and swapped"], [changes.round(4)])
    print_table(
        ["Unrelated", "Mean at 2,000 rows", "at 200"],
        (
            (name, *(f"{strengths(draw, n, RUNS // (1 + 3 * ('col' in name)))[:, 0].mean():.3f}" for n in (2000, 200)))
            for name, draw in cases.UNRELATED.items()
        ),
    )


def coverage():
    known = {f"normal, r = {r}": (cases.normal(r), r) for r in (0, 0.1, 0.3, 0.6, 0.9)}
    known |= {name: (cases.curve(cases.CURVES[name], 0.6), None) for name in ("parabola", "step", "wave, 4 periods")}
    known |= {"weak parabola": (cases.curve(cases.CURVES["parabola"], 0.3), None)}
    known |= {"step at 0.9": (cases.curve(lambda x: 1.0 * (x > 0.9), 0.6), None)}
    known |= {"one group higher": (cases.groups, None), "funnel": (cases.funnel, None)}
    known |= {"10 columns and 10": (cases.columns, 0.6), "the sum of 10 columns": (cases.dense, 0.6)}

    def rows():
        for name, (draw, truth) in known.items():
            truth = strengths(draw, 400_000, 1)[0, 0] if truth is None else truth
            found = [strengths(draw, n, RUNS // (1 + ("col" in name))) for n in (2000, 200)]
            yield name, f"{truth:.2f}", *(f"{np.mean((f[:, 1] <= truth) & (truth <= f[:, 2])):.1%}" for f in found)

    print_table(["Case", "Strength", "Covered at 2,000 rows", "at 200"], rows())


def sentences():
    def rows():
        for name, (draw, right, true) in cases.SHAPES.items():
            row = [name]
            for n in (2000, 500):
                said = [describe(relation(*each).shape) for each in draws(draw, n, RUNS // (2 + 4 * ("col" in name)))]
                wrong = [text for text in said if not re.search(f"{right}|{true}|{cases.VAGUE}", text)]
                row += [
                    f"{np.mean([bool(re.search(right, text)) for text in said]):.0%}",
                    f"{len(wrong) / len(said):.0%}",
                ]
            yield row

    print_table(["Case", "Right at 2,000 rows", "False", "Right at 500", "False"], rows())


def regions():
    """A result marks regions only if its test rejects as well, so the first figure is an upper bound."""

    def rows():
        for name in ("normal", "85% zeros", "30 labels and a number"):
            samples = list(draws(cases.UNRELATED[name], 300, RUNS))
            marked = [each for each in samples if relation(*each).picture(0.05).regions]
            shown = sum(hsic.independence_test(*each, rng=0).reject for each in marked)
            yield name, f"{len(marked) / RUNS:.1%}", f"{shown / RUNS:.1%}"

    print_table(["Unrelated, 300 rows", "The search alone", "In a result"], rows())


def peers():
    import ppscore
    from phik import phik_from_array
    from sklearn.feature_selection import mutual_info_regression

    measures = {
        "strength": lambda x, y: relation(x, y).strength[0],
        "phik": lambda x, y: phik_from_array(x, y, num_vars=["x", "y"]),
        "ppscore": lambda x, y: ppscore.score(pd.DataFrame({"x": x, "y": y}), "x", "y")["ppscore"],
        # On the scale of a correlation, as Linfoot (1957) put it.
        "mutual information": lambda x, y: np.sqrt(-np.expm1(-2 * mutual_info_regression(x[:, None], y)[0])),
    }

    def rows():
        for r in (0.3, 0.6, 0.8, 0.9, 1.0):
            samples = [list(draws(cases.curve(function, r), 2000, 5)) for function in cases.CURVES.values()]
            means = [[np.mean([f(*each) for each in shape]) for shape in samples] for f in measures.values()]
            yield r, *(f"{np.ptp(each):.3f} ({min(each):.2f} to {max(each):.2f})" for each in means)

    print_table(["Correlation with the curve", *(f"Spread of {name}" for name in measures)], rows())


def seconds(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def speed():
    import phik

    def rows():
        rng = np.random.default_rng(0)
        noise = rng.normal(size=(2000, 40))
        chain = noise + np.hstack([noise[:, 20:30] ** 2, np.zeros((2000, 30))])
        for name, values in (("none", noise), ("10 pairs", chain), ("all", noise + rng.normal(size=(2000, 1)))):
            frame = pd.DataFrame(values).add_prefix("c")
            jobs = (
                lambda: hsic.screen(frame, rng=0),
                lambda: hsic.screen(frame, rng=0).pairs["strength"],
                lambda: hsic.screen(frame, rng=0).to_frame(),
            )
            ours = [min(seconds(job) for _ in range(2)) for job in jobs]
            theirs = seconds(lambda: phik.phik_matrix(frame, interval_cols=list(frame), njobs=1))
            yield name, duration(theirs), *(f"{duration(each)} ({theirs / each:.1f}x)" for each in ours)

    print_table(["Dependent, of 2,000 x 40", "phik_matrix", "p-values", "with strengths", "and sentences"], rows())


def wide():
    from causallearn.utils.KCI.KCI import KCI_UInd

    table = np.random.default_rng(0).normal(size=(1000, 1000))
    loop = 499_500 * min(seconds(lambda: KCI_UInd().compute_pvalue(table[:, :1], table[:, 1:2])) for _ in range(5))
    times = [time.process_time()]
    result = hsic.screen(table, rng=0)
    for step in (lambda: None, result.to_html, result.to_frame):
        step()
        times.append(time.process_time())
    costs = [times[1] - times[0], times[2] - times[0], times[1] - times[0] + times[3] - times[2]]
    row = [f"{loop / 3600:.1f} hours", *(f"{duration(each)} ({loop / each:,.0f}x)" for each in costs)]
    print_table(["KCI loop, 1,000 x 1,000", "screen", "and its report", "and all strengths"], [row])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [accuracy, coverage, sentences, regions, peers, speed, wide]
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
