"""Two tables of similarities with their product, and the points that the product rests on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from hsic.diagnostics.tables import Agreement
from hsic.engine.report import draw
from hsic.presentation.plots.result import plot_picture
from hsic.presentation.plots.style import axes, heatmap, label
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
    picture = found.relation.picture(0.05)
    return plot_picture(picture, ax, "Where the dependence lies" if picture.regions else "No region stands out")
