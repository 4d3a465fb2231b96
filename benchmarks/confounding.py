"""Designs in which x and y follow z, and share nothing else unless a `link` is asked for.

Each takes a generator, the number of rows and two standard normal noises, and returns x, y and z.
"""

from pathlib import Path

import numpy as np
from scipy import stats

PUBLIC = Path(__file__).resolve().parents[2] / "shared" / "data"


def draw(design, n, seed, link=0.0):
    """One sample, in which the noises have correlation `link`."""
    rng = np.random.default_rng([seed, n])
    e, f = rng.normal(size=(2, n))
    return design(rng, n, e, link * e + (1 - link**2) ** 0.5 * f)


def normal(columns, trend, noise=0.5):
    def design(rng, n, e, f):
        z = rng.normal(size=(n, columns))
        return trend(z) + noise * e, trend(z) + noise * f, z

    return design


def at_sites(count, outcome):
    """`outcome` takes the two effects of each row's site, a number and a noise."""

    def design(rng, n, e, f):
        sites = count or n // 5
        site, z, effects = rng.integers(sites, size=n), rng.normal(size=n), rng.normal(size=(2, sites))
        return *(outcome(*effects[:, site], z, each) for each in (e, f)), {"site": site.astype(str), "z": z}

    return design


def by_day(trend):
    return lambda rng, n, e, f: (trend(np.arange(n)) + e / 2, trend(np.arange(n)) + f / 2, np.arange(n))


def counts(mean, noise):
    return stats.poisson.ppf(stats.norm.cdf(noise), mean)


def bands(rng, n, e, f):
    """With a link, the bands are those of an age that is reported with an error."""
    age = rng.uniform(18, 90, n)
    error = 10.0 * (abs(np.corrcoef(e, f)[0, 1]) > 10)
    return age + error * e >= 65, np.digitize(age + error * f, [40, 65]), age


def two_labels(rng, n, e, f):
    a, b, z = rng.integers(8, size=n), rng.integers(6, size=n), rng.normal(size=n)
    trend = rng.normal(size=(8, 6))[a, b] + rng.normal(size=6)[b] * z
    return trend + e / 2, trend + f / 2, {"a": a.astype(str), "b": b.astype(str), "z": z}


def spread_by_rule(rng, n, e, f):
    z = rng.normal(size=(n, 4))
    spread = 1 + 2.0 * ((z[:, 0] > 0.3) & (z[:, 2] < 0.5))
    return spread * e, spread * f, z


def yes_or_no(rng, n, e, f):
    z = rng.normal(size=(n, 4))
    risk = 1.5 * (z[:, 0] > 0.5) + z[:, 1] * (z[:, 2] > 0) - 0.5
    return risk + e > 0, risk + f > 0, z


def off_grid_cycle(rng, n, e, f):
    time, z = rng.uniform(0, 1000, n), rng.normal(size=n)
    trend = 2 * (time / 29.53 % 1) + z / 2
    return trend + e / 2, trend + f / 2, np.column_stack([time, z])


ORDINARY = {
    "counts at 20 sites": at_sites(20, lambda a, b, z, e: counts(np.exp(1 + a + 0.7 * z), e)),
    "a slope at each of 30 sites": at_sites(30, lambda a, b, z, e: a * z + e),
    "bands of age": bands,
    "weekends": by_day(lambda day: day % 7 > 4),
    "two rules": normal(5, lambda z: 1.0 * ((z[:, 0] > 0) & (z[:, 1] > -0.5)) + (z[:, 2] > 1) * (z[:, 3] < 0)),
    "a step in the sum": normal(5, lambda z: 1.0 * (z.sum(axis=1) > 0)),
    "a wave times a column": normal(5, lambda z: np.sin(2 * z[:, 0]) * z[:, 4]),
    "the largest column": normal(5, lambda z: 1.5 * z.max(axis=1)),
}
FURTHER = {
    "a line for every five rows": at_sites(None, lambda a, b, z, e: a + b * z + e),
    "a curve at each of 15 sites": at_sites(15, lambda a, b, z, e: np.sin(2 * z + 2 * a) + b + e / 2),
    "yes or no at 25 sites": at_sites(25, lambda a, b, z, e: a + b * z + e > 0),
    "two crossed labels": two_labels,
    "hours and weekends": by_day(lambda hour: 1.0 * (hour % 24 > 8) * (hour % 168 < 120) + hour / len(hour)),
    "a sawtooth": off_grid_cycle,
    "a staircase": normal(2, lambda z: np.floor(2 * z[:, 0]) + z[:, 1] ** 2 / 2),
    "exclusive or": normal(4, lambda z: 1.0 * ((z[:, 0] > 0.2) ^ (z[:, 1] > -0.3))),
    "a rule of three in ten columns": normal(10, lambda z: 2.0 * (z[:, 1:4] > -0.4).all(axis=1) + np.tanh(z[:, 7])),
    "a slope that a rule turns on": normal(4, lambda z: (z[:, 0] > 0) * (1 + z[:, 1])),
    "inside a sphere": normal(3, lambda z: 1.0 * (np.square(z - 0.3).sum(axis=1) < 2.5)),
    "two oblique steps": normal(4, lambda z: 1.0 * (z[:, 0] > z[:, 1]) + (z[:, 2] + z[:, 3] / 2 > 0.5)),
    "the least of three": normal(5, lambda z: 1.5 * (z[:, :3] * [1, 2, -1]).min(axis=1)),
    "the median column": normal(5, lambda z: 2 * np.median(z, axis=1)),
    "a checkerboard": normal(2, lambda z: np.floor(1.5 * z).sum(axis=1) % 2),
    "spread set by a rule": spread_by_rule,
    "yes or no by rules": yes_or_no,
}
