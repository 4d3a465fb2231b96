"""Part 4: the shuffle test at one bandwidth, and the evidence at all of them."""

import numpy as np
from bokeh.models import ColumnDataSource, CustomJSTickFormatter, FixedTicker

from hsic.diagnostics.scan import DIAGONAL, Scan, bandwidth_scan
from hsic.explorer.controls import DEFINE_DATA, Controls
from hsic.explorer.data import CLASSIC, DRAWN_ROWS, Data, classic_test
from hsic.explorer.figures import chart, cover
from hsic.explorer.view import View, pvalue_text
from hsic.kernels.radial import Gaussian
from hsic.presentation.plots.null import histogram
from hsic.presentation.plots.style import BLUE, GREY, INK, RED

_DECADES = np.log10(DIAGONAL)
_COLUMNS = {
    "bars": ("left", "right", "top"),
    "observed": ("x",),
    "curve": ("x", "y", "fill"),
    "linear": ("y",),
    "chosen": ("x", "y"),
}


class Bandwidth:
    reads: tuple[str, ...] = (*DEFINE_DATA, "bandwidth")

    def __init__(self) -> None:
        self.sources = sources = {name: ColumnDataSource(name=name) for name in _COLUMNS}
        self._empty()
        self.null = null = chart("null")
        null.quad("left", "right", "top", 0, source=sources["bars"], color=GREY)
        null.vspan("x", source=sources["observed"], line_color=RED, line_width=3)
        null.xaxis.formatter = CustomJSTickFormatter(
            code="return tick == 0 || tick >= 0.001 ? `${+tick.toPrecision(3)}` : tick.toExponential(1)"
        )
        null.xaxis.ticker.desired_num_ticks = 4
        null.xgrid.visible = False
        self.evidence = evidence = chart("evidence", x_range=(-3.25, 3.35))
        evidence.line("x", "y", source=sources["curve"], color=BLUE, line_width=2)
        evidence.scatter("x", "y", source=sources["curve"], size=6, line_color=BLUE, fill_color="fill")
        evidence.hspan("y", source=sources["linear"], line_color=INK, line_dash="dashed", line_width=1.5)
        evidence.scatter("x", "y", source=sources["chosen"], size=15, fill_color=None, line_color=RED, line_width=3)
        labels = {power: f"{10.0**power:g}" for power in range(-3, 4)}
        evidence.xaxis[0].update(ticker=FixedTicker(ticks=list(labels)), major_label_overrides=labels)
        self.plots = [null, evidence]
        self.scanned: tuple[Data, Scan] | None = None

    def _set(self, name: str, *columns: object) -> None:
        self.sources[name].data = dict(zip(_COLUMNS[name], columns, strict=True))  # type: ignore[arg-type]

    def _empty(self) -> None:
        for name, columns in _COLUMNS.items():
            self._set(name, *([] for _ in columns))

    def show(self, data: Data, controls: Controls, view: View) -> None:
        if not data.enough:
            self._empty()
            view.clear("at-bandwidth", "scanned", "median", "median-detail", "adaptive", "adaptive-detail")
            return
        if self.scanned is None or self.scanned[0] is not data:
            self.scanned = data, self._show_scan(data, view)
        scan, step = self.scanned[1], int(np.abs(_DECADES - controls.bandwidth).argmin())
        result = classic_test(*data.some(), (Gaussian(scan.bandwidths_x[step]), Gaussian(scan.bandwidths_y[step])))
        assert result.null_distribution is not None
        # An axis that starts at 0 shows how little room the shuffles have at a narrow bandwidth.
        most = max(result.statistic, float(result.null_distribution.max()))
        counts, edges = histogram(result.null_distribution, most)
        self._set("bars", *(column[counts > 0] for column in (edges[:-1], edges[1:], counts)))
        self._set("observed", [result.statistic])
        self._set("chosen", [_DECADES[step]], [scan.scores[step]])
        cover(self.null.x_range, 0, most)
        self.null.y_range.end = 1.08 * counts.max()
        collapsed = "Every shuffle gives the same HSIC: no evidence."
        text = f"{pvalue_text(result)}, {scan.scores[step]:z.1f} standard deviations"
        view.texts["at-bandwidth"] = collapsed if scan.collapsed[step] else text

    def _show_scan(self, data: Data, view: View) -> Scan:
        scan = bandwidth_scan(*data.some(), **CLASSIC)
        self._set("curve", _DECADES, scan.scores, [BLUE if p <= scan.alpha else "white" for p in scan.pvalues])
        self._set("linear", [scan.linear.score])
        cover(self.evidence.y_range, scan.scores, scan.linear.score, 0, 4, margin=0.08)
        sampled = f"These two charts use {DRAWN_ROWS:,} of the {data.n:,} rows. The verdicts below use them all."
        view.texts["scanned"] = sampled if data.n > DRAWN_ROWS else ""
        for name, result in (("median", data.median), ("adaptive", data.adaptive)):
            view.texts[name], view.flags[name] = "Dependent" if result.reject else "No evidence", result.reject
            view.texts[f"{name}-detail"] = f"{pvalue_text(result)}, {result.n_resamples} shuffles"
        return scan
