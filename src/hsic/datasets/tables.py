"""Made-up tables whose true relations are known, each a dictionary from column names to arrays.

Every function of `hsic` takes such a dictionary, as do `pandas.DataFrame` and `polars.DataFrame`. The seed is 0 unless
given, so a table is the same at each call.
"""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_count, require_memory
from hsic.runtime.randomness import Seed

Columns = dict[str, Array]


class ExampleTable(Protocol):
    def __call__(self, n: int = ..., *, rng: Seed = 0) -> Columns: ...


TABLES: dict[str, ExampleTable] = {}
"""Every table, by name."""


def _table(rows: int) -> Callable[[Callable[[int, np.random.Generator], Columns]], ExampleTable]:
    def register(draw: Callable[[int, np.random.Generator], Columns]) -> ExampleTable:
        def generate(n: int = rows, *, rng: Seed = 0) -> Columns:
            require_count("n", n)
            require_memory(200.0 * n, f"A table of {n:,} rows", "Choose a smaller n.")
            return draw(n, np.random.default_rng(rng))

        generate.__name__ = generate.__qualname__ = draw.__name__
        generate.__doc__ = draw.__doc__
        TABLES[draw.__name__] = generate
        return generate

    return register


@_table(rows=340)
def birds(n: int, rng: np.random.Generator) -> Columns:
    """Three species of seabird: labels (species, island, sex) and numbers (bill_length, bill_depth, wing, mass).

    The island depends on the species alone. Bill depth falls with mass over all birds, and rises with it within each
    species. One bird in 30 lacks its sex, and one in 100 its bill length.
    """
    species, male = rng.integers(3, size=n), rng.integers(2, size=n)
    island = np.where(rng.random(n) < 0.7, species, rng.integers(3, size=n))
    size = 0.7 * rng.standard_normal(n) + 1.2 * (male - 0.5)

    def measure(means: list[float], deviation: float) -> Array:
        return np.array(means)[species] + deviation * (size + 0.6 * rng.standard_normal(n))

    table = {
        "species": np.array(["petrel", "shearwater", "fulmar"], object)[species],
        "island": np.array(["North", "Middle", "South"], object)[island],
        "sex": np.array(["female", "male"], object)[male],
        "bill_length": measure([31, 40, 38], 2).round(1),
        "bill_depth": measure([14.5, 14, 11], 0.8).round(1),
        "wing": measure([255, 270, 310], 8).round(),
        "mass": measure([480, 500, 760], 55).round(),
    }
    table["sex"][rng.choice(n, n // 30, replace=False)] = None
    table["bill_length"][rng.choice(n, n // 100, replace=False)] = np.nan
    return table


@_table(rows=270)
def geyser(n: int, rng: np.random.Generator) -> Columns:
    """Minutes that an eruption lasted, and minutes of waiting for the next. Both fall in two clumps."""
    eruption = np.where(rng.random(n) < 0.35, 2.0, 4.3) + 0.35 * rng.standard_normal(n)
    return {"eruption": eruption.round(2), "waiting": (33 + 11 * eruption + 6 * rng.standard_normal(n)).round()}


@_table(rows=300)
def stations(n: int, rng: np.random.Generator) -> Columns:
    """Weather stations. Altitude lowers the temperature and raises the rainfall, and nothing else links those two.

    Sunshine is least in the middle altitudes.
    """
    altitude = 2000 * rng.beta(1.2, 2.5, n)
    return {
        "altitude": altitude.round(),
        "temperature": rng.normal(11 - 0.006 * altitude, 0.8).round(1),
        "rainfall": (600 * rng.lognormal(altitude / 1800, 0.15)).round(),
        "sunshine": rng.normal(1500 + 0.0004 * (altitude - 700) ** 2, 70).round(),
    }


@_table(rows=800)
def pathway(n: int, rng: np.random.Generator) -> Columns:
    """Five proteins with a known causal graph: ligand → kinase ← inhibitor, and kinase → factor → product.

    The factor responds to the square of the kinase, which correlation misses.
    """
    ligand, inhibitor, *noise = rng.standard_normal((5, n))
    kinase = np.tanh(ligand) - np.tanh(inhibitor) + 0.5 * noise[0]
    factor = kinase**2 + 0.7 * noise[1]
    product = 2 * np.tanh(factor / 2) + 0.5 * noise[2]
    return {"ligand": ligand, "inhibitor": inhibitor, "kinase": kinase, "factor": factor, "product": product}


@_table(rows=240)
def visits(n: int, rng: np.random.Generator) -> Columns:
    """Four visits of each patient, at one of three clinics. Pulse rises with dose.

    Weight and pressure are unrelated, but each stays near its patient's own level, so rows are not independent.
    """
    patient = np.arange(n) // 4
    own_weight, own_pressure = rng.standard_normal((2, patient[-1] + 1))[:, patient]
    dose = rng.choice([0.0, 5.0, 10.0, 20.0], n)
    return {
        "patient": patient + 1,
        "clinic": np.array(["east", "west", "central"], object)[patient % 3],
        "dose": dose,
        "pulse": rng.normal(68 + 3 * np.sqrt(dose), 6).round(),
        "weight": rng.normal(76 + 12 * own_weight, 1).round(1),
        "pressure": rng.normal(125 + 14 * own_pressure, 3).round(),
    }


@_table(rows=360)
def economy(n: int, rng: np.random.Generator) -> Columns:
    """Monthly series in time order. Interest follows the inflation of three months before.

    Unemployment drifts slowly, and prices and population trend upwards; none of those three is related to any other.
    """
    lag = 3
    inflation = 3 + 0.5 * _autoregression(n + lag, 0.8, rng)
    return {
        "inflation": inflation[lag:].round(2),
        "interest": rng.normal(1 + inflation[:-lag], 0.4).round(2),
        "unemployment": (6 + 0.25 * _autoregression(n, 0.97, rng)).round(2),
        "prices": (100 + rng.normal(0.25, 0.6, n).cumsum()).round(2),
        "population": (5000 + rng.normal(3, 4, n).cumsum()).round(1),
    }


def _autoregression(n: int, memory: float, rng: np.random.Generator) -> Array:
    """The stationary series s[t] = memory * s[t - 1] + a standard normal shock."""
    from scipy.signal import lfilter

    shocks = rng.standard_normal(n)
    shocks[0] /= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], shocks)
