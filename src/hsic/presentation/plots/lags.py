"""The evidence at each lag, like a correlogram."""

from typing import TYPE_CHECKING

from hsic.engine.report import draw
from hsic.inference.lags import LagResult
from hsic.presentation.plots.style import BLUE, GREY, INK, RED, axes, label
from hsic.presentation.words.lags import verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@draw.register(LagResult)
def plot_lags(result: LagResult, ax: "Axes | None" = None) -> "Axes":
    ax, found = axes(ax), result.pvalues <= result.alpha
    ax.axhline(0, color=INK, linewidth=0.8)
    for where, colour, text in ((~found, GREY, None), (found, BLUE, f"p ≤ {result.alpha:g}, allowing for all lags")):
        if where.any():
            ax.vlines(result.lags[where], 0, result.scores[where], color=colour)
            ax.plot(result.lags[where], result.scores[where], "o", color=colour, markersize=4, label=text)
    if result.threshold is not None:
        ax.axhline(result.threshold, color=RED, linestyle=":", label=f"needed for p ≤ {result.alpha:g}")
    if found.any() or result.threshold is not None:
        ax.legend(frameon=False, fontsize="small")
    ax.locator_params(axis="x", integer=True)
    direction = f"; positive where {result.names[0]} comes first" if len(result.names) == 2 else ""
    label(
        ax,
        title=verdict(result),
        x=f"Lag, in steps of {result.step}{direction}",
        y="Evidence, in null standard deviations",
    )
    return ax
