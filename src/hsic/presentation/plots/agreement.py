"""Two tables of similarities with their product, and the points that the product rests on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.diagnostics.tables import Agreement
from hsic.engine.report import draw
from hsic.presentation.plots.style import INK, axes, colour_map, heatmap, label
from hsic.runtime.arrays import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def colour_limit(values: Array) -> float:
    """A limit that a few extreme cells do not set, since they would leave the rest white."""
    sizes = np.abs(values)
    return float(np.quantile(sizes, 0.97) or sizes.max() or 1.0)


@draw.register(Agreement)
def plot_agreement(found: Agreement, ax: Any = None, *, scatter: bool = False) -> "Axes":
    return plot_scatter(found, ax) if scatter else plot_tables(found, ax)


def plot_tables(found: Agreement, ax: "Axes | Sequence[Axes] | None" = None) -> "Axes":
    panels: Any = ax
    if not np.iterable(ax):
        whole = axes(panels, (10.5, 3.5))
        whole.set_axis_off()
        panels = [whole.inset_axes((i / 3 + 0.01, 0.05, 0.25, 0.9)) for i in range(3)]
    elif len(panels) == 3:
        whole = panels[-1]
    else:
        raise ValueError(f"ax must be one axes or three, not {len(panels)}.")
    x, y = found.names
    titles = f"Alike in {x}", f"Alike in {y}", f"Product: mean {found.statistic:.3g}"
    for panel, table, title in zip(panels, (found.gram_x, found.gram_y, found.product), titles, strict=True):
        limit = colour_limit(table)
        image = heatmap(panel, table, limits=(-limit, limit), diverging=True, digits=None, aspect="equal")
        bar = panel.figure.colorbar(image, cax=panel.inset_axes((1.03, 0, 0.04, 1)))
        bar.outline.set_visible(False)
        bar.ax.tick_params(labelsize="x-small")
        label(panel, title=title, x=f"Rows sorted by {x}")
    return whole


def plot_scatter(found: Agreement, ax: "Axes | None" = None) -> "Axes":
    ax = axes(ax)
    limit, order = colour_limit(found.contributions), np.abs(found.contributions).argsort()
    points = ax.scatter(
        found.x[order],
        found.y[order],
        c=found.contributions[order],
        s=36 if found.n <= 400 else 12,
        cmap=colour_map(diverging=True),
        vmin=-limit,
        vmax=limit,
        edgecolors=INK,
        linewidths=0.25,
    )
    ax.figure.colorbar(points, ax=ax, label="Contribution to HSIC").outline.set_visible(False)
    label(ax, title="Where the dependence lies", x=found.axis_names[0], y=found.axis_names[1])
    return ax
