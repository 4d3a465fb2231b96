"""The open pair's rows, on any scale and at any zoom."""

import numpy as np

from hsic.diagnostics.common import some_rows
from hsic.explorer.charts import Chart
from hsic.explorer.controls import PAIR, Controls
from hsic.explorer.markup import pieces
from hsic.explorer.memo import remembered
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table.question import SEED, Question
from hsic.explorer.table.rulers import Ruler, rulers
from hsic.inputs.files.table import counted

DRAWN_ROWS = 2000
"""Of those in view, so zooming in brings up more."""


@remembered(2)
def _rulers(question: Question, x: str, y: str) -> list[dict[str, Ruler]]:
    table = question.table
    complete = np.ones(table.n, bool)
    for name in (x, y, *question.given):
        if (missing := table[name].missing()) is not None:
            complete &= ~missing
    if not complete.any():
        return []
    return [rulers(table[name], table.kind(name), table[name].values[complete, 0].astype(float)) for name in (x, y)]


def _show(controls: Controls) -> Slots:
    question = Question.of(controls)
    if question is None or not question.has_pair(controls.x, controls.y):
        return {}
    if not (offered := _rulers(question, controls.x, controls.y)):
        return {}
    x, y = (
        each.get(scale, each["auto"]) for each, scale in zip(offered, (controls.x_scale, controls.y_scale), strict=True)
    )
    chart = Chart(f"{y.name} against {x.name}", x.axis(*controls.zoom[:2]), y.axis(*controls.zoom[2:]))
    in_view = np.flatnonzero(chart.x.holds(x.places) & chart.y.holds(y.places))
    rows = in_view[some_rows(len(in_view), DRAWN_ROWS, SEED)]
    chart.dots(x.places[rows], y.places[rows], radius=3.2 if len(rows) < 500 else 2.2)
    drawn = f"{len(rows):,} of the {len(in_view):,} rows" if len(rows) < len(in_view) else counted(len(rows), "row")
    return {
        "picture": chart.html(),
        "picture-key": f"{drawn} in view, of {len(x.places):,}" if len(in_view) < len(x.places) else drawn,
        "x-scales": pieces.scales(offered[0]),
        "y-scales": pieces.scales(offered[1]),
    }


PANELS = [Panel("picture", (*PAIR, "x_scale", "y_scale", "zoom"), _show)]
