"""The permutation tail of the adaptive test's largest score, without permutations.

One kernel pair's tail is the heavier of two curves. A gamma with the exact first three moments fits where many rows
contribute. Where rare rows dominate, a few coincidences among them give a large score, and their number is Poisson:
a tail that no moment fit reaches. The kernel pairs' tails are then added, less their overlap.
"""

import numpy as np

from hsic.inference.screening.margins import Shape
from hsic.runtime.arrays import Array

_BODY = 0.5
"""Below this score the tail is joined to 1 by a straight line."""


def skewness(x: Shape, y: Shape, n: Array) -> Array:
    """The exact skewness of scores under random pairing: pairs by x's kernels by y's kernels."""
    n = n.astype(float)[:, None, None]
    # The chance that so many given rows fall on so many given places; 0 where there are not that many rows.
    two = 1 / (n * (n - 1))
    three = two / (n - 2)
    four = three / (n - 3)
    five = four * (n > 4) / np.maximum(n - 4, 1)
    six = five * (n > 5) / np.maximum(n - 5, 1)
    unit = (n * (n - 3) / 2) ** 1.5
    both_cycles = (unit * (8 * three + 24 * four + 48 * five + 64 * six)).astype(np.float32)
    mixed = (unit / n * (-24 * four - 96 * five - 128 * six)).astype(np.float32)
    both_cubes = (unit / n**2 * (4 * two + 24 * three + 80 * four + 192 * five + 256 * six)).astype(np.float32)
    cycles, cubes = x.cycles[:, :, None], x.cubes[:, :, None]
    with_cycles, with_cubes = both_cycles * cycles + mixed * cubes, mixed * cycles + both_cubes * cubes
    return with_cycles * y.cycles[:, None, :] + with_cubes * y.cubes[:, None, :]


def _mills(z: Array) -> Array:
    """The normal tail over exp(-z**2 / 2), to 0.3% for z >= 0 (Borjesson and Sundberg 1979)."""
    return 0.39894 / (0.661 * z + 0.339 * np.sqrt(z * z + 5.51))


def _log_gamma_tail(z: Array, skew: Array) -> Array:
    shape, excess = 4 / skew**2, z * skew / 2
    factor = _mills(z + skew / 3) / np.sqrt(1 + 1 / (2 * np.pi * shape))
    return np.log(factor) - shape * (excess - np.log1p(excess))


def _log_poisson_tail(z: Array, lead: Array, jump: Array) -> Array:
    """The tail of lead * (s**2 - jump * s - 1) / sqrt(2) plus normal noise, where s is a standardised Poisson count."""

    def count_for(score: Array) -> Array:
        return jump / 2 + np.sqrt(jump**2 / 4 + 1 + score * 2**0.5 / lead)

    excess = count_for(z) * jump
    # The other axes help to reach z, by as much as the slope of this tail makes worth their while.
    slope = np.log1p(excess) / (excess * lead * 2**0.5)
    count = count_for(z - np.minimum(slope * np.maximum(1 - lead**2, 0), z) / 2)
    excess = count * jump
    rate = ((1 + excess) * np.log1p(excess) - excess) / jump**2
    return np.log(_mills(count) * np.sqrt(1 + excess) / np.minimum(lead, 1) ** 2) - rate


def log_tail(score: Array, priors: Array, x: Shape, y: Shape, n: Array, live: Array) -> Array:
    """The logarithm of the chance that the largest of scores * priors reaches `score`, for each pair of columns.

    `live` marks the pairs of kernels that take part.
    """
    scores = (score[:, None, None] / priors).astype(np.float32)
    z = np.maximum(scores, _BODY)
    skew = np.maximum(skewness(x, y, n), 0.02)
    rarity = x.rarity / np.sqrt(n, dtype=np.float32)[:, None]
    jump = np.maximum(rarity[:, :, None] * y.rarity[:, None, :], 0.003)
    lead = x.lead[:, :, None] * y.lead[:, None, :]
    logs = np.maximum(_log_gamma_tail(z, skew), _log_poisson_tail(z, lead, jump))
    logs = np.where(live, logs, -1e30)
    top = logs.max(axis=(1, 2))
    shares = np.exp(np.maximum(logs - top[:, None, None], -60))
    depth = np.sqrt(np.maximum(-top, 0.5))[:, None]
    x_new, y_new = (np.minimum(side.novelty * depth * 0.8, 1) for side in (x, y))
    x_new[:, 0] = y_new[:, 0] = 1
    total = np.maximum(np.einsum("pa,pab,pb->p", x_new, shares, y_new), 1)
    return np.minimum(top.astype(float) + np.log(total), 0)
