"""Designs in which x and y follow z, and share nothing else unless a `link` is asked for.

Each takes a generator, the number of rows and two standard normal noises, and returns x, y and z.
"""

from pathlib import Path

import numpy as np
from scipy import stats

PUBLIC = Path(__file__).resolve().parents[2] / "shared" / "data"


def draw(design, n, seed, link=0.0, copy=0):
    """One sample, in which the noises have correlation `link`. Each `copy` has the same z and new noises."""
    e, f = np.random.default_rng([seed, n, 1 + copy]).normal(size=(2, n))
    return design(np.random.default_rng([seed, n]), n, e, link * e + (1 - link**2) ** 0.5 * f)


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
    age = rng.uniform(18, 90, n)
    return age >= 65, np.digitize(age, [40, 65]), age


def on_public(file, columns, trend):
    """z is the complete rows of these columns of a public table, or n of them. The trend is scaled to deviation 1."""

    def design(rng, n, e, f):
        import pandas as pd

        z = pd.read_csv(PUBLIC / file)[columns].dropna()
        z = z.sample(min(n, len(z)), random_state=rng).reset_index(drop=True)
        shared = np.asarray(trend(*(z[name] for name in columns)), float)
        return shared / shared.std() + e[: len(z)] / 2, shared / shared.std() + f[: len(z)] / 2, z

    return design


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
    "bands of age, with noise": normal(1, lambda z: 1.0 * np.digitize(z[:, 0], [-0.5, 0.3, 1])),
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
REAL = {
    "penguins": on_public(
        "penguins.csv",
        ["species", "sex", "body_mass_g", "flipper_length_mm"],
        lambda species, sex, mass, flipper: (
            np.log(mass) * (4 + (species == "Gentoo")) / 5 + (sex == "male") * flipper / 200
        ),
    ),
    "Sachs": on_public(
        "sachs.csv",
        ["raf", "pka", "pkc", "p38"],
        lambda raf, pka, pkc, p38: np.log(raf) * (pka > 300) + np.log(pkc + p38),
    ),
    "weather stations": on_public(
        "weather_stations.csv",
        ["altitude", "latitude", "longitude"],
        lambda altitude, north, east: np.sqrt(altitude + 10) / 6 + np.sin(north) * np.cos(east / 2) + (altitude > 600),
    ),
}

# Each design takes z, the sum s of its columns over the root of their number, and two normal noises.
SMOOTH = {
    "linear": lambda z, s, e, f: (s + e / 2, s + f / 2),
    "sinusoidal": lambda z, s, e, f: (np.sin(2 * s) + e / 2, np.sin(2 * s) + f / 2),
    "variance only": lambda z, s, e, f: (np.exp(s / 2) * e, np.exp(s / 2) * f),
    "tanh and quadratic": lambda z, s, e, f: (np.tanh(s) + e / 2, s**2 / 2 + s + f / 2),
}


def shared(trend):
    return lambda z, s, e, f: (trend(z, s) + e / 2, trend(z, s) + f / 2)


STRESS = {
    "sin(3s)": shared(lambda z, s: np.sin(3 * s)),
    "a sine in each column": shared(lambda z, s: np.sin(2 * z).sum(axis=1) / z.shape[1] ** 0.5),
    "product of two columns": shared(lambda z, s: z[:, 0] * z[:, -1]),
    "little noise": lambda z, s, e, f: (s + e / 10, s + f / 10),
    "spread 0.3 + abs(s)": lambda z, s, e, f: ((0.3 + abs(s)) * e, (0.3 + abs(s)) * f),
    "a lognormal column": shared(lambda z, s: np.exp(1.5 * z[:, 0])),
    "distorted after the noise": lambda z, s, e, f: (np.exp(s + e / 2), (s + f / 2) ** 3),
    "binary": lambda z, s, e, f: (s + e / 2 > 0, s + f / 2 > 0),
    "step in s": shared(lambda z, s: 1.0 * (s > 0)),
    "sine of one column times another": shared(lambda z, s: np.sin(2 * z[:, 0]) * z[:, -1]),
    "largest column": shared(lambda z, s: 1.5 * z.max(axis=1)),
}
# What is added to y's noise. With nothing added, the row gives the level.
DEPENDENT = {
    "none": lambda z, e, f: f,
    "linear": lambda z, e, f: f + 0.15 * e,
    "quadratic": lambda z, e, f: f + 0.15 * (e**2 - 1),
    "spread": lambda z, e, f: f * np.exp(0.15 * e),
    "changes sign with z": lambda z, e, f: f + 0.2 * e * z[:, 0],
}


def with_columns(design, columns):
    """One of the designs just above, in the form of the others."""

    def drawn(rng, n, e, f):
        z = rng.normal(size=(n, columns))
        return *design(z, z.sum(axis=1) / columns**0.5, e, f), z

    return drawn
