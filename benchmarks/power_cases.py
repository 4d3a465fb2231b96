"""The cases that power is measured on. Each takes a seed and returns (x, y)."""

import runpy
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np

SHARED = Path(__file__).resolve().parents[2] / "shared"
REAL_ROWS = 50


def simulated(name, rows, columns, noise, seed):
    from hyppo.tools import SIMULATIONS

    # hyppo draws from NumPy's global generator.
    np.random.seed(seed)  # noqa: NPY002
    options = {} if name == "multiplicative_noise" else {"noise": noise}
    return SIMULATIONS[name](rows, columns, **options)


def line(seed, rows=60, r=0.31):
    x, noise = np.random.default_rng(seed).normal(size=(2, rows))
    return x, r * x + np.sqrt(1 - r * r) * noise


def hyppo_cases():
    """hyppo's 19 dependent simulations at three sizes, and some harder settings of them."""
    from hyppo.tools import SIMULATIONS

    names = [name for name in SIMULATIONS if name != "multimodal_independence"]
    sizes = [(30, 1, True), (100, 1, True), (100, 10, False)]
    settings = [(name, *size) for size in sizes for name in names]
    settings += [("linear", 100, 200, True), ("cubic", 100, 200, True), ("sin_sixteen_pi", 100, 1, False)]
    cases = {
        f"{name}, {rows} x {columns}{', noise' * noise}": partial(simulated, name, rows, columns, noise)
        for name, rows, columns, noise in settings
    }
    return cases | {"a line with r = 0.31, 60 x 1": line}


def shape_cases(rows=100):
    shapes = runpy.run_path(str(SHARED / "shapes.py"))["SHAPES"]
    return {each.__name__: lambda seed, each=each: each(np.random.default_rng([2027, seed]), rows) for each in shapes}


def subsample(pair, seed):
    return np.random.default_rng([len(pair), seed]).choice(pair, REAL_ROWS, replace=False).T


def real_cases():
    """For each public table, every pair of its numeric columns."""
    import pandas as pd

    names = ["aircraft", "penguins", "sachs", "us_macro", "weather_stations"]
    files = [SHARED / "data" / f"{name}.csv" for name in names] + sorted(SHARED.glob("data/tuebingen/pair*.csv"))
    cases = {}
    for file in files:
        table = pd.read_csv(file).select_dtypes("number")
        for x, y in combinations(table, 2):
            source = file.stem if file.stem in names else file.parent.name
            cases[source, file.stem, x, y] = partial(subsample, table[[x, y]].dropna().to_numpy(float))
    return cases
