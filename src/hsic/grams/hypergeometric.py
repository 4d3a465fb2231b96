"""Exact hypergeometric draws, many at a time and from populations of any size."""

import math
from functools import cache

import numpy as np

from hsic.runtime.arrays import Array

_NUMPY_LIMIT = 10**9
"""NumPy's sampler refuses populations from this size on."""
_TABLE_BITS = 21
"""Populations below 2 to this power get a table of log factorials."""
_FEWEST_DRAWS = 1000
"""For fewer than these, NumPy's loop is faster than operations on arrays."""
_HAT = 2 * math.sqrt(2 * math.exp(-1)), 3 - 2 * math.sqrt(3 * math.exp(-1))
"""Stadlober's constants: the hat's width is the first times the root of (variance + 1/2), plus the second."""


def hypergeometric(good: Array, bad: Array, drawn: Array, rng: np.random.Generator) -> Array:
    """How many of those `drawn` are good. The three arrays have one shape."""
    total = good + bad
    largest = int(total.max(initial=0))
    if largest >= _NUMPY_LIMIT:
        return _by_coin_tosses(good, bad, drawn, rng)
    if good.size < _FEWEST_DRAWS or largest.bit_length() > _TABLE_BITS:
        return rng.hypergeometric(good, bad, drawn)
    table = _log_factorials(max(largest.bit_length(), 16))
    return _by_ratio_of_uniforms(good.ravel(), total.ravel(), drawn.ravel(), table, rng).reshape(good.shape)


@cache
def _log_factorials(bits: int) -> Array:
    """With infinity at both ends, so that entry k + 1 is log k! and a clipped index gives an impossible count."""
    logs = np.log(np.arange(1, 2**bits)).cumsum(dtype=np.longdouble)
    return np.concatenate([[np.inf, 0], logs.astype(float), [np.inf]])


def _by_ratio_of_uniforms(good: Array, total: Array, drawn: Array, table: Array, rng: np.random.Generator) -> Array:
    """Stadlober (1990), as in NumPy, but with log factorials looked up where NumPy computes a dozen for each draw."""
    population, size = np.maximum(total, 2.0), drawn.astype(float)
    share = good / np.maximum(total, 1.0)
    mean = size * share
    width = _HAT[0] * np.sqrt(mean * (1 - share) * (total - size) / (population - 1) + 0.5) + _HAT[1]
    # With k good ones drawn, the four cells of the table, as positions in the log factorials, are these plus or less k.
    cells = np.array([good, drawn, total - good - drawn]) + 1
    mode = ((size + 1) * cells[0] / (total + 2.0)).astype(np.intp)
    hat = np.array([mean + 0.5, width, _log_inverse_chance(mode, cells, table)])
    found, pending = np.empty(len(good), np.int64), np.arange(len(good))
    while len(pending) >= _FEWEST_DRAWS // 4:
        u, v = rng.random((2, len(pending)))
        u = 1 - u
        found[pending] = k = np.floor(hat[0] + hat[1] * (v - 0.5) / u).clip(-1, 2**40).astype(np.intp)
        again = np.flatnonzero(2 * np.log(u) > hat[2] - _log_inverse_chance(k, cells, table))
        pending, cells, hat = pending.take(again), cells.take(again, axis=1), hat.take(again, axis=1)
    found[pending] = rng.hypergeometric(good[pending], total[pending] - good[pending], drawn[pending])
    return found


def _log_inverse_chance(k: Array, cells: Array, table: Array) -> Array:
    """Up to a constant."""
    total = table.take(k + 1, mode="clip")
    for index in (cells[0] - k, cells[1] - k, cells[2] + k):
        total += table.take(index, mode="clip")
    return total


def _by_coin_tosses(good: Array, bad: Array, drawn: Array, rng: np.random.Generator) -> Array:
    # Toss a coin for every item. The heads are a uniformly random subset of nearly the right size, so either keep them
    # all and draw the shortfall from the rest, or draw from among them alone. Each round leaves about the square root.
    kept = np.zeros(good.shape, np.int64)
    while ((drawn > 0) & (drawn < good + bad)).any():
        chance = drawn / np.maximum(good + bad, 1)
        good_heads, bad_heads = rng.binomial(good, chance), rng.binomial(bad, chance)
        short = good_heads + bad_heads < drawn
        kept += short * good_heads
        drawn = drawn - short * (good_heads + bad_heads)
        good, bad = np.where(short, good - good_heads, good_heads), np.where(short, bad - bad_heads, bad_heads)
    return kept + good * (drawn > 0)
