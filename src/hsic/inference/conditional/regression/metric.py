"""The directions in z along which a target changes.

With those stretched and the others shrunk, a trend along one mixture of many columns is about as easy to fit as a
trend along one column. The metric is the average gradient outer product of a fit (Samarov 1993; Trivedi et al. 2014).
"""

from dataclasses import dataclass

import numpy as np

from hsic.grams.factor import product
from hsic.inference.conditional.columns import standardised
from hsic.kernels.median import spread_rows
from hsic.runtime.arrays import Array

WIDTH = 0.7
"""The bandwidth of the radial basis functions, for points whose variances add up to 1."""
_RIDGES = 10.0 ** np.arange(-4, 3)
_FREQUENCIES = 1024


def radial_basis(points: Array, centres: Array, width: float) -> Array:
    """Rows by centres: Gaussian radial basis functions, in float32."""
    points, centres = (points / width).astype(np.float32), (centres / width).astype(np.float32)
    exponents = points @ centres.T
    exponents -= np.einsum("ij,ij->i", points, points)[:, None] / 2
    exponents -= np.einsum("ij,ij->i", centres, centres) / 2
    # Denormal numbers slow a matrix product many times over.
    return np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)


@dataclass(frozen=True)
class _Fit:
    metric: Array
    loss: float
    errors: Array
    """Rows by targets, each row left out in turn."""
    stretch: Array
    """The mean outer product of the fit's gradient with itself."""


def learn_metric(points: Array, targets: Array, *, waves: bool = True) -> Array:
    """A matrix to multiply `points` by, after which their variances add up to 1. With `waves`, fast ones are sought."""
    n, d = points.shape
    metric = _metric(points, np.eye(d))
    if d == 1:
        return metric
    targets, centres = standardised(targets), spread_rows(points, min(n // 2, 32 + 4 * min(d, 24)))
    best = _descend(points, centres, targets, metric)
    # Wide radial basis functions are blind to a fast wave, so they never turn towards it.
    if waves and (wave := _strongest_wave(points[:: -(-n // 500)], best.errors[:: -(-n // 500)])) is not None:
        start = _metric(points, np.outer(wave, wave) / (wave @ wave) + 0.1 * best.metric @ best.metric.T)
        best = min(best, _descend(points, centres, targets, start), key=lambda fit: fit.loss)
    return best.metric


def refined(points: Array, targets: Array, metric: Array) -> Array:
    """`metric`, learned further with more centres."""
    centres = spread_rows(points, int(min(4 * len(points) ** 0.5, 250)))
    return _descend(points, centres, standardised(targets), softened(points, metric)).metric


def softened(points: Array, metric: Array) -> Array:
    """`metric` with some of the shrunken directions given back, for a trend that depends weakly on many."""
    lengths = np.linalg.norm(metric, axis=0)
    return _metric(points, (metric * lengths**-0.9) @ metric.T)


def _metric(points: Array, stretch: Array) -> Array:
    values, directions = np.linalg.eigh(stretch)
    metric = directions * np.sqrt(np.maximum(values, 1e-4 * values[-1]) + 1e-200)
    return metric / (np.sqrt((points @ metric).var(axis=0).sum()) or 1.0)


def _descend(points: Array, centres: Array, targets: Array, metric: Array) -> _Fit:
    """Take each metric from the gradients of the last one's fit, until the leave-one-out error stops falling."""
    best = fit = _fit(points, centres, targets, metric)
    for _ in range(9):
        fit = _fit(points, centres, targets, _metric(points, fit.stretch))
        gain = best.loss - fit.loss
        best = fit if gain > 0 else best
        if gain < 0.005:
            break
    return best


def _fit(points: Array, centres: Array, targets: Array, metric: Array) -> _Fit:
    (n, d), moved, anchors = points.shape, points @ metric, centres @ metric
    # The fewer directions there are, the narrower the functions can be.
    raw = radial_basis(moved, anchors, WIDTH * (1 - 0.4 * moved[:, -1].var()))
    basis = raw - raw.mean(axis=0)
    spectrum, vectors = np.linalg.eigh(product(basis, basis))
    scores = vectors.T @ product(basis, targets)
    errors = leave_one_out(basis @ vectors.astype(basis.dtype), spectrum, scores, targets, _RIDGES, n)
    squares = mean_squares(errors)
    chosen, noise = squares.argmin(axis=0), squares.min(axis=0)
    coefficients = vectors @ (scores / (spectrum[:, None] + _RIDGES[chosen])) / np.sqrt(noise)
    pulls = coefficients[:, :, None] * np.column_stack([anchors, np.ones(len(anchors))])[:, None]
    sums = (raw @ pulls.reshape(len(anchors), -1).astype(raw.dtype)).reshape(n, -1, d + 1)
    gradients = (sums[..., :d] - sums[..., d:] * moved[:, None]).reshape(-1, d) @ metric.T
    return _Fit(metric, np.log(noise).mean(), errors[chosen, :, np.arange(len(chosen))].T, gradients.T @ gradients / n)


def _strongest_wave(points: Array, errors: Array) -> Array | None:
    """Of many fixed frequencies, the one that the errors follow most, if they follow it more than noise would."""
    rng = np.random.default_rng(0)
    frequencies = rng.standard_normal((points.shape[1], _FREQUENCIES))
    frequencies *= rng.uniform(2, 5, _FREQUENCIES) / np.linalg.norm(frequencies, axis=0)
    angles, errors = points.astype(np.float32) @ frequencies.astype(np.float32), standardised(errors).T
    power = (np.square(errors @ np.cos(angles)) + np.square(errors @ np.sin(angles))) / len(points)
    best = power.max(axis=0).argmax()
    return frequencies[:, best] if power[:, best].max() > np.log(power.size) + 2 else None


def leave_one_out(axes: Array, spectrum: Array, scores: Array, targets: Array, ridges: Array, n: int) -> Array:
    """Ridges by rows by targets: what each row's error would be if it were left out of the fit.

    `axes` holds some of the n rows of a centred basis, rotated so that its cross-products are diag(spectrum), and
    `scores` the cross-products of that basis with the targets.
    """
    gains = 1 / (spectrum[:, None] + ridges)
    coefficients = (gains[:, :, None] * scores[:, None]).reshape(len(spectrum), -1)
    fitted = (axes @ coefficients.astype(axes.dtype)).reshape(len(axes), len(ridges), -1)
    free = np.maximum(1 - 1 / n - np.square(axes) @ gains.astype(axes.dtype), 1e-4)
    return ((targets[:, None].astype(axes.dtype) - fitted) / free[:, :, None]).swapaxes(0, 1)


def mean_squares(errors: Array) -> Array:
    """Ridges by targets."""
    return np.einsum("rit,rit->rt", errors, errors) / errors.shape[1] + 1e-12
