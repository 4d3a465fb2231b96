"""The open pair's picture, on any scale and at any zoom."""

from dataclasses import replace
from functools import partial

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
def _marked(question: Question, x: str, y: str) -> Picture:
    return result_of(question, x, y).picture()


@remembered(2)
def _every_row(question: Question, x: str, y: str) -> Picture:
    """With no regions. A result keeps only some rows of a large table, which has the rest if nothing is held fixed."""
    result = result_of(question, x, y)
    picture = result.relation.picture(None, result.n)
    if result.relation.held is not None or len(picture.x_values) == result.n:
        return picture
    rows = as_sample({"x": question.table[x], "y": question.table[y]}, "omit")
    return replace(picture, x_values=rows["x"].values[:, 0], y_values=rows["y"].values[:, 0], n=rows.n)


def _show(controls: Controls, regions: bool = True) -> Slots:
    question = Question.of(controls)
    if question is None or not question.has_pair(controls.x, controls.y):
        return {}
    pair, zoomed = (question, controls.x, controls.y), controls.zoom != Controls.zoom
    whole, relation = _every_row(*pair), result_of(*pair).relation
    given = _marked(*pair) if regions else relation.picture(None)
    across = rescaled(given.x, controls.x_scale, whole.x_values)
    up = rescaled(given.y, controls.y_scale, whole.y_values)
    picture = replace(whole if zoomed else given, x=across, y=up, regions=given.regions)
    frame = stretch(across, *controls.zoom[:2]), stretch(up, *controls.zoom[2:])
    chart = Chart(f"{up.name} against {across.name}", *frame)
    for box in (boxes := layout.boxes(picture)):
        chart.boxes(*box.x, *box.y, _LOOKS[box.meaning])
    x, y = layout.points(picture)
    in_view = np.flatnonzero(chart.x.holds(x) & chart.y.holds(y))
    rows = in_view[some_rows(len(in_view), POINTS, SEED)]
    chart.dots(x[rows], y[rows], "row", 3 if len(rows) < 500 else 2)
    drawn = f"{len(rows):,} of {picture.n:,} rows drawn, from those in view" if zoomed else layout.rows_words(picture)
    if held := relation.held:
        drawn += f": what is left with {held} held fixed"
    return {
        "picture": chart.html(),
        "picture-key": pieces.legend(drawn, {_LOOKS[box.meaning]: box.meaning for box in boxes}),
        "x-scales": pieces.labelled_options(scales(given.x)),
        "y-scales": pieces.labelled_options(scales(given.y)),
    }


# The regions take longer to find than the test, so the points go ahead of them.
PANELS = [Panel("picture", PAIR, _show, ("x_scale", "y_scale", "zoom"), sketch=partial(_show, regions=False))]
