"""Part 3: two centred Gram matrices and their product."""

import numpy as np

from hsic.diagnostics.tables import Agreement, agreement
from hsic.explorer.charts import shaded
from hsic.explorer.controls import LESSON_DATA, Controls
from hsic.explorer.lesson.data import Data, data_of
from hsic.explorer.markup import pieces
from hsic.explorer.memo import remembered
from hsic.explorer.session import Panel, Slots
from hsic.kernels.radial import Gaussian
from hsic.presentation.plots.agreement import colour_limit

POINTS = 40
_TABLES = ("gram_x", "gram_y", "product")


@remembered(4)
def _agreement(data: Data, shuffles: int) -> Agreement:
    x, y = data.some(POINTS)
    return agreement(x, np.random.default_rng(shuffles).permutation(y) if shuffles else y, Gaussian())


def _tables(controls: Controls) -> Slots:
    data = data_of(controls)
    if not data.enough:
        return {}
    found, paired = _agreement(data, controls.shuffles), _agreement(data, 0)
    return {name: shaded(getattr(found, name), colour_limit(getattr(paired, name))) for name in _TABLES} | {
        "average": f"{found.statistic:.4f}",
        "paired": f"{paired.statistic:.4f} before the shuffle" if controls.shuffles else "",
    }


def _marked(controls: Controls) -> Slots:
    """The points, and the pair of them that a cell is about."""
    data = data_of(controls)
    if not data.enough:
        return {}
    found = _agreement(data, controls.shuffles)
    chart = data.frame("The points of the tables", found.x, found.y).dots(found.x, found.y, radius=3.6)
    if not controls.cell or max(controls.cell) >= found.n:
        return {"forty": chart.html(), "cell": "Point at a cell, or tap it, to see which pair of points it is about."}
    i, j = controls.cell
    ends = found.x[[i, j]], found.y[[i, j]]
    in_x, in_y, product = (getattr(found, name)[i, j] for name in _TABLES)
    who = f"Point {i + 1} with itself" if i == j else f"Points {i + 1} and {j + 1}"
    outcome = " They agree." if product > 0 else " They disagree." if product < 0 else ""
    return {
        "forty": chart.line(*ends, "link").dots(*ends, "ring", 6.5).html(),
        "crosshair": pieces.crosshair(i, j, found.n),
        "cell": f"{who}: {in_x:+.3f} in x, {in_y:+.3f} in y, product {product:+.3f}.{outcome}",
    }


PANELS = [
    Panel("tables", (*LESSON_DATA, "shuffles"), _tables),
    Panel("marked", (*LESSON_DATA, "shuffles", "cell"), _marked),
]
