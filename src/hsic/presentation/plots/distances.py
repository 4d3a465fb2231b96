"""Pair distances against a bandwidth."""

from typing import TYPE_CHECKING

import numpy as np

from hsic.diagnostics.distances import DistanceSummary
from hsic.engine.report import draw
from hsic.presentation.plots.style import BLUE, RED, axes, label, literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@draw.register(DistanceSummary)
def plot_distances(summary: DistanceSummary, ax: "Axes | None" = None) -> "Axes":
    ax = axes(ax)
    shares, handles = np.linspace(0, 1, 101), []
    for each, colour, line in zip(summary.variables, (BLUE, RED), ("-", "--"), strict=False):
        name = literal(each.name, 30)
        scale = "constant" if each.ties == 1 else f"median {each.median:.3g}, {each.ties:.0%} ties"
        handles += ax.plot(each.percentiles[1:], shares[1:], line, color=colour, label=f"{name}: {scale}")
        ax.plot(each.median, 0.5, "o", color=colour)
        if each.verdict and each.bandwidth:
            text = f"bandwidth {each.bandwidth:.3g} is {each.verdict} for {name}"
            handles.append(ax.axvline(each.bandwidth, ymax=0.72, color=colour, linestyle=":", label=text))
    if any(each.ties < 1 for each in summary.variables):
        ax.set_xscale("log")
    ax.set(ylim=(0, 1.4), yticks=shares[::25], yticklabels=[f"{share:.0%}" for share in shares[::25]])
    ax.legend(handles=handles, frameon=False, loc="upper left", fontsize="small")
    label(ax, title="Distances between rows", x="Distance, in the variable's units", y="Unequal pairs within it")
    return ax
