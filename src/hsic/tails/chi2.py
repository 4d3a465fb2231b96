"""Tail probabilities of a weighted sum of independent chi-squared variables.

With shapes a = df / 2, the tail is the integral of prod((1 - 2 w s)**-a) exp(-s q) / (2 pi i s) up a line that passes
between s = 0 and the first branch point. At the saddle point the integrand is as small as the answer, so nothing
cancels and the error is relative. From there the path bends into a hyperbola, along which exp(-s q) decays instead of
oscillating, and the trapezoidal rule converges geometrically.
"""

from typing import overload

import numpy as np
from numpy.typing import ArrayLike

from hsic.runtime.arrays import Array, spans

# Pairs of (tilt of the hyperbola, step), tried in turn. Nearly every integral ends with the first. Terms with many
# degrees of freedom act as a shift of q, which can call for the opposite tilt or a straighter path.
_PATHS = [
    (sign * 0.4 / 2**level, 0.06 / 2**finer) for level in range(6) for finer in (level, level + 1) for sign in (1, -1)
]
# The difference from twice the step measures the error of the coarser sum; that of the finer one is far less.
_AGREEMENT = 1e-8
_LOG_NEGLIGIBLE = -31.0
_LAST_NODE = 700.0  # cosh overflows soon after
_HUGE = 1e50
_BLOCK = 2**15  # numbers in a temporary array, to stay in cache


@overload
def weighted_chi2_sf(q: float, weights: ArrayLike, df: ArrayLike = 1) -> float: ...
@overload
def weighted_chi2_sf(q: Array, weights: ArrayLike, df: ArrayLike = 1) -> Array: ...
@overload
def weighted_chi2_sf(q: ArrayLike, weights: ArrayLike, df: ArrayLike = 1) -> float | Array: ...
def weighted_chi2_sf(q: ArrayLike, weights: ArrayLike, df: ArrayLike = 1) -> float | Array:
    """P(sum(weights[j] * chi2(df[j])) > q) for independent central chi-squared terms.

    `q` is a number, which gives a float, or an array, which gives an array of its shape. `weights` may have either
    sign. `df` is one positive number, or one for each weight, and need not be whole. The relative error is about
    1e-9 however small the probability; below 1e-308, use `weighted_chi2_logsf`.
    """
    with np.errstate(under="ignore"):
        tail = np.exp(weighted_chi2_logsf(q, weights, df))
    return tail if tail.ndim else float(tail)


@overload
def weighted_chi2_logsf(q: float, weights: ArrayLike, df: ArrayLike = 1) -> float: ...
@overload
def weighted_chi2_logsf(q: Array, weights: ArrayLike, df: ArrayLike = 1) -> Array: ...
@overload
def weighted_chi2_logsf(q: ArrayLike, weights: ArrayLike, df: ArrayLike = 1) -> float | Array: ...
def weighted_chi2_logsf(q: ArrayLike, weights: ArrayLike, df: ArrayLike = 1) -> float | Array:
    """The natural logarithm of `weighted_chi2_sf`, accurate also where the probability rounds to 0 or 1."""
    points = _real(q, "q")
    weights, shapes = _terms(weights, df)
    q = points.ravel()
    # Overflow is expected on paths that are then abandoned and at extreme scales, and is dealt with where it arises.
    with np.errstate(all="ignore"):
        if weights.size == 0:
            result = np.where(q < 0, 0.0, -np.inf)
        else:
            # Integrating the tail on the far side of the mean keeps the digits of 1 - p as well.
            scale = np.abs(weights).max()
            upper = q / scale >= 2 * (weights / scale) @ shapes
            result = np.empty(q.size)
            if upper.any():
                result[upper] = _log_tail(q[upper], weights, shapes)
            if not upper.all():
                result[~upper] = np.log1p(-np.exp(_log_tail(-q[~upper], -weights, shapes))) + 0.0  # not -0.0
    return result.reshape(points.shape) if points.ndim else float(result[0])


def _real(values: ArrayLike, name: str) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf":
        raise TypeError(f"{name} must hold real numbers, not values of type {array.dtype}. Convert it to float.")
    if np.isnan(array).any():
        raise ValueError(f"{name} contains NaN. Remove or replace the missing values.")
    return array.astype(float, copy=False)


def _terms(weights: ArrayLike, df: ArrayLike) -> tuple[Array, Array]:
    """The weights other than zero, and half their degrees of freedom."""
    weights, df = _real(weights, "weights"), _real(df, "df")
    if weights.ndim != 1 or weights.size == 0:
        raise ValueError(f"weights has shape {weights.shape}. Pass a one-dimensional list of at least one weight.")
    if np.isinf(weights).any():
        raise ValueError("weights contains an infinite value. Every weight must be finite.")
    if df.ndim and df.shape != weights.shape:
        raise ValueError(f"df has shape {df.shape} for {weights.size} weights. Pass one number, or one per weight.")
    if not 0 < df.min() <= df.max() < np.inf:
        raise ValueError(f"df must be positive and finite, but it runs from {df.min():g} to {df.max():g}.")
    used = weights != 0
    return weights[used], np.full(weights.shape, df / 2)[used]


def _log_tail(q: Array, weights: Array, shapes: Array) -> Array:
    """The log of the upper tail, for q at or above the mean."""
    result = np.full(q.size, -np.inf)
    inside = np.flatnonzero(q < (np.inf if weights.max() > 0 else 0))
    for span in spans(inside.size, min(_BLOCK // weights.size, 512)):
        rows = inside[span]
        result[rows] = _log_tail_inside(q[rows], weights, shapes)
    return result


def _log_tail_inside(q: Array, weights: Array, shapes: Array) -> Array:
    """The log of the upper tail inside the support. The weights get one row for each q."""
    # Change units so that the factors are (1 - ratio * s)**-shape and the saddle lies in 0 < s < 1. The largest
    # weight sets the unit, unless a negative q confines the saddle more tightly.
    largest, total = weights.max(), shapes.sum()
    confined = -q > 4 * (total + 1) * largest
    unit, stretch = np.where(confined, -q, largest), np.where(confined, 4 * (total + 1), 1.0)
    ratios = weights / unit[:, None] * stretch[:, None]
    q = q / unit * stretch / 2

    # Beyond _HUGE, a factor is a pure power and the tail a pure exponential, so the excess comes out in closed form.
    excess = np.maximum(q - _HUGE, 0)
    q = np.minimum(q, _HUGE)
    if ratios.min() < -_HUGE:
        log_ratios = np.log(np.abs(weights)) - (np.log(unit) - np.log(stretch))[:, None]
        excess += np.maximum(log_ratios - np.log(_HUGE), 0) @ shapes
        ratios = np.maximum(ratios, -_HUGE)

    odds = _saddle_odds(q, ratios, shapes)
    saddle = odds / (1 + odds)
    gaps = 1 + (1 - ratios) * odds[:, None]  # (1 - ratio * saddle) * (1 + odds), without cancellation
    reach = ratios * saddle[:, None]
    log_factors = np.where(reach < 0.5, np.log1p(-reach), np.log(gaps / (1 + odds[:, None])))
    log_height = -(log_factors @ shapes) - q * saddle - np.log(odds)

    # With s = saddle + z / (1 + odds), each factor becomes (1 - slope * z)**-shape, and 1 / s is one more of them.
    slopes = np.concatenate([ratios / gaps, -1 / odds[:, None]], axis=1)
    integral = _integral(q / (1 + odds), slopes, np.concatenate([shapes, [1.0]]))
    return log_height + np.log(integral) - excess


def _saddle_odds(q: Array, ratios: Array, shapes: Array) -> Array:
    """The odds s / (1 - s) near the saddle point, which keep their digits at both ends of 0 < s < 1.

    The saddle solves K'(s) - q = 1 + 1 / odds, where K is the cumulant generating function. The left side is concave
    in the odds, so putting its tangent in its place gives a quadratic whose roots climb to the solution.
    """
    floor = 1 / (2 * shapes.sum() + 1 + np.maximum(-q, 0))
    odds, rest = np.ones(q.size), 1 - ratios
    for _ in range(300):
        slopes = ratios / (1 + rest * odds[:, None])
        value, derivative = (slopes @ shapes) * (1 + odds) - q - 1, (slopes * slopes) @ shapes
        # Any crossing point gives the same integral; a fraction of the peak's width away is as good as the saddle.
        found = np.abs(value - 1 / odds) < 0.2 * np.sqrt(derivative + odds**-2) * (1 + odds)
        if found.all():
            break
        intercept = value - derivative * odds
        root = np.abs(intercept) + np.sqrt(intercept * intercept + 4 * derivative)
        odds = np.where(found, odds, np.maximum(np.where(intercept > 0, 2 / root, root / (2 * derivative)), floor))
    return odds


def _integral(q: Array, slopes: Array, shapes: Array) -> Array:
    """The integral of prod((1 - slopes * z)**-shapes) * exp(-q * z) / (2 pi i) upwards through z = 0, for each row."""
    # The nodes must resolve both the peak and the nearest singularity. The sign turns the path to where exp decays.
    width = np.minimum(3 / np.sqrt((slopes * slopes) @ shapes), 1 / np.abs(slopes).max(axis=1))
    signed = np.copysign(width, q)
    q, slopes = q * signed, slopes * signed[:, None]
    result, rows = np.empty(q.size), np.arange(q.size)
    for tilt, step in _PATHS:
        fine, coarse = _trapezoid(q, slopes, shapes, tilt, step)
        result[rows] = fine
        failed = ~(np.abs(fine - coarse) < _AGREEMENT * fine)
        if not failed.any():
            return result * width
        rows, q, slopes = rows[failed], q[failed], slopes[failed]
    raise ValueError("The weighted chi-squared tail did not converge. Keep df between 1e-3 and 1e12.")


def _trapezoid(q: Array, slopes: Array, shapes: Array, tilt: float, step: float) -> tuple[Array, Array]:
    """The integral along z = tilt * (cosh(t) - 1) + i sinh(t), with nodes `step` apart and with every other one."""
    # The lower half of the path mirrors the upper half, and the node at t = 0 contributes exactly 1/2.
    sums = np.full((2, q.size), 0.5)
    rows, start, last = np.arange(q.size), 1, 2 * int(_LAST_NODE / step / 2)
    while rows.size and start < last:
        # Few rows are bound by the cost of a call and many by arithmetic, which short runs of nodes save.
        count = 2 * min(max(_BLOCK // 8 // slopes.size, 6), 48 + start // 2, (last - start + 1) // 2)
        t = step * np.arange(start, start + count)[:, None]
        sinh, cosh = np.sinh(t), np.cosh(t)
        x = tilt * (cosh - 1)
        size, angle = _log_product(x, sinh, slopes, shapes)
        size += np.log(cosh) - x * q
        angle -= sinh * q
        # Once the integrand is negligible the path may go on straight up, where it can only shrink.
        ended = np.logical_or.accumulate(size < _LOG_NEGLIGIBLE)
        terms = np.where(ended, 0, np.exp(size) * (np.cos(angle) + tilt * sinh / cosh * np.sin(angle)))
        # Growth means cancellation: this path is the wrong one.
        terms[(size > 8) & ~ended] = np.nan
        sums[0, rows] += terms.sum(axis=0)
        sums[1, rows] += terms[1::2].sum(axis=0)
        going = ~ended[-1] & ~np.isnan(sums[0, rows])
        rows, q, slopes, start = rows[going], q[going], slopes[going], start + count
    if rows.size:
        # At q = 0 with few degrees of freedom the integrand is still falling as a power of z: a geometric series.
        decay = (shapes.sum() - 1) * step
        sums[:, rows] += terms[-1, going] / np.expm1([[decay], [2 * decay]])
    return sums[0] * (step / np.pi), sums[1] * (2 * step / np.pi)


def _log_product(x: Array, y: Array, slopes: Array, shapes: Array) -> tuple[Array, Array]:
    """The log modulus and the angle of prod((1 - slopes * (x + iy))**-shapes), as nodes by rows.

    Real arithmetic is several times faster than the complex logarithm, and log1p keeps the digits that a large
    shape would magnify.
    """
    size, angle = np.empty((2, len(x), len(slopes)))
    flat, terms = slopes.ravel(), shapes.size
    for span in spans(len(x), _BLOCK // flat.size):
        real, imaginary = x[span] * flat, y[span] * flat
        logs = real - 2
        logs *= real
        logs += imaginary * imaginary
        np.log1p(logs, out=logs)
        np.subtract(1, real, out=real)
        if y[-1, 0] > _HUGE:
            logs = np.where(np.isfinite(logs), logs, 2 * np.log(np.hypot(real, imaginary)))
        size[span] = (logs.reshape(-1, terms) @ shapes).reshape(len(logs), -1)
        angle[span] = (np.arctan2(imaginary, real, out=real).reshape(-1, terms) @ shapes).reshape(len(logs), -1)
    return -0.5 * size, angle
