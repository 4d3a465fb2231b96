"""From the best correlation in a sample to an estimate of the population's, with its interval."""

from typing import Any

import numpy as np

from hsic.runtime.arrays import Array

_ERRORS = 1.05 * 1.96
"""Half an interval. Choosing the functions adds about a tenth to the variance; benchmarks/strength.py checks that."""


def without_overfit(correlation: Array, x_share: Any, y_share: Any) -> Array:
    """The canonical correlation rho at which a sample's tends to `correlation`; 0 if chance alone reaches that.

    The shares c are each side's free coefficients for each row. The limit of the square is
    (rho**2 (1 - c1) + c1) (rho**2 (1 - c2) + c2) / rho**2 (Bao, Hu, Pan and Zhou 2019), a quadratic in rho**2.
    """
    c1, c2 = np.minimum(x_share, 0.95), np.minimum(y_share, 0.95)
    a, b = (1 - c1) * (1 - c2), correlation**2 - c1 - c2 + 2 * c1 * c2
    discriminant = b**2 - 4 * a * c1 * c2
    square = np.where((b > 0) & (discriminant >= 0), (b + np.sqrt(discriminant.clip(0))) / (2 * a), 0)
    return np.sqrt(square.clip(0, 1))


def estimate(correlation: Array, influence: Array, n: Any, x_free: Any, y_free: Any) -> Array:
    """The strength and the two ends of its 95% interval, along the first axis.

    `influence` is the variance of f g - r (f**2 + g**2) / 2 over the rows, which is n times that of r for data of any
    distribution. The interval is symmetric in Fisher's z. The last arguments count each side's free coefficients.
    """
    r = np.clip(correlation, 0, 1 - 1e-12)
    # The variance is 1 for unrelated columns, and a sparse table's own estimate of it is often far too small.
    error = np.sqrt(np.maximum(influence, (1 - r**2) ** 6) / np.maximum(n - 3, 1e-9)) / (1 - r**2)
    # A table with no row off its diagonal has no variance of its own, and three such rows may have been missed.
    exact = r > 1 - 1e-9
    ends = np.tanh(np.arctanh(r) + _ERRORS * np.multiply.outer([0, -1, 1], error))
    ends = np.where(exact, np.stack([np.ones_like(r), 1 - 6 / np.maximum(n, 1) + 0 * r, np.ones_like(r)]), ends)
    rows = np.maximum(n - 1, 1)
    return without_overfit(ends.clip(0), x_free / rows, y_free / rows)


def hidden(n: Any, x_free: Any, y_free: Any) -> Array:
    """The least upper end of an interval: a correlation that barely lifts a fit above what chance gives it."""
    x_share, y_share = np.minimum(x_free / n, 1), np.minimum(y_free / n, 1)
    chance = np.sqrt(x_share * (1 - y_share)) + np.sqrt(y_share * (1 - x_share))
    return without_overfit(np.minimum(chance + np.sqrt(0.5 / n), 1), x_share, y_share)


def normal_score(chi_square: Any, freedom: Any) -> Array:
    """The normal deviate with about the same upper tail, by the cube root of Wilson and Hilferty."""
    variance = 2 / (9 * np.maximum(freedom, 1))
    return np.asarray((np.cbrt(chi_square / np.maximum(freedom, 1)) - 1 + variance) / np.sqrt(variance))
