"""Part 3: two similarity tables and their product."""

from typing import Any

import numpy as np
from bokeh.events import MouseLeave, MouseMove, Tap
from bokeh.models import ColumnDataSource, CustomJS

from hsic.diagnostics.tables import agreement
from hsic.explorer.controls import DEFINE_DATA, Controls
from hsic.explorer.data import Data
from hsic.explorer.figures import Scatter, chart, diverging
from hsic.explorer.view import View
from hsic.presentation.plots.agreement import colour_limit
from hsic.presentation.plots.style import INK, RED

POINTS = 40
_TABLES = ("gram_x", "gram_y", "product")


class Tables:
    reads: tuple[str, ...] = (*DEFINE_DATA, "shuffles")

    def __init__(self) -> None:
        self.scatter = Scatter("forty", size=8)
        self.source = ColumnDataSource({name: [] for name in _TABLES})
        # Hovering is the browser's business alone.
        cell = ColumnDataSource({"x": [], "y": [], "size": []}, syncable=False, name="cell")
        pair = ColumnDataSource({"x": [], "y": []}, syncable=False, name="pair")
        self.scatter.plot.line("x", "y", source=pair, color=RED, line_width=1.5)
        self.scatter.plot.scatter("x", "y", source=pair, size=13, fill_color=None, line_color=RED, line_width=2.5)
        self.colours, self.plots = {name: diverging() for name in _TABLES}, [self.scatter.plot]
        for name in _TABLES:
            # The range runs downwards, so that the first row is on top.
            plot = chart(name, bare=True, y_range=(1, 0))
            plot.image(name, x=0, y=0, dw=1, dh=1, source=self.source, color_mapper=self.colours[name])
            plot.hspan("y", source=cell, line_color=INK, line_alpha=0.35)
            plot.vspan("x", source=cell, line_color=INK, line_alpha=0.35)
            plot.rect("x", "y", "size", "size", source=cell, fill_color=None, line_color=INK, line_width=2)
            self.plots.append(plot)
        parts: dict[str, Any] = {"tables": self.source, "points": self.scatter.source, "cell": cell, "pair": pair}
        forget = CustomJS(args=parts, code="explorer.markPair({tables, points, cell, pair}, null)")
        self.source.js_on_change("data", forget)
        for plot in self.plots:
            find = "nearestPoint(points, cb_obj)" if plot is self.scatter.plot else "cellAt(points, cb_obj)"
            mark = CustomJS(args=parts, code=f"explorer.markPair({{tables, points, cell, pair}}, explorer.{find})")
            plot.js_on_event(MouseMove, mark)
            plot.js_on_event(Tap, mark)
            plot.js_on_event(MouseLeave, forget)

    def show(self, data: Data, controls: Controls, view: View) -> None:
        x, y = data.some(POINTS)
        view.flags["shuffled"] = bool(controls.shuffles)
        if not data.enough:
            self.scatter.show(x, y, data.reach)
            self.source.data = {name: [] for name in _TABLES}
            view.clear("average", "paired")
            return
        found = paired = agreement(x, y)
        if controls.shuffles:
            found = agreement(x, np.random.default_rng(controls.shuffles).permutation(y))
        self.scatter.show(found.x, found.y, data.reach)
        self.source.data = {name: [getattr(found, name)] for name in _TABLES}
        for name, colours in self.colours.items():
            limit = colour_limit(getattr(paired, name))
            colours.update(low=-limit, high=limit)
        view.texts["average"] = f"{found.statistic:.4f}"
        view.texts["paired"] = f"{paired.statistic:.4f} before the shuffle" if controls.shuffles else ""
