"""A test's null distribution, with the observed value."""

from typing import TYPE_CHECKING

import numpy as np

from hsic.inference.result import Result
from hsic.presentation.plots.style import GREY, INK, RED, axes, label
from hsic.presentation.words.common import format_pvalue
from hsic.presentation.words.result import verdict
from hsic.runtime.arrays import Array
from hsic.tails.chi2 import weighted_chi2_sf

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BELOW_LEGEND = 0.87


def histogram(resampled: Array, span: float) -> tuple[Array, Array]:
    """Counts and edges for an axis of length `span`. A null that has collapsed is one thin bar."""
    first, last = float(resampled.min()), float(resampled.max())
    width = max((last - first) / 30, (span or abs(last) or 1.0) / 180)
    edges = first - width / 2 + width * np.arange(int((last - first) / width + 0.5) + 2)
    return np.histogram(resampled, edges)[0], edges


def plot_null(result: Result, ax: "Axes | None" = None) -> "Axes":
    """The resamples as a histogram, or the limit law of `Spectral`. Failing both, the p-value against the level."""
    ax = axes(ax)
    resampled, observed = result.null_distribution, result.statistic
    measure = "Best score over the scales, in null standard deviations" if result.searched else "HSIC"
    if resampled is not None and np.isfinite(resampled).all() and np.isfinite(observed):
        counts, edges = histogram(resampled, float(np.ptp(np.append(resampled, observed))))
        _draw_null(ax, counts, edges, observed, f"{len(resampled):,} resamples")
        label(ax, x=measure, y="Resamples")
    elif not result.searched and (law := _limit_law(result)) is not None:
        _draw_null(ax, *law, observed, "limit law under independence")
        label(ax, x=measure, y="Probability")
    else:
        _draw_pvalue(result, ax)
    pvalue = f"p {'≤' if result.at_floor else '='} {format_pvalue(result.log_pvalue)}"
    label(ax, title=f"{verdict(result)}\n{pvalue} ({result.null})")
    ax.legend(frameon=False, loc="upper center", ncols=2)
    return ax


def _limit_law(result: Result) -> tuple[Array, Array] | None:
    """The chance of each of some bins of HSIC, and their edges."""
    weights, biased = result.weights, result.estimator == "biased"
    # A dense matrix lists only its leading weights, which give the law's shape but not the biased mean.
    if weights is None or not weights.any() or not np.isfinite(weights).all() or (biased and None in result.ranks):
        return None
    unit = float(np.abs(weights).max())
    weights = weights / unit
    mean, deviation = weights.sum(), np.sqrt(2 * weights @ weights)
    edges = np.linspace(max(mean - 4 * deviation, 0), mean + 6 * deviation, 61)
    return -np.diff(weighted_chi2_sf(edges, weights)), (edges - mean * (not biased)) * (unit / result.n)


def _draw_null(ax: "Axes", heights: Array, edges: Array, observed: float, name: str) -> None:
    ax.stairs(heights, edges, fill=True, color=GREY, label=name)
    ax.axvline(observed, ymax=_BELOW_LEGEND, color=RED, linewidth=2, label="the data")
    ax.margins(x=0.05, y=0.2)
    ax.ticklabel_format(axis="x", scilimits=(-3, 4))


def _draw_pvalue(result: Result, ax: "Axes") -> None:
    evidence, level = -result.log_pvalue / np.log(10), -np.log10(result.alpha)
    ax.barh([0], [evidence], height=0.4, color=RED, label="the data")
    ax.axvline(level, ymax=_BELOW_LEGEND, color=INK, linestyle="--", label=f"p = {result.alpha:g}")
    ax.set(xlim=(0, 1.1 * max(evidence, 2 * level)), ylim=(-1, 1), yticks=[])
    label(ax, x="Evidence: -log₁₀ p")
