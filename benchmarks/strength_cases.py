"""Seeded cases for strength.py. Each takes a generator and a number of rows, and returns x and y."""

import numpy as np

CURVES = {
    "line": lambda x: x,
    "parabola": lambda x: (x - 0.5) ** 2,
    "cubic": lambda x: (x - 0.15) * (x - 0.5) * (x - 0.85),
    "step": lambda x: 1.0 * (x > 0.5),
    "wave, 1 period": lambda x: np.sin(2 * np.pi * x),
    "wave, 4 periods": lambda x: np.sin(8 * np.pi * x),
    "wave, 8 periods": lambda x: np.sin(16 * np.pi * x),
}


def normal(r):
    def draw(rng, n):
        x = rng.normal(size=n)
        return x, r * x + np.sqrt(1 - r**2) * rng.normal(size=n)

    return draw


def curve(function, r=1.0):
    """y correlates with the function at r."""

    def draw(rng, n):
        x = rng.uniform(size=n)
        signal = function(x)
        return x, r * (signal - signal.mean()) / signal.std() + np.sqrt(1 - r**2) * rng.normal(size=n)

    return draw


def circle(rng, n):
    angle = rng.uniform(0, 2 * np.pi, n)
    return np.cos(angle), np.sin(angle)


def labels(rng, count, n):
    return np.array([f"L{i:02}" for i in range(count)])[rng.integers(count, size=n)]


def columns(rng, n):
    """Of ten columns on each side, the first pair correlate at 0.6."""
    x, y = rng.normal(size=(2, n, 10))
    y[:, 0] = 0.6 * x[:, 0] + 0.8 * y[:, 0]
    return x, y


def dense(rng, n):
    """y correlates with the sum of ten columns at 0.6."""
    x = rng.normal(size=(n, 10))
    return x, 0.6 * x.sum(axis=1) / np.sqrt(10) + 0.8 * rng.normal(size=n)


UNRELATED = {
    "normal": normal(0),
    "85% zeros": lambda rng, n: tuple(rng.exponential(size=(2, n)) * (rng.random((2, n)) > 0.85)),
    "10 columns and 1": lambda rng, n: (rng.normal(size=(n, 10)), rng.normal(size=n)),
    "10 columns and 10": lambda rng, n: tuple(rng.normal(size=(2, n, 10))),
    "30 labels and a number": lambda rng, n: (labels(rng, 30, n), rng.normal(size=n)),
    "30 labels and 30": lambda rng, n: (labels(rng, 30, n), labels(rng, 30, n)),
    "30 unequal labels and 30": lambda rng, n: tuple((rng.zipf(1.5, (2, n)) % 30).astype(str)),
}


def funnel(rng, n):
    x = rng.uniform(size=n)
    return x, (0.2 + x) * rng.normal(size=n)


def band(rng, n):
    x, y = rng.uniform(size=(2, n))
    return x, np.where((x > 0.7) & (x < 0.8), rng.normal(0.3, 0.02, n), y)


def clump(rng, n):
    x, y = rng.uniform(size=(2, n))
    inside = rng.random(n) < 0.1
    return np.where(inside, rng.normal(0.3, 0.02, n), x), np.where(inside, rng.normal(0.6, 0.02, n), y)


def outliers(rng, n):
    x, y = rng.normal(size=(2, n))
    x[:6] += 10
    y[:6] += 10
    return x, y


def groups(rng, n):
    x = labels(rng, 6, n)
    return x, rng.normal(size=n) + (x == "L02")


def group_spread(rng, n):
    x = labels(rng, 4, n)
    return x, rng.normal(size=n) * np.where(x == "L01", 3, 1)


def one_column(rng, n):
    x = rng.normal(size=(n, 8))
    return x, x[:, 2] ** 2 + rng.normal(size=n)


def two_columns(rng, n):
    x = rng.normal(size=(n, 8))
    return x, x[:, 3] * x[:, 6] + 0.5 * rng.normal(size=n)


VAGUE = r"no simple way|Rows are (crowded|scarce)|than usual|none stands out"
"""Sentences that are true of any of these cases, as a region is only named where it is significant."""

SHAPES = {
    # Each has a pattern for the right sentence, and one for others that are true.
    "normal, r = 0.5": (normal(0.5), r"^y rises with x", r"^x rises with y"),
    "normal, r = -0.9": (normal(-0.9), r"^y falls with x", r"^x falls with y"),
    "exponential growth": (curve(lambda x: np.exp(8 * x), 0.9), r"^y rises with x", r"^x rises with y"),
    "step at 0.9": (curve(lambda x: 1.0 * (x > 0.9), 0.8), r"^y rises with x", r"^x rises with y"),
    "saturation": (curve(lambda x: -np.exp(-10 * x), 0.8), r"^y rises with x", r"^x rises with y"),
    "dip": (curve(CURVES["parabola"], 0.7), r"^y has a dip", r"^x spreads"),
    "dip off centre": (curve(lambda x: (x - 0.35) ** 2, 0.9), r"^y has a dip", r"^x spreads"),
    "narrow peak": (curve(lambda x: np.exp(-(((x - 0.4) / 0.08) ** 2)), 0.8), r"^y has a peak", r"^x spreads"),
    "wave": (curve(CURVES["wave, 4 periods"], 0.7), r"^y goes up and down", "$^"),
    "funnel": (funnel, r"^y spreads more where x is higher", r"^x has a dip"),
    "one group higher": (groups, r"^y differs by x: it is higher for L02\.", r"^y differs by x(\.|.*higher for L02,)"),
    "one group wider": (group_spread, r"it spreads more for L01\.", r"spreads more for L01,"),
    "band": (band, r"crowded where x is between 0\.[67]\d* and 0\.[78]\d* and y is between 0\.[23]", r"^y has a dip"),
    "clump": (clump, r"crowded where x is between 0\.[23]\d* and 0\.3\d* and y is between 0\.[56]", "$^"),
    "six outliers": (outliers, r"rests on a few rows", "$^"),
    "one column of 8": (one_column, r"^x\[:, 2\] carries the dependence with y: y has a dip", r"^x\[:, 2\] carries"),
    "two columns of 8": (two_columns, r"^x\[:, [36]\] and x\[:, [36]\] carry", "$^"),
}
