"""Part 1: a linear and a Gaussian kernel on the same points."""

import math

from bokeh.events import DoubleTap, Tap
from bokeh.models import CustomJS

from hsic.diagnostics.features import feature_correlations
from hsic.explorer.controls import DEFINE_DATA, Controls
from hsic.explorer.data import DRAWN_ROWS, SHUFFLES, Data
from hsic.explorer.figures import Scatter
from hsic.explorer.view import View, pvalue_text


def bar_length(pvalue: float) -> float:
    """On a logarithmic scale, which the smallest possible p-value fills."""
    return -math.log(pvalue) / math.log(SHUFFLES + 1)


class Correlation:
    reads: tuple[str, ...] = DEFINE_DATA

    def __init__(self) -> None:
        self.scatter = Scatter("scatter")
        # Bokeh reports a quick second click as a double tap, wherever it lands.
        for event in (Tap, DoubleTap):
            self.scatter.plot.js_on_event(event, CustomJS(code="explorer.send('point', [cb_obj.x, cb_obj.y])"))
        self.plots = [self.scatter.plot]

    def show(self, data: Data, controls: Controls, view: View) -> None:
        self.scatter.show(*data.some(), data.reach)
        sampled = f"{DRAWN_ROWS:,} of {data.n:,} rows are drawn. The tests use them all."
        view.texts["rows"] = sampled if data.n > DRAWN_ROWS else f"{data.n:,} point{'s' * (data.n != 1)}"
        if not data.enough:
            view.clear("linear", "gaussian", "pearson", "contrast")
            return
        for name, result in (("linear", data.linear), ("gaussian", data.median)):
            view.texts[name], view.flags[name] = pvalue_text(result), result.reject
            view.bars[name] = bar_length(result.pvalue)
        view.texts["pearson"] = f"r = {feature_correlations(data.x, data.y, 1).table[0, 0]:z.2f}"
        view.texts["contrast"] = {
            (True, True): "Both tests find dependence.",
            (False, True): "Only the Gaussian kernel finds dependence.",
            (True, False): "Only the linear kernel finds dependence.",
            (False, False): "Neither test finds dependence.",
        }[data.linear.reject, data.median.reject]
