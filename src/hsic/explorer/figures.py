"""Bokeh figures in the page's style. Their labels are in the page, since Bokeh reads TeX in its own."""

from typing import Any

import numpy as np
from bokeh.models import ColumnDataSource, LinearColorMapper, Range1d
from bokeh.palettes import interp_palette
from bokeh.plotting import figure

from hsic.presentation.plots.style import BLUE, DIVERGING
from hsic.runtime.arrays import Array

FONT = "system-ui, -apple-system, Segoe UI, Helvetica, Arial, sans-serif"
_MUTED, _RULE = "#5B6470", "#E9ECF0"


def chart(name: str, *, bare: bool = False, **options: Any) -> Any:
    """A figure that fills its place in the page. A `bare` one has no axes."""
    options = {"x_range": (0, 1), "y_range": (0, 1), **options}
    plot = figure(name=name, sizing_mode="stretch_both", tools="", toolbar_location=None, **options)
    plot.update(outline_line_color=None, min_border=0 if bare else 6, min_border_left=0 if bare else 42)
    for axis in plot.axis:
        axis.update(visible=not bare, axis_line_color=None, major_tick_line_color=None, minor_tick_line_color=None)
        axis.update(major_tick_out=0, major_label_text_color=_MUTED, major_label_text_font=FONT)
    for grid in plot.grid:
        grid.update(visible=not bare, grid_line_color=_RULE)
    return plot


def diverging() -> LinearColorMapper:
    """Colours for values from -1 to 1."""
    return LinearColorMapper(palette=interp_palette(DIVERGING, 255), low=-1, high=1)


def cover(axis: Range1d, *values: Any, margin: float = 0.06) -> None:
    """Make `axis` hold all the values."""
    joined = np.hstack(values)
    low, high = (float(joined.min()), float(joined.max())) if len(joined) else (0.0, 0.0)
    room = (high - low) * margin or abs(high) or 1.0
    axis.update(start=low - room, end=high + room)


class Scatter:
    def __init__(self, name: str, size: int = 7) -> None:
        self.plot, self.source = chart(name), ColumnDataSource({"x": [], "y": []})
        self.plot.scatter("x", "y", source=self.source, size=size, color=BLUE, fill_alpha=0.6, line_color=None)

    def show(self, x: Array, y: Array, reach: float | None = None) -> None:
        self.source.data = {"x": x, "y": y}
        for axis, values in ((self.plot.x_range, x), (self.plot.y_range, y)):
            cover(axis, values if reach is None else [-reach, reach])
