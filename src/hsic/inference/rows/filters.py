"""Prewhitening: what is new in a series, once its trend, its seasons and its own past are taken out.

If two processes are independent, so are any filtered versions of them (Haugh 1976). So a filter can never make a
dependence, and may be chosen freely, as long as it looks at one series only.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hsic.engine import planner
from hsic.inference.rows.order import centred_within, lagged_products, standardised
from hsic.runtime.arrays import Array

_MOST_LAGS = 25
_LONGEST_SEASON = 800
_SEASON_LEVEL = 0.01
_SCALE_SPAN = 25
_SCALE_FLOOR = 0.1
"""The least local size, as a share of the mean, so that a stretch where nothing happens is not magnified."""


@dataclass(frozen=True)
class Filtered:
    """A series' innovations, which are 0 in the first `start` rows, as those have too little past."""

    innovations: Array
    start: int
    seasons: dict[int, float]
    """The period of each, and the p-value against there being no season."""
    adjusted: Array
    """The series less its seasons, in its own standard deviations."""
    stationary: bool
    """Whether it has no season, no trend and no slow wave, and forgets its past within a small part of its length."""


def prewhiten(series: Array) -> Filtered:
    """Take out a trend, any seasons, and an autoregression whose order is chosen by Akaike's criterion."""
    adjusted, seasons = standardised(tamed(series)), dict[int, float]()
    while len(seasons) < 3 and (found := season_of(_autoregression(adjusted, 2)[0], seasons)):
        period, seasons[found[0]] = found
        adjusted = adjusted - _periodic_means(adjusted - running_mean(adjusted, period), period)
    left, start, settled = _autoregression(adjusted, _MOST_LAGS)
    for period in seasons:
        left -= _periodic_means(left, period)
    if found := season_of(np.abs(left[start:]), ()) or next(iter(seasons.items()), None):
        left[start:] = _by_phase(left[start:], found[0])
    left[:start] = 0
    # What is left of a series that follows a rule exactly is rounding error.
    left = left if left.std() > 1e-5 else np.zeros(len(left))
    power = np.abs(np.fft.rfft(adjusted)) ** 2
    stationary = settled and not seasons and power.max() <= 0.35 * power.sum()
    return Filtered(left, start, seasons, adjusted, bool(stationary))


def tamed(series: Array) -> Array:
    """On a scale of about 1, with far outliers drawn in so that they do not decide a fit."""
    series = np.asarray(series, dtype=float)
    low, high = np.quantile(series[:: len(series) // 5000 | 1], [0.02, 0.98], method="nearest")
    if low == high:
        low, high = series.min(), series.max()
    return np.asarray(((series / 2 - low / 2) / (high / 2 - low / 2 or 1.0)).clip(-1, 2))


def running_mean(series: Array, span: int) -> Array:
    from scipy.ndimage import uniform_filter1d

    return np.asarray(uniform_filter1d(series, span, mode="reflect"))


def steadied(filtered: Filtered) -> Array:
    """The innovations over their local size, so that calm and volatile spells count alike."""
    left = filtered.innovations[filtered.start :]
    sizes = np.abs(left)
    if not sizes.any():
        return filtered.innovations
    left = left / (running_mean(sizes, _SCALE_SPAN) + _SCALE_FLOOR * sizes.mean())
    return np.append(np.zeros(filtered.start), standardised(_without_slowest(left)))


def _without_slowest(series: Array) -> Array:
    """Less its slowest cosines, which hold what is left of a trend that is no quadratic."""
    from scipy.fft import dct, idct

    cosines, n = dct(standardised(series), norm="ortho"), len(series)
    # A short series has too few lags for its autoregression to take up much of a trend.
    cosines[: min(n // 8, 6) if n < 150 else 3 + min(n // 500, 20)] = 0
    return np.asarray(idct(cosines, norm="ortho"))


def _by_phase(series: Array, period: int) -> Array:
    """Less a trend and an autoregression for each phase, as where a season grows, or rows come five to a subject."""
    n, lags = len(series), min(2 * period, 12, len(series) // period // 10)
    if lags < 2:
        return series
    window, left = sliding_window_view(np.append(np.zeros(lags), series), lags + 1), np.empty(n)
    for phase in range(period):
        rows = window[phase::period]
        design = np.column_stack([np.ones(len(rows)), np.linspace(-1, 1, len(rows)), rows[:, :-1]])
        slopes = np.linalg.lstsq(design.T @ design, design.T @ rows[:, -1], rcond=None)[0]
        left[phase::period] = rows[:, -1] - design @ slopes
    return left


def _periodic_means(series: Array, period: int) -> Array:
    return np.asarray(series - centred_within(series[None], np.arange(len(series)) % period)[0])


def season_of(series: Array, known: Collection[int]) -> tuple[int, float] | None:
    """The period whose phases differ most clearly in their means, if any does, and its p-value.

    That is from the analysis of variance, and allows for having tried all periods.
    """
    from scipy.special import betainc

    head = series[: planner.FILTER_ROWS]
    if head.std() < 1e-6:
        return None
    n, periods = len(head), np.arange(2, min(len(head) // 2, _LONGEST_SEASON) + 1)
    products = lagged_products(standardised(head)) / n
    # Rows of one phase are whole periods apart, so the share of variance between phases is a sum of autocorrelations.
    counts = (n - 1) // periods
    firsts = counts.cumsum() - counts
    multiples = np.repeat(periods, counts) * (np.arange(counts.sum()) - np.repeat(firsts, counts) + 1)
    between = (periods / n * (1 + 2 * np.add.reduceat(products[multiples], firsts))).clip(0, 1 - 1e-3)
    pvalues = betainc((n - periods) / 2, (periods - 1) / 2, 1 - between) * periods * np.log(n)
    pvalues[np.isin(periods, list(known))] = 1
    if pvalues.min() > _SEASON_LEVEL:
        return None
    # P-values that underflow are ranked by Schwarz's criterion.
    costs = n * np.log1p(-between) + periods * np.log(n)
    return int(periods[np.lexsort((costs, pvalues))[0]]), float(pvalues.min())


def _autoregression(series: Array, most: int) -> tuple[Array, int, bool]:
    """Regress on a quadratic in time and up to `most` earlier values.

    Returns the residuals, how many values it took, and whether the fit has neither a trend nor a root near 1.
    """
    n = len(series)
    most = min(most, n // 4)
    time = np.linspace(-1, 1, n)
    trend = np.array([np.ones(n), time, time**2])[: 2 if n < 40 else 3]

    def fit(order: int) -> tuple[Array, int]:
        """The Cholesky factor of the cross-products. Its last row holds what each regressor adds to those before."""
        rows = _fitted_rows(order, n)
        window = sliding_window_view(series, order + 1)[rows - order, ::-1]
        design = np.hstack([trend.T[rows], window[:, 1:], window[:, :1]]) * weights[rows, None]
        return np.linalg.cholesky(design.T @ design + 1e-12 * len(rows) * np.eye(design.shape[1])), len(rows)

    # Unweighted, a volatile stretch would set the trend for the calm ones, and stand out there.
    sizes = running_mean(np.abs(np.gradient(series)), 2 * _SCALE_SPAN + 1)
    weights = 1 / (sizes / (sizes.mean() or 1.0) + _SCALE_FLOOR)
    factor, rows = fit(most)
    squares = np.cumsum(factor[-1, ::-1] ** 2)[::-1][len(trend) :]
    counts = len(trend) + np.arange(most + 1)
    order = int((np.log(squares) + 2 * counts / np.maximum(rows - counts - 1, 1)).argmin())
    factor = fit(order)[0]
    slopes, memory = np.split(np.linalg.solve(factor[:-1, :-1].T, factor[-1, :-1]), [len(trend)])
    left = np.convolve(series, np.append(1, -memory))[:n] - slopes @ trend
    left[:order] = 0
    # The 5% point of Dickey and Fuller's test is about 25 here, and a trend is three standard errors.
    settled = n * (1 - memory.sum()) > 25 and n * (slopes @ trend).var() <= 9 * left.var()
    return left, order, bool(settled)


def _fitted_rows(first: int, n: int) -> Array:
    """Stretches from all over a long series are enough for a fit."""
    if n <= planner.FILTER_ROWS:
        return np.arange(first, n)
    length = planner.FILTER_ROWS // 20
    return (np.linspace(first, n - length, 20).astype(np.intp)[:, None] + np.arange(length)).ravel()
