"""Part 2: correlations between powers."""

import numpy as np
from bokeh.models import ColumnDataSource, FixedTicker

from hsic.diagnostics.features import feature_correlations, power_name
from hsic.explorer.controls import DEFINE_DATA, RANGES, Controls
from hsic.explorer.data import Data
from hsic.explorer.figures import FONT, chart, diverging
from hsic.explorer.view import View
from hsic.presentation.plots.style import INK

_COLUMNS = ("x", "y", "r", "text", "ink")


class Features:
    reads: tuple[str, ...] = (*DEFINE_DATA, "degree")

    def __init__(self) -> None:
        self.source = ColumnDataSource({name: [] for name in _COLUMNS})
        self.plot = plot = chart("powers")
        colour = {"field": "r", "transform": diverging()}
        plot.rect("x", "y", 1, 1, source=self.source, fill_color=colour, line_color="white", line_width=3)
        style = {"text_align": "center", "text_baseline": "middle", "text_font": {"value": FONT}}
        plot.text("x", "y", "text", source=self.source, text_color="ink", text_font_size="13px", **style)
        powers = list(range(1, int(RANGES["degree"][1]) + 1))
        for axis, name in zip(plot.axis, "xy", strict=True):
            labels = {power: power_name(name, power) for power in powers}
            axis.update(ticker=FixedTicker(ticks=powers), major_label_overrides=labels)
        plot.axis.major_label_text_font_size = "15px"
        plot.grid.visible = False
        self.plots = [plot]

    def show(self, data: Data, controls: Controls, view: View) -> None:
        if not data.enough:
            self.source.data = {name: [] for name in _COLUMNS}
            view.clear("squares", "strongest")
            return
        found = feature_correlations(data.x, data.y, controls.degree)
        x, y = np.indices(found.table.shape).reshape(2, -1) + 1
        values = found.table.ravel()
        texts, inks = [f"{r:z.2f}" for r in values], ["white" if abs(r) > 0.7 else INK for r in values]
        self.source.data = dict(zip(_COLUMNS, (x, y, values, texts, inks), strict=True))
        for axis in (self.plot.x_range, self.plot.y_range):
            axis.update(start=0.5, end=controls.degree + 0.5)
        i, j = found.strongest
        view.texts["squares"] = f"{found.sum_of_squares:.2f}"
        view.texts["strongest"] = f"{power_name('x', i)} with {power_name('y', j)}: {found.table[i - 1, j - 1]:z.2f}"
