"""The lists of columns to choose from."""

from hsic.explorer.controls import QUESTION, Controls
from hsic.explorer.markup import pieces
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table.question import Question

_CHOOSE = "Choose a column"


def _show(controls: Controls) -> Slots:
    if (question := Question.of(controls)) is None:
        return {}
    table, given = question.source.table, question.given
    held = [(f"{name} held fixed", {"given": [other for other in given if other != name]}) for name in given]
    return {
        "group-columns": pieces.options(table, _CHOOSE),
        "time-columns": pieces.options([name for name in table if table.kind(name) in ("number", "date")], "The file"),
        "free-columns": pieces.options(question.free, "Add a column" if given else "Nothing"),
        "pair-columns": pieces.options(question.free, _CHOOSE),
        "given": pieces.chips(held),
    }


PANELS = [Panel("settings", QUESTION, _show)]
