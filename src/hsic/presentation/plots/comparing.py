"""Each sample's distribution, in the columns that differ most clearly."""

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from hsic.engine.report import draw
from hsic.inference.comparing.result import ColumnChange, TwoSampleResult
from hsic.presentation.plots.style import BLUE, INK, ORANGE, RED, axes, label, literal
from hsic.presentation.words.comparing import how, verdict
from hsic.runtime.arrays import Array
from hsic.runtime.limits import require_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLOURS = (BLUE, ORANGE, "#009E73", "#CC79A7", RED, "#56B4E9")
_MOST_BARS = 8
_HEIGHT = 0.56
_WIDTH = 0.88
"""Of the axes, for the values. The rest is for the share that is missing."""


@draw.register(TwoSampleResult)
def plot_comparison(result: TwoSampleResult, ax: "Axes | None" = None, top: int = 6) -> "Axes":
    require_count("top", top)
    columns = result.columns[:top]
    ax = axes(ax, (7.2, 1.3 + 0.95 * len(columns)))
    for row, column in enumerate(columns):
        shares = column.counts / column.counts.sum(axis=1, keepdims=True)
        discrete = isinstance(column.levels, tuple) or len(column.levels) <= _MOST_BARS
        heights, ticks = _bars(column, shares) if discrete else _histogram(column, shares)
        scale, edges = _HEIGHT / max(heights.max(), shares[:, -1].max()), np.linspace(0, _WIDTH, heights.shape[1] + 1)
        for sample, (own, colour) in enumerate(zip(heights, cycle(_COLOURS))):
            offset, name = (
                (sample + 0.5) / (len(heights) + 1),
                literal(result.samples[sample], 30) if row == 0 else None,
            )
            if discrete:
                left, width = edges[:-1] + offset * edges[1], edges[1] / (len(heights) + 1)
                ax.bar(left, own * scale, width, -row, align="edge", color=colour, label=name)
            else:
                ax.stairs(own * scale - row, edges, baseline=-row, color=colour, fill=True, alpha=0.25)
                ax.stairs(own * scale - row, edges, baseline=-row, color=colour, linewidth=1.3, label=name)
            if shares[:, -1].any():
                width = 0.1 / (len(heights) + 1)
                ax.bar(0.9 + offset / 10, shares[sample, -1] * scale, width, -row, align="edge", color=colour)
        for place, text in [*ticks, *[(0.95, "missing")] * bool(shares[:, -1].any())]:
            ax.text(place, -row - 0.03, literal(text, 14), ha="center", va="top", fontsize="x-small", color=INK)
        ax.plot([0, _WIDTH], [-row, -row], color=INK, linewidth=0.5)
        caption = f"{how(column) or 'no clear change'} (p = {column.pvalue:.2g})"
        ax.text(0, -row + _HEIGHT + 0.02, literal(caption, 90), va="bottom", fontsize="small", color=INK)
    ax.set_yticks(_HEIGHT / 2 - np.arange(len(columns)), [literal(column.name, 22) for column in columns])
    ax.set(xticks=[], xlim=(-0.03, 1), ylim=(0.75 - len(columns), 0.85))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    ax.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=min(len(result.samples), 4), frameon=False)
    label(ax, title=verdict(result).partition(": p = ")[0])
    return ax


def _bars(column: ColumnChange, shares: Array) -> tuple[Array, list[tuple[float, str]]]:
    """The shares of the levels that differ most, in their own order."""
    shown = np.sort((-np.ptp(shares[:, :-1], axis=0)).argsort(kind="stable")[:_MOST_BARS])
    names = [level if isinstance(level := column.levels[i], str) else f"{level:.4g}" for i in shown]
    return shares[:, shown], [((i + 0.5) / len(shown) * _WIDTH, name) for i, name in enumerate(names)]


def _histogram(column: ColumnChange, shares: Array) -> tuple[Array, list[tuple[float, str]]]:
    """The shares of equal cells between the outer hundredths, by interpolating each distribution function."""
    values, counts = np.asarray(column.levels), column.counts[:, :-1]
    below = shares[:, :-1].cumsum(axis=1) - shares[:, :-1] / 2
    filled = counts[counts.any(axis=1)]
    pooled = (filled / filled.sum(axis=1, keepdims=True)).mean(axis=0).cumsum()
    low, high = values[pooled.searchsorted([0.01, 0.99])]
    low, high = (low, high) if low < high else values[[0, -1]]
    cells = int(np.clip(np.sqrt(filled.sum(axis=1).min()), 6, min(24, len(values) - 1)))
    edges = np.linspace(low, high, cells + 1)
    heights = np.array([np.diff(np.interp(edges, values, own)) for own in below])
    places = np.linspace(0, 1, 5 if column.origin is None else 3)
    marks = low + places * (high - low)
    if column.origin is None:
        digits = int(np.clip(3 + np.log10(np.abs(marks).max() / (high - low)), 3, 12))
        texts = [f"{float(f'{mark:.{digits}g}'):z,.12g}" for mark in marks]
    else:
        dates = np.datetime64(column.origin) + marks.astype("m8[s]")
        texts = np.datetime_as_string(dates, "D").tolist() if high - low > 2e5 else [str(d)[11:19] for d in dates]
    return heights, list(zip((places * _WIDTH).tolist(), texts, strict=True))
