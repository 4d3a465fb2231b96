"""The heatmap of a CKA grid."""

from typing import TYPE_CHECKING

import numpy as np

from hsic.engine.report import draw
from hsic.presentation.plots.style import axes, heatmap, label
from hsic.similarity.results import CKAMatrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@draw.register(CKAMatrix)
def plot_cka(grid: CKAMatrix, ax: "Axes | None", names: tuple[str, str], limits: tuple[float, float]) -> "Axes":
    """Dead layers are grey."""
    height, width = (min(0.45 * count, 7.0) for count in grid.shape)
    ax = axes(ax, (max(width + 3.2, 5.5), max(height + 2.2, 3.5)))
    dead = np.isin(grid.rows, grid.dead_rows)[:, None] | np.isin(grid.columns, grid.dead_columns)
    rows, columns = (
        [f"(dead) {name}" if name in without else name for name in layers]
        for layers, without in ((grid.rows, grid.dead_rows), (grid.columns, grid.dead_columns))
    )
    heatmap(ax, np.where(dead, np.nan, grid.values), rows, columns, limits=limits, legend="CKA")
    label(ax, title=grid.title, y=names[0], x=names[1])
    return ax
