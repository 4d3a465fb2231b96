"""Evidence or magnitude against the bandwidth."""

from typing import TYPE_CHECKING

import numpy as np

from hsic.diagnostics.scan import Scan
from hsic.engine.report import draw
from hsic.presentation.plots.style import BLUE, GREY, INK, RED, axes, heatmap, label
from hsic.presentation.words.common import format_pvalue
from hsic.runtime.limits import require_choice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MEASURES = {"evidence": "Evidence, in null standard deviations", "magnitude": "HSIC (not evidence)"}


@draw.register(Scan)
def plot_scan(scan: Scan, ax: "Axes | None" = None, show: str = "evidence") -> "Axes":
    require_choice("show", show, _MEASURES)
    ax = axes(ax, (6.8, 4.8))
    (_draw_grid if scan.grid else _draw_curve)(scan, ax, show)
    pvalue = f"p {'≤' if scan.at_floor else '='} {format_pvalue(scan.log_pvalue)}"
    key = f"\nDots mark p ≤ {scan.alpha:g}" if scan.grid and show == "evidence" and scan.reject else ""
    label(ax, title=f"{scan.names[0]} and {scan.names[1]}: {pvalue} over all bandwidths{key}")
    return ax


def _draw_curve(scan: Scan, ax: "Axes", show: str) -> None:
    order = scan.multiples_x.argsort()
    at, values = scan.multiples_x, scan.scores if show == "evidence" else scan.hsic
    ax.plot(at[order], values[order], color=BLUE)
    found = scan.pvalues <= scan.alpha
    marks = [
        (~found & ~scan.collapsed, "o", BLUE, "white", "Gaussian kernel"),
        (found, "o", BLUE, BLUE, f"p ≤ {scan.alpha:g}, allowing for the search"),
        (scan.collapsed, "x", GREY, GREY, "collapsed null"),
        (~scan.exact, "|", INK, INK, "approximated"),
    ]
    for where, marker, colour, fill, text in marks:
        if where.any():
            size = 12 if marker == "|" else 5
            ax.plot(at[where], values[where], marker, color=colour, markerfacecolor=fill, markersize=size, label=text)
    if show == "evidence":
        ax.axhline(scan.linear.score, color=INK, linestyle="--", linewidth=1, label="linear kernel")
        if scan.threshold is not None:
            ax.axhline(scan.threshold, color=RED, linestyle=":", label=f"needed for p ≤ {scan.alpha:g}")
    ax.set_xscale("log")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.legend(frameon=False, fontsize="small")
    whose = "" if np.allclose(at, scan.multiples_y) else f" of {scan.names[0]}"
    label(ax, x=f"Bandwidth{whose}, in median distances", y=_MEASURES[show])


def _draw_grid(scan: Scan, ax: "Axes", show: str) -> None:
    values = np.where(scan.collapsed, np.nan, scan.scores) if show == "evidence" else scan.hsic
    columns, rows = ([f"{each:.3g}" for each in side] for side in (scan.bandwidths_x, scan.bandwidths_y))
    heatmap(ax, values.T, rows, columns, legend=_MEASURES[show], digits=None, origin="lower")
    if show == "evidence":
        ax.plot(*np.nonzero(scan.pvalues <= scan.alpha), "o", color=INK, markeredgecolor="white", markersize=5)
    x, y = scan.names
    label(ax, x=f"Bandwidth of {x} (median {scan.median_x:.3g})", y=f"Bandwidth of {y} (median {scan.median_y:.3g})")
