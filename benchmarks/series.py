"""Time series: the level, the power and the price of the default, and `lag_test` beside hyppo.

python benchmarks/series.py level [ROWS] [RUNS] [common|awkward]
python benchmarks/series.py power|screens|serial|price|hyppo|speed|long
"""

import sys
import time
from pathlib import Path

import numpy as np
from common import duration, print_table
from series_designs import AWKWARD, COMMON, RELATED, autoregression, garch

import hsic

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def rates(trial, runs):
    return [f"{each:.3f}" for each in np.mean([trial(np.random.default_rng(seed)) for seed in range(runs)], axis=0)]


def verdicts(x, y, rng):
    """Of plain shuffles, the default, `Shift` and `lag_test`."""
    default = hsic.independence_test(x, y, null=hsic.Auto(199), rng=rng)
    shift = default.shift_pvalue or hsic.independence_test(x, y, null=hsic.Shift()).pvalue
    lags = hsic.lag_test(x, y, min(5, len(x) // 4), n_resamples=199, rng=rng)
    return default.shuffle_pvalue <= 0.05, default.reject, shift <= 0.05, lags.reject


def level(rows="300", runs="400", kind="common"):
    def row(name, draw):
        return name, *rates(lambda rng: verdicts(draw(rng, int(rows)), draw(rng, int(rows)), rng), int(runs))

    designs = COMMON if kind == "common" else AWKWARD
    print_table([f"{rows} rows", "shuffles", "default", "Shift", "lag_test"], (row(*each) for each in designs.items()))


def power(runs="200"):
    def row(name, draw, n):
        return name, n, *rates(lambda rng: verdicts(*draw(rng, n), rng), int(runs))

    print_table(["", "rows", "shuffles", "default", "Shift", "lag_test"], (row(k, *v) for k, v in RELATED.items()))


def screens(runs="200"):
    def clean(rng):
        return [hsic.screen(rng.normal(size=(300, 6)).cumsum(axis=0), rng=rng).n_dependent == 0]

    print("Screens of six unrelated walks with no discovery:", *rates(clean, int(runs)))


def serial(runs="300"):
    def residuals(noise):
        def draw(rng):
            from scipy.signal import lfilter

            series = lfilter([1], [1, -0.7], noise(rng))[50:]
            design = np.column_stack([np.ones(len(series) - 1), series[:-1]])
            return series[1:] - design @ np.linalg.lstsq(design, series[1:], rcond=None)[0]

        return draw

    cases = {
        "white noise, 200 rows": lambda rng: rng.normal(size=200),
        "residuals of an autoregression, normal noise": residuals(lambda rng: rng.normal(size=250)),
        "the same, exponential noise": residuals(lambda rng: rng.exponential(size=250)),
        "GARCH returns, 500 rows": lambda rng: garch(rng, 500),
        "returns with volatile spells, 300 rows": lambda rng: COMMON["returns with volatile spells"](rng, 300),
    }

    def row(name, draw):
        return name, *rates(lambda rng: [hsic.serial_test(draw(rng), 10, n_resamples=199, rng=rng).reject], int(runs))

    print_table(["serial_test", "rejects"], (row(*each) for each in cases.items()))


def price(folder=DATA):
    import pandas as pd
    from sklearn import datasets

    paths = [Path(folder) / f"{name}.csv" for name in ("penguins", "sachs", "aircraft")]
    tables = {path.stem: pd.read_csv(path).dropna() for path in paths if path.exists()}
    tables |= {
        name: getattr(datasets, f"load_{name}")(as_frame=True).frame for name in ("iris", "wine", "breast_cancer")
    }

    def row(name, table):
        pairs = hsic.screen(table, rng=0).pairs
        clear = pairs["shuffle_pvalue"] <= 0.001
        names = zip(pairs["x"][clear], pairs["y"][clear], strict=True)
        single = [hsic.independence_test(table[x], table[y], null=hsic.Auto(199), rng=0) for x, y in names]
        lost = sum(not (each.reject or each.undecided) for each in single)
        return name, clear.sum(), sum(each.reject for each in single), lost, pairs["reject"][clear].sum()

    header = ["table", "clear pairs", "dependent alone", "no evidence", "dependent in a screen"]
    print_table(header, (row(*each) for each in tables.items()))


def hyppo(runs="100"):
    from hyppo.time_series import DcorrX

    def driven(rng):
        y = autoregression(rng, 202, 0.5)
        return 0.2 * y[:-2] + autoregression(rng, 200, 0.5), y[2:]

    def delayed(link):
        def draw(rng):
            y = rng.normal(size=202)
            return link(y[:-2], rng.normal(size=200)), y[2:]

        return draw

    # DcorrX looks only at y's past, so that is where the relation is put.
    cases = {
        "a line": delayed(lambda y, e: 0.25 * y + e),
        "a parabola": delayed(lambda y, e: 0.3 * y**2 + e),
        "a product": delayed(lambda y, e: (0.4 + np.abs(y)) * e),
        "autoregressions": driven,
    }

    def row(name, draw):
        """DcorrX's resamples are slow, so its statistic gets the exact critical value of the unpaired samples."""
        pairs = [draw(np.random.default_rng(seed)) for seed in range(int(runs))]
        unpaired = [(x, pairs[i - step][1]) for i, (x, _) in enumerate(pairs) for step in (1, 2)]
        found, null = (
            [DcorrX(max_lag=5).statistic(x[:, None], y[:, None])[0] for x, y in each] for each in (pairs, unpaired)
        )
        ours = np.mean([hsic.lag_test(x, y, 5, n_resamples=199, rng=0).reject for x, y in pairs])
        return name, f"{ours:.2f}", f"{np.mean(found > np.quantile(null, 0.95)):.2f}"

    print_table(["200 rows, 5 lags", "lag_test", "DcorrX"], (row(*each) for each in cases.items()))


def speed():
    from hyppo.time_series import DcorrX

    x, y = (autoregression(np.random.default_rng(seed), 200, 0.5) for seed in (0, 1))
    jobs = (lambda: hsic.lag_test(x, y, 5, rng=0)), (lambda: DcorrX(max_lag=5).test(x, y, reps=999))
    DcorrX(max_lag=1).test(x, y, reps=2), jobs[0]()
    ours, theirs = min(cpu(jobs[0]) for _ in range(5)), cpu(jobs[1])
    print(f"999 resamples: {duration(ours)} against {duration(theirs)}, {theirs / ours:.0f} times as fast")


def long():
    x, e = np.random.default_rng(0).normal(size=(2, 10**6))
    y = np.roll(x, 37) / 50 + e
    for name, pair in {"noise": (x, y), "walks": (x.cumsum(), y.cumsum())}.items():
        print(f"A million rows of {name}, 100 lags:", duration(cpu(lambda pair=pair: hsic.lag_test(*pair, 100))))


def cpu(work):
    began = time.process_time()
    work()
    return time.process_time() - began


if __name__ == "__main__":
    parts = {part.__name__: part for part in (level, power, screens, serial, price, hyppo, speed, long)}
    parts[sys.argv[1]](*sys.argv[2:])
