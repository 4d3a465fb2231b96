"""Series of many kinds. Each design takes (rng, n); two draws of one design are unrelated."""

import numpy as np
from scipy.signal import lfilter


def autoregression(rng, n, *coefficients, lag=1):
    denominator = np.r_[1, np.zeros(lag - 1), -np.array(coefficients)]
    return lfilter([1], denominator, rng.normal(size=n + 1200))[1200:]


def wave(n, period):
    return np.sin(2 * np.pi * np.arange(n) / period)


def spells(rng, n, rate):
    return (rng.random(n) < rate).cumsum()


def garch(rng, n):
    returns, variance = rng.normal(size=n + 100), 1.0
    for t in range(n + 100):
        returns[t] *= variance**0.5
        variance = 0.03 + 0.15 * returns[t] ** 2 + 0.82 * variance
    return returns[100:]


COMMON = {
    "autoregression 0.5": lambda rng, n: autoregression(rng, n, 0.5),
    "autoregression 0.9": lambda rng, n: autoregression(rng, n, 0.9),
    "autoregression 0.99": lambda rng, n: autoregression(rng, n, 0.99),
    "random walk": lambda rng, n: rng.normal(size=n).cumsum(),
    "walk with drift": lambda rng, n: (0.3 + rng.normal(size=n)).cumsum(),
    "trend and noise": lambda rng, n: np.linspace(0, 6, n) + rng.normal(size=n),
    "returns with volatile spells": lambda rng, n: np.exp(autoregression(rng, n, 0.97) / 4) * rng.normal(size=n),
    "memory of twelve steps": lambda rng, n: autoregression(rng, n, 0.9, lag=12),
    "fixed season": lambda rng, n: 2 * wave(n, 12) + rng.normal(size=n),
    "spells of yes and no": lambda rng, n: spells(rng, n, 0.1) % 2 == 0,
    "five rows a subject": lambda rng, n: np.repeat(rng.normal(size=n), 5)[:n] + rng.normal(size=n) / 2,
}

AWKWARD = {
    "autoregression -0.8": lambda rng, n: autoregression(rng, n, -0.8),
    "cycles": lambda rng, n: autoregression(rng, n, 1.6, -0.9),
    "moving average of 10": lambda rng, n: np.convolve(rng.normal(size=n + 9), np.ones(10), "valid"),
    "twice-summed noise": lambda rng, n: rng.normal(size=n).cumsum().cumsum(),
    "walk with heavy tails": lambda rng, n: rng.standard_t(1.5, n).cumsum(),
    "walk and noise": lambda rng, n: rng.normal(size=n).cumsum() / 4 + rng.normal(size=n),
    "compound growth": lambda rng, n: np.exp((5 / n + rng.normal(size=n) / n**0.5).cumsum()),
    "running total": lambda rng, n: rng.exponential(size=n).cumsum(),
    "S-shaped trend": lambda rng, n: 3 * np.tanh(np.linspace(-3, 3, n)) + rng.normal(size=n),
    "weak trend": lambda rng, n: np.linspace(0, 1, n) + rng.normal(size=n),
    "growing spread": lambda rng, n: np.linspace(0.2, 3, n) * rng.normal(size=n),
    "GARCH": garch,
    "weekends": lambda rng, n: 2 * (np.arange(n) % 7 > 4) + rng.normal(size=n),
    "season of 52.18": lambda rng, n: 2 * wave(n, 52.18) + rng.normal(size=n),
    "a peak every 30 rows": lambda rng, n: 5 * (np.arange(n) % 30 == 7) + rng.normal(size=n),
    "seasonal spread": lambda rng, n: np.exp(wave(n, 12)) * rng.normal(size=n),
    "growing season": lambda rng, n: np.linspace(1, 4, n) * (3 + wave(n, 12) + rng.normal(size=n) / 4),
    "seasonal counts": lambda rng, n: rng.poisson(np.exp(1.5 * wave(n, 24))),
    "rising counts": lambda rng, n: rng.poisson(np.linspace(0.1, 6, n)),
    "shifts of level": lambda rng, n: 2 * rng.normal(size=n + 1)[spells(rng, n, 5 / n)] + rng.normal(size=n),
    "prices that seldom move": lambda rng, n: (rng.normal(size=n) * (rng.random(n) < 0.2)).cumsum(),
    "spells of four labels": lambda rng, n: rng.choice(list("abcd"), n + 1)[spells(rng, n, 0.2)],
}

SERIES = COMMON | AWKWARD


def correlated_steps(rng, n):
    a, b = rng.normal(size=(2, n))
    return a.cumsum(), (0.37 * a + (1 - 0.37**2) ** 0.5 * b).cumsum()


def slow_component(rng, n):
    return autoregression(rng, n, 0.95) * (1 - 0.95**2) ** 0.5 + rng.normal(size=(2, n))


def lagged_copy(rng, n):
    series = autoregression(rng, n + 5, 0.8)
    return series[:-5], series[5:]


def square_of_a_series(rng, n):
    x = autoregression(rng, n, 0.9) * 0.19**0.5
    return x, x**2 + autoregression(rng, n, 0.9) / 2


def shared_volatility(rng, n):
    return np.exp(autoregression(rng, n, 0.97) / 4) * rng.normal(size=(2, n))


RELATED = {
    "walks whose steps correlate at 0.37": (correlated_steps, 250),
    "a shared slow component, and as much noise": (slow_component, 300),
    "a series and its copy five rows later": (lagged_copy, 300),
    "a series and its noisy square": (square_of_a_series, 300),
    "shared volatile spells": (shared_volatility, 300),
}
