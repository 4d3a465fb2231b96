"""The chosen features: how relevant each is, and how much of that is new."""

from typing import TYPE_CHECKING

import numpy as np

from hsic.engine.report import draw
from hsic.inference.lasso.choice import Selection
from hsic.presentation.plots.style import BLUE, GREY, ORANGE, axes, label, literal
from hsic.presentation.words.lasso import verdict

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_FEATURES = 40


@draw.register(Selection)
def plot_selection(result: Selection, ax: "Axes | None" = None) -> "Axes":
    shown = np.arange(min(len(result.names), _MOST_FEATURES))
    ax, clear = axes(ax, (6.4, 1.9 + 0.32 * len(shown))), result.pvalues[shown] <= result.alpha
    for rows, colour, name in ((shown[clear], BLUE, "relevance"), (shown[~clear], GREY, "relevance, may be chance")):
        if len(rows):
            ax.barh(-rows, result.relevance[rows], 0.7, color=colour, label=name)
    ax.barh(-shown, result.weights[shown], 0.3, color=ORANGE, label="weight, given the others")
    ax.set_yticks(-shown, [literal(result.names[j], 28) for j in shown])
    ax.legend(frameon=False, fontsize="small", loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3)
    label(ax, x=f"CKA with {result.target}", y="In order of choice")
    ax.set_title(literal(verdict(result)), fontsize="medium", pad=26)
    return ax
