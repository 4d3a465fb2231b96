"""What can be taken away: a script that gives the page's results, and the report."""

from hsic.engine.report import page
from hsic.explorer.controls import PAIR, Controls
from hsic.explorer.session import Panel, Slots
from hsic.explorer.table.question import Question, ranking_of


def _script(controls: Controls) -> Slots:
    if (question := Question.of(controls)) is None:
        return {}
    calls = {"ranking": question.ranking()}
    if question.has_pair(controls.x, controls.y):
        calls["pair"] = question.test(controls.x, controls.y)
        if question.rows == "series":
            calls["lags"] = question.lags(controls.x, controls.y, controls.max_lag)
    steps = [f"{name} = {term.code}\nprint({name})" for name, term in calls.items()]
    return {"script": "\n\n".join(["import hsic", question.reading_code(), *steps])}


def report(controls: Controls) -> str:
    """The page that `hsic screen --report` writes."""
    if (question := Question.of(controls)) is None:
        raise ValueError("There is no table to report on.")
    return page(ranking_of(question), f"Dependent columns in {question.source.file.name}")


PANELS = [Panel("script", (*PAIR, "max_lag"), _script)]
