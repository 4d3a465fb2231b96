"""The open pair's picture, on any scale and at any zoom."""

from dataclasses import replace

import numpy as np

from hsic.diagnostics.common import some_rows
from hsic.explorer.charts import Chart
from hsic.explorer.controls import PAIR, Controls
from hsic.explorer.markup import pieces
from hsic.explorer.memo import remembered
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table.question import SEED, Question, result_of
from hsic.explorer.table.scales import rescaled, scales, stretch
from hsic.inference.effects.picture import Picture
from hsic.inference.effects.relation import POINTS
from hsic.inputs.variables import as_sample
from hsic.presentation.plots import layout

_LOOKS = {layout.MORE: "crowded", layout.FEWER: "sparse"}


@remembered(4)
def _picture(question: Question, x: str, y: str, every_row: bool) -> Picture:
    """A result keeps only some of a large table's rows. Where nothing was taken out of them, the table has the rest."""
    result = result_of(question, x, y)
    if not every_row:
        return result.picture()
    if result.relation.held is not None:
        return result.picture(result.n)
    rows = as_sample({"x": question.table[x], "y": question.table[y]}, "omit")
    x_values, y_values = (rows[role].values[:, 0].astype(float) for role in "xy")
    return replace(_picture(question, x, y, False), x_values=x_values, y_values=y_values, n=rows.n)


def _show(controls: Controls) -> Slots:
    question = Question.of(controls)
    if question is None or not question.has_pair(controls.x, controls.y):
        return {}
    zoomed = controls.zoom != Controls.zoom
    given = _picture(question, controls.x, controls.y, zoomed)
    whole = _picture(question, controls.x, controls.y, "rank" in (controls.x_scale, controls.y_scale))
    across = rescaled(given.x, controls.x_scale, whole.x_values)
    up = rescaled(given.y, controls.y_scale, whole.y_values)
    picture = replace(given, x=across, y=up)
    frame = stretch(across, *controls.zoom[:2]), stretch(up, *controls.zoom[2:])
    chart = Chart(f"{up.name} against {across.name}", *frame)
    for box in (boxes := layout.boxes(picture)):
        chart.boxes(*box.x, *box.y, _LOOKS[box.meaning])
    x, y = layout.points(picture)
    in_view = np.flatnonzero(chart.x.holds(x) & chart.y.holds(y))
    rows = in_view[some_rows(len(in_view), POINTS, SEED)]
    chart.dots(x[rows], y[rows], "row", 3 if len(rows) < 500 else 2)
    drawn = f"{len(rows):,} of {picture.n:,} rows drawn, from those in view" if zoomed else layout.rows_words(picture)
    if held := result_of(question, controls.x, controls.y).relation.held:
        drawn += f": what is left with {held} held fixed"
    return {
        "picture": chart.html(),
        "picture-key": pieces.legend(drawn, {_LOOKS[box.meaning]: box.meaning for box in boxes}),
        "x-scales": pieces.labelled_options(scales(given.x)),
        "y-scales": pieces.labelled_options(scales(given.y)),
    }


PANELS = [Panel("picture", PAIR, _show, ("x_scale", "y_scale", "zoom"))]
