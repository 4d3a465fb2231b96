"""A test of whether two series are related, from the correlations of their changes (after Haugh 1976).

Each candidate is a sum of products a[t] * b[t + h], at one lag h or over a band of them. It is divided by the larger of
two standard deviations: that over all circular shifts, which allows for any serial dependence that the filter left
(Bartlett 1935), and that from the squared products, which allows for volatile spells and rare events. Counting the
shifts that beat the data would not do: their number bounds the p-value, and a true relation shows in nearby shifts too.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from hsic.inference.rows.breaks import break_pvalues
from hsic.inference.rows.changes import Changes
from hsic.runtime.arrays import Array

_MOST_LAG = 24
_NEIGHBOURS = 6
_VALUE, _SIZE, _ALL = slice(0, 1), slice(1, 2), slice(None)
_BREAKS_SHARE = 0.5
"""Of the level, where both columns come in blocks. benchmarks/series.py checks the level and power of all shares."""


@dataclass(frozen=True)
class _Band:
    """The products of these `features` of both sides, summed over `lags` with `weights`."""

    features: slice
    lags: Array
    weights: Array

    @classmethod
    def at(cls, lag: int, features: slice = _VALUE) -> "_Band":
        return cls(features, np.array([lag]), np.ones(1))

    @classmethod
    def within(cls, span: int, features: slice) -> "_Band":
        """As if both sides were running means of `span` rows."""
        lags = np.arange(1 - span, span)
        return cls(features, lags, 1 - np.abs(lags) / span)


def pooled(log_pvalues: Iterable[tuple[Array, float]]) -> Array:
    """The weighted harmonic mean of a few p-values (Wilson 2019), from their logarithms and their shares.

    That mean is a p-value only where it is small. Above 0.05 it is stretched, so that it holds at any level.
    """
    inverses = [np.log(share) - logs for logs, share in log_pvalues]
    logs = np.minimum(-np.logaddexp.reduce(inverses), 0)
    return np.asarray(np.minimum(logs + np.log1p(np.maximum(np.exp(logs) - 0.05, 0)), 0))


def pair_log_pvalues(x: Changes, y: Changes) -> Array:
    """The logarithm of the p-value of each column of `x` with each of `y`."""
    logs = pooled((_best_of(x, y, bands), share) for bands, share in _candidates(*x.features.shape[1:]))
    rows, columns = (np.flatnonzero(side.breaks.any(axis=1)) for side in (x, y))
    both = np.ix_(rows, columns)
    together = np.log(break_pvalues(x.breaks[rows], y.breaks[columns]))
    logs[both] = pooled([(logs[both], 1 - _BREAKS_SHARE), (together, _BREAKS_SHARE)])
    return np.minimum(logs, np.minimum(_seasonal(x, y), _seasonal(y, x).T))


def _seasonal(calendars: Changes, others: Changes) -> Array:
    """A column that repeats exactly has no changes to test. A series depends on it if it has a season to match."""
    pvalues = np.ones((len(calendars), len(others)))
    for i in np.flatnonzero(calendars.cycles > 1):
        for j, seasons in enumerate(others.seasons):
            pvalues[i, j] = min(
                (p for period, p in seasons.items() if math.gcd(period, calendars.cycles[i]) > 1), default=1
            )
    return np.log(np.maximum(pvalues, 1e-300))


def _candidates(features: int, n: int) -> Iterator[tuple[list[_Band], float]]:
    """Sets of bands, each with its share of the level."""
    spans = [3**power for power in range(1, 9) if 3**power <= max(n / 10, 3)]
    most = min(_MOST_LAG, n // 4)
    yield [_Band.at(lag) for lag in range(-most, most + 1) if lag], 0.05
    yield [_Band.at(0)], 0.3 if features > 1 else 0.55
    yield from (([_Band.within(span, _VALUE)], 0.4 / len(spans)) for span in spans)
    if features > 1:
        yield [_Band.at(0, _ALL)], 0.15
        yield from (([_Band.within(span, _SIZE)], 0.1 / len(spans)) for span in spans)


def _best_of(x: Changes, y: Changes, bands: list[_Band]) -> Array:
    """Bonferroni's bound over these bands and their pairs of features, which may pass 1."""
    from scipy.special import log_ndtr

    n, features = x.features.shape[-1], bands[0].features
    a, b = x.features[:, features], y.features[:, features]
    a_squares, b_squares, best = a**2, b**2, np.zeros((len(a), len(b)))
    gain = np.abs(_transfer(bands[0].lags, bands[0].weights, n)) ** 2
    shifted = _products(x.power[:, features], y.power[:, features] * gain) * (2 / n**2) + 1e-9
    for band in bands:
        sums = _products(a, _summed(b, band.lags, band.weights))
        squares = _products(a_squares, _summed(b_squares, band.lags, band.weights**2))
        if features == _VALUE and not band.lags.any():
            squares += np.maximum(_neighbouring(a, b, sums), 0)
        best = np.maximum(best, (sums**2 / np.maximum(squares, shifted)).max(axis=2))
    return np.asarray(log_ndtr(-np.sqrt(best)) + np.log(2 * len(bands) * shifted.shape[2]))


def _neighbouring(a: Array, b: Array, sums: Array) -> Array:
    """What the covariances of neighbouring products add to the variance of their sum (Newey and West 1987)."""
    n = a.shape[-1]
    covariances = (
        (1 - lag / _NEIGHBOURS) * (_products(a[..., lag:] * a[..., :-lag], b[..., lag:] * b[..., :-lag]) - sums**2 / n)
        for lag in range(1, _NEIGHBOURS)
    )
    return np.asarray(2 * sum(covariances))


def _products(a: Array, b: Array) -> Array:
    """Columns of a, by columns of b, by pairs of their features."""
    n = a.shape[-1]
    table = (a.reshape(-1, n) @ b.reshape(-1, n).T).reshape(*a.shape[:2], *b.shape[:2])
    return table.swapaxes(1, 2).reshape(len(a), len(b), -1)


def _transfer(lags: Array, weights: Array, n: int) -> Array:
    return np.fft.rfft(np.bincount(lags % n, weights, n))


def _summed(series: Array, lags: Array, weights: Array) -> Array:
    if len(lags) == 1:
        return np.roll(series, lags[0], axis=-1)
    n = series.shape[-1]
    return np.fft.irfft(np.fft.rfft(series) * _transfer(lags, weights, n), n)
