"""The table of correlations between powers."""

from typing import TYPE_CHECKING

from hsic.diagnostics.features import FeatureCorrelations
from hsic.engine.report import draw
from hsic.presentation.plots.style import axes, heatmap, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@draw.register(FeatureCorrelations)
def plot_features(found: FeatureCorrelations, ax: "Axes | None" = None) -> "Axes":
    ax = axes(ax, (5.4, 4.4))
    rows, columns = found.labels("y"), found.labels("x")
    heatmap(ax, found.table.T, rows, columns, limits=(-1, 1), diverging=True, legend="Correlation", origin="lower")
    x, y = found.names
    label(ax, title=f"Sum of squares {found.sum_of_squares:.3g}", x=f"Powers of {x}", y=f"Powers of {y}")
    return ax
