"""Part 2: correlations between powers."""

from hsic.diagnostics.features import feature_correlations, power_name, standardised_powers
from hsic.explorer.charts import Chart, Ruler
from hsic.explorer.controls import LESSON_DATA, Controls
from hsic.explorer.lesson.data import data_of
from hsic.explorer.markup import pieces
from hsic.explorer.session import Panel, Slots


def _show(controls: Controls) -> Slots:
    data = data_of(controls)
    if not data.enough:
        return {}
    found = feature_correlations(data.x, data.y, controls.degree)
    i, j = controls.powers if controls.powers and max(controls.powers) <= controls.degree else found.strongest
    x, y = (standardised_powers(values, power)[-1] for values, power in zip(data.some(), (i, j), strict=True))
    across, up = (
        Ruler.around(f"{power_name('x', i)}, standardised", x),
        Ruler.around(f"{power_name('y', j)}, standardised", y),
    )

    def cell(i: int, j: int) -> str:
        return f"{power_name('x', i)} with {power_name('y', j)}: {found.table[i - 1, j - 1]:z.2f}"

    return {
        "powers": pieces.powers(found.table.tolist(), found.labels("x"), found.labels("y"), (i, j)),
        "feature-scatter": Chart("The chosen pair of features", across, up, "square").dots(x, y).html(),
        "chosen-powers": cell(i, j),
        "squares": f"{found.sum_of_squares:.2f}",
        "strongest": cell(*found.strongest),
    }


PANELS = [Panel("features", (*LESSON_DATA, "degree", "powers"), _show)]
