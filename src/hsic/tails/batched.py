"""The permutation tail of the adaptive test's largest score, without permutations.

One kernel pair's tail is the heavier of two curves. A gamma with the exact first three moments fits where many rows
contribute. Where rare rows dominate, a few coincidences among them give a large score, and their number is Poisson:
a tail that no moment fit reaches. The kernel pairs' tails are then added, less their overlap.

benchmarks/fit_tail.py fits the four constants to permutation tails down to 1e-8, for smooth, tied, sparse and
categorical margins, and shows what each buys. benchmarks/screen.py measures the error rates on other samples.
"""

from typing import NamedTuple

import numpy as np

from hsic.runtime.arrays import Array
from hsic.tails.moments import EDGE_PATTERNS

_BOUND = 0.7
"""How much faster than a Poisson count's the tail falls as the correlation nears 1, which it cannot pass."""
_SMOOTH = 1.7
"""How much faster both tails fall as CKA nears 1, where neither side has just two values."""
_SEPARATION = 0.52
"""How quickly kernels that differ become separate chances of a large score."""
_MARGIN = 0.185
"""The share added to a p-value for each factor of e below 0.05. The lesser axes, which are left out, add to a tail.
It is above the best fit, so that two sparse columns overstate the evidence by less than a factor of 2."""


class NullShape(NamedTuple):
    """For each kernel, figures of its U-centred matrix scaled to norm 1. None of them grows with the number of rows."""

    cycles: Array
    """The trace of its cube, which sets the skewness of the limiting distribution."""
    cubes: Array
    """The sum of its cubed entries, times n; large where few pairs of rows are alike."""
    lead: Array
    """The coefficient of its leading axis."""
    peakedness: Array
    """How far a few rows dominate that axis: its skewness or the root of its excess kurtosis."""
    two_valued: Array
    """1 where that axis takes two values only, and near 0 where it is spread out."""
    separation: Array
    """The sine of its angle to the nearest earlier kernel."""


def skewness(x: NullShape, y: NullShape, n: Array) -> Array:
    """The exact skewness of scores under random pairing: pairs by x's kernels by y's kernels."""
    n = n.astype(float)
    # The chance that k given rows fall on k given places, in units of the variance; 0 where there are not k rows.
    chances = [(n * (n - 3) / 2) ** 1.5]
    for k in range(6):
        chances.append(chances[-1] * (n > k) / np.maximum(n - k, 1))
    both_cubes, mixed, both_cycles = (
        (sum(terms * s**power * t ** (2 - power) * chances[k] for terms, k, s, t in EDGE_PATTERNS) / n**power)
        .astype(np.float32)
        .reshape(-1, 1)
        for power in (2, 1, 0)
    )
    with_cycles, with_cubes = both_cycles * x.cycles + mixed * x.cubes, mixed * x.cycles + both_cubes * x.cubes
    return _outer(with_cycles, y.cycles) + _outer(with_cubes, y.cubes)


def _outer(x: Array, y: Array) -> Array:
    # Faster than broadcasting, whose inner loop would be only as long as y's kernels are many.
    return (x.repeat(y.shape[1], axis=1) * np.tile(y, x.shape[1])).reshape(len(x), x.shape[1], y.shape[1])


def _mills(z: Array) -> Array:
    """The normal tail over exp(-z**2 / 2), to 0.3% for z >= 0 (Borjesson and Sundberg 1979)."""
    return 0.39894 / (0.661 * z + 0.339 * np.sqrt(z * z + 5.51))


def log_gamma_tail(z: Array, skew: Array, damping: Array | float = 0.0) -> Array:
    """By the saddle point, with Stirling's error taken out so that it holds for very large skewness too."""
    shape, excess = 4 / skew**2, z * skew / 2
    rate = shape * (excess - np.log1p(excess)) * (1 + damping)
    return np.log(_mills(z) / np.sqrt(1 + 1 / (2 * np.pi * shape))) - rate


def _log_poisson_tail(z: Array, lead: Array, jump: Array, bound: Array, damping: Array) -> Array:
    """The tail of lead * (s**2 - jump * s - 1) / sqrt(2), where s is a standardised Poisson count."""
    share = np.minimum(lead * lead, 1)
    count = jump / 2 + np.sqrt(jump**2 / 4 + 1 + z * 2**0.5 / lead)
    excess = count * jump
    rate = ((1 + excess) * np.log1p(excess) - excess) / jump**2 * (1 + bound * count**2 + damping / (1 + excess))
    return np.log(_mills(count) * np.sqrt(1 + excess) / share) - rate


def log_tail(thresholds: Array, x: NullShape, y: NullShape, n: Array, live: Array) -> Array:
    """The logarithm of the chance that any score reaches its threshold, for each pair of columns.

    `thresholds`, and `live`, which marks those that take part, are pairs by x's kernels by y's kernels.
    """
    rows = n.astype(np.float32)[:, None]
    z = np.maximum(thresholds.astype(np.float32), 0)
    skew = np.maximum(skewness(x, y, n), 0.02)
    jump = np.maximum(_outer(x.peakedness / np.sqrt(rows), y.peakedness), 0.003)
    bound = (1 - _outer(x.two_valued, y.two_valued)) * (_BOUND / rows[:, None])
    damping = _outer((1 - x.two_valued) * (_SMOOTH * 2 / (rows * (rows - 3))), 1 - y.two_valued) * z * z
    lead = _outer(x.lead, y.lead)
    logs = np.maximum(log_gamma_tail(z, skew, damping), _log_poisson_tail(z, lead, jump, bound, damping))
    logs[~live] = -1e30
    top = np.minimum(logs.reshape(len(n), -1).max(axis=1), 0)

    power = _SEPARATION * np.cbrt(np.maximum(-top, 0.5))[:, None]
    shares = np.exp(np.clip(logs - top[:, None, None], -60, 0))
    shares *= _outer(*(1 - (1 - side.separation) ** power for side in (x, y)))
    others, largest = np.maximum(shares.sum(axis=(1, 2)) - 1, 0), np.exp(top.astype(float))
    log_sum = np.minimum(top + np.log1p((1 - largest) * others / (1 + largest * others / 2)), 0)
    log_sum += np.log1p(_MARGIN * np.maximum(-log_sum - 3, 0))

    # Below its mean, the tail is joined by a straight line to 1 at the least score that is likely.
    lowest = -np.minimum(2 / (skew * live + 1e-9).reshape(len(n), -1).max(axis=1), 1.3)
    score = np.where(live, thresholds, np.inf).reshape(len(n), -1).min(axis=1)
    way = (score / lowest).clip(1e-300, 1)
    return np.where(score < 0, np.log(way + (1 - way) * np.exp(log_sum)), log_sum)
