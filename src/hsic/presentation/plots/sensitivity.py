"""Sensitivity indices as bars with their intervals."""

from typing import TYPE_CHECKING

import numpy as np

from hsic.engine.report import draw
from hsic.inference.sensitivity.result import SensitivityResult
from hsic.presentation.plots.style import BLUE, GREY, INK, ORANGE, RED, axes, label, literal
from hsic.presentation.words.sensitivity import ranked, verdict
from hsic.runtime.limits import require_count

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@draw.register(SensitivityResult)
def plot_sensitivity(result: SensitivityResult, ax: "Axes | None" = None, top: int = 20) -> "Axes":
    require_count("top", top)
    shown = np.array(ranked(result)[:top])
    ax, rows = axes(ax, (6.4, 1.8 + 0.5 * len(shown))), -np.arange(len(shown))
    clear, height = result.adjusted_pvalues[shown] <= result.alpha, 0.6 if result.total is None else 0.3
    for chosen, colour, name in ((clear, BLUE, "index"), (~clear, GREY, "index, no evidence")):
        if chosen.any():
            ax.barh(rows[chosen], result.indices[shown[chosen]], height, color=colour, label=name)
    ax.hlines(rows, *result.intervals[shown].T, color=INK, linewidth=1)
    shares = [
        (result.first_order, result.first_order_intervals, ORANGE, "o", "first-order share", 0.28),
        (result.total, result.total_intervals, RED, "D", "total share", 0.45),
    ]
    for values, intervals, colour, marker, name, drop in shares:
        if values is not None and intervals is not None:
            ax.hlines(rows - drop, *intervals[shown].T, color=colour, linewidth=1)
            ax.plot(values[shown], rows - drop, marker, color=colour, markersize=4, label=name)
    ax.axvline(0, color=INK, linewidth=0.5)
    ax.set_yticks(rows, [literal(result.names[j], 24) for j in shown])
    ax.legend(frameon=False, fontsize="small", loc="lower right")
    label(ax, title=verdict(result).partition(": p = ")[0], x="With 95% intervals")
    return ax
