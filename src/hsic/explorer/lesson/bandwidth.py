"""Part 4: the shuffle test at one bandwidth, and the evidence at all of them."""

import numpy as np

from hsic.diagnostics.scan import Scan, bandwidth_scan
from hsic.explorer.charts import Chart, Ruler
from hsic.explorer.controls import LESSON_DATA, RANGES, Controls
from hsic.explorer.lesson.data import CLASSIC, DRAWN_ROWS, Data, classic_test, data_of
from hsic.explorer.markup import pieces
from hsic.explorer.memo import remembered
from hsic.explorer.session import Panel, Slots
from hsic.explorer.verdicts import headline, pvalue_text, state
from hsic.inference.result import Result
from hsic.kernels.radial import Gaussian
from hsic.presentation.plots.null import histogram
from hsic.runtime.arrays import Array

_LEAST, _MOST, _STEP = RANGES["bandwidth"]
DECADES = np.arange(_LEAST, _MOST + _STEP, _STEP)
"""The slider's stops."""


@remembered(4)
def scan_of(data: Data) -> Scan:
    return bandwidth_scan(*data.some(), grid=False, multiples=10**DECADES, **CLASSIC)


def _show(controls: Controls) -> Slots:
    data = data_of(controls)
    if not data.enough:
        return {}
    scan, step = scan_of(data), int(np.abs(DECADES - controls.bandwidth).argmin())
    widths = float(scan.bandwidths_x[step]), float(scan.bandwidths_y[step])
    result = classic_test(*data.some(), (Gaussian(widths[0]), Gaussian(widths[1])))
    sampled = f"The charts and the first verdict use {DRAWN_ROWS:,} of the {data.n:,} rows. The default test uses all."
    default = data.adaptive
    return {
        "reach": _reach(data, *widths).html(),
        "null": _null(result).html(),
        "curve": _curve(scan, step, (scan.pvalues <= scan.alpha) & (not data.doubted)).html(),
        "fixed-verdict": _verdict_at(data, scan, step, result),
        "default-verdict": pieces.verdict(
            headline(default), state(default), f"{pvalue_text(default)}, for its whole search."
        ),
        "scanned": sampled if data.n > DRAWN_ROWS else "",
        "python": data.python(*widths),
    }


def _verdict_at(data: Data, scan: Scan, step: int, result: Result) -> str:
    if scan.collapsed[step]:
        return pieces.verdict("No evidence", "none", "Every shuffle gives the same HSIC.")
    if data.doubted:
        return pieces.verdict(
            "Shuffles do not apply", "undecided", f"{pvalue_text(result)} only if rows were independent."
        )
    detail = f"{pvalue_text(result)}, if this bandwidth was chosen before looking."
    if result.reject and scan.pvalues[step] > scan.alpha:
        detail += (
            f" As one of {len(DECADES)} tries it could be luck (p = {scan.pvalues[step]:.2g}), so its dot is hollow."
        )
    return pieces.verdict(headline(result), state(result), detail)


def _reach(data: Data, width_x: float, width_y: float) -> Chart:
    """The points, and the strips within one bandwidth of the one in the middle of x."""
    x, y = data.some()
    chart, middle = data.frame("One bandwidth around a point", x, y), x.argsort()[len(x) // 2]
    chart.boxes(x[middle] - width_x, x[middle] + width_x, chart.y.low, chart.y.high, "strip")
    chart.boxes(chart.x.low, chart.x.high, y[middle] - width_y, y[middle] + width_y, "strip")
    return chart.dots(x, y, radius=2.6).dots(x[middle], y[middle], "ring", 5)


def _null(result: Result) -> Chart:
    assert result.null_distribution is not None
    # An axis that starts at 0 shows how little room the shuffles have at a narrow bandwidth.
    most = max(result.statistic, float(result.null_distribution.max()))
    counts, edges = histogram(result.null_distribution, 4 * most)
    top = 1.2 * counts.max()
    chart = Chart(
        "HSIC of the shuffles and of the data",
        Ruler.around("HSIC", 0, most),
        Ruler.between("Shuffles", 0, top),
        "square",
    )
    # The data's line goes behind the bars and above them, so that it hides no spike.
    chart.line(result.statistic, [0, 0.95 * top], "observed").dots(result.statistic, 0.95 * top, "observed", 5)
    return chart.boxes(edges[:-1][counts > 0], edges[1:][counts > 0], 0, counts[counts > 0], "column-bar")


def _curve(scan: Scan, step: int, found: Array) -> Chart:
    across = Ruler(
        "Bandwidth, in medians", _LEAST - 0.3, _MOST + 0.3, [(power, f"{10.0**power:g}") for power in (-2, 0, 2)]
    )
    up = Ruler.around("Standard deviations", scan.scores, scan.linear.score, 0, 4)
    chart = Chart("Evidence against the bandwidth", across, up, "square")
    chart.level(scan.linear.score, "dashed").line(DECADES, scan.scores, "curve")
    chart.dots(DECADES[found], scan.scores[found], "filled").dots(DECADES[~found], scan.scores[~found], "hollow", 2.8)
    return chart.dots(DECADES[step], scan.scores[step], "ring", 7)


PANELS = [Panel("bandwidth", LESSON_DATA, _show, ("bandwidth",))]
